// Functions of maps. A Map is an array of (key, value), so those of arrays take it too.
#include "compute/aggregates/keyed.h"
#include "compute/functions/arrays/arrays.h"
#include "compute/types/escape.h"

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

FUNCTION(mapFromEntries, "a", .traits = TRAIT_INTERNAL, .bind = bind_from_entries,
         .execute = execute_identity);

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
FORMULA(mapContainsValue, "mx", "has(mapValues(a), b)");
FORMULA(mapContainsKeyLike, "ms", "arrayExists(arrayLike(mapKeys(a), b))");
FORMULA(mapContainsValueLike, "ms", "arrayExists(arrayLike(mapValues(a), b))");
FORMULA(mapExtractKeyLike, "ms", "arrayFilterBy(a, arrayLike(mapKeys(a), b))");
FORMULA(mapExtractValueLike, "ms", "arrayFilterBy(a, arrayLike(mapValues(a), b))");

// In the order of the keys. The variant is the sign of all maps but the first.
static int sum_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct column *entries = out->children[0];
    AUTO(column) *all = column_empty(entries->type);
    AUTO_DATA uint32_t *order = NULL;
    for (size_t i = 0; i < in->count; i++) {
        struct elements map = arg_array(in, i, row);
        TRY(column_append(all, map.column, map.first, map.count, err));
    }
    const struct column *keys = all->children[KEYS], *values = all->children[VALUES];
    TRY(keyed_order(keys, false, &order, err));
    for (size_t i = 0, end = 0; i < all->rows; i = end) {
        uint64_t whole = 0;
        double real = 0;
        for (; end < all->rows && !column_compare(keys, order[i], keys, order[end]); end++) {
            int sign = order[end] < arg_array(in, 0, row).count ? 1 : in->variant;
            whole += sign * column_get_uint(values, order[end]);
            real += sign * column_get_float(values, order[end]);
        }
        column_push_row(entries->children[KEYS], keys, order[i]);
        type_is_float(values->type) ? column_push_float(entries->children[VALUES], real)
                                    : column_push_uint(entries->children[VALUES], whole);
        column_push_nested(entries);
    }
    column_push_nested(out);
    return 0;
}

// Has a function of maps take its maps as arrays of keys and of values, and give such a pair.
static int bind_as_arrays(struct binding *binding, const char *arguments, struct error *err) {
    const char *map =
        arena_printf(binding->arena, "%s(%s)", binding->call.function->name, arguments);
    return bind_to_formula(
        binding, arena_printf(binding->arena, "(mapKeys(%s), mapValues(%s))", map, map), err);
}

static int bind_sum(struct binding *binding, struct error *err) {
    if (binding->count == 2 && binding->types[0]->kind == TYPE_TUPLE)
        return bind_as_arrays(binding, "mapFromArrays(a.1, a.2), mapFromArrays(b.1, b.2)", err);
    const struct type *common = NULL;
    TRY(type_common(binding->types, binding->count, &common, err));
    const struct type *const *sides = common->is_map ? common->children[0]->children : NULL;
    if (!sides || !type_is_number(sides[VALUES]) || sides[VALUES]->nullable)
        return bind_refuse(binding, 0, "a map of numbers", err);
    binding->result = type_map(sides[KEYS], type_is_float(sides[VALUES])
                                                ? type_of(TYPE_FLOAT64)
                                                : type_integer(8, type_is_signed(sides[VALUES])));
    for (size_t i = 0; i < binding->count; i++) TRY(bind_as(binding, i, binding->result, err));
    return 0;
}

FUNCTION(mapAdd, "xx*", .variant = 1, .bind = bind_sum, .each_row = sum_row);
FUNCTION(mapSubtract, "xx*", .variant = -1, .bind = bind_sum, .each_row = sum_row);

// A sorted map with exactly the given keys, which are sorted too. An empty map stays so.
static int series_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements map = arg_array(in, 0, row), keys = arg_array(in, 1, row);
    struct column *entries = out->children[0];
    for (size_t i = keys.first, next = map.first, end = map.first + map.count;
         map.count && i < keys.first + keys.count; i++) {
        while (next + 1 < end &&
               column_compare(map.column->children[KEYS], next, keys.column, i) < 0)
            next++;
        if (column_compare(map.column->children[KEYS], next, keys.column, i) == 0) {
            column_push_row(entries, map.column, next);
            continue;
        }
        column_push_row(entries->children[KEYS], keys.column, i);
        column_push_default(entries->children[VALUES]);
        column_push_nested(entries);
        TRY(tracker_check(err));
    }
    column_push_nested(out);
    return 0;
}

static int bind_keys(struct binding *binding, struct error *err) {
    binding->result = binding->types[0];
    return bind_as(binding, 1, type_array(binding->result->children[0]->children[KEYS]), err);
}

static int bind_series(struct binding *binding, struct error *err) {
    if (binding->types[0]->is_map && binding->count < 3)
        return bind_to_formula(
            binding,
            arena_printf(binding->arena,
                         "mapWithKeys(mapSort(a), range(arrayMin(mapKeys(a)), %s + 1))",
                         binding->count > 1 ? "b" : "arrayMax(mapKeys(a))"),
            err);
    if (binding->types[0]->is_map || binding->count < 2)
        return bind_refuse(binding, 0, "a map, or keys and values", err);
    return bind_as_arrays(
        binding, binding->count > 2 ? "mapFromArrays(a, b), c" : "mapFromArrays(a, b)", err);
}

FUNCTION(mapWithKeys, "ma", .traits = TRAIT_INTERNAL, .bind = bind_keys, .each_row = series_row);
FUNCTION(mapPopulateSeries, "a|xx", .bind = bind_series);

// Up to one of the bytes `ends` or `more_ends`, or else between quotes.
static struct slice scan_item(struct cursor *in, struct slice ends, struct slice more_ends,
                              struct slice quote) {
    bool is_quoted = quote.size && scan_char(in, *quote.data);
    if (is_quoted) ends = more_ends = quote;
    const char *start = in->at;
    while (cursor_left(in) && !memchr(ends.data, *in->at, ends.size) &&
           !memchr(more_ends.data, *in->at, more_ends.size))
        in->at++;
    struct slice item = SLICE(start, in->at - start);
    if (is_quoted) scan_char(in, *quote.data);
    return item;
}

// (text[, what follows a key[, what may stand between pairs[, the quote]]])
static int pairs_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice marks[] = {slice_of(":"), slice_of(" ,;"), slice_of("\"")};
    for (size_t i = 1; i < in->count; i++) marks[i - 1] = arg_string(in, i, row);
    if (marks[0].size != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "One byte must part a key from its value");
    struct column *entries = out->children[0];
    for (struct cursor text = cursor_of(arg_string(in, 0, row)); cursor_left(&text);) {
        struct slice key = scan_item(&text, marks[0], marks[1], marks[2]);
        if (cursor_u8(&text) != (uint8_t)*marks[0].data || !key.size) continue;
        column_push_string(entries->children[KEYS], key);
        column_push_string(entries->children[VALUES],
                           scan_item(&text, marks[1], marks[1], marks[2]));
        column_push_nested(entries);
    }
    column_push_nested(out);
    return 0;
}

FUNCTION(extractKeyValuePairs, "s|SSS", .aliases = "str_to_map,mapFromString",
         .returns = "Map(String, String)", .each_row = pairs_row);
