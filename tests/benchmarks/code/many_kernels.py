#!/usr/bin/env python3
"""Generates kernels, and prints how long the profiler `code` takes to read and to compare them.

usage: many_kernels.py [KERNELS [CUBISECT]]     (5000, build/bin/cubisect; needs nvcc and cuobjdump)
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = 50
BODY = "{ .reg .b64 %a; .reg .b32 %v; ld.param.u64 %a, [p]; mov.b32 %v, %tid.x; st.global.b32 [%a], %v; ret; }"


def make_library(folder: Path, kernels: int) -> None:
    """Template instances in compressed fatbins. One file is compiled, and its copies get other names."""
    entries = (f".visible .entry _Z5fit00ILi{n}EEvPf(.param .u64 p) {BODY}\n" for n in range(kernels // FILES))
    (folder / "one.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n" + "".join(entries))
    subprocess.run(["ptxas", "-arch=sm_90", "one.ptx", "-o", "one.cubin"], cwd=folder, check=True)
    cubin = (folder / "one.cubin").read_bytes()
    for n in range(FILES):
        (folder / "copy.cubin").write_bytes(cubin.replace(b"fit00", b"fit%02d" % n))
        pack = ["fatbinary", "-64", "--compress-all", "--image3=kind=elf,sm=90,file=copy.cubin", f"--create={n}.fatbin"]
        subprocess.run(pack, cwd=folder, check=True)
    parts = "".join(f'.balign 8\n.incbin "{n}.fatbin"\n' for n in range(FILES))
    (folder / "all.s").write_text(f'.section .note.GNU-stack,""\n.section .nv_fatbin,"a"\n{parts}')
    subprocess.run(["cc", "-shared", "all.s", "-o", "libmany.so"], cwd=folder, check=True)


def timed(what: str, command: list[str], folder: Path) -> dict:
    def processor_time() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.monotonic(), processor_time()
    done = subprocess.run([*command, "--profiler", "code", "--format", "json"], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    print(f"{what}: {time.monotonic() - started:.1f} s, of which {processor_time() - used:.1f} s of processor time")
    return json.loads(done.stdout)


def main(kernels: int, binary: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_library(folder, kernels)
        metrics = timed("profile", [binary, "profile", "libmany.so"], folder)["metrics"]
        print(sum(one["metric"].endswith("/registers") for one in metrics), "kernels")
        commit = "git -c user.name=benchmark -c user.email=benchmark@example.invalid commit -q --allow-empty -m"
        script = f"git init -q; git add libmany.so; {commit} base; {commit} head"
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
        options = ["--run", "./libmany.so", "--db", "results.db", "--work-dir", "work"]
        timed("compare", [binary, "compare", "HEAD~", "HEAD", *options], folder)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000, os.path.abspath([*sys.argv[2:], "build/bin/cubisect"][0]))
