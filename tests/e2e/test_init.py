"""`init`: the recipes that it writes are built and run for real, except those that need a GPU."""

import json

import pytest

MAIN = "int main(void) { return 0; }\n"


def steps(cubisect, *options):
    return cubisect.json("flags show", *options)["plans"][0]["steps"]


def measures(cubisect):
    cubisect("sweep", "HEAD", "--runs", "1")
    return cubisect.sql("SELECT count(*) FROM results WHERE metric = 'process/wall'") == [(1,)]


def test_a_cmake_project_runs_unedited(repo, cubisect):
    repo.commit(
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(solver C)\n"
            "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/out)\nadd_subdirectory(src)\n",
            "src/CMakeLists.txt": "# add_executable(old old.c)\nadd_executable(${PROJECT_NAME} main.c)\n"
            "set_target_properties(solver PROPERTIES OUTPUT_NAME solve)\nadd_executable(unit_tests broken.c)\n",
            "src/main.c": MAIN,
            "src/broken.c": "no C",
        }
    )
    assert "It measures solve" in cubisect("init").stdout
    assert measures(cubisect)


def test_a_make_project_in_a_subfolder_runs_unedited(repo, cubisect):
    makefile = (
        "OUT := out\nAPP = $(OUT)/app\nall: dirs $(APP)\ndirs: ; mkdir -p $(OUT)\n"
        "main.o: main.c\n\tcc -c $< -o $@\n$(APP): main.o | dirs\n\tcc $^ \\\n\t  -o $@\n"
    )
    repo.commit({"src/Makefile": makefile, "src/main.c": MAIN})
    assert cubisect.json("init")["program"] == "out/app"
    assert measures(cubisect)


@pytest.mark.parametrize(
    ("files", "answers"),
    [
        ({"Makefile": "all: one two\n", "one.c": "no C", "two.c": MAIN}, {"program": "two"}),
        ({"a/Makefile": "", "b/Makefile": "two: two.c\n", "b/two.c": MAIN}, {"folder": "b", "program": "two"}),
        ({"main.c": MAIN}, {"build_command": "cc main.c", "run_command": "./a.out"}),
    ],
)
def test_what_it_cannot_tell_is_one_marked_line(repo, cubisect, files, answers):
    repo.commit(files)
    number = cubisect.json("init")["line_to_fill_in"]
    assert "is not filled in yet" in cubisect("flags", "show", status=2).stderr

    lines = (repo.path / "cubisect.json").read_text().splitlines()
    lines[number - 1] = f'"variables": {json.dumps(answers)},'
    repo.write({"cubisect.json": "\n".join(lines)})
    assert measures(cubisect)


@pytest.mark.parametrize(
    ("head", "argument"),
    [
        ("ARCH ?= sm_70", "ARCH=sm_90"),
        ("ARCH := -arch=sm_35", "ARCH=-arch=sm_90"),
        ("GEN = -gencode arch=compute_30,code=sm_30", "GEN=-gencode arch=compute_90,code=sm_90"),
        ("SM = 70\nFLAGS = -O3 -arch=sm_$(SM)", "SM=90"),
        ("CC_LEVEL ?= 7.5\nFLAGS = -arch=compute_$(subst .,,${CC_LEVEL})", "CC_LEVEL=90"),
        ("FLAGS = -O3 -arch=sm_70", None),
    ],
)
def test_a_cuda_makefile_is_built_for_the_card(repo, cubisect, head, argument):
    repo.commit({"Makefile": f"{head}\nnbody: nbody.cu\n\tnvcc -o nbody nbody.cu\n", "nbody.cu": ""})
    cubisect("init")
    planned = steps(cubisect, "--set", "gpu_arch=90")
    assert planned["compile"]["command"][3:] == ([argument] if argument else [])
    assert planned["compile"]["env"] == ({} if argument else {"NVCC_APPEND_FLAGS": "-arch=sm_90"})
    assert planned["main"]["command"] == ["{source}/nbody"]


def test_a_cuda_cmake_project_is_built_for_the_card(repo, cubisect):
    lists = "project(p CUDA)\nadd_executable(demo a.cu)\nadd_executable(p_bench b.cu)"
    repo.commit({"CMakeLists.txt": lists, "third_party/x/CMakeLists.txt": "add_executable(x_bench x.cu)"})
    cubisect("init")
    planned = steps(cubisect)
    assert {"-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CUDA_ARCHITECTURES={gpu_arch}"} < set(
        planned["configure"]["command"]
    )
    assert planned["main"]["command"] == ["{build}/bin/p_bench"]


def test_it_takes_the_commands_that_it_is_given(repo, cubisect):
    repo.commit({"main.c": MAIN})
    cubisect("init", "--build", "cc main.c", "--run", "./a.out")
    assert measures(cubisect)


def test_it_never_replaces_a_recipe(repo, cubisect):
    repo.commit()
    repo.write({"cubisect.json": "mine"})
    assert "exists already" in cubisect("init", status=2).stderr
    assert (repo.path / "cubisect.json").read_text() == "mine"
    assert "cannot write" in cubisect("init", "--recipe", "no/folder.json", status=2).stderr


@pytest.mark.parametrize(
    ("lines", "argument"),
    [
        ('option(GGML_CUDA "use (it)" OFF)\noption(GGML_CUDA_GRAPHS "" OFF)', "-DGGML_CUDA=ON"),
        ('option( T_BUILD_CUDA\n "x" FALSE )\noption( T_BUILD_CUDA_UTILS "" ${T_BUILD_CUDA} )', "-DT_BUILD_CUDA=ON"),
        ("if(USE_CUDA)\nenable_language(CUDA)\nendif()", "-DUSE_CUDA=ON"),
        ('set(BACKEND cpu CACHE STRING "")\nif(BACKEND STREQUAL "cuda")\nendif()', "-DBACKEND=cuda"),
        ('option(WITH_CUDA "" ON)\noption(NO_CUDA "" OFF)', None),
    ],
)
def test_it_turns_cuda_on(repo, cubisect, lines, argument):
    repo.commit({"CMakeLists.txt": f"project(p)\n{lines}\nadd_executable(p p.cpp)\n"})
    cubisect("init")
    added = [word for word in steps(cubisect)["configure"]["command"][5:] if not word.startswith("-DCMAKE_")]
    assert added == ([argument] if argument else [])


def test_a_makefiles_switch_too_and_several_are_marked(repo, cubisect):
    makefile = "ifeq ($(GPU), 1)\nCC = nvcc\nendif\napp: app.c\n\t$(CC) app.c -o app\n"
    repo.commit({"Makefile": makefile, "GPU/GPUTracking/a": ""})
    written = cubisect.json("init")
    assert (written["cuda_switch"], written["preset"]) == ("GPU=1", "o2")
    assert "GPU=1" in steps(cubisect)["compile"]["command"]
    repo.commit({"CMakeLists.txt": 'option(A_CUDA "" OFF)\noption(B_CUDA "" OFF)\nadd_executable(p p.cpp)'})
    assert cubisect.json("init", "--recipe", "other.json")["line_to_fill_in"]
    assert "A_CUDA=ON, B_CUDA=ON" in (repo.path / "other.json").read_text()


def test_a_python_project_gets_the_probe_and_an_uncommitted_script(repo, cubisect):
    chores = {"pyproject.toml": "[project]", "Makefile": "test:\n\tpytest\n", "src/pkg/__init__.py": ""}
    repo.commit(chores)
    repo.write({"mine.py": "import pkg"})
    assert "No CUDA was found" in cubisect("init", "--run", "python3 mine.py").stdout
    assert measures(cubisect)
    repo.commit({"cubisect.json": None, "src/pkg/ops.py": "import triton", "benchmarks/bench_ops.py": ""})
    written = cubisect.json("init")
    assert (written["build_system"], written["uses_gpu"]) == ("Python", True)
    assert steps(cubisect)["main"]["command"] == ["python3", "benchmarks/bench_ops.py"]
    assert "profiler" not in (repo.path / "cubisect.json").read_text()


def test_an_uncommitted_source_that_the_build_names_is_an_input(repo, cubisect):
    repo.commit({"lib.c": "int work(void) { return 0; }"})
    repo.write({"bench.c": "int work(void);\nint main(void) { return work(); }", "made.h": "", "bench": ""})
    cubisect("init", "--build", 'echo > made.h; cc "bench.c" lib.c -o bench', "--run", "./bench")
    assert '"inputs": { "bench.c": "bench.c" }' in (repo.path / "cubisect.json").read_text()
    assert measures(cubisect)
