// PostgreSQL's types as ours, and its text as our values. Nothing is rounded, wrapped or defaulted:
// a value that a column cannot hold is ERR_TYPE_MISMATCH. An Array takes NULL as empty.
#pragma once
#include "compute/column/text.h"
#include "server/postgres/source.h"

// The type that a column gets if none is declared.
const struct type *pg_natural_type(const struct source_column *column);
// Fails with ERR_TYPE_MISMATCH unless a column of `type` can take its values.
MUST_CHECK int pg_check_type(const struct source_column *column, const struct type *type,
                             struct error *err);

enum pg_reading {
    READ_TEXT,
    READ_BYTES,
    READ_BOOL,
    READ_WHOLE,
    READ_FRACTION,
    READ_CLOCK,
    READ_LABEL,
    READ_PARSED
};

struct pg_decoder {
    const char *name; // of the column, for messages
    enum pg_reading reading;
    value_parser_fn *parse;
};

// `element` is as in `struct source_column`, and `field` has passed `pg_check_type`.
struct pg_decoder pg_decoder_of(uint32_t element, bool is_array, const struct field *field);
// Appends a value, which is NULL if `text.data` is. DATA_PADDING bytes follow the text. A failure
// may leave a part of a row behind.
MUST_CHECK int pg_decode(const struct pg_decoder *decoder, struct slice text, struct column *column,
                         struct error *err);
