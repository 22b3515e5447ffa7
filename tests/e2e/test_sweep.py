import csv
import io
import os
from pathlib import Path

import pytest
from support import cost_benchmark, cost_recipe, wait_until


def costs(cubisect):
    rows = cubisect.sql("SELECT commit_sha, median FROM results WHERE metric = 'output/cost'")
    return dict(rows)


def statuses(result):
    return [entry["status"] for entry in result["commits"]]


def shell_build(script):
    return [{"name": "compile", "command": ["sh", "-c", script + '; cp cost "$0"', "{build}"]}]


def test_measures_the_first_parent_commits_after_the_start(repo, cubisect):
    start = repo.commit({"cost": 100})
    repo.git("checkout", "-qb", "side")
    repo.commit({"side": 1})
    repo.git("checkout", "-q", "main")
    first = repo.commit({"cost": 110})
    repo.git("merge", "-q", "--no-edit", "side")
    merge = repo.git("rev-parse", "HEAD")
    repo.recipe(cost_recipe())

    result = cubisect.json("sweep", f"{start}..main")

    assert [entry["commit"] for entry in result["commits"]] == [first, merge]
    assert (result["schema"], result["builds"], result["runs"]) == (1, 2, 6)
    assert costs(cubisect) == {first: 110, merge: 110}
    assert cubisect.sql("SELECT commit_sha FROM commits WHERE on_branch ORDER BY position")[-2:] == [(first,), (merge,)]


def test_a_second_sweep_builds_and_runs_nothing(repo, cubisect, tmp_path):
    repo.line(4, {0: {"cost": 100}, 2: {"broken": "no"}, 3: {"broken": None}})
    trail = tmp_path / "trail"
    benchmark = cost_benchmark(wrapper=["sh", "-c", f'echo run >> {trail}; exec "$@"', "sh"])
    build = shell_build(f"echo build >> {trail}; test ! -e broken || exit 1")
    repo.recipe(cost_recipe(build=build, benchmarks=[benchmark]))
    cubisect("sweep", "HEAD~3..HEAD")
    assert (trail.read_text().count("build"), trail.read_text().count("run")) == (3, 2 * (1 + 3))
    trail.unlink()

    assert statuses(cubisect.json("sweep", "HEAD~3..HEAD")) == ["stored", "failed", "stored"]
    assert not trail.exists()


def test_more_runs_are_added_to_those_stored(repo, cubisect):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe())
    cubisect("sweep", "HEAD", "--runs", 2)
    assert cubisect.json("sweep", "HEAD", "--runs", 5)["runs"] == 3
    assert cubisect.sql("SELECT runs FROM results WHERE metric = 'output/cost'") == [(5,)]


def test_a_changed_recipe_rule_or_setting_is_measured_again(repo, cubisect):
    repo.commit({"cost": 100})
    recipe = cost_recipe(variables={"size": 1}, benchmarks=[cost_benchmark(env={"SIZE": "{size}"})])
    repo.recipe(recipe)
    cubisect("sweep", "HEAD")

    recipe["benchmarks"][0]["timeout"] = 100
    repo.recipe(recipe)
    assert statuses(cubisect.json("sweep", "HEAD")) == ["stored"]
    assert statuses(cubisect.json("sweep", "HEAD", "--set", "size=2")) == ["measured"]
    recipe["rules"] = [{"name": "extra", "step": "bench", "args": ["--extra"]}]
    repo.recipe(recipe)
    assert statuses(cubisect.json("sweep", "HEAD")) == ["measured"]
    assert len(cubisect.sql("SELECT DISTINCT config FROM results")) == 2
    recipe["benchmarks"][0]["env"]["OTHER"] = "1"
    repo.recipe(recipe)
    assert statuses(cubisect.json("sweep", "HEAD")) == ["measured"]
    assert len(cubisect.sql("SELECT DISTINCT config FROM results")) == 3


def test_a_failure_is_stored_with_its_log_and_the_work_goes_on(repo, cubisect):
    commits = repo.line(5, {0: {"cost": 100}, 2: {"broken": "missing semicolon"}, 3: {"broken": None, "cost": "nan"}})
    commits.append(repo.commit({"cost": 120}))
    repo.recipe(cost_recipe(rules=[{"name": "known", "at": [commits[4]], "skip": "does not link"}]))

    result = cubisect.json("sweep", f"{commits[0]}..HEAD")

    assert statuses(result) == ["measured", "failed", "failed", "skipped", "measured"]
    assert dict(cubisect.sql("SELECT commit_sha, stage FROM failures")) == {commits[2]: "compile", commits[3]: "run"}
    assert "missing semicolon" in cubisect("show", commits[2]).stdout
    assert costs(cubisect) == {commits[1]: 100, commits[5]: 120}


def test_a_failures_log_is_quoted_without_its_colours(repo, cubisect):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe(build=shell_build(r"printf '\033[1;31merror:\033[0m no licence\n'; exit 1")))
    assert "error: no licence" in cubisect("sweep", "HEAD", status=3).stderr


def test_a_long_coloured_log_shows_no_end_of_a_secret(repo, cubisect):
    # The last 9 KiB, which are read, begin inside the secret.
    colours = "\x1b[0m" * (9 * 256 - 5)
    repo.commit({"cost": 100, "rest": f"{colours} failed\n"})
    repo.recipe(cost_recipe(build=shell_build('printf %s "$API_TOKEN"; cat rest; exit 1')))
    said = cubisect("sweep", "HEAD", status=3, env={"API_TOKEN": "first-half-second-half"}).stderr
    assert " failed" in said and "second-half" not in said


def test_a_secret_that_a_colour_splits_is_hidden_too(repo, cubisect):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe(build=shell_build('echo "bad $API_TOKEN" | grep --color=always second; exit 1')))
    said = cubisect("sweep", "HEAD", status=3, env={"API_TOKEN": "first-half-second-half"}).stderr
    assert "bad ***" in said and b"first-half" not in cubisect.db.read_bytes()


def test_exits_3_when_nothing_has_a_result_and_retries_only_when_asked(repo, cubisect, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe(build=shell_build(f"test -e {tmp_path}/licence || exit 1")))
    cubisect("sweep", "HEAD", status=3)
    (tmp_path / "licence").touch()
    assert "--retry-failed" in cubisect("sweep", "HEAD", status=3).stderr
    assert statuses(cubisect.json("sweep", "HEAD", "--retry-failed")) == ["measured"]
    assert cubisect.sql("SELECT * FROM failures") == []


@pytest.mark.parametrize("broken_part", ["build", "run"])
def test_a_broken_site_is_not_blamed_on_commits(repo, cubisect, tmp_path, broken_part):
    commits = repo.line(6, {0: {"cost": 100}})
    gate = f"test ! -e {tmp_path}/outage || exit 1"
    if broken_part == "build":
        repo.recipe(cost_recipe(build=shell_build(gate)))
    else:
        repo.recipe(cost_recipe(benchmarks=[cost_benchmark(wrapper=["sh", "-c", gate + '; exec "$@"', "sh"])]))
    cubisect("sweep", commits[0])
    (tmp_path / "outage").touch()

    assert "none of them is stored" in cubisect("sweep", f"{commits[0]}..HEAD", status=3).stderr
    assert cubisect.sql("SELECT * FROM failures") == []
    (tmp_path / "outage").unlink()
    assert statuses(cubisect.json("sweep", f"{commits[0]}..HEAD")) == ["measured"] * 5


def test_many_broken_commits_are_stored_where_the_site_works(repo, cubisect):
    commits = repo.line(6, {0: {"cost": 100}, 1: {"broken": "no"}})
    repo.recipe(cost_recipe())
    cubisect("sweep", commits[0])
    cubisect("sweep", f"{commits[0]}..HEAD", status=3)
    assert {commit for (commit,) in cubisect.sql("SELECT commit_sha FROM failures")} == set(commits[1:])


def hanging_recipe(pids, **keys):
    script = f"""
        setsid sh -c 'trap "" TERM; echo $$ >> {pids}; exec sleep 300' &
        sh -c 'echo $$ >> {pids}; exec sleep 300' &
        wait"""
    return cost_recipe(benchmarks=[cost_benchmark(command=["sh", "-c", script], **keys)])


def alive(pids):
    return [pid for pid in pids.read_text().split() if Path("/proc", pid).exists()]


def test_a_timeout_ends_the_whole_process_tree(repo, cubisect, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(hanging_recipe(tmp_path / "pids", timeout=2))
    cubisect("sweep", "HEAD", status=3)
    assert len((tmp_path / "pids").read_text().split()) == 2
    assert alive(tmp_path / "pids") == []
    assert "timed out after 2 s" in cubisect.sql("SELECT message FROM failures")[0][0]


@pytest.mark.parametrize(("signal", "status"), [(2, 130), (15, 143), (9, -9)])
def test_a_signal_leaves_no_process_and_no_failure(repo, cubisect, tmp_path, signal, status):
    repo.commit({"cost": 100})
    pids = tmp_path / "pids"
    repo.recipe(hanging_recipe(pids))
    with cubisect.start("sweep", "HEAD") as process:
        wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        process.send_signal(signal)
        assert process.wait() == status
    wait_until(lambda: not alive(pids))
    assert cubisect.sql("SELECT * FROM failures") == []


def test_filters_choose_commits_and_a_dry_run_writes_nothing(repo, cubisect):
    commits = []
    for day in range(1, 9):
        repo.write({"cost": 100, f"{'src' if day % 3 == 0 else 'docs'}/{day}": day})
        repo.git("add", "-A")
        repo.git("commit", "-qm", f"Day {day}", env={"GIT_COMMITTER_DATE": f"2026-03-0{day}T12:00:00Z"})
        commits.append(repo.git("rev-parse", "HEAD"))
    repo.git("tag", "-am", "Release", "v1", commits[3])
    repo.recipe(cost_recipe())

    def chosen(*arguments):
        return [commits.index(entry["commit"]) for entry in cubisect.json("sweep", "--dry-run", *arguments)["commits"]]

    assert chosen("--last", 2) == [6, 7]
    assert chosen("v1", "--last", 2) == [2, 3]
    assert chosen("HEAD~7..HEAD", "--every", 3) == [1, 4, 7]
    assert chosen("--since", "2026-03-06") == [5, 6, 7]
    assert chosen("--since", "2026-03-06T15:00:00+0200") == [6, 7]
    assert chosen("--since", "100 years ago") == list(range(8))
    assert chosen("--tags") == [3]
    assert chosen("HEAD~7..HEAD", "--paths", "src/**") == [2, 5]
    assert not cubisect.db.exists() and not cubisect.work_dir.exists()


def test_measures_coarse_to_fine(repo, cubisect, tmp_path):
    repo.line(10, {index: {"cost": index} for index in range(10)})
    repo.recipe(cost_recipe(build=shell_build(f"cat cost >> {tmp_path}/order")))
    cubisect("sweep", "HEAD~9..HEAD", "--runs", 1)
    assert (tmp_path / "order").read_text() == "915738642"


def test_a_sweep_out_of_time_leaves_the_rest_pending(repo, cubisect):
    repo.line(3, {0: {"cost": 100}})
    repo.recipe(cost_recipe())
    assert statuses(cubisect.json("sweep", "HEAD~2..", "--max-time", "0s", status=3)) == ["pending", "pending"]


def test_commits_that_are_equal_under_paths_share_one_measurement(repo, cubisect):
    commits = repo.line(7, {0: {"cost": 100}, 4: {"cost": 130}})
    repo.recipe(cost_recipe(paths=["cost"]))
    result = cubisect.json("sweep", f"{commits[0]}..HEAD")
    assert (result["builds"], result["runs"]) == (2, 6)
    assert costs(cubisect) == dict(zip(commits[1:], [100, 100, 100, 130, 130, 130], strict=True))


def test_variants_have_their_own_series_and_share_a_build(repo, cubisect):
    repo.commit({"cost": 100})
    benchmark = cost_benchmark(command=["echo", "cost {grid}{threads}"], matrix={"grid": [8, 16], "threads": [1, 2]})
    repo.recipe(cost_recipe(benchmarks=[benchmark]))
    assert len(cubisect.json("sweep", "HEAD", "--variant", "grid=8")["commits"]) == 2
    assert cubisect.json("sweep", "HEAD")["builds"] == 0
    assert dict(cubisect.sql("SELECT variant, median FROM results WHERE metric = 'output/cost'")) == {
        "grid=8,threads=1": 81,
        "grid=8,threads=2": 82,
        "grid=16,threads=1": 161,
        "grid=16,threads=2": 162,
    }


def test_a_rejected_option_suggests_flags_find(repo, cubisect):
    repo.commit({"cost": 100, "run": "#!/bin/sh\necho \"unrecognised option '$2'; try $1\"; exit 1"})
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["./run", "--events=3", "--ordered=1"])]))
    assert "cubisect flags find --ordered`" in cubisect("sweep", "HEAD", status=3).stderr


def test_the_default_places_are_outside_what_git_sees(repo, cubisect, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe())
    done = cubisect("sweep", "HEAD", env={"CUBISECT_DB": None, "CUBISECT_WORK_DIR": None})
    database = tmp_path / "data/cubisect/sample.db"
    assert database.exists() and str(database) in done.stderr
    assert (repo.path / ".cubisect").is_dir()
    assert repo.git("status", "--porcelain") == "?? cubisect.json"


def test_subjects_stay_text_in_every_format(repo, cubisect):
    subject = '=cmd|<b>"x"</b> \x1b[31m @all https://example.invalid'
    repo.commit({"cost": 100}, subject)
    repo.recipe(cost_recipe())
    table = cubisect("sweep", "HEAD")
    assert "\x1b" not in table.stdout + table.stderr and "=cmd|<b>" in table.stdout
    markdown = cubisect("sweep", "HEAD", "--format", "markdown").stdout
    assert "=cmd\\|&lt;b&gt;" in markdown and "@all" not in markdown and "://" not in markdown
    [row] = csv.DictReader(io.StringIO(cubisect("sweep", "HEAD", "--format", "csv").stdout))
    assert (row["subject"], row["median"]) == ("'" + subject, "100")
    assert cubisect.json("sweep", "HEAD")["commits"][0]["subject"] == subject


@pytest.mark.parametrize(("no_color", "redraws"), [("", True), ("1", False)])
def test_a_terminal_gets_one_redrawn_line(repo, cubisect, no_color, redraws):
    repo.line(4, {0: {"cost": 100}})
    repo.recipe(cost_recipe(build=shell_build("sleep 0.6")))
    controller, terminal = os.openpty()
    with cubisect.start("sweep", "HEAD~3..", stderr=terminal, env={"TERM": "xterm", "NO_COLOR": no_color}) as process:
        assert process.wait() == 0
    os.set_blocking(controller, False)
    shown = os.read(controller, 1 << 16).decode()
    assert "[2/3]" in shown and " s left)" in shown
    assert ("\x1b[K" in shown) == redraws


def test_each_run_has_an_empty_scratch_folder(repo, cubisect):
    repo.commit({"cost": 0})
    command = ["sh", "-c", 'mktemp -p "$0"; echo cost $(ls "$0" | wc -l)', "{scratch}"]
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=command)]))
    cubisect("sweep", "HEAD")
    assert cubisect.sql("SELECT value FROM samples WHERE metric = 'output/cost'") == [(1,), (1,), (1,)]
