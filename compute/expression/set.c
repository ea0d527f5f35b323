#include "compute/expression/set.h"

#include "base/hash.h"
#include "compute/column/cast.h"
#include "compute/column/key_table.h"
#include "compute/column/sort.h"

struct value_set {
    const struct type *type;   // bare
    const struct type **types; // of the key's columns: bare, unless they match NULLs
    size_t width;
    bool matches_nulls;
    struct key_table *keys;
    struct column *members; // made on demand
    const char *deferred;
    struct hash128 digest; // of its list; zero without one
};

static void value_set_release(void *argument) {
    struct value_set *set = argument;
    column_unref(set->members);
    key_table_destroy(set->keys);
}

static bool is_tuple(const struct type *type) {
    return type->kind == TYPE_TUPLE && type->child_count;
}

struct value_set *value_set_create(struct arena *arena, const struct type *type,
                                   bool matches_nulls) {
    struct value_set *set = ARENA_NEW(arena, value_set);
    set->type = type->bare;
    set->width = is_tuple(type) ? type->child_count : 1;
    set->types = ARENA_ARRAY(arena, const struct type *, set->width);
    for (size_t i = 0; i < set->width; i++) {
        const struct type *key = is_tuple(type) ? type->children[i] : type;
        set->types[i] = key->bare;
        if (!matches_nulls || !key->nullable) continue;
        set->types[i] = type_nullable(key->kind == TYPE_NOTHING ? type_of(TYPE_UINT8) : key->bare);
        set->matches_nulls = true;
    }
    if (!is_tuple(type)) set->type = set->types[0];
    set->keys = key_table_create(set->types, set->width);
    arena_defer(arena, value_set_release, set);
    return set;
}

size_t value_set_count(const struct value_set *set) { return key_table_count(set->keys); }
bool value_set_matches_nulls(const struct value_set *set) { return set->matches_nulls; }
size_t value_set_width(const struct value_set *set) { return set->width; }

void value_set_begin_list(struct value_set *set) {
    set->digest = (struct hash128){.low = 1 + set->matches_nulls};
}

void value_set_note_constant(struct value_set *set, const struct column *constant) {
    AUTO(buffer) bytes = {0};
    buffer_append(&bytes, &set->digest, sizeof set->digest);
    buffer_put_string(&bytes, slice_of(constant->type->name));
    column_serialize(constant, 0, &bytes);
    set->digest = hash128_bytes(bytes.data, bytes.size);
}

bool value_set_same(const struct value_set *a, const struct value_set *b) {
    return a == b || (a->digest.low && hash128_equal(a->digest, b->digest));
}

void value_set_defer(struct value_set *set, const char *sql) { set->deferred = sql; }
const char *value_set_deferred(const struct value_set *set) { return set->deferred; }

// Replaces a column with its values as a bare type, and clears `present` where it was NULL.
static int strip_nulls(struct column **column, const struct type *bare, uint8_t *present,
                       struct error *err) {
    if (!(*column)->type->nullable) return 0;
    AUTO(column) *nullable = MOVE(*column);
    AUTO(column) *flat = NULL;
    TRY(column_flatten(nullable, &flat, err));
    for (size_t row = 0; row < flat->rows; row++) present[row] &= !column_nulls(flat)[row];
    return column_cast(flat, bare, CAST_INSERT, column, err);
}

// Text that is not a date or a number is an error, as it is in a comparison.
static enum cast_mode member_cast(const struct type *from, const struct type *to) {
    bool parses = from->kind == TYPE_STRING && type_is_temporal(to);
    return parses ? CAST_PLAIN : CAST_EXACT;
}

static int create_flags(size_t rows, struct column **out, struct error *err) {
    TRY(column_create(type_of(TYPE_UINT8), rows, out, err));
    if (rows) memset(column_data_mut(*out), 1, rows);
    return 0;
}

int value_set_add(struct value_set *set, struct column *const *columns, size_t count, size_t rows,
                  struct error *err) {
    AUTO(column) *tuples = NULL;
    if (set->type->kind == TYPE_NOTHING ||
        (count == 1 && columns[0]->type->kind == TYPE_NOTHING && !set->type->nullable))
        return 0;
    if (is_tuple(set->type) && count == 1 && is_tuple(columns[0]->type)) {
        TRY(column_flatten(columns[0], &tuples, err));
        columns = tuples->children;
        count = tuples->type->child_count;
    }
    if (count != set->width)
        return FAIL(err, ERR_NUMBER_OF_COLUMNS_DOESNT_MATCH,
                    "IN has %zu values on its left and %zu on its right", set->width, count);
    AUTO(column) *present = NULL;
    AUTO(block) *members = block_create(count, rows);
    TRY(create_flags(rows, &present, err));
    for (size_t i = 0; i < count; i++) {
        TRY(column_cast(columns[i], type_nullable(set->types[i]),
                        member_cast(columns[i]->type, set->types[i]), &members->columns[i], err));
        uint8_t *flags = column_data_mut(present);
        if (!set->types[i]->nullable)
            TRY(strip_nulls(&members->columns[i], set->types[i], flags, err));
        for (size_t row = 0; set->types[i]->nullable && row < rows; row++)
            flags[row] &=
                column_is_null(members->columns[i], row) == column_is_null(columns[i], row);
    }
    AUTO(block) *kept = NULL;
    AUTO_DATA uint32_t *ids = NULL;
    TRY(block_filter(members, present, &kept, err));
    TRY(data_resize(&ids, kept->rows * sizeof *ids, err));
    return key_table_insert(set->keys, kept->columns, kept->rows, ids, err);
}

int value_set_test(const struct value_set *set, const struct column *values, bool negated,
                   struct column **out, struct error *err) {
    size_t rows = values->rows;
    if (values->shape == COLUMN_DICTIONARY && values->values->rows <= rows) {
        AUTO(column) *by_code = NULL;
        TRY(value_set_test(set, values->values, negated, &by_code, err));
        return column_gather(by_code, column_codes(values), rows, out, err);
    }
    AUTO(column) *tuples = NULL;
    AUTO(column) *present = NULL;
    AUTO(block) *keys = block_create(set->width, rows);
    if (is_tuple(set->type)) TRY(column_flatten(values, &tuples, err));
    TRY(create_flags(rows, &present, err));
    uint8_t *flags = column_data_mut(present);
    for (size_t i = 0; i < set->width; i++) {
        const struct column *key = tuples ? tuples->children[i] : values;
        if (set->types[i]->nullable) {
            TRY(column_cast(key, set->types[i], CAST_PLAIN, &keys->columns[i], err));
            continue;
        }
        keys->columns[i] = column_ref(key);
        TRY(strip_nulls(&keys->columns[i], set->types[i], flags, err));
    }
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, rows * sizeof *ids, err));
    TRY(key_table_find(set->keys, keys->columns, rows, ids, err));

    const struct type *type = type_of(TYPE_UINT8);
    bool may_be_null = values->type->nullable && !set->matches_nulls;
    TRY(column_create(may_be_null ? type_nullable(type) : type, rows, out, err));
    uint8_t *results = column_data_mut(*out);
    for (size_t row = 0; row < rows; row++)
        results[row] = ((ids[row] != KEY_ABSENT) & flags[row]) ^ negated;
    for (size_t row = 0; may_be_null && row < rows; row++)
        (*out)->nulls.data[row] = (char)!flags[row];
    return 0;
}

const struct column *value_set_members(const struct value_set *set) {
    if (set->members) return set->members;
    AUTO(block) *keys = NULL;
    struct error ignored;
    if (key_table_keys(set->keys, &keys, &ignored)) return NULL;
    AUTO_DATA uint32_t *order = NULL;
    AUTO_FREE struct sort_key *by = mem_alloc(set->width * sizeof *by);
    for (size_t i = 0; i < set->width; i++) by[i].column = i;
    if (data_resize(&order, keys->rows * sizeof *order, &ignored) ||
        sort_permutation((struct sort_order){by, set->width}, keys, 0, order, &ignored))
        return NULL;
    struct column *members =
        column_empty(is_tuple(set->type) ? type_tuple(set->types, set->width) : set->type);
    for (size_t row = 0; row < keys->rows; row++) {
        for (size_t i = 0; i < set->width; i++)
            column_push_row(is_tuple(set->type) ? members->children[i] : members, keys->columns[i],
                            order[row]);
        if (is_tuple(set->type)) column_push_nested(members);
    }
    return ((struct value_set *)set)->members = members;
}
