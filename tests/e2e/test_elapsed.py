"""Elapsed time has a say in every verdict, as it would be without the probe."""

import os
import struct
import subprocess

import pytest
from fake_gpu import HERE, kernels_command
from support import BINARY, cost_recipe

STOPWATCH = BINARY.parents[1] / "lib/cubisect/libcubisect_stopwatch.so"
# The probe slows the graph to the pace of plain launches.
GRAPH = "layer=4000,launches=300,graph=1,gap=1500,cost=1000"
PLAIN = "layer=4000,launches=300,gap=1500"
UNTRACED_RUNS = "SELECT count(*) FROM samples WHERE metric = 'untraced/span'"


def verdicts(result):
    return {one["metric"]: one["verdict"] for one in result["metrics"] if not one["metric"].startswith("kernel/")}


def kinds(reasons):
    return [reason["kind"] for reason in reasons]


def test_added_waits_under_a_tenth_are_slower_at_no_further_runs(cubisect, kernel_history):
    commits = kernel_history({0: "decode=250000,launches=400,gap=1000", 1: "decode=250000,launches=400,gap=15000"})
    result = cubisect.json("compare", *commits[:2], status=1)
    assert verdicts(result) == {"gpu/span": "slower", "gpu/time": "same"} and kinds(result["reasons"]) == ["idle_time"]
    assert cubisect.sql(UNTRACED_RUNS) == [(0,)]


def test_a_printed_rate_gets_reasons(cubisect, kernel_history):
    printing = ["sh", "-c", '"$@"; echo "rate $((1000 - $(wc -c < kernels) * 10))"', "sh", *kernels_command("@kernels")]
    rate = {"name": "rate", "regex": r"rate (\d+)", "better": "higher"}
    changes = {0: "fit=90000,launches=9", 1: "fit=90000,launches=9,gap=9000"}
    commits = kernel_history(changes, command=printing, metrics=[rate], watch=["output/rate"])
    [reason] = cubisect.json("compare", *commits[:2], status=1)["reasons"]
    assert (reason["metric"], reason["kind"], reason["after"]) == ("output/rate", "idle_time", 72_000)


@pytest.mark.parametrize(
    ("slowdown", "reason"),
    [
        ("fit=125000,registers=64", ("registers", 32, 64)),
        ("fit=100000,gap=25000", ("idle_time", 0, pytest.approx(25_000, rel=0.01))),
        ("step=12500,launches=400 fit=100000", ("kernel_time", 100_000, 125_000)),
    ],
)
def test_in_a_fixed_time_a_rate_gets_the_reasons_of_a_launch(cubisect, kernel_history, slowdown, reason):
    printing = ["sh", "-c", 'cat kernels; exec "$@"', "sh", *kernels_command("@kernels")]
    rate = {"name": "rate", "regex": r"fit=.*launches=(\d+)", "better": "higher"}
    changes = {0: "fit=100000,launches=250", 1: f"{slowdown},launches=200"}
    commits = kernel_history(changes, command=printing, metrics=[rate], watch=["output/rate"])
    reasons = cubisect.json("compare", *commits[:2], status=1)["reasons"]
    assert reason in [(one["kind"], one["before"], one["after"]) for one in reasons]


def test_a_bisect_finds_what_the_probe_hides(cubisect, kernel_history):
    commits = kernel_history({0: GRAPH, 5: PLAIN})
    result = cubisect.json("bisect", commits[0], commits[-1])
    [culprit] = result["culprits"]
    assert (result["verdict"], culprit["commit"], culprit["metric"]) == ("found", commits[5], "untraced/span")
    assert culprit["ratio"] == pytest.approx(1.222, abs=0.001) and kinds(culprit["reasons"]) == ["launch_calls"]
    # Those runs share the environment of the timed ones, and do not count among them.
    assert cubisect.sql("SELECT count(DISTINCT environment) FROM samples") == [(1,)]
    assert cubisect.sql(
        "SELECT DISTINCT metric FROM samples LEFT JOIN runs USING (run_id) WHERE started IS NULL ORDER BY 1"
    ) == [
        ("untraced/span",),
        ("untraced/span_per_launch",),
        ("untraced/wall",),
    ]


def test_a_night_raises_what_the_probe_hides(repo, cubisect, kernel_history):
    kernel_history({0: GRAPH})
    night = ["sweep", "--new", "--check", "--bisect"]
    cubisect(*night)
    guilty = repo.line(3, {1: {"kernels": PLAIN}})[1]
    assert [one["commit"] for one in cubisect.json(*night, status=1)["regressions"]] == [guilty]
    cubisect(*night)


def test_a_night_raises_a_wait_that_a_compare_found_first(repo, cubisect, kernel_history):
    kernel_history({0: "decode=250000,launches=40"})
    night = ["sweep", "--new", "--check"]
    cubisect(*night)
    guilty = repo.commit({"kernels": "decode=250000,launches=40,gap=12000"})
    cubisect("compare", "main~1", "main", status=1)
    assert [one["commit"] for one in cubisect.json(*night, status=1)["regressions"]] == [guilty]


def test_a_rise_that_the_probe_alone_causes_is_no_slowdown(cubisect, kernel_history):
    commits = kernel_history(
        {0: "fit=8000,launches=150,gap=1000,cost=1000", 1: "fit=2000,launches=600,gap=1000,cost=1000"}
    )
    assert verdicts(cubisect.json("compare", *commits[:2])) == {"gpu/time": "same", "untraced/span": "same"}


def test_short_launches_that_agree_take_two_pairs_more(cubisect, kernel_history):
    commits = kernel_history({0: PLAIN})
    assert cubisect.json("compare", *commits[:2])["verdict"] == "same"
    assert cubisect.sql(UNTRACED_RUNS)[0][0] >= 4
    assert cubisect.sql("SELECT count(*) FROM runs") == [(10,)]


def test_timed_runs_that_leave_none_for_that_are_said(cubisect, kernel_history):
    commits = kernel_history({0: PLAIN})
    assert "raise --max-runs" in " ".join(cubisect("compare", *commits[:2], "--max-runs", "10").stdout.split())


def test_a_wrapper_that_drops_the_stopwatch_is_said(cubisect, kernel_history):
    wrapper = ["sh", "-c", '[ -n "$CUBISECT_STOPWATCH_DIR" ] || exec "$@"', "sh"]
    commits = kernel_history({0: PLAIN, 1: PLAIN + "0"}, wrapper=wrapper)
    done = cubisect("compare", *commits[:2], status=1)
    assert "gpu/span" in done.stdout and "could not be taken without the probe" in done.stdout
    assert "--max-runs" not in done.stdout
    assert "never loaded the stopwatch" in done.stderr and "LD_AUDIT" in done.stderr


@pytest.mark.parametrize(
    ("keys", "verdict"), [({}, "slower"), ({"event_marker": "find"}, "same"), ({"watch": ["gpu/time"]}, "same")]
)
def test_wall_time_has_a_say_unless_the_question_is_narrower(repo, cubisect, keys, verdict):
    commits = repo.line(2, {0: {"nap": 0}, 1: {"nap": 1.5}})
    command = ["sh", "-c", 'sleep "$(cat nap)"; exec "$@"', "sh", *kernels_command("find=500000")]
    repo.recipe(cost_recipe(build=[], benchmarks=[{"name": "gpu", "command": command, "warmup": 0, **keys}]))
    result = cubisect.json("compare", *commits, "--runs", 3, status=int(verdict == "slower"))
    assert result["verdict"] == verdict
    assert kinds(result["reasons"]) == (["outside_time"] if verdict == "slower" else [])


def test_a_log_shows_that_a_long_build_is_alive(repo, cubisect, tmp_path):
    repo.commit({"cost": 100})
    wait = 'until [ -e "$1" ]; do sleep 0.2; done; cp cost "$0"'
    repo.recipe(cost_recipe(build=[{"name": "slow", "command": ["sh", "-c", wait, "{build}", str(tmp_path / "go")]}]))
    with cubisect.start("sweep", "main") as process:
        line = next(line for line in process.stderr if "so far" in line)
        (tmp_path / "go").touch()
        process.communicate()
    assert "building" in line and "slow" in line and process.returncode == 0


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A program that calls a stand-in for the CUDA driver as its arguments say, and prints the time after each call."""
    if not STOPWATCH.exists():
        pytest.skip("built without CUDA")
    folder = tmp_path_factory.mktemp("driver")
    source = HERE / "fake_cuda.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-DDRIVER", "-o", folder / "libcuda.so.1", source], check=True)
    subprocess.run(["cc", "-o", folder / "client", source, f"-Wl,-rpath,{folder}", "-ldl"], check=True)
    return folder / "client"


@pytest.mark.parametrize(
    ("calls", "window", "first", "last", "launches"),
    [
        ("cuCtxSynchronize cuLaunchKernel cuLaunchKernel cuStreamSynchronize cuMemFree", None, 1, 3, 2),
        ("cuStreamBeginCapture cuLaunchKernel cuStreamEndCapture cuGraphLaunch cuMemFree", None, 3, 4, 1),
        ("cuLaunchKernel cuStreamSynchronize cuLaunchKernel", None, 0, None, 2),
        ("cuLaunchKernel cuLaunchKernel cuLaunchKernel cuLaunchKernel cuCtxSynchronize", "1 3", 1, 3, 4),
    ],
)
def test_the_stopwatch_runs_from_the_first_launch_to_the_last_wait(
    client, tmp_path, calls, window, first, last, launches
):
    variables = {"LD_AUDIT": str(STOPWATCH), "CUBISECT_STOPWATCH_DIR": str(tmp_path)}
    variables |= {"CUBISECT_STOPWATCH_WINDOW": window} if window else {}
    printed = subprocess.check_output([client, *calls.split()], env=os.environ | variables, text=True)
    times = [0, *map(int, printed.split())]
    [file] = tmp_path.iterdir()
    start, end, counted = struct.unpack("=3Q", file.read_bytes())
    assert counted == launches and times[first] <= start <= times[first + 1]
    assert end == 0 if last is None else times[last] <= end <= times[last + 1]


def steps(before=1000, after=1000, kernels="forward=500000 backward=900000", outside=0):
    return f"+step={before} {kernels} -step={after} load=1000,gap={outside} " * 10


@pytest.mark.parametrize(
    ("head", "ratio"),
    [
        (steps(before=702_000), 1.5),
        (steps(after=702_000), 1.5),
        (steps(kernels="copy=70100 forward=500000 backward=900000"), 1.05),
        (steps(after=2_303_000, kernels="forward=500000"), 2),
    ],
    ids=["before the kernels", "after them", "a short copy", "in place of one"],
)
def test_host_time_at_the_edges_of_a_range_counts(cubisect, kernel_history, head, ratio):
    commits = kernel_history({0: steps(), 5: head}, nvtx_range="step")
    [culprit] = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["metric"]) == (commits[5], "range/step/span")
    assert culprit["ratio"] == pytest.approx(ratio, abs=0.001) and "outside_time" in kinds(culprit["reasons"])
    assert cubisect.json("sweep", f"{commits[3]}..{commits[6]}", "--check", status=1)["regressions"]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (steps(), steps(outside=5_000_000)),
        (steps(kernels="forward=500000 backward=900000,gap=-890000", outside=900_000), steps()),
    ],
    ids=["time between its openings", "a wait for its own kernels"],
)
def test_a_range_is_no_slower_for(cubisect, kernel_history, base, head):
    commits = kernel_history({0: base, 1: head}, nvtx_range="step")
    assert cubisect.json("compare", *commits[:2])["verdict"] == "same"


def test_a_copy_at_the_edge_of_a_range_is_not_between_its_kernels(cubisect):
    command = kernels_command(*steps(kernels="copy=300000 fit=200000 copy=1000 find=200000").split())
    metrics = cubisect.json("profile", "--nvtx-range=step", "--", *command)["metrics"]
    assert [one["value"] for one in metrics if one["metric"] == "gpu/copying"] == [10_000]


def test_a_range_is_no_slower_for_queueing_behind_other_work(cubisect, kernel_history):
    waits = "+step=1000 forward=500000 -step=1000 backward=900000 "
    queues = "+step=890000 forward=500000,gap=-490000 -step=1000 idle=1,gap=490000 backward=900000,gap=-890000 "
    commits = kernel_history({0: waits * 30, 1: "backward=900000,gap=-890000 " + queues * 30}, nvtx_range="step")
    assert cubisect.json("compare", *commits[:2])["verdict"] == "same"


def test_a_range_leaves_out_skipped_events(cubisect, kernel_history):
    events = "+step={} " + "marker=1000 work=500000 " * 4 + "-step=1000"
    keys = {"nvtx_range": "step", "event_marker": "marker", "skip_events": 1}
    commits = kernel_history({0: events.format(1000), 1: events.format(9_000_000)}, **keys)
    assert cubisect.json("compare", *commits[:2])["verdict"] == "same"


def test_gaps_get_their_reason_beside_a_slower_kernel(cubisect, kernel_history):
    commits = kernel_history({0: "fit=500000,launches=20", 1: "fit=520000,launches=20,gap=200000,code=2"})
    reasons = [(one["metric"], one["kind"]) for one in cubisect.json("compare", *commits[:2], status=1)["reasons"]]
    assert reasons[0] == ("kernel/fit/time", "machine_code") and ("gpu/span", "idle_time") in reasons


def test_a_change_says_which_kernel_its_reasons_are_of(cubisect, kernel_history):
    commits = kernel_history({0: "big=6000000 tiny=100000", 2: "big=6600000,registers=64 tiny=400000"})
    night = cubisect("sweep", f"{commits[0]}..{commits[3]}", "--check", status=1).stdout
    assert "tiny and 2 more" in night and "big: registers 32 to 64" in night


def test_a_night_tells_of_peak_memory_and_fits_the_terminal(cubisect, kernel_history):
    loop = "memory={} propagate_to_next_surface={},registers={},launches=9"
    commits = kernel_history({0: loop.format(1 << 30, 50_000, 32), 2: loop.format(4 << 30, 60_000, 168)})
    night = cubisect("sweep", f"{commits[0]}..{commits[3]}", "--check", env={"COLUMNS": 80}, status=1).stdout
    assert "Peak device memory went from 1.000 GiB to 4.000 GiB" in night and "registers 32 to 168" in night
    assert max(map(len, (night + cubisect("changes", env={"COLUMNS": 80}).stdout).splitlines())) <= 80


def test_each_reason_of_a_merge_goes_with_its_own_kernel(cubisect, repo, kernel_history):
    first = kernel_history({0: "fit=600000 find=500000"})[-1]
    repo.git("switch", "-qc", "topic")
    repo.commit({"kernels": "fit=900000,registers=64 find=500000"})
    repo.commit({"kernels": "fit=900000,registers=64 find=600000,registers=96"})
    repo.git("switch", "-q", "-")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    cubisect("bisect", first, "HEAD")
    [change] = cubisect.json("changes")["changes"]
    registers = {one.get("metric"): one["after"] for one in change["reasons"] if one["kind"] == "registers"}
    assert registers == {None: 64, "kernel/find/time": 96}
    assert "; find: registers 32 to 96" in cubisect("changes", "--format=csv").stdout


def test_a_range_that_is_never_closed_has_its_time_before_the_kernels(cubisect, kernel_history):
    program = "+main={} forward=500000 backward=500000"
    commits = kernel_history({0: program.format(1000), 1: program.format(501_500)}, nvtx_range="main")
    result = cubisect.json("compare", *commits[:2], status=1)
    [span] = [one for one in result["metrics"] if one["verdict"] == "slower"]
    assert (span["metric"], span["ratio"]) == ("range/main/span", pytest.approx(1.5, abs=0.001))


@pytest.mark.parametrize("end", ["", "-step=1000"])
def test_a_range_that_is_never_closed_gets_a_warning(cubisect, end):
    command = kernels_command("+step=1000", "fit=5000", *end.split(), "tidy=9000")
    run = cubisect("profile", "--nvtx-range=step", "--", *command)
    assert ('range "step" is never closed' in run.stderr) == ("tidy" in run.stdout) == (not end)


def test_a_warning_names_the_commit_that_first_had_it(cubisect, kernel_history):
    commits = kernel_history({0: "+step=1000 fit=5000", 2: "+step=1000 fit=5000 -step=1000"}, nvtx_range="step")
    said = cubisect("compare", commits[1], commits[2]).stderr
    [warning] = [line for line in said.splitlines() if "never closed" in line]
    assert warning.endswith(f"(first seen at {commits[1][:8]})")


def test_a_bisect_keeps_the_reasons_of_another_kernel(cubisect, kernel_history):
    commits = kernel_history({0: "fit=600000 find=500000", 3: "fit=700000,registers=64 find=800000,registers=96"})
    for kernel in "fit", "find":
        cubisect("bisect", commits[0], commits[-1], f"--kernel={kernel}")
    cubisect("bisect", commits[0], commits[-1])
    [change] = cubisect.json("changes")["changes"]
    assert sorted(one["after"] for one in change["reasons"] if one["kind"] == "registers") == [64, 96]


@pytest.mark.parametrize("order", [1, -1], ids=["closed later", "no longer closed"])
def test_a_range_that_only_one_side_closes_does_not_decide(cubisect, kernel_history, order):
    sides = ["+step=1000 fit=100000,launches=20", "+step=1000 fit=100000,launches=20 -step=1000000"][::order]
    commits = kernel_history(dict(enumerate(sides)), nvtx_range="step")
    assert cubisect.json("compare", *commits[:2])["verdict"] == "same"
