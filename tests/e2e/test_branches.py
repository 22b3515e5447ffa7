"""Each branch has its own line, and what is measured on one changes nothing about another's findings."""

import pytest
from support import cost_benchmark, cost_recipe

NIGHT = ("sweep", "--new", "--check", "--bisect")


def states(cubisect, *arguments, **options):
    return [
        (change["commit"], change["state"]) for change in cubisect.json("changes", *arguments, **options)["changes"]
    ]


@pytest.fixture(params=[{}, {"paths": ["cost"]}])
def regressed(request, repo, cubisect):
    """Main's night has raised its tip, and `feature` leaves main before that."""
    commits = repo.line(3, {0: {"cost": 100}})
    repo.recipe(cost_recipe(**request.param))
    cubisect(*NIGHT)
    commits.append(repo.commit({"cost": 130}))
    cubisect(*NIGHT, status=1)
    repo.git("checkout", "-q", "-b", "feature", commits[2])
    commits += [repo.commit(), repo.commit({"cost": 200})]
    repo.git("checkout", "-q", "main")
    return commits


@pytest.mark.parametrize("how", ["by name", "by hash", "checked out", "detached and deleted"])
def test_a_features_night_leaves_main_as_it_was(repo, cubisect, regressed, how, tmp_path):
    positions = "SELECT commit_sha, position FROM commits WHERE on_branch"
    before = cubisect.json("changes"), cubisect.sql(positions)
    if how in ("checked out", "detached and deleted"):
        repo.git("checkout", "-q", "feature" if how == "checked out" else regressed[5])
    if how == "detached and deleted":
        repo.git("branch", "-D", "feature")
    cubisect(*NIGHT, {"by name": "feature", "by hash": regressed[5]}.get(how, "HEAD"), status=1)
    line = [] if how in ("checked out", "detached and deleted") else ["--branch", "feature"]
    assert states(cubisect, *line) == [(regressed[5], "confirmed")]

    assert cubisect.json("changes", cwd=tmp_path) == before[0]
    repo.git("checkout", "-q", "main")
    assert cubisect.json("changes") == before[0] and set(before[1]) <= set(cubisect.sql(positions))
    assert cubisect.json("report")["verdict"] == "regression"
    assert cubisect.json(*NIGHT)["builds"] == 0


def test_main_raises_what_it_takes_in_though_the_feature_has_raised_it(repo, cubisect):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe())
    cubisect(*NIGHT)
    repo.git("checkout", "-q", "-b", "feature")
    slow = repo.commit({"cost": 150})
    cubisect(*NIGHT, status=1)
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "feature")
    assert [change["commit"] for change in cubisect.json(*NIGHT, status=1)["regressions"]] == [slow]


def test_a_mend_on_a_feature_leaves_main_wrong(repo, cubisect):
    repo.commit({"cost": "100 right"})
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(checks=[{"must_appear": "right"}])]))
    cubisect(*NIGHT)
    wrong = repo.commit({"cost": 100})
    cubisect(*NIGHT, status=1)
    repo.git("checkout", "-q", "-b", "feature")
    repo.commit({"cost": "100 right"})
    cubisect(*NIGHT)
    assert states(cubisect, "--branch", "main") == [(wrong, "wrong")]


def test_a_merged_database_keeps_its_lines(cubisect, regressed, tmp_path):
    cubisect("bisect", "main", "feature")
    other = ("--db", tmp_path / "other.db")
    cubisect("import", "cubisect", cubisect.db, *other)
    assert states(cubisect, *other) == [(regressed[3], "confirmed")]
    assert states(cubisect, *other, "--branch", "feature") == [(regressed[5], "confirmed")]


def test_a_branch_that_was_never_measured_is_an_error(cubisect, regressed):
    for name in ("feature", "mian"):
        assert f'no results of the branch "{name}"' in cubisect("report", "--branch", name, status=2).stderr


def test_a_feature_that_locates_a_change_of_main_leaves_it_accepted(repo, cubisect):
    first = repo.commit({"cost": 100})
    repo.recipe(cost_recipe())
    cubisect(*NIGHT)
    commits = repo.line(4, {1: {"cost": 130}})
    [change] = cubisect.json("sweep", "--new", "--tip", "--check", status=1)["regressions"]
    cubisect("changes", "accept", change["id"])
    repo.git("checkout", "-q", "-b", "feature", commits[2])
    repo.commit()
    assert cubisect.json("sweep", f"{first}..", "--check")["regressions"] == []
    assert states(cubisect, "--branch", "main") == [(commits[1], "accepted")]


def test_a_local_branch_that_lags_takes_nothing_off_the_line(repo, cubisect, regressed):
    repo.git("update-ref", "refs/remotes/origin/main", regressed[3])
    repo.git("reset", "-q", "--hard", regressed[1])
    cubisect(*NIGHT)
    assert states(cubisect) == [(regressed[3], "confirmed")]


def test_a_bisect_follows_a_force_push(repo, cubisect, regressed):
    repo.git("reset", "-q", "--hard", "feature")
    cubisect("bisect", regressed[0], "main")
    assert states(cubisect) == [(regressed[5], "confirmed")]
