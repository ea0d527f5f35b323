"""Each limit of docs/limits.md refuses what is past it, and the server goes on."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit.client import Client, ServerError, eventually
from steps import refused

pytestmark = pytest.mark.modern


def chain(step, count):
    return "SELECT number AS a0, " + ", ".join(f"{step.format(f'a{i}')} a{i + 1}" for i in range(count))


def test_a_statement_past_a_limit_is_refused_by_name(start):
    [node] = start(keeper=False, extra="<max_server_memory_usage>200000000</max_server_memory_usage>").nodes
    node.query("CREATE TABLE test.t (id UInt64) PARTITION BY id ORDER BY ()")
    many_columns = ", ".join(f"c{i} Bool" for i in range(10001))
    endless = "FROM system.numbers SETTINGS"
    for code, saying, sql in [
        (62, "max_query_size", f"SELECT '{'x' * 300000}'"),
        (306, "1000 levels", "SELECT " + "(" * 2000 + "1" + ")" * 2000),
        (167, "1000 levels", "SELECT " + "1 + " * 2000 + "1"),
        (167, "2000 levels", chain("{} + 1", 12000) + " FROM numbers(1)"),
        (168, "elements", chain("{0} + {0}", 40) + " FROM numbers(1)"),
        (162, "100 levels", "SELECT * FROM (" * 150 + "SELECT 1" + ")" * 150),
        (306, "100 deep", f"SELECT CAST([] AS {'Array(' * 200}Bool{')' * 200})"),
        (161, "10000 columns", f"CREATE TABLE test.wide ({many_columns}) ORDER BY ()"),
        (252, "max_partitions_per_insert_block", "INSERT INTO test.t SELECT * FROM numbers(101)"),
        (241, "max_memory_usage", f"SELECT groupArray(number) {endless} max_memory_usage = 5000000"),
        (241, "max_server_memory_usage", "SELECT repeat(repeat('x', 1000), 1000000)"),
        (159, "max_execution_time", f"SELECT sum(number) {endless} max_execution_time = 0.1"),
        (159, "max_execution_time", "SELECT editDistance(repeat('a', 3000), leftPad(toString(number), 3000)) "
         "FROM numbers(10000) SETTINGS max_execution_time = 0.1"),
        (131, "combining marks", "SELECT normalizeUTF8NFC(repeat(unhex('CC81CC96'), 1000))"),
        (117, "groupArray",
         "SELECT finalizeAggregation(unhex('0103000000')::AggregateFunction(groupArray, Int8))"),
    ]:
        with refused(code, saying=saying):
            node.query(sql)
    assert node.number("SELECT count() FROM test.t") == 0


def test_a_large_value_is_not_copied_far_past_the_memory_limit(start):
    [node] = start(keeper=False).nodes
    large, rows = "repeat('a', 1000000)", "FROM numbers(500)"
    for sql in [
        f"any({large}) {rows} GROUP BY number",
        f"any_respect_nulls({large}) {rows} GROUP BY number",
        f"groupArraySorted(500)({large}) {rows}",
        f"sumResample(0, 100000, 1)(number, number) {rows} GROUP BY number",
        f"overlay({large}, 'b', number) {rows}",
        f"transform(number, [1], ['a'], {large}) {rows}",
        f"if(number % 2, toString(number), {large}) {rows}",
        "extractAllGroups(repeat('a', 30000), '(?=(a*))a')",
        "arrayZipUnaligned(range(5000), [toFixedString('a', 100000)])",
        "mapPopulateSeries(map(1, toFixedString('a', 100000)), 5000)",
    ]:
        with pytest.raises(ServerError, match=r"would use \d\d\.\d+ MiB"):
            node.query(f"SELECT {sql} SETTINGS max_memory_usage = 12000000")


def test_types_that_clickhouse_refuses_are_answered(start):
    [node] = start(keeper=False).nodes
    assert node.number("SELECT countIf(toInt128(number) AND intDiv(6, number) > 2) FROM numbers(5)") == 2
    assert node.number("SELECT isNull(quantilesMerge(s)) FROM (SELECT quantilesState([][1]) AS s)") == 1


def test_one_query_too_many_is_refused(start):
    [node] = start(keeper=False).nodes
    config = node.folder / "config.xml"
    node.stop()
    config.write_text(config.read_text().replace("queries>200<", "queries>1<"))
    node.start()
    node.query("CREATE TABLE test.t (text String) ENGINE = Null")
    with socket.create_connection(("127.0.0.1", node.port)) as upload:
        upload.sendall(b"POST /?query=INSERT+INTO+test.t+FORMAT+TSV&max_query_size=40 HTTP/1.1\r\n")
        upload.sendall(b"Content-Length: 1000\r\n\r\n" + b"row\n" * 100)
        upload.settimeout(0.5)  # Asking sooner could take the only place first.
        with pytest.raises(TimeoutError):
            upload.recv(1)
        with refused(202, saying="max_concurrent_queries"):
            for _ in range(1000):
                node.query("SELECT 1")
    eventually(lambda: node.query("SELECT 1"), "1")


def test_silent_and_stalled_clients_hold_up_no_other(start):
    [node] = start(keeper=False).nodes
    endless = b"GET /?query=SELECT+*+FROM+system.numbers HTTP/1.1\r\n\r\n"
    stalled = []
    starts = [(node.port, b""), (node.port, b"POST / HT"), (node.port, endless), (node.tcp_port, b"\0")]
    for port, sent in starts * 8:
        stalled.append(socket.create_connection(("127.0.0.1", port)))
        stalled[-1].sendall(sent)
    with ThreadPoolExecutor(4) as others:
        answers = set(others.map(node.query, ["SELECT sum(number) FROM numbers(1000000)"] * 8))
    assert answers == {"499999500000"}
    for connection in stalled:
        connection.close()
    eventually(lambda: node.number("SELECT count() FROM system.processes"), 1)


def test_one_connection_too_many_is_closed(start):
    [node] = start(keeper=False, extra="<max_connections>4</max_connections>").nodes
    held = [socket.create_connection(("127.0.0.1", node.port)) for _ in range(4)]
    with pytest.raises(OSError):
        Client(node.port).query("SELECT 1")
    for connection in held:
        connection.close()
    eventually(lambda: Client(node.port).query("SELECT 1"), "1")
