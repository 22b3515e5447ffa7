import csv
import io
import shlex

import pytest
from support import Repository, cost_benchmark, cost_recipe


def culprits(result):
    return [culprit["commit"] for culprit in result["culprits"]]


def summing_recipe(**keys):
    """The cost is the sum of the files `parts/*` and of the arguments, so branches merge without conflict."""
    script = 'echo cost $(( $(cat parts/* | sed "s/$/+/") $(printf "%s+" 0 "$@") 0 ))'
    return cost_recipe(build=[], benchmarks=[cost_benchmark(command=["sh", "-c", script, "sh"])], **keys)


def part(name, cost):
    return {f"parts/{name}": f"{cost}\n"}


def test_names_the_culprit_in_as_few_builds_as_binary_search(repo, cubisect):
    commits = repo.line(33, {0: {"cost": 100}, 21: {"cost": 120}})
    repo.recipe(cost_recipe())

    result = cubisect.json("bisect", commits[0], commits[-1])

    [culprit] = result["culprits"]
    assert (result["schema"], result["verdict"], result["ranges"], result["builds"]) == (1, "found", [], 7)
    assert (culprit["commit"], culprit["parent"], culprit["merge"]) == (commits[21], commits[20], None)
    assert (culprit["metric"], culprit["cause"], culprit["files"]) == ("output/cost", "code", ["cost"])
    assert culprit["interval"][0] <= culprit["ratio"] <= culprit["interval"][1]
    assert culprit["ratio"] == pytest.approx(1.2)
    assert cubisect.sql("SELECT count(DISTINCT run_id) FROM samples") == [(result["runs"],)]


def test_the_check_goes_on_in_the_same_database_and_series(repo, cubisect, tmp_path):
    repo.line(2, {0: {"cost": 100}, 1: {"cost": 120}})
    repo.recipe(cost_recipe())
    work_dir, default_db = tmp_path / "other work", cubisect.db
    cubisect.db = tmp_path / "other results.db"

    text = cubisect("bisect", "HEAD~1", "HEAD", "--db", cubisect.db, "--work-dir", work_dir, "--machine", "a b").stdout
    [(runs,)] = cubisect.sql("SELECT count(*) FROM runs")
    cubisect(*shlex.split(text.split("Check it: cubisect ")[1]), status=1)

    assert cubisect.sql("SELECT machine, count(*) > ? FROM runs GROUP BY 1", runs) == [("a b", 1)]
    assert not default_db.exists() and not cubisect.work_dir.exists()


def test_the_verdict_reads_in_each_format_and_its_check_runs(repo, cubisect):
    repo.commit({"cost": 100})
    culprit = repo.commit({"cost": 120}, "Cache the *covariance*")
    repo.commit()
    repo.recipe(cost_recipe())

    text = cubisect("bisect", "HEAD~2", "HEAD").stdout
    ends, _, verdict = text.splitlines()[:3]
    assert ends.endswith("output/cost got 20.0% higher (20.0 to 20.0%). 1 commit accounts for it.")
    assert verdict.startswith(f'{culprit[:8]} "Cache the *covariance*" made output/cost 20.0% higher')
    cubisect(*shlex.split(text.split("Check it: cubisect ")[1]), status=1)
    assert "\\*covariance\\*" in cubisect("bisect", "HEAD~2", "HEAD", "--format", "markdown").stdout
    [row] = csv.DictReader(io.StringIO(cubisect("bisect", "HEAD~2", "HEAD", "--format", "csv").stdout))
    assert (row["verdict"], row["commit"]) == ("found", culprit)


def test_no_change_when_the_ends_agree_and_gains_only_when_asked(repo, cubisect):
    commits = repo.line(12, {0: {"cost": 100}, 9: {"cost": 70}})
    repo.recipe(cost_recipe())
    result = cubisect.json("bisect", commits[0], commits[8])
    assert (result["verdict"], result["culprits"], result["builds"]) == ("no_change", [], 2)
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert result["verdict"] == "no_change" and "output/cost" in [entry["metric"] for entry in result["moved"]]
    assert culprits(cubisect.json("bisect", commits[0], commits[-1], "--improvements")) == [commits[9]]


def test_two_culprits_each_with_its_size(repo, cubisect):
    commits = repo.line(24, {0: {"cost": 100}, 5: {"cost": 110}, 17: {"cost": 143}})
    repo.recipe(cost_recipe())
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert culprits(result) == [commits[5], commits[17]]
    assert [culprit["ratio"] for culprit in result["culprits"]] == pytest.approx([1.1, 1.3])


def test_a_slope_is_a_range(repo, cubisect):
    commits = repo.line(17, {index: {"cost": 1000 + 8 * index} for index in range(17)})
    repo.recipe(cost_recipe())
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert (result["verdict"], result["culprits"]) == ("range", [])
    assert [commit for found in result["ranges"] for commit in found["commits"]] == commits[1:]


def test_a_reverted_slowdown_is_not_the_answer(repo, cubisect):
    commits = repo.line(9, {0: {"cost": 100}, 3: {"cost": 130}})
    repo.git("revert", "--no-edit", commits[3])
    later = repo.line(5, {2: {"cost": 130}})
    repo.recipe(cost_recipe())
    assert culprits(cubisect.json("bisect", commits[0], "HEAD")) == [later[2]]


def test_steps_around_commits_that_fail_crash_or_are_skipped(repo, cubisect):
    changes = {0: {"cost": 100}, 7: {"broken": "no"}, 9: {"broken": None, "cost": "x"}, 10: {"cost": 100}}
    commits = repo.line(17, changes | {13: {"cost": 150}})
    repo.recipe(cost_recipe(rules=[{"name": "known", "at": commits[10:12], "skip": "hangs"}]))
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert (result["verdict"], culprits(result)) == ("found", [commits[13]])


def test_a_hidden_culprit_gives_the_smallest_range(repo, cubisect):
    commits = repo.line(16, {0: {"cost": 100}, 6: {"broken": "no"}, 7: {"cost": 150}, 9: {"broken": None}})
    repo.recipe(cost_recipe())
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert (result["verdict"], result["culprits"]) == ("range", [])
    assert [(found["metric"], found["commits"]) for found in result["ranges"]] == [("output/cost", commits[6:10])]
    assert {commit for (commit,) in cubisect.sql("SELECT commit_sha FROM failures")} == set(commits[6:9])


def test_a_start_that_does_not_build_is_undecided(repo, cubisect):
    repo.line(4, {0: {"cost": 100, "broken": "no"}, 1: {"broken": None}})
    repo.recipe(cost_recipe())
    assert "is an end of the range" in cubisect("bisect", "HEAD~3", "HEAD", status=3).stdout


def branch_and_merge(repo, on_branch, on_main, in_merge=None):
    good = repo.commit(part("base", 100))
    repo.commit()
    repo.git("checkout", "-qb", "topic")
    branch = repo.line(5, on_branch)
    repo.git("checkout", "-q", "main")
    repo.line(3, on_main)
    repo.git("merge", "-q", "--no-commit", "topic")
    merge = repo.commit(in_merge)
    repo.line(3, {})
    repo.recipe(summing_recipe())
    return good, branch, merge


def test_goes_into_a_merged_branch_that_lacks_the_gains_of_main(repo, cubisect):
    good, branch, merge = branch_and_merge(repo, {3: part("slow", 50)}, {1: part("gain", -20)})
    [culprit] = cubisect.json("bisect", good, "HEAD")["culprits"]
    assert (culprit["commit"], culprit["parent"], culprit["merge"]) == (branch[3], branch[2], merge)
    assert culprit["ratio"] == pytest.approx(1.5)


def test_a_merge_is_guilty_where_its_branch_holds_no_step(repo, cubisect):
    good, _, merge = branch_and_merge(repo, {}, {1: part("gain", -20)}, part("conflict", 50))
    assert culprits(cubisect.json("bisect", good, "HEAD")) == [merge]
    assert "The merge itself is the culprit" in cubisect("bisect", good, "HEAD").stdout


def test_good_may_lie_off_the_first_parent_line_or_be_no_ancestor(repo, cubisect):
    _, branch, _ = branch_and_merge(repo, {3: part("slow", 50)}, {})
    assert culprits(cubisect.json("bisect", branch[1], "main")) == [branch[3]]
    repo.git("checkout", "-qb", "release", branch[0])
    assert culprits(cubisect.json("bisect", repo.commit(), "main")) == [branch[3]]


@pytest.mark.parametrize(("by_code", "by_flags", "cause"), [(30, 0, "code"), (0, 30, "flags"), (30, 30, "both")])
def test_tells_code_from_flags(repo, cubisect, by_code, by_flags, cause):
    commits = repo.line(8, {0: part("base", 100), 5: part("new", by_code)})
    repo.recipe(summing_recipe(rules=[{"name": "new", "step": "bench", "since": commits[5], "args": [str(by_flags)]}]))
    [culprit] = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["cause"]) == (commits[5], cause)
    assert {"kind": "flags", "before": "", "after": str(by_flags)} in culprit["reasons"]
    stored = cubisect.sql("SELECT median FROM results WHERE commit_sha = ? AND metric = 'output/cost'", commits[5])
    assert stored == [(100 + by_code + by_flags,)]


def test_the_cause_is_unknown_where_the_commit_rejects_its_parents_flags(repo, cubisect):
    strict = '#!/bin/sh\n[ "$1" = --new ] && echo cost 130'
    commits = repo.line(5, {0: {"run": "#!/bin/sh\necho cost 100"}, 3: {"run": strict}})
    rules = [{"name": "new", "step": "bench", "since": commits[3], "args": ["--new"]}]
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=["./run"])], rules=rules))
    [culprit] = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["cause"]) == (commits[3], "unknown")
    assert cubisect.sql("SELECT * FROM failures") == []


@pytest.mark.parametrize("declared", [True, False])
def test_a_workload_change_is_no_culprit_and_hides_none(repo, cubisect, declared):
    changes = {0: {"cost": 100, "mode": "double"}, 3: {"cost": 125}, 8: {"cost": 100, "mode": "float"}}
    commits = repo.line(14, changes | {11: {"cost": 300, "mode": "quad"}})
    benchmark = cost_benchmark(wrapper=["sh", "-c", 'echo "mode $(cat mode)"; exec "$@"', "sh"])
    if declared:
        rules = [{"name": f"mode{n}", "since": commits[n], "changes_workload": True} for n in (8, 11)]
        repo.recipe(cost_recipe(benchmarks=[benchmark], rules=rules))
    else:
        repo.recipe(cost_recipe(benchmarks=[benchmark | {"workload": r"mode (\w+)"}]))
    assert culprits(cubisect.json("bisect", commits[0], commits[10])) == [commits[3]]
    result = cubisect.json("bisect", commits[9], commits[-1])
    assert (result["verdict"], [step["commit"] for step in result["workload_changes"]]) == ("no_change", [commits[11]])


def test_a_commit_that_is_faster_and_wrong_is_reported_as_wrong(repo, cubisect):
    commits = repo.line(9, {0: {"cost": 100, "tracks": 50}, 6: {"cost": 60, "tracks": 30}})
    benchmark = cost_benchmark(command=["sh", "-c", "echo cost $(cat cost) tracks $(cat tracks)"])
    benchmark["metrics"].append({"name": "tracks", "regex": r"tracks (\S+)"})
    repo.recipe(cost_recipe(benchmarks=[benchmark | {"checks": [{"metric": "output/tracks"}]}]))
    result = cubisect.json("bisect", commits[0], commits[-1], "--improvements")
    assert culprits(result) == [commits[6]]
    assert commits[6] in [entry["commit"] for entry in result["wrong"]]


def test_hints_save_builds_and_never_decide(repo, cubisect, tmp_path):
    touches = {index: {f"gpu/{index}": index} for index in range(4, 64, 8)}
    commits = repo.line(65, touches | {0: {"cost": 100}, 20: {"cost": 150, "gpu/20": 20}, 50: {"other": 1}})
    repo.recipe(cost_recipe())

    def bisect(name, *hint):
        places = ["--db", tmp_path / f"{name}.db", "--work-dir", tmp_path / name]
        result = cubisect.json("bisect", commits[0], commits[-1], *hint, *places)
        assert culprits(result) == [commits[20]]
        return result["builds"]

    plain = bisect("plain", "--paths", "nothing")
    assert bisect("right", "--paths", "gpu/**") < plain
    bisect("wrong", "--paths", "other")
    cubisect("sweep", f"{commits[17]}..{commits[22]}", "--db", tmp_path / "swept.db")
    assert bisect("swept", "--paths", "nothing") <= 4


def test_192_commits_of_which_one_in_six_matters_take_7_builds(repo, cubisect):
    changes = {index: {"cost": 100 if index < 114 else 150, f"gpu/{index}": index} for index in range(0, 193, 6)}
    commits = repo.line(193, changes)
    repo.recipe(cost_recipe(paths=["gpu", "cost"]))
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert [(culprit["commit"], culprit["parent"]) for culprit in result["culprits"]] == [(commits[114], commits[113])]
    assert result["builds"] <= 7


def test_a_guilty_submodule_bump_gives_its_inner_range(repo, cubisect, tmp_path):
    library = Repository(tmp_path / "library")
    inner = library.line(4, {0: {"cost": 100}, 2: {"cost": 150}})
    repo.git("submodule", "add", "-q", library.path, "library")
    repo.git("-C", "library", "checkout", "-q", inner[0])
    good = repo.commit()
    repo.git("-C", "library", "checkout", "-q", inner[3])
    bump = repo.commit()
    repo.commit()
    repo.recipe(cost_recipe(build=[{"name": "compile", "command": ["cp", "library/cost", "{build}"]}]))
    [culprit] = cubisect.json("bisect", good, "HEAD")["culprits"]
    assert (culprit["commit"], culprit["reasons"]) == (
        bump,
        [{"kind": "submodule", "before": inner[0], "after": inner[3]}],
    )


def test_limits_end_in_undecided_with_the_commits_that_remain(repo, cubisect):
    commits = repo.line(6, {0: {"cost": 100}, 3: {"cost": 150}})
    repo.recipe(cost_recipe())
    for limit in (["--max-time", "0"], ["--max-runs", "2"]):
        result = cubisect.json("bisect", commits[0], commits[-1], *limit, status=3)
        assert (result["verdict"], result["ranges"][0]["commits"]) == ("undecided", commits[1:])


def test_a_search_that_ends_before_any_step_says_so(repo, cubisect):
    commits = repo.line(9, {0: {"cost": 100}, 1: {"cost": 101}, 8: {"cost": 150}})
    # Only the ends build within the limit.
    build = 'if grep -q 101 cost; then sleep 6; fi; cp cost "$0"'
    repo.recipe(cost_recipe(build=[{"name": "compile", "command": ["sh", "-c", build, "{build}"]}]))
    text = cubisect("bisect", commits[0], commits[-1], "--max-time", 5, status=3).stdout
    assert "Nothing has been found yet." in " ".join(text.split())


@pytest.mark.parametrize("interrupted_run", [4, 13, 16])
def test_the_same_command_goes_on_after_an_interruption(repo, cubisect, tmp_path, interrupted_run):
    commits = repo.line(17, {0: {"cost": 100}, 11: {"cost": 150}})
    trail = tmp_path / "trail"
    # The benchmark's parent is the guard, whose parent is cubisect.
    script = f"""echo >> {trail}
        if [ $(wc -l < {trail}) = {interrupted_run} ]; then kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); sleep 60; fi
        exec "$@" """
    # Else a busy machine's wall times would add runs.
    benchmark = cost_benchmark(wrapper=["sh", "-c", script, "sh"], warmup=0, watch=["output/cost"])
    repo.recipe(cost_recipe(benchmarks=[benchmark]))

    cubisect("bisect", commits[0], commits[-1], status=-9)
    resumed = cubisect.json("bisect", commits[0], commits[-1])
    afresh = cubisect.json("bisect", commits[0], commits[-1], "--db", tmp_path / "other.db")

    assert culprits(resumed) == [commits[11]]
    whole_pairs = (interrupted_run - 1) // 2
    assert resumed["runs"] == afresh["runs"] - 2 * whole_pairs


def test_stored_pairs_from_another_toolchain_are_not_taken_up(repo, cubisect, tmp_path):
    commits = repo.line(5, {0: {"cost": 100}, 3: {"cost": 150}})
    compiler = tmp_path / "compiler"
    compiler.write_text("1.0")
    script = f"""if [ {{commit}} = {commits[2]} ] && grep -q 1.0 {compiler}; then
        kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); sleep 60; fi; exec "$@" """
    benchmark = cost_benchmark(wrapper=["sh", "-c", script, "sh"])
    repo.recipe(cost_recipe(toolchain=[["cat", str(compiler)]], benchmarks=[benchmark]))
    cubisect("bisect", commits[0], commits[-1], status=-9)
    compiler.write_text("2.0")
    resumed = cubisect.json("bisect", commits[0], commits[-1])
    assert resumed["runs"] == cubisect.json("bisect", commits[0], commits[-1], "--db", tmp_path / "other.db")["runs"]


def test_culprits_of_all_variants_are_listed_oldest_first(repo, cubisect):
    commits = repo.line(5, {0: {"a": 100, "b": 100}, 2: {"b": 150}, 3: {"a": 150}})
    benchmark = cost_benchmark(command=["sh", "-c", "echo cost $(cat {file})"], matrix={"file": ["a", "b"]})
    repo.recipe(cost_recipe(build=[], benchmarks=[benchmark]))
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert [(one["commit"], one["variant"]) for one in result["culprits"]] == [
        (commits[2], "file=b"),
        (commits[3], "file=a"),
    ]
