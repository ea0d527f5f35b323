// Evaluates expressions over a block, a column at a time.
#include "compute/column/convert.h"
#include "compute/expression/elements.h"
#include "compute/expression/set.h"

// A call that occurs in the expressions. Its result is kept only while it is still needed.
struct occurrence {
    const struct expr *expr;
    size_t uses_left;
    struct column *result;
};

struct evaluation {
    const struct block *block;
    const struct block *parameters; // by number; NULL outside lambdas
    struct occurrence *occurrences; // an open hash table, at most half full
    size_t mask, count;
};

static int evaluate(struct evaluation *evaluation, const struct expr *expr, struct column **out,
                    struct error *err);

static void evaluation_cleanup(struct evaluation *evaluation) {
    for (size_t i = 0; i <= evaluation->mask; i++) column_unref(evaluation->occurrences[i].result);
    mem_free(evaluation->occurrences);
}

static struct occurrence *find_occurrence(const struct evaluation *evaluation,
                                          const struct expr *expr) {
    for (size_t i = expr->hash;; i++) {
        struct occurrence *slot = &evaluation->occurrences[i & evaluation->mask];
        if (!slot->expr || expr_equal(slot->expr, expr)) return slot;
    }
}

static void grow(struct evaluation *evaluation) {
    AUTO_FREE struct occurrence *old = evaluation->occurrences;
    size_t old_size = evaluation->mask + 1;
    evaluation->occurrences = mem_alloc(4 * old_size * sizeof *old);
    evaluation->mask = 4 * old_size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (old[i].expr) *find_occurrence(evaluation, old[i].expr) = old[i];
}

static void count_uses(struct evaluation *evaluation, const struct expr *expr) {
    if (expr->kind == EXPR_INPUT || expr->kind == EXPR_CONSTANT || expr->kind == EXPR_PARAMETER)
        return;
    struct occurrence *occurrence = find_occurrence(evaluation, expr);
    occurrence->expr = expr;
    if (occurrence->uses_left++) return;
    if (2 * ++evaluation->count > evaluation->mask) grow(evaluation);
    for (size_t i = expr_has_lambda(expr); i < expr->argument_count; i++)
        count_uses(evaluation, expr->arguments[i]);
}

static struct evaluation evaluation_start(const struct block *block,
                                          const struct expr *const *exprs, size_t count) {
    size_t size = 16;
    struct evaluation evaluation = {block, NULL, mem_alloc(size * sizeof(struct occurrence)),
                                    size - 1};
    for (size_t i = 0; i < count; i++) count_uses(&evaluation, exprs[i]);
    return evaluation;
}

// Evaluates `expr` on the rows that `reached` marks. The others get the type's default.
static int evaluate_where(struct evaluation *evaluation, const struct expr *expr,
                          const struct column *reached, struct column **out, struct error *err) {
    const struct block *block = evaluation->block;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, block->rows * sizeof *rows, err));
    size_t count = column_true_rows(reached, rows);
    if (count == block->rows) return evaluate(evaluation, expr, out, err);
    if (count == 0) return *out = column_defaults(expr->type, block->rows), 0;

    AUTO(bindings) subset = {0};
    AUTO(column) *result = NULL;
    TRY(bindings_choose(&subset, block, evaluation->parameters, expr, rows, count, err));
    TRY(bindings_evaluate(&subset, expr, &result, err));
    AUTO(column) *values = column_empty(expr->type);
    column_push_default(values);
    TRY(column_append(values, result, 0, count, err));
    const uint8_t *marks = column_data(reached);
    for (size_t row = 0, taken = 0; row < block->rows; row++) {
        taken += marks[row];
        rows[row] = marks[row] ? taken : 0;
    }
    return column_gather(values, rows, block->rows, out, err);
}

enum branching { BRANCH_NONE, BRANCH_IF, BRANCH_AND, BRANCH_OR };

static bool is_worth_skipping(const struct expr *expr) {
    return expr->flags & (FUNCTION_MAY_FAIL | FUNCTION_COSTLY);
}

static enum branching branching_of(const struct expr *call) {
    bool any_skipped = false;
    for (size_t i = 1; i < call->argument_count; i++)
        any_skipped |= is_worth_skipping(call->arguments[i]);
    if (!any_skipped) return BRANCH_NONE;
    if (expr_is_call(call, "if") || expr_is_call(call, "multiIf")) return BRANCH_IF;
    return expr_is_call(call, "and")  ? BRANCH_AND
           : expr_is_call(call, "or") ? BRANCH_OR
                                      : BRANCH_NONE;
}

// Clears the `undecided` rows that `condition` decides, and marks those in `decided`.
static int decide(enum branching branching, const struct column *condition, uint8_t *undecided,
                  uint8_t *decided, struct error *err) {
    AUTO(column) *flat = NULL;
    TRY(column_flatten(condition, &flat, err));
    for (size_t first = 0; first < flat->rows; first += NUMBER_BATCH)
        column_truth(flat, first, MIN(flat->rows - first, (size_t)NUMBER_BATCH), decided + first);
    const uint8_t *nulls = column_nulls(flat);
    for (size_t row = 0; row < flat->rows; row++) {
        // NULL AND false is false, so NULL decides nothing.
        if (branching == BRANCH_AND) decided[row] = !decided[row] && !(nulls && nulls[row]);
        decided[row] &= undecided[row];
        undecided[row] ^= decided[row];
    }
    return 0;
}

static int evaluate_branches(struct evaluation *evaluation, const struct expr *call,
                             enum branching branching, struct block *arguments, struct error *err) {
    AUTO(column) *undecided = NULL;
    AUTO(column) *decided = NULL;
    TRY(column_create(type_of(TYPE_UINT8), arguments->rows, &undecided, err));
    TRY(column_create(type_of(TYPE_UINT8), arguments->rows, &decided, err));
    memset(column_data_mut(undecided), 1, arguments->rows);
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct expr *argument = call->arguments[i];
        bool is_value = branching == BRANCH_IF && i % 2 == 1;
        TRY(is_worth_skipping(argument)
                ? evaluate_where(evaluation, argument, is_value ? decided : undecided,
                                 &arguments->columns[i], err)
                : evaluate(evaluation, argument, &arguments->columns[i], err));
        if (!is_value && i + 1 < call->argument_count)
            TRY(decide(branching, arguments->columns[i], column_data_mut(undecided),
                       column_data_mut(decided), err));
    }
    return 0;
}

static int compute(struct evaluation *evaluation, const struct expr *expr, struct column **out,
                   struct error *err) {
    ASSERT(expr->kind == EXPR_CALL || expr->kind == EXPR_IN || expr_has_lambda(expr));
    AUTO(block) *arguments = block_create(expr->argument_count, evaluation->block->rows);
    enum branching branching = branching_of(expr);
    if (branching) TRY(evaluate_branches(evaluation, expr, branching, arguments, err));
    for (size_t i = expr_has_lambda(expr); !branching && i < expr->argument_count; i++)
        TRY(evaluate(evaluation, expr->arguments[i], &arguments->columns[i], err));
    if (expr_has_lambda(expr))
        return evaluate_lambda(expr, evaluation->block, evaluation->parameters, arguments, out,
                               err);
    if (expr->kind == EXPR_IN)
        return value_set_test(expr->set, arguments->columns[0], expr->negated, out, err);
    return call_execute(expr->call, (const struct column *const *)arguments->columns,
                        arguments->rows, out, err);
}

static int evaluate(struct evaluation *evaluation, const struct expr *expr, struct column **out,
                    struct error *err) {
    const struct block *block = evaluation->block;
    if (expr->kind == EXPR_INPUT) return *out = column_ref(block->columns[expr->input]), 0;
    if (expr->kind == EXPR_PARAMETER) {
        ASSERT(evaluation->parameters);
        return *out = column_ref(evaluation->parameters->columns[expr->input]), 0;
    }
    if (block->rows == 0) return *out = column_empty(expr->type), 0;
    if (expr->kind == EXPR_CONSTANT)
        return *out = column_constant(expr->constant, 0, block->rows), 0;
    struct occurrence *occurrence = find_occurrence(evaluation, expr);
    if (!occurrence->result) TRY(compute(evaluation, expr, &occurrence->result, err));
    *out = --occurrence->uses_left ? column_ref(occurrence->result) : MOVE(occurrence->result);
    return 0;
}

int bindings_evaluate(const struct bindings *bindings, const struct expr *expr, struct column **out,
                      struct error *err) {
    AUTO(evaluation) evaluation = evaluation_start(bindings->inputs, &expr, 1);
    evaluation.parameters = bindings->parameters;
    return evaluate(&evaluation, expr, out, err);
}

int expr_evaluate(const struct expr *expr, const struct block *block, struct column **out,
                  struct error *err) {
    AUTO(evaluation) evaluation = evaluation_start(block, &expr, 1);
    return evaluate(&evaluation, expr, out, err);
}

int expr_evaluate_all(const struct expr_list *exprs, const struct block *block, struct block **out,
                      struct error *err) {
    AUTO(evaluation) evaluation = evaluation_start(block, exprs->items, exprs->count);
    AUTO(block) *result = block_create(exprs->count, block->rows);
    for (size_t i = 0; i < exprs->count; i++)
        TRY(evaluate(&evaluation, exprs->items[i], &result->columns[i], err));
    *out = MOVE(result);
    return 0;
}
