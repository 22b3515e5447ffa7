"""./setup's decisions, with stand-ins for the package managers, and the bundle that it makes."""

import os
import shutil
import subprocess

import pytest
from support import BINARY, ROOT

TABLE = """
# group    test                       apt          conda-forge
present    command:sh                 dash         dash
absent     command:no-such-tool       tool-a,lib-a  tool-c
toolchain  header:stdio.h             libc-a       libc-c
toolchain  header:no/such/header.h    header-a     header-c
cuda       -                          -            cuda-c
"""

# Logs its arguments, and "installs" the absent tool.
MANAGER = """#!/bin/sh
echo "${0##*/} $*" >>"$SITE/calls"
case "$*" in *.deps/*) mkdir -p "$5/conda-meta";; esac
case "$*" in *tool-*) ln -s /bin/true "$SITE/bin/no-such-tool";; esac
"""


class Site:
    """A copy of the set-up scripts, on a PATH that has only what they use and the given package managers."""

    def __init__(self, path, *managers):
        self.path = path
        shutil.copytree(ROOT / "cmake/setup", path / "cmake/setup")
        (path / "cmake/dependencies.txt").write_text(TABLE)
        (path / "bin").mkdir()
        for tool in ("bash", "sh", "sed", "grep", "cut", "xargs", "echo", "sort", "mkdir", "ln", "nproc"):
            (path / "bin" / tool).symlink_to(shutil.which(tool))
        for manager in managers:
            (path / "bin" / manager).write_text(MANAGER)
            (path / "bin" / manager).chmod(0o755)

    def run(self, script):
        start = 'set -euo pipefail; root=$SITE; for part in "$root"/cmake/setup/*.sh; do source "$part"; done'
        environment = {"SITE": self.path, "PATH": f"{self.path}/bin", "CXX": shutil.which("c++")}
        return subprocess.run(["bash", "-c", f"{start}; {script}"], env=environment, capture_output=True, text=True)

    def calls(self):
        log = self.path / "calls"
        return log.read_text().splitlines() if log.exists() else []


def test_nothing_is_installed_when_nothing_is_missing(tmp_path):
    site = Site(tmp_path, "apt-get", "micromamba")
    assert site.run("provide present").returncode == 0
    assert site.calls() == []


@pytest.mark.skipif(os.geteuid() != 0, reason="apt is for root")
def test_root_installs_just_what_is_missing_with_apt(tmp_path):
    site = Site(tmp_path, "apt-get", "micromamba")
    assert site.run("provide present absent").returncode == 0
    assert site.calls() == ["apt-get update -qq", "apt-get install -y -qq --no-install-recommends tool-a lib-a"]


@pytest.mark.parametrize("client", ["micromamba", "mamba", "conda"])
def test_one_missing_library_brings_the_whole_toolchain_from_conda_forge_once(tmp_path, client):
    site = Site(tmp_path, client)
    for _ in range(2):
        assert site.run('provide_toolchain toolchain; echo "$CXX"').stdout == f"{tmp_path}/.deps/toolchain/bin/g++\n"
    [call] = site.calls()
    assert call.startswith(f"{client} create")
    assert call.endswith("--override-channels --channel conda-forge libc-c header-c")


def test_without_a_package_manager_the_error_gives_both_remedies(tmp_path):
    done = Site(tmp_path).run("provide absent")
    assert done.returncode == 1
    assert "micromamba, mamba or conda" in done.stderr
    assert "apt-get install tool-a lib-a" in done.stderr


def test_without_any_cuda_the_build_goes_on_unless_it_was_asked_for(tmp_path):
    site, script = Site(tmp_path), 'installed_toolkit() { false; }; provide_cuda; echo "[$cuda]"'
    assert site.run(script).stdout == "[]\n"
    refused = site.run(f"CUBISECT_CUDA=ON; {script}")
    assert refused.returncode == 1
    assert "CUDA_HOME" in refused.stderr


@pytest.mark.parametrize(
    ("release", "header", "usable"),
    [
        ("12.0", "extras/CUPTI/include", True),
        ("13.0", "include", True),
        ("11.8", "include", False),
        ("13.0", "", False),
    ],
)
def test_a_toolkit_must_be_12_or_later_and_have_cupti(tmp_path, release, header, usable):
    site, toolkit = Site(tmp_path), tmp_path / "toolkit"
    (toolkit / "bin").mkdir(parents=True)
    (toolkit / "bin/nvcc").write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n")
    (toolkit / "bin/nvcc").chmod(0o755)
    (toolkit / header).mkdir(parents=True, exist_ok=True)
    (toolkit / header / "cupti.h").touch()
    assert site.run('is_usable_toolkit "$SITE/toolkit"').returncode == (0 if usable else 1)


def bundle(output):
    command = [ROOT / "setup", "bundle", "--from", BINARY.parents[1], "--output", output]
    return subprocess.run(command, capture_output=True, text=True)


needs_build_folder = pytest.mark.skipif(
    not (BINARY.parents[1] / "CMakeCache.txt").exists() or not shutil.which("patchelf"),
    reason="needs a build folder and patchelf",
)


@needs_build_folder
def test_a_moved_bundle_runs_with_its_own_libraries(tmp_path):
    made = bundle(tmp_path / "made")
    assert made.returncode == 0, made.stderr
    moved = (tmp_path / "made").rename(tmp_path / "moved here")

    assert "cubisect" in subprocess.check_output([moved / "bin/cubisect", "--help"], text=True)
    loaded = subprocess.check_output(["ldd", moved / "bin/cubisect", *moved.glob("lib/cubisect/*.so")], text=True)
    for line in loaded.splitlines():
        if any(name in line for name in ("libgit2", "libsqlite3", "libre2", "libcupti")):
            assert f"=> {moved}/" in line
    assert "libgit2" in loaded
    assert not list(moved.rglob("libc.so*"))
    assert (moved / "share/cubisect/presets/traccc.json").is_file()
    assert os.access(moved / "share/cubisect/demo/run.sh", os.X_OK)


@needs_build_folder
def test_a_bundle_never_replaces_another_folder(tmp_path):
    (tmp_path / "mine").write_text("kept")
    assert bundle(tmp_path).returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
