"""What a benchmark reads from its program's output."""

import pytest
from support import ROOT, cost_benchmark, cost_recipe


def sweep(cubisect, repo, script, status=0):
    repo.commit({"cost": 1})
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["sh", "-c", script], warmup=0)]))
    cubisect("sweep", "HEAD", "--runs", 1, status=status)


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("echo cost nan; echo cost 2 cost +1,234.5e1 >&2; echo done", 12345),
        (r"printf 'cost 3\r\n\377\0\n'", 3),
        ("head -c 9000000 /dev/zero | tr '\\0' x; printf ' cost 4'", 4),
    ],
)
def test_the_last_match_counts(cubisect, repo, script, value):
    sweep(cubisect, repo, script)
    assert cubisect.sql("SELECT median FROM results WHERE metric = 'output/cost'") == [(value,)]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo cost 1; echo cost nan", "no finite number"),
        ("echo cost inf", "no finite number"),
        ("echo cost 1,5", "no finite number"),
        ("echo price 1", "printed nothing that matches"),
    ],
)
def test_no_number_is_no_result(cubisect, repo, script, cause):
    sweep(cubisect, repo, script, status=3)
    assert cubisect.sql("SELECT count(*) FROM results") == [(0,)]
    assert cause in cubisect.sql("SELECT message FROM failures")[0][0]


FILES = ROOT / "tests/fixtures/reports"


def print_and_read(repo, metrics):
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["cat", "{build}/cost"], warmup=0, metrics=metrics)]))


def test_numbers_as_programs_print_them(cubisect, repo):
    # What is printed, the regex, further keys, and the value and unit that are stored.
    cases = [
        ((FILES / "printed_colour.txt").read_text(), r"time:\D*([0-9.]+)", {}, 12.5, "ms"),
        ("a: \x1b[1m7\x1b[0m", r"a: \x1b\[1m(\d+)", {}, 7, ""),
        ("b 10%\rb 99%\rb: 3\r\x1b[K", r"^b: (\d+)$", {}, 3, ""),
        ("c: 12,500 ms", r"c: (\S+)", {"decimal": ","}, 12.5, "ms"),
        ("d: 12,500 ms", r"d: (\S+)", {"decimal": "."}, 12500, "ms"),
        ("e: 12,500", r"^e: (\S+)", {"unit": "count"}, 12500, "count"),
        ("f: 980us,", r"f: (\S+)", {"unit": "ms"}, 0.98, "ms"),
        ("g: 2 GiB/s", r"g: (\S+)", {"unit": "MiB/s"}, 2048, "MiB/s"),
        ("h: 1.5 kevents/s", r"h: (\S+)", {"unit": "1/s"}, 1500, "1/s"),
        ("o: 4 s/it", r"^o: (\S+)", {"unit": "it/s"}, 0.25, "it/s"),
        ("p: 3 kernels/s", r"^p: (\S+)", {"unit": "1/s"}, 3, "1/s"),
        ("q: 3 Mevents/s", r"^q: (\S+)", {"unit": "kHz"}, 3000, "kHz"),
        ("r: 2 TFlop/s", r"^r: (\S+)", {"unit": "GFLOPS"}, 2000, "GFLOPS"),
        ("s: 500 us/track", r"^s: (\S+)", {"unit": "ms"}, 0.5, "ms"),
        ("t: 4 cycles", r"^t: (\S+)", {"unit": "ticks"}, 4, "ticks"),
        ("x: 1.2 Gpps", r"^x: (\S+)", {"unit": "Mpps"}, 1200, "Mpps"),
        ("y: 1.2s", r"^y: (\S+)s", {"unit": "ms"}, 1200, "ms"),
        ("z: 3 MS/s", r"^z: (\S+)", {}, 3, "MS/s"),
        ("A: 1 200 ms", r"^A: ([\d ]*\d)", {}, 1200, "ms"),
        ("B: 1\u202f200\u00a0ms", r"^B: (\S+)", {}, 1200, "ms"),
        ("C: 8 200 ms", r"^C: \d+ (\d+)", {}, 200, "ms"),
        ("D: 8 200 ms", r"^D: (\d+) \d+", {}, 8, ""),
        ("E: 5 for 10 events", r"^E: (\S+)", {}, 5, ""),
        ("F: 5 min: 3", r"^F: (\S+)", {}, 5, ""),
        ("i: 1.2k items", r"i: ([0-9.]+)", {}, 1200, ""),
        ("u: 900 ± 3 us", r"^u: (\S+)", {"unit": "ms"}, 0.9, "ms"),
        ("v: 1.2 +/- 0.1 s", r"^v: (\S+)", {"unit": "ms"}, 1200, "ms"),
        ("w: 990 k events/s", r"^w: (\S+)", {}, 990_000, "events/s"),
        ("G: 1.2G B/s", r"^G: (\S+)", {"unit": "MB/s"}, 1200, "MB/s"),
        ("H: 1.2K items", r"^H: (\S+)", {"unit": "count"}, 1200, "count"),
        ("I: 1.2 M", r"^I: (\S+)", {}, 1_200_000, ""),
        ("J: 2Ki", r"^J: (\S+)", {}, 2048, ""),
        ("K: 1.2 million events/s", r"^K: (\S+)", {"unit": "1/s"}, 1_200_000, "1/s"),
        ("L: 5 M = 128", r"^L: (\S+)", {"unit": "ms"}, 5, "ms"),
        ("M: 1.2G", r"^M: (\S+)", {"unit": "MB"}, 1200, "MB"),
        ("N: 2G", r"^N: (\S+)", {"unit": "MiB"}, 2048, "MiB"),
        ("O: 300K", r"^O: (\S+)", {"unit": "K"}, 300, "K"),
        ("P: 1.2(3) ms", r"^P: ([\d.]+)", {"unit": "us"}, 1200, "us"),
        ("Q: 1.2 (± 0.1) ms", r"^Q: (\S+)", {"unit": "us"}, 1200, "us"),
        ("R: 900 Milliseconds", r"^R: (\S+)", {"unit": "s"}, 0.9, "s"),
        ("S: 900 millis", r"^S: (\S+)", {"unit": "s"}, 0.9, "s"),
        ("T: 900 micro seconds", r"^T: (\S+)", {"unit": "ms"}, 0.9, "ms"),
        ("U: 2 hrs", r"^U: (\S+)", {"unit": "s"}, 7200, "s"),
        ("V: 900 ps", r"^V: (\S+)", {"unit": "ns"}, 0.9, "ns"),
        ("W: 3 s, 200 ms", r"^W: (\S+)", {}, 3, "s"),
        ("X: 3 s 200 ms", r"^X: \d+ s (\d+)", {}, 200, "ms"),
        ("Y: 3 s 200 ms/event", r"^Y: (\S+)", {}, 3, "s"),
        ("Z: 0 min 2 s", r"^Z: .* (\d+) s", {}, 2, ""),
        ("1a= 900 mb", r"^1a= (\S+)", {"unit": "GB"}, 0.9, "GB"),
        ("1b= 2gib", r"^1b= (\S+)", {"unit": "MiB"}, 2048, "MiB"),
        ("1c= 900 megabytes", r"^1c= (\S+)", {"unit": "GB"}, 0.9, "GB"),
        ("1d= 900 mhz", r"^1d= (\S+)", {"unit": "GHz"}, 0.9, "GHz"),
        ("1e= 0x1F", r"^1e= (\S+)", {}, 31, ""),
        ("1f= 0xFF, 3", r"^1f= (\S+)", {}, 255, ""),
        ("1g= -0x1.8p3 ms", r"^1g= (\S+)", {"unit": "us"}, -12000, "us"),
        ("1h= 0x1F 1920x1080", r"^1h= \S+ \d+x(\d+)", {}, 1080, ""),
        ("1i= 100 ms\b\b\b\b\b\b250", r"^1i= (\S+)", {}, 250, "ms"),
        ("1j= 1200\b\b\b\b900\x1b[K", r"^1j= (\d+)", {}, 900, ""),
        ("1k= 12 \u00b5s" + "\b \b" * 5 + "3 ms", r"^1k= (\d+)", {}, 3, "ms"),
        ("1l= 10\b\b25\b\b", r"^1l= (\d+)", {}, 25, ""),
        ("1m= 2 days", r"^1m= (\S+)", {"unit": "h"}, 48, "h"),
        ("1n= 0:00:04.5", r"^1n= .*:([\d.]+)$", {}, 4.5, ""),
        ("j: 980 us", r"j: (\S+) us", {}, 980, ""),
        ("k,8,125,end", r"k,8,(\d+),", {}, 125, ""),
        ("l took 12.5.", r"l took ([0-9.]+)", {}, 12.5, ""),
        ("m-12 n...7", r"m-(\d+)", {}, 12, ""),
        ("n...7", r"n\.*(\d+)", {}, 7, ""),
    ]
    repo.commit({"cost": "\n".join(case[0] for case in cases)})
    print_and_read(repo, [{"name": f"{n:02}", "regex": case[1], **case[2]} for n, case in enumerate(cases)])
    cubisect("sweep", "HEAD", "--runs", 1)
    stored = cubisect.sql("SELECT median, unit FROM results WHERE metric LIKE 'output/%' ORDER BY metric")
    assert stored == [(pytest.approx(value), unit) for *_, value, unit in cases]


@pytest.mark.parametrize(
    ("text", "regex", "cause"),
    [
        ((FILES / "printed_exponent.txt").read_text(), "time: ([0-9.]+)", '"1.2e+06", of which the regex'),
        ((FILES / "printed_decimal_comma.txt").read_text(), r"time: (\S+)", "ambiguous: 12500 or 12.5"),
        ("1,234.5 ms", "([0-9.]+) ms", '"1,234.5", of which'),
        ("time 123 ms", r".*(\d+) ms", '"123", of which'),
        ("change -5", r"(\d+)", '"-5", of which'),
        ("time: 1 min 2 s", r"time: (\S+)", '"1 min 2 s", of which'),
        ("time: 1h 2m 3s", r"time: (\d+)", '"1h 2m", of which'),
        ("time: 2m 3.5s", r"([\d.]+)s", '"2m 3.5", of which'),
        ("time: 1 min, 2 s", r"([\d.]+) s", '"1 min, 2", of which'),
        ("time: 1 minute and 2 seconds", r"time: (\S+)", '"1 minute and 2 seconds", of which'),
        ("time: 1 s 200 ms", r"time: (\S+)", '"1 s 200 ms", of which'),
        ("time: 1s200ms", r"(\d+)ms", '"1s200", of which'),
        ("time: 1_200_000 ns", r"time: (\d+)", '"1_200_000", of which'),
        ("time: 1.2 \u00d7 10³ ms", r"time: (\S+)", '"1.2 \u00d7 10³", of which'),
        ("time: 1min 2s", r"time: (\d+)", '"1min 2s", of which'),
        ("time: 9.0D+02", "time: ([0-9.]+)", '"9.0D+02", of which'),
        ("time: 9.0 x 10^2", r"time: (\S+)", '"9.0 x 10^2", of which'),
        ("time: 1 200 ms", r"time: (\S+)", '"1 200", of which'),
        ("time: 1 200.5 ms", r"(\S+) ms", '"1 200.5", of which'),
        ("time: 1 200 ms", r"time: (\S+) (\S+)", '"1 200", of which'),
        ("time: 1\u2009200 ms", r"time: (\d+)", '"1\u2009200", of which'),
        ("time: 1\u00a0200 ms", r"(\d+) ms", '"1\u00a0200", of which'),
        ("time: 1 day, 2:03:04", r"time: (\S+)", '"1 day, 2:03:04", of which'),
        ("time: 2 days, 0:00:04", r"(\d+)$", '"2 days, 0:00:04", of which'),
        ("time: 1-02:03:04", r"time: (\d+)", '"1-02:03:04", of which'),
        ("time: 2:00:04", r"(\d+)$", '"2:00:04", of which'),
        ("time: 1d 2h", r"time: (\d+)", '"1d 2h", of which'),
        ("time: 0x1F", r"time: (\d+)", '"0x1F", of which'),
        ("time: 0x10", r"0x(\d+)", '"0x10", of which'),
        ("time: 0x1.8p3 ms", r"([\d.]+) ms", '"0x1.8p3", of which'),
        ("time: 1200\b\b\b\b900", r"time: (\d+)", "with backspaces"),
        ("real 1m2.5s", "([0-9.]+)s", '"1m2.5", of which'),
    ],
)
def test_part_of_a_number_or_one_with_two_meanings_is_no_result(cubisect, repo, text, regex, cause):
    repo.commit({"cost": text})
    print_and_read(repo, [{"name": "time", "regex": regex}])
    assert cause in cubisect("sweep", "HEAD", "--runs", 1, status=3).stderr
    assert cubisect.sql("SELECT count(*) FROM results") == [(0,)]


def test_a_unit_that_changes_is_converted_to_the_series_own(cubisect, repo):
    base, head = (repo.commit({"cost": (FILES / f"printed_unit_{side}.txt").read_text()}) for side in ("base", "head"))
    print_and_read(repo, [{"name": "time", "regex": r"time: (\S+)", "better": "lower"}])
    cubisect("sweep", base, "--runs", 1)
    result = cubisect.json("compare", base, head)
    assert (result["verdict"], result["metrics"][0]["ratio"]) == ("faster", pytest.approx(0.98 / 1.02))
    cubisect("sweep", repo.commit({"cost": "time: 0.002 s"}), "--runs", 1)
    stored = cubisect.sql("SELECT median, unit FROM results WHERE metric = 'output/time' ORDER BY median")
    assert stored == [(pytest.approx(value), "ms") for value in (0.98, 1.02, 2)]
    rate = repo.commit({"cost": "time: 5 GB/s"})
    assert 'its series holds it in "ms"' in cubisect("sweep", rate, status=2).stderr
    assert "cannot be converted" in cubisect("compare", base, rate, "--db", "other.db", status=3).stdout
    print_and_read(repo, [{"name": "time", "regex": "(.*)", "decimal": "comma"}])
    assert "no decimal mark" in cubisect("sweep", rate, status=2).stderr


def two_commits(repo, cases):
    base, head = (
        repo.commit({"cost": "".join(f"{n}: {case[side]}\n" for n, case in enumerate(cases))}) for side in (0, 1)
    )
    metrics = [{"name": f"{n:02}", "regex": f"^{n}: {case[2]}", "better": "lower"} for n, case in enumerate(cases)]
    return base, head, metrics


def test_a_unit_that_changes_is_converted_where_its_meaning_is_certain(cubisect, repo):
    units = [("Mpps", "Gpps"), ("pps", "kpps"), ("MLUP/s", "GLUP/s"), ("Mb/s", "Gb/s"), ("US", "MS")]
    units += [("mflop/s", "gflop/s"), ("MS/s", "GS/s")]
    cases = [(f"900 {small}", f"1.2 {large}", r"(\S+)") for small, large in units]
    cases += [("900ms", "1.2s", r"(\S+)s"), ("900 ms", "1.2 s", "(.*)s"), ("900\u00a0us", "1.2\u00a0ms", "([0-9.]+)")]
    cases += [("0.9 thousand", "0.0012 million", r"(\S+)"), ("900", "1.2K", r"(\S+)"), ("900", "1.2 k", r"(\S+)")]
    base, head, metrics = two_commits(repo, cases)
    print_and_read(repo, metrics)
    for commit in (base, head):
        cubisect("sweep", commit, "--runs", 1)
    stored = cubisect.sql("SELECT median FROM results WHERE metric LIKE 'output/%' ORDER BY metric, median")
    assert stored == [(900,), (pytest.approx(1200),)] * len(cases)


@pytest.mark.parametrize(
    ("before", "after", "unit"),
    [
        ("59 s", "1.2 m", ""),
        ("59 s", "1.2 m", "s"),
        ("900 Mb/s", "900 MB/s", ""),
        ("900 Mb", "800 Mb", "GB"),
        ("900 Millisekunden", "1.2 Sekunden", ""),
        ("900 Millisekunden", "1.2 Sekunden", "ms"),
        ("900 us", "1.2 ms", "ticks"),
        ("900 Mpps", "1.2 Gpps", "packets"),
        ("900 Mfoo/s", "1.2 Gfoo/s", "1/s"),
    ],
)
def test_numbers_in_units_that_do_not_convert_are_never_compared(cubisect, repo, before, after, unit):
    base, head, (metric,) = two_commits(repo, [(before, after, r"(\S+)")])
    print_and_read(repo, [metric | ({"unit": unit} if unit else {})])
    assert "cannot be converted" in cubisect("compare", base, head, status=3).stdout


@pytest.mark.parametrize("line", [r"\033[1mcost\033[0m 2", r"cost 7\b2", r"wait\b\b\b\bcost 2"])
def test_colours_and_backspaces_make_no_difference_in_a_shortened_log(cubisect, repo, line):
    filler = "head -c 9000000 /dev/zero | tr '\\0' x; echo"
    sweep(cubisect, repo, rf"echo cost 1; {filler}; printf '{line}\n'; {filler}")
    assert cubisect.sql("SELECT median FROM results WHERE metric = 'output/cost'") == [(2,)]
