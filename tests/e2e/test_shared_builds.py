"""Commits share a build or a result only where all that went into it agrees."""

import pytest
from building import costs, shell_recipe, sweep
from own_code import FROM_HEADER, PROGRAM, compared
from support import cost_benchmark, cost_recipe


@pytest.fixture
def narrow_paths(repo):
    """Six commits that are equal under `paths`. The third changes a header, and the fifth hides it by another."""
    first = {"gpu/main.c": FROM_HEADER, "common/dep.h": "#define COST 100\n"}
    repo.recipe(shell_recipe('cc -Inew -Icommon gpu/main.c -o "$0/main"', benchmarks=PROGRAM, paths=["gpu/"]))
    return repo.line(6, {0: first, 2: {"common/dep.h": "#define COST 200\n"}, 4: {"new/dep.h": "#define COST 300\n"}})


def test_a_sweep_shares_builds_only_where_all_that_was_read_agrees(cubisect, narrow_paths):
    assert cubisect.json("sweep", f"{narrow_paths[0]}..", "--runs", 1)["builds"] == 3
    assert cubisect.json("sweep", narrow_paths[0], "--runs", 1)["builds"] == 0
    assert costs(cubisect) == dict(zip(narrow_paths, [100, 100, 200, 200, 300, 300], strict=True))


def test_so_do_compare_and_bisect(cubisect, narrow_paths):
    result = cubisect("compare", narrow_paths[1], narrow_paths[2], status=1)
    assert "equal under" not in result.stdout
    cubisect.db.unlink()
    culprits = cubisect.json("bisect", narrow_paths[0], narrow_paths[5])["culprits"]
    assert {culprit["commit"] for culprit in culprits} == {narrow_paths[2], narrow_paths[4]}


def test_a_failure_and_what_the_run_reads_part_commits_too(repo, cubisect):
    commits = repo.line(4, {0: {"gpu/a": "", "broken": "no", "cost": 1}, 2: {"broken": None}, 3: {"cost": 2}})
    run = cost_benchmark(command=["sed", "s/^/cost /", "cost"])
    repo.recipe(shell_recipe("! test -e broken", benchmarks=[run], paths=["gpu/"]))
    sweep(cubisect, commits[0], status=3)
    sweep(cubisect, f"{commits[1]}..")
    assert costs(cubisect) == {commits[2]: 1, commits[3]: 2}


def test_globs_may_exclude(repo, cubisect, tmp_path):
    commits = repo.line(3, {0: {"src/cost": 1, "src/a.md": 1, "src/t/b": 1}, 1: {"src/a.md": 2}, 2: {"src/t/b": 2}})
    globs = ["!**/*.md", "src", "!src/t"]
    repo.recipe(shell_recipe(f'cp src/cost "$0"; ls -R > "{tmp_path}/seen"', paths=globs, checkout=globs))
    assert [cubisect.json("sweep", commit, "--runs", 1)["builds"] for commit in commits] == [1, 0, 0]
    assert (tmp_path / "seen").read_text().split() == [".:", "src", "./src:", "cost"]


@pytest.mark.parametrize("change", ["variable", "file"])
def test_both_sides_are_built_under_one_environment(repo, cubisect, tmp_path, change):
    base, head = repo.line(2, {0: {"main.c": FROM_HEADER}})
    repo.recipe(shell_recipe('cc main.c -o "$0/main"', benchmarks=PROGRAM))
    repo.write({tmp_path / "old/dep.h": "#define COST 100\n"})
    sweep(cubisect, base, env={"CPATH": tmp_path / "old"})
    folder = tmp_path / ("new" if change == "variable" else "old")
    repo.write({folder / "dep.h": "#define COST 130\n"})
    assert cubisect.json("sweep", base, "--runs", 1, env={"CPATH": folder})["builds"] == 0
    assert compared(cubisect, base, head, status=0, env={"CPATH": folder}) == (130, 130)
    assert cubisect.json("compare", base, head, env={"CPATH": folder, "SSH_TTY": "other"})["builds"] == 0
    assert cubisect.sql("SELECT count(DISTINCT config) FROM results") == [(1,)]


@pytest.mark.parametrize("place", ["{cache}/in", "{cache}/{commit}"])
def test_a_changed_stdin_is_measured_again_wherever_it_lies(repo, cubisect, place):
    commit = repo.commit()
    make = {"name": "make", "command": ["sh", "-c", '[ -e "$0" ] || echo cost 100 > "$0"', place]}
    repo.recipe(cost_recipe(build=[make], benchmarks=[cost_benchmark(command=["cat"], stdin=place)]))
    assert [cubisect.json("sweep", commit, "--runs", 1)["runs"] for _ in range(2)] == [1, 0]
    next(cubisect.work_dir.glob("cache/*")).write_text("cost 200\n")
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 200}
