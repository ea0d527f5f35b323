#include "server/context/system_table.h"

#include <ctype.h>

#include "server/context/permissions.h"
#include "sql/parser.h"

struct system_relation {
    struct relation relation;
    const struct system_table *table;
};

struct rows rows_of(const struct header *header) {
    return (struct rows){block_empty(header), 0};
}
void rows_cleanup(struct rows *rows) { block_destroy(MOVE(rows->block)); }

struct column *rows_cell(struct rows *rows) {
    struct column *column = rows->block->columns[rows->column];
    rows->column = (rows->column + 1) % rows->block->count;
    rows->block->rows += rows->column == 0;
    return column;
}

void rows_uint(struct rows *rows, uint64_t value) { column_push_uint(rows_cell(rows), value); }
void rows_int(struct rows *rows, int64_t value) { column_push_int(rows_cell(rows), value); }
void rows_float(struct rows *rows, double value) { column_push_float(rows_cell(rows), value); }
void rows_slice(struct rows *rows, struct slice text) { column_push_string(rows_cell(rows), text); }
void rows_uuid(struct rows *rows, struct uuid uuid) { rows_slice(rows, SLICE(&uuid, sizeof uuid)); }
void rows_default(struct rows *rows) { column_push_default(rows_cell(rows)); }

void rows_text(struct rows *rows, const char *text) {
    if (text)
        rows_slice(rows, slice_of(text));
    else
        rows_default(rows);
}

void rows_texts(struct rows *rows, const char *const *texts, size_t count) {
    struct column *array = rows_cell(rows);
    for (size_t i = 0; i < count; i++) column_push_string(array->children[0], slice_of(texts[i]));
    column_push_nested(array);
}

const struct header *header_named(struct arena *arena, const char *columns) {
    struct header *header = ARENA_NEW(arena, header);
    for (const char *at = columns; *at; at += strspn(at, ", \n")) {
        const char *name = arena_text(arena, SLICE(at, strcspn(at, " "))),
                   *type = at + strlen(name) + 1;
        size_t depth = 0;
        for (at = type; *at && (depth || *at != ','); at++) depth += (*at == '(') - (*at == ')');
        ARENA_PUSH(arena, header, {name, type_named(arena_text(arena, SLICE(type, at - type)))});
    }
    return header;
}

static bool is_information_schema(const char *database) {
    return text_equal(database, "information_schema") || text_equal(database, "INFORMATION_SCHEMA");
}

bool is_system_database(const char *database) {
    return text_equal(database, "system") || is_information_schema(database);
}

const char *system_table_database(const struct system_table *table) {
    return table->select ? "information_schema" : "system";
}

const struct system_table *system_table_find(struct table_name name) {
    bool is_view = is_information_schema(name.database);
    for (size_t i = 0; is_system_database(name.database) && i < REGISTRY_COUNT(system_table); i++) {
        const struct system_table *table = REGISTRY_AT(system_table, i);
        if (is_view ? table->select && slice_is_nocase(slice_of(name.table), table->name)
                    : !table->select && text_equal(table->name, name.table))
            return table;
    }
    return NULL;
}

// Partitions, sizes and mutations tell of a table's rows.
static int hide_rows(struct query *query, const struct system_table *table,
                     const struct header *header, struct block **block, struct error *err) {
    ptrdiff_t databases = header_find(header, "database"), tables = header_find(header, "table");
    if (tables < 0) tables = header_find(header, "view");
    if (databases < 0 || tables < 0 || table->hides_rows || query->trusted) return 0;
    bool is_granted =
        query_holds(query, PRIVILEGE_SELECT, (struct table_name){"system", table->name}, NULL);
    AUTO(column) *shown = column_empty(type_of(TYPE_UINT8));
    for (size_t row = 0; row < (*block)->rows; row++) {
        AUTO(arena) arena = {0};
        struct table_name name = {
            arena_text(&arena, column_get_string((*block)->columns[databases], row)),
            arena_text(&arena, column_get_string((*block)->columns[tables], row))};
        column_push_uint(shown, is_granted ? query_may_see(query, name.database, name.table)
                                           : query_may_read_whole(query, name));
    }
    AUTO(block) *all = MOVE(*block);
    return block_filter(all, shown, block, err);
}

// Each column of such a view comes in both letter cases.
static int expand_view(struct relation *relation, struct query *query,
                       UNUSED const struct ast *call, const struct select **out,
                       struct error *err) {
    const char *inner = CONTAINER_OF(relation, struct system_relation, relation)->table->select;
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(arena_printf(&query->arena, "SELECT 1 FROM (%s)", inner)),
                        &query->arena, &statement, err));
    const struct header *columns = &relation->schema->stored;
    statement->select->columns.count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        struct field field = columns->items[i];
        struct ast *column = ast_column_as(
            &query->arena, columns->items[i % (columns->count / 2)].name, field.type->name);
        column->alias = field.name;
        ARENA_PUSH(&query->arena, &statement->select->columns, column);
    }
    *out = statement->select;
    return 0;
}

const struct header *system_table_header(const struct system_table *table, struct arena *arena) {
    struct header *header = (struct header *)header_named(arena, table->columns);
    for (size_t i = 0, count = header->count; table->select && i < count; i++) {
        char *name = arena_strdup(arena, header->items[i].name);
        for (char *at = name; *at; at++) *at = (char)toupper((unsigned char)*at);
        ARENA_PUSH(arena, header, {name, header->items[i].type});
    }
    return header;
}

static int read_filled(struct relation *relation, struct query *query,
                       const struct read_request *request, struct stream **out, struct error *err) {
    const struct system_table *table =
        CONTAINER_OF(relation, struct system_relation, relation)->table;
    const struct header *all = &relation->schema->stored;
    AUTO(rows) rows = rows_of(all);
    if (table->fill) TRY(table->fill(query, request, &rows, err));
    ASSERT(rows.column == 0);
    TRY(hide_rows(query, table, all, &rows.block, err));
    TRY(query_count_read(query, rows.block->rows, block_bytes(rows.block), err));
    *out = stream_of_columns(query, all, rows.block, request);
    return 0;
}

int system_table_open(struct query *query, const struct system_table *table, struct relation **out,
                      struct error *err) {
    static const struct relation_methods filled = {.read = read_filled},
                                         view = {.expand = expand_view};
    struct system_relation *self = ARENA_NEW(&query->arena, system_relation);
    *self = (struct system_relation){{table->methods                    ? table->methods
                                      : table->select && *table->select ? &view
                                                                        : &filled},
                                     table};
    *out = &self->relation;
    return schema_of_header(query, system_table_header(table, &query->arena),
                            &self->relation.schema, err);
}
