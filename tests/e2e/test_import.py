"""`import ncu`."""

import csv

import pytest
from support import SHARED_DATA, cost_benchmark, cost_recipe

needs_samples = pytest.mark.skipif(SHARED_DATA is None, reason="no CUBISECT_SHARED_DATA")
SORT = "Thrust::sort=^DeviceRadixSort"
HEADER = '"ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value","Rule Name"\n'


def launch(number, kernel, duration):
    start = f'"{number}","void app::{kernel}<2>(float *)"'
    return (
        f'{start},"Speed","Duration","ns","{duration}",\n'
        f'{start},"Speed","","","","a rule, ""quoted"",\non two lines"\n'
        f'{start},"Launch","Registers Per Thread","register/thread","32",\n'
    )


DETAILS = HEADER + launch(0, "begin", "1,500") + launch(1, "fit", "2,000") + launch(2, "fit", "3,000")


@pytest.fixture(autouse=True)
def commit(repo):
    return repo.commit()


@pytest.fixture
def imported(cubisect):
    def run(path, *options):
        cubisect("import", "ncu", path, "--commit", "HEAD", *options)
        return dict(cubisect.sql("SELECT metric, median FROM results WHERE profiler = 'import:ncu'"))

    return run


@needs_samples
@pytest.mark.parametrize(("export", "precision"), [("details_base", 1e-9), ("details_scaled", 5e-3), ("raw", 1e-3)])
def test_it_computes_what_traccc_does(imported, export, precision):
    metrics = imported(SHARED_DATA / f"gpu/ncu_{export}.csv", "--event-marker", "fill", "--group", SORT)
    columns = {"Throughput": ("throughput", 1), "RecThroughput": ("reciprocal_throughput", 1e9)}
    columns["Latency"] = ("time_per_event", 1e9)
    rows = list(csv.DictReader((SHARED_DATA / "gpu/ncu_throughput_expected.csv").read_text().splitlines()))
    assert len(rows) == 9
    for row in rows:
        for column, (leaf, scale) in columns.items():
            path = f"kernel/{row['Kernel Name']}/{leaf}"
            mean, spread = (float(row[column + kind]) * scale for kind in ["Mean", "Std"])
            assert metrics[path] == pytest.approx(mean, rel=precision, abs=0), path
            slack = 0 if export == "details_base" else precision * mean
            assert metrics[path + "_stddev"] == pytest.approx(spread, rel=1e-9, abs=slack), path


@needs_samples
@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            "ncu-details/copy_blocked_base_units",
            {"gpu/launches": 1, "gpu/time": 21058944, "kernel/copy_blocked/registers": 32}
            | {"kernel/copy_blocked/occupancy": 100, "kernel/copy_blocked/achieved_occupancy": 96.26},
        ),
        (
            "ncu-details/per_kernel_summary",
            {"kernel/kernel_B/time_per_launch": 93188.16, "kernel/kernel_B/launches": 100}
            | {"kernel/kernel_A/shortest_launch": 76064},
        ),
        *(
            (
                f"ncu-raw/traccc_{name}",
                {"gpu/launches": 60, "kernel/ccl_kernel/time": ccl, "kernel/propagate_to_next_surface/launches": 7}
                | {"kernel/propagate_to_next_surface/time": time, "kernel/propagate_to_next_surface/registers": most},
            )
            for name, ccl, time, most in [
                ("baseline", 1253984, 4655200, 255),
                ("maxregcount128", 2092608, 5664416, 128),
            ]
        ),
    ],
)
def test_public_samples(imported, sample, expected):
    metrics = imported(SHARED_DATA / f"formats/{sample}.csv")
    assert {path: metrics[path] for path in expected} == pytest.approx(expected, rel=1e-12)


def test_a_file_is_stored_once_however_it_was_saved(cubisect, tmp_path, commit):
    copies = [
        DETAILS,
        DETAILS,
        "\ufeff" + DETAILS.replace("\n", "\r\n"),
        "==PROF== Connected\nthe program's \"own output\n" + DETAILS + "==PROF== Disconnected\n",
        DETAILS.replace('","', '";"').replace('",\n"', '";\n"')[:-2],
    ]
    for number, text in enumerate(copies):
        (tmp_path / "profile.csv").write_bytes(text.encode())
        result = cubisect.json("import", "ncu", tmp_path / "profile.csv", "--commit", "HEAD")
        assert (result["runs"], result["new_runs"]) == (1, 0 if number else 1)
    rows = cubisect.sql("SELECT commit_sha, benchmark, launches, time_ns FROM kernel_results WHERE kernel = 'fit'")
    assert rows == [(commit, "ncu", 2, 5000)]


def test_the_recipe_names_the_series_and_runs_stay_apart(cubisect, repo, imported):
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(profiler="cupti", event_marker="begin")], machine="node"))
    repo.write({"two.csv": DETAILS + DETAILS.replace("3,000", "5,000")})
    assert imported("two.csv")["kernel/fit/time_per_event"] == 6000
    assert cubisect.sql("SELECT DISTINCT benchmark, machine, runs FROM results") == [("bench", "node", 2)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "line 1: expected the header"),
        ("a,b\n1,2\n", "line 2: expected the header"),
        (HEADER, "line 1: expected a launch"),
        (DETAILS[:-4], "line 13: expected a closing quote"),
        (DETAILS[:-7], "line 13: expected 6 fields"),
        ("".join(DETAILS.splitlines(keepends=True)[:-1]), "line 12: expected a time and the same metrics"),
        (DETAILS.replace("2,000", "n/a"), "expected a time"),
        (DETAILS.replace("2,000", "2,5"), "line 6: expected an amount"),
        (DETAILS.replace('"ns"', '"cycle"'), "line 2: expected a unit of time"),
        (
            '"ID","Kernel Name","gpu__time_duration.sum"\n"0","fit","3"\n',
            "line 2: expected the raw page's row of units",
        ),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_stored(cubisect, repo, text, complaint):
    repo.write({"bad.csv": text})
    stderr = cubisect("import", "ncu", "bad.csv", "--commit", "HEAD", status=2).stderr
    assert "bad.csv, " in stderr and complaint in stderr
    assert not cubisect.db.exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["nuc", "good.csv", "--commit", "HEAD"], "choose one of"),
        (["ncu", "missing.csv", "--commit", "HEAD"], "cannot read missing.csv"),
        (["ncu", ".", "--commit", "HEAD"], "cannot read ."),
        (["ncu", "good.csv", "--commit", "nowhere"], "nowhere"),
        (["ncu", "good.csv"], "--commit"),
    ],
)
def test_wrong_usage_stores_nothing(cubisect, repo, words, complaint):
    repo.write({"good.csv": DETAILS})
    assert complaint in cubisect("import", *words, status=2).stderr
    assert not cubisect.db.exists()
