"""`explain` compares a kernel's instructions. nvcc and nvdisasm are real."""

import shutil

import pytest
from building import shell_step
from fake_gpu import kernels_command
from machine_code import needs_cuda_tools
from support import cost_recipe

pytestmark = [needs_cuda_tools, pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm")]

KERNEL = """#include <cassert>
#include "weight.cuh"
template <int N> __global__ void fit(float* out{parameters}) {{
  assert(out);
  long row = blockIdx.x;
  {broadcast}
  out[N] = weight(out[row]);
}}
auto* launch = fit<1>;
"""
FAST = "__device__ inline float weight(float x) {\n  return x * 3;\n}\n"
SLOW = "#include <cmath>\n\n" + FAST.replace("x * 3", "std::sqrt(x + 0.1)")
FILES = {"src/fit.cu": KERNEL.format(parameters="", broadcast=""), "include/weight.cuh": FAST}
ROOT = {"instructions": "FP64 square roots", "before": 0, "after": 1, "on_this_line": 1}
ONLY_CODE = ("--max-builds", 0)


def test_with_no_gpu_slow_operations_are_put_on_the_users_lines_across_a_new_signature(repo, cubisect):
    repo.commit(FILES)
    # nvcc's line table has this remainder on the line before.
    kernel = KERNEL.format(parameters=", long rows", broadcast="row %= rows;")
    repo.commit({"src/fit.cu": kernel, "include/weight.cuh": SLOW})
    benchmark = {"name": "code", "profiler": "code", "binaries": ["{build}/fit.o"], "watch": ["code/*/*/instructions"]}
    step = shell_step('nvcc -arch=sm_80 -I"$PWD/include" -c "$PWD/src/fit.cu" -o "$0/fit.o"')
    repo.recipe(cost_recipe(build=[step], benchmarks=[benchmark]))
    text = " ".join(cubisect("explain", "HEAD", *ONLY_CODE).stdout.split())
    assert "For sm_80, fit<1> went from" in text and "was measured" not in text
    assert "64-bit integer remainders 0 1 1 src/fit.cu:6 FP64 square roots 0 1 1 include/weight.cuh:4" in text


def test_a_callee_in_another_file_counts_and_code_that_did_not_run_is_owned_up_to(repo, cubisect):
    declared = {"include/weight.cuh": "__device__ float weight(float);\n"}
    repo.commit(FILES | declared | {"src/weight.cu": FAST.replace("inline ", ""), "kernels": "fit=100000"})
    repo.commit({"src/weight.cu": SLOW.replace("inline ", ""), "kernels": "fit=130000"})
    benchmark = {"name": "gpu", "command": kernels_command("@kernels"), "warmup": 0}
    step = shell_step('for f in fit weight; do nvcc -arch=sm_90 -Iinclude -dc src/$f.cu -o "$0/$f.o"; done')
    repo.recipe(cost_recipe(build=[step], benchmarks=[benchmark]))
    assert cubisect.json("explain", "HEAD", *ONLY_CODE)["code"][0] == ROOT | {"file": "src/weight.cu", "line": 4}


def test_without_nvdisasm_it_says_so_once_and_goes_on(repo, cubisect, tmp_path):
    (tmp_path / "bin").mkdir()
    for name, program in ("nvcc", "true"), ("sh", "sh"), ("echo", "echo"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(program))
    repo.commit({"fit.cu": "fit", "kernels": "fit=100000"})
    repo.commit({"kernels": "fit=130000"})
    benchmark = {"name": "gpu", "command": kernels_command("@kernels"), "warmup": 0}
    repo.recipe(cost_recipe(build=[shell_step("nvcc -c fit.cu")], benchmarks=[benchmark]))
    assert cubisect("explain", "HEAD", *ONLY_CODE, env={"PATH": tmp_path / "bin"}).stdout.count("cuda-nvdisasm") == 1
