// Aggregates that hold one value and a count: the first or last with NULLs, the only one, and the
// one in the majority. A state is written as the count and the serialised value.
#include "compute/aggregates/definition.h"

enum { FIRST, LAST, ONLY, MAJORITY };

struct single {
    struct buffer value;
    uint64_t count; // ONLY: of different values, up to 2. MAJORITY: its lead.
};

// MAJORITY is Boyer and Moore's vote.
static void offer(int variant, struct single *single, struct slice value, uint64_t count) {
    bool is_same = single->count && slice_equal(buffer_slice(&single->value), value);
    if (!single->count || variant == LAST ||
        (variant == MAJORITY && !is_same && count > single->count)) {
        single->value.size = 0;
        buffer_append(&single->value, value.data, value.size);
        single->count = variant == MAJORITY ? count - single->count : count;
    } else if (variant == MAJORITY) {
        single->count = is_same ? single->count + count : single->count - count;
    } else if (variant == ONLY && (!is_same || count > 1)) {
        single->count = 2;
    }
}

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(buffer) value = {0};
    for (size_t row = 0; row < in->rows; row++) {
        value.size = 0;
        column_serialize(in->arguments[0], row, &value);
        offer(bound_of(self)->variant, state_for(in, row), buffer_slice(&value), 1);
        if (in->arguments[0]->shape != COLUMN_FLAT)
            TRY(tracker_check(err)); // a copy for each group
    }
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 UNUSED struct error *err) {
    const struct single *other = from;
    if (other->value.size || other->count)
        offer(bound_of(self)->variant, state, buffer_slice(&other->value), other->count);
    return 0;
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    const struct single *single = state;
    if (!single->value.size || (bound_of(self)->variant == ONLY && single->count > 1))
        return column_push_default(out), 0;
    AUTO(column) *value = column_empty(self->argument_types[0]);
    struct cursor bytes = cursor_of(buffer_slice(&single->value));
    column_deserialize(value, &bytes);
    return bytes.failed ? state_refuse(self, err) : column_append(out, value, 0, 1, err);
}

static void write_state(UNUSED const struct aggregate *self, const void *state,
                        struct buffer *out) {
    const struct single *single = state;
    buffer_put_varint(out, single->count);
    buffer_put_string(out, buffer_slice(&single->value));
}

static int read_state(UNUSED const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct single *single = state;
    single->count = cursor_varint(in);
    struct slice value = cursor_string(in);
    buffer_append(&single->value, value.data, value.size);
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) {
    buffer_cleanup(&((struct single *)state)->value);
}

static int bind(struct bound_aggregate *bound, UNUSED struct arena *arena,
                UNUSED struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    const struct type *type = bound->aggregate.argument_types[0];
    bound_set(bound, bound->variant == ONLY ? type_nullable(type) : type, sizeof(struct single),
              &methods);
    return 0;
}

AGGREGATE_FUNCTION(any_respect_nulls, 1, 1,
                   .aliases = "anyRespectNulls,anyValueRespectNulls,any_value_respect_nulls,"
                              "firstValueRespectNulls,first_value_respect_nulls",
                   .sees_nulls = true, .variant = FIRST, .bind = bind);
AGGREGATE_FUNCTION(anyLast_respect_nulls, 1, 1,
                   .aliases = "anyLastRespectNulls,lastValueRespectNulls,last_value_respect_nulls",
                   .sees_nulls = true, .variant = LAST, .bind = bind);
AGGREGATE_FUNCTION(singleValueOrNull, 1, 1, .variant = ONLY, .bind = bind);
AGGREGATE_FUNCTION(anyHeavy, 1, 1, .variant = MAJORITY, .bind = bind);
