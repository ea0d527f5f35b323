"""Follows docs/deploying.md, with the page's own files and statements, on machines that are network
namespaces. Inserts and reads go on throughout."""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import subprocess
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import pytest
from kit.client import Client, ServerError, eventually
from kit.cluster import ZooKeeper, server_command
from kit.process import Process

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/deploying.md").read_text()
LOGIN = {"user": "admin", "password": "fourth secret"}
OLD_ROWS, BATCH = 20000, 10


def blocks(heading, language):
    section = re.split(r"\n#+ ", PAGE.split(f"# {heading}\n")[1])[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


class Network:
    """A switch at 10.0.0.10, in a namespace that the calling thread enters for good."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        if ctypes.CDLL(None).unshare(0x40000000):  # CLONE_NEWNET
            pytest.skip("network namespaces cannot be made here")
        self.ip([], "link set lo up", "link add switch type bridge",
                "address add 10.0.0.10/24 dev switch", "link set switch up")

    @staticmethod
    def ip(prefix, *commands):
        subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def run(self, process):
        process.spawn()
        self.stack.callback(process.end)

    def add_machine(self, number):
        """Returns what to put before a command that is to run on it."""
        holder = Process(["unshare", "--net", "sleep", "infinity"], self.folder)
        self.run(holder)
        eventually(lambda: Path(f"/proc/{holder.pid}/comm").read_text(), "sleep\n")
        there = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self.ip([], f"link add port{number} type veth peer name eth0 netns {holder.pid}",
                f"link set port{number} master switch up")
        self.ip(there, "link set lo up", f"address add 10.0.0.{number}/24 dev eth0", "link set eth0 up")
        return there


class Server(Client):
    def __init__(self, network, number, shard, cluster_xml):
        super().__init__(8123, f"10.0.0.{number}")
        self.folder = network.folder / f"db{number}"
        _, users, host = blocks("The first shard", "xml")
        config = (ROOT / "conf/installed/config.xml").read_text()
        self.write("config.xml", config.replace("/var/lib/ramet", f"{self.folder}/data"))
        shutil.copy(ROOT / "conf/single/users.xml", self.folder)
        self.write("users.d/admin.xml", users)
        host = host.replace("db1", f"db{number}").replace("10.0.0.1", self.host)
        self.write("config.d/host.xml", host.replace("<shard>1", f"<shard>{shard}"))
        self.write("config.d/cluster.xml", cluster_xml)
        command = [*network.add_machine(number), *server_command("ramet"), "--config-file=config.xml"]
        self.process = Process(command, self.folder)
        network.run(self.process)
        self.wait()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def request(self, sql, data=None, **params):
        return super().request(sql, data, **LOGIN, **params)

    def wait(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        eventually(lambda: direct.open(f"http://{self.host}:8123/replicas_status").read(), b"Ok.\n")
        self.forget_connections()


def follow(servers, script, instead=None):
    """Runs each statement on the server that the comment above it names."""
    for name, statements in re.findall(r"-- on (.*)\n((?:(?!\s*--).*\n)+)", script):
        for statement in statements.split(";")[:-1]:
            (instead or servers[int(name[2:]) - 1]).query(statement)


class Load:
    """A client that turns to the next server when one fails."""

    def __init__(self, servers):
        self.servers, self.rows, self.reads_are_exact = servers, OLD_ROWS, False
        self.ending, self.running = threading.Event(), None

    def ask(self, sql, **settings):
        first = self.rows // BATCH
        for turn in range(first, first + 20):
            try:
                return self.servers[turn % len(self.servers)].query(sql, **settings)
            except (ServerError, OSError, HTTPException) as error:
                failure = error
        raise failure

    def run(self):
        while not self.ending.wait(0.02):
            values = ",".join(f"('2025-02-01', {self.rows + i})" for i in range(BATCH))
            self.ask(f"INSERT INTO all_events VALUES {values}", distributed_foreground_insert=1)
            self.rows += BATCH
            is_exact = self.reads_are_exact
            seen = self.ask("SELECT count() FROM all_events", select_sequential_consistency=1)
            assert int(seen) == self.rows or not is_exact


def deploy(stack, folder):
    network = Network(stack, folder)
    keeper = ZooKeeper(folder / "zk1")
    settings = keeper.folder / "zoo.cfg"
    settings.write_text(re.sub(r"clientPortAddress.*\n.*", "clientPort=2181", settings.read_text()))
    keeper.port = 2181
    stack.callback(keeper.end)
    keeper.start()

    xml, [create] = blocks("The first shard", "xml")[0], blocks("The first shard", "sql")
    servers = [Server(network, number, 1, xml) for number in (1, 2)]
    follow(servers, create)
    servers[0].query(f"INSERT INTO all_events SELECT '2025-01-01', number FROM numbers({OLD_ROWS})")
    load = Load(servers[:])
    with ThreadPoolExecutor() as thread:
        load.running = thread.submit(load.run)
        try:
            grow(network, servers, xml, create)
            restart_each(servers, load)
        finally:
            load.ending.set()
    load.running.result()
    check(servers, load.rows)


def grow(network, servers, xml, create):
    xml = xml.replace("</shard>", blocks("Adding a replica", "xml")[0] + "</shard>")
    servers.append(Server(network, 3, 1, xml))
    follow(servers, create, instead=servers[2])
    follow(servers, blocks("Adding a replica", "sql")[0])
    assert servers[2].number("SELECT count() FROM events") >= OLD_ROWS
    for server in servers:
        server.write("config.d/cluster.xml", xml)
    eventually(lambda: servers[0].number("SELECT count() FROM clusterAllReplicas(main)"), 3)

    xml = xml.replace("</main>", blocks("Adding a shard", "xml")[0] + "</main>")
    servers += [Server(network, number, 2, xml) for number in (4, 5)]
    follow(servers, create, instead=servers[3])
    for server in servers:
        server.write("config.d/cluster.xml", xml)
    eventually(lambda: servers[0].number("SELECT count() FROM system.clusters"), 5)
    follow(servers, blocks("Adding a shard", "sql")[0])
    for month in "202501", "202502":
        follow(servers, "".join(blocks("Moving rows to it", "sql")).replace("202501", month))
    assert servers[4].number("SELECT count() FROM events") > OLD_ROWS * 0.45


def restart_each(servers, load):
    load.servers, load.reads_are_exact = servers, True
    for server in servers:
        before = load.rows
        server.process.end(signal.SIGTERM)
        eventually(lambda: load.rows > before + 2 * BATCH or load.running.done())
        server.process.spawn()
        server.wait()
        follow(servers, blocks("Restarting one by one", "sql")[0], instead=server)


def check(servers, rows):
    for server in servers:
        server.query("SYSTEM SYNC REPLICA events")
    for server in servers:
        assert server.rows("SELECT count(), uniqExact(id) FROM all_events") == [[str(rows)] * 2]
        assert server.query("SELECT message FROM system.findings") == ""
        assert server.query("SELECT message FROM system.warnings") == ""
    checked = servers[0].query("CHECK TABLE all_events FORMAT TSKV")
    assert re.findall(r"misplaced_rows=(\d+)", checked) == ["0", "0"]


def test_the_steps_of_the_page_work(tmp_path):
    if os.geteuid():
        pytest.skip("only root can make network namespaces")

    def in_own_thread():
        with contextlib.ExitStack() as stack:
            deploy(stack, tmp_path)

    with ThreadPoolExecutor() as thread:
        thread.submit(in_own_thread).result()
