"""What an operator does to replicated tables, and what is refused."""

import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit.client import eventually
from steps import (
    FETCH_ONLY, HERE, create, ids, insert, logged, parts, queue, refused, replicated, settle, status
)

pytestmark = pytest.mark.modern

BULK = "INSERT INTO test.t SELECT number, toString(intHash64(number)) FROM numbers(100000)"


@pytest.fixture
def pair(start):
    nodes = start(1, 2).nodes
    for node in nodes:
        create(node)
    return nodes


def replace(node, columns, on_cluster="ON CLUSTER main", **settings):
    sql = f"CREATE OR REPLACE TABLE test.t {on_cluster} ({columns}) ENGINE = {replicated()}"
    return node.query(sql + " ORDER BY id", **settings)


def children(node, path):
    return node.query(f"SELECT name FROM system.zookeeper WHERE path = '{path}'").split()


def test_replacing_on_the_cluster_changes_the_columns_and_empties_the_table_once(pair):
    a, b = pair
    insert(a, range(3))
    b.stop()
    replace(a, "id UInt64, n UInt8", distributed_ddl_output_mode="throw_only_active")
    a.query("INSERT INTO test.t VALUES (7, 1)")
    b.start()
    eventually(lambda: b.query("SELECT * FROM test.t"), "7\t1")
    b.query("INSERT INTO test.t VALUES (8, 2)")
    eventually(lambda: ids(a), [7, 8])
    assert status(a, "total_replicas") == 2


def test_replacing_one_replica_brings_its_rows_back_and_cannot_change_the_columns(pair):
    a, b = pair
    insert(a, [1])
    with refused(122):
        replace(b, "id UInt64", on_cluster="")
    insert(b, [2], insert_quorum=2)
    replace(b, "id UInt64, value String", on_cluster="")
    eventually(lambda: ids(b), [1, 2])


def test_a_late_truncate_does_not_remove_rows_inserted_since(pair):
    a, b = pair
    insert(a, [1])
    b.stop()
    a.query("TRUNCATE TABLE test.t ON CLUSTER main", distributed_ddl_output_mode="none_only_active")
    insert(a, [1, 2])
    b.start()
    a.query("SYSTEM SYNC REPLICA ON CLUSTER main test.t")
    assert ids(a) == ids(b) == [1, 2]


def test_alter_sync_2_waits_for_every_replica_and_names_one_that_is_away(pair):
    a, b = pair
    insert(a, range(3))
    a.query("OPTIMIZE TABLE test.t FINAL", alter_sync=2)
    assert len(parts(b)) == 1
    a.query("TRUNCATE TABLE test.t", alter_sync=2)
    assert ids(b) == []
    b.stop()
    eventually(lambda: status(a, "active_replicas"), 1)
    with refused(341, saying="s1r2"):
        a.query("TRUNCATE TABLE test.t", alter_sync=2)


def test_optimize_takes_one_partition_and_says_when_there_is_nothing_to_do(start):
    (a,) = start(1, 1).nodes
    a.query("CREATE TABLE test.t (id UInt64) ENGINE = ReplicatedMergeTree PARTITION BY id % 2"
            " ORDER BY id")
    a.query("INSERT INTO test.t VALUES (0), (1)")
    a.query("INSERT INTO test.t VALUES (2), (3)")
    a.query("OPTIMIZE TABLE test.t PARTITION 1")
    assert parts(a) == ["0_0_0_0", "0_1_1_0", "1_0_1_1"]
    a.query("OPTIMIZE TABLE test.t")
    with refused(388):
        a.query("OPTIMIZE TABLE test.t", optimize_throw_if_noop=1)
    assert parts(a) == ["0_0_1_1", "1_0_1_1"]


def test_a_token_stands_for_the_rows_and_a_majority_is_a_quorum(start):
    a, b, c = nodes = start(1, 3).nodes
    for node in nodes:
        create(node)
    c.stop()
    insert(a, [1], insert_deduplication_token="x", insert_quorum="auto")
    insert(b, [2], insert_deduplication_token="x")
    a.query(BULK.replace("100000", "2, 100000"), insert_quorum="auto")
    a.kill()
    eventually(lambda: ids(b), list(range(1, 100002)))
    with refused(285, 159):
        insert(b, [0], insert_quorum="auto")
    with refused(36):
        insert(b, [0], insert_quorum="most")


def test_a_renamed_table_keeps_its_path_and_the_last_drop_leaves_no_node(start):
    a, b = start(1, 2).nodes
    engine = "ReplicatedMergeTree('/r/{database}/{table}/', '{replica}')"
    a.query(f"CREATE TABLE test.old ON CLUSTER main (id UInt64, value String) ENGINE = {engine}"
            " ORDER BY id")
    a.query("RENAME TABLE test.old TO test.t ON CLUSTER main")
    b.stop()
    b.start()
    insert(a, [1])
    eventually(lambda: ids(b), [1])
    assert children(a, "/r/test") == ["old"]
    a.query("DROP DATABASE test ON CLUSTER main")
    assert children(a, "/r/test") == []


def test_bad_engine_arguments_are_refused_and_leave_nothing(start):
    (a,) = start(1, 1).nodes
    for code, arguments in (
        (42, "'/x'"), (36, "1, 2"), (36, "'/x//y', 'r'"), (36, "'/', 'r'"), (36, "'/x', 'a/b'"),
        (36, "'/x', ''"), (48, "'other:/x', 'r'"),
    ):
        with refused(code):
            a.query(f"CREATE TABLE test.t (id UInt8) ENGINE = ReplicatedMergeTree({arguments})"
                    " ORDER BY id")
    with refused(saying="nowhere"):
        a.query("CREATE TABLE test.t (id UInt8) ENGINE = ReplicatedMergeTree('/{nowhere}', 'r')"
                " ORDER BY id")
    assert "x" not in children(a, "/")


def test_without_zookeeper_a_replicated_table_is_refused(start):
    (a,) = start(1, 1, keeper=False).nodes
    with refused(225, saying="<zookeeper>"):
        create(a)


def test_a_stopped_queue_says_so_and_a_sync_times_out_naming_the_part(pair):
    a, b = pair
    b.query("SYSTEM STOP REPLICATION QUEUES")
    insert(a, [1])
    with refused(159, saying="all_0_0_0"):
        b.query("SYSTEM SYNC REPLICA test.t", receive_timeout=0.3)
    b.query("SYSTEM RESTART REPLICA test.t")
    assert "START REPLICATION QUEUES" in queue(b, "postpone_reason")[0][0]
    b.query("SYSTEM START REPLICATION QUEUES")
    b.query("SYSTEM SYNC REPLICA test.t STRICT")
    assert ids(b) == [1]


def test_an_active_replica_cannot_be_dropped_and_a_dropped_one_says_what_to_do(pair):
    a, b = pair
    insert(a, [1], insert_quorum=2)
    for name in "s1r1", "s1r2":
        with refused(305):
            a.query(f"SYSTEM DROP REPLICA '{name}'")
    with refused(36):
        a.query("SYSTEM RESTORE REPLICA test.t")
    b.query("SYSTEM SYNC REPLICA test.t")
    b.stop()
    eventually(lambda: status(a, "active_replicas"), 1)
    a.query("SYSTEM DROP REPLICA 's1r2' FROM ZKPATH '/clickhouse/tables/01/test/t'")
    b.start()
    eventually(lambda: "create it again" in b.query("SELECT message FROM system.warnings"))
    assert ids(b) == [1]
    b.query("DROP TABLE test.t")
    create(b)
    eventually(lambda: ids(b), [1])


@pytest.mark.parametrize("side", ["fetches", "sends"])
def test_a_bandwidth_limit_holds_a_download_until_it_is_lifted(pair, side):
    a, b = pair
    limited = b if side == "fetches" else a
    setting = f"max_replicated_{side}_network_bandwidth"
    limited.query(f"ALTER TABLE test.t MODIFY SETTING {setting} = 10000")
    began = time.monotonic()
    a.query(BULK)
    received = f"SELECT sum(bytes_read_compressed) FROM system.replicated_fetches WHERE {HERE}"
    eventually(lambda: b.number(received) > 5000)
    assert b.number(received) <= 10000 * (time.monotonic() - began + 1)
    limited.query(f"ALTER TABLE test.t RESET SETTING {setting}")
    eventually(lambda: len(parts(b)), 1)


def test_other_credentials_stop_a_download_and_the_queue_says_why(start):
    credentials = "<interserver_http_credentials><user>r</user><password>{}</password>" \
        "</interserver_http_credentials>"
    a, b = start(1, 2, extra=credentials.format("right")).nodes
    create(a)
    create(b)
    config = b.folder / "config.xml"
    for old, new in ("right", "wrong"), ("wrong", "right"):
        b.stop()
        config.write_text(config.read_text().replace(f">{old}<", f">{new}<"))
        b.start()
        insert(a, [1])
        if new == "wrong":
            eventually(lambda: "interserver_http_credentials" in str(queue(b, "last_exception")))
            assert ids(b) == []
    eventually(lambda: ids(b), [1])


def test_a_stranger_on_the_interserver_port_is_turned_away(pair):
    a, b = pair
    with socket.create_connection(("127.0.0.1", a.interserver_port)):  # says nothing
        with socket.create_connection(("127.0.0.1", a.interserver_port), timeout=5) as browser:
            browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
            assert b"interserver protocol" in browser.makefile("rb").read()
        a.query(BULK)
        eventually(lambda: len(logged(b, "DownloadPart")), 1)


def test_a_slow_cluster_statement_holds_up_only_its_table_and_can_be_killed(pair):
    a, b = pair
    b.query("SYSTEM STOP FETCHES test.t")
    insert(a, [1])
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(a.query, "SYSTEM SYNC REPLICA ON CLUSTER main test.t")
        running = "SELECT countIf(status = 'Active') FROM system.distributed_ddl_queue"
        eventually(lambda: a.number(running), 1)
        a.query("CREATE TABLE test.other ON CLUSTER main (id UInt8) ENGINE = Memory")
        matching = "WHERE query LIKE 'SYSTEM SYNC%' AND NOT is_initial_query"
        assert b.rows(f"KILL QUERY {matching} TEST")[0][0] == "unknown_status"
        a.query(f"KILL QUERY ON CLUSTER main {matching} SYNC")
        with refused(394):
            slow.result()


def test_each_output_mode_answers_for_a_host_that_is_away(start):
    a, b = start(2, 1).nodes
    b.stop()

    def statuses(mode, sql="CREATE DATABASE IF NOT EXISTS d ON CLUSTER main"):
        rows = a.rows(sql, distributed_ddl_output_mode=mode, distributed_ddl_task_timeout=1)
        return [row[2] for row in rows]

    assert statuses("null_status_on_timeout") == statuses("throw_only_active") == ["0", "\\N"]
    assert statuses("none_only_active") == []
    assert statuses("never_throw", "CREATE DATABASE d ON CLUSTER main") == ["82", "\\N"]
    with refused(159):
        statuses("none")


def test_a_host_with_a_new_disk_does_not_replay_old_statements(start):
    a, b = start(2, 1).nodes
    a.query("CREATE DATABASE old ON CLUSTER main")
    b.stop()
    shutil.rmtree(b.folder / "data")
    b.start()
    a.query("CREATE DATABASE new ON CLUSTER main")
    assert (b.query("EXISTS DATABASE old"), b.query("EXISTS DATABASE new")) == ("0", "1")


def test_a_cluster_statement_reads_nothing_that_its_user_may_not(start):
    a, _ = start(2, 1).nodes
    a.query("CREATE TABLE test.secret ON CLUSTER main (id UInt8) ENGINE = Memory")
    a.query("CREATE USER u IDENTIFIED BY 'p'")
    a.query("GRANT CLUSTER ON *.* TO u")
    a.query("GRANT ALL ON default.* TO u")
    with refused(497):
        a.query("CREATE TABLE copy ON CLUSTER main ENGINE = Memory AS SELECT * FROM test.secret",
                user="u", password="p")


def test_a_lone_replica_merges_a_damaged_part_again_from_its_old_sources(start):
    (a,) = start(1, 1).nodes
    create(a)
    a.query(BULK)
    a.query(BULK)
    a.query("OPTIMIZE TABLE test.t FINAL")
    digest = "SELECT count(), sum(cityHash64(id, value)) FROM test.t"
    right = a.query(digest)
    with open(a.query(f"SELECT path FROM system.parts WHERE {HERE} AND active"), "r+b") as part:
        part.seek(500000)
        part.write(bytes(64))
    with refused():
        a.query(digest)
    eventually(lambda: logged(a, "MergeParts"), ["all_0_1_1"] * 2)
    settle([a], at_most=1)
    assert (a.query(digest), status(a, "lost_part_count")) == (right, 0)


def test_optimize_does_not_wait_for_a_replica_that_is_stopped(pair):
    a, b = pair
    insert(a, range(2), insert_quorum=2)
    b.query("SYSTEM STOP MERGES test.t")
    with refused(236):
        b.query("OPTIMIZE TABLE test.t FINAL")
    b.query("SYSTEM START MERGES test.t")
    settle(pair, at_most=1)


def test_the_log_is_trimmed_and_a_new_replica_starts_from_a_snapshot(start):
    a, b = start(1, 2).nodes
    create(a)
    insert(a, range(50))
    for _ in range(8300):  # each is one node of the log
        a.query("SYSTEM SYNC REPLICA test.t PULL")
    log = "/clickhouse/tables/01/test/t/log"
    eventually(lambda: [name[-1] for name in children(a, log)], ["1", "2"])
    create(b, FETCH_ONLY)
    insert(b, [7])
    settle([a, b], at_most=10)
    assert ids(b) == list(range(50))


def test_replicas_restart_all_at_once_and_are_dropped_by_database(pair):
    a, b = pair
    a.query("SYSTEM RESTART REPLICAS ON CLUSTER main")
    insert(a, [1], insert_quorum=2, insert_quorum_parallel=0)
    b.stop()
    eventually(lambda: status(a, "active_replicas"), 1)
    with refused(36, saying="s1r2"):
        a.query("SYSTEM DROP REPLICA 's1r2' FROM DATABASE default")
    a.query("SYSTEM DROP REPLICA 's1r2' FROM DATABASE test")
    assert status(a, "total_replicas") == 1
