"""The profiler `code`, on what NVIDIA's compilers make of tiny kernels."""

import os
import shutil
import subprocess

import pytest
from fake_gpu import nvml_environment
from machine_code import code_recipe, kernel, module, needs_cuda_tools, ptxas_figures

pytestmark = needs_cuda_tools

LEAN = kernel("fit", 40, limit=64)
SPILLING = kernel("fit", 80, limit=64)


def code(*kernels):
    return {"kernels.ptx": module(kernel("other"), *kernels)}


def shell(script, folder):
    return subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True, text=True).stderr


def read(cubisect, file):
    return {one["metric"]: one["value"] for one in cubisect.json("profile", "--profiler", "code", file)["metrics"]}


def test_it_agrees_with_ptxas_in_a_compressed_fatbin(repo, cubisect):
    repo.write(code(SPILLING, kernel("table", local=64, shared=400)))
    targets = " ".join(f"-gencode arch=compute_{arch},code=sm_{arch}" for arch in ("80", "90", "90a"))
    expected = ptxas_figures(shell(f"nvcc -fatbin {targets} -Xfatbin -compress-all -Xptxas -v kernels.ptx", repo.path))
    assert len(expected) == 9 and expected["sm_90a", "fit"]["spills"] > 0
    assert expected["sm_90", "table"] | {"registers": 0} == {"registers": 0, "stack": 64, "spills": 0, "shared": 400}
    found = read(cubisect, "kernels.fatbin")
    for (arch, name), figures in expected.items():
        assert {leaf: found[f"code/{arch}/{name}/{leaf}"] for leaf in figures} == figures
    assert found["code/sm_90/other/instructions"] < 16 < found["code/sm_90/fit/instructions"]
    assert "registers" in cubisect("profile", "--profiler", "code", "kernels.fatbin").stdout.splitlines()[0]


def test_a_bare_cubin_of_cuda_12_is_read_under_any_cuobjdump(repo, cubisect):
    repo.write(code(LEAN))
    expected = ptxas_figures(shell("ptxas -v -arch=sm_90a kernels.ptx -o old.cubin", repo.path))["sm_90a", "fit"]
    cubin = bytearray((repo.path / "old.cubin").read_bytes())
    # The ABI and the flags that CUDA 12.1 writes.
    cubin[7:9], cubin[48:52] = bytes([0x33, 7]), (0x5A0D5A).to_bytes(4, "little")
    (repo.path / "old.cubin").write_bytes(cubin)
    assert read(cubisect, "old.cubin")["code/sm_90a/fit/registers"] == expected["registers"]


def test_a_program_s_own_libraries_are_read_and_nothing_runs(repo, cubisect, tmp_path):
    """The loader cannot find the library, and both of its files give their cubins one name."""
    source = "static __global__ void twin(int* p) { volatile int a[SIZE]; a[p[0]] = 1; p[1] = a[0]; }\n"
    source += "void LAUNCH() { twin<<<1, 1>>>(nullptr); }\n"
    repo.write({"twin.cu": source, "main.c": 'int creat(); int main() { return creat("RAN", 0644); }'})
    for size in (32, 64):
        options = f"-arch=sm_90 -lineinfo -Xcompiler -fPIC -DSIZE={size} -DLAUNCH=launch{size}"
        shell(f"nvcc -c {options} twin.cu -o {size}.o", repo.path)
    shell("ar qc both.a 32.o 64.o; cc main.c -c", repo.path)
    assert {path: value for path, value in read(cubisect, "both.a").items() if path.endswith("/stack")} == {
        "code/sm_90/twin/stack": 256,
        "code/sm_90/twin#2/stack": 128,
    }

    base = repo.commit({"objects": "32.o"})
    head = repo.commit({"objects": "32.o 64.o"})
    build = "mkdir lib; cc -shared $(cat objects) -o lib/libtwin.so; "
    build += "cc main.o -Llib -Wl,--no-as-needed,--allow-shlib-undefined -ltwin -o app"
    arguments = ("--build", build, "--run", "env X=1 ./app --size 4", "--profiler", "code")
    result = cubisect.json("compare", base, head, *arguments, status=1)
    [grown] = [one for one in result["metrics"] if one["verdict"] == "slower"]
    assert (grown["metric"], grown["base"], grown["head"]) == ("code/sm_90/twin/stack", 128, 256)
    assert not list(tmp_path.rglob("RAN"))


def test_a_linked_kernel_counts_the_functions_that_it_calls(repo, cubisect):
    caller = ".extern .func work(.param .u64 data);\n.visible .entry fit(.param .u64 data)\n"
    caller += "{ .reg .b64 %a; .param .u64 p; ld.param.u64 %a, [data]; st.param.u64 [p], %a; call work, (p); ret; }"
    callee = kernel("work", 60).replace(".entry", ".func")
    repo.write({"caller.ptx": module(caller), "callee.ptx": module(callee)})
    shell("for f in caller callee; do ptxas -c -arch=sm_90 -maxrregcount 32 $f.ptx -o $f.cubin; done", repo.path)
    shell("nvlink -arch=sm_90 caller.cubin callee.cubin -o linked.cubin", repo.path)
    linked = read(cubisect, "linked.cubin")
    assert linked["code/sm_90/fit/spills"] > linked["code/sm_90/fit/stack"] > 0
    assert "before their device link" in cubisect("profile", "--profiler", "code", "caller.cubin").stderr


def test_compare_takes_one_reading_on_any_card(repo, cubisect, tmp_path):
    base, head, renamed = (repo.commit(code(one)) for one in (LEAN, SPILLING, SPILLING.replace("fit", "refit")))
    benchmark = {"name": "gpu", "command": ["{build}/kernels.cubin"], "prepare": ["false"], "wrapper": ["false"]}
    repo.recipe(code_recipe(benchmarks=[benchmark]))
    text = cubisect("compare", base, head, "--profiler", "code", status=1).stdout
    assert "machine code grew" in text and "2 builds, 2 runs" in text and "slower" not in text
    assert "shrank" in cubisect("compare", head, base, "--profiler", "code", env=nvml_environment(tmp_path)).stdout
    assert cubisect.sql("SELECT count(DISTINCT machine || environment) FROM results") == [(1,)]
    assert "refit is taken to be the former fit" in (
        cubisect("compare", base, renamed, "--profiler", "code", status=1).stdout
    )
    assert cubisect.json("compare", head, renamed, "--profiler", "code")["verdict"] == "same"
    assert "grew" in cubisect("changes", "--profiler", "code").stdout


def test_bisect_names_what_costs_warps_or_spills_and_not_what_was_undone(repo, cubisect):
    def both(values, fit):
        return code(kernel("wide", values), fit)

    changes = {0: both(44, LEAN), 2: both(54, LEAN), 4: both(54, SPILLING), 6: both(54, LEAN), 9: both(70, LEAN)}
    commits = repo.line(16, changes | {13: both(70, SPILLING)})
    repo.recipe(code_recipe())
    result = cubisect.json("bisect", commits[0], commits[-1])
    assert result["verdict"] == "found" and not result["ranges"]
    assert {one["commit"]: one["metric"].split("/")[2] for one in result["culprits"]} == {
        commits[9]: "wide",
        commits[13]: "fit",
    }
    text = cubisect("bisect", commits[10], commits[-1]).stdout
    assert "grew from 0 B to" in text and "slower" not in text


def test_bisect_follows_a_new_name_into_a_branch(repo, cubisect):
    good = repo.commit(code(kernel("old", 44)))
    repo.git("checkout", "-q", "-b", "topic")
    commits = repo.line(4, {0: code(kernel("old", 54)), 2: code(kernel("old", 70))})
    repo.git("checkout", "-q", "main")
    repo.commit()
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    bad = repo.commit(code(kernel("new", 70)))
    repo.recipe(code_recipe())
    result = cubisect.json("bisect", good, bad)
    assert [one["commit"] for one in result["culprits"]] == [commits[2]] and not result["ranges"]


def test_a_night_raises_each_growth_once(repo, cubisect, tmp_path):
    def night(status):
        return cubisect.json("sweep", "--new", "--check", "--bisect", status=status)

    repo.commit(code(kernel("fit")))
    repo.recipe(code_recipe())
    night(0)
    # From nothing, by less than the threshold, and under a new name.
    for name, size in (("fit", 4000), ("fit", 4008), ("refit", 4016)):
        commits = repo.line(3, {1: code(kernel(name, local=size))})
        assert [one["commit"] for one in night(1)["regressions"]] == [commits[1]]
        repo.commit()
        night(0)
    repo.commit(code(kernel("refit")))
    night(0)
    assert "grew" in cubisect("changes").stdout
    cubisect("report", "--output", tmp_path / "report.html")
    assert "slower" not in (tmp_path / "report.html").read_text()


def test_a_sweep_reads_each_commit_once(repo, cubisect):
    commits = repo.line(4, {0: code(LEAN), 2: code(SPILLING)})
    repo.recipe(code_recipe())
    assert cubisect.json("sweep", f"{commits[0]}..")["runs"] == 3
    assert "code/instructions" in cubisect("sweep", f"{commits[0]}..").stdout
    [change] = cubisect.json("changes")["changes"]
    assert (change["commit"], change["worse"]) == (commits[2], True)
    assert "code/sm_90/fit/spills" in cubisect("report", "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("build", "command", "message"),
    [
        ("nvcc -fatbin -gencode arch=compute_90,code=compute_90 kernels.ptx -o app", "./app", "has PTX, but no kernel"),
        ("cp /bin/true app", "./app", "has no kernel in app"),
        ("true", "./script", '"binaries"'),
    ],
)
def test_no_machine_code_is_no_verdict(repo, cubisect, build, command, message):
    repo.line(2, {0: code() | {"script": "#!/bin/sh\n"}})
    done = cubisect("compare", "HEAD~", "HEAD", "--build", build, "--run", command, "--profiler", "code", status=3)
    assert message in done.stdout + done.stderr


def test_without_cuobjdump_no_commit_is_blamed(repo, cubisect, tmp_path):
    repo.line(2, {0: code()})
    repo.recipe(code_recipe())
    cubisect("doctor")
    (tmp_path / "bin").mkdir()
    for program in ("ptxas", "echo", "sh"):
        os.symlink(shutil.which(program), tmp_path / "bin" / program)
    without = {"PATH": tmp_path / "bin"}
    assert "cuda-cuobjdump" in cubisect("doctor", env=without, status=1).stdout
    assert "cuda-cuobjdump" in cubisect("sweep", "HEAD", env=without, status=3).stderr
    assert not cubisect.db.exists() or not cubisect.sql("SELECT * FROM failures")
