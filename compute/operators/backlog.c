#include "compute/operators/backlog.h"

#include "base/vector.h"

enum {
    RUN_BYTES = 768 << 10, // are sorted at once, in the cache
    TAKEN_ROWS = 8192,
};

struct run {
    struct block *rows;
    uint32_t starts[KEY_PARTITIONS + 1];
};

struct backlog {
    size_t key_count, bytes;
    struct block *unsorted;
    struct buffer spread; // of the unsorted rows
    VECTOR(struct run) runs;
    struct key_table *sample; // the keys of partition 0
};

static struct block *empty_like(const struct block *model) {
    struct block *block = block_create(model->count, 0);
    for (size_t i = 0; i < block->count; i++)
        block->columns[i] = column_empty(model->columns[i]->type);
    return block;
}

struct backlog *backlog_create(const struct block *model, size_t key_count) {
    struct backlog *backlog = NEW(backlog);
    AUTO_FREE const struct type **types = mem_alloc(key_count * sizeof *types);
    for (size_t i = 0; i < key_count; i++) types[i] = model->columns[i]->type;
    *backlog = (struct backlog){key_count, .unsorted = empty_like(model),
                                .sample = key_table_create(types, key_count)};
    return backlog;
}

void backlog_destroy(struct backlog *backlog) {
    if (!backlog) return;
    EACH (run, &backlog->runs) block_destroy(run->rows);
    VECTOR_FREE(&backlog->runs);
    block_destroy(backlog->unsorted);
    buffer_cleanup(&backlog->spread);
    key_table_destroy(backlog->sample);
    mem_free(backlog);
}

size_t backlog_bytes(const struct backlog *backlog) { return backlog->bytes; }

size_t backlog_estimate_keys(const struct backlog *backlog) {
    return key_table_count(backlog->sample) * KEY_PARTITIONS;
}

int backlog_seal(struct backlog *backlog, struct error *err) {
    struct block *unsorted = backlog->unsorted;
    if (!unsorted->rows) return 0;
    struct run run;
    AUTO_DATA uint32_t *order = NULL;
    TRY(data_resize(&order, unsorted->rows * sizeof *order, err));
    keys_order_by_spread((const uint8_t *)backlog->spread.data, unsorted->rows, KEY_PARTITION_BITS,
                         order, run.starts);
    TRY(block_gather(unsorted, order, unsorted->rows, &run.rows, err));
    VECTOR_PUSH(&backlog->runs, run);
    backlog->bytes += block_bytes(run.rows);
    for (size_t i = 0; i < unsorted->count; i++) column_truncate(unsorted->columns[i], 0);
    unsorted->rows = backlog->spread.size = 0;

    AUTO(block) *sample = NULL;
    TRY(block_slice(run.rows, 0, run.starts[1], &sample, err));
    return key_table_insert(backlog->sample, sample->columns, sample->rows, order, err);
}

int backlog_add(struct backlog *backlog, const struct block *block, struct error *err) {
    TRY(buffer_reserve(&backlog->spread, block->rows, err));
    TRY(keys_spread(block->columns, backlog->key_count, block->rows,
                    buffer_extend(&backlog->spread, block->rows), err));
    TRY(block_append(backlog->unsorted, block, 0, block->rows, err));
    return block_bytes(backlog->unsorted) < RUN_BYTES ? 0 : backlog_seal(backlog, err);
}

int backlog_take(const struct backlog *backlog, size_t partition, size_t *position,
                 struct block **out, struct error *err) {
    AUTO(block) *rows = empty_like(backlog->unsorted);
    for (size_t i = 0; i < rows->count; i++) TRY(column_reserve(rows->columns[i], TAKEN_ROWS, err));
    for (; *position < backlog->runs.count; ++*position) {
        const struct run *run = &backlog->runs.items[*position];
        size_t first = run->starts[partition], count = run->starts[partition + 1] - first;
        if (rows->rows && rows->rows + count > TAKEN_ROWS) break;
        TRY(block_append(rows, run->rows, first, count, err));
    }
    *out = rows->rows ? MOVE(rows) : NULL;
    return 0;
}
