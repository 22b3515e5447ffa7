"""A kernel that takes over the work of others is no slower for it, and hides no other commit's slowdown."""

import pytest

APART = "gemm=300000 relu=100000 norm=200000 " * 10
FUSED = "gemm=330000,code=2 norm=200000 " * 10
FUSED_FOR_NOTHING = "gemm=400000,code=2 norm=200000 " * 10
SIDE_BY_SIDE = "gemm=400000,gap=-400000 relu=400000,stream=8 norm=200000 " * 10
SLOWER_FUSED = FUSED.replace("330000", "380000")
NIGHTS = [["--check"], ["--bisect"], ["--bisect", "--tip"]]


@pytest.fixture
def merged(cubisect, repo, kernel_history):
    """Clears and tags a commit that launches `first`, and merges a branch with a commit for each of the others."""

    def make(first, *steps):
        start = kernel_history({0: first})[-1]
        repo.git("tag", "v1", start)
        cubisect("sweep", "--new", "--check")
        repo.git("switch", "-qc", "topic")
        commits = [repo.commit({"kernels": kernels}) for kernels in steps]
        repo.git("switch", "-q", "-")
        repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
        return commits

    return make


def kernel_sizes(change):
    return {
        one["metric"].split("/")[1]: round(one["ratio"], 3) for one in change["metrics"] if "kernel/" in one["metric"]
    }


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
def test_a_night_looks_into_a_merge_that_brings_it(cubisect, merged, options, slows):
    last = merged(APART, FUSED, SLOWER_FUSED if slows else FUSED + " ")[-1]
    night = cubisect.json("sweep", "--new", *options, status=int(slows))
    assert [last[:8] in one["note"] for one in night["regressions"]] == [True] * slows
    assert [one["commit"] for one in cubisect.json("bisect", "v1", "HEAD")["culprits"]] == [last] * slows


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
@pytest.mark.parametrize(
    ("steps", "sizes"),
    [
        ([FUSED, SLOWER_FUSED], {"gemm": 1.152}),
        ([FUSED, FUSED.replace("330000", "660000")], {"gemm": 2}),
        ([FUSED, FUSED.replace("200000", "220000")], {"norm": 1.1}),
        ([APART.replace("300000", "330000"), SIDE_BY_SIDE], {"gemm": 1.1}),
    ],
    ids=["its kernel", "by more than it gains", "another kernel", "before new overlap"],
)
def test_a_merge_is_sized_without_it(cubisect, repo, merged, steps, sizes, options):
    merged(APART, *steps)
    [merge] = cubisect.json("sweep", "--new", *options, status=1)["regressions"]
    assert kernel_sizes(merge) == sizes
    assert "kernel/gemm/time" in [
        one.get("metric", merge["metrics"][0]["metric"]) for one in merge["reasons"] if one["kind"] == "excused"
    ]
    cubisect("changes", "accept", merge["id"], "--note=known")
    repo.commit()
    assert not cubisect.json("sweep", "--new", *options)["regressions"]


@pytest.mark.parametrize(
    "command", [["compare"], ["compare", "--kernel=gemm"], ["bisect"], ["bisect", "--kernel=gemm"]], ids=" ".join
)
def test_no_command_spoils_what_a_night_found_in_a_merge(cubisect, merged, command):
    merged(APART, FUSED, SLOWER_FUSED)
    cubisect("sweep", "--new", "--bisect", status=1)
    cubisect(*command, "HEAD^", "HEAD", status=int(command == ["compare", "--kernel=gemm"]))
    [merge] = cubisect.json("changes", "--check", status=1)["changes"]
    assert kernel_sizes(merge) == {"gemm": 1.152}


@pytest.mark.parametrize("head", [FUSED, SIDE_BY_SIDE], ids=["fusion", "overlap"])
@pytest.mark.parametrize(("command", "status"), [("compare", 1), ("bisect", 0)])
def test_asking_for_the_kernel_turns_no_night_red(cubisect, repo, kernel_history, head, command, status):
    kernel_history({0: APART})
    cubisect("sweep", "--new", "--check")
    repo.commit({"kernels": head})
    cubisect(command, "HEAD^", "HEAD", "--kernel=gemm", status=status)
    for _ in range(2):
        assert not cubisect.json("sweep", "--new", "--check")["regressions"]
        repo.commit()


@pytest.mark.parametrize(("back", "state"), [(APART, "fixed"), (APART.replace("300000", "345000"), "confirmed")])
@pytest.mark.parametrize("options", NIGHTS, ids=" ".join)
def test_a_revert_fixes_a_slowdown_only_if_it_takes_that_back_too(cubisect, repo, merged, back, state, options):
    merged(APART, FUSED, SLOWER_FUSED)
    [merge] = cubisect.json("sweep", "--new", "--check", status=1)["regressions"]
    repo.commit({"kernels": back})
    cubisect("sweep", "--new", *options, status=1)
    assert [one["state"] for one in cubisect.json("changes")["changes"] if one["id"] == merge["id"]] == [state]
