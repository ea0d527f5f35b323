// The mean of the arguments that are not NULL, in their common type. It is rounded towards zero.
#include "compute/column/decimals.h"
#include "compute/functions/definition.h"

static int128 units_of(const struct column *column, size_t row) {
    if (type_is_decimal(column->type)) return column_get_decimal(column, row);
    return type_is_signed(column->type) ? (int128)column_get_int(column, row)
                                        : (int128)column_get_uint(column, row);
}

static int midpoint_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    int128 whole = 0;
    long double real = 0;
    int count = 0;
    for (size_t i = 0; i < in->count; i++) {
        if (column_is_null(in->arguments[i], row)) continue;
        count++;
        if (type_is_float(out->type))
            real += column_get_float(in->arguments[i], row);
        else if (__builtin_add_overflow(whole, units_of(in->arguments[i], row), &whole))
            return FAIL(err, ERR_DECIMAL_OVERFLOW, "The sum of %s overflows", invoked_name(in));
    }
    if (!count)
        column_push_default(out);
    else if (type_is_float(out->type))
        column_push_float(out, (double)(real / count));
    else if (type_is_decimal(out->type))
        column_push_decimal(out, whole / count);
    else
        column_push_uint(out, (uint64_t)(whole / count));
    return 0;
}

static int bind_midpoint(struct binding *binding, struct error *err) {
    TRY(bind_common(binding, 0, &binding->result, err));
    const struct type *type = binding->result;
    binding->may_fail = type_is_decimal(type);
    if (type->kind == TYPE_NOTHING || type_is_temporal(type) ||
        (type_is_numeric(type) && !type_is_wide(type)))
        return 0;
    return bind_refuse(binding, 0, "a time, or a number that is not a wide one", err);
}

FUNCTION(midpoint, "x*", .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS, .bind = bind_midpoint,
         .each_row = midpoint_row);
FUNCTION(avg2, "xx", .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS, .bind = bind_midpoint,
         .each_row = midpoint_row);
