#include "compute/column/sort.h"

#include <math.h>

#include "tests/unit/storage_fixture.h"

static struct column *any_shape(struct random *random, const struct type *type, size_t rows) {
    AUTO(column) *flat = random_column(random, type, rows);
    uint64_t shape = random_below(random, 8);
    if (shape == 0) return column_constant(flat, 0, rows);
    if (shape > 2) return MOVE(flat);
    struct column *dictionary = NULL;
    MUST(column_create_dictionary, flat, rows, &dictionary);
    uint32_t *codes = column_data_mut(dictionary);
    for (size_t i = 0; i < rows; i++) codes[i] = random_below(random, rows);
    return dictionary;
}

Test(sort, the_permutation_is_the_stable_order_of_the_comparison) {
    static const char *const types[] = {"UInt8",
                                        "Int16",
                                        "UInt64",
                                        "Int64",
                                        "Float32",
                                        "String",
                                        "FixedString(9)",
                                        "UUID",
                                        "Nullable(Float64)",
                                        "Nullable(String)",
                                        "Array(Int8)"};
    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct random random = {seed};
        struct sort_key keys[3];
        struct sort_order order = {keys, 1 + seed % 3};
        AUTO(block) *block =
            block_create(order.count, 1 + random_below(&random, seed % 10 ? 200 : 5000));
        for (size_t i = 0; i < order.count; i++) {
            uint64_t flags = random_next(&random);
            keys[i] = (struct sort_key){i, flags & 1, flags & 2};
            const struct type *type = type_named(types[random_below(&random, COUNT_OF(types))]);
            block->columns[i] = any_shape(&random, type, block->rows);
        }
        AUTO_FREE uint32_t *rows = mem_alloc(block->rows * sizeof *rows);
        AUTO_FREE uint32_t *top = mem_alloc(block->rows * sizeof *top);
        MUST(sort_permutation, order, block, 0, rows);
        for (size_t i = 1; i < block->rows; i++) {
            int result = sort_compare(order, block, rows[i - 1], block, rows[i]);
            if (result > 0 || (result == 0 && rows[i - 1] >= rows[i]))
                cr_assert_fail("seed %lu: position %zu is out of order", seed, i);
        }
        size_t limit = 1 + random_below(&random, seed % 4 ? block->rows / 20 + 1 : block->rows);
        MUST(sort_permutation, order, block, limit, top);
        if (memcmp(rows, top, limit * sizeof *rows) != 0)
            cr_assert_fail("seed %lu: wrong top", seed);
    }
}

Test(sort, nan_and_null_stay_last_in_either_direction) {
    AUTO(block) *block = block_create(1, 4);
    struct column *column = block->columns[0] = column_empty(type_named("Nullable(Float64)"));
    column_push_default(column);
    column_push_float(column, NAN);
    column_push_float(column, 1);
    column_push_float(column, 2);
    uint32_t rows[4];
    MUST(sort_permutation, (struct sort_order){&(struct sort_key){0, true, false}, 1}, block, 0,
         rows);
    cr_assert_arr_eq(rows, ((uint32_t[]){3, 2, 1, 0}), sizeof rows);
    MUST(sort_permutation, (struct sort_order){&(struct sort_key){0, false, true}, 1}, block, 0,
         rows);
    cr_assert_arr_eq(rows, ((uint32_t[]){0, 1, 2, 3}), sizeof rows);
}

static int cancel(UNUSED void *context, struct error *error) {
    return FAIL(error, ERR_QUERY_WAS_CANCELLED, "Cancelled");
}

Test(sort, a_long_sort_ends_with_the_error_of_its_check) {
    enum { MANY = 300000 };
    AUTO(block) *block = block_create(1, MANY);
    block->columns[0] = column_empty(type_of(TYPE_UINT32));
    for (size_t i = 0; i < MANY; i++) column_push_uint(block->columns[0], MANY - i);
    AUTO_FREE uint32_t *rows = mem_alloc(MANY * sizeof *rows);
    struct sort_order order = {&(struct sort_key){0}, 1};
    struct error error;
    cr_assert_eq(sort_permutation_checked(order, block, 0, cancel, NULL, rows, &error),
                 ERR_QUERY_WAS_CANCELLED);
}
