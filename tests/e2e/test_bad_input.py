import sqlite3

import pytest
from support import cost_recipe


def refused(cubisect, *arguments, **options):
    """Checks for exit status 2, one error with a remedy, and nothing written. Returns the error."""
    before = cubisect.db.read_bytes() if cubisect.db.exists() else None
    done = cubisect(*arguments, status=2, **options)
    assert done.stdout == ""
    assert done.stderr.startswith("error: ") and "\n  " in done.stderr, done.stderr
    assert (cubisect.db.read_bytes() if cubisect.db.exists() else None) == before
    assert not cubisect.work_dir.exists()
    return done.stderr


@pytest.fixture(autouse=True)
def history(repo):
    repo.line(3, {0: {"cost": 100}})
    repo.recipe(cost_recipe())


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("sweep nowhere", "nowhere"),
        ("sweep HEAD..HEAD~2", "reversed"),
        ("sweep HEAD..HEAD", "empty"),
        ("sweep", "no commits"),
        ("sweep WORKTREE", "compare HEAD WORKTREE"),
        ("sweep --new HEAD~1..HEAD", "--new"),
        ("sweep HEAD --runs 0", "--runs"),
        ("sweep HEAD --runs many", "many"),
        ("sweep HEAD --every 0", "--every"),
        ("sweep --since yesteryear", "yesteryear"),
        ("sweep --tags", "no commit"),
        ("sweep HEAD --max-time soon", "soon"),
        ("sweep HEAD --benchmark bnch", "bench"),
        ("sweep HEAD --set unused=1", "unused"),
        ("sweep HEAD --format yaml", "yaml"),
        ("sweep HEAD --recipe absent.json", "absent.json"),
        ("sweep HEAD --recipe cubisect.json --run true", "--recipe"),
        ("compare HEAD", "two revisions"),
        ("compare HEAD nowhere", "nowhere"),
        ("compare HEAD~1 HEAD --threshold 0", "--threshold"),
        ("compare HEAD~1 HEAD --head-set unused=1", "unused"),
        ("bisect HEAD HEAD~2", "reversed"),
        ("bisect HEAD HEAD", "empty"),
        ("bisect", "BAD"),
        ("bisect HEAD~2", "no parent"),
        ("bisect HEAD --max-back 0", "--max-back"),
        ("swep", "swep"),
        ("", "needs a command"),
    ],
)
def test_a_wrong_command_line(cubisect, arguments, named):
    assert named in refused(cubisect, *arguments.split())


@pytest.mark.parametrize("line", ["gc {}", "{} gc", "init {}", "device bench {}", "profile {} -- true"])
def test_an_option_that_a_command_would_ignore(cubisect, line):
    assert "no use for --benchmark" in refused(cubisect, *line.format("--benchmark bench").split())


@pytest.mark.parametrize(
    "option",
    ["--commit=HEAD", "--machine=other", "--benchmark=bench", "--variant=size=1", "--set=a=1", "--event-marker=fit"],
)
def test_a_database_is_not_merged_in_part(cubisect, tmp_path, option):
    cubisect("sweep", "HEAD", "--db", tmp_path / "shard.db", "--work-dir", tmp_path / "shard")
    assert "merged whole" in refused(cubisect, "import", "cubisect", tmp_path / "shard.db", option)


def test_a_folder_that_is_no_repository(cubisect, tmp_path):
    assert str(tmp_path) in refused(cubisect, "sweep", "HEAD", cwd=tmp_path)


def test_broken_json_gives_line_and_column(repo, cubisect):
    repo.write({"cubisect.json": '{\n  "name": "x"\n  "build": []\n}'})
    error = refused(cubisect, "sweep", "HEAD")
    assert "line 3" in error and "column" in error


def test_an_unknown_key_gives_the_nearest(repo, cubisect):
    repo.recipe(cost_recipe(varaibles={}))
    assert "variables" in refused(cubisect, "sweep", "HEAD")


@pytest.mark.parametrize("command", ["sweep HEAD", "compare HEAD~1 HEAD", "bisect HEAD~2 HEAD"])
def test_a_rule_that_names_a_missing_commit_suggests_unshallow_only_in_a_shallow_clone(repo, cubisect, command):
    repo.recipe(cost_recipe(rules=[{"name": "field", "since": "3654a64d", "step": "bench", "args": ["-x"]}]))
    error = refused(cubisect, *command.split())
    assert 'rule "field" names 3654a64d' in error and "--unshallow" not in error
    repo.git("clone", "-q", "--depth=3", f"file://{repo.path}", "../shallow")
    shallow = repo.path / "../shallow"
    assert "--unshallow" in refused(cubisect, "sweep", "HEAD", "--repo", shallow, "--recipe", "cubisect.json")


@pytest.mark.parametrize("kind", ["text", "another program's"])
def test_a_file_that_is_not_our_database(cubisect, kind):
    if kind == "text":
        cubisect.db.write_text("My notes, which must not be lost.\n" * 10)
    else:
        sqlite3.connect(cubisect.db, isolation_level=None).execute("CREATE TABLE notes(text)").connection.close()
    for command in (["sweep", "HEAD"], ["show", "HEAD"], ["query", "SELECT 1"]):
        assert str(cubisect.db) in refused(cubisect, *command)


def test_every_command_has_examples(cubisect):
    for command in ["profile", "sweep", "compare", "bisect", "show", "history", "query", "flags show"]:
        assert f"Examples:\n  cubisect {command}" in cubisect(*command.split(), "--help").stdout
