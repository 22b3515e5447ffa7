"""Whichever command finds a change puts it on record, with its reasons."""

import contextlib
import json
import os
import signal
import sqlite3

import pytest
from fake_gpu import kernels_command
from support import cost_benchmark, cost_recipe


@pytest.fixture(params=["plain", "paths", "merge base"])
def setting(request):
    return request.param


def plant(repo, setting, changes, **keys):
    """Eight commits, and the GOOD to start from: the first, or the tip of a branch that leaves it."""
    commits = repo.line(8, changes)
    good = commits[0]
    if setting == "merge base":
        repo.git("checkout", "-q", "-b", "side", good)
        good = repo.commit()
        repo.git("checkout", "-q", "main")
    repo.recipe(cost_recipe(**keys, **({"paths": ["cost", "kernels"]} if setting == "paths" else {})))
    return commits, good


def listed(cubisect, commits, *arguments):
    return [
        (
            commits.index(change["base"]),
            commits.index(change["commit"]),
            change["state"],
            round(change["metrics"][0]["ratio"], 3),
        )
        for change in cubisect.json("changes", *arguments)["changes"]
    ]


def ids(cubisect):
    return [change["id"] for change in cubisect.json("changes")["changes"]]


def test_a_bisect_confirms_the_suspect_under_its_id(repo, cubisect, setting):
    commits, good = plant(repo, setting, {0: {"cost": 100}, 5: {"cost": 150}})
    for commit in (commits[0], commits[7]):
        cubisect("sweep", commit)
    before = ids(cubisect)
    cubisect("bisect", good, "main")
    assert listed(cubisect, commits) == [(4, 5, "confirmed", 1.5)]
    assert ids(cubisect) == before


def test_reasons_are_kept_and_compare_gives_the_same(repo, cubisect, setting):
    changes = {
        0: {"cost": 1, "kernels": "fit=9000,launches=10 find=9000"},
        3: {"kernels": "fit=9000,launches=15,registers=96 find=9000"},
    }
    commits, good = plant(repo, setting, changes, benchmarks=[{"name": "gpu", "command": kernels_command("@kernels")}])
    [culprit] = cubisect.json("bisect", good, "main")["culprits"]
    assert {"kind": "launches", "before": 10, "after": 15} in culprit["reasons"]
    [change] = cubisect.json("changes")["changes"]
    assert change["reasons"] == culprit["reasons"]
    stored = [(change["id"], commits[3], *reason.values()) for reason in culprit["reasons"]]
    assert cubisect.sql("SELECT change_id, commit_sha, kind, before, after FROM reasons") == stored
    assert cubisect.json("compare", commits[2], commits[3], status=1)["benchmarks"][0]["reasons"] == culprit["reasons"]
    for form in ("table", "markdown", "html"):
        assert "launches 10 to 15" in cubisect("report", "--format", form).stdout


def test_flags_that_swap_their_values_are_a_reason(repo, cubisect, setting):
    commits, good = plant(repo, setting, {0: {"cost": 1}})
    recipe = json.loads((repo.path / "cubisect.json").read_text())
    cases = [
        {"since": commits[4], "args": ["--threads", "8", "--blocks", "4"]},
        {"args": ["--threads", "4", "--blocks", "8"]},
    ]
    benchmark = cost_benchmark(command=["sh", "-c", "echo cost $2", "sh"])
    repo.recipe(recipe | {"benchmarks": [benchmark], "rules": [{"name": "shape", "step": "bench", "cases": cases}]})
    cubisect("bisect", good, "main")
    assert cubisect.sql("SELECT commit_sha, kind, before, after FROM reasons") == [
        (commits[4], "flags", "--threads 4 --blocks 8", "--threads 8 --blocks 4")
    ]


def test_a_wrong_bad_is_not_the_reference(repo, cubisect, setting):
    costs = {0: "100 sum 7 size 1", 2: "100 sum 9 size 2", 4: "150 sum 9 size 2", 7: "150 sum 10 size 2"}
    benchmark = cost_benchmark(workload=r"size (\S+)", checks=[{"metric": "output/sum"}])
    benchmark["metrics"].append({"name": "sum", "regex": r"sum (\S+)"})
    commits, good = plant(
        repo, setting, {index: {"cost": cost} for index, cost in costs.items()}, benchmarks=[benchmark]
    )
    result = cubisect.json("bisect", good, "main")
    assert [(one["commit"], "failure" in one) for one in result["culprits"]] == [
        (commits[4], False),
        (commits[7], True),
    ]
    assert [wrong["commit"] for wrong in result["wrong"]] == [commits[7]]


def test_a_later_gain_takes_neither_the_slowdown_nor_its_id(repo, cubisect, setting):
    commits, _ = plant(repo, setting, {0: {"cost": 13580}, 5: {"cost": 14010}, 7: {"cost": 9120}})
    for index in (0, 1, 3, 5):
        cubisect("sweep", commits[index])
    before = ids(cubisect)
    cubisect("sweep", commits[7])
    assert listed(cubisect, commits) == [(3, 5, "fixed", 1.032), (5, 7, "suspected", 0.651)]
    assert ids(cubisect)[:1] == before


def test_a_compare_dismisses_what_a_slow_machine_showed(repo, cubisect, tmp_path):
    commits = repo.line(3, {0: {"cost": 100}})
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["cat", str(tmp_path / "machine")])]))
    for commit, cost in zip(commits, (100, 100, 150), strict=True):
        (tmp_path / "machine").write_text(f"cost {cost}")
        cubisect("sweep", commit, "--runs", 9)
    cubisect("compare", commits[1], commits[2], "--threshold", 60)
    cubisect("changes", "--check", status=1)
    cubisect("compare", commits[1], commits[2])
    assert listed(cubisect, commits) == [] == cubisect.sql("SELECT * FROM changes")


def test_sides_that_are_not_commits_of_one_line_leave_no_finding(repo, cubisect):
    _, side = plant(repo, "merge base", {0: {"cost": 100}, 5: {"cost": 150}})
    repo.write({"cost": 200})
    cubisect("compare", "HEAD", "WORKTREE", status=1)
    cubisect("compare", side, "main", status=1)
    assert cubisect.sql("SELECT * FROM changes") == []


def test_a_report_leads_with_the_worst_counts_a_commit_once_and_takes_since(repo, cubisect):
    commits = []
    for month, cost in enumerate((100, 100, 150, 150, 165, 165), 1):
        repo.write({"cost": cost})
        repo.git("add", "cost")
        repo.git(
            "commit", "-q", "--allow-empty", "-m", "Change", env={"GIT_COMMITTER_DATE": f"2026-0{month}-10T00:00Z"}
        )
        commits.append(repo.git("rev-parse", "HEAD"))
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(matrix={"grid": [1, 2]})]))
    cubisect("sweep", "--last", 6)
    report = cubisect.json("report")
    assert report["headline"] == "2 suspected regressions" and commits[2][:8] in report["details"][0]
    recent = cubisect.json("report", "--since", "2026-04-01")
    assert recent["headline"] == "1 suspected regression" and commits[4][:8] in recent["details"][0]
    assert listed(cubisect, commits, "--since", "2026-04-01") == 2 * [(3, 4, "suspected", 1.1)]
    cubisect("changes", "--check", "--since", "2026-06-01")
    assert "is not a date" in cubisect("changes", "--since", "spring", status=2).stderr


def test_a_killed_import_has_stored_all_or_nothing(repo, cubisect, tmp_path):
    repo.commit()
    row = {"run_type": "iteration", "iterations": 10, "real_time": 100, "cpu_time": 100, "time_unit": "ns"}
    error = {"error_occurred": True, "error_message": "bad sum"}
    rows = [
        row | {"name": name, "run_name": name, "repetition_index": index} | (error if name == "b" and index > 9 else {})
        for name in "ab"
        for index in range(500)
    ]
    (tmp_path / "many.json").write_text(json.dumps({"context": {}, "benchmarks": rows}))

    def is_seen():
        with (
            contextlib.suppress(sqlite3.Error),
            contextlib.closing(sqlite3.connect(f"file:{cubisect.db}?mode=rw", uri=True, timeout=0)) as reader,
        ):
            return reader.execute("SELECT count(*) FROM runs").fetchone()[0] > 0

    with cubisect.start("import", "gbench", tmp_path / "many.json", "--commit", "HEAD") as process:
        while process.poll() is None and not is_seen():
            os.sched_yield()
        process.send_signal(signal.SIGKILL)
    assert cubisect.sql("SELECT count(*) FROM runs") == [(500,)]


def merged(repo, side_costs):
    """A base at 100, a branch with these costs, and its merge."""
    commits = repo.line(2, {0: {"cost": 100}})
    repo.recipe(cost_recipe())
    repo.git("checkout", "-q", "-b", "side")
    commits += [repo.commit({"cost": cost, "serial": index}) for index, cost in enumerate(side_costs)]
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "side")
    return [*commits, repo.git("rev-parse", "HEAD")]


def test_a_merge_with_two_culprits_has_its_own_size(repo, cubisect):
    commits = merged(repo, [105, 200])
    cubisect("bisect", commits[0], "main")
    [change] = cubisect.json("changes")["changes"]
    assert listed(cubisect, commits) == [(1, 4, "confirmed", 2)]
    assert commits[2][:8] in change["note"] and commits[3][:8] in change["note"]


def test_a_bisect_from_inside_a_merged_branch_is_listed(repo, cubisect):
    commits = merged(repo, [100, 150, 150])
    repo.line(4, {})
    cubisect("bisect", commits[2], "main")
    assert listed(cubisect, commits) == [(1, 5, "confirmed", 1.5)]


def test_an_accepted_gain_hides_no_slowdown_inside_it(repo, cubisect):
    commits = repo.line(5, {0: {"cost": 100}, 1: {"cost": 50}, 3: {"cost": 80}})
    repo.recipe(cost_recipe())
    cubisect("compare", commits[0], "main")
    cubisect("changes", "accept", *ids(cubisect))
    result = cubisect.json("sweep", "--last", 5, "--check", status=1)
    assert [change["commit"] for change in result["regressions"]] == [commits[3]]


def test_a_report_does_not_lead_with_a_metric_that_was_repaired(repo, cubisect):
    repo.line(
        4, {index: {"cost": cost} for index, cost in enumerate(["100 b 100", "200 b 110", "100 b 110", "100 b 165"])}
    )
    benchmark = cost_benchmark()
    benchmark["metrics"].append({"name": "b", "regex": r"b (\S+)", "better": "lower"})
    repo.recipe(cost_recipe(benchmarks=[benchmark]))
    cubisect("sweep", "--last", 4, "--check", status=1)
    assert cubisect.json("report")["details"][0].startswith("output/b 50.0% higher")
    assert cubisect("report", "--format", "junit").stdout.count("<failure") == 1


def test_another_databases_bisect_locates_our_change_under_our_id(repo, cubisect, tmp_path):
    commits, _ = plant(repo, "plain", {0: {"cost": 100}, 5: {"cost": 150}})
    cubisect("compare", commits[0], "main", status=1)
    before = ids(cubisect)
    cubisect("bisect", commits[0], "main", "--db", tmp_path / "other.db")
    cubisect("import", "cubisect", tmp_path / "other.db")
    assert (listed(cubisect, commits), ids(cubisect)) == ([(4, 5, "confirmed", 1.5)], before)
