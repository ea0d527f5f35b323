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

REGISTER(function, normalize_query) = {
    .name = "normalizeQuery", .signature = "s", .returns = "String", .each_row = normalize_row};
REGISTER(function, normalized_hash) = {
    .name = "normalizedQueryHash", .signature = "s", .returns = "UInt64", .each_row = hash_row};
