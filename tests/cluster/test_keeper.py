"""ramet and ZooKeeper: sessions that end, an ensemble that changes its leader, roots and ACLs."""

import os
import subprocess
import threading
from pathlib import Path

import pytest
from kazoo.client import KazooClient
from kazoo.exceptions import NoAuthError
from kit.client import eventually
from kit.cluster import Cluster, ZooKeeper, server_command
from kit.process import free_port
from steps import create, ids, insert, replicated, settle

pytestmark = pytest.mark.modern


def reconfigure(node, old, new):
    config = node.folder / "config.xml"
    node.stop()
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))
    node.start()


def test_the_simulated_zookeeper_answers_as_the_real_one():
    tests = Path(server_command("ramet")[0]).with_name("ramet-tests")
    with Cluster(0, 0) as cluster:
        environment = os.environ | {"RAMET_KEEPER": f"127.0.0.1:{cluster.keeper.port}"}
        run = subprocess.run([tests, "--verbose", "--filter", "conformance/*"], env=environment,
                             text=True, capture_output=True, check=False)
    assert "[PASS] conformance" in run.stderr, run.stderr[-2000:]


def test_hundreds_of_tables_are_writable_again_after_their_session_ends(start):
    (node,) = start(1, 1, cuttable=True).nodes
    tables = [f"t{i}" for i in range(200)]
    for table in tables:
        node.query(f"CREATE TABLE test.{table} (id UInt64) ENGINE = {replicated(table)} ORDER BY id")
    node.keeper_link.cut()
    expired = "SELECT countIf(is_session_expired) FROM system.replicas"
    eventually(lambda: node.number(expired), len(tables))
    node.keeper_link.mend()
    eventually(lambda: node.number("SELECT countIf(is_readonly) FROM system.replicas"), 0)
    for table in tables:
        node.query(f"INSERT INTO test.{table} VALUES (1)")


def test_an_insert_and_a_cluster_statement_wait_through_a_gap(start):
    a, b = start(1, 2, cuttable=True).nodes
    create(a)
    create(b)
    a.keeper_link.cut()
    eventually(lambda: a.number("SELECT is_session_expired FROM system.replicas"), 1)
    threading.Timer(0.5, a.keeper_link.mend).start()
    late = threading.Thread(target=b.query, args=["CREATE DATABASE late ON CLUSTER main"])
    late.start()
    insert(a, [1])
    late.join()
    assert a.query("EXISTS DATABASE late") == "1"
    eventually(lambda: ids(b), [1])


def test_cluster_statements_run_once_while_the_connection_keeps_breaking(start):
    a, b = start(2, 1, cuttable=True, session_timeout_s=10).nodes
    done = threading.Event()

    def break_connections():
        while not done.wait(0.05):
            a.keeper_link.cut()
            a.keeper_link.mend()
            done.wait(1.5)

    threading.Thread(target=break_connections).start()
    try:
        for i in range(150):  # a second run of one would fail
            a.query(f"CREATE DATABASE d{i} ON CLUSTER main")
    finally:
        done.set()
    assert b.number("SELECT uniqExact(entry) FROM system.distributed_ddl_queue") == 150


def test_a_cluster_statement_of_unknown_fate_outlasts_an_outage(start):
    (node,) = start(1, 1, cuttable=True, session_timeout_s=30).nodes
    reconfigure(node, "<zookeeper>", "<zookeeper><operation_timeout_ms>300</operation_timeout_ms>")
    eventually(lambda: node.number("SELECT count() > 0 FROM system.zookeeper WHERE path = '/'"), 1)
    node.keeper_link.cut_after(b"CREATE DATABASE once")
    threading.Timer(2, node.keeper_link.mend).start()
    node.query("CREATE DATABASE once ON CLUSTER main")
    assert node.number("SELECT uniqExact(entry) FROM system.distributed_ddl_queue") == 1


def start_ensemble(root):
    servers = [ZooKeeper(root / f"member{i}") for i in range(3)]
    peers = "".join(f"server.{i + 1}=127.0.0.1:{free_port()}:{free_port()}\n" for i in range(3))
    for i, server in enumerate(servers):
        (server.folder / "myid").write_text(str(i + 1))
        with open(server.folder / "zoo.cfg", "a") as config:
            config.write("initLimit=40\nsyncLimit=20\n" + peers)
        server.command[-2] = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
        server.spawn()
    return servers


def leader_of(servers):
    return next((server for server in servers if server.role() == "leader"), None)


def test_no_insert_fails_when_the_leader_of_an_ensemble_is_killed(start, tmp_path):
    cluster = start(1, 2, session_timeout_s=10)
    servers = start_ensemble(tmp_path)
    try:
        eventually(lambda: leader_of(servers) is not None, seconds=60)
        node_xml = "<node><host>127.0.0.1</host><port>{}</port></node>".format
        for node in cluster.nodes:
            members = "".join(node_xml(server.port) for server in servers)
            reconfigure(node, node_xml(cluster.keeper.port), members)
            create(node)
        for row in range(300):
            if row == 100:
                threading.Thread(target=leader_of(servers).end).start()
            insert(cluster.nodes[row % 2], [row], insert_quorum=row % 3)
        settle(cluster.nodes, at_most=10)
        assert [ids(node) for node in cluster.nodes] == [list(range(300))] * 2
    finally:
        for server in servers:
            server.end()


def test_a_root_and_an_identity_keep_the_nodes_apart_and_closed(start):
    cluster = start(1, 2)
    keeper = KazooClient(f"127.0.0.1:{cluster.keeper.port}")
    keeper.start()
    keeper.create("/tenant")
    for node in cluster.nodes:
        private = "<root>/tenant</root><identity>ramet:secret</identity></zookeeper>"
        reconfigure(node, "</zookeeper>", private)
    a, b = cluster.nodes
    a.query(f"CREATE TABLE test.t ON CLUSTER main (id UInt64, value String) ENGINE = {replicated()}"
            " ORDER BY id")
    insert(a, [1])
    eventually(lambda: ids(b), [1])
    assert not keeper.exists("/clickhouse/tables")
    with pytest.raises(NoAuthError):
        keeper.get("/tenant/clickhouse/tables/01/test/t/metadata")
    keeper.stop()
