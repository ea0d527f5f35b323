// CREATE DATABASE ... ENGINE = MaterializedPostgreSQL('host:port', database, user, password) makes
// a mirror of each table of a schema, or of those that a setting lists.
#include "server/postgres/database.h"

#include <stdio.h>

#include "base/clock.h"
#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/postgres/definition.h"
#include "server/postgres/feed.h"

static const char TABLES_LIST[] = "materialized_postgresql_tables_list";
static const char SCHEMA[] = "materialized_postgresql_schema";

DECLARE_REGISTRY(statement_handler);

// "" if it is not set.
static struct slice setting_of(const struct engine_clause *clause, const char *name,
                               struct arena *arena) {
    struct slice value = slice_of("");
    EACH (setting, &clause->settings)
        if (text_equal(setting->name, name) && setting->value)
            value = ast_setting_text(arena, setting->value);
    return value;
}

struct ast_list database_table_arguments(const struct engine_clause *database, const char *table,
                                         struct arena *arena) {
    struct ast_list arguments = {0};
    for (size_t i = 0; i < database->arguments.count; i++) {
        if (i == 2) ARENA_PUSH(arena, &arguments, ast_string(arena, slice_of(table)));
        ARENA_PUSH(arena, &arguments, database->arguments.items[i]);
    }
    struct slice schema = setting_of(database, SCHEMA, arena);
    if (schema.size) ARENA_PUSH(arena, &arguments, ast_string(arena, schema));
    return arguments;
}

static int prepare(struct query *query, struct engine_clause *clause, struct error *err) {
    if (clause->arguments.count != 4)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "The database engine %s takes host:port, a database, a user and a password",
                    clause->name);
    EACH (setting, &clause->settings)
        if (!text_equal(setting->name, TABLES_LIST) && !text_equal(setting->name, SCHEMA))
            return FAIL(err, ERR_UNKNOWN_SETTING,
                        "The setting %s is unknown or not implemented; only %s and %s are",
                        setting->name, TABLES_LIST, SCHEMA);
    return pg_settle_arguments(query, &clause->arguments, err);
}

struct member {
    const char *name;
    struct slice columns; // with commas between; empty for all
};

struct forming {
    struct query *query;
    const char *database;
    const struct engine_clause *clause;
    struct pg *pg;
    VECTOR(struct member) members;
};

static void forming_cleanup(struct forming *f) { pg_close(f->pg); }

// a, b(x, y), c
static int read_list(struct forming *f, struct slice list, struct error *err) {
    struct arena *arena = &f->query->arena;
    for (const char *at = arena_text(arena, list); *at; at += strspn(at, ", \t\n")) {
        size_t size = strcspn(at, ",(");
        struct member member = {arena_text(arena, slice_trim(SLICE(at, size)))};
        const char *close = strchr(at += size, ')');
        if (!*member.name || (*at == '(' && !close))
            return FAIL(err, ERR_BAD_ARGUMENTS, "%s must be of the form 'a, b(x, y), c'",
                        TABLES_LIST);
        if (*at == '(') member.columns = SLICE(at + 1, close - at - 1), at = close + 1;
        ARENA_PUSH(arena, &f->members, member);
    }
    return 0;
}

static int list_schema(struct forming *f, const char *schema, struct error *err) {
    struct arena *arena = &f->query->arena;
    AUTO(pg_result) *names = NULL;
    TRY(pg_run(f->pg, &names, err,
               "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
               "WHERE nspname = %s AND relkind IN ('r', 'p') AND relpersistence = 'p' "
               "AND NOT relispartition ORDER BY 1",
               schema ? pg_literal(f->pg, arena, schema) : "current_schema()"));
    for (int row = 0; row < PQntuples(names); row++)
        ARENA_PUSH(arena, &f->members, {arena_strdup(arena, PQgetvalue(names, row, 0))});
    return 0;
}

static int declare_listed(const struct forming *f, const struct member *member,
                          struct create_table *create, struct error *err) {
    struct arena *arena = &f->query->arena;
    struct ast_list arguments = database_table_arguments(f->clause, member->name, arena);
    struct pg_target target;
    struct source_table source;
    TRY(pg_target_of(&arguments, arena, &target, err));
    TRY(source_describe(f->pg, &target, COLUMNS_REPLICATED, arena, &source, err));
    for (struct slice rest = member->columns; rest.size;) {
        const char *name = arena_text(arena, slice_trim(slice_split(&rest, ',')));
        const struct source_column *column = source_find(&source, name);
        if (!column)
            return FAIL(err, ERR_INCOMPATIBLE_COLUMNS, "PostgreSQL's %s has no column %s",
                        source.shown, name);
        ARENA_PUSH(arena, &create->columns, mirror_declare(column, arena));
    }
    return 0;
}

static int create_member(const struct forming *f, const struct member *member, struct error *err) {
    struct statement statement = {
        STATEMENT_CREATE_TABLE,
        .create_table = {{f->database, member->name}, .engine = {MIRROR_ENGINE}}};
    if (member->columns.size) TRY(declare_listed(f, member, &statement.create_table, err));
    for (size_t i = 0; i < REGISTRY_COUNT(statement_handler); i++) {
        const struct statement_handler *handler = REGISTRY_AT(statement_handler, i);
        if (handler->kind != statement.kind || handler->on_cluster || handler->temporary) continue;
        AUTO(query) *part = query_create_brief(f->query);
        part->commit_with = NULL;
        return handler->run(part, &statement, err);
    }
    UNREACHABLE();
}

static int await_members(const struct forming *f, struct error *err) {
    uint64_t deadline_ms = clock_ms() + FIRST_SNAPSHOT_WAIT_MS;
    struct table_list tables = databases_tables(f->query, f->database);
    EACH (table, &tables) {
        struct mirror *mirror = mirror_of(*table);
        if (!mirror) continue;
        feed_start(mirror);
        int code = feed_await(mirror, f->query, deadline_ms, err);
        if (code) error_prefix(err, "In table %s: ", mirror->target.table);
        TRY(code);
    }
    return 0;
}

static int populate(struct query *query, const char *database, const struct engine_clause *clause,
                    struct error *err) {
    struct arena *arena = &query->arena;
    AUTO(forming) f = {query, database, clause};
    struct ast_list arguments = database_table_arguments(clause, "", arena);
    struct slice list = slice_trim(setting_of(clause, TABLES_LIST, arena));
    struct pg_target target;
    TRY(pg_target_of(&arguments, arena, &target, err));
    TRY(pg_connect(query, &target.address, PG_PLAIN, &f.pg, err));
    TRY(list.size ? read_list(&f, list, err) : list_schema(&f, target.schema, err));
    EACH (member, &f.members) {
        if (!create_member(&f, member, err)) continue;
        if (!list.size && !err->hint[0])
            snprintf(err->hint, sizeof err->hint, "%s can leave the table out.", TABLES_LIST);
        return error_nonzero(err->code);
    }
    return await_members(&f, err);
}

REGISTER(database_engine, mirrors) = {MIRROR_ENGINE, prepare, populate};
