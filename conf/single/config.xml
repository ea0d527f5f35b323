<!-- One server, without ZooKeeper:  ramet server -C conf/single/config.xml -->
<clickhouse>
    <logger><level>information</level><console>1</console></logger>
    <listen_host>127.0.0.1</listen_host>
    <http_port>8123</http_port>
    <tcp_port>9000</tcp_port>
    <!-- Relative to the folder in which the server starts. -->
    <path>ramet-data/</path>
    <users_config>users.xml</users_config>
    <query_log/>
    <part_log/>
</clickhouse>
