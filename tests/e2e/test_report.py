"""`report` in each of its formats; the HTML is opened in headless Chromium."""

import csv
import html
import io
import re
import shlex
import sqlite3
from xml.etree import ElementTree

import pytest
from browser import CHROMIUM, Browser
from fake_gpu import kernels_command
from support import Cubisect, Repository, cost_benchmark, cost_recipe

SUBJECT = "=</title><script>document.title='x'</script> | @team <img src=\"https://host.invalid/x\"> " + "w" * 90
KERNEL = '</svg><b onclick="x">&amp;\'' + "k" * 120
LOG = (
    b"</pre>]]><iframe src='https://host.invalid'> ``` \x1b[31m \x01 \xff\xc3 \xef\xbf\xbf "
    + b"l" * 300
    + b" the end\n"
)
FORMATS = ["table", "markdown", "json", "csv", "junit", "html"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """`find` slows at 6 and the other kernel gains at 3; flags change at 2 and the compiler at 9; 4 and 12 fail."""
    home = tmp_path_factory.mktemp("report")
    repo = Repository(home / "repo")
    repo.git("remote", "add", "origin", "git@github.com:team/tracker.git")
    kernels = {0: "fit=9000 find=2000", 3: "fit=5000 find=2000", 6: "fit=5000 find=2600,registers=96"}
    commits = []
    for index in range(13):
        repo.write({"broken": None})
        if index in (4, 12):
            (repo.path / "broken").write_bytes(LOG)
        files = {"kernels": kernels[index]} if index in kernels else None
        commits.append(repo.commit(files, SUBJECT if index in (6, 12) else None))
    groups = [{"name": KERNEL, "regex": "fit"}]
    recipe = cost_recipe(
        build=[{"name": "compile", "command": ["sh", "-c", "! cat broken"]}],
        benchmarks=[{"name": "gpu", "command": kernels_command("@kernels"), "warmup": 0, "kernel_groups": groups}],
        rules=[{"name": "more", "step": "gpu", "since": commits[2], "env": {"MORE": "1"}}],
    )
    cubisect = Cubisect(home, repo.path)
    for compiler, revisions in [("1", commits[0]), ("1", f"{commits[0]}..{commits[8]}"), ("2", f"{commits[8]}..HEAD")]:
        repo.recipe(recipe | {"toolchain": [["echo", f"<cc> {compiler}"]]})
        cubisect("sweep", revisions, "--runs", 2)
    cubisect.commits = commits
    cubisect.page = home / "report.html"
    cubisect("report", "--output", cubisect.page)
    return cubisect


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium")
    with Browser() as started:
        yield started


def sweep_costs(repo, cubisect, costs, *options, **benchmark):
    commits = [repo.commit({"cost": cost, "count": index}) for index, cost in enumerate(costs)]
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(warmup=0, **benchmark)]))
    cubisect("sweep", commits[0])
    if len(commits) > 1:
        cubisect("sweep", f"{commits[0]}..HEAD", *options)
    return commits


def import_series(cubisect, tmp_path, kernels):
    """Imports each kernel's times, in seconds, as a file of traccc's."""
    lines = ["commit,kernel,throughput,throughput_dev,rec_throughput,rec_throughput_dev"]
    for index, times in enumerate(zip(*kernels.values(), strict=True)):
        lines += [f"{index + 1:08x}{'0' * 32},{name},1,0,{time},0" for name, time in zip(kernels, times, strict=True)]
    (tmp_path / "results.csv").write_text("\n".join(lines) + "\n")
    cubisect("import", "traccc-csv", tmp_path / "results.csv")


def test_json_gives_the_verdict_the_changes_and_the_newest_figures(swept):
    report = swept.json("report")
    assert (report["schema"], report["verdict"], report["headline"]) == (1, "regression", "1 suspected regression")
    assert [change["commit"] for change in report["changes"]] == [swept.commits[6], swept.commits[3]]
    [series] = report["series"]
    assert [failure["commit"] for failure in series["failures"]] == [swept.commits[4], swept.commits[12]]
    # The compiler changed at 9, so what lies before it is no reference.
    assert (series["reference"], series["commit"]) == (swept.commits[9], swept.commits[11])
    find = series["metrics"][-1]
    assert (find["metric"], find["median"], find["registers"], find["occupancy"]) == ("kernel/find/time", 2600, 96, 25)
    assert find["regression"] == report["changes"][0]["id"]


def test_the_table_and_csv_keep_text_as_text(swept):
    text = swept("report").stdout
    assert text.startswith("1 suspected regression\nfind 30.0% slower") and "failed at compile" in text
    rows = {row["metric"]: row for row in csv.DictReader(io.StringIO(swept("report", "--format", "csv").stdout))}
    assert (rows["kernel/find/time"]["median"], rows["kernel/find/time"]["regression_state"]) == ("2600", "suspected")
    assert rows["gpu/time"]["commit_sha"] == swept.commits[11]


def test_markdown_opens_with_the_verdict_and_has_no_foreign_markup(swept, tmp_path):
    swept("report", "--output", tmp_path / "comment.md")
    text = (tmp_path / "comment.md").read_text(encoding="utf-8")
    assert text.startswith("## 1 suspected regression\n") and "Left out" not in text
    assert f"(https://github.com/team/tracker/commit/{swept.commits[6]})" in text
    prose, blocks = re.subn(r"````text\n.* the end\n````\n", "", text)
    assert blocks == 1 and "@team" not in prose and "\x1b" not in text
    assert set(re.findall(r"</?(\w+)", prose)) == {"details", "summary"}


def test_markdown_fits_in_a_comment_and_counts_what_it_leaves_out(cubisect, tmp_path):
    import_series(cubisect, tmp_path, {f"kernel_{index}_{'é' * 60}": [1, 1] for index in range(900)})
    text = cubisect("report", "--format", "markdown").stdout
    assert 60_000 < len(text.encode()) <= 65_536
    assert int(re.search(r"Left out to fit in a comment: (\d+) metrics", text)[1]) + text.count("| kernel_") == 900


def test_junit_parses_whatever_the_text(swept, tmp_path):
    swept("report", "--output", tmp_path / "junit.xml")
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    cases = {case.get("name"): case for case in root.iter("testcase")}
    assert root.get("tests") == str(len(cases)) and f"kernel/{KERNEL.replace('/', '%2F')}/time" in cases
    assert (root.get("failures"), root.get("errors")) == (str(len(root.findall(".//failure"))), "1")
    assert SUBJECT in cases["kernel/find/time"].find("failure").get("message")
    log = cases["the newest commit builds and runs"].find("error").text
    assert "</pre>]]><iframe" in log and "\ufffd" in log and "the end" in log


@pytest.mark.parametrize("width", [320, 390, 1400])
@pytest.mark.parametrize("dark", [False, True])
def test_the_page_fits_and_can_be_read(swept, browser, width, dark):
    browser.open(swept.page, width, dark)
    browser.each("details", "e.open = true")
    assert browser.evaluate("document.documentElement.scrollWidth") == width
    assert not any(browser.each(".card", "e.scrollWidth > e.clientWidth"))
    assert min(browser.each(".x span, .y span, .steps a", "parseFloat(getComputedStyle(e).fontSize)")) >= 12
    assert min(browser.each(".plot > svg", "e.getBoundingClientRect().width")) > 150
    ink, paper = (
        int(re.search(r"\d+", browser.evaluate(f"getComputedStyle(document.body).{colour}"))[0])
        for colour in ("color", "backgroundColor")
    )
    assert (ink - paper if dark else paper - ink) > 180


def test_the_page_runs_and_fetches_nothing_and_keeps_text_as_text(swept, browser):
    browser.open(swept.page)
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [swept.page.as_uri()]
    assert browser.seen("Log.entryAdded") == []
    assert browser.each("script, img, iframe, [onclick], [src]", "e.outerHTML") == []
    links = browser.each("body [href]", "e.getAttribute('href')")
    assert {re.sub(r"\w+$", "", link) for link in links} == {"#change-", "https://github.com/team/tracker/commit/"}
    assert SUBJECT in browser.each("#changes bdi", "e.textContent")
    assert KERNEL in browser.each("h4", "e.textContent")
    assert any(log.startswith("</pre>]]><iframe") for log in browser.each("pre", "e.textContent"))
    assert re.search("toolchain: .*<cc> 1.* → .*<cc> 2", browser.evaluate("document.body.textContent"))


def test_the_page_shows_what_changed_first_and_marks_each_chart(swept, browser):
    browser.open(swept.page)
    assert browser.each("h2", "e.textContent") == ["What changed", "gpu"]
    assert browser.each(".regression dd", "e.textContent") == ["2.000 µs → 2.600 µs", "32 → 96", "100.0% → 25.0%"]
    assert len(browser.each(".stack .layer", "1")) == 2
    chart = 'figure svg[aria-label="kernel/find/time over commits"]'
    places = dict(browser.each(f"{chart} path", "[e.classList[0], e.getAttribute('d').match(/(?<=M) ?\\d+/g)]"))
    stops = {mark: [round(int(x) * 13 / 1000, 1) for x in places[mark]] for mark in places}
    assert (stops["flags"], stops["environment"], stops["failed"], stops["change"]) == ([2], [9], [4.5, 12.5], [6.5])
    assert "band" in stops and browser.each(".strip svg", "e.ariaLabel") == ["registers", "occupancy"]


def test_thinning_keeps_each_spike_and_step(cubisect, tmp_path):
    times = [1 if index < 1000 else 1.5 for index in range(2000)]
    times[333], times[1777] = 3, 0.2
    import_series(cubisect, tmp_path, {"fit": times})
    page = cubisect("report", "--format", "html").stdout
    numbers = [int(word) for word in re.findall(r'class="line" d="M([^"]*)"', page)[-1].split()]
    points = sorted(zip(numbers[1::2], numbers[::2], strict=True))
    assert len(points) <= 500 and len(page) < 60_000
    assert (points[0][1], points[-1][1]) == (167, 889)
    assert min(x for y, x in points if y == points[1][0]) in range(500, 503)


@pytest.mark.parametrize("form", FORMATS)
def test_without_results_the_report_says_so(cubisect, form):
    result = cubisect("report", "--format", form)
    assert "holds no results yet" in (result.stderr if form == "csv" else result.stdout)
    assert not cubisect.db.exists()


def test_a_history_that_never_built_is_no_success(repo, cubisect):
    repo.commit({"broken": "no compiler"})
    repo.recipe(cost_recipe())
    cubisect("sweep", "HEAD", status=3)
    assert cubisect.json("report")["verdict"] == "failed"
    for form in set(FORMATS) - {"csv"}:
        assert "failed at compile" in cubisect("report", "--format", form).stdout


@pytest.mark.parametrize("costs", [[5], [0, 0], [-3, 0, 4], ["1e308", "-1e308", "1e-320"], ["5e-324", "5e-324"]])
def test_odd_values_can_be_drawn(repo, cubisect, costs):
    sweep_costs(repo, cubisect, costs)
    page = cubisect("report", "--format", "html").stdout
    numbers = [int(word) for data in re.findall(r' d="([^"]*)"', page) for word in re.findall(r"-?\d+", data)]
    assert 'class="line"' in page and 0 <= min(numbers) <= max(numbers) <= 1000 and "nan" not in page


def test_a_step_across_unmeasured_commits_blames_none_of_them(repo, cubisect):
    commits = sweep_costs(repo, cubisect, [100] * 5 + [120] * 4, "--every", 2)
    assert f"from the commits {commits[4][:8]}..{commits[6][:8]}" in cubisect("report").stdout


def test_options_and_acceptance_decide_the_verdict(repo, cubisect):
    rate = [{"name": "rate", "regex": r"cost (\S+)", "better": "higher"}]
    commits = sweep_costs(repo, cubisect, [100, 100, 100, 90, 90], metrics=rate)
    report = cubisect.json("report")
    assert report["details"][0].startswith("output/rate 10.0% lower")
    assert report["series"][0]["metrics"][0]["regression"] == report["changes"][0]["id"]
    assert cubisect.json("report", "--threshold", 20)["verdict"] == "ok"
    assert cubisect.json("report", "--baseline", commits[2])["series"][0]["reference"] == commits[2]
    recent = cubisect.json("report", "--last", 2)
    assert (recent["verdict"], recent["series"][0]["reference"]) == ("regression", commits[3])
    cubisect("changes", "accept", report["changes"][0]["id"], "--note", "worth <it>")
    page = cubisect("report", "--format", "html").stdout
    assert "<h1>No open regression</h1>" in page and "worth &lt;it&gt;" in page


@pytest.mark.parametrize(
    ("address", "link"),
    [
        ("https://gitlab.cern.ch/team/tracker", "https://gitlab.cern.ch/team/tracker/-/commit/"),
        ("javascript:alert", None),
        ('https://host.invalid/"><b>', None),
    ],
)
def test_only_a_plain_web_address_is_linked(repo, cubisect, address, link):
    [commit] = sweep_costs(repo, cubisect, [1])
    with sqlite3.connect(cubisect.db) as connection:
        connection.execute("REPLACE INTO facts VALUES ('web_url', ?)", [address])
    links = set(re.findall(r'<a href="([^"]*)"', cubisect("report", "--format", "html").stdout))
    assert links == ({link + commit} if link else set())


def test_output_replaces_a_file_through_its_link_and_leaves_nothing_else(swept, tmp_path):
    swept("report", "--output", tmp_path / "site/index.html")
    (tmp_path / "link.html").symlink_to("site/index.html")
    assert swept("report", "--output", tmp_path / "link.html", "--format", "json").stdout == ""
    assert [(file.name, file.read_text()[0]) for file in (tmp_path / "site").iterdir()] == [("index.html", "{")]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--output", "../results.db"], "is the database itself"),
        (["--output", ".."], "is not a file"),
        (["--output", "report.pdf"], "give --format"),
        (["--output", "kernels/report.html"], "cannot write"),
        (["--output", "../report.html", "--kernel", "fnd"], "no stored metric matches"),
        (["--baseline", "v9"], "v9"),
        (["--last", "0"], "1 or more"),
    ],
)
def test_mistakes_lose_nothing(swept, arguments, complaint):
    before = swept.db.read_bytes(), swept.page.read_bytes()
    assert complaint in swept("report", *arguments, status=2).stderr
    assert (swept.db.read_bytes(), swept.page.read_bytes()) == before


def test_many_series_with_regressions_fit_in_a_comment_and_a_page(repo, cubisect):
    names = [{"name": f"m{index}{'x' * 150}", "regex": r"cost (\S+)", "better": "lower"} for index in range(4)]
    sweep_costs(repo, cubisect, [100, 150], "--runs", 1, metrics=names, matrix={"grid": list(range(60))})
    text = cubisect("report", "--format", "markdown").stdout
    assert text.startswith("## 1 suspected regression\n") and len(text.encode()) <= 65_536
    left_out = {noun: int(count) for count, noun in re.findall(r"(\d+) (\w+)", text.splitlines()[-1])}
    assert text.count("\n- **") + left_out["regressions"] == text.count("<details>") + left_out["whole"] == 60
    assert "Left out: 20 more benchmarks" in cubisect("report", "--format", "html").stdout


def test_a_wrong_result_is_no_success(repo, cubisect):
    sweep_costs(repo, cubisect, [7, 7], checks=[{"must_appear": "all tracks found"}])
    assert cubisect.json("report")["verdict"] == "wrong"
    assert "all tracks found" in ElementTree.fromstring(cubisect("report", "--format", "junit").stdout).findtext(
        ".//failure"
    )


def test_since_reaches_back_before_an_open_regression(repo, cubisect):
    commits = repo.line(6, {0: {"cost": 100}, 3: {"cost": 150}})
    repo.git("tag", "v1", commits[1])
    repo.git("tag", "v2", commits[4])
    repo.recipe(cost_recipe())
    cubisect("sweep", "--last", 6)
    assert cubisect.json("report")["series"][0]["reference"] == commits[1]


def test_the_commands_in_a_report_mean_its_own_series(repo, cubisect):
    repo.line(4, {0: {"cost": 100}, 2: {"cost": 125}})
    command = ["sh", "-c", 'if [ "$1" = 2 ]; then echo "cost $(cat "$0")"; else echo cost 1; fi', "{build}/cost", "{k}"]
    repo.recipe(cost_recipe(variables={"k": 1}, benchmarks=[cost_benchmark(command=command)]))
    options = ["--set", "k=2", "--machine", "node A"]
    cubisect("sweep", "--last", 4, "--check", *options, status=1)
    [(config,)] = cubisect.sql("SELECT config FROM series")

    def suggested(*options):
        page = cubisect("report", "--format", "html", *options).stdout
        return [
            shlex.split(html.unescape(line)) for line in re.findall(r"cubisect ((?:compare|changes a)[^<\n]*)", page)
        ]

    check, accept = suggested(*options)
    cubisect(*check, status=1)
    assert cubisect.sql("SELECT machine FROM series") == [("node A",)]
    [accept_by_config] = suggested("--config", config)
    for command in (accept_by_config, accept):
        cubisect(*command)
        assert cubisect.sql("SELECT state FROM changes") == [("accepted",)]
