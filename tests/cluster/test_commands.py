"""`ramet server`, `ramet client` and `ramet cluster`, the files of conf/, and the demo."""

import contextlib
import os
import pty
import random
import re
import select
import shutil
import subprocess
from pathlib import Path

import clickhouse_driver
import pytest
from kit.client import Client, eventually
from kit.cluster import ZooKeeper, server_command
from kit.process import Process, free_port
from steps import create, insert, logged, merged, refused, settle

ROOT = Path(__file__).resolve().parents[2]
RAMET = server_command("ramet")[0]
TABLE = "CREATE TABLE test.t (id UInt64, value String DEFAULT 'none') ENGINE = MergeTree ORDER BY id"


def run(*arguments, given=""):
    words = [RAMET, *map(str, arguments)]
    return subprocess.run(words, input=given, capture_output=True, text=True, timeout=120)


def test_the_client_runs_a_script_until_its_first_error(start):
    node = start(keeper=False).nodes[0]
    script = f"""{TABLE}; USE test; -- a comment; with a semicolon
        INSERT INTO t VALUES (1, 'a;b');
        INSERT INTO t FORMAT CSV\n2,c\n
        SELECT * FROM t ORDER BY id; SELECT nope; SELECT 'not reached'"""
    done = run("client", "--port", node.tcp_port, given=script)
    assert (done.stdout, done.returncode) == ("1\ta;b\n2\tc\n", 47)
    assert "nope" in done.stderr


def test_the_client_inserts_its_input_with_defaults_or_not_at_all(start):
    node = start(keeper=False).nodes[0]
    node.query(TABLE)
    words = ("client", "--port", node.tcp_port, "-q", "INSERT INTO test.t FORMAT JSONEachRow")
    assert run(*words, given='{"id": 1}\n{"id": 2, "value": "x"}\n').returncode == 0
    assert "row 2" in run(*words, given='{"id": 3}\n{"id": "four"}\n').stderr
    assert node.query("SELECT * FROM test.t ORDER BY id") == "1\tnone\n2\tx"


def test_at_the_prompt_ctrl_c_abandons_the_statement_but_not_the_session(start, tmp_path):
    node = start(keeper=False).nodes[0]
    keyboard, terminal = pty.openpty()
    words = ["setsid", "--ctty", RAMET, "client", "--port", str(node.tcp_port)]
    environment = {**os.environ, "HOME": str(tmp_path)}
    client = subprocess.Popen(words, stdin=terminal, stdout=terminal, env=environment)

    def press(keys, until):
        os.write(keyboard, keys)
        shown = b""
        while until not in shown:
            assert select.select([keyboard], [], [], 20)[0], shown
            shown += os.read(keyboard, 4096)
        # A signal that comes before the next read would wait for a key.
        eventually(lambda: Path(f"/proc/{client.pid}/stat").read_text().split()[2], "S")

    try:
        press(b"", b":) ")
        press(b"SELECT nonsense\n", b":-] ")
        press(b"\x03", b":) ")
        press(b"SELECT 6 * 7;\n", b"42")
    finally:
        client.kill()
        client.wait()


def test_a_secure_cluster_is_refused_only_when_it_is_used(start):
    host = f"<host>127.0.0.1</host><port>{free_port()}</port><secure>1</secure>"
    node = start(keeper=False, extra=f"<remote_servers><c><node>{host}</node></c></remote_servers>").nodes[0]
    with refused(48, saying="<secure>"):
        node.query("SELECT * FROM cluster(c, system.one)")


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
