// Functions of the text of queries.
#include "compute/functions/definition.h"
#include "sql/normalize.h"
#include "sql/parser.h"
#include "sql/print.h"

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

static int reprint_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    enum { LONGEST_QUERY = 256 << 10 };
    struct slice text = arg_string(in, 0, row);
    AUTO(arena) arena = {0};
    struct statement *statement = NULL;
    int code = text.size > LONGEST_QUERY ? FAIL(err, ERR_SYNTAX_ERROR, "%s takes at most %d bytes",
                                                invoked_name(in), LONGEST_QUERY)
                                         : parse_statement(text, &arena, &statement, err);
    if (code) return in->variant ? column_push_default(out), 0 : code;
    print_statement(&out->data, statement, 0);
    column_end_row(out);
    return 0;
}

FUNCTION(formatQuerySingleLine, "s", .returns = "String",
         .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .each_row = reprint_row);
FUNCTION(formatQuerySingleLineOrNull, "s", .returns = "Nullable(String)", .flags = FUNCTION_COSTLY,
         .variant = true, .each_row = reprint_row);
