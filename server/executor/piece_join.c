// A join whose right side neither fits in memory nor can be divided by key. The left side goes to
// disk, and is read again for each piece of the right that fits. Which of its rows have matched
// goes to disk too, and a last pass with an empty piece gives those that never did.
#include "compute/operators/join_index.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"

struct piece_join {
    struct stream stream, *left;
    struct query *query;
    struct ordered_reader *right;
    const struct join_spec *spec;
    struct join_spec piece_spec;
    struct spill *rows, *marks; // the left side; and a list for each pass
    size_t passes;              // that have begun
    bool right_ended, pass_ended, ended;
    struct join_table *table;
    struct join_probe probe;
    struct block *matched; // a byte for each row of the probe
    uint64_t sequence;
};

static void release(void *argument) {
    struct piece_join *self = argument;
    join_probe_cleanup(&self->probe);
    join_table_destroy(self->table);
    block_destroy(self->matched);
}

static int keep_left(void *context, struct block **block, struct error *err) {
    return spill_write(((struct piece_join *)context)->rows, 0, *block, err);
}

static int start(struct stream *stream, struct error *err) {
    struct piece_join *self = CONTAINER_OF(stream, struct piece_join, stream);
    return stream_drain(self->query, self->left, keep_left, self, err);
}

static int begin_pass(struct piece_join *self, struct error *err) {
    AUTO(block) *piece = block_empty(self->spec->right);
    uint64_t most = memory_budget_start(self->query, 0).size / 2;
    size_t index_bytes = JOIN_INDEX_ROW_BYTES * MAX(self->spec->alternatives.count, (size_t)1);
    while (!self->right_ended &&
           (!piece->rows || block_bytes(piece) + piece->rows * index_bytes < most)) {
        AUTO(block) *block = NULL;
        TRY(ordered_read(self->right, &block, err));
        self->right_ended = !block;
        if (block) TRY(block_append(piece, block, 0, block->rows, err));
    }
    self->ended = !piece->rows;
    self->piece_spec.keeps_left = self->ended && self->spec->keeps_left;
    self->pass_ended = self->ended && !self->spec->keeps_left;
    self->passes = spill_add_lists(self->marks, 1) + 1;
    spill_rewind(self->rows, 0);
    return join_table_create(&self->piece_spec, &piece, query_threads(self->query), &self->table,
                             err);
}

static int take_left(struct piece_join *self, struct error *err) {
    AUTO(block) *left = NULL;
    TRY(spill_read(self->rows, 0, &left, err));
    if ((self->pass_ended = !left)) return 0;
    if (self->passes > 1) {
        TRY(spill_read(self->marks, self->passes - 2, &self->matched, err));
    } else {
        self->matched = block_create(1, left->rows);
        TRY(column_create(type_of(TYPE_UINT8), left->rows, self->matched->columns, err));
        memset(column_data_mut(self->matched->columns[0]), 0, left->rows);
    }
    return join_probe_start(&self->probe, self->table, &left,
                            column_data_mut(self->matched->columns[0]), err);
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct piece_join *self = CONTAINER_OF(stream, struct piece_join, stream);
    *out = (struct chunk){NULL, self->sequence++};
    if (!self->table) TRY(begin_pass(self, err));
    if (!self->probe.left && !self->pass_ended) TRY(take_left(self, err));
    if (self->probe.left) {
        TRY(join_probe_next(&self->probe, self->table, &out->block, err));
        AUTO(block) *marks = self->probe.left ? NULL : MOVE(self->matched);
        return marks ? spill_write(self->marks, self->passes - 1, marks, err) : 0;
    }
    TRY(join_table_next_unmatched(self->table, &out->block, err));
    if (out->block) return 0;
    join_table_destroy(MOVE(self->table));
    if (!self->ended) out->block = block_empty(stream->header);
    return 0;
}

struct stream *stream_piece_join(struct query *query, const struct join_spec *spec,
                                 struct stream *left, struct stream *right) {
    struct arena *arena = &query->arena;
    struct header *marks = ARENA_NEW(arena, header);
    ARENA_PUSH(arena, marks, {"", type_of(TYPE_UINT8)});
    struct piece_join *self = ARENA_NEW(arena, piece_join);
    *self = (struct piece_join){{join_header(arena, spec), 1, next, .start = start},
                                left,
                                query,
                                ordered_reader_create(query, right),
                                spec,
                                *spec,
                                spill_create(query, left->header),
                                spill_create(query, marks)};
    spill_add_lists(self->rows, 1);
    if (!spec->condition) { // only a join with a condition notes which left rows have matched
        AUTO(column) *one = column_empty(type_of(TYPE_UINT8));
        column_push_uint(one, 1);
        self->piece_spec.condition = expr_constant(arena, one, 0);
    }
    arena_defer(arena, release, self);
    return &self->stream;
}
