// What the files of the JSON formats share.
#pragma once
#include "compute/formats/json_scan.h"

// The formats' variants.
enum {
    OBJECTS = 0,
    ARRAYS = 1 << 0,
    DOCUMENT = 1 << 1, // with "meta" and "data"
    STRINGS = 1 << 2,  // each value is its text
    KEYED = 1 << 3,    // the rows are the members of one object
};

#define NULL_AS_STRING "ᴺᵁᴸᴸ"
#define JSON_TYPE "application/json; charset=UTF-8"
#define JSON_LINES_TYPE "application/x-ndjson; charset=UTF-8"

// json_input.c
// Reads the value that comes next into a column, or skips it for a negative `index`.
MUST_CHECK int json_read_cell(struct chunk *chunk, ptrdiff_t index, struct error *err);
// Appends the strings of the array that comes next.
MUST_CHECK int json_read_names(struct chunk *chunk, struct column *names, struct error *err);
// Reads [{"name": "a", "type": "UInt8"}, ...], as one array of such tuples.
MUST_CHECK int json_read_meta(struct chunk *chunk, struct column **out, struct error *err);
bool json_skip_row(struct chunk *chunk, const char *start);

// json_infer.c
MUST_CHECK infer_fn json_infer_rows, json_infer_columns;

// json_output.c
void json_write_string(const struct format_writer *writer, struct slice text);
void json_write_value(struct format_writer *writer, const struct column *column, size_t row);
// A document up to its "data":, and from behind that member's value.
void json_write_meta(struct format_writer *writer);
void json_write_summary(struct format_writer *writer, const struct result_summary *summary);
