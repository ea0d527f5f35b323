// Single values as text. The printers take any shape; the parsers append to a flat column.
#pragma once
#include "compute/column/column.h"
#include "compute/types/number_text.h"

// As `toString` gives it: a string is itself, and NULL is NULL.
void value_print_text(const struct column *column, size_t row, struct buffer *out);
// The same as a slice of the column if it can be, or else of `scratch`, which it overwrites.
struct slice value_text(const struct column *column, size_t row, struct buffer *scratch);
// As an SQL literal: strings, dates and the like are quoted and escaped.
void value_print_literal(const struct column *column, size_t row, struct buffer *out);

// Makes the printers on this thread keep a Decimal's trailing zeros, until the scope ends.
#define PAD_DECIMALS(pads)                                                                         \
    __attribute__((cleanup(padding_cleanup), unused)) bool padded_before_ = padding_begin(pads)
bool padding_begin(bool pads);
void padding_cleanup(const bool *before);

enum parse_mode {
    PARSE_STRICT, // for stored input: the value must fit its type, and a date must exist
    PARSE_CAST,   // as ClickHouse's casts: integers wrap, and dates roll over or saturate
};

// Reads all of `text` as `value_print_text` would print it, never as NULL. On failure the column
// is unchanged, and the error quotes the text.
MUST_CHECK int value_parse_text(struct column *column, struct slice text, enum parse_mode mode,
                                struct error *err);
// Reads the literal that comes next, or NULL if the type has it. On failure the column is
// unchanged and `in` is unspecified.
MUST_CHECK int value_parse_literal(struct column *column, struct cursor *in, enum parse_mode mode,
                                   struct error *err);

// `value_parse_text` for loops, which choose the parser once and describe a failure only if needed.
typedef enum parse_result value_parser_fn(struct column *column, struct slice text,
                                          enum parse_mode mode);
value_parser_fn *value_parser(const struct type *type);
// Returns the error's code.
MUST_CHECK int value_parse_error(const struct type *type, struct slice text,
                                 enum parse_result result, struct error *err);
// The start of `text`, quoted and escaped, for a message.
struct excerpt {
    char text[256];
};
struct excerpt excerpt_of(struct slice text);
