"""/metrics, /replicas_status, the alert rules and the system tables behind them."""

import base64
import re
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from kit.client import eventually
from kit.process import free_port
from steps import create, insert, refused

ALERTS = Path(__file__).resolve().parents[2] / "conf/alerts.yml"


def get(port, path, login=None):
    headers = {"Authorization": "Basic " + base64.b64encode(login).decode()} if login else {}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def samples(port, path="/metrics"):
    status, text = get(port, path)
    assert status == 200, text
    return {name: float(value) for name, value in re.findall(r"(?m)^(\w+) (\S+)$", text)}


def promtool(*arguments, text=None):
    done = subprocess.run(["promtool", *arguments], input=text, text=True, capture_output=True)
    return done.returncode, done.stdout + done.stderr


def test_the_metrics_and_the_status_follow_a_replica(start):
    cluster = start(1, 2)
    first, second = cluster.nodes
    create(first)
    create(second, "min_relative_delay_to_close = 1")
    assert get(second.port, "/replicas_status") == (200, "Ok.\n")
    assert "test.t:\tAbsolute delay: 0." in get(second.port, "/replicas_status?verbose=1")[1]

    before = samples(first.port)
    second.query("SYSTEM STOP FETCHES")
    insert(first, [1, 2])
    with refused(60):
        first.query("SELECT * FROM missing")
    after = samples(first.port)
    name = "ClickHouseProfileEvents_InsertQuery"
    assert after[name] - before[name] == 2
    assert after["ClickHouseErrorMetric_UNKNOWN_TABLE"] == 1
    assert after["ClickHouseMetrics_LeaderReplica"] == after["ClickHouseMetrics_ZooKeeperSession"] == 1
    assert after["ClickHouseMetrics_HTTPConnection"] >= 1
    assert after["ClickHouseAsyncMetrics_MemoryResident"] > 1e6
    rows = "SELECT value FROM system.asynchronous_metrics WHERE metric = '{}'"
    assert second.number(rows.format("TotalRowsOfMergeTreeTables")) == 0
    assert first.number("SELECT value FROM system.metrics WHERE metric = 'Query'") == 1
    errors = "SELECT code, value, last_error_message LIKE '%missing%' FROM system.errors"
    assert first.rows(errors + " WHERE name = 'UNKNOWN_TABLE'") == [["60", "1", "1"]]
    connection = "SELECT host, port, is_expired FROM system.zookeeper_connection"
    assert first.rows(connection) == [["127.0.0.1", str(cluster.keeper.port), "0"]]

    eventually(lambda: get(second.port, "/replicas_status")[0], 503)
    assert "test.t" in get(second.port, "/replicas_status")[1]
    unnamed = (503, "Replicas that lag or are read-only: 1.\n")
    assert get(second.port, "/replicas_status", b"nobody:wrong") == unnamed
    assert samples(second.port)["ClickHouseAsyncMetrics_ReplicasSumInsertsInQueue"] == 2
    second.query("SYSTEM START FETCHES")
    eventually(lambda: get(second.port, "/replicas_status")[0], 200)

    cluster.keeper.end()
    eventually(lambda: samples(first.port)["ClickHouseMetrics_ReadonlyReplica"], 1)
    assert get(first.port, "/replicas_status")[0] == 503
    eventually(lambda: first.rows(connection)[0][2], "1")


def test_promtool_accepts_the_metrics_and_the_alerts(start):
    [node] = start(keeper=False).nodes
    with refused(62):
        node.query("SELEC")
    assert promtool("check", "metrics", text=get(node.port, "/metrics?names=prometheus")[1]) == (0, "")
    # Status 3 is for style alone, and all that it dislikes is how ClickHouse names things.
    status, remarks = promtool("check", "metrics", text=get(node.port, "/metrics")[1])
    assert status == 3
    assert all(re.search("camelCase|_total. suffix", line) for line in remarks.splitlines()), remarks

    assert promtool("check", "rules", ALERTS)[0] == 0
    assert set(re.findall(r"ClickHouse\w+_\w+", ALERTS.read_text())) <= set(samples(node.port))


def test_only_the_prometheus_section_opens_the_metrics_to_everyone(start):
    port = free_port()
    section = f"<prometheus><endpoint>/m</endpoint><port>{port}</port><events>0</events></prometheus>"
    [node] = start(keeper=False, extra=section).nodes
    node.query("CREATE USER plain IDENTIFIED BY 'secret'")
    assert get(node.port, "/m", b"plain:wrong")[0] == get(node.port, "/m", b"plain:secret")[0] == 403
    node.query("GRANT SELECT ON system.metrics TO plain")
    assert "Async" not in get(node.port, "/m", b"plain:secret")[1]
    assert "ClickHouseMetrics_Query 0" in get(node.port, "/m", b"plain:secret")[1]

    assert {name.split("_")[0] for name in samples(port, "/m")} == {
        "ClickHouseMetrics", "ClickHouseAsyncMetrics"
    }
    assert get(port, "/?query=SELECT+1")[0] == get(port, "/console")[0] == 404

    config = node.folder / "config.xml"
    config.write_text(config.read_text().replace(section, "<prometheus/>"))
    node.query("SYSTEM RELOAD CONFIG")
    assert get(node.port, "/metrics", b"plain:wrong")[0] == 200
