"""Following one query through every server that works on it, and the cache that it reads from."""

import json
import urllib.error
import urllib.request
import uuid

import pytest
from kit.client import eventually
from steps import create, refused

pytestmark = pytest.mark.modern


def test_a_reply_names_its_query_its_trace_and_its_coordinator(start):
    node = start(1, 1, keeper=False).nodes[0]
    headers = node.request("SELECT sum(number) FROM numbers(1000)", wait_end_of_query=1).headers
    assert headers["X-ClickHouse-Server-Display-Name"] == "s1r1"
    assert uuid.UUID(headers["X-Trace-Id"]) == uuid.UUID(headers["X-ClickHouse-Query-Id"])
    assert json.loads(headers["X-ClickHouse-Summary"])["read_rows"] == "1000"

    def trace_of(parent=None, **params):
        sent = {"traceparent": parent} if parent else {}
        return uuid.UUID(node.request("SELECT 1", headers=sent, **params).headers["X-Trace-Id"])

    chosen, given = uuid.uuid4(), uuid.uuid4()
    assert trace_of(query_id=str(chosen)) == chosen
    assert trace_of(query_id="words") != trace_of(query_id="words")
    assert trace_of(f"00-{given.hex}-00f067aa0ba902b7-01", query_id=str(chosen)) == given
    assert trace_of(f"01-{given.hex}-00f067aa0ba902b7-00-later") == given
    for bad in ("x", f"ff-{given.hex}-00f067aa0ba902b7-01", f"00-{'0' * 32}-00f067aa0ba902b7-01"):
        assert trace_of(bad, query_id=str(chosen)) == chosen

    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(f"http://127.0.0.1:{node.port}/?query=SELECT+1&user=no&query_id={chosen}")
    assert refusal.value.headers["X-Trace-Id"] == str(chosen)

    node.query("SYSTEM FLUSH LOGS")
    events = "SELECT ProfileEvents['SelectedRows'], ProfileEvents['SelectQuery'] FROM system.query_log"
    assert node.query(f"{events} WHERE trace_id = '{headers['X-Trace-Id']}' AND type = 2") == "1000\t1"
    with refused(62):
        node.query("SELEC")
    assert node.number("SELECT value FROM system.events WHERE event = 'FailedQuery'") == 1


def test_secondary_queries_join_the_trace_of_their_initial_one(start):
    cluster = start(2, 1)
    a, b = cluster.nodes
    for node in cluster.nodes:
        create(node)
    a.query("CREATE TABLE test.d AS test.t ENGINE = Distributed(main, test, t, id)")
    statements = {
        "Insert": "INSERT INTO test.d VALUES (1, 'queued')",
        "Select": "SELECT sum(id) FROM test.d",
        "Create": "CREATE DATABASE other ON CLUSTER main",
    }
    for kind, sql in statements.items():
        trace = uuid.uuid4()
        a.query(sql, query_id=kind, headers={"traceparent": f"00-{trace.hex}-0000000000000007-01"})
        a.query("SYSTEM FLUSH DISTRIBUTED test.d")
        cluster.everywhere("SYSTEM FLUSH LOGS")
        here = f"WHERE trace_id = '{trace}'"
        logged = "SELECT query_kind, initial_query_id, query_id != initial_query_id FROM system.query_log"
        assert b.rows(f"{logged} {here} AND type = 'QueryFinish'") == [[kind, kind, "1"]]
        spans = "SELECT span_id, parent_span_id, hostname FROM cluster(main, system.opentelemetry_span_log)"
        rows = a.rows(f"{spans} {here}")
        assert {host for _, _, host in rows} == {"s1r1", "s2r1"}
        known = {span for span, _, _ in rows}
        assert [parent for _, parent, _ in rows if parent not in known] == ["7"]

    a.query("SELECT count() FROM cluster(with_ghost, test.t)", skip_unavailable_shards=1, query_id="lost")
    eventually(lambda: "{lost} <Warning>" in (a.folder / "output.log").read_text())


def test_the_cache_fills_at_once_and_a_large_scan_does_not_flush_it(start):
    size = "<uncompressed_cache_size>8000000</uncompressed_cache_size>"
    node = start(1, 1, keeper=False, extra=size).nodes[0]

    def fill(table, rows):
        columns = f"SELECT cityHash64(number) AS x FROM numbers({rows})"
        node.query(f"CREATE TABLE test.{table} ORDER BY () SETTINGS old_parts_lifetime = 0 AS {columns}")
        node.query(f"OPTIMIZE TABLE test.{table} FINAL")

    def hit_share(table, **settings):
        def counters():
            sql = "SELECT sum(value) FROM system.events WHERE event = 'UncompressedCache{}'"
            return [node.number(sql.format(kind)) for kind in ("Hits", "Misses")]

        before = counters()
        scan = f"SELECT sum(x) FROM test.{table}"
        assert node.query(scan, use_uncompressed_cache=1, **settings) == node.query(scan)
        hits, misses = (new - old for new, old in zip(counters(), before, strict=True))
        return hits / (hits + misses)

    fill("hot", 400_000)
    fill("large", 3_000_000)
    fill("next", 700_000)
    assert [hit_share("hot"), hit_share("hot")] == [0, 1]
    assert hit_share("large") == 0
    assert hit_share("hot") == 1
    assert hit_share("large") > 0.1
    assert hit_share("hot") == 1
    assert [hit_share("next") for _ in range(7)][-1] == 1, "what is wanted again and again gets in"

    node.query("SYSTEM DROP UNCOMPRESSED CACHE")
    assert [hit_share("next"), hit_share("next")] == [0, 1]
    node.query("DROP TABLE test.next")
    assert [hit_share("hot"), hit_share("hot")] == [0, 1], "a dropped table leaves room"
    node.query("ALTER TABLE test.hot UPDATE x = 1 WHERE 1", mutations_sync=1)
    assert node.number("SELECT sum(x) FROM test.hot", use_uncompressed_cache=1) == 400_000

    assert [hit_share("large"), hit_share("large")][1] < 1
    config = node.folder / "config.xml"
    config.write_text(config.read_text().replace(size, size.replace("8000000", "80000000")))
    node.query("SYSTEM RELOAD CONFIG")
    assert [hit_share("large"), hit_share("large")][1] == 1
    limit = "<max_server_memory_usage>40000000</max_server_memory_usage></clickhouse>"
    config.write_text(config.read_text().replace("</clickhouse>", limit))
    node.query("SYSTEM RELOAD CONFIG")
    assert hit_share("large") < 1, "the cache gives way to a lower memory limit"
