"""Each kind of finding appears when it should, and its own statement cures it."""

import json

from kit.client import eventually
from steps import FETCH_ONLY, refused

NAME = "test.`it's <a\\`b>`"  # every cure has to quote it
PATH = "/tables/odd"


def create(node, settings=""):
    node.query(
        f"CREATE TABLE {NAME} (id UInt64) ENGINE = ReplicatedMergeTree('{PATH}', '{{replica}}') "
        f"ORDER BY id {settings and 'SETTINGS ' + settings}"
    )


def insert(node, count):
    for _ in range(count):
        node.query(f"INSERT INTO {NAME} SELECT rand64()")


def findings(node, **login):
    lines = node.query("SELECT * FROM system.findings FORMAT JSONEachRow", **login).splitlines()
    return [json.loads(line) for line in lines]


def cure(node, kind, saying):
    """Waits for that one finding, runs its statement, and waits until there is none."""
    eventually(lambda: [each["kind"] for each in findings(node)], [kind])
    [finding] = findings(node)
    assert saying in f"{finding['message']} {finding['advice']} {finding['cure']}", finding
    node.query(finding["cure"])
    eventually(lambda: findings(node), [])


def count(node, what="count()"):
    return node.number(f"SELECT {what} FROM {NAME}")


def test_the_troubles_of_two_replicas_are_found_and_cured(start):
    first, second = start(1, 2).nodes
    create(first, FETCH_ONLY)
    create(second, FETCH_ONLY)
    insert(first, 12)
    cure(first, "nobody_may_merge", "always_fetch_merged_part = 0")
    eventually(lambda: count(second, "uniqExact(_part)") < 12)

    first.query("SYSTEM STOP MERGES")
    cure(first, "nobody_may_merge", "SYSTEM START MERGES")
    for node in first, second:
        node.query(f"ALTER TABLE {NAME} MODIFY SETTING replicated_can_become_leader = 0")
    cure(first, "nobody_may_merge", "no active replica may lead")

    for rows, switch in (13, "FETCHES"), (14, "REPLICATION QUEUES"):
        second.query(f"SYSTEM STOP {switch}")
        insert(first, 1)
        cure(second, "lagging", f"SYSTEM START {switch}")
        eventually(lambda: count(second), rows)

    first.query("SYSTEM STOP FETCHES")
    insert(second, 1)
    second.stop()
    first.query("SYSTEM START FETCHES")
    cure(first, "holder_offline", "Replica s1r2 is offline")
    assert count(first) == 14


def test_a_read_only_replica_is_told_apart_by_its_cause(start):
    from kazoo.client import KazooClient

    cluster = start(1, 1, cuttable=True)
    [node] = cluster.nodes
    create(node)
    insert(node, 1)
    node.keeper_link.cut()
    eventually(lambda: [each["kind"] for each in findings(node)], ["read_only"])
    [finding] = findings(node)
    assert "Make ZooKeeper reachable" in finding["advice"]
    node.keeper_link.mend()
    node.query(finding["cure"])
    assert findings(node) == []

    node.stop()
    keeper = KazooClient(f"127.0.0.1:{cluster.keeper.port}")
    keeper.start()
    keeper.delete(PATH, recursive=True)
    keeper.stop()
    node.start()
    eventually(lambda: "RESTORE" in findings(node)[0]["cure"])
    cure(node, "read_only", "ZooKeeper no longer has the table")
    insert(node, 1)
    assert count(node) == 2


def test_too_many_parts_are_found_and_shown_only_to_who_may_read_the_table(start):
    [node] = start(keeper=False).nodes
    node.query(
        f"CREATE TABLE {NAME} (id UInt64) ENGINE = MergeTree ORDER BY id "
        "SETTINGS parts_to_throw_insert = 6"
    )
    node.query("SYSTEM STOP MERGES")
    insert(node, 6)
    with refused(252):
        insert(node, 1)
    node.query("CREATE USER stranger")
    assert findings(node, user="stranger") == []
    node.query(f"GRANT SELECT ON {NAME} TO stranger")
    assert findings(node, user="stranger") == findings(node)
    cure(node, "too_many_parts", "inserts into it are refused")

    node.query(
        f"ALTER TABLE {NAME} MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1, "
        "parts_to_throw_insert = 100, parts_to_delay_insert = 7"
    )
    insert(node, 7)
    cure(node, "too_many_parts", "PARTITION ID 'all' FINAL")
    node.query(f"ALTER TABLE {NAME} MODIFY SETTING max_parts_in_total = 1")
    cure(node, "too_many_parts", "Raise the limit")
    insert(node, 1)
    assert count(node) == 14


def test_an_absent_host_and_a_rejected_batch_are_found_and_cured(start):
    first, second = start(2, 1).nodes
    for name in "ab":
        first.query(f"CREATE DATABASE {name} ON CLUSTER with_ghost", distributed_ddl_task_timeout=0)
    cure(first, "ddl_waits", "2 ON CLUSTER statements wait for 127.0.0.1:")
    waiting = "SELECT count() FROM system.distributed_ddl_queue WHERE status != 'Finished'"
    eventually(lambda: first.number(waiting), 0)
    with refused(36, saying="No ON CLUSTER statement waits"):
        first.query("SYSTEM DROP REPLICA 'nobody:1' FROM ZKPATH '/clickhouse/task_queue/ddl'")

    first.query("CREATE TABLE test.t (id UInt64, note String) ENGINE = MergeTree ORDER BY id")
    second.query("CREATE TABLE test.t (id UInt64) ENGINE = MergeTree ORDER BY id")
    first.query(f"CREATE TABLE {NAME} AS test.t ENGINE = Distributed(main, test, t, id)")
    first.query(f"INSERT INTO {NAME} VALUES (0, 'here'), (1, 'there')")
    eventually(lambda: len(findings(first)), 1)
    second.query("ALTER TABLE test.t ADD COLUMN note String")
    cure(first, "batch_set_aside", "has set aside 1 batch")
    assert count(first) == 2
