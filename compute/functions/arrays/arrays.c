// Functions that make arrays out of arrays.
#include "compute/functions/arrays/arrays.h"

#include <stdlib.h>

enum { MOST_RANGE_ELEMENTS = 500000000 };

#define ARRAY_FUNCTION(id, aliases_, signature_, variant_, bind_, each_row_)                       \
    FUNCTION(id, signature_, .aliases = aliases_, .traits = TRAIT_PLAIN_TYPE, .variant = variant_, \
             .bind = bind_, .each_row = each_row_)

struct range range_within(size_t size, int64_t offset, int64_t length) {
    if (offset == 0) return (struct range){0, 0};
    __int128 start = offset > 0 ? (__int128)offset - 1 : (__int128)size + offset;
    __int128 end = length < 0            ? (__int128)size + length
                   : length == INT64_MAX ? (__int128)size
                                         : start + length;
    start = MIN(MAX(start, 0), (__int128)size);
    end = MIN(MAX(end, start), (__int128)size);
    return (struct range){start, end - start};
}

int check_same_size(const struct invocation *in, struct elements a, struct elements b,
                    struct error *err) {
    if (a.count == b.count) return 0;
    return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH, "The arrays passed to %s differ in size",
                invoked_name(in));
}

static int push_elements(struct column *out, struct elements array, struct error *err) {
    return column_append(out->children[0], array.column, array.first, array.count, err);
}

enum { SLICE_BY_ARGUMENTS, WITHOUT_FIRST, WITHOUT_LAST };

static int slice_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    struct range range =
        range_within(array.count, arg_int(in, 1, row, in->variant == WITHOUT_FIRST ? 2 : 1),
                     arg_int(in, 2, row, in->variant == WITHOUT_LAST ? -1 : INT64_MAX));
    TRY(push_elements(out, (struct elements){array.column, array.first + range.first, range.count},
                      err));
    column_push_nested(out);
    return 0;
}

ARRAY_FUNCTION(arraySlice, NULL, "ai|i", SLICE_BY_ARGUMENTS, bind_like_first, slice_row);
ARRAY_FUNCTION(arrayPopFront, NULL, "a", WITHOUT_FIRST, bind_like_first, slice_row);
ARRAY_FUNCTION(arrayPopBack, NULL, "a", WITHOUT_LAST, bind_like_first, slice_row);

int array_reverse_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    for (size_t i = array.count; i--;)
        column_push_row(out->children[0], array.column, array.first + i);
    column_push_nested(out);
    return 0;
}

ARRAY_FUNCTION(arrayReverse, NULL, "a", 0, bind_like_first, array_reverse_row);

static int concat_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    for (size_t i = 0; i < in->count; i++) TRY(push_elements(out, arg_array(in, i, row), err));
    column_push_nested(out);
    return 0;
}

int bind_array_concat(struct binding *binding, struct error *err) {
    binding->each_row = concat_row;
    return bind_common(binding, 0, &binding->result, err);
}

ARRAY_FUNCTION(arrayConcat, NULL, "a*", 0, bind_array_concat, concat_row);

static int push_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    if (in->variant) column_push_row(out->children[0], in->arguments[1], row);
    TRY(push_elements(out, arg_array(in, 0, row), err));
    if (!in->variant) column_push_row(out->children[0], in->arguments[1], row);
    column_push_nested(out);
    return 0;
}

int bind_with_element(struct binding *binding, size_t index, struct error *err) {
    const struct type *pair[] = {binding->types[0]->children[0], binding->types[index]},
                      *element = NULL;
    int code = type_common(pair, 2, &element, err);
    // A search needs no common type for its result.
    if (code && !(binding->result && type_is_number(pair[0]) && type_is_number(pair[1])))
        return code;
    if (code)
        element = type_named(type_is_float(pair[0]) || type_is_float(pair[1]) ? "Nullable(Float64)"
                                                                              : "Nullable(Int128)");
    if (!binding->result) binding->result = type_array(element);
    TRY(bind_as(binding, 0, type_array(element), err));
    return bind_as(binding, index, element, err);
}

int bind_array_and_element(struct binding *binding, struct error *err) {
    if (binding->types[0]->is_map && binding->result == type_of(TYPE_UINT8))
        return bind_map_search(binding, err); // has(map, key)
    return bind_with_element(binding, 1, err);
}

#define PUSH(id, to_front)                                                                         \
    FUNCTION(id, "ax", .traits = TRAIT_PLAIN_TYPE | TRAIT_SEES_NULLS, .variant = to_front,         \
             .bind = bind_array_and_element, .each_row = push_row)
PUSH(arrayPushBack, false);
PUSH(arrayPushFront, true);

static int flatten_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    while (array.column->type->kind == TYPE_ARRAY) {
        const uint64_t *offsets = column_offsets(array.column) + array.first;
        array = (struct elements){array.column->children[0], offsets[0],
                                  offsets[array.count] - offsets[0]};
    }
    TRY(push_elements(out, array, err));
    column_push_nested(out);
    return 0;
}

static int bind_flatten(struct binding *binding, UNUSED struct error *err) {
    binding->result = binding->types[0];
    while (binding->result->children[0]->kind == TYPE_ARRAY)
        binding->result = binding->result->children[0];
    return 0;
}

ARRAY_FUNCTION(arrayFlatten, "flatten", "a", 0, bind_flatten, flatten_row);

static int range_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    __int128 start = in->count > 1 ? arg_int(in, 0, row, 0) : 0, step = arg_int(in, 2, row, 1);
    __int128 span = arg_int(in, in->count > 1, row, 0) - start;
    if (step == 0) return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "The step of range cannot be 0");
    __int128 count = MAX((span + step + (step < 0 ? 1 : -1)) / step, 0);
    if (count + out->children[0]->rows > MOST_RANGE_ELEMENTS)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND,
                    "Function range makes at most %d elements in a block", MOST_RANGE_ELEMENTS);
    TRY(column_reserve(out->children[0], count, err));
    for (__int128 i = 0; i < count; i++)
        column_push_int(out->children[0], (int64_t)(start + i * step));
    column_push_nested(out);
    return 0;
}

static int bind_range(struct binding *binding, struct error *err) {
    for (size_t i = 0; i < binding->count; i++)
        if (!type_is_integer(binding->types[i])) return bind_refuse(binding, i, "an integer", err);
    const struct type *element = NULL;
    if (type_common(binding->types, binding->count, &element, err) != 0)
        element = type_of(TYPE_INT64);
    binding->result = type_array(type_of(element->physical));
    for (size_t i = 0; i < binding->count; i++) TRY(bind_as(binding, i, type_of(TYPE_INT64), err));
    return 0;
}

FUNCTION(range, "x|xx", .flags = FUNCTION_MAY_FAIL, .bind = bind_range, .each_row = range_row);

static int enumerate_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    for (size_t i = 0; i < arg_array(in, 0, row).count; i++)
        column_push_uint(out->children[0], i + 1);
    column_push_nested(out);
    return 0;
}

FUNCTION(arrayEnumerate, "a", .returns = "Array(UInt32)", .each_row = enumerate_row);

enum { ASCENDING, DESCENDING, DISTINCT, COUNT_DISTINCT };

struct ordering {
    struct elements array;
    bool descending;
};

static bool goes_last(const struct column *column, size_t row) {
    return column_is_null(column, row) ||
           (type_is_float(column->type) && __builtin_isnan(column_get_float(column, row)));
}

// Stable. NaN and NULL come last in both directions.
static int order_elements(const void *a, const void *b, void *context) {
    const struct ordering *ordering = context;
    const struct column *column = ordering->array.column;
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    int order = column_compare(column, x, column, y);
    if (ordering->descending && !goes_last(column, x) && !goes_last(column, y)) order = -order;
    return order ? order : COMPARE(x, y);
}

static int order_positions(const void *a, const void *b) {
    return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

// Keeps the first of each run of equal elements, and no NULL.
static size_t drop_repeats(const struct column *column, size_t *positions, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count && !column_is_null(column, positions[i]); i++)
        if (!kept || column_compare(column, positions[kept - 1], column, positions[i]))
            positions[kept++] = positions[i];
    return kept;
}

static int sort_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements values = arg_array(in, 0, row), array = arg_array(in, in->count - 1, row);
    TRY(check_same_size(in, values, array, err));
    TRY(buffer_reserve(&in->scratch, array.count * sizeof(size_t), err));
    size_t *positions = (size_t *)in->scratch.data, count = array.count;
    for (size_t i = 0; i < count; i++) positions[i] = array.first + i;
    qsort_r(positions, count, sizeof *positions, order_elements,
            &(struct ordering){array, in->variant == DESCENDING});
    if (in->variant >= DISTINCT) count = drop_repeats(array.column, positions, count);
    if (in->variant == COUNT_DISTINCT) {
        bool has_null = false;
        for (size_t i = 0; i < array.count; i++)
            has_null |= column_is_null(array.column, array.first + i);
        column_push_uint(out, count + has_null);
        return 0;
    }
    if (in->variant == DISTINCT) qsort(positions, count, sizeof *positions, order_positions);
    for (size_t i = 0; i < count; i++)
        column_push_row(out->children[0], values.column, values.first + positions[i] - array.first);
    column_push_nested(out);
    return 0;
}

static int bind_distinct(struct binding *binding, UNUSED struct error *err) {
    binding->result = type_array(binding->types[0]->children[0]->bare);
    return 0;
}

ARRAY_FUNCTION(arraySort, NULL, "a", ASCENDING, bind_like_first, sort_row);
ARRAY_FUNCTION(arrayReverseSort, NULL, "a", DESCENDING, bind_like_first, sort_row);
FUNCTION(arraySortBy, "aa", .traits = TRAIT_PLAIN_TYPE | TRAIT_INTERNAL, .variant = ASCENDING,
         .bind = bind_like_first, .each_row = sort_row);
FUNCTION(arrayReverseSortBy, "aa", .traits = TRAIT_PLAIN_TYPE | TRAIT_INTERNAL,
         .variant = DESCENDING, .bind = bind_like_first, .each_row = sort_row);
FORMULA(arrayPartialSort, "ia", "arraySort(b)");
FORMULA(arrayPartialReverseSort, "ia", "arrayReverseSort(b)");
FORMULA(arrayBottomK, "ia", "arraySlice(arraySort(arrayReduce('groupArray', b)), 1, a)");
FORMULA(arrayTopK, "ia", "arraySlice(arrayReverseSort(arrayReduce('groupArray', b)), 1, a)");
ARRAY_FUNCTION(mapSort, NULL, "m", ASCENDING, bind_like_first, sort_row);
ARRAY_FUNCTION(mapReverseSort, NULL, "m", DESCENDING, bind_like_first, sort_row);
ARRAY_FUNCTION(arrayDistinct, NULL, "a", DISTINCT, bind_distinct, sort_row);
FUNCTION(arrayUniq, "a*", .returns = "UInt32", .variant = COUNT_DISTINCT, .bind = bind_zipped,
         .each_row = sort_row);
