<!-- Leave this file as it is, and put your own in config.d/: see ramet(1). -->
<clickhouse>
    <!-- Under systemd, standard error goes to the journal. -->
    <logger><level>information</level><console>1</console></logger>
    <!-- Without <listen_host>, these are open on loopback only. -->
    <http_port>8123</http_port>
    <tcp_port>9000</tcp_port>
    <interserver_http_port>9009</interserver_http_port>
    <path>/var/lib/ramet/</path>
    <users_config>users.xml</users_config>
    <query_log/>
    <part_log/>
</clickhouse>
