"""Every kind of repository, made with real git. It works, or is refused with a command that does cure it."""

import os
import re
import shutil
import subprocess

import pytest
from building import costs, failures, shell_recipe, sweep
from support import GIT_ENVIRONMENT, Repository, cost_recipe


@pytest.fixture
def commits(repo):
    """Four commits that cost 1 to 4."""
    repo.recipe(cost_recipe())
    return [repo.commit({"cost": cost}) for cost in range(1, 5)]


def clone(repo, *options, name="clone"):
    path = repo.path.parent / name
    repo.git("clone", "-q", *options, repo.path.as_uri(), path)
    shutil.copy(repo.path / "cubisect.json", path)
    return path


def apply_remedy(message, folder, env=None):
    """Runs the first command that the error's remedy quotes."""
    command = re.search(r"\n  .*?`(git [^`]*)`", message).group(1)
    allow_local = {"GIT_ALLOW_PROTOCOL": "file"}
    subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | GIT_ENVIRONMENT | allow_local | (env or {}), check=True
    )


def everything_in(folder):
    files = (path for path in folder.rglob("*") if ".cubisect" not in path.parts)
    return {
        path: (path.stat().st_mode, path.is_file() and (path.stat().st_mtime_ns, path.read_bytes())) for path in files
    }


def head_cost(cubisect, *revisions, **options):
    (cost,) = cubisect.json("compare", *revisions, "--metric", "output/cost", **options)["metrics"]
    return cost["head"]


def test_revisions_are_spelled_as_in_git(repo, cubisect, commits):
    repo.git("tag", "-a", "-m", "One", "v1", commits[0])
    repo.git("tag", "light", commits[1])
    repo.git("checkout", "-q", "--detach", commits[2])
    for revision in (
        "v1",
        "light",
        "@",
        "@~1",
        "main^",
        "HEAD@{1}",
        commits[3][:7],
        ":/Change 2",
        "v1-1-g" + commits[1][:7],
    ):
        (plan,) = cubisect.json("flags show", revision)["plans"]
        assert plan["commit"] == repo.git("rev-parse", repo.git("rev-parse", revision) + "^{commit}"), revision
    sweep(cubisect, "v1..")
    assert costs(cubisect) == {commits[1]: 2, commits[2]: 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nonesuch", "unknown revision"),
        ("HEAD^{tree}", "unknown revision"),
        ("HEAD..HEAD~2", "reversed"),
        ("main..HEAD", "empty"),
    ],
)
@pytest.mark.usefixtures("commits")
def test_a_bad_range_is_refused_and_nothing_is_written(cubisect, text, cause):
    message = sweep(cubisect, text, status=2).stderr
    assert cause in message
    assert "unshallow" not in message
    assert not cubisect.db.exists()
    assert not cubisect.work_dir.exists()


def test_a_range_follows_first_parents_whatever_the_dates(repo, cubisect, commits):
    repo.git("checkout", "-q", "-b", "side", commits[1])
    repo.git("commit", "-q", "--allow-empty", "-m", "From the past", env={"GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    sweep(cubisect, "side..main")
    assert set(costs(cubisect)) == {*commits[2:], repo.git("rev-parse", "main")}


@pytest.mark.parametrize("kind", ["subfolder", "bare", "linked", "shared", "sparse", "sparse index", "shallow"])
def test_kinds_that_work(repo, cubisect, commits, kind):
    folder = repo.path.parent / "clone"
    if kind == "subfolder":
        folder = repo.path / "deep/down"
        folder.mkdir(parents=True)
    elif kind == "linked":
        repo.git("worktree", "add", "-q", "--detach", folder)
    else:
        clone(
            repo, {"bare": "--bare", "shared": f"--reference={repo.path}", "shallow": "--depth=3"}.get(kind, "--sparse")
        )
    if kind.startswith("sparse"):
        repo.git("-C", folder, "config", "core.repositoryformatversion", "1")
        repo.git(
            "-C", folder, "sparse-checkout", "set", "--sparse-index" if "index" in kind else "--no-cone", "elsewhere"
        )
    sweep(cubisect, "HEAD~2..HEAD", "--recipe", repo.path / "cubisect.json", cwd=folder)
    assert costs(cubisect) == {commits[2]: 3, commits[3]: 4}


@pytest.mark.parametrize("kind", ["shallow", "linked to shallow", "partial", "partial and sparse", "treeless"])
def test_incomplete_clones_are_refused_with_their_cure(repo, cubisect, commits, kind):
    repo.git("config", "uploadpack.allowFilter", "true")
    options = {
        "partial": ["--filter=blob:none"],
        "partial and sparse": ["--filter=blob:none", "--sparse"],
        "treeless": ["--filter=tree:0"],
    }
    folder = clone(repo, *options.get(kind, ["--depth=1"]))
    if kind == "linked to shallow":
        repo.git("-C", folder, "worktree", "add", "-q", "--detach", "../linked")
        folder = folder.parent / "linked"
    arguments = (f"{commits[0]}..HEAD", "--recipe", repo.path / "cubisect.json")
    apply_remedy(sweep(cubisect, *arguments, cwd=folder, status=2).stderr, folder)
    assert not cubisect.work_dir.exists()
    sweep(cubisect, *arguments, cwd=folder)
    assert sorted(costs(cubisect).values()) == [2, 3, 4]


def test_a_rule_is_not_guessed_across_a_shallow_cut(repo, cubisect, commits):
    repo.git("tag", "old", commits[0])
    repo.recipe(cost_recipe(rules=[{"name": "late", "step": "bench", "since": "old", "args": ["x"]}]))
    folder = clone(repo, "--depth=1")
    repo.git("-C", folder, "fetch", "-q", "--depth=1", "origin", "tag", "old")
    assert "--unshallow" in sweep(cubisect, "HEAD", cwd=folder, status=2).stderr


def test_sha256_is_refused_with_its_cure(tmp_path, cubisect):
    repo = Repository(tmp_path / "modern", "--object-format=sha256")
    repo.commit({"cost": 5})
    repo.recipe(cost_recipe())
    message = sweep(cubisect, "main", cwd=repo.path, status=2).stderr
    assert "SHA-256" in message
    apply_remedy(message, repo.path)
    sweep(cubisect, "main", "--repo", "../sha1-copy", "--recipe", "cubisect.json", cwd=repo.path)
    assert list(costs(cubisect).values()) == [5]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("trust", ["as told", "*"])
def test_another_users_repository_needs_trust(repo, cubisect, commits, tmp_path, trust):
    os.chown(repo.path, 12345, -1)
    home = {"HOME": str(tmp_path), "GIT_CONFIG_GLOBAL": str(tmp_path / ".gitconfig")}
    message = sweep(cubisect, "HEAD", env=home, status=2).stderr
    if trust == "*":
        (tmp_path / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    else:
        apply_remedy(message, tmp_path, home)
    sweep(cubisect, "HEAD", env=home)
    assert costs(cubisect) == {commits[3]: 4}


def test_the_repository_stays_byte_for_byte(repo, cubisect, commits):
    meddle = "git describe --always --dirty && git tag made && git update-ref refs/heads/main HEAD && git add -A -N"
    repo.recipe(shell_recipe(f'{meddle} && cp cost "$0" && ! git -C "$0/../../../cache" rev-parse'))
    repo.write({"staged": 1})
    repo.git("add", "staged")
    repo.write({"cost": 1, "untracked": 1})
    before, status = everything_in(repo.path), repo.git("--no-optional-locks", "status", "--porcelain")
    as_from_a_hook = {
        "CUBISECT_WORK_DIR": None,
        "GIT_DIR": repo.path / ".git",
        "GIT_INDEX_FILE": repo.path / ".git/index",
    }
    sweep(cubisect, f"{commits[0]}..HEAD", env=as_from_a_hook)
    assert not failures(cubisect)
    assert head_cost(cubisect, "HEAD", "WORKTREE", env=as_from_a_hook) == 1
    assert everything_in(repo.path) == before
    assert (repo.path / ".cubisect").is_dir()
    assert repo.git("status", "--porcelain") == status


def test_git_describes_the_commit_from_source_and_build(repo, cubisect, commits, tmp_path):
    repo.git("tag", "-a", "-m", "One", "v1", commits[0])
    tip = repo.commit({"docs/left out": ""})
    ask = f'(git describe --dirty; git status --short; cd "$0"; git describe; git rev-parse HEAD) > "{tmp_path}/said"'
    repo.recipe(shell_recipe(f'{ask}; cp cost "$0"', checkout=["cost"]))
    sweep(cubisect, tip)
    assert (tmp_path / "said").read_text().split() == [repo.git("describe", tip)] * 2 + [tip]


def test_worktree_has_edits_and_new_files_but_not_ignored_ones(repo, cubisect, tmp_path):
    head = repo.commit({"cost": 9, "old/gone": "", "becomes folder": "", "same/file": "", ".gitignore": "*.o\n"})
    repo.write({"old/gone": None, "becomes folder": None})
    repo.write({"cost": 8, "becomes folder/x": "", "new/run": "#!/bin/sh\n", "ignored.o": "", "same.txt": ""})
    (repo.path / "link").symlink_to("cost")
    look = (
        f'(git rev-parse HEAD HEAD^; git fsck 2>&1 | grep error; find . ! -type d | LC_ALL=C sort) >> "{tmp_path}/seen"'
    )
    repo.recipe(shell_recipe(f'if [ -e link ]; then new/run && {look}; fi; cp cost "$0"'))
    assert [head_cost(cubisect, "HEAD", "WORKTREE") for _ in range(2)] == [8, 8]
    _, parent, *files = (tmp_path / "seen").read_text().splitlines()
    assert parent == head
    assert files == [
        f"./{name}"
        for name in (
            ".gitignore",
            "becomes folder/x",
            "cost",
            "cubisect.json",
            "link",
            "new/run",
            "same.txt",
            "same/file",
        )
    ]
    repo.write({"cost": 7})
    assert head_cost(cubisect, "HEAD", "WORKTREE") == 7


def test_worktree_of_a_sparse_checkout_keeps_what_is_left_out(repo, cubisect):
    repo.commit({"cost": 9, "hidden/factor": 2})
    repo.recipe(shell_recipe('echo $(($(cat cost) * $(cat hidden/factor))) > "$0/cost"'))
    repo.git("sparse-checkout", "set", "--sparse-index", "elsewhere")
    repo.write({"cost": 3})
    apply_remedy(cubisect("compare", "HEAD", "WORKTREE", status=2).stderr, repo.path)
    assert head_cost(cubisect, "HEAD", "WORKTREE") == 6


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_worktree_has_edits_that_git_was_told_to_overlook(repo, cubisect, mark):
    repo.commit({"cost": 9})
    repo.recipe(cost_recipe())
    repo.git("update-index", mark, "cost")
    repo.write({"cost": 3})
    assert head_cost(cubisect, "HEAD", "WORKTREE") == 3


def test_links_and_run_bits_follow_each_commit(repo, cubisect):
    repo.recipe(shell_recipe('if [ -x tool ]; then ./tool; else cat value; fi > "$0/cost"'))
    repo.write({"one": 1, "folder/two": 2, "tool": "#!/bin/sh\necho 3\n"})
    (repo.path / "value").symlink_to("one")
    commits = [repo.commit()]
    (repo.path / "tool").chmod(0o644)
    commits.append(repo.commit())
    (repo.path / "value").unlink()
    (repo.path / "value").symlink_to("folder/two")
    commits.append(repo.commit())
    for commit in commits:
        sweep(cubisect, commit, "--slots", 1)
    assert costs(cubisect) == dict(zip(commits, [3, 1, 2], strict=True))


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_come_from_the_local_store(repo, cubisect):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "cost")
    lost, kept = repo.commit({"cost": 1}), repo.commit({"cost": 2})
    pointer = repo.git("cat-file", "blob", f"{lost}:cost")
    next((repo.path / ".git/lfs").rglob(re.search(r"sha256:(\w+)", pointer).group(1))).unlink()
    repo.recipe(shell_recipe('cp cost "$0"; echo scribble > cost'))
    store = everything_in(repo.path / ".git/lfs")
    sweep(cubisect, kept)
    sweep(cubisect, lost, status=3)
    assert costs(cubisect) == {kept: 2}
    assert "git lfs fetch" in failures(cubisect)[lost]
    assert everything_in(repo.path / ".git/lfs") == store


@pytest.fixture
def bumps(repo, tmp_path):
    """Two commits whose cost, 1 and then 2, lies in a submodule's submodule. The outer one moves by three commits."""
    inner, outer = Repository(tmp_path / "inner"), Repository(tmp_path / "outer")
    inner.commit({"cost": 1})
    outer.git("submodule", "add", "-q", inner.path, "inner")
    outer.commit()
    repo.git("submodule", "add", "-q", outer.path, "extern/outer lib")
    repo.git("submodule", "update", "-q", "--init", "--recursive")
    first = repo.commit()
    inner.commit({"cost": 2})
    outer.git("submodule", "update", "-q", "--remote")
    outer.line(3, {})
    repo.git("submodule", "update", "-q", "--remote")
    second = repo.commit()
    repo.git("submodule", "update", "-q", "--recursive")
    repo.recipe(shell_recipe('cp extern/*/inner/cost "$0"'))
    return first, second


def test_nested_submodules_are_at_each_commits_version(repo, cubisect, bumps):
    repo.git("mv", "extern/outer lib", "extern/moved")
    moved = repo.commit()
    repo.write({"extern/moved/inner/cost": 0.5})
    before = everything_in(repo.path)
    for commit in (*bumps, moved):
        sweep(cubisect, commit, "--slots", 1)
    assert costs(cubisect) == {bumps[0]: 1, bumps[1]: 2, moved: 2}
    assert head_cost(cubisect, "HEAD", "WORKTREE") == 0.5
    assert everything_in(repo.path) == before


def test_rules_see_into_submodules(repo, cubisect, bumps):
    path = "extern/outer lib/inner/cost"
    rules = [
        {"name": "exists", "file_exists": path},
        {"name": "absent", "file_exists": path + "s"},
        {"name": "contains", "file_contains": {"path": path, "text": "2"}},
    ]
    repo.recipe(cost_recipe(rules=rules))
    assert [plan["rules"] for plan in cubisect.json("flags show", "--all")["plans"]] == [
        ["exists"],
        ["exists", "contains"],
    ]


def test_a_guilty_bump_is_reported_with_its_inner_range(repo, cubisect, bumps):
    before, after = (repo.git("rev-parse", f"{commit}:extern/outer lib")[:8] for commit in bumps)
    verdict = cubisect("bisect", *bumps).stdout
    assert f"3 commits: git -C 'extern/outer lib' log {before}..{after}" in verdict


def test_a_submodule_that_was_cloned_in_place_is_found(repo, cubisect):
    Repository(repo.path / "lib").commit({"cost": 4})
    repo.git("submodule", "add", "-q", "./lib", "lib")
    commit = repo.commit()
    repo.recipe(shell_recipe('cp lib/cost "$0"'))
    sweep(cubisect, commit)
    assert costs(cubisect) == {commit: 4}


def test_a_submodule_that_is_not_initialised_is_refused_with_its_cure(repo, cubisect, bumps):
    folder = clone(repo)
    message = sweep(cubisect, "HEAD", cwd=folder, status=2).stderr
    assert "extern/outer lib" in message
    assert not failures(cubisect)
    apply_remedy(message, folder)
    sweep(cubisect, "HEAD", cwd=folder)
    assert costs(cubisect) == {bumps[1]: 2}


def test_a_lost_submodule_commit_fails_only_its_own_commit(repo, cubisect, bumps):
    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},extern/outer lib")
    repo.git("commit", "-q", "-m", "Point nowhere")
    sweep(cubisect, f"{bumps[0]}..HEAD")
    assert costs(cubisect) == {bumps[1]: 2}
    assert "extern/outer lib is at 11111111" in failures(cubisect)[repo.git("rev-parse", "HEAD")]


@pytest.mark.parametrize(
    ("keys", "files"),
    [({"submodules": False}, 2), ({"checkout": ["**/cost"]}, 1), ({"checkout": ["extern/*/notes"]}, 4)],
)
def test_checkout_settings_keep_the_slot_small(repo, cubisect, bumps, keys, files):
    repo.recipe(shell_recipe('find . -type f ! -name .gitmodules | wc -l > "$0/cost"', **keys))
    sweep(cubisect, bumps[1])
    assert costs(cubisect) == {bumps[1]: files}


@pytest.mark.parametrize(("paths", "builds"), [(["src/"], 2), (["**/*.cu"], 2), (["src/*/*.h"], 1), (["mistyped"], 4)])
def test_commits_that_are_equal_under_paths_share_a_build(repo, cubisect, tmp_path, paths, builds):
    changes = {1: {"cost": 1, "src/fit/a.h": "", "src/fit/a.cu": 1}, 3: {"src/fit/a.cu": 2}, 4: {"src2/a.h": ""}}
    commits = repo.line(5, changes)
    repo.recipe(shell_recipe(f'echo built >> "{tmp_path}/journal"; cp cost "$0"', paths=paths))
    sweep(cubisect, f"{commits[0]}..HEAD")
    assert len((tmp_path / "journal").read_text().split()) == builds


def test_a_patch_follows_its_lines_and_one_that_fails_names_its_rule(repo, cubisect):
    text = "a\nb\nc\ncost 1\nd\ne\nf\n"
    commits = repo.line(
        3, {0: {"data": text, "old": "x\n"}, 1: {"data": "moved\ndown\n" + text}, 2: {"data": "other\n"}}
    )
    repo.git("checkout", "-q", commits[0])
    repo.write({"data": text.replace("1", "5"), "old": None, "bin/new tool": "#!/bin/sh\nsed -n 's/cost //p' data\n"})
    repo.git("add", "-A")
    repo.git("diff", "--cached", "--output=fix.patch")
    repo.recipe(
        shell_recipe('[ ! -e old ] && "bin/new tool" > "$0/cost"', rules=[{"name": "old-header", "patch": "fix.patch"}])
    )
    for commit, status in zip(commits, [0, 0, 3], strict=True):
        sweep(cubisect, commit, "--slots", 1, status=status)
    assert costs(cubisect) == {commits[0]: 5, commits[1]: 5}
    assert 'rule "old-header" does not apply' in failures(cubisect)[commits[2]]


@pytest.mark.parametrize("path", ["../../escaped", "out/escaped", ".git/escaped", "{outside}/escaped"])
def test_a_patch_stays_inside_the_source(repo, cubisect, tmp_path, path):
    (repo.path / "out").symlink_to(tmp_path)
    commit = repo.commit({"cost": 1})
    repo.write({"fix.patch": f"--- /dev/null\n+++ b/{path.format(outside=tmp_path)}\n@@ -0,0 +1 @@\n+x\n"})
    repo.recipe(cost_recipe(rules=[{"name": "stray", "patch": "fix.patch"}]))
    sweep(cubisect, commit, status=3)
    assert 'rule "stray"' in failures(cubisect)[commit]
    assert not list(tmp_path.rglob("escaped"))


def write_object(repo, kind, content):
    (repo.path.parent / "object").write_bytes(content)
    return repo.git("hash-object", "-w", "--literally", "-t", kind, "../object")


def write_tree(repo, *entries):
    content = b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(hash_) for mode, name, hash_ in entries)
    return write_object(repo, "tree", content)


@pytest.mark.parametrize("name", ["..", "../..", ".git", ".GIT", "out/below", "out"])
def test_a_hostile_tree_is_that_commits_failure(repo, cubisect, tmp_path, name):
    blob = write_object(repo, "blob", b"1")
    link = ("120000", "out", write_object(repo, "blob", bytes(tmp_path)))
    tree = write_tree(
        repo, ("100644", "cost", blob), link, ("40000", name, write_tree(repo, ("100644", "escaped", blob)))
    )
    commit = repo.git("commit-tree", "-m", "Hostile", tree)
    repo.recipe(cost_recipe())
    sweep(cubisect, commit, status=3)
    assert "unsafe entry" in failures(cubisect)[commit]
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("incremental", [False, True])
def test_a_link_out_of_the_slot_is_not_followed_when_it_becomes_a_folder(repo, cubisect, tmp_path, incremental):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "precious").touch()
    (repo.path / "out").symlink_to(outside)
    linked = repo.commit({"cost": 1})
    (repo.path / "out").unlink()
    folder = repo.commit({"out/escaped": ""})
    repo.recipe(cost_recipe(incremental=incremental))
    for commit in (linked, folder):
        sweep(cubisect, commit, "--slots", 1)
    assert os.listdir(outside) == ["precious"]
