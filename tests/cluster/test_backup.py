"""BACKUP and RESTORE."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit.client import eventually
from steps import create, ids, insert, refused

pytestmark = pytest.mark.modern


@pytest.fixture
def node(start, tmp_path):
    extra = (
        f"<storage_configuration><disks><vault><path>{tmp_path}/vault/</path></vault></disks>"
        f"</storage_configuration><backups><allowed_path>{tmp_path}/backups</allowed_path>"
        "<allowed_disk>vault</allowed_disk></backups>"
    )
    server = start(1, 1, keeper=False, extra=extra).nodes[0]
    server.query("CREATE TABLE test.t (id UInt64, value String) PARTITION BY id % 2 ORDER BY id")
    server.query("INSERT INTO test.t SELECT number, toString(cityHash64(number)) FROM numbers(50000)")
    return server


def digest(node, table):
    return node.query(f"SELECT count(), sum(cityHash64(*)) FROM {table}")


def test_a_database_comes_back_under_another_name_with_its_views(node):
    for sql in (
        "ALTER TABLE test.t ADD COLUMN gone UInt8 FIRST, ADD COLUMN late UInt64 DEFAULT id * 2",
        "ALTER TABLE test.t DROP COLUMN gone, RENAME COLUMN value TO text",
        "CREATE TABLE test.sums (k UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY k",
        "CREATE MATERIALIZED VIEW test.feed TO test.sums AS SELECT 1 AS k, count() AS n FROM test.t",
        "CREATE MATERIALIZED VIEW test.own ORDER BY id POPULATE AS SELECT id FROM test.t WHERE id < 10",
        "CREATE VIEW test.z AS SELECT id FROM test.t",
        "CREATE VIEW test.a AS SELECT max(id) FROM test.z",
        "CREATE TABLE test.memory ENGINE = Memory AS SELECT number, ['a'] AS list FROM numbers(5)",
        "CREATE TABLE test.names (id UInt8, name String) ENGINE = Join(ANY, LEFT, id)",
        "INSERT INTO test.names VALUES (1, 'one')",
        "CREATE VIEW test.name AS SELECT joinGet('test.names', 'name', toUInt8(2)) AS name",
        "CREATE TABLE test.merged (id UInt64) ENGINE = Merge(test, '^t$')",
        "CREATE TABLE test.skipped (x UInt8) ENGINE = Null",
        "INSERT INTO test.t VALUES (60000, 'x', 1)",
        "ALTER TABLE test.t DELETE WHERE id = 7",
    ):
        node.query(sql)
    done = node.rows("BACKUP DATABASE test EXCEPT TABLES skipped TO Disk('vault', 'all') SETTINGS id = 'b'")
    assert done == [["b", "BACKUP_CREATED"]]
    assert node.rows("RESTORE DATABASE test AS copy FROM Disk('vault', 'all')")[0][1] == "RESTORED"
    tables = node.query("SHOW TABLES FROM copy").split()
    assert tables == ["a", "feed", "memory", "merged", "name", "names", "own", "sums", "t", "z"]
    originals = [digest(node, f"test.{table}") for table in tables]
    assert [digest(node, f"copy.{table}") for table in tables] == originals
    node.query("INSERT INTO copy.t VALUES (70000, 'y', 1)")
    assert node.query("SELECT sum(n), (SELECT * FROM copy.a) FROM copy.sums") == "2\t70000"
    node.query("INSERT INTO copy.names VALUES (2, 'two')")
    assert node.query("SELECT max(id), (SELECT * FROM copy.name) FROM copy.merged") == "70000\ttwo"
    assert [digest(node, f"test.{table}") for table in tables] == originals

    restore = "RESTORE TABLE test.t AS test.odd PARTITION 1 FROM Disk('vault', 'all')"
    node.query(restore)
    with refused(608, saying="already has rows"):
        node.query(restore)
    node.query(f"{restore} SETTINGS allow_non_empty_tables = 1")
    with refused(608):
        node.query("RESTORE TABLE test.t AS test.skipped FROM Disk('vault', 'all')")
    with refused(605):
        node.query("RESTORE TABLE test.skipped FROM Disk('vault', 'all')")
    node.stop()
    node.start()
    assert node.query("SELECT count(), min(id % 2) FROM test.odd") == "49998\t1"

    assert node.rows("BACKUP ALL TO File('later') SETTINGS id = 'x' ASYNC") == [["x", "CREATING_BACKUP"]]
    eventually(lambda: node.query("SELECT status FROM system.backups WHERE id = 'x'"), "BACKUP_CREATED")


def test_an_increment_needs_its_bases_and_damage_changes_nothing(node, tmp_path):
    folder = tmp_path / "backups"
    node.query("SYSTEM STOP MERGES")
    node.query("BACKUP TABLE test.t TO File('0')")
    for step in (1, 2):
        insert(node, [100000 * step])
        node.query(f"BACKUP TABLE test.t TO File('{step}') SETTINGS base_backup = File('{step - 1}')")
    counts = node.rows("SELECT num_files, num_entries FROM system.backups")
    assert counts == [["2", "2"], ["3", "1"], ["4", "1"]]
    node.query("RESTORE TABLE test.t AS test.whole FROM File('2')")
    assert digest(node, "test.whole") == digest(node, "test.t")

    folder.rename(tmp_path / "old")
    folder.mkdir()
    (tmp_path / "old").rename(folder / "old")
    node.query("RESTORE TABLE test.t AS test.moved FROM File('old/2/')")
    assert digest(node, "test.moved") == digest(node, "test.t")
    for each in list((folder / "old").iterdir()):
        each.rename(folder / each.name)

    restore = "RESTORE TABLE test.t AS test.u FROM File('2')"
    (folder / "1").rename(folder / "moved")
    with refused(602):
        node.query(restore)
    with refused(603):
        node.query(f"{restore} SETTINGS base_backup = File('0')")
    restore += " SETTINGS base_backup = File('moved')"
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        good = file.read_bytes()
        middle = len(good) // 2
        for bad in (good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1:], good[:-1], b""):
            file.write_bytes(bad)
            with refused(601):
                node.query(restore)
        file.write_bytes(good)
    assert node.query("EXISTS test.u") == "0"
    assert node.query("SELECT argMax(status, start_time) FROM system.backups") == "RESTORE_FAILED"
    node.query(restore)

    with refused(598):
        node.query("BACKUP TABLE test.t TO File('0')")
    (folder / "2" / "manifest").unlink()  # as after a crash
    with refused(599):
        node.query("RESTORE ALL FROM File('2')")
    node.query("BACKUP TABLE test.t TO File('2')")
    node.query("BACKUP TABLE test.t TO File('3/contents')")
    with refused(598, saying="other files"):
        node.query("BACKUP TABLE test.t TO File('3')")
    assert (folder / "3/contents/manifest").exists()


def test_backups_stay_in_their_folder_and_need_rights(node, tmp_path):
    node.query(f"BACKUP TABLE test.t TO File('{tmp_path}/backups/b')")
    (tmp_path / "backups" / "link").symlink_to(tmp_path)
    for place, code in (
        ("File('../out')", 36),
        (f"File('{tmp_path}/out')", 36),
        ("File('link/out')", 36),
        ("File('')", 36),
        ("File('out\\0side')", 36),
        ("Disk('default', 'out')", 36),
        ("Disk('vault', 'tmp/out')", 36),
        ("File('b.zip')", 48),
        ("S3('x')", 627),
        ("File('out') SETTINGS password = 'x'", 115),
    ):
        with refused(code):
            node.query(f"BACKUP TABLE test.t TO {place}")
    assert not list(tmp_path.rglob("out"))
    with refused(60):
        node.query("BACKUP TABLE test.none TO File('none')")
    with refused(164):
        node.query("BACKUP TABLE test.t TO File('c')", readonly=1)

    node.query("CREATE USER ann")
    restore = "RESTORE TABLE test.t AS test.mine FROM File('b')"
    with refused(497, saying="BACKUP"):
        node.query("BACKUP TABLE test.t TO File('c')", user="ann")
    for grant in ("BACKUP ON test.t", "CREATE TABLE ON test.mine", "INSERT ON test.mine"):
        with refused(497, saying=grant):
            node.query(restore, user="ann")
        node.query(f"GRANT {grant} TO ann")
    node.query(restore, user="ann")
    node.query("BACKUP TABLE test.t TO File('c')", user="ann")
    node.query("CREATE ROW POLICY few ON test.t USING id < 5 TO ann")
    for sql in (restore, "BACKUP TABLE test.t TO File('d')"):
        with refused(497, saying="row policy"):
            node.query(sql, user="ann")


def test_a_replicated_table_is_backed_up_under_inserts_and_restored_in_another_cluster(start):
    a, b = start(1, 2).nodes
    for node in (a, b):
        create(node)
    acknowledged, stop = [], threading.Event()

    def keep_inserting():
        for batch in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            a.query(f"INSERT INTO test.t SELECT number, 'x' FROM numbers({batch * 100}, 100)")
            acknowledged.append(batch)

    with ThreadPoolExecutor() as pool:
        inserting = pool.submit(keep_inserting)
        try:
            eventually(lambda: len(acknowledged) > 30)
            least = len(acknowledged) * 100
            b.query("BACKUP DATABASE test TO File('b')")
        finally:
            stop.set()
        inserting.result()

    b.query("RESTORE TABLE test.t AS test.copy FROM File('b')")
    kept = [int(i) for i in b.query("SELECT id FROM test.copy ORDER BY id").split()]
    assert kept == list(range(len(kept))) and len(kept) >= least and len(kept) % 100 == 0
    assert b.number("SELECT uniq(zookeeper_path) FROM system.replicas") == 2

    c, d = start(1, 2).nodes
    for node in (c, d):
        shutil.copytree(b.folder / "data" / "backups", node.folder / "data" / "backups")
    c.query("RESTORE ALL FROM File('b')")
    with refused(608, saying="structure_only"):
        d.query("RESTORE ALL FROM File('b')")
    d.query("RESTORE ALL FROM File('b') SETTINGS structure_only = 1")
    insert(d, [10**9])
    for node in (c, d):
        assert ids(node, select_sequential_consistency=1) == [*kept, 10**9]
    with refused(48):
        c.query("BACKUP ALL ON CLUSTER main TO File('c')")
