"""Plants secrets wherever they could get in, and searches the database's bytes and all that is printed."""

import json

import pytest
from building import shell_recipe, shell_step, sweep
from support import cost_benchmark, cost_recipe

# Each holds "hush", whatever a format does to the rest.
VARIABLES = {
    "CI_JOB_TOKEN": "hush_job_*7<x>",
    "DB_PASSWORD": 'hush"pass\\word',
    "HTTPS_PROXY": "http://me:hush-proxy@proxy.invalid",
    "PLAIN": "hush-listed",
    "CUBISECT_SECRETS": "OTHER,PLAIN",
    "CXXFLAGS": "-O2 -DKEY=hush_job_*7<x>",
}
TELL = 'printf "%s " "$CI_JOB_TOKEN" "$DB_PASSWORD" "$HTTPS_PROXY" "$PLAIN" "$SITE_TOKEN" "$STEP_SECRET" "$1"; echo'
SETTINGS = ["--set", "token=hush-set", "--set=note=hush-listed"]
FORMATS = ["table", "json", "csv", "markdown"]


@pytest.fixture
def commits(repo, cubisect, tmp_path):
    cubisect.env |= VARIABLES
    (tmp_path / "site-token").write_text("hush-site")
    changes = {
        0: {"cost": 100},
        1: {"broken": 1},
        2: {"broken": None, "crash": 1},
        3: {"crash": None},
        4: {"cost": 200},
    }
    line = repo.line(6, changes | {5: {"mode": "new"}})
    repo.git("remote", "add", "origin", "https://me:hush-remote@example.invalid/team/project.git")
    env = {"STEP_SECRET": "hush-step"}
    run = f'printf "work %s " "$(cat mode)"; {TELL}; [ ! -e crash ] && echo cost "$(cat cost)"'
    command = ["sh", "-c", run, "{note}", "{token}", "https://hush-url@example.invalid"]
    repo.recipe(
        cost_recipe(
            variables={"token": "", "note": ""},
            activate=f'export SITE_TOKEN=$(cat "{tmp_path}/site-token")',
            toolchain=[["sh", "-c", f"echo cc 1.0; {TELL}"]],
            build=[shell_step(f"echo ordinary words; {TELL}; [ ! -e broken ]", env=env)],
            benchmarks=[cost_benchmark(command=command, env=env, workload="work (.*)")],
            rules=[{"name": "login", "step": "bench", "since": line[4], "args": ["--login={token}"]}],
        )
    )
    return line


def test_no_secret_reaches_the_database_or_a_report(cubisect, commits, tmp_path):
    printed = []

    def run(*arguments, status=0):
        done = cubisect(*arguments, *SETTINGS, status=status)
        printed.extend([done.stdout, done.stderr])
        return done.stdout

    run("sweep", f"{commits[0]}..{commits[5]}", "--runs", 1)
    assert "--login=***" in run("bisect", commits[3], commits[4], "--format", "json")
    assert "token=***" in run("bisect", commits[3], commits[4])
    assert "token=***" in run("compare", commits[3], commits[3], "--head-set", "token=hush-head")
    assert "workload changed" in run("compare", commits[4], commits[5])
    [change, *_] = json.loads(run("changes", "--format", "json"))["changes"]
    run("changes", "accept", change["id"], "--note", "see hush-listed")
    for form in FORMATS:
        for commit in commits[1:3]:
            run("compare", commits[0], commit, "--format", form, status=3)
            run("show", commit, "--format", form)
        for command in (["show", commits[4]], ["report"], ["changes"], ["query", "SELECT * FROM runs"]):
            run(*command, "--format", form)
    for command in (["report", "--format=html"], ["report", "--format=junit"], ["export", "csv"]):
        run(*command)
    run("export", "db", tmp_path / "snapshot.db")
    assert [text for text in printed if "hush" in text] == []
    assert b"hush" not in cubisect.db.read_bytes() + (tmp_path / "snapshot.db").read_bytes()
    tail = cubisect.sql("SELECT log_tail FROM failures WHERE stage = 'compile'")[0][0]
    assert tail.split() == ["ordinary", "words", "***", "***", "http://me:***@proxy.invalid", "***", "***", "***"]
    assert all(json.loads(plan) for (plan,) in cubisect.sql("SELECT plan FROM runs"))


def test_hiding_changes_no_key_and_pools_nothing(cubisect, commits, tmp_path):
    keys = "SELECT DISTINCT config, environment FROM runs"
    cubisect("sweep", commits[0], "--runs", 1, *SETTINGS)
    hidden = cubisect.sql(keys)
    cubisect("sweep", commits[0], "--runs", 2, *SETTINGS, env={"CUBISECT_SECRETS": None})
    assert cubisect.sql(keys) == hidden
    cubisect("sweep", commits[0], "--runs", 3, *SETTINGS, env={"PLAIN": "hush-other"})
    both = cubisect.sql(keys)
    assert len(both) == 2
    shard = cubisect.db.rename(tmp_path / "shard.db")
    assert [cubisect.json("import", "cubisect", shard)["new_runs"] for _ in range(2)] == [3, 0]
    assert cubisect.sql(keys) == both


@pytest.mark.parametrize(
    "script",
    ["set -ex; export DB_PASSWORD='hush hush 1'; false", "export A_TOKEN=$(echo hush)-hush; echo $A_TOKEN; false"],
)
def test_the_secrets_of_a_failed_activate_are_hidden(repo, cubisect, tmp_path, script):
    repo.commit()
    (tmp_path / "site.sh").write_text(script)
    repo.recipe(cost_recipe(activate=f". {tmp_path}/site.sh"))
    told = sweep(cubisect, "HEAD", status=3).stderr
    assert "***" in told and "hush" not in told


def test_a_recipes_secret_is_hidden_and_logs_are_private(repo, cubisect):
    repo.commit({"cost": 1})
    repo.recipe(shell_recipe('echo {api_token}; cp cost "$0"', variables={"api_token": "hush-hush"}))
    sweep(cubisect, "HEAD")
    assert b"hush" not in cubisect.db.read_bytes()
    assert (
        "hush" not in cubisect("flags", "show").stdout + cubisect("flags", "show", "--set", "api_token=hush-2").stdout
    )
    assert {log.stat().st_mode & 0o77 for log in cubisect.work_dir.rglob("*.log")} == {0}
