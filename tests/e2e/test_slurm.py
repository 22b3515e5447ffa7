"""--executor slurm, against a real Slurm of our own."""

import contextlib
import json
import os
import signal
import subprocess

import pytest
from fake_gpu import kernels_command, nvml_environment
from machine_code import code_recipe, kernel, module, needs_cuda_tools
from pinning import bump, inner_commits, inner_step, library, pin, sum_recipe
from slurm import private_cluster, why_unavailable
from support import Cubisect, cost_benchmark, cost_recipe, wait_until

SLURM = ("--executor", "slurm")
MEDIANS = "SELECT commit_sha, runs, median FROM results WHERE metric = 'output/cost' ORDER BY 1"


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    if reason := why_unavailable():
        pytest.skip(reason)
    with private_cluster(tmp_path_factory.mktemp("slurm")) as started:
        yield started


@pytest.fixture
def cluster(running_cluster, cubisect):
    running_cluster.take_calls()
    cubisect.env |= running_cluster.env
    yield running_cluster
    wait_until(lambda: not running_cluster.jobs("pending,running,suspended,completing"))


def recipe(slurm=None, **keys):
    partitions = {"build": {"partition": "cpu"}, "measure": {"partition": "gpu"}}
    return cost_recipe(machine="cluster", slurm=partitions | (slurm or {}), **keys)


def step(name, script, **keys):
    return {"name": name, "command": ["sh", "-c", script, "{build}", "{commit}"], **keys}


def gated(folder, before=""):
    """Shell text that notes its start in folder/started, and waits for folder/go."""
    return f"{before}echo $SLURM_JOB_ID >>'{folder}/started'; until [ -e '{folder}/go' ]; do sleep 0.05; done; "


def started(folder, count=1):
    wait_until(lambda: (folder / "started").exists() and len((folder / "started").read_text().split()) >= count)
    return (folder / "started").read_text().split()


def gated_after(folder, runs):
    """A benchmark that counts its runs in folder/runs, and from the given one on waits at the gate."""
    count = f"echo >>'{folder}/runs'; if [ $(wc -l <'{folder}/runs') -gt {runs} ]; then {gated(folder)}fi; "
    return cost_benchmark(command=["sh", "-c", count + 'echo "cost $(cat "$0")"', "{build}/cost"], warmup=0)


def test_values_are_searched_with_no_repository(cluster, cubisect, tmp_path):
    build = [step("compile", 'echo $((100 + {kit} / 3 * 20)) >"$0/cost"')]
    (tmp_path / "cubisect.json").write_text(json.dumps(recipe(build=build)))
    result = cubisect.json("bisect", "--over", "kit=1,2,3", *SLURM, cwd=tmp_path)
    assert [(one["previous_value"], one["value"]) for one in result["culprits"]] == [("2", "3")]
    assert result["builds"] == 3 and any(call.startswith("sbatch") for call in cluster.take_calls())


def test_a_good_is_found_by_jobs(cluster, cubisect, repo):
    commits = repo.line(4, {0: {"cost": 100}, 2: {"cost": 130}})
    repo.recipe(recipe())
    assert [one["commit"] for one in cubisect.json("bisect", "HEAD", *SLURM)["culprits"]] == [commits[2]]
    assert any(call.startswith("sbatch") for call in cluster.take_calls())


def test_a_sweep_and_a_bisect_give_the_local_answers(cluster, cubisect, repo, tmp_path):
    commits = repo.line(10, {0: {"cost": 100}, 3: {"broken": "no such header"}, 4: {"broken": None}, 7: {"cost": 120}})
    repo.recipe(recipe())
    (tmp_path / "local").mkdir()
    local = Cubisect(tmp_path / "local", repo.path)
    swept = f"{commits[1]}..{commits[7]}"

    assert cubisect.json("sweep", swept, *SLURM) == local.json("sweep", swept)
    assert cubisect.sql(MEDIANS) == local.sql(MEDIANS)
    failures = "SELECT commit_sha, stage, message FROM failures"
    assert cubisect.sql(failures) == local.sql(failures) != []
    calls = [call for call in cluster.take_calls() if call.startswith("sbatch")]
    assert sum("--partition=cpu" in call and "cubisect-build-" in call for call in calls) == 7
    assert sum("--partition=gpu" in call and "cubisect-run-" in call for call in calls) == 5

    assert cubisect.json("sweep", swept, *SLURM)["runs"] == 0
    assert cluster.take_calls() == []

    on_cluster = cubisect.json("bisect", commits[0], commits[-1], *SLURM)
    here = local.json("bisect", commits[0], commits[-1])
    assert on_cluster["culprits"] == here["culprits"]
    assert [culprit["commit"] for culprit in on_cluster["culprits"]] == [commits[7]]
    measuring = sum("cubisect-run-" in call for call in cluster.take_calls() if call.startswith("sbatch"))
    assert cubisect.sql("SELECT count(*) FROM comparisons") == [(measuring,)]
    assert os.listdir(cubisect.work_dir / "jobs") == []


def test_builds_are_in_flight_together_up_to_the_limit(cluster, cubisect, repo, tmp_path):
    commits = repo.line(6, {0: {"cost": 100}})
    repo.recipe(recipe({"max_jobs": 3}, build=[step("compile", gated(tmp_path) + 'cp cost "$0"')]))
    with cubisect.start("sweep", f"{commits[0]}..", *SLURM) as driver:
        started(tmp_path, 3)
        assert len(cluster.jobs("pending,running")) == 3
        (tmp_path / "go").touch()
        assert driver.wait() == 0
    assert len(cubisect.sql(MEDIANS)) == 5


def test_a_bisect_builds_the_next_candidates_ahead(cluster, cubisect, repo, tmp_path):
    commits = repo.line(9, {0: {"cost": 100}, 7: {"cost": 120}})
    wait_for_others = (
        f"touch '{tmp_path}'/$1; [ $1 != {commits[4]} ] || "
        f"until [ -e '{tmp_path}/{commits[2]}' ] && [ -e '{tmp_path}/{commits[6]}' ]; do sleep 0.05; done; "
    )
    repo.recipe(recipe(build=[step("compile", wait_for_others + 'cp cost "$0"', timeout=120)]))
    result = cubisect.json("bisect", commits[0], commits[-1], *SLURM)
    assert [culprit["commit"] for culprit in result["culprits"]] == [commits[7]]
    assert (tmp_path / commits[4]).exists() and cubisect.sql("SELECT * FROM failures") == []


@pytest.mark.parametrize("how", ["cancel", "node", "suspend"])
def test_a_build_that_slurm_cuts_off_is_tried_again_from_clean(cluster, cubisect, repo, tmp_path, how):
    repo.commit({"cost": 100})
    script = gated(tmp_path, '[ ! -e "$0/half" ] || exit 1; touch "$0/half"; ') + 'cp cost "$0"'
    repo.recipe(recipe(build=[step("compile", script)], incremental=True))
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        [job] = started(tmp_path)
        node = cluster("squeue", "-h", "-j", job, "-o", "%N").strip()
        if how == "cancel":
            cluster("scancel", job)
        elif how == "node":
            cluster("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
            # Slurm refuses this if the node has come back by itself.
            with contextlib.suppress(subprocess.CalledProcessError):
                cluster("scontrol", "update", f"nodename={node}", "state=resume")
        else:
            cluster("scontrol", "suspend", job)
            cluster("scontrol", "resume", job)
        started(tmp_path, 2)
        (tmp_path / "go").touch()
        assert "trying it again" in driver.communicate()[1]
    assert [row[1:] for row in cubisect.sql(MEDIANS)] == [(3, 100)]
    assert cubisect.sql("SELECT * FROM failures") == []


def test_a_cancelled_measurement_keeps_its_runs_and_takes_only_the_rest(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(recipe(benchmarks=[gated_after(tmp_path, 2)]))
    with cubisect.start("sweep", "HEAD", "--runs", 5, *SLURM) as driver:
        cluster("scancel", *started(tmp_path))
        started(tmp_path, 2)
        (tmp_path / "go").touch()
        assert "was cancelled" in driver.communicate()[1]
    assert [row[1] for row in cubisect.sql(MEDIANS)] == [5]
    assert (tmp_path / "runs").read_text().count("\n") == 6


def test_a_cancelled_comparison_starts_over_in_one_job(cluster, cubisect, repo, tmp_path):
    commits = repo.line(2, {0: {"cost": 100}, 1: {"cost": 120}})
    repo.recipe(recipe(benchmarks=[gated_after(tmp_path, 3)]))
    with cubisect.start("compare", *commits, *SLURM) as driver:
        cluster("scancel", *started(tmp_path))
        started(tmp_path, 2)
        (tmp_path / "go").touch()
        assert "+20.0%" in driver.communicate()[0]
        assert driver.returncode == 1
    runs = "SELECT finished, count(*) FROM comparisons c JOIN run_log ON comparison_id = c.id GROUP BY c.id"
    assert cubisect.sql(runs) == [(0, 3), (1, 10)]


def test_a_job_that_is_always_lost_is_the_sites_fault(cluster, cubisect, repo):
    repo.commit({"cost": 100})
    repo.recipe(recipe(build=[step("compile", "PATH=/usr/bin:/bin; scancel $SLURM_JOB_ID; exit 1")]))
    error = cubisect("sweep", "HEAD", *SLURM, status=3).stderr
    assert "was cancelled" in error and "in the last of 5 tries" in error
    assert cubisect.sql("SELECT * FROM failures") == []


@pytest.mark.parametrize("stage", ["build", "run"])
def test_one_broken_node_fails_no_commit(cluster, cubisect, repo, stage):
    commits = repo.line(3, {0: {"cost": 100}})
    trap = '[ "$SLURMD_NODENAME" != n1 ] || exit 127; '
    benchmark = cost_benchmark(command=["sh", "-c", trap + "echo cost 100"])
    keys = {"build": [step("compile", trap + 'cp cost "$0"')]} if stage == "build" else {"benchmarks": [benchmark]}
    repo.recipe(recipe(**keys))
    assert "what failed on n1 has worked on" in cubisect("sweep", f"{commits[0]}..", *SLURM).stderr
    assert len(cubisect.sql(MEDIANS)) == 2 and cubisect.sql("SELECT * FROM failures") == []


def test_a_failure_is_stored_where_there_is_no_other_node_to_try(cluster, cubisect, repo):
    repo.commit({"broken": "no such header"})
    repo.recipe(recipe({"options": ["--exclude=n[2-4]"]}))
    cubisect("sweep", "HEAD", *SLURM, status=3)
    assert cubisect.sql("SELECT stage FROM failures") == [("compile",)]


def test_a_failure_that_no_driver_saw_is_not_believed(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    script = gated(tmp_path) + f"[ -e '{tmp_path}/mended' ] && echo cost 100"
    repo.recipe(recipe(benchmarks=[cost_benchmark(command=["sh", "-c", script], warmup=0)]))
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        [job] = started(tmp_path)
        driver.kill()
    (tmp_path / "go").touch()
    wait_until(lambda: job in cluster.jobs("completed"))
    (tmp_path / "mended").touch()
    cubisect("sweep", "HEAD", *SLURM)
    assert len(cubisect.sql(MEDIANS)) == 1 and cubisect.sql("SELECT * FROM failures") == []


def test_a_submission_that_times_out_is_made_again(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(recipe())
    once = f"if mkdir '{tmp_path}/once' 2>/dev/null; then echo 'Socket timed out on send/recv'; exit 1; fi"
    repo.write({"shim/sbatch": f'#!/bin/sh\n{once}\nexec {cluster.folder}/bin/sbatch "$@"'})
    told = cubisect("sweep", "HEAD", *SLURM, env={"PATH": f"{repo.path}/shim:{cluster.env['PATH']}"}).stderr
    assert "waiting for Slurm to answer" in told and len(cubisect.sql(MEDIANS)) == 1


def test_ctrl_c_cancels_the_jobs(cluster, cubisect, repo, tmp_path):
    commits = repo.line(3, {0: {"cost": 100}})
    repo.recipe(recipe(build=[step("compile", gated(tmp_path) + 'cp cost "$0"')]))
    with cubisect.start("sweep", f"{commits[0]}..", *SLURM) as driver:
        jobs = started(tmp_path, 2)
        driver.send_signal(signal.SIGINT)
        assert driver.wait() == 130
    wait_until(lambda: set(jobs) <= set(cluster.jobs("cancelled")))


def test_a_killed_sweep_can_go_on_with_more_runs(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(recipe(benchmarks=[gated_after(tmp_path, 1)]))
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        started(tmp_path)
        wait_until(lambda: cubisect.sql(MEDIANS))
        driver.kill()
    (tmp_path / "go").touch()
    cubisect("sweep", "HEAD", "--runs", 5, *SLURM)
    assert [row[1] for row in cubisect.sql(MEDIANS)] == [5]


@pytest.mark.parametrize("command", ["sweep", "compare"])
def test_a_killed_driver_finds_its_job_again_and_doubles_no_run(cluster, cubisect, repo, tmp_path, command):
    commits = repo.line(2, {0: {"cost": 100}})
    repo.recipe(recipe(benchmarks=[gated_after(tmp_path, 2)]))
    arguments = ("sweep", "HEAD", "--runs", 10) if command == "sweep" else ("compare", *commits)
    stored = "SELECT count(*) FROM samples WHERE metric = 'output/cost'"
    with cubisect.start(*arguments, *SLURM) as driver:
        started(tmp_path)
        wait_until(lambda: cubisect.sql(stored) == [(2,)])
        driver.kill()
    cluster.take_calls()
    with cubisect.start(*arguments, *SLURM) as driver:
        assert any("found 1 job" in line for line in driver.stderr)
        (tmp_path / "go").touch()
        driver.communicate()
        assert driver.returncode == 0
    assert cubisect.sql(stored) == [(10,)]
    assert (tmp_path / "runs").read_text().count("\n") == 10
    assert not any(call.startswith("sbatch") for call in cluster.take_calls())


def test_a_killed_drivers_build_is_waited_for_and_not_repeated(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    repo.recipe(recipe(build=[step("compile", gated(tmp_path) + 'cp cost "$0"')]))
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        started(tmp_path)
        driver.kill()
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        assert any("found 1 job" in line for line in driver.stderr)
        (tmp_path / "go").touch()
        driver.communicate()
    assert len(started(tmp_path)) == 1 and len(cubisect.sql(MEDIANS)) == 1


@pytest.mark.parametrize("command", [("sweep", "HEAD"), ("gc",)])
def test_other_commands_cancel_what_a_killed_driver_left(cluster, cubisect, repo, tmp_path, command):
    repo.commit({"cost": 100})
    script = f'[ -z "$SLURM_JOB_ID" ] || {{ {gated(tmp_path)} }}; cp cost "$0"'
    repo.recipe(recipe(build=[step("compile", script)]))
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        [job] = started(tmp_path)
        driver.kill()
    assert "cancelling 1 Slurm job" in cubisect(*command).stderr
    assert job in cluster.jobs("cancelled")


def test_a_step_can_run_where_the_driver_does(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    note = f"echo ${{SLURM_JOB_PARTITION:-driver}} >>'{tmp_path}/where'; "
    steps = [
        step("first", note + 'cp cost "$0/a"'),
        step("fetch", note + 'cp "$0/a" "$0/b"', on_driver=True),
        step("compile", note + 'cp "$0/b" "$0/cost"'),
    ]
    repo.recipe(recipe(build=steps))
    assert cubisect.json("sweep", "HEAD", *SLURM)["builds"] == 1
    assert cubisect.json("sweep", "HEAD", "--runs", 4, *SLURM)["builds"] == 0
    assert (tmp_path / "where").read_text().split() == ["cpu", "driver", "cpu"]
    assert [row[1:] for row in cubisect.sql(MEDIANS)] == [(4, 100)]


@pytest.mark.parametrize("last", [[], [step("fetch", "true", on_driver=True)]])
def test_a_new_compiler_on_the_nodes_alone_rebuilds(cluster, cubisect, repo, tmp_path, last):
    repo.commit({"cost": 100})
    (tmp_path / "version").write_text("12")
    toolchain = [["sh", "-c", f"[ -n \"$SLURM_JOB_ID\" ] && cat '{tmp_path}/version'"]]
    repo.recipe(recipe(toolchain=toolchain, build=cost_recipe()["build"] + last))
    cubisect("sweep", "HEAD", "--runs", 1, *SLURM)
    (tmp_path / "version").write_text("13")
    assert cubisect.json("sweep", "HEAD", "--runs", 2, *SLURM)["builds"] == 1
    assert cubisect.sql("SELECT count(DISTINCT environment) FROM samples") == [(2,)]


def test_builds_with_different_compilers_are_not_compared(cluster, cubisect, repo):
    commits = repo.line(2, {0: {"cost": 100}})
    rules = [{"name": "more", "step": "compile", "since": commits[1], "args": ["-DMORE"]}]
    repo.recipe(recipe(toolchain=[["sh", "-c", "echo cc $SLURM_JOB_ID"]], rules=rules))
    assert "the compilers differ" in cubisect("compare", *commits, *SLURM, status=3).stderr


def test_a_job_refuses_a_slot_that_has_changed(cluster, cubisect, repo):
    repo.commit({"cost": 100})
    repo.recipe(recipe({"measure": {"options": ["--hold"]}}))
    with cubisect.start("sweep", "HEAD", *SLURM) as driver:
        released = set()

        def release_next():
            held = {job for job, name in cluster.jobs("pending").items() if "-run-" in name} - released
            if held and not released:
                [stamp] = cubisect.work_dir.glob("slots/*/stamp")
                (stamp.parent / "build/cost").write_text("1")
                stamp.write_text("another build's stamp")
            for job in held:
                cluster("scontrol", "release", job)
            released.update(held)
            return len(released) == 2

        wait_until(release_next)
        assert "found its build replaced" in driver.communicate()[1]
    assert [row[2] for row in cubisect.sql(MEDIANS)] == [100]


@pytest.mark.parametrize("options", [["--gres=disk:2"], ["--gres", "disk:2"], ["--gres=gpu:1,disk:2"]])
def test_a_measurement_gets_a_card_beside_other_resources(cluster, cubisect, repo, tmp_path, options):
    repo.commit({"cost": 100})
    command = ["sh", "-c", '[ "$SLURM_GPUS_ON_NODE" = 1 ] && exec "$@"', "sh", *kernels_command("fit=2000")]
    slurm = {"gpu_model": "Test GPU 0", "options": options}
    repo.recipe(recipe(slurm, benchmarks=[{"name": "gpu", "command": command}]))
    cubisect("sweep", "HEAD", *SLURM, env=nvml_environment(tmp_path))
    assert cubisect.sql("SELECT kernel, time_ns FROM kernel_results") == [("fit", 2000)]
    assert all("disk:2" in call for call in cluster.take_calls() if "sbatch" in call)


def test_a_node_with_another_gpu_is_avoided(cluster, cubisect, repo, tmp_path):
    repo.commit({"cost": 100})
    benchmarks = [{"name": "gpu", "command": kernels_command("fit=2000")}]
    environment = nvml_environment(tmp_path) | {"FAKE_NVML_ODD_NODE": "n1"}
    repo.recipe(recipe({"gpu_model": "Test GPU 0"}, benchmarks=benchmarks))
    told = cubisect("sweep", "HEAD", *SLURM, env=environment).stderr
    assert 'failed on n1: its GPU is "Odd GPU", and not "Test GPU 0"' in told
    assert cubisect.sql("SELECT machine, kernel, time_ns FROM kernel_results") == [("cluster", "fit", 2000)]
    assert all("--gres=gpu:1" in call for call in cluster.take_calls() if "sbatch" in call and "-run-" in call)

    repo.recipe(recipe({"gpu_model": "H900"}, benchmarks=benchmarks))
    assert 'and not "H900"' in cubisect("sweep", "HEAD", "--runs", 4, *SLURM, env=environment, status=3).stderr
    assert cubisect.sql("SELECT * FROM failures") == []


def test_uncommitted_files_can_be_compared(cluster, cubisect, repo):
    repo.commit({"cost": 100})
    repo.write({"cost": 150})
    repo.recipe(recipe())
    work_dir = cubisect.work_dir.with_name("100%j done")
    assert "+50.0%" in cubisect("compare", "HEAD", "WORKTREE", "--work-dir", work_dir, *SLURM, status=1).stdout


def test_max_time_lets_go_of_what_still_waits(cluster, cubisect, repo):
    repo.commit({"cost": 100})
    repo.recipe(recipe({"options": ["--hold"]}))
    result = cubisect.json("sweep", "HEAD", "--max-time", 2, *SLURM, status=3)
    assert result["runs"] == 0 and cluster.jobs("pending") == {}


def test_a_refusal_of_sbatch_is_passed_on(cluster, cubisect, repo):
    repo.commit({"cost": 100})
    repo.recipe(recipe({"build": {"partition": "nowhere"}}))
    assert "invalid partition" in cubisect("sweep", "HEAD", *SLURM, status=3).stderr.lower()
    assert os.listdir(cubisect.work_dir / "jobs") == []


@pytest.mark.parametrize(
    "keys, arguments, words",
    [
        ({}, (), '"machine"'),
        ({"machine": "m", "benchmarks": [cost_benchmark(profiler="cupti")]}, (), "gpu_model"),
        ({"machine": "m"}, ("--gpus", "0"), "slurm.measure.options"),
        ({"machine": "m", "slurm": {"max_jobs": 0}}, (), "leaves no room"),
    ],
)
def test_what_a_cluster_lacks_is_said_before_any_job(cubisect, repo, keys, arguments, words):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe(**keys))
    assert words in cubisect("sweep", "HEAD", *SLURM, *arguments, status=2).stderr
    assert not cubisect.work_dir.exists()


@needs_cuda_tools
def test_machine_code_is_read_where_builds_go(repo, cubisect, cluster):
    base, head = (repo.commit({"kernels.ptx": module(kernel("fit", local=size))}) for size in (0, 64))
    repo.recipe(code_recipe(slurm=recipe({"gpu_model": "NVIDIA H100"})["slurm"]))
    assert "grew" in cubisect("compare", base, head, *SLURM, status=1).stdout
    jobs = [call for call in cluster.take_calls() if call.startswith("sbatch")]
    assert len(jobs) == 3 and all("--partition=cpu" in job and "gpu" not in job for job in jobs)


def test_workers_build_the_versions_of_a_dependency(cluster, cubisect, repo, tmp_path):
    lib = library(tmp_path / "lib", 3, {1: {"cost": 160}})
    good, moved = bump(repo, {"lib.pin": "v0"}, {"lib.pin": "v2"})
    repo.recipe(recipe(build=sum_recipe("{lib}")["build"], dependencies=[pin("lib")]))
    [culprit] = cubisect.json("bisect", good, moved, *SLURM)["culprits"]
    assert inner_commits(culprit) == [inner_step("lib", lib, 1)]
