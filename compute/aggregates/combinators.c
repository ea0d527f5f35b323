// The wrappers that choose rows. Their state is the inner one, followed by a word that says
// whether any row got through, if the result depends on that.
#include "compute/aggregates/combinators.h"

#include "compute/column/cast.h"

static const struct aggregate *inner_of(const struct aggregate *self) {
    return bound_of(self)->inner;
}

static uint64_t *seen_flag(const struct aggregate *self, const void *state) {
    size_t offset = inner_of(self)->state_size;
    return self->state_size > offset ? (uint64_t *)((char *)state + offset) : NULL;
}

static int add_all(const struct aggregate *self, const struct aggregate_input *in,
                   struct error *err) {
    if (seen_flag(self, in->states.base))
        for (size_t row = 0; row < (in->groups ? in->rows : 1); row++)
            *seen_flag(self, state_for(in, row)) = true;
    return inner_of(self)->methods->add(inner_of(self), in, err);
}

static int add_columns(const struct aggregate *self, const struct aggregate_input *in,
                       const struct block *arguments, const uint32_t *groups, struct error *err) {
    struct aggregate_input narrowed = {in->states, in->groups ? groups : NULL,
                                       (const struct column *const *)arguments->columns,
                                       arguments->rows, in->arena};
    return arguments->rows ? add_all(self, &narrowed, err) : 0;
}

// Overwrites `rows` with their groups.
static int add_chosen(const struct aggregate *self, const struct aggregate_input *in,
                      uint32_t *rows, size_t count, struct error *err) {
    if (count == 0) return 0;
    const struct aggregate *inner = inner_of(self);
    AUTO(block) *chosen = block_create(inner->argument_count, count);
    for (size_t i = 0; i < chosen->count; i++) {
        AUTO(column) *view = column_view(in->arguments[i], inner->argument_types[i]);
        if (count == in->rows)
            chosen->columns[i] = MOVE(view);
        else
            TRY(column_gather(view, rows, count, &chosen->columns[i], err));
    }
    for (size_t i = 0; in->groups && i < count; i++) rows[i] = in->groups[rows[i]];
    return add_columns(self, in, chosen, rows, err);
}

static int add_if(const struct aggregate *self, const struct aggregate_input *in,
                  struct error *err) {
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, in->rows * sizeof *rows, err));
    size_t count = column_true_rows(in->arguments[self->argument_count - 1], rows);
    return add_chosen(self, in, rows, count, err);
}

static int add_not_null(const struct aggregate *self, const struct aggregate_input *in,
                        struct error *err) {
    AUTO(column) *present = NULL;
    TRY(column_create(type_of(TYPE_UINT8), in->rows, &present, err));
    uint8_t *flags = memset(column_data_mut(present), 1, in->rows);
    for (size_t i = 0; i < self->argument_count; i++) {
        const struct column *argument = in->arguments[i];
        const uint8_t *nulls = column_nulls(argument);
        if (argument->shape == COLUMN_FLAT && nulls)
            for (size_t row = 0, end = in->rows; row < end; row++) flags[row] &= !nulls[row];
        else if (argument->type->nullable)
            for (size_t row = 0; row < in->rows; row++)
                flags[row] &= !column_is_null(argument, row);
    }
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, in->rows * sizeof *rows, err));
    return add_chosen(self, in, rows, column_true_rows(present, rows), err);
}

int flatten_arrays(const struct aggregate *self, const struct aggregate_input *in,
                   struct block *out, struct error *err) {
    for (size_t i = 0; i < out->count; i++) {
        TRY(column_flatten(in->arguments[i], &out->columns[i], err));
        if (!slice_equal(buffer_slice(&out->columns[i]->offsets),
                         buffer_slice(&out->columns[0]->offsets)))
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                        "The arrays passed to %s differ in size", self->name);
    }
    return 0;
}

static int add_elements(const struct aggregate *self, const struct aggregate_input *in,
                        struct error *err) {
    AUTO(block) *arrays = block_create(self->argument_count, in->rows);
    AUTO(block) *elements = block_create(self->argument_count, 0);
    TRY(flatten_arrays(self, in, arrays, err));
    for (size_t i = 0; i < arrays->count; i++)
        elements->columns[i] = column_ref(arrays->columns[i]->children[0]);
    elements->rows = elements->columns[0]->rows;
    AUTO_DATA uint32_t *groups = NULL;
    TRY(data_resize(&groups, (elements->rows + 1) * sizeof *groups, err));
    const uint64_t *offsets = column_offsets(arrays->columns[0]);
    for (size_t row = 0; in->groups && row < in->rows; row++)
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++) groups[i] = in->groups[row];
    return add_columns(self, in, elements, groups, err);
}

static int add_cast(const struct aggregate *self, const struct aggregate_input *in,
                    struct error *err) {
    AUTO(block) *cast = block_create(self->argument_count, in->rows);
    for (size_t i = 0; i < cast->count; i++)
        TRY(column_cast(in->arguments[i], inner_of(self)->argument_types[i], CAST_PLAIN,
                        &cast->columns[i], err));
    return add_columns(self, in, cast, in->groups, err);
}

static int add_fields(const struct aggregate *self, const struct aggregate_input *in,
                      struct error *err) {
    AUTO(column) *tuple = NULL;
    TRY(column_flatten(in->arguments[0], &tuple, err));
    struct aggregate_input fields = *in;
    fields.arguments = (const struct column *const *)tuple->children;
    return add_all(self, &fields, err);
}

static int add_states(const struct aggregate *self, const struct aggregate_input *in,
                      struct error *err) {
    return aggregate_merge_serialized(inner_of(self), in->states, in->groups, in->arguments[0],
                                      in->arena, err);
}

static int finish_state(const struct aggregate *self, void *state, struct column *out,
                        UNUSED struct error *err) {
    state_push(inner_of(self), state, out);
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, struct arena *arena,
                 struct error *err) {
    if (seen_flag(self, state)) *seen_flag(self, state) |= *seen_flag(self, from);
    return inner_of(self)->methods->merge(inner_of(self), state, from, arena, err);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    // Over the type Nothing, the inner one has a result of another type, whatever the state says.
    if (self->type->kind != TYPE_NOTHING && (!seen_flag(self, state) || *seen_flag(self, state)))
        return inner_of(self)->methods->finish(inner_of(self), state, out, err);
    column_push_default(out);
    return 0;
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    if (seen_flag(self, state)) buffer_put(out, (char)*seen_flag(self, state));
    state_write(inner_of(self), state, out);
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      struct arena *arena, struct error *err) {
    if (seen_flag(self, state)) *seen_flag(self, state) = cursor_u8(in) != 0;
    return state_read(inner_of(self), state, in, arena, err);
}

static void destroy(const struct aggregate *self, void *state) {
    state_destroy(inner_of(self), state);
}

#define WRAPPER(add)                                                                               \
    { add, merge, finish, write_state, read_state, destroy }

static void wrap(struct bound_aggregate *outer, const struct aggregate *inner,
                 const struct type *type, bool flagged, const struct aggregate_methods *methods) {
    outer->inner = inner;
    bound_set(outer, type, inner->state_size + flagged * sizeof(uint64_t), methods);
}

void wrap_if(struct bound_aggregate *outer, const struct aggregate *inner) {
    static const struct aggregate_methods methods = WRAPPER(add_if);
    wrap(outer, inner, inner->type, false, &methods);
}

void wrap_skipping_nulls(struct bound_aggregate *outer, const struct aggregate *inner,
                         const struct type *type) {
    static const struct aggregate_methods methods = WRAPPER(add_not_null);
    wrap(outer, inner, type, type->nullable, &methods);
}

void wrap_or_default(struct bound_aggregate *outer, const struct aggregate *inner,
                     const struct type *type) {
    static const struct aggregate_methods methods = WRAPPER(add_all);
    wrap(outer, inner, type, true, &methods);
}

void wrap_array(struct bound_aggregate *outer, const struct aggregate *inner) {
    static const struct aggregate_methods methods = WRAPPER(add_elements);
    wrap(outer, inner, inner->type, false, &methods);
}

void wrap_untuple(struct bound_aggregate *outer, const struct aggregate *inner) {
    static const struct aggregate_methods methods = WRAPPER(add_fields);
    wrap(outer, inner, inner->type, false, &methods);
}

void wrap_cast(struct bound_aggregate *outer, const struct aggregate *inner) {
    static const struct aggregate_methods methods = WRAPPER(add_cast);
    wrap(outer, inner, inner->type, false, &methods);
}

void wrap_state(struct bound_aggregate *outer, const struct aggregate *inner,
                const struct type *type) {
    static const struct aggregate_methods methods = {add_all,     merge,      finish_state,
                                                     write_state, read_state, destroy};
    wrap(outer, inner, type, false, &methods);
}

void wrap_merge(struct bound_aggregate *outer, const struct aggregate *inner) {
    static const struct aggregate_methods methods = WRAPPER(add_states);
    wrap(outer, inner, inner->type, false, &methods);
}

static int add_pairs(const struct aggregate *self, const struct aggregate_input *in,
                     struct error *err) {
    AUTO(block) *arguments = block_create(2, in->rows);
    struct column *pairs = arguments->columns[0] = column_empty(self->type);
    for (size_t i = 0; i < 2; i++)
        TRY(column_append(pairs->children[i], in->arguments[i], 0, in->rows, err));
    pairs->rows = in->rows;
    arguments->columns[1] = column_ref(in->arguments[1]);
    return add_columns(self, in, arguments, in->groups, err);
}

// argAndMin(a, b) is argMin((a, b), b).
static int bind_paired(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = WRAPPER(add_pairs);
    const struct type *const *given = bound->aggregate.argument_types;
    const struct type *types[] = {type_tuple(given, 2), given[1]};
    const struct aggregate *inner = NULL;
    TRY(aggregate_bind(bound->own, NULL, 0, types, 2, arena, &inner, err));
    wrap(bound, inner, inner->type, false, &methods);
    return 0;
}

AGGREGATE_FUNCTION(argAndMin, 2, 2, .data = "argMin", .bind = bind_paired);
AGGREGATE_FUNCTION(argAndMax, 2, 2, .data = "argMax", .bind = bind_paired);
