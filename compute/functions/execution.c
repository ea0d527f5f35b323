// Runs a call, dealing with constants, dictionaries and NULLs on its function's behalf.
#include "compute/column/cast.h"
#include "compute/functions/definition.h"

static void invocation_cleanup(struct invocation *in) { buffer_cleanup(&in->scratch); }

int execute_identity(struct invocation *in, struct column **out, UNUSED struct error *err) {
    *out = column_view(in->arguments[0], in->binding->result);
    return 0;
}

int invocation_check(const struct invocation *in, struct error *err) {
    const struct function_context *context = in->binding->call.context;
    if (context && context->query && context->check) TRY(context->check(context->query, err));
    return tracker_check(err);
}

static int execute_rows(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(column_reserve(result, in->rows, err));
    each_row_fn *each_row = in->binding->each_row;
    ASSERT(each_row);
    for (size_t row = 0; row < in->rows; row++) {
        TRY(each_row(in, row, result, err));
        if (check_is_due(row)) TRY(invocation_check(in, err));
    }
    *out = MOVE(result);
    return 0;
}

static int prepare_argument(const struct binding *binding, size_t index,
                            const struct column *argument, struct column **out, struct error *err) {
    if (binding->constants[index]) {
        *out = column_constant(binding->constants[index], 0, argument->rows);
        return 0;
    }
    unsigned traits = binding->call.function->traits;
    const struct type *seen = traits & TRAIT_SEES_NULLS ? argument->type : argument->type->bare;
    AUTO(column) *view = column_view(argument, seen);
    return column_cast(view, binding->types[index], CAST_INSERT, out, err);
}

static int invoke(const struct binding *binding, const struct block *arguments, struct column **out,
                  struct error *err) {
    AUTO(block) *prepared = block_create(arguments->count, arguments->rows);
    for (size_t i = 0; i < arguments->count; i++)
        TRY(prepare_argument(binding, i, arguments->columns[i], &prepared->columns[i], err));
    AUTO(invocation) in = {.binding = binding,
                           .arguments = (const struct column *const *)prepared->columns,
                           .count = prepared->count,
                           .rows = prepared->rows,
                           .variant = binding->variant,
                           .state = binding->call.state};
    TRY(binding->execute ? binding->execute(&in, out, err) : execute_rows(&in, out, err));
    ASSERT((*out)->rows == in.rows);
    return 0;
}

static void add_nulls(const struct column *column, uint8_t *restrict nulls) {
    size_t rows = column->rows;
    if (column->shape == COLUMN_FLAT) {
        const uint8_t *own = column_nulls(column);
        for (size_t i = 0; i < rows; i++) nulls[i] |= own[i];
    } else {
        for (size_t i = 0; i < rows; i++) nulls[i] |= column_is_null(column, i);
    }
}

// Runs the function only on the rows without NULLs. The others get the result's default.
static int invoke_around_nulls(const struct binding *binding, const struct block *arguments,
                               const uint8_t *nulls, struct column **out, struct error *err) {
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, arguments->rows * sizeof *rows, err));
    size_t count = 0;
    for (size_t i = 0; i < arguments->rows; i++)
        if (!nulls[i]) rows[count++] = i;
    AUTO(column) *present = NULL, *values = column_empty(binding->call.type);
    column_push_default(values);
    if (count) {
        AUTO(block) *chosen = NULL;
        TRY(block_gather(arguments, rows, count, &chosen, err));
        TRY(invoke(binding, chosen, &present, err));
        TRY(column_append(values, present, 0, count, err));
    }
    for (size_t i = 0, next = 1; i < arguments->rows; i++) rows[i] = nulls[i] ? 0 : next++;
    return column_gather(values, rows, arguments->rows, out, err);
}

static int execute_with_nulls(const struct binding *binding, const struct block *arguments,
                              struct column **out, struct error *err) {
    const struct type *type = binding->call.type;
    size_t rows = arguments->rows;
    AUTO_DATA uint8_t *nulls = NULL;
    for (size_t i = 0; i < arguments->count; i++) {
        if (!arguments->columns[i]->type->nullable) continue;
        if (binding->call.function->traits & TRAIT_SEES_NULLS) break;
        if (!nulls) TRY(data_zeroed(&nulls, rows, err));
        add_nulls(arguments->columns[i], nulls);
    }
    bool any_null = nulls && memchr(nulls, 1, rows);
    if (any_null &&
        (binding->may_fail || binding->each_row || binding->result->nullable || !type->nullable))
        return invoke_around_nulls(binding, arguments, nulls, out, err);
    AUTO(column) *result = NULL, *flat = NULL;
    TRY(invoke(binding, arguments, &result, err));
    if (any_null) TRY(column_flatten(result, &flat, err));
    *out = column_view(flat ? flat : result, type);
    if (any_null) memcpy((*out)->nulls.data, nulls, rows);
    return 0;
}

// Runs the call on the values of constants and of at most one dictionary, `rows` of them.
static int execute_on_values(const struct binding *binding, const struct column *const *arguments,
                             size_t rows, struct column **out, struct error *err) {
    AUTO(block) *values = block_create(binding->count, rows);
    for (size_t i = 0; i < binding->count; i++)
        values->columns[i] = arguments[i]->shape == COLUMN_DICTIONARY
                                 ? column_ref(arguments[i]->values)
                                 : column_constant(arguments[i], 0, rows);
    AUTO(column) *result = NULL;
    TRY(execute_with_nulls(binding, values, &result, err));
    return column_flatten(result, out, err);
}

// Narrow values are cheaper to use in full than through codes.
static int spread_values(const struct column *values, const struct column *dictionary,
                         struct column **out, struct error *err) {
    if (values->type->width)
        return column_gather(values, column_codes(dictionary), dictionary->rows, out, err);
    TRY(column_create_dictionary(values, dictionary->rows, out, err));
    memcpy(column_data_mut(*out), column_codes(dictionary), dictionary->data.size);
    return 0;
}

int call_execute(const struct call *call, const struct column *const *arguments, size_t rows,
                 struct column **out, struct error *err) {
    const struct binding *binding = CONTAINER_OF(call, struct binding, call);
    if (rows == 0) {
        *out = column_empty(call->type);
        return 0;
    }
    const struct column *varying = NULL;
    size_t varying_count = 0;
    for (size_t i = 0; i < binding->count; i++) {
        if (arguments[i]->shape == COLUMN_CONST || binding->constants[i]) continue;
        varying = arguments[i];
        varying_count++;
    }
    AUTO(column) *values = NULL;
    bool repeatable = !(call->function->flags & FUNCTION_VOLATILE);
    if (binding->value || (repeatable && !varying)) {
        if (binding->value)
            values = column_view(binding->value, call->type);
        else
            TRY(execute_on_values(binding, arguments, 1, &values, err));
        *out = column_constant(values, 0, rows);
        return 0;
    }
    // A failure may come from a value that no row uses, so the rows themselves get the last word.
    if (repeatable && varying_count == 1 && varying->shape == COLUMN_DICTIONARY &&
        varying->values->rows < rows &&
        execute_on_values(binding, arguments, varying->values->rows, &values, err) == 0)
        return spread_values(values, varying, out, err);
    AUTO(block) *block = block_create(binding->count, rows);
    for (size_t i = 0; i < binding->count; i++) block->columns[i] = column_ref(arguments[i]);
    return execute_with_nulls(binding, block, out, err);
}
