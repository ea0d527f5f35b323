"""Runs each SQL example of the README and docs/ through `ramet client`, page by page and in order.

The hosts that a page names become servers of this test. test_deploying.py runs the steps of
docs/deploying.md, which each name their machine.
"""

import contextlib
import re
import subprocess
from pathlib import Path

import pytest
from kit.cluster import Cluster, server_command
from kit.kafka import Kafka
from kit.postgres import Postgres

pytestmark = pytest.mark.modern

ROOT = Path(__file__).resolve().parent.parent.parent
EXAMPLE = re.compile(r"^```sql\n(?!-- on )(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {page.stem: found for page in PAGES if (found := EXAMPLE.findall(page.read_text()))}

EVENTS = """CREATE TABLE events ON CLUSTER main (day Date, id UInt64)
    ENGINE = ReplicatedMergeTree ORDER BY id;"""
# What a page takes for granted.
GIVEN = {
    "altering": """CREATE TABLE t (day Date, id UInt64, price UInt32) PARTITION BY toYYYYMM(day) ORDER BY id;
        CREATE TABLE offers (id UInt64) ORDER BY id""",
    "backup": "CREATE DATABASE shop; CREATE TABLE shop.orders ORDER BY id AS SELECT 1 AS id",
    "connecting": "CREATE TABLE t (id UInt8) ORDER BY id; SELECT 1 AS id INTO OUTFILE 'logs/a.jsonl.zst'",
    "deploying": EVENTS,
    "distributed": EVENTS,
    "formats": """INSERT INTO FUNCTION file('trips.csv', CSVWithNames) SELECT 1 AS id, 'a' AS place;
        INSERT INTO FUNCTION file('logs/2024-01/a/b.jsonl.gz') SELECT 1 AS id""",
    "kafka": "CREATE TABLE events_all (id UInt64, owner UInt64, received DateTime) ORDER BY id",
    "merge-policies": EVENTS,
    "parallel-replicas": """CREATE TABLE hits ON CLUSTER main (url String)
        ENGINE = ReplicatedMergeTree ORDER BY url""",
    "tracing": "SYSTEM FLUSH LOGS ON CLUSTER main",
    "views": """CREATE TABLE raw (t DateTime, bytes UInt64) ORDER BY t;
        CREATE TABLE daily (day Date, bytes UInt64) ENGINE = SummingMergeTree ORDER BY day;
        CREATE TABLE posts (owner UInt64) ENGINE = ReplacingMergeTree ORDER BY owner;
        CREATE TABLE events_all AS posts; CREATE TABLE by_owner_all AS posts""",
}
# Cures for a fault that these servers do not have, with what they say to that.
REFUSED = {"SYSTEM RESTORE REPLICA": "needs no restoring", "SYSTEM DROP REPLICA": "No ON CLUSTER statement"}
BLOG = """CREATE TABLE posts (id bigint PRIMARY KEY, owner bigint NOT NULL, body text NOT NULL);
    ALTER TABLE posts REPLICA IDENTITY FULL; CREATE SCHEMA sales;
    CREATE TABLE sales.orders (id bigint PRIMARY KEY, customer bigint NOT NULL);
    ALTER TABLE sales.orders REPLICA IDENTITY FULL;
    CREATE TABLE sales.customers (id bigint PRIMARY KEY, name text);
    CREATE TABLE sales.refunds (id bigint PRIMARY KEY);"""
MORE = """<clickhouse>
    <storage_configuration><disks><slow><path>{}/slow/</path></slow></disks><policies>
    <tiered><volumes><hot><disk>default</disk></hot><cold><disk>slow</disk></cold>
    </volumes></tiered></policies></storage_configuration></clickhouse>"""


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(1, 2)
    for node in cluster.nodes:
        (node.folder / "config.d").mkdir()
        (node.folder / "config.d/more.xml").write_text(MORE.format(node.folder))
    with cluster:
        yield cluster


def localise(sql, cluster, sources):
    """Points the example at this test's servers, and makes sure that it names no other."""
    own = f"'127.0.0.1:{cluster.nodes[1].tcp_port}', default.events, 'default', ''"
    sql = re.sub(r"'(db\{1..3}|old):9000', default.events, 'user', 'password'", own, sql)
    if "postgres" in sources:
        there = f"'127.0.0.1:{sources['postgres'].port}', 'postgres'"
        sql = re.sub(r"'db.example.com:5432', '\w+'", there, sql).replace("'user'", "'postgres'")
    if "kafka" in sources:
        sql = sql.replace("kafka1:9092,kafka2:9092", sources["kafka"].brokers)
    hosts = re.findall(r"(?:remote\w*\(|postgresql\(|broker_list = )'([^']*)'", sql, re.IGNORECASE)
    assert all(re.fullmatch(r"127\.0\.0\.1:\d+", host) for host in hosts), hosts
    return sql


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_a_page_run(cluster, page, tmp_path):
    node = cluster.nodes[0]
    (tmp_path / "logs").mkdir()

    def run(sql):
        command = [server_command("ramet")[0], "client", "--host=127.0.0.1", f"--port={node.tcp_port}"]
        return subprocess.run(command, input=sql, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    with contextlib.ExitStack() as stack:
        sources = {}
        if page == "postgresql":
            sources["postgres"] = stack.enter_context(Postgres(fsync="off"))
            sources["postgres"].query(BLOG)
        if page == "kafka":
            sources["kafka"] = stack.enter_context(Kafka())
        stack.callback(clear, cluster)
        for example in filter(None, [GIVEN.get(page), *EXAMPLES[page]]):
            done = run(localise(example, cluster, sources))
            refusal = next((said for start, said in REFUSED.items() if example.startswith(start)), None)
            assert refusal in done.stderr if refusal else done.returncode == 0, f"{example}\n{done.stderr}"


def clear(cluster):
    for node in cluster.nodes:
        node.query("DROP DATABASE IF EXISTS shop")
        for table in node.query("SHOW TABLES").split():
            kind = "DICTIONARY" if node.number(f"EXISTS DICTIONARY {table}") else "TABLE"
            node.query(f"DROP {kind} {table}")
