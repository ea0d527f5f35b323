// What reading CSV and TabSeparated shares with inferring their columns.
#pragma once
#include "compute/formats/rows.h"

enum { CSV, TSV, TSV_RAW }; // the formats' variants

struct cell {
    struct slice text; // without its quotes
    bool quoted, escaped;
};

struct line {
    const struct cell *cells; // in the chunk's `work`
    size_t count;
};

// Settles the delimiter, and passes the lines that the settings skip.
MUST_CHECK int separated_begin(struct layout *layout, struct chunk *chunk, struct error *err);
MUST_CHECK int separated_split(struct chunk *chunk, struct line *line, enum row_outcome *outcome,
                               struct error *err);
// Replaces the strings of `words` by the next line's.
MUST_CHECK int separated_words(struct chunk *chunk, struct column *words, struct error *err);
bool separated_is_null(const struct layout *layout, struct slice text);
// What may explain a line with `found` fields where `expected` are.
const char *separated_hint(const struct layout *layout, size_t found, size_t expected);
MUST_CHECK infer_fn separated_infer;
