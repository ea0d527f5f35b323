// States that hold the rows themselves, also for the combinator -Distinct.
#include "compute/aggregates/collect.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/random.h"
#include "compute/aggregates/combinators.h"
#include "compute/aggregates/hash_set.h"

struct collection {
    struct buffer rows; // each serialised, after its size
    uint64_t count;
    struct hash_set seen; // exists only for -Distinct
};

static bool is_distinct(const struct aggregate *self) {
    return self->state_size == sizeof(struct collection);
}

static enum keeping_choice choice_of(const struct aggregate *self) {
    return is_distinct(self) ? KEEP_FIRST : keeping_of(self)->choice;
}

// A row of a sample ends with a random number, and those with the highest stay.
static uint64_t lot_of(struct slice row) {
    uint64_t lot = 0;
    if (row.size >= sizeof lot) memcpy(&lot, row.data + row.size - sizeof lot, sizeof lot);
    return lot;
}

static int order_lots(const void *a, const void *b) {
    return COMPARE(lot_of(*(const struct slice *)a), lot_of(*(const struct slice *)b));
}

// Drops the rows beyond the limit.
static int trim(const struct aggregate *self, struct collection *collection, struct error *err) {
    uint64_t count = collection->count, limit = keeping_of(self)->limit;
    if (count <= limit) return 0;
    AUTO_DATA struct slice *rows = NULL;
    TRY(data_resize(&rows, count * sizeof *rows, err));
    struct cursor in = cursor_of(buffer_slice(&collection->rows));
    for (size_t i = 0; i < count; i++) rows[i] = cursor_string(&in);
    if (choice_of(self) == KEEP_SAMPLE) qsort(rows, count, sizeof *rows, order_lots);
    AUTO(buffer) kept = {0};
    for (size_t i = count - limit; i < count; i++) buffer_put_string(&kept, rows[i]);
    SWAP(collection->rows, kept);
    collection->count = limit;
    return 0;
}

static int collect(const struct aggregate *self, struct collection *collection, struct slice row,
                   struct error *err) {
    if (!is_distinct(self) && collection->count >= keeping_of(self)->limit) {
        if (choice_of(self) == KEEP_FIRST) return 0;
        if (collection->count / 2 >= keeping_of(self)->limit) TRY(trim(self, collection, err));
    }
    if (is_distinct(self)) {
        struct hash128 hash = hash128_bytes(row.data, row.size);
        TRY(hash_set_reserve(&collection->seen, 2, collection->count + 1, err));
        if (!hash_set_add(&collection->seen, (uint64_t[]){hash.low | 1, hash.high}, 2)) return 0;
    }
    TRY(buffer_reserve(&collection->rows, sizeof(uint64_t) + row.size, err));
    buffer_put_string(&collection->rows, row);
    collection->count++;
    return 0;
}

static int collect_all(const struct aggregate *self, struct collection *collection,
                       struct cursor *rows, struct error *err) {
    while (cursor_left(rows) && !rows->failed)
        TRY(collect(self, collection, cursor_string(rows), err));
    return 0;
}

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(buffer) scratch = {0};
    struct random random = {choice_of(self) == KEEP_SAMPLE ? random_u64() : 0};
    for (size_t row = 0; row < in->rows; row++) {
        scratch.size = 0;
        for (size_t i = 0; i < self->argument_count; i++)
            column_serialize(in->arguments[i], row, &scratch);
        if (choice_of(self) == KEEP_SAMPLE) buffer_put_u64(&scratch, random_next(&random));
        TRY(collect(self, state_for(in, row), buffer_slice(&scratch), err));
        if (row % 256 == 0) TRY(tracker_check(err));
    }
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 struct error *err) {
    if (((struct collection *)state)->count == 0) {
        state_destroy(self, state);
        memcpy(state, from, self->state_size);
        memset(from, 0, self->state_size);
    }
    struct cursor rows = cursor_of(buffer_slice(&((struct collection *)from)->rows));
    return collect_all(self, state, &rows, err);
}

// The rows may be a user's bytes.
static int unpack_into(const struct aggregate *self, const struct collection *collection,
                       struct column *const *columns, struct error *err) {
    struct cursor rows = cursor_of(buffer_slice(&collection->rows));
    for (uint64_t row = 0; row < collection->count; row++) {
        struct cursor values = cursor_of(cursor_string(&rows));
        for (size_t i = 0; i < self->argument_count; i++) column_deserialize(columns[i], &values);
        if (values.failed) return state_refuse(self, err);
        if (row % 256 == 255) TRY(tracker_check(err));
    }
    return 0;
}

static int unpack(const struct aggregate *self, const struct collection *collection,
                  struct block **out, struct error *err) {
    *out = block_create(self->argument_count, collection->count);
    for (size_t i = 0; i < self->argument_count; i++)
        (*out)->columns[i] = column_empty(self->argument_types[i]);
    return unpack_into(self, collection, (*out)->columns, err);
}

static int finish_kept(const struct aggregate *self, void *state, struct column *out,
                       struct error *err) {
    TRY(trim(self, state, err));
    if (!keeping_of(self)->finish) {
        TRY(unpack_into(self, state, out->children, err));
        return column_push_nested(out), 0;
    }
    AUTO(block) *rows = NULL;
    TRY(unpack(self, state, &rows, err));
    return keeping_of(self)->finish(self, rows, out, err);
}

static int finish_distinct(const struct aggregate *self, void *state, struct column *out,
                           struct error *err) {
    const struct aggregate *inner = bound_of(self)->own;
    AUTO(block) *rows = NULL;
    TRY(unpack(self, state, &rows, err));
    AUTO(arena) arena = {0};
    AUTO_FREE char *inner_state = mem_alloc(inner->state_size);
    int code = aggregate_add(inner, (struct states){inner_state, 0}, NULL,
                             (const struct column *const *)rows->columns, rows->rows, &arena, err);
    if (!code) code = inner->methods->finish(inner, inner_state, out, err);
    state_destroy(inner, inner_state);
    return code;
}

static void write_state(UNUSED const struct aggregate *self, const void *state,
                        struct buffer *out) {
    buffer_put_string(out, buffer_slice(&((const struct collection *)state)->rows));
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, struct error *err) {
    struct cursor rows = cursor_of(cursor_string(in));
    TRY(collect_all(self, state, &rows, err));
    in->failed |= rows.failed;
    return 0;
}

static void destroy(const struct aggregate *self, void *state) {
    struct collection *collection = state;
    buffer_cleanup(&collection->rows);
    if (is_distinct(self)) hash_set_cleanup(&collection->seen);
}

void wrap_distinct(struct bound_aggregate *outer, const struct aggregate *inner) {
    static const struct aggregate_methods methods = {add,         merge,      finish_distinct,
                                                     write_state, read_state, destroy};
    outer->own = inner; // its state exists only while the result is made
    bound_set(outer, inner->type, sizeof(struct collection), &methods);
}

void bind_keeping(struct bound_aggregate *bound, const struct type *type, struct keeping keeping,
                  struct arena *arena) {
    static const struct aggregate_methods methods = {add,         merge,      finish_kept,
                                                     write_state, read_state, destroy};
    bound->own = arena_copy(arena, &keeping, sizeof keeping);
    bound_set(bound, type, offsetof(struct collection, seen), &methods);
}
