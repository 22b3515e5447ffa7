#!/usr/bin/env python3
"""Times the readers and the Store on 1,000 and 10,000 commits of 100 kernels, 6 metrics and 3 runs."""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SIZES = (1_000, 10_000)
ONE_METRIC = "SELECT sum(median) FROM results JOIN commits USING (commit_sha) WHERE metric = 'gpu/time' AND on_branch"
ONE_KERNEL = "SELECT sum(time_ns) FROM kernel_results WHERE kernel = 'kernel_07'"
ONE_COMMIT = "SELECT * FROM {} JOIN commits USING (commit_sha) WHERE position = 500"
COMMANDS = {
    "show": ["show"],
    "history": ["history", "--kernel", "kernel_01"],
    "history, JSON": ["history", "--kernel", "kernel_01", "--format", "json"],
    "history, CSV": ["history", "--kernel", "kernel_01", "--format", "csv"],
    "history of 100 kernels": ["history", "kernel/*/time"],
    "changes": ["changes"],
    "HTML report": ["report", "--format", "html"],
    "results, one metric": ["query", ONE_METRIC],
    "results, one commit": ["query", ONE_COMMIT.format("results")],
    "kernel_results, one kernel": ["query", ONE_KERNEL],
    "kernel_results, one commit": ["query", ONE_COMMIT.format("kernel_results")],
    "samples, one commit": ["query", ONE_COMMIT.format("samples")],
}


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def milliseconds(command: list[str | Path]) -> tuple[float, float]:
    """Wall and CPU time: medians of 7 runs outside any repository, after one that warms the cache."""
    walls, cpus = [], []
    for _ in range(8):
        wall, cpu = time.perf_counter(), children_cpu()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/")
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (children_cpu() - cpu))
    return statistics.median(walls[1:]), statistics.median(cpus[1:])


def measure(programs: Path, folder: Path, commits: int) -> dict[str, float]:
    helper = programs / "database_benchmark"
    database = folder / f"{commits}.db"
    if not database.exists():
        partial = database.with_suffix(".partial")
        subprocess.run([helper, "fill", partial, str(commits)], check=True)
        partial.rename(database)
    figures = {"size (MB)": database.stat().st_size / 1e6}
    for name, arguments in COMMANDS.items():
        wall, cpu = milliseconds([programs / "cubisect", *arguments, "--db", database])
        figures |= {f"{name} (ms)": wall, f"{name} (CPU ms)": cpu}
    page = subprocess.check_output([programs / "cubisect", *COMMANDS["HTML report"], "--db", database], cwd="/")
    figures["HTML report (MB)"] = len(page) / 1e6
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = shutil.copy(database, scratch)
        os.sync()
        for line in subprocess.check_output([helper, "time", copy, str(commits)], text=True).splitlines():
            name, figure = line.split("\t")
            figures[f"{name} (ms)"] = float(figure)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds cubisect and database_benchmark")
    parser.add_argument("folder", type=Path, help="for the databases, which are made once and kept")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    small, large = (measure(options.programs.resolve(), options.folder.resolve(), commits) for commits in SIZES)
    print(f"{'commits':38}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for name in small:
        print(f"{name:38}{small[name]:10.1f}{large[name]:10.1f}{large[name] / small[name]:8.1f}")


if __name__ == "__main__":
    main()
