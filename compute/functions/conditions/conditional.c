// Functions that pick one of their arguments in each row.
#include "compute/column/convert.h"
#include "compute/functions/definition.h"
#include "compute/types/decimal.h"

// Builds the result from `choices`: for each row, the argument that gives its value.
static int assemble(const struct invocation *in, const uint32_t *choices, struct column **out,
                    struct error *err) {
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(column_reserve(result, in->rows, err));
    for (size_t row = 0, runs = 0, end; row < in->rows; row = end) {
        for (end = row + 1; end < in->rows && choices[end] == choices[row];) end++;
        const struct column *source = in->arguments[choices[row]];
        if (end - row == 1)
            column_push_row(result, source, row);
        else
            TRY(column_append(result, source, row, end - row, err));
        if (check_is_due(runs++)) TRY(tracker_check(err));
    }
    TRY(tracker_check(err));
    *out = MOVE(result);
    return 0;
}

// The branches are every second argument from `first` on, and the last.
static bool is_branch(size_t index, size_t first, size_t count) {
    return index >= first && ((index - first) % 2 == 0 || index == count - 1);
}

// Constant branches make a dictionary, in which an argument's position is its code.
static int assemble_branches(const struct invocation *in, size_t first, const uint32_t *choices,
                             struct column **out, struct error *err) {
    AUTO(column) *values = column_empty(in->binding->result);
    for (size_t i = 0; i < in->count; i++) {
        const struct column *branch = in->arguments[is_branch(i, first, in->count) ? i : first];
        if (branch->shape != COLUMN_CONST) return assemble(in, choices, out, err);
        column_push_row(values, branch, 0);
    }
    if (values->type->width) return column_gather(values, choices, in->rows, out, err);
    TRY(column_create_dictionary(values, in->rows, out, err));
    memcpy(column_data_mut(*out), choices, in->rows * sizeof *choices);
    return 0;
}

static int choose_everywhere(size_t rows, uint32_t choice, uint32_t **out, struct error *err) {
    TRY(data_resize(out, rows * sizeof **out, err));
    for (size_t row = 0; row < rows; row++) (*out)[row] = choice;
    return 0;
}

static void choose_where(const struct column *condition, uint32_t choice, uint32_t *choices) {
    uint8_t truth[NUMBER_BATCH];
    for (size_t first = 0; first < condition->rows; first += NUMBER_BATCH) {
        size_t count = MIN(condition->rows - first, (size_t)NUMBER_BATCH);
        column_truth(condition, first, count, truth);
        for (size_t i = 0; i < count; i++)
            choices[first + i] = truth[i] ? choice : choices[first + i];
    }
}

static int execute_multi_if(struct invocation *in, struct column **out, struct error *err) {
    AUTO_DATA uint32_t *choices = NULL;
    TRY(choose_everywhere(in->rows, in->count - 1, &choices, err));
    for (size_t i = in->count - 1; i >= 2; i -= 2)
        choose_where(in->arguments[i - 2], i - 1, choices);
    return assemble_branches(in, 1, choices, out, err);
}

#define INTEGERS_ONLY
#define TEMPLATE "compute/functions/conditions/conditional.inc"
#include "compute/types/each_number.inc"

// Lets each branch overwrite the rows that it wins, last first, with no branching in the loops.
static int execute_blend(struct invocation *in, struct column **out, struct error *err) {
    static void (*const kernels[])(const uint8_t *, const void *, void *,
                                   size_t) = {EACH_INTEGER(blend)};
    const struct type *type = in->binding->result;
    TRY(column_create(type, in->rows, out, err));
    uint8_t truth[NUMBER_BATCH];
    struct number_reader reader;
    for (size_t step = 0; step <= in->count / 2; step++) {
        size_t branch = step ? in->count - 2 * step : in->count - 1;
        number_reader_init(&reader, in->arguments[branch], type->physical);
        for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
            size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
            const void *values = number_reader_get(&reader, first, count);
            char *target = (*out)->data.data + first * type->width;
            if (!step) {
                memcpy(target, values, count * type->width);
                continue;
            }
            column_truth(in->arguments[branch - 1], first, count, truth);
            kernels[type_integer(type->width, false)->kind](truth, values, target, count);
        }
    }
    return 0;
}

// An integer constant that the other branches' signed or float type can hold does not widen it.
static const struct type *branch_type(const struct binding *binding, size_t index) {
    const struct column *constant = binding->constants[index];
    if (constant && constant->type == type_of(TYPE_UINT64) && column_get_int(constant, 0) >= 0)
        for (size_t i = 0; i < binding->count; i++)
            if (type_is_integer(binding->types[i]) && type_is_signed(binding->types[i]))
                return type_of(TYPE_INT64);
    return binding->types[index];
}

static int bind_branches(struct binding *binding, size_t first, struct error *err) {
    AUTO_VECTOR(const struct type *) types = {0};
    for (size_t i = first; i < binding->count; i++)
        if (is_branch(i, first, binding->count)) VECTOR_PUSH(&types, branch_type(binding, i));
    TRY(type_common(types.items, types.count, &binding->result, err));
    for (size_t i = first; i < binding->count; i++)
        if (is_branch(i, first, binding->count)) TRY(bind_as(binding, i, binding->result, err));
    return 0;
}

static int bind_multi_if(struct binding *binding, struct error *err) {
    if (binding->count % 2 == 0)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "Function multiIf takes pairs of a condition and a value, and a last value");
    for (size_t i = 0; i + 1 < binding->count; i += 2)
        if (!type_is_number(binding->types[i]) && binding->types[i]->kind != TYPE_NOTHING)
            return bind_refuse(binding, i, "a condition", err);
    TRY(bind_branches(binding, 1, err));
    bool plain = type_holds_number(binding->result) && !binding->result->nullable;
    binding->execute = plain ? execute_blend : execute_multi_if;
    return 0;
}

FUNCTION(if, "xxx", .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,
         .bind = bind_multi_if);
FUNCTION(multiIf, "xxx*", .aliases = "caseWithoutExpression,caseWithoutExpr",
         .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .bind = bind_multi_if);

// Chooses the argument `choice` where the first argument equals the argument `index`.
static int choose_where_equal(const struct invocation *in, const struct call *equals, size_t index,
                              uint32_t choice, uint32_t *choices, struct error *err) {
    const struct column *pair[] = {in->arguments[0], in->arguments[index]};
    AUTO(column) *equal = NULL;
    TRY(call_execute(equals, pair, in->rows, &equal, err));
    choose_where(equal, choice, choices);
    return 0;
}

static int execute_case(struct invocation *in, struct column **out, struct error *err) {
    const struct call *const *tests = in->state;
    AUTO_DATA uint32_t *choices = NULL;
    TRY(choose_everywhere(in->rows, in->count - 1, &choices, err));
    for (size_t i = in->count - 1; i >= 3; i -= 2)
        TRY(choose_where_equal(in, tests[i - 2], i - 2, i - 1, choices, err));
    return assemble_branches(in, 2, choices, out, err);
}

static int bind_case(struct binding *binding, struct error *err) {
    if (binding->count % 2)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "Function caseWithExpression takes a value, pairs, and a last value");
    const struct call **tests = ARENA_ARRAY(binding->arena, const struct call *, binding->count);
    for (size_t i = 1; i + 1 < binding->count; i += 2)
        TRY(bind_helper(binding, "equals", 0, i, &tests[i], err));
    binding->call.state = tests;
    return bind_branches(binding, 2, err);
}

FUNCTION(caseWithExpression, "xxxx*", .aliases = "caseWithExpr",
         .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .bind = bind_case, .execute = execute_case);

static int execute_null_if(struct invocation *in, struct column **out, struct error *err) {
    AUTO_DATA uint32_t *equal = NULL;
    TRY(choose_everywhere(in->rows, 0, &equal, err));
    TRY(choose_where_equal(in, in->state, 1, 1, equal, err));
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(column_append(result, in->arguments[0], 0, in->rows, err));
    for (size_t row = 0; row < in->rows; row++) result->nulls.data[row] |= (char)equal[row];
    *out = MOVE(result);
    return 0;
}

static int bind_null_if(struct binding *binding, struct error *err) {
    if (!type_nullable(binding->types[0])->nullable)
        return bind_refuse(binding, 0, "a type that can be Nullable", err);
    const struct call *equals = NULL;
    TRY(bind_helper(binding, "equals", 0, 1, &equals, err));
    binding->call.state = (void *)equals;
    binding->result = type_nullable(binding->types[0]);
    return 0;
}

FUNCTION(nullIf, "xx", .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS, .bind = bind_null_if,
         .execute = execute_null_if);

enum { FIRST = 0, LEAST = -1, GREATEST = 1 };

static bool is_nan(const struct column *column, size_t row) {
    return type_is_float(column->type) && __builtin_isnan(column_get_float(column, row));
}

// All three pass over NULLs. Beside a NaN, the later value wins.
static int execute_best(struct invocation *in, struct column **out, struct error *err) {
    AUTO_DATA uint32_t *choices = NULL;
    TRY(choose_everywhere(in->rows, 0, &choices, err));
    for (size_t i = 1; i < in->count; i++) {
        const struct column *rival = in->arguments[i];
        for (size_t row = 0; row < in->rows; row++) {
            const struct column *best = in->arguments[choices[row]];
            if (column_is_null(best, row) ||
                (in->variant != FIRST && !column_is_null(rival, row) &&
                 (is_nan(rival, row) || is_nan(best, row) ||
                  column_compare(rival, row, best, row) * in->variant > 0)))
                choices[row] = i;
        }
    }
    return assemble(in, choices, out, err);
}

static int bind_best(struct binding *binding, struct error *err) {
    AUTO_VECTOR(const struct type *) types = {0};
    if (!binding->count) return bind_to_formula(binding, "NULL", err);
    bool always_some = false;
    for (size_t i = 0; i < binding->count && !(always_some && binding->variant == FIRST); i++) {
        VECTOR_PUSH(
            &types,
            (binding->variant == FIRST ? branch_type(binding, i) : binding->types[i])->bare);
        always_some |= !binding->types[i]->nullable;
    }
    const struct type *common = NULL;
    int code = type_common(types.items, types.count, &common, err);
    // The least or greatest of UInt64 and a signed or float type has no common type.
    for (size_t i = 0; code && binding->variant != FIRST && i < types.count; i++) {
        if (!type_is_number(types.items[i])) return code;
        if (!common) common = type_integer(8, true);
        if (!type_is_float(common) && type_is_signed(types.items[i]) && types.items[i]->width < 8)
            common = type_named("Int128");
        if (type_is_float(types.items[i])) common = type_of(TYPE_FLOAT64);
    }
    if (!common) return code;
    if (common->kind == TYPE_BOOL && binding->variant != FIRST && binding->count == 2)
        common = type_of(TYPE_UINT8);
    if (common->precision && binding->variant != FIRST && binding->count == 2 &&
        !binding->types[0]->nullable && !binding->types[1]->nullable)
        common = type_decimal(decimal_digits(common->width), common->scale);
    for (size_t i = types.count; i < binding->count; i++) { // never reached
        struct column *unused = column_empty(binding->types[i] = common);
        column_push_default(unused);
        binding->constants[i] = bind_keep(binding, unused);
    }
    bool nullable = false;
    for (size_t i = 0; i < binding->count; i++) {
        nullable |= binding->types[i]->nullable;
        TRY(bind_as(binding, i, binding->types[i]->nullable ? type_nullable(common) : common, err));
    }
    binding->result =
        (binding->variant == FIRST ? !always_some : nullable) ? type_nullable(common) : common;
    return 0;
}

#define BEST(id, signature_, variant_)                                                             \
    FUNCTION(id, signature_, .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS, .variant = variant_,     \
             .bind = bind_best, .execute = execute_best)
BEST(coalesce, "|x*", FIRST);
BEST(ifNull, "xx", FIRST);
BEST(least, "x*", LEAST);
BEST(greatest, "x*", GREATEST);

static int clamp_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    const struct column *value = in->arguments[0], *low = in->arguments[1],
                        *high = in->arguments[2];
    if (column_compare(low, row, high, row) > 0)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The lower bound of clamp is above the upper one");
    column_push_row(out,
                    column_compare(value, row, low, row) < 0    ? low
                    : column_compare(value, row, high, row) > 0 ? high
                                                                : value,
                    row);
    return 0;
}

static int bind_alike(struct binding *binding, struct error *err) {
    return bind_common(binding, 0, &binding->result, err);
}

FUNCTION(clamp, "xxx", .flags = FUNCTION_MAY_FAIL, .bind = bind_alike, .each_row = clamp_row);

static int execute_non_default(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *blank = column_defaults(in->binding->result, in->rows);
    AUTO_DATA uint32_t *choices = NULL;
    TRY(choose_everywhere(in->rows, in->count - 1, &choices, err));
    for (size_t i = in->count - 1; i--;)
        for (size_t row = 0; row < in->rows; row++)
            if (type_is_enum(in->binding->result->bare)
                    ? !column_is_null(in->arguments[i], row)
                    : column_compare(in->arguments[i], row, blank, row))
                choices[row] = i;
    return assemble(in, choices, out, err);
}

FUNCTION(firstNonDefault, "x*", .traits = TRAIT_SEES_NULLS, .bind = bind_alike,
         .execute = execute_non_default);
FORMULA(isZeroOrNull, "n", "ifNull(a = 0, 1)", .traits = TRAIT_SEES_NULLS);
