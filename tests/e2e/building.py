"""Shared by the tests of repositories and of the workspace."""

from support import cost_recipe


def shell_step(script, **keys):
    """The script runs in {source}, and has {build} as $0."""
    return {"name": "compile", "command": ["sh", "-c", script, "{build}"], **keys}


def shell_recipe(script, **keys):
    return cost_recipe(build=[shell_step(script)], **keys)


def sweep(cubisect, *arguments, **options):
    return cubisect("sweep", *arguments, "--runs", 1, **options)


def costs(cubisect):
    return dict(cubisect.sql("SELECT commit_sha, median FROM results WHERE metric = 'output/cost'"))


def failures(cubisect):
    """All that is stored of each failure, as one text, by commit."""
    if not cubisect.db.exists():
        return {}
    return {row[0]: " ".join(map(str, row[1:])) for row in cubisect.sql("SELECT commit_sha, * FROM failures")}
