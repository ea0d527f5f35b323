#include "server/cli/local_cluster.h"

#include <inttypes.h>

#include "base/file.h"
#include "server/config/xml.h"

enum {
    FIRST_HTTP_PORT = 8123,
    FIRST_TCP_PORT = 9000,
    FIRST_INTERSERVER_PORT = 9100,
    KEEPER_PORT = 9181
};

struct local_processes local_cluster_processes(const char *folder, struct local_shape shape,
                                               struct arena *arena) {
    struct local_processes all = {0};
    ARENA_PUSH(arena, &all,
               {"zookeeper", arena_printf(arena, "%s/zookeeper", folder),
                KEEPER_PORT + shape.port_offset});
    for (uint64_t i = 0; i < shape.shards * shape.replicas; i++) {
        uint64_t shard = i / shape.replicas + 1, offset = shape.port_offset + i;
        const char *name =
            arena_printf(arena, "s%" PRIu64 "r%" PRIu64, shard, i % shape.replicas + 1);
        ARENA_PUSH(arena, &all,
                   {name, arena_printf(arena, "%s/%s", folder, name), FIRST_TCP_PORT + offset,
                    FIRST_HTTP_PORT + offset, FIRST_INTERSERVER_PORT + offset, shard});
    }
    return all;
}

int local_cluster_load(const char *folder, struct local_shape *out, struct error *err) {
    AUTO(arena) arena = {0};
    const char *path = arena_printf(&arena, "%s/cluster.xml", folder);
    struct xml *root = NULL;
    if (!file_exists(path))
        return FAIL_HINT(err, ERR_FILE_DOESNT_EXIST,
                         "Make one with `ramet cluster up`, or name another with --dir.",
                         "There is no cluster in %s", folder);
    TRY(xml_load(path, &arena, &root, err));
    if (!text_equal(xml_text(root, "version", ""), "1"))
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "A newer release wrote %s", path);
    TRY(xml_uint(root, "shards", &out->shards, err));
    TRY(xml_uint(root, "replicas", &out->replicas, err));
    return xml_uint(root, "port_offset", &out->port_offset, err);
}

static int store(const char *folder, const char *name, const struct buffer *text,
                 struct error *err) {
    AUTO_FREE char *path = mem_printf("%s/%s", folder, name);
    TRY(folder_create(folder, err));
    return file_store(path, buffer_slice(text), err);
}

static int write_keeper_config(const struct local_process *keeper, struct error *err) {
    AUTO(buffer) text = {0};
    buffer_printf(
        &text,
        "tickTime=500\nmaxSessionTimeout=60000\ndataDir=data\npreAllocSize=4096\n"
        "clientPortAddress=127.0.0.1\nclientPort=%u\nmaxClientCnxns=0\nadmin.enableServer=false\n"
        "autopurge.snapRetainCount=3\nautopurge.purgeInterval=1\n",
        keeper->port);
    return store(keeper->folder, "zoo.cfg", &text, err);
}

static void put_shards(struct buffer *text, struct local_processes all) {
    for (size_t i = 1; i < all.count; i++) {
        if (all.items[i].shard != all.items[i - 1].shard)
            buffer_puts(
                text, "      <shard>\n        <internal_replication>true</internal_replication>\n");
        buffer_printf(text, "        <replica><host>127.0.0.1</host><port>%u</port></replica>\n",
                      all.items[i].port);
        if (i + 1 == all.count || all.items[i].shard != all.items[i + 1].shard)
            buffer_puts(text, "      </shard>\n");
    }
}

static int write_server_config(const struct local_process *server, struct local_processes all,
                               struct error *err) {
    AUTO(buffer) text = {0};
    buffer_printf(&text,
                  "<clickhouse>\n"
                  "  <host_name>%s</host_name>\n"
                  "  <path>data/</path>\n"
                  "  <listen_host>127.0.0.1</listen_host>\n"
                  "  <http_port>%u</http_port>\n"
                  "  <tcp_port>%u</tcp_port>\n"
                  "  <interserver_http_host>127.0.0.1</interserver_http_host>\n"
                  "  <interserver_http_port>%u</interserver_http_port>\n"
                  "  <query_log/>\n"
                  "  <part_log/>\n"
                  "  <macros><cluster>main</cluster><shard>%02" PRIu64
                  "</shard><replica>%s</replica></macros>\n"
                  "  <zookeeper>\n"
                  "    <node><host>127.0.0.1</host><port>%u</port></node>\n"
                  "    <session_timeout_ms>5000</session_timeout_ms>\n"
                  "  </zookeeper>\n"
                  "  <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>\n"
                  "  <remote_servers>\n"
                  "    <main>\n",
                  server->name, server->http_port, server->port, server->interserver_port,
                  server->shard, server->name, all.items[0].port);
    put_shards(&text, all);
    buffer_puts(&text, "    </main>\n  </remote_servers>\n</clickhouse>\n");
    return store(server->folder, "config.xml", &text, err);
}

int local_cluster_create(const char *folder, struct local_shape shape, struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(buffer) text = {0};
    struct local_processes all = local_cluster_processes(folder, shape, &arena);
    TRY(write_keeper_config(&all.items[0], err));
    for (size_t i = 1; i < all.count; i++) TRY(write_server_config(&all.items[i], all, err));
    buffer_printf(&text,
                  "<cluster><version>1</version><shards>%" PRIu64 "</shards><replicas>%" PRIu64
                  "</replicas><port_offset>%" PRIu64 "</port_offset></cluster>\n",
                  shape.shards, shape.replicas, shape.port_offset);
    return store(folder, "cluster.xml", &text, err);
}
