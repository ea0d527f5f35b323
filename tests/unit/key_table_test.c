#include <criterion/criterion.h>

#include "base/map.h"
#include "base/random.h"
#include "compute/column/cast.h"
#include "compute/column/key_table.h"

enum { ROWS = 3000, ROUNDS = 4 };

// Flat, dictionary or constant, with some NULLs if the type has them.
static struct column *random_column(struct random *random, const struct type *type) {
    struct error error;
    AUTO(column) *numbers = column_empty(type_named("Nullable(UInt16)"));
    AUTO(column) *values = NULL;
    uint64_t range = 1 + random_below(random, 2000);
    for (size_t row = 0; row < ROWS; row++) {
        if (random_below(random, 10))
            column_push_uint(numbers, random_below(random, range));
        else
            column_push_default(numbers);
    }
    cr_assert_eq(column_cast(numbers, type, CAST_INSERT, &values, &error), 0, "%s", error.message);
    uint64_t shape = random_below(random, 5);
    if (shape < 3) return shape ? MOVE(values) : column_constant(values, 0, ROWS);
    struct column *dictionary = NULL;
    cr_assert_eq(column_create_dictionary(values, ROWS, &dictionary, &error), 0);
    for (size_t row = 0; row < ROWS; row++)
        ((uint32_t *)column_data_mut(dictionary))[row] = random_below(random, ROWS);
    return dictionary;
}

static struct slice key_bytes(const struct block *block, size_t row, struct buffer *scratch) {
    scratch->size = 0;
    for (size_t i = 0; i < block->count; i++) column_serialize(block->columns[i], row, scratch);
    return buffer_slice(scratch);
}

static void check_against_a_map(uint64_t seed) {
    static const char *const names[] = {"UInt8",  "Nullable(UInt8)", "UInt16", "Nullable(UInt32)",
                                        "UInt64", "Float64",         "String", "Nullable(String)"};
    struct random random = {seed};
    const struct type *types[4];
    size_t count = 1 + random_below(&random, COUNT_OF(types));
    for (size_t i = 0; i < count; i++)
        types[i] = type_named(names[random_below(&random, COUNT_OF(names))]);
    AUTO(key_table) *table = key_table_create(types, count);
    AUTO(map) numbers = {0}; // each key's number, as a place in `marks`
    static char marks[ROWS * ROUNDS];
    AUTO(buffer) scratch = {0};
    struct error error;
    for (size_t round = 0; round < ROUNDS; round++) {
        AUTO(block) *block = block_create(count, ROWS);
        for (size_t i = 0; i < count; i++) block->columns[i] = random_column(&random, types[i]);
        uint32_t found[ROWS], ids[ROWS];
        size_t known = numbers.count;
        cr_assert_eq(key_table_find(table, block->columns, ROWS, found, &error), 0);
        cr_assert_eq(key_table_insert(table, block->columns, ROWS, ids, &error), 0);
        for (size_t row = 0; row < ROWS; row++) {
            struct slice key = key_bytes(block, row, &scratch);
            if (!map_get(&numbers, key)) map_put(&numbers, key, marks + numbers.count);
            size_t expected = (char *)map_get(&numbers, key) - marks;
            if (ids[row] != expected || found[row] != (expected < known ? expected : KEY_ABSENT))
                cr_assert_fail("seed %zu, row %zu", (size_t)seed, row);
        }
    }
    AUTO(block) *keys = NULL;
    cr_assert_eq(key_table_keys(table, &keys, &error), 0);
    cr_assert_eq(keys->rows, numbers.count);
    for (size_t row = 0; row < keys->rows; row++)
        if (map_get(&numbers, key_bytes(keys, row, &scratch)) != marks + row)
            cr_assert_fail("seed %zu", (size_t)seed);
}

Test(key_table, keys_of_any_types_and_shapes_are_numbered_in_order_of_appearance) {
    for (uint64_t seed = 0; seed < 60; seed++) check_against_a_map(seed);
}
