"""Random queries. `tests/fuzz/compare.py` runs more of them, also beside ClickHouse."""

import pytest

from fuzz.compare import run


@pytest.mark.modern
def test_three_shards_answer_random_queries_as_one_server_does(start):
    differences, failures = run(start(3, 1), seed=1, count=500)
    assert not differences
    assert failures < 25
