"""A program or library that was made earlier of the project's sources is refused, even when stripped."""

import shutil
import subprocess

import pytest
from building import failures, shell_recipe
from own_code import ARCHIVE, MAIN, PROGRAM, commits_of, compared, install_library, shell_run
from support import cost_recipe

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
    ("build", "used"),
    [
        ('cc main.c -lcost -o "$0/main"', "libcost.so"),
        ('cc -s main.c -lcost -o "$0/main"', "libcost.so"),
        ('cc main.c -l:libcost.a -o "$0/main"', "libcost.a"),
        ('cc -c cost.c -o "$0/cost.o" && cc main.c -lcost -o "$0/main"', "libcost.so"),
        (SHARED % "libcost.so" + ' && cc main.c -lold -o "$0/main"', "libold.so"),
        (SHARED % "libcost.so" + ' && cp "$OUT"/*.so "$0" && cc main.c -L"$0" -lcost -o "$0/main"', "libcost.so"),
    ],
    ids=["none was built", "a stripped program", "an archive", "only objects", "an unrelated name", "overwritten"],
)
def test_a_stripped_library_is_known_by_the_sources_that_the_run_left_out(repo, cubisect, installed, build, used):
    commits = [*commits_of(repo, SPLIT), repo.commit({"main.c": MAIN + "// words"})]
    env = install_stripped(installed / used)
    run = shell_run('LD_LIBRARY_PATH="$0:$OUT" "$0/main"' if "cp " in build else '"$0/main"')
    repo.recipe(shell_recipe(build, benchmarks=run))
    assert f"used {installed}/{used}" in cubisect("compare", *commits[:2], status=2, env=env).stderr
    assert not failures(cubisect)
    assert compared(cubisect, *commits[1:], status=0, env=env) == (7, 7)
    repo.recipe(shell_recipe(build, benchmarks=run, inputs={"meant": str(installed)}))
    assert compared(cubisect, *commits[:2], status=0, env=env) == (7, 7)


@pytest.mark.parametrize(("namespace", "status"), [("fit", 2), ("other", 0)])
def test_in_cpp_their_scopes_must_agree(repo, cubisect, installed, namespace, status):
    header = "namespace fit { struct Solver { Solver(); int cost() const; }; int run(); int start(); }\n"
    code = header + "namespace fit { Solver::Solver() {} int Solver::cost() const { return @; }\n"
    code += "int run() { return Solver().cost(); } int start() { return run(); } }"
    main = MAIN.replace("int cost(void);", f"namespace {namespace} {{ int run(); }}\nauto cost = {namespace}::run;")
    commits = commits_of(repo, {"fit.cpp": code, "main.cpp": main})
    repo.write({installed / "old.cpp": code.replace("fit", namespace).replace("@", "7")})
    subprocess.run("c++ -s -shared -fPIC old.cpp -o libold.so", shell=True, cwd=installed, check=True)
    repo.recipe(shell_recipe('c++ main.cpp "$OUT/libold.so" -o "$0/main"', benchmarks=PROGRAM))
    cubisect("compare", *commits, "--metric", "output/cost", status=status, env={"OUT": installed})


@pytest.mark.parametrize("own", ["main.c cost.c", "-O2 -flto main.c cost.c", "unity.c"])
def test_a_rival_may_run_beside_the_sources_that_define_its_functions(repo, cubisect, installed, own):
    files = SPLIT | {"unity.c": '#include "main.c"\n#include "cost.c"', "cost_gpu.c": SPLIT["cost.c"]}
    env = install_stripped(installed / "librival.so")
    build = f'cc {own} -o "$0/main" && cc main.c -lrival -o "$0/reference"'
    repo.recipe(shell_recipe(build, benchmarks=shell_run('"$0/reference" >&-; "$0/main"')))
    assert compared(cubisect, *commits_of(repo, files), env=env) == (100, 200)


@pytest.mark.parametrize("unused", ["third_party/cost.c", "cost_stub.c"])
def test_a_carried_copy_or_a_stub_may_stay_unused(repo, cubisect, installed, unused):
    commits = commits_of(repo, {"main.c": MAIN, unused: "int cost(void) { return @; }"})
    repo.recipe(shell_recipe('cc main.c -lcost -o "$0/main"', benchmarks=PROGRAM))
    assert compared(cubisect, *commits, status=0, env=install_stripped(installed / "libcost.so")) == (7, 7)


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
