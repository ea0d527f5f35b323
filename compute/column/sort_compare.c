// The order of two rows, which the ranks of sort.c have to agree with.
#include <math.h>

#include "compute/column/sort.h"

enum value_class { ORDINARY, NOT_A_NUMBER, NULL_VALUE };

static enum value_class class_of(const struct column *column, size_t row) {
    if (column->type->nullable && column_is_null(column, row)) return NULL_VALUE;
    return type_is_float(column->type) && isnan(column_get_float(column, row)) ? NOT_A_NUMBER
                                                                               : ORDINARY;
}

// As `column_compare`, but with NULL below NaN, and NaN below the numbers, at any depth.
static int compare_nulls_least(const struct column *a, size_t a_row, const struct column *b,
                               size_t b_row) {
    enum value_class a_class = class_of(a, a_row), b_class = class_of(b, b_row);
    if (a_class || b_class) return COMPARE(b_class, a_class);
    if (!type_is_nested(a->type)) return column_compare(a, a_row, b, b_row);
    a = column_resolve(a, &a_row);
    b = column_resolve(b, &b_row);
    int order = 0;
    if (a->type->kind == TYPE_TUPLE) {
        for (size_t i = 0; i < a->type->child_count && !order; i++)
            order = compare_nulls_least(a->children[i], a_row, b->children[i], b_row);
        return order;
    }
    const uint64_t *left = column_offsets(a) + a_row, *right = column_offsets(b) + b_row;
    size_t a_size = left[1] - left[0], b_size = right[1] - right[0];
    for (size_t i = 0; i < MIN(a_size, b_size) && !order; i++)
        order = compare_nulls_least(a->children[0], left[0] + i, b->children[0], right[0] + i);
    return order ? order : COMPARE(a_size, b_size);
}

int sort_compare(struct sort_order order, const struct block *a, size_t a_row,
                 const struct block *b, size_t b_row) {
    for (const struct sort_key *key = order.keys; key < order.keys + order.count; key++) {
        int result = (key->descending == key->nulls_first ? column_compare : compare_nulls_least)(
            a->columns[key->column], a_row, b->columns[key->column], b_row);
        if (result) return key->descending ? -result : result;
    }
    return 0;
}
