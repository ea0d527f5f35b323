#include "server/context/statement.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "compute/expression/bind.h"
#include "server/context/trace.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "sql/secrets.h"
#include "storage/table/settings.h"

DECLARE_REGISTRY(statement_handler);

enum { DEFAULT_MAX_QUERIES = 1000, MAX_LOGGED_TEXT = 100000 };

STATIC_MUTEX(running_mutex, LOCK_MAILBOX);
static VECTOR(struct query *) running;
static subquery_fn *subquery_planner;

void set_subquery_planner(subquery_fn *plan) { subquery_planner = plan; }

struct select *select_within_settings(struct query *query, struct select *select) {
    const struct query_settings *settings = &query->settings;
    if (!query->is_initial || (!settings->limit && !settings->offset)) return select;
    struct select *outer = select_all_from(&query->arena, (struct table_source){.select = select});
    if (settings->limit) outer->limit = ast_uint(&query->arena, settings->limit);
    outer->offset = ast_uint(&query->arena, settings->offset);
    return outer;
}

int run_subquery(struct query *query, const struct select *select, struct stream **out,
                 struct error *err) {
    return subquery_planner(query, select, out, err);
}

void running_queries_visit(void (*visit)(void *context, struct query *query), void *context) {
    LOCK(&running_mutex);
    for (size_t i = 0; i < running.count; i++) visit(context, running.items[i]);
}

static int enter(struct query *query, struct error *err) {
    uint64_t limit = DEFAULT_MAX_QUERIES;
    TRY(xml_uint(query->server->config->root, "max_concurrent_queries", &limit, err));
    LOCK(&running_mutex);
    if (limit && running.count >= limit && !query->trusted)
        return FAIL_HINT(err, ERR_TOO_MANY_SIMULTANEOUS_QUERIES,
                         "Try again, or raise <max_concurrent_queries>.",
                         "Too many simultaneous queries. Maximum: %" PRIu64, limit);
    for (size_t i = 0; i < running.count; i++)
        if (text_equal(running.items[i]->id, query->id))
            return FAIL(err, ERR_QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING,
                        "Query with id = %s is already running", query->id);
    VECTOR_PUSH(&running, query);
    return 0;
}

static void leave(struct query *query) {
    LOCK(&running_mutex);
    for (size_t i = 0; i < running.count; i++)
        if (running.items[i] == query) VECTOR_REMOVE(&running, i);
}

// `events` are those of any statement, a SELECT and an INSERT, in that order.
static void count_by_kind(const struct query *query, const enum event_counter *events,
                          uint64_t amount) {
    const struct statement *statement = query->statement;
    count_event(events[0], amount);
    if (statement && statement->kind == STATEMENT_SELECT) count_event(events[1], amount);
    if (statement && statement->kind == STATEMENT_INSERT) count_event(events[2], amount);
}

static void count(const struct query *query, enum query_event event, const struct error *failure) {
    static const enum event_counter starts[] = {EVENT_QUERY, EVENT_SELECT_QUERY,
                                                EVENT_INSERT_QUERY};
    static const enum event_counter failures[] = {EVENT_FAILED_QUERY, EVENT_FAILED_SELECT_QUERY,
                                                  EVENT_FAILED_INSERT_QUERY};
    static const enum event_counter times[] = {EVENT_QUERY_TIME_MICROSECONDS,
                                               EVENT_SELECT_QUERY_TIME_MICROSECONDS,
                                               EVENT_INSERT_QUERY_TIME_MICROSECONDS};
    if (event == QUERY_STARTED) {
        count_event(EVENT_INITIAL_QUERY, query->is_initial);
        return count_by_kind(query, starts, 1);
    }
    count_by_kind(query, times, (clock_ns() - query->started_ns) / 1000);
    if (!failure) return;
    count_by_kind(query, failures, 1);
    count_event(EVENT_QUERY_MEMORY_LIMIT_EXCEEDED, failure->code == ERR_MEMORY_LIMIT_EXCEEDED);
}

static void notify(const struct query *query, enum query_event event, const struct error *failure) {
    count(query, event, failure);
    for (size_t i = 0; i < REGISTRY_COUNT(service); i++)
        if (REGISTRY_AT(service, i)->observe)
            REGISTRY_AT(service, i)->observe(query, event, failure);
}

static const struct statement_handler *find_handler(const struct statement *statement,
                                                    bool on_cluster) {
    for (size_t i = 0; i < REGISTRY_COUNT(statement_handler); i++) {
        const struct statement_handler *handler = REGISTRY_AT(statement_handler, i);
        if (handler->on_cluster != on_cluster || handler->temporary != statement->temporary)
            continue;
        if (on_cluster || handler->temporary ||
            (handler->kind == statement->kind &&
             (handler->kind != STATEMENT_SYSTEM || handler->action == statement->system.action)))
            return handler;
    }
    return NULL;
}

static int dispatch(struct query *query, struct statement *statement, struct error *err) {
    TRY(statement_authorize(query, statement, err));
    const struct statement_handler *handler = find_handler(statement, false);
    if (handler && handler->prepare) TRY(handler->prepare(query, statement, err));
    if (handler && statement->cluster) handler = find_handler(statement, true);
    if (handler) return handler->run(query, statement, err);
    if (statement->kind == STATEMENT_SYSTEM)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "SYSTEM %s is not implemented",
                    system_action_name(statement->system.action));
    return FAIL(err, ERR_NOT_IMPLEMENTED, "This statement is not implemented: %s", query->text);
}

int run_inner_statement(struct query *part, struct statement *statement, struct error *err) {
    part->statement = statement;
    return dispatch(part, statement, err);
}

// Returns whether the text held a password.
static bool describe(struct query *query, struct slice text) {
    AUTO(buffer) shown = {0};
    bool had_secret = hide_secrets(slice_trim(text), &shown);
    shown.size = MIN(shown.size, (size_t)MAX_LOGGED_TEXT);
    query->text = arena_text(&query->arena, buffer_slice(&shown));
    if (!*query->initial_id) query->initial_id = query->id;
    query->functions.query_id = query->id;
    return had_secret;
}

// Logs a query that failed before it could be run, as one that does not parse.
static void report_refused(struct query *query, struct slice text, const struct error *failure) {
    WORK_FOR(&query->trace->activity);
    struct error logged = *failure;
    // A syntax error quotes the text.
    if (describe(query, text)) error_set(&logged, failure->code, "", "The statement was refused");
    notify(query, QUERY_FAILED, &logged);
}

int run_statement(struct query *query, struct statement *statement, struct slice text,
                  struct error *err) {
    return run_statement_with(query, statement, text, NULL, err);
}

// A new table's SETTINGS may have the statement's among them. Other engines have names of their
// own.
static void adopt_engine_settings(struct arena *arena, struct statement *statement) {
    struct engine_clause *engine = &statement->create_table.engine;
    if (engine->name && !strstr(engine->name, "MergeTree") && !strstr(engine->name, "Log") &&
        !text_equal(engine->name, "Memory") && !text_equal(engine->name, "Null"))
        return;
    struct assignment_list own = {0};
    EACH (item, &engine->settings) {
        bool is_for_query =
            !table_setting_find(item->name) && query_setting_find(slice_of(item->name));
        struct assignment_list *list = is_for_query ? &statement->settings : &own;
        ARENA_PUSH(arena, list, *item);
    }
    engine->settings = own;
}

// Only a user's own statement is changed: not what RESTORE or the DDL queue makes of it.
static void apply_create_settings(struct query *query, struct statement *statement) {
    struct create_table *create = &statement->create_table;
    if (query->ddl_id) return;
    statement->if_exists |= query->settings.create_if_not_exists && !create->or_replace;
    if (!query->settings.data_type_default_nullable || create->dictionary) return;
    EACH (column, &create->columns) {
        if (!column->type && column->default_expr)
            column->default_expr =
                ast_function(&query->arena, "toNullable", &column->default_expr, 1);
        if (column->type && !column->is_not_null && !text_starts_with(column->type, "Nullable("))
            column->type = arena_printf(&query->arena, "Nullable(%s)", column->type);
    }
}

int run_statement_with(struct query *query, struct statement *statement, struct slice text,
                       statement_fn *run, struct error *err) {
    TRACK(query->tracker);
    WORK_FOR(&query->trace->activity);
    describe(query, text);
    if (statement->kind == STATEMENT_CREATE_TABLE) adopt_engine_settings(&query->arena, statement);
    int code = query_settings_assign(&query->settings, &statement->settings, err);
    if (statement->kind == STATEMENT_CREATE_TABLE) apply_create_settings(query, statement);
    tracker_set_limit(query->tracker, query->settings.max_memory_usage);
    query->statement = statement;
    if (!code) code = enter(query, err);
    if (code) {
        query->statement = NULL;
    } else {
        notify(query, QUERY_STARTED, NULL);
        code = run ? run(query, statement, err) : dispatch(query, statement, err);
        for (struct statement *next = statement->then; next && !code; next = next->then)
            code = dispatch(query, next, err);
        if (code) hide_secrets_in_error(text, err);
        leave(query);
    }
    notify(query, code ? QUERY_FAILED : QUERY_FINISHED, code ? err : NULL);
    return code;
}

static int check_parameters(struct query *query, const struct statement *statement,
                            struct error *err) {
    EACH (parameter, &statement->parameters) {
        const struct column *value = NULL;
        struct slice type = parameter->value->arguments.items[1]->literal.string;
        TRY(type_parse(type, &(const struct type *){NULL}, err));
        if (bind_constant(&query->builder, parameter->value, &value, err))
            return FAIL(err, ERR_BAD_QUERY_PARAMETER, "The query parameter `%s` is not a %s: %s",
                        parameter->name, type.data, err->message);
    }
    return 0;
}

static int parse_input(struct query *query, struct input *input, struct statement **out,
                       struct slice *text, struct error *err) {
    size_t limit = query->settings.max_query_size ? query->settings.max_query_size : SIZE_MAX;
    TRY(input_want(input, MAX(limit, limit + 1), err));
    bool is_cut = input_available(input) > limit;
    *text = SLICE(input->at, is_cut ? limit : input_available(input));
    size_t used = 0;
    int code = parse_with_parameters(*text, &query->parameters, &query->arena, out, &used, err);
    bool has_data =
        !code && (*out)->kind == STATEMENT_INSERT && (*out)->insert.format && !(*out)->file.path;
    bool is_insert = text->size > 6 && strncasecmp(slice_trim(*text).data, "INSERT", 6) == 0;
    // What makes an INSERT long is its data, so its syntax error stands.
    if (is_cut && (code ? !is_insert : !has_data || used == limit))
        return FAIL_HINT(err, ERR_SYNTAX_ERROR, "Raise max_query_size.",
                         "Max query size exceeded: the statement is over %zu bytes", limit);
    TRY(code);
    TRY(check_parameters(query, *out, err));
    if (!has_data && used < text->size)
        return FAIL_HINT(err, ERR_SYNTAX_ERROR, "Send each statement by itself.",
                         "Syntax error: multi-statements are not allowed");
    *text = SLICE(arena_text(&query->arena, SLICE(text->data, used)), used);
    input->at += used;
    return 0;
}

int read_statement(struct query *query, struct input *input, struct statement **out,
                   struct slice *text, struct error *err) {
    TRACK(query->tracker);
    *text = slice_of("");
    int code = parse_input(query, input, out, text, err);
    if (code) hide_secrets_in_error(*text, err);
    if (code) report_refused(query, *text, err);
    return code;
}

const char *statement_kind_name(const struct statement *statement) {
    static const char *const names[STATEMENT_KIND_COUNT] = {
        [STATEMENT_SELECT] = "Select",
        [STATEMENT_INSERT] = "Insert",
        [STATEMENT_CREATE_DATABASE... STATEMENT_CREATE_TABLE] = "Create",
        [STATEMENT_DROP_DATABASE... STATEMENT_TRUNCATE] = "Drop",
        [STATEMENT_RENAME... STATEMENT_EXCHANGE] = "Rename",
        [STATEMENT_ALTER] = "Alter",
        [STATEMENT_OPTIMIZE] = "Optimize",
        [STATEMENT_DETACH_TABLE] = "Drop",
        [STATEMENT_ATTACH_TABLE] = "Create",
        [STATEMENT_KILL_MUTATION] = "KillQuery",
        [STATEMENT_SYSTEM] = "System",
        [STATEMENT_CREATE_ENTITY... STATEMENT_ALTER_ENTITY] = "Create",
        [STATEMENT_DROP_ENTITY] = "Drop",
        [STATEMENT_EXPLAIN] = "Explain",
        [STATEMENT_CHECK_GRANT] = "Check",
        [STATEMENT_GRANT] = "Grant",
        [STATEMENT_REVOKE] = "Revoke",
        [STATEMENT_KILL_QUERY] = "KillQuery",
        [STATEMENT_SET... STATEMENT_SET_ROLE] = "Set",
        [STATEMENT_USE] = "Use",
        [STATEMENT_SHOW... STATEMENT_SHOW_CREATE_DATABASE] = "Show",
        [STATEMENT_CHECK] = "Check",
        [STATEMENT_DESCRIBE] = "Describe",
        [STATEMENT_EXISTS_TABLE... STATEMENT_EXISTS_DATABASE] = "Exists",
        [STATEMENT_CREATE_FUNCTION] = "Create",
        [STATEMENT_DROP_FUNCTION] = "Drop",
        [STATEMENT_BACKUP] = "Backup",
        [STATEMENT_RESTORE] = "Restore",
    };
    return statement ? names[statement->kind] : "";
}
