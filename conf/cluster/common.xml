<!-- What the two replicas share. Each takes these sections with incl="...". -->
<clickhouse>
    <zookeeper>
        <node><host>127.0.0.1</host><port>2181</port></node>
    </zookeeper>
    <remote_servers>
        <main>
            <shard>
                <internal_replication>true</internal_replication>
                <replica><host>127.0.0.1</host><port>9000</port></replica>
                <replica><host>127.0.0.1</host><port>9001</port></replica>
            </shard>
        </main>
    </remote_servers>
</clickhouse>
