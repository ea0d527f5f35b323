// A state that holds another aggregate's state for each different key, in order of appearance.
// The aggregate that uses it begins its `own` with a `struct keyed_spec`.
#pragma once

#include "compute/aggregates/definition.h"
#include "compute/column/block.h"

struct keyed_spec {
    const struct type *key;
    const struct aggregate *inner;
};

struct keyed {
    struct buffer keys, ends; // serialised, and a uint64 running end for each
    struct buffer states;
    uint32_t *slots; // a key's number plus one; twice as many as keys at least, and a power of two
    uint32_t count, slot_count;
};

static inline const struct keyed_spec *keyed_spec_of(const struct aggregate *self) {
    return bound_of(self)->own;
}

static inline void *keyed_state(const struct aggregate *self, const struct keyed *keyed,
                                size_t number) {
    return keyed->states.data + number * keyed_spec_of(self)->inner->state_size;
}

// Adds element i of `keys` and `values` to the state of its row, for the rows whose elements
// `offsets` delimit; if that is NULL, each row has one. NULL `keys` stand for positions, as UInt64.
MUST_CHECK int keyed_add(const struct aggregate *self, const struct aggregate_input *in,
                         const uint64_t *offsets, const struct column *keys,
                         const struct block *values, struct error *err);
// Two columns: the keys, and the inner aggregate's results.
MUST_CHECK int keyed_results(const struct aggregate *self, const struct keyed *keyed,
                             struct block **out, struct error *err);
// The rows of a column in stable order, as a `data_*` allocation.
MUST_CHECK int keyed_order(const struct column *column, bool descending, uint32_t **out,
                           struct error *err);

int keyed_merge(const struct aggregate *self, void *state, void *from, struct arena *arena,
                struct error *err);
void keyed_write(const struct aggregate *self, const void *state, struct buffer *out);
int keyed_read(const struct aggregate *self, void *state, struct cursor *in, struct arena *arena,
               struct error *err);
void keyed_destroy(const struct aggregate *self, void *state);

#define KEYED_METHODS(add, finish)                                                                 \
    { add, keyed_merge, finish, keyed_write, keyed_read, keyed_destroy }
