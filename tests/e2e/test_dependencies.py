"""A search goes on into the submodules and pins that its culprit moves."""

import shutil
import subprocess

import pytest
from fake_gpu import kernels_command
from pinning import bump, inner_commits, inner_step, library, pin, sum_recipe
from support import cost_benchmark, cost_recipe

SLOWER = {"cost": 160}
SAME_INTERFACE = 'cmp interface "$1/interface"; '


def search(cubisect, good, *options):
    result = cubisect.json("bisect", good, "HEAD", *options)
    assert result["verdict"] == "found"
    return result["culprits"]


def move_submodule(repo, path, commit):
    repo.git("-C", path, "checkout", "-q", commit)
    return repo.commit()


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture
def pinned(repo, tmp_path):
    """Makes a library of nine commits, and a project whose second commit moves from its first to its last."""

    def make(changes, before=None, after=None, **keys):
        lib = library(tmp_path / "lib", 9, changes)
        commits = bump(repo, {"lib.pin": "v0"} | (before or {}), {"lib.pin": "v8"} | (after or {}))
        repo.recipe(sum_recipe("{lib}", **{"dependencies": [pin("lib")]} | keys))
        return lib, *commits

    return make


def test_a_submodule(repo, cubisect, tmp_path):
    lib = library(tmp_path / "lib", 9, {5: SLOWER})
    repo.git("submodule", "add", "-q", lib.path, "extern/my lib")
    repo.write({"cost": 100})
    good = move_submodule(repo, "extern/my lib", lib.commits[0])
    moved = move_submodule(repo, "extern/my lib", lib.commits[8])
    repo.recipe(sum_recipe("extern/my lib"))
    [culprit] = search(cubisect, good)
    assert (culprit["commit"], inner_commits(culprit)) == (moved, [inner_step("extern/my lib", lib, 5)])
    assert (culprit["ratio"], culprit["files"]) == (pytest.approx(1.3), ["cost", "notes/5"])
    assert cubisect.sql("SELECT commit_sha FROM inner_commits") == [(lib.commits[5],)]
    assert all(lib.commits[5][:8] in cubisect("report", "--format", form).stdout for form in ("markdown", "html"))
    assert {commit for (commit,) in cubisect.sql("SELECT commit_sha FROM results")} == {good, moved}


def test_a_nested_submodule(repo, cubisect, tmp_path):
    deep = library(tmp_path / "deep", 5, {2: SLOWER})
    modules = f'[submodule "deep"]\npath = deep\nurl = {deep.path}'
    lib = library(
        tmp_path / "lib", 5, {0: {".gitmodules": modules, "deep": (deep.commits[0],)}, 3: {"deep": (deep.commits[4],)}}
    )
    repo.git("submodule", "add", "-q", lib.path, "lib")
    repo.git("submodule", "update", "-q", "--init", "--recursive")
    repo.write({"cost": 100})
    good = move_submodule(repo, "lib", lib.commits[0])
    move_submodule(repo, "lib", lib.commits[4])
    repo.recipe(sum_recipe("lib/deep"))
    [culprit] = search(cubisect, good)
    assert inner_commits(culprit) == [inner_step("lib", lib, 3), inner_step("deep", deep, 2)]


def test_a_pin_of_a_pinned_dependency_and_its_hunk(repo, cubisect, tmp_path):
    deep = library(tmp_path / "deep", 5, {2: SLOWER})
    lib = library(tmp_path / "lib", 5, {0: {"deep.pin": "v0"}, 3: {"deep.pin": "v4"}})
    good, _ = bump(repo, {"lib.pin": "v0"}, {"lib.pin": "v4"})
    inner_pin = pin("deep", pin={"path": "{lib}/deep.pin", "regex": r"^(v\d+)$"})
    repo.recipe(sum_recipe("{lib}", "{deep}", dependencies=[pin("lib"), inner_pin]))
    result = cubisect.json("bisect", good, "HEAD", "--explain")
    assert [inner_commits(one) for one in result["culprits"]] == [
        [inner_step("lib", lib, 3), inner_step("deep", deep, 2)]
    ]
    [explained] = result["explanations"]
    assert (explained["commit"], [hunk["file"] for hunk in explained["hunks"]]) == (deep.commits[2], ["cost"])


def test_three_guilty_parts_add_up(repo, cubisect, tmp_path):
    deep = library(tmp_path / "deep", 3, {2: SLOWER})
    lib = library(tmp_path / "lib", 2, {0: {"deep.pin": "v0"}, 1: {"deep.pin": "v2", "cost": 140}})
    repo.git("submodule", "add", "-q", lib.path, "lib")
    repo.write({"cost": 100})
    good = move_submodule(repo, "lib", lib.commits[0])
    repo.write({"cost": 130})
    move_submodule(repo, "lib", lib.commits[1])
    inner_pin = pin("deep", pin={"path": "lib/deep.pin", "regex": r"(v\d+)"})
    repo.recipe(sum_recipe("lib", "{deep}", dependencies=[inner_pin]))
    result = cubisect.json("bisect", good, "HEAD", "--explain")
    assert [(inner_commits(one), one["ratio"]) for one in result["culprits"]] == [
        ([], pytest.approx(330 / 300)),
        ([inner_step("lib", lib, 1)], pytest.approx(370 / 330)),
        ([inner_step("lib", lib, 1), inner_step("deep", deep, 2)], pytest.approx(430 / 370)),
    ]
    assert cubisect.json("changes")["changes"][0]["metrics"][0]["ratio"] == pytest.approx(430 / 300)
    assert [one["recovers"] for one in result["explanations"]] == pytest.approx([1, 1, 1])


def test_a_gain_inside_is_set_against_the_loss(cubisect, pinned):
    lib, good, _ = pinned({2: {"cost": 300}, 6: {"cost": 200}})
    [culprit] = search(cubisect, good)
    assert (inner_commits(culprit), culprit["ratio"]) == ([inner_step("lib", lib, 2)], pytest.approx(2))
    assert cubisect.json("changes")["changes"][0]["metrics"][0]["ratio"] == pytest.approx(1.5)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_fetch_content_url_over_128_commits_takes_eight_more_builds(repo, cubisect, tmp_path):
    lists = "configure_file(cost ${CMAKE_BINARY_DIR}/cost COPYONLY)"
    lib = library(tmp_path / "lib", 129, {0: {"CMakeLists.txt": lists}, 77: SLOWER})
    project = """cmake_minimum_required(VERSION 3.20)
project(sample NONE)
include(FetchContent)
FetchContent_Declare(lib URL https://example.invalid/team/lib/archive/refs/tags/v{0}.tar.gz URL_MD5 {0:032})
FetchContent_MakeAvailable(lib)
"""
    good, moved = (repo.commit({"CMakeLists.txt": project.format(version)}) for version in (0, 128))
    options = ["-DFETCHCONTENT_FULLY_DISCONNECTED=ON", "-DFETCHCONTENT_SOURCE_DIR_LIB={lib}"]
    build = [{"name": "configure", "command": ["cmake", "-B", "{build}", *options]}]
    described = pin("lib", pin={"path": "CMakeLists.txt", "regex": r"/tags/(v\d+)\.tar"})
    repo.recipe(cost_recipe(build=build, dependencies=[described]))
    before = files_of(lib.path)
    result = cubisect.json("bisect", good, moved)
    assert [inner_commits(one) for one in result["culprits"]] == [[inner_step("lib", lib, 77)]]
    assert result["builds"] <= 2 + 8
    assert files_of(lib.path) == before


def test_two_bumps_in_one_commit(repo, cubisect, tmp_path):
    library(tmp_path / "one", 5, {})
    two = library(tmp_path / "two", 5, {3: SLOWER})
    good, _ = bump(repo, {"one.pin": "v0", "two.pin": "v0"}, {"one.pin": "v4", "two.pin": two.commits[4]})
    repo.recipe(sum_recipe("{one}", "{two}", dependencies=[pin("one"), pin("two")]))
    assert [inner_commits(culprit) for culprit in search(cubisect, good)] == [[inner_step("two", two, 3)]]


def test_a_bump_whose_own_edit_is_guilty(cubisect, pinned):
    _, good, moved = pinned({}, after=SLOWER)
    [culprit] = search(cubisect, good)
    assert (culprit["commit"], culprit.get("inner")) == (moved, None)
    assert "also moves lib from v0 to v8, but the cause is among its other edits" in culprit["remarks"][0]


def test_a_mixed_builds_figure_does_not_stand_under_a_commits_hash(cubisect, pinned):
    lib, good, _ = pinned({4: SLOWER}, after={"cost": 140})
    lines = [line.split() for line in cubisect("bisect", good, "HEAD").stdout.splitlines()]
    assert [lines[n - 1] for n, words in enumerate(lines) if words[:1] == ["cost"]] == [
        ["without", "that", "part", "with", "it"],
        [lib.commits[3][:8], lib.commits[4][:8]],
    ]


@pytest.mark.parametrize(("since", "named"), [(0, [7]), (4, [])])
def test_what_slows_only_the_old_codes_calls_is_not_blamed(repo, cubisect, pinned, since, named):
    changes = {0: {"old": 100}, 2: {"old": 300}, 7: {"new": 150}}
    changes[since] = changes.get(since, {}) | {"new": 100}
    lib, good, _ = pinned(changes, {"api": "old"}, {"api": "new"}, check='cp "$1/$(cat api)" "$1/cost"; ')
    [culprit] = search(cubisect, good)
    assert inner_commits(culprit) == [inner_step("lib", lib, index) for index in named]


def test_a_change_has_the_size_of_the_whole_bump(cubisect, pinned):
    _, good, _ = pinned({2: {"cost": 500}, 6: {"cost": 300}}, after={"cost": 200})
    assert len(search(cubisect, good)) == 2
    assert cubisect.json("changes")["changes"][0]["metrics"][0]["ratio"] == pytest.approx(500 / 200)


def test_a_search_that_is_cut_off_inside_goes_on_the_next_night_and_erases_nothing(repo, cubisect, tmp_path):
    lib = library(tmp_path / "lib", 5, {2: {"late": 1}, 3: SLOWER, 4: {"last": 1}})
    good = repo.commit({"cost": 100, "lib.pin": "v0"})
    hang = tmp_path / "hang"
    check = f'[ ! -e "{hang}" ] || [ ! -e "$1/late" ] || [ -e "$1/last" ] || sleep 4; '
    repo.recipe(sum_recipe("{lib}", check=check, dependencies=[pin("lib")]))
    night = ("sweep", "--new", "--check", "--bisect")
    cubisect(*night)
    repo.commit({"lib.pin": "v4"})
    hang.touch()
    cubisect.start(*night, "--max-time=4s").communicate()
    hang.unlink()
    cubisect.start(*night).communicate()
    found = [[inner_step("lib", lib, 3)]]
    assert [inner_commits(change) for change in cubisect.json("changes")["changes"]] == found
    hang.touch()
    shutil.rmtree(cubisect.work_dir)
    assert cubisect.json("bisect", good, "HEAD", "--max-time=4s", status=3)["verdict"] == "undecided"
    assert [inner_commits(change) for change in cubisect.json("changes")["changes"]] == found


def test_a_night_that_is_killed_while_it_searches_one_commit_goes_on(repo, cubisect, tmp_path):
    lib = library(tmp_path / "lib", 3, {1: SLOWER | {"inner": 1}, 2: {"inner": 0}})
    repo.commit({"cost": 100, "lib.pin": "v0"})
    # The step's parent is the guard, whose parent is cubisect.
    kill = f"""mkdir '{tmp_path}/killed' && kill -9 $(cut -d' ' -f4 /proc/$PPID/stat) && sleep 60"""
    check = f'if grep -q 1 "$1/inner"; then {kill} || true; fi; '
    repo.recipe(sum_recipe("{lib}", check=check, dependencies=[pin("lib")]))
    night = ("sweep", "--new", "--check", "--bisect")
    cubisect(*night)
    repo.commit({"lib.pin": "v2"})
    cubisect(*night, status=-9)
    cubisect(*night, status=1)
    [change] = cubisect.json("changes")["changes"]
    assert (inner_commits(change), change["note"]) == ([inner_step("lib", lib, 1)], "")


def test_the_new_code_is_held_where_only_that_builds(cubisect, pinned):
    check = '[ -e adapted ] || [ ! -e "$1/renamed" ]; '
    lib, good, _ = pinned({2: {"renamed": 1}, 6: SLOWER}, after={"adapted": 1}, check=check)
    assert [inner_commits(one) for one in search(cubisect, good)] == [[inner_step("lib", lib, 6)]]


@pytest.mark.parametrize("slower", [2, 7])
def test_an_interface_that_changes_midway(cubisect, pinned, slower):
    changes = {0: {"interface": 1}, 4: {"interface": 2}, slower: SLOWER}
    lib, good, _ = pinned(changes, {"interface": "1\n"}, {"interface": "2\n"}, check=SAME_INTERFACE)
    [culprit] = search(cubisect, good)
    assert (inner_commits(culprit), culprit["inner"]["range"]) == ([inner_step("lib", lib, slower)], None)
    assert cubisect.sql("SELECT * FROM failures") == []


def test_the_smallest_range_where_neither_side_builds(cubisect, pinned):
    changes = {0: {"interface": 1}, 3: {"interface": "between"}, 4: SLOWER, 5: {"interface": 2}}
    lib, good, _ = pinned(changes, {"interface": "1\n"}, {"interface": "2\n"}, check=SAME_INTERFACE)
    [culprit] = search(cubisect, good)
    assert culprit["inner"]["range"] == lib.commits[3:6]
    assert "cannot be told from its other edits" in culprit["remarks"][0]


def test_a_pin_that_goes_back_drops_a_gain(cubisect, pinned):
    lib, good, _ = pinned({6: {"cost": 50}}, {"lib.pin": "v8"}, {"lib.pin": "v1"})
    assert f'dropping lib {lib.commits[6][:8]} "Step 6"' in cubisect("bisect", good, "HEAD").stdout
    assert cubisect.json("changes")["changes"][0]["inner"]["dropped"]


def test_a_culprit_in_a_branch_that_the_dependency_merged(repo, cubisect, tmp_path):
    lib = library(tmp_path / "lib", 3, {})
    lib.git("checkout", "-q", "-b", "side", "v1")
    guilty = [lib.commit(files) for files in ({"a": 1}, SLOWER, {"b": 1})][1]
    lib.git("checkout", "-q", "main")
    lib.git("merge", "-q", "side")
    good, _ = bump(repo, {"lib.pin": "v0"}, {"lib.pin": lib.commit()})
    repo.recipe(sum_recipe("{lib}", dependencies=[pin("lib")]))
    [culprit] = search(cubisect, good)
    assert culprit["inner"]["commit"] == guilty and "with the merge" in culprit["remarks"][0]


def test_a_tag_that_has_moved_is_measured_again(cubisect, pinned):
    lib, _, moved = pinned({5: SLOWER})
    cubisect("sweep", moved)
    lib.git("tag", "-f", "v8", lib.commits[4])
    cubisect("sweep", moved)
    assert cubisect.sql("SELECT median FROM results WHERE metric = 'output/cost'") == [(200,)]


def test_paths_share_no_build_across_versions(cubisect, pinned):
    lib, good, _ = pinned({5: SLOWER}, paths=["cost"])
    assert [inner_commits(one) for one in search(cubisect, good)] == [[inner_step("lib", lib, 5)]]


def test_explain_goes_to_the_inner_hunk(cubisect, pinned):
    lib, _, moved = pinned({5: SLOWER})
    found = cubisect.json("explain", moved)
    assert (found["verdict"], found["commit"], found["recovers"]) == ("found", lib.commits[5], pytest.approx(1))
    assert [hunk["file"] for hunk in found["hunks"]] == ["cost"]
    lib.git("apply", found["patch_file"])
    assert (lib.path / "cost").read_text() == "100\n"


def test_a_night_names_the_inner_commit(repo, cubisect, tmp_path):
    lib = library(tmp_path / "lib", 5, {3: SLOWER})
    repo.commit({"cost": 100, "lib.pin": "v0"})
    repo.recipe(sum_recipe("{lib}", dependencies=[pin("lib")]))
    night = ("sweep", "--new", "--check", "--bisect", "--explain")
    cubisect(*night)
    repo.commit({"lib.pin": "v4"})
    result = cubisect.json(*night, status=1)
    assert [inner_commits(change) for change in result["regressions"]] == [[inner_step("lib", lib, 3)]]
    assert [one["commit"] for one in result["explanations"]] == [lib.commits[3]]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_compiler_guides_inside_a_dependency(repo, cubisect, tmp_path):
    weight = "__device__ inline float weight(float x) {{ return {}; }}"
    changes = {0: {"weight.cuh": weight.format("x * 3"), "kernels": "fit=100000"}}
    changes[21] = {"weight.cuh": weight.format("1. / x"), "kernels": "fit=130000"}
    lib = library(tmp_path / "lib", 65, changes)
    kernel = '#include "weight.cuh"\n__global__ void fit(float* out) { *out = weight(*out); }\n'
    good, moved = repo.commit({"fit.cu": kernel, "lib.pin": "v0"}), repo.commit({"lib.pin": "v64"})
    build = [{"name": "compile", "command": ["nvcc", "-cubin", "-I{lib}", "fit.cu", "-o", "{build}/fit.cubin"]}]
    benchmark = {"name": "gpu", "command": kernels_command("@{lib}/kernels"), "warmup": 0}
    repo.recipe(cost_recipe(build=build, benchmarks=[benchmark], dependencies=[pin("lib")]))
    result = cubisect.json("bisect", good, moved)
    assert ([inner_commits(one) for one in result["culprits"]], result["builds"]) == ([[inner_step("lib", lib, 21)]], 4)


def test_without_a_clone_it_says_how_to_get_one(repo, cubisect):
    url = "URL https://example.invalid/team/lib/archive/v{}.tar.gz"
    good, moved = bump(repo, {"lib.cmake": url.format(1)}, {"lib.cmake": url.format(2)} | SLOWER)
    described = {"name": "lib", "pin": {"path": "lib.cmake", "regex": r"archive/(\S+)\.tar"}}
    repo.recipe(cost_recipe(dependencies=[described]))
    [culprit] = search(cubisect, good)
    assert (culprit["commit"], culprit.get("inner")) == (moved, None)
    assert "git clone https://example.invalid/team/lib FOLDER" in culprit["remarks"][0]


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_copy_in_place_of_the_pinned_files_is_refused(repo, cubisect, tmp_path, is_relative):
    header = "int measure_weight(int hits, int tracks) {{ return {}; }}"
    library(tmp_path / "lib", 2, {n: {"lib/weight.h": header.format(n)} for n in range(2)})
    name = "bits/weight.h" if is_relative else "lib/weight.h"
    installed = tmp_path / "include" / name
    installed.parent.mkdir(parents=True)
    installed.write_text(header.format(7))
    good, moved = bump(repo, {"lib.pin": "v0", "a.c": f"#include <{name}>"}, {"lib.pin": "v1"})
    build = [{"name": "compile", "command": ["cc", "-E", f"-I{tmp_path}/include", "-I{lib}", "a.c"]}]
    benchmark = cost_benchmark(command=["echo", "cost 1"])
    repo.recipe(cost_recipe(build=build, benchmarks=[benchmark], dependencies=[pin("lib")]))
    said = cubisect("compare", good, moved, status=0 if is_relative else 2).stderr
    assert (f"used {installed}" in said) != is_relative


@pytest.mark.parametrize(
    ("files", "keys", "words"),
    [
        ({"lib.pin": "two words"}, {}, "matches nothing in lib.pin"),
        ({"lib.pin": None}, {}, "has no file lib.pin"),
        ({"lib.pin": "v1\nv2"}, {}, "several versions"),
        ({"lib.pin": "v9"}, {}, "fetch --tags"),
        ({"lib.pin": "main"}, {}, "a branch"),
        ({"lib.pin": "v1"}, {"repository": "notes"}, "git clone URL"),
        ({"lib.pin": "v1"}, {"name": "source"}, "cannot be a placeholder"),
        ({"lib.pin": "v1"}, {"pin": {"path": "lib.pin", "regex": "v1"}}, "exactly one group"),
        ({"lib.pin": "v1"}, {"pin": {"path": "{lib}/x", "regex": "(v1)"}}, "no folder of an earlier dependency"),
    ],
)
def test_bad_input_stops_before_any_build(repo, cubisect, tmp_path, files, keys, words):
    library(tmp_path / "lib", 2, {})
    good, between = bump(repo, {"lib.pin": "v0"}, files)
    repo.commit({"lib.pin": "v1"})
    repo.recipe(sum_recipe("{lib}", dependencies=[pin("lib") | keys]))
    for command in ("bisect", good, "HEAD"), ("compare", good, between), ("sweep", between), ("explain", between):
        assert words in cubisect(*command, status=2).stderr
    assert not (cubisect.work_dir / "slots").exists()


def test_a_search_over_values_checks_its_pin_too(repo, cubisect, pinned):
    pinned({}, after={"lib.pin": "v9"}, check="echo {speed}; ")
    assert "fetch --tags" in cubisect("bisect", "--over", "speed=1,2", status=2).stderr


def test_flags_check_resolves_every_pin(repo, cubisect, pinned):
    lib, good, moved = pinned({})
    pins = cubisect.json("flags check", f"{good}..{moved}")["pins"]
    assert pins == [{"dependency": "lib", "revision": "v8", "version": lib.commits[8], "commits": [moved]}]
    lacking = repo.commit({"lib.pin": "v9"})
    repo.commit()
    [fault] = cubisect.json("flags check", status=1)["faults"]
    assert (fault["kind"], fault["commit"]) == ("pin", lacking)


def test_a_shallow_clone_names_the_bump_and_the_cure(repo, cubisect, tmp_path):
    full = library(tmp_path / "full", 9, {5: SLOWER})
    subprocess.run(["git", "clone", "-q", "--depth=1", f"file://{full.path}", tmp_path / "lib"], check=True)
    subprocess.run(["git", "-C", tmp_path / "lib", "fetch", "-q", "--depth=1", "origin", "tag", "v0"], check=True)
    good, _ = bump(repo, {"lib.pin": "v0"}, {"lib.pin": "v8", "other": 1})
    repo.recipe(sum_recipe("{lib}", dependencies=[pin("lib")]))
    [culprit] = search(cubisect, good)
    assert "inner" not in culprit and "fetch --unshallow" in culprit["remarks"][0]
