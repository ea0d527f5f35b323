// The half of a merge that decides the order of rows. It goes in rounds. The source whose current
// block ends first leads a round; every row that sorts before that end, in any source, is then
// known, and one stable sort of their keys interleaves them.
#include "storage/merge/merge.h"

#include "compute/column/sort.h"
#include "storage/merge/expiry.h"
#include "storage/merge/output.h"

struct source {
    struct part_reader reader;
    const struct block *key_ends;
    size_t index;               // of its current block
    struct source_block *block; // that block, once opened; the output owns it
    size_t row;                 // the first of its rows that is not yet in the output
    size_t share;               // how many of them belong to this round
};

struct merger {
    struct source *sources;
    size_t count;
    struct sort_order order;
    struct merge_output output;
};

static void merger_cleanup(struct merger *merger) {
    merge_output_cleanup(&merger->output);
    for (size_t i = 0; i < merger->count; i++) part_reader_cleanup(&merger->sources[i].reader);
    mem_free(merger->sources);
    mem_free((void *)merger->order.keys);
}

static bool is_finished(const struct source *source) {
    return source->index == source->reader.footer->block_count;
}

// Whether a row of `source` comes before the end of the leader's block. Ties go to earlier sources.
static bool precedes(const struct merger *merger, const struct source *source,
                     const struct block *keys, size_t row, const struct source *leader) {
    int order = sort_compare(merger->order, keys, row, leader->key_ends, leader->index * 2 + 1);
    return order < 0 || (order == 0 && source <= leader);
}

static struct source *find_leader(struct merger *merger) {
    struct source *leader = NULL;
    for (struct source *source = merger->sources; source < merger->sources + merger->count;
         source++)
        if (!is_finished(source) &&
            (!leader || precedes(merger, source, source->key_ends, source->index * 2 + 1, leader)))
            leader = source;
    return leader;
}

static int open_block(struct merger *merger, struct source *source, struct error *err) {
    if (source->block) return 0;
    TRY(source_block_open(&source->reader, source->index, &source->block, err));
    merge_output_adopt(&merger->output, source->block);
    return 0;
}

static int find_share(struct merger *merger, struct source *source, const struct source *leader,
                      struct error *err) {
    source->share = 0;
    if (source == leader || is_finished(source)) return 0;
    if (!source->block && !precedes(merger, source, source->key_ends, source->index * 2, leader))
        return 0;
    TRY(open_block(merger, source, err));
    size_t low = source->row, high = source->block->rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (precedes(merger, source, source->block->keys, middle, leader))
            low = middle + 1;
        else
            high = middle;
    }
    source->share = low - source->row;
    return 0;
}

static void next_block(struct source *source) {
    source->index++;
    source->block = NULL;
    source->row = 0;
}

// Puts `blocks`, which lists the round's rows source by source, in the order of their keys.
static int interleave(struct merger *merger, const struct source *leader,
                      struct source_block **blocks, size_t rows, struct error *err) {
    AUTO(block) *keys = block_create(merger->order.count, 0);
    for (size_t i = 0; i < keys->count; i++)
        keys->columns[i] = column_empty(leader->block->keys->columns[i]->type);
    for (const struct source *s = merger->sources; s < merger->sources + merger->count; s++)
        if (s->share) TRY(block_append(keys, s->block->keys, s->row, s->share, err));
    AUTO_DATA uint32_t *order = NULL;
    AUTO_DATA struct source_block **unsorted = NULL;
    TRY(data_resize(&order, rows * sizeof *order, err));
    TRY(data_resize(&unsorted, rows * sizeof *unsorted, err));
    TRY(sort_permutation(merger->order, keys, 0, order, err));
    memcpy(unsorted, blocks, rows * sizeof *blocks);
    for (size_t i = 0; i < rows; i++) blocks[i] = unsorted[order[i]];
    return 0;
}

static int queue_round(struct merger *merger, struct source *leader, struct error *err) {
    TRY(open_block(merger, leader, err));
    leader->share = leader->block->rows - leader->row;
    struct source *end = merger->sources + merger->count;
    size_t rows = 0, bytes = 0;
    for (const struct source *source = merger->sources; source < end; source++) {
        rows += source->share;
        if (source->share) bytes += source->share * source->block->row_bytes;
    }
    struct source_block **blocks = merge_output_extend(&merger->output, rows, bytes), **at = blocks;
    for (const struct source *source = merger->sources; source < end; source++)
        for (size_t i = 0; i < source->share; i++) *at++ = source->block;
    if (rows > leader->share) TRY(interleave(merger, leader, blocks, rows, err));
    for (struct source *source = merger->sources; source < end; source++)
        if (source->share && (source->row += source->share) == source->block->rows)
            next_block(source);
    return 0;
}

static bool is_half_full(struct block_limits limits, size_t rows, size_t bytes) {
    return rows >= limits.rows - limits.rows / 2 || bytes >= limits.bytes / 2;
}

// The leader's block is untouched, and no other source has a row before its end.
static int pass_block(struct merger *merger, struct source *leader, struct error *err) {
    struct merge_output *output = &merger->output;
    struct block_limits limits = output->request->limits;
    size_t rows = leader->reader.footer->block_rows[leader->index], bytes = 0;
    TRY(part_reader_block_bytes(&leader->reader, leader->index, &bytes, err));
    if (!is_half_full(limits, rows, bytes)) return queue_round(merger, leader, err);
    // A few rows that wait are folded into this block, so that the next ones can be copied.
    size_t waiting = merge_output_queued_rows(output);
    if (waiting && !is_half_full(limits, waiting, output->queued_bytes)) {
        TRY(queue_round(merger, leader, err));
        return merge_output_flush(output, true, err);
    }
    TRY(merge_output_flush(output, true, err));
    TRY(part_writer_copy(output->writer, &leader->reader, leader->index, err));
    output->request->progress->rows += rows;
    next_block(leader);
    return 0;
}

static int run_round(struct merger *merger, struct source *leader, struct error *err) {
    bool alone = !leader->block && !merger->output.refiner;
    for (size_t i = 0; i < merger->count; i++) {
        TRY(find_share(merger, &merger->sources[i], leader, err));
        alone &= !merger->sources[i].share;
    }
    TRY(alone ? pass_block(merger, leader, err) : queue_round(merger, leader, err));
    return merge_output_flush(&merger->output, false, err);
}

int merge_check(const struct merge_request *request, struct error *err) {
    if (request->progress->cancelled) return FAIL(err, ERR_ABORTED, "The merge was cancelled");
    return request->runner.check ? request->runner.check(request->runner.context, err) : 0;
}

static int open_sources(struct merger *merger, struct expiry_plan *expiry, struct error *err) {
    const struct merge_request *request = merger->output.request;
    AUTO_VECTOR(struct part_reader *) readers = {0};
    for (size_t i = 0; i < merger->count; i++) {
        struct source *source = &merger->sources[i];
        TRY(part_reader_open(&source->reader, request->sources->items[i], request->schema, err));
        TRY(part_reader_keys(&source->reader, &source->key_ends, err));
        VECTOR_PUSH(&readers, &source->reader);
    }
    return expiry_plan(readers.items, readers.count, request->recipe.time_s, expiry, err);
}

static int open_output(struct merge_output *output, const struct part_reader *first,
                       struct expiry_plan expiry, struct error *err) {
    const struct merge_request *request = output->request;
    const struct schema *schema = request->schema;
    struct refiner_options options = {schema->folding.kind != FOLD_NONE, expiry.touches_rows,
                                      request->recipe.time_s};
    output->writer = part_writer_create(request->store ? request->store : first->part->store,
                                        schema, &first->footer->partition);
    part_writer_watch(output->writer, merge_watch(request));
    if (schema->ttl.rules.count)
        part_writer_set_expiry(output->writer, options.time_s, expiry.codec);
    if (!options.folds && !options.expires && !request->recipe.deduplicate) return 0;
    return refiner_create(request, output->writer, options, &output->refiner, err);
}

static int run(struct merger *merger, struct part **out, struct error *err) {
    struct merge_output *output = &merger->output;
    struct expiry_plan expiry = {0};
    TRY(open_sources(merger, &expiry, err));
    if (!expiry.keeps_rows) return 0;
    TRY(open_output(output, &merger->sources[0].reader, expiry, err));
    for (struct source *leader; (leader = find_leader(merger));) {
        TRY(merge_check(output->request, err));
        TRY(run_round(merger, leader, err));
        output->request->progress->bytes_written = part_writer_size(output->writer);
    }
    TRY(merge_output_flush(output, true, err));
    if (output->refiner) TRY(refiner_flush(output->refiner, err));
    return part_writer_size(output->writer) ? part_writer_finish(output->writer, out, err) : 0;
}

int merge_parts(const struct merge_request *request, struct part **out, struct part **damaged,
                struct error *err) {
    size_t count = request->sources->count, key_count = request->schema->sorting_key.exprs.count;
    ASSERT(count > 0);
    struct sort_key *keys = mem_alloc(key_count * sizeof *keys);
    for (size_t i = 0; i < key_count; i++) keys[i].column = i;
    AUTO(merger)
    merger = {
        mem_alloc(count * sizeof(struct source)), count, {keys, key_count}, {.request = request}};
    int code = run(&merger, out, err);
    for (size_t i = 0; i < count; i++)
        if (merger.sources[i].reader.damaged) *damaged = merger.sources[i].reader.part;
    return code;
}
