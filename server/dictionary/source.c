#include "server/dictionary/source.h"

#include <inttypes.h>

#include "compute/column/text.h"
#include "compute/expression/bind.h"
#include "server/context/statement.h"
#include "sql/parser.h"

// `otherwise` if it is not given. A name may stand without quotes.
static const char *option(const struct create_table *create, const char *name,
                          const char *otherwise, struct arena *arena) {
    const struct ast *value = dictionary_option(&create->dictionary->source, name);
    return !value                          ? otherwise
           : value->kind == AST_IDENTIFIER ? value->name
                                           : ast_setting_text(arena, value).data;
}

// A call such as currentDatabase() is stored as its value.
static int fold_option(struct query *query, struct ast **value, struct error *err) {
    const struct column *constant = NULL;
    AUTO(buffer) scratch = {0};
    if ((*value)->kind != AST_FUNCTION) return 0;
    TRY(bind_constant(&query->builder, *value, &constant, err));
    *value = ast_string(&query->arena, value_text(constant, 0, &scratch));
    return 0;
}

static int check_options(struct query *query, struct dictionary_section *source,
                         struct error *err) {
    // The last three spare ClickHouse some reloads, and change no result.
    static const char *const known[] = {
        "TABLE",        "DB",        "WHERE", "QUERY",    "HOST",
        "PORT",         "SECURE",    "USER",  "PASSWORD", "INVALIDATE_QUERY",
        "UPDATE_FIELD", "UPDATE_LAG"};
    if (!text_equal(source->kind, "CLICKHOUSE"))
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED,
                         "Use CLICKHOUSE(QUERY '...'), which can read file() and postgresql().",
                         "The dictionary source %s is not implemented", source->kind);
    EACH (given, &source->options) {
        size_t at = 0;
        while (at < COUNT_OF(known) && !text_equal(known[at], given->name)) at++;
        if (at == COUNT_OF(known))
            return FAIL(err, ERR_NOT_IMPLEMENTED,
                        "The option %s of a dictionary's source is not implemented", given->name);
        TRY(fold_option(query, &given->value, err));
        if (given->value->kind != AST_LITERAL &&
            (given->value->kind != AST_IDENTIFIER || given->value->table))
            return FAIL(err, ERR_INCORRECT_DICTIONARY_DEFINITION,
                        "The source's %s must be a string or a number", given->name);
    }
    if (!dictionary_option(source, "TABLE") != !dictionary_option(source, "QUERY")) return 0;
    return FAIL(err, ERR_INCORRECT_DICTIONARY_DEFINITION,
                "A dictionary's source takes either TABLE or QUERY");
}

// "host:port", or NULL for this server.
static int find_address(struct query *query, const struct create_table *create, const char **out,
                        struct error *err) {
    struct arena *arena = &query->arena;
    uint64_t own_port = 0;
    TRY(xml_uint(query->server->config->root, "tcp_port", &own_port, err));
    const char *host = option(create, "HOST", "localhost", arena),
               *port = option(create, "PORT", NULL, arena);
    bool is_here = text_equal(host, "localhost") || text_equal(host, "127.0.0.1");
    if (is_here && (!port || text_equal(port, arena_printf(arena, "%" PRIu64, own_port))))
        return *out = NULL, 0;
    *out = port ? arena_printf(arena, "%s:%s", host, port) : host;
    return 0;
}

static struct ast *remote_call(struct arena *arena, const struct create_table *create,
                               const char *address, struct table_source source) {
    struct ast_list arguments = {0};
    ARENA_PUSH(arena, &arguments, ast_string(arena, slice_of(address)));
    if (source.select) {
        struct ast *subquery = arena_copy(
            arena, &(struct ast){AST_SUBQUERY, .select = source.select}, sizeof *subquery);
        ARENA_PUSH(arena, &arguments, ast_function(arena, "view", &subquery, 1));
    } else {
        ARENA_PUSH(arena, &arguments, ast_string(arena, slice_of(source.name.database)));
        ARENA_PUSH(arena, &arguments, ast_string(arena, slice_of(source.name.table)));
    }
    ARENA_PUSH(arena, &arguments,
               ast_string(arena, slice_of(option(create, "USER", "default", arena))));
    ARENA_PUSH(arena, &arguments,
               ast_string(arena, slice_of(option(create, "PASSWORD", "", arena))));
    bool is_secure = !text_equal(option(create, "SECURE", "0", arena), "0");
    return ast_function(arena, is_secure ? "remoteSecure" : "remote", arguments.items,
                        arguments.count);
}

static int read_from(struct query *query, const struct create_table *create,
                     struct table_source *out, struct error *err) {
    struct arena *arena = &query->arena;
    const char *sql = option(create, "QUERY", NULL, arena), *address = NULL;
    struct statement *statement = NULL;
    if (sql) TRY(parse_statement(slice_of(sql), arena, &statement, err));
    if (sql && (statement->kind != STATEMENT_SELECT))
        return FAIL(err, ERR_INCORRECT_DICTIONARY_DEFINITION,
                    "A dictionary's QUERY must be a SELECT");
    // Once more, as a user's text, which may call their functions.
    if (sql)
        TRY(parse_with_parameters(slice_of(sql), &(struct assignment_list){0}, arena, &statement,
                                  &(size_t){0}, err));
    if (sql) statement->select->settings = statement->settings;
    *out = sql ? (struct table_source){.select = statement->select}
               : (struct table_source){{query->database, option(create, "TABLE", NULL, arena)}};
    TRY(find_address(query, create, &address, err));
    if (address)
        *out = (struct table_source){.function = remote_call(arena, create, address, *out)};
    return 0;
}

// The keys, and then the other attributes.
static struct ast_list names_by_position(struct arena *arena, const struct create_table *create) {
    struct ast_list names = create->dictionary->key;
    names.capacity = 0; // so that it is copied
    EACH (column, &create->columns) {
        bool is_key = false;
        EACH (key, &create->dictionary->key) is_key |= text_equal((*key)->name, column->name);
        if (!is_key) ARENA_PUSH(arena, &names, ast_identifier(arena, column->name));
    }
    return names;
}

static int open_rows(struct query *query, const struct create_table *create, bool by_position,
                     struct stream **out, struct error *err) {
    struct query *part = query_create_part(query);
    struct arena *arena = &part->arena;
    part->database = part->functions.database = option(create, "DB", create->name.database, arena);
    struct table_source source;
    TRY(read_from(part, create, &source, err));
    if (by_position)
        source = (struct table_source){.select = select_all_from(arena, source),
                                       .alias = "source",
                                       .columns = names_by_position(arena, create)};
    struct select *select = select_all_from(arena, source);
    select->settings = create->dictionary->settings;
    select->columns.count = 0;
    for (size_t i = 0; i < create->columns.count; i++) {
        struct ast *column =
            ast_column_as(arena, create->columns.items[i].name, create->columns.items[i].type);
        struct ast *expression = create->dictionary->attributes.items[i].expression;
        if (expression) column->arguments.items[0] = expression;
        column->alias = NULL;
        ARENA_PUSH(arena, &select->columns, column);
    }
    const char *where = option(create, "WHERE", "", arena);
    if (*where) TRY(parse_expression(slice_of(where), arena, &select->where, err));
    return run_subquery(part, select, out, err);
}

// The columns of a QUERY count by position if they lack the attributes' names.
int dictionary_source_open(struct query *query, const struct create_table *create,
                           struct stream **out, struct error *err) {
    int code = open_rows(query, create, false, out, err);
    if (code != ERR_UNKNOWN_IDENTIFIER || !dictionary_option(&create->dictionary->source, "QUERY"))
        return code;
    return open_rows(query, create, true, out, &(struct error){0}) ? code : 0;
}

int dictionary_check_source(struct query *query, const struct create_table *create,
                            struct error *err) {
    struct stream *rows = NULL;
    TRY(check_options(query, &create->dictionary->source, err));
    TRY(query_settle_definer(query, &create->dictionary->definer, err));
    // Logging in as another user from this server's own address is what remote() can do.
    if (!text_equal(option(create, "USER", query->user, &query->arena), query->user))
        TRY(query_authorize_source(query, PRIVILEGE_REMOTE, err));
    query->defines_view = true;
    if (dictionary_source_open(query, create, &rows, err))
        return error_prefix(err, "In the dictionary's source: "), error_nonzero(err->code);
    return query_refuse_row_filters_met(query, "a dictionary", err);
}

int dictionary_source_loader(struct query *caller, const struct create_table *create,
                             struct session *session, struct query **out, struct error *err) {
    const char *user = option(create, "USER", NULL, &caller->arena), *address = NULL;
    TRY(find_address(caller, create, &address, err));
    if (user && !address)
        TRY(session_login(session, caller->server, user,
                          option(create, "PASSWORD", "", &caller->arena), "127.0.0.1", err));
    else
        session_init_trusted(session, caller->server);
    *out = query_create(caller->server, session, NULL);
    if (session->trusted) query_become_definer(*out, create->dictionary->definer);
    return 0;
}

const char *dictionary_source_name(const struct create_table *create, struct arena *arena) {
    const char *table = option(create, "TABLE", NULL, arena);
    return table ? arena_printf(arena, "%s.%s", option(create, "DB", create->name.database, arena),
                                table)
                 : "a query";
}
