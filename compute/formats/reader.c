// Turns the pieces that a format reads into blocks of the size that the caller wants.
#include "base/pool.h"
#include "compute/formats/rows.h"

enum { LARGEST_BLOCK_BYTES = 256 << 20, PARALLEL_COPY_BYTES = 1 << 20 };

struct format_reader {
    const struct format *format;
    struct input *input;
    struct read_options options;
    struct row_reader *rows;
    VECTOR(struct parsed_block) pieces;
    size_t skipped;                     // rows of the first piece that are handed out already
    size_t waiting_rows, waiting_bytes; // the other rows
    uint64_t rows_read;
};

void parsed_block_cleanup(struct parsed_block *parsed) {
    block_destroy(MOVE(parsed->block));
    block_destroy(MOVE(parsed->omitted));
}

int format_reader_create(const struct format *format, struct input *input,
                         const struct read_options *options, struct format_reader **out,
                         UNUSED struct error *err) {
    struct format_reader *reader = *out = NEW(format_reader);
    *reader = (struct format_reader){.format = format, .input = input, .options = *options};
    if (!options->max_rows) reader->options.max_rows = SIZE_MAX;
    if (format->syntax) reader->rows = row_reader_create(format, input, &reader->options);
    return 0;
}

void format_reader_destroy(struct format_reader *reader) {
    if (!reader) return;
    for (size_t i = 0; i < reader->pieces.count; i++)
        parsed_block_cleanup(&reader->pieces.items[i]);
    VECTOR_FREE(&reader->pieces);
    row_reader_destroy(reader->rows);
    mem_free(reader);
}

static int gather_pieces(struct format_reader *reader, struct error *err) {
    size_t wanted = reader->rows ? reader->options.max_rows : 1;
    while (reader->waiting_rows < wanted &&
           (!reader->waiting_rows || reader->waiting_bytes < LARGEST_BLOCK_BYTES)) {
        AUTO(parsed_block) piece = {0};
        int code = reader->rows
                       ? row_reader_next(reader->rows, &piece, err)
                       : reader->format->read_block(reader->input, &reader->options, &piece, err);
        if (code && !reader->rows && code != ERR_MEMORY_LIMIT_EXCEEDED)
            error_prefix(err,
                         "Bad %s data in the block that starts at row %lu: ", reader->format->name,
                         reader->rows_read + 1);
        TRY(code);
        if (!piece.block) break;
        reader->rows_read += piece.block->rows;
        reader->waiting_rows += piece.block->rows;
        reader->waiting_bytes += block_bytes(piece.block);
        VECTOR_PUSH(&reader->pieces, {MOVE(piece.block), MOVE(piece.omitted)});
    }
    return 0;
}

struct joining {
    const struct format_reader *reader;
    struct parsed_block *out;
};

static const struct column *omitted_in(const struct parsed_block *piece, size_t column) {
    return piece->omitted ? piece->omitted->columns[column] : NULL;
}

static int join_column(void *context, size_t index, struct error *err) {
    const struct joining *joining = context;
    const struct format_reader *reader = joining->reader;
    size_t rows = joining->out->block->rows, bytes = 0;
    struct column *column = joining->out->block->columns[index], *flags = NULL;
    for (size_t i = 0; i < reader->pieces.count; i++) {
        const struct parsed_block *piece = &reader->pieces.items[i];
        bytes += piece->block->columns[index]->data.size;
        if (flags || !omitted_in(piece, index)) continue;
        TRY(column_create(type_of(TYPE_UINT8), rows, &flags, err));
        joining->out->omitted->columns[index] = flags;
        memset(column_data_mut(flags), 0, rows);
    }
    TRY(column_reserve(column, rows, err));
    if (column->type->kind == TYPE_STRING && reader->pieces.count > 2)
        TRY(buffer_reserve(&column->data, bytes, err));
    for (size_t i = 0, first = reader->skipped; column->rows < rows; i++, first = 0) {
        const struct parsed_block *piece = &reader->pieces.items[i];
        size_t count = MIN(piece->block->rows - first, rows - column->rows);
        if (flags && omitted_in(piece, index))
            memcpy(flags->data.data + column->rows, omitted_in(piece, index)->data.data + first,
                   count);
        TRY(column_append(column, piece->block->columns[index], first, count, err));
    }
    return 0;
}

static int join_pieces(const struct format_reader *reader, size_t rows, struct parsed_block *out,
                       struct error *err) {
    size_t count = reader->options.header->count;
    AUTO(parsed_block) joined = {block_empty(reader->options.header), NULL};
    joined.block->rows = rows;
    for (size_t i = 0; i < reader->pieces.count && !joined.omitted; i++)
        if (reader->pieces.items[i].omitted) joined.omitted = block_create(count, rows);
    size_t threads = reader->waiting_bytes > PARALLEL_COPY_BYTES ? reader->options.max_threads : 1;
    TRY(parallel_for(count, MAX(threads, (size_t)1), join_column,
                     &(struct joining){reader, &joined}, err));
    SWAP(*out, joined);
    return 0;
}

static void drop_rows(struct format_reader *reader, size_t rows) {
    reader->waiting_rows -= rows;
    reader->skipped += rows;
    size_t done = 0;
    struct parsed_block *pieces = reader->pieces.items;
    for (; done < reader->pieces.count && reader->skipped >= pieces[done].block->rows; done++) {
        reader->skipped -= pieces[done].block->rows;
        reader->waiting_bytes -= block_bytes(pieces[done].block);
        parsed_block_cleanup(&pieces[done]);
    }
    reader->pieces.count -= done;
    memmove(pieces, pieces + done, reader->pieces.count * sizeof *pieces);
}

int format_read(struct format_reader *reader, struct parsed_block *out, struct error *err) {
    *out = (struct parsed_block){0};
    TRY(gather_pieces(reader, err));
    size_t rows = MIN(reader->waiting_rows, reader->options.max_rows);
    if (rows == 0) return 0;
    struct parsed_block *first = &reader->pieces.items[0];
    if (!reader->skipped && first->block->rows == rows)
        *out = (struct parsed_block){block_share(first->block), MOVE(first->omitted)};
    else
        TRY(join_pieces(reader, rows, out, err));
    drop_rows(reader, rows);
    return 0;
}
