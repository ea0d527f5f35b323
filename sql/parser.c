// The parser's entry points, and the statements that only ask or set something.
#include "sql/parser.h"

#include "sql/backup.h"
#include "sql/grammar.h"
#include "sql/print.h"

void read_client_file(struct parser *p, struct client_file *out) {
    out->path = read_string(p, "a quoted file name");
    for (int turn = 0; turn < 3; turn++) {
        out->also_prints |= parser_take(p, "AND STDOUT");
        out->appends |= !out->truncates && parser_take(p, "APPEND");
        out->truncates |= !out->appends && parser_take(p, "TRUNCATE");
        if (parser_take(p, "COMPRESSION")) out->compression = read_string(p, "a quoted method");
    }
    parser_refuse(p, "COMPRESSION ...", "LEVEL");
}

// The DATABASE name or [TABLE] name of SHOW CREATE and EXISTS.
static void read_object(struct parser *p, struct statement *out, enum statement_kind for_table,
                        enum statement_kind for_database) {
    out->names_dictionary = parser_take(p, "DICTIONARY");
    out->temporary = parser_take(p, "TEMPORARY");
    out->kind = parser_take(p, "DATABASE") ? for_database : for_table;
    if (out->kind == for_database) {
        out->name = read_name(p, "a database's name");
    } else {
        if (!parser_take(p, "TABLE")) parser_take(p, "VIEW");
        out->table = read_table_name(p);
    }
}

static void read_describe(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_DESCRIBE;
    parser_take(p, "TABLE");
    if (parser_sees(p, "SELECT") || parser_sees(p, "WITH"))
        out->describe.select = read_select(p);
    else
        out->describe = read_table_source(p);
}

static void read_explain(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_EXPLAIN;
    parser_refuse(p, "EXPLAIN", "QUERY TREE|TABLE OVERRIDE");
    for (enum explain_kind kind = EXPLAIN_PLAN; kind <= EXPLAIN_ESTIMATE; kind++)
        if (!out->explain.kind && parser_take(p, explain_kind_name(kind))) out->explain.kind = kind;
    parser_refuse(p, "EXPLAIN of", "INSERT|CREATE|ALTER|DROP");
    if (!parser_sees_select(p)) read_assignments(p, &out->explain.options);
    out->explain.select = read_select(p);
}

static void refuse_statement(struct parser *p) {
    static const char *const verbs[] = {"CREATE OR REPLACE", "CREATE", "DROP", "ALTER", "RENAME"};
    parser_refuse(p, "",
                  "KILL MUTATION|ATTACH|DETACH|DELETE|UNDROP|"
                  "CHECK ALL TABLES|CHECK DATABASE|"
                  "BEGIN|COMMIT|ROLLBACK|WATCH");
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (!parser_take(p, verbs[i])) continue;
        parser_refuse(p, verbs[i],
                      "TEMPORARY TABLE|TEMPORARY VIEW|WINDOW VIEW|LIVE VIEW|DATABASE|NAMED "
                      "COLLECTION|WORKLOAD|RESOURCE");
        return parser_fail(p, "TABLE, DATABASE or USER");
    }
    parser_fail(p, "a statement such as SELECT, INSERT INTO or CREATE TABLE");
}

static void read_body(struct parser *p, struct statement *out) {
    if (read_access_statement(p, out) || read_index_statement(p, out) ||
        read_function_statement(p, out))
        return;
    if (parser_sees_select(p)) {
        out->kind = STATEMENT_SELECT;
        p->keeps_call_names = true;
        out->select = read_select(p);
    } else if (parser_take(p, "EXPLAIN")) {
        read_explain(p, out);
    } else if (parser_take(p, "SET")) {
        out->kind = STATEMENT_SET;
        parser_refuse(p, "SET", "TIME ZONE");
        read_assignments(p, &out->settings);
    } else if (parser_take(p, "USE")) {
        out->kind = STATEMENT_USE;
        struct parser ahead = *p;
        if (parser_take(&ahead, "DATABASE") && parser_sees_name(&ahead)) *p = ahead;
        out->name = read_name(p, "a database's name");
    } else if (parser_take(p, "SHOW CREATE") ||
               ((parser_sees(p, "SHOW TABLE") || parser_sees(p, "SHOW DATABASE")) &&
                parser_take(p, "SHOW"))) {
        read_object(p, out, STATEMENT_SHOW_CREATE_TABLE, STATEMENT_SHOW_CREATE_DATABASE);
    } else if (parser_take(p, "SHOW")) {
        read_show(p, out);
    } else if (parser_take(p, "EXISTS")) {
        read_object(p, out, STATEMENT_EXISTS_TABLE, STATEMENT_EXISTS_DATABASE);
    } else if (parser_take(p, "DESCRIBE") || parser_take(p, "DESC")) {
        read_describe(p, out);
    } else if (!read_table_statement(p, out) && !read_admin_statement(p, out) &&
               !read_backup_statement(p, out)) {
        refuse_statement(p);
    }
}

// The settings of a statement's SELECT govern the whole statement.
static void adopt_select_settings(struct parser *p, struct statement *statement) {
    struct select *select =
        statement->kind == STATEMENT_SELECT    ? statement->select
        : statement->kind == STATEMENT_INSERT  ? statement->insert.select
        : statement->kind == STATEMENT_EXPLAIN ? statement->explain.select
        : statement->kind == STATEMENT_CREATE_TABLE && !keeps_select(&statement->create_table)
            ? statement->create_table.select
            : NULL;
    struct select *first = select;
    while (select && (select->union_all || select->set_operand || select->is_bare_union))
        select = select->union_all     ? select->union_all
                 : select->set_operand ? select->set_operand
                                       : select->from->select;
    if (!select || (select->is_enclosed && select != first)) return;
    for (size_t i = 0; i < select->settings.count; i++)
        ARENA_PUSH(p->arena, &statement->settings, select->settings.items[i]);
    select->settings.count = 0;
}

// The data begins behind the blanks, and one line break, that follow the format's name.
static const char *start_of_data(const struct parser *p) {
    const char *at = p->consumed, *end = p->text.data + p->text.size;
    while (at < end && (*at == ' ' || *at == '\t')) at++;
    if (at < end && *at == '\r') at++;
    return at < end && *at == '\n' ? at + 1 : at;
}

int parse_leading_statement(struct slice text, struct arena *arena, struct statement **out,
                            size_t *used, struct error *err) {
    return parse_with_parameters(text, NULL, arena, out, used, err);
}

int parse_with_parameters(struct slice text, const struct assignment_list *parameters,
                          struct arena *arena, struct statement **out, size_t *used,
                          struct error *err) {
    struct parser parser = parser_start(text, arena, err), *p = &parser;
    p->parameters = parameters;
    p->expands_functions = parameters;
    if (p->token.kind == TOKEN_END) return FAIL(err, ERR_SYNTAX_ERROR, "Empty query");
    struct statement *statement = *out = ARENA_NEW(arena, statement);
    read_body(p, statement);
    statement->parameters = p->substituted;
    adopt_select_settings(p, statement);
    if (!p->failed && statement->kind == STATEMENT_INSERT && statement->insert.format &&
        !statement->file.path) {
        *used = start_of_data(p) - text.data;
        return 0;
    }
    if (parser_take(p, "SETTINGS")) read_assignments(p, &statement->settings);
    if (parser_take(p, "INTO OUTFILE")) read_client_file(p, &statement->file);
    if (parser_take(p, "FORMAT")) statement->format = read_name(p, "a format's name");
    if (parser_take(p, "SETTINGS")) read_assignments(p, &statement->settings);
    if (p->token.kind != TOKEN_END && !parser_sees(p, ";")) parser_fail(p, "the end of the query");
    while (parser_take(p, ";")) continue;
    *used = p->token.text.data - text.data;
    return p->failed ? error_nonzero(err->code) : 0;
}

static int expect_end(struct slice text, size_t used, struct arena *arena, const char *expected,
                      struct error *err) {
    struct parser parser = parser_start(text, arena, err);
    parser_resume(&parser, text.data + used);
    if (parser.token.kind == TOKEN_END) return 0;
    parser_fail(&parser, expected);
    return error_nonzero(err->code);
}

int parse_statement(struct slice text, struct arena *arena, struct statement **out,
                    struct error *err) {
    size_t used = 0;
    TRY(parse_leading_statement(text, arena, out, &used, err));
    return expect_end(text, used, arena, "one statement only: multi-statements are not allowed",
                      err);
}

int parse_leading_expression(struct slice text, const struct assignment_list *parameters,
                             struct arena *arena, struct ast **out, size_t *used,
                             struct error *err) {
    struct parser parser = parser_start(text, arena, err);
    parser.parameters = parameters;
    parser.expands_functions = parameters;
    *out = read_expr(&parser);
    *used = parser.token.text.data - text.data;
    return parser.failed ? error_nonzero(err->code) : 0;
}

int parse_expression(struct slice text, struct arena *arena, struct ast **out, struct error *err) {
    size_t used = 0;
    TRY(parse_leading_expression(text, NULL, arena, out, &used, err));
    return expect_end(text, used, arena, "the end of the expression", err);
}
