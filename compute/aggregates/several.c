// Several aggregates side by side, each of one argument. Their states follow each other.
#include "compute/aggregates/combinators.h"

// The last has no aggregate.
struct member {
    const struct aggregate *inner;
    size_t index, offset;
};

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    for (const struct member *member = bound_of(self)->own; member->inner; member++) {
        struct aggregate_input own = *in;
        own.states.base += member->offset;
        own.arguments += member->index;
        TRY(member->inner->methods->add(member->inner, &own, err));
    }
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, struct arena *arena,
                 struct error *err) {
    for (const struct member *member = bound_of(self)->own; member->inner; member++)
        TRY(member->inner->methods->merge(member->inner, (char *)state + member->offset,
                                          (char *)from + member->offset, arena, err));
    return 0;
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    for (const struct member *member = bound_of(self)->own; member->inner; member++)
        TRY(member->inner->methods->finish(member->inner, (char *)state + member->offset,
                                           out->children[member->index], err));
    column_push_nested(out);
    return 0;
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    for (const struct member *member = bound_of(self)->own; member->inner; member++)
        state_write(member->inner, (const char *)state + member->offset, out);
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      struct arena *arena, struct error *err) {
    for (const struct member *member = bound_of(self)->own; member->inner; member++)
        TRY(state_read(member->inner, (char *)state + member->offset, in, arena, err));
    return 0;
}

static void destroy(const struct aggregate *self, void *state) {
    for (const struct member *member = bound_of(self)->own; member->inner; member++)
        state_destroy(member->inner, (char *)state + member->offset);
}

void wrap_several(struct bound_aggregate *outer, const struct aggregate *const *inners,
                  size_t count, struct arena *arena) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    struct member *members = ARENA_ARRAY(arena, struct member, count + 1);
    const struct type **results = ARENA_ARRAY(arena, const struct type *, count),
                      **arguments = ARENA_ARRAY(arena, const struct type *, count);
    size_t size = 0;
    for (size_t i = 0; i < count; size += inners[i++]->state_size) {
        members[i] = (struct member){inners[i], i, size};
        results[i] = inners[i]->type;
        arguments[i] = inners[i]->argument_types[0];
    }
    outer->own = members;
    outer->aggregate.argument_types = arguments;
    outer->aggregate.argument_count = count;
    bound_set(outer, type_tuple(results, count), size, &methods);
}
