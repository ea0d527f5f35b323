// Input that is made of rows. It is cut into chunks at guessed row boundaries, and the chunks are
// parsed at once. A guess proves right when the chunk before it ends with a whole row; otherwise
// the unfinished row is put in front of the chunk, which is parsed again.
#pragma once
#include "base/map.h"
#include "compute/column/text.h"
#include "compute/formats/definition.h"

// What the start of the input has settled. Immutable once rows are parsed.
struct layout {
    const struct format *format;
    const struct read_options *options;
    const struct header *header;
    const struct format_settings *settings;
    value_parser_fn **parsers; // for each column
    ptrdiff_t *targets;        // for each field of a row, its column, or -1 to skip it
    size_t field_count;
    bool has_names; // a header gave the targets
    bool has_gaps;  // some column has no field
    char delimiter;
    bool has_final_delimiter; // each line ends in one
    struct slice *keys;       // for each column, as JSON begins its member; may be empty
    const char *closing;      // what must end the rows, such as "]"; NULL if the input's end does
    bool has_trailer;         // anything may follow that
    struct map exact_names, folded_names;
    struct arena arena;
};

// The parsing of one chunk, on one thread.
struct chunk {
    const struct layout *layout;
    struct cursor in; // followed by DATA_PADDING readable bytes
    bool is_last;
    bool closed;                 // the rows have ended, before the input has
    struct block *block;         // its `rows` counts the finished rows
    struct buffer *omitted;      // for each column: flags, up to the last that is set
    ptrdiff_t column;            // the one being read, for messages; -1 for none
    struct buffer scratch, work; // for the syntax's own use
};

enum row_outcome {
    ROW_READ,
    ROW_NONE,      // what was taken, such as blanks, is no row
    ROW_CUT_SHORT, // the chunk ends inside the row, and is not the last
};

struct guess;
struct guesser;
// Samples the chunk, which begins the input, into `row`. The layout has no columns.
typedef int infer_fn(struct layout *layout, struct chunk *chunk, struct guesser *guesser,
                     struct guess *row, struct error *err);

struct row_syntax {
    bool is_binary;
    // Reads what precedes the rows, from the first chunk. Optional.
    int (*start)(struct layout *layout, struct chunk *chunk, struct error *err);
    // Appends a value to every column. There is some input left.
    int (*read_row)(struct chunk *chunk, enum row_outcome *outcome, struct error *err);
    // Goes behind the bad row that began at `start`; false if the chunk, which is not the last,
    // ends first. Without it, no error can be allowed.
    bool (*skip_row)(struct chunk *chunk, const char *start);
    infer_fn *infer; // optional
    // Rows probably begin inside these strings, after the first byte. With none, nothing is
    // guessed.
    const char *seams[3];
};

// The column of this name, in any letter case if that is unambiguous, or -1.
ptrdiff_t layout_find(const struct layout *layout, struct slice name);
// Makes the rows' fields those that a header names.
MUST_CHECK int layout_use_names(struct layout *layout, const struct column *names,
                                struct error *err);
// Fails for a field that is no column, unless the settings skip it.
MUST_CHECK int unknown_field(const struct format_settings *settings, struct slice name,
                             struct error *err);
MUST_CHECK int no_known_field(const struct header *header, const struct column *names,
                              struct error *err);

struct chunk chunk_over(const struct layout *layout, struct slice bytes, bool is_last);
void row_chunk_cleanup(struct chunk *chunk);
#define AUTO_CHUNK __attribute__((cleanup(row_chunk_cleanup))) struct chunk
MUST_CHECK int skip_byte_order_mark(struct cursor *in, struct error *err);
// The `skip_row` of a format with a line for each row.
bool skip_line(struct chunk *chunk, const char *start);
// Names the columns of `row`, and gives them `types` unless that is NULL. Both hold strings.
MUST_CHECK int guess_declared(struct guesser *guesser, struct guess *row,
                              const struct column *names, const struct column *types,
                              struct error *err);

static inline bool settings_allow_errors(const struct format_settings *settings) {
    return settings->input_format_allow_errors_num || settings->input_format_allow_errors_ratio > 0;
}

// Gives the current row's cell no value.
void chunk_omit(struct chunk *chunk, size_t column);
// Does so for each column that the row has not reached.
void chunk_omit_rest(struct chunk *chunk);
// Stores NULL, or omits the cell of a column that cannot hold it.
MUST_CHECK int chunk_put_null(struct chunk *chunk, size_t column, struct error *err);
// For a cell that its parser has refused. Only an unusual date is stored all the same.
MUST_CHECK int chunk_retry_value(const struct chunk *chunk, struct slice text,
                                 enum parse_result result, struct error *err);
// "Expected X, found 'the text at `at`'".
MUST_CHECK int chunk_expected(const struct chunk *chunk, const char *expected, struct error *err);

// Parses the text of a cell of the current column, which has padding behind it.
MUST_CHECK static inline int chunk_put_text(struct chunk *chunk, struct slice text,
                                            struct error *err) {
    struct column *column = chunk->block->columns[chunk->column];
    enum parse_result result = chunk->layout->parsers[chunk->column](column, text, PARSE_STRICT);
    return LIKELY(result == PARSE_OK) ? 0 : chunk_retry_value(chunk, text, result, err);
}

// Reads the rows of an input in order, as blocks of any size.
struct row_reader;
struct row_reader *row_reader_create(const struct format *format, struct input *input,
                                     const struct read_options *options);
void row_reader_destroy(struct row_reader *reader);
// `out->block` stays NULL at the end. The rows before a bad one come out before its error.
MUST_CHECK int row_reader_next(struct row_reader *reader, struct parsed_block *out,
                               struct error *err);
void layout_init(struct layout *layout, const struct format *format,
                 const struct read_options *options);
void layout_cleanup(struct layout *layout);
