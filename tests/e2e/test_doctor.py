import shutil

import pytest
from fake_gpu import kernels_command, nvml_environment
from support import BINARY, cost_benchmark, cost_recipe

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def checks(result):
    assert all(entry["remedy"] for entry in result["checks"] if entry["status"] != "ok")
    return {entry["check"]: entry["status"] for entry in result["checks"]}


@pytest.fixture(autouse=True)
def history(repo):
    repo.commit({"cost": 100})
    repo.recipe(cost_recipe())


def test_a_missing_gpu_is_a_fault_only_where_the_recipe_needs_one(repo, cubisect):
    found = checks(cubisect.json("doctor", env=NO_GPU))
    assert (found["GPU"], found["repository"], found["recipe"], found["database"]) == ("warning", "ok", "ok", "ok")
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(profiler="cupti")]))
    assert checks(cubisect.json("doctor", env=NO_GPU, status=1))["GPU"] == "fault"
    assert not cubisect.db.exists() and not cubisect.work_dir.exists()


def test_a_recipe_without_kernels_is_not_sent_to_a_gpu_node(cubisect):
    text = cubisect("doctor", env=NO_GPU).stdout
    assert "times no kernels" in text and "GPU node" not in text


@pytest.mark.parametrize(
    ("argument", "keys", "status"),
    [
        ("data.txt", {}, "warning"),
        ("--input={source}/data.txt", {}, "warning"),
        ("data.txt", {"inputs": ["data.txt"]}, "ok"),
        ("data.txt", {"build": [{"name": "make", "command": ["touch", "data.txt"]}]}, "ok"),
        ("{recipe_dir}/data.txt", {}, "ok"),
        ("cost", {}, "ok"),
    ],
)
def test_warns_of_a_file_that_no_run_will_find(repo, cubisect, argument, keys, status):
    repo.write({"data.txt": "1"})
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["cat", argument])], **keys))
    assert checks(cubisect.json("doctor", env=NO_GPU))["recipe"] == status


@pytest.mark.parametrize(
    "keys",
    [
        {"biuld": []},
        {"variables": {"program": "<FILL IN: the program>"}},
        {"rules": [{"name": "old", "since": "3654a64d", "skip": "no"}]},
        {"inputs": {"data": "/no/such/data"}},
    ],
)
def test_finds_a_fault_in_the_recipe(repo, cubisect, keys):
    repo.recipe(cost_recipe(**keys))
    found = checks(cubisect.json("doctor", env=NO_GPU, status=1))
    assert [name for name, status in found.items() if status == "fault"] == ["recipe"]


def test_finds_a_fault_in_each_place(cubisect, tmp_path):
    assert checks(cubisect.json("doctor", env=NO_GPU, cwd=tmp_path, status=1))["repository"] == "fault"
    cubisect.db.write_text("not a database, and long enough to have a header")
    found = checks(cubisect.json("doctor", "--work-dir", cubisect.db / "below", env=NO_GPU, status=1))
    assert (found["database"], found["disk"]) == ("fault", "fault")


@pytest.mark.skipif(not (BINARY.parents[1] / "lib/cubisect/libcubisect_probe.so").exists(), reason="built without CUDA")
def test_runs_a_kernel_under_the_probe(repo, cubisect, tmp_path, monkeypatch):
    for folder in ("bin", "lib"):
        shutil.copytree(BINARY.parents[1] / folder, tmp_path / "copy" / folder)
    monkeypatch.setattr("support.BINARY", tmp_path / "copy/bin/cubisect")
    program = tmp_path / "copy/lib/cubisect/cubisect-device"
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(profiler="cupti")]))
    gpu = nvml_environment(tmp_path)

    program.write_text("#!/bin/sh\nexec " + " ".join(kernels_command("count_up=2500")))
    found = checks(cubisect.json("doctor", env=gpu))
    assert [found[name] for name in ("driver", "GPU", "CUPTI", "kernel", "counters")] == ["ok"] * 5
    program.write_text("#!/bin/sh\nexit 1")
    assert checks(cubisect.json("doctor", env=gpu, status=1))["kernel"] == "fault"
