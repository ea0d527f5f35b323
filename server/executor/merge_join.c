// A join of two sides that are sorted by the keys. It holds one piece of the right side at a time,
// with all the rows of its keys, and joins it with the left rows that come before the next piece.
// A key whose rows do not fit in memory is handed to piece_join.c.
#include "server/executor/spill.h"
#include "server/executor/streams.h"

struct merge_join {
    struct stream stream;
    const struct join_spec *spec;
    struct sort_order order;
    struct ordered_reader *left;
    struct run_reader *right;
    struct join_table *table;
    struct join_probe probe;
    struct block *block; // of the left side, from `row` on
    size_t row;
    bool left_ended, piece_ended;
    uint64_t sequence;
    struct query *query;
    struct block *large_key;             // a row with it, while it is being joined
    struct stream left_part, right_part; // the rows up to it
    struct ordered_reader *large_join;
};

static void release(void *argument) {
    struct merge_join *self = argument;
    join_probe_cleanup(&self->probe);
    join_table_destroy(self->table);
    block_destroy(self->block);
    block_destroy(self->large_key);
}

// The next left rows that sort before the first row of `bound`, if it has one; NULL for none.
static int read_left(struct merge_join *self, const struct block *bound, bool or_equal,
                     struct block **out, struct error *err) {
    if (!self->left_ended && (!self->block || self->row == self->block->rows)) {
        block_destroy(MOVE(self->block));
        self->row = 0;
        TRY(ordered_read(self->left, &self->block, err));
        self->left_ended = !self->block;
    }
    size_t count = !self->block ? 0
                   : bound->rows
                       ? sorted_prefix(self->order, self->block, self->row, bound, 0, or_equal)
                       : self->block->rows - self->row;
    self->row += count;
    *out = NULL;
    return count ? block_slice(self->block, self->row - count, count, out, err) : 0;
}

static int next_left_part(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                          struct error *err) {
    struct merge_join *self = CONTAINER_OF(stream, struct merge_join, left_part);
    *out = (struct chunk){NULL, self->sequence++};
    return read_left(self, self->large_key, true, &out->block, err);
}

static int next_right_part(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                           struct error *err) {
    struct merge_join *self = CONTAINER_OF(stream, struct merge_join, right_part);
    *out = (struct chunk){NULL, self->sequence++};
    return run_reader_next_up_to(self->right, self->large_key, &out->block, err);
}

static int start_large_key(struct merge_join *self, const struct block *ahead, struct error *err) {
    block_destroy(MOVE(self->large_key));
    self->left_part = (struct stream){self->spec->left, 1, next_left_part};
    self->right_part = (struct stream){self->spec->right, 1, next_right_part};
    self->large_join =
        ordered_reader_create(self->query, stream_piece_join(self->query, self->spec,
                                                             &self->left_part, &self->right_part));
    return block_slice(ahead, ahead->rows - 1, 1, &self->large_key, err);
}

static int take_piece(struct merge_join *self, struct error *err) {
    AUTO(block) *piece = NULL;
    join_table_destroy(MOVE(self->table));
    uint64_t most = self->spec->asof ? UINT64_MAX : memory_budget_start(self->query, 0).size / 4;
    TRY(run_reader_next_within(self->right, most, &piece, err));
    const struct block *ahead = run_reader_ahead(self->right);
    if (!piece && ahead->rows) return start_large_key(self, ahead, err);
    if (!piece) piece = block_empty(self->spec->right);
    self->piece_ended = false;
    return join_table_create(self->spec, &piece, 1, &self->table, err);
}

// Starts a probe with the next left rows that belong to the piece, or finds that there are none.
static int take_left(struct merge_join *self, struct error *err) {
    AUTO(block) *rows = NULL;
    TRY(read_left(self, run_reader_ahead(self->right), false, &rows, err));
    if ((self->piece_ended = !rows)) return 0;
    return join_probe_start(&self->probe, self->table, &rows, NULL, err);
}

static int next_of_large_key(struct merge_join *self, struct block **out, struct error *err) {
    TRY(ordered_read(self->large_join, out, err));
    if (*out) return 0;
    self->large_join = NULL;
    *out = block_empty(self->stream.header);
    return 0;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct merge_join *self = CONTAINER_OF(stream, struct merge_join, stream);
    *out = (struct chunk){NULL, self->sequence++};
    if (!self->table && !self->large_join) TRY(take_piece(self, err));
    if (self->large_join) return next_of_large_key(self, &out->block, err);
    if (!self->probe.left && !self->piece_ended) TRY(take_left(self, err));
    if (self->probe.left) return join_probe_next(&self->probe, self->table, &out->block, err);
    TRY(join_table_next_unmatched(self->table, &out->block, err));
    if (out->block || !run_reader_ahead(self->right)->rows ||
        (self->left_ended && !self->spec->keeps_right))
        return 0;
    out->block = block_empty(stream->header);
    return take_piece(self, err);
}

struct stream *stream_merge_join(struct query *query, const struct join_spec *spec,
                                 struct join_side left, struct join_side right) {
    struct arena *arena = &query->arena;
    struct sort_key *keys = ARENA_ARRAY(arena, struct sort_key, spec->key_count);
    for (size_t i = 0; i < spec->key_count; i++) keys[i].column = i;
    struct sort_order order = {keys, spec->key_count};
    if (!left.is_sorted)
        left.stream = stream_order(query, left.stream, order, (struct order_limit){0});
    if (!right.is_sorted)
        right.stream = stream_order(query, right.stream, order, (struct order_limit){0});
    struct merge_join *self = ARENA_NEW(arena, merge_join);
    *self =
        (struct merge_join){{join_header(arena, spec), 1, next, .details = "full_sorting_merge"},
                            spec,
                            order,
                            ordered_reader_create(query, left.stream),
                            run_reader_create(query, right.stream, order),
                            .query = query};
    arena_defer(arena, release, self);
    return stream_label(query, stream_label(query, &self->stream, NULL, left.stream), "Join",
                        right.stream);
}
