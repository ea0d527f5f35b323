#include "storage/table/scan.h"

#include "compute/column/text.h"
#include "compute/operators/top.h"
#include "tests/unit/storage_fixture.h"

// A comparison of a column, or of a function of one, with one of its own values.
static void print_atom(struct random *random, const struct block *rows, struct buffer *out) {
    static const struct {
        const char *text;
        size_t column;
    } subjects[] = {{"i", 0},
                    {"-i", 0},
                    {"i % 3", 0},
                    {"toInt8(i)", 0},
                    {"i + 1", 0},
                    {"toInt64(i)", 0},
                    {"s", 1},
                    {"f", 2},
                    {"n", 3},
                    {"u", 4},
                    {"intDiv(i, 9)", 0},
                    {"toFloat64(i)", 2}};
    static const char *const operators[] = {"=", "!=", "<", "<=", ">", ">="};
    size_t pick = random_below(random, COUNT_OF(subjects));
    const struct column *column = rows->columns[subjects[pick].column];
    AUTO(buffer) value = {0};
    value_print_literal(column, random_below(random, rows->rows), &value);
    const char *subject = subjects[pick].text, *literal = buffer_text(&value);
    const char *operator= operators[random_below(random, COUNT_OF(operators))];
    uint64_t form = random_below(random, 6);
    if (form == 0)
        buffer_printf(out, "%s %s %s", literal, operator, subject);
    else if (form == 1)
        buffer_printf(out, "%s IN (%s)", subject, literal);
    else if (form == 2 && text_equal(subject, "s"))
        buffer_printf(out, "startsWith(s, %s)", literal);
    else
        buffer_printf(out, "%s %s %s", subject, operator, literal);
}

static void print_condition(struct random *random, const struct block *rows, size_t depth,
                            struct buffer *out) {
    uint64_t form = depth ? random_below(random, 5) : 4;
    buffer_puts(out, form == 0 ? "(NOT " : "(");
    if (form > 2)
        print_atom(random, rows, out);
    else
        print_condition(random, rows, depth - 1, out);
    if (form == 1 || form == 2) {
        buffer_puts(out, form == 1 ? " AND " : " OR ");
        print_condition(random, rows, depth - 1, out);
    }
    buffer_put(out, ')');
}

Test(scan, pruning_never_changes_which_rows_pass) {
    static const char *const keys[] = {"(i, s)",  "(s, f)", "(f, i)",
                                       "(n, -i)", "(u, i)", "(i % 3, s)"};
    size_t read = 0, stored = 0;
    for (uint64_t seed = 0; seed < 36; seed++) {
        struct random random = {seed};
        AUTO_FREE char *definition = mem_printf(
            "(i Int32, s String, f Float64, n Nullable(Int16), u UUID) ENGINE = MergeTree "
            "PARTITION BY i %% 3 ORDER BY %s SETTINGS index_granularity = 16",
            keys[seed % 6]);
        AUTO(fixture) *fixture = fixture_create(definition);
        AUTO(block) *all = block_empty(&fixture->schema->stored);
        for (size_t i = 0; i < 2; i++) {
            AUTO(block) *block = random_block(&random, &fixture->schema->stored, 200);
            fixture_insert(fixture, block);
            MUST(block_append, all, block, 0, block->rows);
        }
        for (size_t i = 0; i < 100; i++) {
            AUTO(buffer) text = {0};
            print_condition(&random, all, 3, &text);
            AUTO(column) *condition = NULL;
            AUTO(block) *expected = NULL;
            AUTO(block) *found = NULL;
            MUST(expr_evaluate, fixture_bind(fixture, buffer_text(&text)), all, &condition);
            MUST(block_filter, all, condition, &expected);
            MUST(fixture_scan, fixture, buffer_text(&text), &found, &read);
            stored += table_totals(fixture->table).blocks;
            if (rows_fingerprint(found) != rows_fingerprint(expected))
                cr_assert_fail("seed %lu: %zu rows, not %zu, for %s", seed, found->rows,
                               expected->rows, buffer_text(&text));
        }
    }
    cr_assert_lt(read, stored * 9 / 10);
}

// A hundred blocks, in which `t` and `s` rise with the key and `scattered` does not.
static struct fixture *series(void) {
    struct fixture *fixture =
        fixture_create("(t DateTime('UTC'), s String, scattered UInt64) ENGINE = MergeTree "
                       "ORDER BY t SETTINGS index_granularity = 24");
    AUTO(block) *block = block_empty(&fixture->schema->stored);
    for (; block->rows < 2400; block->rows++) {
        column_push_uint(block->columns[0], block->rows * 3600);
        column_push_string(block->columns[1],
                           slice_of(arena_printf(&fixture->arena, "%04zu", block->rows)));
        column_push_uint(block->columns[2], hash_mix(block->rows));
    }
    fixture_insert(fixture, block);
    return fixture;
}

Test(scan, a_narrow_filter_reads_one_block) {
    static const char *const filters[] = {"t = '1970-02-01 05:00:00'", "toDate(t) = '1970-02-01'",
                                          "s LIKE '000%'", "s IN ('0001', '0002', 'x')",
                                          "NOT (s >= '0003' OR scattered = 0)"};
    AUTO(fixture) *fixture = series();
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        AUTO(block) *found = NULL;
        size_t blocks = 0;
        MUST(fixture_scan, fixture, filters[i], &found, &blocks);
        cr_assert(found->rows > 0 && blocks == 1, "%zu blocks for %s", blocks, filters[i]);
    }
}

Test(scan, the_best_block_comes_first_and_a_bound_skips_the_rest) {
    AUTO(fixture) *fixture = series();
    struct arena *arena = fixture->builder.arena;
    struct sort_order order = {&(struct sort_key){2, .descending = true}, 1};
    struct expr_list columns = {0};
    for (size_t i = 0; i < 3; i++)
        ARENA_PUSH(arena, &columns, expr_input(arena, i, fixture->schema->stored.items[i].type));
    const struct top *top = top_create(arena, order, &columns);
    struct scan_request request = {&fixture->schema->stored, 3, NULL, top, &fixture->builder, 1};
    AUTO(scan) *scan = NULL;
    MUST(scan_create, fixture->table, &request, &scan);
    uint64_t best = 0, rows_read = 0, expected = 0;
    for (size_t i = 0; i < 2400; i++) expected = MAX(expected, hash_mix(i));
    for (;;) {
        struct scan_result result;
        MUST(scan_next, scan, 0, &result);
        AUTO(block) *block = result.block;
        if (!block) break;
        rows_read += result.rows_read;
        for (size_t row = 0; row < block->rows; row++) {
            best = MAX(best, column_get_uint(block->columns[2], row));
            top_tighten(top, order, block, row);
        }
    }
    cr_assert_eq(best, expected);
    cr_assert_eq(rows_read, 24);
}
