// A hash join. All lanes gather the right side, index it, and then probe it with the left. If the
// right side outgrows the memory, both sides are sorted on disk and merged instead, or without
// keys to sort by, joined in pieces.
#include "base/pool.h"
#include "compute/operators/join_index.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"

enum { MIN_PARALLEL_ROWS = 65536 };

struct right_lane {
    struct block *gathered;
    bool ended;
};

struct left_lane {
    struct join_probe probe;
    bool gives_unmatched; // it was the last to end
};

struct hash_join {
    struct stream stream, *left, *right;
    struct query *query;
    const struct join_spec *spec;
    struct memory_budget budget;
    atomic_size_t right_rows;
    atomic_bool is_too_large;
    struct right_lane *right_lanes;
    struct left_lane *left_lanes;
    size_t right_count, left_count;
    struct join_table *table;
    atomic_size_t lanes_running;
    _Atomic uint64_t sequence;
    struct stream resumed, *merged; // the right side from its start again; the join that takes over
};

const struct header *join_header(struct arena *arena, const struct join_spec *spec) {
    struct header *header = ARENA_NEW(arena, header);
    const struct header *sides[] = {spec->left, spec->right};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = spec->key_count + (spec->asof != ASOF_NONE); i < sides[side]->count; i++)
            ARENA_PUSH(arena, header, sides[side]->items[i]);
    return header;
}

static void release(void *argument) {
    struct hash_join *self = argument;
    for (size_t i = 0; i < self->right_count; i++) block_destroy(self->right_lanes[i].gathered);
    for (size_t i = 0; i < self->left_count; i++) join_probe_cleanup(&self->left_lanes[i].probe);
    join_table_destroy(self->table);
}

// The nearest row of an ASOF join may be in any piece.
static bool join_can_spill(const struct join_spec *spec) {
    return join_can_merge(spec) || !spec->asof;
}

static int gather(void *context, size_t lane, bool *done, struct error *err) {
    struct hash_join *self = context;
    struct right_lane *state = &self->right_lanes[lane];
    AUTO(chunk) chunk = {0};
    TRY(query_check(self->query, err));
    TRY(self->right->next(self->right, lane, &chunk, err));
    state->ended = !chunk.block;
    size_t rows = chunk.block ? chunk.block->rows : 0;
    if (rows) TRY(block_append(state->gathered, chunk.block, 0, rows, err));
    struct memory_budget budget = self->budget;
    budget.size -= MIN(budget.size, (self->right_rows += rows) * JOIN_INDEX_ROW_BYTES);
    if (join_can_spill(self->spec) && memory_budget_is_spent(&budget)) self->is_too_large = true;
    *done = state->ended || self->is_too_large;
    return 0;
}

static int next_resumed(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct hash_join *self = CONTAINER_OF(stream, struct hash_join, resumed);
    struct right_lane *state = &self->right_lanes[lane];
    *out = (struct chunk){MOVE(state->gathered)};
    return out->block || state->ended ? 0 : self->right->next(self->right, lane, out, err);
}

static int start_merging(struct hash_join *self, struct error *err) {
    self->resumed = (struct stream){self->right->header, self->right->lanes, next_resumed};
    self->merged = join_can_merge(self->spec)
                       ? stream_merge_join(self->query, self->spec, (struct join_side){self->left},
                                           (struct join_side){&self->resumed})
                       : stream_piece_join(self->query, self->spec, self->left, &self->resumed);
    self->stream.lanes = 1;
    return stream_start(self->merged, err);
}

static int unite_column(void *context, size_t column, struct error *err) {
    struct hash_join *self = context;
    for (size_t lane = 1; lane < self->right_count; lane++) {
        AUTO(column) *other = MOVE(self->right_lanes[lane].gathered->columns[column]);
        TRY(column_append(self->right_lanes->gathered->columns[column], other, 0, other->rows,
                          err));
    }
    return 0;
}

static int start(struct stream *stream, struct error *err) {
    struct hash_join *self = CONTAINER_OF(stream, struct hash_join, stream);
    TRY(stream_start(self->right, err));
    self->budget = memory_budget_start(self->query, 0);
    TRY(parallel_lanes(self->right->lanes, gather, self, err));
    if (self->is_too_large) return start_merging(self, err);
    size_t threads = query_threads(self->query);
    struct block **all = &self->right_lanes[0].gathered;
    TRY(parallel_for((*all)->count, self->right_rows < MIN_PARALLEL_ROWS ? 1 : threads,
                     unite_column, self, err));
    (*all)->rows = self->right_rows;
    TRY(join_table_create(self->spec, all, threads, &self->table, err));
    TRY(stream_start(self->left, err));
    self->lanes_running = stream->lanes = self->left->lanes;
    return 0;
}

static int next(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct hash_join *self = CONTAINER_OF(stream, struct hash_join, stream);
    struct left_lane *state = &self->left_lanes[lane];
    if (self->merged) return self->merged->next(self->merged, lane, out, err);
    *out = (struct chunk){NULL, self->sequence++};
    if (!state->probe.left && !state->gives_unmatched) {
        AUTO(chunk) chunk = {0};
        TRY(self->left->next(self->left, lane, &chunk, err));
        if (chunk.block)
            TRY(join_probe_start(&state->probe, self->table, &chunk.block, NULL, err));
        else if (!(state->gives_unmatched = --self->lanes_running == 0))
            return 0;
    }
    return state->gives_unmatched ? join_table_next_unmatched(self->table, &out->block, err)
                                  : join_probe_next(&state->probe, self->table, &out->block, err);
}

struct stream *stream_join(struct query *query, const struct join_spec *spec, struct stream *left,
                           struct stream *right) {
    struct arena *arena = &query->arena;
    struct hash_join *self = ARENA_NEW(arena, hash_join);
    *self = (struct hash_join){
        {join_header(arena, spec), left->lanes, next, .start = start, .details = "hash"},
        left,
        right,
        query,
        spec,
        .right_lanes = ARENA_ARRAY(arena, struct right_lane, right->lanes),
        .left_lanes = ARENA_ARRAY(arena, struct left_lane, left->lanes),
        .right_count = right->lanes,
        .left_count = left->lanes};
    for (size_t lane = 0; lane < right->lanes; lane++)
        self->right_lanes[lane].gathered = block_empty(right->header);
    arena_defer(arena, release, self);
    return stream_label(query, stream_label(query, &self->stream, NULL, left), "Join", right);
}
