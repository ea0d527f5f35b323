// Functions that go along an array: running sums, differences, runs and repeats.
#include "compute/column/decimals.h"
#include "compute/functions/arrays/arrays.h"

enum { CUMULATIVE, NON_NEGATIVE, DIFFERENCE, PRODUCT };

static int float_series_row(struct invocation *in, size_t row, struct column *out,
                            UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    const double *values = (const double *)column_data(array.column) + array.first;
    double result = in->variant == PRODUCT && array.count;
    for (size_t i = 0; i < array.count; i++) {
        result = in->variant == PRODUCT      ? result * values[i]
                 : in->variant == DIFFERENCE ? (i ? values[i] - values[i - 1] : 0)
                                             : result + values[i];
        if (in->variant == NON_NEGATIVE && result < 0) result = 0;
        if (in->variant != PRODUCT) column_push_float(out->children[0], result);
    }
    if (in->variant == PRODUCT)
        column_push_float(out, result);
    else
        column_push_nested(out);
    return 0;
}

static int integer_series_row(struct invocation *in, size_t row, struct column *out,
                              UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    uint64_t result = 0, previous = 0;
    for (size_t i = 0; i < array.count; i++) {
        uint64_t value = column_get_uint(array.column, array.first + i);
        result = in->variant == DIFFERENCE ? (i ? value - previous : 0) : result + value;
        if (in->variant == NON_NEGATIVE && type_is_signed(array.column->type) &&
            (int64_t)result < 0)
            result = 0;
        column_push_uint(out->children[0], result);
        previous = value;
    }
    column_push_nested(out);
    return 0;
}

static int decimal_series_row(struct invocation *in, size_t row, struct column *out,
                              struct error *err) {
    struct elements array = arg_array(in, 0, row);
    int128 result = 0;
    for (size_t i = array.first; i < array.first + array.count; i++) {
        int128 value = column_get_decimal(array.column, i);
        bool overflows =
            in->variant == DIFFERENCE
                ? i > array.first && __builtin_sub_overflow(
                                         value, column_get_decimal(array.column, i - 1), &result)
                : __builtin_add_overflow(result, value, &result);
        if (overflows || !decimal_fits(result, out->children[0]->type->width))
            return FAIL(err, ERR_DECIMAL_OVERFLOW, "A result of %s does not fit in its Decimal",
                        invoked_name(in));
        if (in->variant == NON_NEGATIVE && result < 0) result = 0;
        column_push_decimal(out->children[0], result);
    }
    column_push_nested(out);
    return 0;
}

static int bind_series(struct binding *binding, struct error *err) {
    const struct type *element = binding->types[0]->children[0];
    bool subtracts = binding->variant == DIFFERENCE;
    if (element->nullable ||
        !(type_is_numeric(element) || (subtracts && type_is_temporal(element))))
        return bind_refuse(binding, 0, "an array of numbers", err);
    if (type_is_decimal(element) && !type_is_wide(element) && binding->variant != PRODUCT) {
        binding->result = type_array(
            subtracts ? element : type_decimal(decimal_digits(sizeof(int128)), element->scale));
        binding->each_row = decimal_series_row;
        binding->may_fail = true;
        return 0;
    }
    if (type_is_float(element) || type_is_decimal(element) || element->scale ||
        binding->variant == PRODUCT) {
        const struct type *floats = type_array(type_of(TYPE_FLOAT64));
        binding->result = binding->variant == PRODUCT ? floats->children[0] : floats;
        binding->each_row = float_series_row;
        return bind_as(binding, 0, floats, err);
    }
    binding->result = type_array(
        type_integer(subtracts ? 2 * element->width : 8, subtracts || type_is_signed(element)));
    binding->each_row = integer_series_row;
    return 0;
}

#define SERIES(id, variant_) FUNCTION(id, "a", .variant = variant_, .bind = bind_series)
SERIES(arrayCumSum, CUMULATIVE);
SERIES(arrayCumSumNonNegative, NON_NEGATIVE);
SERIES(arrayDifference, DIFFERENCE);
SERIES(arrayProduct, PRODUCT);

static int compact_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row), keys = arg_array(in, in->count - 1, row);
    TRY(check_same_size(in, array, keys, err));
    for (size_t i = 0; i < array.count; i++)
        if (!i || column_compare(keys.column, keys.first + i - 1, keys.column, keys.first + i))
            column_push_row(out->children[0], array.column, array.first + i);
    column_push_nested(out);
    return 0;
}

FUNCTION(arrayCompact, "a", .bind = bind_like_first, .each_row = compact_row);
FUNCTION(arrayCompactBy, "aa", .traits = TRAIT_INTERNAL, .bind = bind_like_first,
         .each_row = compact_row);

int execute_zip(struct invocation *in, struct column **out, struct error *err) {
    AUTO(block) *arrays = block_create(in->count, in->rows);
    for (size_t i = 0; i < in->count; i++)
        TRY(column_flatten(in->arguments[i], &arrays->columns[i], err));
    return column_zip(in->binding->result, arrays->columns, out, err);
}

static int bind_zip(struct binding *binding, UNUSED struct error *err) {
    const struct type **elements = ARENA_ARRAY(binding->arena, const struct type *, binding->count);
    for (size_t i = 0; i < binding->count; i++) elements[i] = binding->types[i]->children[0];
    binding->result = type_array(type_tuple(elements, binding->count));
    return 0;
}

FUNCTION(arrayZip, "a*", .bind = bind_zip, .execute = execute_zip);

int bind_zipped(struct binding *binding, struct error *err) {
    return binding->count == 1 ? 0
                               : bind_to_formula(binding,
                                                 arena_printf(binding->arena, "%s(arrayZip(*))",
                                                              binding->call.function->name),
                                                 err);
}

static int unaligned_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    size_t longest = 0;
    for (size_t i = 0; i < in->count; i++) longest = MAX(longest, arg_array(in, i, row).count);
    for (size_t place = 0; place < longest; place++) {
        for (size_t i = 0; i < in->count; i++) {
            struct elements array = arg_array(in, i, row);
            if (place < array.count)
                column_push_row(out->children[0]->children[i], array.column, array.first + place);
            else
                column_push_default(out->children[0]->children[i]);
        }
        column_push_nested(out->children[0]);
        if (check_is_due(place)) TRY(tracker_check(err));
    }
    column_push_nested(out);
    return 0;
}

static int bind_unaligned(struct binding *binding, struct error *err) {
    for (size_t i = 0; i < binding->count; i++)
        TRY(bind_as(binding, i, type_array(type_nullable(binding->types[i]->children[0])), err));
    return bind_zip(binding, err);
}

FUNCTION(arrayZipUnaligned, "a*", .bind = bind_unaligned, .each_row = unaligned_row);

// `count` times a row of `value`, or the default if that is NULL.
static int push_repeated(struct column *out, const struct column *value, size_t row, uint64_t count,
                         struct error *err) {
    if (count > 1000000000)
        return FAIL(err, ERR_TOO_LARGE_ARRAY_SIZE, "An array cannot be given %lu more elements",
                    count);
    AUTO(column) *repeated =
        value ? column_constant(value, row, count) : column_defaults(out->type, count);
    return column_append(out, repeated, 0, count, err);
}

// A negative size changes the array at its front.
static int resize_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    int64_t signed_size = arg_int(in, 1, row, 0);
    uint64_t size = signed_size < 0 ? -(uint64_t)signed_size : (uint64_t)signed_size,
             kept = MIN(size, array.count);
    const struct column *filler = in->count > 2 ? in->arguments[2] : NULL;
    if (signed_size < 0) TRY(push_repeated(out->children[0], filler, row, size - kept, err));
    TRY(column_append(out->children[0], array.column,
                      array.first + (signed_size < 0 ? array.count - kept : 0), kept, err));
    if (signed_size > 0) TRY(push_repeated(out->children[0], filler, row, size - kept, err));
    column_push_nested(out);
    return 0;
}

static int bind_resize(struct binding *binding, struct error *err) {
    binding->result = binding->count > 2 ? NULL : binding->types[0];
    return binding->result ? 0 : bind_with_element(binding, 2, err);
}

FUNCTION(arrayResize, "ai|x", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .bind = bind_resize,
         .each_row = resize_row);

static int constant_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    TRY(push_repeated(out->children[0], in->arguments[1], row, arg_int(in, 0, row, 0), err));
    column_push_nested(out);
    return 0;
}

static int bind_with_constant(struct binding *binding, UNUSED struct error *err) {
    binding->result = type_array(binding->types[1]);
    return 0;
}

FUNCTION(arrayWithConstant, "ix", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,
         .bind = bind_with_constant, .each_row = constant_row);
FORMULA(emptyArrayToSingle, "a", "arrayResize(a, greatest(length(a), 1))");

enum { RIGHTWARD = 1, SHIFTS = 2 };

static int move_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    __int128 size = array.count, left = in->variant & RIGHTWARD ? -(__int128)arg_int(in, 1, row, 0)
                                                                : arg_int(in, 1, row, 0);
    struct column *elements = out->children[0];
    if (in->variant & SHIFTS) {
        size_t lost = MIN(left < 0 ? -left : left, size);
        const struct column *filler = in->count > 2 ? in->arguments[2] : NULL;
        if (left < 0) TRY(push_repeated(elements, filler, row, lost, err));
        TRY(column_append(elements, array.column, array.first + (left < 0 ? 0 : lost),
                          array.count - lost, err));
        if (left > 0) TRY(push_repeated(elements, filler, row, lost, err));
    } else if (size) {
        size_t start = (left % size + size) % size;
        TRY(column_append(elements, array.column, array.first + start, array.count - start, err));
        TRY(column_append(elements, array.column, array.first, start, err));
    }
    column_push_nested(out);
    return 0;
}

#define MOVEMENT(id, signature, variant_)                                                          \
    FUNCTION(id, signature, .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = variant_,    \
             .bind = bind_resize, .each_row = move_row)
MOVEMENT(arrayRotateLeft, "ai", 0);
MOVEMENT(arrayRotateRight, "ai", RIGHTWARD);
MOVEMENT(arrayShiftLeft, "ai|x", SHIFTS);
MOVEMENT(arrayShiftRight, "ai|x", SHIFTS | RIGHTWARD);
