#!/usr/bin/env python3
"""Checks `cubisect device` on an idle GPU: speed, steadiness, that it sees damage, and that it can share a card."""

import argparse
import contextlib
import ctypes
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

PROGRAM = "lib/cubisect/cubisect-device"
REPEATS = 10


@contextlib.contextmanager
def neighbour(leave_bytes=None):
    """Makes this process a second user of the card: one that takes all but so much memory, or else keeps it busy."""
    cuda = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        status = getattr(cuda, name)(*arguments)
        assert status == 0, f"{name} gave {status}"

    context, memory, free, total = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(), ctypes.c_size_t()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    size = ctypes.c_size_t(free.value - leave_bytes if leave_bytes else free.value // 4)
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    done = threading.Event()

    def work():
        call("cuCtxSetCurrent", context)
        while not leave_bytes and not done.is_set():
            call("cuMemsetD8_v2", memory, 1, size)
            call("cuCtxSynchronize")

    worker = threading.Thread(target=work)
    worker.start()
    try:
        yield
    finally:
        done.set()
        worker.join()
        call("cuDevicePrimaryCtxRelease_v2", 0)


class Checks:
    def __init__(self, bundle, scratch, output):
        self.bundle, self.scratch, self.output = bundle, scratch, output

    def cubisect(self, *arguments, statuses=(0,), bundle=None):
        command = [(bundle or self.bundle) / "bin/cubisect", *arguments, "--db", self.scratch / "results.db"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in statuses, f"exit status {done.returncode}\n{done.stderr}\n{done.stdout[:2000]}"
        return done

    def bench(self, *arguments, **options):
        return json.loads(self.cubisect("device", "bench", "--format", "json", *arguments, **options).stdout)["cards"][
            0
        ]

    def check_speed(self):
        card = self.bench()
        (self.output / "bench.json").write_text(json.dumps(card))
        whole = {
            figure["test"]: figure["bandwidth"]
            for figure in card["figures"]
            if (figure["mode"], figure["blocks"], figure["type"]) == ("whole", "many", "int128")
        }
        read, copy = whole["read"] / card["peak"], whole["copy"] / whole["memcpy"]
        print(f"{card['model']}: read is {read:.1%} of the peak, and copy {copy:.3f} of cudaMemcpy")
        print(self.cubisect("device", "info").stdout + self.cubisect("device", "bench").stdout)
        assert read >= 0.90 and copy >= 0.98

    def check_steadiness(self):
        started = time.monotonic()
        cards = [self.bench("--quick") for _ in range(REPEATS)]
        seconds = (time.monotonic() - started) / REPEATS
        series = zip(*([figure["bandwidth"] for figure in card["figures"]] for card in cards), strict=True)
        spread = max(1 - min(values) / max(values) for values in series)
        print(
            f"a quick bench takes {seconds:.2f} s, and in {REPEATS} of them no figure moved by more than {spread:.2%}"
        )
        assert all(card["verdict"] == "healthy" and not card["disturbance"] for card in cards)

    def check_damage(self):
        """One wrong bit must fail each way of going through memory, and only the chunk that holds it."""
        copy = shutil.copytree(self.bundle, self.scratch / "spoiled")
        (copy / PROGRAM).write_text(f'#!/bin/sh\nexec "{self.bundle / PROGRAM}" "$@" spoil\n')
        figures = self.bench("--memory", "0", statuses=(1,), bundle=copy)["figures"]
        last = max(figure["chunk"] or 0 for figure in figures)
        assert all(figure["correct"] == (figure["chunk"] not in (None, last)) for figure in figures)

    def check_busy(self):
        with neighbour():
            card = self.bench("--quick", statuses=(0, 3))
        print(f"beside a busy process: {card['verdict']}; {card['disturbance']}; {card['faults']}")
        assert "other process" in (card["disturbance"] or "")

    def check_little_memory(self):
        for mebibytes in (6000, 3000, 1800, 1400, 800):
            with neighbour(leave_bytes=mebibytes << 20):
                done = self.cubisect("device", "bench", "--quick", statuses=(0, 3) if mebibytes < 3000 else (0,))
            print(f"with {mebibytes} MiB free: {done.stdout.splitlines()[:1] or done.stderr.splitlines()[1]}")
            assert done.stdout or "memory" in done.stderr

    def check_recording(self):
        """Records what tests/fixtures/device holds."""
        with (self.output / "full.txt").open("w") as file:
            subprocess.run([self.bundle / PROGRAM, "full", "0"], stdout=file, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("output", type=Path, help="gets bench.json, and full.txt as tests/fixtures/device has it")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(arguments.bundle.resolve(), Path(scratch), arguments.output)
        for name in (name for name in vars(Checks) if name.startswith("check_")):
            try:
                getattr(checks, name)()
                print(f"ok: {name}", flush=True)
            except AssertionError as error:
                failures += 1
                print(f"FAILED: {name}: {error}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
