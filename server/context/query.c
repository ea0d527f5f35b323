#include "server/context/query.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/pool.h"
#include "compute/types/escape.h"
#include "server/access/access.h"
#include "server/access/authority.h"
#include "server/context/temporary.h"
#include "server/context/trace.h"
#include "sql/parser.h"

enum { POLL_INTERVAL_MS = 50, MAX_THREADS = 256, MAX_BLOCK_SIZE = 1 << 24 };

static void release_entities(void *entities) { entities_unref(entities); }

// A user who is not there, or is another than `id`, has no rights.
static int find_authority(struct query *query, struct uuid id, struct role_set *roles,
                          struct error *err) {
    struct statement *set = NULL;
    int code =
        *query->roles ? parse_statement(slice_of(query->roles), &query->arena, &set, err) : 0;
    if (!code && set && set->kind == STATEMENT_SET_ROLE) *roles = set->roles;
    struct entities *entities = access_entities();
    if (!entities) entities = entities_create(NULL);
    arena_defer(&query->arena, release_entities, entities);
    const struct entity *user = entities_find(entities, ENTITY_USER, query->user);
    if (user && !uuid_is_nil(id) && !uuid_equal(id, user->id)) user = NULL;
    query->authority = authority_create(entities, user, *roles, &query->arena);
    return code;
}

int query_become(struct query *query, const char *user, const char *roles, struct error *err) {
    struct role_set set = {0};
    query->user = query->functions.user = arena_strdup(&query->arena, user);
    query->roles = arena_strdup(&query->arena, roles);
    query->trusted = false;
    TRY(find_authority(query, (struct uuid){0}, &set, err));
    const struct entity *found = query->authority->user, *role = NULL;
    EACH (name, &set.names) {
        TRY(entities_get(query->authority->entities, ENTITY_ROLE, *name, &role, err));
        if (!set.all && !(found && entity_find_role(found, *name)))
            return FAIL(err, ERR_SET_NON_GRANTED_ROLE, "The role `%s` is not granted to `%s`",
                        *name, user);
    }
    return 0;
}

static void add_session_parameters(struct query *query, const struct session *session) {
    struct error checked_by_set;
    for (struct cursor in = cursor_of(buffer_slice(&session->parameters)); cursor_left(&in);) {
        const char *name = arena_text(&query->arena, cursor_string(&in));
        (void)!query_add_parameter(query, name, cursor_string(&in), &checked_by_set);
    }
}

static int check_for_functions(void *query, struct error *err) { return query_check(query, err); }

struct query *query_create(struct server *server, struct session *session, struct client *client) {
    struct query *query = NEW(query);
    query->server = server;
    query->session = session;
    query->client = client;
    query->tracker = tracker_create("query", 0);
    query->settings = session->settings;
    query->user = query->initial_user = arena_strdup(&query->arena, session->user);
    query->database = arena_strdup(&query->arena, session->database);
    query->trusted = session->trusted;
    struct uuid id = uuid_random();
    query->id = arena_strdup(&query->arena, uuid_format(id).text);
    query->trace = trace_create(query, id);
    query->text = query->address = query->client_name = query->initial_id = "";
    query->started_us = wall_clock_us();
    query->started_ns = clock_ns();
    query->polled_ms = query->started_ns / 1000000;
    query->thread = pthread_self();
    query->is_initial = true;
    query->stage = STAGE_COMPLETE;
    query->functions =
        (struct function_context){query->database,
                                  query->user,
                                  server->config->host_name,
                                  query->id,
                                  .now_us = query->started_us,
                                  .uptime_s = (query->polled_ms - server->started_ms) / 1000};
    query->functions.query = query;
    query->functions.check = check_for_functions;
    query->builder = (struct expr_builder){&query->arena, &query->functions};
    query->roles = arena_strdup(&query->arena, session->roles);
    struct error printed_by_us;
    (void)!find_authority(query, session->user_id, &(struct role_set){0}, &printed_by_us);
    add_session_parameters(query, session);
    return query;
}

static void destroy_part(void *argument) {
    struct query *part = argument;
    temporary_list_cleanup(&part->externals);
    arena_cleanup(&part->arena);
    mem_free(part);
}

struct query *query_create_brief(struct query *parent) {
    struct query *part = NEW(query);
    memcpy(part, parent, sizeof *part);
    part->parent = parent;
    part->session = NULL;
    part->client = NULL;
    part->externals = (struct temporary_list){0};
    part->parameters.capacity = 0; // so that adding one copies the list
    part->arena = (struct arena){0};
    part->functions.query = part;
    part->builder = (struct expr_builder){&part->arena, &part->functions};
    part->stage = STAGE_COMPLETE;
    return part;
}

struct query *query_create_part(struct query *parent) {
    struct query *part = query_create_brief(parent);
    arena_defer(&parent->arena, destroy_part, part);
    return part;
}

void query_destroy(struct query *query) {
    if (query->parent) return destroy_part(query);
    block_destroy(query->totals);
    temporary_list_cleanup(&query->externals);
    arena_cleanup(&query->arena);
    tracker_unref(query->tracker);
    mem_free(query);
}

struct query *query_root(struct query *query) {
    while (query->parent) query = query->parent;
    return query;
}

static void poll_client(struct query *query, uint64_t now_ms) {
    if (!query->client || !query->client->has_left || !pthread_equal(query->thread, pthread_self()))
        return;
    if (now_ms < query->polled_ms + POLL_INTERVAL_MS) return;
    query->polled_ms = now_ms;
    if (query->client->has_left(query->client)) query->cancelled = true;
}

int query_check(struct query *query, struct error *err) {
    double limit_s = query->settings.max_execution_time;
    query = query_root(query);
    uint64_t now_ns = clock_ns();
    poll_client(query, now_ns / 1000000);
    if (query->cancelled) return FAIL(err, ERR_QUERY_WAS_CANCELLED, "Query was cancelled");
    if (query->server->stopping)
        return FAIL(err, ERR_QUERY_WAS_CANCELLED, "Query was cancelled: the server is stopping");
    double elapsed_s = (double)(now_ns - query->started_ns) / 1e9;
    if (limit_s <= 0 || elapsed_s <= limit_s) return 0;
    return FAIL_HINT(err, ERR_TIMEOUT_EXCEEDED, "Raise max_execution_time.",
                     "Timeout exceeded: elapsed %.3f seconds, maximum: %g", elapsed_s, limit_s);
}

int query_count_read(struct query *query, uint64_t rows, uint64_t bytes, struct error *err) {
    struct progress *progress = &query_root(query)->progress;
    uint64_t total = atomic_fetch_add(&progress->read_rows, rows) + rows;
    uint64_t limit = query->settings.max_rows_to_read;
    uint64_t total_bytes = atomic_fetch_add(&progress->read_bytes, bytes) + bytes;
    uint64_t byte_limit = query->settings.max_bytes_to_read;
    count_event(EVENT_SELECTED_ROWS, rows);
    count_event(EVENT_SELECTED_BYTES, bytes);
    if (byte_limit && total_bytes > byte_limit)
        return FAIL_HINT(err, ERR_TOO_MANY_BYTES,
                         "Filter by the table's keys, or raise max_bytes_to_read.",
                         "Limit for bytes to read exceeded: %" PRIu64 ", maximum: %" PRIu64,
                         total_bytes, byte_limit);
    if (!limit || total <= limit) return 0;
    return FAIL_HINT(
        err, ERR_TOO_MANY_ROWS, "Filter by the table's keys, or raise max_rows_to_read.",
        "Limit for rows to read exceeded: %" PRIu64 ", maximum: %" PRIu64, total, limit);
}

void query_count_written(struct query *query, uint64_t rows, uint64_t bytes) {
    struct progress *progress = &query_root(query)->progress;
    progress->written_rows += rows;
    progress->written_bytes += bytes;
    count_event(EVENT_INSERTED_ROWS, rows);
    count_event(EVENT_INSERTED_BYTES, bytes);
}

size_t query_threads(const struct query *query) {
    uint64_t wanted = query->settings.max_threads;
    return wanted ? MIN(wanted, (uint64_t)MAX_THREADS) : cpu_count();
}

size_t query_block_size(const struct query *query) {
    return MIN(MAX(query->settings.max_block_size, (uint64_t)1), (uint64_t)MAX_BLOCK_SIZE);
}

struct table_name query_qualify(const struct query *query, struct table_name name) {
    if (!name.database)
        name.database =
            name.table && temporary_find(query, name.table) ? TEMPORARY_DATABASE : query->database;
    return name;
}

int query_begin_result(struct query *query, const struct header *header, struct error *err) {
    return query->client ? query->client->begin_result(query->client, header, err) : 0;
}

bool query_result_is_full(const struct query *query) {
    uint64_t rows = query->settings.max_result_rows, bytes = query->settings.max_result_bytes;
    return query->is_initial && text_equal(query->settings.result_overflow_mode, "break") &&
           ((rows && query->progress.result_rows >= rows) ||
            (bytes && query->progress.result_bytes >= bytes));
}

static int check_result_size(const struct query *query, const char *unit, uint64_t size,
                             uint64_t limit, struct error *err) {
    if (!limit || size <= limit || !query->is_initial || query_result_is_full(query)) return 0;
    return FAIL_HINT(err, ERR_TOO_MANY_ROWS_OR_BYTES,
                     "Add a LIMIT, or raise max_result_rows or max_result_bytes.",
                     "Limit for result exceeded: %" PRIu64 " %s, maximum: %" PRIu64, size, unit,
                     limit);
}

int query_write_result(struct query *query, const struct block *block, struct error *err) {
    struct progress *progress = &query->progress;
    progress->result_rows += block->rows;
    progress->result_bytes += block_bytes(block);
    TRY(check_result_size(query, "rows", progress->result_rows, query->settings.max_result_rows,
                          err));
    TRY(check_result_size(query, "bytes", progress->result_bytes, query->settings.max_result_bytes,
                          err));
    return query->client && block->rows ? query->client->write_result(query->client, block, err)
                                        : 0;
}

int query_open_data(struct query *query, const struct header *header, const char *format,
                    struct error *err) {
    if (query->client && query->client->open_data)
        return query->client->open_data(query->client, header, format, err);
    return FAIL(err, ERR_NO_DATA_TO_INSERT, "No data can follow an INSERT here");
}

int query_read_data(struct query *query, struct parsed_block *out, struct error *err) {
    return query->client->read_data(query->client, out, err);
}

int query_open_reader(struct query *query, struct input *input, const struct header *header,
                      const char *format, struct format_reader **out, struct error *err) {
    const struct format *found = NULL;
    struct read_options *options = ARENA_NEW(&query->arena, read_options);
    *options = (struct read_options){header,
                                     &query->settings.format,
                                     MAX(query->settings.max_insert_block_size, (uint64_t)1),
                                     query_threads(query),
                                     .context = &query->functions,
                                     .parameters = &query->parameters};
    TRY(format_find_input(format, &found, err));
    return format_reader_create(found, input, options, out, err);
}

bool query_inserts_a_select(const struct query *query) {
    const struct statement *statement = query->statement;
    return statement && (statement->kind == STATEMENT_CREATE_TABLE ||
                         (statement->kind == STATEMENT_INSERT && statement->insert.select));
}

int query_add_parameter(struct query *query, const char *name, struct slice text,
                        struct error *err) {
    AUTO(buffer) plain = {0};
    // Within an array or a tuple, strings are quoted and keep their own escapes.
    bool is_nested = text.size && is_one_of(text.data[0], "[({");
    if (!is_nested && !unescape_text(text, &plain))
        return FAIL(err, ERR_BAD_QUERY_PARAMETER, "The query parameter `%s` has a malformed escape",
                    name);
    struct ast *value = ast_string(&query->arena, is_nested ? text : buffer_slice(&plain));
    if (slice_is(text, "\\N")) value->literal = (struct literal){LITERAL_NULL};
    ARENA_PUSH(&query->arena, &query->parameters, {arena_strdup(&query->arena, name), value});
    return 0;
}
