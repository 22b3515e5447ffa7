#!/usr/bin/env python3
"""Checks verdicts on a GPU where the sides do other work, or spend time outside the kernels. Needs nvcc.

Each program in work/ is built with CHANGE 0 and 1, and gets four commits, of which the third makes that change.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from attempts import attempt

HERE = Path(__file__).resolve().parent
Json = dict[str, Any]
# The command, and the metric that a bisect must blame the change for; None for no change.
BISECTS = {
    "graphs-disabled": "untraced/span",
    "added-sync": "gpu/span",
    "small-shape": "kernel/merge_sort/shape/8_by_128/time_per_launch",
    "dependent-launch": None,
    "malloc-in-loop": "untraced/span",
    "host-half": "gpu/span",
    "port": None,
    "sized-loop": "kernel/fit/time_per_launch",
    "instances": "kernel/fit/instance/fit<false>(float%2A)/time_per_launch",
}
# The command, and the first metric that a compare must find slower.
COMPARES = {
    "batched": None,
    "batched split": None,
    "side-by-side slower": "kernel/right/time",
    "side-by-side lost": "gpu/busy",
}


def prepare() -> None:
    builds = [["-o", f"workload-{change}", HERE.parent / "benchmarks/probe/workload.cu"] for change in (0, 1)]
    for source in (HERE / "work").glob("*.cu"):
        builds += [["-o", f"{source.stem}-{change}", f"-DCHANGE={change}", source, "-ldl"] for change in (0, 1)]
    nvcc = ["nvcc", "-std=c++17", "-O2", "-arch=native"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda build: subprocess.run([*nvcc, *map(str, build)], check=True), builds))
    git = ["git", "-C", "history", "-c", "user.name=checks", "-c", "user.email=checks@example.invalid"]
    subprocess.run(["git", "init", "-q", "-b", "main", "history"], check=True)
    for number in range(4):
        Path("history/change").write_text(str(number // 2))
        Path("history/comment").write_text(str(number))
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", f"Change {number}"], check=True)


def measure(verb: str, command: str, base: str = "main~3", *options: str, **keys: object) -> Json:
    program, *words = command.split()
    recipe = {
        "name": "checks",
        "build": [{"name": "copy", "command": ["sh", "-c", f'cp "{Path.cwd()}/{program}-$(cat change)" app']}],
        "benchmarks": [{"name": program, "command": ["./app", *words], **keys}],
    }
    Path("recipe.json").write_text(json.dumps(recipe))
    places = ["--repo=history", "--recipe=recipe.json", "--work-dir=work", f"--db={time.monotonic_ns()}.db"]
    words = [arguments.cubisect, verb, base, "main", "--format=json", "--max-time=4m", *places, *options]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout, done.stderr
    if arguments.output:
        with open(arguments.output / "results.json", "a") as results:
            results.write(json.dumps({"command": command, **json.loads(done.stdout), "stderr": done.stderr}) + "\n")
    return dict(json.loads(done.stdout))


def profile(name: str, command: list[str], *options: str) -> tuple[dict[str, float], str]:
    if arguments.output and name:
        keep = '"$@"; s=$?; mkdir -p "$0"; cp "$CUBISECT_TRACE_DIR"/* "$0"; exit $s'
        command = ["sh", "-c", keep, str(arguments.output / "traces" / name), *command]
    words = [arguments.cubisect, "profile", "--format=json", *options, "--", *command]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {entry["metric"]: entry["value"] for entry in json.loads(done.stdout)["metrics"]}, done.stderr


def native_loop(command: str, change: int, runs: int) -> float:
    """The program's own time for its last loop."""
    program, *words = command.split()
    outputs = [subprocess.check_output([f"./{program}-{change}", *words], text=True) for _ in range(runs)]
    return statistics.median(float(re.findall(r"loop(?:_s)? (\S+)", output)[-1]) for output in outputs)


def native_ratio(command: str) -> tuple[float, float]:
    """What the change does to the program's own time, and the standard error of that. The host's speed drifts."""
    ratios = [native_loop(command, 1, 1) / native_loop(command, 0, 1) for _ in range(12)]
    return statistics.mean(ratios), statistics.stdev(ratios) / math.sqrt(len(ratios))


def keep_traces(command: str) -> None:
    program, *words = command.split()
    for change in (0, 1) if arguments.output else ():
        profile(f"{command.replace(' ', '-')}-{change}", [f"./{program}-{change}", *words])


def check_bisect(command: str) -> str:
    keep_traces(command)
    result = measure("bisect", command)
    found = [(one["subject"], one["metric"]) for one in result["culprits"]]
    expected = ("found", [("Change 2", BISECTS[command])]) if BISECTS[command] else ("no_change", [])
    report = f"{result['verdict']} in {result['runs']} runs"
    for one in result["culprits"]:
        report += f": {one['metric']} {one['ratio'] - 1:+.1%}, {[reason['kind'] for reason in one['reasons']]}"
    assert (result["verdict"], found) == expected, report
    if command == "graphs-disabled":
        native, error = native_ratio(command)
        ratio, (low, high) = result["culprits"][0]["ratio"], result["culprits"][0]["interval"]
        report += f", {low - 1:+.1%} to {high - 1:+.1%}; natively {native - 1:+.1%} ± {error:.1%}"
        assert ratio - 1 >= 2 / 3 * (native - 1), report
        # The aim is 3 points, which a busy host's noise alone can exceed.
        assert low - 0.03 <= native + 2 * error and native - 2 * error <= high + 0.03, report
    return report


def check_compare(command: str) -> str:
    keep_traces(command)
    result = measure("compare", command)
    slower = [one["metric"] for one in result["metrics"] if one["verdict"] == "slower"]
    report = f"{result['verdict']} {slower}, {[reason['kind'] for reason in result['reasons']]}"
    assert slower[-1:] == [COMPARES[command]] if COMPARES[command] else result["verdict"] == "same", report
    return report


def check_fall_to_the_cpu() -> str:
    [culprit] = measure("bisect", "all-falls-to-cpu")["culprits"]
    assert culprit["subject"] == "Change 2" and "did not start CUDA" in culprit["failure"], culprit
    return "that commit is named"


def check_range_edge() -> str:
    for change in 0, 1:
        profile(f"range-edge-{change}", [f"./range-edge-{change}"], "--nvtx-range=step")
    [culprit] = measure("bisect", "range-edge", nvtx_range="step")["culprits"]
    native, _ = native_ratio("range-edge")
    report = f"{culprit['metric']} {culprit['ratio'] - 1:+.1%}; natively {native - 1:+.1%}"
    assert (culprit["subject"], culprit["metric"]) == ("Change 2", "range/step/span"), report
    assert abs(culprit["ratio"] / native - 1) < 0.2, report
    return report


def check_halved_grids() -> str:
    keep_traces("halved-grids")
    result = measure("compare", "halved-grids")
    native, _ = native_ratio("halved-grids")
    report = f"{result['verdict']}; natively {native - 1:+.1%}"
    assert result["verdict"] in ("same", "faster"), report
    return report


def check_leak() -> str:
    _, printed = profile("", ["./long-graph-run-0", "2000"])
    assert "grew by 0 MB" in printed, printed
    return "no growth"


def check_launches_from_the_device() -> str:
    _, printed = profile("device-launch", ["./graph-kernels-0", "device"])
    assert "launcher launches graphs or kernels from the device" in printed, printed
    for mode, kernel, launches in ("plain", "second", 14), ("loop", "body", 70):
        metrics, printed = profile("", ["./graph-kernels-0", mode])
        assert metrics[f"kernel/{kernel}/launches"] == launches and "from the device" not in printed, metrics
    return "said; other graphs are counted exactly"


def check_elapsed(command: str, **keys: object) -> str:
    # Short launches go at the host's speed, which scatters by more than is allowed here. So the two kinds of run take
    # turns until their ratio is known well enough, whatever it is.
    ratios: list[float] = []
    error = math.inf
    while len(ratios) < 12 and (len(ratios) < 4 or error > 0.025):
        native = native_loop(command, 1, 5)
        span = measure("compare", command, "main~1", "--max-runs=12", watch=["untraced/span"], **keys)["metrics"][0]
        ratios.append(statistics.mean([span["base"], span["head"]]) / 1e9 / native)
        error = statistics.stdev(ratios) / math.sqrt(len(ratios)) if len(ratios) > 1 else math.inf
    ratio = statistics.geometric_mean(ratios)
    report = f"{ratio:.3f} ± {error:.3f} times the program's own figure, in {len(ratios)} turns"
    assert 0.92 <= ratio <= 1.08, report
    return report


def check_comments(command: str) -> str:
    results = [measure("compare", command, "main~1") for _ in range(arguments.compares)]
    verdicts, runs = [one["verdict"] for one in results], sorted(one["runs"] for one in results)
    report = f"{verdicts.count('same')} of {len(results)} same, {verdicts.count('slower')} slower; runs {runs}"
    assert "slower" not in verdicts and statistics.median(runs) <= 14, report
    return report


def check_cost() -> str:
    def seconds(*prefix: str) -> float:
        began = time.monotonic()
        subprocess.run([*prefix, "./workload-0", "events", "100"], capture_output=True, check=True)
        return time.monotonic() - began

    pairs = [(seconds(), seconds(arguments.cubisect, "profile", "--")) for _ in range(11)]
    native, probed = map(statistics.median, zip(*pairs, strict=True))
    assert probed / native <= 1.15, (probed, native)
    return f"{probed / native:.3f} times native ({probed:.3f} s against {native:.3f} s)"


def check_backward_pass() -> str:
    metrics, _ = profile(
        "backward", [sys.executable, str(HERE / "work/frameworks.py"), "backward"], "--nvtx-range=step"
    )
    assert any("backward" in path.lower() for path in metrics), list(metrics)
    return "inside the range"


def check_autotuner() -> str:
    fixed, tuned = (
        profile(use, [sys.executable, str(HERE / "work/frameworks.py"), use])[0] for use in ("fixed", "tuned")
    )
    steady = tuned["kernel/double/steady_time"] / fixed["kernel/double/time"]
    flush = (
        tuned["kernel/vectorized_elementwise_kernel/steady_time"] / fixed["kernel/vectorized_elementwise_kernel/time"]
    )
    report = f"without the tuning, the kernel takes {steady:.2f} and the flush {flush:.2f} times as long"
    assert 0.8 < steady < 1.2 and flush < 1.2, report
    return report


def run_checks() -> bool:
    checks: dict[str, Callable[[], str]] = {command: partial(check_bisect, command) for command in BISECTS}
    checks |= {command: partial(check_compare, command) for command in COMPARES}
    for check in (
        check_fall_to_the_cpu,
        check_range_edge,
        check_halved_grids,
        check_leak,
        check_launches_from_the_device,
        check_cost,
        check_backward_pass,
        check_autotuner,
    ):
        checks[check.__name__.removeprefix("check_").replace("_", " ")] = check
    for command in "tiny 200000", "graph 200000":
        checks[f"elapsed, {command}"] = partial(check_elapsed, f"workload {command}")
    checks["elapsed, from an event on"] = partial(
        check_elapsed, "workload tiny 50000", event_marker="tiny", skip_events=1
    )
    for command in "events 100", "tiny 20000":
        checks[f"comments, {command}"] = partial(check_comments, f"workload {command}")
    print("| check | what happened | time |\n|---|---|---|")
    return all([attempt(name, check) for name, check in checks.items() if re.search(arguments.only, name)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubisect", type=os.path.abspath, help="the binary")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the checks of such a name")
    parser.add_argument("--compares", type=int, default=20, help="of commits that differ in a comment")
    parser.add_argument(
        "--output", type=lambda text: Path(text).resolve(), metavar="DIR", help="keep results and traces"
    )
    arguments = parser.parse_args()
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        sys.exit(0 if run_checks() else 1)
