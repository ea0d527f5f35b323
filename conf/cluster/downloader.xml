<!-- The replica that downloads merged parts:  ramet server -C conf/cluster/downloader.xml -->
<clickhouse>
    <include_from>common.xml</include_from>
    <zookeeper incl="zookeeper"/>
    <remote_servers incl="remote_servers"/>
    <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
    <macros><shard>01</shard><replica>downloader</replica></macros>

    <!-- The default for its tables. ALTER TABLE ... MODIFY SETTING overrides it for one. -->
    <merge_tree><always_fetch_merged_part>1</always_fetch_merged_part></merge_tree>

    <host_name>downloader</host_name>
    <listen_host>127.0.0.1</listen_host>
    <http_port>8124</http_port>
    <tcp_port>9001</tcp_port>
    <interserver_http_host>127.0.0.1</interserver_http_host>
    <interserver_http_port>9010</interserver_http_port>
    <path>ramet-data/downloader/</path>
    <users_config>../single/users.xml</users_config>
    <query_log/>
    <part_log/>
</clickhouse>
