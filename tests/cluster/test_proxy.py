"""`ramet proxy`: one address for a cluster."""

import gzip
import http.client
import os
import signal
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit.client import Client, eventually
from kit.cluster import server_command
from kit.process import Process, free_port
from steps import refused

pytestmark = pytest.mark.modern

MAIN = {"database": "*main"}
RAMET = server_command("ramet")[0]


@pytest.fixture
def proxied(start):
    """A cluster of three with a plain table on each, the proxy's client, and its process."""
    cluster, port = start(1, 3), free_port()
    cluster.everywhere("CREATE TABLE test.t (id UInt64) ORDER BY id")
    config = f"--config-file={cluster.nodes[0].folder}/config.xml"
    proxy, client = Process([RAMET, "proxy", config, f"--http-port={port}"], cluster.root), Client(port)
    proxy.spawn()
    eventually(lambda: client.query("SELECT 1", **MAIN), "1")
    yield cluster, client, proxy
    proxy.end()


def coordinators(client, **params):
    return {client.query("SELECT hostName()", **MAIN, **params) for _ in range(30)}


def test_requests_and_responses_stream_through_unchanged(proxied):
    cluster, client, proxy = proxied
    assert coordinators(client) == {"s1r1", "s1r2", "s1r3"}
    reply = client.request("SELECT currentDatabase(), {p:String}", database="*main.test", param_p="a&b=%+ é")
    assert reply.body.decode() == "test\ta&b=%+ é\n"
    assert reply.headers["X-Ramet-Proxy"] == f"s1r1:{client.port}"
    packed = client.request("SELECT 7", headers={"Accept-Encoding": "gzip", "X-ClickHouse-Database": "*main"})
    assert gzip.decompress(packed.body) == b"7\n"

    before = proxy.memory_mib("VmHWM")
    piece = (b"1" + b" " * 998 + b"\n") * 1000
    client.query("INSERT INTO test.t FORMAT CSV", iter([piece] * 60), **MAIN)
    assert client.number("SELECT count() FROM clusterAllReplicas(main, test.t)", **MAIN) == 60000
    assert len(client.request("SELECT number FROM numbers(8000000) FORMAT RowBinary", **MAIN).body) == 64e6
    assert proxy.memory_mib("VmHWM") < before + 30

    with socket.create_connection(("127.0.0.1", client.port)) as cut:
        cut.sendall(b"POST /?database=*main&query=INSERT+INTO+test.t+FORMAT+CSV HTTP/1.1\r\n")
        cut.sendall(b"Transfer-Encoding: chunked\r\n\r\n2\r\n5\n\r\n")
        cut.shutdown(socket.SHUT_WR)
        assert b" 200 " not in cut.makefile("rb").readline()
    with pytest.raises(http.client.IncompleteRead):
        client.query("SELECT throwIf(number = 3000000), number FROM numbers(4000000)", **MAIN)
    assert client.number("SELECT count() FROM clusterAllReplicas(main, test.t)", **MAIN) == 60000
    with socket.create_connection(("127.0.0.1", client.port)) as old:
        old.sendall(b"GET /?database=*main&query=SELECT+*+FROM+numbers(300000) HTTP/1.0\r\n\r\n")
        assert old.makefile("rb").read().endswith(b"\n299999\n")

    for params, code in (({"database": "*nowhere"}, 701), ({}, 36), ({**MAIN, "user": "nobody"}, 516)):
        with refused(code):
            client.query("SELECT 1", **params)
    with refused(516, 194):  # the user `default` is for this machine only
        cluster.nodes[0].query("SELECT 1", headers={"X-Ramet-Proxy-Client": "192.0.2.1"})

    (home,) = coordinators(client, session_id="s")
    client.query("CREATE TEMPORARY TABLE kept AS SELECT 5", session_id="s", **MAIN)
    gone = next(node for node in cluster.nodes if node.name != home)
    config = cluster.nodes[0].folder / "config.xml"
    replica = f"<replica><host>127.0.0.1</host><port>{gone.tcp_port}</port></replica>"
    whole = config.read_text()

    def reload(text, logged="reloaded"):
        log = cluster.root / "output.log"
        before = log.read_text().count(logged)
        config.write_text(text)
        proxy.child.send_signal(signal.SIGHUP)
        eventually(lambda: log.read_text().count(logged) > before)

    def homes():
        return [client.query("SELECT hostName()", session_id=i, **MAIN) for i in range(40)]

    for text, logged in (whole.replace(replica, ""), "reloaded"), ("<a>", "config.xml, line 1"):
        reload(text, logged)
        assert coordinators(client) == {"s1r1", "s1r2", "s1r3"} - {gone.name}
        assert client.query("SELECT * FROM kept", session_id="s", **MAIN) == "5"
    before = homes()
    reload(whole)
    assert gone.name in coordinators(client) and homes() == before, "an added server takes no session"

    child = proxy.child
    proxy.end(signal.SIGTERM)
    assert child.returncode == 0
    assert subprocess.run([RAMET, "proxy", "--http-port=0"], capture_output=True).returncode == 2


def test_it_finds_the_live_servers_and_never_resends_a_write(proxied):
    cluster, client, _ = proxied
    nodes = {node.name: node for node in cluster.nodes}

    def kill_during(sql):
        """Returns the server that ran the statement first, its id there, and the future of its outcome."""
        outcome = pool.submit(client.query, sql, **MAIN)
        running = f"SELECT query_id FROM system.processes WHERE query = '{sql}'"

        def busy():
            return [node for node in cluster.nodes if node.process.child and node.query(running)]

        eventually(lambda: len(busy()), 1)
        victim = busy()[0]
        query_id = victim.query(running)
        victim.kill()
        return victim, query_id, outcome

    with ThreadPoolExecutor() as pool:
        victim, query_id, outcome = kill_during("INSERT INTO test.t SELECT sleep(1)")
        with refused(319, saying=f"as query {query_id}:"):
            outcome.result()
        assert coordinators(client) == set(nodes) - {victim.name}
        victim.start()
        assert client.number("SELECT count() FROM clusterAllReplicas(main, test.t)", **MAIN) == 0
        eventually(lambda: coordinators(client), set(nodes))
        victim, _, outcome = kill_during("SELECT sleep(0.7)")
        assert outcome.result() == "0"
        victim.start()

    (home,) = coordinators(client, session_id="s")
    nodes[home].kill()
    client.query("CREATE TEMPORARY TABLE kept AS SELECT 5", session_id="s", **MAIN)
    nodes[home].start()
    eventually(lambda: coordinators(client), set(nodes))
    assert client.query("SELECT * FROM kept", session_id="s", **MAIN) == "5"

    os.kill(nodes[home].process.pid, signal.SIGSTOP)
    assert coordinators(client) == set(nodes) - {home}
    for node in cluster.nodes:
        node.kill()
    connection, trace = http.client.HTTPConnection("127.0.0.1", client.port), uuid.uuid4()
    parent = {"traceparent": f"00-{trace.hex}-00f067aa0ba902b7-01"}
    connection.request("POST", "/?database=*main&query_id=a%0D%0Ab:+c", "SELECT 1", parent)
    reply = connection.getresponse()
    names = ("X-ClickHouse-Exception-Code", "X-ClickHouse-Query-Id", "X-Trace-Id")
    assert [reply.status, *map(reply.getheader, names)] == [503, "279", "a  b: c", str(trace)]
