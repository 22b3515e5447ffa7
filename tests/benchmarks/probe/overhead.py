#!/usr/bin/env python3
"""What the probe costs on a GPU, beside the native run, the floor probe and ncu. Needs nvcc and an idle card."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
# traccc's command, but leaving the card's clocks alone.
NCU = "ncu --import-source no --section LaunchStats --section Occupancy --metrics gpu__time_duration.sum -f -o report"
NCU += " --clock-control none"
MB = 1e6


class Run:
    """One process, timed from outside."""

    def __init__(self, command, environment=None, watch_memory=False):
        with open("stdout", "w") as stdout, open("stderr", "w") as stderr:
            began = time.perf_counter()
            process = subprocess.Popen(command, env=os.environ | (environment or {}), stdout=stdout, stderr=stderr)
            self.own_peak = peak_of(process.pid) if watch_memory else 0
            _, status, usage = os.wait4(process.pid, 0)
            self.wall = time.perf_counter() - began
        process.returncode = status
        self.peak = usage.ru_maxrss * 1024
        self.stdout, self.stderr = Path("stdout").read_text(), Path("stderr").read_text()
        assert status == 0, self.stderr
        self.loop = float(re.findall(r"loop_s (\S+)", self.stdout + self.stderr)[0])

    def metric(self, path):
        return next(entry["value"] for entry in json.loads(self.stdout)["metrics"] if entry["metric"] == path)


def peak_of(pid):
    """A process's own peak memory, which getrusage would mix with that of its children."""
    peak = 0
    while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
        peak = int(found[1]) * 1024
        time.sleep(0.002)
    return peak


def native(work, **options):
    return Run(["./workload", *work.split()], **options)


def floor(work):
    Path("floor.tsv").unlink(missing_ok=True)
    return native(work, environment={"CUDA_INJECTION64_PATH": os.path.abspath("floor.so"), "FLOOR_OUT": "floor.tsv"})


def ours(work, *options, watch_memory=False):
    return Run([arguments.cubisect, "profile", *options, "--", "./workload", *work.split()], watch_memory=watch_memory)


def interleaved(count, *ways):
    """Each way's results, in an order that rotates from round to round."""
    results: list[list] = [[] for _ in ways]
    for turn in range(count):
        for place in range(len(ways)):
            way = (turn + place) % len(ways)
            results[way].append(ways[way]())
    return results


def row(what, figure, detail, target=""):
    print(f"| {what} | {figure} | {target} | {detail} |", flush=True)


def spread(seconds):
    return f"{statistics.median(seconds):.3f} s ({min(seconds):.3f} to {max(seconds):.3f})"


def ratio_row(what, base, head, target=""):
    ratio = statistics.median(head) / statistics.median(base)
    row(what, f"{ratio:.3f}x", f"{spread(head)} against {spread(base)}, {len(base)} runs each", target)


def measure_whole():
    work = "events 100"
    bare, profiled = interleaved(arguments.runs, lambda: native(work), lambda: ours(work))
    walls = [run.wall for run in profiled]
    ratio_row(f"`{work}`, all of `profile` against native", [run.wall for run in bare], walls, "1.15x")
    row("runs marked as disturbed", sum("may be too long" in run.stderr for run in profiled), "")
    if shutil.which("ncu") and "ncu" in arguments.parts:
        wall = Run([*NCU.split(), "./workload", *work.split()]).wall
        row("ncu against `profile`", f"{wall / statistics.median(walls):.1f}x", f"{wall:.1f} s, once", "70x or more")


def measure_loop(work):
    loops = interleaved(arguments.loop_runs, lambda: floor(work).loop, lambda: ours(work).loop)
    ratio_row(f"the loop of `{work}` against the floor", loops[0], loops[1], "1.03x")


def measure_collect():
    work = "tiny 50000"
    options = [[], *(["--collect", kind] for kind in ["copies", "memory", "nvtx"])]
    loops = interleaved(arguments.loop_runs, *(lambda words=words: ours(work, *words).loop for words in options))
    for words, seconds in zip(options[1:], loops[1:], strict=True):
        ratio_row(f"the loop of `{work}` with `{' '.join(words)}`", loops[0], seconds)


def measure_scale():
    runs = []
    for count in [500_000, 5_000_000]:
        bare = native(f"graph {count}")
        run = ours(f"graph {count}", "--format", "json", watch_memory=True)
        assert run.metric("gpu/launches") == count + 1
        added = (run.metric("process/max_rss") - bare.peak) / MB
        after = run.wall - run.metric("process/wall") / 1e9
        row(f"`graph {count}`: memory added to the program", f"{added:.1f} MB", "the count is exact", "64 MB")
        row("the driver's memory", f"{run.own_peak / MB:.1f} MB", f"{after:.2f} s of {run.wall:.2f} s", "200 MB")
        runs.append(run)
    row("ten times the launches: time", f"{runs[1].wall / runs[0].wall:.1f}x", "", "10x")
    row("ten times the launches: the driver's memory", f"{runs[1].own_peak / runs[0].own_peak:.2f}x", "", "10x")


def floor_times():
    floor("events 100")
    rows = [line.split("\t") for line in Path("floor.tsv").read_text().splitlines()]
    return [(fields[0], int(fields[2]) / int(fields[1])) for fields in rows]


def our_times():
    kernels = json.loads(ours("events 100", "--format", "json").stdout)["kernels"]
    return [(kernel["full_name"], kernel["time_ns"] / kernel["launches"]) for kernel in kernels]


def measure_agreement():
    medians = []
    for runs in interleaved(5, floor_times, our_times):
        times = defaultdict(list)
        for name, nanoseconds in (kernel for run in runs for kernel in run):
            times[re.findall(r"\w+(?:<\d+>)?(?=[<(])", name)[0]].append(nanoseconds)
        medians.append({name: statistics.median(values) for name, values in times.items()})
    gaps = [abs(medians[1][name] / value - 1) for name, value in medians[0].items() if value > 20_000]
    row("kernel times against the floor's", f"{100 * max(gaps):.2f}%", f"the worst of {len(gaps)} over 20 us", "1%")


def compile_programs():
    nvcc = ["nvcc", "-std=c++17", "-O2", f"-arch={arguments.arch}"]
    toolkit = Path(shutil.which("nvcc") or "").resolve().parents[1]
    shared = ["-shared", "-Xcompiler=-fPIC", "-cudart=none", "-lcupti", f"-I{toolkit}/extras/CUPTI/include"]
    for folder in [toolkit / "lib64", toolkit / "extras/CUPTI/lib64"]:
        shared += [f"-L{folder}", f"-Xlinker=-rpath={folder}"]
    with subprocess.Popen([*nvcc, "-o", "workload", str(HERE / "workload.cu")]) as workload:
        subprocess.run([*nvcc, "-x", "c++", "-o", "floor.so", str(HERE / "floor_probe.cu"), *shared], check=True)
    assert workload.returncode == 0


PARTS = {
    "whole": measure_whole,
    "tiny": lambda: measure_loop("tiny 200000"),
    "graph": lambda: measure_loop("graph 200000"),
    "collect": measure_collect,
    "scale": measure_scale,
    "agreement": measure_agreement,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubisect", type=os.path.abspath, help="the binary, built with optimisation")
    parser.add_argument("--arch", default="native", help="for nvcc")
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "ncu"], default=[*PARTS, "ncu"])
    parser.add_argument("--runs", type=int, default=30, help="of the whole program")
    parser.add_argument("--loop-runs", type=int, default=9, help="of each launch loop")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        compile_programs()
        ours("events 1")
        print("| what | measured | target | detail |\n|---|---|---|---|")
        for name, measure in PARTS.items():
            if name in arguments.parts:
                measure()
