"""Where the host's time went: the real sampler on CPU programs."""

import os
import subprocess
from pathlib import Path

import pytest
from support import BINARY, cost_benchmark, cost_recipe

HERE = Path(__file__).resolve().parent


def compiled(folder, name):
    subprocess.run(["c++", "-std=c++20", "-O2", "-pthread", "-o", folder / name, HERE / f"{name}.cpp"], check=True)
    return folder / name


@pytest.fixture
def explain(repo, cubisect):
    """Of two commits, whose file `change` holds 0 and 1."""

    def run(benchmark, build="true"):
        repo.line(2, {0: {"change": 0}, 1: {"change": 1}})
        repo.recipe(cost_recipe(build=[{"name": "build", "command": ["sh", "-c", build]}], benchmarks=[benchmark]))
        result = cubisect.json("explain", "main", "--max-builds=0")
        return {(row["kind"], row["name"]): row for row in result["host"]}, result

    return run


def test_time_in_libraries_sleeps_and_threads_goes_to_the_programs_functions(explain, tmp_path):
    benchmark = cost_benchmark(command=["sh", "-c", './host_work "$(cat change)" | cat'], watch=["output/cost"])
    rows, result = explain(benchmark, f"cp '{compiled(tmp_path, 'host_work')}' .")
    assert rows["function", "physics::weigh"]["detail"] == "in tgamma"
    assert rows["function", "physics::rest"]["detail"] == "in usleep"
    assert rows["function", "main"]["detail"] == "in std::thread::join"
    assert rows["other threads", "physics::help"]["detail"] is None
    assert ("function", "physics::settle") not in rows and ("other threads", "main") not in rows
    assert "beside the rest" in result["summaries"]["host"]


def test_a_program_does_not_notice_the_sampler(tmp_path):
    sampler = BINARY.parents[1] / "lib/cubisect/libcubisect_stacks.so"
    environment = os.environ | {"LD_PRELOAD": sampler.name, "LD_LIBRARY_PATH": str(sampler.parent)}
    subprocess.run(
        [compiled(tmp_path, "host_habits")], env=environment | {"CUBISECT_STACKS_DIR": str(tmp_path)}, check=True
    )
    # Itself, its ten children, and the five programs that those become.
    assert len(list(tmp_path.glob("*.stacks"))) == 16


@pytest.mark.parametrize(
    ("script", "remark"),
    [
        ('rm "$CUBISECT_STACKS_DIR"/*', "must pass on LD_PRELOAD"),
        ('echo cubisect > "$CUBISECT_STACKS_DIR/cut.stacks"', "cut short or damaged"),
        ("exit 3", "exited with status 3"),
    ],
)
def test_a_pass_that_fails_says_why_and_names_nothing(explain, script, remark):
    # The shell unsets the variable so that its children leave no samples.
    command = f'unset LD_PRELOAD; echo "cost 1$(cat change)"; [ -z "$CUBISECT_STACKS_DIR" ] || {script}'
    rows, result = explain(cost_benchmark(command=["sh", "-c", command], watch=["output/cost"]))
    assert rows == {} and remark in " ".join(result["remarks"])
