"""Several cards side by side, and one card among several cubisects."""

import os
import select
import signal

import pytest
from fake_gpu import nvml_environment
from support import Cubisect, cost_benchmark, cost_recipe, wait_until

PRINT_COST = 'echo "cost $(cat "$0")"'


@pytest.fixture
def twins(cubisect, tmp_path):
    cubisect.env |= nvml_environment(tmp_path) | {"FAKE_NVML_TWINS": "1"}


def benchmark(script, **keys):
    return cost_benchmark(command=["sh", "-c", f"{script}; {PRINT_COST}", "{build}/cost"], warmup=0, **keys)


def build(script):
    return [{"name": "compile", "command": ["sh", "-c", f'{script}; cp cost "$0"', "{build}"], "timeout": 120}]


@pytest.mark.usefixtures("twins")
def test_cards_measure_side_by_side_and_never_during_a_build(cubisect, repo, tmp_path):
    commits = repo.line(5, {0: {"cost": 100}})
    log = tmp_path / "log"
    meet = f"until [ $(($(grep -c GPU- '{log}') % 2)) = 0 ]; do sleep 0.02; done"
    run = f"echo \"+run $CUDA_VISIBLE_DEVICES\" >>'{log}'; {meet}; sleep 0.3; echo -run >>'{log}'"
    steps = build(f"echo +build >>'{log}'; sleep 0.1; echo -build >>'{log}'")
    repo.recipe(cost_recipe(build=steps, benchmarks=[benchmark(run, timeout=120)]))
    assert cubisect.json("sweep", f"{commits[0]}..", "--runs", 1, "--gpus", "0,1")["runs"] == 4
    lines = log.read_text().splitlines()
    turn = ["+build", "-build", "+build", "-build", "+run", "+run", "-run", "-run"]
    assert [line.split()[0] for line in lines] == turn * 2
    assert {line[5:11] for line in lines[4:6]} == {"GPU-00", "GPU-01"}


def test_building_while_measuring_must_be_asked_for(cubisect, repo, tmp_path):
    commits = repo.line(3, {0: {"cost": 100}})
    log = tmp_path / "log"
    run = f"until [ $(wc -l <'{log}') = 2 ]; do sleep 0.02; done; touch '{tmp_path}/ran'"
    steps = build(f"echo >>'{log}'; [ $(wc -l <'{log}') = 1 ] || until [ -e '{tmp_path}/ran' ]; do sleep 0.02; done")
    repo.recipe(cost_recipe(build=steps, benchmarks=[benchmark(run, timeout=120)]))
    assert cubisect.json("sweep", f"{commits[0]}..", "--build-while-measuring")["runs"] == 6


@pytest.mark.usefixtures("twins")
def test_a_bisect_on_two_cards_steps_around_a_broken_commit(cubisect, repo):
    commits = repo.line(9, {0: {"cost": 100}, 4: {"broken": "no"}, 5: {"broken": None}, 7: {"cost": 120}})
    repo.recipe(cost_recipe())
    result = cubisect.json("bisect", commits[0], commits[-1], "--gpus", "0,1")
    assert [culprit["commit"] for culprit in result["culprits"]] == [commits[7]]
    assert cubisect.sql("SELECT commit_sha FROM failures") == [(commits[4],)]


@pytest.mark.usefixtures("twins")
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_the_driver_and_their_runs_are_kept(cubisect, repo, tmp_path, number):
    commits = repo.line(3, {0: {"cost": 100}})
    hang = f"echo >>runs; if [ $(wc -l <runs) = 3 ]; then echo $$ >>'{tmp_path}/pids'; exec sleep 600; fi"
    repo.recipe(cost_recipe(benchmarks=[benchmark(hang)]))
    arguments = ("sweep", f"{commits[0]}..", "--gpus", "0,1")
    with cubisect.start(*arguments) as driver:
        wait_until(lambda: (tmp_path / "pids").exists() and len((tmp_path / "pids").read_text().split()) == 2)
        driver.send_signal(number)
    for pid in (tmp_path / "pids").read_text().split():
        wait_until(lambda pid=pid: not (tmp_path / "/proc" / pid).exists())
    cubisect(*arguments)
    assert cubisect.sql("SELECT runs FROM results WHERE metric = 'output/cost'") == [(3,), (3,)]
    assert [path.read_text().count("\n") for path in cubisect.work_dir.glob("slots/*/source/runs")] == [4, 4]


@pytest.mark.parametrize(
    "gpus, words", [("0,1", "cannot be compared"), ("0,7", "is no card of this machine"), ("0,0", "named before")]
)
def test_cards_that_do_not_go_together_are_refused(cubisect, repo, tmp_path, gpus, words):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe())
    assert words in cubisect("sweep", "HEAD", "--gpus", gpus, env=nvml_environment(tmp_path), status=2).stderr


def test_one_named_card_names_the_machine(cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe(benchmarks=[benchmark("printenv CUDA_VISIBLE_DEVICES | grep ^GPU-01 || exit")]))
    cubisect("sweep", "HEAD", "--gpus", "1", env=nvml_environment(tmp_path))
    [(machine,)] = cubisect.sql("SELECT DISTINCT machine FROM results")
    assert machine.startswith("Test GPU 1")


@pytest.mark.parametrize("command", [("sweep", "HEAD"), ("profile", "--profiler", "none", "--", "true")])
def test_a_second_cubisect_waits_for_the_card_and_says_who_holds_it(cubisect, repo, tmp_path, command):
    repo.commit({"cost": 100})
    hold = f"cd '{tmp_path}'; mkdir held || exit; until [ -e go ]; do sleep 0.02; done; rmdir held"
    repo.recipe(cost_recipe(benchmarks=[benchmark(hold)]))
    environment = nvml_environment(tmp_path) | {"CUBISECT_LOCK_DIR": tmp_path}
    (tmp_path / "other").mkdir()
    other = Cubisect(tmp_path / "other", repo.path)
    with cubisect.start("sweep", "HEAD", env=environment) as first:
        wait_until((tmp_path / "held").exists)
        with other.start(*command, env=environment) as second:
            told = next(line for line in second.stderr if "waiting" in line)
            (tmp_path / "go").touch()
            assert (first.wait(), second.wait()) == (0, 0)
    assert f"waiting for the Test GPU 0, which is held by process {first.pid} " in told


def test_the_status_line_shows_that_wait_and_not_the_build_before_it(cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(
        cost_recipe(benchmarks=[benchmark(f"cd '{tmp_path}'; touch held; until [ -e go ]; do sleep 0.02; done")])
    )
    environment = nvml_environment(tmp_path) | {"CUBISECT_LOCK_DIR": tmp_path, "TERM": "xterm", "NO_COLOR": None}
    (tmp_path / "other").mkdir()
    controller, terminal = os.openpty()
    shown = b""
    with cubisect.start("sweep", "HEAD", env=environment):
        wait_until((tmp_path / "held").exists)
        with Cubisect(tmp_path / "other", repo.path).start("sweep", "HEAD", env=environment, stderr=terminal):
            while b": waiting for the card" not in shown and select.select([controller], [], [], 30)[0]:
                shown += os.read(controller, 4096)
            (tmp_path / "go").touch()
    assert b": waiting for the card" in shown
