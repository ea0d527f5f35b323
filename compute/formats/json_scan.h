// The pieces of JSON, read from a chunk. A failure leaves the cursor near its cause.
#pragma once
#include "compute/formats/rows.h"
#include "compute/types/escape.h"

// The string that comes next. `*out` points into the input or into the chunk's `scratch`.
MUST_CHECK int json_string(struct chunk *chunk, struct slice *out, struct error *err);
// A key and its colon.
MUST_CHECK int json_key(struct chunk *chunk, struct slice *out, struct error *err);
// A number, or a word such as null; empty if none comes next.
static inline struct slice json_word(struct cursor *in) {
    const char *start = in->at, *at = start;
    while (at < in->end &&
           (is_digit(*at) || *at == '.' || is_letter(*at) || *at == '-' || *at == '+'))
        at++;
    in->at = at;
    return SLICE(start, at - start);
}
// Passes over one value, checking only that its brackets and strings close. False if they do not.
bool json_skip(struct cursor *in);
// Call before each member of an array or object whose opening bracket has been read. Takes a comma,
// or takes `closing` and sets `*more` to false.
MUST_CHECK static inline int json_next(struct chunk *chunk, char closing, bool is_first, bool *more,
                                       struct error *err) {
    *more = !scan_symbol(&chunk->in, closing);
    if (!*more || is_first || scan_char(&chunk->in, ',')) return 0;
    return chunk_expected(chunk, closing == '}' ? "',' or '}'" : "',' or ']'", err);
}
