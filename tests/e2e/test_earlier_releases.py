"""The database of every release so far must open whole. A later one may add columns and keys, and change none."""

import collections
import gzip
import json
import shutil
import subprocess

import pytest
from support import ROOT, Cubisect

FIXTURES = ROOT / "tests/fixtures/databases"
# They number a file's own rows, so a merge gives new ones.
LOCAL_COLUMNS = ("measurement_id", "build_id")


@pytest.fixture(params=sorted({"0.1.0", *(path.stem for path in FIXTURES.glob("*.db"))}))
def recorded(request, repo, cubisect):
    """Gives `cubisect` that release's database, and `repo` the history and recipe that it was made from."""
    record = json.loads(gzip.decompress((FIXTURES / f"{request.param}.json.gz").read_bytes()))
    shutil.copyfile(FIXTURES / f"{request.param}.db", cubisect.db)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=record["history"].encode(), check=True)
    repo.git("reset", "-q", "--hard")
    repo.write(record["files"])
    return record


@pytest.fixture
def other(repo, tmp_path):
    """A cubisect with a new database."""
    (tmp_path / "other").mkdir()
    return Cubisect(tmp_path / "other", repo.path)


def assert_whole(cubisect, recorded, leaving_out=()):
    for view, content in recorded["views"].items():
        columns = [column for column in content["columns"] if column not in leaving_out]
        places = [content["columns"].index(column) for column in columns]
        expected = collections.Counter(tuple(row[place] for place in places) for row in content["rows"])
        statement = f"SELECT {', '.join(columns)} FROM {view}"
        through_cubisect = [tuple(row.values()) for row in cubisect.json("query", statement)]
        assert collections.Counter(through_cubisect) == expected, view
        assert collections.Counter(cubisect.sql(statement)) == expected, view
    assert cubisect.sql("PRAGMA integrity_check") == [("ok",)]
    assert cubisect.sql("PRAGMA foreign_key_check") == []


def assert_holds(actual, expected, place):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{place} has lost {key}"
            assert_holds(actual[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), place
        for index, value in enumerate(expected):
            assert_holds(actual[index], value, f"{place}[{index}]")
    else:
        assert actual == (pytest.approx(expected, rel=1e-9) if isinstance(expected, float) else expected), place


def test_every_view_has_its_columns_and_rows(cubisect, recorded):
    assert_whole(cubisect, recorded)


def test_commands_give_what_they_gave(cubisect, recorded):
    for command in recorded["commands"]:
        assert_holds(cubisect.json(*command["arguments"]), command["result"], " ".join(command["arguments"]))


def test_a_sweep_finds_its_measurements_stored(cubisect, recorded):
    for sweep in recorded["sweeps"]:
        result = cubisect.json(*sweep)
        assert (result["builds"], result["runs"]) == (0, 0)


def test_it_merges_into_a_new_database_once_and_is_left_as_it_was(cubisect, other, recorded):
    before = cubisect.db.read_bytes()
    for _ in range(2):
        other("import", "cubisect", cubisect.db)
        assert_whole(other, recorded, leaving_out=LOCAL_COLUMNS)
    assert cubisect.db.read_bytes() == before


def test_it_takes_new_results_and_then_has_the_schema_of_a_new_database(repo, cubisect, other, recorded):
    """This fails if a released migration is edited, where a new one should have been added."""
    repo.commit({"cost": 900})
    for each in (cubisect, other):
        assert each.json("sweep", "HEAD", "--benchmark", "bench", "--runs", 1)["runs"] == 1
    for statement in ("PRAGMA user_version", "SELECT name, sql FROM sqlite_master ORDER BY name"):
        assert cubisect.sql(statement) == other.sql(statement)


def test_its_line_stays_mains_when_a_feature_is_swept_first(repo, cubisect, recorded):
    before = cubisect.json("changes", "--branch", "main")
    repo.git("checkout", "-q", "-b", "feature")
    repo.write({"cost": 900})
    repo.git("commit", "-qam", "Change")
    cubisect("sweep", "--new", "--benchmark", "bench", "--runs", 1)
    repo.git("checkout", "-q", "main")
    assert cubisect.json("changes") == before
    assert cubisect.json("sweep", "--new", "--check", "--runs", 2)["regressions"] == []
