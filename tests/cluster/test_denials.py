"""Every kind of statement and every table function, tried without the right and with it alone."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kit.client import ServerError, eventually

SETUP = """
CREATE TABLE test.t (id UInt8, v UInt8, w UInt8 DEFAULT 1, d Date, INDEX i v TYPE minmax) ORDER BY id
CREATE TABLE test.u AS test.t
CREATE TABLE test.r (id UInt8) ENGINE = ReplicatedMergeTree('/r', 'a') ORDER BY id
CREATE TABLE test.d AS test.t ENGINE = Distributed(main, test, t)
CREATE TABLE test.m (id UInt8) ENGINE = Memory
CREATE VIEW test.v AS SELECT id FROM test.t
CREATE MATERIALIZED VIEW test.mv TO test.m AS SELECT id FROM test.t
CREATE MATERIALIZED VIEW test.rv REFRESH EVERY 1 YEAR APPEND TO test.m AS SELECT 1 AS id
INSERT INTO FUNCTION file('a.csv') SELECT 1
CREATE TABLE test.s (id UInt64, v UInt8) ORDER BY id
CREATE DICTIONARY test.k (id UInt64, v UInt8) PRIMARY KEY id \
    SOURCE(CLICKHOUSE(TABLE s)) LAYOUT(FLAT) LIFETIME(0)
CREATE USER bob
CREATE ROLE staff
CREATE SETTINGS PROFILE calm
CREATE ROW POLICY p ON test.m USING 1 TO bob
"""

# A statement, and after `--` the rights of which it needs every one. A right is on test.t unless it
# says otherwise. The name in front is the parser's for that kind of statement.
CASES = """
SELECT: SELECT v FROM test.t -- SELECT(v)
SELECT: SELECT * FROM test.v -- SELECT ON test.v; SELECT(id)
SELECT: SELECT 1 IN test.m -- SELECT ON test.m
SELECT: SELECT * FROM system.query_log -- SELECT ON system.query_log
SELECT: SELECT * FROM system.mutations -- SELECT ON system.mutations
SELECT: SELECT * FROM system.zookeeper WHERE path = '/' -- SELECT ON system.zookeeper
SELECT: SELECT * FROM view(SELECT v FROM test.t) -- SELECT(v)
SELECT: SELECT * FROM file('a.csv') -- FILE ON *.*
SELECT: SELECT v FROM cluster(main, test.t) -- REMOTE ON *.*; SELECT(v)
SELECT: SELECT v FROM clusterAllReplicas(main, test.t) -- REMOTE ON *.*; SELECT(v)
SELECT: SELECT * FROM remote('127.0.0.1:{port}', system.one) -- REMOTE ON *.*
SELECT: SELECT * FROM remoteSecure('127.0.0.1:{port}', system.one) -- REMOTE ON *.*
SELECT: SELECT * FROM postgresql('127.0.0.1:{port}', a, b, 'c', 'd') -- POSTGRES ON *.*
SELECT: SELECT * FROM dictionary(test.k) -- dictGet ON test.k
SELECT: SELECT dictGet('test.k', 'v', 1) -- dictGet ON test.k
EXPLAIN: EXPLAIN SELECT v FROM test.t -- SELECT(v)
DESCRIBE: DESCRIBE test.t -- SHOW COLUMNS
DESCRIBE: DESCRIBE file('a.csv') -- FILE ON *.*
SHOW: SHOW USERS -- SHOW USERS ON *.*
SHOW_CREATE_TABLE: SHOW CREATE test.t -- SHOW COLUMNS
SHOW_CREATE_DATABASE: SHOW CREATE DATABASE test -- SHOW DATABASES ON test.*
SHOW_CREATE_ENTITY: SHOW CREATE USER bob -- SHOW USERS ON *.*
SHOW_GRANTS: SHOW GRANTS FOR bob -- SHOW USERS ON *.*
EXISTS_TABLE: EXISTS test.t -- SHOW TABLES
EXISTS_DATABASE: EXISTS DATABASE test -- SHOW DATABASES ON test.*
USE: USE test -- SHOW DATABASES ON test.*
CHECK: CHECK TABLE test.t -- CHECK
INSERT: INSERT INTO test.t (id) VALUES (1) -- INSERT(id)
INSERT: INSERT INTO test.t (id) SETTINGS async_insert = 1 VALUES (1) -- INSERT(id)
INSERT: INSERT INTO test.m SELECT v FROM test.t -- INSERT ON test.m; SELECT(v)
INSERT: INSERT INTO FUNCTION file('b.csv') SELECT 1 -- FILE ON *.*
CREATE_DATABASE: CREATE DATABASE new -- CREATE DATABASE ON new.*
CREATE_DATABASE: CREATE DATABASE wide ON CLUSTER main -- CREATE DATABASE ON wide.*; CLUSTER ON *.*
CREATE_TABLE: CREATE TABLE new.a AS test.t -- CREATE TABLE ON new.a; SHOW COLUMNS
CREATE_TABLE: CREATE TABLE new.b ENGINE = Memory AS SELECT 1 -- CREATE TABLE ON new.b; INSERT ON new.b
CREATE_TABLE: CREATE OR REPLACE TABLE new.b (a Int8) ORDER BY a -- CREATE TABLE ON new.b; DROP TABLE ON new.b
CREATE_TABLE: CREATE TABLE new.c AS file('a.csv') -- CREATE TABLE ON new.c; FILE ON *.*
CREATE_TABLE: CREATE TABLE new.d (a Int8) ENGINE = Distributed(main, a, b) \
    -- CREATE TABLE ON new.d; REMOTE ON *.*
CREATE_TABLE: CREATE TEMPORARY TABLE a (a Int8) -- CREATE TEMPORARY TABLE ON *.*
CREATE_TABLE: CREATE VIEW new.v AS SELECT 1 -- CREATE VIEW ON new.v
CREATE_TABLE: CREATE MATERIALIZED VIEW new.m TO test.m AS SELECT id FROM test.t \
    -- CREATE VIEW ON new.m; SELECT(id); INSERT ON test.m; SELECT ON test.m
CREATE_TABLE: CREATE DICTIONARY new.k (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(DB test TABLE s)) \
    LAYOUT(FLAT) LIFETIME(0) -- CREATE DICTIONARY ON new.k; SELECT ON test.s
DROP_TABLE: DROP DICTIONARY new.k -- DROP DICTIONARY ON new.k
CREATE_FUNCTION: CREATE FUNCTION twice AS x -> x * 2 -- CREATE FUNCTION ON *.*
CREATE_FUNCTION: CREATE OR REPLACE FUNCTION twice AS x -> x + x \
    -- CREATE FUNCTION ON *.*; DROP FUNCTION ON *.*
DROP_FUNCTION: DROP FUNCTION twice -- DROP FUNCTION ON *.*
OPTIMIZE: OPTIMIZE TABLE test.t -- OPTIMIZE
ALTER_ADD_COLUMN: ALTER TABLE test.t ADD COLUMN x UInt8 -- ALTER ADD COLUMN
ALTER_COMMENT_COLUMN: ALTER TABLE test.t COMMENT COLUMN x 'a' -- ALTER COMMENT COLUMN(x)
ALTER_MODIFY_COLUMN: ALTER TABLE test.t MODIFY COLUMN x UInt16 -- ALTER MODIFY COLUMN(x)
ALTER_CLEAR_COLUMN: ALTER TABLE test.t CLEAR COLUMN x -- ALTER CLEAR COLUMN(x)
ALTER_RENAME_COLUMN: ALTER TABLE test.t RENAME COLUMN x TO y -- ALTER RENAME COLUMN(x)
ALTER_DROP_COLUMN: ALTER TABLE test.t DROP COLUMN y -- ALTER DROP COLUMN(y)
ALTER_MATERIALIZE_COLUMN: ALTER TABLE test.t MATERIALIZE COLUMN w -- ALTER MATERIALIZE COLUMN
ALTER_MODIFY_ORDER_BY: ALTER TABLE test.t MODIFY ORDER BY id -- ALTER ORDER BY
ALTER_MODIFY_SAMPLE_BY: ALTER TABLE test.s MODIFY SAMPLE BY id -- ALTER SAMPLE BY ON test.s
ALTER_REMOVE_SAMPLE_BY: ALTER TABLE test.s REMOVE SAMPLE BY -- ALTER SAMPLE BY ON test.s
ALTER_ADD_CONSTRAINT: ALTER TABLE test.t ADD CONSTRAINT c CHECK id > 0 -- ALTER ADD CONSTRAINT
ALTER_DROP_CONSTRAINT: ALTER TABLE test.t DROP CONSTRAINT c -- ALTER DROP CONSTRAINT
ALTER_MODIFY_TTL: ALTER TABLE test.t MODIFY TTL d + 30000 -- ALTER TTL
ALTER_MATERIALIZE_TTL: ALTER TABLE test.t MATERIALIZE TTL -- ALTER MATERIALIZE TTL
ALTER_REMOVE_TTL: ALTER TABLE test.t REMOVE TTL -- ALTER TTL
ALTER_ADD_INDEX: ALTER TABLE test.t ADD INDEX j w TYPE minmax -- ALTER ADD INDEX
ALTER_MATERIALIZE_INDEX: ALTER TABLE test.t MATERIALIZE INDEX j -- ALTER MATERIALIZE INDEX
ALTER_DROP_INDEX: ALTER TABLE test.t DROP INDEX j -- ALTER DROP INDEX
ALTER_ADD_PROJECTION: ALTER TABLE test.t ADD PROJECTION p (SELECT sum(v)) -- ALTER ADD PROJECTION
ALTER_MATERIALIZE_PROJECTION: ALTER TABLE test.t MATERIALIZE PROJECTION p -- ALTER MATERIALIZE PROJECTION
ALTER_DROP_PROJECTION: ALTER TABLE test.t DROP PROJECTION p -- ALTER DROP PROJECTION
ALTER_MODIFY_SETTING: ALTER TABLE test.t MODIFY SETTING parts_to_throw_insert = 999 -- ALTER SETTINGS
ALTER_RESET_SETTING: ALTER TABLE test.t RESET SETTING parts_to_throw_insert -- ALTER SETTINGS
ALTER_MODIFY_COMMENT: ALTER TABLE test.t MODIFY COMMENT 'a' -- ALTER MODIFY COMMENT
ALTER_MODIFY_QUERY: ALTER TABLE test.mv MODIFY QUERY SELECT v AS id FROM test.t \
    -- ALTER VIEW MODIFY QUERY ON test.mv; SELECT(v); SET DEFINER ON *.*
ALTER_MODIFY_REFRESH: ALTER TABLE test.rv MODIFY REFRESH EVERY 2 YEAR APPEND \
    -- ALTER VIEW MODIFY REFRESH ON test.rv
ALTER_UPDATE: ALTER TABLE test.t UPDATE v = 1 WHERE 1 -- ALTER UPDATE(v)
ALTER_DELETE: ALTER TABLE test.t DELETE WHERE id IN test.m -- ALTER DELETE; SELECT ON test.m
ALTER_DELETE: DELETE FROM test.t WHERE 0 -- ALTER DELETE
ALTER_REWRITE_PARTS: ALTER TABLE test.t REWRITE PARTS -- ALTER TABLE
ALTER_DETACH_PARTITION: ALTER TABLE test.t DETACH PARTITION tuple() -- ALTER DELETE
ALTER_ATTACH_PARTITION: ALTER TABLE test.t ATTACH PARTITION tuple() -- INSERT
ALTER_ATTACH_PARTITION: ALTER TABLE test.t ATTACH PARTITION tuple() FROM test.u -- INSERT; SELECT ON test.u
ALTER_REPLACE_PARTITION: ALTER TABLE test.t REPLACE PARTITION tuple() FROM test.u \
    -- INSERT; ALTER DELETE; SELECT ON test.u
ALTER_MOVE_PARTITION: ALTER TABLE test.t MOVE PARTITION tuple() TO TABLE test.u \
    -- SELECT; ALTER DELETE; INSERT ON test.u
ALTER_MOVE_PARTITION: ALTER TABLE test.t MOVE PARTITION tuple() TO DISK 'default' -- ALTER MOVE PARTITION
ALTER_DROP_PARTITION: ALTER TABLE test.t DROP PARTITION tuple() -- ALTER DELETE
ALTER_DROP_DETACHED: ALTER TABLE test.t DROP DETACHED PARTITION tuple() -- ALTER DELETE
SYSTEM_SYNC_REPLICA: SYSTEM SYNC REPLICA test.r -- SYSTEM SYNC REPLICA ON test.r
SYSTEM_RESTART_REPLICA: SYSTEM RESTART REPLICA test.r -- SYSTEM RESTART REPLICA ON test.r
SYSTEM_RESTORE_REPLICA: SYSTEM RESTORE REPLICA test.r -- SYSTEM RESTORE REPLICA ON test.r
SYSTEM_DROP_REPLICA: SYSTEM DROP REPLICA 'b' FROM TABLE test.r -- SYSTEM DROP REPLICA ON test.r
SYSTEM_FLUSH_LOGS: SYSTEM FLUSH LOGS -- SYSTEM FLUSH LOGS ON *.*
SYSTEM_FLUSH_DISTRIBUTED: SYSTEM FLUSH DISTRIBUTED test.d -- SYSTEM FLUSH DISTRIBUTED ON test.d
SYSTEM_FLUSH_ASYNC_INSERTS: SYSTEM FLUSH ASYNC INSERT QUEUE -- SYSTEM FLUSH ASYNC INSERT QUEUE ON *.*
SYSTEM_REFRESH_VIEW: SYSTEM REFRESH VIEW test.rv -- SYSTEM VIEWS ON test.rv
SYSTEM_WAIT_VIEW: SYSTEM WAIT VIEW test.rv -- SYSTEM VIEWS ON test.rv
SYSTEM_CANCEL_VIEW: SYSTEM CANCEL VIEW test.rv -- SYSTEM VIEWS ON test.rv
SYSTEM_VIEW: SYSTEM STOP VIEW test.rv -- SYSTEM VIEWS ON test.rv
SYSTEM_VIEWS: SYSTEM START VIEWS -- SYSTEM VIEWS ON *.*
SYSTEM_DROP_UNCOMPRESSED_CACHE: SYSTEM DROP UNCOMPRESSED CACHE -- SYSTEM DROP CACHE ON *.*
SYSTEM_DROP_OTHER_CACHE: SYSTEM DROP MARK CACHE -- SYSTEM DROP CACHE ON *.*
SYSTEM_RELOAD_DICTIONARY: SYSTEM RELOAD DICTIONARY test.k -- SYSTEM RELOAD DICTIONARY ON *.*
SYSTEM_RELOAD_DICTIONARIES: SYSTEM RELOAD DICTIONARIES -- SYSTEM RELOAD DICTIONARY ON *.*
SYSTEM_RESYNC_TABLE: SYSTEM RESYNC TABLE test.t -- SYSTEM RESTART REPLICA
BACKUP: BACKUP TABLE test.t TO File('t') -- BACKUP
BACKUP: BACKUP DATABASE test TO File('test') -- BACKUP ON test.*
RESTORE: RESTORE TABLE test.t AS test.back FROM File('t') SETTINGS structure_only = 1 \
    -- CREATE TABLE ON test.back; SELECT
SYSTEM_RELOAD_USERS: SYSTEM RELOAD USERS -- SYSTEM RELOAD USERS ON *.*
SYSTEM_RELOAD_CONFIG: SYSTEM RELOAD CONFIG -- SYSTEM RELOAD CONFIG ON *.*
SYSTEM_MERGES: SYSTEM START MERGES test.t -- SYSTEM MERGES
SYSTEM_TTL_MERGES: SYSTEM START TTL MERGES test.t -- SYSTEM TTL MERGES
SYSTEM_MOVES: SYSTEM STOP MOVES -- SYSTEM MOVES ON *.*
SYSTEM_FETCHES: SYSTEM STOP FETCHES test.r -- SYSTEM FETCHES ON test.r
SYSTEM_REPLICATION_QUEUES: SYSTEM STOP REPLICATION QUEUES test.r -- SYSTEM REPLICATION QUEUES ON test.r
SYSTEM_DISTRIBUTED_SENDS: SYSTEM STOP DISTRIBUTED SENDS test.d -- SYSTEM DISTRIBUTED SENDS ON test.d
CREATE_ENTITY: CREATE USER cy -- CREATE USER ON *.*
CREATE_ENTITY: CREATE ROLE crew -- CREATE ROLE ON *.*
CREATE_ENTITY: CREATE SETTINGS PROFILE slow -- CREATE SETTINGS PROFILE ON *.*
CREATE_ENTITY: CREATE ROW POLICY q ON test.m USING 1 TO bob -- CREATE ROW POLICY ON test.m
ALTER_ENTITY: ALTER USER bob IDENTIFIED BY 'a' -- ALTER USER ON *.*
ALTER_ENTITY: SET DEFAULT ROLE NONE TO bob -- ALTER USER ON *.*
ALTER_ENTITY: ALTER ROLE staff SETTINGS max_threads = 1 -- ALTER ROLE ON *.*
ALTER_ENTITY: ALTER SETTINGS PROFILE calm SETTINGS max_threads = 1 -- ALTER SETTINGS PROFILE ON *.*
ALTER_ENTITY: ALTER ROW POLICY p ON test.m USING 0 -- ALTER ROW POLICY ON test.m
GRANT: GRANT SELECT ON test.t TO bob -- SELECT
GRANT: GRANT staff TO bob -- ROLE ADMIN ON *.*
REVOKE: REVOKE SELECT ON test.t FROM bob -- SELECT
REVOKE: REVOKE staff FROM bob -- ROLE ADMIN ON *.*
DROP_ENTITY: DROP USER bob -- DROP USER ON *.*
DROP_ENTITY: DROP ROLE staff -- DROP ROLE ON *.*
DROP_ENTITY: DROP SETTINGS PROFILE calm -- DROP SETTINGS PROFILE ON *.*
DROP_ENTITY: DROP ROW POLICY p ON test.m -- DROP ROW POLICY ON test.m
TRUNCATE: TRUNCATE test.t -- TRUNCATE
DETACH_TABLE: DETACH TABLE test.u -- DROP TABLE ON test.u
ATTACH_TABLE: ATTACH TABLE test.u -- CREATE TABLE ON test.u
RENAME: RENAME TABLE new.a TO new.z \
    -- SELECT ON new.a; DROP TABLE ON new.a; CREATE TABLE ON new.z; INSERT ON new.z
EXCHANGE: EXCHANGE TABLES new.z AND new.b \
    -- SELECT ON new.*; DROP TABLE ON new.*; CREATE TABLE ON new.*; INSERT ON new.*
DROP_TABLE: DROP VIEW test.v -- DROP VIEW ON test.v
DROP_TABLE: DROP TABLE test.u -- DROP TABLE ON test.u
DROP_DATABASE: DROP DATABASE wide -- DROP DATABASE ON wide.*
"""

READERS = ("SELECT", "EXPLAIN", "DESCRIBE", "SHOW", "EXISTS", "USE", "CHECK")
# These concern the user alone, or have a test of their own below.
OTHER_KINDS = {"ALTER", "SYSTEM", "SET", "SET_ROLE", "CHECK_GRANT", "KILL_QUERY", "KILL_MUTATION"}
FUNCTIONS_FOR_ALL = {"input", "numbers", "numbers_mt", "values", "VALUES", "format", "null", "merge"}
FUNCTIONS_FOR_ALL |= {"zeros", "zeros_mt", "generateRandom", "generateSeries", "generate_series"}


def cases():
    for line in CASES.strip().splitlines():
        kind, sql, rights = re.fullmatch(r"(\w+): (.*?) +-- (.*)", line).groups()
        yield kind, sql, [r if " ON " in r else f"{r} ON test.t" for r in rights.split("; ")]


def code_of(node, sql, **options):
    try:
        node.query(sql, user="ann", session_id="ann's", **options)
    except ServerError as error:
        return error.code
    return 0


def give(node, *rights):
    node.query("REVOKE ALL ON *.* FROM ann")
    if rights:
        node.query(f"GRANT {', '.join(rights)} TO ann WITH GRANT OPTION")


@pytest.fixture
def node(start):
    node = start().nodes[0]
    for sql in [*SETUP.strip().splitlines(), "CREATE USER ann"]:
        node.query(sql)
    return node


def test_the_cases_cover_the_parser_and_the_table_functions(node):
    headers = "".join(path.read_text() for path in (Path(__file__).parents[2] / "sql").glob("*.h"))
    kinds = set(re.findall(r"^ +(?:STATEMENT_|(?=ALTER_|SYSTEM_))([A-Z_]+),", headers, re.M))
    missing = kinds - OTHER_KINDS - {kind for kind, _, _ in cases()}
    assert {kind for kind in missing if not kind.endswith("_COUNT")} == set()
    for name in set(node.query("SELECT name FROM system.table_functions").split()) - FUNCTIONS_FOR_ALL:
        assert f"FROM {name}(" in CASES


def test_each_statement_needs_each_of_its_rights_and_no_other(node):
    wrong = []
    for kind, sql, rights in cases():
        sql = sql.replace("{port}", str(node.tcp_port))
        for right in rights:
            give(node, *(other for other in rights if other != right))
            if (code := code_of(node, sql)) != 497:
                wrong.append(f"{sql}: code {code} without {right}")
        # Nor does another right stand in, though those on tables imply these.
        if not kind.startswith(READERS) and not re.search("VIEW |TEMPORARY", rights[0]):
            give(node, "ALL ON *.*")
            node.query(f"REVOKE {rights[0]} FROM ann")
            if (code := code_of(node, sql)) != 497:
                wrong.append(f"{sql}: code {code} with all but {rights[0]}")
        give(node, *rights)
        if not kind.startswith(READERS) and (code := code_of(node, sql, readonly=1)) != 164:
            wrong.append(f"{sql}: code {code} with readonly = 1")
        if code_of(node, sql) in (497, 62, 164):
            wrong.append(f"{sql}: refused with {rights}")
    assert not wrong, "\n".join(wrong)


def test_merge_finds_only_the_tables_and_columns_that_a_user_sees(node):
    sql = "SELECT v FROM merge(test, '^t$')"
    assert code_of(node, sql) == 636
    give(node, "SELECT(id) ON test.t")
    assert code_of(node, sql) == 47
    give(node, "SELECT(v) ON test.t")
    assert code_of(node, sql) == 0


def test_a_user_kills_only_their_own_queries(node):
    def sleep():
        with contextlib.suppress(ServerError):
            node.query("SELECT sum(sleep(0.05)) FROM numbers(1e12)", query_id="long")

    running = "SELECT count() FROM system.processes WHERE query_id = 'long'"
    with ThreadPoolExecutor() as pool:
        pool.submit(sleep)
        try:
            eventually(lambda: node.number(running), 1)
            give(node, "SELECT ON system.processes")
            assert code_of(node, "KILL QUERY WHERE query_id = 'long' SYNC") == 497
            give(node, "SELECT ON system.processes", "KILL QUERY ON *.*")
            assert code_of(node, "KILL QUERY WHERE query_id = 'long' SYNC") == 0
            assert node.number(running) == 0
        finally:
            node.query("KILL QUERY WHERE query_id = 'long'")
    assert code_of(node, "SET ROLE staff") == 512


def test_a_mutation_is_killed_by_one_who_could_have_started_it(node):
    node.query("INSERT INTO test.t (id) VALUES (1)")
    node.query("SYSTEM STOP MERGES test.t")
    node.query("ALTER TABLE test.t DELETE WHERE 1")
    give(node, "SELECT ON system.mutations", "ALTER UPDATE ON test.t", "CLUSTER ON *.*")
    assert code_of(node, "KILL MUTATION WHERE 1") == 497
    assert code_of(node, "KILL MUTATION ON CLUSTER main WHERE 1") == 497
    give(node, "SELECT ON system.mutations", "ALTER DELETE ON test.t")
    assert code_of(node, "KILL MUTATION WHERE 1", readonly=1) == 164
    assert code_of(node, "KILL MUTATION WHERE 1") == 0
    assert node.number("SELECT count() FROM system.mutations WHERE NOT is_done") == 0
