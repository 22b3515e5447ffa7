"""Sweeps, comparisons and bisects over kernels, with a program that writes the probe's trace in place of a GPU."""

import json

from fake_gpu import TRACES, nvml_environment
from support import cost_recipe
from workloads import reasons


def test_finds_a_slower_kernel_while_the_total_falls_and_says_why(cubisect, kernel_history):
    changes = {0: "fit=9000 find=2000", 2: "fit=5000 find=2000", 5: "fit=5000 find=2600,registers=96,local=40,code=2"}
    commits = kernel_history(changes)

    [culprit] = cubisect.json("bisect", commits[0], commits[-1], "--counters")["culprits"]

    assert (culprit["commit"], culprit["metric"]) == (commits[5], "kernel/find/time")
    found = reasons(culprit)
    assert (found["registers"], found["spills"], found["occupancy"]) == ((32, 96), (0, 40), (100, 25))
    assert found["limiter"][1] == "registers" and len(set(found["machine_code"])) == 2
    text = cubisect("bisect", commits[4], commits[5]).stdout
    assert "made find 30.0% slower" in text and "limited by registers" in text and "--kernel find\n" in text


def test_the_same_machine_code_is_a_reason_too(cubisect, kernel_history):
    commits = kernel_history({0: "find=2000", 3: "find=3000"})
    assert list(reasons(cubisect.json("bisect", commits[0], commits[-1])["culprits"][0])) == ["same_machine_code"]
    assert "look at its inputs or its neighbours" in cubisect("bisect", commits[2], commits[3]).stdout


def test_finds_a_commit_that_only_adds_waits(cubisect, kernel_history):
    commits = kernel_history({0: "find=2000,launches=10", 6: "find=2000,launches=10,gap=1000"})
    [culprit] = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["metric"], reasons(culprit)) == (
        commits[6],
        "gpu/span",
        {"idle_time": (0, 9000)},
    )


def test_a_split_kernel_is_judged_through_the_total(cubisect, kernel_history):
    commits = kernel_history({0: "fit=4000 find=2000", 4: "fit=4000 seed=1500 extend=1500"})

    result = cubisect.json("bisect", commits[0], commits[-1])
    [culprit] = result["culprits"]
    assert (culprit["commit"], culprit["metric"]) == (commits[4], "gpu/time")
    assert reasons(culprit)["kernels"] == ("find", "extend seed")
    assert [(entry["removed"], entry["added"]) for entry in result["kernel_changes"]] == [
        (["find"], ["extend", "seed"])
    ]

    result = cubisect.json("bisect", commits[0], commits[-1], "--kernel", "find", status=3)
    assert (result["verdict"], result["vanished"][0]["commits"]) == ("undecided", [commits[4]])


def test_counters_join_the_results_without_adding_times(cubisect, kernel_history):
    commits = kernel_history({0: "find=2000,achieved=61"})
    cubisect("sweep", commits[0])
    assert cubisect.json("sweep", commits[0], "--counters")["runs"] == 0
    assert cubisect.sql("SELECT time_ns, occupancy, achieved_occupancy FROM kernel_results") == [(2000, 100, 61)]
    assert cubisect.sql("SELECT runs FROM results WHERE metric = 'gpu/time'") == [(3,)]


def test_asking_for_counters_in_the_recipe_keeps_the_series(repo, cubisect, kernel_history):
    commits = kernel_history({0: "find=2000,achieved=61"})
    cubisect("sweep", commits[0])
    recipe = json.loads((repo.path / "cubisect.json").read_text())
    recipe["benchmarks"][0]["counters"] = True
    repo.recipe(recipe)
    assert cubisect.json("sweep", commits[0])["runs"] == 0
    assert cubisect.sql("SELECT time_ns, achieved_occupancy FROM kernel_results") == [(2000, 61)]


def test_a_disturbed_run_is_taken_again_twice_at_most_and_then_marked(cubisect, kernel_history, tmp_path):
    gpu = nvml_environment(tmp_path)
    state, trail, busy = gpu["FAKE_NVML_STATE"], tmp_path / "trail", tmp_path / "busy"
    # Another process is on the card until the run that the file `busy` names.
    script = f'echo >> {trail}; [ $(wc -l < {trail}) -lt $(cat {busy}) ] || echo 0 0 > {state}; exec "$@"'
    commits = kernel_history({0: "find=2000"}, wrapper=["sh", "-c", script, "sh"])

    def sweep(commit, busy_until):
        trail.write_text("")
        busy.write_text(str(busy_until))
        (tmp_path / "nvml-state").write_text("1 0")
        cubisect("sweep", commit, "--runs", 2, env=gpu)
        marks = cubisect.sql("SELECT disturbed FROM samples WHERE commit_sha = ? AND metric = 'gpu/time'", commit)
        return len(trail.read_text()), marks

    assert sweep(commits[0], busy_until=3) == (4, [(0,), (0,)])
    assert sweep(commits[1], busy_until=99) == (4, [(1,), (1,)])


def test_a_long_comparison_fits_in_a_comment(cubisect, kernel_history):
    commits = kernel_history({0: " ".join(f"kernel_{n}=1000" for n in range(400))})
    text = cubisect("compare", *commits[:2], "--all", "--runs", 3, "--format", "markdown").stdout
    assert 60_000 < len(text) <= 65_536 and "The verdict over all is: same" in text


def test_a_lost_rank_is_no_speed_up(repo, cubisect):
    commits = repo.line(2, {0: {"kept": 2}, 1: {"kept": 1}})
    copy = 'cp $(ls "$0"/* | head -n $(cat kept)) "$CUBISECT_TRACE_DIR"'
    benchmark = {"name": "mpi", "command": ["sh", "-c", copy, str(TRACES / "ranks/kernels")]}
    repo.recipe(cost_recipe(build=[], benchmarks=[benchmark]))
    assert cubisect.json("compare", *commits, status=3)["verdict"] == "failed"
    assert cubisect.sql("SELECT commit_sha FROM failures") == [(commits[1],)]


def test_long_names_and_new_instances_leave_the_table_narrow(cubisect, kernel_history):
    gemm = "sm80_xmma_gemm_" + "f32" * 40
    commits = kernel_history({0: f"_Z3fitILi1EEvv=2000 {gemm}=1000", 1: f"_Z3fitILi2EEvv=3000 {gemm}=2000"})
    table = cubisect("compare", *commits[:2], status=1).stdout
    assert "kernel/sm80_xmma_gemm_" in table and "/instance/" not in table and max(map(len, table.splitlines())) < 140
    table = cubisect("compare", *commits[:2], "--all", status=1).stdout
    assert gemm in table and "/instance/fit<2>()/time" in table
