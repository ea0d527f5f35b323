// ORDER BY. Each lane gathers rows, keeping only its best if there is a limit; then all are sorted
// together, and the output gathers them a block at a time.
#include <math.h>

#include "base/pool.h"
#include "server/executor/streams.h"

struct order_stream {
    struct stream stream, *input;
    struct query *query;
    struct sort_order order;
    uint64_t limit;
    _Atomic uint64_t *rows_seen;
    struct block **gathered; // by lane; in the end the first has all
    size_t lane_count;
    uint32_t *sorted; // the first `sorted_count` are the result's rows
    size_t sorted_count, block_size;
    atomic_size_t next_block;
};

static void release(void *argument) {
    struct order_stream *self = argument;
    for (size_t i = 0; i < self->lane_count; i++) block_destroy(self->gathered[i]);
    data_free(self->sorted);
}

static int sort_rows(const struct order_stream *self, const struct block *block, uint32_t **rows,
                     struct error *err) {
    if (block->rows > UINT32_MAX)
        return FAIL(err, ERR_TOO_MANY_ROWS, "ORDER BY cannot sort more than 2^32 rows");
    TRY(data_resize(rows, block->rows * sizeof **rows, err));
    return sort_permutation(self->order, block, self->limit < block->rows ? self->limit : 0, *rows,
                            err);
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
    const struct column *keys = (*block)->columns[self->order.keys->column];
    if (self->input->tighten &&
        !(type_is_float(keys->type) && isnan(column_get_float(keys, self->limit - 1))))
        self->input->tighten(self->input, keys, self->limit - 1);
    return 0;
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
    return self->limit && (*gathered)->rows >= 2 * self->limit ? keep_best(self, gathered, err) : 0;
}

static int start(struct stream *stream, struct error *err) {
    struct order_stream *self = CONTAINER_OF(stream, struct order_stream, stream);
    TRY(stream_start(self->input, err));
    TRY(parallel_lanes(self->input->lanes, consume, self, err));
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
    size_t first = out->sequence * self->block_size;
    if (first >= self->sorted_count) return 0;
    return block_gather(self->gathered[0], self->sorted + first,
                        MIN(self->block_size, self->sorted_count - first), &out->block, err);
}

struct stream *stream_order(struct query *query, struct stream *input, struct sort_order order,
                            uint64_t limit, _Atomic uint64_t *rows_seen) {
    struct order_stream *self = ARENA_NEW(&query->arena, order_stream);
    *self = (struct order_stream){
        .stream = {input->header, query_threads(query), next, .start = start},
        .input = input,
        .query = query,
        .order = order,
        .limit = limit,
        .rows_seen = rows_seen,
        .gathered = ARENA_ARRAY(&query->arena, struct block *, input->lanes),
        .lane_count = input->lanes,
        .block_size = query_block_size(query),
    };
    for (size_t lane = 0; lane < input->lanes; lane++)
        self->gathered[lane] = block_empty(input->header);
    arena_defer(&query->arena, release, self);
    return &self->stream;
}
