#include "compute/aggregates/keyed.h"

#include <stdlib.h>

#include "base/hash.h"

static struct slice key_of(const struct keyed *keyed, size_t number) {
    const uint64_t *ends = (const uint64_t *)keyed->ends.data;
    size_t start = number ? ends[number - 1] : 0;
    return SLICE(keyed->keys.data + start, ends[number] - start);
}

static uint32_t *find_slot(const struct keyed *keyed, struct slice key) {
    for (size_t i = hash_bytes(key.data, key.size);; i++) {
        uint32_t *slot = &keyed->slots[i & (keyed->slot_count - 1)];
        if (!*slot || slice_equal(key_of(keyed, *slot - 1), key)) return slot;
    }
}

static int grow(struct keyed *keyed, struct error *err) {
    if (keyed->slot_count >> 31)
        return FAIL(err, ERR_TOO_LARGE_ARRAY_SIZE, "An aggregate cannot keep over 2^30 keys");
    uint32_t *slots = NULL, count = MAX(2 * keyed->slot_count, 8U);
    TRY(data_zeroed(&slots, count * sizeof *slots, err));
    data_free(keyed->slots);
    keyed->slots = slots;
    keyed->slot_count = count;
    for (uint32_t i = 0; i < keyed->count; i++) *find_slot(keyed, key_of(keyed, i)) = i + 1;
    return 0;
}

// The key's number. A new key gets an empty state.
static int intern(const struct aggregate *self, struct keyed *keyed, struct slice key,
                  uint32_t *out, struct error *err) {
    if (2 * keyed->count >= keyed->slot_count) TRY(grow(keyed, err));
    uint32_t *slot = find_slot(keyed, key);
    if (!*slot) {
        size_t size = keyed_spec_of(self)->inner->state_size;
        buffer_append(&keyed->keys, key.data, key.size);
        buffer_put_u64(&keyed->ends, keyed->keys.size);
        memset(buffer_extend(&keyed->states, size), 0, size);
        *slot = ++keyed->count;
    }
    *out = *slot - 1;
    return 0;
}

static int add_run(const struct aggregate *self, const struct aggregate_input *in,
                   const struct keyed *keyed, const struct block *values, const uint32_t *numbers,
                   size_t first, size_t end, struct error *err) {
    const struct aggregate *inner = keyed_spec_of(self)->inner;
    AUTO(block) *run = NULL;
    TRY(block_slice(values, first, end - first, &run, err));
    return aggregate_add(inner, (struct states){keyed->states.data, inner->state_size},
                         numbers + first, (const struct column *const *)run->columns, run->rows,
                         in->arena, err);
}

int keyed_add(const struct aggregate *self, const struct aggregate_input *in,
              const uint64_t *offsets, const struct column *keys, const struct block *values,
              struct error *err) {
    AUTO(buffer) key = {0};
    AUTO_DATA uint32_t *numbers = NULL;
    TRY(data_resize(&numbers, (values->rows + 1) * sizeof *numbers, err));
    for (size_t row = 0, added = 0; row < in->rows; row++) {
        struct keyed *keyed = state_for(in, row);
        size_t first = offsets ? offsets[row] : row, end = offsets ? offsets[row + 1] : row + 1;
        for (size_t i = first; i < end; i++) {
            key.size = 0;
            if (keys)
                column_serialize(keys, i, &key);
            else
                buffer_put_u64(&key, i - first);
            TRY(intern(self, keyed, buffer_slice(&key), &numbers[i], err));
        }
        if (row + 1 < in->rows && state_for(in, row + 1) == keyed) continue;
        TRY(add_run(self, in, keyed, values, numbers, added, end, err));
        added = end;
    }
    return 0;
}

int keyed_results(const struct aggregate *self, const struct keyed *keyed, struct block **out,
                  struct error *err) {
    const struct keyed_spec *spec = keyed_spec_of(self);
    *out = block_create(2, keyed->count);
    (*out)->columns[0] = column_empty(spec->key);
    for (size_t i = 0; i < keyed->count; i++) {
        struct cursor key = cursor_of(key_of(keyed, i));
        column_deserialize((*out)->columns[0], &key);
        if (key.failed) return state_refuse(self, err);
    }
    return aggregate_finish(spec->inner,
                            (struct states){keyed->states.data, spec->inner->state_size},
                            keyed->count, &(*out)->columns[1], err);
}

struct ordering {
    const struct column *column;
    bool descending;
};

static int order_rows(const void *a, const void *b, void *context) {
    const struct ordering *ordering = context;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    int order = column_compare(ordering->column, x, ordering->column, y);
    return !order ? COMPARE(x, y) : ordering->descending ? -order : order;
}

int keyed_order(const struct column *column, bool descending, uint32_t **out, struct error *err) {
    TRY(data_resize(out, (column->rows + 1) * sizeof **out, err));
    for (size_t i = 0; i < column->rows; i++) (*out)[i] = i;
    qsort_r(*out, column->rows, sizeof **out, order_rows, &(struct ordering){column, descending});
    return 0;
}

int keyed_merge(const struct aggregate *self, void *state, void *from, struct arena *arena,
                struct error *err) {
    const struct aggregate *inner = keyed_spec_of(self)->inner;
    struct keyed *keyed = state, *other = from;
    if (!keyed->count) SWAP(*keyed, *other);
    for (uint32_t i = 0, number = 0; i < other->count; i++) {
        TRY(intern(self, keyed, key_of(other, i), &number, err));
        TRY(inner->methods->merge(inner, keyed_state(self, keyed, number),
                                  keyed_state(self, other, i), arena, err));
    }
    return 0;
}

void keyed_write(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct keyed *keyed = state;
    buffer_put_varint(out, keyed->count);
    for (size_t i = 0; i < keyed->count; i++) {
        buffer_put_string(out, key_of(keyed, i));
        state_write(keyed_spec_of(self)->inner, keyed_state(self, keyed, i), out);
    }
}

int keyed_read(const struct aggregate *self, void *state, struct cursor *in, struct arena *arena,
               struct error *err) {
    uint32_t number = 0;
    for (uint64_t i = 0, count = cursor_varint(in); i < count && !in->failed; i++) {
        TRY(intern(self, state, cursor_string(in), &number, err));
        in->failed |= number != i;
        if (!in->failed)
            TRY(state_read(keyed_spec_of(self)->inner, keyed_state(self, state, number), in, arena,
                           err));
    }
    return 0;
}

void keyed_destroy(const struct aggregate *self, void *state) {
    struct keyed *keyed = state;
    for (size_t i = 0; i < keyed->count; i++)
        state_destroy(keyed_spec_of(self)->inner, keyed_state(self, keyed, i));
    buffer_cleanup(&keyed->keys);
    buffer_cleanup(&keyed->ends);
    buffer_cleanup(&keyed->states);
    data_free(keyed->slots);
}
