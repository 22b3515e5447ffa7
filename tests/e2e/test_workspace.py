"""Slots: what is built, what is reused, and that nothing stale ever runs."""

import os
import shutil
import subprocess
import time

import pytest
from building import costs, failures, shell_recipe, shell_step, sweep
from support import cost_benchmark, cost_recipe

needs_ccache = pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")

PRINT_COST = '#include <stdio.h>\nint cost(void);\nint main(void) { printf("cost %d\\n", cost()); }\n'
PROGRAM = [cost_benchmark(command=["{build}/main"])]


def cmake_recipe(*options, **keys):
    steps = [
        {"name": "configure", "command": ["cmake", "-S", "{source}", "-B", "{build}", *options]},
        {"name": "compile", "command": ["cmake", "--build", "{build}"]},
    ]
    return cost_recipe(**{"build": steps, "benchmarks": PROGRAM} | keys)


def cmake_lists(language, *lines):
    return "\n".join(["cmake_minimum_required(VERSION 3.20)", f"project(sample {language})", *lines, ""])


def ccache_hits(cubisect):
    printed = subprocess.run(["ccache", "--print-stats"], env=cubisect.env, capture_output=True, text=True, check=True)
    return int(dict(line.split("\t") for line in printed.stdout.splitlines())["direct_cache_hit"])


@pytest.fixture
def journal(tmp_path):
    """A file outside the slots that builds append to."""
    path = tmp_path / "journal"
    path.touch()
    return path


def test_each_commit_runs_with_its_own_shared_library(repo, cubisect):
    base = repo.commit({"main.c": PRINT_COST, "cost.c": "int cost(void) { return 100; }"})
    head = repo.commit({"cost.c": "int cost(void) { return 200; }"})
    build = 'cc -shared -fPIC cost.c -o "$0/libcost.so" && cc main.c -o "$0/main" -L"$0" -lcost -Wl,-rpath,"$0"'
    repo.recipe(shell_recipe(build, benchmarks=PROGRAM))
    for _ in ("built", "reused"):
        (cost,) = cubisect.json("compare", base, head, "--metric", "output/cost", status=1)["metrics"]
        assert (cost["base"], cost["head"]) == (100, 200)


@pytest.mark.parametrize("incremental", [False, True])
def test_no_older_binary_runs_after_a_failed_build(repo, cubisect, incremental):
    _, good, broken, mended = repo.line(4, {1: {"cost": 1}, 2: {"broken": "no good"}, 3: {"broken": None, "cost": 3}})
    repo.recipe(cost_recipe(incremental=incremental))
    for commit, status in ((good, 0), (broken, 3), (mended, 0)):
        sweep(cubisect, commit, "--slots", 1, status=status)
    assert costs(cubisect) == {good: 1, mended: 3}
    assert "no good" in failures(cubisect)[broken]


def test_an_in_source_build_that_misses_its_header_is_still_right(repo, cubisect):
    files = {"Makefile": 'main: main.o cost.o\n\tcc main.o cost.o -o "$(PWD)/main"\n', "main.c": PRINT_COST}
    first = repo.commit(files | {"cost.c": '#include "cost.h"\n', "cost.h": "int cost(void) { return 1; }"})
    second = repo.commit({"cost.h": "int cost(void) { return 2; }"})
    repo.recipe(
        cost_recipe(build=[{"name": "make", "command": ["make"]}], benchmarks=[cost_benchmark(command=["./main"])])
    )
    for commit in (first, second):
        sweep(cubisect, commit, "--slots", 1, env={"PWD": repo.path})
    assert costs(cubisect) == {first: 1, second: 2}
    assert not (repo.path / "main").exists()


@pytest.mark.parametrize("writer", ["build", "run"])
def test_what_was_written_into_the_source_is_undone(repo, cubisect, journal, writer):
    files = {"cost": 1, "same size": "aaa", "mode": "x", "gone": "x", "folder/file": "x", "kept": "x", "version": 1}
    first, second = repo.commit(files), repo.commit({"version": 2})
    vandal = """touch -r "same size" stamp; printf bbb > "same size"; touch -r stamp "same size"; chmod +x mode
        rm -rf gone folder; ln -s "$0" folder
        mkdir -p stray/deep; touch stray/deep/file "$0/old"; chmod 555 stray/deep"""
    look = f'(find . "$0" -mindepth 1 -printf "%P %y %m\\n" | sort; cat "same size") > "{journal}"; cp cost "$0"; '
    run = cost_benchmark(command=["sh", "-c", f"{vandal if writer == 'run' else ':'}; echo cost 1", "{build}"])
    repo.recipe(shell_recipe(look + (vandal if writer == "build" else ""), benchmarks=[run]))
    sweep(cubisect, first, "--slots", 1)
    pristine = journal.read_text()
    journal.unlink()
    sweep(cubisect, second, "--slots", 1)
    assert journal.read_text() == pristine
    assert {line.rsplit(" ", 2)[0] for line in pristine.splitlines()[:-1]} == {*files, "folder"}


def test_an_incremental_build_keeps_its_objects_and_is_retried_clean(repo, cubisect, journal):
    commits = repo.line(3, {0: {"cost": 1, "old": ""}, 1: {"cost": 2, "old": None}, 2: {"cost": 3, "picky": ""}})
    build = f"""echo $(ls "$0") $(ls old made) $(find . -type f -newer made) >> "{journal}"
        if [ -e picky ] && [ -e made ]; then exit 1; fi; [ -e made ] || sleep 3; cp cost "$0"; touch made"""
    repo.recipe(shell_recipe(build, incremental=True))
    for commit in commits:
        sweep(cubisect, commit)
    builds = [set(line.split()) for line in journal.read_text().splitlines()]
    assert builds == [{"old"}, {"cost", "made", "./cost"}, {"cost", "made", "./cost", "./picky"}, set()]
    assert costs(cubisect) == dict(zip(commits, [1, 2, 3], strict=True))


@needs_ccache
def test_ccache_hits_across_slots_but_sees_a_header_that_hides_another(repo, cubisect):
    lists = cmake_lists("C", "add_executable(main main.c cost.c)", "target_include_directories(main PRIVATE new old)")
    files = {"CMakeLists.txt": lists, "main.c": PRINT_COST, "cost.c": "#include <cost.h>\n"}
    first = repo.commit(files | {"old/cost.h": "int cost(void) { return 1; }"})
    same = repo.commit()
    hidden = repo.commit({"new/cost.h": "int cost(void) { return 2; }"})
    repo.recipe(cmake_recipe("-DCMAKE_BUILD_TYPE=RelWithDebInfo"))
    sweep(cubisect, first)
    assert ccache_hits(cubisect) == 0
    sweep(cubisect, same)
    assert ccache_hits(cubisect) == 2
    sweep(cubisect, hidden)
    assert costs(cubisect) == {first: 1, same: 1, hidden: 2}


KERNEL = """#if __CUDA_ARCH__ >= 900
#include "newer.cuh"
#define MARK "cost %s" NEWER
#else
#define MARK ""
#endif
__device__ char mark[16] = MARK;
"""
# Device code cannot run here, so the benchmark reads the mark out of the object's uncompressed machine code.
READ_MARK = [
    cost_benchmark(command=["sh", "-c", 'find "$0" -name "kernel*.o" -exec grep -aom1 "cost [0-9]*" {} +', "{build}"])
]


@needs_ccache
@needs_nvcc
def test_ccache_hits_on_cuda_but_not_after_an_edit_for_one_architecture(repo, cubisect):
    lists = cmake_lists("CUDA", "add_library(kernel OBJECT kernel.cu)")
    first = repo.commit({"CMakeLists.txt": lists, "kernel.cu": KERNEL % 1, "newer.cuh": '#define NEWER "0"\n'})
    same = repo.commit()
    edited = repo.commit({"kernel.cu": KERNEL % 2})
    header = repo.commit({"newer.cuh": '#define NEWER "5"\n'})
    options = (
        "-DCMAKE_CUDA_ARCHITECTURES=80-real;90-real",
        "-DCMAKE_CUDA_FLAGS=--no-compress",
        "-DCMAKE_CUDA_COMPILER_FORCED=1",
    )
    repo.recipe(cmake_recipe(*options, benchmarks=READ_MARK))
    for commit in (first, same, edited, header):
        sweep(cubisect, commit)
    assert costs(cubisect) == {first: 10, same: 10, edited: 20, header: 25}
    assert ccache_hits(cubisect) == 1


@needs_ccache
@needs_nvcc
def test_a_build_that_calls_ccache_itself_gets_no_stale_object(repo, cubisect):
    first = repo.commit({"kernel.cu": KERNEL % 1, "newer.cuh": "#define NEWER\n"})
    second = repo.commit({"kernel.cu": KERNEL % 2})
    targets = "--generate-code=arch=compute_90,code=sm_90 --generate-code=arch=compute_80,code=sm_80"
    repo.recipe(
        shell_recipe(f'ccache nvcc --no-compress {targets} -c kernel.cu -o "$0/kernel.o"', benchmarks=READ_MARK)
    )
    for commit in (first, second):
        sweep(cubisect, commit)
    assert costs(cubisect) == {first: 1, second: 2}


@needs_ccache
@pytest.mark.parametrize("change", ["NVCC_APPEND_FLAGS", "CARD"])
def test_ccache_misses_when_nvcc_would_see_other_flags_or_another_card(repo, cubisect, tmp_path, change):
    smi = tmp_path / "bin/nvidia-smi"
    smi.parent.mkdir()
    smi.write_text('#!/bin/sh\necho "$CARD"\n')
    smi.chmod(0o755)
    commits = repo.line(3, {0: {"cost": 1, "main.c": PRINT_COST}})
    repo.recipe(shell_recipe('ccache cc -MD -c main.c && cp cost "$0"'))
    hits = []
    for commit, value in zip(commits, ["8.0", "8.0", "9.0"], strict=True):
        sweep(cubisect, commit, env={change: value, "PATH": f"{smi.parent}:{os.environ['PATH']}"})
        hits.append(ccache_hits(cubisect))
    assert hits == [0, 1, 1]


@pytest.mark.parametrize("variable", ["VERSION", "NVCC_APPEND_FLAGS", "CXXFLAGS"])
def test_a_new_compiler_rebuilds_both_sides(repo, cubisect, journal, variable):
    base, head = repo.line(2, {0: {"cost": 1}})
    toolchain = [["sh", "-c", "echo cc $VERSION"], ["no-such-compiler", "--version"]]
    repo.recipe(shell_recipe(f'echo built >> "{journal}"; cp cost "$0"', toolchain=toolchain))
    builds = []
    for value in ("old", "old", "new"):
        cubisect("compare", base, head, env={variable: value})
        builds.append(len(journal.read_text().split()))
    assert builds == [2, 2, 4]


def test_slots_have_paths_of_one_length_and_the_least_recently_used_goes(repo, cubisect, journal):
    a, b, c, d = repo.line(4, {0: {"cost": 1}})
    repo.recipe(shell_recipe(f'echo "$(git rev-parse HEAD) $0" >> "{journal}"; cp cost "$0"'))
    for pair in ((a, b), (a, c), (a, d), (a, c), (a, b)):
        cubisect("compare", *pair, "--slots", 3)
    builds = [line.split(" ", 1) for line in journal.read_text().splitlines()]
    assert sorted(commit for commit, _ in builds) == sorted([a, b, c, d, b])
    assert len({path for _, path in builds}) == 3
    assert len({len(path) for _, path in builds}) == 1


def test_a_moved_work_folder_is_built_again(repo, cubisect, journal, tmp_path):
    pair = repo.line(2, {0: {"cost": 1}})
    repo.recipe(shell_recipe(f'echo built >> "{journal}"; cp cost "$0"'))
    cubisect("compare", *pair)
    cubisect("compare", *pair, "--work-dir", cubisect.work_dir.rename(tmp_path / "moved"))
    assert len(journal.read_text().split()) == 4


def test_a_second_cubisect_waits_and_a_killed_build_is_not_trusted(repo, cubisect, journal):
    commit = repo.commit({"cost": 7})
    repo.recipe(shell_recipe(f'echo 1 > "$0/cost"; echo started >> "{journal}"; sleep $PAUSE; cp cost "$0"'))
    with cubisect.start("sweep", commit, env={"PAUSE": 600}) as first:
        try:
            while not journal.read_text() and first.poll() is None:
                time.sleep(0.01)
            second = cubisect.start("sweep", commit, env={"PAUSE": 0})
            waited = any(f"process {first.pid} " in line for line in second.stderr)
        finally:
            first.kill()
    second.communicate()
    assert waited
    assert costs(cubisect) == {commit: 7}


def test_a_full_disk_is_not_the_commits_failure(repo, cubisect):
    commit = repo.commit({"cost": 1})
    repo.recipe(shell_recipe("cp cost /dev/full"))
    assert "disk was full" in sweep(cubisect, commit, status=3).stderr
    assert not failures(cubisect)


def test_activate_reaches_builds_runs_and_the_toolchain_once(repo, cubisect, journal):
    first, second = repo.line(2, {})
    activate = f'echo noise; echo once >> "{journal}"; export FACTOR=6 LINES_OF="a\nb"; unset UNWANTED'
    build = '[ -z "$UNWANTED$CUDA_INJECTION64_PATH" ] && echo $((FACTOR + $(echo "$LINES_OF" | wc -l))) > "$0/cost"'
    run = cost_benchmark(command=["sh", "-c", 'echo cost $((FACTOR * $(cat "$0/cost")))', "{build}"])
    toolchain = [["sh", "-c", f'echo "tool $FACTOR" >> "{journal}"']]
    repo.recipe(shell_recipe(build, activate=activate, benchmarks=[run], toolchain=toolchain))
    cubisect("compare", first, second, env={"UNWANTED": 1, "CUDA_INJECTION64_PATH": "/nowhere.so"})
    assert costs(cubisect) == {first: 48, second: 48}
    assert journal.read_text() == "once\ntool 6\n"


def test_activate_may_read_the_commit_and_otherwise_its_failure_is_the_sites(repo, cubisect):
    commits = repo.line(3, {1: {"env.sh": "export COST=1"}, 2: {"env.sh": "export COST=2"}})
    repo.recipe(shell_recipe("true", activate="echo no such module; false"))
    assert "no such module" in sweep(cubisect, commits[0], status=3).stderr
    assert not failures(cubisect)
    repo.recipe(shell_recipe('echo $COST > "$0/cost"', activate=". {source}/env.sh"))
    for commit, status in zip(commits, [3, 0, 0], strict=True):
        sweep(cubisect, commit, "--slots", 1, status=status)
    assert costs(cubisect) == {commits[1]: 1, commits[2]: 2}
    assert "activate" in failures(cubisect)[commits[0]]


def test_a_wrapper_goes_around_the_step_and_its_compiler_counts(repo, cubisect, tmp_path):
    base, head = repo.line(2, {})
    image = tmp_path / "image"
    wrapper = ["sh", "-c", f'INSIDE=$(cat "{image}") exec "$@"', "wrapper"]
    step = shell_step('echo $INSIDE > "$0/cost"', wrapper=wrapper)
    repo.recipe(cost_recipe(build=[step], toolchain=[["printenv", "INSIDE"]]))
    for version in (1, 2):
        image.write_text(str(version))
        (cost,) = cubisect.json("compare", base, head, "--metric", "output/cost")["metrics"]
        assert (cost["base"], cost["head"]) == (version, version)


def test_inputs_are_linked_and_a_changed_one_is_measured_again(repo, cubisect, tmp_path, journal):
    commit = repo.commit({"data/placeholder": ""})
    value = tmp_path / "outside/value"
    repo.recipe(shell_recipe(f'echo built >> "{journal}"; cp data/value "$0/cost"', inputs={"data": str(value.parent)}))
    assert "does not exist" in sweep(cubisect, commit, status=2).stderr
    value.parent.mkdir()
    for number in (1, 1, 2):
        value.write_text(str(number))
        sweep(cubisect, commit, "--slots", 1)
        assert costs(cubisect) == {commit: number}
    assert len(journal.read_text().split()) == 2
    assert os.listdir(value.parent) == ["value"]


@pytest.mark.parametrize(("retries", "status"), [(1, 3), (2, 0)])
def test_a_step_is_retried(repo, cubisect, journal, retries, status):
    commit = repo.commit({"cost": 1})
    flaky = shell_step(f'echo try >> "{journal}"; [ $(wc -l < "{journal}") = 3 ] && cp cost "$0"', retries=retries)
    repo.recipe(cost_recipe(build=[flaky]))
    sweep(cubisect, commit, status=status)
    assert len(journal.read_text().split()) == retries + 1


@pytest.mark.parametrize("cut", ["sleep 600", "kill -9 $$", "sh -c 'kill -9 $$'; exit"])
@pytest.mark.parametrize("incremental", [False, True])
def test_a_step_that_was_cut_short_is_retried_from_a_clean_slot(repo, cubisect, journal, cut, incremental):
    commit = repo.commit({"cost": 100})
    make = f"""[ -e out ] || if [ -s "{journal}" ]; then cp cost out; else echo 1 | tee out > "{journal}"; {cut}; fi
        cp out "$0/$(cat "$0/name")" """
    steps = [shell_step('echo cost > "$0/name"', name="configure"), shell_step(make, retries=1, timeout=2)]
    repo.recipe(cost_recipe(build=steps, incremental=incremental))
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 100}


def test_a_step_that_is_always_killed_runs_out_of_tries(repo, cubisect, journal):
    commit = repo.commit()
    repo.recipe(cost_recipe(build=[shell_step(f'echo try >> "{journal}"; kill -9 $$', retries=2)]))
    sweep(cubisect, commit, status=3)
    assert len(journal.read_text().split()) == 3


def both_costs(cubisect, *pair, **options):
    (cost,) = cubisect.json("compare", *pair, "--metric", "output/cost", **options)["metrics"]
    return cost["base"], cost["head"]


@pytest.mark.parametrize("incremental", [False, True])
def test_a_compiler_that_the_commits_own_script_finds_counts(repo, cubisect, tmp_path, journal, incremental):
    compiler = tmp_path / "tools/compiler"
    base, head = repo.line(2, {0: {"env.sh": f'export PATH="{compiler.parent}:$PATH"'}})
    build = f'echo built >> "{journal}"; [ -e "$0/cost" ] || compiler > "$0/cost"'
    repo.recipe(shell_recipe(build, activate=". {source}/env.sh", toolchain=[["compiler"]], incremental=incremental))
    repo.write({compiler: "#!/bin/sh\necho 1\n"})
    sweep(cubisect, base)
    repo.write({compiler: "#!/bin/sh\necho 2\n"})
    assert [both_costs(cubisect, base, head) for _ in range(2)] == [(2, 2)] * 2
    assert len(journal.read_text().split()) == 3


def test_what_activate_exports_counts_and_is_never_written_down(repo, cubisect, tmp_path, journal):
    base, head = repo.line(2, {})
    script = tmp_path / "site.sh"
    repo.recipe(shell_recipe(f'echo built >> "{journal}"; echo $PREFIX > "$0/cost"', activate=f'. "{script}"'))
    for version, builds in ((1, 2), (1, 2), (2, 4)):
        script.write_text(f"export PREFIX={version} TOKEN=hush-hush SLURM_JOB_ID=$$")
        assert both_costs(cubisect, base, head) == (version, version)
        assert len(journal.read_text().split()) == builds
    written = [*cubisect.work_dir.rglob("*"), *tmp_path.glob("results.db*")]
    assert not [path for path in written if path.is_file() and b"hush-hush" in path.read_bytes()]


@pytest.mark.parametrize("activate", ["export SHELL_ID=$$", "export SHELL_ID=$$ ROOT={source}"])
def test_a_variable_that_differs_in_each_shell_costs_no_build_within_a_command(repo, cubisect, journal, activate):
    base, head = repo.line(2, {0: {"cost": 1}})
    benchmarks = [cost_benchmark(), cost_benchmark(name="other")]
    build = f'echo built >> "{journal}"; cp cost "$0"'
    repo.recipe(shell_recipe(build, activate=activate, benchmarks=benchmarks))
    cubisect("compare", base, head)
    assert len(journal.read_text().split()) == 2


@pytest.mark.parametrize(
    "step",
    [
        {"command": ["sh", "{recipe_dir}/my b.sh", "{build}"]},
        {"command": ["sh", "-c", 'true; sh "{recipe_dir}"/"my b.sh" "$0"; true', "{build}"]},
        {"command": ["sh", "my b.sh", "{build}"], "cwd": "{recipe_dir}"},
        {"command": ["sh", "-c", 'sh "$SCRIPT" "$0"', "{build}"], "env": {"SCRIPT": "{recipe_dir}/my b.sh"}},
    ],
)
def test_an_edited_build_script_beside_the_recipe_is_built_and_measured_again(repo, cubisect, step):
    commit = repo.commit()
    repo.recipe(cost_recipe(build=[{"name": "compile", **step}]))
    for version in (1, 2):
        repo.write({"my b.sh": f'echo {version} > "$1/cost"'})
        sweep(cubisect, commit)
        assert costs(cubisect) == {commit: version}


def test_an_edited_benchmark_script_is_measured_again_without_a_build(repo, cubisect, journal):
    commit = repo.commit()
    run = cost_benchmark(command=["sh", "{recipe_dir}/run.sh"])
    repo.recipe(shell_recipe(f'echo built >> "{journal}"', benchmarks=[run]))
    for version in (1, 2):
        repo.write({"run.sh": f"echo cost {version}"})
        sweep(cubisect, commit)
        assert costs(cubisect) == {commit: version}
    assert journal.read_text() == "built\n"


def test_an_input_and_activate_may_name_the_commit(repo, cubisect, tmp_path):
    base, head = repo.line(2, {})
    keys = {"inputs": {"d": f"{tmp_path}/d{{commit}}"}, "activate": f'test -e "{tmp_path}/d{{commit}}"'}
    repo.recipe(shell_recipe('cp d "$0/cost"', **keys))
    assert f"d{base}, which does not exist" in sweep(cubisect, base, status=2).stderr
    for version in (2, 4):
        repo.write({tmp_path / f"d{base}": version, tmp_path / f"d{head}": version - 1})
        assert both_costs(cubisect, base, head) == (version, version - 1)


def test_a_wrapper_gets_real_places_around_build_steps_too(repo, cubisect):
    commit = repo.commit({"cost": 1})
    bind = 'case $0 in /*/libcubisect_probe.so) ;; *) exit 1;; esac; test -d "$1" -a -d "$2" && shift 2 && exec "$@"'
    repo.recipe(cost_recipe(wrapper=["sh", "-c", bind, "{probe}", "{trace_dir}", "{scratch}"]))
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 1}


@pytest.mark.parametrize(
    ("name", "tracked"), [("main.cu", True), ("lock", False), ("run/scratch/keep", False), (".gitignore", False)]
)
def test_a_work_folder_with_the_users_files_is_refused_untouched(repo, cubisect, name, tracked):
    repo.recipe(cost_recipe())
    repo.commit({"cost": 1})
    (repo.commit if tracked else repo.write)({f"bench/{name}": "mine"})
    before = set(repo.path.glob("bench/**/*"))
    assert "a folder of its own" in sweep(cubisect, "HEAD", "--work-dir", "bench", status=2).stderr
    assert set(repo.path.glob("bench/**/*")) == before
    assert (repo.path / "bench" / name).read_text() == "mine"


def test_a_shared_work_folder_hides_only_our_files_from_git(repo, cubisect):
    repo.recipe(cost_recipe())
    repo.commit({"cost": 1})
    repo.write({"bench/new.cu": "", "bench/cubisect-trace-1/trace": ""})
    for _ in ("new", "ours"):
        sweep(cubisect, repo.git("rev-parse", "HEAD"), "--work-dir", "bench", "--db", cubisect.db)
        cubisect.db.unlink()
    assert repo.git("status", "--porcelain", "-uall", "bench") == "?? bench/new.cu"


def test_two_may_start_at_once_in_a_new_work_folder_that_holds_their_databases(repo, cubisect):
    repo.recipe(cost_recipe())
    repo.commit({"cost": 1})
    started = [cubisect.start("sweep", "HEAD", "--runs", 1, "--db", cubisect.work_dir / name) for name in "ab"]
    messages = [process.communicate()[1] for process in started]
    assert [process.returncode for process in started] == [0, 0], messages
