"""Runs one check, and prints its row of the table."""

import subprocess
import time
from collections.abc import Callable


class NotTried(Exception):
    """The machine lacks what the check needs."""


def attempt(name: str, check: Callable[[], str]) -> bool:
    began = time.monotonic()
    try:
        outcome = check()
    except NotTried as reason:
        outcome = f"not tried: {reason}"
    except (AssertionError, LookupError, ValueError, subprocess.TimeoutExpired) as error:
        outcome = f"FAILED: {error!r:.1500}"
    print(f"| {name} | {outcome} | {time.monotonic() - began:.1f} s |", flush=True)
    return not outcome.startswith("FAILED")
