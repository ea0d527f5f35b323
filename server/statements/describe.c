// Statements that tell about a table or database: DESCRIBE, SHOW CREATE and EXISTS.
#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "sql/parser.h"
#include "sql/print.h"

static int begin_rows(struct query *query, const char *columns, struct rows *rows,
                      struct error *err) {
    const struct header *header = header_named(&query->arena, columns);
    *rows = rows_of(header);
    return query_begin_result(query, header, err);
}

static void describe_column(const struct schema_column *column, struct rows *rows) {
    AUTO(buffer) text = {0};
    rows_text(rows, column->name);
    rows_text(rows, column->type->name);
    rows_text(rows, default_kind_name(column->default_kind));
    if (column->default_expr) print_expr(&text, column->default_expr);
    rows_slice(rows, buffer_slice(&text));
    rows_text(rows, column->comment);
    text.size = 0;
    codec_print_clause(&column->codec_clause, &text);
    rows_slice(rows, buffer_slice(&text));
    text.size = 0;
    if (column->ttl) print_expr(&text, column->ttl);
    rows_slice(rows, buffer_slice(&text));
}

static int run_describe(struct query *query, const struct statement *statement, struct error *err) {
    const struct table_source *source = &statement->describe;
    struct stream *selected = NULL;
    struct relation *relation = NULL;
    if (source->select)
        TRY(run_subquery(query, source->select, &selected, err));
    else if (source->function)
        TRY(relation_open_function(query, source->function, &relation, err));
    else
        TRY(relation_open(query, query_qualify(query, source->name), &relation, err));
    AUTO(rows) rows = {0};
    TRY(begin_rows(query,
                   "name String, type String, default_type String, default_expression String, "
                   "comment String, codec_expression String, ttl_expression String",
                   &rows, err));
    for (size_t i = 0; selected && i < selected->header->count; i++) {
        const struct field *field = &selected->header->items[i];
        describe_column(&(struct schema_column){.name = field->name, .type = field->type}, &rows);
    }
    for (size_t i = 0; relation && i < relation->schema->column_count; i++)
        if (source->function || query_holds(query, PRIVILEGE_SHOW_COLUMNS, source->name,
                                            relation->schema->columns[i].name))
            describe_column(&relation->schema->columns[i], &rows);
    return query_write_result(query, rows.block, err);
}

static int show_text(struct query *query, const struct buffer *text, struct error *err) {
    AUTO(rows) rows = {0};
    TRY(begin_rows(query, "statement String", &rows, err));
    rows_slice(&rows, buffer_slice(text));
    return query_write_result(query, rows.block, err);
}

static int run_show_create_table(struct query *query, const struct statement *statement,
                                 struct error *err) {
    struct statement *definition = NULL;
    const struct system_table *system = system_table_find(statement->table);
    if (system) {
        const char *text =
            arena_printf(&query->arena, "CREATE TABLE %s.%s (%s) ENGINE = System",
                         system_table_database(system), system->name, system->columns);
        TRY(parse_statement(slice_of(text), &query->arena, &definition, err));
    } else {
        struct engine_table *table = NULL;
        TRY(databases_get(query, statement->table, &table, err));
        TRY(engine_table_definition(table, &query->arena, &definition, err));
    }
    AUTO(buffer) text = {0};
    print_statement(&text, definition, PRINT_MULTILINE | PRINT_HIDE_SECRETS);
    return show_text(query, &text, err);
}

static int run_show_create_database(struct query *query, const struct statement *statement,
                                    struct error *err) {
    TRY(database_require(statement->name, err));
    AUTO(buffer) text = {0};
    buffer_puts(&text, "CREATE DATABASE ");
    print_identifier(&text, statement->name);
    buffer_puts(&text, "\nENGINE = ");
    database_engine_show(database_engine_of(statement->name, &query->arena), &text);
    const char *comment = database_comment(statement->name, &query->arena);
    if (comment) buffer_puts(&text, "\nCOMMENT "), print_string_literal(&text, slice_of(comment));
    return show_text(query, &text, err);
}

static int run_exists(struct query *query, const struct statement *statement, struct error *err) {
    AUTO(rows) rows = {0};
    TRY(begin_rows(query, "result UInt8", &rows, err));
    bool asks_table = statement->kind == STATEMENT_EXISTS_TABLE;
    struct engine_table *table = asks_table ? databases_find(query, statement->table) : NULL;
    rows_uint(&rows, !asks_table ? database_exists(statement->name)
                     : statement->names_dictionary
                         ? table && text_equal(table->engine->name, "Dictionary")
                         : table || system_table_find(statement->table));
    return query_write_result(query, rows.block, err);
}

REGISTER(statement_handler, describe) = {.kind = STATEMENT_DESCRIBE, .run = run_describe};
REGISTER(statement_handler, show_create_table) = {.kind = STATEMENT_SHOW_CREATE_TABLE,
                                                  .run = run_show_create_table};
REGISTER(statement_handler, show_create_database) = {.kind = STATEMENT_SHOW_CREATE_DATABASE,
                                                     .run = run_show_create_database};
REGISTER(statement_handler, exists_table) = {.kind = STATEMENT_EXISTS_TABLE, .run = run_exists};
REGISTER(statement_handler, exists_database) = {.kind = STATEMENT_EXISTS_DATABASE,
                                                .run = run_exists};
