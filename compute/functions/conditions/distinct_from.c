// IS [NOT] DISTINCT FROM: equality under which NULL is a value like any other.
#include "compute/functions/definition.h"

enum { SAME, DIFFERENT };

static int compare_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    bool is_same = !column_compare(in->arguments[0], row, in->arguments[1], row);
    column_push_uint(out, is_same == (in->variant == SAME));
    return 0;
}

static int bind(struct binding *binding, struct error *err) {
    if (type_is_nested(binding->types[0]) && type_is_nested(binding->types[1])) {
        // `=` would give NULL for two tuples with NULL in the same place.
        binding->execute = NULL;
        binding->each_row = compare_row;
        return bind_common(binding, 0, &(const struct type *){NULL}, err);
    }
    return bind_helper(binding, "equals", 0, 1, (const struct call **)&binding->call.state, err);
}

static int execute(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *equal = NULL;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(call_execute(in->state, in->arguments, in->rows, &equal, err));
    TRY(data_resize(&rows, in->rows * sizeof *rows, err));
    TRY(column_create(type_of(TYPE_UINT8), in->rows, out, err));
    uint8_t *verdicts = column_data_mut(*out);
    for (size_t row = 0; row < in->rows; row++)
        verdicts[row] = (column_is_null(in->arguments[0], row) &&
                         column_is_null(in->arguments[1], row)) == (in->variant == SAME);
    for (size_t i = column_true_rows(equal, rows); i-- > 0;)
        verdicts[rows[i]] = in->variant == SAME;
    return 0;
}

#define DISTINCT_FROM(id, variant_)                                                                \
    FUNCTION(id, "xx", .returns = "UInt8", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,          \
             .variant = variant_, .bind = bind, .execute = execute)
DISTINCT_FROM(isNotDistinctFrom, SAME);
DISTINCT_FROM(isDistinctFrom, DIFFERENT);
