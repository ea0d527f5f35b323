#include "compute/expression/elements.h"

void bindings_cleanup(struct bindings *bindings) {
    block_destroy(bindings->inputs);
    block_destroy(bindings->parameters);
}

// A captured string or array is not copied for each element.
static int choose_rows(const struct column *column, const uint32_t *rows, size_t count,
                       struct column **out, struct error *err) {
    if (column->shape != COLUMN_FLAT || column->type->width)
        return column_gather(column, rows, count, out, err);
    TRY(column_create_dictionary(column, count, out, err));
    memcpy(column_data_mut(*out), rows, count * sizeof *rows);
    return 0;
}

int bindings_choose(struct bindings *out, const struct block *inputs,
                    const struct block *parameters, const struct expr *expr, const uint32_t *rows,
                    size_t count, struct error *err) {
    AUTO_FREE bool *used = mem_alloc(inputs->count * sizeof *used);
    expr_mark_inputs(expr, used);
    out->inputs = block_create(inputs->count, count);
    out->parameters = block_create(EXPR_MAX_PARAMETERS, count);
    for (size_t i = 0; i < inputs->count; i++)
        if (used[i])
            TRY(choose_rows(inputs->columns[i], rows, count, &out->inputs->columns[i], err));
    for (size_t i = 0; parameters && i < EXPR_MAX_PARAMETERS; i++)
        if (expr->parameters >> i & 1 && parameters->columns[i])
            TRY(choose_rows(parameters->columns[i], rows, count, &out->parameters->columns[i],
                            err));
    return 0;
}

struct application {
    const struct expr *expr;
    const struct block *inputs, *parameters, *arguments;
    const uint64_t *offsets; // of all the arrays
};

// Evaluates the lambda once for each of `rows`, with `values` as its parameters.
static int apply(const struct application *call, const uint32_t *rows, const struct block *values,
                 struct column **out, struct error *err) {
    const struct expr *body = call->expr->arguments[0];
    AUTO(bindings) bindings = {0};
    TRY(bindings_choose(&bindings, call->inputs, call->parameters, body, rows, values->rows, err));
    for (size_t i = 0; i < values->count; i++) {
        struct column **parameter = &bindings.parameters->columns[call->expr->input + i];
        column_unref(*parameter);
        *parameter = column_ref(values->columns[i]);
    }
    AUTO(column) *result = NULL;
    TRY(bindings_evaluate(&bindings, body, &result, err));
    return column_flatten(result, out, err);
}

static int map_elements(const struct application *call, struct column **out, struct error *err) {
    const struct block *arrays = call->arguments;
    AUTO(block) *elements = block_create(arrays->count - 1, call->offsets[arrays->rows]);
    for (size_t i = 0; i < elements->count; i++)
        elements->columns[i] = column_ref(arrays->columns[i + 1]->children[0]);
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, (elements->rows + 1) * sizeof *rows, err));
    for (size_t row = 0; row < arrays->rows; row++)
        for (size_t i = call->offsets[row]; i < call->offsets[row + 1]; i++) rows[i] = row;
    AUTO(column) *results = NULL;
    TRY(apply(call, rows, elements, &results, err));
    *out = column_nest(call->expr->type, results, arrays->columns[1]);
    return 0;
}

// The rows whose arrays have elements left, and those that are done, in the order of ending.
struct folding {
    struct column *accumulators, *finished;
    uint32_t *rows, *place_of, *picks;
    size_t count;
};

static void folding_cleanup(struct folding *folding) {
    column_unref(folding->accumulators);
    column_unref(folding->finished);
    data_free(folding->rows);
}

static int fold_step(const struct application *call, struct folding *folding, size_t step,
                     struct error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < folding->count; i++) {
        size_t row = folding->rows[i];
        if (call->offsets[row] + step < call->offsets[row + 1]) {
            folding->rows[kept] = row;
            folding->picks[kept++] = i;
        } else {
            folding->place_of[row] = folding->finished->rows;
            column_push_row(folding->finished, folding->accumulators, i);
        }
    }
    folding->count = kept;
    AUTO(block) *values = block_create(call->arguments->count - 1, kept);
    TRY(column_gather(folding->accumulators, folding->picks, kept, &values->columns[0], err));
    for (size_t i = 0; i < kept; i++) folding->picks[i] = call->offsets[folding->rows[i]] + step;
    for (size_t i = 1; i < values->count; i++)
        TRY(column_gather(call->arguments->columns[i + 1]->children[0], folding->picks, kept,
                          &values->columns[i], err));
    AUTO(column) *next = NULL;
    TRY(apply(call, folding->rows, values, &next, err));
    column_unref(folding->accumulators);
    folding->accumulators = column_view(next, call->expr->type);
    return 0;
}

// Step n takes the nth element of every array at once.
static int fold_elements(const struct application *call, struct column **out, struct error *err) {
    size_t count = call->arguments->rows;
    AUTO(folding) folding = {column_ref(call->arguments->columns[1]),
                             column_empty(call->expr->type), .count = count};
    TRY(data_resize(&folding.rows, 3 * count * sizeof *folding.rows, err));
    folding.place_of = folding.rows + count;
    folding.picks = folding.place_of + count;
    for (size_t row = 0; row < count; row++) folding.rows[row] = row;
    for (size_t step = 0; folding.count; step++) TRY(fold_step(call, &folding, step, err));
    return column_gather(folding.finished, folding.place_of, count, out, err);
}

int evaluate_lambda(const struct expr *expr, const struct block *inputs,
                    const struct block *parameters, struct block *arguments, struct column **out,
                    struct error *err) {
    TRY(block_flatten(arguments, err));
    size_t first = expr->kind == EXPR_FOLD ? 2 : 1;
    const struct column *array = arguments->columns[first];
    for (size_t i = first + 1; i < arguments->count; i++)
        if (!slice_equal(buffer_slice(&array->offsets),
                         buffer_slice(&arguments->columns[i]->offsets)))
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                        "The arrays passed to a lambda differ in size");
    struct application call = {expr, inputs, parameters, arguments, column_offsets(array)};
    ASSERT(call.offsets);
    return expr->kind == EXPR_FOLD ? fold_elements(&call, out, err) : map_elements(&call, out, err);
}
