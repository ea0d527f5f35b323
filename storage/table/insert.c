#include "storage/table/insert.h"

#include "base/clock.h"
#include "base/events.h"
#include "compute/column/sort.h"
#include "storage/merge/fold.h"
#include "storage/table/internal.h"
#include "storage/table/moves.h"
#include "storage/table/partition.h"

// The rows of one partition: positions [first, end) of the sorted order.
struct share {
    struct partition partition;
    size_t first, end;
};

struct insertion {
    struct table *table;
    const struct schema *schema;
    const struct block *block;
    struct block *folded; // the block, if it is not the caller's
    const struct insert_options *options;
    struct block_limits limits;
    size_t row_bytes; // on average, in memory
    struct block *partition_keys, *sorting_keys;
    uint32_t *order; // the block's rows by partition, then by key
    VECTOR(struct share) shares;
    struct part_list parts; // one for each share; NULL until written
    struct arena arena;
};

static void insertion_cleanup(struct insertion *insertion) {
    block_destroy(insertion->folded);
    block_destroy(insertion->partition_keys);
    block_destroy(insertion->sorting_keys);
    data_free(insertion->order);
    part_list_cleanup(&insertion->parts);
    arena_cleanup(&insertion->arena);
}

static struct sort_order ascending(struct arena *arena, size_t count) {
    struct sort_key *keys = ARENA_ARRAY(arena, struct sort_key, count);
    for (size_t i = 0; i < count; i++) keys[i].column = i;
    return (struct sort_order){keys, count};
}

// `runs`, unless it is NULL, gets the order instead of the insertion.
static int sort_rows(struct insertion *insertion, struct runs *runs, struct error *err) {
    const struct schema *schema = insertion->schema;
    const struct block *block = insertion->block;
    TRY(expr_evaluate_all(&schema->partition_key.exprs, block, &insertion->partition_keys, err));
    TRY(expr_evaluate_all(&schema->sorting_key.exprs, block, &insertion->sorting_keys, err));
    const struct block *first = insertion->partition_keys, *second = insertion->sorting_keys;
    AUTO(block) *keys = block_create(first->count + second->count, block->rows);
    for (size_t i = 0; i < keys->count; i++)
        keys->columns[i] =
            column_ref(i < first->count ? first->columns[i] : second->columns[i - first->count]);
    if (runs) return runs_sort(keys, runs, err);
    TRY(data_resize(&insertion->order, block->rows * sizeof *insertion->order, err));
    return sort_permutation(ascending(&insertion->arena, keys->count), keys, 0, insertion->order,
                            err);
}

static int fold_and_sort(struct insertion *insertion, struct error *err) {
    const struct schema *schema = insertion->schema;
    TRY(fold_check(schema, insertion->block, err));
    if (!insertion->options->folds || schema->folding.kind == FOLD_NONE)
        return sort_rows(insertion, NULL, err);
    AUTO(runs) runs = {0};
    TRY(sort_rows(insertion, &runs, err));
    if (runs.count == insertion->block->rows && schema->folding.kind != FOLD_SUMMING) {
        insertion->order = MOVE(runs.order);
        return 0;
    }
    TRY(fold_rows(schema, FOLD_TO_STORE, insertion->block, &runs, &insertion->folded, err));
    insertion->block = insertion->folded;
    block_destroy(MOVE(insertion->partition_keys));
    block_destroy(MOVE(insertion->sorting_keys));
    return insertion->block->rows ? sort_rows(insertion, NULL, err) : 0;
}

static size_t partition_end(const struct insertion *insertion, struct sort_order order,
                            size_t first) {
    const struct block *keys = insertion->partition_keys;
    size_t low = first + 1, high = insertion->block->rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sort_compare(order, keys, insertion->order[first], keys, insertion->order[middle]))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int split_by_partition(struct insertion *insertion, struct error *err) {
    struct arena *arena = &insertion->arena;
    struct sort_order order = ascending(arena, insertion->partition_keys->count);
    size_t limit = insertion->options->max_partitions;
    for (struct share share = {0}; share.end < insertion->block->rows;) {
        if (limit && insertion->shares.count == limit)
            return FAIL_HINT(err, ERR_TOO_MANY_PARTS,
                             "Partition by something coarser, such as the month, or raise "
                             "max_partitions_per_insert_block.",
                             "Too many partitions for one inserted block: more than %zu", limit);
        share.first = share.end;
        share.end = partition_end(insertion, order, share.first);
        TRY(partition_of_row(insertion->partition_keys, insertion->order[share.first], arena,
                             &share.partition, err));
        ARENA_PUSH(arena, &insertion->shares, share);
        VECTOR_PUSH(&insertion->parts, NULL);
    }
    return 0;
}

// The most parts in a partition that the block goes to. The table's mutex is held.
static size_t most_parts(const struct insertion *insertion) {
    size_t most = 0;
    for (size_t i = 0; i < insertion->shares.count; i++) {
        struct part_span span =
            part_set_partition(&insertion->table->active, insertion->shares.items[i].partition.id);
        most = MAX(most, span.end - span.first);
    }
    return most;
}

static int refuse(const struct table *table, size_t parts, const char *setting, struct error *err) {
    count_event(EVENT_REJECTED_INSERTS, 1);
    return FAIL_HINT(err, ERR_TOO_MANY_PARTS,
                     table->merges_stopped
                         ? "Its merges are stopped: run SYSTEM START MERGES."
                         : "Merges are slower than inserts: insert fewer, larger batches.",
                     "Too many parts (%zu) in table %s.%s, which has reached %s", parts,
                     table->label.database, table->label.table, setting);
}

// The delay grows with the number of parts, and ends early if merges catch up.
static int wait_for_merges(const struct insertion *insertion, struct error *err) {
    struct table *table = insertion->table;
    LOCK(&table->mutex);
    const struct table_settings *settings = &table->settings;
    size_t parts = most_parts(insertion);
    uint64_t delay_from = settings->parts_to_delay_insert, limit = settings->parts_to_throw_insert;
    if (table->active.parts.count >= settings->max_parts_in_total)
        return refuse(table, table->active.parts.count, "max_parts_in_total", err);
    if (parts >= limit) return refuse(table, parts, "parts_to_throw_insert", err);
    if (!delay_from || parts < delay_from) return 0;
    count_event(EVENT_DELAYED_INSERTS, 1);
    double excess = (double)(parts - delay_from + 1) / (double)(limit - delay_from);
    uint64_t longest_ms = MIN(settings->max_delay_to_insert, (uint64_t)UINT32_MAX) * 1000;
    uint64_t deadline_ms = clock_ms() + (uint64_t)(excess * (double)longest_ms) + 1;
    while (!table->closed && most_parts(insertion) >= delay_from &&
           condition_wait_until(&table->changed, &table->mutex, deadline_ms)) {
    }
    return table_check_open(table, err);
}

struct block_rows {
    const struct block *block;
    const uint32_t *rows;
    size_t count;
};

static int gather_column(void *context, size_t position, struct column **out, struct error *err) {
    const struct block_rows *rows = context;
    return column_gather(rows->block->columns[position], rows->rows, rows->count, out, err);
}

// The last two blocks split their rows evenly, so that a merge can copy both.
static int write_share(void *context, size_t item, struct error *err) {
    struct insertion *insertion = context;
    const struct share *share = &insertion->shares.items[item];
    struct table *table = insertion->table;
    struct part_store *store =
        table_place(table, NULL, (share->end - share->first) * insertion->row_bytes);
    AUTO(part_writer) *writer = part_writer_create(store, insertion->schema, &share->partition);
    size_t most_rows = insertion->limits.rows;
    for (size_t first = share->first; first < share->end;) {
        size_t left = share->end - first, blocks = (left + most_rows - 1) / most_rows;
        struct block_rows rows = {insertion->block, insertion->order + first,
                                  blocks == 2 ? (left + 1) / 2 : MIN(left, most_rows)};
        AUTO(block) *key_ends = NULL;
        uint32_t ends[] = {rows.rows[0], rows.rows[rows.count - 1]};
        TRY(block_gather(insertion->sorting_keys, ends, 2, &key_ends, err));
        TRY(part_writer_add(writer, rows.count, key_ends, gather_column, &rows,
                            insertion->options->max_threads, err));
        first += rows.count;
    }
    TRY(part_writer_finish(writer, &insertion->parts.items[item], err));
    table_settle(table, insertion->parts.items[item], NULL);
    return 0;
}

static int write_parts(struct insertion *insertion, struct error *err) {
    const struct block *block = insertion->block;
    size_t bytes = 0;
    for (size_t i = 0; i < block->count; i++) bytes += column_flat_bytes(block->columns[i]);
    struct block_limits *limits = &insertion->limits;
    *limits = table_block_limits(insertion->table);
    insertion->row_bytes = bytes / block->rows;
    limits->rows = MIN(limits->rows, MAX(limits->bytes / (insertion->row_bytes + 1), 1UL));
    return parallel_for(insertion->shares.count, insertion->options->max_threads, write_share,
                        insertion, err);
}

static struct hash128 token_of(const struct insertion *insertion) {
    const struct insert_options *options = insertion->options;
    AUTO(buffer) identity = {0};
    buffer_put_u64(&identity, options->block_index);
    buffer_put_string(&identity, slice_of(options->token ? options->token : ""));
    bool by_content = !options->token || !options->token[0];
    for (size_t i = 0; by_content && i < insertion->parts.count; i++)
        buffer_append(&identity, &insertion->parts.items[i]->digest, sizeof(struct hash128));
    return hash128_bytes(identity.data, identity.size);
}

static int commit(struct insertion *insertion, struct error *err) {
    struct table *table = insertion->table;
    struct commit_request request = {&insertion->parts, token_of(insertion), insertion->options,
                                     insertion->schema->version};
    if (insertion->options->used_token) *insertion->options->used_token = request.token;
    TRY(table_enter(table, err));
    int code = table->committer ? table->committer->commit(table->committer, table, &request, err)
                                : plain_commit(table, &request, err);
    table_leave(table);
    return code;
}

// Folding may leave no rows, and so no parts.
static int stage(struct insertion *insertion, struct error *err) {
    TRY(fold_and_sort(insertion, err));
    if (!insertion->block->rows) return 0;
    TRY(split_by_partition(insertion, err));
    TRY(wait_for_merges(insertion, err));
    return write_parts(insertion, err);
}

int table_insert(struct table *table, const struct block *block,
                 const struct insert_options *options, struct error *err) {
    if (!block->rows) return 0;
    uint64_t started_ms = clock_ms();
    AUTO(insertion) insertion = {table, options->schema ? options->schema : table->schema, block,
                                 .options = options};
    TRY(stage(&insertion, err));
    if (!insertion.block->rows) return 0;
    TRY(commit(&insertion, err));
    for (size_t i = 0; i < insertion.parts.count; i++) {
        const struct part *part = insertion.parts.items[i];
        if (part->named)
            table_report(table, &(struct part_event){PART_EVENT_NEW, &part->name, part,
                                                     .query_id = options->query_id,
                                                     .duration_ms = clock_ms() - started_ms});
        else if (!i)
            count_event(EVENT_DUPLICATED_INSERTED_BLOCKS, 1);
    }
    return 0;
}

int table_write_parts(struct table *table, const struct block *block,
                      const struct insert_options *options, struct part_list *out,
                      struct error *err) {
    if (!block->rows) return 0;
    AUTO(insertion) insertion = {table, options->schema ? options->schema : table->schema, block,
                                 .options = options};
    TRY(stage(&insertion, err));
    EACH (part, &insertion.parts) part_list_add(out, *part);
    return 0;
}

int insert_fail_overtaken(struct error *err) {
    return FAIL_HINT(err, ERR_ABORTED, "This block was not stored. Repeat the INSERT.",
                     "An ALTER narrowed the type of a column while the rows were being inserted");
}
