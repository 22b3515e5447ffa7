"""Sides that launch otherwise, overlap, or warm up: each is compared like with like."""

import pytest
from support import cost_benchmark, cost_recipe
from workloads import FIND, FIT, fixed_time, reasons, slower


def test_a_small_shape_shows_although_a_large_one_got_faster(cubisect, kernel_history):
    sizes = "sort={},grid=8,launches=50 sort={},launches=4"
    commits = kernel_history({0: sizes.format(20_000, 2_000_000), 5: sizes.format(35_000, 1_800_000)})
    result = cubisect.json("bisect", commits[0], commits[-1])
    [culprit] = result["culprits"]
    assert (result["verdict"], culprit["commit"]) == ("found", commits[5])
    assert (culprit["metric"], culprit["ratio"]) == ("kernel/sort/shape/8_by_256/time_per_launch", pytest.approx(1.75))
    assert "made each launch of sort (8_by_256) 75.0% slower" in cubisect("bisect", *commits[4:6]).stdout


def test_a_slower_instance_shows_although_another_got_faster(cubisect, kernel_history):
    both = "_Z4gemmIfEvPT_={},registers={},launches=9 _Z4gemmIdEvPT_={},registers={},launches=9"
    commits = kernel_history({0: both.format(200_000, 32, 400_000, 64), 5: both.format(280_000, 96, 300_000, 48)})
    [culprit] = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["ratio"]) == (commits[5], pytest.approx(1.4))
    assert reasons(culprit)["registers"] == (32, 96)
    assert "made each launch of gemm<float>(float*) 40.0% slower" in cubisect("bisect", *commits[4:6]).stdout


@pytest.mark.parametrize(("grid", "double_ns", "metric"), [(8, 300_000, "/shape/8_by_256/"), (1024, 400_000, "/time")])
def test_an_instance_does_not_repeat_its_shape_or_kernel(compare, grid, double_ns, metric):
    both = f"_Z4gemmIfEvPT_={{}},grid={grid},launches=9 _Z4gemmIdEvPT_={{}},launches=9"
    result, _ = compare(both.format(200_000, 400_000), both.format(280_000, double_ns), status=1)
    [path] = [path for path in slower(result) if path.startswith("kernel/")]
    assert path.startswith("kernel/gemm" + metric)


def test_lambdas_that_get_new_numbers_are_not_set_against_each_other(compare):
    def lambdas(*times):
        return " ".join(f"_Z6launchIZ4mainEUlvE{n - 1 if n else ''}_EvT_={ns}" for n, ns in enumerate(times))

    result, _ = compare(lambdas(900_000, 100_000), lambdas(1000, 900_000, 100_000))
    assert result["verdict"] == "same" and any("/instance/" in one["metric"] for one in result["moved"])


def test_the_reasons_of_a_shape_are_not_those_of_another(compare):
    loop = "sort=20000,grid=8,launches=50,code={} sort=400000,grid={},launches={},code={}"
    head = loop.format(2, 2048, 16, 2).replace("20000,", "35000,").replace("400000", "100000")
    result, _ = compare(loop.format(1, 4096, 8, 1), head, status=1)
    assert list(slower(result)) == ["kernel/sort/shape/8_by_256/time_per_launch"]
    assert list(reasons(result)) == ["machine_code"]


def test_a_shape_that_becomes_the_heaviest_is_no_change_of_the_launch(compare):
    loop = "sort={0},grid=8,block=64,launches=50,code={1} sort=200000,shared=40000,launches=10,code={1}"
    result, _ = compare(loop.format(20_000, 1), loop.format(90_000, 2), status=1)
    assert [one["kind"] for one in result["reasons"] if one["metric"].startswith("kernel/")] == ["machine_code"]


@pytest.mark.parametrize(
    ("base", "head", "shapes"),
    [
        ("", "sort=1500000,grid=8,launches=20", ("", "8_by_256")),
        ("sort=50000,grid=8,launches=20", "sort=500000,grid=2,block=1024,launches=20", ("8_by_256", "2_by_1024")),
        ("sort=100,grid=8,launches=20", "sort=500000,grid=8,launches=20", None),
    ],
    ids=["added", "replaced", "too light to be listed"],
)
def test_the_shapes_of_one_side_are_a_reason(compare, base, head, shapes):
    result, _ = compare(*(f"sort=1000000,launches=20 {more}" for more in (base, head)), status=1)
    assert reasons(result).get("shapes") == shapes and not {"grid", "block"} & set(reasons(result))


def sizes(shift=0, gain=1.0, launches=10, small=20_000):
    """A kernel at sizes in powers of two, whose grids a commit may halve, and at one that stays."""
    words = [f"axpy={int(gain * 100_000) << n},grid={512 << n >> shift},launches={launches}" for n in range(4)]
    return " ".join([*words, f"axpy={small},grid=2,launches={launches * 2}"])


@pytest.mark.parametrize("launches", [10, 2], ids=["exact", "pooled"])
@pytest.mark.parametrize("shift", [1, 2])
def test_a_shape_that_passes_to_another_size_is_not_set_against_itself(compare, shift, launches):
    result, text = compare(sizes(launches=launches), sizes(shift, 0.9, launches))
    assert result["verdict"] == "faster" and "shape/" not in text and "Grids differ" in text
    result, _ = compare(sizes(shift, 0.9, launches), sizes(launches=launches), status=1)
    assert not [one for one in result["metrics"] if "/shape/" in one["metric"] and one["verdict"] != "same"]


@pytest.mark.parametrize("head", [sizes(1, 0.9, small=30_000), sizes(0, 0.5, small=30_000) + " axpy=900000,grid=9999"])
def test_a_shape_that_keeps_its_place_is_watched_while_others_change(compare, head):
    assert slower(compare(sizes(), head, status=1)[0]) == {"kernel/axpy/shape/2_by_256/time_per_launch": 1.5}


def test_sizes_that_leave_a_capped_grid_displace_the_shapes_below(compare):
    def capped(shift, gain):
        return " ".join(f"axpy={gain << n},grid={min(1024, 128 << n >> shift)},launches=10" for n in range(6))

    assert compare(capped(0, 50_000), capped(1, 45_000))[0]["verdict"] == "faster"


def test_stored_results_pair_shapes_as_a_comparison_does(cubisect, kernel_history):
    commits = kernel_history({0: sizes(), 2: sizes(1, 0.9)})
    cubisect("compare", commits[0], commits[3])
    night = cubisect.json("sweep", f"{commits[0]}..{commits[3]}", "--check")
    assert not night["regressions"] and "shape/" not in cubisect("changes").stdout


def test_grids_that_vary_with_the_data_are_pooled(compare):
    def kernels(small):
        return " ".join(f"fit={small},grid={33 + n} fit={200_000 - small},grid={5000 + n}" for n in range(30))

    result, _ = compare(kernels(20_000), kernels(30_000), status=1)
    assert slower(result) == {"kernel/fit/shape/up_to_16384_threads/time_per_launch": 1.5}


@pytest.mark.parametrize(
    "head",
    [
        "fit=1600000,launches=50",
        "fit=100000,launches=800",
        "fit=2758620,launches=29",  # In sevens, with one left over.
        "fit=551724,launches=145,grid=1412",
        "fit=800000,launches=100,vary=1,grid=2048",
    ],
)
def test_batching_or_splitting_at_equal_time_is_the_same(compare, head):
    result, text = compare("fit=400000,launches=200", head)
    assert result["verdict"] == "same" and not result["benchmarks"][0]["fixed_time"]
    assert text.startswith("Launch counts differ: fit 200 to ")


def test_a_milder_cold_launch_does_not_slow_the_steady_state(compare):
    result, _ = compare("fit=1000000,launches=3 fit=100000,launches=30", "fit=280000,launches=3 fit=100000,launches=30")
    assert not slower(result)


def test_a_tuner_may_keep_its_grid(compare):
    trials = "mm={},block=64,launches=5 mm=50000,block=128,launches=5"
    trials += " mm=70000,block=256,launches=5 mm=50000,block=128,launches=20"
    result, text = compare(trials.format(90_000), trials.format(400_000), status=1)
    assert list(slower(result)) == ["gpu/time"] and "Tuning or warm-up" in text


def test_more_turns_of_a_solver_are_slower(compare):
    result, _ = compare("fit=200000,launches=200,vary=1", "fit=200000,launches=227,vary=1", status=1)
    assert "kernel/fit/time" in slower(result)


def test_less_work_is_not_simply_faster(compare):
    result, text = compare("fit=200000,launches=20", "fit=200000,launches=10")
    assert {"metric": "kernel/fit/launches", "base": 20, "head": 10} in result["benchmarks"][0]["launch_changes"]
    assert text.splitlines()[1].endswith("but with fewer launches: check that it does the same work")


@pytest.mark.parametrize(
    ("base", "head", "fewer"),
    [
        ("fit=200000,launches=20", "fit=100000,launches=20,grid=512", "threads"),
        (fixed_time(FIT, FIND), fixed_time(FIT), "launches"),
        ("fit=200000,launches=20", "fit=100000,launches=20,grid=512,code=2", None),
    ],
    ids=["half the grid", "dropped from a fixed time", "other code"],
)
def test_other_signs_of_less_work(compare, base, head, fewer):
    result, text = compare(base, head)
    assert result["verdict"] == "faster" and (f"but with fewer {fewer}" in text if fewer else "but with" not in text)


def test_one_kernel_that_waits_hides_no_other(compare):
    event = "block_sort=560000,gap=-550000 partition=565000 propagate={} rest=2700000 "
    result, _ = compare(event.format(1_050_000) * 3, event.format(1_112_000) * 3, status=1)
    assert slower(result) == {"kernel/propagate/time": 1.059}
    [waiting] = [one for one in result["metrics"] if one["metric"] == "gpu/time"]
    assert waiting["base"] == 3 * (560_000 + 15_000 + 1_050_000 + 2_700_000)


def test_waiting_beside_another_stream_is_no_slowdown(compare):
    result, text = compare("fit=900000 send=100000,stream=8", "fit=900000,gap=-800000 send=900000,stream=8")
    assert result["verdict"] == "same" and "send 100.0 µs to 900.0 µs" in text


def test_side_by_side_the_slower_kernel_is_named(compare):
    both = "left=400000,gap=-400000 right={},stream=8"
    result, _ = compare(both.format(500_000), both.format(600_000), status=1)
    assert slower(result) == {"gpu/busy": 1.2, "kernel/right/time": 1.2}


def test_side_by_side_the_kernel_whose_code_changed_leads(cubisect, kernel_history):
    both = "left={0},gap=-{0} right={1},stream=8,code={2}"
    commits = kernel_history({0: both.format(500_000, 400_000, 1), 5: both.format(700_000, 520_000, 2)})
    assert cubisect.json("compare", *commits[4:6], status=1)["reasons"][0]["metric"] == "kernel/right/time"
    [culprit] = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["metric"]) == (commits[5], "kernel/right/time")
    assert [one["metrics"][0]["metric"] for one in cubisect.json("changes")["changes"]] == ["kernel/right/time"]


def test_lost_overlap_is_said(compare):
    result, text = compare("left=500000,gap=-500000 right=500000,stream=8", "left=400000 right=400000", status=1)
    assert slower(result) == {"gpu/busy": 1.6} and "overlap was lost" in text


def test_a_commit_that_adds_overlap_is_not_blamed_for_a_later_slowdown(cubisect, kernel_history):
    both = "left=990000,gap=-990000 right={},stream=8"
    commits = kernel_history({0: "left=500000 right=500000", 2: both.format(1_000_000), 5: both.format(1_300_000)})
    assert [one["commit"] for one in cubisect.json("bisect", commits[0], commits[-1])["culprits"]] == [commits[5]]


def test_a_gain_elsewhere_does_not_excuse_a_kernel_beside_another(compare):
    loop = "left={0},gap=-{0} right={0},stream=8 last={1}"
    result, _ = compare(loop.format(300_000, 300_000), loop.format(390_000, 200_000), status=1)
    assert slower(result) == {"kernel/left/time": 1.3, "kernel/right/time": 1.3}


def test_a_slowdown_elsewhere_is_not_laid_on_a_kernel_that_waits_beside_another(compare):
    base, head = (
        "fit=900000 send=100000,stream=8 last=300000",
        "fit=900000,gap=-800000 send=900000,stream=8 last=600000",
    )
    assert list(slower(compare(base, head, status=1)[0])) == ["gpu/busy", "kernel/last/time"]


def tuned(winner, steady=50_000):
    """As Triton tries three configurations, with a flush of the cache before each launch."""
    configurations = [f"add={{}},code={n},grid={1024 >> n},block={128 << n}" for n in range(3)]
    trials = "".join(f"fill=900000,grid=9999 {one.format(70_000)} " * 5 for one in configurations)
    return f"fill=20000 {trials} {configurations[winner].format(steady)},launches=20"


@pytest.mark.parametrize("winner", [0, 2])
def test_an_autotuner_is_no_slower_kernel(compare, winner):
    result, text = compare("fill=20000 add=50000,launches=20", tuned(winner), status=1)
    assert [metric for metric in slower(result) if metric.startswith("kernel/")] == []
    assert "warm_up" in reasons(result) and "Tuning or warm-up" in text and "`nvtx_range`" in text


@pytest.mark.parametrize(
    "start", ["add=900000,code=0,block=128,launches=2", tuned(0).rsplit(" ", 1)[0]], ids=["cold", "tuned"]
)
def test_a_fixed_time_shows_behind_a_warm_up(compare, start):
    loop = start + " add={},code=0,block=128,launches={},vary=3"
    result, _ = compare(loop.format(50_000, 800), loop.format(60_000, 667), status=1)
    assert slower(result)["kernel/add/steady_time_per_launch"] == 1.2


def test_a_tuned_kernel_is_judged_in_its_steady_state(cubisect, kernel_history):
    commits = kernel_history({0: "fill=20000 add=50000,launches=20", 2: tuned(0), 5: tuned(0, 60_000)})
    culprits = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert [(one["commit"], one["metric"]) for one in culprits] == [
        (commits[2], "gpu/time"),
        (commits[5], "kernel/add/steady_time"),
    ]


def test_a_program_that_goes_through_sizes_is_not_taken_for_a_tuner(compare):
    sizes = "add={},code=1,grid=64,launches=9 add=90000,code=2,grid=128,launches=9 add=90000,code=3,launches=9"
    result, text = compare(sizes.format(50_000), sizes.format(80_000), status=1)
    assert "kernel/add/time" in slower(result) and "Tuning" not in text


def test_a_cold_first_launch_is_no_slower_kernel(compare):
    result, text = compare("fit=50000,launches=40", "fit=900000 fit=50000,launches=39", status=1)
    assert list(slower(result)) == ["gpu/time"] and "Tuning or warm-up" in text


def test_all_before_the_first_event_is_left_out(compare):
    events = " marker=1000 work=50000" * 3
    result, _ = compare("tuning=100000" + events, "tuning=9000000" + events, event_marker="marker")
    assert result["verdict"] == "same"


@pytest.mark.parametrize(("spills", "kind"), [(0, "stack"), (12, "spills")])
def test_a_stack_frame_is_told_from_spills(compare, spills, kind):
    result, _ = compare("fit=50000", f"fit=60000,local=400,spills={spills}", status=1)
    assert {"stack", "spills"} & reasons(result).keys() == {kind} and reasons(result)[kind] == (0, 400)


@pytest.mark.parametrize("command", [["compare", "main~1", "main"], ["bisect", "main~1", "main"], ["sweep", "main"]])
def test_workload_text_that_differs_between_runs_is_an_error_in_the_recipe(repo, cubisect, command):
    repo.line(2, {0: {"cost": 100}, 1: {"cost": 200}})
    noisy = ["sh", "-c", 'echo "cost $(cat cost) seed $$"']
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=noisy, workload=r"seed (\d+)")]))
    assert "the workload differs between two runs of one commit" in cubisect(*command, status=2).stderr
