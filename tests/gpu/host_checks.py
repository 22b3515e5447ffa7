#!/usr/bin/env python3
"""Checks on a GPU that `explain` says where the host's time went, in programs of work/. Needs nvcc."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The rows that each must have, as kind and name; and the kernels between which the first lies.
EXPECTED: dict[str, tuple[list[tuple[str, str | None]], str]] = {
    "malloc-in-loop": ([("call", "cudaMalloc"), ("call", "cudaFree")], "update to update"),
    "added-sync": ([("copy", "device_to_host"), ("call", "cudaStreamSynchronize")], "decode to decode"),
    "host-half": ([("function", "host_work")], "attention to attention"),
    "late-module": ([("PTX compilation", None)], "advance to finish"),
}


def prepare(programs: list[str]) -> None:
    nvcc = ["nvcc", "-std=c++17", "-O2", "-arch=native", "-ldl"]
    builds = [
        [*nvcc, "-o", f"{program}-{change}", f"-DCHANGE={change}", str(HERE / f"work/{program}.cu")]
        for program in programs
        for change in (0, 1)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda build: subprocess.run(build, check=True), builds))
    git = ["git", "-C", "history", "-c", "user.name=checks", "-c", "user.email=checks@example.invalid"]
    subprocess.run(["git", "init", "-q", "-b", "main", "history"], check=True)
    for change in "01":
        Path("history/change").write_text(change)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", f"Change {change}"], check=True)


def check(program: str) -> bool:
    command = ["./app"]
    if arguments.output:
        # Keeps each side's last recording, without the hole at the end of its samples.
        keep = """./app || exit; [ -n "$CUBISECT_STACKS_DIR" ] || exit 0; exec >/dev/null; unset LD_PRELOAD
            to="$0-$(cat change)"; rm -rf "$to"; mkdir -p "$to"; cp "$CUBISECT_TRACE_DIR"/*.trace "$to"
            for one in "$CUBISECT_STACKS_DIR"/*.stacks; do
              head -c $(od -An -tu8 -j16 -N8 "$one") "$one" > "$to/${one##*/}"
            done"""
        command = ["sh", "-c", keep, str(arguments.output / program)]
    recipe = {
        "name": "checks",
        "build": [{"name": "copy", "command": ["sh", "-c", f'cp "{Path.cwd()}/{program}-$(cat change)" app']}],
        "benchmarks": [{"name": program, "command": command}],
    }
    Path("recipe.json").write_text(json.dumps(recipe))
    places = ["--repo=history", "--recipe=recipe.json", "--work-dir=work", f"--db={program}.db"]
    words = [arguments.cubisect, "explain", "main", "--max-builds=0", "--format=json", *places]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    rows = {(row["kind"], row["name"]): row for row in result["host"]}
    wanted, between = EXPECTED[program]
    holds = set(wanted) <= set(rows) and rows[wanted[0]]["between"].startswith(between)
    print(f"{program}: {'as expected' if holds else 'FAILED'}; {result['metric']}, {result['runs']} runs")
    print(" ", result["summaries"]["host"], *result["remarks"])
    for row in rows.values():
        print(" ", json.dumps(row), flush=True)
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubisect", type=os.path.abspath, help="the binary")
    parser.add_argument("--only", choices=EXPECTED, action="append", help="run only this program")
    parser.add_argument("--output", type=lambda text: Path(text).resolve(), metavar="DIR", help="keep recordings")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare(arguments.only or list(EXPECTED))
        sys.exit(0 if all([check(program) for program in arguments.only or EXPECTED]) else 1)
