#include "server/context/system_table.h"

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

const struct system_table *system_table_find(const char *name) {
    for (size_t i = 0; i < REGISTRY_COUNT(system_table); i++)
        if (text_equal(REGISTRY_AT(system_table, i)->name, name))
            return REGISTRY_AT(system_table, i);
    return NULL;
}

static int read_filled(struct relation *relation, struct query *query,
                       const struct read_request *request, struct stream **out, struct error *err) {
    const struct system_table *table =
        CONTAINER_OF(relation, struct system_relation, relation)->table;
    const struct header *all = &relation->schema->stored;
    AUTO(rows) rows = rows_of(all);
    TRY(table->fill(query, request, &rows, err));
    ASSERT(rows.column == 0);
    TRY(query_count_read(query, rows.block->rows, block_bytes(rows.block), err));
    *out = stream_of_columns(query, all, rows.block, request);
    return 0;
}

int system_table_open(struct query *query, const struct system_table *table, struct relation **out,
                      struct error *err) {
    static const struct relation_methods filled = {.read = read_filled};
    struct system_relation *self = ARENA_NEW(&query->arena, system_relation);
    *self = (struct system_relation){{table->methods ? table->methods : &filled}, table};
    *out = &self->relation;
    return schema_of_header(query, header_named(&query->arena, table->columns),
                            &self->relation.schema, err);
}
