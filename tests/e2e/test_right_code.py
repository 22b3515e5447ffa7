"""Each side builds and runs its own commit's files, not installed ones or the checkout's, or the command refuses."""

import pathlib
import shutil
import subprocess

import pytest
from building import failures, shell_recipe
from own_code import (
    ARCHIVE,
    FROM_HEADER,
    MAIN,
    PROGRAM,
    commits_of,
    compared,
    install_library,
    library_recipe,
    shell_run,
)
from support import cost_benchmark, cost_recipe


def test_an_installed_library_yields_to_the_slots(repo, cubisect, library, installed):
    repo.recipe(library_recipe('--enable-new-dtags,-rpath,"$0"'))
    assert compared(cubisect, *library, env={"LD_LIBRARY_PATH": installed}) == (100, 200)
    said = cubisect("compare", *library, status=1, env={"LD_LIBRARY_PATH": installed, "OTHER": "1"}).stderr
    assert said.count(f"its own build/libcost.so in place of {installed}/libcost.so") == 1


SCALED = {"main.c": MAIN.replace("cost());", "cost() * @);"), "other.c": "int cost(void) { return 0; }"}


@pytest.mark.parametrize(
    "make_namesake",
    [
        'mkdir "$0/mock" && cc -shared other.c -o "$0/mock/libcost.so"',
        'cc -shared -Dcost=unrelated other.c -o "$0/libcost.so"',
        ': >"$0/libcost.so"',
        'cp "$OUT/fallback/libcost.so" "$0"',
        'install -s "$OUT/fallback/libcost.so" "$0"',
    ],
    ids=["a mock", "other functions", "empty", "staged", "staged and stripped"],
)
def test_it_does_not_yield_to_a_mere_namesake(repo, cubisect, installed, make_namesake):
    (installed / "fallback").mkdir()
    install_library(installed / "libcost.so")
    install_library(installed / "fallback/libcost.so", "int cost(void) { return 0; }")
    repo.recipe(shell_recipe(f'{make_namesake} && cc main.c -L"$OUT" -lcost -o "$0/main"', benchmarks=PROGRAM))
    env = {"OUT": installed, "LD_LIBRARY_PATH": installed}
    assert compared(cubisect, *commits_of(repo, SCALED), env=env) == (700, 1400)


def test_a_namesake_with_few_of_its_functions_is_refused_as_it_may_be_a_mock(repo, cubisect, installed):
    install_library(
        installed / "libcost.so", "".join(f"int cost{end}(void) {{ return 7; }}" for end in ["", *"abcdefghijk"])
    )
    build = 'cc -shared other.c -o "$0/libcost.so" && cc main.c -L"$OUT" -lcost -o "$0/main"'
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM))
    env = {"OUT": installed, "LD_LIBRARY_PATH": installed}
    assert f"used {installed}/libcost.so" in cubisect("compare", *commits_of(repo, SCALED), status=2, env=env).stderr


def test_one_that_cannot_be_made_to_yield_is_refused(repo, cubisect, library, installed):
    repo.recipe(library_recipe(f"--disable-new-dtags,-rpath,{installed}"))
    assert f"used {installed}/libcost.so" in cubisect("compare", *library, status=2).stderr
    assert not failures(cubisect)


@pytest.mark.parametrize(
    ("used", "own"),
    [("libcost.so.1", "libcost.so.2"), ("libcost.so", "libcost.so.1.3"), ("libcost-1.0.so", "libcost-1.1.so")],
)
def test_an_installed_library_of_another_version_is_refused(repo, cubisect, library, installed, used, own):
    install_library(installed / used)
    build = f'cc -shared -fPIC cost.c -o "$0/{own}" -Wl,-soname,{own} && cc main.c -o "$0/main" -l:{used}'
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM))
    env = {"LIBRARY_PATH": installed, "LD_LIBRARY_PATH": installed}
    assert f"used {installed}/{used}" in cubisect("compare", *library, status=2, env=env).stderr


@pytest.mark.parametrize("used", ["libcost.a", "libcost.so"])
def test_a_build_that_links_an_installed_library_for_its_archive_is_refused(repo, cubisect, library, tmp_path, used):
    (tmp_path / "lib").mkdir()
    install_library(tmp_path / "lib" / used)
    env = {"LIBRARY_PATH": tmp_path / "lib", "LD_LIBRARY_PATH": tmp_path / "lib"}
    repo.recipe(shell_recipe(ARCHIVE + "-lcost", benchmarks=PROGRAM))
    assert f"used {tmp_path}/lib/{used}" in cubisect("compare", *library, status=2, env=env).stderr
    repo.recipe(shell_recipe(ARCHIVE + '-L"$0" -lcost', benchmarks=PROGRAM))
    assert compared(cubisect, *library, env=env) == (100, 200)


def test_another_projects_library_may_have_the_same_name(repo, cubisect, library, installed):
    install_library(installed / "libcost.a", "int unrelated(void) { return 7; }")
    own_c = 'cc -shared -fPIC cost.c -o "$0/libc.so.0" && '
    repo.recipe(shell_recipe(f'{own_c}{ARCHIVE}"$0/libcost.a" {installed}/libcost.a', benchmarks=PROGRAM))
    assert compared(cubisect, *library) == (100, 200)


FINDS_HEADER = """cmake_minimum_required(VERSION 3.18)
project(p C)
find_path(DEP dep.h PATHS ${CMAKE_SOURCE_DIR}/include)
add_executable(main main.c)
target_include_directories(main PRIVATE ${DEP})
"""


@pytest.mark.parametrize("way", ["variable", "option", "find_path", "copied"])
def test_a_build_that_reads_an_installed_header_is_refused(repo, cubisect, installed, way):
    first = {"main.c": FROM_HEADER, "CMakeLists.txt": FINDS_HEADER, "include/dep.h": "#define COST 100\n"}
    commits = repo.line(3, {0: first, 2: {"include/dep.h": "#define COST 200\n"}})
    cost = 100 if way == "copied" else 7
    repo.write({installed / "dep.h": f"#define COST {cost}\n"})
    build = {
        "variable": 'cc main.c -o "$0/main"',
        "option": f'cc -I {installed} -Iinclude main.c -o "$0/main"',
        "find_path": f'cmake -S . -B "$0" -DCMAKE_PREFIX_PATH={installed} && cmake --build "$0"',
        "copied": 'cc main.c -o "$0/main" && cat include/dep.h > "$0/dep.h"',
    }[way]
    env = {"CPATH": installed} if way in ("variable", "copied") else {}
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM))
    for _ in range(2):
        assert f"used {installed}/dep.h" in cubisect("compare", *commits[1:], status=2, env=env).stderr
    assert compared(cubisect, *commits[:2], status=0, env=env) == (cost, cost)
    assert not failures(cubisect)
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM, inputs={"meant": str(installed)}))
    assert compared(cubisect, *commits[1:], status=0, env=env) == (cost, cost)


@pytest.mark.parametrize(
    ("own", "build", "run"),
    [
        ("include/dep.h", 'cc -E include/dep.h && cc main.c -o "$0/main" $OWN', '"$0/main"'),
        ("dep.h.in", 'cp dep.h.in "$0/dep.h" && cc main.c -o "$0/main" $OWN', '"$0/main"'),
        ("include/dep.h", "true", 'cc main.c -o "$0/main" $OWN && "$0/main"'),
    ],
    ids=["also read", "generated", "compiled in the run"],
)
def test_an_installed_header_that_no_commit_has_is_refused(repo, cubisect, installed, own, build, run):
    commits = commits_of(repo, {"main.c": FROM_HEADER, own: "#define COST @\n"})
    repo.write({installed / "include/dep.h": "#define COST 7\n"})
    env = {"CPATH": installed / "include"}
    for options in ("", '-Iinclude -I"$0"'):
        repo.recipe(shell_recipe(build.replace("$OWN", options), benchmarks=shell_run(run.replace("$OWN", options))))
        if not options:
            assert f"used {installed}/include/dep.h" in cubisect("compare", *commits, status=2, env=env).stderr
    assert compared(cubisect, *commits, env=env) == (100, 200)


CARRIES_HEADER = """cmake_minimum_required(VERSION 3.18)
project(p C)
add_subdirectory(external)
add_executable(main main.c)
if(NOT INSTALLED_DEP)
  target_include_directories(main SYSTEM PRIVATE external/dep-2)
endif()
"""


@pytest.mark.parametrize("folder", ["include", "include/dep3"])
def test_an_installed_header_that_hides_a_carried_one_is_refused(repo, cubisect, installed, folder):
    files = {
        "main.c": FROM_HEADER.replace("dep.h", "dep/dep.h"),
        "CMakeLists.txt": CARRIES_HEADER,
        "external/CMakeLists.txt": "",
        "external/dep-2/dep/dep.h": "#define COST @\n",
    }
    commits = commits_of(repo, files)
    repo.write({installed / folder / "dep/dep.h": "#define COST 7\n"})
    env = {"CPATH": installed / folder}
    build = 'cmake -S . -B "$0" -DINSTALLED_DEP=%s && cmake --build "$0"'
    repo.recipe(shell_recipe(build % "OFF", benchmarks=PROGRAM))
    assert f"used {installed}/{folder}/dep/dep.h" in cubisect("compare", *commits, status=2, env=env).stderr
    assert compared(cubisect, *commits) == (100, 200)
    repo.recipe(shell_recipe(build % "ON", benchmarks=PROGRAM))
    assert compared(cubisect, *commits, status=0, env=env) == (7, 7)


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("external/dep.h", "cc -isystem ."),
        ("linked/dep.h", "ln -s ../external src/linked && cc -isystem src"),
        ("dep.h", "cat external/dep.h && cc -isystem external"),
    ],
    ids=["from the root", "through a link", "also read, as a compiler cache does"],
)
def test_so_is_one_that_is_reached_in_another_way(repo, cubisect, installed, name, build):
    commits = commits_of(repo, {"src/main.c": FROM_HEADER.replace("dep.h", name), "external/dep.h": "#define COST @\n"})
    repo.write({installed / "include" / name: "#define COST 7\n"})
    repo.recipe(shell_recipe(f'{build} src/main.c -o "$0/main"', benchmarks=PROGRAM))
    refusal = cubisect("compare", *commits, status=2, env={"CPATH": installed / "include"}).stderr
    assert f"used {installed}/include/{name}" in refusal
    assert compared(cubisect, *commits) == (100, 200)


def test_relatives_of_installed_headers_stop_nothing(repo, cubisect, installed):
    configured = "#define HAVE_STDIO_H 1\n#define HAVE_MATH_H 1\n#define PACKAGE_VERSION %s\n"
    includes = "".join(f"#include <{name}.h>\n" for name in ("getopt", "config", "theirs/sum", "sum"))
    files = {
        "main.c": includes + FROM_HEADER,
        "compat/dep.h": "#include_next <dep.h>\n#undef COST\n#define COST @\n",
        "compat/sum.h": "int sum(int count); // @\n",
        "config.h.in": configured % "@",
        "win32/getopt.h": pathlib.Path("/usr/include/getopt.h").read_text() + "// @\n",
    }
    theirs = {"dep.h": "#define COST 7\n", "config.h": configured % 1, "theirs/sum.h": "int sum(int count);\n"}
    repo.write({installed / "include" / name: text for name, text in theirs.items()})
    repo.recipe(shell_recipe('cp config.h.in "$0/config.h" && cc -Icompat main.c -o "$0/main"', benchmarks=PROGRAM))
    assert compared(cubisect, *commits_of(repo, files), env={"CPATH": installed / "include"}) == (100, 200)


def test_headers_that_only_share_a_name_stop_nothing(repo, cubisect, installed):
    def files(n):
        return {
            "main.c": f"#include <config.h>\n#include <json.h>\n{MAIN}int cost(void) {{ return {n}; }}",
            "windows/config.h": f"// Free to use.\n#define CONFIG_H\n#define OUR_LIMIT {n}\n",
            "windows/stdio.h": f"int printf(const char*, ...);\n#define BUFSIZ {n}\n",
            "third_party/json.h": f"#define JSON_VERSION {n}\n",
        }

    repo.write({installed / "config.h": "// Free to use.\n#define CONFIG_H\n#define THEIR_LIMIT 1\n"})
    repo.write({installed / "json.h": files(100)["third_party/json.h"]})
    repo.recipe(shell_recipe('cc main.c -o "$0/main"', benchmarks=PROGRAM))
    assert compared(cubisect, repo.commit(files(100)), repo.commit(files(200)), env={"CPATH": installed}) == (100, 200)


@pytest.mark.parametrize(
    "script",
    [
        'cd "$(dirname "$0")" && cc -Iinclude main.c -o "$1/main"',
        'cc -I"$(dirname "$0")/include" main.c -o "$1/main"',
        'cd "$(dirname "$0")" && make && cp main "$1"',
    ],
)
def test_a_build_script_that_compiles_the_checkout_is_refused(repo, cubisect, script):
    files = {"main.c": FROM_HEADER, "Makefile": "main: main.c include/dep.h\n\tcc -Iinclude main.c -o main\n"}
    commits = [repo.commit(files | {"include/dep.h": f"#define COST {cost}\n"}) for cost in (100, 200)]
    subprocess.run(["make", "-C", repo.path], check=True)
    build = {"name": "compile", "command": ["sh", "{recipe_dir}/build.sh", "{build}"]}
    repo.recipe(cost_recipe(build=[build], benchmarks=PROGRAM))
    repo.write({"build.sh": script})
    assert f"used {repo.path}/" in cubisect("compare", *commits, status=2).stderr
    assert not failures(cubisect)
    repo.write({"build.sh": 'test -f "$(dirname "$0")/include/dep.h" && cc -Iinclude main.c -o "$1/main"'})
    assert compared(cubisect, *commits) == (100, 200)


@pytest.mark.parametrize(
    "keys",
    [
        {"command": ["cc", "-I", "{recipe_dir}/include", "main.c", "-o", "{build}/main"]},
        {"command": ["sh", "-c", "cc -I '{recipe_dir}/include' main.c -o '{build}/main'"]},
        {"command": ["sh", "-c", "CPATH='{recipe_dir}/include' cc main.c -o '{build}/main'"]},
        {"command": ["cc", "main.c", "-o", "{build}/main"], "env": {"CPATH": "{recipe_dir}/include"}},
    ],
)
def test_a_folder_to_search_allows_none_of_the_checkouts_headers(repo, cubisect, keys):
    commits = [repo.commit({"main.c": FROM_HEADER, "include/dep.h": f"#define COST {n}\n"}) for n in (100, 200)]
    repo.recipe(cost_recipe(build=[{"name": "compile", **keys}], benchmarks=PROGRAM))
    assert f"used {repo.path}/include/dep.h" in cubisect("compare", *commits, status=2).stderr


def test_the_checkout_may_give_a_build_only_part_of_its_code(repo, cubisect):
    commits = [
        repo.commit({"bench/main.c": f"{MAIN}// {n}", "cost.c": f"int cost(void) {{ return {n}; }}"})
        for n in (100, 200)
    ]
    repo.recipe(shell_recipe(f'cc "{repo.path}/bench/main.c" "{repo.path}/cost.c" -o "$0/main"', benchmarks=PROGRAM))
    assert f"used {repo.path}/" in cubisect("compare", *commits, status=2).stderr
    repo.recipe(shell_recipe(f'cc "{repo.path}/bench/main.c" cost.c -o "$0/main"', benchmarks=PROGRAM))
    assert compared(cubisect, *commits) == (100, 200)


def test_an_installed_program_yields_and_timed_runs_are_not_logged(repo, cubisect, installed, tmp_path):
    script = f'#!/bin/sh\necho "[$LD_PRELOAD]" >> "{tmp_path}/preloads"; echo cost %d\n'
    base, head = (repo.commit({"tool.in": script % cost}) for cost in (100, 200))
    repo.write({installed / "tool": script % 7})
    repo.recipe(shell_recipe('cp tool.in "$0/tool"', benchmarks=[cost_benchmark(command=["tool"])]))
    assert compared(cubisect, base, head, env={"PATH": f"{installed}:{cubisect.env['PATH']}"}) == (100, 200)
    preloads = (tmp_path / "preloads").read_text().splitlines()
    assert "[]" not in preloads[:4] and set(preloads[4:]) == {"[]"}


@pytest.mark.parametrize("step", ['cp cost "{0}/cost"', 'env -i /bin/cp cost "{0}/cost"'])
def test_a_fixed_place_that_both_builds_write_is_refused(repo, cubisect, installed, step):
    base, head = (repo.commit({"cost": cost}) for cost in (100, 200))
    run = cost_benchmark(command=["sed", "s/^/cost /", f"{installed}/cost"])
    repo.recipe(shell_recipe(step.format(installed), benchmarks=[run]))
    assert f"uses {installed}/cost, which the build of" in cubisect("compare", base, head, status=2).stderr


def test_builds_may_write_the_same_there(repo, cubisect, installed):
    base, head = repo.line(2, {0: {"cost": 100}})
    run = cost_benchmark(command=["sed", "s/^/cost /", f"{installed}/cost"])
    repo.recipe(shell_recipe(f'cp cost "{installed}"', benchmarks=[run]))
    assert compared(cubisect, base, head, status=0) == (100, 100)


def test_a_file_of_the_checkout_is_refused_unless_the_recipe_names_it(repo, cubisect, installed):
    script = '#!/bin/sh\necho cost $(cat "${1:-$(dirname "$0")/cost}")\n'
    base, head = (repo.commit({"cost": cost, "run.sh": script + f"# {cost}"}) for cost in (100, 200))
    shutil.copy(repo.path / "cost", installed)

    def use(*command):
        repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["{recipe_dir}/run.sh", *command])]))

    use()
    assert f"used {repo.path}/cost" in cubisect("compare", base, head, status=2).stderr
    use("{build}/cost")
    assert compared(cubisect, base, head) == (100, 200)
    use("{recipe_dir}/cost")
    assert compared(cubisect, base, head, status=0) == (200, 200)
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["sh", "-c", 'echo cost $(cat "$SHARE/cost")'])]))
    assert f"used {installed}/cost" in cubisect("compare", base, head, status=2, env={"SHARE": installed}).stderr


def test_what_cannot_be_seen_is_said_once(repo, cubisect):
    base, head = (repo.commit({"cost": cost}) for cost in (100, 200))
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(wrapper=["env", "-i", "PATH=/usr/bin:/bin"])]))
    assert cubisect("compare", base, head, status=1).stderr.count("cannot see all the files") == 1
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(wrapper=["env"])]))
    assert "cannot see" not in cubisect("compare", base, head, status=1).stderr


def test_a_sanitized_program_may_set_its_own_options(repo, cubisect):
    commits = [repo.commit({"main.c": MAIN + f"int cost(void) {{ return {n}; }}"}) for n in (100, 200)]
    benchmark = cost_benchmark(command=["env", "ASAN_OPTIONS=detect_leaks=0", "{build}/main"])
    repo.recipe(shell_recipe('cc -fsanitize=address main.c -o "$0/main"', benchmarks=[benchmark]))
    assert compared(cubisect, *commits) == (100, 200)
