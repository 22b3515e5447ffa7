"""Loops for fake_gpu.py, and what their comparisons say."""


def slower(result):
    return {one["metric"]: round(one["ratio"], 3) for one in result["metrics"] if one["verdict"] == "slower"}


def reasons(result):
    return {reason["kind"]: (reason["before"], reason["after"]) for reason in result["reasons"]}


def fixed_time(*loop, ns=20_000_000):
    """A loop over these kernels, as often as it fits. Each is (name, nanoseconds, further keys)."""
    turns = ns // sum(time + keys.get("gap", 0) for _, time, keys in loop)
    words = [
        ",".join([f"{name}={time}", *(f"{key}={value}" for key, value in keys.items())]) for name, time, keys in loop
    ]
    return " ".join(words * turns + [f"{word},launches=0,vary=1" for word in words])


FIT, FIND = ("fit", 60_000, {}), ("find", 40_000, {})
