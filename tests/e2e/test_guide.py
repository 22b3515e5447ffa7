"""The compiler guides a bisect. nvcc is real; the kernel's time comes from the commit's file `kernels`."""

import ctypes
import shutil

import pytest
from building import shell_step
from fake_gpu import kernels_command
from support import cost_recipe

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
needs_landlock = pytest.mark.skipif(ctypes.CDLL(None).syscall(444, None, 0, 1) < 1, reason="needs Landlock")

KERNEL = """#include <cassert>
#include "weight.cuh"
__global__ void fit(float* out) {{ assert(out); out[threadIdx.x] = weight(out[0]); }}
int version() {{ return {}; }}
"""
FAST = "__device__ inline float weight(float x) { return x * 3; }\n"
SLOW = "__device__ inline float weight(float x) { return 1. / x; }\n"
FILES = {"src/fit.cu": KERNEL.format(0), "include/weight.cuh": FAST, "kernels": "fit=100000"}
SLOWER = {"kernels": "fit=130000"}
LISTS = """cmake_minimum_required(VERSION 3.20)
project(tracker CUDA)
add_library(tracker STATIC {source})
target_include_directories(tracker PRIVATE include)
"""
MAKEFILE = "fit.o: src/fit.cu\n\tnvcc -arch=sm_80 -Iinclude {flags} -c $< -o $@\n"
# The pause stands for the other files of a real project.
BUILDS = {
    "cmake": 'cmake -S . -B "$0" -G Ninja -DCMAKE_CUDA_ARCHITECTURES=80 && cmake --build "$0" && sleep 2',
    "make": "make && sleep 4",
}


def recipe(tool, **keys):
    benchmark = {"name": "gpu", "command": kernels_command("@kernels"), "warmup": 0}
    return cost_recipe(build=[shell_step(BUILDS[tool])], benchmarks=[benchmark], **keys)


def bisect(cubisect, commits, *options):
    result = cubisect.json("bisect", commits[0], commits[-1], *options)
    assert result["verdict"] == "found"
    return [commits.index(one["commit"]) for one in result["culprits"]], result["builds"], result["compiles"]


@pytest.mark.parametrize("tool", BUILDS)
def test_128_commits_that_all_touch_the_file_take_four_builds(repo, cubisect, tool):
    changes = {n: {"src/fit.cu": KERNEL.format(n)} for n in range(129)}
    changes[0] = FILES | {"CMakeLists.txt": LISTS.format(source="src/fit.cu"), "Makefile": MAKEFILE.format(flags="")}
    changes[77] |= SLOWER | {"include/weight.cuh": SLOW}
    commits = repo.line(129, changes)
    repo.recipe(recipe(tool))
    culprits, builds, compiles = bisect(cubisect, commits, "--jobs", 2)
    assert (culprits, builds) == ([77], 4) and compiles <= 13
    assert not (cubisect.work_dir / "guide").exists()
    assert cubisect.sql("SELECT name FROM facts WHERE name LIKE 'guide%'") == []


@needs_landlock
def test_a_generated_source_is_made_anew_for_each_commit(repo, cubisect):
    lists = LISTS.format(source="${CMAKE_BINARY_DIR}/fit.cu") + "configure_file(fit.cu.in fit.cu)\n"
    template = "__global__ void fit(float* out) { out[0] *= @FACTOR@; }\n"
    changes = {0: FILES | {"fit.cu.in": template}}
    for number, factor in (0, 3), (5, 3), (11, 7):
        changes.setdefault(number, {})["CMakeLists.txt"] = f"set(FACTOR {factor}) # {number}\n{lists}"
    changes[11] |= SLOWER
    commits = repo.line(33, changes)
    repo.recipe(recipe("cmake"))
    assert bisect(cubisect, commits)[:2] == ([11], 4)


@needs_landlock
def test_a_new_flag_is_found_and_no_refused_compile_reaches_the_cache(repo, cubisect):
    changes = {n: {"Makefile": MAKEFILE.format(flags=f"-DVERSION={n}")} for n in (0, 3, 9)}
    changes[0] |= FILES | {"include/weight.cuh": SLOW.replace("1.", "1.f")}
    changes[21] = SLOWER | {"Makefile": MAKEFILE.format(flags="--use_fast_math")}
    commits = repo.line(33, changes)
    remember = 'if make; then touch "$1/works"; else touch "$1/fails"; fi; sleep 4'
    repo.recipe(recipe("make") | {"build": [{"name": "compile", "command": ["sh", "-c", remember, "sh", "{cache}"]}]})
    assert bisect(cubisect, commits)[:2] == ([21], 4)
    assert [path.name for path in (cubisect.work_dir / "cache").iterdir()] == ["works"]


@pytest.mark.skipif(not shutil.which("cuobjdump"), reason="needs cuobjdump")
def test_a_metric_of_the_code_is_followed_in_its_own_architecture_and_file(repo, cubisect):
    kernel = '#include "weight.cuh"\nstatic __global__ void fit(float* out) { out[0] = weight(out[0]); }\n'
    kernel += "auto* launch = fit;\n"
    array = "float all[99]; for (int n = 0; n < x; ++n) all[n] = n; x = all[threadIdx.x];"
    grown = FAST.replace("{", "{\n#if __CUDA_ARCH__ == 800\n" + array + "\n#endif\n")
    files = {"a.cu": kernel.replace("weight(out[0])", "1"), "b.cu": kernel, "weight.cuh": FAST}
    commits = repo.line(17, {0: files, 4: {"weight.cuh": FAST + "\n"}, 11: {"weight.cuh": grown}})
    targets = " ".join(f"-gencode arch=compute_{number},code=sm_{number}" for number in (80, 90))
    benchmark = {"name": "code", "profiler": "code", "binaries": ["{source}/*.o"]}
    repo.recipe(cost_recipe(build=[shell_step(f"nvcc {targets} -c a.cu b.cu")], benchmarks=[benchmark]))
    assert bisect(cubisect, commits)[:2] == ([11], 4)


def test_a_callee_in_another_file_counts_and_so_does_a_new_signature(repo, cubisect):
    makefile = "all: src/fit.o src/weight.o\n%.o: %.cu\n\tnvcc -dc -Iinclude $< -o $@\n"
    files = {"include/weight.cuh": "__device__ float weight(float);\n", "src/weight.cu": FAST.replace("inline ", "")}
    changes = {
        0: FILES | files | {"Makefile": makefile},
        6: {"src/fit.cu": KERNEL.format(0).replace("float* out", "float* __restrict__ const out, int = 0")},
        19: SLOWER | {"src/weight.cu": SLOW.replace("inline ", "")},
    }
    commits = repo.line(33, changes)
    repo.recipe(recipe("make"))
    culprits, builds, _ = bisect(cubisect, commits)
    assert culprits == [19] and builds <= 5


def test_a_guide_that_misleads_costs_builds_and_nothing_else(repo, cubisect):
    changes = {0: FILES | {"Makefile": MAKEFILE.format(flags="")}, 2: {"include/weight.cuh": SLOW}, 5: SLOWER}
    commits = repo.line(7, changes)
    repo.recipe(recipe("make") | {"build": [shell_step("make")]})
    culprits, _, compiles = bisect(cubisect, commits)
    assert culprits == [5] and compiles >= 2


def test_a_file_that_does_not_compile_alone_leaves_the_search_as_it_was(repo, cubisect):
    makefile = MAKEFILE.format(flags="") + "\trm -r include\n"
    commits = repo.line(6, {0: FILES | {"Makefile": makefile}, 4: SLOWER})
    repo.recipe(recipe("make") | {"build": [shell_step("make")]})
    done = cubisect("bisect", commits[0], commits[-1])
    assert "cannot guide the search for fit: its file does not compile alone" in done.stderr
    assert f'{commits[4][:8]} "Change 5" made fit 30.0% slower' in done.stdout
    assert bisect(cubisect, commits, "--no-guide")[::2] == ([4], 0)


@pytest.mark.parametrize("options", [[], ["--build-while-measuring"]])
def test_explain_tells_hunks_apart_by_their_code_and_builds_only_the_patch(repo, cubisect, options):
    def files(version, weight):
        # The kernel's time follows the header, and a changed declaration needs its changed use.
        return {
            "include/weight.cuh": f"int get{version}();\n\n{weight}",
            "src/fit.cu": KERNEL.format(f"get{version}()"),
            "notes": "".join(f"{n}\n{n} {version}\n" for n in range(20)),
        }

    makefile = MAKEFILE.format(flags="") + "\techo fit=1$$(grep -c '1. /' include/weight.cuh)0000 > kernels\n"
    repo.commit(files(1, FAST) | {"Makefile": makefile})
    repo.write(files(2, SLOW))
    repo.recipe(recipe("make") | {"build": [shell_step("make")]})
    found = cubisect.json("explain", "WORKTREE", *options)
    assert [(hunk["file"], hunk["start"]) for hunk in found["hunks"]] == [("include/weight.cuh", 3)]
    assert (found["all_hunks"], found["builds"], found["dependents"]) == (24, 3, [])
    assert found["recovers"] == pytest.approx(1, abs=0.01)


def test_a_worker_compiles_for_a_queue(repo, cubisect):
    changes = {0: FILES | {"Makefile": MAKEFILE.format(flags="")}, 3: {"src/fit.cu": KERNEL.format(1)}}
    commits = repo.line(17, changes | {11: SLOWER | {"include/weight.cuh": SLOW}})
    repo.recipe(recipe("make"))
    culprits, _, compiles = bisect(cubisect, commits, "--build-while-measuring")
    assert (culprits, compiles) == ([11], 3)
