"""Work that moves to the card, or between its kernels, is no slowdown unless the program gets slower."""

import pytest
from fake_gpu import kernels_command
from support import cost_recipe
from workloads import reasons, slower

ON_THE_HOST = "fit=200000,gap=600000 copy=100000 " * 20 + "fit=200000"
PORTED = "fit=200000 sort=150000 " * 20 + "fit=200000"
MOVES = {
    "a port": (ON_THE_HOST, PORTED),
    "a port to a known kernel": (ON_THE_HOST, PORTED.replace("sort", "fit")),
    "a port that ends a kernel": ("fit=200000 pack=20000,gap=600000 " * 20 + "fit=200000", PORTED),
    "a memset": ("fit=200000 copy=100000 " * 20 + "fit=200000", "fit=230000,launches=21"),
    "a launch-bound fusion": ("a=40000,gap=80000 b=30000,gap=80000 " * 20, "a=90000,gap=80000 " * 20),
    "a kernel for a memset": (
        "fit=200000 copy=20000 " * 20 + "fit=200000",
        "fit=200000 fill=18000 " * 20 + "fit=200000",
    ),
    "one kernel for two": ("add=100000 mul=100000 fit=300000 " * 20, "add=100000,launches=2 fit=300000 " * 20),
}


@pytest.mark.parametrize("move", MOVES)
def test_no_command_blames(cubisect, kernel_history, move):
    commits = kernel_history(dict(zip((0, 3), MOVES[move], strict=True)))
    assert cubisect.json("compare", commits[0], commits[-1])["verdict"] == ("same" if " for " in move else "faster")
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert result["verdict"] == "no_change" and [one["commit"] for one in result["excused"]] == [commits[3]]


@pytest.mark.parametrize("options", [["--check"], ["--bisect"], ["--bisect", "--tip"]], ids=" ".join)
@pytest.mark.parametrize("move", MOVES)
def test_nights_stay_green(cubisect, repo, kernel_history, move, options):
    commits = kernel_history(dict(zip((0, 3), MOVES[move], strict=True)))
    repo.git("tag", "v1", commits[0])
    cubisect("sweep", commits[0])
    for start in [f"--cleared={commits[0]}"], []:
        assert not cubisect.json("sweep", "--new", *start, *options)["regressions"]
        repo.commit()
    cubisect("changes", "--check")


@pytest.mark.parametrize(
    ("head", "metric"),
    [
        (PORTED.replace("200000", "240000"), "kernel/fit/time"),
        (ON_THE_HOST.replace(",gap=600000", " check=100000,gap=500000"), "gpu/time"),
        (ON_THE_HOST.replace("200000", "240000").replace("600000", "0"), "kernel/fit/time"),
    ],
    ids=["a slower kernel beside it", "new work that saves no time", "a slower kernel and shorter gaps"],
)
def test_this_is_not_excused(compare, head, metric):
    assert metric in slower(compare(ON_THE_HOST, head, status=1)[0])


@pytest.mark.parametrize(
    "head", ["+step=1000 sort=100000 fit=900000 -step=1000 ", "+step=1000 fit=900000 sort=100000 -step=1000 "]
)
def test_a_port_at_the_edge_of_a_range_is_faster(cubisect, kernel_history, head):
    commits = kernel_history({0: "+step=800000 fit=900000 -step=1000 " * 9, 3: head * 9}, nvtx_range="step")
    assert cubisect.json("compare", commits[0], commits[-1])["verdict"] == "faster"
    assert cubisect.json("bisect", commits[0], commits[-1])["verdict"] == "no_change"


@pytest.mark.parametrize(
    ("head", "host_seconds", "verdict"),
    [
        ("sort=400000 fit=900000", 0, "faster"),
        ("fit=900000 copy=200000 sort=400000", 0, "faster"),
        ("sort=400000 fit=900000", 1, "slower"),
        ("fit=900000,launches=2", 0, "slower"),
        ("sort=400000 fit=1100000", 0, "slower"),
        ("sort=400000,gap=900000 fit=900000", 0, "slower"),
    ],
    ids=["at the start", "at the end", "nothing saved", "more launches", "a slower kernel", "a new wait"],
)
def test_wall_time_vouches_for_a_port_at_the_edge_of_the_run(repo, cubisect, head, host_seconds, verdict):
    commits = repo.line(4, {0: {"kernels": "fit=900000", "host": "1"}, 2: {"kernels": head, "host": str(host_seconds)}})
    command = ["sh", "-c", 'sleep $(cat host); exec "$@"', "sh", *kernels_command("@kernels")]
    repo.recipe(cost_recipe(build=[], benchmarks=[{"name": "gpu", "command": command, "warmup": 0}]))
    assert cubisect.json("compare", commits[0], commits[-1], status=int(verdict == "slower"))["verdict"] == verdict
    if head.startswith("sort=400000 ") and not host_seconds:
        culprits = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
        assert [one["metric"] for one in culprits] == ["kernel/fit/time"] * (verdict == "slower")


def test_the_copies_that_a_port_saves_excuse_no_other_kernel(compare):
    base, head = "fit=200000 copy=50000 wait=1,gap=600000 copy=50000 " * 9, "fit=280000 sort=100000 wait=1 " * 9
    result, _ = compare(base, head, status=1)
    assert slower(result)["kernel/fit/time"] == 1.4


def test_what_is_excused_is_said(compare):
    assert "the elapsed time decides: gpu/time 4.200 ms to 7.200 ms." in compare(ON_THE_HOST, PORTED)[1]


def test_a_port_beside_new_overlap_is_faster(compare):
    head = "a=220000,gap=-220000 b=220000,stream=8 c=300000 sort=200000 "
    assert compare("a=150000 b=150000 c=300000,gap=900000 " * 9, head * 9)[0]["verdict"] == "faster"


def test_an_instance_may_take_over_from_one_that_goes(compare):
    assert compare("_Z2ewIfEvPT_=200000 _Z2ewIdEvPT_=100000", "_Z2ewIfEvPT_=230000")[0]["verdict"] == "faster"


def test_an_instance_that_goes_excuses_only_its_own_time(compare):
    others = "_Z2ewIfEvPT_={} _Z2ewIiEvPT_={}"
    result, _ = compare(others.format(200_000, 400_000) + " _Z2ewIdEvPT_=20000", others.format(280_000, 300_000), 1)
    assert slower(result) == {"kernel/ew/instance/ew<float>(float%2A)/time_per_launch": 1.4}


def test_an_instance_that_is_replaced_excuses_nothing(compare):
    base, head = "_Z2ewIfEvPT_=100000 _Z2ewIdEvPT_=400000", "_Z2ewIfEvPT_=200000 _Z2ewIiEvPT_=250000"
    assert slower(compare(base, head, status=1)[0]) == {"kernel/ew/instance/ew<float>(float%2A)/time_per_launch": 2}


@pytest.mark.parametrize(("slowed_at", "verdict"), [(2, "no_change"), (5, "found")])
def test_a_bisect_excuses_an_instance_only_where_another_goes(cubisect, kernel_history, slowed_at, verdict):
    changes = {0: "_Z2ewIfEvPT_=200000 _Z2ewIdEvPT_=100000", 2: "_Z2ewIfEvPT_=200000"}
    commits = kernel_history(changes | {slowed_at: "_Z2ewIfEvPT_=260000"})
    result = cubisect.json("bisect", commits[0], commits[-1])
    [step] = result["culprits" if verdict == "found" else "excused"]
    assert (result["verdict"], step["commit"]) == (verdict, commits[slowed_at])


def test_a_kernel_that_is_renamed_and_slowed_is_followed(cubisect, kernel_history):
    commits = kernel_history({0: "find=100000 fit=900000", 1: "seek=112000,registers=64 fit=900000"})[:2]
    for options in [], ["--kernel", "seek"]:
        result = cubisect.json("compare", *commits, *options, status=1)
        assert slower(result) == {"kernel/seek/time": 1.12} and reasons(result)["registers"] == (32, 64)
        assert "seek is taken to be the former find." in result["benchmarks"][0]["remarks"]
    [named] = cubisect.json("compare", *commits, "--kernel", "find", status=3)["metrics"]
    assert named["verdict"] == "removed"


def test_a_gain_with_more_launches_is_not_said_to_have_fewer(compare):
    assert "but with other launches: check" in compare("fit=900000", "first=200000 second=200000")[1]


def test_a_faster_kernel_does_not_excuse_more_launches_of_another(compare):
    result, _ = compare("fit=900000 check=50000 " * 9, "fit=600000 check=50000,launches=2 " * 9, status=1)
    assert slower(result) == {"kernel/check/time": 2}


def test_one_kernel_for_two_is_excused_only_their_time(compare):
    base, head = MOVES["one kernel for two"]
    assert "kernel/add/time" in slower(compare(base, head.replace("100000", "110000"), status=1)[0])


@pytest.mark.parametrize("command", ["bisect", "sweep"])
def test_a_port_hides_no_later_slowdown_of_its_kernel(cubisect, kernel_history, command):
    commits = kernel_history({0: ON_THE_HOST, 2: PORTED, 5: PORTED.replace("150000", "250000")})
    if command == "bisect":
        found = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    else:
        cubisect("sweep", commits[0])
        found = cubisect.json("sweep", "--new", f"--cleared={commits[0]}", "--tip", "--bisect", status=1)["regressions"]
    assert [one["commit"] for one in found] == [commits[5]]


def test_explain_says_that_its_patch_may_drop_work(cubisect, kernel_history):
    commits = kernel_history({0: "a=200000 b=100000 c=100000 " * 9, 1: "a=260000 c=120000 " * 9})
    gone, also = cubisect.json("explain", commits[1])["remarks"][:2]
    assert gone.startswith("It no longer launches b.") and also.startswith("Also slower: c.")
