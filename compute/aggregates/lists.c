// The aggregates that list their values: groupArray and its kin, and groupConcat.
#include "compute/aggregates/collect.h"
#include "compute/aggregates/combinators.h"
#include "compute/aggregates/levels.h"
#include "compute/column/decimals.h"
#include "compute/column/key_table.h"
#include "compute/column/text.h"

static int bind_array(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    struct keeping keeping = {NULL, UINT64_MAX, bound->variant};
    if (keeping.choice != KEEP_FIRST && !bound->parameter_count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "%s needs the size of its result as a parameter", bound->aggregate.name);
    TRY(aggregate_count_parameter(bound, &keeping.limit, err));
    bind_keeping(bound, type_array(bound->aggregate.argument_types[0]), keeping, arena);
    return 0;
}

static int bind_uniq_array(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    struct bound_aggregate *inner = arena_copy(arena, bound, sizeof *bound);
    TRY(bind_array(inner, arena, err));
    wrap_distinct(bound, &inner->aggregate);
    return 0;
}

#define LIST(id, bind_, ...)                                                                       \
    AGGREGATE_FUNCTION(id, 1, 1, .most_parameters = 1, .never_null = true, .bind = bind_,          \
                       __VA_ARGS__)
LIST(groupArray, bind_array, .aliases = "array_agg");
LIST(groupArrayLast, bind_array, .variant = KEEP_LAST);
LIST(groupArraySample, bind_array, .variant = KEEP_SAMPLE);
LIST(groupUniqArray, bind_uniq_array);

// The window is all rows without a parameter. An average divides by its size, even at the start.
static int finish_moving(const struct aggregate *self, const struct block *rows, struct column *out,
                         UNUSED struct error *err) {
    uint64_t window = *(const uint64_t *)keeping_of(self)->own, whole = 0;
    if (!window) window = rows->rows;
    const struct column *values = rows->columns[0];
    double real = 0;
    for (size_t i = 0; i < rows->rows; i++) {
        whole +=
            column_get_uint(values, i) - (i >= window ? column_get_uint(values, i - window) : 0);
        real +=
            column_get_float(values, i) - (i >= window ? column_get_float(values, i - window) : 0);
        if (type_is_float(out->children[0]->type))
            column_push_float(out->children[0],
                              bound_of(self)->variant ? real / (double)window : real);
        else
            column_push_uint(out->children[0], whole);
    }
    column_push_nested(out);
    return 0;
}

static int finish_moving_decimals(const struct aggregate *self, const struct block *rows,
                                  struct column *out, struct error *err) {
    uint64_t window = *(const uint64_t *)keeping_of(self)->own;
    if (!window) window = rows->rows;
    int128 sum = 0;
    for (size_t i = 0; i < rows->rows; i++) {
        int128 leaving = i >= window ? column_get_decimal(rows->columns[0], i - window) : 0;
        if (__builtin_sub_overflow(sum, leaving, &sum) ||
            __builtin_add_overflow(sum, column_get_decimal(rows->columns[0], i), &sum) ||
            !decimal_fits(sum, sizeof sum))
            return FAIL(err, ERR_DECIMAL_OVERFLOW, "A sum of %s does not fit in its Decimal",
                        self->name);
        column_push_decimal(out->children[0], bound_of(self)->variant ? sum / window : sum);
    }
    column_push_nested(out);
    return 0;
}

static int bind_moving(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    const struct type *type = bound->aggregate.argument_types[0];
    if (type_is_wide(type)) return bind_as_float(bound, bind_moving, arena, err);
    uint64_t *window = ARENA_ARRAY(arena, uint64_t, 1);
    rows_fn *finish = type_is_decimal(type) ? finish_moving_decimals : finish_moving;
    type = type_is_decimal(type) ? type_decimal(decimal_digits(sizeof(int128)), type->scale)
           : bound->variant || type_is_float(type) ? type_of(TYPE_FLOAT64)
                                                   : type_integer(8, type_is_signed(type));
    bind_keeping(bound, type_array(type), (struct keeping){finish, UINT64_MAX, .own = window},
                 arena);
    return aggregate_count_parameter(bound, window, err);
}

LIST(groupArrayMovingSum, bind_moving, .numeric = true, .takes_decimals = true);
LIST(groupArrayMovingAvg, bind_moving, .numeric = true, .takes_decimals = true, .variant = true);

enum { LONGEST_ARRAY = 0xffffff };

struct insertion {
    struct column *filler; // one row
    uint64_t size;         // 0 if the positions decide
};

// Of the values for one position, the first counts.
static int finish_insertion(const struct aggregate *self, const struct block *rows,
                            struct column *out, struct error *err) {
    const struct insertion *insertion = keeping_of(self)->own;
    uint64_t size = insertion->size;
    for (size_t i = 0; !insertion->size && i < rows->rows; i++)
        size = MAX(size, MIN(column_get_uint(rows->columns[1], i), (uint64_t)LONGEST_ARRAY) + 1);
    if (size > LONGEST_ARRAY)
        return FAIL(err, ERR_TOO_LARGE_ARRAY_SIZE, "%s gives fewer than 2^24 values", self->name);
    AUTO_DATA size_t *sources = NULL; // a row's number plus one
    TRY(data_zeroed(&sources, (size + 1) * sizeof *sources, err));
    for (size_t i = rows->rows; i--;)
        sources[MIN(column_get_uint(rows->columns[1], i), size)] = i + 1;
    for (size_t i = 0; i < size; i++)
        TRY(column_append(out->children[0], sources[i] ? rows->columns[0] : insertion->filler,
                          sources[i] ? sources[i] - 1 : 0, 1, err));
    column_push_nested(out);
    return 0;
}

static void release_column(void *column) { column_unref(column); }

static int bind_insertion(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    const struct type *const *types = bound->aggregate.argument_types;
    if (!type_is_integer(types[1]) || type_is_signed(types[1]))
        return aggregate_refuse(bound, 1, "an unsigned integer", err);
    struct insertion *insertion = ARENA_NEW(arena, insertion);
    if (bound->parameter_count)
        TRY(column_cast(bound->parameters[0], types[0], CAST_PLAIN, &insertion->filler, err));
    else
        insertion->filler = column_defaults(types[0], 1);
    arena_defer(arena, release_column, insertion->filler);
    bind_keeping(bound, type_array(types[0]),
                 (struct keeping){finish_insertion, UINT64_MAX, .own = insertion}, arena);
    return aggregate_count_at(bound, 1, &insertion->size, err);
}

AGGREGATE_FUNCTION(groupArrayInsertAt, 2, 2, .most_parameters = 2, .bind = bind_insertion);

static int finish_intersection(UNUSED const struct aggregate *self, const struct block *rows,
                               struct column *out, struct error *err) {
    const struct column *arrays = rows->columns[0];
    const uint64_t *offsets = column_offsets(arrays);
    size_t total = offsets[rows->rows];
    AUTO(key_table) *table = key_table_create(arrays->type->children, 1);
    AUTO_DATA uint32_t *ids = NULL, *counts = NULL;
    TRY(data_resize(&ids, (total + 1) * sizeof *ids, err));
    TRY(data_zeroed(&counts, (total + 1) * sizeof *counts, err));
    TRY(key_table_insert(table, arrays->children, total, ids, err));
    for (size_t row = 0; row < rows->rows; row++)
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++)
            if (counts[ids[i]] == row && ++counts[ids[i]] == rows->rows)
                column_push_row(out->children[0], arrays->children[0], i);
    column_push_nested(out);
    return 0;
}

static int bind_intersection(struct bound_aggregate *bound, struct arena *arena,
                             struct error *err) {
    const struct type *type = bound->aggregate.argument_types[0];
    bind_keeping(bound, type, (struct keeping){finish_intersection, UINT64_MAX}, arena);
    return type->kind == TYPE_ARRAY ? 0 : aggregate_refuse(bound, 0, "an array", err);
}

AGGREGATE_FUNCTION(groupArrayIntersect, 1, 1, .bind = bind_intersection);

// The separator is the second argument, or else the parameter.
static int finish_concat(const struct aggregate *self, const struct block *rows, struct column *out,
                         struct error *err) {
    size_t start = out->data.size;
    bool is_padded = self->argument_types[0]->kind == TYPE_FIXED_STRING;
    for (size_t i = 0; i < rows->rows; i++) {
        struct slice separator = rows->count > 1 ? column_bytes_at(rows->columns[1], i)
                                                 : slice_of(keeping_of(self)->own);
        TRY(buffer_reserve(&out->data, separator.size, err));
        if (out->data.size > start) buffer_append(&out->data, separator.data, separator.size);
        value_print_text(rows->columns[0], i, &out->data);
        while (is_padded && out->data.size > start && !out->data.data[out->data.size - 1])
            out->data.size--;
    }
    column_end_row(out);
    return 0;
}

static int bind_concat(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    struct keeping keeping = {finish_concat, UINT64_MAX, .own = ""};
    if (bound->aggregate.argument_count > 1 && !type_is_string(bound->aggregate.argument_types[1]))
        return aggregate_refuse(bound, 1, "a string", err);
    if (bound->parameter_count && !type_is_string(bound->parameters[0]->type))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The separator of %s must be a string",
                    bound->aggregate.name);
    if (bound->parameter_count)
        keeping.own = arena_text(arena, column_get_string(bound->parameters[0], 0));
    TRY(aggregate_count_at(bound, 1, &keeping.limit, err));
    bind_keeping(bound, type_of(TYPE_STRING), keeping, arena);
    return 0;
}

AGGREGATE_FUNCTION(groupConcat, 1, 2, .aliases = "group_concat,string_agg", .most_parameters = 2,
                   .bind = bind_concat);
