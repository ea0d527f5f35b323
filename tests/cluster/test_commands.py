"""`ramet server` and `ramet cluster`, the files of conf/, and the demo."""

import contextlib
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import clickhouse_driver
import pytest
from kit.client import Client, eventually
from kit.cluster import ZooKeeper, server_command
from kit.process import Process, free_port
from steps import create, insert, logged, merged, settle

ROOT = Path(__file__).resolve().parents[2]
RAMET = server_command("ramet")[0]
TABLE = "CREATE TABLE test.t (id UInt64, value String DEFAULT 'none') ENGINE = MergeTree ORDER BY id"


def run(*arguments, given=""):
    words = [RAMET, *map(str, arguments)]
    return subprocess.run(words, input=given, capture_output=True, text=True, timeout=120)


def test_a_driver_speaks_the_native_protocol(start):
    node = start(keeper=False).nodes[0]
    client = clickhouse_driver.Client("127.0.0.1", node.tcp_port, settings={"max_threads": 1})
    client.execute(TABLE)
    client.execute("INSERT INTO test.t VALUES", [(1, "a"), (2, "b")])
    with pytest.raises(clickhouse_driver.errors.ServerException) as caught:
        client.execute("INSERT INTO test.missing VALUES", [(1,)])
    assert caught.value.code == 60
    assert client.execute("SELECT * FROM test.t ORDER BY id") == [(1, "a"), (2, "b")]


def test_a_server_that_cannot_start_says_why(start, tmp_path):
    node = start(keeper=False).nodes[0]
    assert "Another server is running" in run("server", "-C", node.folder / "config.xml").stderr
    (tmp_path / "bad.xml").write_text("<clickhouse>\n<path></clickhouse>")
    assert "bad.xml, line 2" in run("server", "-C", tmp_path / "bad.xml").stderr


def test_a_local_cluster_keeps_its_data_between_runs(tmp_path):
    offset = 3000 + random.SystemRandom().randrange(100) * 20
    where, client = ("--dir", tmp_path), ("client", "--port", 9000 + offset, "-q")
    try:
        up = run("cluster", "up", "--shards", 1, "--replicas", 2, "--port-offset", offset, *where)
        assert up.returncode == 0, up.stderr
        run(*client, "CREATE TABLE t ON CLUSTER main (x UInt8) ENGINE = ReplicatedMergeTree ORDER BY x")
        run(*client, "INSERT INTO t VALUES (7)")
        run("cluster", "down", *where)
        assert run("cluster", "status", *where).stdout.count("stopped") == 3
        assert "holds a cluster of 1 shards" in run("cluster", "up", "--shards", 2, *where).stderr
        assert run("cluster", "up", *where).stdout.count("running") == 3
        assert run(*client, "SELECT x FROM t").stdout == "7\n"
    finally:
        run("cluster", "down", *where)


@pytest.fixture
def from_conf(tmp_path):
    """Starts a file of conf/ as it is, but on free ports."""
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    ports = {}
    with contextlib.ExitStack() as running:

        def start_server(name, keeper_port=0):
            ports["2181"] = keeper_port
            for file in (ROOT / "conf").rglob("*.xml"):
                text = re.sub(
                    r"(?<=port>)\d+", lambda old: str(ports.setdefault(old[0], free_port())), file.read_text()
                )
                (tmp_path / file.relative_to(ROOT)).write_text(text)
            path = tmp_path / "conf" / name
            process = Process([RAMET, "server", f"--config-file={path}"], tmp_path)
            process.spawn()
            running.callback(process.end)
            node = Client(int(re.search(r"<http_port>(\d+)", path.read_text())[1]))
            eventually(lambda: node.query("CREATE DATABASE test"), "")
            return node

        yield start_server


def test_the_configuration_for_one_server_works(from_conf):
    node = from_conf("single/config.xml")
    node.query(TABLE)
    insert(node, [1])
    assert logged(node, "NewPart") == ["all_1_1_0"]


def test_in_the_cluster_configuration_one_replica_merges_and_the_other_downloads(from_conf, tmp_path):
    keeper = ZooKeeper(tmp_path / "zookeeper")
    try:
        keeper.start()
        nodes = [from_conf(f"cluster/{name}.xml", keeper.port) for name in ("merger", "downloader")]
        for node in nodes:
            create(node)
        insert(nodes[1], range(30))
        settle(nodes, at_most=10)
        assert logged(nodes[0], "MergeParts") and not logged(nodes[1], "MergeParts")
        assert merged(logged(nodes[1], "DownloadPart"))
    finally:
        keeper.end()


def test_the_demo_runs_to_its_end():
    done = subprocess.run(
        ROOT / "docs/demo.sh", env={**os.environ, "RAMET": RAMET}, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stderr
    assert "No active replica may merge" in done.stdout and "ramet cluster up" in done.stdout
