"""What a benchmark reads from its program's output."""

import pytest
from support import cost_benchmark, cost_recipe


def sweep(cubisect, repo, script, status=0):
    repo.commit({"cost": 1})
    repo.recipe(cost_recipe(benchmarks=[cost_benchmark(command=["sh", "-c", script], warmup=0)]))
    cubisect("sweep", "HEAD", "--runs", 1, status=status)


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("echo cost nan; echo cost 2 cost +1,234.5e1 >&2; echo done", 12345),
        (r"printf 'cost 3\r\n\377\0\n'", 3),
        ("head -c 9000000 /dev/zero | tr '\\0' x; printf ' cost 4'", 4),
    ],
)
def test_the_last_match_counts(cubisect, repo, script, value):
    sweep(cubisect, repo, script)
    assert cubisect.sql("SELECT median FROM results WHERE metric = 'output/cost'") == [(value,)]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo cost 1; echo cost nan", "no finite number"),
        ("echo cost inf", "no finite number"),
        ("echo cost 1,5", "no finite number"),
        ("echo price 1", "printed nothing that matches"),
    ],
)
def test_no_number_is_no_result(cubisect, repo, script, cause):
    sweep(cubisect, repo, script, status=3)
    assert cubisect.sql("SELECT count(*) FROM results") == [(0,)]
    assert cause in cubisect.sql("SELECT message FROM failures")[0][0]
