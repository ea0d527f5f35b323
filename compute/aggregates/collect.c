// The aggregates that keep the rows themselves: groupArray and the combinator -Distinct.
#include "base/hash.h"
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

static uint64_t limit_of(const struct aggregate *self) {
    return is_distinct(self) ? UINT64_MAX : *(const uint64_t *)bound_of(self)->own;
}

static int collect(const struct aggregate *self, struct collection *collection, struct slice row,
                   struct error *err) {
    if (collection->count >= limit_of(self)) return 0;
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
    for (size_t row = 0; row < in->rows; row++) {
        scratch.size = 0;
        for (size_t i = 0; i < self->argument_count; i++)
            column_serialize(in->arguments[i], row, &scratch);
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

static void unpack(const struct collection *collection, struct column *const *columns,
                   size_t count) {
    struct cursor rows = cursor_of(buffer_slice(&collection->rows));
    for (uint64_t row = 0; row < collection->count; row++) {
        struct cursor values = cursor_of(cursor_string(&rows));
        for (size_t i = 0; i < count; i++) column_deserialize(columns[i], &values);
    }
}

static int finish_array(UNUSED const struct aggregate *self, void *state, struct column *out,
                        UNUSED struct error *err) {
    unpack(state, out->children, 1);
    column_push_nested(out);
    return 0;
}

static int finish_distinct(const struct aggregate *self, void *state, struct column *out,
                           struct error *err) {
    const struct aggregate *inner = bound_of(self)->own;
    AUTO(block) *rows = block_create(self->argument_count, ((struct collection *)state)->count);
    for (size_t i = 0; i < rows->count; i++)
        rows->columns[i] = column_empty(self->argument_types[i]);
    unpack(state, rows->columns, rows->count);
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

static int bind_group_array(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish_array,
                                                     write_state, read_state, destroy};
    uint64_t limit = UINT64_MAX;
    TRY(aggregate_count_parameter(bound, &limit, err));
    bound->own = arena_copy(arena, &limit, sizeof limit);
    bound_set(bound, type_array(bound->aggregate.argument_types[0]),
              offsetof(struct collection, seen), &methods);
    return 0;
}

REGISTER(aggregate_function, group_array) = {.name = "groupArray",
                                             .aliases = "array_agg",
                                             .least_arguments = 1,
                                             .most_arguments = 1,
                                             .most_parameters = 1,
                                             .never_null = true,
                                             .bind = bind_group_array};

static int bind_uniq_array(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    struct bound_aggregate *inner = arena_copy(arena, bound, sizeof *bound);
    TRY(bind_group_array(inner, arena, err));
    wrap_distinct(bound, &inner->aggregate);
    return 0;
}

REGISTER(aggregate_function, group_uniq_array) = {.name = "groupUniqArray",
                                                  .least_arguments = 1,
                                                  .most_arguments = 1,
                                                  .most_parameters = 1,
                                                  .never_null = true,
                                                  .bind = bind_uniq_array};
