// Columns, functions and aggregates, on the shapes and states that SQL cannot choose.
#include <math.h>

#include "base/random.h"
#include "compute/aggregates/aggregate.h"
#include "compute/column/cast.h"
#include "compute/functions/function.h"
#include "compute/functions/text/find.h"
#include "tests/unit/values.h"

static const struct function_context no_query;
static struct error err;

// A constant `right` is bound as one.
static int run(const char *name, const struct column *left, const struct column *right,
               struct column **out) {
    AUTO(arena) arena = {0};
    struct argument arguments[] = {
        {left->type, NULL}, {right->type, right->shape == COLUMN_CONST ? right->values : NULL}};
    const struct call *call = NULL;
    TRY(function_bind(function_find(name), arguments, 2, &no_query, &arena, &call, &err));
    return call_execute(call, (const struct column *[]){left, right}, left->rows, out, &err);
}

Test(kernels, rows_are_gathered_alike_from_every_shape) {
    AUTO(column) *values = column_of("Array(Nullable(String))", "[['a',NULL],[],['bc']]");
    AUTO(column) *coded = dictionary_of(values, "2012"), *constant = column_constant(coded, 1, 2);
    AUTO(column) *all = column_empty(values->type);
    SUCCEEDS(column_append(all, values, 1, 2, &err));
    SUCCEEDS(column_append_rows(all, coded, (uint32_t[]){3, 1}, 2, &err));
    SUCCEEDS(column_append(all, constant, 0, 1, &err));
    assert_values(all, "[[],['bc'],['bc'],['a',NULL],['a',NULL]]");
}

Test(kernels, a_view_outlives_its_column) {
    struct column *column = column_of("Nullable(UInt16)", "[1,NULL]");
    AUTO(column) *view = column_view(column, type_named("Nullable(Date)"));
    column_unref(column);
    assert_values(view, "['1970-01-02',NULL]");
}

Test(kernels, a_value_that_no_row_uses_cannot_fail_a_call) {
    AUTO(column) *values = column_of("Nullable(UInt8)", "[0,4,NULL]");
    AUTO(column) *divisors = dictionary_of(values, "1211"), *twelve = column_of("UInt8", "[12]");
    AUTO(column) *dividends = column_constant(twelve, 0, 4), *quotients = NULL, *refused = NULL;
    SUCCEEDS(run("intDiv", dividends, divisors, &quotients));
    assert_values(quotients, "[3,NULL,3,3]");
    AUTO(column) *with_zero = dictionary_of(values, "1201");
    cr_assert_eq(run("intDiv", dividends, with_zero, &refused), ERR_ILLEGAL_DIVISION);
}

Test(kernels, a_value_that_no_row_uses_cannot_fail_a_cast) {
    AUTO(column) *values = column_of("String", "['x','7']"), *texts = dictionary_of(values, "111");
    AUTO(column) *numbers = NULL;
    SUCCEEDS(column_cast(texts, type_of(TYPE_UINT8), CAST_PLAIN, &numbers, &err));
    assert_values(numbers, "[7,7,7]");
}

Test(kernels, division_by_a_constant_is_exact) {
    struct random random = {3};
    for (int round = 0; round < 400; round++) {
        const struct type *type = type_integer(round % 2 ? 8 : 4, false);
        AUTO(column) *dividends = column_empty(type), *one = column_empty(type_of(TYPE_UINT64));
        uint64_t divisor = (random_next(&random) >> random_below(&random, 64)) | 2;
        column_push_uint(one, divisor);
        column_push_uint(dividends, UINT64_MAX);
        for (int i = 0; i < 99; i++)
            column_push_uint(dividends, random_next(&random) / divisor * divisor - i % 2);
        AUTO(column) *divisors = column_constant(one, 0, 100), *quotients = NULL;
        SUCCEEDS(run("intDiv", dividends, divisors, &quotients));
        for (size_t row = 0; row < 100; row++)
            if (column_get_uint(quotients, row) != column_get_uint(dividends, row) / divisor)
                cr_assert_fail("%lu / %lu", column_get_uint(dividends, row), divisor);
    }
}

static void put_random_text(struct column *column, struct random *random, const char *letters,
                            size_t longest) {
    for (size_t size = random_below(random, longest); size; size--)
        buffer_put(&column->data, letters[random_below(random, strlen(letters))]);
    column_end_row(column);
}

Test(kernels, like_answers_the_same_for_constant_and_varying_patterns) {
    struct random random = {4};
    AUTO(column) *texts = column_empty(type_of(TYPE_STRING)), *patterns = column_empty(texts->type);
    for (int i = 0; i < 300; i++) {
        put_random_text(texts, &random, "aab%", 9);
        put_random_text(patterns, &random, "aab%%%\\", 7);
    }
    for (size_t i = 0; i < patterns->rows; i++) {
        AUTO(column) *constant = column_constant(patterns, i, texts->rows), *varying = NULL;
        AUTO(column) *fast = NULL, *slow = NULL;
        SUCCEEDS(column_flatten(constant, &varying, &err));
        SUCCEEDS(run("notLike", texts, constant, &fast));
        SUCCEEDS(run("notLike", texts, varying, &slow));
        cr_assert_arr_eq(column_data(fast), column_data(slow), texts->rows, "%.*s",
                         SLICE_ARGS(column_string(patterns, i)));
    }
}

Test(kernels, text_is_found_where_the_c_library_finds_it) {
    struct random random = {5};
    AUTO(column) *texts = column_empty(type_of(TYPE_STRING));
    for (size_t i = 0; i < 4000; i += 2) {
        put_random_text(texts, &random, "aaab", 2000);
        put_random_text(texts, &random, "ab", 14);
        struct slice text = column_string(texts, i), needle = column_string(texts, i + 1);
        if (find_text(text, needle) != memmem(text.data, text.size, needle.data, needle.size))
            cr_assert_fail("Pair %zu differs", i);
    }
}

enum { GROUPS = 3, PARTS = 3 };

// Adds the rows in three parts, of which one is merged in memory and one through its bytes.
static struct column *aggregate_in_parts(const char *name, const struct column *values,
                                         size_t parts) {
    AUTO(arena) arena = {0};
    const struct aggregate *aggregate = NULL;
    SUCCEEDS(aggregate_bind(name, NULL, 0, &values->type, 1, &arena, &aggregate, &err));
    struct states states[PARTS];
    size_t rows = values->rows / parts;
    uint32_t *groups = ARENA_ARRAY(&arena, uint32_t, rows);
    for (size_t i = 0; i < rows; i++) groups[i] = i % 2; // the last group stays empty
    for (size_t i = 0; i < PARTS; i++) {
        states[i] = (struct states){arena_alloc(&arena, GROUPS * aggregate->state_size),
                                    aggregate->state_size};
        if (i >= parts) continue;
        AUTO(column) *part = NULL;
        SUCCEEDS(column_slice(values, i * rows, rows, &part, &err));
        SUCCEEDS(aggregate_add(aggregate, states[i], groups, (const struct column *[]){part}, rows,
                               &arena, &err));
    }
    const uint32_t each[] = {0, 1, 2};
    AUTO(column) *bytes = NULL, *result = NULL;
    SUCCEEDS(aggregate_merge(aggregate, states[0], each, states[1], each, GROUPS, &arena, &err));
    SUCCEEDS(aggregate_serialize(aggregate, states[2], GROUPS, &bytes, &err));
    SUCCEEDS(aggregate_merge_serialized(aggregate, states[0], each, bytes, &arena, &err));
    SUCCEEDS(aggregate_finish(aggregate, states[0], GROUPS, &result, &err));
    for (size_t i = 0; i < PARTS; i++) aggregate_destroy(aggregate, states[i], GROUPS);
    return MOVE(result);
}

// A float depends on the order in which it was added up.
static bool nearly_equal(const struct column *a, const struct column *b, size_t row) {
    if (!column_compare(a, row, b, row)) return true;
    return type_is_float(a->type) &&
           fabs(column_get_float(a, row) / column_get_float(b, row) - 1) < 1e-12;
}

Test(kernels, every_aggregate_gives_the_same_in_parts_as_at_once) {
    static const char *const types[] = {"Int16", "Nullable(Float64)", "String"};
    size_t count = 0, tried = 0;
    const char *const *names = aggregate_names(&count);
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        struct random random = {6};
        AUTO(column) *numbers = column_empty(type_of(TYPE_INT16)), *values = NULL;
        for (int i = 0; i < 600; i++)
            column_push_int(numbers, (int64_t)random_below(&random, 200) - 50);
        SUCCEEDS(column_cast(numbers, type_named(types[t]), CAST_PLAIN, &values, &err));
        for (size_t i = 0; i < count; i++) {
            AUTO(arena) arena = {0};
            const struct aggregate *aggregate = NULL;
            // Without a majority, anyHeavy may give any value.
            if (text_equal(names[i], "anyHeavy") ||
                aggregate_bind(names[i], NULL, 0, &values->type, 1, &arena, &aggregate, &err))
                continue;
            AUTO(column) *whole = aggregate_in_parts(names[i], values, 1);
            AUTO(column) *merged = aggregate_in_parts(names[i], values, PARTS);
            for (size_t group = 0; group < GROUPS; group++, tried++)
                cr_assert(nearly_equal(whole, merged, group), "%s(%s)", names[i], types[t]);
        }
    }
    cr_assert_gt(tried, 100);
}

Test(kernels, uniq_stays_close_beyond_its_sample) {
    AUTO(column) *values = column_empty(type_of(TYPE_UINT64));
    for (uint64_t i = 0; i < 1200000; i++) column_push_uint(values, i);
    AUTO(column) *near = aggregate_in_parts("uniq", values, PARTS);
    AUTO(column) *exact = aggregate_in_parts("uniqExact", values, PARTS);
    assert_values(exact, "[600000,600000,0]");
    cr_assert_float_eq(column_get_float(near, 0), 600000, 9000);
}

Test(kernels, a_damaged_state_is_refused) {
    static const char *const names[] = {"sum", "uniqExact", "any", "groupArray", "median"};
    AUTO(column) *bytes = column_of("String", "['\\x01\\x01\\xff\\xff\\xff']");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(arena) arena = {0};
        const struct aggregate *aggregate = NULL;
        const struct type *type = type_of(TYPE_UINT32);
        SUCCEEDS(aggregate_bind(names[i], NULL, 0, &type, 1, &arena, &aggregate, &err));
        struct states states = {arena_alloc(&arena, aggregate->state_size), 0};
        cr_assert_eq(aggregate_merge_serialized(aggregate, states, NULL, bytes, &arena, &err),
                     ERR_INCORRECT_DATA, "%s", names[i]);
    }
}
