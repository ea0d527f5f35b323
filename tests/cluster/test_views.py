"""Materialized views: each target holds each block once, in few parts."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit.client import ServerError, eventually
from steps import create, insert, refused, replicated


def new_parts(node, table):
    node.query("SYSTEM FLUSH LOGS")
    return node.number(
        f"SELECT count() FROM system.part_log WHERE table = '{table}' AND event_type = 'NewPart'"
    )


def sharded(cluster, table, key):
    cluster.everywhere(f"CREATE TABLE test.{table} (id UInt64, owner UInt64) ENGINE = MergeTree ORDER BY id")
    cluster.everywhere(
        f"CREATE TABLE test.{table}_all AS test.{table} ENGINE = Distributed(main, test, {table}, {key})"
    )


def test_a_chain_that_reshards_three_times_makes_one_part_in_each_table(start):
    cluster = start(3, 1)
    keys = {"raw": "id", "by_owner": "owner", "by_ten": "intDiv(id, 10)", "by_hundred": "intDiv(id, 100)"}
    for table, key in keys.items():
        sharded(cluster, table, key)
    a = cluster.nodes[0]
    for source, target in zip(keys, list(keys)[1:]):
        a.query(
            f"CREATE MATERIALIZED VIEW test.to_{target} TO test.{target}_all AS SELECT *"
            f" FROM test.{source}_all"
        )
    a.query("CREATE MATERIALIZED VIEW test.shortcut TO test.by_hundred_all AS SELECT * FROM test.raw_all")
    numbers = "SELECT number, intDiv(number, 3) FROM numbers(900)"
    a.query(f"INSERT INTO test.raw_all {numbers}", insert_distributed_sync=1)
    for shard, node in enumerate(cluster.nodes):
        for table, key in keys.items():
            rows = 600 if table == "by_hundred" else 300
            held = node.query(f"SELECT count(), groupUniqArray({key} % 3) FROM test.{table}")
            assert held == f"{rows}\t[{shard}]"
            assert new_parts(node, table) == 1


def test_a_view_counts_a_repeated_insert_once_and_equal_results_each(start):
    a, b = start(1, 2).nodes
    for node in a, b:
        create(node)
    a.query(
        f"CREATE TABLE test.sums ON CLUSTER main (n UInt64) ENGINE = {replicated('sums')} ORDER BY tuple()"
    )
    a.query(
        "CREATE MATERIALIZED VIEW test.counter ON CLUSTER main TO test.sums AS SELECT count() AS n"
        " FROM test.t"
    )
    a.query(
        "CREATE MATERIALIZED VIEW test.own ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY tuple()"
        " AS SELECT count() AS n FROM test.t"
    )
    insert(a, [1, 2])
    insert(b, [2])
    for _ in range(2):
        a.query("INSERT INTO test.t SELECT 3, ''")
    for table in "sums", "own":
        for node in a, b:
            node.query(f"SYSTEM SYNC REPLICA test.{table}")
            assert node.number(f"SELECT sum(n) FROM test.{table}") == 4


def test_a_retry_completes_what_a_failed_view_left_undone(start):
    cluster = start(2, 1)
    a = cluster.nodes[0]
    create(a)
    sharded(cluster, "spread", "rand()")
    a.query("CREATE TABLE test.gate (closed UInt8) ENGINE = Memory")
    a.query("CREATE MATERIALIZED VIEW test.first TO test.spread_all AS SELECT id FROM test.t")
    a.query(
        "CREATE MATERIALIZED VIEW test.second ENGINE = MergeTree ORDER BY id"
        " AS SELECT id FROM test.spread_all WHERE NOT throwIf(id IN (SELECT closed FROM test.gate))"
    )
    a.query("INSERT INTO test.gate VALUES (1)")
    rows = "".join(f"{i}\tx\n" for i in range(200)).encode()
    with refused(395, saying="test.second"):
        a.query("INSERT INTO test.t FORMAT TSV", rows)
    a.kill()
    a.start()
    a.query("SYSTEM SYNC REPLICA test.t")
    for _ in range(2):
        a.query("INSERT INTO test.t FORMAT TSV", rows)
    a.query("SYSTEM FLUSH DISTRIBUTED test.spread_all")
    for table in "t", "spread_all", "second":
        assert a.query(f"SELECT count(), uniqExact(id) FROM test.{table}") == "200\t200", table


def test_a_repeat_is_known_by_its_token_or_by_the_replicated_table_behind_a_distributed_one(start):
    cluster = start(2, 1)
    a = cluster.nodes[0]
    for node in cluster.nodes:
        create(node)
    sharded(cluster, "copy", "id + 1")
    a.query("CREATE TABLE test.t_all AS test.t ENGINE = Distributed(main, test, t, id)")
    a.query("CREATE TABLE test.feed AS test.t ENGINE = Null")
    for source in "t_all", "feed":
        a.query(f"CREATE MATERIALIZED VIEW test.of_{source} TO test.copy_all AS SELECT id FROM test.{source}")
    for _ in range(2):
        a.query("INSERT INTO test.t_all VALUES (1, ''), (2, '')")
        a.query("INSERT INTO test.feed VALUES (3, ''), (4, '')", insert_deduplication_token="first")
        a.query("INSERT INTO test.feed VALUES (5, '')")
    a.query("SYSTEM FLUSH DISTRIBUTED test.copy_all")
    assert a.query("SELECT id FROM test.copy_all ORDER BY id").split() == ["1", "2", "3", "4", "5", "5"]


@pytest.mark.parametrize("engine", ["MergeTree", "ReplicatedMergeTree", "Null"])
def test_views_on_each_shard_do_not_take_each_other_for_repeats(start, engine):
    cluster = start(2, 1)
    a = cluster.nodes[0]
    tables = {"s0": ("ReplicatedMergeTree", 1), "s1": (engine, 2), "s2": (engine, 4), "s3": ("MergeTree", 8)}
    for table, (kind, step) in tables.items():
        order = "" if kind == "Null" else "ORDER BY id"
        a.query(f"CREATE TABLE test.{table} ON CLUSTER main (id UInt64) ENGINE = {kind} {order}")
        cluster.everywhere(
            f"CREATE TABLE test.{table}_all AS test.{table}"
            f" ENGINE = Distributed(main, test, {table}, intDiv(id, {step}))"
        )
    for i in range(3):
        cluster.everywhere(
            f"CREATE MATERIALIZED VIEW test.v{i} TO test.s{i + 1}_all AS SELECT id FROM test.s{i}"
        )
    sync = {"insert_distributed_sync": 1}
    for _ in range(2):
        a.query("INSERT INTO test.s0_all SELECT * FROM numbers(64)", insert_deduplication_token="t", **sync)
        for node in cluster.nodes:
            node.query("INSERT INTO test.s0 VALUES (100)", **sync)
    assert a.query("SELECT count(), uniqExact(id) FROM test.s3_all") == "66\t65"


def test_each_target_holds_each_block_once_after_crashes(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.t (id UInt64) ORDER BY id SETTINGS non_replicated_deduplication_window = 1000")
    for view, source in ("v1", "t"), ("v2", "v1"), ("v3", "v2"):
        a.query(f"CREATE MATERIALIZED VIEW test.{view} ORDER BY id AS SELECT id FROM test.{source}")
    done = 0

    def insert_until_it_fails():
        nonlocal done
        with contextlib.suppress(OSError, ServerError):
            while True:
                a.query(f"INSERT INTO test.t VALUES ({done})")
                done += 1

    for _ in range(5):
        client, enough = threading.Thread(target=insert_until_it_fails), done + 5
        client.start()
        eventually(lambda enough=enough: done >= enough)
        a.kill()
        client.join()
        a.start()
    a.query(f"INSERT INTO test.t VALUES ({done})")
    for table in "t", "v1", "v2", "v3":
        assert a.query(f"SELECT count(), uniqExact(id) FROM test.{table}") == f"{done + 1}\t{done + 1}"


def test_inserts_go_on_while_views_come_and_go(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.t (id UInt64) ENGINE = Null")

    def churn():
        for _ in range(60):
            a.query("CREATE MATERIALIZED VIEW test.v ORDER BY id AS SELECT id FROM test.t")
            a.query("DROP VIEW test.v")

    with ThreadPoolExecutor(1) as pool:
        changes = pool.submit(churn)
        while not changes.done():
            a.query("INSERT INTO test.t SELECT * FROM numbers(1000)")
        changes.result()
    assert a.query("SHOW TABLES FROM test") == "t"


def test_a_view_runs_with_the_rights_of_its_definer(start):
    (a,) = start(1, 1, keeper=False).nodes
    for table in "source", "target":
        a.query(f"CREATE TABLE test.{table} (id UInt64) ORDER BY id")
    for user in "maker", "writer":
        a.query(f"CREATE USER {user}")
    a.query("GRANT INSERT ON test.source TO writer")
    a.query("GRANT SELECT, CREATE TABLE ON test.* TO maker")
    view = "CREATE MATERIALIZED VIEW test.v TO test.target {} AS SELECT id FROM test.source"
    with refused(497):
        a.query(view.format(""), user="maker")
    a.query("GRANT INSERT ON test.target TO maker")
    with refused(497):
        a.query(view.format("DEFINER = default SQL SECURITY DEFINER"), user="maker")
    a.query(view.format(""), user="maker")
    a.query("INSERT INTO test.source VALUES (1)", user="writer")
    a.query("GRANT ALTER, SELECT ON test.* TO writer")
    with refused(497, saying="DEFINER"):
        a.query("ALTER TABLE test.v MODIFY QUERY SELECT 5 AS id FROM test.source", user="writer")
    a.query("REVOKE INSERT ON test.target FROM maker")
    with refused(497, saying="test.v"):
        a.query("INSERT INTO test.source VALUES (2)", user="writer")
    assert a.query("SELECT * FROM test.source UNION ALL SELECT * FROM test.target") == "1\n1"


def test_a_view_on_a_view_with_to_sees_only_what_that_view_writes(start):
    (a,) = start(1, 1, keeper=False).nodes
    for table in "source", "target":
        a.query(f"CREATE TABLE test.{table} (id UInt64) ORDER BY id")
    for n in 1, 2:
        a.query(
            f"CREATE MATERIALIZED VIEW test.plus{n} TO test.target AS SELECT id + {n} AS id FROM test.source"
        )
    a.query("CREATE MATERIALIZED VIEW test.last ORDER BY id AS SELECT id FROM test.plus2")
    a.query("INSERT INTO test.source VALUES (10)")
    assert a.query("SELECT id FROM test.last") == "12"


def test_a_chain_that_is_too_long_is_refused_before_anything_is_stored(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.v0 (id UInt64) ENGINE = Memory")
    for i in range(33):
        a.query(
            f"CREATE MATERIALIZED VIEW test.v{i + 1} ENGINE = Memory AS SELECT id + 1 AS id FROM test.v{i}"
        )
    with refused(306):
        a.query("INSERT INTO test.v0 VALUES (0)")
    a.query("DROP VIEW test.v33")
    a.query("INSERT INTO test.v0 VALUES (0)")
    assert a.query("SELECT count(), (SELECT id FROM test.v32) FROM test.v0") == "1\t32"


def test_a_state_that_cannot_be_read_is_not_stored(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query("CREATE TABLE test.t (u AggregateFunction(uniq, UInt64)) ORDER BY tuple()")
    with refused(117, saying="column u"):
        a.query("INSERT INTO test.t VALUES ('junk')")
    for form in "RowBinary", "Native", "TSV":
        state = a.request(f"SELECT uniqState(number) AS u FROM numbers(100) FORMAT {form}").body
        a.query(f"INSERT INTO test.t FORMAT {form}", state)
    assert a.query("SELECT finalizeAggregation(u) FROM test.t") == "100\n100\n100"
