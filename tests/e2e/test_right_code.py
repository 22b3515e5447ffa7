"""Each side runs its own commit's code, built under the same conditions, or the command refuses."""

import compileall
import pathlib
import shutil
import subprocess
import sys

import pytest
from building import costs, failures, shell_recipe, sweep
from support import cost_benchmark, cost_recipe, wait_until

MAIN = '#include <stdio.h>\nint cost(void);\nint main(void) { printf("cost %d\\n", cost()); }\n'
FROM_HEADER = '#include <stdio.h>\n#include <dep.h>\nint main(void) { printf("cost %d\\n", COST); }\n'
PROGRAM = [cost_benchmark(command=["{build}/main"])]


def compared(cubisect, base, head, status=1, **options):
    (cost,) = cubisect.json("compare", base, head, "--metric", "output/cost", status=status, **options)["metrics"]
    return cost["base"], cost["head"]


@pytest.fixture
def installed(tmp_path):
    (tmp_path / "installed").mkdir()
    return tmp_path / "installed"


@pytest.fixture
def library(repo, installed):
    """Two commits of a shared library, and an installed third version."""
    commits = [repo.commit({"main.c": MAIN, "cost.c": f"int cost(void) {{ return {n}; }}"}) for n in (100, 200)]
    compile_it = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", installed / "libcost.so"]
    subprocess.run(compile_it, input=b"int cost(void) { return 7; }", check=True)
    return commits


def library_recipe(linker_options):
    build = 'cc -shared -fPIC cost.c -o "$0/libcost.so" && cc main.c -o "$0/main" -L"$0" -lcost -Wl,'
    return shell_recipe(build + linker_options, benchmarks=PROGRAM)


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


def install_library(path, code="int cost(void) { return 7; }"):
    compile_it = ["cc", "-fPIC", "-xc", "-", "-o"]
    if path.suffix == ".a":
        subprocess.run([*compile_it, path.with_suffix(".o"), "-c"], input=code.encode(), check=True)
        subprocess.run(["ar", "rcs", path, path.with_suffix(".o")], check=True)
    else:
        subprocess.run([*compile_it, path, "-shared", f"-Wl,-soname,{path.name}"], input=code.encode(), check=True)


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


ARCHIVE = 'cc -c cost.c -o "$0/cost.o" && ar rcs "$0/libcost.a" "$0/cost.o" && cc main.c -o "$0/main" '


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


def commits_of(repo, files):
    """Two commits, in which `@` is 100 and 200."""
    return [repo.commit({name: text.replace("@", cost) for name, text in files.items()}) for cost in ("100", "200")]


def shell_run(script):
    return [cost_benchmark(command=["sh", "-c", script, "{build}"])]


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


SPLIT = {"main.c": MAIN, "cost.c": '#include "dep.h"\nint cost(void) { return COST; }', "dep.h": "#define COST @\n"}
LINK = 'cc main.c "$OUT"/%s -o "$0/main"'


@pytest.mark.parametrize(
    ("earlier", "build", "run", "used"),
    [
        ('cc -c cost.c -o "$OUT/old.o"', LINK % "old.o", '"$0/main"', "old.o"),
        ('cc -c cost.c && ar rcs "$OUT/libold.a" cost.o', LINK % "libold.a", '"$0/main"', "libold.a"),
        ('cc -shared -fPIC cost.c -o "$OUT/libold.so"', LINK % "libold.so", '"$0/main"', "libold.so"),
        ('cc main.c cost.c -o "$OUT/old"', "true", '"$OUT/old"', "old"),
        ('cc main.c cost.c -o "$OUT/old"', '"$OUT/old" > "$0/text"', 'cat "$0/text"', "old"),
        ("true", 'test -e "$OUT/old.o" || cc -c cost.c -o "$OUT/old.o"; ' + LINK % "old.o", '"$0/main"', "old.o"),
        ("true", "true", 'test -e "$OUT/old" || cc main.c cost.c -o "$OUT/old"; "$OUT/old"', "old"),
    ],
    ids=["object", "archive", "library", "program", "generator", "kept by a build", "kept by a run"],
)
def test_a_binary_made_earlier_of_the_projects_sources_is_refused(repo, cubisect, earlier, build, run, used):
    commits = [*commits_of(repo, SPLIT), repo.commit({"README": "words"})]
    env = {"OUT": repo.path / "out"}
    env["OUT"].mkdir()
    subprocess.run(earlier, shell=True, cwd=repo.path, env=cubisect.env | env, check=True)
    repo.recipe(shell_recipe(build, benchmarks=shell_run(run)))
    assert compared(cubisect, *commits[1:], status=0, env=env) == (200, 200)
    assert f"used {repo.path}/out/{used}" in cubisect("compare", *commits[:2], status=2, env=env).stderr
    assert not failures(cubisect)


@pytest.mark.parametrize("script", ["old", "old >log; cat log", "sh run.sh", "old dep.h"])
def test_so_is_a_stripped_copy_of_the_slots_program(repo, cubisect, installed, script):
    commits = commits_of(repo, SPLIT | {"run.sh": "exec old"})
    subprocess.run(["cc", "-s", "main.c", "cost.c", "-o", installed / "old"], cwd=repo.path, check=True)
    env = {"PATH": f"{installed}:{cubisect.env['PATH']}"}
    build = 'cc main.c cost.c -o "$0/main"'
    benchmarks = shell_run(f'cd "{{source}}"; {script}')
    repo.recipe(shell_recipe(build, benchmarks=benchmarks))
    assert f"used {installed}/old" in cubisect("compare", *commits, status=2, env=env).stderr
    assert not failures(cubisect)
    repo.recipe(shell_recipe(build, benchmarks=benchmarks, inputs={"meant": str(installed)}))
    assert compared(cubisect, *commits, status=0, env=env) == (200, 200)


@pytest.mark.parametrize("build", ["true", 'cc -c cost.c -o "$0/cost.o"', 'cc -shared cost.c -o "$0/libother.so"'])
@pytest.mark.parametrize("script", ["old dep.h >log; cat log", "sh run.sh"])
def test_also_where_the_slot_has_no_program(repo, cubisect, installed, build, script):
    commits = [*commits_of(repo, SPLIT | {"run.sh": "exec old"}), repo.commit({"README": "words"})]
    subprocess.run(["cc", "-s", "main.c", "cost.c", "-o", installed / "old"], cwd=repo.path, check=True)
    env = {"PATH": f"{installed}:{cubisect.env['PATH']}"}
    benchmarks = shell_run(f'cd "{{source}}"; {script}')
    repo.recipe(shell_recipe(build, benchmarks=benchmarks))
    assert f"used {installed}/old" in cubisect("compare", *commits[:2], status=2, env=env).stderr
    assert compared(cubisect, *commits[1:], status=0, env=env) == (200, 200)
    repo.recipe(shell_recipe(build, benchmarks=benchmarks, inputs={"meant": str(installed)}))
    assert compared(cubisect, *commits[:2], status=0, env=env) == (200, 200)


@pytest.mark.parametrize(("build", "read"), [("true", "dep.h"), ('cp dep.h "$0/made"', '"$0/made"')])
def test_an_outside_interpreter_of_the_slots_files_stops_nothing(repo, cubisect, installed, build, read):
    shutil.copy(shutil.which("sed"), installed / "interpreter")
    run = f'cd "{{source}}"; "$OUT/interpreter" "s/.*COST/cost/" {read}'
    repo.recipe(shell_recipe(build, benchmarks=shell_run(run)))
    assert compared(cubisect, *commits_of(repo, SPLIT), env={"OUT": installed}) == (100, 200)


def test_nor_does_one_beside_a_program_that_was_made_for_each_commit(repo, cubisect, installed):
    shutil.copy(shutil.which("nice"), installed / "launcher")
    commits = commits_of(repo, SPLIT)
    for commit, cost in zip(commits, (100, 200), strict=True):
        repo.write({installed / "cost.c": f"int cost(void) {{ return {cost}; }}"})
        subprocess.run(["cc", "-s", repo.path / "main.c", "cost.c", "-o", commit], cwd=installed, check=True)
    repo.recipe(cost_recipe(build=[], benchmarks=shell_run('"$OUT/launcher" "$OUT/{commit}"')))
    assert compared(cubisect, *commits, env={"OUT": installed}) == (100, 200)


SHARED = 'cc -shared -fPIC cost.c -o "$0/%s"'
STATIC = 'cc %s -c cost.c -o "$0/cost.o" && gcc-ar rcsD "$0/libcost_d.a" "$0/cost.o"'


def install_stripped(path):
    install_library(path)
    subprocess.run(["strip", "--strip-unneeded", path], check=True)
    return {"LIBRARY_PATH": path.parent, "LD_LIBRARY_PATH": path.parent, "OUT": path.parent}


@pytest.mark.parametrize(
    ("own", "used"),
    [
        (SHARED % "libcost_d.so", "libcost.so"),
        (SHARED % "libcost_d.so", "libcost.a"),
        (SHARED % "cost_d.so", "cost.so"),
        (STATIC % "", "libcost.a"),
        (STATIC % "-flto", "libcost.so"),
        (STATIC % "-fvisibility=hidden", "libcost.so"),
        (STATIC.replace("rcsD", "rcsDT") % "", "libcost.so"),
    ],
    ids=["shared", "an installed archive", "a plugin", "archives", "link-time optimisation", "hidden", "thin"],
)
def test_so_is_a_stripped_copy_of_its_library_under_another_name(repo, cubisect, library, installed, own, used):
    env = install_stripped(installed / used)
    build = f'{own} && cc main.c -l:{used} -o "$0/main"'
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM))
    assert f"used {installed}/{used}" in cubisect("compare", *library, status=2, env=env).stderr
    assert not failures(cubisect)
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM, inputs={"meant": str(installed)}))
    assert compared(cubisect, *library, status=0, env=env) == (7, 7)


def test_also_where_a_self_test_uses_the_slots(repo, cubisect, library, installed):
    env = install_stripped(installed / "libcost.so")
    link = ' && cc main.c "$0/libcost_d.so" -o "$0/check" && cc main.c -lcost -o "$0/main"'
    repo.recipe(shell_recipe(SHARED % "libcost_d.so" + link, benchmarks=shell_run('"$0/check" >&-; "$0/main"')))
    assert f"used {installed}/libcost.so" in cubisect("compare", *library, status=2, env=env).stderr


@pytest.mark.parametrize(
    ("own", "copy"),
    [(SHARED % "libcost.so", "cp"), (SHARED % "libcost.so", "install -s"), ("true", "cp")],
    ids=["as it is", "stripped on the way", "with none of its own"],
)
def test_so_is_an_installed_library_that_the_build_copies_into_the_slot(repo, cubisect, library, installed, own, copy):
    if own == "true":
        subprocess.run(["cc", "-shared", "-fPIC", "cost.c", "-o", installed / "libcost.so"], cwd=repo.path, check=True)
    stage = f' && mkdir -p "$0/lib" && {copy} "$OUT"/*.so "$0/lib" && cc main.c "$0/lib/libcost.so" -o "$0/main"'
    repo.recipe(shell_recipe(own + stage, benchmarks=shell_run('LD_LIBRARY_PATH="$0/lib" "$0/main"')))
    assert f"used {installed}/libcost.so" in cubisect("compare", *library, status=2, env={"OUT": installed}).stderr


@pytest.mark.parametrize(
    ("own", "other"),
    [("libcost.so", "librival.so"), ("libcost_mock.so", "libcost.so")],
    ids=["a rival", "a mock's original"],
)
def test_another_library_may_have_the_functions_of_an_unused_one(repo, cubisect, library, installed, own, other):
    env = install_stripped(installed / other)
    link = f' && cc -s main.c cost.c -o "$0/main" && cc main.c -l:{other} -o "$0/reference"'
    repo.recipe(shell_recipe(SHARED % own + link, benchmarks=shell_run('"$0/reference" >&-; "$0/main"')))
    assert compared(cubisect, *library, env=env) == (100, 200)


def test_a_sibling_with_the_same_functions_may_run_beside_the_slots(repo, cubisect, library, installed):
    env = install_stripped(installed / "libcost_cuda.so")
    link = ' && cc main.c "$0/libcost.so" -Wl,--no-as-needed -lcost_cuda -o "$0/main"'
    repo.recipe(shell_recipe(SHARED % "libcost.so" + link, benchmarks=PROGRAM))
    assert compared(cubisect, *library, env=env) == (100, 200)


def test_a_tool_may_load_the_installed_version_of_an_archive_that_ran(repo, cubisect, library, installed):
    env = install_stripped(installed / "libcost.so")
    subprocess.run(
        ["cc", "main.c", installed / "libcost.so", "-o", installed / "tool", "-s"], cwd=repo.path, check=True
    )
    repo.recipe(shell_recipe(ARCHIVE + '"$0/libcost.a"', benchmarks=shell_run('"$OUT/tool" >&-; "$0/main"')))
    assert compared(cubisect, *library, env=env) == (100, 200)


def test_another_projects_stripped_program_stops_nothing(repo, cubisect, installed):
    code = b'#include <stdio.h>\nint main(void) { puts("reference cost 7"); }'
    subprocess.run(["cc", "-s", "-xc", "-", "-o", installed / "reference"], input=code, check=True)
    repo.recipe(shell_recipe('cc main.c cost.c -o "$0/main"', benchmarks=shell_run('"$OUT/reference"')))
    assert compared(cubisect, *commits_of(repo, SPLIT), status=0, env={"OUT": installed}) == (7, 7)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("build", ['nvcc scale.cu -o "$0/main"', "true"])
def test_stripped_cuda_programs_are_told_apart_by_their_kernels(repo, cubisect, installed, build):
    code = "__global__ void __launch_bounds__(64) scale(float* x) { *x *= 2; }\nint cost() { return @; }\n" + MAIN
    commits = commits_of(repo, {"scale.cu": code})
    repo.recipe(shell_recipe(build, benchmarks=shell_run('"$OUT/old"')))
    for kernel, status in (("other", 0), ("scale", 2)):
        repo.write({installed / "old.cu": code.replace("scale", kernel).replace("@", "7")})
        subprocess.run(["nvcc", "-Xlinker", "-s", "old.cu", "-o", "old"], cwd=installed, check=True)
        result = cubisect("compare", *commits, status=status, env={"OUT": installed})
    assert f"used {installed}/old" in result.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_so_is_a_cuda_program_that_holds_the_static_runtime(repo, cubisect, installed):
    code = "__global__ void scale(float* x) { *x *= @; }\nint cost() { return @; }\n"
    commits = commits_of(repo, {"scale.cu": code + MAIN})
    subprocess.run(["nvcc", "scale.cu", "-o", installed / "old"], cwd=repo.path, check=True)
    repo.recipe(cost_recipe(build=[], benchmarks=shell_run('"$OUT/old"')))
    assert f"used {installed}/old" in cubisect("compare", *commits, status=2, env={"OUT": installed}).stderr


@pytest.mark.parametrize(
    ("build", "run"),
    [
        ('cc -c cost.c -o "$OUT/new.o"; ' + LINK % "new.o", '"$0/main"'),
        ("true", 'cc main.c cost.c -o "$OUT/new"; "$OUT/new"'),
        ('cc main.c cost.c "$OUT/libother.a" -o "$0/main"', '"$0/main"'),
    ],
    ids=["made by each build", "made by each run", "another project's"],
)
def test_other_binaries_outside_the_slot_stop_nothing(repo, cubisect, installed, build, run):
    repo.write({installed / "cost.c": "int unrelated(void) { return 7; }"})
    subprocess.run("cc -c cost.c && ar rcs libother.a cost.o", shell=True, cwd=installed, check=True)
    repo.recipe(shell_recipe(build, benchmarks=shell_run(run)))
    assert compared(cubisect, *commits_of(repo, SPLIT), env={"OUT": installed}) == (100, 200)


@pytest.mark.parametrize(("root", "importer"), [("src", "build"), ("bindings/py", "run")])
def test_an_installed_package_that_cannot_be_made_to_yield_is_refused(repo, cubisect, tmp_path, root, importer):
    commits = commits_of(repo, {f"{root}/pkg/__init__.py": "COST = @"})
    site = tmp_path / "site-packages"
    repo.write({site / "pkg/__init__.py": "COST = 7"})
    compileall.compile_dir(site, quiet=1)

    def use(prefix):
        step = f'{prefix} "{sys.executable}" -c "import pkg; print(\'cost\', pkg.COST)"'
        build, run = (f'{step} > "$0/text"', 'cat "$0/text"') if importer == "build" else ("true", step)
        repo.recipe(shell_recipe(build, benchmarks=shell_run(run)))

    use("")
    assert f"used {site}/pkg/__init__.py" in cubisect("compare", *commits, status=2, env={"PYTHONPATH": site}).stderr
    use(f'PYTHONPATH="{root}:$PYTHONPATH"')
    assert compared(cubisect, *commits, env={"PYTHONPATH": site}) == (100, 200)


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


FIRST_FINDER = """import sys, importlib.machinery as m
class Finder:
    def find_spec(name, path=None, target=None):
        return m.PathFinder.find_spec(name, path or [%r]) if name.split(".")[0] == "pkg" else None
sys.meta_path.insert(0, Finder)
"""


@pytest.mark.parametrize("way", ["path", "finder", "copy", "script"])
def test_each_side_imports_its_own_package(repo, cubisect, tmp_path, way):
    files = {"src/pkg/__init__.py": "from . import _version, core\n", ".gitignore": "_version.py\n__pycache__\n"}
    base, head = (repo.commit(files | {"src/pkg/core.py": f"COST = {cost}\n"}) for cost in (100, 400))
    repo.write({"src/pkg/_version.py": "", "src/bench.py": "import pkg; print('cost', pkg.core.COST)"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    site = next(tmp_path.glob("venv/lib/python3*/site-packages"))
    (site / "torch-2.11.0.dist-info").mkdir()
    if way == "path":
        (site / "pkg.pth").write_text(f"{repo.path}/src\n")
    elif way == "finder":
        repo.write({site / "pkg.pth": "import finder\n", site / "finder.py": FIRST_FINDER % f"{repo.path}/src"})
    elif way == "copy":
        shutil.copytree(repo.path / "src/pkg", site / "pkg")
    words = ["{recipe_dir}/src/bench.py"] if way == "script" else ["-c", (repo.path / "src/bench.py").read_text()]
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=[f"{tmp_path}/venv/bin/python", *words])]))
    assert compared(cubisect, base, head) == (100, 400)
    environment = dict(cubisect.sql("SELECT name, value FROM environments"))
    assert (environment["python"], environment["torch"]) == (sys.version.split()[0], "2.11.0")


def test_a_namespace_package_too_when_it_is_run_in_the_checkout(repo, cubisect):
    files = {"ns/bench.py": "import ns.random, random; print('cost', ns.random.COST * random.randint(1, 1))"}
    base, head = (repo.commit(files | {"ns/random.py": f"COST = {cost}"}) for cost in (100, 400))
    run = cost_benchmark(command=[sys.executable, "-B", "-m", "ns.bench", "ns"], cwd="{recipe_dir}")
    repo.recipe(cost_recipe(build=[], benchmarks=[run]))
    assert compared(cubisect, base, head) == (100, 400)


@pytest.mark.parametrize("module", ["ns/core.py", "ns/inner/core.py", "ns/core/__init__.py"])
def test_an_installed_namespace_package_yields_only_its_own_part(repo, cubisect, tmp_path, module):
    base = repo.commit({f"src/{module}": "COST = 100", "src/utils.py": "FACTOR = 0"})
    folder = "ns.inner" if "inner" in module else "ns"
    head = repo.commit(
        {f"src/{module}": f"from {folder}.new import COST", f"src/{folder.replace('.', '/')}/new.py": "COST = 400"}
    )
    site = tmp_path / "site-packages"
    repo.write({site / module: "COST = 7", site / "ns/utils.py": "FACTOR = 1"})
    code = f"import ns.utils, {folder}.core as core; print('cost', core.COST * ns.utils.FACTOR)"
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=[sys.executable, "-c", code])]))
    assert compared(cubisect, base, head, env={"PYTHONPATH": site}) == (100, 400)


def test_jit_caches_are_the_slots_own_and_last(repo, cubisect, tmp_path):
    base, head = (repo.commit({"cost": cost}) for cost in (100, 200))
    jit = f"""d=$TRITON_CACHE_DIR; mkdir -p "$d"
        [ -e "$d/k" ] || tee "$d/k" <cost >>"{tmp_path}/jit"; echo cost $(cat "$d/k")"""
    repo.recipe(cost_recipe(build=[], benchmarks=[cost_benchmark(command=["sh", "-c", jit])]))
    for _ in range(2):
        assert compared(cubisect, base, head, env={"TRITON_CACHE_DIR": tmp_path / "shared"}) == (100, 200)
    assert (tmp_path / "jit").read_text() == "100200"


@pytest.fixture
def narrow_paths(repo):
    """Six commits that are equal under `paths`. The third changes a header, and the fifth hides it by another."""
    first = {"gpu/main.c": FROM_HEADER, "common/dep.h": "#define COST 100\n"}
    repo.recipe(shell_recipe('cc -Inew -Icommon gpu/main.c -o "$0/main"', benchmarks=PROGRAM, paths=["gpu/"]))
    return repo.line(6, {0: first, 2: {"common/dep.h": "#define COST 200\n"}, 4: {"new/dep.h": "#define COST 300\n"}})


def test_a_sweep_shares_builds_only_where_all_that_was_read_agrees(cubisect, narrow_paths):
    assert cubisect.json("sweep", f"{narrow_paths[0]}..", "--runs", 1)["builds"] == 3
    assert cubisect.json("sweep", narrow_paths[0], "--runs", 1)["builds"] == 0
    assert costs(cubisect) == dict(zip(narrow_paths, [100, 100, 200, 200, 300, 300], strict=True))


def test_so_do_compare_and_bisect(cubisect, narrow_paths):
    result = cubisect("compare", narrow_paths[1], narrow_paths[2], status=1)
    assert "equal under" not in result.stdout
    cubisect.db.unlink()
    culprits = cubisect.json("bisect", narrow_paths[0], narrow_paths[5])["culprits"]
    assert {culprit["commit"] for culprit in culprits} == {narrow_paths[2], narrow_paths[4]}


def test_a_failure_and_what_the_run_reads_part_commits_too(repo, cubisect):
    commits = repo.line(4, {0: {"gpu/a": "", "broken": "no", "cost": 1}, 2: {"broken": None}, 3: {"cost": 2}})
    run = cost_benchmark(command=["sed", "s/^/cost /", "cost"])
    repo.recipe(shell_recipe("! test -e broken", benchmarks=[run], paths=["gpu/"]))
    sweep(cubisect, commits[0], status=3)
    sweep(cubisect, f"{commits[1]}..")
    assert costs(cubisect) == {commits[2]: 1, commits[3]: 2}


def test_globs_may_exclude(repo, cubisect, tmp_path):
    commits = repo.line(3, {0: {"src/cost": 1, "src/a.md": 1, "src/t/b": 1}, 1: {"src/a.md": 2}, 2: {"src/t/b": 2}})
    globs = ["!**/*.md", "src", "!src/t"]
    repo.recipe(shell_recipe(f'cp src/cost "$0"; ls -R > "{tmp_path}/seen"', paths=globs, checkout=globs))
    assert [cubisect.json("sweep", commit, "--runs", 1)["builds"] for commit in commits] == [1, 0, 0]
    assert (tmp_path / "seen").read_text().split() == [".:", "src", "./src:", "cost"]


@pytest.mark.parametrize("change", ["variable", "file"])
def test_both_sides_are_built_under_one_environment(repo, cubisect, tmp_path, change):
    base, head = repo.line(2, {0: {"main.c": FROM_HEADER}})
    repo.recipe(shell_recipe('cc main.c -o "$0/main"', benchmarks=PROGRAM))
    repo.write({tmp_path / "old/dep.h": "#define COST 100\n"})
    sweep(cubisect, base, env={"CPATH": tmp_path / "old"})
    folder = tmp_path / ("new" if change == "variable" else "old")
    repo.write({folder / "dep.h": "#define COST 130\n"})
    assert cubisect.json("sweep", base, "--runs", 1, env={"CPATH": folder})["builds"] == 0
    assert compared(cubisect, base, head, status=0, env={"CPATH": folder}) == (130, 130)
    assert cubisect.json("compare", base, head, env={"CPATH": folder, "SSH_TTY": "other"})["builds"] == 0
    assert cubisect.sql("SELECT count(DISTINCT config) FROM results") == [(1,)]


@pytest.mark.parametrize("place", ["{cache}/in", "{cache}/{commit}"])
def test_a_changed_stdin_is_measured_again_wherever_it_lies(repo, cubisect, place):
    commit = repo.commit()
    make = {"name": "make", "command": ["sh", "-c", '[ -e "$0" ] || echo cost 100 > "$0"', place]}
    repo.recipe(cost_recipe(build=[make], benchmarks=[cost_benchmark(command=["cat"], stdin=place)]))
    assert [cubisect.json("sweep", commit, "--runs", 1)["runs"] for _ in range(2)] == [1, 0]
    next(cubisect.work_dir.glob("cache/*")).write_text("cost 200\n")
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 200}


@pytest.mark.parametrize("moment", ["build", "run"])
def test_a_deleted_work_folder_blames_no_commit(repo, cubisect, tmp_path, moment):
    commit = repo.commit({"cost": 100})
    wait = f'touch "{tmp_path}/waiting"; until [ -e "{tmp_path}/go" ]; do sleep 0.02; done; mkdir -p "$0"; '
    run = cost_benchmark(command=["sh", "-c", wait * (moment == "run") + 'sed "s/^/cost /" "$0/cost"', "{build}"])
    repo.recipe(shell_recipe(wait * (moment == "build") + 'cp cost "$0"', benchmarks=[run]))
    with cubisect.start("sweep", commit) as process:
        wait_until((tmp_path / "waiting").exists)
        shutil.rmtree(cubisect.work_dir)
        (tmp_path / "go").touch()
        assert "work folder" in process.communicate()[1]
    assert process.returncode == 3 and not failures(cubisect)
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 100}


@pytest.mark.parametrize(
    "script",
    ["set -ex; export DB_PASSWORD='hush hush 1'; false", "export A_TOKEN=$(echo hush)-hush; echo $A_TOKEN; false"],
)
def test_the_secrets_of_a_failed_activate_are_hidden(repo, cubisect, tmp_path, script):
    repo.commit()
    (tmp_path / "site.sh").write_text(script)
    repo.recipe(cost_recipe(activate=f". {tmp_path}/site.sh"))
    told = sweep(cubisect, "HEAD", status=3).stderr
    assert "***" in told and "hush" not in told


def test_a_recipes_secret_is_hidden_and_logs_are_private(repo, cubisect):
    repo.commit({"cost": 1})
    repo.recipe(shell_recipe('echo {api_token}; cp cost "$0"', variables={"api_token": "hush-hush"}))
    sweep(cubisect, "HEAD")
    assert b"hush" not in cubisect.db.read_bytes()
    assert (
        "hush" not in cubisect("flags", "show").stdout + cubisect("flags", "show", "--set", "api_token=hush-2").stdout
    )
    assert {log.stat().st_mode & 0o77 for log in cubisect.work_dir.rglob("*.log")} == {0}


def test_a_sanitized_program_may_set_its_own_options(repo, cubisect):
    commits = [repo.commit({"main.c": MAIN + f"int cost(void) {{ return {n}; }}"}) for n in (100, 200)]
    benchmark = cost_benchmark(command=["env", "ASAN_OPTIONS=detect_leaks=0", "{build}/main"])
    repo.recipe(shell_recipe('cc -fsanitize=address main.c -o "$0/main"', benchmarks=[benchmark]))
    assert compared(cubisect, *commits) == (100, 200)
