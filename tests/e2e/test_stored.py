"""show, history, query and export, on what real sweeps have stored."""

import csv
import io
import json
import sqlite3

import pytest
from support import Cubisect, Repository, cost_benchmark, cost_recipe

HOSTILE = "=cmd() | <b>x</b> \x1b[31m @here"
READERS = [["show"], ["history", "output/cost"], ["query", "SELECT * FROM results"], ["export", "csv"]]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Costs of 100, none, 100 and 150, the last with new flags; and one commit off the branch. Tests only read it."""
    home = tmp_path_factory.mktemp("stored")
    repo = Repository(home / "my repo")
    start = repo.commit({"cost": 100})
    commits = [repo.commit(), repo.commit({"broken": "no such header"}), repo.commit({"broken": None, "other": 1})]
    repo.git("tag", "v1")
    repo.git("checkout", "-q", "-b", "side")
    side = repo.commit({"cost": 999})
    repo.git("checkout", "-q", "main")
    commits.append(repo.commit({"cost": 150}, subject=HOSTILE))
    benchmark = cost_benchmark()
    benchmark["metrics"].append({"name": "rate", "regex": r"cost (\S+)", "better": "higher"})
    rule = {"name": "verbose", "step": "bench", "since": commits[3], "args": ["-v"]}
    repo.recipe(cost_recipe(variables={"events": 1}, benchmarks=[benchmark], rules=[rule]))
    cubisect = Cubisect(home, repo.path)
    cubisect("sweep", "side", "--runs", 1)
    cubisect("sweep", f"{start}..main", "--runs", 2)
    cubisect.home, cubisect.commits, cubisect.start_commit, cubisect.side = home, commits, start, side
    return cubisect


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_show_gives_medians_or_the_failure(swept):
    shown = swept.json("show", "HEAD", "--metric", "output/cost")
    (result,) = shown["results"]
    assert (shown["schema"], shown["commit"], result["benchmark"], result["variant"]) == (
        1,
        swept.commits[3],
        "bench",
        "",
    )
    assert [(entry["metric"], entry["median"], entry["runs"]) for entry in result["metrics"]] == [
        ("output/cost", 150, 2)
    ]
    assert "process/wall" in swept("show").stdout
    assert "no such header" in swept("show", "HEAD~2").stdout
    assert swept.json("show", "HEAD~2")["failures"][0]["commit"] == swept.commits[1]
    assert f"cubisect sweep {swept.start_commit[:8]}" in swept("show", swept.start_commit).stderr


def test_history_follows_the_branch(swept):
    def points(*options):
        (history,) = swept.json("history", "output/cost", *options)["histories"]
        return [(point["commit"], point["median"], point["boundary"]) for point in history["points"]]

    first, broken, third, last = swept.commits
    assert points() == [(first, 100, None), (third, 100, None), (last, 150, "flags")]
    assert points("--last", 1) == [(last, 150, None)]
    assert points("--off-branch")[-1][:2] == (swept.side, 999)

    lines = swept("history", "output/cost").stdout.splitlines()
    assert [(line.split()[0], line.count("•")) for line in lines if "•" in line] == [("150", 1), ("100", 2)]
    assert [line[:8] for line in lines[-4:]] == [commit[:8] for commit in swept.commits]
    assert "failed at" in lines[-3] and "+50.0%  new flags" in lines[-1]
    assert swept("history", "output/*").stdout.count("▁▁█") == 2
    assert broken[:8] not in swept("history", "output/cost", "--last", 2).stdout


def test_readers_default_to_the_present_config(swept):
    other = swept("history", "output/cost", "--set", "events=2")
    assert other.stdout == "" and "--config all" in other.stderr
    edited = swept.home / "edited.json"
    edited.write_text(json.dumps(cost_recipe()))
    assert swept.json("show", "--recipe", edited)["results"] == []
    (result,) = swept.json("show", "--recipe", edited, "--config", "all")["results"]
    assert swept.json("show", "--recipe", edited, "--config", result["config"][:6])["results"] == [result]


def test_the_database_alone_is_enough(swept):
    for revision, index in [("HEAD", 3), ("v1", 2), (swept.commits[0][:7], 0)]:
        assert swept.json("show", revision, cwd=swept.home)["commit"] == swept.commits[index]
    assert len(rows(swept("history", "output/cost", "--format", "csv", cwd=swept.home))) == 3
    assert "--repo" in swept("show", "HEAD~1", cwd=swept.home, status=2).stderr


@pytest.mark.parametrize("command", [["history", "output/cost"], ["query", "SELECT subject, 1 FROM commits"]])
def test_a_subject_stays_text(swept, command):
    assert "\x1b" not in swept(*command).stdout
    assert "=cmd() \\| &lt;b&gt;" in swept(*command, "--format", "markdown").stdout
    assert "'" + HOSTILE in [row["subject"] for row in rows(swept(*command, "--format", "csv"))]
    assert json.dumps(HOSTILE) in swept(*command, "--format", "json").stdout


def test_query_keeps_types_and_writes_nothing(swept):
    sql = "SELECT 9007199254740993 AS a, 0.5 AS a, '7' AS b, NULL AS c"
    assert swept.json("query", sql) == [{"a": 9007199254740993, "a:1": 0.5, "b": "7", "c": None}]
    assert swept("query", sql, "--format", "csv").stdout == "a,a,b,c\n9007199254740993,0.5,7,\n"
    assert swept.json("query", "SELECT 1 WHERE 0") == []
    before = swept.db.read_bytes()
    assert "read-only" in swept("query", "DELETE FROM medians", status=2).stderr
    assert swept.db.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["show", "nowhere"], "nowhere"),
        (["show", "--benchmark", "bnech"], 'did you mean "bench"'),
        (["history", "output/cots"], 'did you mean "output/cost"'),
        (["history"], "cubisect history gpu/time"),
        (["query", "SELECT * FROM result"], "lists the views"),
        (["export", "traccc-csv"], "event_marker"),
        (["export", "bencher", "--commit", "HEAD~2"], "cubisect sweep"),
        (["export", "csv", "--commit", "HEAD"], "leave out --commit"),
        (["export", "db"], "snapshot.db"),
        (["export", "csv", "../results.db"], "the database itself"),
        (["export", "csv", "no folder/out.csv"], "cannot write"),
    ],
)
def test_mistakes_come_with_a_remedy(swept, arguments, remedy):
    result = swept(*arguments, status=2)
    assert remedy in result.stderr and result.stdout == ""


@pytest.mark.parametrize("command", READERS)
def test_missing_empty_and_foreign_databases(repo, cubisect, command):
    repo.commit()
    assert "cubisect sweep" in cubisect(*command, status=2).stderr
    assert not cubisect.db.exists()
    cubisect.db.touch()
    assert "no results yet" in cubisect(*command).stderr
    assert cubisect.db.read_bytes() == b""
    cubisect.db.write_text("notes")
    assert "not a cubisect database" in cubisect(*command, status=2).stderr


def test_export_csv_holds_the_results_view(swept):
    exported = {(row["commit_sha"], row["metric"], float(row["median"])) for row in rows(swept("export", "csv"))}
    assert exported == set(swept.sql("SELECT commit_sha, metric, median FROM results"))


def test_export_db_is_a_whole_snapshot_even_during_a_write(swept, tmp_path):
    writer = sqlite3.connect(swept.db)
    writer.execute("DELETE FROM medians")
    swept("export", "db", tmp_path / "snapshot.db")
    writer.close()
    assert swept("export", "csv", "--db", tmp_path / "snapshot.db").stdout == swept("export", "csv").stdout


def test_exports_for_dashboards(swept):
    bencher = json.loads(swept("export", "bencher", "--commit", "v1").stdout)
    assert bencher["bench output/cost"] == {"cost": {"value": 100, "lower_value": 100, "upper_value": 100}}
    assert list(bencher["bench process/wall"]) == ["latency"]

    smaller = swept("export", "github-action-benchmark")
    assert [entry["name"] for entry in json.loads(smaller.stdout)] == ["bench output/cost", "bench process/wall"]
    assert "--better higher" in smaller.stderr
    (rate,) = json.loads(swept("export", "github-action-benchmark", "--better", "higher").stdout)
    assert (rate["name"], rate["value"], rate["range"]) == ("bench output/rate", 150, "± 0") and "unit" in rate
