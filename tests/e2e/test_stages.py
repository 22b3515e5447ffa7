"""Stage marks: the header under nvcc, and all from their records to metrics, reasons and pictures."""

import base64
import re
import shutil
import struct
import subprocess
import zlib

import pytest
from fake_gpu import replay_command
from fake_stages import stages_command
from machine_code import needs_cuda_tools
from support import BINARY, cost_benchmark, cost_recipe

FAST, SLOW = "load=2048 refit=4096 store=2048", "load=2048 refit=6144 store=2048"
BLUE, YELLOW, RED, GREEN = 0x4477AA, 0xCCBB44, 0xEE6677, 0x228833
HELD_UP, BARRIER, NO_ROOM = 0xD4D4D4, 0x484848, 0xF2E6CC
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


def pixels(png):
    """The rows of a PNG with a palette, as lists of colours."""
    chunks, place = {}, 8
    while place < len(png):
        size, kind = struct.unpack_from(">I4s", png, place)
        chunks[kind] = chunks.get(kind, b"") + png[place + 8 : place + 8 + size]
        place += size + 12
    width, height, depth = struct.unpack_from(">IIB", chunks[b"IHDR"])
    palette = [int.from_bytes(chunks[b"PLTE"][n : n + 3], "big") for n in range(0, len(chunks[b"PLTE"]), 3)]
    data = zlib.decompress(chunks[b"IDAT"])
    size = len(data) // height
    assert depth == 4 and not any(data[::size])
    return [[palette[int(n, 16)] for n in data[y * size + 1 : (y + 1) * size].hex()[:width]] for y in range(height)]


def plot_column(rows, x):
    """The colours of a thread from the top down, each with its height."""
    runs = []
    for row in rows[68:468]:
        if runs and runs[-1][0] == row[x]:
            runs[-1][1] += 1
        else:
            runs.append([row[x], 1])
    return [tuple(run) for run in runs if run[1] > 5]


def metrics_of(result):
    return {one["metric"]: one["value"] for one in result["metrics"]}


@pytest.fixture
def history(repo):
    def make(stages, length=4):
        commits = repo.line(length, {index: {"stages": words} for index, words in stages.items()})
        repo.recipe(cost_recipe(build=[], benchmarks=[{"name": "gpu", "command": stages_command(), "warmup": 0}]))
        return commits

    return make


def test_stages_are_metrics(repo, cubisect):
    repo.write({"stages": FAST.replace("store", "a/b") + " stopped"})
    result = cubisect.json("profile", "--", *stages_command())
    found = {path.removeprefix("kernel/fit/"): value for path, value in metrics_of(result).items()}
    assert [found[f"stage/{name}/time"] for name in ("load", "refit", "a%2Fb")] == [2048, 4096, 2048]
    assert (found["stage/refit/warps"], found["stage/refit/idle_threads"], found["barrier_wait"]) == (50, 75, 2048)
    assert found["idle_threads"] == 100 * 56 / 128
    assert result["warnings"] == ["the stages of later launches were not recorded: the room ran out"]
    assert re.search(r"refit +4\.\d+ .s +50\S*% +75\S*%", cubisect("profile", "--", *stages_command()).stdout)


def test_recorded_marks_give_the_planted_times_and_a_picture_of_divergence(repo, cubisect):
    found = metrics_of(cubisect.json("profile", "--stages", "a.png", "--", *replay_command("stages")))
    unit = 2113  # As planted.cu printed it in that run.
    for stage, units in {"load": 1, "search": 13 / 7, "refit": 3, "store": 1}.items():
        assert found[f"kernel/fit_tracks/stage/{stage}/time"] == pytest.approx(units * unit, rel=0.05)
    critical = [
        found[f"kernel/fit_tracks/stage/{stage}/critical_time"] for stage in ("load", "search", "refit", "store")
    ]
    assert critical == pytest.approx([unit, 3 * unit, 3 * unit, unit], rel=0.06)
    rows = pixels((repo.path / "a.png").read_bytes())
    assert [colour for colour, _ in plot_column(rows, 110)] == [BLUE, YELLOW, RED, BARRIER, GREEN]
    assert [colour for colour, _ in plot_column(rows, 160)] == [BLUE, YELLOW, HELD_UP, BARRIER, GREEN]


def test_a_picture_needs_marks_and_a_place(repo, cubisect):
    repo.write({"stages": FAST + " plain"})
    assert "-DCUBISECT_STAGES" in cubisect("profile", "--stages", "a.png", "--", *stages_command(), status=2).stderr
    assert "cannot write" in cubisect("profile", "--stages", "no/a.png", "--", "false", status=2).stderr
    assert "cupti" in cubisect("profile", "--stages", "a.png", "--profiler", "none", "--", "true", status=2).stderr
    assert not (repo.path / "a.png").exists()


def test_a_bisect_names_the_stage_and_the_report_draws_both_sides(history, cubisect, tmp_path):
    commits = history({0: FAST, 2: SLOW})
    [culprit] = cubisect.json("bisect", commits[0], commits[3])["culprits"]
    reasons = {one["kind"]: (one["before"], one["after"]) for one in culprit["reasons"]}
    assert (culprit["commit"], culprit["metric"]) == (commits[2], "kernel/fit/time")
    assert (reasons["stage"][1], reasons["stage_time"], reasons["idle_threads"]) == (
        "refit",
        (4096, 6144),
        (43.75, 52.5),
    )
    assert cubisect.sql("SELECT DISTINCT profiler FROM results UNION SELECT profiler FROM changes") == [
        ("cupti+stages",)
    ]
    followed = cubisect("bisect", commits[1], commits[2], "--metric", "kernel/fit/stage/refit/time").stdout
    assert re.search(r"the stage refit of fit 50\S*% slower", followed)

    cubisect("import", "cubisect", cubisect.db, "--db", tmp_path / "merged.db")
    page = cubisect("report", "--format", "html", "--db", tmp_path / "merged.db").stdout
    [image] = re.findall(r'src="data:image/png;base64,([^"]*)"', page)
    rows = pixels(base64.b64decode(image, validate=True))
    assert plot_column(rows, 110) == [(BLUE, 80), (YELLOW, 160), (RED, 80), (0xFFFFFF, 80)]
    assert plot_column(rows, 670) == [(BLUE, 80), (YELLOW, 240), (RED, 80)]


@pytest.mark.parametrize(
    ("after", "named"),
    [
        ("load=4096 lookup=8192 refit=2048", ["load"]),
        ("load=4096 search=4096 rank=4096 refit=2048", ["load"]),
        ("check=2048 load=2048 search=8192 refit=2048", ["check"]),
        ("load=3584 search=8192 refit=4096", ["refit"]),
        ("load=2048 search=8288 refit=2048 unmarked=6144", []),
        ("load=6144 search=4096 refit=2048 unmarked=2048", []),
    ],
)
def test_a_stage_is_named_only_for_what_it_adds_to_a_block(history, cubisect, after, named):
    [culprit] = cubisect.json("bisect", *history({0: "load=2048 search=8192 refit=2048", 1: after}, 2))["culprits"]
    assert [one["after"] for one in culprit["reasons"] if one["kind"] == "stage"] == named


def test_commits_with_marks_have_their_own_series_and_are_not_judged_against_plain_ones(history, cubisect):
    commits = history({0: FAST + " plain", 1: SLOW + " plain", 2: SLOW + " more=1024"})
    result = cubisect.json("bisect", commits[0], commits[3])
    assert [one["commit"] for one in result["culprits"]] == [commits[1]]
    assert cubisect.sql("SELECT DISTINCT commit_sha, profiler FROM changes") == [(commits[1], "cupti")]
    assert cubisect.json("compare", commits[1], commits[2], "--max-runs=8")["verdict"] == "workload"
    cubisect("sweep", f"{commits[0]}..HEAD", "--runs", 1)
    assert cubisect.json("sweep", f"{commits[0]}..HEAD", "--runs", 1)["runs"] == 0
    stored = cubisect.sql("SELECT DISTINCT commit_sha, profiler FROM runs")
    assert sorted(stored) == sorted(zip(commits, ["cupti"] * 2 + ["cupti+stages"] * 2, strict=True))


def test_nights_go_on_when_a_commit_turns_marks_on(history, repo, cubisect):
    history({0: FAST + " plain"}, length=1)
    night = ["sweep", "--new", "--check", "--runs", 2]
    cubisect(*night)
    repo.commit({"stages": FAST})
    cubisect(*night)
    slow = repo.commit({"stages": SLOW})
    cubisect(*night, status=1)
    assert cubisect.sql("SELECT commit_sha, profiler, after FROM reasons WHERE kind = 'stage'") == [
        (slow, "cupti+stages", "refit")
    ]


KERNEL = """#include <cubisect/stages.cuh>
template <int n> __device__ float twice(float value) {
  CUBISECT_STAGE("twice");
  return n * value;
}
__global__ void fit(float* values, int count) {
  CUBISECT_STAGE("load");
  if (threadIdx.x >= count) return;
  for (int n = 0; n < count; ++n) {
    CUBISECT_STAGE("round");
    values[threadIdx.x] += twice<2>(values[n]);
    __syncthreads();
  }
}
int main() { return 0; }
"""
UNMARKED = "".join(line for line in KERNEL.splitlines(True) if "cubisect" not in line.lower())


def nvcc(folder, source, *options):
    (folder / "fit.cu").write_text(source)
    include = BINARY.parents[1] / "include"
    subprocess.run(
        ["nvcc", "-arch=sm_90", f"-I{include}", "-Werror=all-warnings", *options, "fit.cu"], cwd=folder, check=True
    )


@needs_nvcc
def test_switched_off_marks_leave_the_same_machine_code(tmp_path):
    cubins = []
    for source, *options in [(UNMARKED,), (KERNEL,), (KERNEL, "-DCUBISECT_STAGES")]:
        nvcc(tmp_path, source, "-cubin", *options)
        cubins.append((tmp_path / "fit.cubin").read_bytes())
    assert cubins[0] == cubins[1] != cubins[2]


@needs_nvcc
def test_a_marked_program_runs_alone_and_is_known_without_the_probe(repo, cubisect, tmp_path):
    nvcc(tmp_path, KERNEL, "-DCUBISECT_STAGES", "-o", "fit")
    subprocess.run([tmp_path / "fit"], check=True)
    repo.commit({"cost": 1})
    command = ["sh", "-c", '"$0" && echo cost 1', str(tmp_path / "fit")]
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=command)]))
    cubisect("sweep", "HEAD", "--runs", 1)
    assert cubisect.sql("SELECT DISTINCT profiler FROM results") == [("none+stages",)]


@needs_cuda_tools
def test_a_rule_adds_marks_to_an_old_commit(repo, cubisect):
    old = repo.commit({"fit.cu": UNMARKED})
    repo.write({"fit.cu": KERNEL})
    repo.git("diff", "--output=marks.patch")
    repo.git("checkout", "fit.cu")
    new = repo.commit({"notes": "no marks"})
    build = {"name": "nvcc", "command": ["nvcc", "-arch=sm_90", "-cubin", "fit.cu", "-o", "{build}/fit.cubin"]}
    rule = {"name": "marks", "until": new, "step": "nvcc", "patch": "marks.patch"}
    rule["args"] = ["-DCUBISECT_STAGES", "-I{cubisect_prefix}/include"]
    benchmark = {"name": "code", "command": ["{build}/fit.cubin"], "profiler": "code"}
    repo.recipe(cost_recipe(build=[build], benchmarks=[benchmark], rules=[rule]))
    assert cubisect.json("compare", old, new)["verdict"] == "workload"
    assert set(cubisect.sql("SELECT commit_sha, profiler FROM results")) == {(old, "code+stages"), (new, "code")}
