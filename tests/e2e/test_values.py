"""`bisect --over`: an ordered list of values, at one commit or with no repository."""

import json
import shlex

import pytest
from fake_gpu import kernels_command
from machine_code import code_recipe, kernel, module, needs_cuda_tools, ptxas_figures
from support import cost_benchmark, cost_recipe

OVER = ("--over", "kit=12.1,12.4,12.6,13.0,13.1")


def kits(repo, costs, **keys):
    """The build copies the cost of the chosen kit, and fails for one that has none."""
    head = repo.commit({f"kit {name}": cost for name, cost in costs.items()})
    build = [{"name": "compile", "command": ["cp", "kit {kit}", "{build}/cost"]}]
    repo.recipe(cost_recipe(build=build, variables={"kit": "12.1"}, **keys))
    return head


def steps(entries):
    return [(one["previous_value"], one["value"]) for one in entries]


def test_the_value_is_named_stored_and_reported_outside_the_branch_s_series(repo, cubisect, tmp_path):
    head = kits(repo, {"12.1": 100, "12.4": 100, "12.6": 130, "13.0": 130, "13.1": 130})
    cubisect("sweep", "HEAD")
    series = cubisect.sql("SELECT * FROM results"), cubisect("history", "output/cost").stdout
    cubisect("bisect", "--over", "kit=12.1,13.1")

    result = cubisect.json("bisect", *OVER)
    (culprit,) = result["culprits"]
    assert steps([culprit]) == [("12.4", "12.6")] and culprit["commit"] == head
    assert culprit["ratio"] == pytest.approx(1.3) and result["ends"][0]["adds_up"] and result["builds"] <= 3
    assert (cubisect.sql("SELECT * FROM results"), cubisect("history", "output/cost").stdout) == series

    # The finer finding has taken the place of the one between the ends.
    (change,) = cubisect.json("changes", "--check", status=1)["changes"]
    assert steps([change]) == [("12.4", "12.6")] and change["state"] == "confirmed"
    assert cubisect.sql("SELECT * FROM value_changes") == [(change["id"], "kit", "12.6", "12.4")]
    for form in ("table", "markdown", "html", "junit"):
        assert "kit=12.6, after 12.4" in cubisect("report", "--format", form).stdout.replace("\\", "")
    cubisect("import", "cubisect", cubisect.db, "--db", tmp_path / "merged.db")
    assert cubisect.json("changes", "--db", tmp_path / "merged.db")["changes"] == [change]
    cubisect("changes", "accept", change["id"], "--note", "known")
    cubisect("changes", "--check")


def stored(cubisect):
    return [(one["previous_value"], one["value"], one["state"]) for one in cubisect.json("changes")["changes"]]


@pytest.mark.parametrize(("names", "first"), [("12345", "1,3"), ("qwert", "q,w,e,r,t")])
def test_one_step_stays_one_change(repo, cubisect, names, first):
    a, b, c, d, e = names
    kits(repo, {a: 100, b: 100, c: 200, d: 200, e: 200})
    cubisect("bisect", "--over", f"kit={first}")
    cubisect("changes", "accept", cubisect.json("changes")["changes"][0]["id"], "--note", "known")
    for values in ((b, c), (a, e), (b, d)):
        cubisect("bisect", "--over", "kit=" + ",".join(values))
    repo.commit({f"kit {e}": 400})
    cubisect("bisect", "--over", f"kit={a},{b},{c},{d}")
    assert stored(cubisect) == [(b, c, "accepted")]

    # A second step does not hide behind the first.
    cubisect("bisect", "--over", f"kit={a},{e}")
    assert sorted(stored(cubisect)) == sorted([(b, c, "accepted"), (a, e, "confirmed")])
    cubisect("bisect", "--over", f"kit={d},{e}")
    assert sorted(stored(cubisect)) == sorted([(b, c, "accepted"), (d, e, "confirmed")])


def test_a_step_is_dropped_only_once_its_own_values_agree(repo, cubisect):
    kits(repo, {1: 100, 2: 100, 3: 200, 4: 100})
    cubisect("bisect", "--over", "kit=1,2,3")
    cubisect("bisect", "--over", "kit=1,2,3,4")
    assert stored(cubisect) == [("2", "3", "confirmed")]
    repo.commit({"kit 3": 100, "kit 4": 200})
    cubisect("bisect", "--over", "kit=1,2,3,4")
    assert stored(cubisect) == [("3", "4", "confirmed")]
    cubisect("bisect", "--over", "kit=3,4", "HEAD~1")
    cubisect("changes", "--check", status=1)
    repo.commit({"kit 4": 100})
    cubisect("bisect", "--over", "kit=1,2,3,4")
    cubisect("changes", "--check")


def test_values_that_do_not_build_leave_a_range(repo, cubisect):
    kits(repo, {"12.1": 100, "12.4": 100, "13.0": 130, "13.1": 130})
    done = cubisect("bisect", *OVER, "--format", "json")
    result = json.loads(done.stdout)
    assert not result["culprits"] and [one["values"] for one in result["ranges"]] == [["12.6", "13.0"]]
    assert "failed with kit=12.6" in done.stderr
    (change,) = cubisect.json("changes")["changes"]
    assert steps([change]) == [("12.4", "13.0")] and change["note"] == "one of 2 values"
    assert cubisect.sql("SELECT * FROM failures") == []


def test_prebuilt_releases_need_no_repository(cubisect, tmp_path):
    cubisect.cwd = tmp_path / "releases"
    cubisect.cwd.mkdir()
    odd = "<b>2.0 it's"
    for name, words in {"1.0": "fit=1000,registers=128", "1.1": "fit=1000,registers=128"}.items():
        (cubisect.cwd / name).write_text(words)
    (cubisect.cwd / odd).write_text("fit=1500,registers=168")
    benchmark = {"name": "gpu", "command": kernels_command("@{recipe_dir}/{release}"), "warmup": 0}
    (cubisect.cwd / "cubisect.json").write_text(json.dumps(cost_recipe(build=[], benchmarks=[benchmark])))

    text = cubisect("bisect", "--over", f"release=1.0,1.1,{odd}").stdout
    assert f"release={odd} made fit 50.0% slower" in text
    assert ["registers", "128", "168"] in [line.split() for line in text.splitlines()]
    (culprit,) = cubisect.json(*shlex.split(text.split("Check it: cubisect ")[1]))["culprits"]
    assert steps([culprit]) == [("1.1", odd)] and culprit["commit"] is None
    report = cubisect.json("report")
    assert report["verdict"] == "regression" and steps(report["changes"]) == [("1.1", odd)]
    assert report["changes"][0]["commit"] is None
    page = cubisect("report", "--format", "html").stdout
    assert "&lt;b&gt;2.0" in page and "<b>2.0" not in page


def test_a_variable_of_the_matrix_is_searched_in_each_other_variant(repo, cubisect):
    repo.commit()
    benchmark = cost_benchmark(command=["sh", "-c", "echo cost $((100 + $0 / 3 * $1))", "{size}", "{slope}"])
    repo.recipe(cost_recipe(build=[], benchmarks=[benchmark], matrix={"size": [1, 2], "slope": [0, 50]}))
    result = cubisect.json("bisect", "--over", "size=1,2,3,4")
    assert [(one["variant"], one["value"]) for one in result["culprits"]] == [("slope=50", "3")]


@needs_cuda_tools
def test_machine_code_needs_no_gpu(repo, cubisect):
    repo.commit({"kernels.ptx": module(kernel("fit", 80))})
    recipe = code_recipe()
    recipe["build"][0]["command"] += ["-v", "-maxrregcount={limit}"]
    repo.recipe(recipe)
    result = cubisect.json("bisect", "--over", "limit=200,160,128,48", "--metric", "code/**/spills")
    (culprit,) = result["culprits"]
    assert steps([culprit]) == [("128", "48")]
    logs = [ptxas_figures(log.read_text()) for log in cubisect.work_dir.glob("logs/*/*assemble*")]
    assert culprit["head"] == max(log["sm_90", "fit"]["spills"] for log in logs) > 0


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--over kit=12.1", "only one value"),
        ("--over kit=12.1,12.4,12.1", 'repeats the value "12.1"'),
        ("--over kit=12.1,,12.4", "empty value"),
        ("--over 12.1,12.4", "NAME=A,B,C"),
        ("--over kti=1,2", "kit"),
        ("--over idle=1,2", "build and run the same"),
        ("--over kit=1,2 --set kit=3", "--set"),
        ("--over kit=1,2 HEAD HEAD", "one revision"),
        ("--over kit=1,2 --explain", "--explain"),
    ],
)
def test_a_list_that_cannot_be_searched(repo, cubisect, arguments, named):
    repo.commit()
    repo.recipe(
        cost_recipe(build=[{"name": "compile", "command": ["echo", "{kit}"]}], variables={"kit": "", "idle": ""})
    )
    assert named in cubisect("bisect", *arguments.split(), status=2).stderr
    assert not cubisect.db.exists() and not cubisect.work_dir.exists()
