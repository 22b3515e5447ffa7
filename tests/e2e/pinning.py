"""A project that pins libraries. Its cost is the sum of its own file `cost` and theirs."""

import subprocess

from support import Repository, cost_recipe


def library(folder, length, changes):
    """A line of commits that start at cost 100, each with a tag such as v3."""
    made = Repository(folder)
    stream = ""
    for index in range(length):
        stream += f"commit refs/heads/main\ncommitter a <a@example.invalid> {1700000000 + index} +0000\n"
        stream += f"data <<END\nStep {index}\nEND\n"
        files = {"cost": 100} if index == 0 else {f"notes/{index}": folder.name}
        for name, content in (files | changes.get(index, {})).items():
            if isinstance(content, tuple):
                stream += f"M 160000 {content[0]} {name}\n"
            else:
                stream += f"M 644 inline {name}\ndata <<END\n{content}\nEND\n"
        stream += f"reset refs/tags/v{index}\nfrom refs/heads/main\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, text=True, cwd=folder, check=True)
    made.git("reset", "-q", "--hard")
    made.commits = made.git("rev-list", "--reverse", "main").split()
    return made


def pin(name, **keys):
    """The file NAME.pin has a tag or a hash."""
    return {"name": name, "repository": f"../{name}", "pin": {"path": f"{name}.pin", "regex": r"^(\S+)$"}, **keys}


def sum_recipe(*folders, check="", **keys):
    """`check` is shell text that may fail the build, and has the folders from $1 on."""
    script = check + """for folder in . "$@"; do sum=$((sum + $(cat "$folder/cost"))); done; echo $sum >"$0/cost" """
    return cost_recipe(build=[{"name": "compile", "command": ["sh", "-ec", script, "{build}", *folders]}], **keys)


def bump(repo, before, after):
    """Commits both sets of files, and then a note. Returns the first two."""
    commits = repo.commit({"cost": 100} | before), repo.commit(after)
    repo.commit()
    return commits


def inner_commits(culprit):
    """From the outermost dependency inwards."""
    inner = culprit.get("inner")
    return [(inner["name"], inner["commit"], inner["parent"]), *inner_commits(inner)] if inner else []


def inner_step(name, made, index):
    return name, made.commits[index], made.commits[index - 1]
