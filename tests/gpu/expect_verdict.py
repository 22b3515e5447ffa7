"""Prints what a JSON result of `bisect` or `compare` says, and exits 1 unless that is what was expected."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path


def compare_faults(result):
    metrics = result["metrics"]
    print(" ", dict(Counter(metric["verdict"] for metric in metrics)))
    if not metrics:
        yield "nothing was measured"
    yield from (f"{m['metric']} is slower, by a ratio of {m['ratio']}" for m in metrics if m["verdict"] == "slower")


def bisect_faults(result, expected):
    culprits = result["culprits"]
    print(f"  {result['verdict']}: {result['builds']} builds, {result['runs']} runs")
    for culprit in culprits:
        print(" ", culprit["commit"][:8], culprit["metric"], culprit["ratio"], culprit["reasons"])
    if result["verdict"] != expected.verdict:
        yield f"the verdict is not {expected.verdict}"
    if {culprit["commit"] for culprit in culprits} != ({expected.commit} if expected.commit else set()):
        yield f"the culprit should be {expected.commit or 'nobody'}"
    if expected.metric and not any(culprit["metric"] in expected.metric for culprit in culprits):
        yield f"the metric is not {' or '.join(expected.metric)}"
    kinds = {reason["kind"] for culprit in culprits for reason in culprit["reasons"]}
    yield from (f"{kind} is not among the reasons" for kind in expected.reasons if kind not in kinds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("verdict", choices=["found", "no_change", "not_slower"])
    parser.add_argument("--commit")
    parser.add_argument("--metric", nargs="+", help="any one of these")
    parser.add_argument("--reasons", nargs="+", default=[])
    expected = parser.parse_args()
    result = json.loads(expected.result.read_text())
    faults = list(compare_faults(result) if expected.verdict == "not_slower" else bisect_faults(result, expected))
    for fault in faults:
        print("  wrong:", fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
