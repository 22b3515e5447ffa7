"""From samples of tests/gpu/stalls/lines.cu, recorded on an H200, to its lines. nvcc and nvdisasm are real."""

import shutil
import subprocess

import pytest
from building import shell_step
from fake_gpu import TRACES, replay_command
from support import ROOT, cost_recipe

LINES = (ROOT / "tests/gpu/stalls/lines.cu").read_text()
REPLAY = ["sh", "-c", 'cp "$0/$(cat variant)/${CUBISECT_COLLECT%%,*}"/* "$CUBISECT_TRACE_DIR"', str(TRACES / "stalls")]
needs_nvdisasm = pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm")
needs_the_same_nvcc = pytest.mark.skipif(
    "V13.0.88" not in subprocess.getoutput("nvcc --version"), reason="needs the nvcc whose code was sampled, 13.0.88"
)


@pytest.fixture
def explain(repo, cubisect):
    def run(variant, old, new):
        repo.commit({"lines.cu": LINES, "variant": "base"})
        repo.commit({"lines.cu": LINES.replace(old, new), "variant": variant})
        build = shell_step('nvcc -O2 -arch=sm_90 -c lines.cu -o "$0/lines.o"')
        repo.recipe(cost_recipe(build=[build], benchmarks=[{"name": "lines", "command": REPLAY, "warmup": 0}]))
        return cubisect.json("explain", "HEAD", "--max-builds=0", "--kernel=work")

    return run


@needs_nvdisasm
@needs_the_same_nvcc
@pytest.mark.parametrize(
    ("variant", "old", "new", "line", "cause"),
    [
        ("stride", "STRIDE 1\n", "STRIDE 33\n", 11, "waits for a global load"),
        ("banks", "BANKS 1\n", "BANKS 32\n", 13, "shared memory: traffic or bank conflicts"),
        ("double", "#define REAL float\n", "\n\n#define REAL double\n", 19, "double-precision arithmetic"),
    ],
)
def test_the_guilty_line_comes_first(explain, variant, old, new, line, cause):
    first = explain(variant, old, new)["lines"][0]
    assert (first["file"], first["line"], first["cause"]) == ("lines.cu", line, cause)


@needs_nvdisasm
@needs_the_same_nvcc
def test_samples_of_other_code_name_no_line(explain):
    result = explain("banks", "STRIDE 1\n", "STRIDE 33\n")
    assert result["lines"] == [] and "is not the code that has the lines" in result["summaries"]["lines"]


@needs_nvdisasm
def test_profile_shows_the_hottest_lines_of_a_run_that_is_repeated_after_an_overflow(cubisect):
    # The totals are the last record before the end mark, and the count of overflows is their second field.
    overflow = """case $CUBISECT_COLLECT in samples,cubins) trace=$CUBISECT_TRACE_DIR/0.trace
      printf '\\1' | dd of="$trace" bs=1 seek=$(($(wc -c <"$trace") - 28)) conv=notrunc;; esac"""
    shell, flag, script, folder = replay_command("stalls/double")
    first = cubisect.json("profile", "--lines", "--", shell, flag, f"{script}; {overflow}", folder)["lines"][0]
    assert (first["kernel"], first["line"], first["cause"]) == ("work", 17, "double-precision arithmetic")


@pytest.mark.parametrize(
    "damage",
    ['truncate -s -100 "$trace"', 'printf "\\7" | dd of="$trace" bs=1 seek=$(($(wc -c <"$trace") - 44)) conv=notrunc'],
    ids=["cut", "a count changed"],
)
def test_damaged_samples_are_refused_and_the_profile_stays(cubisect, damage):
    shell, flag, script, folder = replay_command("stalls/double")
    script += f"; trace=$CUBISECT_TRACE_DIR/0.trace; case $CUBISECT_COLLECT in samples*) {damage};; esac"
    result = cubisect.json("profile", "--lines", "--", shell, flag, script, folder)
    assert not result.get("lines") and result["metrics"] and "no stalls by line" in result["warnings"][0]
