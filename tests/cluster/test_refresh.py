"""Refreshable materialized views."""

import pytest
from kit.client import eventually
from steps import refused, replicated


@pytest.fixture
def node(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.t (id UInt64) ORDER BY id")
    a.query("INSERT INTO test.t VALUES (1), (2)")
    return a


def state(node, columns, view="v"):
    return node.query(f"SELECT {columns} FROM system.view_refreshes WHERE view = '{view}'")


def refresh(node, view="v"):
    node.query(f"SYSTEM REFRESH VIEW test.{view}")
    node.query(f"SYSTEM WAIT VIEW test.{view}")


def test_readers_see_one_whole_refresh_or_the_next(node):
    node.query(
        "CREATE MATERIALIZED VIEW test.v REFRESH AFTER 1 SECOND PARTITION BY id % 7 ORDER BY id"
        " AS SELECT number AS id, now64(6) AS at FROM numbers(50000)"
    )
    node.query("SYSTEM WAIT VIEW test.v")
    seen = set()
    while len(seen) < 4:
        node.query("SYSTEM REFRESH VIEW test.v")
        ((count, runs, at),) = node.rows("SELECT count(), uniqExact(at), any(at) FROM test.v")
        assert (count, runs) == ("50000", "1")
        seen.add(at)
    eventually(lambda: node.query("SELECT any(at) FROM test.v") not in seen)


def test_append_adds_once_for_each_refresh_and_keeps_its_schedule_across_a_restart(node):
    node.query("CREATE TABLE test.log (total UInt64, note String DEFAULT 'n') ORDER BY total")
    select = "AS SELECT sum(id) AS total FROM test.t"
    node.query(f"CREATE MATERIALIZED VIEW test.v REFRESH EVERY 40 YEAR APPEND TO test.log {select}")
    node.query(f"CREATE MATERIALIZED VIEW test.idle REFRESH EVERY 40 YEAR APPEND TO test.log EMPTY {select}")
    node.query("SYSTEM WAIT VIEW test.v")
    node.kill()
    node.start()
    for view in "v", "idle":
        node.query(f"SYSTEM WAIT VIEW test.{view}")
    assert node.query("SELECT * FROM test.log") == "3\tn"
    refresh(node)
    assert node.query("SELECT * FROM test.v") == "3\n3"
    assert state(node, "status, toYear(next_refresh_time, 'UTC'), written_rows") == "Scheduled\t2050\t1"


def test_a_failed_refresh_keeps_the_old_rows_and_says_why(node):
    node.query("CREATE TABLE test.copy (id UInt64) ORDER BY id")
    node.query(
        "CREATE MATERIALIZED VIEW test.v REFRESH EVERY 40 YEAR TO test.copy"
        " AS SELECT id FROM test.t WHERE NOT throwIf(id = 3, 'three')"
    )
    node.query("SYSTEM WAIT VIEW test.v")
    node.query("INSERT INTO test.t VALUES (3)")
    with refused(730, saying="three"):
        refresh(node)
    assert node.query("SELECT id FROM test.copy ORDER BY id") == "1\n2"
    assert "three" in state(node, "exception")
    assert "test.v" in node.query("SELECT message FROM system.warnings")
    node.query("TRUNCATE TABLE test.t")
    refresh(node)
    assert node.query("SELECT count(), (SELECT exception FROM system.view_refreshes) FROM test.copy") == "0\t"


def test_a_scheduled_refresh_is_retried(node):
    node.query(
        "CREATE MATERIALIZED VIEW test.v REFRESH EVERY 40 YEAR"
        " SETTINGS refresh_retries = -1, refresh_retry_max_backoff_ms = 20"
        " ENGINE = Memory AS SELECT throwIf(count() < 3) AS ok FROM test.t"
    )
    eventually(lambda: int(state(node, "retry")) > 3)
    node.query("INSERT INTO test.t VALUES (3)")
    eventually(lambda: state(node, "retry, exception, written_rows"), "0\t\t1")


def test_a_view_waits_for_those_that_it_depends_on(node):
    node.query("CREATE TABLE test.middle (id UInt64) ORDER BY id")
    node.query(
        "CREATE MATERIALIZED VIEW test.v REFRESH EVERY 40 YEAR DEPENDS ON test.first"
        " ORDER BY n AS SELECT count() AS n FROM test.middle"
    )
    assert state(node, "status") == "MissingDependencies"
    node.query(
        "CREATE MATERIALIZED VIEW test.first REFRESH EVERY 40 YEAR TO test.middle AS SELECT id FROM test.t"
    )
    eventually(lambda: node.query("SELECT n FROM test.v"), "2")


def test_a_view_can_be_given_another_schedule_and_another_query(node):
    node.query("CREATE TABLE test.copy (id UInt64, other UInt64) ORDER BY id")
    node.query(
        "CREATE MATERIALIZED VIEW test.v REFRESH EVERY 40 YEAR TO test.copy EMPTY AS SELECT id FROM test.t"
    )
    node.query("ALTER TABLE test.v MODIFY QUERY SELECT id, 7 AS other FROM t", database="test")
    node.query("ALTER TABLE test.v MODIFY REFRESH AFTER 1 SECOND")
    eventually(lambda: node.query("SELECT * FROM test.v ORDER BY id"), "1\t7\n2\t7")
    assert "REFRESH AFTER 1 SECOND TO test.copy" in node.query("SHOW CREATE test.v")


def test_stopping_or_dropping_a_view_ends_its_refresh(node):
    running = "SELECT count() FROM system.processes WHERE query LIKE 'INSERT INTO test.%'"
    node.query(
        "CREATE MATERIALIZED VIEW test.v REFRESH EVERY 40 YEAR ORDER BY n"
        " AS SELECT count() AS n FROM system.numbers WHERE NOT sleep(0.01)"
    )
    eventually(lambda: node.query(running), "1")
    node.query("SYSTEM STOP VIEWS")
    eventually(lambda: state(node, "status"), "Disabled")
    node.query("RENAME TABLE test.v TO test.w")
    node.query("SYSTEM START VIEW test.w")
    eventually(lambda: node.query(running), "1")
    node.query("DROP VIEW test.w")
    eventually(lambda: node.query(running), "0")
    assert node.query("SHOW TABLES FROM test") == "t"
    with refused(36):
        refresh(node, "w")


def test_a_replicated_table_is_appended_to_but_not_replaced(start):
    a, b = start(1, 2).nodes
    a.query(f"CREATE TABLE test.t ON CLUSTER main (host String) ENGINE = {replicated()} ORDER BY host")
    view = (
        "CREATE MATERIALIZED VIEW test.v ON CLUSTER main REFRESH EVERY 40 YEAR {} TO test.t"
        " AS SELECT hostName() host"
    )
    with refused(saying="APPEND"):
        a.query(view.format(""))
    a.query(view.format("APPEND"))
    eventually(lambda: b.query("SELECT host FROM test.t ORDER BY host"), "s1r1\ns1r2")
