"""Runs the shell steps of docs/ci/ as the services would: each job in a fresh clone, with only the cache kept."""

import os
import shutil
import subprocess

import pytest
from machine_code import code_recipe, kernel, module, needs_cuda_tools
from support import BINARY, ROOT, cost_recipe

yaml = pytest.importorskip("yaml")

SNAPSHOT = "cubisect-snapshot.db"


def example(name):
    return yaml.safe_load((ROOT / "docs/ci" / name).read_text())


def github_job(file, name):
    """Its database, and each script with whether it runs after a failure."""
    job = example(file)["jobs"][name]
    [save] = [step for step in job["steps"] if step.get("uses", "").startswith("actions/cache/save")]
    assert save["if"].startswith("always()") and save["with"]["path"] == SNAPSHOT
    scripts = [
        (("set -o pipefail\n" if step.get("shell") == "bash" else "") + step["run"], step.get("if") == "always()")
        for step in job["steps"]
        if "run" in step
    ]
    return job["env"]["CUBISECT_DB"].replace("${{ github.workspace }}", "."), scripts


def gitlab_job(name):
    jobs = example("gitlab-ci.yml")
    job = jobs[jobs[name]["extends"]] | jobs[name]
    assert (job["cache"]["when"], job["cache"]["paths"]) == ("always", [SNAPSHOT])
    scripts = [("\n".join(job["before_script"] + job["script"]), False), ("\n".join(job["after_script"]), True)]
    return job["variables"]["CUBISECT_DB"].replace("$CI_PROJECT_DIR", "."), scripts


@pytest.fixture
def run(repo, cubisect, tmp_path):
    """Runs a job at a commit, and returns the exit status of each script that ran. The job's folder stays."""
    repo.recipe(cost_recipe())
    repo.git("add", "cubisect.json")
    repo.commit({"cost": 1000})
    folder = tmp_path / "job"

    def run_job(job, commit):
        database, scripts = job
        shutil.rmtree(folder, ignore_errors=True)
        repo.git("clone", "-q", ".", folder)
        repo.git("-C", folder, "checkout", "-q", "--detach", commit)
        if cubisect.db.exists():
            shutil.copy(cubisect.db, folder / SNAPSHOT)
        environment = cubisect.env | {"CUBISECT_DB": str(folder / database), "GITHUB_STEP_SUMMARY": "summary.md"}
        environment["PATH"] = f"{BINARY.parent}:{os.environ['PATH']}"
        statuses = []
        for script, always in scripts:
            if always or not any(statuses):
                statuses.append(subprocess.run(["bash", "-ec", script], cwd=folder, env=environment).returncode)
        shutil.copy(folder / SNAPSHOT, cubisect.db)
        return [status for status in statuses if status]

    return run_job


@pytest.mark.parametrize("job", [github_job("github-nightly.yml", "sweep"), gitlab_job("performance-nightly")])
def test_a_nightly_job_raises_a_regression_once(repo, run, tmp_path, job):
    assert run(job, "HEAD") == []
    commits = repo.line(3, {1: {"cost": 1100}})
    assert run(job, "HEAD") == [1]
    assert run(job, repo.commit()) == []
    page = (tmp_path / "job/cubisect-report.html").read_text()
    assert "<h1>1 confirmed regression</h1>" in page and f"from {commits[1][:8]}" in page


@pytest.mark.parametrize(
    ("job", "result"),
    [
        (github_job("github-pull-request.yml", "compare"), "cubisect-comment.md"),
        (gitlab_job("performance-merge-request"), "cubisect-comparison.md"),
    ],
)
def test_a_slower_pull_request_fails_and_keeps_its_runs(repo, cubisect, run, tmp_path, job, result):
    repo.git("checkout", "-q", "-b", "topic")
    slower = repo.commit({"cost": 1100})
    repo.git("checkout", "-q", "main")
    assert run(job, slower) == [1]
    assert "10.0%" in (tmp_path / "job" / result).read_text()
    assert cubisect.sql("SELECT median FROM results WHERE commit_sha = ? AND metric = 'output/cost'", slower) == [
        (1100,)
    ]


@needs_cuda_tools
def test_a_pull_request_that_spills_fails_without_a_gpu(repo, cubisect, tmp_path):
    repo.recipe(code_recipe())
    repo.commit({"kernels.ptx": module(kernel("fit", 40, limit=64))})
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    [step] = [one for one in example("github-machine-code.yml")["jobs"]["compare"]["steps"] if one.get("shell")]
    summary = tmp_path / "summary.md"
    environment = cubisect.env | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": summary}
    for values, status in ((41, 0), (80, 1)):
        repo.commit({"kernels.ptx": module(kernel("fit", values, limit=64))})
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        assert subprocess.run(command, cwd=repo.path, env=environment).returncode == status
    assert "code/sm_90/fit/spills" in summary.read_text()
