// A statement with ON CLUSTER: it is queued for every host, and their answers become its result.
#include "base/clock.h"
#include "base/mutex.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/trace.h"
#include "server/ddl/entry.h"
#include "sql/print.h"
#include "sql/secrets.h"

enum { CHECK_INTERVAL_MS = 100, PRESENCE_INTERVAL_MS = 1000 };
enum { ENTRIES_AT_ONCE = 64, SHORTEST_SEARCH_S = 10 };

// What distributed_ddl_output_mode asks for.
struct output_mode {
    bool silent;       // no rows
    bool throws_error; // of a host
    bool throws_timeout;
    bool only_active; // hosts that are not connected are not waited for
};

struct vigil {
    struct query *query;
    struct keeper *keeper;
    const struct ddl_entry *entry;
    const char *queue, *node;
    struct output_mode mode;
    bool *finished; // by host
    size_t remaining, running;
    struct rows rows;
    struct error failure; // the first host's; its code is 0 while there is none

    struct mutex mutex; // LOCK_LEAF; guards `changed`
    struct condition woken;
    bool changed;
};

static void vigil_cleanup(struct vigil *vigil) {
    keeper_unsubscribe(vigil->keeper, vigil);
    rows_cleanup(&vigil->rows);
}

static struct output_mode mode_of(const char *name) {
    bool never_throws = text_equal(name, "never_throw");
    return (struct output_mode){.silent = text_starts_with(name, "none"),
                                .throws_error = !never_throws,
                                .throws_timeout = !never_throws &&
                                                  !text_starts_with(name, "null_status_on_timeout"),
                                .only_active = strstr(name, "only_active")};
}

static void list_hosts(struct query *query, const struct cluster *cluster,
                       struct ddl_entry *entry) {
    EACH (shard, &cluster->shards) {
        EACH (replica, &shard->replicas) {
            bool is_listed = false;
            EACH (host, &entry->hosts)
                is_listed |= host->port == replica->port && text_equal(host->name, replica->host);
            if (!is_listed)
                ARENA_PUSH(&query->arena, &entry->hosts,
                           (struct ddl_host){(char *)replica->host, replica->port});
        }
    }
}

static void list_settings(struct query *query, struct ddl_entry *entry) {
    struct setting_list list = query_setting_list();
    for (size_t i = 0; i < list.count; i++) {
        if (!query_setting_is_changed(&query->settings, i)) continue;
        AUTO(buffer) value = {0};
        setting_print(&list.items[i], &query->settings, &value);
        ARENA_PUSH(&query->arena, &entry->settings,
                   (struct ddl_setting){(char *)list.items[i].name,
                                        arena_text(&query->arena, buffer_slice(&value))});
    }
}

// Hosts run it with all rights, so whatever it reads is checked here.
static int print_for_hosts(struct query *query, struct statement statement, char **out,
                           struct error *err) {
    struct create_table *create = &statement.create_table;
    if (statement.kind == STATEMENT_CREATE_TABLE) {
        struct stream *rows = NULL;
        query->defines_view = keeps_select(create);
        if (create->select) TRY(run_subquery(query, create->select, &rows, err));
        if (create->like_function)
            TRY(relation_open_function(query, create->like_function, &(struct relation *){NULL},
                                       err));
        if (fills_table(create)) TRY(query_refuse_row_filters_met(query, "ON CLUSTER", err));
        if (!create->uuid)
            create->uuid = arena_strdup(&query->arena, uuid_format(uuid_random()).text);
    }
    statement.settings = (struct assignment_list){0};
    statement.format = NULL;
    AUTO(buffer) text = {0};
    AUTO(buffer) hidden = {0};
    print_statement(&text, &statement, 0);
    bool is_hashed =
        (statement.kind == STATEMENT_CREATE_ENTITY || statement.kind == STATEMENT_ALTER_ENTITY) &&
        statement.entity.kind == ENTITY_USER;
    if (hide_secrets(buffer_slice(&text), &hidden) && !is_hashed)
        return FAIL_HINT(err, ERR_SUPPORT_IS_DISABLED, "Run it on each host, without ON CLUSTER.",
                         "The statement holds a password, which would be stored in ZooKeeper");
    if (memchr(text.data, '\0', text.size))
        return FAIL(err, ERR_BAD_ARGUMENTS, "An ON CLUSTER statement cannot hold a zero byte");
    *out = arena_text(&query->arena, buffer_slice(&text));
    return 0;
}

static int make_entry(struct query *query, const struct statement *statement, struct ddl_entry *out,
                      struct error *err) {
    const struct config *config = query->server->config;
    const struct cluster *cluster = NULL;
    TRY(config_cluster(config, statement->cluster, &cluster, err));
    // The trace rides in the id, where a host of an earlier release takes no offence at it.
    char *id = arena_printf(&query->arena, "%s;%s;%.255s", uuid_format(uuid_random()).text,
                            traceparent_format(query->trace->id, query->trace->span_id).text,
                            query->initial_id);
    *out = (struct ddl_entry){.id = id,
                              .cluster = (char *)cluster->name,
                              .database = (char *)query->database,
                              .initiator = {(char *)config->host_name, config->tcp_port}};
    list_hosts(query, cluster, out);
    list_settings(query, out);
    return print_for_hosts(query, *statement, &out->query, err);
}

// Sets `vigil->node` if the entry is one of these. Returns whether all could be read.
static bool look_among(struct vigil *vigil, const char *const *names, size_t count,
                       struct slice bytes) {
    AUTO(arena) arena = {0};
    struct keeper_op reads[ENTRIES_AT_ONCE];
    struct keeper_reply *entries[ENTRIES_AT_ONCE];
    bool has_read_all = true;
    for (size_t i = 0; i < count; i++)
        reads[i] =
            (struct keeper_op){KEEPER_GET, arena_printf(&arena, "%s/%s", vigil->queue, names[i])};
    keeper_call_each(vigil->keeper, reads, count, entries);
    for (size_t i = 0; i < count; i++) {
        AUTO(keeper_reply) *entry = entries[i];
        has_read_all &= !keeper_code_is_lost(entry->code);
        if (slice_equal(entry->data, bytes))
            vigil->node = arena_strdup(&vigil->query->arena, reads[i].path);
    }
    return has_read_all;
}

// After a lost connection: sets `vigil->node` if the entry was queued all the same. Returns false
// if it could not find out.
static bool find_queued(struct vigil *vigil, struct slice bytes) {
    AUTO(keeper_reply) *listing = NULL;
    enum keeper_code code =
        keeper_call(vigil->keeper, &(struct keeper_op){KEEPER_SYNC, .path = vigil->queue}, 1, NULL);
    if (!code)
        code = keeper_call(vigil->keeper, &(struct keeper_op){KEEPER_LIST, .path = vigil->queue}, 1,
                           &listing);
    if (code) return code == KEEPER_NO_NODE;
    for (size_t left = listing->child_count; left && !vigil->node;) {
        size_t count = MIN(left, (size_t)ENTRIES_AT_ONCE);
        left -= count;
        if (!look_among(vigil, listing->children + left, count, bytes)) return vigil->node;
    }
    return true;
}

// However often the connection breaks meanwhile, for as long as the statement would wait anyway.
static int await_certainty(struct vigil *vigil, struct slice bytes, struct error *err) {
    int64_t timeout_s = vigil->query->settings.distributed_ddl_task_timeout;
    for (uint64_t began_ms = clock_ms(); !find_queued(vigil, bytes); sleep_ms(CHECK_INTERVAL_MS)) {
        int64_t waited_s = (int64_t)(clock_ms() - began_ms) / 1000;
        if (query_check(vigil->query, err) ||
            (timeout_s >= 0 && waited_s >= MAX(timeout_s, (int64_t)SHORTEST_SEARCH_S)))
            return FAIL_HINT(err, ERR_KEEPER_EXCEPTION,
                             "Look for it in system.distributed_ddl_queue.",
                             "The connection to ZooKeeper was lost, and it is unknown whether the "
                             "statement was queued");
    }
    return 0;
}

static int try_to_enqueue(struct vigil *vigil, struct slice bytes, struct error *err) {
    struct arena *arena = &vigil->query->arena;
    struct keeper_op create = {KEEPER_CREATE,
                               arena_printf(arena, "%s/" DDL_ENTRY_PREFIX, vigil->queue), bytes,
                               .sequential = true};
    AUTO(keeper_reply) *reply = NULL;
    enum keeper_code code = keeper_call(vigil->keeper, &create, 1, &reply);
    if (code == KEEPER_NO_NODE) return keeper_create_path(vigil->keeper, vigil->queue, err);
    if (code == KEEPER_OK) vigil->node = arena_text(arena, reply->data);
    if (code != KEEPER_UNKNOWN) return code ? keeper_fail(code, vigil->queue, err) : 0;
    return await_certainty(vigil, bytes, err);
}

static int enqueue(struct vigil *vigil, struct error *err) {
    AUTO(buffer) bytes = {0};
    ddl_entry_encode(vigil->entry, &bytes);
    while (!vigil->node) {
        TRY(query_check(vigil->query, err));
        TRY(try_to_enqueue(vigil, buffer_slice(&bytes), err));
    }
    return 0;
}

static void on_event(void *context, const struct keeper_event *event) {
    struct vigil *vigil = context;
    if (event->kind == KEEPER_CHANGED ? !text_equal(event->path, vigil->node)
                                      : event->kind != KEEPER_CONNECTED)
        return;
    LOCK(&vigil->mutex);
    vigil->changed = true;
    condition_signal(&vigil->woken);
}

static bool await_change(struct vigil *vigil) {
    uint64_t deadline_ms = clock_ms() + CHECK_INTERVAL_MS;
    LOCK(&vigil->mutex);
    while (!vigil->changed && condition_wait_until(&vigil->woken, &vigil->mutex, deadline_ms)) {
    }
    bool changed = vigil->changed;
    vigil->changed = false;
    return changed;
}

// `status` is NULL for a host that has not answered.
static void add_row(struct vigil *vigil, struct ddl_host host, const struct ddl_status *status) {
    struct rows *rows = &vigil->rows;
    rows_text(rows, host.name);
    rows_uint(rows, host.port);
    if (status) {
        rows_uint(rows, status->code);
        rows_text(rows, status->message ? status->message : "");
    } else {
        rows_default(rows);
        rows_default(rows);
    }
    rows_uint(rows, vigil->remaining);
    rows_uint(rows, vigil->running);
}

// A success needs no reading: the name of its node says it all.
static void take_status(struct vigil *vigil, size_t index, const char *name) {
    struct ddl_host host = vigil->entry->hosts.items[index];
    AUTO(ddl_status) status = {0};
    if (text_starts_with(name, DDL_FAILED_PREFIX)) {
        AUTO_FREE char *path = mem_printf("%s/%s", vigil->node, name);
        AUTO(keeper_reply) *reply = NULL;
        if (keeper_call(vigil->keeper, &(struct keeper_op){KEEPER_GET, .path = path}, 1, &reply))
            return;
        status = ddl_status_decode(reply->data);
    }
    vigil->finished[index] = true;
    vigil->remaining--;
    add_row(vigil, host, &status);
    if (status.code && !vigil->failure.code)
        error_set(&vigil->failure, (int)MIN(status.code, (uint64_t)INT16_MAX), "",
                  "There was an error on [%s:%u]: %s", host.name, (unsigned)host.port,
                  status.message ? status.message : "");
}

// After a lost connection it reads nothing: the next one wakes it again.
static int read_statuses(struct vigil *vigil, struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(keeper_reply) *listing = NULL;
    struct keeper_op list = {KEEPER_LIST, vigil->node, .watch = true};
    enum keeper_code code = keeper_call(vigil->keeper, &list, 1, &listing);
    if (code != KEEPER_OK)
        return keeper_code_is_lost(code) ? 0 : keeper_fail(code, vigil->node, err);
    vigil->running = 0;
    EACH (host, &vigil->entry->hosts)
        vigil->running +=
            !ddl_status_node(&arena, listing, *host) &&
            keeper_reply_has_child(listing, ddl_host_node(&arena, DDL_ACTIVE_PREFIX, *host));
    for (size_t i = 0; i < vigil->entry->hosts.count; i++) {
        const char *name = ddl_status_node(&arena, listing, vigil->entry->hosts.items[i]);
        if (name && !vigil->finished[i]) take_status(vigil, i, name);
    }
    return 0;
}

static bool awaits_only_absent(const struct vigil *vigil) {
    AUTO(arena) arena = {0};
    AUTO(keeper_reply) *listing = NULL;
    struct keeper_op list = {KEEPER_LIST,
                             .path = arena_printf(&arena, "%s" DDL_HOSTS_SUFFIX, vigil->queue)};
    if (keeper_call(vigil->keeper, &list, 1, &listing) != KEEPER_OK) return false;
    for (size_t i = 0; i < vigil->entry->hosts.count; i++)
        if (!vigil->finished[i] &&
            keeper_reply_has_child(listing,
                                   ddl_host_node(&arena, "", vigil->entry->hosts.items[i])))
            return false;
    return true;
}

static int await_hosts(struct vigil *vigil, bool *timed_out, struct error *err) {
    int64_t timeout_s = vigil->query->settings.distributed_ddl_task_timeout;
    uint64_t began_ms = clock_ms(), presence_ms = began_ms;
    keeper_subscribe(vigil->keeper, on_event, vigil);
    while (vigil->remaining) {
        bool changed = await_change(vigil);
        if (changed) TRY(read_statuses(vigil, err));
        TRY(query_check(vigil->query, err));
        uint64_t now_ms = clock_ms();
        if (vigil->remaining && vigil->mode.only_active &&
            (changed || now_ms - presence_ms >= PRESENCE_INTERVAL_MS)) {
            if (awaits_only_absent(vigil)) break;
            presence_ms = now_ms;
        }
        *timed_out =
            vigil->remaining && timeout_s > 0 && (now_ms - began_ms) / 1000 >= (uint64_t)timeout_s;
        if (*timed_out) break;
    }
    return 0;
}

static int fail_on_timeout(const struct vigil *vigil, struct error *err) {
    AUTO(buffer) names = {0};
    for (size_t i = 0; i < vigil->entry->hosts.count; i++)
        if (!vigil->finished[i])
            buffer_puts(&names, ddl_host_node(&vigil->query->arena, names.size ? ", " : "",
                                              vigil->entry->hosts.items[i]));
    return FAIL_HINT(err, ERR_TIMEOUT_EXCEEDED,
                     "Nothing is rolled back: they run it when they can. See "
                     "system.distributed_ddl_queue and distributed_ddl_task_timeout.",
                     "Distributed DDL task %s is not finished on %zu of %zu hosts (%zu of them are "
                     "running it): %.600s",
                     vigil->node, vigil->remaining, vigil->entry->hosts.count, vigil->running,
                     buffer_text(&names));
}

static const struct header *result_header(struct query *query, struct output_mode mode) {
    bool has_nulls = !mode.throws_timeout || mode.only_active;
    return header_named(&query->arena,
                        arena_printf(&query->arena,
                                     "host String, port UInt16, status %s, error %s, "
                                     "num_hosts_remaining UInt64, num_hosts_active UInt64",
                                     has_nulls ? "Nullable(Int64)" : "Int64",
                                     has_nulls ? "Nullable(String)" : "String"));
}

static int report(struct vigil *vigil, const struct header *header, bool timed_out,
                  struct error *err) {
    if (vigil->failure.code && vigil->mode.throws_error) {
        *err = vigil->failure;
        return err->code;
    }
    if (timed_out && vigil->mode.throws_timeout) return fail_on_timeout(vigil, err);
    if (vigil->mode.silent) return 0;
    for (size_t i = 0; i < vigil->entry->hosts.count; i++)
        if (!vigil->finished[i]) add_row(vigil, vigil->entry->hosts.items[i], NULL);
    TRY(query_begin_result(vigil->query, header, err));
    return query_write_result(vigil->query, vigil->rows.block, err);
}

static int run_on_cluster(struct query *query, const struct statement *statement,
                          struct error *err) {
    struct ddl_entry entry;
    const char *queue = NULL;
    TRY(make_entry(query, statement, &entry, err));
    TRY(ddl_queue_path(query->server->config, &query->arena, &queue, err));
    struct output_mode mode = mode_of(query->settings.distributed_ddl_output_mode);
    const struct header *header = result_header(query, mode);
    AUTO(vigil) vigil = {.query = query,
                         .keeper = query->server->keeper,
                         .entry = &entry,
                         .queue = queue,
                         .mode = mode,
                         .finished = ARENA_ARRAY(&query->arena, bool, entry.hosts.count),
                         .remaining = entry.hosts.count,
                         .rows = rows_of(header),
                         .mutex = MUTEX_INIT(LOCK_LEAF)};
    TRY(enqueue(&vigil, err));
    if (query->settings.distributed_ddl_task_timeout == 0) return 0;
    bool timed_out = false;
    TRY(await_hosts(&vigil, &timed_out, err));
    return report(&vigil, header, timed_out, err);
}

REGISTER(statement_handler, on_cluster) = {.on_cluster = true, .run = run_on_cluster};
