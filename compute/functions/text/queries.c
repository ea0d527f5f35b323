// Functions of the text of queries.
#include "compute/functions/definition.h"
#include "sql/normalize.h"

static int normalize_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    normalize_query(arg_string(in, 0, row), &out->data);
    column_end_row(out);
    return 0;
}

static int hash_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    column_push_uint(out, normalized_query_hash(arg_string(in, 0, row)));
    return 0;
}

FUNCTION(normalizeQuery, "s", .returns = "String", .each_row = normalize_row);
FUNCTION(normalizedQueryHash, "s", .returns = "UInt64", .each_row = hash_row);
