"""What a command says of its progress."""

from support import cost_recipe


def test_no_time_is_shown_once_a_build_has_not_brought_the_end_nearer(cubisect, repo):
    commits = repo.line(5, {0: {"cost": 100}, 3: {"cost": 150}})
    repo.recipe(cost_recipe(build=[{"name": "copy", "command": ["sh", "-c", 'sleep 1; cp cost "$0"', "{build}"]}]))
    lines = cubisect("bisect", commits[0], commits[-1]).stderr.splitlines()
    steps = [line for line in lines if ", step " in line and "so far" not in line]
    assert ["left)" in line for line in steps] == [False, True, True, False]
