#include "compute/formats/rows.h"

#include <stdio.h>

#include "base/pool.h"

enum {
    CHUNK_BYTES = 512 << 10,
    SEAM_SEARCH_BYTES = 64 << 10,
    CHUNKS_PER_THREAD = 4,
    LONGEST_ROW_BYTES = 1 << 30,
};

// A chunk's bytes, and what came of parsing them.
struct piece {
    struct buffer bytes;
    size_t start; // of the rows
    bool is_last, is_parsed;
    struct parsed_block parsed;
    size_t used; // the rest is an unfinished row
    bool closed;
    struct buffer skipped; // for each bad row, as uint64, the good ones before it
    ptrdiff_t failed_column;
    struct error error; // of the row after the parsed ones; its code is 0 if there is none
};

struct row_reader {
    struct input *input;
    struct layout layout;
    struct piece *pieces; // one round, of which [next, count) have not been handed out
    size_t capacity, count, next, threads;
    struct buffer uncut;      // read, and beyond the last piece
    struct buffer unfinished; // the start of a row that earlier pieces left
    size_t retry_size;        // at which parsing `unfinished` is worth another try
    uint64_t rows, errors;    // the former with the latter
    bool started, drained, closed;
    struct error error; // comes out after the rows before it
};

struct row_reader *row_reader_create(const struct format *format, struct input *input,
                                     const struct read_options *options) {
    struct row_reader *reader = NEW(row_reader);
    reader->input = input;
    layout_init(&reader->layout, format, options);
    bool parallel = format->syntax->seams[0] && options->settings->input_format_parallel_parsing;
    reader->threads = parallel ? MIN(MAX(options->max_threads, (size_t)1), cpu_count()) : 1;
    reader->capacity = reader->threads > 1 ? reader->threads * CHUNKS_PER_THREAD : 1;
    return reader;
}

void row_reader_destroy(struct row_reader *reader) {
    if (!reader) return;
    for (size_t i = 0; reader->pieces && i < reader->capacity; i++) {
        buffer_cleanup(&reader->pieces[i].bytes);
        buffer_cleanup(&reader->pieces[i].skipped);
        parsed_block_cleanup(&reader->pieces[i].parsed);
    }
    mem_free(reader->pieces);
    buffer_cleanup(&reader->uncut);
    buffer_cleanup(&reader->unfinished);
    layout_cleanup(&reader->layout);
    mem_free(reader);
}

static struct chunk chunk_of(const struct layout *layout, const struct piece *piece) {
    struct chunk chunk = chunk_over(layout, buffer_slice(&piece->bytes), piece->is_last);
    chunk.in.at += piece->start;
    return chunk;
}

// Drops the cells of an unfinished row, and hands over the finished ones.
static struct parsed_block take_rows(struct chunk *chunk) {
    struct parsed_block parsed = {.block = MOVE(chunk->block)};
    size_t rows = parsed.block->rows;
    for (size_t i = 0; i < parsed.block->count; i++) {
        column_truncate(parsed.block->columns[i], rows);
        if (!chunk->omitted[i].size) continue;
        if (!parsed.omitted) parsed.omitted = block_create(parsed.block->count, rows);
        struct column *flags = parsed.omitted->columns[i] = column_empty(type_of(TYPE_UINT8));
        memset(buffer_extend(&flags->data, rows), 0, rows);
        memcpy(flags->data.data, chunk->omitted[i].data, MIN(chunk->omitted[i].size, rows));
        flags->rows = rows;
    }
    return parsed;
}

static size_t skipped_count(const struct piece *piece) {
    return piece->skipped.size / sizeof(uint64_t);
}

static void forget_row(struct chunk *chunk) {
    for (size_t i = 0; i < chunk->block->count; i++) {
        column_truncate(chunk->block->columns[i], chunk->block->rows);
        chunk->omitted[i].size = MIN(chunk->omitted[i].size, chunk->block->rows);
    }
}

static int read_rows(struct chunk *chunk, struct piece *piece, size_t max_skips,
                     struct error *err) {
    const struct row_syntax *syntax = chunk->layout->format->syntax;
    while (cursor_left(&chunk->in) && !chunk->closed) {
        const char *start = chunk->in.at;
        enum row_outcome outcome = ROW_READ;
        chunk->column = -1;
        int code = syntax->read_row(chunk, &outcome, err);
        bool skips = code && code != ERR_MEMORY_LIMIT_EXCEEDED && skipped_count(piece) < max_skips;
        if (outcome == ROW_CUT_SHORT || (skips && !syntax->skip_row(chunk, start))) {
            chunk->in.at = start;
            return 0;
        }
        if (skips) {
            forget_row(chunk);
            buffer_put_u64(&piece->skipped, chunk->block->rows);
            continue;
        }
        TRY(code);
        if (outcome == ROW_READ && ++chunk->block->rows % 64 == 0) TRY(tracker_check(err));
    }
    return 0;
}

static void parse_piece(const struct layout *layout, struct piece *piece, size_t max_skips) {
    AUTO_CHUNK chunk = chunk_of(layout, piece);
    if (!layout->format->syntax->skip_row || !settings_allow_errors(layout->settings))
        max_skips = 0;
    piece->skipped.size = 0;
    piece->error.code = read_rows(&chunk, piece, max_skips, &piece->error);
    piece->failed_column = chunk.column;
    piece->used = piece->bytes.size - cursor_left(&chunk.in);
    piece->closed = chunk.closed;
    piece->is_parsed = true;
    parsed_block_cleanup(&piece->parsed);
    piece->parsed = take_rows(&chunk);
}

static int parse_item(void *context, size_t item, UNUSED struct error *err) {
    struct row_reader *reader = context;
    parse_piece(&reader->layout, &reader->pieces[item], SIZE_MAX);
    return 0;
}

static size_t guess_boundary(const struct row_syntax *syntax, struct slice bytes) {
    for (size_t i = 0; i < COUNT_OF(syntax->seams) && syntax->seams[i]; i++) {
        const char *seam = syntax->seams[i], *floor = bytes.data + bytes.size - SEAM_SEARCH_BYTES;
        size_t size = strlen(seam);
        for (const char *at = bytes.data + bytes.size - size;
             (at = memrchr(floor, seam[0], at - floor));)
            if (memcmp(at, seam, size) == 0) return at + 1 - bytes.data;
    }
    return bytes.size;
}

// Always reads a whole chunk, so that the cuts do not depend on how the bytes arrived.
static int read_piece(struct row_reader *reader, struct piece *piece, struct error *err) {
    struct input *input = reader->input;
    struct buffer *bytes = &piece->bytes;
    bytes->size = piece->start = 0;
    piece->is_parsed = false;
    buffer_append(bytes, reader->uncut.data, reader->uncut.size);
    while (bytes->size < CHUNK_BYTES && !reader->drained) {
        TRY(input_want(input, 1, err));
        size_t size = MIN(input_available(input), CHUNK_BYTES - bytes->size);
        TRY(input_append(input, size, bytes, err));
        reader->drained = size == 0;
    }
    piece->is_last = reader->drained;
    if (piece->is_last) return 0;
    size_t cut = guess_boundary(reader->layout.format->syntax, buffer_slice(bytes));
    reader->uncut.size = 0;
    buffer_append(&reader->uncut, bytes->data + cut, bytes->size - cut);
    bytes->size = cut;
    return 0;
}

int skip_byte_order_mark(struct cursor *in, struct error *err) {
    if (cursor_left(in) >= 3 && memcmp(in->at, "\xef\xbb\xbf", 3) == 0) in->at += 3;
    if (cursor_left(in) >= 2 && (!memcmp(in->at, "\xff\xfe", 2) || !memcmp(in->at, "\xfe\xff", 2)))
        return FAIL_HINT(err, ERR_INCORRECT_DATA, "Convert it with iconv -f UTF-16 -t UTF-8.",
                         "The input is UTF-16 text");
    if (cursor_left(in) >= 3 && memcmp(in->at, "\x1f\x8b\x08", 3) == 0)
        return FAIL_HINT(err, ERR_INCORRECT_DATA,
                         "Unpack it, end its name in .gz, or send Content-Encoding: gzip.",
                         "The input is compressed with gzip");
    return 0;
}

static int read_start(struct row_reader *reader, struct piece *piece, struct error *err) {
    const struct format *format = reader->layout.format;
    AUTO_CHUNK chunk = chunk_of(&reader->layout, piece);
    if (!format->syntax->is_binary) TRY(skip_byte_order_mark(&chunk.in, err));
    int code = format->syntax->start && cursor_left(&chunk.in)
                   ? format->syntax->start(&reader->layout, &chunk, err)
                   : 0;
    if (code) error_prefix(err, "Cannot read the start of %s input: ", format->name);
    piece->start = piece->bytes.size - cursor_left(&chunk.in);
    return code;
}

static int read_round(struct row_reader *reader, struct error *err) {
    if (!reader->pieces) reader->pieces = mem_alloc(reader->capacity * sizeof *reader->pieces);
    reader->next = reader->count = 0;
    while (reader->count < reader->capacity && !reader->drained) {
        struct piece *piece = &reader->pieces[reader->count++];
        TRY(read_piece(reader, piece, err));
        if (!reader->started) TRY(read_start(reader, piece, err));
        reader->started = true;
    }
    if (reader->count == 1 || reader->closed) return 0;
    return parallel_for(reader->count, reader->threads, parse_item, reader, err);
}

static int check_trailer(const struct row_reader *reader, struct slice rest, struct error *err) {
    rest = slice_trim(rest);
    if (!rest.size || slice_is(rest, ";") || reader->layout.has_trailer) return 0;
    return FAIL(err, ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                "Unexpected %s after row %lu, the last", excerpt_of(rest).text, reader->rows);
}

// Puts the unfinished row in front of the piece. A long row is tried again only each time that it
// has doubled; until then the piece is left empty.
static int join_unfinished(struct row_reader *reader, struct piece *piece, struct error *err) {
    struct buffer *unfinished = &reader->unfinished;
    if (unfinished->size > LONGEST_ROW_BYTES)
        return FAIL_HINT(err, ERR_INCORRECT_DATA, "Look for a quote that is not closed.",
                         "Row %lu is longer than 1 GiB", reader->rows + 1);
    TRY(buffer_reserve(unfinished, piece->bytes.size, err));
    buffer_append(unfinished, piece->bytes.data, piece->bytes.size);
    piece->bytes.size = 0;
    piece->is_parsed = false;
    if (piece->is_last || unfinished->size >= reader->retry_size) SWAP(*unfinished, piece->bytes);
    return 0;
}

static void note_error(struct row_reader *reader, const struct piece *piece) {
    const struct layout *layout = &reader->layout;
    reader->error = piece->error;
    if (piece->error.code == ERR_MEMORY_LIMIT_EXCEEDED) return;
    if (reader->errors)
        error_prefix(
            &reader->error,
            "After %lu skipped rows, input_format_allow_errors_num and _ratio allow no more. ",
            reader->errors);
    bool is_csv = text_starts_with(layout->format->name, "CSV");
    if (!reader->rows && piece->failed_column == 0 && !layout->format->traits &&
        (is_csv || text_starts_with(layout->format->name, "TabSep"))) {
        size_t used = strlen(reader->error.hint);
        snprintf(reader->error.hint + used, sizeof reader->error.hint - used,
                 "%sIf this line is a title, set input_format_%s_skip_first_lines.",
                 used ? " " : "", is_csv ? "csv" : "tsv");
    }
    if (piece->failed_column < 0)
        error_prefix(&reader->error, "Bad %s data at row %lu: ", layout->format->name,
                     reader->rows + 1);
    else
        error_prefix(&reader->error, "Bad %s data at row %lu, column %s: ", layout->format->name,
                     reader->rows + 1, layout->header->items[piece->failed_column].name);
}

// How many of the piece's bad rows come before the one that is too many.
static size_t allowed_errors(const struct row_reader *reader, const struct piece *piece) {
    const struct format_settings *settings = reader->layout.settings;
    struct cursor skipped = cursor_of(buffer_slice(&piece->skipped));
    for (size_t count = 1; cursor_left(&skipped); count++) {
        uint64_t errors = reader->errors + count,
                 rows = reader->rows + cursor_u64(&skipped) + count;
        if (errors > settings->input_format_allow_errors_num &&
            (double)errors / (double)rows > settings->input_format_allow_errors_ratio)
            return count - 1;
    }
    return SIZE_MAX;
}

static int settle_piece(struct row_reader *reader, struct piece *piece, struct error *err) {
    if (reader->unfinished.size) TRY(join_unfinished(reader, piece, err));
    if (!piece->is_parsed) parse_piece(&reader->layout, piece, SIZE_MAX);
    size_t allowed = allowed_errors(reader, piece);
    if (allowed < skipped_count(piece)) parse_piece(&reader->layout, piece, allowed);
    reader->errors += skipped_count(piece);
    reader->rows += piece->parsed.block->rows + skipped_count(piece);
    struct slice rest =
        SLICE(buffer_slice(&piece->bytes).data + piece->used, piece->bytes.size - piece->used);
    reader->closed = piece->closed;
    if (piece->error.code) {
        note_error(reader, piece);
    } else if (piece->closed) {
        TRY(check_trailer(reader, rest, err));
    } else if (piece->is_last && reader->layout.closing) {
        return FAIL(err, ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                    "The input ends after row %lu without its closing %s", reader->rows,
                    reader->layout.closing);
    } else if (rest.size) {
        buffer_append(&reader->unfinished, rest.data, rest.size);
        reader->retry_size = 2 * rest.size;
    }
    return 0;
}

int row_reader_next(struct row_reader *reader, struct parsed_block *out, struct error *err) {
    while (!reader->error.code) {
        if (reader->next == reader->count) {
            if (reader->drained) return 0;
            TRY(read_round(reader, err));
        }
        struct piece *piece = &reader->pieces[reader->next++];
        if (reader->closed) {
            TRY(check_trailer(reader, buffer_slice(&piece->bytes), err));
            continue;
        }
        TRY(settle_piece(reader, piece, err));
        if (!piece->parsed.block->rows) continue;
        SWAP(*out, piece->parsed);
        return 0;
    }
    *err = reader->error;
    return err->code;
}
