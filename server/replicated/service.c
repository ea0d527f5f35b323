// Starts replication with the server. In the catalog:
//     replica/disk   uint8 version; uint64 x 2, a random id that this data folder was given
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/net.h"
#include "server/replicated/replicated.h"

#define DISK_KEY "replica/disk"

enum { DISK_RECORD_VERSION = 1, STARTUP_PATIENCE_MS = 5000 };

// Set while services start, and then constant.
static struct replicator *replicator;
static bool has_keeper;
static struct uuid disk;

int replication_require(struct replicator **out, struct error *err) {
    *out = replicator;
    if (replicator) return 0;
    if (!has_keeper)
        return FAIL_HINT(err, ERR_NO_ZOOKEEPER, "Add <zookeeper> to the configuration.",
                         "A replicated table needs ZooKeeper");
    return FAIL_HINT(err, ERR_NO_ELEMENTS_IN_CONFIG,
                     "Add <interserver_http_port> to the configuration.",
                     "A replicated table needs a port on which to serve its parts");
}

uint64_t replication_disk_of(struct uuid table) {
    struct uuid both[] = {disk, table};
    return hash_bytes(both, sizeof both) | 1;
}

static int load_disk(struct catalog *catalog, struct error *err) {
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(catalog, DISK_KEY, &record, &found, err));
    if (!found) {
        AUTO(catalog_batch) batch = {0};
        struct uuid fresh = uuid_random();
        buffer_put(&record, DISK_RECORD_VERSION);
        buffer_put_u64(&record, fresh.high);
        buffer_put_u64(&record, fresh.low);
        catalog_put(&batch, DISK_KEY, buffer_slice(&record));
        TRY(catalog_commit(catalog, &batch, err));
    }
    struct cursor in = cursor_of(buffer_slice(&record));
    uint8_t version = cursor_u8(&in);
    disk.high = cursor_u64(&in);
    disk.low = cursor_u64(&in);
    if (version == DISK_RECORD_VERSION && !in.failed) return 0;
    return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION,
                "The catalog's " DISK_KEY " has an unknown format");
}

struct descriptors {
    int *items;
    size_t count, capacity;
};

static void descriptors_cleanup(struct descriptors *descriptors) {
    EACH (fd, descriptors) close(*fd);
    VECTOR_FREE(descriptors);
}

static int listen_all(const struct config *config, struct descriptors *out, struct error *err) {
    EACH (host, &config->listen_hosts) {
        int fd = -1;
        int code = net_listen(*host, config->interserver_port, &fd, err);
        if (code && !config->listen_try) return code;
        if (!code) VECTOR_PUSH(out, fd);
    }
    return out->count ? 0 : error_nonzero(err->code);
}

static int start(struct server *server, struct error *err) {
    const struct config *config = server->config;
    has_keeper = server->keeper;
    if (!server->keeper || !config->interserver_port) return 0;
    TRY(load_disk(storage_catalog(server->storage), err));
    AUTO(descriptors) listeners = {0};
    TRY(listen_all(config, &listeners, err));
    AUTO_FREE char *address =
        mem_printf("%s:%u", config->interserver_host, config->interserver_port);
    const struct xml *credentials = xml_find(config->root, "interserver_http_credentials");
    replicator = replicator_start(&(struct replicator_options){
        server->storage, server->keeper, address, xml_text(credentials, "user", ""),
        xml_text(credentials, "password", ""), listeners.items, listeners.count,
        config->interserver_is_secure});
    listeners.count = 0;
    return 0;
}

static void stop(UNUSED struct server *server) {
    if (replicator) replicator_stop(MOVE(replicator));
}

// A query of the server's own, to hold the tables that it looks at.
static struct query *query_for(struct server *server, struct session *session) {
    session_init_trusted(session, server);
    return query_create(server, session, NULL);
}

static void warn(struct server *server, struct arena *arena, struct name_list *out) {
    struct session session;
    AUTO(query) *query = query_for(server, &session);
    struct table_list tables = databases_tables(query, NULL);
    EACH (each, &tables) {
        struct replicated_table *table = replicated_of(*each);
        if (!table) continue;
        struct runner_status status;
        replicated_status(table, &query->arena, &status);
        struct table_label label = engine_table_label(*each);
        if (*status.replica.warning)
            ARENA_PUSH(arena, out,
                       arena_printf(arena, "Table %s.%s: %s", label.database, label.table,
                                    status.replica.warning));
    }
}

REGISTER(service, replication) = {SERVICE_ENGINES, start, stop, .warn = warn};

// After a crash, the last acknowledged parts may be staged until the log has named them again.
// Clients are let in once that has happened, unless ZooKeeper is slow to answer.
static int await_staged_parts(struct server *server, UNUSED struct error *err) {
    struct session session;
    AUTO(query) *query = query_for(server, &session);
    struct table_list tables = databases_tables(query, NULL);
    uint64_t deadline_ms = clock_ms() + STARTUP_PATIENCE_MS;
    EACH (each, &tables) {
        struct replicated_table *table = replicated_of(*each);
        AUTO(part_list) staged = {0};
        uint64_t now_ms = clock_ms();
        if (table) table_staged_parts((*each)->parts, &staged);
        if (!staged.count) continue;
        struct replica_request start = {
            REQUEST_START, .timeout_ms = deadline_ms > now_ms ? deadline_ms - now_ms : 1};
        struct error cause;
        if (replicated_call(table, NULL, &start, &cause))
            log_warning("The latest inserts into %s.%s may not be visible yet: %s",
                        (*each)->label.database, (*each)->label.table, cause.message);
    }
    return 0;
}

REGISTER(service, staged_parts) = {SERVICE_WORKERS, .start = await_staged_parts};
