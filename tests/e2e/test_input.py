"""Files as users really bring them: in any spelling, from launchers, with errors inside, or of another format."""

import csv
import gzip
import io
import json
import re
import sqlite3
import subprocess

import pytest
import reports
from samples import require, values
from support import BINARY, ROOT, cost_benchmark, cost_recipe

FILES = ROOT / "tests/fixtures/reports"
RATE = "output/EvtsPerSec[MECalcOnly]"
TOTAL = "timer/PROGRAM TOTAL/"
S, MS, US = 1e9, 1e6, 1e3


@pytest.fixture(autouse=True)
def commit(repo):
    return repo.commit()


def german(text):
    return re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: "," if mark[0] == "." else ".", text)


def labelled(label, text):
    return "".join(label + line for line in text.splitlines(keepends=True))


def with_tabs(text):
    return subprocess.run(["unexpand", "-a"], input=text, text=True, capture_output=True, check=True).stdout


def gbench_entries(*entries, host=""):
    entries = [{"name": "a", "time_unit": "ns", **entry} for entry in entries]
    return json.dumps({"context": {"host_name": host}, "benchmarks": entries})


FIXTURES = {
    "ncu_german_ns.csv": (1, {"gpu/time": [31872]}),
    "ncu_german_base.csv": (1, {"gpu/time": [992]}),
    "ncu_german_head.csv": (1, {"gpu/time": [1984]}),
    "ncu_details_all.csv": (1, {"gpu/time": [31870], "kernel/fit/registers": [22]}),
    "ncu_label_name.csv": (1, {"gpu/time": [31870]}),
    "ncu_plain_text.txt": (1, {"kernel/fit/time": [31870]}),
    "nsys_graph.sqlite": (1, {"gpu/time": [5_001_000], "kernel/[CUDA graph]/time": [5 * MS]}),
    "nsys_graph_only.sqlite": (1, {"gpu/time": [5 * MS]}),
    "nsys_with_mpi_report.csv": (1, {"gpu/time": [MS], "kernel/MPI_Allreduce/time": []}),
    "nsys_plain_text.txt": (1, {"kernel/fit/time": [719_769], "kernel/fit/launches": [90]}),
    "nsys_uvm_memset.sqlite": (1, {
        "copy/host_to_device/time": [400], "copy/device_to_host/time": [100], "copy/memset/time": [50],
        "copy/unknown/time": []}),
    "nvbench_2021.json": (1, {"output/simple Device=0": [MS]}),
    "vtune_threading.txt": (1, {"output/elapsed_time": [6.688 * S], "output/cpu_time": []}),
    "madgraph_2021_backends.txt": (2, {(RATE, "backend=none%"): [1e6], (RATE, "backend=avx2%"): [4e6]}),
    "madgraph_srun_label.txt": (3, {
        (TOTAL + "time", "case=MADEVENT_FORTRAN"): [0.8 * S], (TOTAL + "time", "case=MADEVENT_FORTRAN x1"): [0.4 * S],
        RATE: [1.822539e5]}),
    "o2_german_spreadsheet.csv": (1, {"kernel/GPUMemClean16/time": [68_428 * US]}),
}  # fmt: skip


@pytest.mark.parametrize("name", FIXTURES)
def test_a_file_gives_its_right_value(cubisect, load, name):
    runs, expected = FIXTURES[name]
    assert load(name.split("_")[0], FILES / name)["new_runs"] == runs
    require(cubisect, expected)


def test_states_without_samples_leave_the_others(cubisect, load):
    warnings = load("nvbench", FILES / "nvbench_empty_states.json")["warnings"]
    assert warnings == [f"NVBench took no samples of scale Device=0 Size={size}" for size in (6, 7)]
    assert cubisect.sql("SELECT count(*) FROM results WHERE metric GLOB '*/samples'") == [(6,)]


ROWS = reports.NSYS_SUMMARY.splitlines(keepends=True)
MARKERS = '"Name","Calls","TotalDurationNs","Percentage"\n"step",2,6000,60.0\n"load",2,4000,40.0\n'
KINDS = {
    "a comma shown further down": ("vtune", "Function;CPU Time\nf;1,250\ng;0,5\n", 1, {"function/f/time": [1.25 * S]}),
    "points between thousands": ("vtune", "Function;CPU Time\nf;1.250\ng;0,5\n", 1, {"function/f/time": [1250 * S]}),
    "French": ("ncu", reports.ncu_csv("1\u202f234,50", unit="us"), 1, {"gpu/time": [1_234_500]}),
    "Swiss": ("ncu", reports.ncu_csv("1'234.50", unit="us"), 1, {"gpu/time": [1_234_500]}),
    "Indian": ("ncu", reports.ncu_csv("12,34,500"), 1, {"gpu/time": [1_234_500]}),
    "German nsys": ("nsys", german(reports.NSYS_TEXT), 1, {"gpu/time": [4 * MS], "kernel/fit/launches": [1200]}),
    "German ncu": ("ncu", german(reports.NCU_TEXT), 1, {"gpu/time": [2_000_500]}),
    "German log": ("madgraph", german(reports.madevent()), 1, {
        TOTAL + "time": [1.5004 * S], "output/cross_section": [47.138611968034176]}),
    "German o2": ("o2", german(reports.o2()), 1, {"kernel/GPUTPCFit_0/time": [1_200_300 * US]}),
    "a message among rows": ("nsys", "".join([*ROWS[:2], "note: slow disk\n", ROWS[2], "done in 3 s\n"]), 1, {
        "gpu/time": [4000]}),
    "a total below": ("nsys", reports.NSYS_SUMMARY + "Total,4000,3,,\n", 1, {"gpu/time": [4000]}),
    "a total with a name": ("vtune", reports.VTUNE + "Total,1.9,2.625,,\n", 1, {"output/cpu_time": [2.625 * S]}),
    "copied from a page": ("traccc", reports.traccc().replace(" ", "\u00a0"), 1, {
        "timer/File reading/time": [31 * MS]}),
    "a doubted value": ("ncu", reports.NCU_TEXT.replace("    1.25", "(!) 1.25"), 1, {"gpu/time": [2_000_500]}),
    "text below ncu": ("ncu", reports.ncu_csv(5) + "Done, with 3 events, all well\n42\n", 1, {"gpu/time": [5]}),
    "text below vtune": ("vtune", reports.VTUNE + "Done, all well\n", 1, {"output/cpu_time": [2.625 * S]}),
    "two ncu texts": ("ncu", reports.NCU_TEXT * 2, 2, {"gpu/time": [2_000_500] * 2}),
    "joined JSON": ("nvbench", reports.nvbench(0.002) + reports.nvbench(0.003), 2, {
        "output/copy Device=0": [2 * MS, 3 * MS]}),
    "two families of one name": ("gbench", gbench_entries(
        {"real_time": 5, "family_index": 0}, {"real_time": 900, "family_index": 1}), 1, {
        "output/a": [5], "output/a #2": [900]}),
    "two first repetitions": ("gbench", gbench_entries(
        *({"real_time": time, "repetition_index": time % 2} for time in (4, 5, 900, 901))), 2, {
        "output/a": [4, 5], "output/a #2": [900, 901]}),
    "only aggregates": ("gbench", gbench_entries(
        {"real_time": 5, "run_type": "aggregate", "name": "BM_One"},
        *({"real_time": time, "run_type": "aggregate", "name": f"b_{kind}", "aggregate_name": kind}
          for kind, time in [("stddev", 1), ("median", 7), ("p_99", 9)])), 1, {
        "output/BM_One": [5], "output/b": [7], "output/b_p_99": []}),
    "aggregates beside a namesake": ("gbench", gbench_entries(
        {"real_time": 5, "family_index": 0},
        {"real_time": 9, "family_index": 1, "run_type": "aggregate", "name": "a_mean"}), 1, {
        "output/a": [5], "output/a #2": [9]}),
    "tabs that align": ("nsys", with_tabs(reports.NSYS_TEXT), 1, {"gpu/time": [4 * MS]}),
    "percentages rounded down": ("nsys", reports.NSYS_SUMMARY.replace("3000", "3200").replace("75.0", "76.0").replace(
        "25.0", "23.0"), 1, {"gpu/time": [4200]}),
    "a row without its percentage": ("nsys", reports.NSYS_SUMMARY.replace("75.0", ""), 1, {"gpu/time": [4000]}),
    "tabs for gaps": ("nsys", re.sub("  +", "\t", reports.NSYS_TEXT), 1, {
        "gpu/time": [4 * MS], "gpu/launches": [1201]}),
    "tabs in a log": ("madgraph", re.sub("  +", "\t", reports.madevent()), 1, {TOTAL + "time": [1.5004 * S]}),
    "an indented table": ("vtune", "Hotspots:\n" + labelled("\t", reports.VTUNE), 1, {
        "function/pack<a, b>/time": [0.5 * S]}),
    "double spacing": ("uprof", reports.uprof({"f": 1}).replace("\n", "\n\n"), 1, {"function/f/time": [S]}),
    "a retyped event": ("kineto", reports.kineto().replace('"kernel"', '" KERNEL"').replace('"X"', '"x"'), 1, {
        "gpu/time": [3500]}),
    "retyped labels": ("uprof", reports.uprof({"f": 1}).upper(), 1, {
        "output/elapsed_time": [7.5 * S], "function/F/time": [S], "output/cpu_time": [12.5 * S]}),
    "two states of one name": ("nvbench", reports.nvbench().replace('"states": [', '"states": [' + json.dumps(
        json.loads(reports.nvbench(0.007))["benchmarks"][0]["states"][0]) + ","), 1, {
        "output/copy Device=0": [7 * MS], "output/copy Device=0 #2": [2 * MS]}),
    "two counters of one name": ("madgraph", reports.madevent().replace("CudaCpp HEL", "CudaCpp MEs"), 1, {
        TOTAL + "CudaCpp MEs/time": [0.4 * MS], TOTAL + "CudaCpp MEs #2/time": [0.5 * S]}),
    "ranks that interleave": ("madgraph", "".join(map(str.__add__, *(
        labelled(f"{rank}: ", reports.madevent(mes=rank + 1)).splitlines(keepends=True) for rank in (0, 1)))), 2, {
        (TOTAL + "CudaCpp MEs/time", "rank=0"): [S], (TOTAL + "CudaCpp MEs/time", "rank=1"): [2 * S]}),
    "one rank that measures": ("grid", "1: starting\n" + labelled("0: ", reports.grid_dwf()), 1, {
        ("output/Dw", "grid=8.8.8.16"): [4e6]}),
    "threads": ("madgraph", "".join(
        f"runExe ./check.exe -p 1 OMP={threads}\n" + reports.check_exe(rate) for threads, rate in [("", 1), (4, 3)]),
        2, {(RATE, "%threads=4"): [3]}),
    "a kernel that starts early": ("kineto", reports.kineto().replace('"dur": 1,', '"dur": 12,'), 1, {
        "kernel/fit/time": [500], "kernel/fit/waiting": [2000], "gpu/time": [12_500]}),
    "a rank's trace": ("kineto", reports.kineto(distributedInfo={"rank": 3}), 1, {("gpu/time", "rank=3"): [3500]}),
}  # fmt: skip


@pytest.mark.parametrize(("form", "text", "runs", "expected"), KINDS.values(), ids=KINDS)
def test_each_kind_of_misread(cubisect, load, form, text, runs, expected):
    result = load(form, text)
    assert (result["new_runs"], result["failed_checks"]) == (runs, [])
    require(cubisect, expected)


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("ncu", reports.NCU_TEXT),
        ("nsys", reports.NSYS_TEXT),
        ("rocprof", reports.ROCPROF_TRACE),
        ("gbench", reports.gbench(5)),
        ("madgraph", reports.check_exe()),
    ],
    ids=lambda text: text[:8],
)
def test_a_prefix_on_each_line_makes_no_difference(cubisect, repo, load, form, text):
    runs = load(form, text)["runs"]
    labels = [" 12: ", "[1,0]<stdout>:", "[0] ", "[rank0]:", "app-1  | ", "\x1b[32m[12:00:01]\x1b[0m "]
    labels += ["2026-03-01T12:00:01.1234567Z ", "Mar 01 12:00:01 0: ", "> ", "> > ", "\t", "# ", "// "]
    labels += ["build\tRun it\t2026-03-01T12:00:01.1234567Z "]
    files = {f"copy{number}": labelled(label, text) for number, label in enumerate(labels)}
    repo.write(files)
    result = cubisect.json("import", form, *files, "--commit", "HEAD")
    assert (result["runs"], result["new_runs"]) == (runs * len(labels), 0)


@pytest.mark.parametrize(
    ("form", "source", "kind", "phrase"),
    [
        ("nvbench", FILES / "nvbench_state_threw.json", "failed_checks", "cudaErrorMemoryAllocation: out of memory"),
        ("madgraph", FILES / "madgraph_tmad_error.txt", "failed_checks", "ERROR! events.lhe.cpp.1 and"),
        ("ncu", "==ERROR== LaunchFailed\n" + reports.ncu_csv(5), "failed_checks", "LaunchFailed"),
        ("traccc", reports.traccc() + "Aborted (core dumped)\n", "failed_checks", "Aborted"),
        ("madgraph", "Segmentation fault\n" + reports.check_exe(), "warnings", "Segmentation fault"),
        ("ncu", reports.NCU_TEXT_SUMMARY + reports.NCU_TEXT_SUMMARY.replace("[7]", "[8]"), "warnings", "added up"),
        ("nsys", "cudaGraphLaunch\n" + reports.NSYS_SUMMARY, "warnings", "--cuda-graph-trace=node"),
        ("gbench", reports.gbench(5).replace("8_cv", "9_cv"), "warnings", "sort/9 is left out"),
    ],
    ids=lambda text: str(text)[-12:],
)
def test_what_the_file_reports_reaches_the_user(load, form, source, kind, phrase):
    result = load(form, source)
    assert len(result["warnings"] + result["failed_checks"]) == 1 and phrase in result[kind][0]


@pytest.mark.parametrize(
    ("form", "source", "cause"),
    [
        ("nsys", FILES / "nsys_trace_seconds.csv", "--timeunit has rounded"),
        ("gbench", FILES / "gbench_csv.csv", "Google Benchmark's CSV"),
        ("ncu", FILES / "nsys_graph.sqlite", "in the format nsys"),
        ("ncu", reports.ROCPROF_TRACE, "in the format rocprof"),
        ("nsys", reports.NCU_TEXT, "in the format ncu"),
        ("gbench", reports.nvbench(), "in the format nvbench"),
        ("nvbench", reports.gbench(5), "in the format gbench"),
        ("rocprof", reports.kineto(), "in the format kineto"),
        ("traccc-csv", reports.traccc(), "in the format traccc,"),
        ("traccc", "commit,kernel,throughput,rec_throughput\n", "in the format traccc-csv"),
        ("nsys", "==7== Profiling result:\n", "nvprof's output"),
        ("ncu", "==ERROR== ERR_NVGPUCTRPERM\n", "the file reports: ==ERROR== ERR_NVGPUCTRPERM"),
        ("ncu", "==PROF== Report: /a.ncu-rep\n", "which ncu wrote to /a.ncu-rep"),
        ("ncu", reports.NCU_TEXT.replace("   1.25", "(!) nan"), "ncu could not measure"),
        ("o2", reports.O2_CSV.replace("gpu (us),cpu (us)", "cpu (us),gpu (us)"), "the order"),
        ("rocprof", reports.rocprof().replace(str(reports.ROCPROF_START), "1.7e18"), "all their digits"),
        ("ncu", reports.ncu_csv(5, "n/a"), "ncu could not measure"),
        ("ncu", reports.ncu_csv("1,250", unit="us"), "1250 with a decimal point and 1.25 with a decimal comma"),
        ("ncu", reports.ncu_csv("1.5", "2,5", unit="us"), "with a decimal point, like those before it"),
        ("vtune", "Function;CPU Time\nf;1.250\n", "one meaning"),
        ("uprof", reports.uprof({"f": 1}).replace("7.500", "7,500"), "one meaning"),
        ("nsys", reports.NSYS_SUMMARY.replace(",1000.0,seed(float *)", ""), "expected 5 fields and found 3"),
        ("nsys", reports.NSYS_TEXT.replace("25.0        1", "25.0 1"), "does not line up"),
        ("nsys", "SKIPPED: a.sqlite does not contain CUDA kernel data.\n", "the file reports: SKIPPED"),
        ("madgraph", reports.madevent().split(" [COUNTERS] CudaCpp")[0] + reports.madevent(), "incomplete"),
        ("madgraph", "*** (1) EXECUTE MADEVENT ***\nERROR! no input\n", "the file reports: ERROR! no input"),
        ("madgraph", labelled("log.txt:", reports.check_exe()), '"log.txt:" before it'),
        ("rocprof", reports.ROCPROF_TRACE.replace(str(reports.ROCPROF_START), "1.7E+18"), "a spreadsheet rounds"),
        ("rocprof", reports.ROCPROF_STATISTICS.replace("fit(float*) [clone .kd]", "hipMemcpy"), "calls or copies"),
        ("nsys", re.sub(" +", " ", reports.NSYS_TEXT), "lost its runs of blanks"),
        ("ncu", reports.ncu_csv(5, 6).replace('"ID"', '"No."'), 'the column "ID"'),
        ("gbench", reports.gbench(5).replace('"us"', "null", 1), "a time_unit"),
        ("rocprof", reports.rocprof().replace('"_Z4seedPf.kd"', "null"), "a name in the symbol"),
        ("rocprof", MARKERS.split("\n")[0] + "\n", "no measurement"),
        ("rocprof", MARKERS, "as those of markers"),
        ("rocprof", MARKERS.replace("step", "step()").replace("load", "Mesh::load(3)"), "as those of markers"),
        ("o2", reports.O2_CSV.replace("Fit_0,1200", "Fit_0,1,200"), "needs quotes"),
        ("o2", reports.O2_CSV.replace("Fit_0", "Fit<4,8>"), "needs quotes"),
        ("o2", reports.O2_CSV.replace("2.00", "2,00"), "needs quotes"),
        ("kineto", reports.kineto().replace('"kernel"', '"kernal"', 1), 'found "kernal"'),
        ("kineto", reports.kineto().replace('"X"', '"B"', 1), 'and "B"'),
        ("uprof", reports.uprof({"f": 1}).lower(), "capitals"),
        ("nsys", reports.NSYS_SUMMARY.upper(), "other capitals"),
        ("nsys", reports.NSYS_TRACE.replace("\n200,", "\n,"), 'the column "Start (ns)", which is empty'),
        ("nsys", reports.NSYS_TEXT.replace("Instances   Avg", "Launches    Avg"), 'lacks the column "Instances"'),
        ("ncu", reports.ncu_csv(5).replace("Metric Name", "Metric"), 'the column "Metric Name"'),
        ("o2", reports.O2_CSV.replace("\nK,", "\n,"), 'the column "type"'),
        ("traccc-csv", "commit,kernel,rate,rec_throughput\n", 'lacks the column "throughput"'),
        ("uprof", re.sub(r'(?m)^("[1af/][^,\n]*|[A-Z]+(?=,))', "", reports.uprof({"f": 1})), "the first column"),
        ("uprof", reports.uprof({"f": 1}).replace('"CPU_TIME" (seconds),', ""), 'the column "CPU_TIME"'),
        ("vtune", "Function,CPU Time,Module\npack<4, 8, 2>,0.5,app\n", "needs quotes"),
        ("uprof", reports.uprof({"f": 2}).replace("2.0000", "2,5000"), "needs quotes"),
        ("ncu", reports.ncu_csv("1,250").replace('"', ""), "needs quotes"),
        ("rocprof", reports.ROCPROF_STATISTICS.replace("5000", "5,000"), "needs quotes"),
        ("nsys", reports.NSYS_SUMMARY.replace("3000", "3,100"), "needs quotes"),
        ("nsys", reports.NSYS_SUMMARY + "100.0,4000,3,2500.0,Summe\n", "they come to 200"),
        ("nsys", reports.NSYS_SUMMARY + reports.NSYS_SUMMARY.partition("\n")[2], "they come to 200"),
        ("rocprof", "Index,KernelName,SQ_WAVES\n0,fit(),5\n", "no times"),
    ],
    ids=lambda text: str(text)[-12:],
)
def test_a_refusal_names_the_true_cause(cubisect, repo, form, source, cause):
    if isinstance(source, str):
        repo.write({"bad": source})
    stderr = cubisect("import", form, "bad" if isinstance(source, str) else source, "--commit", "HEAD", status=2).stderr
    assert cause in stderr and "cut off" not in stderr
    assert not cubisect.db.exists()


@pytest.mark.parametrize("row", [",4000,3,,Total:", "100.0,4000,3,,Sum", ",2000,2,,Average"])
def test_a_row_that_sums_up_is_no_kernel_but_one_called_sum_is(cubisect, load, row):
    load("nsys", reports.NSYS_SUMMARY.replace("seed(float *)", "sum") + row + "\n")
    require(cubisect, {"gpu/time": [4000], "kernel/sum/time": [1000]})


def reshaped(text, column, change):
    """With a column renamed, dropped or emptied, in the first table that has it."""
    rows = list(csv.reader(text.split("\n")))
    start = next(number for number, row in enumerate(rows) if column in map(str.strip, row))
    place = [name.strip() for name in rows[start]].index(column)
    for number in range(start, rows.index([], start)):
        if change == "dropped":
            del rows[number][place : place + 1]
        elif (change == "renamed") == (number == start) and place < len(rows[number]):
            rows[number][place] = "Other" if change == "renamed" else ""
    result = io.StringIO()
    csv.writer(result, lineterminator="\n").writerows(rows[:-1])
    return result.getvalue()


GRID_CSV = """Memory Bandwidth

Bytes, GB/s per node
6291456, 379.25

GEMM

 M, N, K, BATCH, GF/s per rank
16, 8, 16, 256, 0.5625

Packet bytes, direction, GB/s per node
4718592, 1, 245.25

L , Wilson, DWF4, GF/s per node

8 , 155, 1386
"""

NEEDED_COLUMNS = [
    ("nsys", reports.NSYS_SUMMARY, ["Total Time (ns)", "Instances", "Name"]),
    ("nsys", reports.NSYS_TRACE, ["Start (ns)", "Duration (ns)", "GrdX", "Name"]),
    ("ncu", reports.ncu_csv(5, 6), ["ID", "Kernel Name", "Metric Unit"]),
    ("vtune", reports.VTUNE, ["Function", "CPU Time"]),
    ("rocprof", reports.ROCPROF_TRACE, ["Kernel_Name", "Start_Timestamp", "End_Timestamp"]),
    ("rocprof", reports.ROCPROF_STATISTICS, ["Name", "Calls", "TotalDurationNs"]),
    ("o2", reports.O2_CSV, ["gpu (us)", "total (us)"]),
    ("uprof", reports.uprof({"f": 2, "g": 1}), ["FUNCTION"]),
    ("grid", GRID_CSV, ["Bytes", "GB/s per node", "M", "K", "Packet bytes", "direction"]),
]


@pytest.mark.parametrize("change", ["renamed", "dropped", "emptied"])
@pytest.mark.parametrize(("form", "text", "columns"), NEEDED_COLUMNS, ids=lambda text: str(text)[:12])
def test_a_column_that_is_lost_is_named(cubisect, repo, form, text, columns, change):
    for column in columns:
        repo.write({"bad": reshaped(text, column, change)})
        problem = cubisect("import", form, "bad", "--commit", "HEAD", status=2).stderr
        assert re.search(f'column[^"]* "?{column.split(" (")[0]}', problem) or f', "{column}" or' in problem, problem
        assert "cut off" not in problem and "no measurement" not in problem


def test_grids_tables_are_read_only_in_their_own_shape(cubisect, repo, load):
    for text in (GRID_CSV.replace("N, K", "K, N"), GRID_CSV.replace("BATCH,", "BATCH, Note,")):
        repo.write({"bad": text})
        assert "M, N, K, BATCH first" in cubisect("import", "grid", "bad", "--commit", "HEAD", status=2).stderr
    load("grid", GRID_CSV)
    require(cubisect, {"output/memory 6291456": [379.25], "output/GEMM 16 8 16 256": [0.5625]})
    require(cubisect, {"output/communications 4718592 1": [245.25], "output/DWF4 8^4": [1386]})


def test_only_the_name_of_the_file_tells_plain_kernels_from_markers(cubisect, repo):
    repo.write({"1_kernel_stats.csv": MARKERS, "1_marker_api_stats.csv": MARKERS.replace("step", "step()")})
    assert "of markers" in cubisect("import", "rocprof", "1_marker_api_stats.csv", "--commit", "HEAD", status=2).stderr
    cubisect("import", "rocprof", "1_kernel_stats.csv", "--commit", "HEAD")
    assert values(cubisect, "kernel/step/time") == [6000]


@pytest.mark.parametrize(
    ("form", "text", "share"), [("nsys", reports.NSYS_SUMMARY, 75), ("rocprof", MARKERS.replace("step", "f(int)"), 60)]
)
def test_a_summary_that_lost_rows_is_not_faster(cubisect, repo, form, text, share):
    base, head = repo.commit(), repo.commit()
    repo.write({"whole": text, "part": "".join(text.splitlines(keepends=True)[:2])})
    assert f"these hold {share}.0%" in cubisect("import", form, "part", "--commit", head).stderr
    assert values(cubisect, "gpu/time") == []
    cubisect("import", form, "whole", "--commit", base)
    assert "summary: lacks rows" in cubisect("compare", base, head, status=2).stderr


def test_other_hosts_are_compared_only_as_one_machine(cubisect, repo):
    base, head = repo.commit(), repo.commit()
    runs = [{"real_time": time} for time in (100, 101, 99)]
    repo.write({name: gbench_entries(*runs, host=name) for name in ("a", "b")} | {"none": gbench_entries(*runs)})
    cubisect("import", "gbench", "a", "--commit", base)
    assert "2 hosts, such as a and b" in cubisect("import", "gbench", "b", "--commit", head).stderr
    assert "host: a" in cubisect("compare", base, head, status=2).stderr
    for name, revision in [("a", base), ("b", head)]:
        cubisect("import", "gbench", name, "--commit", revision, "--machine", "pool")
    assert cubisect.json("compare", base, head, "--machine", "pool")["verdict"] == "same"

    # As an earlier release stored it.
    old = repo.commit()
    cubisect("import", "gbench", "none", "--commit", old)
    assert cubisect.json("compare", head, old, "--machine", "unknown")["verdict"] == "same"
    assert cubisect.json("import", "gbench", "b", "--commit", old)["new_runs"] == 0


def test_other_cards_are_never_compared(cubisect, repo):
    base, head = repo.commit(), repo.commit()
    repo.write({"a": reports.ncu_csv(100, capability="8.0"), "b": reports.ncu_csv(900, capability="7.5")})
    for name, revision in [("a", base), ("b", head)]:
        cubisect("import", "ncu", name, "--commit", revision, "--machine", "pool")
    assert "card: CC 7.5" in cubisect("compare", base, head, status=2).stderr


def test_the_machine_is_the_card_that_ran_the_kernels(load, tmp_path):
    export = tmp_path / "export.sqlite"
    export.write_bytes((FILES / "nsys_graph.sqlite").read_bytes())
    with sqlite3.connect(export) as database:
        database.executescript("""
            CREATE TABLE TARGET_INFO_GPU (id, name); INSERT INTO TARGET_INFO_GPU VALUES (0, 'T4'), (1, 'A100');
            CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
            INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (1, 0, 1);
            CREATE TABLE DIAGNOSTIC_EVENT (text); INSERT INTO DIAGNOSTIC_EVENT VALUES ('Not all CUDA events were seen');
        """)
    database.close()
    assert "nsys reports: Not all CUDA events were seen" in load("nsys", export)["warnings"]
    for form, source, card in [
        ("nsys", export, "A100"),
        ("kineto", reports.kineto(), "A100"),
        ("rocprof", reports.rocprof(), "MI300X"),
    ]:
        assert load(form, source)["series"][0]["machine"] == card


def test_several_files_gzip_and_standard_input(cubisect, repo):
    export = (FILES / "nsys_graph.sqlite").read_bytes()
    repo.write({"a.csv": reports.NSYS_SUMMARY, "bad.csv": "nothing\n"})
    (repo.path / "b.gz").write_bytes(gzip.compress(export))
    (repo.path / "cut.gz").write_bytes(gzip.compress(reports.NSYS_TRACE.encode())[:-12])
    assert "bad.csv" in cubisect("import", "nsys", "a.csv", "bad.csv", "--commit", "HEAD", status=2).stderr
    assert "gzip file that is cut off" in cubisect("import", "nsys", "cut.gz", "--commit", "HEAD", status=2).stderr
    assert not cubisect.db.exists()
    command = [BINARY, "import", "nsys", "a.csv", "b.gz", "-", "a.csv", "--commit", "HEAD"]
    subprocess.run(command, input=reports.NSYS_TRACE.encode(), cwd=repo.path, env=cubisect.env, check=True)
    assert values(cubisect, "gpu/time") == [700, 4000, 5_001_000]


def test_a_trace_on_one_line_of_many_megabytes(cubisect, load):
    trace = json.loads(reports.kineto())
    trace["traceEvents"][1:1] = [{"cat": "cpu_op", "name": 'a "quoted" NaN ' * 300}] * 1000
    load("kineto", json.dumps(trace))
    assert values(cubisect, "gpu/time") == [3500]


def test_bisect_through_rocprof(cubisect, repo):
    commits = repo.line(4, {0: {"cost": reports.rocprof(2500)}, 2: {"cost": reports.rocprof(5000)}})
    benchmark = cost_benchmark(command=["cat", "{build}/cost"], metrics=[])
    benchmark["wrapper"] = ["sh", "-c", '"$@" > "$0"/run_results.json', "{scratch}"]
    benchmark["readers"] = [{"format": "rocprof", "file": "{scratch}/run_results.json"}]
    repo.recipe(cost_recipe(benchmarks=[benchmark]))
    (culprit,) = cubisect.json("bisect", commits[0], commits[-1])["culprits"]
    assert (culprit["commit"], culprit["metric"], culprit["ratio"]) == (commits[2], "kernel/fit/time", pytest.approx(2))
