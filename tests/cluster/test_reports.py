"""Queries that outgrow their memory, external data, views that last, and the check of placement."""

import threading

import pytest
from kit.client import ServerError, eventually
from steps import refused, replicated

SYNC = {"distributed_foreground_insert": 1}
LIMIT = {"max_memory_usage": 10_000_000}
PATIENT = {"timeout": 900}  # for a build with a sanitizer
# A million rows of about 100 bytes: ten times the limit.
WIDE = "(SELECT number AS n, repeat(toString(cityHash64(number)), 4) AS s FROM numbers_mt(1000000))"


@pytest.fixture
def node(start):
    return start(keeper=False).nodes[0]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(), sum(cityHash64(s, c)) FROM (SELECT s, sum(n) AS c FROM {WIDE} GROUP BY s)",
        f"SELECT count(), sum(cityHash64(s)) FROM (SELECT DISTINCT s, n % 2 FROM {WIDE})",
        f"SELECT n FROM {WIDE} LIMIT 1, 2 BY intDiv(n, 2) % 200000, left(s, 0) LIMIT 3 OFFSET 370000",
        f"SELECT n FROM {WIDE} ORDER BY s DESC, n OFFSET 999997",
        f"SELECT count(), sum(cityHash64(a.n, b.s)) FROM {WIDE} a FULL JOIN {WIDE} b ON a.n * 2 = b.n",
    ],
)
def test_ten_times_the_memory_limit_gives_the_same_answer(node, sql):
    assert node.query(sql, max_block_size=2048, **LIMIT, **PATIENT) == node.query(sql, **PATIENT) != ""


@pytest.mark.parametrize("kind", ["INNER", "FULL", "LEFT SEMI", "LEFT ANTI", "LEFT ANY"])
@pytest.mark.parametrize("on", ["a.k = b.k", "a.k = b.k AND a.n < b.n", "a.k = b.k OR a.n * 999 = b.n"])
def test_a_join_that_no_key_divides_outgrows_the_memory_and_gives_the_same_answer(node, kind, on):
    left = "(SELECT number AS n, if(n = 3, NULL, n) AS k FROM numbers(12))"
    key = "multiIf(n % 4 = 0, 2, n % 4 = 1, 5, n % 4 = 2, NULL, n % 7 + 9)"
    right = f"(SELECT number AS n, {key} AS k, repeat('x', 100) || toString(n) AS s FROM numbers(60000))"
    pairs = "cityHash64(a.n, b.s)" if kind in ("INNER", "FULL") else "a.n + (b.s != '')"
    sql = f"SELECT count(), sum({pairs}) FROM {left} a {kind} JOIN {right} b ON {on}"
    assert node.query(sql, max_block_size=1000, max_memory_usage=5_000_000) == node.query(sql)


def test_a_merge_join_sorts_only_the_side_that_needs_it(node):
    sql = (
        "SELECT count() FROM (SELECT number AS k FROM numbers(9) ORDER BY k) a"
        " JOIN (SELECT 8 - number AS k FROM numbers(5)) b ON toInt64(a.k) = b.k"
    )
    merge = {"join_algorithm": "full_sorting_merge"}
    assert node.query(sql, **merge) == "5"
    same_types = sql.replace("toInt64(a.k)", "a.k").replace("8 - number", "number")
    assert node.query("EXPLAIN " + same_types, **merge).count("Sorting") == 2


def test_a_filter_on_a_joins_key_reaches_both_indexes(node):
    for name in "ab":
        node.query(f"CREATE TABLE test.{name} ORDER BY k AS SELECT number AS k FROM numbers(1000000)")
    sql = "SELECT count() FROM test.a JOIN test.b ON a.k = b.k WHERE a.k IN (SELECT 500000)"
    assert node.query(sql) == "1"
    assert [int(row[3]) < 100000 for row in node.rows("EXPLAIN ESTIMATE " + sql)] == [True, True]


def test_a_form_brings_an_external_table_and_parameters(node):
    body = (
        '--B\r\nContent-Disposition: form-data; name="param_least"\r\n\r\n2\r\n'
        '--B\r\nContent-Disposition: form-data; name="ids"; filename="ids.csv"\r\n\r\n'
        '1,a\n2,b\n3,c\n\r\n--B--\r\n'
    )
    form = {"headers": {"Content-Type": "multipart/form-data; boundary=B"}, "ids_format": "CSV"}
    sql = "SELECT groupArray(name) FROM ids WHERE id >= {least:UInt8}"
    assert node.query(sql, body.encode(), ids_structure="id UInt8, name String", **form) == "['b','c']"
    with refused(36, saying="cut short"):
        node.query(sql, body.encode()[:-12], ids_structure="id UInt8, name String", **form)


def test_views_and_lookup_tables_survive_a_restart(node):
    for sql in (
        "CREATE TABLE t1 (k UInt8, v String) ENGINE = Join(ANY, LEFT, k)",
        "INSERT INTO t1 VALUES (1, 'first'), (1, 'second')",
        "CREATE TABLE t2 ORDER BY k AS SELECT 2 AS k",
        "CREATE TABLE both (k UInt16, v String) ENGINE = Merge(currentDatabase(), '^t')",
        "CREATE VIEW above AS SELECT *, _table AS t FROM both WHERE k >= {low:UInt8}",
    ):
        node.query(sql, database="test")
    node.kill()
    node.start()
    assert node.query("SELECT * FROM above(low = 1) ORDER BY k", database="test") == "1\tfirst\tt1\n2\t\tt2"


def test_check_table_finds_misplaced_rows_and_shards_that_are_replicas(start):
    cluster = start(2, 1)
    a, b = cluster.nodes
    cluster.everywhere(f"CREATE TABLE test.t (id Int16) ENGINE = {replicated()} ORDER BY id")
    one_path = "ReplicatedMergeTree('/u', '{replica}')"
    cluster.everywhere(f"CREATE TABLE test.u (id Int16) ENGINE = {one_path} ORDER BY id")
    for name in "tu":
        a.query(f"CREATE TABLE test.{name}_all (id Int16) ENGINE = Distributed(main, test, {name}, id)")
    a.query("INSERT INTO test.t_all SELECT number - 5 FROM numbers(10)", **SYNC)
    assert a.query("CHECK TABLE test.t_all", check_query_single_value_result=1) == "1"
    b.query("INSERT INTO test.t VALUES (20), (21), (22)")
    assert [row[:5] for row in a.rows("CHECK TABLE test.t_all")] == [list("15001"), list("28200")]
    assert [row[3] for row in a.rows("CHECK TABLE test.u_all")] == ["2", "1"]


@pytest.mark.parametrize("ending", ["cancel", "kill a shard"])
def test_a_query_on_shards_ends_everywhere_and_never_short(start, ending):
    a, b, c = start(3, 1).nodes
    endless, outcome = "SELECT sum(number + sleep(0.01)) FROM cluster(main, system.numbers)", []

    def run():
        with pytest.raises(ServerError) as caught:
            a.query(endless, query_id="long", prefer_localhost_replica=0)
        outcome.append(caught.value.code)

    runner = threading.Thread(target=run)
    runner.start()
    running = "SELECT count() FROM system.processes WHERE initial_query_id = 'long'"
    eventually(lambda: (b.number(running), c.number(running)), (1, 1))
    if ending == "cancel":
        a.query("KILL QUERY WHERE query_id = 'long'")
    else:
        c.kill()
    runner.join()
    assert outcome == [394 if ending == "cancel" else 279]
    eventually(lambda: b.number(running), 0)


def test_shards_use_their_own_join_tables_and_send_no_totals_as_rows(start):
    cluster = start(2, 1)
    cluster.everywhere("CREATE TABLE test.j (k UInt8, v String) ENGINE = Join(ANY, LEFT, k)")
    cluster.everywhere("INSERT INTO test.j SELECT 0, hostName()")
    node = cluster.nodes[0]
    sql = "SELECT joinGet(j, 'v', 0), joinGet(j, 'v', dummy) FROM cluster(main, system.one) ORDER BY ALL"
    assert node.rows(sql, database="test") == [["s1r1", "s1r1"], ["s2r1", "s2r1"]]
    with_totals = "view(SELECT dummy, count() AS c FROM system.one GROUP BY dummy WITH TOTALS)"
    assert node.query(f"SELECT c FROM cluster(main, {with_totals})") == "1\n1"


def test_a_correlated_subquery_is_refused_by_name(node):
    with refused(48, saying="correlated"):
        node.query("SELECT 1 FROM numbers(3) AS n WHERE EXISTS (SELECT 1 WHERE n.number = 1)")
