// ORDER BY ... WITH FILL: adds rows for the values that are missing between those of sorted rows.
// Each filled key has a series of values. The first runs once for each run of the keys before it,
// and each later one once for every value of the series before it, like nested loops.
#include "server/executor/streams.h"

struct series {
    const struct fill_key *plan;
    const struct sort_key *key;
    struct column *value; // the next to come, if there is one
    bool is_seeded;       // it has had a first value
    bool has_given;       // a row
    bool is_last_value;
};

struct fill_stream {
    struct stream stream;
    const struct select_plan *plan;
    struct sort_order run_keys;
    struct ordered_reader *input;
    struct block *block; // being passed on, from `row`
    size_t row;
    struct block *previous; // the last row given in this run, real or added
    struct block *run;      // a row with the run's keys; NULL if there are no rows
    struct series *series;
    size_t count, open; // the first `open` series are under way
    bool ended;
    uint64_t sequence;
};

static void release(void *argument) {
    struct fill_stream *self = argument;
    block_destroy(self->block);
    block_destroy(self->previous);
    block_destroy(self->run);
    for (size_t i = 0; i < self->count; i++) column_unref(self->series[i].value);
}

// Below 0 if the series' value comes before the other.
static int compare(const struct series *series, const struct column *other, size_t row) {
    int order = column_compare(series->value, 0, other, row);
    return series->key->descending ? -order : order;
}

// A value that does not move on, having wrapped or lost precision, ends the series.
static int advance(struct series *series, struct error *err) {
    AUTO(block) *current = block_create(1, 1);
    current->columns[0] = MOVE(series->value);
    if (series->is_last_value) return 0;
    TRY(expr_evaluate(series->plan->advance, current, &series->value, err));
    if (compare(series, current->columns[0], 0) <= 0) column_unref(MOVE(series->value));
    return 0;
}

static int add_row(struct fill_stream *self, struct block *out, struct error *err) {
    AUTO(block) *row = block_create(out->count, 1);
    for (size_t i = 0; i < self->count; i++)
        row->columns[self->series[i].key->column] = column_ref(self->series[i].value);
    for (size_t i = 0; self->run && i < self->run_keys.count; i++) {
        size_t column = self->run_keys.keys[i].column;
        if (!row->columns[column]) row->columns[column] = column_ref(self->run->columns[column]);
    }
    for (size_t i = 0; i < row->count; i++) {
        const struct expr *value = self->plan->fill->interpolate[i];
        if (value && self->previous)
            TRY(expr_evaluate(value, self->previous, &row->columns[i], err));
        if (!row->columns[i]) row->columns[i] = column_defaults(out->columns[i]->type, 1);
    }
    TRY(block_append(out, row, 0, 1, err));
    if (self->previous) SWAP(self->previous, row);
    return 0;
}

static int pass_row(struct fill_stream *self, struct block *out, struct error *err) {
    block_destroy(MOVE(self->previous));
    TRY(block_slice(self->block, self->row, 1, &self->previous, err));
    return block_append(out, self->block, self->row++, 1, err);
}

static void open_series(struct fill_stream *self) {
    struct series *series = &self->series[self->open++];
    const struct column *from = series->plan->from;
    column_unref(series->value);
    *series = (struct series){series->plan, series->key, from ? column_ref(from) : NULL, from};
}

static int start_run(struct fill_stream *self, struct error *err) {
    block_destroy(MOVE(self->run));
    block_destroy(MOVE(self->previous));
    open_series(self);
    return self->block ? block_slice(self->block, self->row, 1, &self->run, err) : 0;
}

// Whether the next real row belongs to the innermost open series.
static bool row_belongs(const struct fill_stream *self) {
    bool belongs =
        self->block && !sort_compare(self->run_keys, self->block, self->row, self->run, 0);
    for (const struct series *outer = self->series;
         belongs && outer < self->series + self->open - 1; outer++)
        belongs = !compare(outer, self->block->columns[outer->key->column], self->row);
    return belongs;
}

// Uses the innermost series' value, for which the next real row may stand.
static int take_value(struct fill_stream *self, bool is_real, struct block *out,
                      struct error *err) {
    if (self->open < self->count) return open_series(self), 0;
    TRY(is_real ? pass_row(self, out, err) : add_row(self, out, err));
    return advance(&self->series[self->open - 1], err);
}

// Gives one row, or opens or closes a series.
static int step(struct fill_stream *self, struct block *out, struct error *err) {
    if (!self->open) return start_run(self, err);
    struct series *series = &self->series[self->open - 1];
    const struct column *to = series->plan->to;
    const struct column *real =
        row_belongs(self) ? self->block->columns[series->key->column] : NULL;
    bool has_value = real && !column_is_null(real, self->row);
    if (has_value && !series->is_seeded) TRY(column_slice(real, self->row, 1, &series->value, err));
    series->is_seeded |= has_value;
    bool is_due = series->value && (!to || compare(series, to, 0) < 0) &&
                  (has_value ? compare(series, real, self->row) <= 0
                             : to && !(real && series->key->nulls_first));
    // The outer series' value needs a row, even if this one has no range to run through.
    bool is_owed = self->open > 1 && !series->has_given && !is_due && !real;
    series->has_given = true;
    series->is_last_value |= is_owed;
    if (is_owed && !series->value)
        series->value = column_defaults(out->columns[series->key->column]->type, 1);
    if (is_due || is_owed)
        return take_value(self, has_value && !compare(series, real, self->row), out, err);
    if (real) return pass_row(self, out, err);
    if (--self->open) return advance(series - 1, err);
    self->ended = !self->block;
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
    struct arena *arena = &plan->query->arena;
    const struct fill_key *keys = plan->fill->keys.items;
    struct fill_stream *self = ARENA_NEW(arena, fill_stream);
    *self =
        (struct fill_stream){{input->header, 1, next},
                             plan,
                             {plan->order.items, keys->position},
                             ordered_reader_create(plan->query, input),
                             .series = ARENA_ARRAY(arena, struct series, plan->fill->keys.count),
                             .count = plan->fill->keys.count};
    for (size_t i = 0; i < self->count; i++)
        self->series[i] = (struct series){&keys[i], &plan->order.items[keys[i].position]};
    arena_defer(arena, release, self);
    return stream_label(plan->query, &self->stream, "Filling", input);
}
