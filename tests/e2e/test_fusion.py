"""A kernel that takes over the work of others is no slower for it, and hides no other commit's slowdown."""

import pytest

APART = "gemm=300000 relu=100000 norm=200000 " * 10
FUSED = "gemm=330000,code=2 norm=200000 " * 10
FUSED_FOR_NOTHING = "gemm=400000,code=2 norm=200000 " * 10
SIDE_BY_SIDE = "gemm=400000,gap=-400000 relu=400000,stream=8 norm=200000 " * 10
NIGHTS = [["--check"], ["--bisect"], ["--bisect", "--tip"]]


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (APART, FUSED, "faster"),
        (FUSED, APART, "slower"),
        (APART, FUSED_FOR_NOTHING, "same"),
        (FUSED_FOR_NOTHING, APART, "same"),
    ],
    ids=["fused", "split", "fused for nothing", "split for nothing"],
)
def test_the_total_decides(cubisect, kernel_history, base, head, verdict):
    commits = kernel_history({0: base, 1: head})[:2]
    status = int(verdict == "slower")
    result = cubisect.json("compare", *commits, status=status)
    assert result["verdict"] == verdict and "kernel/gemm/time" in [one["metric"] for one in result["moved"]]
    assert "the total decides: gemm" in " ".join(cubisect("compare", *commits, status=status).stdout.split())


def test_a_kernel_that_is_asked_for_is_judged_alone(cubisect, kernel_history):
    commits = kernel_history({0: APART, 3: FUSED})
    [culprit] = cubisect.json("bisect", commits[0], commits[-1], "--kernel=gemm")["culprits"]
    assert culprit["commit"] == commits[3]


@pytest.mark.parametrize("head", [FUSED, FUSED_FOR_NOTHING], ids=["a gain", "none"])
def test_a_bisect_does_not_blame_it(cubisect, kernel_history, head):
    commits = kernel_history({0: APART, 3: head})
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert result["verdict"] == "no_change" and [one["commit"] for one in result["excused"]] == [commits[3]]
    assert "That does not count" in cubisect("bisect", commits[0], commits[-1]).stdout


@pytest.mark.parametrize("options", NIGHTS, ids=" ".join)
@pytest.mark.parametrize("head", [FUSED, FUSED_FOR_NOTHING, SIDE_BY_SIDE], ids=["a gain", "none", "overlap"])
def test_nights_stay_green(cubisect, repo, kernel_history, head, options):
    commits = kernel_history({0: APART, 3: head})
    repo.git("tag", "v1", commits[0])
    cubisect("sweep", commits[0])
    for start in [f"--cleared={commits[0]}"], [], []:
        assert not cubisect.json("sweep", "--new", *start, *options)["regressions"]
        repo.commit()
    cubisect("changes", "--check")


LATER_SLOWDOWNS = pytest.mark.parametrize(
    "second", ["gemm=300000 norm=200000 " * 10, FUSED], ids=["after a removal", "after a fusion"]
)


@LATER_SLOWDOWNS
def test_a_bisect_finds_a_slowdown_that_it_makes_up_for(cubisect, kernel_history, second):
    commits = kernel_history({0: APART, 2: second, 5: "gemm=380000,code=3 norm=200000 " * 10})
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert (result["verdict"], [one["commit"] for one in result["culprits"]]) == ("found", [commits[5]])


@LATER_SLOWDOWNS
@pytest.mark.parametrize("options", NIGHTS, ids=" ".join)
def test_a_night_finds_a_slowdown_that_it_makes_up_for(cubisect, kernel_history, second, options):
    commits = kernel_history({0: APART, 2: second, 5: "gemm=380000,code=3 norm=200000 " * 10})
    cubisect("sweep", commits[0])
    night = cubisect.json("sweep", "--new", f"--cleared={commits[0]}", *options, status=1)
    assert [one["commit"] for one in night["regressions"]] == [commits[5]]


@pytest.mark.parametrize("options", NIGHTS, ids=" ".join)
@pytest.mark.parametrize("first", [FUSED, FUSED_FOR_NOTHING], ids=["a gain", "none"])
def test_a_night_takes_it_out_where_the_ends_do_not_show_it(cubisect, kernel_history, first, options):
    commits = kernel_history({0: APART, 2: first, 5: first.replace("norm=200000", "fast_norm=90000 scale=9000")})
    cubisect("sweep", commits[0])
    assert not cubisect.json("sweep", "--new", f"--cleared={commits[0]}", *options)["regressions"]
    cubisect("changes", "--check")


@pytest.mark.parametrize("options", NIGHTS, ids=" ".join)
@pytest.mark.parametrize("slows", [True, False], ids=["with a slowdown", "alone"])
def test_a_night_looks_into_a_merge_that_brings_it(cubisect, repo, kernel_history, options, slows):
    start = kernel_history({0: APART})[-1]
    cubisect("sweep", start)
    repo.git("switch", "-qc", "topic")
    repo.commit({"kernels": FUSED})
    last = repo.commit({"kernels": FUSED.replace("330000", "380000")} if slows else None)
    repo.git("switch", "-q", "-")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    night = cubisect.json("sweep", "--new", f"--cleared={start}", *options, status=int(slows))
    assert [last[:8] in one["note"] for one in night["regressions"]] == [True] * slows
    assert [one["commit"] for one in cubisect.json("bisect", start, "HEAD")["culprits"]] == [last] * slows


def test_creep_is_sized_without_it(cubisect, repo, kernel_history):
    steps = {n: FUSED.replace("330000", str(330_000 + 3300 * (n - 1))) for n in range(1, 8)}
    commits = kernel_history({0: APART, **steps})
    repo.git("tag", "v1", commits[0])
    for commit in commits[:2]:
        cubisect("sweep", "--new", commit, "--check")
    cubisect("sweep", f"{commits[1]}..{commits[-1]}")
    [creep] = cubisect.json("sweep", "--new", "--check", f"--cleared={commits[-2]}", status=1)["regressions"]
    assert "creep" in creep["note"] and creep["metrics"][0]["ratio"] == pytest.approx(1.06, abs=0.001)


def test_a_bisect_settles_what_a_sweep_suspected(cubisect, kernel_history):
    commits = kernel_history({0: APART, 3: FUSED})
    cubisect("sweep", f"{commits[0]}..{commits[-1]}")
    cubisect("changes", "--check", status=1)
    cubisect("bisect", commits[0], commits[-1])
    [change] = cubisect.json("changes", "--check")["changes"]
    assert (change["commit"], change["worse"]) == (commits[3], False)


@pytest.mark.parametrize("options", NIGHTS, ids=" ".join)
def test_a_merge_is_sized_without_it(cubisect, repo, kernel_history, options):
    start = kernel_history({0: APART})[-1]
    repo.git("tag", "v1", start)
    cubisect("sweep", start)
    repo.git("switch", "-qc", "topic")
    repo.commit({"kernels": FUSED})
    repo.commit({"kernels": FUSED.replace("330000", "380000")})
    repo.git("switch", "-q", "-")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    [merge] = cubisect.json("sweep", "--new", f"--cleared={start}", *options, status=1)["regressions"]
    sizes = {one["metric"]: one["ratio"] for one in merge["metrics"]}
    assert sizes["kernel/gemm/time"] == pytest.approx(380 / 330)
    cubisect("changes", "accept", merge["id"], "--note=known")
    repo.commit()
    assert not cubisect.json("sweep", "--new", *options)["regressions"]
