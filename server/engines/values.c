// The table function values(['name Type, ...',] row, ...).
#include "compute/column/cast.h"
#include "compute/expression/bind.h"
#include "server/context/system_table.h"

struct values_table {
    struct relation relation;
    struct block *block;
};

static void release(void *argument) { block_destroy(((struct values_table *)argument)->block); }

static int read_values(struct relation *relation, struct query *query,
                       const struct read_request *request, struct stream **out,
                       UNUSED struct error *err) {
    *out = stream_of_columns(query, &relation->schema->stored,
                             CONTAINER_OF(relation, struct values_table, relation)->block, request);
    return 0;
}

// Without a structure, the columns are c1, c2... of the narrowest types that hold their values.
static int infer_schema(struct query *query, const struct expr_list *rows, size_t count,
                        const struct schema **out, struct error *err) {
    struct header header = {0};
    const struct type **types = ARENA_ARRAY(&query->arena, const struct type *, count);
    for (size_t column = 0; column < rows[0].count; column++) {
        struct field field = {arena_printf(&query->arena, "c%zu", column + 1)};
        for (size_t row = 0; row < count; row++)
            types[row] = rows[row].items[MIN(column, rows[row].count - 1)]->type;
        TRY(type_common(types, count, &field.type, err));
        ARENA_PUSH(&query->arena, &header, field);
    }
    return schema_of_header(query, &header, out, err);
}

static int add_row(struct query *query, const struct expr_list *row, struct block *block,
                   struct error *err) {
    if (row->count != block->count)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Row %zu of values has %zu values, not %zu",
                    block->rows + 1, row->count, block->count);
    for (size_t i = 0; i < block->count; i++) {
        const struct column *value = NULL;
        AUTO(column) *cast = NULL;
        TRY(expr_to_constant(&query->arena, row->items[i], "A row of values", &value, err));
        TRY(column_cast(value, block->columns[i]->type, CAST_INSERT, &cast, err));
        column_push_row(block->columns[i], cast, 0);
    }
    block->rows++;
    return 0;
}

static int open_values(struct query *query, const struct ast *call, struct relation **out,
                       struct error *err) {
    static const struct relation_methods methods = {read_values};
    struct values_table *self = ARENA_NEW(&query->arena, values_table);
    struct ast_list items = call->arguments;
    struct error not_a_structure;
    if (items.count > 1 && items.items[0]->kind == AST_LITERAL &&
        items.items[0]->literal.kind == LITERAL_STRING &&
        !schema_of_structure(query, items.items[0]->literal.string.data, &self->relation.schema,
                             &not_a_structure))
        items = (struct ast_list){items.items + 1, items.count - 1};
    struct expr_list *rows = ARENA_ARRAY(&query->arena, struct expr_list, items.count);
    for (size_t i = 0; i < items.count; i++) {
        struct ast_list cells = ast_key_parts(&query->arena, items.items[i]);
        TRY(bind_list(&(struct binder){query->builder}, &cells, &rows[i], err));
        if (!cells.count) items.count = 0;
    }
    if (!items.count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "values takes rows, and none may be empty");
    if (!self->relation.schema)
        TRY(infer_schema(query, rows, items.count, &self->relation.schema, err));
    self->relation.methods = &methods;
    self->block = block_empty(&self->relation.schema->stored);
    arena_defer(&query->arena, release, self);
    for (size_t i = 0; i < items.count; i++) TRY(add_row(query, &rows[i], self->block, err));
    *out = &self->relation;
    return 0;
}

REGISTER(table_function, values) = {"values", open_values};
REGISTER(table_function, values_in_capitals) = {"VALUES", open_values};
