"""Roles, grants on columns, row policies and profiles, in SQL and in users.xml."""

import hashlib

import clickhouse_driver
import pytest
from kit.client import eventually
from steps import refused

ANN = {"user": "ann", "password": "open sesame"}
BOB = {"user": "bob"}


def run(node, *statements, **login):
    for sql in statements:
        node.query(sql, **login)


def lines(node, sql, **login):
    return node.query(sql, default_format="TSVRaw", **login).splitlines()


@pytest.fixture
def node(start):
    node = start(keeper=False).nodes[0]
    run(
        node,
        "CREATE TABLE test.t (id UInt8, team String, pay UInt32, twice UInt64 ALIAS 2 * id,"
        " tags Array(UInt8) MATERIALIZED [id]) PARTITION BY team ORDER BY id",
        "INSERT INTO test.t VALUES (1, 'red', 100), (2, 'red', 200), (3, 'blue', 7777)",
        "CREATE USER ann IDENTIFIED BY 'open sesame'",
        "CREATE USER bob",
    )
    return node


def test_grants_are_shown_in_their_shortest_form_and_survive_a_crash(node):
    run(
        node,
        "CREATE ROLE reader, writer",
        "GRANT SELECT ON test.*, INSERT(pay, id), ALTER UPDATE(pay) ON other.t TO ann",
        "GRANT SELECT ON test.t TO ann",
        "REVOKE SELECT(pay) ON test.t FROM ann",
        "GRANT create database, drop ON mine.* TO ann WITH GRANT OPTION",
        "REVOKE GRANT OPTION FOR DROP ON mine.* FROM ann",
        "GRANT reader TO ann",
        "GRANT writer TO ann WITH ADMIN OPTION",
        "ALTER USER ann HOST IP '127.0.0.0/8', LOCAL DEFAULT ROLE reader DEFAULT DATABASE test"
        " SETTINGS max_threads = 2 MAX 4",
        "ALTER ROLE reader RENAME TO viewer",
    )
    node.kill()
    node.start()
    assert lines(node, "SHOW GRANTS", **ANN) == [
        "GRANT DROP ON mine.* TO ann",
        "GRANT CREATE DATABASE ON mine.* TO ann WITH GRANT OPTION",
        "GRANT INSERT(id, pay), ALTER UPDATE(pay) ON other.t TO ann",
        "GRANT SELECT ON test.* TO ann",
        "REVOKE SELECT(pay) ON test.t FROM ann",
        "GRANT viewer TO ann",
        "GRANT writer TO ann WITH ADMIN OPTION",
    ]
    assert lines(node, "SHOW CREATE USER", **ANN) == [
        "CREATE USER ann IDENTIFIED WITH sha256_password HOST IP '127.0.0.0/8', LOCAL"
        " DEFAULT ROLE viewer DEFAULT DATABASE test SETTINGS max_threads = 2 MAX 4"
    ]
    assert lines(node, "SHOW GRANTS") == ["GRANT ALL ON *.* TO default WITH GRANT OPTION"]
    assert node.rows(
        "SELECT access_type, column, is_partial_revoke FROM system.grants"
        " WHERE user_name = 'ann' AND database = 'test'"
    ) == [["SELECT", "\\N", "0"], ["SELECT", "pay", "1"]]
    assert node.query("CHECK GRANT SELECT(id) ON t", **ANN) == "1"
    assert node.query("CHECK GRANT SELECT ON t", **ANN) == "0"
    run(node, "GRANT writer TO bob", "GRANT CREATE DATABASE ON mine.* TO bob", **ANN)
    for sql in ("GRANT viewer TO bob", "GRANT DROP ON mine.* TO bob", "SHOW GRANTS FOR bob"):
        with refused(497):
            node.query(sql, **ANN)
    for sql, code in (
        ("GRANT CREATE USER ON test.* TO ann", 509),
        ("GRANT SELECT ON *.* TO nobody", 511),
        ("GRANT viewer TO viewer", 36),
        ("CREATE ROLE ann", 493),
        ("DROP USER default", 495),
    ):
        with refused(code):
            node.query(sql)


def test_roles_add_up_and_can_be_set_aside(node):
    run(
        node,
        "CREATE ROLE ids, pays, everything",
        "GRANT SELECT(id) ON test.t TO ids",
        "GRANT SELECT(pay) ON test.t TO pays",
        "GRANT ids, pays TO everything",
        "GRANT ids, everything TO ann",
    )
    both, session = "SELECT sum(id + pay) FROM test.t", {"session_id": "s", **ANN}
    assert node.query(both, **session) == "8083"
    node.query("SET ROLE ids", **session)
    assert node.query("SELECT currentRoles(), sum(id) FROM test.t", **session) == "['ids']\t6"
    with refused(497):
        node.query(both, **session)
    with refused(512):
        node.query("SET ROLE pays", **session)
    node.query("SET DEFAULT ROLE NONE TO ann")
    with refused(497):
        node.query(both, **ANN)
    assert node.query(both, role="everything", **ANN) == "8083"
    run(node, "DROP ROLE everything", "CREATE ROLE everything", "GRANT ALL ON *.* TO everything")
    with refused(512):
        node.query(both, role="everything", **ANN)


def test_a_column_that_was_not_granted_is_out_of_reach(node):
    run(
        node,
        "CREATE VIEW test.v AS SELECT id, pay FROM test.t",
        "CREATE TABLE test.m (id UInt8, pay UInt32) ENGINE = Merge(test, '^t$')",
        "GRANT SELECT ON test.* TO ann",
        "GRANT INSERT(id), ALTER UPDATE(id), ALTER ADD COLUMN ON test.t TO ann",
        "REVOKE SELECT(pay, tags), ALTER ADD COLUMN(pay, tags) ON test.t FROM ann",
    )
    assert node.query("SELECT * EXCEPT pay FROM test.t WHERE id = 3", **ANN) == "3\tblue"
    assert node.query("SELECT count() FROM test.t", **ANN) == "3"
    node.query("INSERT INTO test.t (id) VALUES (4)", **ANN)
    for sql in (
        "SELECT * FROM test.t",
        "SELECT COLUMNS('p') FROM test.t",
        "SELECT id FROM test.t WHERE pay > 1000",
        "SELECT id FROM test.t ORDER BY t.pay",
        "SELECT 1 FROM test.t ARRAY JOIN tags",
        "SELECT 1 FROM test.t JOIN (SELECT 100 AS pay) USING pay",
        "SELECT (1, 'red', 100) IN test.t",
        "SELECT * FROM test.v",
        "SELECT * FROM test.m",
        "SHOW CREATE TABLE test.t",
        "INSERT INTO test.t (id, pay) VALUES (5, 5)",
        "ALTER TABLE test.t UPDATE id = pay WHERE 1",
        "ALTER TABLE test.t ADD COLUMN copy UInt32 ALIAS pay",
    ):
        with refused(497):
            node.query(sql, **ANN)
    for sql in (
        "DESCRIBE test.t",
        "SHOW COLUMNS FROM test.t",
        "SELECT * FROM system.tables WHERE name = 't'",
        "SELECT * FROM information_schema.columns WHERE table_name = 't'",
    ):
        shown = node.query(sql, **ANN)
        assert shown and "pay" not in shown


def test_row_policies_hold_on_every_road_to_the_rows(node):
    run(
        node,
        "CREATE VIEW test.v AS SELECT * FROM test.t",
        "CREATE TABLE test.m (id UInt8) ENGINE = Merge(test, '^t$')",
        "CREATE TABLE test.teams (name String) ENGINE = Memory AS SELECT 'red'",
        "GRANT SELECT, CREATE TEMPORARY TABLE ON *.* TO ann, bob",
        "CREATE ROW POLICY red ON test.t USING team IN teams TO ann",
    )
    session = {"session_id": "s", **ANN}
    node.query("CREATE TEMPORARY TABLE teams AS SELECT 'blue' AS name", **session)
    for sql, answer in (
        ("SELECT count() FROM test.t", "2"),
        ("SELECT * FROM test.t WHERE id > 1", "2\tred\t200"),
        ("SELECT max(twice), max(tags) FROM test.t", "4\t[2]"),
        ("SELECT max(id) FROM test.v", "2"),
        ("SELECT max(id) FROM test.m", "2"),
        ("SELECT 3 IN (SELECT id FROM test.t)", "0"),
        ("SELECT count() FROM numbers(9) JOIN test.t ON number = id", "2"),
        ("WITH teams AS (SELECT 'blue') SELECT max(id), 'red' AS team FROM test.t", "2\tred"),
        ("SELECT count() FROM test.t WHERE id > 0 AND intDiv(7777, pay - 7777) < 0", "2"),
        ("SELECT count() FROM test.t WHERE toUInt8(replace(team, 'red', '1'))", "2"),
        ("SELECT total_rows FROM system.tables WHERE name = 't'", "\\N"),
    ):
        assert node.query(sql, **session) == answer, sql
    assert node.query("SELECT count() FROM test.t", **BOB) == "3"
    node.query("CREATE ROW POLICY rich ON test.* USING pay > 150 AS RESTRICTIVE TO ALL EXCEPT default")
    assert node.query("SELECT sum(id) FROM test.t", **BOB) == "5"
    node.query("DROP ROW POLICY rich ON test.*")
    node.query("CREATE ROW POLICY blue ON test.t USING team = 'blue' TO ann")
    assert node.query("SELECT sum(id) FROM test.t", **ANN) == "6"
    assert lines(node, "SHOW POLICIES") == ["blue ON test.t", "red ON test.t"]
    assert lines(node, "SHOW CREATE POLICY blue") == [
        "CREATE ROW POLICY blue ON test.t FOR SELECT USING team = 'blue' TO ann"
    ]


def test_a_projection_does_not_get_round_a_row_policy(node):
    run(
        node,
        "CREATE TABLE test.p (id UInt8, pay UInt32, PROJECTION sums (SELECT sum(pay), count()),"
        " PROJECTION by_pay (SELECT * ORDER BY pay)) ORDER BY id AS SELECT id, pay FROM test.t",
        "GRANT SELECT ON test.p TO ann",
        "CREATE ROW POLICY low ON test.p USING id < 3 TO ann",
    )
    assert node.query("SELECT sum(pay), count() FROM test.p", force_optimize_projection=1) == "8077\t3"
    assert node.query("SELECT sum(pay), count() FROM test.p", **ANN) == "300\t2"
    assert node.query("SELECT id FROM test.p WHERE pay > 150", **ANN) == "2"


def test_a_mutation_neither_changes_hidden_rows_nor_fails_on_them(node):
    run(node, "GRANT ALL ON test.t TO ann", "CREATE ROW POLICY red ON test.t USING pay < 1000 TO ann")
    run(
        node,
        "ALTER TABLE test.t UPDATE pay = toUInt8(replace(team, 'red', '5')) WHERE 1",
        "DELETE FROM test.t WHERE id > toUInt8(replace(team, 'red', '1'))",
        mutations_sync=1,
        **ANN,
    )
    assert lines(node, "SELECT id, pay FROM test.t ORDER BY id") == ["1\t5", "3\t7777"]


def test_system_tables_tell_nothing_of_what_a_user_may_not_read(node):
    run(node, "GRANT INSERT ON test.t TO ann", "CREATE TABLE test.hidden (x UInt8) ORDER BY x")
    for table in lines(node, "SHOW TABLES FROM system", **ANN):
        shown = node.query(f"SELECT * FROM system.{table} LIMIT 100000", **ANN)
        assert "blue" not in shown and "\thidden\t" not in shown, table
    assert node.query("SELECT DISTINCT user FROM system.processes", **ANN) == "ann"
    assert "test" not in lines(node, "SHOW DATABASES", **BOB)
    node.query("GRANT SELECT ON test.t TO ann")
    assert node.query("SELECT count() FROM system.parts", **ANN) == "2"


def test_profiles_set_and_constrain(node):
    run(
        node,
        "CREATE SETTINGS PROFILE base SETTINGS max_result_rows = 5 MIN 2 MAX 9, max_threads = 1 CONST",
        "CREATE SETTINGS PROFILE loose SETTINGS max_result_rows = 8 MAX 1000",
        "CREATE SETTINGS PROFILE capped SETTINGS INHERIT base, max_memory_usage MAX '1G' TO ann",
        "CREATE ROLE viewer SETTINGS readonly = 1, log_comment CHANGEABLE_IN_READONLY",
        "GRANT viewer TO bob",
    )
    limits = "SELECT value, min, max, readonly FROM system.settings WHERE name = 'max_result_rows'"
    assert node.query(limits, **ANN) == "5\t2\t9\t0"
    assert node.query(limits, profile="loose", **ANN) == "8\t2\t9\t0"
    node.query("SELECT 1 SETTINGS max_result_rows = 9, max_threads = 1", **ANN)
    for setting in ("max_result_rows = 10", "max_result_rows = DEFAULT", "max_threads = 2"):
        for sql in ("SET {}", "SELECT 1 SETTINGS {}", "SELECT * FROM (SELECT 1 SETTINGS {})"):
            with refused(452):
                node.query(sql.format(setting), **ANN)
    with refused(452):
        node.query("SELECT 1", max_memory_usage=0, **{"max_result_rows": 1, **ANN})
    node.query("SELECT 1 SETTINGS log_comment = 'mine'", **BOB)
    for sql in ("SET max_threads = 3", "SET profile = 'loose'", "CREATE TEMPORARY TABLE x (a Int8)"):
        with refused(164):
            node.query(sql, **BOB)
    with refused(115):
        node.query("CREATE SETTINGS PROFILE typo SETTINGS max_thread = 1")


def test_hosts_expiry_and_several_passwords_decide_a_login(node):
    def logs_in(clause, password="open sesame"):
        node.query(f"ALTER USER ann {clause}")
        return node.request("SELECT 1", user="ann", password=password)

    for clause in ("HOST LOCAL", "HOST NAME 'localhost'", "HOST LIKE '127.0.%'", "HOST ANY"):
        logs_in(clause)
    for clause in ("HOST NONE", "HOST IP '10.0.0.0/8', '127.0.0.2'", "HOST LIKE '10.%'"):
        with refused(516):
            logs_in(clause)
    logs_in("ADD HOST IP '127.0.0.1' ADD IDENTIFIED BY 'other'", "other")
    logs_in("VALID UNTIL '2100-01-01'")
    with refused(516):
        logs_in("VALID UNTIL '2020-01-01'")
    with refused(516):
        logs_in("VALID UNTIL 'infinity' IDENTIFIED BY 'new'")


def test_an_open_connection_follows_its_user_and_no_namesake(node):
    node.query("GRANT SELECT ON test.t TO ann")
    with clickhouse_driver.Client("127.0.0.1", node.tcp_port, **ANN) as client:
        assert client.execute("SELECT count() FROM test.t") == [(3,)]
        run(node, "CREATE USER OR REPLACE ann IDENTIFIED BY 'new'", "GRANT ALL ON *.* TO ann")
        with pytest.raises(clickhouse_driver.errors.ServerException, match="dropped"):
            client.execute("SELECT count() FROM test.t")


def test_users_xml_has_it_all_and_is_reloaded(node):
    digest = hashlib.sha256(b"x").hexdigest()
    (node.folder / "users.d").mkdir()
    more = node.folder / "users.d/more.xml"
    text = f"""<clickhouse><profiles><small><max_threads>2</max_threads>
        <constraints><max_threads><max>4</max></max_threads></constraints></small></profiles>
        <roles><reader><grants><query>GRANT SELECT(id) ON test.t</query></grants></reader></roles>
        <users><cy><password_sha256_hex>{digest}</password_sha256_hex><profile>small</profile>
          <grants><query>GRANT reader</query></grants>
          <databases><test><t><filter>pay &lt; 150</filter></t></test></databases></cy></users>
        </clickhouse>"""
    cy = {"user": "cy", "password": "x"}
    more.write_text(text)
    node.query("SYSTEM RELOAD CONFIG")
    assert node.query("SELECT id, getSetting('max_threads') FROM test.t", **cy) == "1\t2"
    for sql, code in (("SELECT pay FROM test.t", 497), ("SET max_threads = 5", 452)):
        with refused(code):
            node.query(sql, **cy)
    more.write_text(text.replace("<profile>small", "<profile>absent"))
    with refused(180):
        node.query("SYSTEM RELOAD USERS")
    assert node.query("SELECT count() FROM test.t", **cy) == "1"
    more.write_text(text.replace("150", "250"))
    eventually(lambda: node.query("SELECT count() FROM test.t", **cy), "2")
    assert node.query("SELECT currentUser()", **ANN) == "ann"
