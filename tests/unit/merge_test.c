#include "compute/column/sort.h"
#include "storage/merge/merge.h"
#include "storage/merge/selector.h"
#include "storage/table/plain.h"
#include "tests/unit/storage_fixture.h"

static void optimize(struct fixture *fixture) {
    bool merged = false;
    MUST(table_optimize, fixture->table, &(struct optimize_request){.final = true}, &merged);
}

static struct block *stably_sorted(const struct schema *schema, const struct block *block) {
    static const struct sort_key keys[] = {{.column = 0}, {.column = 1}, {.column = 2}};
    AUTO(block) *values = NULL;
    MUST(expr_evaluate_all, &schema->sorting_key.exprs, block, &values);
    AUTO_FREE uint32_t *rows = mem_alloc(block->rows * sizeof *rows);
    MUST(sort_permutation, (struct sort_order){keys, values->count}, values, 0, rows);
    struct block *sorted = NULL;
    MUST(block_gather, block, rows, block->rows, &sorted);
    return sorted;
}

Test(merge, the_result_is_the_stable_sort_of_its_sources) {
    static const char *const keys[] = {"a", "(b, a)", "tuple()", "(a % 3, n, f)"};
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct random random = {seed};
        AUTO_FREE char *definition = mem_printf(
            "(a Int32, b String, f Float64, n Nullable(UInt8), list Array(String)) ENGINE = "
            "MergeTree ORDER BY %s SETTINGS index_granularity = %lu, index_granularity_bytes = %d, "
            "max_parts_to_merge_at_once = %d",
            keys[seed % 4], 1 + random_below(&random, 100), seed % 3 ? 0 : 2000,
            seed % 5 ? 100 : 2);
        AUTO(fixture) *fixture = fixture_create(definition);
        AUTO(block) *all = block_empty(&fixture->schema->stored);
        for (size_t parts = 1 + random_below(&random, 8); parts > 0; parts--) {
            AUTO(block) *block =
                random_block(&random, &fixture->schema->stored, 1 + random_below(&random, 400));
            fixture_insert(fixture, block);
            MUST(block_append, all, block, 0, block->rows);
        }
        optimize(fixture);
        cr_assert_eq(table_totals(fixture->table).parts, 1, "seed %lu", seed);
        AUTO(block) *expected = stably_sorted(fixture->schema, all);
        AUTO(block) *read = NULL;
        MUST(fixture_scan, fixture, NULL, &read, NULL);
        for (size_t i = 0; i < read->count; i++)
            cr_assert(columns_are_identical(read->columns[i], expected->columns[i]), "seed %lu",
                      seed);
    }
}

static struct hash128 digest_of_merge(struct fixture *fixture, size_t max_threads) {
    AUTO(part_list) sources = {0};
    table_active_parts(fixture->table, &sources);
    struct merge_progress progress = {0};
    struct merge_request request = {
        fixture->schema, &sources, {2048, SIZE_MAX}, {.max_threads = max_threads}, &progress};
    AUTO(part) *result = NULL;
    struct part *damaged = NULL;
    MUST(merge_parts, &request, &result, &damaged);
    MUST(part_verify, result);
    return result->digest;
}

Test(merge, equal_merges_give_equal_bytes_on_any_number_of_threads_and_after_a_restart) {
    AUTO(fixture) *fixture =
        fixture_create("(a UInt16, b Nullable(String), c Float32) ENGINE = MergeTree ORDER BY a");
    struct random random = {7};
    for (size_t i = 0; i < 5; i++) {
        AUTO(block) *block = random_block(&random, &fixture->schema->stored, 5000);
        fixture_insert(fixture, block);
    }
    struct hash128 first = digest_of_merge(fixture, 1);
    fixture_close(fixture);
    fixture_open(fixture);
    cr_assert(hash128_equal(first, digest_of_merge(fixture, 4)));
}

Test(merge, blocks_that_do_not_interleave_are_copied_as_they_are) {
    AUTO(fixture) *fixture =
        fixture_create("(a UInt64) ENGINE = MergeTree ORDER BY a SETTINGS index_granularity = 100");
    for (size_t part = 0; part < 10; part++) {
        AUTO(block) *block = block_empty(&fixture->schema->stored);
        for (; block->rows < 60; block->rows++)
            column_push_uint(block->columns[0], (9 - part) * 1000 + block->rows);
        fixture_insert(fixture, block);
    }
    optimize(fixture);
    cr_assert_eq(table_totals(fixture->table).blocks, 10); // written anew, they would fill six
}

// Merges until nothing is worth it, and returns the bytes written.
static uint64_t settle(struct merge_candidate *parts, size_t *count) {
    struct merge_limits limits = {UINT64_MAX, 100};
    uint64_t written = 0;
    for (struct merge_range range; (range = merge_select(parts, *count, limits)).count;) {
        size_t end = range.first + range.count;
        for (size_t i = range.first + 1; i < end; i++) parts[range.first].size += parts[i].size;
        memmove(parts + range.first + 1, parts + end, (*count - end) * sizeof *parts);
        *count -= range.count - 1;
        written += parts[range.first].size;
    }
    return written;
}

Test(selector, small_parts_stay_few_and_rows_are_rewritten_few_times) {
    for (uint64_t size = 100; size < 1UL << 30; size *= 30) {
        struct random random = {size};
        struct merge_candidate parts[200];
        size_t count = 0;
        uint64_t inserted = 0, written = 0;
        for (size_t i = 0; i < 3000; i++) {
            parts[count] = (struct merge_candidate){size + random_below(&random, size), true};
            inserted += parts[count++].size;
            written += settle(parts, &count);
            if (count > (inserted < 10 << 20 ? SELECTOR_SMALL_PARTS_AT_REST : 40))
                cr_assert_fail("%zu parts of about %lu bytes", count, size);
        }
        cr_assert_lt(written / inserted, size < 10000 ? 30 : 9, "%lu: %lu", size,
                     written / inserted);
    }
}

Test(selector, a_merge_keeps_within_its_limits_and_its_run) {
    struct merge_candidate parts[30];
    for (size_t i = 0; i < COUNT_OF(parts); i++) parts[i] = (struct merge_candidate){100, i != 3};
    struct merge_range range = merge_select(parts, 30, (struct merge_limits){UINT64_MAX, 0});
    cr_assert(range.first == 3 && range.count == 27);
    cr_assert_eq(merge_select(parts, 30, (struct merge_limits){UINT64_MAX, 9}).count, 9);
    cr_assert_eq(merge_select(parts, 30, (struct merge_limits){199, 0}).count, 0);
    cr_assert_eq(merge_select(parts, 3, (struct merge_limits){UINT64_MAX, 0}).count, 0);
    cr_assert_eq(
        merge_select(parts, 3, (struct merge_limits){UINT64_MAX, .crowded_parts = 3}).count, 3);
    cr_assert_eq(merge_select_any(parts, 5, (struct merge_limits){UINT64_MAX, 0}).count, 3);
}
