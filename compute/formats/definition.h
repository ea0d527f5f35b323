// How a format is defined. Each direction is a REGISTER of its own, in any file of this folder.
#pragma once
#include "base/registry.h"
#include "compute/formats/format.h"

struct row_syntax;

enum format_trait { FORMAT_WITH_NAMES = 1 << 0, FORMAT_WITH_TYPES = 1 << 1 };

struct format_writer {
    const struct format *format;
    struct write_options options;
    struct output *output;
    struct buffer *out; // the output's
    struct buffer scratch;
    uint64_t rows; // written before the current one
    bool begun;
    struct block *totals; // or NULL
    struct block *held;   // rows that a format keeps until the end
};

struct writing {
    // All are optional. A format has `row` or `block`.
    int (*begin)(struct format_writer *writer, struct error *err);
    void (*row)(struct format_writer *writer, const struct block *block, size_t row);
    int (*block)(struct format_writer *writer, const struct block *block, struct error *err);
    int (*end)(struct format_writer *writer, const struct result_summary *summary,
               struct error *err);
    bool ends_only_arrays;        // `end` writes nothing without output_format_json_array_of_rows
    bool totals_after_blank_line; // otherwise they are up to `end`
};

// Reads a block of any size with the header's columns; `out->block` stays NULL at the end.
typedef int read_block_fn(struct input *input, const struct read_options *options,
                          struct parsed_block *out, struct error *err);

struct format {
    const char *name;
    const char *aliases; // separated by commas; NULL for none
    const char *content_type;
    unsigned traits;
    int variant; // tells apart the formats that share their code
    const struct writing *writing;
    const struct row_syntax *syntax; // of an input made of rows
    read_block_fn *read_block;       // of an input made of blocks
    const char *only_column;         // its name, if the input fills one String
};

#define PLAIN_TEXT "text/plain; charset=UTF-8"
#define BINARY_DATA "application/octet-stream"

// Registers a format, and its WithNames and WithNamesAndTypes variants.
#define REGISTER_WITH_HEADERS(id, name_, alias, ...)                                               \
    REGISTER(format, id) = {.name = name_, .aliases = alias, __VA_ARGS__};                         \
    REGISTER(format, id##_names) = {.name = name_ "WithNames",                                     \
                                    .aliases = alias "WithNames",                                  \
                                    .traits = FORMAT_WITH_NAMES,                                   \
                                    __VA_ARGS__};                                                  \
    REGISTER(format, id##_types) = {.name = name_ "WithNamesAndTypes",                             \
                                    .aliases = alias "WithNamesAndTypes",                          \
                                    .traits = FORMAT_WITH_NAMES | FORMAT_WITH_TYPES,               \
                                    __VA_ARGS__}

// Calls `write` with the names, and then with the types, if the format has them, as one row of
// strings.
void write_header_rows(struct format_writer *writer,
                       void (*write)(struct format_writer *, const struct block *, size_t));
// Fails unless the setting is one character that can separate fields.
MUST_CHECK int csv_delimiter(const struct format_settings *settings, char *out, struct error *err);
// Checks values that came as bytes, from `first` on: Enums must be elements, and Bools become 0
// or 1.
MUST_CHECK int check_binary_values(struct column *column, size_t first, struct error *err);
