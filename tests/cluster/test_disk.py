"""Damaged parts, full disks and tables that cannot be opened."""

import contextlib
import sqlite3
import subprocess
from pathlib import Path

import pytest
from kit.client import ServerError, eventually
from steps import HERE, create, ids, insert, parts, refused

pytestmark = pytest.mark.modern

TABLE = "CREATE TABLE test.t (id UInt64, value String) ENGINE = MergeTree ORDER BY id"
DIGEST = "SELECT count(), sum(cityHash64(id, value)) FROM test.t"


def load(node, rows=20000):
    node.query(f"INSERT INTO test.t SELECT number, toString(intHash64(number)) FROM numbers({rows})")


def file_of(node, part):
    return Path(node.query(f"SELECT path FROM system.parts WHERE {HERE} AND name = '{part}'"))


def damage(path):
    with open(path, "r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\xa5" * 8)


def warnings(node):
    return node.query("SELECT message FROM system.warnings")


@pytest.fixture
def node(start):
    alone = start(keeper=False).nodes[0]
    alone.query(TABLE)
    return alone


@pytest.mark.parametrize("harm", [damage, Path.unlink, lambda path: path.write_bytes(b"cut")])
def test_a_plain_table_sets_a_damaged_part_aside_and_says_so(node, harm):
    load(node)
    insert(node, [7])
    harm(file_of(node, "all_1_1_0"))
    with refused(saying="set aside"):
        node.query(DIGEST)
    node.stop()
    node.start()
    assert ids(node) == [7]
    assert "all_1_1_0 was damaged" in warnings(node)
    [[name, reason, path]] = node.rows(f"SELECT name, reason, path FROM system.detached_parts WHERE {HERE}")
    assert (name, reason) == ("broken_all_1_1_0", "broken")
    Path(path).unlink()
    assert warnings(node) == ""


def test_the_sources_of_a_damaged_merge_take_its_place(node):
    for _ in range(2):
        load(node)
        node.query("OPTIMIZE TABLE test.t FINAL")
    right = node.query(DIGEST)
    [merged] = parts(node)
    damage(file_of(node, merged))
    assert [row[:2] for row in node.rows("CHECK TABLE test.t")] == [[merged, "0"]]
    assert node.query(DIGEST) == right
    node.kill()
    node.start()
    eventually(lambda: node.query(DIGEST), right)
    assert node.query("CHECK TABLE test.t SETTINGS check_query_single_value_result = 1") == "1"


def test_check_table_has_a_replica_fetch_a_damaged_part_again(start):
    a, b = start(1, 2).nodes
    for replica in a, b:
        create(replica)
    load(a)
    eventually(lambda: parts(b), ["all_0_0_0"])
    damage(file_of(b, "all_0_0_0"))
    assert b.rows("CHECK TABLE test.t PART 'all_0_0_0'")[0][1] == "0"
    eventually(lambda: b.rows("CHECK TABLE test.t"), [["all_0_0_0", "1", ""]])
    assert b.query(DIGEST) == a.query(DIGEST)
    assert b.query(f"SELECT name FROM system.detached_parts WHERE {HERE}") == "broken_all_0_0_0"


def test_a_table_that_cannot_be_opened_stops_no_other(node):
    def restart_with_part_records(value):
        node.stop()
        with contextlib.closing(sqlite3.connect(node.folder / "data/catalog.sqlite")) as catalog, catalog:
            catalog.execute(f"UPDATE entries SET value = {value} WHERE key LIKE 'part/%'")
        node.start()

    insert(node, [1])
    node.query("CREATE TABLE test.spare ENGINE = MergeTree ORDER BY () AS SELECT 5")
    node.query("CREATE TABLE test.empty (x Bool) ENGINE = MergeTree ORDER BY ()")
    restart_with_part_records("CAST('?' || value AS BLOB)")
    node.query("INSERT INTO test.empty SELECT 1 WHERE 0")
    for sql in "SELECT id FROM test.t", "TRUNCATE test.t", "CHECK TABLE test.t":
        with refused(saying="test.t could not be opened"):
            node.query(sql)
    assert "test.t could not be opened" in warnings(node)
    assert node.query("SHOW TABLES FROM test") == "empty\nspare\nt"
    assert node.number("SELECT count() FROM system.columns WHERE database = 'test'") == 1
    node.query("DROP TABLE test.spare")
    restart_with_part_records("iif(unicode(value) = 63, substr(value, 2), value)")
    assert ids(node) == [1]
    assert node.query("SHOW TABLES FROM test") == "empty\nt"


@pytest.fixture
def small_disk():
    """Restarts a node on an empty disk of 16 MiB that only it sees, and gives a path to that."""
    holders = []

    def move(node):
        node.stop()
        script = "mount -t tmpfs -o size=16m none data && echo mounted && read -r _"
        words = ["unshare", "-rm", "sh", "-c", script]
        holder = subprocess.Popen(words, cwd=node.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        holders.append(holder)
        if not holder.stdout.readline():
            pytest.skip("this system allows no private mounts")
        node.process.command[:0] = ["nsenter", f"--target={holder.pid}", "-m", "-U", "--preserve-credentials"]
        node.start()
        node.query("CREATE DATABASE test")
        return Path(f"/proc/{holder.pid}/root{node.folder}/data")

    yield move
    for holder in holders:
        holder.communicate()


def fill(disk):
    with pytest.raises(OSError), open(disk / "filler", "ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            continue


def insert_until_refused(node, first):
    """Small parts go to the catalog, which has room of its own for a while."""
    for i in range(first, first + 5000):
        try:
            node.query(f"INSERT INTO test.t SELECT {i}, toString(groupArray(rand64())) FROM numbers(1000)")
        except ServerError as error:
            assert error.code == 243, error
            return i
    raise AssertionError("a full disk took every insert")


def test_a_full_disk_refuses_writes_serves_reads_and_recovers(node, small_disk):
    disk = small_disk(node)
    node.query(TABLE + " SETTINGS parts_to_delay_insert = 0")
    fill(disk)
    with refused(243):
        load(node)
    stored = insert_until_refused(node, 0)
    assert "bytes free" in warnings(node)
    for end in node.kill, node.stop:
        end()
        node.start()
        assert ids(node) == list(range(stored))
    (disk / "filler").unlink()
    insert(node, [stored])
    assert ids(node) == list(range(stored + 1))


def test_dropping_a_table_makes_room_on_a_full_disk(node, small_disk):
    disk = small_disk(node)
    node.query(TABLE)
    load(node, 400000)
    node.query("RENAME TABLE test.t TO test.large")
    node.query(TABLE + " SETTINGS parts_to_delay_insert = 0")
    fill(disk)
    insert_until_refused(node, 0)
    fill(disk)
    node.query("DROP TABLE test.large")
    eventually(lambda: insert(node, [0]), None)


def test_a_replica_with_a_full_disk_says_why_it_lags_and_catches_up(start, small_disk):
    a, b = start(1, 2).nodes
    disk = small_disk(b)
    for replica in a, b:
        create(replica)
    fill(disk)
    load(a)
    sql = "SELECT countIf(last_exception LIKE '%No space left%') FROM system.replication_queue"
    eventually(lambda: b.number(sql), 1)
    with refused(243):
        load(b)
    (disk / "filler").unlink()
    eventually(lambda: b.query(DIGEST), a.query(DIGEST), seconds=60)


def test_a_part_shows_the_dates_that_it_spans(node):
    node.query("CREATE TABLE test.days (day Date) PARTITION BY toYYYYMM(day) ORDER BY ()")
    node.query("INSERT INTO test.days VALUES ('2024-02-20'), ('2024-02-03')")
    sql = "SELECT min_date, max_date FROM system.parts WHERE table = 'days'"
    assert node.query(sql) == "2024-02-03\t2024-02-20"
