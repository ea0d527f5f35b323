#include "storage/part/writer.h"

#include "base/pool.h"
#include "storage/encoding/text_frame.h"
#include "storage/part/annexes.h"
#include "storage/part/reader.h"
#include "storage/part/spool.h"

enum { MIN_PARALLEL_ROWS = 1024 };

struct column_writer {
    struct codec codec;
    struct text_lessons lessons;
    struct buffer index;
    // The block in hand.
    struct buffer encoded;
    struct bounds bounds;
    struct block_entry entry;
};

struct part_writer {
    const struct schema *schema;
    struct part_spool *spool;
    struct part_footer *footer;
    struct column_writer *columns;
    struct buffer block_rows, keys;
    bool is_nested;          // so the spool is another's
    struct annexes *annexes; // or NULL
    struct write_watch watch;
};

static struct part_writer *create_on(struct part_spool *spool, const struct schema *schema,
                                     const struct partition *partition) {
    size_t count = schema->stored.count;
    struct part_writer *writer = NEW(part_writer);
    writer->schema = schema;
    writer->spool = spool;
    writer->columns = mem_alloc(count * sizeof *writer->columns);
    struct part_footer *footer = writer->footer = NEW(part_footer);
    footer->partition = *partition;
    footer->columns = data_force_resize(NULL, count * sizeof *footer->columns);
    footer->column_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct schema_column *column = schema->stored_columns[i];
        writer->columns[i].codec = column->codec;
        footer->columns[i] = (struct footer_column){column->id, slice_of(column->type->name),
                                                    codec_signature(&column->codec)};
    }
    buffer_put_varint(&writer->keys, schema->sorting_key.exprs.count);
    EACH (key, &schema->sorting_key.exprs)
        buffer_put_string(&writer->keys, slice_of((*key)->type->name));
    return writer;
}

struct part_writer *part_writer_create(struct part_store *store, const struct schema *schema,
                                       const struct partition *partition) {
    struct part_writer *writer = create_on(part_spool_create(store), schema, partition);
    writer->annexes =
        annexes_create(writer, store, schema, &writer->footer->partition, &writer->watch);
    return writer;
}

struct part_writer *part_writer_nest(struct part_writer *outer, const struct schema *schema) {
    struct part_writer *writer = create_on(outer->spool, schema, &outer->footer->partition);
    writer->is_nested = true;
    return writer;
}

void part_writer_watch(struct part_writer *writer, struct write_watch watch) {
    writer->watch = watch;
}

void part_writer_set_expiry(struct part_writer *writer, uint64_t time_s,
                            const struct codec *codec) {
    writer->footer->expired_s = time_s;
    for (size_t i = 0; codec && i < writer->footer->column_count; i++) {
        if (writer->schema->stored_columns[i]->codec_clause.count) continue;
        writer->columns[i].codec = *codec;
        writer->footer->columns[i].codec = codec_signature(codec);
    }
}

void part_writer_destroy(struct part_writer *writer) {
    for (size_t i = 0; i < writer->footer->column_count; i++) {
        text_lessons_cleanup(&writer->columns[i].lessons);
        buffer_cleanup(&writer->columns[i].index);
        buffer_cleanup(&writer->columns[i].encoded);
        bounds_cleanup(&writer->columns[i].bounds);
    }
    mem_free(writer->columns);
    if (writer->annexes) annexes_destroy(writer->annexes);
    part_footer_destroy(writer->footer);
    if (!writer->is_nested) part_spool_destroy(writer->spool);
    buffer_cleanup(&writer->block_rows);
    buffer_cleanup(&writer->keys);
    mem_free(writer);
}

uint64_t part_writer_size(const struct part_writer *writer) {
    return part_spool_size(writer->spool);
}

static uint64_t checksum_of(const struct buffer *bytes) {
    return hash_bytes(buffer_slice(bytes).data, bytes->size);
}

static int append(struct part_writer *writer, const struct buffer *bytes, struct extent *extent,
                  struct error *err) {
    if (!part_writer_size(writer))
        TRY(part_spool_write(writer->spool, SLICE(part_header, PART_HEADER_BYTES), err));
    extent->offset = part_writer_size(writer);
    extent->size = bytes->size;
    return part_spool_write(writer->spool, buffer_slice(bytes), err);
}

// Writes out the block in hand. Its keys are rows `key_row` and `key_row + 1` of `keys`.
static int finish_block(struct part_writer *writer, size_t rows, const struct block *keys,
                        size_t key_row, struct error *err) {
    for (size_t i = 0; i < writer->footer->column_count; i++) {
        struct column_writer *column = &writer->columns[i];
        TRY(append(writer, &column->encoded, &column->entry.extent, err));
        column_index_print(&column->entry, buffer_slice(&column->bounds.least),
                           buffer_slice(&column->bounds.most), &column->index);
        writer->footer->columns[i].stored_bytes += column->encoded.size;
        writer->footer->columns[i].uncompressed_bytes += column->entry.uncompressed_bytes;
        column->encoded.size = column->bounds.least.size = column->bounds.most.size = 0;
        column->bounds.known = false;
    }
    buffer_put_u32(&writer->block_rows, rows);
    for (size_t row = key_row; row < key_row + 2; row++)
        for (size_t i = 0; i < keys->count; i++)
            column_serialize(keys->columns[i], row, &writer->keys);
    return 0;
}

struct encoding_job {
    struct part_writer *writer;
    size_t rows;
    column_producer_fn *produce;
    void *context;
};

static int encode(struct part_writer *writer, size_t position, const struct column *values,
                  struct error *err) {
    const struct type *declared = writer->schema->stored.items[position].type;
    struct column_writer *column = &writer->columns[position];
    AUTO(column) *flat = NULL;
    TRY(column_flatten(values, &flat, err));
    ASSERT(flat->type->nullable == declared->nullable &&
           flat->type->physical == declared->physical);
    if (writer->annexes) annexes_offer(writer->annexes, position, flat);
    column->codec.lessons = &column->lessons;
    column->lessons.next = 0;
    TRY(encoding_write(flat, &column->codec, &column->encoded, &column->bounds, err));
    column->entry = (struct block_entry){.extent.checksum = checksum_of(&column->encoded),
                                         .uncompressed_bytes = column_bytes(flat),
                                         .bounded = column->bounds.known};
    return 0;
}

static int encode_column(void *context, size_t position, struct error *err) {
    const struct encoding_job *job = context;
    AUTO(column) *values = NULL;
    TRY(job->produce(job->context, position, &values, err));
    ASSERT(values->rows == job->rows);
    return encode(job->writer, position, values, err);
}

int part_writer_add(struct part_writer *writer, size_t rows, const struct block *key_ends,
                    column_producer_fn *produce, void *context, size_t max_threads,
                    struct error *err) {
    struct encoding_job job = {writer, rows, produce, context};
    if (rows < MIN_PARALLEL_ROWS) max_threads = 1;
    TRY(parallel_for(writer->footer->column_count, max_threads, encode_column, &job, err));
    if (writer->annexes) TRY(annexes_add(writer->annexes, rows, NULL, max_threads, err));
    return finish_block(writer, rows, key_ends, 0, err);
}

static int copy_column(struct part_writer *writer, struct part_reader *source, size_t position,
                       size_t block, struct error *err) {
    const struct footer_column *stored = part_reader_find_fitting(source, position);
    if (!stored || stored->codec != writer->footer->columns[position].codec) {
        AUTO(column) *values = NULL;
        TRY(part_reader_column(source, position, block, &values, err));
        return encode(writer, position, values, err);
    }
    struct column_writer *column = &writer->columns[position];
    const struct column_index *index = NULL;
    TRY(part_reader_index(source, position, &index, err));
    TRY(part_reader_stored(source, position, block, &column->encoded, err));
    column->entry = index->blocks[block];
    if (!column->entry.bounded) return 0;
    struct slice least = column_get_string(index->bounds, block * 2);
    struct slice most = column_get_string(index->bounds, block * 2 + 1);
    buffer_append(&column->bounds.least, least.data, least.size);
    buffer_append(&column->bounds.most, most.data, most.size);
    return 0;
}

int part_writer_amend(struct part_writer *writer, struct part_reader *source, size_t block,
                      const struct block *changed, struct error *err) {
    for (size_t i = 0; i < writer->footer->column_count; i++)
        TRY(changed && changed->columns[i] ? encode(writer, i, changed->columns[i], err)
                                           : copy_column(writer, source, i, block, err));
    const struct block *keys = NULL;
    TRY(part_reader_keys(source, &keys, err));
    size_t rows = source->footer->block_rows[block];
    if (writer->annexes)
        TRY(annexes_add(writer->annexes, rows, &(struct block_source){source, block}, 1, err));
    return finish_block(writer, rows, keys, block * 2, err);
}

int part_writer_copy(struct part_writer *writer, struct part_reader *source, size_t block,
                     struct error *err) {
    return part_writer_amend(writer, source, block, NULL, err);
}

int part_writer_append(struct part_writer *writer, const struct buffer *bytes,
                       struct extent *extent, struct error *err) {
    extent->checksum = checksum_of(bytes);
    return append(writer, bytes, extent, err);
}

typedef void footer_printer_fn(const struct part_footer *footer, struct buffer *out);

// Writes all but the directory, which it prints.
static int conclude(struct part_writer *writer, footer_printer_fn *print, struct buffer *directory,
                    struct error *err) {
    struct part_footer *footer = writer->footer;
    ASSERT(writer->block_rows.size);
    if (writer->annexes) TRY(annexes_finish(writer->annexes, footer, err));
    for (size_t i = 0; i < footer->column_count; i++)
        TRY(part_writer_append(writer, &writer->columns[i].index, &footer->columns[i].index_extent,
                               err));
    TRY(part_writer_append(writer, &writer->keys, &footer->key_extent, err));
    footer->block_count = writer->block_rows.size / sizeof *footer->block_rows;
    footer->block_rows = (uint32_t *)writer->block_rows.data;
    print(footer, directory);
    footer->block_rows = NULL; // it was only lent
    return 0;
}

int part_writer_finish(struct part_writer *writer, struct part **out, struct error *err) {
    AUTO(buffer) directory = {0};
    TRY(conclude(writer, footer_print, &directory, err));
    TRY(part_spool_write(writer->spool, buffer_slice(&directory), err));
    return part_spool_finish(writer->spool, NULL, out, err);
}

int part_writer_finish_nested(struct part_writer *writer, struct extent *directory,
                              struct error *err) {
    AUTO(buffer) bytes = {0};
    TRY(conclude(writer, footer_print_directory, &bytes, err));
    return part_writer_append(writer, &bytes, directory, err);
}
