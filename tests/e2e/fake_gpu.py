"""Covers the GPU path without a GPU.

As a program it stands in for one that ran under the probe, by writing the trace that the probe would have:
    fake_gpu.py [@FILE] fit=2000 find=500,registers=168,launches=10,code=7
Each word is a kernel and the nanoseconds of one launch; @FILE reads more such words. See `Trace.add` for the keys.
The word +step=NS opens an NVTX range and -step=NS closes it, with so much host time inside. memory=BYTES allocates,
and copy=NS copies.
Without the probe, it leaves what the stopwatch would have.
As a module it gives that command, one that replays recorded traces, and the environment of a fake NVML.
"""

import os
import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRACES = HERE.parent / "fixtures/traces"
START, END, FAULT, DEVICE, CODE, SHAPE, LAUNCH, COPY, MEMORY, MARKER, CALL, SAMPLE, TRAITS = range(1, 14)
UNLISTED_DIRECTION = 254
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
        self.shapes = self.calls = self.launches = self.probe_cost = 0
        self.numbers = {}
        self.has_ranges = self.varies = False
        self.clock = self.start = self.end = 1_700_000_000 * 10**9
        self.record(START, "IiiI", os.getpid(), -1, -1, 130001)
        self.record(DEVICE, "10I16s", 0, *H100, bytes(range(16)), text="Test GPU 0")

    def record(self, kind, layout, *fields, text=""):
        body = struct.pack("=" + layout, *fields) + text.encode()
        self.data += struct.pack("=I", kind | len(body) << 8) + body

    def add(self, name, ns, launches=1, gap=0, cost=0, stream=7, graph=0, vary=0, achieved=50, **shape):
        """`cost` is the part of each `gap` that the probe causes. Up to `vary` more launches are drawn for each run."""
        if os.environ.get("CUBISECT_COLLECT") == "counters":
            self.record(SAMPLE, "dd", achieved, ns, text=name)
            return
        number = self.add_shape(name, **shape)
        self.varies |= vary > 0
        for launch in range(launches + random.randint(0, vary)):
            self.launches += 1
            self.calls += not (graph and launch)
            if self.has_ranges:
                self.record(CALL, "QII", self.clock, 1, self.calls)
            self.record(LAUNCH, "QQIII", self.clock, self.clock + ns, number, stream, self.calls)
            self.end = max(self.end, self.clock + ns)
            self.clock += ns + gap
            self.probe_cost += cost

    def copy(self, ns):
        self.calls += 1
        if self.has_ranges:
            self.record(CALL, "QII", self.clock, 1, self.calls)
        self.record(COPY, "QQQIIII", self.clock, self.clock + ns, 1 << 20, UNLISTED_DIRECTION, 0, 7, self.calls)
        self.clock += ns
        self.end = max(self.end, self.clock)

    def mark(self, name, opens, host_ns):
        self.has_ranges = True
        self.record(MARKER, "QIII", self.clock + (1 if opens else host_ns), 1, 1, opens, text=name if opens else "")
        self.clock += host_ns + 2

    def add_shape(self, name, registers=32, grid=1024, block=256, shared=0, local=0, code=1, spills=None):
        self.record(CODE, "QQ", code, 0, text=name)
        if spills is not None:
            self.record(TRAITS, "iI", spills, 0, text=name)
        key = (name, registers, grid, block, shared, local)
        if key not in self.numbers:
            fields = (self.shapes, 0, grid, 1, 1, block, 1, 1, registers, shared, 0, local, -1, 0, 0, 0)
            self.record(SHAPE, "12Ii3I", *fields, text=name)
            self.numbers[key] = self.shapes
            self.shapes += 1
        return self.numbers[key]

    def save(self):
        if folder := os.environ.get("CUBISECT_STOPWATCH_DIR"):
            dial = struct.pack("=3Q", self.start, self.end - self.probe_cost, self.calls)
            Path(folder, f"{os.getpid()}.elapsed").write_bytes(dial)
            return
        self.record(END, "Q", len(self.data))
        Path(os.environ["CUBISECT_TRACE_DIR"], f"{os.getpid()}.trace").write_bytes(self.data)


def trace_of(arguments):
    trace = Trace()
    for argument in arguments:
        for word in Path(argument[1:]).read_text().split() if argument.startswith("@") else [argument]:
            (name, ns), *keys = (part.split("=") for part in word.split(","))
            if name[0] in "+-":
                trace.mark(name[1:], name[0] == "+", int(ns))
            elif name == "memory":
                trace.record(MEMORY, "QQQ", trace.clock, 4096, int(ns))
            elif name == "copy":
                trace.copy(int(ns))
            else:
                trace.add(name, int(ns), **{key: int(value) for key, value in keys})
    return trace


def unlike_the_last_run(trace):
    """A few random draws can all agree, and the count would then seem fixed. So no two runs of a folder in a row do."""
    if not trace.varies or not os.environ.get("CUBISECT_TRACE_DIR") or "XDG_DATA_HOME" not in os.environ:
        return True
    last = Path(os.environ["XDG_DATA_HOME"], f"launches-{zlib.crc32(os.getcwdb())}")
    if last.exists() and last.read_text() == str(trace.launches):
        return False
    last.parent.mkdir(parents=True, exist_ok=True)
    last.write_text(str(trace.launches))
    return True


if __name__ == "__main__":
    while not unlike_the_last_run(drawn := trace_of(sys.argv[1:])):
        pass
    drawn.save()
