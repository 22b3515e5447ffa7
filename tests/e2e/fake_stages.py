"""Stands in for a marked program under the probe: fake_stages.py FILE.

The file has words such as load=2048, the nanoseconds of a stage of the kernel `fit`, which has one block of two warps.
Only a quarter of the first warp enters `refit`, and the other warp waits for it.
The time `unmarked` is in no stage. With the word `plain`, nothing is marked.
"""

import struct
import sys
from pathlib import Path

from fake_gpu import Trace

MARKED_KERNEL, STAGE_LAUNCH, STAGE_NAME, STAGE_MARKS, STAGES_STOPPED = 60, 62, 63, 64, 65
WAITING, ALL = 0xFFFF, 0xFFFFFFFF


def stages_command():
    return [sys.executable, "-S", __file__, "stages"]


def marks_of(stages):
    """The clock wraps round in the first stage."""
    marks, now = [], -64
    for number, (name, ns) in enumerate(stages.items()):
        ticks = [time & ALL | 1 for time in (now, now + ns // 16)]
        marks += [
            (0, ticks, 0xFF if name == "refit" else ALL, number),
            (1, ticks, ALL, WAITING if name == "refit" else number),
        ]
        now += ns // 16
    marks.sort(key=lambda mark: mark[0])
    return [struct.pack("=3I2H", *ticks, lanes, warp, stage) for warp, ticks, lanes, stage in marks]


if __name__ == "__main__":
    words = Path(sys.argv[1]).read_text().split()
    stages = {name: int(ns) for name, ns in (word.split("=") for word in words if "=" in word)}
    trace = Trace()
    trace.add("fit", sum(stages.values()), grid=1, block=64)
    if "plain" not in words:
        stages.pop("unmarked", None)
        marks = marks_of(stages)
        trace.record(MARKED_KERNEL, "x", text="fit")
        trace.record(STAGE_LAUNCH, "7I", trace.calls, 1, 1, 64, 100, len(stages), len(marks))
        for name in stages:
            trace.record(STAGE_NAME, "x", text=name)
        trace.record(STAGE_MARKS, f"x{16 * len(marks)}s", b"".join(marks))
    if "stopped" in words:
        trace.record(STAGES_STOPPED, "x", text="the room ran out")
    trace.save()
