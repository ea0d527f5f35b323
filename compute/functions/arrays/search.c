// Functions that look through an array for one answer.
#include "compute/column/key_table.h"
#include "compute/functions/arrays/arrays.h"

size_t position_in(struct elements array, const struct column *needle, size_t row) {
    for (size_t i = 0; i < array.count; i++)
        if (column_compare(array.column, array.first + i, needle, row) == 0) return i + 1;
    return 0;
}

enum { HAS, INDEX, COUNT };

static int element_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    size_t found = position_in(array, in->arguments[1], row), count = 0;
    for (; in->variant == COUNT && found;
         found = position_in(array, in->arguments[1], row), count++) {
        array.first += found;
        array.count -= found;
    }
    column_push_uint(out, in->variant == HAS ? found > 0 : in->variant == INDEX ? found : count);
    return 0;
}

#define ELEMENT_SEARCH(id, type, variant_)                                                         \
    FUNCTION(id, "ax", .returns = type, .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,             \
             .variant = variant_, .bind = bind_array_and_element, .each_row = element_row)
ELEMENT_SEARCH(indexOf, "UInt64", INDEX);
ELEMENT_SEARCH(countEqual, "UInt64", COUNT);

static int execute_has(struct invocation *in, struct column **out, struct error *err) {
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, in->rows * sizeof *ids, err));
    TRY(key_table_find(in->state, (struct column *const *)in->arguments + 1, in->rows, ids, err));
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *results = column_data_mut(*out);
    for (size_t row = 0; row < in->rows; row++) results[row] = ids[row] != KEY_ABSENT;
    return 0;
}

static void release_table(void *table) { key_table_destroy(table); }

// A long constant array becomes a hash table, if equal values have equal bytes.
static int bind_has(struct binding *binding, struct error *err) {
    enum { LONGEST_SCANNED = 16 };
    TRY(bind_array_and_element(binding, err));
    const struct column *array = binding->constants[0];
    const struct type *element = binding->types[1];
    if (!array || binding->constants[1] || array->type->is_map || type_is_float(element) ||
        type_is_nested(element) || array->children[0]->rows <= LONGEST_SCANNED)
        return 0;
    size_t count = array->children[0]->rows;
    binding->call.state = key_table_create(&element, 1);
    arena_defer(binding->arena, release_table, binding->call.state);
    binding->execute = execute_has;
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, count * sizeof *ids, err));
    return key_table_insert(binding->call.state, array->children, count, ids, err);
}

FUNCTION(has, "ax", .returns = "UInt8", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,
         .variant = HAS, .bind = bind_has, .each_row = element_row);
FORMULA(indexOfAssumeSorted, "ax", "indexOf(a, b)", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE);

// Takes from the third argument the places at which the first has the second.
static int remove_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct elements compared = arg_array(in, 0, row), array = arg_array(in, 2, row);
    for (size_t i = 0; i < MIN(array.count, compared.count); i++)
        if (column_compare(compared.column, compared.first + i, in->arguments[1], row))
            column_push_row(out->children[0], array.column, array.first + i);
    column_push_nested(out);
    return 0;
}

static int bind_remove(struct binding *binding, struct error *err) {
    binding->result = binding->types[2];
    return bind_with_element(binding, 1, err);
}

FUNCTION(arrayRemoveBy, "axa", .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE | TRAIT_INTERNAL,
         .bind = bind_remove, .each_row = remove_row);
FORMULA(arrayRemove, "ax", "arrayRemoveBy(a, b, a)", .aliases = "array_remove",
        .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE);

// The variant is the answer unless some element decides otherwise.
static int overlap_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row), wanted = arg_array(in, 1, row);
    bool answer = in->variant;
    for (size_t i = 0; i < wanted.count && answer == in->variant; i++)
        answer = position_in(array, wanted.column, wanted.first + i) > 0;
    column_push_uint(out, answer);
    return 0;
}

static int bind_overlap(struct binding *binding, struct error *err) {
    const struct type *common = NULL;
    return bind_common(binding, 0, &common, err);
}

#define OVERLAP(id, needs_all)                                                                     \
    FUNCTION(id, "aa", .returns = "UInt8", .variant = needs_all, .bind = bind_overlap,             \
             .each_row = overlap_row)
OVERLAP(hasAny, false);
OVERLAP(hasAll, true);

static int substring_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row), wanted = arg_array(in, 1, row);
    size_t same = 0;
    for (size_t start = 0; same < wanted.count && start + wanted.count <= array.count; start++)
        for (same = 0;
             same < wanted.count && !column_compare(array.column, array.first + start + same,
                                                    wanted.column, wanted.first + same);)
            same++;
    column_push_uint(out, same == wanted.count);
    return 0;
}

FUNCTION(hasSubstr, "aa", .returns = "UInt8", .bind = bind_overlap, .each_row = substring_row);

// transform(x, from, to[, otherwise])
struct mapping {
    struct key_table *keys;
    struct column *values; // by key
};

static void release_mapping(void *argument) {
    struct mapping *mapping = argument;
    key_table_destroy(mapping->keys);
    column_unref(mapping->values);
}

// Of equal keys, the first counts.
static int bind_mapping(struct binding *binding, struct error *err) {
    AUTO(column) *from = column_empty(binding->types[1]);
    AUTO(column) *to = column_empty(binding->types[2]);
    AUTO_DATA uint32_t *ids = NULL;
    column_push_row(from, binding->constants[1], 0);
    column_push_row(to, binding->constants[2], 0);
    size_t count = from->children[0]->rows, distinct = 0;
    if (count != to->children[0]->rows)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The arrays of transform differ in size");
    struct mapping *mapping = binding->call.state = ARENA_NEW(binding->arena, mapping);
    mapping->keys = key_table_create(binding->types, 1);
    arena_defer(binding->arena, release_mapping, mapping);
    TRY(data_resize(&ids, (count + 1) * sizeof *ids, err));
    TRY(key_table_insert(mapping->keys, from->children, count, ids, err));
    for (size_t i = 0; i < count; i++)
        if (ids[i] == distinct) ids[distinct++] = i;
    return column_gather(to->children[0], ids, distinct, &mapping->values, err);
}

static int execute_transform(struct invocation *in, struct column **out, struct error *err) {
    const struct mapping *mapping = in->state;
    AUTO(column) *result = column_empty(in->binding->result);
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, in->rows * sizeof *ids, err));
    TRY(key_table_find(mapping->keys, (struct column *const *)in->arguments, in->rows, ids, err));
    for (size_t row = 0; row < in->rows; row++) {
        if (ids[row] == KEY_ABSENT)
            column_push_row(result, in->arguments[in->count > 3 ? 3 : 0], row);
        else
            column_push_row(result, mapping->values, ids[row]);
        if (check_is_due(row)) TRY(invocation_check(in, err));
    }
    *out = MOVE(result);
    return 0;
}

static int bind_transform(struct binding *binding, struct error *err) {
    const struct type **types = binding->types, *key = NULL;
    const struct type *all[] = {types[0], types[1]->children[0], types[2]->children[0],
                                types[binding->count - 1]};
    bool has_otherwise = binding->count > 3;
    TRY(type_common(all, has_otherwise ? 2 : 3, &key, err));
    binding->result = key;
    if (has_otherwise) TRY(type_common(all + 2, 2, &binding->result, err));
    TRY(bind_as(binding, 0, key, err));
    TRY(bind_as(binding, 1, type_array(key), err));
    TRY(bind_as(binding, 2, type_array(binding->result), err));
    if (has_otherwise) TRY(bind_as(binding, 3, binding->result, err));
    return bind_mapping(binding, err);
}

FUNCTION(transform, "xAA|x", .traits = TRAIT_SEES_NULLS, .bind = bind_transform,
         .execute = execute_transform);
