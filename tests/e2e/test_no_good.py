"""`bisect BAD` looks for its own GOOD."""

from support import cost_recipe


def history(repo, length, changes):
    repo.recipe(cost_recipe())
    return repo.line(length, {0: {"cost": 100}} | changes)


def tried(result):
    return [(one["back"], one["source"], one["outcome"]) for one in result["good_search"]["tried"]]


def culprits(result):
    return [one["commit"] for one in result["culprits"]]


def test_a_culprit_30_commits_back_costs_at_most_13_builds(repo, cubisect):
    commits = history(repo, 70, {39: {"cost": 120}})
    result = cubisect.json("bisect", "HEAD")
    assert culprits(result) == [commits[-31]] and result["good"] == commits[-33]
    assert [back for back, _, _ in tried(result)] == [1, 2, 4, 8, 16, 32]
    assert result["builds"] == cubisect.sql("SELECT count(DISTINCT build_id) FROM build_steps")[0][0] <= 13


def test_stored_results_come_before_tags(repo, cubisect):
    commits = history(repo, 9, {5: {"cost": 120}})
    repo.git("tag", "v1", commits[3])
    repo.git("tag", "v2", commits[6])
    cubisect("sweep", commits[7], "--runs", 1)
    result = cubisect.json("bisect", "HEAD")
    assert tried(result) == [(1, "stored", "alike"), (2, "tag", "alike"), (5, "tag", "differs")]
    assert culprits(result) == [commits[5]] and "the tag v1" in result["good_search"]["reason"]
    text = " ".join(cubisect("bisect", "HEAD").stdout.split())
    assert f"Took {commits[4][:8]} as GOOD, from the stored results, 4 commits back" in text and "20.0%" in text


def test_beyond_the_limit_it_is_undecided(repo, cubisect):
    history(repo, 6, {1: {"cost": 120}})
    result = cubisect.json("bisect", "HEAD", "--max-back", 3, status=3)
    assert (result["verdict"], result["good"]) == ("undecided", None)
    assert [back for back, _, _ in tried(result)] == [1, 2, 3] and "--max-back" in result["good_search"]["reason"]


def test_a_slowdown_is_found_before_a_change_of_workload(repo, cubisect):
    commits = history(repo, 5, {2: {"cost": 120}, 4: {"cost": 240}})
    repo.recipe(cost_recipe(rules=[{"name": "events", "since": commits[4], "changes_workload": True}]))
    result = cubisect.json("bisect", "HEAD")
    assert {outcome for _, _, outcome in tried(result)} == {"other_work"}
    assert result["good"] == commits[0] and culprits(result) == [commits[2]]


def test_for_a_bad_that_fails_any_commit_that_passes_will_do(repo, cubisect):
    commits = history(repo, 5, {3: {"broken": "no such header"}})
    result = cubisect.json("bisect", "HEAD")
    assert tried(result) == [(1, "doubling", "failed"), (2, "doubling", "bad_fails")]
    assert culprits(result) == [commits[3]] and result["culprits"][0]["failure"]


def test_it_halves_the_way_to_a_commit_that_does_not_build(repo, cubisect):
    commits = history(repo, 17, {0: {"cost": 100, "broken": "too old"}, 5: {"broken": None}, 7: {"cost": 120}})
    result = cubisect.json("bisect", "HEAD")
    assert tried(result)[-3:] == [(16, "doubling", "failed"), (12, "halving", "failed"), (10, "halving", "differs")]
    assert culprits(result) == [commits[7]] and "by halving" in result["good_search"]["reason"]
