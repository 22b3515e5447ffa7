"""Benchmarks whose counts follow a clock, and fixed work that looks like them."""

import pytest
from fake_gpu import kernels_command
from workloads import FIND, FIT, fixed_time, reasons, slower


@pytest.mark.parametrize(
    ("base", "head", "ratio"),
    [
        ("soft_max=17550,launches=545", "soft_max=21260,launches=450", 1.211),
        ("soft_max=20000,launches=800,vary=3", "soft_max=40000,launches=400,vary=3", 2),
        ("soft_max=20000,launches=800,vary=3,gap=20000", "soft_max=24000,launches=727,vary=3,gap=20000", 1.2),
    ],
)
def test_a_fixed_time_benchmark_is_judged_for_each_launch(compare, base, head, ratio):
    result, text = compare(base, head, status=1)
    assert slower(result) == {"kernel/soft_max/time_per_launch": ratio}
    assert "judged for each launch" in text.splitlines()[1]


def test_in_a_fixed_time_each_shape_has_its_own_size(compare):
    """As in ggml's benchmark: the small launches wait for the host, and so pull the mean of all down."""
    sizes = "soft_max=2400,grid=8,launches=1000,vary=9,gap={} soft_max={},launches={}"
    result, _ = compare(sizes.format(2600, 10_000, 600), sizes.format(2600, 12_000, 500), status=1)
    assert slower(result) == {"kernel/soft_max/shape/1024_by_256/time_per_launch": 1.2}


def test_a_slower_host_in_a_fixed_time_is_no_gain(compare):
    result, _ = compare("fit=20000,launches=800,vary=3,gap=20000", "fit=20000,launches=640,vary=3,gap=30000", status=1)
    assert list(slower(result)) == ["kernel/fit/period"]


def test_a_fixed_time_shows_where_its_counts_never_vary(compare):
    turn = "fit=200000 find=200000,gap={} "
    result, _ = compare(turn.format(100_000) * 67, turn.format(298_000) * 48, status=1)
    assert [metric.rsplit("/")[-1] for metric in slower(result)] == ["period"]


@pytest.mark.parametrize("way", [1, -1])
def test_one_steady_count_in_a_level_time_may_be_the_host_or_the_work(compare, way):
    loops = ["fit=20000,launches=800,gap=20000", "fit=20000,launches=571,gap=36000"]
    assert compare(*loops[::way], status=3)[0]["verdict"] == "undecided"


def test_more_launches_are_slower_though_the_host_takes_most_of_the_time(compare):
    solver = "fit=20000,launches={} fit=20000,gap=150000000 fit=20000"
    result, _ = compare(solver.format(800), solver.format(910), status=1)
    assert "kernel/fit/time" in slower(result)


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        ([FIT, FIND, ("check", 30_000, {})], "slower"),
        ([FIT, ("renamed", 80_000, {})], "slower"),
        ([("fit", 60_000, {"gap": 90_000})], "slower"),
        ([("fit", 75_000, {})], "faster"),
        ([("fit", 90_000, {"gap": -89_000}), ("find", 90_000, {"stream": 8, "gap": -1000})], "faster"),
        ([FIT, FIND, FIND], "undecided"),
        ([("fit", 45_000, {"grid": 512})] * 2 + [FIND], "undecided"),
        ([("other", 130_000, {})], "undecided"),
    ],
    ids=["added", "renamed", "moved to the host", "fused", "side by side", "twice", "split", "all new"],
)
def test_a_fixed_time_with_another_mix_of_kernels_goes_by_the_turns_done(cubisect, kernel_history, head, verdict):
    commits = kernel_history({0: fixed_time(FIT, FIND), 1: fixed_time(*head)})[:2]
    status = {"slower": 1, "faster": 0, "undecided": 3}[verdict]
    result = cubisect.json("compare", *commits, "--runs", 12, status=status)
    assert result["verdict"] == verdict
    assert any("print its rate" in remark for remark in result["benchmarks"][0]["remarks"]) == (status == 3)


def test_launches_that_are_merged_in_a_fixed_time_are_not_slower(compare):
    result, _ = compare(fixed_time(FIT, FIND, FIND), fixed_time(FIT, ("find", 50_000, {})), status=3)
    assert not slower(result)


@pytest.mark.parametrize("batch_ns", [100_000, 80_000], ids=["as fast", "faster"])
def test_a_larger_batch_in_a_fixed_time_is_not_blamed_for_a_later_slowdown(cubisect, kernel_history, batch_ns):
    loops = {0: (50_000, 1024), 2: (batch_ns, 2048), 5: (150_000, 2048)}
    commits = kernel_history({n: fixed_time(("infer", ns, {"grid": grid})) for n, (ns, grid) in loops.items()})
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert [one["commit"] for one in result["culprits"]] == [commits[5]]
    assert [(one["why"], one["commits"]) for one in result["ranges"]] == [("unexplained", [commits[2]])]


def test_a_bisect_with_undecided_ends_confirms_nothing(cubisect, kernel_history):
    loops = {0: ("axpy", 100_000, {}), 2: ("axpy", 150_000, {"grid": 4096})}
    commits = kernel_history({n: fixed_time(loop) for n, loop in loops.items()})
    assert "--max-runs" not in cubisect("bisect", commits[0], commits[3], status=3).stdout
    assert not cubisect.json("sweep", f"{commits[0]}..{commits[3]}", "--check", status=3)["regressions"]


@pytest.mark.parametrize(
    ("inside", "outside", "verdict"), [(600_000, 0, "slower"), (0, 0, "faster"), (200_000, 400_000, "same")]
)
def test_a_fixed_time_shows_through_a_range_around_each_turn(cubisect, kernel_history, inside, outside, verdict):
    def loop(inside, outside):
        turn = f"+step={inside + 1000} fit=800000 -step=1000 load=1000,gap={outside} "
        return turn * (100_000_000 // (803_000 + inside + outside)) + "+step=1000 fit=800000,vary=1 -step=1000"

    commits = kernel_history({0: loop(200_000, 0), 1: loop(inside, outside)}, nvtx_range="step")
    result = cubisect.json("compare", *commits[:2], status=int(verdict == "slower"))
    assert result["verdict"] == verdict and result["benchmarks"][0]["fixed_time"]


def test_a_program_that_waits_for_its_input_has_no_fixed_time(compare):
    def frames(turns):
        frame = f"solve=200000,launches={turns},vary=1 assemble=300000,gap={4_500_000 - turns * 200_000} "
        return "assemble=300000 " + frame * 40

    result, _ = compare(frames(5), frames(15), status=1)
    assert "kernel/solve/time" in slower(result) and not result["benchmarks"][0]["fixed_time"]


def sized(ns, name="fit", keys=""):
    """As Google Benchmark does: trials of 1, 10, 100... launches, and then as many as should fill 70 ms."""
    count = total = 1
    while count * ns <= 50_000_000:
        count = count * 10 if count * ns <= 5_000_000 else 70_000_000 // ns
        total += count
    return f"{name}={ns},launches={total},vary=2{keys}"


@pytest.mark.parametrize(("base", "head"), [(200_000, 260_000), (300_000, 360_000), (60_000, 72_000)])
def test_a_benchmark_that_sizes_its_loop_is_judged_for_each_launch(compare, base, head):
    result, _ = compare(sized(base), sized(head), status=1)
    assert slower(result) == {"kernel/fit/time_per_launch": head / base}
    assert compare(sized(head), sized(base))[0]["verdict"] == "faster"


def test_each_size_may_have_a_loop_of_its_own(compare):
    def suite(large):
        return sized(100_000, keys=",grid=8") + " " + sized(large)

    result, _ = compare(suite(300_000), suite(360_000), status=1)
    assert slower(result) == {"kernel/fit/shape/1024_by_256/time_per_launch": 1.2}


@pytest.mark.parametrize("way", [1, -1])
def test_launches_against_their_total_may_be_a_sized_loop_or_a_solver(cubisect, kernel_history, way):
    commits = kernel_history(dict(zip((0, 2), [sized(450_000), sized(560_000)][::way], strict=True)))
    for command in ["compare", commits[0], commits[3]], ["bisect", commits[0], commits[3]]:
        assert "--metric gpu/span" in cubisect(*command, status=3).stdout
    cubisect("sweep", f"{commits[0]}..{commits[3]}", "--check", status=3)


@pytest.mark.parametrize(("way", "verdict"), [(1, "slower"), (-1, "faster")])
def test_a_printed_time_settles_that(cubisect, kernel_history, way, verdict):
    command = ["sh", "-c", 'cat kernels; exec "$@"', "sh", *kernels_command("@kernels")]
    printed = [{"name": "ns", "regex": r"fit=(\d+)", "better": "lower"}]
    loops = dict(enumerate([sized(450_000), sized(560_000)][::way]))
    commits = kernel_history(loops, command=command, metrics=printed)
    assert cubisect.json("compare", *commits[:2], status=int(way == 1))["verdict"] == verdict


@pytest.mark.parametrize(
    ("head", "status"), [("fit=170000,launches=260,vary=1", 1), ("fit=250000,launches=140,vary=1", 0)]
)
def test_a_solver_whose_turns_vary_goes_by_its_total(compare, head, status):
    assert compare("fit=200000,launches=200,vary=1", head, status=status)[0]["verdict"] == ["faster", "slower"][status]


@pytest.mark.parametrize(("ns", "launches"), [(300_000, 200), (5000, 12_000)], ids=["long launches", "short ones"])
def test_a_pause_before_a_solver_does_not_make_its_time_fixed(compare, ns, launches):
    solver = f"setup=50000,gap=1000000000 spmv={ns},launches={{}},vary=5"
    result, _ = compare(solver.format(launches), solver.format(launches * 13 // 10), status=1)
    assert slower(result)["kernel/spmv/time"] == pytest.approx(1.3, abs=0.04)


def test_a_sized_loop_shows_a_slower_host(compare):
    base, head = (sized(turn).replace(f"fit={turn}", f"fit=150000,gap={turn - 150_000}") for turn in (200_000, 260_000))
    assert slower(compare(base, head, status=1)[0]) == {"kernel/fit/period": 1.3}
    assert compare(head, base)[0]["verdict"] == "faster"


@pytest.mark.parametrize("later_ns", [450_000, 490_000], ids=["nothing", "a slowdown"])
def test_nights_go_on_from_an_unclear_change_that_is_accepted(cubisect, repo, kernel_history, later_ns):
    commits = kernel_history({0: sized(560_000), 3: sized(450_000)})
    cubisect("sweep", commits[0])
    assert "accept the change" in cubisect("sweep", "--new", "--check", f"--cleared={commits[0]}", status=3).stdout
    [change] = cubisect.json("changes")["changes"]
    cubisect("changes", "accept", change["id"], "--note=fine")
    last = repo.commit({"kernels": sized(later_ns) + " "})
    night = cubisect.json("sweep", "--new", "--check", status=int(later_ns > 450_000))
    assert [one["commit"] for one in night["regressions"]] == [last] * (later_ns > 450_000)


def test_a_copy_that_is_folded_into_a_kernel_goes_by_the_turns_done(compare):
    result, _ = compare("copy=40000 fit=200000 " * 101, "fit=220000,launches=110,vary=1")
    assert result["verdict"] == "faster" and result["benchmarks"][0]["fixed_time"]


@pytest.mark.parametrize(("ns", "steps", "verdict"), [(170_000, 26, "slower"), (250_000, 14, "faster")])
def test_a_solver_inside_fixed_work_goes_by_its_total(compare, ns, steps, verdict):
    frame = "assemble=300000 solve={},launches={},vary=1 "
    result, _ = compare(frame.format(200_000, 20) * 20, frame.format(ns, steps) * 20, status=int(verdict == "slower"))
    assert result["verdict"] == verdict and not result["benchmarks"][0]["fixed_time"]


def suite(*cases):
    return " ".join(fixed_time(*case, ns=50_000_000) for case in cases) + " check=1000,vary=9"


@pytest.mark.parametrize(
    ("case", "status"),
    [
        ([("first", 40_000, {}), ("second", 40_000, {})], 3),
        ([("first", 10_000, {}), ("second", 30_000, {})], 0),
    ],
    ids=["twice as long", "as long"],
)
def test_a_case_whose_kernels_are_all_new_counts_only_if_its_turns_stay(cubisect, kernel_history, case, status):
    commits = kernel_history({0: suite([FIT], [FIND]), 2: suite([FIT], case)})
    cubisect("compare", commits[0], commits[3], "--runs=12", status=status)
    cubisect("bisect", commits[0], commits[3], status=status)
    cubisect("sweep", f"{commits[0]}..{commits[3]}", "--check", status=status)


@pytest.mark.parametrize(
    ("times", "block", "ratio"), [((20, 40, 750, 3000), 256, 1.22), ((16, 60, 750, 3000), 256, 1.28), (None, 128, 1.22)]
)
def test_small_sizes_do_not_hide_large_ones_on_the_same_grid(compare, times, block, ratio):
    def sizes(times, block=256):
        keys = f"vary=1,grid={2**18 // block},block={block}"
        return " ".join(f"axpy={us}000,launches={60_000 // us},{keys}" for us in times)

    result, _ = compare(sizes((20, 40, 500, 2000)), sizes(times or (20, 40, 750, 3000), block), status=1)
    assert slower(result)["kernel/axpy/weighted_time_per_launch"] == pytest.approx(ratio, abs=0.06)


@pytest.mark.parametrize("slow_ns", [60_000, 90_000], ids=["more turns", "fewer"])
def test_a_fusion_hides_no_other_commit_and_is_not_blamed(cubisect, kernel_history, slow_ns):
    fused = ("fit", 70_000, {})
    loops = {0: [FIT, ("relu", 40_000, {}), FIND], 2: [fused, FIND], 5: [fused, ("find", slow_ns, {})]}
    commits = kernel_history({n: fixed_time(*loop) for n, loop in loops.items()})
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert [(one["commit"], one["metric"]) for one in result["culprits"]] == [
        (commits[5], "kernel/find/time_per_launch")
    ]
    assert [one["commit"] for one in result["excused"]] == [commits[2]]
    night = cubisect.json("sweep", f"{commits[0]}..{commits[-1]}", "--bisect", status=1)
    assert [one["commit"] for one in night["regressions"]] == [commits[5]]


@pytest.mark.parametrize(
    ("inside", "kind"),
    [("fit=200000,gap=200000 find=300000", "idle_time"), ("copy=200000 fit=200000 find=300000", "outside_time")],
)
def test_a_slower_range_counts_although_more_turns_are_done(compare, inside, kind):
    def loop(inside, inside_ns, outside_ns):
        turn = f"+step=1000 {inside} -step=1000 load=1000,gap={outside_ns} "
        return turn * (100_000_000 // (inside_ns + outside_ns))

    base, head = loop("fit=200000 find=300000", 500_000, 1_000_000), loop(inside, 700_000, 600_000)
    result, _ = compare(base, head, status=1, nvtx_range="step")
    assert slower(result) == {"range/step/span_per_opening": 1.398}
    before, after = reasons(result)[kind]
    assert list(reasons(result)) == ["launches", kind] and after - before == pytest.approx(200_000)


def test_a_bisect_across_a_gain_leaves_no_suspected_regression(cubisect, kernel_history):
    commits = kernel_history({0: fixed_time(FIT, FIND), 1: fixed_time(("fit", 40_000, {}), FIND)})
    assert cubisect.json("bisect", *commits[:2])["verdict"] == "no_change"
    [gain] = cubisect.json("changes", "--check")["changes"]
    assert gain["state"] == "confirmed" and all(moved["ratio"] < 1 for moved in gain["metrics"])
