#!/usr/bin/env python3
"""Checks the probe on a GPU: every way to launch and to end, kernel names, code hashes, and occupancy against ncu's.

Needs nvcc. A check whose tool is missing (ncu, nsys, mpirun, PyTorch, CuPy, a second GPU) is listed as not tried.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attempts import NotTried, attempt

HERE = Path(__file__).resolve().parent
SCENARIOS = "./scenarios"
NAMES = ["anonymous", "file_local", "edited", "caller", "indirect", "Axpy", "Relax", "Smooth", "long_name"]
# Each edit to names.cu, and the one kernel whose hash it must change.
EDITS = {"KERNEL_FACTOR": "edited", "CALLEE_FACTOR": "caller", "POINTEE_FACTOR": "indirect"}
# The runs whose traces are in tests/fixtures/traces.
FIXTURES = [
    "workload",
    "collect",
    "graph",
    "ranks",
    "streams",
    "stack",
    "names-rdc-first",
    "names-rdc-second",
    "endless",
]
MODES = {"whole": [], "rdc": ["-rdc=true"]}

# What is checked, the command, and either the exact launches or words of the error.
OUTCOMES = [
    ("static cudart", [SCENARIOS, "plain"], {"work": 5}),
    ("shared cudart", ["./scenarios-shared", "plain"], {"work": 5}),
    ("a hundred grids in turn", [SCENARIOS, "shapes"], {"work": 20000}),
    ("threads", [SCENARIOS, "threads"], {"work": 1000}),
    ("cooperative launch", [SCENARIOS, "cooperative"], {"work": 1}),
    ("cluster launch", [SCENARIOS, "cluster"], {"work": 1}),
    ("driver API", [SCENARIOS, "driver"], {"f": 5}),
    ("wrapper script", ["sh", "-c", f"{SCENARIOS} plain && {SCENARIOS} plain"], {"work": 10}),
    ("fork before CUDA", [SCENARIOS, "fork_before"], {"work": 8}),
    ("fork after CUDA", [SCENARIOS, "fork_after"], {"work": 10}),
    ("cudaDeviceReset", [SCENARIOS, "reset"], {"spin": 3, "work": 5}),
    ("exit from a thread", [SCENARIOS, "exit_in_thread"], {"work": 5}),
    ("_exit", [SCENARIOS, "_exit"], "incomplete trace"),
    ("abort", [SCENARIOS, "abort"], "signal 6"),
    ("signal", [SCENARIOS, "signal"], "signal 15"),
    ("kernel that crashes", [SCENARIOS, "crash"], "without times"),
    ("no kernel", [SCENARIOS, "idle"], "launched no kernel"),
    ("no CUDA", ["true"], "never loaded the probe"),
]


class Run:
    def __init__(self, done):
        self.status, self.stderr = done.returncode, done.stderr
        self.result = json.loads(done.stdout) if self.status == 0 else {"kernels": [], "metrics": []}
        self.kernels = self.result["kernels"]
        self.metrics = {entry["metric"]: entry["value"] for entry in self.result["metrics"]}
        self.launches: Counter[str] = Counter()
        for kernel in self.kernels:
            self.launches[kernel["kernel"]] += kernel["launches"]

    def expect(self, outcome):
        if isinstance(outcome, str):
            assert self.status == 3 and outcome in self.stderr, (self.launches, self.stderr)
            return "invalid: " + self.stderr.split("error: ")[-1].splitlines()[0]
        assert self.launches == outcome, (self.launches, self.stderr)
        return "exact"


def profile(name, command, *options):
    if arguments.traces and name in FIXTURES:
        keep = 'to=$0/${CUBISECT_COLLECT%%,*}; "$@"; s=$?; mkdir -p "$to"; cp "$CUBISECT_TRACE_DIR"/* "$to"; exit $s'
        command = ["sh", "-c", keep, arguments.traces / name, *command]
    words = [arguments.cubisect, "profile", "--format", "json", *options, "--", *command]
    return Run(subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=90))


def need(tool):
    if not shutil.which(tool):
        raise NotTried(f"no {tool}")


def compile_programs():
    builds = [
        ["-o", "scenarios", HERE / "scenarios.cu", "-lcuda"],
        ["-o", "scenarios-shared", HERE / "scenarios.cu", "-lcuda", "-cudart=shared"],
        ["-o", "workload", HERE.parent / "benchmarks/probe/workload.cu"],
    ]
    for mode, options in MODES.items():
        for edit in ["first", "second", *EDITS]:
            source = Path(f"{mode}-{edit}/names.cu")
            source.parent.mkdir()
            shutil.copy(HERE / "names.cu", source)
            defines = [f"-D{edit}=7.5f"] if edit in EDITS else []
            builds.append(["-o", source.with_suffix(""), source, "--extended-lambda", *defines, *options])
    nvcc = ["nvcc", "-std=c++17", "-O2", f"-arch={arguments.arch}"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda build: subprocess.run([*nvcc, *map(str, build)], check=True), builds))


def check_streams():
    run = profile("streams", [SCENARIOS, "streams"])
    run.expect({"spin": 100})
    assert run.metrics["gpu/busy"] < 0.6 * run.metrics["gpu/time"], run.metrics
    return "exact, and the kernels still overlap"


def check_graph():
    run = profile("graph", [SCENARIOS, "graph"], "--collect", "nvtx", "--counters")
    run.expect({"work": 100, "carved": 10, "spin": 1})
    assert run.metrics["range/replay/launches"] == 110, run.metrics
    assert "kernel/spin/achieved_occupancy" in run.metrics, run.stderr
    return f"exact; occupancy with a carve-out {run.metrics['kernel/carved/occupancy']}%"


def check_counters_beside_other_work():
    run = profile("neighbours", [SCENARIOS, "neighbours"], "--counters")
    narrow, wide = (run.metrics[f"kernel/{name}/achieved_occupancy"] for name in ("work", "spin"))
    report = f"one warp reads {narrow:.2f}%, and 32 read {wide:.2f}%"
    assert 0 < 20 * narrow < wide, report
    return report


def check_several_gpus():
    run = profile("devices", [SCENARIOS, "devices"])
    count = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout.count("GPU-")
    if count < 2:
        raise NotTried("one GPU")
    return run.expect({"work": 5 * count})


def expect_two_ranks(run):
    run.expect({"work": 10})
    assert run.metrics["rank/0/gpu/launches"] == run.metrics["rank/1/kernel/work/launches"] == 5, run.metrics
    return "exact, for each rank and together"


def check_mpirun():
    need("mpirun")
    as_root = ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
    return expect_two_ranks(profile("mpirun", ["env", *as_root, "mpirun", "-n", "2", SCENARIOS, "plain"]))


def check_rank_variables():
    script = f"for n in 0 1; do PMI_RANK=$n PMI_SIZE=2 {SCENARIOS} plain & done; wait"
    return expect_two_ranks(profile("ranks", ["sh", "-c", script]))


def run_framework(module, use):
    if importlib.util.find_spec(module) is None:
        raise NotTried(f"no {module}")
    return profile(use, [sys.executable, HERE / "frameworks.py", use])


def check_pytorch():
    run = run_framework("torch", "torch")
    assert sum(count for name, count in run.launches.items() if "softmax" in name.lower()) == 20, run.stderr
    return f"exact; {sum(bool(kernel['code_hash']) for kernel in run.kernels)} of {len(run.kernels)} kernels hashed"


def check_cupy():
    return run_framework("cupy", "cupy").expect({"twice": 20})


def check_torch_profiler():
    run = run_framework("torch", "torch_profiler")
    if run.status != 0:
        return run.expect("another CUPTI client")
    assert sum(count for name, count in run.launches.items() if "softmax" in name.lower()) == 21, run.launches
    assert "MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" in run.stderr, run.stderr
    return "exact; torch.profiler warns that CUPTI is taken"


def check_nsys():
    need("nsys")
    return profile("nsys", ["nsys", "profile", "-t", "cuda", "-s", "none", SCENARIOS, "plain"]).expect(
        "nsys is another CUPTI client"
    )


def check_return_without_synchronising():
    run = profile("no_sync", [SCENARIOS, "no_sync"])
    run.expect({"spin": 3})
    assert run.metrics["gpu/time"] >= 0.299e9, run.metrics
    return "exact"


def check_launch_in_a_static_destructor():
    run = profile("late", [SCENARIOS, "late"])
    if "late launch: cudaSuccess" in run.stderr:
        return run.expect({"work": 6} if run.status == 0 else "after")
    return run.expect({"work": 5}) + "; CUDA itself refuses that launch"


def check_timeout():
    return profile("timeout", [SCENARIOS, "sleep"], "--timeout", "4").expect("timed out")


def check_kernel_that_outlives_the_program():
    return profile("endless", [SCENARIOS, "endless"]).expect("without times")


def check_local_memory():
    run = profile("stack", [SCENARIOS, "stack"])
    assert run.kernels[0]["local_bytes"] >= 400 and run.metrics["kernel/on_stack/spills"] == 0, run.result
    return f"{run.kernels[0]['local_bytes']} bytes for an array of 400, and no spill"


def check_collect():
    run = profile("collect", [SCENARIOS, "collect"], "--collect", "copies,memory,nvtx")
    expected = {
        "copy/host_to_device/bytes": 12 << 20,
        "copy/device_to_host/bytes": 1 << 20,
        "copy/memset/bytes": 64 << 20,
        "range/all/launches": 10,
        "range/event/launches": 9,
        "range/fit%2Fstep/launches": 6,
    }
    assert {path: run.metrics.get(path) for path in expected} == expected, (run.metrics, run.stderr)
    assert 80 << 20 <= run.metrics["gpu/memory_peak"] < 81 << 20, run.metrics
    return "exact"


def check_names_and_hashes():
    for mode in MODES:
        builds = {}
        for edit in ["first", "second", *EDITS]:
            run = profile(f"names-{mode}-{edit}", [f"{mode}-{edit}/names"])
            run.expect(dict.fromkeys(NAMES, 1) | {"advance": 2})
            builds[edit] = {(kernel["kernel"], kernel["full_name"], kernel["code_hash"]) for kernel in run.kernels}
        assert all(code_hash for _, _, code_hash in builds["first"]), builds["first"]
        for edit, kernels in builds.items():
            changed = {name for name, _, _ in kernels ^ builds["first"]}
            assert changed == ({EDITS[edit]} if edit in EDITS else set()), (mode, edit, changed)
    return "stable across folders; each edit changes the hash of its kernel alone, with and without -rdc"


def check_against_ncu():
    need("ncu")
    command = ["./workload", "events", "3"]
    runs = [profile("workload", command, "--counters"), profile("ncu", command, "--profiler", "ncu")]
    ours, theirs = ({kernel["full_name"]: kernel for kernel in run.kernels} for run in runs)
    assert len(ours) == 15 and ours.keys() == theirs.keys(), (ours.keys() ^ theirs.keys(), runs[1].stderr)
    for name, kernel in ours.items():
        for key in ["launches", "registers", "grid", "block", "shared_bytes", "limiter"]:
            assert kernel[key] == theirs[name][key], (key, kernel, theirs[name])
        assert abs(kernel["occupancy"] - theirs[name]["occupancy"]) <= 0.00501, (kernel, theirs[name])
    return "launches, shapes, occupancy and limiter equal on all 15 instances"


def check_achieved_occupancy():
    need("ncu")

    def achieved(*options):
        run = profile("achieved", ["./workload", "events", "20"], *options)
        assert all(kernel["achieved_occupancy"] is not None for kernel in run.kernels), run.stderr
        return {(kernel["kernel"], kernel["full_name"]): kernel for kernel in run.kernels}

    def widest_gaps(one, other, keys=None):
        gaps = {key: abs(one[key]["achieved_occupancy"] - other[key]["achieved_occupancy"]) for key in keys or one}
        return sorted(((round(gap, 2), key[0]) for key, gap in gaps.items()), reverse=True)[:4]

    ours = achieved("--counters")
    # By default ncu empties the caches before each launch, which keeps the warps of a short kernel waiting longer.
    warm = achieved("--profiler", "ncu", "--ncu-arg=--cache-control=none")
    flushed = achieved("--profiler", "ncu")
    # On shorter kernels, ncu's own two modes differ by more than 2 points.
    long = [key for key, kernel in ours.items() if kernel["time_ns"] > 20_000 * kernel["launches"]]
    gaps = widest_gaps(ours, warm, long)
    report = f"points from ncu's on {len(long)} kernels over 20 µs: {gaps}; on all: {widest_gaps(ours, warm)}"
    report += f"; with its cache flush: {widest_gaps(ours, flushed)}"
    report += f"; between those two of ncu's: {widest_gaps(warm, flushed)}"
    assert len(ours) == 15 and len(long) >= 5 and gaps[0][0] <= 2, report
    return report


def check_another_process_on_the_card():
    assert profile("quiet", [SCENARIOS, "plain"]).result["disturbance"] == ""
    with subprocess.Popen([SCENARIOS, "sleep"]) as other:
        time.sleep(1)
        disturbance = profile("shared", [SCENARIOS, "plain"]).result["disturbance"]
        other.kill()
    assert "1 other process" in disturbance, disturbance
    return "marked: " + disturbance


def run_checks():
    def named(*functions):
        return [(function.__name__.removeprefix("check_").replace("_", " "), function) for function in functions]

    def chosen(checks):
        return [check for check in checks if re.search(arguments.only, check[0])]

    counts = named(check_torch_profiler, check_pytorch, check_cupy, check_nsys, check_names_and_hashes, check_timeout)
    counts += named(check_several_gpus, check_mpirun, check_rank_variables, check_local_memory, check_collect)
    counts += named(check_return_without_synchronising, check_launch_in_a_static_destructor)
    counts += [(row[0], lambda row=row: profile(row[0], row[1]).expect(row[2])) for row in OUTCOMES]
    alone = named(check_streams, check_graph, check_against_ncu, check_another_process_on_the_card)
    alone += named(check_achieved_occupancy, check_counters_beside_other_work, check_kernel_that_outlives_the_program)
    print("| check | what happened | time |\n|---|---|---|")
    with ThreadPoolExecutor(6) as pool:
        passed = list(pool.map(lambda check: attempt(*check), chosen(counts)))
    return all(passed + [attempt(*check) for check in chosen(alone)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubisect", type=os.path.abspath, help="the binary")
    parser.add_argument("--arch", default="native", help="for nvcc; the cluster launch needs sm_90 or later")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the checks of such a name")
    parser.add_argument("--traces", type=lambda text: Path(text).resolve(), metavar="DIR", help="keep the traces")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compile_programs()
        sys.exit(0 if run_checks() else 1)
