"""Fixtures for tests through the real binary, on real git repositories and a real database."""

from itertools import groupby

import pytest
from fake_gpu import kernels_command
from own_code import MAIN, install_library
from support import Cubisect, Repository, cost_recipe

# Their tests are quick, and feed cubisect the bad input that sanitizers are for.
NEVER_THINNED = {"test_bad_input", "test_input", "test_printed", "test_readers"}


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, default=1, metavar="N", help="run only every Nth test of a file")


def pytest_collection_modifyitems(config, items):
    kept = [
        item
        for name, tests in groupby(items, lambda item: item.path.stem)
        for item in list(tests)[:: 1 if name in NEVER_THINNED else config.getoption("one_in")]
    ]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.fixture
def repo(tmp_path):
    """An empty repository. Its path has a space, so that every test covers that."""
    return Repository(tmp_path / "my repo")


@pytest.fixture
def cubisect(tmp_path, repo):
    """Runs cubisect inside `repo`, with a database, a work folder and a ccache of its own."""
    return Cubisect(tmp_path, repo.path)


@pytest.fixture
def load(cubisect, tmp_path):
    """Imports a text or a file, and returns the JSON result."""

    def run(form, source):
        if isinstance(source, str):
            (tmp_path / "report").write_bytes(source.encode())
            source = tmp_path / "report"
        return cubisect.json("import", form, source, "--commit", "HEAD")

    return run


@pytest.fixture
def kernel_history(repo):
    """Makes eight commits; each word of `kernels` is as for fake_gpu.py."""

    def make(kernels, **keys):
        commits = repo.line(8, {index: {"kernels": words} for index, words in kernels.items()})
        benchmark = {"name": "gpu", "command": kernels_command("@kernels"), "warmup": 0, **keys}
        repo.recipe(cost_recipe(build=[], benchmarks=[benchmark]))
        return commits

    return make


@pytest.fixture
def compare(cubisect, kernel_history):
    """Compares two commits that launch these kernels, and gives the result and its text."""

    def run(base, head, status=0, **keys):
        commits = kernel_history({0: base, 1: head}, **keys)[:2]
        return cubisect.json("compare", *commits, status=status), cubisect("compare", *commits, status=status).stdout

    return run


@pytest.fixture
def installed(tmp_path):
    """A folder outside the repository and the work folder."""
    (tmp_path / "installed").mkdir()
    return tmp_path / "installed"


@pytest.fixture
def library(repo, installed):
    """Two commits of a shared library, and an installed third version."""
    install_library(installed / "libcost.so")
    return [repo.commit({"main.c": MAIN, "cost.c": f"int cost(void) {{ return {n}; }}"}) for n in (100, 200)]
