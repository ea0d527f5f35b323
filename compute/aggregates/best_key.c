// The combinators -ArgMin and -ArgMax. A state is the best key so far, and the inner state of the
// rows that have it. It is written as a byte that says whether there is a key, and then both.
#include <math.h>

#include "compute/aggregates/combinators.h"

struct best_key {
    struct column *key; // one row; NULL at first
    char inner[];
};

static const struct aggregate *inner_of(const struct aggregate *self) {
    return bound_of(self)->own;
}

static const struct type *key_type(const struct aggregate *self) {
    return self->argument_types[self->argument_count - 1];
}

// Above 0 if the row's key is better than the state's.
static int compare(const struct aggregate *self, const struct column *keys, size_t row,
                   const struct best_key *best) {
    if (type_is_float(keys->type) && isnan(column_get_float(keys, row))) return -1;
    return best->key ? bound_of(self)->variant * column_compare(keys, row, best->key, 0) : 1;
}

static void restart(const struct aggregate *self, struct best_key *best, const struct column *keys,
                    size_t row) {
    state_destroy(inner_of(self), best->inner);
    memset(best->inner, 0, inner_of(self)->state_size);
    if (!best->key) best->key = column_empty(key_type(self));
    column_truncate(best->key, 0);
    column_push_row(best->key, keys, row);
}

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    const struct column *keys = in->arguments[self->argument_count - 1];
    for (size_t row = 0; row < in->rows; row++) {
        if (compare(self, keys, row, state_for(in, row)) <= 0) continue;
        restart(self, state_for(in, row), keys, row);
        TRY(tracker_check(err));
    }
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, in->rows * sizeof *rows, err));
    size_t count = 0;
    for (size_t row = 0; row < in->rows; row++)
        if (compare(self, keys, row, state_for(in, row)) == 0) rows[count++] = row;
    AUTO(block) *chosen = block_create(self->argument_count - 1, count);
    for (size_t i = 0; i < chosen->count; i++)
        TRY(column_gather(in->arguments[i], rows, count, &chosen->columns[i], err));
    for (size_t i = 0; in->groups && i < count; i++) rows[i] = in->groups[rows[i]];
    struct states states = {in->states.base + offsetof(struct best_key, inner), in->states.stride};
    return aggregate_add(inner_of(self), states, in->groups ? rows : NULL,
                         (const struct column *const *)chosen->columns, count, in->arena, err);
}

static int merge(const struct aggregate *self, void *state, void *from, struct arena *arena,
                 struct error *err) {
    struct best_key *best = state, *other = from;
    int order = other->key ? compare(self, other->key, 0, best) : -1;
    if (order < 0) return 0;
    if (order > 0) restart(self, best, other->key, 0);
    return inner_of(self)->methods->merge(inner_of(self), best->inner, other->inner, arena, err);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    struct best_key *best = state;
    return inner_of(self)->methods->finish(inner_of(self), best->inner, out, err);
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct best_key *best = state;
    buffer_put(out, (char)(best->key != NULL));
    if (!best->key) return;
    column_serialize(best->key, 0, out);
    state_write(inner_of(self), best->inner, out);
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      struct arena *arena, struct error *err) {
    struct best_key *best = state;
    if (!cursor_u8(in)) return 0;
    best->key = column_empty(key_type(self));
    column_deserialize(best->key, in);
    return state_read(inner_of(self), best->inner, in, arena, err);
}

static void destroy(const struct aggregate *self, void *state) {
    struct best_key *best = state;
    column_unref(best->key);
    state_destroy(inner_of(self), best->inner);
}

void wrap_best_key(struct bound_aggregate *outer, const struct aggregate *inner, int sign) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    outer->own = inner;
    outer->variant = sign;
    bound_set(outer, inner->type, sizeof(struct best_key) + inner->state_size, &methods);
}
