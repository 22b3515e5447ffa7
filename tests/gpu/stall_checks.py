#!/usr/bin/env python3
"""Checks stalls by source line on a GPU: the lines that `explain` names, and what sampling costs.

Needs nvcc, nvdisasm and the right to read the GPU's counters.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from attempts import attempt

HERE = Path(__file__).resolve().parent
LINES = (HERE / "stalls/lines.cu").read_text()
NVCC = ["nvcc", "-O2", "-arch=native"]
# What a commit replaces in lines.cu, the line that must be named first, and words of its cause.
CHANGES = {
    "stride": ({"STRIDE 1\n": "STRIDE 33\n"}, 11, "global load"),
    "banks": ({"BANKS 1\n": "BANKS 32\n"}, 13, "bank conflicts"),
    "double": ({"REAL float\n": "REAL double\n"}, 17, "double-precision"),
    "moved": (
        {"  unsigned i = b": "  // Each thread\n  // has one\n  // element.\n  unsigned i = b", "REAL(x)": "double(x)"},
        20,
        "double-precision",
    ),
}
# Runs a program for the given number of launches only under sampling, and prints the size of what that left.
ONLY_SAMPLED = """case $CUBISECT_COLLECT in samples*) "$0" "$1" "$2"
  du -sk "$CUBISECT_TRACE_DIR" | sed 's/^/disk /' >&2;;
*) "$0" plain 1 2>/dev/null;; esac"""


def changed(name: str) -> str:
    text = LINES
    for old, new in CHANGES[name][0].items():
        text = text.replace(old, new)
    return text


def cubisect(*words: str) -> tuple[dict[str, Any], str]:
    done = subprocess.run([arguments.cubisect, words[0], "--format=json", *words[1:]], capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout), done.stderr


def check_change(name: str, tries: int) -> str:
    git = ["git", "-C", name, "-c", "user.name=checks", "-c", "user.email=checks@example.invalid"]
    subprocess.run(["git", "init", "-q", "-b", "main", name], check=True)
    for text in LINES, changed(name):
        Path(name, "lines.cu").write_text(text)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", name], check=True)
    places = [f"--repo={name}", "--recipe=recipe.json", f"--work-dir={name}-work", f"--db={name}.db"]
    firsts = []
    for _ in range(tries):
        result, printed = cubisect("explain", "main", "--max-builds=0", "--kernel=work", *places)
        assert result["lines"], (result, printed)
        firsts.append(result["lines"][0])
    report = "; ".join(f"line {one['line']}, {one['share']:.0f}%, {one['cause']} ({one['stall']})" for one in firsts)
    _, line, cause = CHANGES[name]
    assert all(one["line"] == line and cause in one["cause"] for one in firsts), report
    return report


def figures(printed: str) -> dict[str, float]:
    """The highest of each, where the program ran more than once."""
    found = re.findall(r"(ms|device_kb|VmHWM|disk):?\s+([\d.]+)", printed)
    return dict(sorted((name, float(value)) for name, value in found))


def native(*command: str) -> dict[str, float]:
    return figures(cubisect("profile", "--profiler=none", "--", *command)[1])


def sampled(mode: str, launches: int) -> dict[str, float]:
    """What load.cu printed under sampling."""
    result, printed = cubisect("profile", "--lines", "--", "sh", "-c", ONLY_SAMPLED, "./load", mode, str(launches))
    assert result["lines"] and not any("lost" in warning for warning in result["warnings"]), printed
    assert result["lines"][0]["file"].endswith("load.cu") and result["lines"][0]["line"] == 16, result["lines"]
    return figures(printed)


def check_cost() -> str:
    for name in "load", "lines":
        subprocess.run([*NVCC, "-lineinfo", str(HERE / f"stalls/{name}.cu"), "-o", name, "-lcuda"], check=True)
    ratios = {}
    for mode in "plain", "graph":
        ratios[mode] = sampled(mode, 50)["ms"] / (plain := native("./load", mode, "50"))["ms"]
    under_probe = figures(cubisect("profile", "--lines", "--", "./lines")[1])
    ratios["lines.cu"] = under_probe["ms"] / statistics.median(native("./lines")["ms"] for _ in range(3))
    long = sampled("plain", int(50 * 10_300 / plain["ms"]))
    grown = {name: (long[name] - plain.get(name, 0)) / 1000 for name in ("VmHWM", "device_kb", "disk")}
    report = "kernel times " + ", ".join(f"{name} {ratio - 1:+.2%}" for name, ratio in ratios.items())
    report += f"; {long['ms'] / 1000:.1f} s of kernels add {grown['VmHWM']:.0f} MB of memory, "
    report += f"{grown['device_kb']:.0f} MB on the card and {grown['disk']:.1f} MB on disk"
    assert all(abs(ratio - 1) < 0.02 for ratio in ratios.values()), report
    assert long["ms"] >= 10_000 and sum(grown.values()) < 200, report
    return report


def run_checks() -> bool:
    recipe = {
        "name": "checks",
        "build": [{"name": "compile", "command": [*NVCC, "lines.cu", "-o", "{build}/app"]}],
        "benchmarks": [{"name": "lines", "command": ["{build}/app"], "warmup": 0}],
    }
    Path("recipe.json").write_text(json.dumps(recipe))
    checks: dict[str, Callable[[], str]] = {
        name: partial(check_change, name, 1 if name == "moved" else arguments.tries) for name in CHANGES
    }
    checks = {name: check for name, check in checks.items() if re.search(arguments.only, name)}
    print("| check | what happened | time |\n|---|---|---|")
    # `explain` holds the card for each run, but a plain `profile` does not. So the cost is taken alone.
    with ThreadPoolExecutor(len(CHANGES)) as pool:
        passed = list(pool.map(attempt, checks, checks.values()))
    if re.search(arguments.only, "cost"):
        passed.append(attempt("cost", check_cost))
    return all(passed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubisect", type=os.path.abspath, help="the binary")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the checks of such a name")
    parser.add_argument("--tries", type=int, default=3, help="of each of the three changes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(0 if run_checks() else 1)
