// Input and output formats as their callers see them. One thread uses a reader or writer at a time.
#pragma once
#include "base/io.h"
#include "base/setting.h"
#include "compute/column/block.h"

struct assignment_list;
struct format;
struct format_reader;
struct format_writer;
struct function_context;

struct format_settings {
#define X SETTING_FIELD
#include "compute/formats/settings.inc"
#undef X
};
struct setting_list format_setting_list(void);

// Both fail with ERR_UNKNOWN_FORMAT, or because the format only goes the other way.
MUST_CHECK int format_find_input(const char *name, const struct format **out, struct error *err);
MUST_CHECK int format_find_output(const char *name, const struct format **out, struct error *err);
const char *format_name(const struct format *format);
const char *format_content_type(const struct format *format);
bool format_parses_in_parallel(const struct format *format);

struct format_names {
    const char **items;
    size_t count, capacity;
};
// Every name and alias, sorted.
struct format_names format_names(struct arena *arena);

// The format that the end of a file's name stands for.
MUST_CHECK int format_of_file(const char *path, const char **out, struct error *err);
// Works out the columns from the start of the input, which it uses up. `out` lives in `arena`, and
// stays empty if there is nothing to tell them by.
MUST_CHECK int format_infer(const struct format *format, struct input *input,
                            const struct format_settings *settings, struct arena *arena,
                            struct header *out, struct error *err);
// Whether more rows can be added to what it has written.
bool format_can_continue(const struct format *format, const struct format_settings *settings);

// Everything named here outlives the reader.
struct read_options {
    const struct header *header;
    const struct format_settings *settings;
    size_t max_rows;    // per block
    size_t max_threads; // that may parse at once
    // For the expressions in Values, such as `now()`; NULL outside a query.
    const struct function_context *context;
    const struct assignment_list *parameters; // for their {name:Type}; may be NULL
};

// Rows as read. `omitted` is NULL, or has a column for each of `block`'s: NULL, or flat UInt8 with
// 1 where the input gave no value (or DEFAULT, or NULL for a type without it). Such a cell holds
// its type's default, for the caller to replace with the column's.
struct parsed_block {
    struct block *block, *omitted;
};
void parsed_block_cleanup(struct parsed_block *parsed);

MUST_CHECK int format_reader_create(const struct format *format, struct input *input,
                                    const struct read_options *options, struct format_reader **out,
                                    struct error *err);
// The next rows in input order; `out->block` is NULL at the end. Bad data is named by row and
// column. The columns are flat. Where a block ends depends only on the input and on `max_rows`:
// text fills its blocks, up to 256 MiB, and Native keeps those of its input.
MUST_CHECK int format_read(struct format_reader *reader, struct parsed_block *out,
                           struct error *err);
void format_reader_destroy(struct format_reader *reader);
DEFINE_CLEANUP(format_reader, format_reader_destroy)

// Everything named here outlives the writer.
struct write_options {
    const struct header *header;
    const struct format_settings *settings;
    uint64_t native_revision; // of the Native format; 0 unless the client asks for another
    bool continues;           // it adds to earlier output, and writes no header
};

// What the JSON formats print after the rows.
struct result_summary {
    uint64_t elapsed_ns, rows_read, bytes_read;
    bool has_limit;
    uint64_t rows_before_limit;
};

struct format_writer *format_writer_create(const struct format *format, struct output *output,
                                           const struct write_options *options);
// Takes columns of any shape, and drains the output as it goes.
MUST_CHECK int format_write(struct format_writer *writer, const struct block *block,
                            struct error *err);
// The one row of WITH TOTALS, after all others. Formats that have no place for it leave it out.
MUST_CHECK int format_write_totals(struct format_writer *writer, const struct block *block,
                                   struct error *err);
// Writes what follows the rows. It does not flush the output.
MUST_CHECK int format_finish(struct format_writer *writer, const struct result_summary *summary,
                             struct error *err);
void format_writer_destroy(struct format_writer *writer);
DEFINE_CLEANUP(format_writer, format_writer_destroy)
