#include "server/ingest/defaults.h"

#include "compute/aggregates/stored.h"
#include "compute/column/cast.h"
#include "server/ingest/constraints.h"

struct column_plan {
    ptrdiff_t given;          // its place among the given columns, or -1
    const struct expr *value; // its default, or NULL for its type's
    VECTOR(size_t) inputs;    // the stored columns that `value` reads
    bool ordered;
    ptrdiff_t sibling; // a given column of the same Nested, whose sizes it must have; or -1
};

struct completion {
    const struct header *stored; // with the EPHEMERAL columns
    size_t kept_count;           // without them
    const struct checker *checker;
    struct column_plan *columns;
    VECTOR(size_t) order; // the columns that have defaults, each after those that it reads
};

static int plan_default(struct query *query, const struct schema *schema, size_t position,
                        struct column_plan *plan, struct error *err) {
    const struct schema_column *column = schema->stored_columns[position];
    if (!column->default_expr) return 0;
    if (schema_bind_inserted(schema, column->default_expr, &query->builder, &plan->value, err) ||
        expr_cast(&query->builder, plan->value, column->type, &plan->value, err))
        return error_prefix(err, "In the default of column %s: ", column->name),
               error_nonzero(err->code);
    AUTO_FREE bool *reads = mem_alloc(schema->insertable.count);
    expr_mark_inputs(plan->value, reads);
    for (size_t i = 0; i < schema->insertable.count; i++)
        if (reads[i]) ARENA_PUSH(&query->arena, &plan->inputs, i);
    return 0;
}

// The schema has ruled out cycles, and bounds the depth.
static void put_in_order(struct arena *arena, struct completion *completion, size_t position) {
    struct column_plan *plan = &completion->columns[position];
    if (!plan->value || plan->ordered) return;
    plan->ordered = true;
    for (size_t i = 0; i < plan->inputs.count; i++)
        put_in_order(arena, completion, plan->inputs.items[i]);
    ARENA_PUSH(arena, &completion->order, position);
}

static ptrdiff_t find_sibling(const struct completion *completion, size_t position) {
    const struct field *fields = completion->stored->items;
    const char *name = fields[position].name, *dot = strchr(name, '.');
    for (size_t i = 0; dot && fields[position].type->kind == TYPE_ARRAY &&
                       !fields[position].type->is_map && i < completion->stored->count;
         i++)
        if (completion->columns[i].given >= 0 && fields[i].type->kind == TYPE_ARRAY &&
            !fields[i].type->is_map && strncmp(fields[i].name, name, dot + 1 - name) == 0)
            return i == position ? -1 : (ptrdiff_t)i;
    return -1;
}

int completion_create(struct query *query, const struct schema *schema, const struct header *given,
                      const struct completion **out, struct error *err) {
    size_t count = schema->insertable.count;
    struct completion *completion = ARENA_NEW(&query->arena, completion);
    completion->stored = &schema->insertable;
    completion->kept_count = schema->stored.count;
    TRY(checker_create(query, schema, &completion->checker, err));
    completion->columns = ARENA_ARRAY(&query->arena, struct column_plan, count);
    for (size_t i = 0; i < count; i++) {
        completion->columns[i].given = -1;
        TRY(plan_default(query, schema, i, &completion->columns[i], err));
    }
    for (size_t i = 0; i < given->count; i++)
        completion->columns[schema_find(schema, given->items[i].name)->position].given =
            (ptrdiff_t)i;
    for (size_t i = 0; i < count; i++) put_in_order(&query->arena, completion, i);
    for (size_t i = 0; i < count; i++) completion->columns[i].sibling = find_sibling(completion, i);
    *out = completion;
    return 0;
}

static int convert(const struct field *field, const struct column *given, struct column **out,
                   struct error *err) {
    int code = 0;
    if (given->type == field->type)
        *out = column_ref(given);
    else
        code = column_cast(given, field->type, CAST_INSERT, out, err);
    // A state that cannot be read would fail every merge of its part.
    if (!code && type_holds_states(field->type)) code = aggregate_check_states(*out, err);
    if (code) error_prefix(err, "In column %s: ", field->name);
    return code;
}

// The rows of a given column that take its default.
static size_t find_gaps(const struct parsed_block *given, size_t place, const struct type *type,
                        uint32_t *rows) {
    if (given->omitted && given->omitted->columns[place])
        return column_true_rows(given->omitted->columns[place], rows);
    const struct column *column = given->block->columns[place];
    size_t count = 0;
    if (column->type->nullable && !type->nullable)
        for (size_t row = 0; row < column->rows; row++)
            if (column_is_null(column, row)) rows[count++] = row;
    return count;
}

// A default is computed only for the rows that take it, as it may fail on others.
static int evaluate_at(const struct column_plan *plan, const struct block *block,
                       const uint32_t *rows, size_t count, struct column **out, struct error *err) {
    AUTO(block) *inputs = block_create(block->count, count);
    for (const size_t *at = plan->inputs.items; at < plan->inputs.items + plan->inputs.count; at++)
        TRY(column_gather(block->columns[*at], rows, count, &inputs->columns[*at], err));
    return expr_evaluate(plan->value, inputs, out, err);
}

static int fill_gaps(const struct column_plan *plan, const struct parsed_block *given,
                     struct block *block, size_t position, struct error *err) {
    const struct column *column = block->columns[position];
    AUTO_DATA uint32_t *gaps = NULL;
    TRY(data_resize(&gaps, block->rows * sizeof *gaps, err));
    size_t count = find_gaps(given, plan->given, column->type, gaps);
    if (!count) return 0;
    AUTO(column) *values = NULL;
    TRY(evaluate_at(plan, block, gaps, count, &values, err));
    AUTO(column) *both = column_empty(column->type);
    TRY(column_append(both, column, 0, block->rows, err));
    TRY(column_append(both, values, 0, count, err));
    AUTO_DATA uint32_t *picks = NULL;
    TRY(data_resize(&picks, block->rows * sizeof *picks, err));
    for (size_t row = 0; row < block->rows; row++) picks[row] = row;
    for (size_t i = 0; i < count; i++) picks[gaps[i]] = block->rows + i;
    column_unref(MOVE(block->columns[position]));
    return column_gather(both, picks, block->rows, &block->columns[position], err);
}

// A column of a Nested that has no value gets as many defaults as its sibling has elements.
static int match_sibling(const struct completion *completion, struct block *block, size_t position,
                         struct error *err) {
    const struct column_plan *plan = &completion->columns[position];
    const struct field *fields = completion->stored->items;
    AUTO(column) *sibling = NULL, *own = NULL;
    TRY(column_flatten(block->columns[plan->sibling], &sibling, err));
    TRY(column_flatten(block->columns[position], &own, err));
    if (slice_equal(buffer_slice(&own->offsets), buffer_slice(&sibling->offsets))) return 0;
    if (plan->given >= 0 || plan->value)
        return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                    "The arrays %s and %s of a Nested differ in size", fields[plan->sibling].name,
                    fields[position].name);
    AUTO(column) *defaults = column_defaults(own->type->children[0], sibling->children[0]->rows),
                 *elements = NULL;
    TRY(column_flatten(defaults, &elements, err));
    column_unref(block->columns[position]);
    block->columns[position] = column_nest(own->type, elements, sibling);
    return 0;
}

int completion_apply(const struct completion *completion, const struct parsed_block *given,
                     struct block **out, struct error *err) {
    const struct header *stored = completion->stored;
    AUTO(block) *block = block_create(stored->count, given->block->rows);
    for (size_t i = 0; i < stored->count; i++) {
        const struct column_plan *plan = &completion->columns[i];
        if (plan->given >= 0)
            TRY(convert(&stored->items[i], given->block->columns[plan->given], &block->columns[i],
                        err));
        else if (!plan->value)
            block->columns[i] = column_defaults(stored->items[i].type, block->rows);
    }
    for (size_t i = 0; i < completion->order.count; i++) {
        size_t position = completion->order.items[i];
        const struct column_plan *plan = &completion->columns[position];
        int code = plan->given >= 0
                       ? fill_gaps(plan, given, block, position, err)
                       : expr_evaluate(plan->value, block, &block->columns[position], err);
        if (code) error_prefix(err, "In the default of column %s: ", stored->items[position].name);
        TRY(code);
    }
    for (size_t i = 0; i < stored->count; i++)
        if (completion->columns[i].sibling >= 0) TRY(match_sibling(completion, block, i, err));
    TRY(checker_apply(completion->checker, block, err));
    while (block->count > completion->kept_count) column_unref(block->columns[--block->count]);
    *out = MOVE(block);
    return 0;
}
