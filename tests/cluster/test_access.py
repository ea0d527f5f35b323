"""Users, passwords and rights."""

import hashlib

from steps import refused

ANN = {"user": "ann", "password": "open sesame"}


def test_a_user_has_only_what_was_granted_and_keeps_it(start):
    node = start(keeper=False).nodes[0]
    for name in ("open", "closed"):
        node.query(f"CREATE TABLE test.{name} (id UInt8) ENGINE = Memory")
    node.query("CREATE USER ann IDENTIFIED BY 'open sesame'")
    assert node.query("SHOW TABLES FROM test", **ANN) == ""
    node.query("GRANT SELECT ON test.* TO ann")
    node.query("REVOKE SELECT ON test.closed FROM ann")
    node.kill()
    node.start()
    assert node.query("SELECT count() FROM test.open", **ANN) == "0"
    for sql in (
        "SELECT 1 IN (SELECT id FROM test.closed)",
        "INSERT INTO test.open VALUES (1)",
        "GRANT SELECT ON test.closed TO ann",
        "SELECT * FROM system.query_log",
        f"SELECT * FROM remote('127.0.0.1:{node.tcp_port}', test.closed)",
    ):
        with refused(497):
            node.query(sql, **ANN)
    node.query("DROP USER ann")
    with refused(516):
        node.query("SELECT 1", **ANN)


def test_users_xml_gives_passwords_networks_and_profiles(start):
    node = start(keeper=False).nodes[0]
    digest = hashlib.sha256(b"open sesame").hexdigest()
    (node.folder / "users.d").mkdir()
    (node.folder / "users.d/more.xml").write_text(
        f"""<clickhouse><profiles><viewer><readonly>1</readonly></viewer></profiles><users>
        <ann><password_sha256_hex>{digest}</password_sha256_hex><profile>viewer</profile>
          <networks><ip>127.0.0.0/8</ip></networks></ann>
        <far><password/><networks><ip>10.0.0.0/255.0.0.0</ip></networks></far></users></clickhouse>"""
    )
    node.stop()
    node.start()
    assert node.query("SELECT currentUser()", **ANN) == "ann"
    for sql in ("CREATE DATABASE d", "SELECT 1 SETTINGS readonly = 0"):
        with refused(164):
            node.query(sql, **ANN)
    for login in ({"user": "far"}, {"user": "ann"}):
        with refused(516):
            node.query("SELECT 1", **login)
