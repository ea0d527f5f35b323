// ORDER BY. Each lane gathers rows, keeping only its best if there is a limit; then all are sorted
// together, and the output gathers them a block at a time. A lane that outgrows the memory
// writes its rows to disk as a sorted run, and the runs are merged, in several passes if they are
// many.
#include "base/pool.h"
#include "compute/operators/top.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"

// A run is written in blocks of this share of the budget. Merging holds each run's next rows
// several times over.
enum { BLOCKS_PER_BUDGET = 1024, MIN_SPILLED_BLOCK_BYTES = 8192, COPIES = 8, MIN_MERGED_RUNS = 8 };

struct order_stream {
    struct stream stream, *input;
    struct query *query;
    struct sort_order order;
    uint64_t limit;
    _Atomic uint64_t *rows_seen;
    const struct top *top;
    struct block **gathered; // by lane; in the end the first has all
    size_t lane_count;
    uint32_t *sorted; // the first `sorted_count` are the result's rows
    size_t sorted_count, block_size;
    atomic_size_t next_block;
    struct memory_budget budget;
    struct spill *spill;           // a list for each run
    VECTOR(struct run_head) heads; // of the runs being merged, from `first_run` on
    size_t first_run;
};

static void release(void *argument) {
    struct order_stream *self = argument;
    for (size_t i = 0; i < self->lane_count; i++) block_destroy(self->gathered[i]);
    data_free(self->sorted);
    for (size_t i = 0; i < self->heads.count; i++) block_destroy(self->heads.items[i].block);
    VECTOR_FREE(&self->heads);
}

static int check_query(void *query, struct error *err) { return query_check(query, err); }

static int sort_rows(const struct order_stream *self, const struct block *block, uint32_t **rows,
                     struct error *err) {
    if (block->rows > UINT32_MAX)
        return FAIL(err, ERR_TOO_MANY_ROWS, "ORDER BY cannot sort more than 2^32 rows");
    TRY(data_resize(rows, block->rows * sizeof **rows, err));
    return sort_permutation_checked(self->order, block, self->limit < block->rows ? self->limit : 0,
                                    check_query, self->query, *rows, err);
}

// Cuts a block of at least `limit` rows down to its best, and tells the source where they end.
static int keep_best(const struct order_stream *self, struct block **block, struct error *err) {
    AUTO_DATA uint32_t *rows = NULL;
    AUTO(block) *best = block_empty(self->stream.header);
    TRY(sort_rows(self, *block, &rows, err));
    for (size_t i = 0; i < best->count; i++)
        TRY(column_append_rows(best->columns[i], (*block)->columns[i], rows, self->limit, err));
    best->rows = self->limit;
    SWAP(*block, best);
    if (self->top) top_tighten(self->top, self->order, *block, self->limit - 1);
    return 0;
}

static size_t spilled_block_bytes(const struct order_stream *self) {
    return MAX(self->budget.size / BLOCKS_PER_BUDGET, (uint64_t)MIN_SPILLED_BLOCK_BYTES);
}

// Appends `count` rows of `block` to a run: those listed, or for NULL its first.
static int write_rows(struct order_stream *self, size_t run, const struct block *block,
                      const uint32_t *rows, size_t count, struct error *err) {
    size_t row_bytes = block_bytes(block) / block->rows + 1;
    size_t step = MIN(spilled_block_bytes(self) / row_bytes + 1, self->block_size);
    for (size_t first = 0; first < count; first += step) {
        AUTO(block) *piece = NULL;
        size_t size = MIN(step, count - first);
        TRY(rows ? block_gather(block, rows + first, size, &piece, err)
                 : block_slice(block, first, size, &piece, err));
        TRY(spill_write(self->spill, run, piece, err));
    }
    return 0;
}

static int spill_lane(void *context, size_t lane, struct error *err) {
    struct order_stream *self = context;
    if (!self->gathered[lane]->rows) return 0;
    AUTO(block) *block = self->gathered[lane];
    AUTO_DATA uint32_t *rows = NULL;
    self->gathered[lane] = block_empty(self->stream.header);
    TRY(sort_rows(self, block, &rows, err));
    return write_rows(self, spill_add_lists(self->spill, 1), block, rows,
                      self->limit ? MIN(self->limit, block->rows) : block->rows, err);
}

static int consume(void *context, size_t lane, bool *done, struct error *err) {
    struct order_stream *self = context;
    AUTO(chunk) chunk = {0};
    TRY(query_check(self->query, err));
    TRY(self->input->next(self->input, lane, &chunk, err));
    *done = !chunk.block;
    if (*done || !chunk.block->rows) return 0;
    if (self->rows_seen) *self->rows_seen += chunk.block->rows;
    if (self->limit && chunk.block->rows > self->limit) TRY(keep_best(self, &chunk.block, err));
    struct block **gathered = &self->gathered[lane];
    TRY(block_append(*gathered, chunk.block, 0, chunk.block->rows, err));
    if (self->limit && (*gathered)->rows >= 2 * self->limit) TRY(keep_best(self, gathered, err));
    // The memory may be another operator's, and tiny runs would only make the merge larger.
    bool helps = block_bytes(*gathered) >= self->budget.size / 4 / self->lane_count;
    return helps && memory_budget_is_spent(&self->budget) ? spill_lane(self, lane, err) : 0;
}

// A round ends with the shortest head, so topping up those that run low keeps the rounds large.
static int top_up(struct order_stream *self, size_t run, struct error *err) {
    struct run_head *head = &self->heads.items[run];
    AUTO(block) *more = NULL;
    if (head->block && head->row * 2 < head->block->rows) return 0;
    TRY(spill_read(self->spill, self->first_run + run, &more, err));
    if (!more) return 0;
    AUTO(block) *both = block_empty(self->stream.header);
    if (head->block)
        TRY(block_append(both, head->block, head->row, head->block->rows - head->row, err));
    TRY(block_append(both, more, 0, more->rows, err));
    SWAP(head->block, both);
    head->row = 0;
    return 0;
}

static int merge_runs(struct order_stream *self, struct block **out, struct error *err) {
    for (size_t run = 0; run < self->heads.count; run++) TRY(top_up(self, run, err));
    return merge_heads(self->order, self->stream.header, self->heads.items, self->heads.count, out,
                       err);
}

// Merges the next `count` runs into a new last one.
static int unite_runs(struct order_stream *self, size_t count, struct error *err) {
    size_t united = spill_add_lists(self->spill, 1);
    while (self->heads.count < count) VECTOR_PUSH(&self->heads, {0});
    for (;;) {
        AUTO(block) *block = NULL;
        TRY(query_check(self->query, err));
        TRY(merge_runs(self, &block, err));
        if (!block) break;
        TRY(write_rows(self, united, block, NULL, block->rows, err));
    }
    self->first_run += count;
    self->heads.count = 0;
    return 0;
}

static int start_merging(struct order_stream *self, struct error *err) {
    TRY(parallel_for(self->lane_count, self->stream.lanes, spill_lane, self, err));
    size_t most =
        MAX(self->budget.size / COPIES / spilled_block_bytes(self), (uint64_t)MIN_MERGED_RUNS);
    size_t left = spill_list_count(self->spill);
    for (; left > most; left = spill_list_count(self->spill) - self->first_run)
        TRY(unite_runs(self, MIN(most, left - most + 1), err));
    while (self->heads.count < left) VECTOR_PUSH(&self->heads, {0});
    self->stream.lanes = 1;
    return 0;
}

static int start(struct stream *stream, struct error *err) {
    struct order_stream *self = CONTAINER_OF(stream, struct order_stream, stream);
    TRY(stream_start(self->input, err));
    self->budget =
        memory_budget_start(self->query, self->query->settings.max_bytes_before_external_sort);
    TRY(parallel_lanes(self->input->lanes, consume, self, err));
    if (spill_list_count(self->spill)) return start_merging(self, err);
    struct block *all = self->gathered[0];
    for (size_t lane = 1; lane < self->lane_count; lane++) {
        AUTO(block) *other = MOVE(self->gathered[lane]);
        TRY(block_append(all, other, 0, other->rows, err));
    }
    if (all->rows) TRY(sort_rows(self, all, &self->sorted, err));
    self->sorted_count = self->limit ? MIN(self->limit, all->rows) : all->rows;
    stream->lanes = MIN(stream->lanes, self->sorted_count / self->block_size + 1);
    return 0;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct order_stream *self = CONTAINER_OF(stream, struct order_stream, stream);
    *out = (struct chunk){NULL, self->next_block++};
    if (self->heads.count) return merge_runs(self, &out->block, err);
    size_t first = out->sequence * self->block_size;
    if (first >= self->sorted_count) return 0;
    return block_gather(self->gathered[0], self->sorted + first,
                        MIN(self->block_size, self->sorted_count - first), &out->block, err);
}

struct stream *stream_order(struct query *query, struct stream *input, struct sort_order order,
                            struct order_limit limit) {
    struct order_stream *self = ARENA_NEW(&query->arena, order_stream);
    *self = (struct order_stream){
        .stream = {input->header, query_threads(query), next, .start = start},
        .input = input,
        .query = query,
        .order = order,
        .limit = limit.rows,
        .rows_seen = limit.rows_seen,
        .top = limit.top,
        .gathered = ARENA_ARRAY(&query->arena, struct block *, input->lanes),
        .lane_count = input->lanes,
        .block_size = query_block_size(query),
        .spill = spill_create(query, input->header),
    };
    for (size_t lane = 0; lane < input->lanes; lane++)
        self->gathered[lane] = block_empty(input->header);
    arena_defer(&query->arena, release, self);
    return stream_label(query, &self->stream, "Sorting", input);
}
