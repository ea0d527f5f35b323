"""What a Distributed table sends, and what happens when a shard does not take it."""

import signal
from concurrent.futures import ThreadPoolExecutor

from kit.client import eventually
from steps import ids, refused, replicated

SYNC = {"distributed_foreground_insert": 1}
ALL = "CREATE TABLE test.all (id UInt64) ENGINE = Distributed({}, test, t, id)"
QUERIES = [
    "SELECT s, count(), sum(f), uniqExact(n), max(a) FROM {} WHERE f != toFloat32(0.1) GROUP BY s ORDER BY s",
    "SELECT id, d + INTERVAL 1 DAY, n FROM {} WHERE s IN ('it''s', '2') ORDER BY n DESC, id LIMIT 2, 5",
    "SELECT count() FROM {} WHERE (id, s) IN ((1, '1'), (2, 'x')) OR d IN ('2024-01-03') OR n = -1",
    "SELECT DISTINCT n, 'c' FROM {} ORDER BY n NULLS FIRST LIMIT 4",
    "SELECT arrayJoin(a) AS e, quantileExact(0.9)(id) FROM {} GROUP BY e HAVING e > 0 ORDER BY e",
    "SELECT 1 AS k, count() FROM {} WHERE id GLOBAL IN (SELECT number * 7 FROM numbers(90000)) GROUP BY k",
    "SELECT s, id FROM {} WHERE id > (SELECT 90) ORDER BY s, id LIMIT 1 BY s",
]


def with_cluster(cluster, body):
    """Adds the cluster `more`, in which {0}, {1}... stand for the servers."""
    hosts = [f"<replica><host>127.0.0.1</host><port>{n.tcp_port}</port></replica>" for n in cluster.nodes]
    for node in cluster.nodes:
        (node.folder / "config.d").mkdir()
        (node.folder / "config.d/more.xml").write_text(
            f"<clickhouse><remote_servers><more>{body.format(*hosts)}</more></remote_servers></clickhouse>"
        )
        node.stop()
        node.start()
    return cluster.nodes


def test_shards_answer_as_one_table_does(start):
    cluster = start(3, 1)
    node = cluster.nodes[0]
    columns = "(id UInt64, s LowCardinality(String), f Float32, n Nullable(Int8), d Date, a Array(UInt8))"
    cluster.everywhere(f"CREATE TABLE test.t {columns} ENGINE = MergeTree ORDER BY id")
    node.query("CREATE TABLE test.all AS test.t ENGINE = Distributed(main, test, t, id)")
    node.query(
        "CREATE TABLE test.one ENGINE = Memory AS SELECT number AS id, toString(id % 4) AS s,"
        " toFloat32(id % 8 / 4) AS f, nullIf(toInt8(id % 5) - 1, 2) AS n, toDate('2024-01-01') + id % 9 AS d,"
        " range(id % 4) AS a FROM numbers(100)"
    )
    node.query("INSERT INTO test.all SELECT * FROM test.one", **SYNC)
    addresses = ",".join(f"127.0.0.1:{n.tcp_port}" for n in cluster.nodes)
    for sql in QUERIES:
        expected = node.query(sql.format("test.one"))
        for source in ("test.all", "cluster(main, test.t)", f"remote('{addresses}', test, t)"):
            assert node.query(sql.format(source)) == expected != "", sql


def test_a_retried_insert_is_stored_once_and_equal_blocks_in_one_are_kept(start):
    cluster = start(2, 1)
    a, b = cluster.nodes
    cluster.everywhere(f"CREATE TABLE test.t (id UInt64) ENGINE = {replicated()} ORDER BY id")
    a.query(ALL.format("main"))
    small = {"max_insert_block_size": 2, "min_insert_block_size_rows": 2}
    for how in (SYNC, {}):
        a.query("INSERT INTO test.all FORMAT TSV", b"0\n1\n0\n1\n", **small, **how)
    a.query("SYSTEM FLUSH DISTRIBUTED test.all")
    assert (ids(a), ids(b)) == ([0, 0], [1, 1])


def test_a_rejected_batch_blocks_no_other_and_can_be_replayed(start):
    a, b = start(2, 1).nodes
    b.query("CREATE TABLE test.t (id UInt64, x UInt8 MATERIALIZED throwIf(id = 1)) ENGINE = Memory")
    a.query(ALL.format("main"))
    a.query("INSERT INTO test.all VALUES (1)")
    a.query("INSERT INTO test.all VALUES (3)")
    eventually(lambda: ids(b), [3])
    a.kill()
    a.start()
    assert a.number("SELECT broken_data_files FROM system.distribution_queue") == 1
    assert "set aside" in a.query("SELECT message FROM system.warnings")
    b.query("CREATE OR REPLACE TABLE test.t (id UInt64) ENGINE = Memory")
    a.query("SYSTEM FLUSH DISTRIBUTED test.all")
    assert ids(b) == [1]


def test_without_internal_replication_every_replica_is_sent_the_rows(start):
    cluster = start(3, 1)
    nodes = with_cluster(cluster, "<shard>{0}{1}{2}</shard>")
    cluster.everywhere("CREATE TABLE test.t (id UInt64) ENGINE = MergeTree ORDER BY id")
    nodes[0].query(ALL.format("more"))
    nodes[2].kill()
    nodes[0].query("INSERT INTO test.all VALUES (1), (2)")
    nodes[2].start()
    eventually(lambda: [ids(node) for node in nodes], [[1, 2]] * 3)


def test_a_frozen_replica_is_left_for_the_next(start):
    cluster = start(3, 1)
    a, b, c = with_cluster(cluster, "<shard>{1}{2}</shard>")
    sql = "SELECT hostName() FROM test.one"
    a.query("CREATE TABLE test.one (dummy UInt8) ENGINE = Distributed(more, system, one)")
    assert a.query(sql, load_balancing="in_order") == "s2r1"
    b.process.child.send_signal(signal.SIGSTOP)
    assert a.query(sql, load_balancing="in_order") == "s3r1"

    # The last replica, on a connection from the pool: the client would give up before receive_timeout.
    a.query("CREATE TABLE test.all (dummy UInt8) ENGINE = Distributed(main, system, one)")
    described = f"SELECT 1 FROM remote('127.0.0.1:{c.tcp_port}', system.one)"
    b.process.child.send_signal(signal.SIGCONT)
    assert a.number("SELECT count() FROM test.all") == 3 and a.query(described) == "1"
    c.process.child.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(a.query, "SELECT count() FROM test.all", timeout=60)
        with refused(209):
            a.query(described, timeout=60)
        with refused(279):
            reading.result()


def test_with_a_secret_a_shard_runs_the_query_as_its_user(start):
    cluster = start(2, 1)
    a, _ = with_cluster(cluster, "<secret>between us</secret><shard>{1}</shard>")
    cluster.everywhere("CREATE TABLE test.t (id UInt64) ENGINE = Memory")
    a.query(ALL.format("more"))
    a.query("CREATE USER ann ON CLUSTER main")
    a.query("GRANT SELECT ON test.* TO ann")
    with refused(497):
        a.query("SELECT count() FROM test.all", user="ann")
    a.query("GRANT ON CLUSTER main SELECT ON test.* TO ann")
    assert a.query("SELECT count() FROM test.all", user="ann") == "0"
