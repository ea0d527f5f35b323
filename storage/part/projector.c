#include "storage/part/projector.h"

#include "compute/column/sort.h"
#include "compute/operators/group.h"
#include "storage/part/reader.h"
#include "storage/part/store.h"

// A run ends after so many blocks or bytes of rows. Groups are dearer, but mostly far fewer.
enum { RUN_BLOCKS = 256, RUN_BYTES = 128 << 20, GROUP_RUN_BLOCKS = 32, RUNS_PER_MERGE = 16 };
enum { BLOCK_BYTES = 10 << 20 };

struct projector {
    const struct projection *projection;
    struct part_store *scratch;
    const struct partition *partition;
    const struct write_watch *watch;
    size_t block_rows; // the most that a block of the table's part has had

    struct arena arena;
    struct expr_list inputs; // the columns, but each aggregate's arguments in its place
    struct group_spec spec;
    // The run in hand is one of these two.
    struct block *rows;
    struct grouping *groups;
    size_t taken_bytes;

    struct part_list runs;
    uint64_t runs_made;
};

static run_merger_fn *run_merger;
void projector_set_merger(run_merger_fn *merge) { run_merger = merge; }

struct projector *projector_create(const struct projection *projection, struct part_store *store,
                                   const struct partition *partition,
                                   const struct write_watch *watch) {
    struct projector *self = NEW(projector);
    *self = (struct projector){projection, part_store_scratch(store), partition, watch};
    VECTOR(const struct type *) keys = {0};
    VECTOR(const struct aggregate *) aggregates = {0};
    EACH (each, &projection->columns) {
        const struct expr *column = *each;
        if (column->kind != EXPR_AGGREGATE) {
            ARENA_PUSH(&self->arena, &keys, column->type);
            ARENA_PUSH(&self->arena, &self->inputs, column);
            continue;
        }
        ARENA_PUSH(&self->arena, &aggregates, column->aggregate);
        for (size_t i = 0; i < column->argument_count; i++)
            ARENA_PUSH(&self->arena, &self->inputs, column->arguments[i]);
    }
    self->spec = (struct group_spec){keys.items, keys.count, aggregates.items, aggregates.count};
    return self;
}

void projector_destroy(struct projector *self) {
    block_destroy(self->rows);
    grouping_destroy(self->groups);
    part_list_cleanup(&self->runs);
    arena_cleanup(&self->arena);
    mem_free(self);
}

struct chosen_rows {
    const struct block *block;
    const uint32_t *rows;
    size_t count;
};

static int gather_column(void *context, size_t position, struct column **out, struct error *err) {
    const struct chosen_rows *chosen = context;
    return column_gather(chosen->block->columns[position], chosen->rows, chosen->count, out, err);
}

static int write_block(struct part_writer *writer, struct chosen_rows chosen, size_t key_count,
                       struct error *err) {
    AUTO(block) *ends = block_create(key_count, 2);
    uint32_t rows[] = {chosen.rows[0], chosen.rows[chosen.count - 1]};
    for (size_t i = 0; i < key_count; i++)
        TRY(column_gather(chosen.block->columns[i], rows, 2, &ends->columns[i], err));
    return part_writer_add(writer, chosen.count, ends, gather_column, &chosen, 1, err);
}

static int write_sorted(const struct projector *self, const struct block *run,
                        struct part_writer *writer, struct error *err) {
    size_t key_count = self->projection->key_count;
    AUTO_FREE struct sort_key *keys = mem_alloc(key_count * sizeof *keys);
    for (size_t i = 0; i < key_count; i++) keys[i].column = i;
    AUTO_DATA uint32_t *order = NULL;
    TRY(data_resize(&order, run->rows * sizeof *order, err));
    TRY(sort_permutation((struct sort_order){keys, key_count}, run, 0, order, err));
    size_t most = MIN(self->block_rows, BLOCK_BYTES / (block_bytes(run) / run->rows + 1) + 1);
    for (size_t first = 0; first < run->rows; first += most)
        TRY(write_block(writer,
                        (struct chosen_rows){run, order + first, MIN(most, run->rows - first)},
                        key_count, err));
    return 0;
}

static int write_run(struct projector *self, struct part_writer *writer, struct error *err) {
    AUTO(grouping) *groups = MOVE(self->groups);
    AUTO(block) *run = MOVE(self->rows);
    self->taken_bytes = 0;
    if (groups) TRY(grouping_finish(groups, true, &run, err));
    TRY(block_flatten(run, err));
    return write_sorted(self, run, writer, err);
}

static int merge_last(struct projector *self, size_t count, struct error *err) {
    struct part_list *runs = &self->runs;
    struct part *merged = NULL;
    TRY(run_merger(
        self->projection->schema, &(struct part_list){runs->items + runs->count - count, count},
        (struct block_limits){self->block_rows, BLOCK_BYTES}, *self->watch, &merged, err));
    while (count--) part_unref(runs->items[--runs->count]);
    VECTOR_PUSH(runs, merged);
    return 0;
}

// Runs are merged as the digits of a counter carry, so a row is rewritten a few times at most.
static int set_run_aside(struct projector *self, struct error *err) {
    AUTO(part_writer) *writer =
        part_writer_create(self->scratch, self->projection->schema, self->partition);
    struct part *run = NULL;
    TRY(write_run(self, writer, err));
    TRY(part_writer_finish(writer, &run, err));
    VECTOR_PUSH(&self->runs, run);
    for (uint64_t made = ++self->runs_made; made % RUNS_PER_MERGE == 0; made /= RUNS_PER_MERGE)
        TRY(merge_last(self, RUNS_PER_MERGE, err));
    return 0;
}

int projector_add(struct projector *self, const struct block *columns, struct error *err) {
    AUTO(block) *values = NULL;
    TRY(expr_evaluate_all(&self->inputs, columns, &values, err));
    TRY(block_flatten(values, err));
    self->block_rows = MAX(self->block_rows, values->rows);
    self->taken_bytes += block_bytes(values);
    bool is_full = self->taken_bytes >= RUN_BYTES;
    if (self->projection->aggregates) {
        if (!self->groups) self->groups = grouping_create(&self->spec);
        TRY(grouping_add(self->groups, values, err));
        is_full |= grouping_count(self->groups) >= GROUP_RUN_BLOCKS * self->block_rows;
    } else {
        if (!self->rows) self->rows = block_empty(&self->projection->schema->stored);
        TRY(block_append(self->rows, values, 0, values->rows, err));
        is_full |= self->rows->rows >= RUN_BLOCKS * self->block_rows;
    }
    return is_full ? set_run_aside(self, err) : 0;
}

int projector_finish(struct projector *self, struct part_writer *writer, struct error *err) {
    if (!self->runs.count) return write_run(self, writer, err);
    if (self->rows || self->groups) TRY(set_run_aside(self, err));
    if (self->runs.count > 1) TRY(merge_last(self, self->runs.count, err));
    AUTO(part_reader) reader = {0};
    TRY(part_reader_open(&reader, self->runs.items[0], self->projection->schema, err));
    for (size_t block = 0; block < reader.footer->block_count; block++) {
        if (self->watch->check) TRY(self->watch->check(self->watch->context, err));
        TRY(part_writer_copy(writer, &reader, block, err));
    }
    return 0;
}
