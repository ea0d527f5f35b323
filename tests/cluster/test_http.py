"""The HTTP interface of one server."""

import gzip
import http.client
import socket

import pytest
from kit.client import eventually
from steps import refused

LATE_FAILURE = "SELECT number, throwIf(number = 900000) FROM numbers(1000000)"


@pytest.fixture
def node(start):
    node = start(keeper=False).nodes[0]
    node.query("CREATE TABLE test.t (id UInt64, value String) ENGINE = MergeTree ORDER BY id")
    return node


def get(node, url):
    connection = http.client.HTTPConnection(node.host, node.port, timeout=20)
    connection.request("GET", url)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_get_reads_and_does_not_write(node):
    assert get(node, "/ping") == (200, "Ok.\n")
    assert get(node, "/?query=SELECT+1%2B1") == (200, "2\n")
    assert get(node, "/?query=DROP+TABLE+test.t")[1].startswith("Code: 164.")
    assert get(node, "/?query=SELECT+*+FROM+nowhere")[0] == 404
    assert get(node, "/?query=SELECT+1&no_such_setting=1")[1].startswith("Code: 115.")


def test_a_chunked_and_compressed_upload_arrives_whole(node):
    rows = b"".join(b"%d\tv\n" % i for i in range(200000))
    packed = gzip.compress(b"INSERT INTO test.t FORMAT TSV\n") + gzip.compress(rows)
    connection = http.client.HTTPConnection(node.host, node.port, timeout=20)
    pieces = (packed[i:i + 5000] for i in range(0, len(packed), 5000))
    connection.request("POST", "/", pieces, {"Content-Encoding": "gzip"})
    assert connection.getresponse().status == 200
    reply = node.request("SELECT * FROM test.t ORDER BY id", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(reply.body) == rows


@pytest.mark.parametrize("coding", ["gzip", "deflate", "zstd", "lz4"])
def test_what_it_compresses_it_reads_back_unless_cut_short(node, coding):
    sql = "SELECT number, toString(number) FROM numbers(300000)"
    packed = node.request(sql, headers={"Accept-Encoding": coding}).body
    with refused(271):
        node.query("INSERT INTO test.t FORMAT TSV", packed[:-9], headers={"Content-Encoding": coding})
    node.query("INSERT INTO test.t FORMAT TSV", packed, headers={"Content-Encoding": coding})
    assert node.query("SELECT count(), sum(id) FROM test.t") == "300000\t44999850000"


def test_an_upload_that_breaks_off_stores_nothing(node):
    with socket.create_connection((node.host, node.port)) as connection:
        head = b"POST /?query=INSERT+INTO+test.t+FORMAT+TSV HTTP/1.1\r\nContent-Length: 900000\r\n\r\n"
        connection.sendall(head + b"1\ta\n" * 100000)
        connection.shutdown(socket.SHUT_WR)
        assert b"Code: 33." in connection.makefile("rb").read()
    assert node.number("SELECT count() FROM test.t") == 0


def test_a_late_error_never_looks_like_a_whole_result(node):
    with pytest.raises(http.client.IncompleteRead) as cut:
        node.query(LATE_FAILURE)
    assert b"__exception__" in cut.value.partial and b"Code: 395." in cut.value.partial
    with refused(395):
        node.query(LATE_FAILURE, wait_end_of_query=1)
    assert len(node.rows("SELECT number FROM numbers(700000)", wait_end_of_query=1)) == 700000


def test_a_session_keeps_its_settings_and_database(node):
    node.query("SET max_block_size = 77", session_id="a")
    node.query("USE test", session_id="a")
    sql = "SELECT value, currentDatabase() FROM system.settings WHERE name = 'max_block_size'"
    assert node.query(sql, session_id="a") == "77\ttest"
    assert node.query(sql, session_id="b") == "65409\tdefault"
    with refused(372):
        node.query(sql, session_id="c", session_check=1)
    assert node.query(sql, session_id="a", close_session=1) == "77\ttest"
    with refused(372):
        node.query(sql, session_id="a", session_check=1)


def test_limits_end_a_query_and_leave_the_server_well(node):
    with refused(159):
        node.query("SELECT sum(number) FROM system.numbers", max_execution_time=0.2)
    with refused(241):
        node.query("SELECT groupArray(number) FROM system.numbers", max_memory_usage=20000000)
    with refused(62, saying="Max query size"):
        node.query("SELECT '" + "x" * 300000 + "'")
    doubling = ", ".join(f"a{i} + a{i} AS a{i + 1}" for i in range(60))
    with refused(168):
        node.query(f"SELECT number AS a0, {doubling} FROM numbers(1)")
    eventually(lambda: node.number("SELECT count() FROM system.processes"), 1)


def test_the_query_log_has_each_outcome_and_survives_a_restart(node):
    node.query("SELECT count() FROM test.t", query_id="good")
    with refused(62):
        node.query("SELEC", query_id="bad")
    node.stop()
    node.start()
    sql = "SELECT query_id, type, exception_code, tables FROM system.query_log WHERE length(query_id) < 5"
    assert node.rows(sql + " ORDER BY ALL") == [
        ["bad", "ExceptionBeforeStart", "62", "[]"],
        ["good", "QueryStart", "0", "[]"],
        ["good", "QueryFinish", "0", "['test.t']"],
    ]
