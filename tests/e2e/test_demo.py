"""The demo, on the CPU, and the promises that its history makes."""

import shutil
import subprocess

import pytest
from support import BINARY, ROOT

DEMO = ROOT / "tests/demo"


def run(*command, cwd=None):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=900)


def output(*command, cwd=None):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture
def history(tmp_path):
    output(DEMO / "make_history.sh", tmp_path / "tracker", "cpu")
    return tmp_path / "tracker"


def test_demo_finds_the_planted_commit_on_the_cpu(tmp_path):
    folder = tmp_path / "the demo"
    shown = output(DEMO / "run.sh", "--cpu", "--cubisect", BINARY, "--folder", folder)

    planted = output("git", "rev-parse", "--short=8", "planted", cwd=folder / "tracker")
    assert planted in (folder / "verdict.txt").read_text()
    assert "Measuring on the CPU" in shown
    for command in ("sweep", "bisect", "query", "explain"):
        assert f"\n$ cubisect {command} " in shown
    failed = output("sqlite3", folder / "tracker.db", "SELECT DISTINCT commit_sha FROM failures")
    assert failed == output("git", "rev-parse", "broken", cwd=folder / "tracker")


def test_demo_fails_when_the_verdict_blames_another_commit(tmp_path):
    liar = tmp_path / "liar"
    liar.write_text("#!/bin/sh\ngit log -1 --abbrev=8 --format='%h \"%s\" made fit_tracks 90% slower' planted~\n")
    liar.chmod(0o755)
    done = run(DEMO / "run.sh", "--cpu", "--cubisect", liar, "--folder", tmp_path / "demo")
    assert done.returncode == 1
    assert "does not name the planted commit" in done.stderr


def test_demo_leaves_a_folder_in_use_alone(tmp_path):
    (tmp_path / "mine").write_text("kept")
    assert run(DEMO / "run.sh", "--cubisect", BINARY, "--folder", tmp_path).returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_every_commit_of_the_history_changes_something(history):
    commits = output("git", "rev-list", "--branches", "--format=%T", "--no-commit-header", cwd=history).split()
    assert len(commits) == len(set(commits)) >= 60
    assert output("git", "rev-list", "--merges", "--count", "main", cwd=history) == "1"
    assert output("git", "diff", "squashed", "v1.0", cwd=history) == ""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_only_the_planted_commit_changes_the_gpu_code(history):
    def ptx(revision):
        output("git", "checkout", "-q", revision, cwd=history)
        return output("nvcc", "-std=c++17", "-arch=sm_90", "-ptx", "src/pipeline.cu", "-o", "-", cwd=history)

    assert ptx("v0.1") == ptx("planted~") != ptx("planted") == ptx("waits")
