// INSERT, up to its data.
#include "sql/grammar.h"

static bool calls_input(const char *at, const char *end) {
    for (struct token token, before = {0}; (token = token_next(at, end)).kind != TOKEN_END;
         before = token) {
        if (slice_is(token.text, "(") && slice_is(before.text, "input")) return true;
        at = token.text.data + token.text.size;
    }
    return false;
}

// Data follows only a SELECT that reads it. After any other, FORMAT is that of the result.
static void read_inserted_select(struct parser *p, struct statement *out) {
    const char *start = p->token.text.data;
    out->insert.select = read_select(p);
    if (p->failed || !calls_input(start, p->consumed)) return;
    if (parser_take(p, "FORMAT"))
        out->insert.format = read_name(p, "a format's name");
    else if (out->file.path)
        out->insert.format = "";
}

void read_insert(struct parser *p, struct statement *out) {
    struct insert *insert = &out->insert;
    out->kind = STATEMENT_INSERT;
    if (!parser_sees(p, "TABLE (") && !parser_sees(p, "TABLE VALUES")) parser_take(p, "TABLE");
    if (parser_take(p, "FUNCTION")) {
        const char *name = read_name(p, "a table function");
        parser_expect(p, "(");
        struct ast_list arguments = read_list_until(p, ")");
        insert->function = make_call(p, name, arguments.items, arguments.count);
    } else {
        insert->table = read_table_name(p);
    }
    if (!parser_take(p, "( * )") && !parser_sees_select(p) && parser_take(p, "(")) {
        parser_refuse(p, "A list of an INSERT's columns with", "*|COLUMNS (");
        do ARENA_PUSH(p->arena, &insert->columns, ast_identifier(p->arena, read_column_name(p)));
        while (parser_take(p, ","));
        parser_expect(p, ")");
    }
    if (parser_take(p, "FROM INFILE")) read_client_file(p, &out->file);
    if (parser_take(p, "SETTINGS")) read_assignments(p, &out->settings);
    if (parser_take(p, "VALUES"))
        insert->format = "Values";
    else if (parser_take(p, "FORMAT"))
        insert->format = read_name(p, "a format's name");
    else if (parser_sees_select(p))
        read_inserted_select(p, out);
    else if (out->file.path)
        insert->format = ""; // the file's name tells
    else
        parser_fail(p, "VALUES, FORMAT or SELECT");
}
