"""What the SQL cases cannot show of dictionaries, functions, constraints and samples: restarts,
replicas, shards and rights. Also the names that ramet refuses or corrects."""

from concurrent.futures import ThreadPoolExecutor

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
    with Cluster(2, 2, extra="<backups><allowed_path>backups</allowed_path></backups>") as running:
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


def test_a_dictionary_loads_with_the_rights_of_whoever_made_it(node):
    node.query("CREATE TABLE vault ENGINE = Memory AS SELECT toUInt64(1) AS id, 'gold' AS name")
    node.query("CREATE DATABASE own")
    node.query("CREATE USER tenant")
    node.query("GRANT ALL ON own.* TO tenant")
    node.query("CREATE TABLE own.t (id UInt64, name String) ENGINE = Merge(default, 'later')", user="tenant")
    create = DICTIONARY.format("own.d", "TABLE t", 0)
    assert "SET DEFINER" in refusal(node, create + " DEFINER = default", user="tenant")
    assert "REMOTE" in refusal(node, create.replace("TABLE t", "TABLE t USER 'default'"), user="tenant")
    node.query(create, user="tenant")
    node.query("RENAME TABLE vault TO later")
    assert "DEFINER = tenant" in node.query("SHOW CREATE own.d")
    assert node.query("SELECT * FROM own.d", user="tenant") == ""


def test_a_restored_database_has_dictionaries_of_its_own_rows(node):
    node.query("CREATE DATABASE old COMMENT 'kept'")
    node.query("CREATE TABLE old.z ENGINE = Log AS SELECT toUInt64(1) AS id, 'x' AS name")
    node.query(DICTIONARY.format("old.m", "DB 'old' TABLE z", 0))
    node.query("CREATE TABLE old.a (id UInt64, name String DEFAULT dictGet(old.m, 'name', id)) ENGINE = Log")
    node.query("BACKUP DATABASE old TO File('old')")
    node.query("DROP DATABASE old")
    node.query("RESTORE DATABASE old AS new FROM File('old')")
    node.query("INSERT INTO new.a (id) VALUES (1)")
    assert node.query("SELECT name FROM new.a") == "x"
    node.stop()
    node.start()
    assert node.query("SELECT comment FROM system.databases WHERE name = 'new'") == "kept"


def test_queries_wait_for_one_first_load(node):
    node.query(DICTIONARY.format("slow", "QUERY 'SELECT 1 + sleep(0.3), toString(rand64())'", 0))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(node.query, ["SELECT dictGet(slow, 'name', 1)"] * 4))) == 1


def test_what_a_merge_could_not_compute_is_refused_at_once(node):
    node.query(DICTIONARY.format("one", "QUERY 'SELECT 1, 2'", 0))
    create = "CREATE TABLE looks (id UInt64, day Date, name String {}) ENGINE = MergeTree ORDER BY id"
    assert "NOT_IMPLEMENTED" in refusal(node, create.format("DEFAULT dictGet(one, 'name', id) TTL day"))
    node.query(create.format("ALIAS dictGet(one, 'name', id), raw UInt8 EPHEMERAL"))
    assert "NOT_IMPLEMENTED" in refusal(node, "ALTER TABLE looks DELETE WHERE name = ''")
    assert "stored columns" in refusal(node, "OPTIMIZE TABLE looks DEDUPLICATE BY id, raw")
    assert "CYCLIC_ALIASES" in refusal(node, "CREATE TABLE x (a Array(UInt8) DEFAULT [a.size0]) ENGINE = Log")
    node.query("CREATE TABLE sized (k UInt8, n DEFAULT a.size0, a DEFAULT [k, k]) ENGINE = Memory")
    node.query("INSERT INTO sized (k) VALUES (1)")
    assert node.number("SELECT n FROM sized") == 2


def test_an_alter_of_a_memory_table_keeps_its_rows_even_if_it_fails(node):
    node.query("CREATE TABLE held ENGINE = Memory AS SELECT 1 AS a, 'x' AS s")
    assert "CANNOT_PARSE" in refusal(node, "ALTER TABLE held MODIFY COLUMN s UInt8")
    node.query("ALTER TABLE held RENAME COLUMN a TO b, ADD COLUMN c DEFAULT b + 1")
    node.query("ALTER TABLE held ADD CONSTRAINT big CHECK b > 5")
    node.query("INSERT INTO held (b) VALUES (6)")
    assert node.query("SELECT b, s, c FROM held ORDER BY b") == "1\tx\t2\n6\t\t7"


def test_settings_about_null_reach_shards_and_mutations_but_no_policy(cluster, node):
    columns = "(k UInt8, n Nullable(UInt8))"
    node.query(f"CREATE TABLE n ON CLUSTER main {columns} ENGINE = ReplicatedMergeTree ORDER BY k")
    node.query("CREATE TABLE all_n AS n ENGINE = Distributed(main, default, n, k)")
    rows = "INSERT INTO all_n VALUES (0, NULL), (1, NULL), (2, 2), (3, 3)"
    eventually(lambda: node.number("SELECT sum(is_readonly) FROM system.replicas"), 0)
    node.query(rows, distributed_foreground_insert=1)
    on = {"transform_null_in": 1, "cast_keep_nullable": 1, "aggregate_functions_null_for_empty": 1}
    query = "SELECT count(), sum(CAST(n AS Int8)), sumIf(k, k > 9) FROM all_n WHERE n IN (2, NULL)"
    eventually(lambda: node.query(query, **on), "3\t2\t\\N")
    node.query("CREATE USER picky")
    node.query("GRANT SELECT ON n TO picky")
    node.query("CREATE ROW POLICY known ON n USING n NOT IN (9) TO picky")
    assert node.query("SELECT k FROM n", user="picky", **on) == "2"
    node.query("ALTER TABLE n DELETE WHERE n IN (NULL)", mutations_sync=1, **on)
    assert node.query("SELECT k FROM n") == "2"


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
        ("SELECT 1 SETTINGS flatten_nested = 0", "flatten_nested is not implemented"),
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
