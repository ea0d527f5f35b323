// Applies an aggregate's methods to many states.
#include "compute/aggregates/definition.h"

// The first byte of every serialised state.
enum { STATE_VERSION = 1 };
enum { PREFETCH_STATES = 16 };

// States are a few words, for which a call to memcpy costs more than the copy.
static inline void copy_words(char *to, const char *from, size_t size) {
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        memcpy(to + done, from + done, sizeof(uint64_t));
        __asm__("" : "+r"(done));
    }
}

void state_write(const struct aggregate *self, const void *state, struct buffer *out) {
    if (self->methods->write)
        self->methods->write(self, state, out);
    else
        buffer_append(out, state, self->state_size);
}

int state_read(const struct aggregate *self, void *state, struct cursor *in, struct arena *arena,
               struct error *err) {
    if (self->methods->read) return self->methods->read(self, state, in, arena, err);
    struct slice bytes = cursor_bytes(in, self->state_size);
    if (bytes.size) memcpy(state, bytes.data, bytes.size);
    return 0;
}

void state_push(const struct aggregate *self, const void *state, struct column *out) {
    buffer_put(&out->data, STATE_VERSION);
    state_write(self, state, &out->data);
    column_end_row(out);
}

void state_destroy(const struct aggregate *self, void *state) {
    if (self->methods->destroy) self->methods->destroy(self, state);
}

int aggregate_add(const struct aggregate *aggregate, struct states states, const uint32_t *groups,
                  const struct column *const *arguments, size_t rows, struct arena *arena,
                  struct error *err) {
    if (rows == 0) return 0;
    struct aggregate_input in = {states, groups, arguments, rows, arena};
    TRY(aggregate->methods->add(aggregate, &in, err));
    return tracker_check(err);
}

int aggregate_merge(const struct aggregate *aggregate, struct states states, const uint32_t *groups,
                    struct states from, const uint32_t *from_groups, size_t count,
                    struct arena *arena, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        if (groups && from_groups && i + PREFETCH_STATES < count) {
            __builtin_prefetch(state_at(states, groups[i + PREFETCH_STATES]));
            __builtin_prefetch(state_at(from, from_groups[i + PREFETCH_STATES]));
        }
        TRY(aggregate->methods->merge(aggregate, state_at(states, groups ? groups[i] : 0),
                                      state_at(from, from_groups ? from_groups[i] : i), arena,
                                      err));
    }
    return tracker_check(err);
}

static int copy_results(const struct type *type, struct states states, size_t count,
                        struct column **out, struct error *err) {
    TRY(column_create(type, count, out, err));
    uint64_t *results = column_data_mut(*out);
    for (size_t i = 0; i < count; i++) results[i] = *(const uint64_t *)state_at(states, i);
    return 0;
}

int aggregate_finish(const struct aggregate *aggregate, struct states states, size_t count,
                     struct column **out, struct error *err) {
    if (aggregate->methods->result_is_state && aggregate->type->width == sizeof(uint64_t))
        return copy_results(aggregate->type, states, count, out, err);
    AUTO(column) *result = column_empty(aggregate->type);
    TRY(column_reserve(result, count, err));
    for (size_t i = 0; i < count; i++) {
        TRY(aggregate->methods->finish(aggregate, state_at(states, i), result, err));
        if (!result->type->width) TRY(tracker_check(err)); // a small state may have a large result
    }
    TRY(tracker_check(err));
    *out = MOVE(result);
    return 0;
}

// States that are plain bytes, in a column that has room for their offsets.
static int push_plain(const struct aggregate *aggregate, struct states states, size_t count,
                      struct column *out, struct error *err) {
    size_t size = 1 + aggregate->state_size;
    TRY(buffer_reserve(&out->data, count * size, err));
    char *bytes = buffer_extend(&out->data, count * size);
    uint64_t *ends = buffer_extend(&out->offsets, count * sizeof *ends);
    for (size_t i = 0; i < count; i++) {
        bytes[i * size] = STATE_VERSION;
        copy_words(bytes + i * size + 1, state_at(states, i), size - 1);
        ends[i] = (i + 1) * size;
    }
    out->rows = count;
    return 0;
}

int aggregate_serialize(const struct aggregate *aggregate, struct states states, size_t count,
                        struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(type_of(TYPE_STRING));
    TRY(column_reserve(result, count, err));
    if (aggregate->methods->write)
        for (size_t i = 0; i < count; i++) state_push(aggregate, state_at(states, i), result);
    else
        TRY(push_plain(aggregate, states, count, result, err));
    TRY(tracker_check(err));
    *out = MOVE(result);
    return 0;
}

int state_refuse(const struct aggregate *self, struct error *err) {
    return FAIL_HINT(err, ERR_INCORRECT_DATA, "States must come from this version of ramet.",
                     "Cannot read a state of the aggregate function %s", self->name);
}

int state_load(const struct aggregate *aggregate, void *state, struct slice bytes,
               struct arena *arena, struct error *err) {
    if (!bytes.size) return 0;
    struct cursor in = cursor_of(bytes);
    in.failed = cursor_u8(&in) != STATE_VERSION;
    if (!in.failed) TRY(state_read(aggregate, state, &in, arena, err));
    return in.failed || cursor_left(&in) ? state_refuse(aggregate, err) : 0;
}

static int read_and_merge(const struct aggregate *aggregate, void *state, struct slice bytes,
                          void *spare, struct arena *arena, struct error *err) {
    if (!bytes.size) return 0;
    TRY(state_load(aggregate, spare, bytes, arena, err));
    return aggregate->methods->merge(aggregate, state, spare, arena, err);
}

int aggregate_merge_serialized(const struct aggregate *aggregate, struct states states,
                               const uint32_t *groups, const struct column *serialized,
                               struct arena *arena, struct error *err) {
    AUTO_FREE void *spare = mem_alloc(aggregate->state_size);
    for (size_t row = 0; row < serialized->rows; row++) {
        void *state = state_at(states, groups ? groups[row] : 0);
        size_t place = row;
        const struct column *flat = column_resolve(serialized, &place);
        struct slice bytes = column_string(flat, place);
        if (!aggregate->methods->read && bytes.size == 1 + aggregate->state_size &&
            bytes.data[0] == STATE_VERSION) {
            copy_words(spare, bytes.data + 1, aggregate->state_size);
            TRY(aggregate->methods->merge(aggregate, state, spare, arena, err));
            continue;
        }
        memset(spare, 0, aggregate->state_size);
        int code = read_and_merge(aggregate, state, bytes, spare, arena, err);
        state_destroy(aggregate, spare);
        TRY(code);
        if (serialized->shape != COLUMN_FLAT) TRY(tracker_check(err)); // one state, many times
    }
    return tracker_check(err);
}

bool aggregate_owns_memory(const struct aggregate *aggregate) {
    const struct aggregate *inner = bound_of(aggregate)->inner;
    return inner ? aggregate_owns_memory(inner) : aggregate->methods->destroy != NULL;
}

void aggregate_destroy(const struct aggregate *aggregate, struct states states, size_t count) {
    if (!aggregate_owns_memory(aggregate)) return;
    for (size_t i = 0; i < count; i++) state_destroy(aggregate, state_at(states, i));
}
