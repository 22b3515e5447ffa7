"""An installed binary of the project's stands for all that it may have been made of."""

import subprocess

import pytest
from building import shell_recipe
from own_code import MAIN, PROGRAM, commits_of, compared, shell_run

API = "int start(void) { return 0; }\nint stop(void) { return 0; }\nint cost(void) { return %s; }\n"
HIDDEN = '__attribute__((visibility("hidden"))) int inner(void) { return @; }'
FOREIGN = "".join(f"int json_{letter}(void) {{ return 1; }}\n" for letter in "abcdefghijklmnopqrst")
LINKED = shell_recipe('cc main.c "$OUT/libtrack.so" -o "$0/main"', benchmarks=PROGRAM)
EITHER_WAY = pytest.mark.parametrize("strip", ["-s", ""], ids=["stripped", "with symbols"])


def install(repo, installed, arguments):
    env = {"OUT": installed}
    subprocess.run(f"cc -DTURNS=7 {arguments}".replace("$OUT", str(installed)), shell=True, cwd=repo.path, check=True)
    return env


def install_library(repo, installed, arguments):
    return install(repo, installed, f"-shared -fPIC {arguments} -o $OUT/libtrack.so")


@EITHER_WAY
@pytest.mark.parametrize(
    ("files", "more", "differs"),
    [
        ({"src/api.c": "int inner(void);" + API % "inner()", "src/inner.c": HIDDEN}, "", "src/inner.c"),
        ({"src/api.c": "extern int turns;" + API % "turns", "src/data.c": "int turns = @;"}, "", "src/data.c"),
        ({"src/api.c": '#include "body.h"', "src/body.h": API % "@"}, "", "src/body.h"),
        ({"src/api.c": API % "@", "third_party/json.c": FOREIGN}, "third_party/json.c", "src/api.c"),
        ({"src/api.c": API % "@"}, "$OUT/json.c", "src/api.c"),
        ({"src/api.c": API % "TURNS", "Makefile": "CFLAGS = -DTURNS=@"}, "", "Makefile"),
        ({"src/api.c": API % "TURNS", "cmake/options.cmake": "add_definitions(-DTURNS=@)"}, "", "cmake/options.cmake"),
        ({"src/fake_tracks.c": API % "@"}, "", "src/fake_tracks.c"),
    ],
    ids=["hidden", "data", "a header's functions", "carried code", "linked code", "Make", "CMake", "fake tracks"],
)
def test_a_change_to_any_part_of_it_is_refused(repo, cubisect, installed, strip, files, more, differs):
    commits = [*commits_of(repo, files | {"main.c": MAIN}), repo.commit({"README": "words", "main.c": MAIN + "\n"})]
    repo.write({installed / "json.c": FOREIGN})
    env = install_library(repo, installed, f"{strip} src/*.c {more}")
    repo.recipe(LINKED)
    said = cubisect("compare", *commits[:2], status=2, env=env).stderr
    assert f"used {installed}/libtrack.so" in said
    assert f"that differs: {differs}\n" in said
    base, head = compared(cubisect, *commits[1:], status=0, env=env)
    assert base == head


@EITHER_WAY
@pytest.mark.parametrize("moved", ["src/fitter.c", "lib/fit.c"])
@pytest.mark.parametrize("order", [1, -1])
def test_so_is_a_source_that_moved(repo, cubisect, installed, strip, moved, order):
    commits = [repo.commit({"main.c": MAIN, "src/fit.c": API % "100"})]
    env = install_library(repo, installed, f"{strip} src/fit.c")
    commits.append(repo.commit({"src/fit.c": None, moved: API % "200"}))
    repo.recipe(LINKED)
    assert f"used {installed}/libtrack.so" in cubisect("compare", *commits[::order], status=2, env=env).stderr


@pytest.mark.parametrize(
    "files",
    [{"api.c": '#include "body.h"', "body.h": API % "@"}, {"api.c": API % "@"} | {f"vendor/{n}.c": "" for n in "abc"}],
    ids=["a header's functions", "carried code"],
)
def test_a_program_is_known_likewise(repo, cubisect, installed, files):
    commits = commits_of(repo, files | {"main.c": MAIN, "vendor/json.c": FOREIGN})
    env = install(repo, installed, "*.c vendor/*.c -o $OUT/old")
    repo.recipe(shell_recipe("true", benchmarks=shell_run('"$OUT/old"')))
    assert f"used {installed}/old" in cubisect("compare", *commits, status=2, env=env).stderr


def test_a_backend_is_known_by_its_name_beside_one_that_ran(repo, cubisect, installed):
    commits = commits_of(repo, {"main.c": MAIN, "track.c": API % "@", "reference.c": API % "900"})
    env = install_library(repo, installed, "-s track.c")
    build = 'cc main.c reference.c -o "$0/check" && cc main.c "$OUT/libtrack.so" -o "$0/main"'
    repo.recipe(shell_recipe(build, benchmarks=shell_run('"$0/check" >&-; "$0/main"')))
    assert "which has the functions of track.c" in cubisect("compare", *commits, status=2, env=env).stderr


@pytest.mark.parametrize(
    ("unused", "arguments"),
    [("int cost(void) { return @; }", "-s $OUT/theirs.c $OUT/json.c"), (API % "@", "$OUT/theirs.c")],
    ids=["one function of many", "it names other sources"],
)
def test_another_projects_library_stops_nothing(repo, cubisect, installed, unused, arguments):
    commits = commits_of(repo, {"main.c": MAIN, "fallback.c": unused, "Makefile": "# @"})
    repo.write({installed / "theirs.c": API % "7", installed / "json.c": FOREIGN})
    repo.recipe(LINKED)
    assert compared(cubisect, *commits, status=0, env=install_library(repo, installed, arguments)) == (7, 7)


@pytest.mark.parametrize("name", ["make.inc", "Make.defs", "configure", "build.sh"])
def test_build_files_go_by_many_names(repo, cubisect, installed, name):
    commits = commits_of(repo, {"main.c": MAIN, "api.c": API % "TURNS", name: "TURNS=@"})
    repo.recipe(LINKED)
    env = install_library(repo, installed, "api.c")
    assert f"that differs: {name}\n" in cubisect("compare", *commits, status=2, env=env).stderr


def test_a_source_may_have_changed_its_language_since(repo, cubisect, installed):
    repo.write({installed / "api.c": API % "7"})
    commits = commits_of(repo, {"main.c": MAIN, "api.cu": API % "@"})
    repo.recipe(LINKED)
    env = install_library(repo, installed, "$OUT/api.c")
    assert "that differs: api.cu" in cubisect("compare", *commits, status=2, env=env).stderr


@pytest.mark.parametrize("arguments", ["-O2 -flto main.c api.c", "$OUT/unity_0.c -I."])
def test_a_program_whose_symbols_name_no_sources_is_known_by_its_texts(repo, cubisect, installed, arguments):
    commits = commits_of(repo, {"main.c": MAIN, "api.c": API % "@"})
    repo.write({installed / "unity_0.c": '#include "main.c"\n#include "api.c"'})
    env = install(repo, installed, f"{arguments} -o $OUT/old")
    # CMake too leaves an unrelated program in every slot.
    repo.write({installed / "probe.c": 'int puts(const char*); int main(void) { puts("which compiler"); }'})
    repo.recipe(shell_recipe('cc "$OUT/probe.c" -o "$0/probe"', benchmarks=shell_run('"$OUT/old"')))
    assert f"used {installed}/old" in cubisect("compare", *commits, status=2, env=env).stderr


@EITHER_WAY
@pytest.mark.parametrize(("folder", "more"), [("contrib/json", {}), ("lib/json", {"lib/json/LICENSE": "terms"})])
def test_a_bundled_package_stands_only_for_itself(repo, cubisect, installed, strip, folder, more):
    files = {"main.c": MAIN, f"{folder}/json.c": API % "7", "Makefile": "# @", "other_backend.c": "int turns = @;"}
    commits = [*commits_of(repo, files | more), repo.commit({f"{folder}/Makefile": "CFLAGS = -O0"})]
    env = install_library(repo, installed, f"{strip} {folder}/json.c")
    repo.recipe(LINKED)
    assert compared(cubisect, *commits[:2], status=0, env=env) == (7, 7)
    assert f"that differs: {folder}/Makefile" in cubisect("compare", *commits[1:], status=2, env=env).stderr


@pytest.mark.parametrize("change", [{"api.c": API % "200"}, {"Makefile": "CFLAGS = -O0"}], ids=["code", "options"])
def test_a_sweep_is_set_against_the_one_before(repo, cubisect, installed, change):
    repo.commit({"main.c": MAIN, "api.c": API % "100"})
    env = install_library(repo, installed, "api.c")
    repo.recipe(LINKED)
    cubisect("sweep", "HEAD", env=env)
    repo.commit({"README": "words"})
    cubisect("sweep", "HEAD", env=env)
    repo.commit(change)
    for _ in range(2):
        assert f"used {installed}/libtrack.so" in cubisect("sweep", "HEAD", status=2, env=env).stderr
    install_library(repo, installed, "api.c")
    cubisect("sweep", "HEAD", env=env)


def test_but_not_where_each_build_makes_the_binary_anew(repo, cubisect, installed):
    commits = commits_of(repo, {"main.c": MAIN, "api.c": API % "@"})
    repo.recipe(shell_recipe('cc -c api.c -o "$OUT/api.o" && cc main.c "$OUT/api.o" -o "$0/main"', benchmarks=PROGRAM))
    for commit in commits:
        cubisect("sweep", commit, env={"OUT": installed})
    assert compared(cubisect, *commits, env={"OUT": installed}) == (100, 200)
