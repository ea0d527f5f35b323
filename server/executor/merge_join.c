// A join of two sides that are sorted by the keys. It holds one piece of the right side at a time,
// with all the rows of its keys, and joins it with the left rows that come before the next piece.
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
};

static void release(void *argument) {
    struct merge_join *self = argument;
    join_probe_cleanup(&self->probe);
    join_table_destroy(self->table);
    block_destroy(self->block);
}

static int take_piece(struct merge_join *self, struct error *err) {
    AUTO(block) *piece = NULL;
    join_table_destroy(MOVE(self->table));
    TRY(run_reader_next(self->right, &piece, err));
    if (!piece) piece = block_empty(self->spec->right);
    self->piece_ended = false;
    return join_table_create(self->spec, &piece, 1, &self->table, err);
}

// Starts a probe with the next left rows that belong to the piece, or finds that there are none.
static int take_left(struct merge_join *self, struct error *err) {
    if (!self->left_ended && (!self->block || self->row == self->block->rows)) {
        block_destroy(MOVE(self->block));
        self->row = 0;
        TRY(ordered_read(self->left, &self->block, err));
        self->left_ended = !self->block;
    }
    const struct block *ahead = run_reader_ahead(self->right);
    size_t count = !self->block ? 0
                   : ahead->rows
                       ? sorted_prefix(self->order, self->block, self->row, ahead, 0, false)
                       : self->block->rows - self->row;
    if ((self->piece_ended = count == 0)) return 0;
    AUTO(block) *rows = NULL;
    TRY(block_slice(self->block, self->row, count, &rows, err));
    self->row += count;
    return join_probe_start(&self->probe, self->table, &rows, err);
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct merge_join *self = CONTAINER_OF(stream, struct merge_join, stream);
    *out = (struct chunk){NULL, self->sequence++};
    if (!self->table) TRY(take_piece(self, err));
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
    if (!left.is_sorted) left.stream = stream_order(query, left.stream, order, 0, NULL);
    if (!right.is_sorted) right.stream = stream_order(query, right.stream, order, 0, NULL);
    struct merge_join *self = ARENA_NEW(arena, merge_join);
    *self =
        (struct merge_join){{join_header(arena, spec), 1, next, .details = "full_sorting_merge"},
                            spec,
                            order,
                            ordered_reader_create(query, left.stream),
                            run_reader_create(query, right.stream, order)};
    arena_defer(arena, release, self);
    return stream_label(query, stream_label(query, &self->stream, NULL, left.stream), "Join",
                        right.stream);
}
