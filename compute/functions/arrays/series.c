// Functions that go along an array: running sums, differences, runs and repeats.
#include "compute/column/key_table.h"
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

static int bind_series(struct binding *binding, struct error *err) {
    const struct type *element = binding->types[0]->children[0];
    bool subtracts = binding->variant == DIFFERENCE;
    if (element->nullable ||
        !(type_is_numeric(element) || (subtracts && type_is_temporal(element))))
        return bind_refuse(binding, 0, "an array of numbers", err);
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
FUNCTION(arrayCompactBy, "aa", .bind = bind_like_first, .each_row = compact_row);

// The elements of a block's arrays, numbered so that equal ones have equal numbers.
struct numbering {
    struct block *arrays;
    uint32_t **ids;   // for each argument
    uint32_t *counts; // for each number: zero between rows
};

static void numbering_cleanup(struct numbering *numbering) {
    for (size_t i = 0; numbering->arrays && i < numbering->arrays->count; i++)
        data_free(numbering->ids[i]);
    mem_free(numbering->ids);
    data_free(numbering->counts);
    block_destroy(numbering->arrays);
}

static int numbering_init(struct numbering *out, const struct invocation *in, struct error *err) {
    AUTO(key_table) *table = key_table_create(in->arguments[0]->type->children, 1);
    out->arrays = block_create(in->count, in->rows);
    out->ids = mem_alloc(in->count * sizeof *out->ids);
    for (size_t i = 0; i < in->count; i++) {
        TRY(column_flatten(in->arguments[i], &out->arrays->columns[i], err));
        struct column *const *elements = out->arrays->columns[i]->children;
        TRY(data_resize(&out->ids[i], ((*elements)->rows + 1) * sizeof **out->ids, err));
        TRY(key_table_insert(table, elements, (*elements)->rows, out->ids[i], err));
    }
    return data_zeroed(&out->counts, (key_table_count(table) + 1) * sizeof *out->counts, err);
}

enum { OCCURRENCE, DENSE, INTERSECTION };

// An element's count becomes the number of arrays in a row, from the first, that have it.
static void count_arrays(const struct numbering *numbering, size_t row) {
    for (size_t array = 0; array < numbering->arrays->count; array++) {
        const uint64_t *range = column_offsets(numbering->arrays->columns[array]) + row;
        for (size_t i = range[0]; i < range[1]; i++) {
            uint32_t *count = &numbering->counts[numbering->ids[array][i]];
            *count += *count == array;
        }
    }
}

static int execute_numbered(struct invocation *in, struct column **out, struct error *err) {
    AUTO(numbering) numbering = {0};
    TRY(numbering_init(&numbering, in, err));
    const struct column *first = numbering.arrays->columns[0];
    struct column *elements = (*out = column_empty(in->binding->result))->children[0];
    for (size_t row = 0; row < in->rows; row++) {
        const uint64_t *range = column_offsets(first) + row;
        if (in->variant == INTERSECTION) count_arrays(&numbering, row);
        for (size_t i = range[0], different = 0; i < range[1]; i++) {
            uint32_t *count = &numbering.counts[numbering.ids[0][i]];
            if (in->variant == OCCURRENCE)
                column_push_uint(elements, ++*count);
            else if (in->variant == DENSE)
                column_push_uint(elements, *count ? *count : (*count = ++different));
            else if (*count == in->count && ++*count)
                column_push_row(elements, first->children[0], i);
        }
        for (size_t i = range[0]; i < range[1]; i++) numbering.counts[numbering.ids[0][i]] = 0;
        column_push_nested(*out);
    }
    return 0;
}

static int bind_intersect(struct binding *binding, struct error *err) {
    return bind_common(binding, 0, &binding->result, err);
}

FUNCTION(arrayEnumerateUniq, "a", .returns = "Array(UInt32)", .variant = OCCURRENCE,
         .execute = execute_numbered);
FUNCTION(arrayEnumerateDense, "a", .returns = "Array(UInt32)", .variant = DENSE,
         .execute = execute_numbered);
FUNCTION(arrayIntersect, "a*", .variant = INTERSECTION, .bind = bind_intersect,
         .execute = execute_numbered);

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
