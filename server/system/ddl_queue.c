// system.distributed_ddl_queue: a row for each host of each entry.
#include "server/context/system_table.h"
#include "server/ddl/entry.h"
#include "sql/secrets.h"

enum host_status { HOST_INACTIVE, HOST_ACTIVE, HOST_FINISHED };

// One entry, as ZooKeeper has it.
struct queued {
    const char *name, *node;
    struct keeper_reply *replies[2]; // its data, and its children
    struct ddl_entry entry;
    struct buffer query; // without passwords
    struct arena arena;
};

static void queued_cleanup(struct queued *queued) {
    for (size_t i = 0; i < COUNT_OF(queued->replies); i++) keeper_reply_destroy(queued->replies[i]);
    ddl_entry_cleanup(&queued->entry);
    buffer_cleanup(&queued->query);
    arena_cleanup(&queued->arena);
}

static void add_outcome(struct rows *rows, const struct keeper_reply *finished) {
    AUTO(ddl_status) status = ddl_status_decode(finished->data);
    rows_uint(rows, HOST_FINISHED);
    rows_uint(rows, status.code);
    rows_text(rows, status.message ? status.message : "");
    rows_int(rows, finished->stat.ctime_ms / 1000);
    rows_uint(rows, status.duration_ms);
}

static int add_host(struct keeper *keeper, struct queued *queued, struct ddl_host host,
                    struct rows *rows, struct error *err) {
    enum { OUTCOME_COLUMNS = 4 };
    const struct keeper_reply *listing = queued->replies[1];
    const char *name = ddl_status_node(&queued->arena, listing, host);
    struct keeper_op get = {.kind = KEEPER_GET};
    if (name) get.path = arena_printf(&queued->arena, "%s/%s", queued->node, name);
    AUTO(keeper_reply) *finished = NULL;
    if (name && keeper_call(keeper, &get, 1, &finished))
        return finished->code == KEEPER_NO_NODE ? 0 : keeper_fail(finished->code, get.path, err);
    rows_text(rows, queued->name);
    rows_text(rows, queued->entry.initiator.name);
    rows_uint(rows, queued->entry.initiator.port);
    rows_text(rows, queued->entry.cluster);
    rows_slice(rows, buffer_slice(&queued->query));
    rows_int(rows, queued->replies[0]->stat.ctime_ms / 1000);
    rows_text(rows, host.name);
    rows_uint(rows, host.port);
    if (finished) {
        add_outcome(rows, finished);
        return 0;
    }
    name = ddl_host_node(&queued->arena, DDL_ACTIVE_PREFIX, host);
    rows_uint(rows, keeper_reply_has_child(listing, name) ? HOST_ACTIVE : HOST_INACTIVE);
    for (int i = 0; i < OUTCOME_COLUMNS; i++) rows_default(rows);
    return 0;
}

static int add_entry(struct keeper *keeper, const char *queue, const char *name, struct rows *rows,
                     struct error *err) {
    AUTO(queued) queued = {.name = name};
    queued.node = arena_printf(&queued.arena, "%s/%s", queue, name);
    struct keeper_op reads[] = {{KEEPER_GET, .path = queued.node},
                                {KEEPER_LIST, .path = queued.node}};
    keeper_call_each(keeper, reads, COUNT_OF(reads), queued.replies);
    enum keeper_code code = MAX(queued.replies[0]->code, queued.replies[1]->code);
    if (code != KEEPER_OK) return code == KEEPER_NO_NODE ? 0 : keeper_fail(code, queued.node, err);
    struct error unreadable; // every host has logged that it skipped it
    if (ddl_entry_decode(queued.replies[0]->data, &queued.entry, &unreadable)) return 0;
    hide_secrets(slice_of(queued.entry.query), &queued.query);
    EACH (host, &queued.entry.hosts) TRY(add_host(keeper, &queued, *host, rows, err));
    return 0;
}

static int fill(struct query *query, UNUSED const struct read_request *request, struct rows *rows,
                struct error *err) {
    struct keeper *keeper = query->server->keeper;
    struct keeper_op list = {.kind = KEEPER_LIST};
    struct error no_queue;
    if (ddl_queue_path(query->server->config, &query->arena, &list.path, &no_queue)) return 0;
    AUTO(keeper_reply) *listing = NULL;
    enum keeper_code code = keeper_call(keeper, &list, 1, &listing);
    if (code != KEEPER_OK && code != KEEPER_NO_NODE) return keeper_fail(code, list.path, err);
    for (size_t i = 0; i < listing->child_count; i++) {
        TRY(add_entry(keeper, list.path, listing->children[i], rows, err));
        TRY(query_check(query, err));
    }
    return 0;
}

REGISTER(system_table, distributed_ddl_queue) = {
    "distributed_ddl_queue",
    "entry String, initiator_host Nullable(String), initiator_port Nullable(UInt16), "
    "cluster String, query String, query_create_time DateTime, host Nullable(String), "
    "port Nullable(UInt16), status Nullable(Enum8('Inactive' = 0, 'Active' = 1, 'Finished' = 2, "
    "'Removing' = 3, 'Unknown' = 4)), exception_code Nullable(UInt16), "
    "exception_text Nullable(String), query_finish_time Nullable(DateTime), "
    "query_duration_ms Nullable(UInt64)",
    .fill = fill};
