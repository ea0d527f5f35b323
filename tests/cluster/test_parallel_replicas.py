"""Replicas share one scan, and each row is read once whatever happens to them."""

import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from fuzz.compare import DECLARED, difference
from fuzz.queries import ROWS as RANDOM_TABLES
from fuzz.queries import Generator
from kit.client import eventually
from steps import create, refused, replicated

pytestmark = pytest.mark.modern

ROWS = 2_500_000
PARALLEL = {"enable_parallel_replicas": 1, "cluster_for_parallel_replicas": "main"}
SCAN = "SELECT count(), sum(cityHash64(id, value)) FROM test.t"
READERS = "SELECT DISTINCT hostName() FROM test.t ORDER BY 1"


@pytest.fixture
def cluster(start):
    running = start(1, 3, extra="<uncompressed_cache_size>1073741824</uncompressed_cache_size>")
    for node in running.nodes:
        create(node, "old_parts_lifetime = 0, cleanup_delay_period = 0")
    running.nodes[0].query(f"INSERT INTO test.t SELECT number, toString(number % 1000) FROM numbers({ROWS})")
    running.nodes[0].query("OPTIMIZE TABLE test.t FINAL")
    running.everywhere("SYSTEM SYNC REPLICA test.t")
    return running


def readers(node, **settings):
    return node.query(READERS, **{**PARALLEL, **settings}).split()


def assert_same(node, sql=SCAN, **settings):
    assert node.query(sql, **{**PARALLEL, **settings}) == node.query(sql), sql


def test_replicas_share_any_query_under_one_trace(cluster):
    a, trace = cluster.nodes[0], uuid.uuid4()
    parent = {"traceparent": f"00-{trace.hex}-00f067aa0ba902b7-01"}
    assert a.query(SCAN, headers=parent, query_id="shared", **PARALLEL) == a.query(SCAN)
    cluster.everywhere("SYSTEM FLUSH LOGS")
    read = f"SELECT sum(read_rows) FROM system.query_log WHERE trace_id = '{trace}' AND type = 'QueryFinish'"
    assert a.number(read) == ROWS
    for node in cluster.nodes[1:]:
        secondary = f"{read} AND initial_query_id = 'shared' AND query_id != 'shared'"
        assert 0 < node.number(secondary) < ROWS * 0.7
        assert node.number(f"SELECT count() FROM system.opentelemetry_span_log WHERE trace_id = '{trace}'")

    a.query("CREATE TABLE test.only_here ENGINE = Memory AS SELECT number * 997 AS id FROM numbers(3000)")
    a.query("CREATE TABLE test.d AS test.t ENGINE = Distributed(main, test, t)")
    for sql in (
        "SELECT value, count(), uniqExact(id % 7) FROM test.t GROUP BY value WITH TOTALS ORDER BY value",
        "SELECT id, value, _part FROM test.t WHERE id % 1001 = 0 ORDER BY value DESC, id LIMIT 5, 100",
        "SELECT DISTINCT value FROM test.t ORDER BY 1",
        "SELECT count() FROM (SELECT id FROM test.t LIMIT 10)",
        "SELECT sum(_part_offset), max(_part_index) FROM test.t",
        "SELECT sum(id) FROM test.t WHERE id IN (SELECT id FROM test.only_here)",
        "SELECT sum(t.id), count() FROM test.t JOIN test.only_here o ON t.id = o.id",
        "SELECT count() FROM test.t RIGHT JOIN test.only_here USING id",
        "SELECT sum(x) FROM test.t ARRAY JOIN [id, 1] AS x WHERE id > 1000000",
        "SELECT sum(id) FROM (SELECT id FROM test.t UNION ALL SELECT id FROM test.t WHERE value = '7')",
        "SELECT id, sum(id) OVER (ORDER BY id) FROM test.t WHERE id % 100000 = 0 ORDER BY id",
        "SELECT count(), max(id) FROM test.t WHERE id > 1e9",
        "SELECT value, sum(id) FROM test.d GROUP BY value ORDER BY value",
    ):
        assert_same(a, sql)
    whole = "SELECT sum(cityHash64(*)) FROM (SELECT id, repeat(value, 30) FROM test.t)"
    assert_same(a, whole, max_memory_usage=100_000_000, max_threads=2)

    assert len(readers(a, max_parallel_replicas=2)) == 2
    assert readers(a, parallel_replicas_min_number_of_rows_per_replica=ROWS) == ["s1r1"]
    assert a.query("SELECT hostName() FROM test.t WHERE id = 77", **PARALLEL) == "s1r1"
    assert a.number("SELECT uniq(hostName()) FROM test.d", enable_parallel_replicas=1) == 3
    assert "ReadFromRemoteParallelReplicas" in a.query(f"EXPLAIN {SCAN}", **PARALLEL)
    with refused(395):
        a.query("SELECT sum(throwIf(id % 50000 = 7)) FROM test.t", **PARALLEL)
    with refused(701):
        a.query(SCAN, enable_parallel_replicas=1)
    insisting = {**PARALLEL, "enable_parallel_replicas": 2}
    with refused(344):
        a.query("SELECT 1 FROM test.t FULL JOIN test.only_here USING id", **insisting)

    a.query("CREATE USER ann")
    a.query("GRANT SELECT ON test.t TO ann")
    a.query("CREATE ROW POLICY few ON test.t USING id < 100000 TO ann")
    assert a.number("SELECT uniqExact(id) FROM test.t", user="ann", **PARALLEL) == 100000
    cluster.nodes[1].query("CREATE ROW POLICY none ON test.t USING 0 TO default")
    assert_same(a)


def test_a_replica_that_lags_or_is_ahead_reads_only_the_snapshots_parts(cluster):
    a, b, c = cluster.nodes
    c.query("SYSTEM STOP FETCHES test.t")
    a.query("SYSTEM STOP MERGES test.t")
    c.query("SYSTEM STOP MERGES test.t")
    for first in (ROWS, 2 * ROWS):
        a.query(f"INSERT INTO test.t SELECT number, 'late' FROM numbers({first}, 500000)")
    for node in cluster.nodes:
        assert_same(node)
    assert readers(a) == ["s1r1", "s1r2", "s1r3"]

    b.query("SYSTEM SYNC REPLICA test.t LIGHTWEIGHT")
    b.query("ALTER TABLE test.t DELETE WHERE id % 2", alter_sync=0)
    eventually(lambda: b.number("SELECT count() FROM test.t"), ROWS // 2 + 500000)
    assert a.query(SCAN) != b.query(SCAN)
    for node in cluster.nodes:
        assert_same(node)

    config = c.folder / "config.xml"
    config.write_text(config.read_text().replace(">UTC<", ">Asia/Tokyo<"))
    a.query("SYSTEM START MERGES test.t")
    c.stop()
    c.start()
    for node in (a, c):
        node.query("SYSTEM SYNC REPLICA test.t")
    assert_same(a, "SELECT sum(toHour(toDateTime(id))) FROM test.t")


def test_losing_a_replica_loses_no_row_and_keeps_the_others_caches_warm(cluster):
    a, b, c = cluster.nodes

    def scan():
        """Returns the survivors' cache hits and misses during one scan."""
        sql = "SELECT sum(value) FROM system.events WHERE event = 'UncompressedCache{}'"

        def counters():
            return [sum(node.number(sql.format(kind)) for node in (a, b)) for kind in ("Hits", "Misses")]

        before = counters()
        assert a.query(SCAN, use_uncompressed_cache=1, **PARALLEL).startswith(f"{ROWS}\t")
        return [new - old for new, old in zip(counters(), before, strict=True)]

    _, cold = scan()
    assert scan() == [cold, 0]

    rows = "SELECT id FROM test.t WHERE id % 10 = 0 AND NOT ignore(sleep(0.05))"
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(a.query, rows, max_threads=1, **PARALLEL)
        eventually(lambda: c.number("SELECT max(read_rows) FROM system.processes") > 100_000)
        c.kill()
        assert sorted(map(int, answer.result().split())) == list(range(0, ROWS, 10))
    assert scan()[0] == cold

    os.kill(b.process.pid, signal.SIGSTOP)
    assert_same(a, receive_timeout=0.5)
    assert readers(a) == ["s1r1"]


def test_random_queries_answer_alike_on_one_replica_and_on_three(start):
    cluster, generator = start(1, 3), Generator(int(os.environ.get("SEED", 1)))
    a = cluster.nodes[0]
    for table in RANDOM_TABLES:
        engine = f"ENGINE = {replicated(table)} PARTITION BY id % 8 ORDER BY (k, id)"
        cluster.everywhere(f"CREATE TABLE test.{table} {DECLARED} {engine}")
        a.query(f"INSERT INTO test.{table} VALUES {generator.values(table)}")
        cluster.everywhere(f"SYSTEM SYNC REPLICA test.{table}")
    engines = {
        "one": lambda sql: a.query(sql, database="test"),
        "three": lambda sql: a.query(sql, database="test", use_uncompressed_cache=1, **PARALLEL),
    }
    queries = [generator.query() for _ in range(int(os.environ.get("QUERIES", 200)))]
    assert [f"{sql}\n{found}" for sql in queries if (found := difference(engines, sql)[0])] == []
    assert a.number("SELECT value FROM system.events WHERE event = 'ParallelReplicasQueryCount'") > 100
