"""Results that come from traccc's files and from other databases, and go back out."""

import csv
import io

import pytest
from support import SHARED_DATA, cost_recipe

HEADER = "commit,kernel,throughput,throughput_dev,rec_throughput,rec_throughput_dev\r\n"
ELSEWHERE = "ab" * 20
SORT = "Thrust::sort=^DeviceRadixSort"


def history(*entries):
    return HEADER + "".join(f"{commit},{kernel},{1 / time},3.5,{time},1e-06\r\n" for commit, kernel, time in entries)


def figures(text):
    return [[*row[:2], *map(float, row[2:])] for row in list(csv.reader(io.StringIO(text)))[1:]]


def test_traccc_history_goes_in_and_comes_out(repo, cubisect, tmp_path):
    first, second = repo.commit(subject="First"), repo.commit()
    entries = [(first, "Thrust::sort", 0.002), (first, "fit", 0.125), (second, "fit", 0.25), (ELSEWHERE, "fit", 0.5)]
    file = tmp_path / "results.csv"
    file.write_text(history(*entries[:2]))
    assert cubisect.json("import", "traccc-csv", file)["new_runs"] == 1
    file.write_text("\ufeff" + history(*entries).replace(",", ";"))
    assert cubisect.json("import", "traccc-csv", file)["new_runs"] == 2

    assert cubisect.sql(
        "SELECT subject, position, profiler, runs, median FROM results JOIN commits USING (commit_sha)"
        " WHERE metric = 'kernel/fit/reciprocal_throughput' ORDER BY median"
    ) == [
        ("First", 0, "import:traccc-csv", 1, 125e6),
        ("Change 2", 1, "import:traccc-csv", 1, 250e6),
        ("", None, "import:traccc-csv", 1, 500e6),
    ]
    exported = cubisect("export", "traccc-csv").stdout
    assert exported.splitlines()[0] == HEADER.strip()
    assert figures(exported) == [pytest.approx(row, rel=1e-14) for row in figures(history(*entries))]
    assert [line.split()[0] for line in cubisect("show", first).stdout.splitlines()[-2:]] == ["fit", "Thrust::sort"]


def test_traccc_history_keeps_its_order_without_a_repository(cubisect, tmp_path):
    commits = [digit * 40 for digit in "c1f"]
    (tmp_path / "old.csv").write_text(history(*[(commit, "fit", 0.5) for commit in commits]))
    cubisect("import", "traccc-csv", "old.csv", cwd=tmp_path)
    (found,) = cubisect.json("history", "kernel/fit/throughput", cwd=tmp_path)["histories"]
    assert [point["commit"] for point in found["points"]] == commits


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a,b\n1,2\n", "expected a header"),
        (HEADER, "expected a row"),
        (history((ELSEWHERE, "fit", 1)) + f"{ELSEWHERE},seed,1.5", "line 3: expected 6 fields"),
        (history((ELSEWHERE, "fit", float("nan"))), "line 2: expected a number"),
        (history(("HEAD", "fit", 1)), "whole hash"),
        ("Kernel Name,ThroughputMean,RecThroughputMean\nfit,2,0.5\n", "--commit"),
    ],
)
def test_a_bad_traccc_file_stores_nothing(repo, cubisect, tmp_path, text, problem):
    repo.commit()
    (tmp_path / "bad.csv").write_text(text)
    assert problem in cubisect("import", "traccc-csv", tmp_path / "bad.csv", status=2).stderr
    assert not cubisect.db.exists()


@pytest.mark.skipif(SHARED_DATA is None, reason="needs the public sample data")
def test_an_ncu_profile_exports_as_traccc_computes_it(repo, cubisect):
    repo.commit()
    details, expected = SHARED_DATA / "gpu/ncu_details_base.csv", SHARED_DATA / "gpu/ncu_throughput_expected.csv"
    cubisect("import", "ncu", details, "--commit", "HEAD", "--event-marker", "fill", "--group", SORT)
    cubisect("import", "traccc-csv", expected, "--commit", "HEAD")
    assert "--profiler" in cubisect("export", "traccc-csv", status=2).stderr
    ours, theirs = (
        figures(cubisect("export", "traccc-csv", "--profiler", f"import:{name}").stdout)
        for name in ("ncu", "traccc-csv")
    )
    assert ours == [pytest.approx(row, rel=1e-6) for row in theirs]

    heading, *kernels = cubisect("show", "--profiler", "import:ncu").stdout.split("\n\n")[2].splitlines()
    assert heading.split()[:4] == ["kernel", "time", "share", "launches"] and len(kernels) >= len(theirs)


def test_shards_merge_once(repo, cubisect, tmp_path):
    commits = [repo.commit({"cost": cost}) for cost in (1, 2)]
    repo.recipe(cost_recipe())
    shard = tmp_path / "shard.db"
    cubisect("sweep", "HEAD~1", "--runs", 1)
    cubisect("sweep", "HEAD", "--runs", 2, "--db", shard)
    assert [cubisect.json("import", "cubisect", shard)["new_runs"] for _ in range(2)] == [2, 0]
    assert cubisect.sql(
        "SELECT commit_sha, position, runs FROM results JOIN commits USING (commit_sha)"
        " WHERE metric = 'output/cost' ORDER BY median"
    ) == [(commits[0], 0, 1), (commits[1], 1, 2)]
    assert "no database" in cubisect("import", "cubisect", tmp_path / "none.db", status=2).stderr
    assert "not a cubisect database" in cubisect("import", "cubisect", "cubisect.json", status=2).stderr
