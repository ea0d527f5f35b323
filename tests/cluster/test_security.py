"""TLS, what servers prove to each other, secrets, and what a stranger or a web page can reach."""

import contextlib
import http.client
import re
import ssl
import subprocess

import clickhouse_driver
import pytest
from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError
from kit.client import eventually
from kit.cluster import Cluster, server_command
from kit.process import free_port
from steps import create, ids, insert, queue, refused

ANN = {"user": "ann", "password": "open sesame"}


def edit(node, *changes):
    path = node.folder / "config.xml"
    text = path.read_text()
    for old, new in changes:
        text = re.sub(old, new, text)
    path.write_text(text)


def certify(folder, name):
    """A certificate for 127.0.0.1 that is its own authority."""
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2".split()
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"]
    subprocess.run(["openssl", *words, *names, *files], check=True, capture_output=True)
    return folder / f"{name}.crt"


@pytest.fixture
def secured(tmp_path):
    """Two replicas whose servers speak only TLS to each other, and ask for certificates."""
    ours = certify(tmp_path, "ours")
    files = f"""<certificateFile>{ours}</certificateFile><caConfig>{ours}</caConfig>
        <privateKeyFile>{ours.with_suffix('.key')}</privateKeyFile>"""
    cluster = Cluster(1, 2, extra=f"<openSSL><server>{files}</server><client>{files}</client></openSSL>")
    for node in cluster.nodes:
        node.https_port = free_port()
        edit(
            node,
            ("tcp_port>", "tcp_port_secure>"),
            ("interserver_http_port>", "interserver_https_port>"),
            ("</port></replica>", "</port><secure>1</secure></replica>"),
            ("<timezone>", f"<https_port>{node.https_port}</https_port><timezone>"),
        )
    with cluster:
        cluster.nodes[0].query("CREATE DATABASE test ON CLUSTER main")
        yield cluster, ours


def test_clients_speak_tls_and_verify_the_server(secured, tmp_path):
    cluster, ours = secured
    node = cluster.nodes[0]
    trust = ssl.create_default_context(cafile=ours)
    web = http.client.HTTPSConnection("127.0.0.1", node.https_port, context=trust)
    for body, answer in ((f"SELECT length('{'x' * 200_000}')", 7), ("SELECT * FROM numbers(1e6)", 6888890)):
        web.request("POST", "/", body)
        assert len(web.getresponse().read()) == answer
    with clickhouse_driver.Client("127.0.0.1", node.tcp_port, secure=True, ca_certs=str(ours)) as driver:
        assert driver.execute("SELECT 1") == [(1,)]

    def client(*options):
        words = [server_command("ramet")[0], "client", f"--port={node.tcp_port}", "-q", "SELECT 6 * 7"]
        words += options
        done = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)
        return done.stdout + done.stderr

    assert client("-s", "-h", "127.0.0.1", "--ca-file", ours) == "42\n"
    assert client("-s", "-h", "127.0.0.1", "--accept-invalid-certificate") == "42\n"
    assert "hostname mismatch" in client("-s", "-h", "localhost", "--ca-file", ours)
    assert "not trusted" in client("-s", "-h", "127.0.0.1")
    assert "--secure" in client("-h", "127.0.0.1")


def test_parts_and_queries_travel_over_tls_only_to_a_trusted_server(secured, tmp_path):
    cluster, _ = secured
    first, second = cluster.nodes
    for node in cluster.nodes:
        create(node)
    first.query("INSERT INTO test.t SELECT number, hex(cityHash64(number)) FROM numbers(200000)")
    insert(first, [200_000])
    eventually(lambda: len(ids(second)), 200_001)
    assert first.number("SELECT count() FROM clusterAllReplicas(main, test.t)") == 400_002
    remote = f"SELECT hostName() FROM remoteSecure('127.0.0.1:{second.tcp_port}', system.one)"
    assert first.query(remote) == "s1r2"

    certify(tmp_path, "theirs")
    second.stop()
    edit(second, (r"(<server><certificateFile>[^<]*)ours", r"\1theirs"))
    edit(second, (r"ours(\.key\S*</server>)", r"theirs\1"))
    second.start()
    with refused(saying="not trusted"):
        first.query(remote)
    insert(second, [200_001])
    eventually(lambda: "not trusted" in str(queue(first, "last_exception, postpone_reason")))


def test_a_replica_with_other_credentials_gets_no_parts():
    login = """<interserver_http_credentials>
        <user>u</user><password>right</password></interserver_http_credentials>"""
    cluster = Cluster(1, 2, extra=login)
    edit(cluster.nodes[1], ("right", "wrong"))
    with cluster:
        cluster.everywhere("CREATE DATABASE test")
        for node in cluster.nodes:
            create(node)
        insert(cluster.nodes[0], [1])
        eventually(lambda: "credentials" in str(queue(cluster.nodes[1], "last_exception, postpone_reason")))
        assert ids(cluster.nodes[1]) == []


@pytest.fixture(params=["", "<secret>between us</secret>"], ids=["the cluster's login", "a secret"])
def sharded(request):
    cluster = Cluster(2, 1)
    for node in cluster.nodes:
        edit(node, ("<main>", "<main>" + request.param))
    with cluster:
        node = cluster.nodes[0]
        for sql in (
            "CREATE DATABASE test ON CLUSTER main",
            "CREATE TABLE test.t ON CLUSTER main (id UInt8, pay UInt32) ORDER BY id",
            "CREATE TABLE test.d ON CLUSTER main AS test.t ENGINE = Distributed(main, test, t, id)",
            "CREATE VIEW test.v ON CLUSTER main AS SELECT id FROM test.t",
            "CREATE TABLE test.n ON CLUSTER main (id UInt8) ENGINE = Memory AS SELECT * FROM numbers(10)",
            "CREATE TABLE test.dn ON CLUSTER main AS test.n ENGINE = Distributed(main, test, n)",
            "INSERT INTO test.d SETTINGS distributed_foreground_insert = 1 SELECT number, 1 FROM numbers(10)",
            "CREATE ROLE staff ON CLUSTER main",
            "CREATE USER ann ON CLUSTER main IDENTIFIED BY 'open sesame'",
            "ALTER USER ann ON CLUSTER main SETTINGS prefer_localhost_replica = 0",
            "GRANT ON CLUSTER main staff TO ann",
            "GRANT ON CLUSTER main SELECT ON test.*, REMOTE, CLUSTER ON *.*, INSERT ON test.d TO staff",
            "REVOKE ON CLUSTER main SELECT(pay) ON test.t FROM staff",
            "CREATE ROW POLICY low ON CLUSTER main ON test.t USING id < 4 TO staff",
        ):
            node.query(sql)
        yield cluster, bool(request.param)


def test_shards_show_a_user_no_more_than_their_own_server_would(sharded):
    cluster, has_secret = sharded
    node = cluster.nodes[1]
    for sql in (
        "SELECT sum(id) FROM test.d",
        "SELECT sum(id) FROM cluster(main, test.t)",
        "SELECT sum(id) FROM test.dn WHERE id IN (SELECT id FROM test.t)",
        "SELECT sum(n.id) FROM test.dn AS n JOIN test.t USING id",
    ):
        assert node.query(sql, **ANN) == "6", sql
    assert node.number("SELECT max(id) FROM test.dn WHERE id IN test.v", **ANN) == 3
    for sql in (
        "SELECT sum(pay) FROM test.d",
        "SELECT sum(pay) FROM cluster(main, test.t)",
        "SELECT * FROM cluster(main, view(SELECT pay FROM test.t))",
        f"SELECT pay FROM remote('127.0.0.1:{cluster.nodes[0].tcp_port}', test.t)",
        "SELECT query FROM cluster(main, system.query_log)",
        "INSERT INTO test.d SETTINGS distributed_foreground_insert = 1 VALUES (1, 1)",
        "INSERT INTO FUNCTION cluster(main, test.t, id) (id) VALUES (1)",
    ):
        with refused(497, 47):  # The latter when the shard has not even named the column.
            node.query(sql, **ANN)
    assert "pay" not in node.query("SELECT name FROM system.columns WHERE table = 't'", **ANN)
    node.query("GRANT ON CLUSTER main CREATE TABLE, INSERT ON test.copy TO ann")
    with refused(497, saying="row policy"):
        node.query("CREATE TABLE test.copy ON CLUSTER main ENGINE = Memory AS SELECT id FROM test.t", **ANN)
    if not has_secret:
        with refused(497):
            node.query("SELECT max(id) FROM cluster(main, test.v)", **ANN)
        return
    node.query("SET DEFAULT ROLE NONE TO ann ON CLUSTER main")
    assert node.query("SELECT max(id) FROM cluster(main, test.v)", role="staff", **ANN) == "3"
    cluster.everywhere("SYSTEM FLUSH LOGS")
    fragments = "system.query_log WHERE initial_user = 'ann' AND NOT is_initial_query AND query LIKE 'SEL%'"
    assert cluster.nodes[0].query(f"SELECT DISTINCT user FROM {fragments}") == "ann"
    edit(node, ("between us", "a guess"))
    node.query("SYSTEM RELOAD CONFIG")
    with refused(516):
        node.query("SELECT count() FROM test.d")


def test_shards_do_not_fill_a_merge_table_from_tables_that_its_reader_may_not_see(sharded):
    cluster, has_secret = sharded
    node = cluster.nodes[1]
    for sql in (
        "CREATE TABLE default.hidden ON CLUSTER main ENGINE = Memory AS SELECT toUInt8(7) AS id",
        "CREATE TABLE test.m ON CLUSTER main AS default.hidden ENGINE = Merge(default, 'hidden')",
        "CREATE TABLE test.dm ON CLUSTER main AS test.m ENGINE = Distributed(main, test, m)",
    ):
        node.query(sql)
    assert node.number("SELECT sum(id) FROM test.dm") == 14
    assert node.number("SELECT count() FROM test.dn WHERE id IN (SELECT id FROM test.m)", **ANN) == 0
    if has_secret:
        assert node.number("SELECT sum(id) FROM test.dm", **ANN) == 0
    else:
        with refused(497, saying="Merge table"):
            node.query("SELECT sum(id) FROM test.dm", **ANN)


def test_a_password_is_found_nowhere():
    cluster = Cluster(1, 2)
    for node in cluster.nodes:
        edit(node, ("warning", "debug"))
    with cluster:
        node, seen = cluster.nodes[0], []
        remote = f"remote('127.0.0.1:{cluster.nodes[1].tcp_port}', system.one, 'ann', 'hunter2')"
        node.query("CREATE USER ann ON CLUSTER main IDENTIFIED WITH plaintext_password BY 'hunter1'")
        node.query("ALTER USER ann ON CLUSTER main IDENTIFIED BY {p:String}", param_p="hunter2")
        assert node.query(f"SELECT count() FROM {remote}") == "1"
        assert node.query("SELECT 1", user="ann", password="hunter2") == "1"
        with refused(516):
            node.query("SELECT 1", user="ann", password="hunter3")
        node.query("CREATE TABLE r (a UInt8) ENGINE = ReplicatedMergeTree('/r', 'a') ORDER BY a")
        node.query(f"ALTER TABLE r DELETE WHERE a IN (SELECT * FROM {remote})")
        stored = [path.read_bytes() for path in cluster.root.rglob("*") if path.is_file()]
        node.query(f"CREATE VIEW v AS SELECT * FROM {remote}")
        node.query(f"CREATE TABLE p AS {remote}")
        node.query(f"CREATE MATERIALIZED VIEW q REFRESH EVERY 1 DAY APPEND TO r AS SELECT 1 a FROM {remote}")
        for sql in (
            "CREATE USER b IDENTIFIED 'hunter3'",
            "CREATE USER b IDENTIFIED BY hunter3",
            "CREATE USER b IDENTIFED BY 'hunter3",
            "CREATE USER b IDENTIFIED WITH sha256_hash BY 'hunter3'",
            f"CREATE VIEW w ON CLUSTER main AS SELECT * FROM {remote}",
            f"ALTER TABLE r ON CLUSTER main DELETE WHERE a IN (SELECT * FROM {remote})",
            f"SELECT nope FROM cluster(main, {remote})",
            f"SELECT {remote}",
            "CREATE TABLE m (a Int8) ENGINE = MySQL('127.0.0.1:1', 'd', 't', 'u', 'hunter3')",
            "CREATE TABLE k (a Int8) ENGINE = Kafka SETTINGS kafka_sasl_password = 'hunter3'",
        ):
            with pytest.raises(Exception) as refusal:
                node.query(sql)
            seen.append(str(refusal.value))
        for host in cluster.nodes:
            host.query("SYSTEM FLUSH LOGS")
            for table in set(host.query("SHOW TABLES FROM system").split()) - {"numbers", "zookeeper"}:
                seen.append(host.query(f"SELECT * FROM system.{table} LIMIT 100000"))
            seen.append((host.folder / "output.log").read_text())
        seen.append(node.query("SHOW ACCESS"))
        for name in "vpq":
            seen += [node.query(f"SHOW CREATE {name}"), node.query(f"EXPLAIN SELECT * FROM {name}")]
        keeper = KazooClient(f"127.0.0.1:{cluster.keeper.port}")
        keeper.start()
        paths = ["/clickhouse", "/r"]
        for path in paths:
            with contextlib.suppress(NoNodeError):
                stored.append(keeper.get(path)[0] or b"")
                paths += [f"{path}/{name}" for name in keeper.get_children(path)]
        keeper.stop()
    assert [line for text in seen for line in text.splitlines() if "hunter" in line] == []
    assert not any(b"hunter" in content for content in stored)


def test_a_page_of_another_site_runs_nothing(start):
    allowed = "<http_allowed_origins><origin>https://ui.example</origin></http_allowed_origins>"
    node = start(keeper=False, extra=allowed).nodes[0]
    node.query("CREATE USER ann IDENTIFIED BY 'open sesame'")
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Referer": f"http://127.0.0.1:{node.port}.other.example/"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "other.example"},
    ):
        with refused(497):
            node.query("DROP DATABASE test", headers=headers)
    node.query("CREATE USER anyone IDENTIFIED WITH no_password")
    with refused(497):
        node.query("SELECT 1", headers={"Host": "other.example"}, user="anyone", password="made up")
    own = f"http://127.0.0.1:{node.port}"
    for headers in ({"Origin": own}, {"Sec-Fetch-Site": "none"}, {"Host": "localhost:1"}):
        assert node.query("EXISTS DATABASE test", headers=headers) == "1"
    assert node.query("SELECT 1", headers={"Host": "behind.a.proxy"}, **ANN) == "1"
    reply = node.request("SELECT 1", headers={"Origin": "https://ui.example"})
    assert reply.headers["Access-Control-Allow-Origin"] == "https://ui.example"


def test_each_port_that_needs_no_password_is_warned_of():
    cluster = Cluster(keeper=False)
    node = cluster.nodes[0]
    edit(node, ("<listen_host>127.0.0.1", "<listen_host>0.0.0.0"))
    with cluster:
        assert node.query("SELECT * FROM system.warnings") == ""
        node.query("CREATE USER far HOST IP '192.0.2.0/24'")  # These addresses are never in use.
        node.stop()
        node.start()
        for shown in (node.query("SELECT * FROM system.warnings"), (node.folder / "output.log").read_text()):
            assert re.findall(r"Port (\d+).*password: far", shown) == [str(node.port), str(node.tcp_port)]
        node.query("ALTER USER far IDENTIFIED BY 'x'")
        assert node.query("SELECT * FROM system.warnings") == ""
