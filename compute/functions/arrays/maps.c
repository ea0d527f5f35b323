// Functions of maps. A Map is an array of (key, value), so those of arrays take it too.
#include "compute/column/cast.h"
#include "compute/functions/arrays/arrays.h"

static int bind_map_of(struct binding *binding, const struct type *key, const struct type *value,
                       struct error *err) {
    if (key->nullable)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The keys of a Map cannot be %s", key->name);
    binding->result = type_map(key, value);
    return 0;
}

static int map_row(struct invocation *in, size_t row, struct column *out,
                   UNUSED struct error *err) {
    struct column *entries = out->children[0];
    for (size_t i = 0; i < in->count; i++) {
        column_push_row(entries->children[i % 2], in->arguments[i], row);
        if (i % 2) column_push_nested(entries);
    }
    column_push_nested(out);
    return 0;
}

static int bind_map(struct binding *binding, struct error *err) {
    if (binding->count % 2)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "Function map takes pairs of a key and a value");
    const struct type *common[2],
        **types = ARENA_ARRAY(binding->arena, const struct type *, binding->count);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = side; i < binding->count; i += 2) types[i / 2] = binding->types[i];
        TRY(type_common(types, binding->count / 2, &common[side], err));
    }
    for (size_t i = 0; i < binding->count; i++) TRY(bind_as(binding, i, common[i % 2], err));
    return bind_map_of(binding, common[0], common[1], err);
}

FUNCTION(map, "|x*", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .bind = bind_map,
         .each_row = map_row);

static int bind_from_arrays(struct binding *binding, struct error *err) {
    return bind_map_of(binding, binding->types[0]->children[0], binding->types[1]->children[0],
                       err);
}

FUNCTION(mapFromArrays, "aa", .aliases = "MAP_FROM_ARRAYS", .bind = bind_from_arrays,
         .execute = execute_zip);

static int bind_from_entries(struct binding *binding, struct error *err) {
    const struct type *entry = binding->types[0]->children[0];
    if (entry->kind != TYPE_TUPLE || entry->child_count != 2)
        return bind_refuse(binding, 0, "pairs of a key and a value", err);
    return bind_map_of(binding, entry->children[0], entry->children[1], err);
}

FUNCTION(mapFromEntries, "a", .bind = bind_from_entries, .execute = execute_identity);

enum { KEYS, VALUES };

static int execute_side(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *flat = NULL;
    TRY(column_flatten(in->arguments[0], &flat, err));
    *out = column_nest(in->binding->result, flat->children[0]->children[in->variant], flat);
    return 0;
}

static int bind_side(struct binding *binding, UNUSED struct error *err) {
    binding->result = type_array(binding->types[0]->children[0]->children[binding->variant]);
    return 0;
}

FUNCTION(mapKeys, "m", .variant = KEYS, .bind = bind_side, .execute = execute_side);
FUNCTION(mapValues, "m", .variant = VALUES, .bind = bind_side, .execute = execute_side);

static struct elements keys_of(struct elements map) {
    return (struct elements){map.column->children[KEYS], map.first, map.count};
}

static int contains_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    column_push_uint(out, position_in(keys_of(arg_array(in, 0, row)), in->arguments[1], row) > 0);
    return 0;
}

static int lookup_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct elements map = arg_array(in, 0, row);
    size_t position = position_in(keys_of(map), in->arguments[1], row);
    if (position)
        column_push_row(out, map.column->children[VALUES], map.first + position - 1);
    else
        column_push_default(out);
    return 0;
}

int bind_map_search(struct binding *binding, struct error *err) {
    const struct type *const *sides = binding->types[0]->children[0]->children;
    const struct type *pair[] = {sides[KEYS], binding->types[1]}, *key = sides[KEYS];
    bool is_parsed =
        pair[1]->kind == TYPE_STRING && key->width && !type_is_string(key); // as a date is
    if (!is_parsed) TRY(type_common(pair, 2, &key, err));
    binding->each_row = binding->result ? contains_row : lookup_row;
    if (!binding->result) binding->result = sides[VALUES];
    TRY(bind_as(binding, 0, type_map(key, sides[VALUES]), err));
    return bind_as(binding, 1, key, err);
}

FUNCTION(mapContains, "mx", .aliases = "mapContainsKey", .returns = "UInt8",
         .bind = bind_map_search);

// The first map's entries whose keys the second lacks, and then the second's.
static int update_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements old = arg_array(in, 0, row), changes = arg_array(in, 1, row);
    for (size_t i = old.first; i < old.first + old.count; i++)
        if (!position_in(keys_of(changes), old.column->children[KEYS], i))
            column_push_row(out->children[0], old.column, i);
    TRY(column_append(out->children[0], changes.column, changes.first, changes.count, err));
    column_push_nested(out);
    return 0;
}

static int bind_update(struct binding *binding, struct error *err) {
    return bind_common(binding, 0, &binding->result, err);
}

FUNCTION(mapUpdate, "mm", .bind = bind_update, .each_row = update_row);
FUNCTION(mapConcat, "m*", .bind = bind_array_concat);
