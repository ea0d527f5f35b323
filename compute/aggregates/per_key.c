// The combinators -Map, -ForEach and -Resample.
#include <math.h>

#include "compute/aggregates/combinators.h"
#include "compute/aggregates/keyed.h"
#include "compute/column/cast.h"
#include "compute/column/key_table.h"

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(block) *arrays = block_create(self->argument_count, in->rows);
    TRY(flatten_arrays(self, in, arrays, err));
    const struct column *first = arrays->columns[0];
    bool by_position = self->type->kind == TYPE_ARRAY && !self->type->is_map;
    AUTO(block) *values =
        block_create(keyed_spec_of(self)->inner->argument_count, first->children[0]->rows);
    const struct column *keys = by_position ? NULL : first->children[0];
    if (self->type->is_map) {
        values->columns[0] = column_ref(first->children[0]->children[1]);
        keys = first->children[0]->children[0];
    }
    for (size_t i = 0; !self->type->is_map && i < values->count; i++)
        values->columns[i] = column_ref(arrays->columns[i + !by_position]->children[0]);
    return keyed_add(self, in, column_offsets(first), keys, values, err);
}

static int finish_positions(const struct aggregate *self, void *state, struct column *out,
                            struct error *err) {
    AUTO(block) *results = NULL;
    TRY(keyed_results(self, state, &results, err));
    TRY(column_append(out->children[0], results->columns[1], 0, results->rows, err));
    column_push_nested(out);
    return 0;
}

static bool is_zero(const struct column *column, size_t row) {
    for (size_t i = 0; column->type->kind == TYPE_TUPLE && i < column->type->child_count; i++)
        if (!is_zero(column->children[i], row)) return false;
    if (column->type->kind == TYPE_TUPLE) return true;
    struct slice bytes = column_get_string(column, row);
    while (bytes.size && !bytes.data[bytes.size - 1]) bytes.size--;
    return !bytes.size;
}

struct mapping {
    struct keyed_spec spec;
    struct key_table *wanted; // the keys that the result may have; NULL for all
};

// In the order of the keys. The variant says whether to leave out results of zero.
static int finish_map(const struct aggregate *self, void *state, struct column *out,
                      struct error *err) {
    AUTO(block) *results = NULL;
    AUTO_DATA uint32_t *order = NULL;
    TRY(keyed_results(self, state, &results, err));
    TRY(keyed_order(results->columns[0], false, &order, err));
    const struct mapping *own = bound_of(self)->own;
    AUTO_DATA uint32_t *ids = NULL;
    if (own->wanted) {
        TRY(data_resize(&ids, (results->rows + 1) * sizeof *ids, err));
        TRY(key_table_find(own->wanted, results->columns, results->rows, ids, err));
    }
    size_t count = 0;
    for (size_t i = 0; i < results->rows; i++)
        if ((!ids || ids[order[i]] != KEY_ABSENT) &&
            (!bound_of(self)->variant || !is_zero(results->columns[1], order[i])))
            order[count++] = order[i];
    bool is_map = out->type->is_map;
    for (size_t side = 0; side < (is_map ? 2 : out->type->child_count); side++) {
        struct column *elements =
            is_map ? out->children[0]->children[side] : out->children[side]->children[0];
        bool is_one_of_several = side && out->type->child_count > 2;
        TRY(column_append_rows(elements,
                               is_one_of_several ? results->columns[1]->children[side - 1]
                                                 : results->columns[side],
                               order, count, err));
        if (!is_map) column_push_nested(out->children[side]);
    }
    if (is_map) out->children[0]->rows += count;
    column_push_nested(out);
    return 0;
}

void wrap_for_each(struct bound_aggregate *outer, const struct aggregate *inner,
                   struct arena *arena) {
    static const struct aggregate_methods methods = KEYED_METHODS(add, finish_positions);
    outer->own = arena_copy(arena, &(struct keyed_spec){type_of(TYPE_UINT64), inner},
                            sizeof(struct keyed_spec));
    bound_set(outer, type_array(inner->type), sizeof(struct keyed), &methods);
}

void wrap_map(struct bound_aggregate *outer, const struct aggregate *inner, bool drops_zeros,
              struct arena *arena) {
    static const struct aggregate_methods methods = KEYED_METHODS(add, finish_map);
    const struct type *first = outer->aggregate.argument_types[0];
    struct keyed_spec spec = {first->is_map ? first->children[0]->children[0] : first->children[0],
                              inner};
    size_t count = inner->argument_count + 1;
    const struct type **arrays = ARENA_ARRAY(arena, const struct type *, count);
    for (size_t i = 0; i < count; i++)
        arrays[i] = type_array(!i          ? spec.key
                               : count > 2 ? inner->type->children[i - 1]
                                           : inner->type);
    outer->own = arena_copy(arena, &(struct mapping){spec}, sizeof(struct mapping));
    outer->variant = drops_zeros;
    bound_set(outer, first->is_map ? type_map(spec.key, inner->type) : type_tuple(arrays, count),
              sizeof(struct keyed), &methods);
}

static void release_table(void *table) { key_table_destroy(table); }

// The data names the aggregate whose keys are filtered.
static int bind_filtered(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    if (!bound->parameter_count || bound->parameters[0]->type->kind != TYPE_ARRAY)
        return FAIL(err, ERR_BAD_ARGUMENTS, "%s needs an array of keys as its parameter",
                    bound->aggregate.name);
    bound->parameter_count = 0;
    TRY(aggregate_delegate(bound, bound->own, arena, err));
    struct mapping *own = (struct mapping *)bound->own;
    AUTO(column) *given = column_empty(bound->parameters[0]->type), *keys = NULL;
    column_push_row(given, bound->parameters[0], 0);
    // A key that the type cannot hold becomes NULL, and is dropped.
    TRY(column_cast(given->children[0], type_nullable(own->spec.key), CAST_EXACT, &keys, err));
    own->wanted = key_table_create(&own->spec.key, 1);
    arena_defer(arena, release_table, own->wanted);
    AUTO(column) *present = column_empty(own->spec.key), *bare = column_view(keys, own->spec.key);
    for (size_t i = 0; i < keys->rows; i++)
        if (!column_is_null(keys, i)) column_push_row(present, bare, i);
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, (present->rows + 1) * sizeof *ids, err));
    return key_table_insert(own->wanted, &present, present->rows, ids, err);
}

AGGREGATE_FUNCTION(sumMapFiltered, 2, SIZE_MAX, .most_parameters = 1, .data = "sumMap",
                   .bind = bind_filtered);
AGGREGATE_FUNCTION(sumMapFilteredWithOverflow, 2, SIZE_MAX, .most_parameters = 1,
                   .data = "sumWithOverflowMap", .bind = bind_filtered);

enum { MOST_STEPS = 1 << 20 };

struct resampling {
    struct keyed_spec spec; // whose key is the number of the step, or `count` for the rows outside
    double start, end, step;
    uint64_t count;
};

static int add_resampled(const struct aggregate *self, const struct aggregate_input *in,
                         struct error *err) {
    const struct resampling *own = bound_of(self)->own;
    AUTO(block) *values = block_create(self->argument_count - 1, in->rows);
    AUTO(column) *steps = column_empty(own->spec.key);
    for (size_t i = 0; i < values->count; i++) values->columns[i] = column_ref(in->arguments[i]);
    for (size_t row = 0; row < in->rows; row++) {
        double at = column_get_float(in->arguments[values->count], row);
        column_push_uint(steps, at >= own->start && at < own->end
                                    ? (uint64_t)((at - own->start) / own->step)
                                    : own->count);
    }
    return keyed_add(self, in, NULL, steps, values, err);
}

static int finish_resampled(const struct aggregate *self, void *state, struct column *out,
                            struct error *err) {
    const struct resampling *own = bound_of(self)->own;
    const struct aggregate *inner = own->spec.inner;
    AUTO(block) *results = NULL;
    AUTO_DATA uint32_t *order = NULL;
    AUTO_FREE void *empty = mem_alloc(inner->state_size);
    TRY(keyed_results(self, state, &results, err));
    TRY(keyed_order(results->columns[0], false, &order, err));
    int code = 0;
    for (size_t step = 0, next = 0; step < own->count && !code; step++) {
        code = next < results->rows && column_get_uint(results->columns[0], order[next]) == step
                   ? column_append(out->children[0], results->columns[1], order[next++], 1, err)
                   : inner->methods->finish(inner, empty, out->children[0], err);
        if (!code && !inner->type->width) code = tracker_check(err);
    }
    state_destroy(inner, empty);
    column_push_nested(out);
    return code;
}

int wrap_resample(struct bound_aggregate *outer, const struct aggregate *inner, struct arena *arena,
                  struct error *err) {
    static const struct aggregate_methods methods = KEYED_METHODS(add_resampled, finish_resampled);
    const struct type *key = outer->aggregate.argument_types[inner->argument_count];
    if (!type_holds_number(key) || type_is_float(key) || key->scale)
        return aggregate_refuse(outer, inner->argument_count, "an integer", err);
    double given[3];
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        const struct column *parameter = outer->parameters[outer->parameter_count - 3 + i];
        given[i] = type_holds_number(parameter->type) ? column_get_float(parameter, 0) : NAN;
    }
    double count = ceil((given[1] - given[0]) / given[2]);
    if (!(given[2] >= 1 && count <= MOST_STEPS))
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND,
                    "%s takes a start, an end and a positive step, and makes at most %d steps",
                    outer->aggregate.name, MOST_STEPS);
    struct resampling own = {
        {type_of(TYPE_UINT64), inner}, given[0], given[1], given[2], (uint64_t)MAX(count, 0.0)};
    outer->own = arena_copy(arena, &own, sizeof own);
    bound_set(outer, type_array(inner->type), sizeof(struct keyed), &methods);
    return 0;
}
