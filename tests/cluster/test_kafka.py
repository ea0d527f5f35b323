"""The engine Kafka, against librdkafka's mock cluster."""

import random
import time

import pytest
from kit.client import eventually
from kit.kafka import Kafka
from steps import refused, replicated

pytestmark = pytest.mark.modern

QUICK = """<kafka><consumer>
  <session_timeout_ms>3000</session_timeout_ms><heartbeat_interval_ms>300</heartbeat_interval_ms>
  <fetch_wait_max_ms>20</fetch_wait_max_ms>
</consumer></kafka>"""
METADATA_TOO_LARGE = 12  # an error after which librdkafka does not try a commit again


@pytest.fixture
def kafka():
    with Kafka() as cluster:
        yield cluster


def queue(kafka, name="queue", settings=""):
    return (
        f"CREATE TABLE test.{name} (id UInt64, owner UInt64) ENGINE = Kafka SETTINGS "
        f"kafka_broker_list = '{kafka.brokers}', kafka_topic_list = 'events', kafka_group_name = '{{table}}', "
        f"kafka_format = 'JSONEachRow', kafka_flush_interval_ms = 100 {settings}"
    )


def events(ids):
    return [f'{{"id": {i}, "owner": {i % 13}}}' for i in ids]


def consumers(node, columns, table="queue"):
    return node.query(f"SELECT {columns} FROM system.kafka_consumers WHERE table = '{table}'")


def test_a_table_is_checked_when_it_is_created_and_read_directly_only_on_request(start, kafka):
    (node,) = start(keeper=False, extra=QUICK).nodes
    for setting, cause in [
        ("kafka_format = 'Avro'", "Avro"),
        ("kafka_num_consumers = 0", "kafka_num_consumers"),
        ("kafka_security_protocol = 'tls'", "security.protocol"),
        ("kafka_handle_error_mode = 'dead_letter_queue'", "not implemented"),
        ("kafka_keeper_path = '/a'", "kafka_keeper_path"),
        ("kafka_topic_list = ''", "needs kafka_topic_list"),
    ]:
        with refused(saying=cause):
            node.query(queue(kafka, settings=f", {setting}"))
    node.query("CREATE USER guest")
    node.query("GRANT CREATE TABLE ON *.* TO guest")
    with refused(497, saying="KAFKA"):
        node.query(queue(kafka), user="guest")

    kafka.create_topic("events", 2)
    kafka.produce("events", 1, ["1;a\n2;b", "", "3;c"], key="k", time_ms=1700000000123)
    node.query(
        f"CREATE TABLE test.lines (id UInt8, s String) ENGINE = Kafka('{kafka.brokers}', 'events', 'g', CSV) "
        "SETTINGS format_csv_delimiter = ';', kafka_commit_on_select = 1, kafka_sasl_password = 'hunter2'"
    )
    assert "hunter2" not in node.query("SHOW CREATE TABLE test.lines") + node.query("SELECT * FROM system.tables")
    select = "SELECT *, _offset, _topic, _partition, _key, _timestamp_ms, _headers.name, _headers.value FROM test.lines"
    with refused(620):
        node.query(select)
    same = ["events", "1", "k", "2023-11-14 22:13:20.123", "['origin']", "['test']"]
    expected = [["1", "a", "0", *same], ["2", "b", "0", *same], ["3", "c", "2", *same]]
    assert node.rows(select, stream_like_engine_allow_direct_select=1) == expected
    assert node.rows(select, stream_like_engine_allow_direct_select=1) == []


def test_a_bad_message_stops_its_partition_or_is_skipped_or_becomes_a_row(start, kafka):
    (node,) = start(keeper=False, extra=QUICK).nodes
    kafka.create_topic("events", 2)
    kafka.produce("events", 0, events([1]))
    kafka.produce("events", 1, [*events([2]), '{"id": 9} {"id": "x"}', *events([3])])
    modes = {"stops": "", "skips": ", kafka_skip_broken_messages = 1", "streams": ", kafka_handle_error_mode = 'stream'"}
    for name, setting in modes.items():
        node.query(queue(kafka, name, setting))
        more = ", _raw_message, _error" if name == "streams" else ""
        node.query(f"CREATE MATERIALIZED VIEW test.{name}_rows ORDER BY id AS SELECT id {more} FROM test.{name}")
    node.query(queue(kafka, "secure", ", kafka_security_protocol = 'ssl'"))
    node.query("CREATE MATERIALIZED VIEW test.secure_rows ORDER BY id AS SELECT id FROM test.secure")

    def ids(name):
        return node.query(f"SELECT id FROM test.{name}_rows ORDER BY id").split()

    where = "topic events, partition 1, offset 1"
    eventually(lambda: (ids("stops"), ids("skips"), ids("streams")), (["1"], ["1", "2", "3"], ["0", "1", "2", "3"]))
    eventually(lambda: where in consumers(node, "exceptions.text", "stops"))
    ((raw, error),) = node.rows("SELECT _raw_message, _error FROM test.streams_rows WHERE _error != ''")
    assert raw == '{"id": 9} {"id": "x"}' and where in error
    assert consumers(node, "assignments.current_offset, num_messages_read", "skips") == "[1,3]\t4"
    assert "ssl://" in consumers(node, "exceptions.text", "secure") and not ids("secure")  # the mock has no TLS

    node.query("ALTER TABLE test.stops MODIFY COLUMN id String")
    node.query("ALTER TABLE test.stops_rows MODIFY QUERY SELECT toUInt64OrZero(id) AS id FROM test.stops")
    eventually(lambda: ids("stops"), ["0", "1", "2", "3", "9"])


def test_a_block_that_is_read_again_ends_where_it_did(start, kafka):
    (node,) = start(extra=QUICK).nodes
    kafka.create_topic("events", 1)
    kafka.produce("events", 0, events(range(5)))
    node.query(queue(kafka))
    node.query(f"CREATE TABLE test.t (id UInt64) ENGINE = {replicated()} ORDER BY id")
    kafka.answer_commits(METADATA_TOO_LARGE, 0, METADATA_TOO_LARGE)  # the first intent, and then the block's end
    node.query("CREATE MATERIALIZED VIEW test.feed TO test.t AS SELECT id FROM test.queue")
    eventually(lambda: "Cannot commit offset 5" in consumers(node, "exceptions.text"))
    assert node.number("SELECT count() FROM test.t") == 5
    node.kill()
    kafka.produce("events", 0, events(range(5, 9)))
    node.start()
    eventually(lambda: node.query("SELECT max(id) FROM test.t"), "8", seconds=40)
    assert node.number("SELECT count() FROM test.t") == 9 and consumers(node, "num_messages_read") == "9"


def test_a_chain_over_two_shards_loses_and_doubles_nothing_under_kill(start, kafka):
    cluster = start(2, 1, extra=QUICK)
    kafka.create_topic("events", 4)
    for table, key in (("by_id", "rand()"), ("by_owner", "owner")):
        cluster.everywhere(f"CREATE TABLE test.{table} (id UInt64, owner UInt64) ENGINE = {replicated(table)} ORDER BY id")
        cluster.everywhere(f"CREATE TABLE test.{table}_all AS test.{table} ENGINE = Distributed(main, test, {table}, {key})")
    cluster.everywhere("CREATE MATERIALIZED VIEW test.reshard TO test.by_owner_all AS SELECT * FROM test.by_id")
    cluster.everywhere(queue(kafka, settings=", kafka_max_block_size = 40"))
    cluster.everywhere("CREATE MATERIALIZED VIEW test.feed TO test.by_id_all AS SELECT * FROM test.queue")

    def commits():
        return [int(consumers(node, "num_commits")) for node in cluster.nodes]

    chance, sent = random.Random(1), 0
    for victim in (cluster.nodes[0], cluster.nodes[1], cluster.nodes[0]):
        before = sum(commits())
        for partition in range(4):
            kafka.produce("events", partition, events(range(sent, sent := sent + 500)))
        eventually(lambda: sum(commits()) > before + 2, seconds=40)  # noqa: B023
        time.sleep(chance.random() * 0.05)
        victim.kill()
        victim.start()
    for table in ("by_id", "by_owner"):
        sql = f"SELECT count(), uniqExact(id) FROM test.{table}_all"
        eventually(lambda: cluster.nodes[0].query(sql), f"{sent}\t{sent}", seconds=60)  # noqa: B023
    assert cluster.nodes[0].query("SELECT uniqExact(owner % 2) FROM test.by_owner") == "1"
