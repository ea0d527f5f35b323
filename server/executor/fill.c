// ORDER BY ... WITH FILL: adds rows for the values that are missing between those of sorted rows.
#include "server/executor/streams.h"

struct fill_stream {
    struct stream stream;
    const struct select_plan *plan;
    const struct sort_key *key;
    struct sort_order run_keys; // those before it
    struct ordered_reader *input;
    struct block *block; // being passed on, from `row`
    size_t row;
    struct block *previous;   // the last row given in this run, real or added
    struct block *run;        // a row with the run's keys; NULL before the first
    struct column *candidate; // the next value to add, if there is one
    bool ended, in_run;
    bool is_seeded; // the run has had a first candidate
    uint64_t sequence;
};

static void release(void *argument) {
    struct fill_stream *self = argument;
    block_destroy(self->block);
    block_destroy(self->previous);
    block_destroy(self->run);
    column_unref(self->candidate);
}

static bool precedes(const struct fill_stream *self, const struct column *a, size_t a_row,
                     const struct column *b, size_t b_row) {
    int order = column_compare(a, a_row, b, b_row);
    return self->key->descending ? order > 0 : order < 0;
}

// A value that does not move on, having wrapped or lost precision, ends the series.
static int advance(struct fill_stream *self, struct error *err) {
    AUTO(block) *current = block_create(1, 1);
    current->columns[0] = MOVE(self->candidate);
    TRY(expr_evaluate(self->plan->fill->advance, current, &self->candidate, err));
    if (!precedes(self, current->columns[0], 0, self->candidate, 0))
        column_unref(MOVE(self->candidate));
    return 0;
}

static int add_row(struct fill_stream *self, struct block *out, struct error *err) {
    const struct select_plan *plan = self->plan;
    AUTO(block) *row = block_create(out->count, 1);
    row->columns[self->key->column] = column_ref(self->candidate);
    for (size_t i = 0; self->run && i < self->run_keys.count; i++) {
        size_t column = self->run_keys.keys[i].column;
        if (!row->columns[column]) row->columns[column] = column_ref(self->run->columns[column]);
    }
    for (size_t i = 0; i < row->count; i++) {
        const struct expr *value = plan->fill->interpolate[i];
        if (value && self->previous)
            TRY(expr_evaluate(value, self->previous, &row->columns[i], err));
        if (!row->columns[i]) row->columns[i] = column_defaults(out->columns[i]->type, 1);
    }
    TRY(block_append(out, row, 0, 1, err));
    if (self->previous) SWAP(self->previous, row);
    return advance(self, err);
}

static int pass_row(struct fill_stream *self, struct block *out, struct error *err) {
    const struct column *values = self->block->columns[self->key->column];
    bool has_value = !column_is_null(values, self->row);
    if (has_value && self->candidate && !column_compare(self->candidate, 0, values, self->row))
        TRY(advance(self, err));
    block_destroy(MOVE(self->previous));
    TRY(block_slice(self->block, self->row, 1, &self->previous, err));
    return block_append(out, self->block, self->row++, 1, err);
}

static int start_run(struct fill_stream *self, struct error *err) {
    block_destroy(MOVE(self->run));
    block_destroy(MOVE(self->previous));
    column_unref(MOVE(self->candidate));
    if (self->block) TRY(block_slice(self->block, self->row, 1, &self->run, err));
    if (self->plan->fill->from) self->candidate = column_ref(self->plan->fill->from);
    self->in_run = true;
    self->is_seeded = self->candidate != NULL;
    return 0;
}

// Gives one row, or moves on to the next run.
static int step(struct fill_stream *self, struct block *out, struct error *err) {
    const struct column *to = self->plan->fill->to;
    const struct column *values = self->block ? self->block->columns[self->key->column] : NULL;
    if (!self->in_run) return start_run(self, err);
    bool run_goes_on =
        values && !sort_compare(self->run_keys, self->block, self->row, self->run, 0);
    bool has_value = run_goes_on && !column_is_null(values, self->row);
    if (has_value && !self->is_seeded)
        TRY(column_slice(values, self->row, 1, &self->candidate, err));
    self->is_seeded |= has_value;
    bool is_due = self->candidate && (!to || precedes(self, self->candidate, 0, to, 0)) &&
                  (has_value ? precedes(self, self->candidate, 0, values, self->row)
                             : to && !(run_goes_on && self->key->nulls_first));
    if (is_due) return add_row(self, out, err);
    if (run_goes_on) return pass_row(self, out, err);
    self->in_run = false;
    self->ended = !values;
    return 0;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct fill_stream *self = CONTAINER_OF(stream, struct fill_stream, stream);
    *out = (struct chunk){self->ended ? NULL : block_empty(stream->header), self->sequence++};
    while (!self->ended && out->block->rows < query_block_size(self->plan->query)) {
        if (!self->block || self->row == self->block->rows) {
            block_destroy(MOVE(self->block));
            self->row = 0;
            TRY(ordered_read(self->input, &self->block, err));
        }
        TRY(step(self, out->block, err));
    }
    return 0;
}

struct stream *stream_fill(const struct select_plan *plan, struct stream *input) {
    struct fill_stream *self = ARENA_NEW(&plan->query->arena, fill_stream);
    *self = (struct fill_stream){{input->header, 1, next},
                                 plan,
                                 &plan->order.items[plan->fill->key],
                                 {plan->order.items, plan->fill->key},
                                 ordered_reader_create(plan->query, input)};
    arena_defer(&plan->query->arena, release, self);
    return stream_label(plan->query, &self->stream, "Filling", input);
}
