// The six comparisons. Numbers of any two types compare by their exact values.
#include <math.h>

#include "compute/column/cast.h"
#include "compute/column/text.h"
#include "compute/column/wide.h"
#include "compute/functions/kernel.h"
#include "compute/functions/numbers/decimals.h"
#include "compute/types/decimal.h"

// A comparison is the set of outcomes that it accepts.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, DIFFERENT = LESS | GREATER | UNORDERED };

static inline bool is_equality(int accepted) { return accepted == EQUAL || accepted == DIFFERENT; }

static inline bool accepts(int accepted, int order) {
    return accepted & (order < 0 ? LESS : order ? GREATER : EQUAL);
}

#define TEMPLATE "compute/functions/conditions/comparison.inc"
#include "compute/types/each_number.inc"

static enum type_kind widest_like(const struct type *type) {
    return type_is_float(type) ? TYPE_FLOAT64 : type_is_signed(type) ? TYPE_INT64 : TYPE_UINT64;
}

// A long double holds every value of all three kinds.
static inline long double exact_at(const void *values, enum type_kind kind, size_t i) {
    if (kind == TYPE_FLOAT64) return ((const double *)values)[i];
    if (kind == TYPE_INT64) return ((const int64_t *)values)[i];
    return ((const uint64_t *)values)[i];
}

static bool compare_exactly(const struct batch *batch) {
    const struct binding *binding = batch->state;
    enum type_kind left = widest_like(binding->types[0]), right = widest_like(binding->types[1]);
    uint8_t *out = batch->out;
    for (size_t i = 0; i < batch->count; i++) {
        long double a = exact_at(batch->left, left, i), b = exact_at(batch->right, right, i);
        out[i] = !!(binding->variant & (a < b    ? LESS
                                        : a > b  ? GREATER
                                        : a == b ? EQUAL
                                                 : UNORDERED));
    }
    return true;
}

// A constant that the other argument's type can hold takes that type, which saves a conversion.
static int narrow_constant(struct binding *binding, size_t index, struct error *err) {
    const struct type *other = binding->types[1 - index];
    if (!binding->constants[index] || binding->constants[1 - index]) return 0;
    if (type_is_number(binding->types[index]) && other->kind != TYPE_DATETIME64 &&
        !type_is_decimal(other))
        other = type_of(other->physical);
    AUTO(column) *converted = NULL;
    TRY(column_cast(binding->constants[index], other, CAST_EXACT, &converted, err));
    return column_is_null(converted, 0) ? 0 : bind_as(binding, index, other, err);
}

// Dates and times of different kinds meet in the finer one.
static int align_times(struct binding *binding, struct error *err) {
    const struct type *left = binding->types[0], *right = binding->types[1], *common = NULL;
    if (left->kind == right->kind && left->scale == right->scale) return 0;
    if (type_is_temporal(left) && type_is_temporal(right)) {
        TRY(type_common(binding->types, 2, &common, err));
        common = type_datetime64(common->scale, common->zone); // DateTime ends before Date does
    } else if (left->kind == TYPE_DATETIME64 || right->kind == TYPE_DATETIME64) {
        common = left->kind == TYPE_DATETIME64 ? left : right;
    } else {
        return 0;
    }
    TRY(bind_as(binding, 0, common, err));
    return bind_as(binding, 1, common, err);
}

static int bind_numbers(struct binding *binding, struct error *err) {
    static kernel_fn *const kernels[] = {EACH_NUMBER(compare)};
    for (size_t i = 0; i < 2; i++)
        if (!type_is_enum(binding->types[i])) TRY(narrow_constant(binding, i, err));
    TRY(align_times(binding, err));
    const struct type *stored[] = {type_of(binding->types[0]->physical),
                                   type_of(binding->types[1]->physical)};
    const struct type *common = NULL;
    struct kernel kernel = binary_kernel(compare_exactly, widest_like(stored[0]), TYPE_UINT8);
    kernel.right = widest_like(stored[1]);
    kernel.state = binding;
    if (type_common(stored, 2, &common, err) == 0) {
        kernel = binary_kernel(kernels[common->kind], common->kind, TYPE_UINT8);
        kernel.state = &binding->variant;
    }
    bind_kernel(binding, kernel);
    return 0;
}

static void test_against_constant(const struct column *strings, struct slice constant,
                                  uint8_t differ, uint8_t *restrict out) {
    const uint64_t *offsets = column_offsets(strings);
    size_t rows = strings->rows;
    for (size_t i = 0; i < rows; i++) out[i] = offsets[i + 1] - offsets[i] == constant.size;
    if (constant.size)
        for (size_t i = 0; i < rows; i++)
            if (out[i])
                out[i] = !memcmp(strings->data.data + offsets[i], constant.data, constant.size);
    for (size_t i = 0; i < rows; i++) out[i] ^= differ;
}

static struct slice without_padding(struct slice text) {
    while (text.size && !text.data[text.size - 1]) text.size--;
    return text;
}

static inline int compare_strings(struct slice a, struct slice b) {
    if (a.size && b.size && a.data[0] != b.data[0]) return (uint8_t)a.data[0] - (uint8_t)b.data[0];
    return slice_compare(a, b);
}

static int execute_strings(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *results = column_data_mut(*out);
    const struct column *left = in->arguments[0], *right = in->arguments[1];
    bool padded = left->type->width || right->type->width;
    if (!padded && is_equality(in->variant) && left->shape == COLUMN_FLAT &&
        right->shape == COLUMN_CONST) {
        test_against_constant(left, arg_string(in, 1, 0), in->variant != EQUAL, results);
        return 0;
    }
    for (size_t row = 0; row < in->rows; row++) {
        struct slice a = arg_string(in, 0, row), b = arg_string(in, 1, row);
        results[row] =
            accepts(in->variant, padded ? slice_compare(without_padding(a), without_padding(b))
                                        : compare_strings(a, b));
    }
    return 0;
}

static int compare_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    int order = column_compare(in->arguments[0], row, in->arguments[1], row);
    column_push_uint(out, accepts(in->variant, order));
    return 0;
}

// The type in which a constant string is read, to be compared with a value of `other`: one wide
// enough that nothing wraps or is cut off.
static const struct type *reading_type(const struct type *other, struct slice text) {
    if (type_is_temporal(other))
        return type_datetime64(
            memchr(text.data, '.', text.size) ? MAX(other->scale, 6U) : other->scale, other->zone);
    const char *point = memchr(text.data, '.', text.size);
    if (other->is_wide_integer)
        return type_any_integer(WIDE_BYTES, text.size && text.data[0] == '-');
    if (type_is_wide(other)) return other;
    if (type_is_decimal(other))
        return type_decimal(
            DECIMAL_MAX_DIGITS,
            MAX(other->scale, point ? MIN((unsigned)(text.data + text.size - point - 1), 18U) : 0));
    if (other->kind > TYPE_INT64) return other;
    return type_integer(8, text.size && text.data[0] == '-');
}

static int read_constant(struct binding *binding, size_t index, struct error *err) {
    const struct type *other = binding->types[1 - index];
    if (!type_is_string(binding->types[index]) || type_is_string(other)) return 0;
    if (!binding->constants[index]) return 0;
    struct slice text = column_get_string(binding->constants[index], 0);
    // No value of an Enum equals a name that it lacks.
    if (type_is_enum(other) && !enum_by_name(other, text) && is_equality(binding->variant))
        return 0;
    AUTO(column) *probe = column_empty(other);
    if (value_parser(other)(probe, text, PARSE_CAST) == PARSE_MALFORMED) {
        int code = value_parse_error(other, text, PARSE_MALFORMED, err);
        return type_is_number(other) ? (err->code = ERR_TYPE_MISMATCH) : code;
    }
    return bind_as(binding, index, reading_type(other, text), err);
}

// For each pair of elements, the tests for equality and for this comparison.
struct element_tests {
    const struct call *equals, *own;
};

static int test_elements(const struct invocation *in, const struct call *call, size_t index,
                         struct column **out, struct error *err) {
    AUTO(block) *pair = block_create(2, in->rows);
    for (size_t i = 0; i < 2; i++) {
        const struct column *tuple = in->arguments[i];
        const struct column *elements = (tuple->values ? tuple->values : tuple)->children[index];
        if (tuple->shape == COLUMN_DICTIONARY)
            TRY(column_gather(elements, column_codes(tuple), in->rows, &pair->columns[i], err));
        else
            pair->columns[i] =
                tuple->values ? column_constant(elements, 0, in->rows) : column_ref(elements);
    }
    return call_execute(call, (const struct column *const *)pair->columns, in->rows, out, err);
}

// Goes from the last elements to the first, each pair that differs overruling those after it.
// A NULL leaves the answer unknown, unless another pair already makes the tuples unequal.
static int execute_tuples(struct invocation *in, struct column **out, struct error *err) {
    const struct element_tests *tests = in->state;
    AUTO(column) *result = NULL;
    TRY(column_create(in->binding->result, in->rows, &result, err));
    uint8_t when_equal = accepts(in->variant, 0), *nulls = (uint8_t *)result->nulls.data;
    uint8_t *answers = memset(column_data_mut(result), when_equal, in->rows);
    for (size_t i = in->arguments[0]->type->child_count; i--;) {
        AUTO(column) *equal = NULL, *own = NULL;
        TRY(test_elements(in, tests[i].equals, i, &equal, err));
        TRY(test_elements(in, tests[i].own, i, &own, err));
        for (size_t row = 0; row < in->rows; row++) {
            if (nulls && column_is_null(equal, row)) {
                nulls[row] |= !is_equality(in->variant) || answers[row] == when_equal;
            } else if (!column_get_uint(equal, row)) {
                answers[row] = column_get_uint(own, row);
                if (nulls) nulls[row] = 0;
            }
        }
    }
    *out = MOVE(result);
    return 0;
}

static int bind_tuples(struct binding *binding, struct error *err) {
    size_t count = binding->types[0]->child_count;
    if (binding->types[1]->child_count != count)
        return bind_refuse(binding, 1, "a tuple of the same size", err);
    struct element_tests *tests = ARENA_ARRAY(binding->arena, struct element_tests, count);
    for (size_t i = 0; i < count; i++) {
        struct argument pair[2];
        for (size_t side = 0; side < 2; side++) {
            const struct column *constant = binding->constants[side];
            pair[side] = (struct argument){binding->types[side]->children[i],
                                           constant ? constant->children[i] : NULL};
        }
        const struct call *call = &binding->call;
        TRY(function_bind(call->function, pair, 2, call->context, binding->arena, &tests[i].own,
                          err));
        tests[i].equals = tests[i].own;
        if (binding->variant != EQUAL)
            TRY(function_bind(function_find("equals"), pair, 2, call->context, binding->arena,
                              &tests[i].equals, err));
        if (tests[i].own->type->nullable) binding->result = type_nullable(binding->result);
    }
    binding->call.state = tests;
    binding->execute = execute_tuples;
    return 0;
}

static int compare_wide_and_float(struct invocation *in, size_t row, struct column *out,
                                  UNUSED struct error *err) {
    bool is_swapped = type_is_float(in->arguments[0]->type);
    double real = column_get_float(in->arguments[!is_swapped], row);
    if (isnan(real)) return column_push_uint(out, !!(in->variant & UNORDERED)), 0;
    AUTO_WIDE(whole);
    column_get_wide(in->arguments[is_swapped], row, whole);
    int order = mpz_cmp_d(whole, real);
    column_push_uint(out, accepts(in->variant, is_swapped ? -order : order));
    return 0;
}

// Decimals of one scale compare as the integers that hold them.
static int align_decimals(struct binding *binding, struct error *err) {
    const struct type **types = binding->types;
    for (size_t i = 0; i < 2; i++)
        if (type_is_decimal(types[1 - i]) && type_is_numeric(types[i]) && !type_is_float(types[i]))
            TRY(narrow_constant(binding, i, err));
    bool as_integers = types[0]->kind == types[1]->kind && types[0]->scale == types[1]->scale &&
                       type_holds_number(types[0]) && type_holds_number(types[1]);
    return as_integers ? 0 : bind_decimals(binding, DECIMAL_COMPARE, err);
}

static int bind_comparison(struct binding *binding, struct error *err) {
    for (size_t i = 0; i < 2; i++) TRY(read_constant(binding, i, err));
    for (size_t i = 0; i < 2; i++)
        if (binding->types[i]->is_wide_integer && type_is_float(binding->types[1 - i]))
            return binding->each_row = compare_wide_and_float, 0;
    TRY(align_decimals(binding, err));
    if (binding->execute) return 0;
    const struct type *left = binding->types[0], *right = binding->types[1], *common = NULL;
    if (type_holds_number(left) && type_holds_number(right)) return bind_numbers(binding, err);
    // Deeper tuples are compared whole, since each level would double the work.
    if (left->kind == TYPE_TUPLE && right->kind == TYPE_TUPLE && left->depth <= 3)
        return bind_tuples(binding, err);
    if (!type_is_string(left) || !type_is_string(right)) TRY(bind_common(binding, 0, &common, err));
    if (type_is_string(binding->types[0]))
        binding->execute = execute_strings;
    else
        binding->each_row = compare_row;
    return 0;
}

#define COMPARISON(id, accepted)                                                                   \
    FUNCTION(id, "xx", .returns = "UInt8", .variant = accepted, .bind = bind_comparison)
COMPARISON(equals, EQUAL);
COMPARISON(notEquals, DIFFERENT);
COMPARISON(less, LESS);
COMPARISON(greater, GREATER);
COMPARISON(lessOrEquals, LESS | EQUAL);
COMPARISON(greaterOrEquals, GREATER | EQUAL);
