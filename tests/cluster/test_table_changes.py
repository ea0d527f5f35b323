"""ALTERs, mutations, partition commands, merging engines and TTL, on replicas and across faults."""

import threading

import pytest
from kit.client import ServerError, eventually
from steps import (
    FETCH_ONLY,
    HERE,
    ONE_MERGER,
    create,
    ids,
    insert,
    logged,
    parts,
    queue,
    refused,
    replicated,
    settle,
)

ENGINES = pytest.mark.parametrize("engine", ["MergeTree", replicated()], ids=["plain", "replicated"])
UNFINISHED = 341


def on_all(nodes, sql, expected):
    for node in nodes:
        eventually(lambda node=node: node.query(sql), expected)


def listing(table="t"):
    return f"SELECT arraySort(groupArray(id)) FROM test.{table}"


def partitioned(engine, table="t", key="id % 3"):
    engine = engine.replace("test/t'", f"test/{table}'")
    columns = "id UInt64, value String"
    return f"CREATE TABLE test.{table} ({columns}) ENGINE = {engine} PARTITION BY {key} ORDER BY id"


def test_column_changes_and_mutations_reach_every_replica_and_a_new_one(start):
    a, b, c = nodes = start(1, 3).nodes
    create(a)
    create(b, ONE_MERGER)
    insert(a, range(4))
    a.query("ALTER TABLE test.t ADD COLUMN score UInt32 DEFAULT 7 COMMENT 'points'")
    b.query("ALTER TABLE test.t UPDATE score = score + id WHERE id > 1")
    a.query("ALTER TABLE test.t DELETE WHERE id = 0", mutations_sync=2)
    assert b.query("SELECT id, score FROM test.t ORDER BY id") == "1\t7\n2\t9\n3\t10"
    on_all([a, b], "SELECT mutation_id, is_done FROM system.mutations", "0000000000\t1\n0000000001\t1")
    b.query("ALTER TABLE test.t DROP COLUMN value", alter_sync=2)
    with refused(122, saying="another structure"):
        create(c)
    c.query(a.query("SHOW CREATE TABLE test.t FORMAT TSVRaw"))
    c.query("INSERT INTO test.t VALUES (4, 11)")
    for node in nodes:
        node.kill()
        node.start()
    on_all(nodes, "SELECT * FROM test.t ORDER BY id", "1\t7\n2\t9\n3\t10\n4\t11")
    on_all(nodes, f"SELECT comment FROM system.columns WHERE {HERE} AND name = 'score'", "points")


def test_a_fetch_only_replica_that_was_away_applies_changes_in_order(start):
    a, b = start(1, 2).nodes
    create(a)
    create(b, FETCH_ONLY)
    insert(a, range(3))
    eventually(lambda: ids(b), [0, 1, 2])
    b.kill()
    a.query("ALTER TABLE test.t RENAME COLUMN value TO label")
    a.query("ALTER TABLE test.t UPDATE label = upper(label) WHERE id = 1", mutations_sync=1)
    with refused(UNFINISHED, saying="has not carried out"):
        a.query("DELETE FROM test.t WHERE id = 2")
    a.query("INSERT INTO test.t VALUES (2, 'back')")
    b.start()
    on_all([a, b], "SELECT label FROM test.t ORDER BY id", "row 0\nROW 1\nback")
    assert logged(b, "MutatePart") == [] and logged(a, "MutatePart")


def test_a_change_on_cluster_takes_effect_once(start):
    cluster = start(2, 2)
    a = cluster.nodes[0]
    cluster.everywhere(partitioned(replicated()))
    cluster.everywhere(partitioned(replicated(), "u"))
    cluster.everywhere("CREATE TABLE test.all AS test.t ENGINE = Distributed(main, test, t, id)")
    a.query("INSERT INTO test.all SELECT number, '' FROM numbers(12)", insert_distributed_sync=1)
    away = cluster.nodes[1]
    away.stop()
    for change in (
        "t ON CLUSTER main ADD COLUMN n UInt8",
        "u ON CLUSTER main ADD COLUMN n UInt8",
        "all ON CLUSTER main ADD COLUMN n UInt8",
        "t ON CLUSTER main UPDATE n = n + 1 WHERE 1",
        "u ON CLUSTER main ATTACH PARTITION 1 FROM test.t",
        "t ON CLUSTER main MOVE PARTITION 2 TO TABLE test.u",
        "t ON CLUSTER main DROP PARTITION 1",
    ):
        a.query(f"ALTER TABLE test.{change}", distributed_ddl_output_mode="none_only_active")
    a.query("INSERT INTO test.t VALUES (100, '', 0), (101, '', 0)")
    away.start()
    away.query("ALTER TABLE test.t ON CLUSTER main MODIFY COMMENT 'all caught up'")
    on_all(cluster.nodes, "SELECT count(), sum(n) FROM test.all", "6\t4")
    on_all(cluster.nodes, "SELECT count(), sum(n) FROM test.u", "4\t4")


@ENGINES
def test_a_failing_mutation_says_why_and_blocks_neither_inserts_nor_merges(start, engine):
    (a,) = start(1, 1).nodes
    a.query(partitioned(engine, key="tuple()"))
    a.query("SYSTEM STOP MERGES test.t")
    insert(a, range(3))
    with refused(UNFINISHED, saying="START MERGES"):
        a.query("ALTER TABLE test.t UPDATE value = 'first' WHERE id = 1", mutations_sync=1)
    a.query("ALTER TABLE test.t UPDATE value = toString(intDiv(1, id)) WHERE value != 'first'")
    a.query("SYSTEM START MERGES test.t")
    report = "SELECT is_done, latest_fail_error_code_name FROM system.mutations"
    eventually(lambda: a.query(report), "1\t\n0\tILLEGAL_DIVISION")
    with refused(UNFINISHED, saying="Division by zero"):
        a.query("ALTER TABLE test.t DROP COLUMN value")
    insert(a, range(3, 33))
    eventually(lambda: len(parts(a)) <= 13)
    a.query("KILL MUTATION WHERE NOT is_done")
    a.query("ALTER TABLE test.t DELETE WHERE id > 1", mutations_sync=1)
    a.kill()
    a.start()
    a.query("OPTIMIZE TABLE test.t FINAL")
    assert a.query("SELECT value FROM test.t ORDER BY id") == "row 0\nfirst"
    assert a.query(report) == "1\t\n1\t"


@ENGINES
def test_a_conversion_that_would_lose_a_value_leaves_the_table_as_it_was(start, engine):
    (a,) = start(1, 1).nodes
    a.query(f"CREATE TABLE test.t (id UInt64, n Int64, f Float64, s String) ENGINE = {engine} ORDER BY id")
    a.query("INSERT INTO test.t VALUES (1, 300, 1.5, '7'), (2, -1, 2, '256')")
    before = a.query("SHOW CREATE TABLE test.t")
    for change, value in ("n UInt16", "-1"), ("n Int8", "300"), ("f Int32", "1.5"), ("s UInt8", "256"):
        with refused(saying=value):
            a.query(f"ALTER TABLE test.t ADD COLUMN extra UInt8, MODIFY COLUMN {change}")
    with refused():
        a.query("ALTER TABLE test.t MODIFY COLUMN s UUID")
    assert a.query("SHOW CREATE TABLE test.t") == before
    a.query("ALTER TABLE test.t MODIFY COLUMN n Int16, MODIFY COLUMN f Float32, MODIFY COLUMN s UInt16")
    assert a.query("SELECT n, f, s + 1 FROM test.t ORDER BY id") == "300\t1.5\t8\n-1\t2\t257"


@ENGINES
def test_inserts_and_reads_go_on_while_columns_change(start, engine):
    (a,) = start(1, 1).nodes
    a.query(f"CREATE TABLE test.t (id UInt64, n UInt8) ENGINE = {engine} ORDER BY id")
    done, failures, stored = threading.Event(), [], []

    def work():
        try:
            while not done.is_set():
                a.query(f"INSERT INTO test.t (id, n) VALUES ({len(stored)}, 1)")
                stored.append(1)
                assert a.number("SELECT sum(n) FROM test.t") == len(stored)
        except (ServerError, AssertionError) as error:
            failures.append(error)

    worker = threading.Thread(target=work)
    worker.start()
    for width in 16, 32, 64:
        added = f"ADD COLUMN c{width} String DEFAULT 'x' FIRST"
        a.query(f"ALTER TABLE test.t {added}, MODIFY COLUMN n UInt{width}")
        a.query(f"ALTER TABLE test.t UPDATE c{width} = 'y' WHERE id % 2", mutations_sync=1)
        a.query(f"ALTER TABLE test.t DROP COLUMN c{width}")
    done.set()
    worker.join()
    assert not failures and ids(a) == list(range(len(stored)))


def test_partitions_are_dropped_detached_and_attached_everywhere(start):
    cluster = start(1, 2)
    a, b = nodes = cluster.nodes
    cluster.everywhere(partitioned(replicated()))
    block = "INSERT INTO test.t VALUES (0, ''), (1, ''), (2, ''), (3, ''), (4, ''), (5, '')"
    a.query(block)
    a.query("ALTER TABLE test.t DROP PARTITION 0")
    b.query("ALTER TABLE test.t DETACH PARTITION 1", alter_sync=2)
    on_all(nodes, listing(), "[2,5]")
    on_all(nodes, "SELECT name, reason FROM system.detached_parts", "1_0_0_0\t")
    b.query("ALTER TABLE test.t ATTACH PARTITION 1")
    on_all(nodes, "SELECT count() FROM system.detached_parts", "0")
    a.query("ALTER TABLE test.t DROP PARTITION 1")
    a.query(block)  # Only what was dropped of it is stored again.
    on_all(nodes, listing(), "[0,1,2,3,4,5]")
    insert(a, [8, 11])
    a.query("ALTER TABLE test.t DROP PART '2_1_1_0'")
    on_all(nodes, listing(), "[0,1,2,3,4,5,11]")
    a.query("TRUNCATE TABLE test.t")
    on_all(nodes, listing(), "[]")


def test_a_replaced_partition_is_shown_only_whole(start):
    cluster = start(1, 2)
    a, b = cluster.nodes
    cluster.everywhere(partitioned(replicated()))
    a.query(partitioned("MergeTree", "staging"))
    insert(a, [0, 1])
    eventually(lambda: ids(b), [0, 1])
    for i in 3, 6:
        a.query(f"INSERT INTO test.staging VALUES ({i}, 'new')")
    b.query("SYSTEM STOP FETCHES test.t")
    a.query("ALTER TABLE test.t REPLACE PARTITION 0 FROM test.staging")
    insert(b, [9])
    assert ids(b) == [0, 1, 9] and len(queue(b)) == 2
    b.query("SYSTEM START FETCHES test.t")
    on_all(cluster.nodes, listing(), "[1,3,6,9]")


@ENGINES
def test_a_moved_partition_and_a_detached_table_survive_a_crash(start, engine):
    (a,) = start(1, 1).nodes
    for table in "t", "u":
        a.query(partitioned(engine, table))
    a.query("INSERT INTO test.t SELECT number, toString(cityHash64(number)) FROM numbers(30000)")
    a.query("ALTER TABLE test.t MOVE PARTITION 1 TO TABLE test.u")
    a.query("DETACH TABLE test.u PERMANENTLY")
    a.query("DETACH TABLE test.t")
    a.kill()
    a.start()
    assert a.query("SHOW TABLES FROM test") == "t"
    a.query("ATTACH TABLE test.u")
    eventually(lambda: [a.number(f"SELECT count() FROM test.{table}") for table in "tu"], [20000, 10000])
    a.query("DETACH TABLE test.u")
    a.query("DROP DATABASE test")
    assert a.number("SELECT count() FROM system.detached_tables") == 0


def test_merging_engines_fold_alike_on_every_replica_and_across_shards(start):
    cluster = start(1, 2)
    a, b = cluster.nodes
    cluster.everywhere(
        "CREATE TABLE test.t (id UInt64, version UInt64, deleted UInt8)"
        f" ENGINE = {replicated(kind='Replacing', arguments=', version, deleted')} ORDER BY id"
        " SETTINGS allow_experimental_replacing_merge_with_cleanup = 1"
    )
    a.query("CREATE TABLE test.all AS test.t ENGINE = Distributed(main, test, t)")
    a.query("INSERT INTO test.t VALUES (1, 1, 0), (2, 1, 0)")
    b.query("INSERT INTO test.t VALUES (1, 2, 0), (2, 2, 1)")
    on_all(cluster.nodes, "SELECT id, version FROM test.t FINAL", "1\t2")
    remote = {"prefer_localhost_replica": 0}
    assert a.query("SELECT id, version FROM test.all FINAL", **remote) == "1\t2"
    assert a.number("SELECT count() FROM test.all", final=1, **remote) == 1
    assert a.number("SELECT count() FROM test.all FINAL PREWHERE version = 1", **remote) == 2
    a.query("OPTIMIZE TABLE test.t FINAL", alter_sync=2)
    assert ids(b) == [1, 2]
    b.query("OPTIMIZE TABLE test.t FINAL CLEANUP", alter_sync=2)
    assert ids(a) == [1]
    settle(cluster.nodes, at_most=1)


@ENGINES
def test_old_parts_are_merged_and_expire_without_being_asked(start, engine):
    nodes = start(1, 1 if engine == "MergeTree" else 2).nodes
    for node in nodes:
        node.query(
            f"CREATE TABLE test.t (id UInt64, at DateTime) ENGINE = {engine} PARTITION BY id % 4 ORDER BY id"
            " TTL at DELETE WHERE id % 4 < 2, at RECOMPRESS CODEC(ZSTD(5)) SETTINGS"
            " min_age_to_force_merge_seconds = 1, min_age_to_force_merge_on_partition_only = 1"
        )
    soon, never = "now() + 2", "'2100-01-01 00:00:00'"
    rows = {0: soon, 1: soon, 5: never, 2: soon, 3: never}
    nodes[0].query("INSERT INTO test.t VALUES " + ", ".join(f"({i}, {at})" for i, at in rows.items()))
    nodes[0].query(f"INSERT INTO test.t VALUES (7, {never})")
    on_all(nodes, listing(), "[2,3,5,7]")
    on_all(nodes, f"SELECT groupArray(level) FROM system.parts WHERE {HERE} AND active", "[1,1,1]")
    nodes[0].query("SYSTEM FLUSH LOGS")
    merges = f"system.part_log WHERE {HERE} AND event_type = 'MergeParts'"
    reasons = f"SELECT partition, merge_reason FROM {merges}"
    assert nodes[0].rows(reasons + " ORDER BY 1") == [
        ["0", "TTLDeleteMerge"],
        ["1", "TTLDeleteMerge"],
        ["2", "TTLRecompressMerge"],
        ["3", "RegularMerge"],
    ]


@ENGINES
@pytest.mark.parametrize("target", ["MergeTree", replicated()], ids=["to_plain", "to_replicated"])
def test_a_dropped_partition_can_be_loaded_again_through_a_view(start, engine, target):
    (a,) = start(1, 1).nodes
    a.query(partitioned(engine) + " SETTINGS non_replicated_deduplication_window = 100")
    a.query(partitioned(target, "u"))
    a.query("CREATE MATERIALIZED VIEW test.feed TO test.u AS SELECT * FROM test.t")
    load = "INSERT INTO test.t VALUES (1, ''), (2, '')"
    a.query(load)
    for table in "tu":
        a.query(f"ALTER TABLE test.{table} DROP PARTITION 1")
    for _ in range(2):
        a.kill()
        a.start()
        a.query(load)
        assert [a.query(listing(table)) for table in "tu"] == ["[1,2]"] * 2


def test_a_distant_ttl_does_not_wrap_into_the_past(start):
    (a,) = start(1, 1, keeper=False).nodes
    for ttl in "at + INTERVAL 100 YEAR", "addYears(at, 1000)", "day + 60000", "day + INTERVAL 999 YEAR":
        a.query(f"CREATE OR REPLACE TABLE test.t (at DateTime, day Date) ORDER BY at TTL {ttl}")
        a.query("INSERT INTO test.t VALUES (now(), today())")
        a.query("OPTIMIZE TABLE test.t FINAL")
        assert a.number("SELECT count() FROM test.t") == 1, ttl


def test_a_roll_up_stays_in_its_partition(start):
    (a,) = start(1, 1, keeper=False).nodes
    a.query(
        "CREATE TABLE test.t (k UInt8, day Date, n UInt8) PARTITION BY toYYYYMM(day) ORDER BY k"
        " TTL day + 1 GROUP BY k SET n = sum(n), day = min(toMonday(day))"
    )
    a.query("INSERT INTO test.t VALUES (1, '2020-05-01', 1), (1, '2020-05-02', 1), (2, '2020-05-06', 1)")
    a.query("OPTIMIZE TABLE test.t FINAL")
    assert a.query("SELECT * FROM test.t ORDER BY k") == "1\t2020-05-01\t2\n2\t2020-05-04\t1"


def test_only_random_values_keep_a_mutation_from_a_replicated_table(start):
    (a,) = start(1, 1).nodes
    create(a)
    insert(a, range(2))
    a.query("DELETE FROM test.t WHERE id + throwIf(id > 5) + sleep(0) = materialize(1)")
    with refused(36, saying="other values on each replica"):
        a.query("DELETE FROM test.t WHERE id != rand()")
    assert ids(a) == [0]
