"""Reloading, messages about bad files, and ClickHouse's own files."""

import re
import signal
from pathlib import Path

import pytest
from kit.client import eventually
from kit.cluster import Cluster
from kit.process import free_port
from steps import refused

LOGGED = "The configuration has been reloaded"


def log(node):
    return (node.folder / "output.log").read_text()


def warnings(node):
    return node.query("SELECT message FROM system.warnings FORMAT TSVRaw")


def patch(node, folder, body):
    (node.folder / folder).mkdir(exist_ok=True)
    (node.folder / folder / "x.xml").write_text(f"<clickhouse>\n{body}\n</clickhouse>")


def cluster_of(*ports):
    shards = "".join(f"<node><host>127.0.0.1</host><port>{port}</port></node>" for port in ports)
    return f"<remote_servers><c>{shards}</c></remote_servers>"


def test_sighup_takes_up_clusters_users_and_the_log_level(start):
    [node] = start(keeper=False).nodes
    included = node.folder / "unwatched" / "more.xml"  # so that only the signal can reload it
    included.parent.mkdir()

    def include(level, shards, users):
        clusters = cluster_of(*[node.tcp_port] * shards)
        included.write_text(f"<c><level>{level}</level>{clusters}<users>{users}</users></c>")

    include("warning", 1, "")
    source = f"<include_from>{included}</include_from>"
    patch(node, "users.d", source + '<users incl="users"/>')
    patch(node, "config.d",
          source + '<logger><level incl="level"/></logger><remote_servers incl="remote_servers"/>')
    node.query("SYSTEM RELOAD CONFIG")
    node.query("CREATE TABLE test.d AS system.one ENGINE = Distributed(c, system, one)")
    assert node.number("SELECT count() FROM test.d") == 1 and LOGGED not in log(node)

    node.stop()  # no change that the kernel has reported is still to be acted on
    node.start()
    include("information", 3, "<ann><password>a</password></ann>")
    node.process.child.send_signal(signal.SIGHUP)
    eventually(lambda: LOGGED in log(node))
    assert node.number("SELECT count() FROM test.d", user="ann", password="a") == 3


BAD = [
    ("config.d", "<logger><level>debug</logger>", "mismatched tag"),
    ("config.d", "<logger><level>loud</level></logger>", "'loud' is unknown"),
    ("config.d", "<max_concurrent_queries>many</max_concurrent_queries>", "a whole number"),
    ("config.d", "<max_server_memory_usage>64</max_server_memory_usage>", "64 bytes is below"),
    ("config.d", "<remote_servers><c><shard/></c></remote_servers>", "has no <replica>"),
    ("config.d", cluster_of("x"), "a port number"),
    ("config.d", "<merge_tree><parts_to_throw_insert>x</parts_to_throw_insert></merge_tree>", "'x'"),
    ("users.d", "<users><bob/></users>", "exactly one of <password>"),
    ("users.d", "<profiles><p><max_thraeds>1</max_thraeds></p></profiles>", "max_thraeds"),
]


def test_a_bad_file_is_refused_with_its_line_and_changes_nothing(start):
    [node] = start(keeper=False, extra=cluster_of(1)).nodes
    for folder, body, cause in BAD:
        patch(node, "conf.d", "")
        patch(node, "config.d", "<logger><level>information</level></logger>" + cluster_of(1, 2))
        patch(node, folder, body)
        with refused(saying=f"{folder}/x.xml, line 2"):
            node.query("SYSTEM RELOAD CONFIG")
        assert cause in warnings(node)
        assert node.number("SELECT count() FROM system.clusters") == 1
    assert LOGGED not in log(node)
    patch(node, "users.d", "")
    node.query("SYSTEM RELOAD CONFIG")
    assert warnings(node) == "" and node.number("SELECT count() FROM system.clusters") == 2

    # A limit that leaves no room for anything can be raised again.
    node.query("CREATE TABLE test.big ENGINE = Memory AS SELECT rand64() FROM numbers(5000000)")
    patch(node, "config.d", "<max_server_memory_usage>20000000</max_server_memory_usage>")
    count = "SELECT uniqExact(number) FROM numbers(100000)"
    with refused(241):
        node.query("SYSTEM RELOAD CONFIG")
        node.query(count)
    patch(node, "config.d", "")
    eventually(lambda: node.number(count), 100000)


def test_an_unknown_key_gets_a_warning(start):
    [node] = start(keeper=False, extra="<max_conections>5</max_conections>").nodes
    assert re.search(r"config.xml, line \d+: <max_conections> .* <max_connections>\?", log(node))
    patch(node, "users.d", "<users><default><network/></default></users>")
    patch(node, "config.d", "<allow_no_password>0</allow_no_password><logger><levle/></logger>"
          "<ldap_servers><a/></ldap_servers><merge_tree><no_such>1</no_such></merge_tree>")
    node.query("SYSTEM RELOAD CONFIG")
    assert set(re.findall(r"<(\w+)> is unknown", warnings(node))) == {
        "max_conections", "network", "allow_no_password", "levle", "ldap_servers", "no_such"
    }


# The kinds of element that today's stock files have and Debian's lack.
TODAY = """<clickhouse>
  <logger><level>trace</level><log>/var/log/clickhouse-server/s.log</log><size>1000M</size></logger>
  <http_port>8123</http_port><tcp_port>9000</tcp_port><mysql_port>9004</mysql_port>
  <http_options_response><header><name>A</name><value>*</value></header></http_options_response>
  <url_scheme_mappers><s3><to>x</to></s3></url_scheme_mappers><grpc><enable_ssl>false</enable_ssl></grpc>
  <openSSL><server><verificationMode>none</verificationMode></server>
    <client><loadDefaultCAFile>true</loadDefaultCAFile></client></openSSL>
  <max_server_memory_usage>0</max_server_memory_usage><max_thread_pool_size>10000</max_thread_pool_size>
  <path>/var/lib/clickhouse/</path><allow_no_password>1</allow_no_password>
  <user_directories><users_xml><path>users.xml</path></users_xml>
    <local_directory><path>/var/lib/clickhouse/access/</path></local_directory></user_directories>
  <access_control_improvements><on_cluster_queries_require_cluster_grant>true
    </on_cluster_queries_require_cluster_grant></access_control_improvements>
  <remote_servers><default><shard><internal_replication>false</internal_replication>
    <replica><host>localhost</host><port>9000</port></replica></shard></default></remote_servers>
  <query_log><database>system</database><table>query_log</table><max_size_rows>1048576</max_size_rows>
    <flush_interval_milliseconds>7500</flush_interval_milliseconds></query_log>
  <opentelemetry_span_log><engine>engine MergeTree order by finish_date</engine></opentelemetry_span_log>
  <text_log><level>trace</level></text_log><metric_log/><query_cache/>
  <ssh_server/><ldap_servers/><![CDATA[ A remark. ]]><max_session_timeout>3600</max_session_timeout>
  <distributed_ddl><path>/q/ddl</path><replicas_path>/q/replicas</replicas_path></distributed_ddl>
  <backups><allowed_path>backups</allowed_path>
    <remove_backup_files_after_failure>true</remove_backup_files_after_failure></backups>
</clickhouse>"""


@pytest.mark.parametrize("today", [False, True])
def test_clickhouses_stock_files_start_a_server(today):
    stock = Path("/etc/clickhouse-server")
    cluster = Cluster(keeper=False)
    [node] = cluster.nodes
    config = TODAY if today else (stock / "config.xml").read_text()
    for old, new in {"/var/l": f"{node.folder}/l", ">8123<": f">{node.port}<",
                     ">9000<": f">{node.tcp_port}<", ">9009<": f">{free_port()}<"}.items():
        config = config.replace(old, new)
    (node.folder / "config.xml").write_text(config)
    (node.folder / "users.xml").write_text((stock / "users.xml").read_text())
    with cluster:
        node.query("CREATE TABLE t ENGINE = MergeTree ORDER BY () AS SELECT 7 AS x")
        assert node.number("SELECT x FROM t", user="readonly") == 7
        assert re.findall(r"<(\w+)> is unknown", warnings(node)) == ["mysql_port"] * today
