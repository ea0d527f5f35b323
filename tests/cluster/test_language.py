"""What the SQL cases cannot show of dictionaries, functions, constraints and samples: restarts,
replicas, shards and rights. Also the names that ramet refuses or corrects."""

import pytest
from kit.client import ServerError, eventually
from kit.cluster import Cluster

pytestmark = pytest.mark.modern

DICTIONARY = (
    "CREATE DICTIONARY {} (id UInt64, name String) PRIMARY KEY id"
    " SOURCE(CLICKHOUSE({})) LAYOUT(HASHED()) LIFETIME({})"
)


@pytest.fixture(scope="module")
def cluster():
    with Cluster(2, 2) as running:
        yield running


@pytest.fixture(scope="module")
def node(cluster):
    return cluster.nodes[0]


def refusal(node, sql, **options):
    with pytest.raises(ServerError) as caught:
        node.query(sql, **options)
    return str(caught.value)


def test_functions_and_dictionaries_survive_a_restart_and_reach_the_shards(cluster, node):
    node.query("CREATE FUNCTION doubled ON CLUSTER main AS x -> x * 2")
    rows = "SELECT number AS id, hex(id) AS name FROM numbers(99)"
    cluster.everywhere(f"CREATE TABLE names ENGINE = Log AS {rows}")
    node.query(DICTIONARY.format("z_names ON CLUSTER main", "TABLE names", 0))
    node.query(
        "CREATE TABLE facts ON CLUSTER main (id UInt64, raw UInt64 EPHEMERAL,"
        " big UInt256 DEFAULT doubled(raw),"
        " name String MATERIALIZED lower(dictGet(z_names, 'name', id)))"
        " ENGINE = ReplicatedMergeTree ORDER BY id"
    )
    node.query("CREATE TABLE all_facts AS facts ENGINE = Distributed(main, default, facts, id)")
    node.stop()
    node.start()
    insert = "INSERT INTO all_facts (id, raw) SETTINGS distributed_foreground_insert = 1 VALUES (10, 4)"
    eventually(lambda: node.number("SELECT sum(is_readonly) FROM system.replicas"), 0)
    node.query(f"{insert}, (11, 5)")
    query = "SELECT doubled(big), name, dictGet('z_names', 'name', id + 2) FROM all_facts"
    query += " WHERE big > toUInt256(1) ORDER BY id"
    eventually(lambda: node.query(query), "16\t0a\t0C\n20\t0b\t0D")
    node.query("DROP DICTIONARY z_names")
    node.stop()
    node.start()
    assert node.query("SELECT name FROM facts") == "0a"
    assert "z_names does not exist" in refusal(node, insert)
    recompute = "ALTER TABLE facts MODIFY COLUMN big MATERIALIZED raw, MATERIALIZE COLUMN big"
    assert "not stored" in refusal(node, recompute)


def test_replicas_share_constraints_and_shards_share_a_sample(cluster, node):
    node.query("CREATE TABLE s ON CLUSTER main (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k SAMPLE BY k")
    node.query("CREATE TABLE all_s AS s ENGINE = Distributed(main, default, s, k)")
    node.query("INSERT INTO all_s SETTINGS distributed_foreground_insert = 1 SELECT number FROM numbers(256)")
    sampled = "SELECT count(), min(k), any(_sample_factor) FROM all_s SAMPLE 1/4 OFFSET 0.5"
    eventually(lambda: node.query(sampled), "64\t128\t4")
    steps = "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n * 2 FROM r WHERE n < 8)"
    eventually(lambda: node.number(f"{steps} SELECT sum(k) FROM all_s WHERE k IN (SELECT n FROM r)"), 15)
    node.query("ALTER TABLE s ADD CONSTRAINT odd CHECK k % 2 = 1 SETTINGS alter_sync = 2")
    assert "does not hold for k = '4'" in refusal(cluster.nodes[1], "INSERT INTO s VALUES (3), (4)")


def test_a_dictionary_follows_its_source_and_outlasts_a_failed_load(cluster, node):
    other = cluster.nodes[3]
    other.query("CREATE TABLE far (id UInt64, name String) ENGINE = Memory")
    other.query("CREATE USER loader IDENTIFIED BY 'hunter2'")
    other.query("GRANT SELECT ON far TO loader")
    source = f"HOST '127.0.0.1' PORT {other.tcp_port} TABLE far USER 'loader' PASSWORD 'hunter2'"
    node.query(DICTIONARY.format("near", source, 1))
    get = "SELECT dictGet('near', 'name', 1)"
    assert node.query(get) == ""
    other.query("INSERT INTO far VALUES (1, 'new')")
    eventually(lambda: node.query(get), "new")
    other.query("DROP TABLE far")
    assert "Cannot load the dictionary default.near" in refusal(node, "SYSTEM RELOAD DICTIONARY near")
    assert node.query(get) == "new"
    assert node.number("SELECT last_exception LIKE '%far%' FROM system.dictionaries WHERE name = 'near'") == 1
    assert "hunter2" not in node.query("SHOW CREATE DICTIONARY near")
    assert "hunter2" not in node.query("SELECT * FROM system.tables")


def test_a_dictionary_shows_nobody_more_than_they_were_granted(node):
    node.query("CREATE TABLE secret ENGINE = Memory AS SELECT toUInt64(1) AS id, 'x' AS name")
    node.query("CREATE USER guest")
    node.query("GRANT CREATE DICTIONARY ON default.* TO guest")
    create = DICTIONARY.format("told", "QUERY 'SELECT * FROM secret'", 0)
    assert "ACCESS_DENIED" in refusal(node, create, user="guest")
    node.query(create)
    assert "dictGet" in refusal(node, "SELECT dictGet(told, 'name', 1)", user="guest")
    node.query("GRANT dictGet ON told TO guest")
    assert node.query("SELECT dictGet(told, 'name', 1)", user="guest") == "x"
    assert "ACCESS_DENIED" in refusal(node, "CREATE FUNCTION f AS x -> x", user="guest")


def test_definitions_that_name_themselves_are_refused(node):
    node.query("CREATE FUNCTION endless AS x -> endless(x) + endless(x)")
    assert "TOO_DEEP_RECURSION" in refusal(node, "SELECT endless(1)")
    node.query(DICTIONARY.format("ring", "QUERY 'SELECT 1 AS id, 2 AS name'", 0))
    node.query(DICTIONARY.format("ring", "TABLE ring", 0).replace("CREATE", "CREATE OR REPLACE"))
    assert "TOO_DEEP_RECURSION" in refusal(node, "SELECT * FROM ring")


@pytest.mark.parametrize(
    "sql, said",
    [
        ("SELECT 1 FORMAT Parquet", "The format Parquet is not implemented"),
        ("SELECT * FROM s3('x')", "The table function s3 is not implemented"),
        ("CREATE TABLE x (a JSON) ENGINE = Memory", "The type JSON is not implemented"),
        ("CREATE TABLE x (a UInt8) ENGINE = Buffer", "The table engine Buffer is not implemented"),
        ("CREATE DATABASE x ENGINE = Replicated('/a', 'b', 'c')", "engine Replicated is not implemented"),
        ("SELECT 1 SETTINGS cast_keep_nullable = 1", "cast_keep_nullable is not implemented"),
        ("SELECT 1 FORMAT JSONEachRwo", "Maybe you meant JSONEachRow."),
        ("SELECT * FROM numbrs(1)", "Maybe you meant numbers."),
        ("SELECT * FROM system.prts", "Maybe you meant parts."),
        ("SELECT 1::Strng", "Maybe you meant String."),
        ("CREATE TABLE x (a UInt8) ENGINE = MergTree", "Maybe you meant MergeTree."),
        ("CREATE TABLE x (a UInt8) SETTINGS index_granularty = 1", "Maybe you meant index_granularity."),
        ("SELECT 1 SETTINGS max_thread = 1", "Maybe you meant max_threads."),
    ],
)
def test_a_missing_feature_is_named_and_a_slip_is_corrected(node, sql, said):
    assert said in refusal(node, sql)
