// Aggregates that put their rows in order: ranks, intervals and rises.
#include <math.h>

#include "compute/aggregates/collect.h"
#include "compute/aggregates/distributions.h"
#include "compute/aggregates/keyed.h"

// Ranks count from 1, and equal values share their mean. `ties` gets the sum of t^3 - t over the
// runs of t equal values.
static int ranks_of(const struct column *values, double **ranks, double *ties, struct error *err) {
    AUTO_DATA uint32_t *order = NULL;
    TRY(keyed_order(values, false, &order, err));
    TRY(data_zeroed(ranks, (values->rows + 1) * sizeof **ranks, err));
    for (size_t first = 0, end = 0; first < values->rows; first = end) {
        while (end < values->rows && !column_compare(values, order[first], values, order[end]))
            end++;
        for (size_t i = first; i < end; i++) (*ranks)[order[i]] = (double)(first + end + 1) / 2;
        *ties += pow((double)(end - first), 3) - (double)(end - first);
    }
    return 0;
}

static int finish_spearman(UNUSED const struct aggregate *self, const struct block *rows,
                           struct column *out, struct error *err) {
    AUTO_DATA double *x = NULL, *y = NULL;
    double n = (double)rows->rows, squares = 0, ties = 0;
    TRY(ranks_of(rows->columns[0], &x, &ties, err));
    TRY(ranks_of(rows->columns[1], &y, &ties, err));
    for (size_t i = 0; i < rows->rows; i++) squares += (x[i] - y[i]) * (x[i] - y[i]);
    column_push_float(out, 1 - 6 * squares / (n * (n * n - 1)));
    return 0;
}

// Two-sided, with the correction for continuity.
static int finish_mann_whitney(const struct aggregate *self, const struct block *rows,
                               struct column *out, struct error *err) {
    AUTO_DATA double *ranks = NULL;
    double n = (double)rows->rows, first = 0, rank_sum = 0, ties = 0;
    TRY(ranks_of(rows->columns[0], &ranks, &ties, err));
    for (size_t i = 0; i < rows->rows; i++)
        if (column_get_float(rows->columns[1], i) == 0) first++, rank_sum += ranks[i];
    double pairs = first * (n - first), u = rank_sum - first * (first + 1) / 2;
    if (pairs == 0)
        return FAIL(err, ERR_BAD_ARGUMENTS, "%s needs rows of both samples", self->name);
    double deviation = sqrt((1 - ties / (n * n * n - n)) * pairs * (n + 1) / 12);
    column_push_float(out->children[0], u);
    column_push_float(out->children[1],
                      2 * normal_tail(fabs(fabs(u - pairs / 2) - 0.5) / deviation));
    column_push_nested(out);
    return 0;
}

// `end` is `start`, or later.
static void add_length(const struct column *ends, size_t start, size_t end, uint64_t *whole,
                       double *real) {
    *whole += column_get_uint(ends, end) - column_get_uint(ends, start);
    *real += column_get_float(ends, end) - column_get_float(ends, start);
}

static void push_length(struct column *out, uint64_t whole, double real) {
    type_is_float(out->type) ? column_push_float(out, real) : column_push_uint(out, whole);
}

enum { COVERED, MOST_OPEN, MOST_OPEN_AT };

// Goes through the intervals' ends and starts in order. At one place, ends come first.
static int finish_intervals(const struct aggregate *self, const struct block *rows,
                            struct column *out, struct error *err) {
    AUTO(column) *points = column_empty(rows->columns[0]->type);
    AUTO_DATA uint32_t *order = NULL;
    int variant = bound_of(self)->variant;
    for (size_t side = 2; side--;)
        for (size_t i = 0; i < rows->rows; i++) {
            bool is_reversed =
                variant == COVERED && column_compare(rows->columns[0], i, rows->columns[1], i) > 0;
            column_push_row(points, rows->columns[side ^ is_reversed], i);
        }
    TRY(keyed_order(points, false, &order, err));
    int64_t open = 0, most = 0, place = -1;
    uint64_t whole = 0;
    double real = 0;
    for (size_t i = 0; i < points->rows; i++) {
        if (open > 0) add_length(points, order[i - 1], order[i], &whole, &real);
        open += order[i] < rows->rows ? -1 : 1;
        if (open > most) most = open, place = order[i];
    }
    if (variant == MOST_OPEN_AT && place >= 0)
        column_push_row(out, points, place);
    else
        variant == COVERED ? push_length(out, whole, real) : push_length(out, most, 0);
    return 0;
}

// Adds up the rises from each value to the next, in the order of the times if there are any.
static int finish_rises(UNUSED const struct aggregate *self, const struct block *rows,
                        struct column *out, struct error *err) {
    AUTO_DATA uint32_t *order = NULL;
    if (rows->count > 1) TRY(keyed_order(rows->columns[1], false, &order, err));
    uint64_t whole = 0;
    double real = 0;
    for (size_t i = 1; i < rows->rows; i++) {
        size_t before = order ? order[i - 1] : i - 1, after = order ? order[i] : i;
        if (column_compare(rows->columns[0], before, rows->columns[0], after) < 0)
            add_length(rows->columns[0], before, after, &whole, &real);
    }
    push_length(out, whole, real);
    return 0;
}

struct method {
    rows_fn *finish;
    const char *type; // NULL for that of the first argument
};

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    const struct method *method = bound->own;
    const struct type *const *types = bound->aggregate.argument_types;
    for (size_t i = 0; i < bound->aggregate.argument_count; i++)
        if (!type_holds_number(types[i]))
            return aggregate_refuse(bound, i, "a number or a time", err);
    const struct type *type = method->type ? type_named(method->type) : types[0];
    if (method->finish == finish_intervals) {
        if (types[1]->kind != types[0]->kind || types[1]->scale != types[0]->scale)
            return aggregate_refuse(bound, 1, "the type of the first", err);
        if (bound->variant == COVERED && type_is_float(types[0])) type = type_of(TYPE_FLOAT64);
    }
    bind_keeping(bound, type, (struct keeping){method->finish, UINT64_MAX}, arena);
    return 0;
}

#define ORDERED(id, arguments, finish, type, ...)                                                  \
    AGGREGATE_FUNCTION(id, arguments, arguments, .data = &(const struct method){finish, type},     \
                       .bind = bind, __VA_ARGS__)
ORDERED(rankCorr, 2, finish_spearman, "Float64", .numeric = true);
ORDERED(mannWhitneyUTest, 2, finish_mann_whitney, "Tuple(u_statistic Float64, p_value Float64)",
        .numeric = true);
ORDERED(intervalLengthSum, 2, finish_intervals, "UInt64", .never_null = true, .variant = COVERED);
ORDERED(maxIntersections, 2, finish_intervals, "UInt64", .variant = MOST_OPEN);
ORDERED(maxIntersectionsPosition, 2, finish_intervals, NULL, .variant = MOST_OPEN_AT);
ORDERED(deltaSum, 1, finish_rises, NULL, .never_null = true, .numeric = true);
ORDERED(deltaSumTimestamp, 2, finish_rises, NULL, .never_null = true);
