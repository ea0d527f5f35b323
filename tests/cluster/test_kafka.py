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
COLUMNS = "(id UInt64, owner UInt64)"
FEED = "CREATE MATERIALIZED VIEW test.feed TO test.by_id_all AS SELECT * FROM test.queue"
METADATA_TOO_LARGE = 12  # an error after which librdkafka does not try a commit again


@pytest.fixture
def kafka():
    with Kafka() as cluster:
        yield cluster


def queue(kafka, name="queue", settings=""):
    return (
        f"CREATE TABLE test.{name} {COLUMNS} ENGINE = Kafka SETTINGS "
        f"kafka_broker_list = '{kafka.brokers}', kafka_topic_list = 'events', "
        "kafka_group_name = '{table}', kafka_format = 'JSONEachRow', "
        f"kafka_flush_interval_ms = 100 {settings}"
    )


def events(ids):
    return [f'{{"id": {i}, "owner": {i % 13}}}' for i in ids]


def consumers(node, columns, table="queue"):
    return node.query(f"SELECT {columns} FROM system.kafka_consumers WHERE table = '{table}'")


def test_a_table_is_checked_when_it_is_created_and_read_directly_only_on_request(start, kafka):
    allowed = f"<remote_url_allow_hosts><host>{kafka.brokers}</host></remote_url_allow_hosts>"
    (node,) = start(keeper=False, extra=QUICK + allowed).nodes
    other_name = kafka.brokers.replace("127.0.0.1", "localhost")
    for setting, cause in [
        ("kafka_format = 'Avro'", "Avro"),
        ("kafka_num_consumers = 0", "kafka_num_consumers"),
        ("kafka_security_protocol = 'tls'", "security.protocol"),
        ("kafka_handle_error_mode = 'dead_letter_queue'", "not implemented"),
        ("kafka_keeper_path = '/a'", "kafka_keeper_path"),
        (f"kafka_broker_list = 'plaintext://{kafka.brokers}, {other_name}'", f"{other_name} is not a <host>"),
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
    for shown in ("SHOW CREATE TABLE test.lines", "SELECT * FROM system.tables"):
        assert "hunter2" not in node.query(shown)
    virtual = "_offset, _topic, _partition, _key, _timestamp_ms, _headers.name, _headers.value"
    select = f"SELECT *, {virtual} FROM test.lines"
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
    modes = {
        "stops": "kafka_handle_error_mode = 'default'",
        "skips": "kafka_skip_broken_messages = 1",
        "streams": "kafka_handle_error_mode = 'stream'",
        "tls": "kafka_security_protocol = 'ssl'",
        "sasl": "kafka_security_protocol = 'sasl_plaintext', kafka_sasl_mechanism = 'PLAIN', "
        "kafka_sasl_username = 'user', kafka_sasl_password = 'hunter2'",
    }
    for name, settings in modes.items():
        node.query(queue(kafka, name, f", {settings}"))
        select = f"SELECT id {', _raw_message, _error' if name == 'streams' else ''} FROM test.{name}"
        node.query(f"CREATE MATERIALIZED VIEW test.{name}_rows ORDER BY id AS {select}")

    def ids(name):
        return node.query(f"SELECT id FROM test.{name}_rows ORDER BY id").split()

    where = "topic events, partition 1, offset 1"
    expected = {"stops": ["1"], "skips": ["1", "2", "3"], "streams": ["0", "1", "2", "3"]}
    eventually(lambda: {name: ids(name) for name in expected}, expected)
    eventually(lambda: where in consumers(node, "exceptions.text", "stops"))
    stalled = "SELECT value FROM system.metrics WHERE metric = 'KafkaStalledPartitions'"
    eventually(lambda: node.query(stalled), "1")
    ((raw, error),) = node.rows("SELECT _raw_message, _error FROM test.streams_rows WHERE _error != ''")
    assert raw == '{"id": 9} {"id": "x"}' and where in error
    assert consumers(node, "assignments.current_offset, num_messages_read", "skips") == "[1,3]\t4"
    for name, attempt in (("tls", "ssl://"), ("sasl", "mechanism PLAIN")):  # the mock has neither
        assert attempt in consumers(node, "exceptions.text", name) and not ids(name)

    node.query("ALTER TABLE test.stops MODIFY COLUMN id String")
    node.query("ALTER TABLE test.stops_rows MODIFY QUERY SELECT toUInt64OrZero(id) AS id FROM test.stops")
    eventually(lambda: ids("stops"), ["0", "1", "2", "3", "9"])
    eventually(lambda: node.query(stalled), "0")


def test_gathered_messages_are_charged_and_a_view_detached_in_a_block_misses_none(start, kafka):
    (node,) = start(keeper=False, extra=QUICK).nodes
    kafka.create_topic("events", 1)
    kafka.produce("events", 0, events(range(3)), key="k" * 900000)
    node.query(queue(kafka, settings=", kafka_flush_interval_ms = 60000, kafka_max_block_size = 4"))
    memory = "SELECT value FROM system.metrics WHERE metric = 'MemoryTracking'"
    before = node.number(memory)
    select = "SELECT id FROM test.queue WHERE NOT sleep(1)"
    node.query(f"CREATE MATERIALIZED VIEW test.slow ORDER BY id AS {select}")
    eventually(lambda: consumers(node, "num_messages_read"), "3")
    assert node.number(memory) > before + 2000000

    kafka.produce("events", 0, events([3]))
    eventually(lambda: consumers(node, "num_commits"), "1")  # the block has begun
    node.query("DETACH TABLE test.slow")
    eventually(lambda: "detached or dropped" in consumers(node, "exceptions.text"))
    node.query("ATTACH TABLE test.slow")
    eventually(lambda: consumers(node, "num_commits"), "2")
    assert node.query("SELECT id FROM test.slow ORDER BY id").split() == ["0", "1", "2", "3"]


def create_chain(cluster):
    """by_id_all spreads rows at random, and a view on each shard spreads them again."""
    for table, key in (("by_id", "rand()"), ("by_owner", "owner")):
        engine = f"Distributed(main, test, {table}, {key})"
        cluster.everywhere(f"CREATE TABLE test.{table} {COLUMNS} ENGINE = {replicated(table)} ORDER BY id")
        cluster.everywhere(f"CREATE TABLE test.{table}_all {COLUMNS} ENGINE = {engine}")
    cluster.everywhere("CREATE MATERIALIZED VIEW test.again TO test.by_owner_all AS SELECT * FROM test.by_id")


def assert_each_once(cluster, count):
    def counts(table):
        return cluster.nodes[0].query(f"SELECT count(), uniqExact(id) FROM test.{table}_all")

    eventually(lambda: counts("by_id").split()[1], str(count), seconds=60)
    for table in ("by_id", "by_owner"):
        cluster.everywhere(f"SYSTEM FLUSH DISTRIBUTED test.{table}_all")
        assert counts(table) == f"{count}\t{count}"


def test_a_block_that_another_server_reads_again_ends_where_it_did_and_is_stored_once(start, kafka):
    cluster = start(2, 1, extra=QUICK)
    first, second = cluster.nodes
    create_chain(cluster)
    cluster.everywhere(queue(kafka))
    kafka.create_topic("events", 1)
    kafka.produce("events", 0, events(range(50)))
    kafka.answer_commits(METADATA_TOO_LARGE, 0, METADATA_TOO_LARGE)  # the first intent, then the block's end
    first.query(FEED)
    eventually(lambda: "Cannot commit offset 50" in consumers(first, "exceptions.text"))
    first.kill()
    kafka.produce("events", 0, events(range(50, 90)))
    second.query(FEED)
    eventually(lambda: consumers(second, "num_messages_read, num_commits"), "90\t3", seconds=40)
    first.start()
    assert_each_once(cluster, 90)


@pytest.mark.parametrize("seed", [1])
def test_a_chain_over_two_shards_loses_and_doubles_nothing_under_kill(start, kafka, seed):
    cluster = start(2, 1, extra=QUICK)
    kafka.create_topic("events", 4)
    create_chain(cluster)
    cluster.everywhere(queue(kafka, settings=", kafka_max_block_size = 20"))
    cluster.everywhere(FEED)

    def commits(node):
        return int(consumers(node, "num_commits"))

    chance, sent = random.Random(seed), 0
    for victim in chance.sample(cluster.nodes, 2):
        eventually(lambda: consumers(victim, "notEmpty(assignments.topic)"), "1", seconds=40)  # noqa: B023
        before = commits(victim)
        for partition in range(4):
            kafka.produce("events", partition, events(range(sent, sent := sent + 2000)))
        eventually(lambda: commits(victim) > before, seconds=40)  # noqa: B023
        time.sleep(chance.random() * 0.05)
        victim.kill()
        victim.start()
    assert_each_once(cluster, sent)
    assert cluster.nodes[0].query("SELECT uniqExact(owner % 2) FROM test.by_owner") == "1"
