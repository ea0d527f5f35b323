"""remote() reads a running ClickHouse server: Debian's."""

import contextlib
from zlib import crc32

from kit.process import Link
from steps import refused

COLUMNS = """id UInt64, day Date, time DateTime, name String, code FixedString(2), ratio Float64,
    price Decimal(12, 2), maybe Nullable(Int32), tags Array(String), uuid UUID,
    kind Enum8('a' = 1, 'b' = 2), `odd name` Int8"""
ROWS = """SELECT number, toDate('2018-01-01') + number % 90, toDateTime(1500000000 + number),
    concat('n\\t', toString(number)), toFixedString('ab', 2), number / 8, toDecimal64(number, 2),
    number % 3 ? toInt32(number) : NULL, [toString(number % 5)], generateUUIDv4(),
    CAST(toInt8(1 + number % 2) AS Enum8('a' = 1, 'b' = 2)), -1 FROM numbers(100000)"""


class NextRelease(Link):
    """Raises the major version in the server's greeting."""

    greetings = 0

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            hello = source.recv(65536)
            if source.getpeername() == self._target:
                at = 2 + hello[1]
                hello = hello[:at] + bytes([hello[at] + 1]) + hello[at + 1:]
                self.greetings += 1
            sink.sendall(hello)
        super()._pump(source, sink)


def test_a_table_moves_in_whole_or_by_partition(start):
    [old] = start(keeper=False, product="clickhouse").nodes
    [new] = start(keeper=False).nodes
    engine = "ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(day) ORDER BY id"
    old.query(
        f"CREATE TABLE test.t ({COLUMNS}, only_there UInt64 MATERIALIZED metroHash64(id)) {engine}"
    )
    old.query(f"INSERT INTO test.t {ROWS}")
    new.query(f"CREATE TABLE test.t ({COLUMNS}) {engine}")
    source = f"remote('127.0.0.1:{old.tcp_port}', test.t)"

    new.query(f"INSERT INTO test.t SELECT * FROM {source}", max_memory_usage=10**9)
    everything = "SELECT * FROM test.t ORDER BY id FORMAT RowBinary"
    assert crc32(new.request(everything).body) == crc32(old.request(everything).body)

    for sql in (
        "SELECT count() FROM {}",
        "SELECT kind, uniqExact(day), sum(maybe), max(only_there) FROM {} GROUP BY kind ORDER BY kind",
        "SELECT id FROM {} FINAL WHERE time < toDateTime(1500000005) AND name != 'n\\t2' ORDER BY id",
        "SELECT count() FROM {} WHERE day = toDate('2018-01-05') OR id IN (1, 2)",
    ):
        assert new.query(sql.format(source)) == old.query(sql.format("test.t")), sql

    # Only that partition is read there.
    month = "SELECT count() FROM {} WHERE toYYYYMM(day) = 201802 AND length(tags) = 1"
    reply = new.request(month.format(source))
    rows = old.number(month.format("test.t"))
    assert int(reply.body) == rows and f'"read_rows":"{rows}"' in reply.headers["X-ClickHouse-Summary"]

    old.query("CREATE TABLE test.s ENGINE = Memory AS SELECT uniqState(id) AS s FROM test.t")
    with refused(48, saying="aggregate states of ClickHouse"):
        new.query(f"SELECT uniqMerge(s) FROM remote('127.0.0.1:{old.tcp_port}', test.s)")
    with refused(60):
        new.query(f"SELECT * FROM remote('127.0.0.1:{old.tcp_port}', test.missing)")
    with refused(193, saying="WRONG_PASSWORD"):
        new.query(f"SELECT * FROM remote('127.0.0.1:{old.tcp_port}', test.t, 'default', 'wrong')")

    new.query("CREATE TABLE test.s ENGINE = Memory AS SELECT uniqState(number) AS s FROM numbers(7)")
    with contextlib.closing(NextRelease(new.tcp_port)) as link:
        assert new.number(f"SELECT uniqMerge(s) FROM remote('127.0.0.1:{link.port}', test.s)") == 7
        assert link.greetings, "another release of ramet is not taken for ClickHouse"
