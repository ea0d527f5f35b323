"""Storage policies, and moves between disks."""

import shutil
import threading

import pytest
from kit.client import eventually
from steps import HERE, logged, refused, replicated

DISKS = """<storage_configuration>
<disks><fast><path>{folder}/fast/</path></fast><slow><path>{folder}/slow/</path></slow></disks>
<policies>
  <tiered><volumes><hot><disk>fast</disk>{limit}</hot><cold><disk>slow</disk></cold></volumes>
    <move_factor>{factor}</move_factor></tiered>
  <pair><volumes><both><disk>default</disk><disk>fast</disk></both></volumes></pair>
</policies></storage_configuration>"""
LARGE = "INSERT INTO test.t SELECT {}, cityHash64(number) FROM numbers(20000)"


def configure(node, limit="", factor=0):
    node.stop()
    (node.folder / "config.d").mkdir(exist_ok=True)
    disks = DISKS.format(folder=node.folder, limit=limit, factor=factor)
    (node.folder / "config.d" / "disks.xml").write_text(f"<clickhouse>{disks}</clickhouse>")
    node.start()


def create(node, clauses="", engine="MergeTree", policy="tiered"):
    node.query(
        f"CREATE TABLE test.t (at DateTime('UTC'), n UInt64) ENGINE = {engine} PARTITION BY toYear(at)"
        " ORDER BY n"
        f" {clauses} SETTINGS storage_policy = '{policy}', old_parts_lifetime = 0, cleanup_delay_period = 0"
    )


def places(node):
    return node.query(f"SELECT disk_name FROM system.parts WHERE {HERE} AND active ORDER BY name").split()


def files(node):
    return [len(list((node.folder / disk / "parts").iterdir())) for disk in ("fast", "slow")]


@pytest.fixture
def node(start):
    (a,) = start(1, 1, keeper=False).nodes
    configure(a)
    return a


def test_a_part_moves_when_told_and_stays_there(node):
    create(node)
    node.query(LARGE.format("'2020-01-01'"))
    node.query("INSERT INTO test.t VALUES ('2021-01-01', 1)")
    assert (places(node), files(node)) == (["fast", "fast"], [1, 0])
    node.query("ALTER TABLE test.t MOVE PART '2020_1_1_0' TO DISK 'slow'")
    node.query("ALTER TABLE test.t MOVE PARTITION 2021 TO VOLUME 'cold'")
    assert logged(node, "MovePart") == ["2020_1_1_0", "2021_2_2_0"]
    for command, code in [
        ("PART '2020_1_1_0' TO DISK 'default'", 479),
        ("PART '2020_1_1_0' TO VOLUME 'warm'", 548),
        ("PART '2020_9_9_0' TO DISK 'fast'", 232),
        ("PART '2020_1_1_0' TO DISK 'slow'", 479),
    ]:
        with refused(code):
            node.query(f"ALTER TABLE test.t MOVE {command}")
    node.kill()
    node.start()
    assert (places(node), files(node)) == (["slow", "slow"], [0, 1])
    node.query(LARGE.format("'2020-01-01'"))
    node.query("OPTIMIZE TABLE test.t FINAL")
    node.query("ALTER TABLE test.t DETACH PARTITION 2020")
    assert node.query("SELECT disk FROM system.detached_parts") == "slow"
    node.query("ALTER TABLE test.t ATTACH PARTITION 2020")
    assert (places(node), node.number("SELECT count() FROM test.t")) == (["slow", "slow"], 40001)
    node.query("DROP TABLE test.t")
    eventually(lambda: files(node), [0, 0])


def test_queries_go_on_while_a_part_moves(node):
    create(node)
    node.query(LARGE.format("'2020-01-01'"))
    total = node.query("SELECT sum(n) FROM test.t")
    moves = [f"ALTER TABLE test.t MOVE PARTITION 2020 TO DISK '{disk}'" for disk in ("slow", "fast") * 20]
    mover = threading.Thread(target=lambda: [node.query(move) for move in moves])
    mover.start()
    while mover.is_alive():
        assert node.query("SELECT sum(n) FROM test.t") == total
    assert len(logged(node, "MovePart")) == len(moves)


def test_a_ttl_moves_a_part_once_all_its_rows_are_due(node):
    with refused(450):
        create(node, "TTL at TO VOLUME 'warm'")
    create(node, "TTL at + INTERVAL 2 SECOND TO VOLUME 'cold'")
    node.query(LARGE.format("'2020-01-01'"))
    assert places(node) == ["slow"]
    node.query(LARGE.format("now() + number % 2"))
    node.query(LARGE.format("'2100-01-01'"))
    assert places(node) == ["slow", "fast", "fast"]
    eventually(lambda: places(node), ["slow", "slow", "fast"])
    node.query("SYSTEM STOP MOVES")
    node.query("INSERT INTO test.t VALUES ('2001-01-01', 1)")
    assert places(node)[0] == "fast"
    node.query("SYSTEM START MOVES test.t")
    eventually(lambda: places(node)[0], "slow")


def test_size_and_free_space_decide_the_volume(node):
    configure(node, limit="<max_data_part_size_bytes>100000</max_data_part_size_bytes>")
    create(node)
    node.query(LARGE.format("'2020-01-01'"))
    node.query("INSERT INTO test.t VALUES ('2021-01-01', 1)")
    assert places(node) == ["slow", "fast"]
    node.query(f"INSERT INTO test.t SELECT '2022-01-01', cityHash64(number) FROM numbers({8000})")
    assert files(node) == [1, 1]
    configure(node, factor=1)
    eventually(lambda: files(node), [0, 2])


def test_the_disks_of_a_volume_take_turns_and_a_policy_can_only_grow(node):
    with refused(478):
        create(node, policy="none")
    create(node, policy="default")
    with refused(36, saying="default"):
        node.query("ALTER TABLE test.t MODIFY SETTING storage_policy = 'tiered'")
    node.query("ALTER TABLE test.t MODIFY SETTING storage_policy = 'pair'")
    for year in 2020, 2021:
        node.query(LARGE.format(f"'{year}-01-01'"))
    assert sorted(places(node)) == ["default", "fast"]
    assert node.query("SELECT storage_policy FROM system.tables WHERE name = 't'") == "pair"
    assert node.query("SELECT groupArray(name) FROM system.disks") == "['default','fast','slow']"
    volumes = (
        "SELECT volume_name, volume_priority, disks FROM system.storage_policies WHERE policy_name = 'tiered'"
    )
    assert node.query(volumes) == "hot\t1\t['fast']\ncold\t2\t['slow']"


def test_each_replica_places_parts_by_itself_and_refetches_a_replaced_disk(start):
    a, b = start(1, 2).nodes
    for node in a, b:
        configure(node)
        create(node, engine=replicated())
    a.query(LARGE.format("'2020-01-01'"))
    eventually(lambda: places(b), ["fast"])
    b.query("ALTER TABLE test.t MOVE PARTITION 2020 TO VOLUME 'cold'")
    assert (places(a), places(b)) == (["fast"], ["slow"])
    b.stop()
    shutil.rmtree(b.folder / "slow")
    with pytest.raises(AssertionError, match="Mount it"):
        b.start()
    (b.folder / "slow").mkdir()
    (b.folder / "slow" / "owner").touch()
    b.start()
    eventually(lambda: b.query("SELECT sum(n) FROM test.t"), a.query("SELECT sum(n) FROM test.t"))


def test_a_move_cut_short_by_a_crash_leaves_one_copy(node):
    create(node)
    node.query(LARGE.format("'2020-01-01'"))
    node.kill()
    (part,) = (node.folder / "fast" / "parts").iterdir()
    shutil.copy(part, node.folder / "slow" / "parts")
    node.start()
    assert (files(node), node.number("SELECT uniqExact(n) FROM test.t")) == ([1, 0], 20000)
