"""`explain`, on programs whose cost is the sum of the numbers in their files."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from support import Repository

# A line "use NAME" does not build without a line "define NAME". A file that is not text costs its size.
BUILD = r"""
for name in $(grep -rhI '^use ' src | cut -d' ' -f2); do grep -rq "^define $name" src || exit 1; done
find src -type f -name '*.txt' -exec awk 1 {} + > "$0/lines"
find src -type f -name '*.bin' -printf 'cost %s\n' >> "$0/lines"
find src -type f -name '*.txt' -executable -printf 'cost 40\n' >> "$0/lines"
"""
# Two lines "fuse" cost only together.
RUN = """awk '/^cost/ { sum += $2 } /^fuse/ { fuses++ } /^answer/ { print }
              END { print "total", sum + (fuses > 1) * 50 }' "$0" """


def recipe(**keys):
    benchmark = {
        "name": "bench",
        "command": ["sh", "-c", RUN, "{build}/lines"],
        "profiler": "none",
        "warmup": 0,
        "metrics": [{"name": "cost", "regex": r"total (\S+)", "better": "lower"}],
        "watch": ["output/cost"],
    }
    return {
        "name": "sample",
        "toolchain": [["echo", "cc 1.0"]],
        "build": [{"name": "compile", "command": ["sh", "-c", BUILD, "{build}"]}],
        "benchmarks": [benchmark | keys],
    }


def text(count, version, edits=None):
    """Lines that differ with the version, each between two that do not."""
    return "".join(f"keep {n}\n{(edits or {}).get(n, f'note {n} {version}')}\n" for n in range(count))


def start(repo, count=8, files=None, **keys):
    repo.recipe(recipe(**keys))
    return repo.commit({"src/base.txt": "cost 100\nanswer 42\n", "src/a.txt": text(count, "old")} | (files or {}))


def places(hunks):
    return [(hunk["file"], hunk["start"]) for hunk in hunks]


def git_state(repo):
    return sorted((path, path.stat().st_mtime_ns) for path in repo.path.rglob("*") if path.is_file())


def test_one_hunk_is_named_with_a_patch_that_git_takes(repo, cubisect):
    start(repo, checks=[{"must_appear": "answer 42"}])
    culprit = repo.commit({"src/a.txt": text(8, "new", {1: "define x", 5: "cost 20\nuse x"})}, "Slow <b>it</b> down")
    repo.commit({"src/a.txt": "a new first line\n" + text(8, "new", {1: "define x", 5: "cost 20\nuse x"})})
    before = git_state(repo)
    found = cubisect.json("explain", culprit)
    assert git_state(repo) == before
    assert (found["verdict"], found["all_hunks"], found["dependents"]) == ("found", 8, [])
    assert [(hunk["file"], hunk["start"], hunk["lines"]) for hunk in found["hunks"]] == [("src/a.txt", 12, 2)]
    assert found["recovers"] == pytest.approx(1)
    assert (found["checks_hold"], found["tip"], found["applies_at_tip"]) == (True, "main", True)
    repo.git("apply", found["patch_file"])
    assert cubisect.json("compare", f"{culprit}~1", "WORKTREE")["verdict"] == "same"

    [change] = cubisect.json("changes")["changes"]
    assert change["explanation"] == found | {"patch_file": None, "commands": []}
    assert cubisect.sql("SELECT change_id, commit_sha, verdict, patch FROM explanations") == [
        (change["id"], culprit, "found", found["patch"])
    ]
    for words in (["changes"], ["changes", "--format", "markdown"], ["report", "--format", "markdown"]):
        shown = cubisect(*words).stdout
        assert "One of its 8 hunks does it" in shown and "+ cost 20" in shown and "recovers 100" in shown
    page = cubisect("report", "--format", "html").stdout
    assert "+ cost 20" in page and "<b>it" not in page

    other = cubisect.db.with_name("other.db")
    cubisect("import", "cubisect", cubisect.db, "--db", other)
    assert cubisect.json("changes", "--db", other)["changes"][0]["explanation"] == change["explanation"]


@pytest.mark.parametrize("drift", [0.7, 1.4])
@pytest.mark.parametrize(("better", "figure"), [("lower", "$2 * by"), ("higher", "1e6 / $2 / by")])
def test_a_machine_whose_speed_changes_after_the_first_comparison(repo, cubisect, tmp_path, drift, better, figure):
    builds = shlex.quote(str(tmp_path / "builds"))
    run = f"""by=$(awk 'END {{ print (NR > 2 ? {drift} : 1) }}' {builds})
              {RUN} | awk -v by="$by" '/^total/ {{ print $1, {figure} }}' """
    drifting = recipe(
        command=["sh", "-c", run, "{build}/lines"],
        metrics=[{"name": "cost", "regex": r"total (\S+)", "better": better}],
    )
    drifting["build"].append({"name": "count", "command": ["sh", "-c", f"echo >> {builds}"]})
    start(repo)
    repo.recipe(drifting)
    repo.commit({"src/a.txt": text(8, "new", {5: "cost 200"})})
    result = cubisect.json("explain", "HEAD")
    assert (result["verdict"], places(result["hunks"])) == ("found", [("src/a.txt", 12)])
    assert result["recovers"] == pytest.approx(1, abs=0.01)


def test_a_small_second_culprit_under_noise(repo, cubisect, tmp_path, monkeypatch):
    # The hashes seed the order of the runs.
    for role in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
    runs = shlex.quote(str(tmp_path / "runs"))
    noise = "exp(0.03 * sqrt(-2 * log(1 - rand())) * cos(6.2832 * rand()))"
    run = f"""echo >> {runs}
              {RUN} | awk -v n="$(wc -l < {runs})" '/^total/ {{ srand(n * 7919); rand(); print $1, $2 * {noise} }}' """
    start(repo)
    repo.recipe(recipe(command=["sh", "-c", run, "{build}/lines"]))
    repo.commit({"src/a.txt": text(8, "new", {1: "cost 20", 5: "cost 8"})})
    result = cubisect.json("explain", "HEAD")
    assert (result["verdict"], places(result["hunks"])) == ("found", [("src/a.txt", 4), ("src/a.txt", 12)])


def test_a_pair_and_a_hunk_that_needs_one_of_them(repo, cubisect):
    start(repo, 6)
    edits = {0: "fuse\ndefine x", 2: "use x", 4: "fuse"}
    repo.write({"src/a.txt": text(6, "new", edits)})
    found = cubisect.json("explain", "WORKTREE")
    assert places(found["hunks"]) == [("src/a.txt", 2), ("src/a.txt", 11)]
    assert places(found["dependents"]) == [("src/a.txt", 7)]
    assert (found["recovers"], found["checks_hold"], found["tip"]) == (pytest.approx(1), None, None)
    assert cubisect.sql("SELECT * FROM explanations") == []


def test_a_budget_gives_the_smallest_set_so_far_and_the_same_command_goes_on(repo, cubisect):
    start(repo, 16)
    repo.commit({"src/a.txt": text(16, "new", {9: "cost 20"})})
    first = cubisect.json("explain", "HEAD", "--max-builds", 4, status=3)
    assert (first["verdict"], len(first["hunks"]), first["recovers"]) == ("partial", 4, pytest.approx(1))
    assert ("src/a.txt", 20) in places(first["hunks"]) and first["builds"] <= 2 + 4
    second = cubisect.json("explain", "HEAD", "--max-builds", 6)
    assert places(second["hunks"]) == [("src/a.txt", 20)] and second["builds"] <= 4
    assert [Path(one["patch_file"]).read_text() for one in (first, second)] == [first["patch"], second["patch"]]


@pytest.mark.parametrize(("old", "new"), [("cost 50", "cost  50"), ("cost 50 fit(a)", "cost 50 fit(b)")])
def test_half_of_a_move_is_not_blamed(repo, cubisect, old, new):
    start(repo, files={"src/a.txt": text(3, "old", {0: old})})
    repo.commit({"src/a.txt": text(3, "new", {1: "cost 20", 2: new})})
    found = cubisect.json("explain", "HEAD")
    assert (places(found["hunks"]), found["recovers"]) == ([("src/a.txt", 4)], pytest.approx(1))


def test_a_slowdown_in_many_small_parts_is_no_finished_answer(repo, cubisect):
    start(repo)
    repo.commit({"src/a.txt": text(8, "new", {n: f"cost 1 {n}" for n in (0, 2, 3, 5, 6, 7)})})
    found = cubisect.json("explain", "HEAD", status=3)
    assert found["verdict"] == "partial" and "some may be innocent" in found["remarks"][0]


@pytest.mark.parametrize("how", ["setting", "attribute"])
def test_line_ends_that_git_converts_are_no_edits(repo, cubisect, how):
    start(repo, files={".gitattributes": "*.txt eol=crlf" * (how == "attribute")})
    repo.write({".git/info/exclude": "cubisect.json"})
    repo.git("config", "core.autocrlf", str(how == "setting"))
    (repo.path / "src/a.txt").write_text(text(8, "old", {1: "note", 5: "cost 20"}), newline="\r\n")
    found = cubisect.json("explain", "WORKTREE")
    assert (found["all_hunks"], places(found["hunks"])) == (2, [("src/a.txt", 12)])
    repo.git("apply", found["patch_file"])
    assert (repo.path / "src/a.txt").read_bytes().decode() == text(8, "old", {1: "note"}).replace("\n", "\r\n")


def test_a_patch_that_is_not_utf_8_is_only_in_its_file(repo, cubisect):
    start(repo, 1)
    (repo.path / "src/a.txt").write_bytes(b"cost 20 \xe9\n")
    found = cubisect.json("explain", "WORKTREE")
    assert found["patch"] is None and b"\xe9" in Path(found["patch_file"]).read_bytes()


def test_a_patch_that_breaks_the_result_or_no_longer_applies_says_so(repo, cubisect):
    start(repo, 2, checks=[{"must_appear": "answer 43"}])
    culprit = repo.commit({"src/a.txt": text(2, "new", {1: "cost 20\nanswer 43"})})
    repo.commit({"src/a.txt": text(2, "new", {1: "cost 21\nanswer 43"})})
    shown = cubisect("explain", culprit).stdout
    assert "but gives a wrong result" in shown and "no longer applies at main" in shown


@pytest.mark.parametrize("kind", ["binary", "added_file", "renamed_file", "mode", "submodule"])
def test_changes_to_whole_files(repo, cubisect, tmp_path, kind):
    start(repo, 2, {"src/table.bin": "\0", "src/off.skip": text(9, "x") + "cost 30\n", "src/b.txt": "", "gone": "1"})
    inner = Repository(tmp_path / "inner")
    inner.commit({"inner.txt": "cost 0\n"})
    repo.git("submodule", "add", "-q", inner.path, "src/inner")
    repo.commit()
    repo.write({"src/a.txt": text(2, "new"), "gone": None, "innocent.bin": "\0\1"})
    if kind == "binary":
        repo.write({"src/table.bin": "\0" * 30})
    elif kind == "added_file":
        repo.write({"src/né w.txt": "cost 30"})
    elif kind == "renamed_file":
        repo.write({"src/off.skip": None, "src/on.txt": text(9, "x", {0: "edited"}) + "cost 30\n"})
    elif kind == "mode":
        (repo.path / "src/b.txt").chmod(0o755)
    else:
        inner.git("checkout", "-q", "--orphan", "unrelated")  # So there are no commits to search between the two.
        repo.git("-C", "src/inner", "fetch", "-q", "origin", inner.commit({"inner.txt": "cost 30\n"}))
        repo.git("-C", "src/inner", "checkout", "-q", "FETCH_HEAD")
    repo.commit()
    found = cubisect.json("explain", "HEAD", cwd=repo.path / "src")
    assert ([hunk["kind"] for hunk in found["hunks"]], found["recovers"]) == ([kind], pytest.approx(1))
    subprocess.run(["sh", "-ec", "\n".join(found["commands"])], cwd=repo.path / "src", check=True)
    assert cubisect.json("compare", "HEAD~1", "WORKTREE")["verdict"] == "same"


def test_five_thousand_hunks_with_no_last_line_break(repo, cubisect):
    start(repo, 1, {"src/a.txt": text(5000, "old").rstrip()})
    repo.commit({"src/a.txt": text(5000, "new", {3210: "cost 20"}).rstrip()})
    found = cubisect.json("explain", "HEAD")
    assert (found["all_hunks"], places(found["hunks"])) == (5000, [("src/a.txt", 6422)])
    assert found["patch"].count("\n-") == 2


def test_flags_and_no_slowdown_and_bad_input(repo, cubisect):
    root = start(repo, 2)
    commit = repo.commit({"src/a.txt": text(2, "new")})
    assert cubisect.json("explain", commit)["verdict"] == "no_change"
    flagged = recipe(command=["sh", "-c", 'echo "total 10${MORE:-0}"'])
    repo.recipe(flagged | {"rules": [{"name": "more", "step": "bench", "since": commit, "env": {"MORE": "9"}}]})
    found = cubisect.json("explain", commit)
    assert (found["verdict"], found["hunks"], found["patch"]) == ("flags", [], None)
    assert "--against" in cubisect("explain", root, status=2).stderr
    assert "same commit" in cubisect("explain", "HEAD", "--against", commit, status=2).stderr


def test_a_night_a_bisect_and_a_compare_explain_the_commit_inside_a_merge(repo, cubisect):
    good = start(repo, 3)
    cubisect("sweep", "--new", "--check")
    repo.git("switch", "-qc", "topic")
    repo.commit()
    culprit = repo.commit({"src/a.txt": text(3, "new", {1: "cost 20"})})
    repo.git("switch", "-q", "main")
    repo.commit()
    repo.git("merge", "-q", "--no-ff", "topic", "-m", "Merge")
    merge = repo.git("rev-parse", "HEAD")
    for words, status, commit in (
        (["sweep", "--new"], 1, culprit),
        (["bisect", good, merge], 0, culprit),
        (["compare", good, merge], 1, merge),
    ):
        [found] = json.loads(cubisect(*words, "--explain", "--format", "json", status=status).stdout)["explanations"]
        assert (found["commit"], places(found["hunks"])) == (commit, [("src/a.txt", 4)])
        assert cubisect.json("changes")["changes"][0]["explanation"]["commit"] == culprit
    assert places(cubisect.json("explain", merge)["hunks"]) == [("src/a.txt", 4)]
