<!-- The replica that merges:  ramet server -C conf/cluster/merger.xml -->
<clickhouse>
    <include_from>common.xml</include_from>
    <zookeeper incl="zookeeper"/>
    <remote_servers incl="remote_servers"/>
    <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
    <macros><shard>01</shard><replica>merger</replica></macros>

    <host_name>merger</host_name>
    <listen_host>127.0.0.1</listen_host>
    <http_port>8123</http_port>
    <tcp_port>9000</tcp_port>
    <interserver_http_host>127.0.0.1</interserver_http_host>
    <interserver_http_port>9009</interserver_http_port>
    <path>ramet-data/merger/</path>
    <users_config>../single/users.xml</users_config>
    <query_log/>
    <part_log/>
</clickhouse>
