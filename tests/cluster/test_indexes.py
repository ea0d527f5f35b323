"""Skip indexes and projections: they make a query read less, and never change its answer."""

import random

import pytest
from kit.client import eventually
from steps import FETCH_ONLY, refused, replicated

ROWS = """SELECT number, number * 7919 % 100003,
    concat('user ', toString(intHash32(number) % 20000), ' logged in'),
    intDiv(number, 500) % 7 * 10 + number % 2, [toString(intHash64(number) % 50000)] FROM numbers({}, {})"""
COLUMNS = "id UInt32, trace UInt32, line String, kind UInt8, tags Array(String)"


@pytest.fixture
def node(start):
    (a,) = start(1, 1, keeper=False).nodes
    return a


def rows_read(node, where, table="t", columns="id", **settings):
    estimates = node.rows(f"EXPLAIN ESTIMATE SELECT {columns} FROM test.{table} WHERE {where}", **settings)
    return sum(int(row[3]) for row in estimates)


def test_each_kind_of_index_rules_out_blocks_after_merges_and_mutations(node):
    node.query(
        f"CREATE TABLE test.t ({COLUMNS}, INDEX a (trace, tags) TYPE bloom_filter(0.001),"
        " INDEX b line TYPE tokenbf_v1(4096, 3, 0), INDEX c upper(line) TYPE ngrambf_v1(6, 4096, 2, 0),"
        " INDEX d kind TYPE set(8), INDEX e id % 10000 TYPE minmax) ORDER BY id"
        " SETTINGS index_granularity = 100"
    )
    for first in 0, 20000:
        node.query(f"INSERT INTO test.t {ROWS.format(first, 20000)}")
    conditions = [
        "trace = 7919",
        "trace IN (7919, 15838) OR id = 30000",
        "has(tags, '17')",
        "hasToken(line, '1234')",
        "upper(line) LIKE '%R 1234 L%'",
        "kind * 2 = 10",
        "id % 10000 = 55",
    ]
    for step in "OPTIMIZE TABLE test.t FINAL", "ALTER TABLE test.t UPDATE trace = 7919 WHERE id = 25000":
        node.query(step, mutations_sync=1)
        for where in conditions:
            sql = f"SELECT sum(id) FROM test.t WHERE {where}"
            assert node.query(sql) == node.query(sql, use_skip_indexes=0)
            assert rows_read(node, where) <= 1500 < rows_read(node, where, use_skip_indexes=0), where
    plan = node.query("EXPLAIN indexes = 1 SELECT id FROM test.t WHERE id < 1000 AND id % 10000 = 55")
    assert "Name: e" in plan and "Granules: 1/10" in plan
    assert rows_read(node, "trace = 7919", ignore_data_skipping_indices="e, a") > 1500
    node.query("SELECT id FROM test.t WHERE trace = 1", force_data_skipping_indices="a")
    with refused(277):
        node.query("SELECT id FROM test.t WHERE trace > 1", force_data_skipping_indices="a")


def test_an_index_survives_a_rename_and_is_not_mistaken_for_an_older_one(node):
    node.query(f"CREATE TABLE test.t ({COLUMNS}) ORDER BY id SETTINGS index_granularity = 100")
    node.query(f"INSERT INTO test.t {ROWS.format(0, 10000)}")
    node.query("ALTER TABLE test.t ADD INDEX i trace TYPE bloom_filter(0.001)")
    assert rows_read(node, "trace = 7919") > 5000
    node.query("ALTER TABLE test.t MATERIALIZE INDEX i", mutations_sync=1)
    node.query("ALTER TABLE test.t RENAME COLUMN trace TO span")
    node.stop()
    node.start()
    assert rows_read(node, "span = 7919") <= 300
    with refused(saying="index i"):
        node.query("ALTER TABLE test.t DROP COLUMN span")
    node.query("ALTER TABLE test.t DROP INDEX i, ADD INDEX i span + 1 TYPE bloom_filter(0.001)")
    assert node.query("SELECT id FROM test.t WHERE span + 1 = 7920") == "1"


def test_final_sees_the_newer_row_that_an_index_or_a_projection_would_hide(node):
    table = (
        "CREATE TABLE test.t (id UInt32, v String, INDEX i v TYPE bloom_filter, PROJECTION p (SELECT *"
        " ORDER BY v),"
        " PROJECTION q (SELECT v, count() GROUP BY v)) ENGINE = ReplacingMergeTree ORDER BY id"
    )
    with refused(344, saying="deduplicate_merge_projection_mode"):
        node.query(table)
    node.query(table + " SETTINGS deduplicate_merge_projection_mode = 'rebuild'")
    node.query("SYSTEM STOP MERGES test.t")
    for value in "old", "new":
        node.query(f"INSERT INTO test.t VALUES (1, '{value}')")
    assert node.query("SELECT id FROM test.t FINAL WHERE v = 'old'") == ""
    assert node.query("SELECT v, count() FROM test.t GROUP BY v", final=1) == "new\t1"
    node.query("SYSTEM START MERGES test.t")
    node.query("OPTIMIZE TABLE test.t FINAL")
    assert node.query("SELECT v, count() FROM test.t GROUP BY v", force_optimize_projection=1) == "new\t1"


def test_projections_of_many_runs_answer_as_the_table_does(node):
    node.query(f"CREATE TABLE test.t ({COLUMNS}) ORDER BY id SETTINGS index_granularity = 8")
    node.query("SYSTEM STOP MERGES test.t")
    node.query(f"INSERT INTO test.t {ROWS.format(0, 3000)}")
    node.query(
        "ALTER TABLE test.t ADD PROJECTION sorted (SELECT * ORDER BY trace), ADD PROJECTION grouped"
        " (SELECT trace % 1000 AS k, kind, sum(id), uniqExact(line), max(line), count() GROUP BY k, kind)"
    )
    node.query(f"INSERT INTO test.t {ROWS.format(3000, 40000)}")
    dice = random.Random(1)
    for merged in False, True:
        for _ in range(8):
            n = dice.randrange(1000)
            for sql in (
                f"SELECT * FROM test.t WHERE trace BETWEEN {n} AND {n + 20} ORDER BY id",
                f"SELECT kind, sum(id), uniqExact(line) FROM test.t WHERE trace % 1000 < {n} GROUP BY kind"
                " WITH ROLLUP WITH TOTALS ORDER BY ALL",
                f"SELECT max(line), count() + 1 FROM test.t WHERE trace % 1000 = {n} AND kind > {n % 80}",
            ):
                expected = node.query(sql, optimize_use_projections=0)
                assert node.query(sql, force_optimize_projection=1) == expected
        assert rows_read(node, "trace = 7919") <= (16 if merged else 3016)
        node.query("SYSTEM START MERGES test.t")
        node.query("OPTIMIZE TABLE test.t FINAL")
    held = node.query("SELECT name, rows FROM system.projection_parts WHERE table = 't' ORDER BY name")
    groups = node.number("SELECT uniqExact(trace % 1000, kind) FROM test.t")
    assert held == f"grouped\t{groups}\nsorted\t43000"
    assert "sorted" in node.query("EXPLAIN SELECT id FROM test.t WHERE trace = 5")
    assert "sorted" not in node.query("EXPLAIN SELECT id FROM test.t WHERE id = 5 AND trace > 5")
    top = "SELECT trace FROM test.t ORDER BY trace DESC LIMIT 3"
    assert "sorted" in node.query(f"EXPLAIN {top}")
    assert node.query(top) == node.query(top, optimize_use_projections=0)
    assert not list(node.folder.glob("**/tmp/*.part"))


def test_replicas_merge_projections_alike_and_fetch_them_with_the_part(start):
    a, b, c = nodes = start(1, 3).nodes
    for node, settings in zip(nodes, ["", "", f" SETTINGS {FETCH_ONLY}"]):
        node.query(
            f"CREATE TABLE test.t (id UInt64, owner UInt64) ENGINE = {replicated()} ORDER BY id{settings}"
        )
    a.query(
        "ALTER TABLE test.t ADD PROJECTION by_owner (SELECT * ORDER BY owner), ADD"
        " INDEX i owner TYPE bloom_filter,"
        " ADD PROJECTION totals (SELECT owner, uniq(id), groupUniqArray(id % 3) GROUP BY owner)",
        alter_sync=2,
    )
    for node, first in (a, 0), (b, 100000):
        node.query(f"INSERT INTO test.t SELECT number, number % 1000 FROM numbers({first}, 100000)")
    a.query("SYSTEM SYNC REPLICA test.t")
    a.query("OPTIMIZE TABLE test.t FINAL", alter_sync=2)
    for node in nodes:
        eventually(lambda node=node: rows_read(node, "owner = 5"), 8192)
        assert node.number("SELECT sum(id) FROM test.t WHERE owner = 5") == sum(range(5, 200000, 1000))
    b.query("SYSTEM FLUSH LOGS")
    assert (
        b.number("SELECT count() FROM system.part_log WHERE event_type = 'DownloadPart' AND rows = 200000")
        == 0
    )


def test_a_damaged_projection_is_fetched_again_with_its_part(start):
    a, b = start(1, 2).nodes
    for node in a, b:
        node.query(
            "CREATE TABLE test.t (id UInt64, n UInt64, PROJECTION p (SELECT * ORDER BY n))"
            f" ENGINE = {replicated()} ORDER BY id"
        )
    a.query("INSERT INTO test.t SELECT number, cityHash64(number) FROM numbers(50000)")
    b.query("SYSTEM SYNC REPLICA test.t")
    with open(b.query("SELECT path FROM system.parts WHERE table = 't'"), "r+b") as file:
        file.seek(file.seek(0, 2) * 3 // 4)
        file.write(b"damage")
    sql = "SELECT sum(id), sum(n) FROM test.t SETTINGS force_optimize_projection = 1"
    with refused(40):
        b.query(sql)
    eventually(lambda: b.query(sql), a.query(sql))


def random_condition(dice, depth):
    if depth and dice.random() < 0.5:
        left, right = random_condition(dice, depth - 1), random_condition(dice, depth - 1)
        return dice.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])

    def text(letters="ab é-"):
        return "'" + "".join(dice.choices(letters, k=dice.randrange(5))) + "'"

    def number():
        return dice.choice(["0", "1", "7", "-3", "300", "0.5", "-0.0", "nan", "NULL", "7.0"])

    string = dice.choice(["s", "fixed", "maybe", "m['a']"])
    value = dice.choice(["n", "f", "n + 1", "f * 2", "abs(n)"])
    pattern = text(["a", "b", " ", "%", "_", "\\\\%", "é"])
    return dice.choice(
        [
            f"{string} {dice.choice(['=', '!=', '<'])} {text()}",
            f"{string} {dice.choice(['IN', 'NOT IN'])} ({text()}, {text()})",
            f"{string} {dice.choice(['LIKE', 'NOT LIKE'])} {pattern}",
            f"{dice.choice(['startsWith', 'endsWith'])}({string}, {text()})",
            f"hasToken(s, '{dice.choice(['a', 'ab', 'bé'])}')",
            f"multiSearchAny(s, [{text()}, {text()}])",
            f"{dice.choice(['hasAny', 'hasAll'])}(list, [{text()}, {text()}])",
            f"has(list, {text()})",
            f"mapContains(m, {text()})",
            f"{value} {dice.choice(['=', '!=', '<', '>='])} {number()}",
            f"{value} {dice.choice(['IN', 'NOT IN'])} ({number()}, {number()})",
            f"has([{number()}, 1], {value})",
            f"{value} IS NULL",
        ]
    )


def test_no_index_hides_a_row_from_a_random_filter(node):
    def text(seed):
        letters = f"i -> ['a', 'b', ' ', 'é', '-', '%'][cityHash64(number, i, {seed}) % 6 + 1]"
        return f"arrayStringConcat(arrayMap({letters}, range(cityHash64(number, {seed}) % 5)))"

    texts = "s, fixed, maybe, list, mapKeys(m), mapValues(m)"
    node.query(
        "CREATE TABLE test.t (id UInt32, s String, fixed FixedString(8), maybe Nullable(String),"
        " list Array(String), m Map(String, String), n Nullable(Int16), f Float32,"
        f" INDEX a ({texts}, n, f, n + 1) TYPE bloom_filter, INDEX b ({texts}) TYPE tokenbf_v1(64, 2, 0),"
        f" INDEX c ({texts}) TYPE ngrambf_v1(2, 64, 2, 0), INDEX d (maybe, n, f) TYPE set(0),"
        " INDEX e (abs(n), f * 2, fixed, maybe) TYPE minmax) ORDER BY id SETTINGS index_granularity = 2"
    )
    node.query(
        f"INSERT INTO test.t SELECT number, {text(1)}, {text(2)}, if(number % 3, {text(3)}, NULL),"
        f" [{text(4)}, {text(5)}], map({text(6)}, {text(7)}), if(number % 7, intHash32(number) % 12 - 4,"
        " NULL),"
        " [0, -0.0, nan, 0.5, 7, 300][intHash32(number + 1) % 6 + 1] FROM numbers(400)"
    )
    node.query("CREATE TABLE test.plain ENGINE = Memory AS SELECT * FROM test.t")
    dice = random.Random(5)
    for _ in range(400):
        sql = "SELECT count() FROM test.{} WHERE " + random_condition(dice, 2)
        assert node.query(sql.format("t")) == node.query(sql.format("plain")), sql
