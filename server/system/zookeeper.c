// system.zookeeper, the children of the nodes that the query names; system.zookeeper_connection.
#include "base/clock.h"
#include "base/map.h"
#include "keeper-client/blocking.h"
#include "server/context/system_table.h"

enum { NODES_PER_ROUND = 256 };

static void add_node(struct rows *rows, const char *name, struct slice parent,
                     const struct keeper_reply *node) {
    const struct keeper_stat *stat = &node->stat;
    int64_t numbers[] = {stat->czxid,
                         stat->mzxid,
                         stat->ctime_ms / 1000,
                         stat->mtime_ms / 1000,
                         stat->version,
                         stat->cversion,
                         stat->aversion,
                         stat->ephemeral_owner,
                         stat->data_length,
                         stat->child_count,
                         stat->pzxid};
    rows_text(rows, name);
    rows_slice(rows, node->data);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_int(rows, numbers[i]);
    rows_slice(rows, parent);
}

// `given` is the path as the query spells it, which its filter will compare again.
static int add_some(struct keeper *keeper, struct slice given, const char *folder,
                    const char **names, size_t count, struct rows *rows, struct error *err) {
    AUTO(arena) arena = {0};
    struct keeper_op ops[NODES_PER_ROUND];
    struct keeper_reply *replies[NODES_PER_ROUND];
    for (size_t i = 0; i < count; i++)
        ops[i] =
            (struct keeper_op){KEEPER_GET, .path = arena_printf(&arena, "%s/%s", folder, names[i])};
    keeper_call_each(keeper, ops, count, replies);
    int code = 0;
    for (size_t i = 0; i < count; i++) {
        AUTO(keeper_reply) *node = replies[i];
        if (node->code == KEEPER_OK)
            add_node(rows, names[i], given, node);
        else if (node->code != KEEPER_NO_NODE)
            code = keeper_fail(node->code, ops[i].path, err);
    }
    return code;
}

static int add_children(struct query *query, struct slice given, struct rows *rows,
                        struct error *err) {
    struct keeper *keeper = query->server->keeper;
    int size = (int)given.size - (given.size && given.data[given.size - 1] == '/');
    const char *folder = arena_printf(&query->arena, "%s%.*s",
                                      size && given.data[0] != '/' ? "/" : "", size, given.data);
    struct keeper_op list = {KEEPER_LIST, .path = *folder ? folder : "/"};
    AUTO(keeper_reply) *listing = NULL;
    enum keeper_code code = keeper_call(keeper, &list, 1, &listing);
    if (code != KEEPER_OK && code != KEEPER_NO_NODE) return keeper_fail(code, list.path, err);
    for (size_t i = 0; i < listing->child_count; i += NODES_PER_ROUND) {
        TRY(add_some(keeper, given, folder, listing->children + i,
                     MIN(listing->child_count - i, (size_t)NODES_PER_ROUND), rows, err));
        TRY(query_check(query, err));
    }
    return 0;
}

static const struct column *named_paths(struct query *query, const struct read_request *request) {
    const struct column *paths = NULL;
    for (size_t i = 0; request->filter && i < request->columns->count; i++)
        if (text_equal(request->columns->items[i].name, "path") &&
            filter_allowed_values(query, request->filter, i, &paths))
            return paths;
    return NULL;
}

static int fill(struct query *query, const struct read_request *request, struct rows *rows,
                struct error *err) {
    if (!query->server->keeper)
        return FAIL(err, ERR_NO_ZOOKEEPER, "The configuration has no <zookeeper>");
    const struct column *paths = named_paths(query, request);
    if (!paths)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                         "Add WHERE path = '/clickhouse', or path IN (...).",
                         "A query of system.zookeeper must name the nodes whose children it wants");
    AUTO(map) seen = {0};
    for (size_t i = 0; i < paths->rows; i++) {
        struct slice path = column_bytes_at(paths, i);
        if (!map_put(&seen, path, query)) TRY(add_children(query, path, rows, err));
    }
    return 0;
}

REGISTER(system_table, zookeeper) = {
    "zookeeper",
    "name String, value String, czxid Int64, mzxid Int64, ctime DateTime, mtime DateTime, "
    "version Int32, cversion Int32, aversion Int32, ephemeralOwner Int64, dataLength Int32, "
    "numChildren Int32, pzxid Int64, path String",
    .fill = fill};

static int fill_connection(struct query *query, UNUSED const struct read_request *request,
                           struct rows *rows, UNUSED struct error *err) {
    if (!query->server->keeper) return 0;
    struct keeper_status status = keeper_status(query->server->keeper);
    rows_text(rows, "default");
    rows_text(rows, status.host);
    rows_uint(rows, status.port);
    rows_uint(rows, status.connected_s);
    rows_uint(rows, status.is_connected
                        ? MAX(wall_clock_s(), status.connected_s) - status.connected_s
                        : 0);
    rows_uint(rows, !status.session);
    rows_uint(rows, 0);
    rows_int(rows, status.session);
    rows_uint(rows, status.session_timeout_ms);
    rows_uint(rows, status.is_connected);
    return 0;
}

REGISTER(system_table, zookeeper_connection) = {
    "zookeeper_connection",
    "name String, host String, port UInt16, connected_time DateTime, "
    "session_uptime_elapsed_seconds UInt64, is_expired UInt8, keeper_api_version UInt8, "
    "client_id Int64, session_timeout_ms UInt64, is_connected UInt8",
    fill_connection};
