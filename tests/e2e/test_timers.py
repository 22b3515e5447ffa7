"""The timer library, as C, C++ and Fortran programs use it: alone, and under cubisect."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BINARY, ROOT

SOURCES = Path(__file__).parent / "timers"
PREFIX = BINARY.parents[1]
LINKING = ["-I", PREFIX / "include", "-L", PREFIX / "lib", "-lcubisect_timers", "-pthread", "-ldl"]
MS = 1e6

needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")


def run(*command, env=None, status=0, cwd=None):
    done = subprocess.run(
        list(map(str, command)), env=os.environ | (env or {}), cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """scenarios.c, linked by the C compiler alone."""
    path = tmp_path_factory.mktemp("timers") / "scenarios"
    run("cc", "-Wall", "-Werror", "-rdynamic", SOURCES / "scenarios.c", *LINKING, "-o", path)
    return path


@pytest.fixture
def profile(cubisect):
    """Gives a command's timer metrics, without the leading `timer/`, and the warnings."""

    def measure(*command, **options):
        result = cubisect.json("profile", "--profiler", "none", "--", *command, **options)
        metrics = {entry["metric"]: entry["value"] for entry in result["metrics"] if "timer/" in entry["metric"]}
        return {path.removeprefix("timer/"): value for path, value in metrics.items()}, result["warnings"]

    return measure


def calls(metrics):
    return {path.removesuffix("/calls"): value for path, value in metrics.items() if path.endswith("/calls")}


def test_nested_timers_give_total_self_and_uncovered_time(profile, program):
    script = ["7", "+all", "5", "+a b/*%é", "10", "-a b/*%é", "+a b/*%é", "-a b/*%é", "-all", "+", "-"]
    metrics, warnings = profile(program, *script)
    inner = "all/a b%2F%2A%25é"
    assert calls(metrics) == {"all": 1, inner: 2, "unnamed": 1}
    assert metrics[f"{inner}/time"] >= 10 * MS
    assert metrics["all/self_time"] >= 5 * MS
    assert metrics["all/self_time"] == pytest.approx(metrics["all/time"] - metrics[f"{inner}/time"], abs=2)
    assert metrics[f"{inner}/throughput"] == pytest.approx(2e9 / metrics[f"{inner}/time"])
    assert metrics["uncovered_time"] >= 7 * MS
    assert not warnings


@pytest.mark.parametrize("words", ["", "steady", "subtract", "steady,subtract"])
def test_every_clock_agrees_with_the_programs_own(program, words):
    text = run(program, "clock", "+a", "clock", "30", "clock", "-a", "clock", env={"CUBISECT_TIMERS": words}).stderr
    before, first, last, after = (int(line.split()[1]) for line in text.splitlines()[:4])
    measured = float(re.search(r"^a +1 +(\S+)", text, re.MULTILINE)[1]) * MS
    assert 0.999 * (last - first) <= measured <= 1.001 * (after - before)
    assert "steady clock" in text or "steady" not in words
    assert ("are subtracted" if "subtract" in words else "are included") in text


def test_alone_it_prints_a_table_and_its_faults(program):
    done = run(program, "+all", "+fit", "-fit", "+open", "-all", "-stray", env={"CUBISECT_TIMERS": "fast"})
    assert done.stdout == ""
    for line in (
        r'warning: CUBISECT_TIMERS does not know "fast"',
        r"timer +calls +time/ms +share +self/ms +items +items/s",
        r"  fit +1 +\S+ +\S+% +\S+ +1\b",
        r"\(no timer\) +\S+ +\S+%",
        r'warning: the timer "open" has a start without a stop',
        r'warning: the timer "stray" has a stop without a start',
    ):
        assert re.search("^" + line, done.stderr, re.MULTILINE), done.stderr


def test_profile_shows_a_table_of_timers(cubisect, program):
    done = cubisect("profile", "--profiler", "none", "--", program, "+all", "+fit", "-fit", "-all", "+all b", "-all b")
    assert re.match(r"timer +calls +time +self +items +throughput\nall +1 .*\nall/fit +1 .*\nall b +1 ", done.stdout)
    assert "timer/uncovered_time" in done.stdout
    assert "time/ms" not in done.stderr


def test_subtraction_gives_a_metric_of_its_own(profile, program):
    assert "work/corrected_time" not in profile(program, "threads")[0]
    metrics, _ = profile(program, "threads", env={"CUBISECT_TIMERS": "subtract"})
    assert 0 <= metrics["work/corrected_time"] < metrics["work/time"]


@pytest.mark.parametrize(
    ("script", "counted", "warned"),
    [
        ("off +a -a on +b -b", {"b": 1}, None),
        ("+a off +b -b -a on +a -a", {"a": 2}, None),
        ("+a off +b on +c -c -b -a", {"a": 1, "a/c": 1}, None),
        ("+a -a finish on +a -a", {"a": 1}, None),
        ("+a -a finish _exit", {"a": 1}, None),
        ("+a +b -b fork +b -b exit parent -a", {"a": 1, "a/b": 2}, None),
        ("+a fork -a +a -a finish _exit parent -a", {"a": 2}, None),
        ("+a fork -a _exit parent -a", {"a": 1}, None),
        ("+a " * 40 + "-a " * 40, {"/".join("a" * n): 1 for n in range(1, 33)}, None),
        ("+a -a +b", {"a": 1}, "the timer b has a start without a stop"),
        ("+a +b -a +c -c", {"a": 1, "c": 1}, "the timer a/b has a start without a stop"),
        ("+a -a -a +c -c", {"c": 1}, "the timer a has a stop without a start"),
        ("forgetful_threads +c -c", {"c": 1}, "the timer forgotten has a start without a stop"),
    ],
)
def test_what_is_counted(profile, program, script, counted, warned):
    metrics, warnings = profile(program, *script.split())
    assert calls(metrics) == counted
    assert {path.removesuffix("/time") for path in metrics if path.endswith("/time")} == set(counted)
    assert [warning.split(",")[0] for warning in warnings] == ([warned] if warned else [])


def test_switched_off_it_leaves_and_prints_nothing(profile, program):
    script = [program, "on", "+a", "threads", "-a", "-b"]
    assert profile(*script, env={"CUBISECT_TIMERS": "off"}) == ({}, [])
    assert run(*script, env={"CUBISECT_TIMERS": "off"}).stderr == ""


def test_threads_are_summed(profile, program):
    metrics, _ = profile(program, "threads", "threads")
    assert calls(metrics) == {"work": 32000} | {f"work/part {n}": 800 for n in range(40)}
    assert metrics["work/items"] == 32000


def test_a_plug_in_with_its_own_copy_shares_the_programs_timers(profile, program, tmp_path):
    (tmp_path / "plug.cpp").write_text(
        '#include <cubisect/timers.hpp>\nstruct Load { Load() { cubisect::ScopedTimer timer("load"); } } load;\n'
    )
    run("c++", "-shared", "-fPIC", "plug.cpp", *LINKING, "-o", "plug.so", cwd=tmp_path)
    metrics, _ = profile(program, "+a", "plug_in", tmp_path / "plug.so", "-a", "+a", "-a")
    assert calls(metrics) == {"a": 2, "a/load": 1}


def test_threads_do_not_race(tmp_path):
    """The shipped library has no sanitizer, so this builds its own."""
    sources = "".join(f'#include "{path}"\n' for path in sorted((ROOT / "probes/timers/library").glob("*.cpp")))
    (tmp_path / "all.cpp").write_text(sources)
    flags = ["-fsanitize=thread,undefined", "-I", ROOT, "-I", PREFIX / "include"]
    run("c++", "-std=c++20", *flags, "all.cpp", "-x", "c", SOURCES / "scenarios.c", "-o", "racing", cwd=tmp_path)
    # ThreadSanitizer cannot start where addresses are randomised widely.
    if subprocess.run([tmp_path / "racing"], capture_output=True).returncode != 0:
        pytest.skip("ThreadSanitizer does not run here")
    script = ["threads", "forgetful_threads", "endless_threads", "off", "5", "on", "20"]
    text = run(tmp_path / "racing", *script, env={"TSAN_OPTIONS": "atexit_sleep_ms=0"}).stderr
    assert "part 39" in text
    assert "Sanitizer" not in text
    assert "runtime error" not in text


@pytest.mark.parametrize("script", ["+a -a _exit", "+a -a fork +a -a kill parent", "fork +a -a _exit parent"])
def test_a_lost_process_fails_the_run(cubisect, program, script):
    done = cubisect("profile", "--profiler", "none", "--", program, *script.split(), status=3)
    assert "lost the timers of a process" in done.stderr
    assert "cubisect_timers_finish()" in done.stderr


def test_a_record_that_cannot_be_written(program, tmp_path):
    unseen = run(program, "+a", "-a", env={"CUBISECT_TIMERS_DIR": str(tmp_path / "elsewhere")})
    assert "cannot leave a timer record" in unseen.stderr
    assert "time/ms" in unseen.stderr
    no_room = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$0" +a -a', program]
    assert "cannot write the timer record" in run(*no_room, env={"CUBISECT_TIMERS_DIR": str(tmp_path)}, status=1).stderr


def test_ranks_are_summed_only_if_all_are_there(profile, program):
    def job(ranks):
        launch = 'export PMI_SIZE=$1; PMI_RANK=0 "$0" +a -a; PMI_RANK=1 "$0" +a -a +a -a; PMI_RANK=2 "$0"'
        return profile("sh", "-c", launch, program, ranks)

    by_rank = {"rank/0/timer/a": 1, "rank/1/timer/a": 2}
    metrics, warnings = job(3)
    assert (calls(metrics), warnings) == ({"a": 3} | by_rank, [])
    metrics, warnings = job(4)
    assert calls(metrics) == by_rank
    assert "only 3 of 4 ranks" in warnings[0]


def test_a_commit_that_changes_the_clock_is_not_blamed(cubisect, repo, program):
    script = "#!/bin/sh\nCUBISECT_TIMERS={} exec " + shlex.quote(str(program)) + " +a {} -a\n"
    good = repo.commit({"run": script.format("", 1)})
    bad = repo.commit({"run": script.format("subtract", 30)})
    repo.recipe({"name": "clock", "benchmarks": [{"name": "run", "command": ["./run"], "profiler": "none"}]})
    verdict = cubisect.json("bisect", good, bad)
    assert verdict["culprits"] == []
    assert [step["commit"] for step in verdict["workload_changes"]] == [bad]


@pytest.mark.parametrize("language", ["C", pytest.param("Fortran", marks=needs_fortran)])
def test_the_cmake_package_can_be_moved(profile, tmp_path, language):
    prefix = tmp_path / "moved here"
    shutil.copytree(PREFIX / "include/cubisect", prefix / "include/cubisect")
    shutil.copytree(PREFIX / "lib/cmake", prefix / "lib/cmake")
    shutil.copy(PREFIX / "lib/libcubisect_timers.a", prefix / "lib")
    build = tmp_path / "build"
    run("cmake", "-S", SOURCES, "-B", build, "-G", "Ninja", f"-DLANGUAGES={language}", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert str(PREFIX / "lib") not in run("cmake", "--build", build, "--verbose").stdout
    command, expected = ([build / "scenarios", "+step", "-step"], (1, 1))
    if language == "Fortran":
        command, expected = ([build / "forms"], (4, 5000000021))
    metrics, _ = profile(*command)
    assert (metrics["step/calls"], metrics["step/items"]) == expected


@needs_fortran
def test_bisect_pins_host_slowdowns_on_their_timers(cubisect, repo):
    fortran, cpp = ((SOURCES / name).read_text() for name in ("generator.f90", "weigh.cpp"))
    build = (
        'cd "$0" && c++ -std=c++11 -I "$2/include" -c "$1/weigh.cpp" && gfortran "$2/include/cubisect/timers.f90" '
        '"$1/generator.f90" weigh.o -L "$2/lib" -lcubisect_timers -lstdc++ -pthread -o generator'
    )
    repo.recipe(
        {
            "name": "generator",
            "build": [{"name": "compile", "command": ["sh", "-c", build, "{build}", "{source}", str(PREFIX)]}],
            "benchmarks": [{"name": "events", "command": ["{build}/generator"], "profiler": "none"}],
        }
    )
    commits = repo.line(
        6,
        {
            0: {"generator.f90": fortran, "weigh.cpp": cpp},
            2: {"weigh.cpp": cpp.replace("wait_ms(24)", "wait_ms(124)")},
            4: {"generator.f90": fortran.replace("wait_ms(25)", "wait_ms(225)")},
        },
    )
    arguments = [commits[0], commits[-1], "--threshold", "50"]
    verdict = cubisect.json("bisect", *arguments)
    assert verdict["verdict"] == "found"
    assert [(culprit["commit"], culprit["metric"]) for culprit in verdict["culprits"]] == [
        (commits[2], "timer/generate/weigh/amplitudes/time"),
        (commits[4], "timer/generate/sample/time"),
    ]
    assert verdict["culprits"][0]["reasons"] == [{"kind": "same_calls", "before": 2, "after": 2}]

    text = cubisect("bisect", *arguments).stdout
    assert re.search(r"made the timer generate/weigh/amplitudes \S+ slower", text), text
    assert re.search(r"calls +2 +2 +so the change is in what a call costs", text), text
    assert "--metric timer/generate/sample/time" in text


def test_an_outer_timer_is_blamed_for_its_own_time(cubisect, repo, program):
    script = "#!/bin/sh\nexec " + shlex.quote(str(program)) + " +all {} +fit {} -fit -all\n"
    good = repo.commit({"run": script.format(5, 5)})
    bad = repo.commit({"run": script.format("80 +new -new", 20)})
    repo.recipe({"name": "outer", "benchmarks": [{"name": "run", "command": ["./run"], "profiler": "none"}]})
    (culprit,) = cubisect.json("bisect", good, bad, "--threshold", "50")["culprits"]
    assert culprit["metric"] == "timer/all/time"
    reasons = {reason["kind"]: reason["after"] for reason in culprit["reasons"]}
    assert reasons["self_time"] >= 80 * MS
    assert reasons["inner_timers"] == "new"


@pytest.mark.parametrize("slowed", ["+fit 600", "+fit_all 600 -fit_all"])
def test_a_lost_or_renamed_timer_hides_no_slowdown(cubisect, repo, program, slowed):
    script = "#!/bin/sh\nexec " + shlex.quote(str(program)) + " +read 20 -read {}\n"
    good = repo.commit({"run": script.format("+fit 20 -fit")})
    bad = repo.commit({"run": script.format(slowed)})
    repo.recipe({"name": "stray", "benchmarks": [{"name": "run", "command": ["./run"], "profiler": "none"}]})
    result = cubisect.json("compare", good, bad, "--threshold", "100", status=1)
    assert [entry["metric"] for entry in result["metrics"] if entry["verdict"] == "slower"] == ["process/wall"]
