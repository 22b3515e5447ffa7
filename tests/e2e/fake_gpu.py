"""Covers the GPU path without a GPU.

As a program it stands in for one that ran under the probe, by writing the trace that the probe would have:
    fake_gpu.py [@FILE] fit=2000 find=500,registers=168,launches=10,code=7
Each word is a kernel and the nanoseconds of one launch; @FILE reads more such words. See `Trace.add` for the keys.
As a module it gives that command, one that replays recorded traces, and the environment of a fake NVML.
"""

import os
import struct
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRACES = HERE.parent / "fixtures/traces"
START, END, FAULT, DEVICE, CODE, SHAPE, LAUNCH, COPY, MEMORY, MARKER, CALL, SAMPLE = range(1, 13)
# cc 9.0, SMs, warps, registers and shared memory of an SM, and the same of a block.
H100 = (9, 0, 132, 64, 65536, 233472, 1024, 65536, 49152)


def kernels_command(*words):
    return [sys.executable, "-S", str(HERE / "fake_gpu.py"), *words]


def replay_command(name):
    """Hands in the traces recorded in tests/fixtures/traces/NAME, those of the counters if they are asked for."""
    return ["sh", "-c", 'cp "$0/${CUBISECT_COLLECT%%,*}"/* "$CUBISECT_TRACE_DIR"', str(TRACES / name)]


def nvml_environment(folder):
    """Builds fake_nvml.c in `folder`. Write "PROCESSES THROTTLE_REASONS" to the file FAKE_NVML_STATE to disturb."""
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", HERE / "fake_nvml.c"], check=True)
    return {"LD_LIBRARY_PATH": str(folder), "FAKE_NVML_STATE": str(folder / "nvml-state"), "CUDA_VISIBLE_DEVICES": "0"}


class Trace:
    """Writes the records of probes/trace/format.hpp."""

    def __init__(self):
        self.data = bytearray(b"cubisect trace 1")
        self.shapes = 0
        self.clock = 1_700_000_000 * 10**9
        self.record(START, "IiiI", os.getpid(), -1, -1, 130001)
        self.record(DEVICE, "10I16s", 0, *H100, bytes(range(16)), text="Test GPU 0")

    def record(self, kind, layout, *fields, text=""):
        body = struct.pack("=" + layout, *fields) + text.encode()
        self.data += struct.pack("=I", kind | len(body) << 8) + body

    def add(
        self, name, ns, launches=1, registers=32, grid=1024, block=256, shared=0, local=0, code=1, gap=0, achieved=50
    ):
        if os.environ["CUBISECT_COLLECT"] == "counters":
            self.record(SAMPLE, "dd", achieved, ns, text=name)
            return
        self.record(CODE, "QQ", code, 0, text=name)
        self.record(
            SHAPE,
            "12Ii3I",
            self.shapes,
            0,
            grid,
            1,
            1,
            block,
            1,
            1,
            registers,
            shared,
            0,
            local,
            -1,
            0,
            0,
            0,
            text=name,
        )
        for _ in range(launches):
            self.record(LAUNCH, "QQIII", self.clock, self.clock + ns, self.shapes, 7, 0)
            self.clock += ns + gap
        self.shapes += 1

    def save(self):
        self.record(END, "Q", len(self.data))
        Path(os.environ["CUBISECT_TRACE_DIR"], f"{os.getpid()}.trace").write_bytes(self.data)


if __name__ == "__main__":
    trace = Trace()
    for argument in sys.argv[1:]:
        for word in Path(argument[1:]).read_text().split() if argument.startswith("@") else [argument]:
            (name, ns), *keys = (part.split("=") for part in word.split(","))
            trace.add(name, int(ns), **{key: int(value) for key, value in keys})
    trace.save()
