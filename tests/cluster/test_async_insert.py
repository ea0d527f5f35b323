"""async_insert: small inserts share a part, and each client learns its own outcome."""

from concurrent.futures import ThreadPoolExecutor

from kit.client import ServerError, eventually
from steps import create, ids, logged

PATIENT = {
    "async_insert": 1,
    "async_insert_use_adaptive_busy_timeout": 0,
    "async_insert_busy_timeout_ms": 60000,
}


def attempt(node, values, **settings):
    """0, or the code of the error."""
    try:
        node.query(f"INSERT INTO test.t VALUES {values}", **settings)
    except ServerError as error:
        return error.code
    return 0


def together(node, rows, *, gathered):
    with ThreadPoolExecutor(len(rows)) as clients:
        settings = {**PATIENT, "async_insert_max_query_number": gathered}
        return list(clients.map(lambda row: attempt(node, row, **settings), rows))


def test_many_clients_share_one_durable_part(start):
    (a,) = start(1, 1).nodes
    create(a)
    rows = [f"({i % 10}, 'x')" for i in range(20)]
    assert together(a, [*rows, "('oops', 'x')"], gathered=20)[:20] == [0] * 20
    assert len(logged(a, "NewPart")) == 1
    written = (
        "SELECT groupUniqArray(written_rows) FROM system.query_log WHERE query_kind = 'Insert' AND type = 2"
    )
    assert a.query(written) == "[1]"
    a.kill()
    a.start()
    assert ids(a) == sorted([*range(10)] * 2)


def test_a_row_that_fails_in_a_key_or_a_view_fails_only_its_client(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.t (id UInt64) ORDER BY intDiv(100, id)")
    assert together(a, ["(1)", "(0)", "(2)"], gathered=3) == [0, 153, 0]
    a.query("CREATE MATERIALIZED VIEW test.v ORDER BY id AS SELECT id FROM test.t WHERE NOT throwIf(id = 13)")
    assert together(a, ["(3)", "(13)", "(4)"], gathered=3) == [0, 395, 0]
    assert a.query("SELECT id FROM test.v ORDER BY id") == "3\n4"
    assert [i for i in ids(a) if i != 13] == [1, 2, 3, 4]


def test_waiting_inserts_are_listed_and_can_be_killed_or_flushed(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.t (id UInt64) ORDER BY id")
    waiting = "SELECT length(entries.query_id) FROM system.asynchronous_inserts"
    with ThreadPoolExecutor(3) as clients:
        outcomes = []
        for i in 1, 2, 3:
            outcomes.append(clients.submit(attempt, a, f"({i})", query_id=f"q{i}", **PATIENT))
            eventually(lambda: a.query(waiting), str(i))
        a.query("KILL QUERY WHERE query_id = 'q2' SYNC")
        assert ids(a) == []
        a.query("SYSTEM FLUSH ASYNC INSERT QUEUE")
        assert ids(a) == [1, 3]
        assert [outcome.result() for outcome in outcomes] == [0, 394, 0]
    assert attempt(a, "(4)", async_insert=1, wait_for_async_insert=0) == 0
    assert ids(a) == [1, 3, 4]
