// How an aggregate function is defined. Adding one takes a REGISTER in any file of this folder.
// It never sees Nullable, LowCardinality or the combinators, which wrap it.
#pragma once
#include "base/registry.h"
#include "compute/aggregates/aggregate.h"

// Rows to add. There is at least one.
struct aggregate_input {
    struct states states;
    const uint32_t *groups;                // NULL: all go to group 0
    const struct column *const *arguments; // in any shape
    size_t rows;
    struct arena *arena;
};

static inline void *state_at(struct states states, size_t group) {
    return states.base + group * states.stride;
}
static inline void *state_for(const struct aggregate_input *in, size_t row) {
    return state_at(in->states, in->groups ? in->groups[row] : 0);
}

// A state is written as the same bytes on every machine.
struct aggregate_methods {
    int (*add)(const struct aggregate *self, const struct aggregate_input *in, struct error *err);
    // May take what `from` owns.
    int (*merge)(const struct aggregate *self, void *state, void *from, struct arena *arena,
                 struct error *err);
    // Appends the result. More rows may be added afterwards, as a window does.
    int (*finish)(const struct aggregate *self, void *state, struct column *out, struct error *err);
    // Both NULL for a state that is plain bytes. `read` fills an empty state, and marks the cursor
    // failed if the bytes are bad.
    void (*write)(const struct aggregate *self, const void *state, struct buffer *out);
    int (*read)(const struct aggregate *self, void *state, struct cursor *in, struct arena *arena,
                struct error *err);
    void (*destroy)(const struct aggregate *self, void *state); // or NULL
    bool result_is_state; // if its type is as wide: the bytes are then copied in place of `finish`
};

// An aggregate with what its function has settled about it.
struct bound_aggregate {
    struct aggregate aggregate;
    int variant;
    const struct column *const *parameters; // only during `bind`
    size_t parameter_count;
    const void *own;               // the function's; at first, its `data`
    const struct aggregate *inner; // of a combinator
};

static inline const struct bound_aggregate *bound_of(const struct aggregate *self) {
    return CONTAINER_OF(self, struct bound_aggregate, aggregate);
}

struct aggregate_function {
    const char *name;
    const char *aliases; // separated by commas; NULL for none
    size_t least_arguments, most_arguments, most_parameters;
    bool numeric;        // its arguments must be numbers
    bool takes_decimals; // otherwise a numeric one gets them as Float64
    bool never_null;     // over nothing but NULLs it gives its empty result, as `count` does
    bool sees_nulls;     // a NULL is a value like any other to it
    int variant;
    const void *data;
    // Sets the result's type, the state's size and the methods.
    int (*bind)(struct bound_aggregate *bound, struct arena *arena, struct error *err);
};

#define AGGREGATE_FUNCTION(id, least, most, ...)                                                   \
    REGISTER(aggregate_function,                                                                   \
             id) = {.name = #id, .least_arguments = least, .most_arguments = most, __VA_ARGS__}

static inline void bound_set(struct bound_aggregate *bound, const struct type *type,
                             size_t state_size, const struct aggregate_methods *methods) {
    bound->aggregate.type = type;
    bound->aggregate.state_size = state_size;
    bound->aggregate.methods = methods;
}
MUST_CHECK int aggregate_refuse(const struct bound_aggregate *bound, size_t index,
                                const char *expected, struct error *err);

// Reads the first parameter as a positive integer. Without one, `*out` is unchanged.
MUST_CHECK int aggregate_count_parameter(const struct bound_aggregate *bound, uint64_t *out,
                                         struct error *err);

// The same for any parameter.
MUST_CHECK int aggregate_count_at(const struct bound_aggregate *bound, size_t index, uint64_t *out,
                                  struct error *err);
// Makes it the aggregate `name`, with the same parameters and arguments.
MUST_CHECK int aggregate_delegate(struct bound_aggregate *bound, const char *name,
                                  struct arena *arena, struct error *err);

void state_write(const struct aggregate *self, const void *state, struct buffer *out);
MUST_CHECK int state_read(const struct aggregate *self, void *state, struct cursor *in,
                          struct arena *arena, struct error *err);
// A state as a value of a String or AggregateFunction column, where no bytes are the empty state.
void state_push(const struct aggregate *self, const void *state, struct column *out);
// Reads such a value into an empty state.
MUST_CHECK int state_load(const struct aggregate *aggregate, void *state, struct slice bytes,
                          struct arena *arena, struct error *err);
// Fails as `state_load` does for bad bytes.
MUST_CHECK int state_refuse(const struct aggregate *self, struct error *err);
void state_destroy(const struct aggregate *self, void *state);
