"""Mirrors of the tables of a real PostgreSQL, and postgresql()."""

import random
import re
import shutil
import subprocess
import time

import pytest
from kit.client import eventually
from kit.postgres import Postgres
from steps import refused, replicated

pytestmark = pytest.mark.modern

POSTS = """
CREATE TABLE posts (id bigint PRIMARY KEY, owner bigint NOT NULL, body text NOT NULL);
INSERT INTO posts SELECT i, i % 10, 'post ' || i FROM generate_series(1, 1000) i;
"""
COVER = "CREATE UNIQUE INDEX ordering ON posts (owner, id); ALTER TABLE posts REPLICA IDENTITY {};"
TOASTED = "(SELECT string_agg(md5((i + {})::text), '') FROM generate_series(1, 300) i)"
STATE = "SELECT id, owner, length(body), substring(body, 1, 12) FROM {} ORDER BY id"
LEFT_BEHIND = "SELECT (SELECT count(*) FROM pg_replication_slots) + (SELECT count(*) FROM pg_publication)"


@pytest.fixture
def postgres():
    with Postgres(fsync="off") as server:
        server.query(POSTS)
        yield server


@pytest.fixture
def node(start):
    return start(keeper=False).nodes[0]


def mirror(postgres, keys="", table="posts", columns=""):
    engine = f"MaterializedPostgreSQL({postgres.arguments(table)})"
    return f"CREATE TABLE test.{table} {columns} ENGINE = {engine} {keys}"


def agree(node, postgres, sql=STATE, table="posts", here=None):
    expected = postgres.query(sql.format(table))
    eventually(lambda: node.query(sql.format(here or f"test.{table}")), expected, seconds=30)


def status(node, columns, table="posts"):
    return node.query(f"SELECT {columns} FROM system.postgresql_mirrors WHERE table = '{table}'")


def await_slot(postgres):
    passed = f"confirmed_flush_lsn >= '{postgres.query('SELECT pg_current_wal_lsn()')}'"
    eventually(lambda: postgres.query(f"SELECT bool_and({passed}) FROM pg_replication_slots"), "t")


def test_what_could_not_equal_the_source_is_refused_with_a_cure_that_works(node, postgres):
    with refused(saying="primary key"):
        node.query(mirror(postgres, "ORDER BY owner"))
    with refused(saying="REPLICA IDENTITY"):
        node.query(mirror(postgres, "PARTITION BY owner ORDER BY id"))
    with refused(saying="declare it as Int64"):
        node.query(mirror(postgres, columns="(id Float32)"))
    with refused(saying="cannot hold PostgreSQL's value"):
        node.query(mirror(postgres, columns="(id Int8)"))
    postgres.query("""
        CREATE TABLE near (n numeric(3, 1) PRIMARY KEY, at timestamp, kind text);
        INSERT INTO near VALUES (1, '2024-03-31 01:59:59', 'a'), (2, '2024-03-31 02:30', '1')""")
    for column, value in (("at DateTime('Europe/Berlin')", "2024-03-31 02:30"), ("kind Enum('a' = 1)", "1'")):
        with refused(saying=f"cannot hold PostgreSQL's value '{value}"):
            node.query(mirror(postgres, table="near", columns=f"(n Int8, {column})"))
    with refused(saying="no TTL"):
        node.query(mirror(postgres, "TTL toDate(id)"))
    with refused(60):
        node.query(mirror(postgres, table="absent"))
    postgres.query("CREATE TABLE heap (a int); CREATE TABLE late (a int PRIMARY KEY DEFERRABLE)")
    for table in ("heap", "late"):
        with refused(saying="no primary key"):
            node.query(mirror(postgres, table=table))
    with pytest.raises(Exception, match="REPLICA IDENTITY FULL") as refusal:
        node.query(mirror(postgres, "ORDER BY (owner, id)"))
    assert postgres.query(LEFT_BEHIND) == "0"

    postgres.query(re.search("CREATE UNIQUE INDEX.*;", str(refusal.value))[0])
    node.query(mirror(postgres, "ORDER BY (owner, id)"))
    assert node.query("SELECT count(), min(_sign), uniqExact(_version) FROM test.posts") == "1000\t1\t1"
    for change in ("INSERT INTO test.posts VALUES (1, 1, '')", "TRUNCATE TABLE test.posts",
                   "ALTER TABLE test.posts DELETE WHERE 1", "ALTER TABLE test.posts DROP PARTITION tuple()"):
        with refused(48):
            node.query(change)
    node.query("CREATE USER guest")
    node.query("GRANT CREATE TABLE, CREATE TEMPORARY TABLE ON *.* TO guest")
    for sql in (mirror(postgres, table="heap"), f"SELECT * FROM postgresql({postgres.arguments('posts')})"):
        with refused(497, saying="POSTGRES"):
            node.query(sql, user="guest")
    node.query("SYSTEM FLUSH LOGS")
    for name in ("tables", "query_log", "postgresql_mirrors"):
        assert "hunter2" not in node.query(f"SELECT * FROM system.{name}")
    shown = node.query("SHOW CREATE TABLE test.posts FORMAT TSVRaw")
    assert postgres.arguments("posts").replace("hunter2", "[HIDDEN]") in shown


@pytest.mark.parametrize("identity", ["FULL", "USING INDEX ordering"])
def test_the_mirror_equals_the_source_through_key_changes_and_restarts(node, postgres, identity):
    postgres.query(COVER.format(identity))
    node.query(mirror(postgres, "ORDER BY (owner, id)", columns="(id Int64, owner Int64, body String)"))
    postgres.query(f"""
        INSERT INTO posts VALUES (2000, 1, {TOASTED.format(0)});
        UPDATE posts SET owner = owner + 100 WHERE id % 2 = 0;
        DELETE FROM posts WHERE id % 3 = 0""")
    agree(node, postgres)
    node.kill()
    postgres.query("UPDATE posts SET id = id + 5000 WHERE id % 5 = 0")
    node.start()
    agree(node, postgres)
    assert node.query("SELECT count() FROM test.posts PREWHERE owner = 0") == "0"
    node.query("OPTIMIZE TABLE test.posts FINAL")
    stored = node.query("SELECT sum(rows) FROM system.parts WHERE table = 'posts' AND active")
    assert stored == postgres.query("SELECT count(*) FROM posts")

    postgres.stop()
    eventually(lambda: status(node, "state, is_failing"), "connecting\t1")
    postgres.start()
    postgres.query("""
        BEGIN; UPDATE posts SET owner = 7; TRUNCATE posts; INSERT INTO posts VALUES (1, 2, 'b'); COMMIT""")
    agree(node, postgres)
    node.query("DROP TABLE test.posts")
    assert postgres.query(LEFT_BEHIND) == "0"


TYPES = [
    ("smallint", "-32768", "Nullable(Int16)", "-32768"),
    ("bigint", "9223372036854775807", "Nullable(Int64)", "9223372036854775807"),
    ("numeric(30, 10)", "-12345678901234567890.0123456789", "Nullable(Decimal(30, 10))", None),
    ("numeric", "0.000000000000000001", "Nullable(Decimal(38, 19))", None),
    ("numeric(76, 1)", "-" + "9" * 75 + ".5", "Nullable(Decimal(76, 1))", None),
    ("numeric(77, 1)", "1" * 76 + ".5", "Nullable(String)", None),
    ("real", "0.1", "Nullable(Float32)", None),
    ("float8", "0.30000000000000004", "Nullable(Float64)", None),
    ("float8[]", "{NaN,-Infinity,1e300}", "Array(Nullable(Float64))", "[nan,-inf,1e300]"),
    ("text", "a\tb\n\\N é", "Nullable(String)", None),
    ("bytea", "\\x00097f5c", "Nullable(String)", "\0\t\x7f\\"),
    ("boolean", "t", "Nullable(Bool)", "true"),
    ("date", "1901-02-03", "Nullable(Date32)", None),
    ("timestamp", "1969-12-31 23:59:59.000001", "Nullable(DateTime64(6, 'UTC'))", None),
    ("timestamptz", "2024-03-31 02:30:00.5+02", "Nullable(DateTime64(6))", "2024-03-31 00:30:00.500000"),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "Nullable(UUID)", None),
    ("jsonb", '{"a": [1, "\\""]}', "Nullable(String)", None),
    ("text[]", '{"a,\\"b",NULL,"NULL",""}', "Array(Nullable(String))", "['a,\"b',NULL,'NULL','']"),
    ("int[][]", "[0:1][1:1]={{1},{2}}", "Array(Array(Nullable(Int32)))", "[[1],[2]]"),
    ("price", "1.25", "Nullable(Decimal(5, 2))", None),
    ("interval", "1 day", "Nullable(String)", None),
]


def test_types_map_exactly_in_the_snapshot_the_stream_and_the_table_function(node, postgres):
    columns = ", ".join(f"c{i} {kind}" for i, (kind, *_) in enumerate(TYPES))
    values = ", ".join(f"'{value}'" for _, value, *_ in TYPES)
    insert = 'INSERT INTO s."odd""name" VALUES ({0}, {1}); INSERT INTO s."odd""name" VALUES ({0} + 1);'
    postgres.query(f"""
        ALTER DATABASE postgres SET TimeZone = 'Asia/Kolkata'; ALTER DATABASE postgres SET DateStyle = German;
        CREATE DOMAIN price AS numeric(5, 2); CREATE SCHEMA s;
        CREATE TABLE s."odd""name" ("the;id" int PRIMARY KEY, {columns}); {insert.format(1, values)}""")
    arguments = postgres.arguments('odd"name') + ", 's'"
    node.query(f"CREATE TABLE test.t ENGINE = MaterializedPostgreSQL({arguments})")
    postgres.query(insert.format(3, values))
    eventually(lambda: node.number("SELECT count() FROM test.t"), 4)
    for table in ("test.t", f"postgresql({arguments})"):
        described = node.query(f"DESCRIBE {table} FORMAT TSVRaw").splitlines()[1:len(TYPES) + 1]
        assert [line.split("\t")[1] for line in described] == [kind for *_, kind, _ in TYPES]
        texts = ", ".join(f"hex(toString(c{i}))" for i in range(len(TYPES)))
        rows = node.rows(f"SELECT {texts} FROM {table} WHERE `the;id` IN (1, 3)")
        assert [[bytes.fromhex(cell).decode() for cell in row] for row in rows] == [
            [shown or value for _, value, _, shown in TYPES]
        ] * 2
        empty = node.rows(f"SELECT * EXCEPT `the;id` FROM {table} WHERE `the;id` % 2 = 0")
        assert empty == [["[]" if "[" in kind else "\\N" for kind, *_ in TYPES]] * 2
        assert node.number(f"SELECT count() FROM {table}") == 4


def test_a_database_shares_one_slot_and_pauses_only_the_table_that_it_cannot_follow(node, postgres):
    create = f"CREATE DATABASE shop ENGINE = MaterializedPostgreSQL({postgres.arguments()})"
    postgres.query("CREATE TABLE tags (id int PRIMARY KEY, name text, day date); CREATE TABLE zeap (a int)")
    with refused(saying="zeap has no primary key"):
        node.query(create)
    assert postgres.query(LEFT_BEHIND) == "0" and node.query("EXISTS DATABASE shop") == "0"
    postgres.query("INSERT INTO tags VALUES (1, 'a', '2020-01-01')")
    node.query(create + " SETTINGS materialized_postgresql_tables_list = 'posts, tags'")
    assert postgres.query("SELECT count(*) FROM pg_replication_slots") == "1"
    for shown in ("SHOW CREATE DATABASE shop", "SELECT * FROM system.databases"):
        assert "hunter2" not in node.query(shown)

    def same(table, columns="*"):
        agree(node, postgres, f"SELECT {columns} FROM {{}} ORDER BY id", table, f"shop.{table}")

    postgres.query("""
        INSERT INTO posts VALUES (1001, 1, 'before');
        ALTER TABLE posts ADD COLUMN score numeric(20, 2) NOT NULL DEFAULT 123456789012345678.91;
        ALTER TABLE tags ADD COLUMN mark bytea DEFAULT '\\x610062';
        INSERT INTO posts VALUES (1002, 1, 'after', 1.25)""")
    same("posts")
    eventually(lambda: node.query("SELECT hex(mark) FROM shop.tags"), "610062")
    assert status(node, "copied_rows") == "1000"  # it took no second snapshot
    postgres.query("ALTER TABLE posts ADD COLUMN serial serial")  # which rewrites every row
    same("posts")

    postgres.query("ALTER TABLE tags DROP COLUMN name; INSERT INTO tags VALUES (2)")
    postgres.query("DELETE FROM posts WHERE id < 9")
    eventually(lambda: status(node, "state", "tags"), "paused")
    node.kill()
    node.start()
    assert re.search("Column name has been dropped.*SYSTEM RESYNC TABLE", status(node, "last_error", "tags"))
    assert node.query("SELECT id, name, day FROM shop.tags") == "1\ta\t2020-01-01"
    same("posts")
    postgres.query("UPDATE tags SET day = '2021-01-01'")
    assert node.query("SELECT value FROM system.metrics WHERE metric = 'PostgreSQLStalledMirrors'") == "1"
    node.query(node.query("SELECT cure FROM system.findings WHERE kind = 'mirror_paused'"))
    same("tags", "id, day")
    postgres.query("INSERT INTO tags VALUES (3, '2022-01-01'); INSERT INTO tags VALUES (4, 'infinity')")
    eventually(lambda: "infinity" in status(node, "last_error", "tags"))
    assert node.query("SELECT max(id) FROM shop.tags") == "3"

    # The slot passes what a detached table needs, and what a paused one does not take.
    postgres.query("ALTER TABLE posts REPLICA IDENTITY FULL")
    node.query("CREATE OR REPLACE TABLE shop.posts ENGINE = MaterializedPostgreSQL ORDER BY (owner, id)")
    node.query("DETACH TABLE shop.posts")
    postgres.query("UPDATE posts SET owner = 1; INSERT INTO zeap VALUES (1)")
    await_slot(postgres)
    node.query("ATTACH TABLE shop.posts")
    same("posts")
    node.query("DROP TABLE shop.tags")
    assert postgres.query("SELECT tablename FROM pg_publication_tables") == "posts"

    postgres.stop()
    node.query("DROP DATABASE shop")
    node.kill()
    node.start()
    assert "still holds WAL" in node.query("SELECT * FROM system.warnings")
    postgres.start()
    eventually(lambda: postgres.query(LEFT_BEHIND), "0")


def test_partitions_are_followed_and_copied_anew_only_if_rows_came_or_went_unsent(node, postgres):
    def partition(name, low):
        return f"CREATE TABLE {name} PARTITION OF log FOR VALUES FROM ({low}) TO ({low + 10});"

    def same(snapshot_rows):
        agree(node, postgres, "SELECT * FROM {} ORDER BY id", "log")
        assert status(node, "copied_rows", "log") == str(snapshot_rows)

    postgres.query(f"""
        CREATE TABLE log (id int PRIMARY KEY, owner int NOT NULL) PARTITION BY RANGE (id);
        {partition("a", 0)} INSERT INTO log VALUES (1, 1), (2, 2), (3, 3);
        CREATE TABLE b (owner int NOT NULL, id int NOT NULL); INSERT INTO b VALUES (4, 14)""")
    with pytest.raises(Exception, match="REPLICA IDENTITY") as refusal:
        node.query(mirror(postgres, "ORDER BY (owner, id)", "log"))
    postgres.query(re.search("DO .*;", str(refusal.value))[0] + "ALTER TABLE b REPLICA IDENTITY FULL")
    node.query(mirror(postgres, "ORDER BY (owner, id)", "log"))
    postgres.query(f"""
        BEGIN; {partition("c", 20)} ALTER TABLE c REPLICA IDENTITY FULL; COMMIT;
        UPDATE log SET id = 21, owner = 9 WHERE id = 1; UPDATE log SET owner = 8 WHERE id = 2""")
    same(3)
    postgres.query("ALTER TABLE log ATTACH PARTITION b FOR VALUES FROM (10) TO (20)")
    same(4)
    postgres.query("ALTER TABLE log ADD COLUMN score int DEFAULT 7; UPDATE log SET owner = 5 WHERE id = 14")
    same(4)
    postgres.query("TRUNCATE a")
    same(2)
    node.stop()
    postgres.query(f"""
        {partition("gone", 30)} ALTER TABLE gone REPLICA IDENTITY FULL;
        INSERT INTO log VALUES (30, 0); DROP TABLE gone; INSERT INTO log VALUES (0, 0)""")
    node.start()
    same(3)
    postgres.query(partition("narrow", 40))
    eventually(lambda: "REPLICA IDENTITY" in status(node, "last_error", "log"))


def test_ddl_that_changes_values_and_sends_no_row_is_noticed(node, postgres):
    def same():
        agree(node, postgres, "SELECT * FROM {} ORDER BY id", "moods")

    def unseen(sql):
        node.query("DETACH TABLE test.moods")
        postgres.query(sql)
        node.query("ATTACH TABLE test.moods")
        same()

    postgres.query("""
        CREATE TYPE mood AS ENUM ('low'); CREATE TYPE pair AS (a int);
        CREATE TABLE moods (id int PRIMARY KEY, mood mood, pair pair DEFAULT '(1)');
        INSERT INTO moods VALUES (1, 'low')""")
    node.query(mirror(postgres, table="moods"))
    postgres.query("ALTER TYPE mood ADD VALUE 'high'; INSERT INTO moods VALUES (2, 'high')")
    same()
    assert status(node, "copied_rows", "moods") == "1"
    postgres.query("ALTER TYPE mood RENAME VALUE 'low' TO 'sad'")
    same()
    unseen("ALTER TYPE pair ADD ATTRIBUTE b int")
    unseen("""ALTER TYPE mood ADD VALUE 'clam'; INSERT INTO moods VALUES (3, 'clam');
              ALTER TYPE mood RENAME VALUE 'clam' TO 'calm'""")
    unseen("""ALTER TABLE moods ADD COLUMN x int; UPDATE moods SET x = 1;
              ALTER TABLE moods DROP COLUMN x; ALTER TABLE moods ADD COLUMN x int DEFAULT 2""")

    # A commit that waits for a standby is sent before the catalog shows its DDL.
    postgres.query("ALTER SYSTEM SET synchronous_standby_names = absent; SELECT pg_reload_conf()")
    migration = "ALTER TABLE moods ADD COLUMN y int; UPDATE moods SET y = id"
    with subprocess.Popen(postgres.client("psql", "-qc", migration)):
        try:
            waits = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT FROM pg_locks%'"
            eventually(lambda: postgres.query(waits), "1")
        finally:
            postgres.query("ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()")
    same()


def test_a_large_transaction_is_seen_whole_and_a_failing_view_holds_the_mirror_back(node, postgres):
    postgres.query(f"UPDATE posts SET body = {TOASTED.format(0)} WHERE id = 1")
    node.query(mirror(postgres))
    postgres.query(f"""
        BEGIN; INSERT INTO posts VALUES (0, 0, {TOASTED.format(1)});
        INSERT INTO posts SELECT i, 0, '' FROM generate_series(1001, 270000) i;
        UPDATE posts SET id = id - 2 WHERE id < 2; COMMIT""")
    counts = set()
    eventually(lambda: counts.add(node.number("SELECT count() FROM test.posts")) or max(counts), 270001)
    assert counts <= {1000, 270001}
    agree(node, postgres, STATE + " LIMIT 5")

    # The second view fails after the first has stored its rows, so each new try sends them again.
    view = "CREATE MATERIALIZED VIEW test.{} ORDER BY x AS SELECT {} AS x FROM test.{}"
    node.query(view.format("seen", "id", "posts"))
    node.query(view.format("fails", "intDiv(1, x - 5)", "seen"))
    postgres.query("UPDATE posts SET body = 'new' WHERE id = 5")
    eventually(lambda: "In view test.fails" in status(node, "last_error"))
    assert node.query("SELECT body FROM test.posts WHERE id = 5") == "post 5"
    node.stop()
    postgres.query("UPDATE posts SET body = 'new' WHERE id = 6")
    node.start()
    node.query("DROP TABLE test.fails")
    eventually(lambda: node.query("SELECT count() FROM test.posts WHERE body = 'new'"), "2")
    assert node.query("SELECT * FROM test.seen ORDER BY x") == "5\n6"
    eventually(lambda: status(node, "state, lag_bytes, lag_seconds, is_failing"), "streaming\t0\t0\t0")


def test_a_source_that_went_back_or_lost_the_slot_is_copied_anew_and_other_keys_follow(start, postgres):
    allowed = f"<remote_url_allow_hosts><host>127.0.0.1:{postgres.port}</host></remote_url_allow_hosts>"
    (node,) = start(keeper=False, extra=allowed).nodes
    with refused(497, saying="remote_url_allow_hosts"):
        node.query(mirror(postgres).replace("127.0.0.1", "localhost"))
    node.query(mirror(postgres))
    node.query(
        "CREATE MATERIALIZED VIEW test.sorted REFRESH EVERY 1 YEAR "
        "(id Int64, owner Int64, body String, PROJECTION by_body (SELECT * ORDER BY body)) "
        "ORDER BY owner EMPTY AS SELECT * FROM test.posts"
    )

    def restored(lost, since=None, resyncs=False):
        """With `since`, the source has passed the mirror's position before the mirror sees it again."""
        postgres.stop()
        subprocess.run(["cp", "-a", "data", "copy"], cwd=postgres.folder, check=True)
        postgres.start()
        postgres.query(lost)
        if resyncs:
            node.query("SYSTEM RESYNC TABLE test.posts")
            eventually(lambda: status(node, "copied_rows"), postgres.query("SELECT count(*) FROM posts"))
        await_slot(postgres)
        node.query("DETACH TABLE test.posts")
        postgres.stop()
        shutil.rmtree(postgres.folder / "data")
        (postgres.folder / "copy").rename(postgres.folder / "data")
        postgres.start()
        if since:
            postgres.query(f"{since}; SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()")
        node.query("ATTACH TABLE test.posts")
        agree(node, postgres)

    restored("UPDATE posts SET owner = 77")
    restored("UPDATE posts SET owner = 78", "SELECT")
    restored("DELETE FROM posts WHERE id = 1", "SELECT", resyncs=True)
    restored("CREATE TABLE other AS TABLE posts", "DELETE FROM posts WHERE id = 2")

    node.stop()
    eventually(lambda: postgres.query("SELECT active FROM pg_replication_slots"), "f")
    postgres.query("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
    postgres.query("DELETE FROM posts WHERE id > 9")
    node.start()
    agree(node, postgres)
    node.query("SYSTEM REFRESH VIEW test.sorted")
    node.query("SYSTEM WAIT VIEW test.sorted")
    agree(node, postgres, here="test.sorted")


def random_transaction(chance):
    def some():
        return f"id % {chance.randint(7, 60)} = {chance.randint(0, 6)}"

    def statement():
        first = chance.randint(0, 3000)
        return chance.choices(
            [
                f"INSERT INTO posts SELECT i, i % 7, 'new ' || i "
                f"FROM generate_series({first}, {first + 80}) i "
                "ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                f"UPDATE posts SET body = {TOASTED.format(first)} WHERE {some()}",
                f"UPDATE posts SET owner = (owner * 3 + {first}) % 20 WHERE {some()}",
                f"UPDATE posts SET id = -id WHERE {some()} AND -id NOT IN (SELECT id FROM posts)",
                f"UPDATE posts SET owner = owner WHERE {some()}",
                f"DELETE FROM posts WHERE {some()}",
                "TRUNCATE posts",
            ],
            [30, 10, 25, 10, 10, 14, 1],
        )[0]

    body = "; ".join(statement() for _ in range(chance.randint(1, 4)))
    return f"BEGIN; {body}; {'ROLLBACK' if chance.random() < 0.1 else 'COMMIT'};"


@pytest.mark.parametrize("seed, identity", [(1, "USING INDEX ordering"), (2, "FULL")])
def test_random_changes_while_both_sides_are_killed_lose_and_double_nothing(start, postgres, seed, identity):
    (node,) = start().nodes
    chance = random.Random(seed)
    postgres.query(COVER.format(identity))
    node.query(mirror(postgres, "PARTITION BY owner % 3 ORDER BY (owner, id)"))
    columns = "(id Int64, owner Int64, body String, _sign Int8, _version UInt64)"
    node.query(f"CREATE TABLE test.t {columns} ENGINE = {replicated()} ORDER BY id")
    node.query("CREATE MATERIALIZED VIEW test.feed TO test.t AS SELECT *, _sign, _version FROM test.posts")
    node.query("SYSTEM RESYNC TABLE test.posts")
    for _ in range(10):
        postgres.query("".join(random_transaction(chance) for _ in range(12)))
        time.sleep(chance.random() * 0.3)
        victim = chance.choice(["ramet", "ramet", "postgres", "both"])
        if victim != "postgres":
            node.kill()
        if victim != "ramet":
            postgres.crash()
            postgres.start()
        if victim != "postgres":
            node.start()
    agree(node, postgres)
    assert not any("gone back" in log.read_text() for log in node.folder.glob("*.log"))  # as by a restore
    latest = "(SELECT * FROM (SELECT * FROM test.t ORDER BY _version DESC LIMIT 1 BY id) WHERE _sign = 1)"
    agree(node, postgres, here=latest)
    assert node.query("SELECT count() - uniqExact(id, _version) FROM test.t") == "0"
