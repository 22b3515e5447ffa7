"""No commit is built twice, or without need: `build`, `bisect --dry-run`, and what sweeps already know."""

import csv

import pytest
from building import shell_recipe, sweep
from support import cost_benchmark


@pytest.fixture
def built(repo, tmp_path):
    """Writes a recipe, and returns a function that gives the numbers of the commits built since its last call."""
    journal = tmp_path / "built"

    def start(before="", **keys):
        script = f'test ! -e broken && git rev-list --count HEAD >> "{journal}" && {before} cp cost "$0"'
        repo.recipe(shell_recipe(script, **keys))

        def numbers():
            counts = journal.read_text().split() if journal.exists() else []
            journal.write_text("")
            return [int(count) - 1 for count in counts]

        return numbers

    return start


def test_build_keeps_a_whole_range_for_a_later_sweep(repo, cubisect, built, tmp_path):
    commits = repo.line(10, {0: {"cost": 1}})
    ran = tmp_path / "ran"
    numbers = built(benchmarks=[cost_benchmark(command=["sh", "-c", f'touch "{ran}"; echo cost 1'])], incremental=True)
    result = cubisect.json("build", f"{commits[0]}..main")
    assert [(one["commit"], one["status"]) for one in result["commits"]] == [(one, "built") for one in commits[1:]]
    assert numbers() == list(range(1, 10)) and not ran.exists()
    assert {row["status"] for row in csv.DictReader(cubisect("build", "main", "--format=csv").stdout.splitlines())} == {
        "kept"
    }
    sweep(cubisect, f"{commits[0]}..main")
    assert numbers() == [] and ran.exists()


def test_build_goes_on_past_a_failure_and_stores_none(repo, cubisect, built):
    commits = repo.line(6, {0: {"cost": 1}, 1: {"broken": ""}, 5: {"broken": None}})
    built()
    result = cubisect.json("build", f"{commits[0]}..main", status=3)
    assert [one["status"] for one in result["commits"]] == ["failed"] * 4 + ["built"]
    assert cubisect.sql("SELECT count(*) FROM failures") == [(0,)]


def test_a_dry_run_says_what_the_bisect_then_takes(repo, cubisect, built):
    commits = repo.line(33, {0: {"cost": 100}, 20: {"cost": 120}})
    numbers = built()
    [blind] = cubisect.json("bisect", commits[0], "main", "--dry-run")["benchmarks"]
    assert (blind["commits"], blind["builds"], blind["seconds"]) == (32, 7, None)
    assert not cubisect.db.exists() and not cubisect.work_dir.exists() and numbers() == []
    assert cubisect.json("bisect", commits[0], "main")["builds"] == blind["builds"]
    assert cubisect.json("bisect", commits[0], "main", "--dry-run")["benchmarks"][0]["seconds"] > 0
    assert "7 builds and 33 runs, about" in " ".join(cubisect("bisect", commits[0], "main", "--dry-run").stdout.split())
    assert "reversed" in cubisect("bisect", "main", commits[0], "--dry-run", status=2).stderr


def test_a_bisect_goes_straight_to_a_step_that_sweeps_have_pinned(repo, cubisect, built):
    commits = repo.line(41, {0: {"cost": 1000}, 1: {"cost": 1200}, 30: {"cost": 1236}})
    numbers = built()
    for number in 0, 1, 30, 40:
        sweep(cubisect, commits[number])
    numbers()
    result = cubisect.json("bisect", commits[0], "main")
    assert [one["commit"] for one in result["culprits"]] == [commits[1], commits[30]]
    assert min(numbers()) > 10
