"""Full disks, a deleted work folder, floods of output, hung builds and what they leave behind."""

import contextlib
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from building import costs, failures, shell_recipe, sweep
from fake_gpu import kernels_command
from support import BINARY, cost_benchmark, cost_recipe, wait_until

NOISE = "yes 'step 12345 of the simulation is done, and nothing worth telling has happened' | head -c {}; echo"


def running(script, **keys):
    return cost_recipe(build=[], benchmarks=[cost_benchmark(command=["sh", "-c", script, "{build}"], warmup=0, **keys)])


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a tmpfs where only its own processes see it, and gives the path that reaches it from outside."""
    with contextlib.ExitStack() as stack:

        def mount(size):
            folder = tmp_path / "disk"
            folder.mkdir()
            script = f'mount -t tmpfs -o size={size} none "$0" && echo mounted && exec cat'
            command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, folder]
            holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            if holder.stdout.readline() != b"mounted\n":
                pytest.skip("this machine allows no user namespaces")
            return Disk(holder.pid, folder)

        yield mount


class Disk:
    def __init__(self, holder, folder):
        self.holder, self.folder = holder, folder
        self.outside = Path(f"/proc/{holder}/root{folder}")

    def run(self, cubisect, *arguments, status=0):
        enter = ["nsenter", "-t", self.holder, "-U", "-m", "--preserve-credentials"]
        command = [*enter, BINARY, *arguments, "--repo", cubisect.cwd]
        done = subprocess.run(list(map(str, command)), env=cubisect.env, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr
        return done


@pytest.mark.parametrize("victim", ["checkout", "build", "build log", "log", "trace", "database"])
def test_a_full_disk_is_nobodys_failure_and_the_same_command_goes_on(repo, cubisect, small_disk, victim):
    disk = small_disk("4m")
    filler = f"{disk.folder}/filler"
    once = f'[ -e {filler} ] || [ -e "$FILLED" ] || {{ touch "$FILLED"; cat /dev/zero > {filler}; }}'
    fill = f'[ "$(cat cost)" = 1 ] || ( {once} ) 2> /dev/null;'
    cubisect.env["FILLED"] = str(cubisect.db.with_name("filled"))
    quiet = "exec 2> /dev/null;"
    recipes = {
        "checkout": cost_recipe(),
        "build": shell_recipe(f'{quiet} {fill} cp cost "$0"'),
        "build log": shell_recipe(f'cp cost "$0"; {quiet} {fill} {NOISE.format(50000)} && echo done'),
        # The program does not notice, and its log keeps a first figure that is not its result.
        "log": running(f'echo cost 999; {quiet} {fill} {NOISE.format(50000)}; echo cost "$(cat cost)"; true'),
        "trace": running(
            f'echo cost "$(cat cost)"; {quiet} {fill} {shlex.join(kernels_command("fit=9"))}', profiler="cupti"
        ),
        "database": running(f'{fill} echo cost "$(cat cost)"'),
    }
    first = repo.commit({"cost": 1})
    second = repo.commit({"cost": 2, "large": "x" * 600_000})
    repo.recipe(recipes[victim])
    place = ["--db", disk.folder / "results.db"] if victim == "database" else ["--work-dir", disk.folder / "work"]
    disk.run(cubisect, "sweep", first, *place)
    if victim == "checkout":
        subprocess.run(f"cat /dev/zero > {disk.outside}/filler", shell=True, stderr=subprocess.DEVNULL)
    told = disk.run(cubisect, "sweep", second, *place, status=3).stderr
    assert "room" in told or "space" in told

    def stored(view):
        return disk.run(cubisect, "query", f"SELECT {view}", "--format=csv", *place).stdout.split()[1:]

    assert stored("message FROM failures") == []
    assert stored("value FROM samples WHERE metric = 'output/cost'") == ["1"] * 3
    if victim != "database":
        disk.run(cubisect, "gc", *place)
    (disk.outside / "filler").unlink()
    disk.run(cubisect, "sweep", second, *place)
    assert stored("value FROM samples WHERE metric = 'output/cost' ORDER BY 1") == ["1"] * 3 + ["2"] * 3


@pytest.mark.parametrize("kibibytes", [100, 2000], ids=["database", "log"])
def test_a_limit_on_file_sizes_counts_as_a_full_disk(repo, cubisect, kibibytes):
    commit = repo.commit({"cost": 1})
    repo.recipe(running(f"{NOISE.format('3M')}; echo cost 1"))
    command = ["prlimit", f"--fsize={kibibytes * 1024}", BINARY, "sweep", commit]
    assert subprocess.run(command, cwd=repo.path, env=cubisect.env, capture_output=True).returncode == 3
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 1} and not failures(cubisect)


@pytest.mark.parametrize("noise", [NOISE.format("9M"), "head -c 9M /dev/zero"], ids=["lines", "one line"])
def test_a_large_log_keeps_what_metrics_and_checks_need(repo, cubisect, noise):
    commit = repo.commit()
    words = r"cost 5\ncost 6\nmode fast\r\nall valid\n(NaN) seen\n"
    metrics = [{"name": "cost", "regex": r"cost (\d+)"}, {"name": "size", "regex": r"(\d+) MiB"}]
    checks = [{"must_appear": "all valid"}, {"must_not_appear": "(NaN)"}, {"must_not_appear": "left out"}]
    script = f"echo cost 4, 3 MiB; {noise}; printf '\\n{words}'; {noise}"
    repo.recipe(running(script, metrics=metrics, checks=checks, workload=r"^mode (\w+)$"))
    assert "prints so much" in sweep(cubisect, commit).stderr
    assert cubisect.sql("SELECT value FROM samples WHERE metric LIKE 'output/%' ORDER BY metric") == [(6,), (3,)]
    assert cubisect.sql("SELECT workload, failed_checks FROM runs") == [("fast", 'printed "(NaN)"')]
    assert max(log.stat().st_size for log in cubisect.work_dir.rglob("*.log")) < 5 << 20


def test_a_failed_build_keeps_the_start_and_the_end_of_a_large_log(repo, cubisect):
    commit = repo.commit()
    repo.recipe(shell_recipe(f"echo the start; {NOISE.format('20M')}; echo the end; false"))
    sweep(cubisect, commit, status=3)
    assert "the end" in failures(cubisect)[commit]
    log = Path(cubisect.sql("SELECT log FROM build_steps")[0][0]).read_text()
    assert log.startswith("the start\n") and "\n[cubisect left out 1" in log and len(log) < 5 << 20


def test_a_program_may_print_more_than_the_disk_holds(repo, cubisect, small_disk):
    disk = small_disk("96m")
    commit = repo.commit()
    # It waits for the log to shrink, so that the test does not depend on who is faster.
    wait = 'while [ "$(stat -Lc %b /proc/$$/fd/1)" -gt 40000 ]; do sleep 0.02; done'
    repo.recipe(running(f"for n in $(seq 12); do {NOISE.format('10M')}; [ $n != 5 ] || echo cost 7; {wait}; done"))
    disk.run(cubisect, "sweep", commit, "--runs", 1, "--work-dir", disk.folder / "work")
    assert costs(cubisect) == {commit: 7}


def test_output_that_cannot_be_dropped_or_held_is_not_measured_and_is_freed(repo, cubisect, small_disk):
    disk = small_disk("64m")
    commit = repo.commit()
    repo.recipe(running("yes", readers=[{"format": "ncu"}]))
    assert "disk was full" in disk.run(cubisect, "sweep", commit, "--work-dir", disk.folder / "work", status=3).stderr
    assert not failures(cubisect) and os.statvfs(disk.outside).f_bavail * 4096 > 50 << 20


def test_a_hung_build_times_out_with_its_daemon(repo, cubisect, tmp_path):
    pid = tmp_path / "pid"
    first, hung, last = repo.line(3, {0: {"cost": 1}, 1: {"hang": 1}, 2: {"hang": None}})
    recipe = shell_recipe(f'cp cost "$0"; [ ! -e hang ] || {{ (setsid sleep 300 & echo $! > {pid}); kill -STOP $$; }}')
    recipe["build"][0]["timeout"] = 3
    repo.recipe(recipe)
    sweep(cubisect, f"{first}..{last}")
    assert "timed out" in failures(cubisect)[hung] and list(costs(cubisect)) == [last]
    assert not Path("/proc", pid.read_text().strip()).exists()


def test_the_next_cubisect_waits_until_a_killed_ones_build_has_ended(repo, cubisect, tmp_path):
    started = tmp_path / "started"
    commit = repo.commit({"cost": 1})
    stubborn = f'trap "" TERM; touch {started}; while :; do echo 999 > "$0/cost"; sleep 0.02; done'
    repo.recipe(shell_recipe(f'[ -e {started} ] || {{ {stubborn}; }}; cp cost "$0"; sleep 0.1'))
    with cubisect.start("sweep", commit, stderr=subprocess.DEVNULL) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 1}


@pytest.mark.parametrize("moment", ["build", "run"])
def test_a_deleted_work_folder_blames_no_commit(repo, cubisect, tmp_path, moment):
    commit = repo.commit({"cost": 100})
    wait = f'touch "{tmp_path}/waiting"; until [ -e "{tmp_path}/go" ]; do sleep 0.02; done; mkdir -p "$0"; '
    run = cost_benchmark(command=["sh", "-c", wait * (moment == "run") + 'sed "s/^/cost /" "$0/cost"', "{build}"])
    repo.recipe(shell_recipe(wait * (moment == "build") + 'cp cost "$0"', benchmarks=[run]))
    with cubisect.start("sweep", commit) as process:
        wait_until((tmp_path / "waiting").exists)
        shutil.rmtree(cubisect.work_dir)
        (tmp_path / "go").touch()
        assert "work folder" in process.communicate()[1]
    assert process.returncode == 3 and not failures(cubisect)
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 100}
