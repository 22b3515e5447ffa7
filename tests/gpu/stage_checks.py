#!/usr/bin/env python3
"""Checks stage marks on a GPU: their times, their cost, where they may stand, and a bisect. Needs nvcc."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "stages"
# In units of work, for each warp that enters the stage.
PLANTED = {"load": 1, "search": 13 / 7, "refit": 3, "store": 1}


def prepare() -> None:
    planted, shapes = [SOURCES / "planted.cu"], [SOURCES / "shapes.cu", SOURCES / "other_file.cu"]
    builds: dict[str, Sequence[object]] = {
        "plain": planted,
        "marked": [*planted, "-DCUBISECT_STAGES"],
        "slower": [*planted, "-DCUBISECT_STAGES", "-DREFIT=4"],
        "shapes": [*shapes, "-DCUBISECT_STAGES"],
        "shapes-rdc": [*shapes, "-DCUBISECT_STAGES", "-rdc=true"],
    }
    nvcc = ["nvcc", "-O2", "-arch=native", f"-I{arguments.cubisect.parents[1]}/include"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: subprocess.run([*nvcc, *map(str, builds[name]), "-o", name], check=True), builds))


def profile(program: str, *words: str, keep: bool = False) -> tuple[dict[str, float], list[str], str]:
    """The metrics, the warnings and what the program printed."""
    script = '"$@" >printed; s=$?; mkdir -p "$0"; cp "$CUBISECT_TRACE_DIR"/* "$0"; exit $s'
    folder = arguments.output if keep and arguments.output else Path.cwd()
    options = ["--collect=copies", *([f"--stages={folder / program}.png"] if keep else [])]
    command = ["sh", "-c", script, str(folder / "traces" / program), f"./{program}", *words]
    done = subprocess.run(
        [arguments.cubisect, "profile", "--format=json", "--timeout=10", *options, "--", *command],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    return {one["metric"]: one["value"] for one in result["metrics"]}, result["warnings"], Path("printed").read_text()


def printed(text: str, name: str) -> float:
    return float(re.findall(name + r" (\d+)", text)[0])


def check_times(*words: str) -> str:
    metrics, warnings, text = profile("marked", *words, keep=not words)
    assert not warnings, warnings
    unit = printed(text, "unit")
    errors = {name: metrics[f"kernel/fit_tracks/stage/{name}/time"] / (n * unit) - 1 for name, n in PLANTED.items()}
    idle = metrics["kernel/fit_tracks/stage/refit/idle_threads"]
    report = f"a unit is {unit:.0f} ns; " + ", ".join(f"{name} {error:+.1%}" for name, error in errors.items())
    report += f"; {idle:.1f}% idle in refit"
    assert max(map(abs, errors.values())) <= 0.05 and abs(idle - 75) < 1, report
    # The probe's own copies and memory are not the program's.
    assert metrics["copy/device_to_host/count"] == 3 and "copy/memset/count" not in metrics, metrics
    assert metrics["gpu/memory_peak"] < 1 << 20, metrics
    return report


def check_cost() -> str:
    """All of eight launches are recorded, and few of a thousand."""
    costs = {}
    for launches in ("8", "1000"):
        times = {
            program: statistics.median(
                profile(program, launches)[0]["kernel/fit_tracks/time_per_launch"] for _ in range(arguments.runs)
            )
            for program in ("plain", "marked")
        }
        costs[launches] = times["marked"] / times["plain"] - 1
    report = f"{costs['8']:+.1%} in recorded launches, {costs['1000']:+.1%} over 1,000 launches"
    assert max(costs.values()) < 0.10, report
    return report


def check_alone() -> str:
    plain, marked = (subprocess.check_output([f"./{name}"], text=True) for name in ("plain", "marked"))
    assert printed(plain, "track") == printed(marked, "track"), (plain, marked)
    subprocess.run(["./shapes-rdc"], check=True, stdout=subprocess.DEVNULL, timeout=10)
    return f"a warp takes {printed(marked, 'warp') / printed(plain, 'warp') - 1:+.1%}"


def check_shapes(program: str) -> str:
    metrics, warnings, _ = profile(program, keep=True)
    stages = {tuple(path.split("/")[1:4:2]) for path in metrics if "/stage/" in path}
    expected = {"looping": ["outer", "round", "in%2Fheader"], "returning": ["all", "half"]}
    expected["other_file"] = ["own", "in%2Fheader"]
    # The shortest stages may fall between two ticks of the clock.
    short = {("looping", "outer"), ("looping", "round")}
    assert stages | short == {(kernel, name) for kernel, names in expected.items() for name in names}, (
        stages,
        warnings,
    )
    assert abs(metrics["kernel/returning/stage/half/idle_threads"] - 50) < 1, metrics
    assert metrics["kernel/looping/launches"] == 901, metrics
    assert [("endless ran out" in text, "graphed has" in text) for text in warnings] == [(1, 0), (0, 1)], warnings
    return f"{len(stages)} stages"


def check_bisect() -> str:
    git = ["git", "-C", "history", "-c", "user.name=checks", "-c", "user.email=checks@example.invalid"]
    subprocess.run(["git", "init", "-q", "-b", "main", "history"], check=True)
    for number in range(4):
        Path("history/program").write_text("slower" if number >= 2 else "marked")
        Path("history/comment").write_text(str(number))
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", f"Change {number}"], check=True)
    recipe = {
        "name": "checks",
        "build": [{"name": "copy", "command": ["sh", "-c", f'cp "{Path.cwd()}/$(cat program)" app']}],
        "benchmarks": [{"name": "planted", "command": ["./app"], "warmup": 0}],
    }
    Path("recipe.json").write_text(json.dumps(recipe))
    places = ["--repo=history", "--recipe=recipe.json", "--db=results.db"]
    words = ["bisect", "main~3", "main", "--format=json", "--max-time=40s", "--work-dir=work", "--no-guide"]
    done = subprocess.run([arguments.cubisect, *words, *places], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    [culprit] = result["culprits"]
    reasons = {reason["kind"]: reason for reason in culprit["reasons"]}
    assert (culprit["subject"], reasons["stage"]["after"]) == ("Change 2", "refit"), culprit
    subprocess.run([arguments.cubisect, "report", "--output=report.html", *places], check=True, capture_output=True)
    assert "data:image/png" in Path("report.html").read_text()
    if arguments.output:
        shutil.copy("report.html", arguments.output)
    time, idle = reasons["stage_time"], reasons["idle_threads"]
    return (
        f"{culprit['metric']} {culprit['ratio'] - 1:+.1%} in {result['runs']} runs; refit {time['before']:.0f} to "
        f"{time['after']:.0f} ns, idle threads {idle['before']:.1f} to {idle['after']:.1f}%"
    )


def main() -> int:
    checks = {
        "times": check_times,
        "long-times": lambda: check_times("8", "4096"),
        "shapes": lambda: check_shapes("shapes"),
        "shapes-rdc": lambda: check_shapes("shapes-rdc"),
        "alone": check_alone,
        "cost": check_cost,
        "bisect": check_bisect,
    }
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        for name in arguments.only or checks:
            try:
                print(f"ok    {name}: {checks[name]()}", flush=True)
            except (AssertionError, KeyError, ValueError, subprocess.SubprocessError) as miss:
                misses += 1
                print(f"MISS  {name}: {miss!r}", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubisect", type=lambda text: Path(text).resolve())
    parser.add_argument("--output", type=lambda text: Path(text).resolve(), help="keeps the pictures and the traces")
    parser.add_argument("--only", action="append", help="the name of a check; may repeat")
    parser.add_argument("--runs", type=int, default=3, help="for each side of a cost")
    arguments = parser.parse_args()
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    sys.exit(main())
