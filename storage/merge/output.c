#include "storage/merge/output.h"

#include "base/pool.h"

void source_block_destroy(struct source_block *block) {
    block_destroy(block->columns);
    block_destroy(block->keys);
    mem_free(block);
}

static int decode(struct source_block *block, size_t position, struct error *err) {
    struct column **column = &block->columns->columns[position];
    return *column ? 0 : part_reader_column(block->reader, position, block->index, column, err);
}

int source_block_open(struct part_reader *reader, size_t index, struct source_block **out,
                      struct error *err) {
    const struct schema *schema = reader->schema;
    const struct expr_list *key = &schema->sorting_key.exprs;
    AUTO(source_block) *block = NEW(source_block);
    block->reader = reader;
    block->index = index;
    block->rows = reader->footer->block_rows[index];
    block->columns = block_create(schema->stored.count, block->rows);
    size_t bytes = 0;
    TRY(part_reader_block_bytes(reader, index, &bytes, err));
    block->row_bytes = bytes / block->rows;
    AUTO_FREE bool *in_key = mem_alloc(schema->stored.count);
    for (size_t i = 0; i < key->count; i++) expr_mark_inputs(key->items[i], in_key);
    for (size_t i = 0; i < schema->stored.count; i++)
        if (in_key[i]) TRY(decode(block, i, err));
    TRY(expr_evaluate_all(key, block->columns, &block->keys, err));
    TRY(block_flatten(block->keys, err));
    *out = MOVE(block);
    return 0;
}

void merge_output_cleanup(struct merge_output *output) {
    for (size_t i = 0; i < output->blocks.count; i++) source_block_destroy(output->blocks.items[i]);
    VECTOR_FREE(&output->blocks);
    buffer_cleanup(&output->queue);
    if (output->refiner) refiner_destroy(output->refiner);
    if (output->writer) part_writer_destroy(output->writer);
}

void merge_output_adopt(struct merge_output *output, struct source_block *block) {
    VECTOR_PUSH(&output->blocks, block);
}

struct source_block **merge_output_extend(struct merge_output *output, size_t rows, size_t bytes) {
    output->queued_bytes += bytes;
    return buffer_extend(&output->queue, rows * sizeof(struct source_block *));
}

size_t merge_output_queued_rows(const struct merge_output *output) {
    return output->queue.size / sizeof(struct source_block *);
}

// A block's column is the sources' shares laid end to end, and then shuffled into order.
struct assembly {
    struct merge_output *output;
    size_t rows;
    const uint32_t *shuffle; // NULL if they are in order as they lie
    struct block *whole;     // for the refiner
};

static int assemble_column(void *context, size_t position, struct column **out, struct error *err) {
    const struct assembly *assembly = context;
    const struct merge_output *output = assembly->output;
    AUTO(column) *joined = column_empty(output->request->schema->stored.items[position].type);
    TRY(column_reserve(joined, assembly->rows, err));
    for (size_t i = 0; i < output->blocks.count; i++) {
        struct source_block *block = output->blocks.items[i];
        if (!block->taken) continue;
        TRY(decode(block, position, err));
        TRY(column_append(joined, block->columns->columns[position], block->written, block->taken,
                          err));
    }
    if (assembly->shuffle)
        return column_gather(joined, assembly->shuffle, assembly->rows, out, err);
    *out = MOVE(joined);
    return 0;
}

static struct block *key_ends(const struct source_block *first, const struct source_block *last) {
    struct block *ends = block_create(first->keys->count, 2);
    for (size_t i = 0; i < ends->count; i++) {
        ends->columns[i] = column_empty(first->keys->columns[i]->type);
        column_push_row(ends->columns[i], first->keys->columns[i], first->written);
        column_push_row(ends->columns[i], last->keys->columns[i], last->written + last->taken - 1);
    }
    return ends;
}

// False if the shuffle changes nothing.
static bool plan_shuffle(struct merge_output *output, struct source_block *const *sources,
                         size_t rows, uint32_t *shuffle) {
    for (size_t row = 0; row < rows; row++) sources[row]->taken++;
    for (size_t i = 0, position = 0; i < output->blocks.count; i++) {
        output->blocks.items[i]->position = position;
        position += output->blocks.items[i]->taken;
    }
    bool moves = false;
    for (size_t row = 0; row < rows; row++) {
        shuffle[row] = sources[row]->position++;
        moves |= shuffle[row] != row;
    }
    return moves;
}

static void retire_rows(struct merge_output *output) {
    size_t kept = 0;
    for (size_t i = 0; i < output->blocks.count; i++) {
        struct source_block *block = output->blocks.items[i];
        output->queued_bytes -= block->taken * block->row_bytes;
        block->written += block->taken;
        block->taken = 0;
        if (block->written < block->rows)
            output->blocks.items[kept++] = block;
        else
            source_block_destroy(block);
    }
    output->blocks.count = kept;
}

static int assemble_into_whole(void *context, size_t position, struct error *err) {
    const struct assembly *assembly = context;
    return assemble_column(context, position, &assembly->whole->columns[position], err);
}

static int hand_over(struct assembly *assembly, struct source_block *const *sources,
                     struct error *err) {
    struct merge_output *output = assembly->output;
    size_t rows = assembly->rows, threads = MAX(output->request->runner.max_threads, 1UL);
    if (!output->refiner) {
        AUTO(block) *ends = key_ends(sources[0], sources[rows - 1]);
        return part_writer_add(output->writer, rows, ends, assemble_column, assembly, threads, err);
    }
    AUTO(block) *whole = assembly->whole =
        block_create(output->request->schema->stored.count, rows);
    TRY(parallel_for(whole->count, threads, assemble_into_whole, assembly, err));
    return refiner_add(output->refiner, whole, err);
}

static int write_block(struct merge_output *output, struct source_block *const *sources,
                       size_t rows, struct error *err) {
    AUTO_DATA uint32_t *shuffle = NULL;
    TRY(data_resize(&shuffle, rows * sizeof *shuffle, err));
    bool moves = plan_shuffle(output, sources, rows, shuffle);
    TRY(hand_over(&(struct assembly){output, rows, moves ? shuffle : NULL}, sources, err));
    retire_rows(output);
    output->request->progress->rows += rows;
    return 0;
}

// How many of the first `rows` fit in a block; at least one.
static size_t rows_within(struct source_block *const *sources, size_t rows, size_t max_bytes) {
    size_t count = 0;
    for (size_t bytes = 0; count < rows && bytes < max_bytes; count++)
        bytes += sources[count]->row_bytes;
    return count;
}

int merge_output_flush(struct merge_output *output, bool all, struct error *err) {
    struct block_limits limits = output->request->limits;
    struct source_block *const *sources = (struct source_block *const *)output->queue.data;
    size_t done = 0, queued = merge_output_queued_rows(output);
    while (done < queued &&
           (all || queued - done >= limits.rows || output->queued_bytes >= limits.bytes)) {
        size_t left = queued - done, blocks = (left + limits.rows - 1) / limits.rows;
        size_t rows = all ? (left + blocks - 1) / blocks : MIN(left, limits.rows);
        if (output->queued_bytes >= limits.bytes)
            rows = rows_within(sources + done, rows, limits.bytes);
        TRY(write_block(output, sources + done, rows, err));
        done += rows;
    }
    if (done) buffer_consume(&output->queue, done * sizeof *sources);
    return 0;
}
