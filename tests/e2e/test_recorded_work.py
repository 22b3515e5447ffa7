"""Verdicts on traces of tests/gpu/work, traccc and ggml, which were recorded on an H100 or H200."""

import lzma

import pytest
from fake_gpu import TRACES, kernels_command
from support import cost_recipe
from workloads import reasons, slower

REPLAY = ["sh", "-c", '[ -z "$CUBISECT_TRACE_DIR" ] || cp recorded "$CUBISECT_TRACE_DIR/0.trace"']


def unpacked(name):
    return lzma.decompress((TRACES / f"work/{name}.trace.xz").read_bytes())


@pytest.fixture
def compare(repo, cubisect):
    def run(names, status, **keys):
        for name in names:
            (repo.path / "recorded").write_bytes(unpacked(name))
            repo.commit()
        repo.recipe(cost_recipe(build=[], benchmarks=[{"name": "recorded", "command": REPLAY, "warmup": 0, **keys}]))
        return cubisect.json("compare", "main~1", "main", status=status)

    return run


@pytest.mark.parametrize(
    ("name", "metric", "reason"),
    [
        ("added-sync", "gpu/span", "idle_time"),
        ("host-half", "gpu/span", "idle_time"),
        ("small-shape", "kernel/merge_sort/shape/8_by_128/time_per_launch", "machine_code"),
        ("instances", "kernel/fit/instance/fit<false>(float%2A)/time_per_launch", "machine_code"),
        ("malloc-in-loop", "gpu/span", "memory_peak"),
        ("side-by-side-slower", "kernel/right/time", "same_machine_code"),
        ("side-by-side-lost", "gpu/busy", "overlap"),
    ],
)
def test_a_slowdown_is_named(compare, name, metric, reason):
    result = compare([f"{name}-0", f"{name}-1"], status=1)
    assert (metric, reason) in [(one["metric"], one["kind"]) for one in result["reasons"]]


@pytest.mark.parametrize("name", ["dependent-launch", "batched"])
def test_the_same_work_in_other_launches_is_no_slowdown(compare, name):
    assert compare([f"{name}-0", f"{name}-1"], status=0)["verdict"] == "same"


@pytest.mark.parametrize(
    "names", [["side-by-side-lost-1", "side-by-side-lost-0"], ["dependent-launch-0", "dependent-launch-1"]]
)
def test_a_bisect_blames_no_kernel_for_new_overlap(compare, cubisect, names):
    compare(names, status=0)
    assert cubisect.json("bisect", "main~1", "main")["verdict"] == "no_change"


TRACCC = {
    "event_marker": "ccl_kernel",
    "kernel_groups": [{"name": "Thrust::sort", "regex": "DeviceRadixSort|RadixSortScanBinsKernel|DeviceMergeSort"}],
}


def test_a_launch_bound_in_traccc_shows_among_cubs_waiting_kernels(compare):
    result = compare(["traccc-0", "traccc-1"], status=1, **TRACCC)
    kernels = {path: ratio for path, ratio in slower(result).items() if path.startswith("kernel/")}
    assert kernels == {"kernel/propagate_to_next_surface/time": pytest.approx(1.05, abs=0.01)}
    assert reasons(result)["registers"] == (128, 64)


def test_a_bisect_names_the_launch_bound_in_traccc(compare, cubisect, repo):
    compare(["traccc-0"] * 5 + ["traccc-1"] * 4, status=0, **TRACCC)
    [culprit] = cubisect.json("bisect", "main~8", "main")["culprits"]
    assert culprit["commit"] == repo.git("rev-parse", "main~3").strip()
    assert culprit["metric"] == "kernel/propagate_to_next_surface/time" and reasons(culprit)["occupancy"] == (25, 50)


def test_ggmls_fixed_time_is_judged_for_each_launch(compare):
    result = compare(["ggml-0", "ggml-1"], status=1)
    shapes = {path: ratio for path, ratio in slower(result).items() if "/shape/" in path}
    assert result["benchmarks"][0]["fixed_time"] and len(shapes) == 7
    # Its own timer gives 17.38 and 21.38 µs for this size.
    assert shapes["kernel/soft_max_f32/shape/20480_by_128/time_per_launch"] == pytest.approx(1.22, abs=0.02)


def test_cut_names_of_cubs_instances_keep_their_kernel(compare, cubisect):
    compare(["traccc-0", "traccc-1"], status=1, **TRACCC)
    text = cubisect("history", "kernel/Thrust::sort/instance/*/time", env={"COLUMNS": 80}).stdout
    assert "DeviceMergeSortP" in text and max(map(len, text.splitlines())) <= 80


def test_a_port_from_the_host_is_faster(compare):
    result = compare(["port-0", "port-1"], status=0)
    [kernels] = [one for one in result["moved"] if one["metric"] == "gpu/time"]
    assert (result["verdict"], kernels["verdict"]) == ("faster", "slower")


def test_halved_grids_make_no_shape_slower(compare):
    result = compare(["halved-grids-0", "halved-grids-1"], status=0)
    assert {one["metric"]: one["verdict"] for one in result["metrics"]} == {
        "gpu/time": "faster",
        "kernel/scale/time": "faster",
    }


def test_copies_at_the_edges_of_a_range_count(compare):
    result = compare(["range-edge-0", "range-edge-1"], status=1, nvtx_range="step")
    [span] = [one for one in result["metrics"] if one["verdict"] == "slower"]
    assert span["metric"] == "range/step/span" and span["ratio"] == pytest.approx(4.13, rel=0.15)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("malloc-in-loop", {"cudaMalloc", "cudaFree"}),
        ("added-sync", {"device_to_host", "cudaMemcpyAsync", "cudaStreamSynchronize"}),
    ],
)
def test_explain_names_the_calls_that_leave_the_card_idle(repo, cubisect, name, rows):
    for change in 0, 1:
        (repo.path / "kernels").write_bytes(unpacked(f"{name}-{change}"))
        (repo.path / "host").write_bytes(unpacked(f"{name}-{change}.host"))
        repo.commit()
    replay = [*REPLAY[:2], REPLAY[2].replace("recorded", '"${CUBISECT_COLLECT%%,*}"')]
    repo.recipe(cost_recipe(build=[], benchmarks=[{"name": "recorded", "command": replay, "warmup": 0}]))
    assert rows <= {row["name"] for row in cubisect.json("explain", "main", "--max-builds=0")["host"]}


def test_graphs_that_are_turned_off_ask_for_runs_without_the_probe(compare):
    [benchmark] = compare(["graphs-disabled-0", "graphs-disabled-1"], status=0)["benchmarks"]
    assert any("could not be taken without the probe" in remark for remark in benchmark["remarks"])


def test_tritons_autotuner_makes_no_kernel_slower(compare):
    result = compare(["fixed", "tuned"], status=1)
    assert not [one for one in result["metrics"] if one["verdict"] == "slower" and one["metric"].startswith("kernel/")]
    assert "warm_up" in [reason["kind"] for reason in result["reasons"]]


def test_a_range_covers_pytorchs_backward_pass(repo, cubisect):
    (repo.path / "recorded").write_bytes(unpacked("backward"))
    kernels = cubisect.json("profile", "--nvtx-range", "step", "--", *REPLAY)["kernels"]
    names = " ".join(kernel["full_name"] for kernel in kernels).lower()
    assert "backward" in names and "distribution" not in names


def test_launches_from_the_device_are_said_to_be_missing(repo, cubisect):
    (repo.path / "recorded").write_bytes(unpacked("device-launch"))
    assert "launcher launches graphs or kernels from the device" in cubisect("profile", "--", *REPLAY).stderr


@pytest.mark.parametrize("width", [80, 120])
def test_results_fit_the_terminal(cubisect, kernel_history, width):
    policy = "N3cub6detail10radix_sort10policy_hubI{}jjE10Policy1000E"
    names = [f"_Z29DeviceRadixSortOnesweepKernelI{policy.format(key)}Lb0EEvPi" for key in "fj"] + ["gemm_" + "f32" * 60]
    commits = kernel_history({n: " ".join(f"{name}={n + 1}0000,registers={32 << n}" for name in names) for n in (0, 1)})
    columns = {"COLUMNS": width}
    profile = cubisect("profile", "--", *kernels_command("@kernels"), env=columns).stdout
    labels = [line[: profile.index("launches")].strip() for line in profile.splitlines() if line.startswith("  ")]
    assert len(set(labels)) == 2 and "time" in profile.splitlines()[0]
    compared = cubisect("compare", *commits[:2], env=columns, status=1).stdout
    assert "/time" in compared.splitlines()[3]
    bisected = cubisect("bisect", *commits[:2], env=columns).stdout
    lines = [line for line in (profile + compared + bisected).splitlines() if "cubisect compare" not in line]
    assert max(map(len, lines)) <= width
    # These paths stay whole, to be copied into --metric.
    everything = cubisect("compare", *commits[:2], "--all", env=columns, status=1).stdout
    assert f"kernel/{names[-1]}/time\n" in everything
    assert not [line for line in everything.splitlines() if len(line) > width and " " in line]


def test_columns_line_up_behind_wide_characters(cubisect):
    rows = cubisect("profile", "--", *kernels_command("行列積=5000", "reduce=5000")).stdout.splitlines()[1:3]
    assert len({row.replace("行列積", "gemm__").index("5.000") for row in rows}) == 1


@pytest.mark.parametrize(("launches", "shape"), [(50, "8_by_256"), (5, "up_to_2048_threads")])
def test_a_name_that_is_cut_keeps_its_shape(cubisect, kernel_history, launches, shape):
    name = "propagate_to_the_next_surface_and_beyond"
    loop = f"{name}={{}},grid=8,launches={launches} {name}={{}},launches=4"
    commits = kernel_history({0: loop.format(200_000, 9_000_000), 1: loop.format(350_000, 7_000_000)})
    text = cubisect("compare", *commits[:2], env={"COLUMNS": 80}, status=1).stdout
    [row] = [line for line in text.splitlines() if "+75.0%" in line]
    assert row.startswith("prop") and f"/{shape}/time" in row and row.endswith("slower")
    assert max(map(len, text.splitlines())) <= 80


def test_shapes_of_kernels_with_like_names_are_told_apart(cubisect, kernel_history):
    names = [f"device_radix_sort_{key}_onesweep_policy_1000" for key in ("f32", "u64")]
    loop = " ".join(f"{name}={{0}},grid={grid},launches=50" for name in names for grid in (8, 16))
    commits = kernel_history({0: loop.format(20_000), 1: loop.format(35_000)})
    text = cubisect("compare", *commits[:2], env={"COLUMNS": 80}, status=1).stdout
    labels = [line.split()[0] for line in text.splitlines() if "_by_256" in line and "+75.0%" in line]
    assert len(set(labels)) == 4


@pytest.mark.parametrize("stem", ["reconstruct_tracks_with_a_combinatorial_kalman_filter", "größe_größe_größe_" * 3])
def test_stored_results_fit_the_terminal(cubisect, kernel_history, stem):
    names = [f"{stem}_{way}_over_all_seeds" for way in ("forward", "reverse")]
    loop = " ".join(f"{name}={{0}},grid=8,launches=20,code={{2}} {name}={{1}},launches=20,code={{2}}" for name in names)
    commits = kernel_history({0: loop.format(100_000, 1_000_000, 1), 1: loop.format(200_000, 800_000, 2)})
    columns = {"COLUMNS": 80}
    text = cubisect("compare", *commits[:2], env=columns, status=1).stdout
    for command in ["changes"], ["show", commits[1]], ["report"], ["history", "kernel/**"], ["history", "gpu/time"]:
        text += cubisect(*command, env=columns).stdout
    # The report's conclusion has the one whole path, on a line of its own.
    assert [" " in line for line in text.splitlines() if len(line) > 80] == [False]
    assert "\ufffd" not in text
    assert names[0] in cubisect("show", commits[1]).stdout
