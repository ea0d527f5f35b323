// Calls every function with arguments of every kind, extreme values among them.
#include <stdlib.h>

#include "base/random.h"
#include "compute/aggregates/aggregate.h"
#include "compute/functions/function.h"
#include "tests/unit/values.h"

enum { VALUES = 5, ROWS = 8, MOST_ARGUMENTS = 5, MEMORY_LIMIT = 16 << 20 };

static const struct function_context no_query;
// Each has VALUES values, in rising order where there is one.
static const char *const samples[][2] = {
    {"UInt8", "[0,1,2,9,255]"},
    {"UInt8", "[0,1,2,3,4]"},
    {"Int8", "[-128,-2,-1,0,127]"},
    {"UInt32", "[0,3,65536,1700000000,4294967295]"},
    {"Int32", "[-2147483648,-1,0,70000,2147483647]"},
    {"Int64", "[-9223372036854775808,-1,0,5,9223372036854775807]"},
    {"UInt64", "[0,1,64,9223372036854775808,18446744073709551615]"},
    {"Float32", "[-1e30,-0.5,0,2.5,1e30]"},
    {"Float64", "[-inf,-1.5,0,1e300,nan]"},
    {"Bool", "[false,false,true,true,true]"},
    {"Nullable(Int16)", "[-300,0,1,NULL,NULL]"},
    {"Nullable(Nothing)", "[NULL,NULL,NULL,NULL,NULL]"},
    {"String", "['','%a_','(a*)\\\\1','12','é\\xff\\x80,{}']"},
    {"String", "['Europe/Berlin','Nullable(UInt8)','day','max','month']"},
    {"String", "[',','2024-02-29 10:00:00','Array(Date)','a','a,b%Y']"},
    {"LowCardinality(Nullable(String))", "['','-1','a',NULL,NULL]"},
    {"FixedString(2)", "['','1','12','a','é']"},
    {"Enum('a' = -1, '' = 5)", "['a','a','','','']"},
    {"Date", "['1970-01-01','1970-01-05','2024-02-29','2106-02-08','2149-06-06']"},
    {"DateTime", "[0,59,1700000000,4294967294,4294967295]"},
    {"DateTime('America/Sao_Paulo')", "[0,1541300399,1541300400,1550368800,4294967295]"},
    {"DateTime64(3)", "[-9223372036854775808,-1,0,1700000000123,9223372036854775807]"},
    {"IntervalMonth", "[-9223372036854775808,-1,0,7,9223372036854775807]"},
    {"IntervalSecond", "[-1,0,7,7200,2147483647]"},
    {"UUID", "['00000000000000000000000000000000','00000000000000000000000000000001',"
             "'00000000000000000000000000000002','00000000000000000000000000000003',"
             "'ffffffffffffffffffffffffffffffff']"},
    {"Array(UInt8)", "[[],[0],[1,2,1],[2],[255,0,3]]"},
    {"Array(Nullable(String))", "[[],[''],['a',NULL,'a'],['b'],[NULL]]"},
    {"Array(Array(Float64))", "[[],[[]],[[1],[nan,2]],[[2]],[[3],[]]]"},
    {"Array(Nothing)", "[[],[],[],[],[]]"},
    {"Tuple(UInt8, Nullable(String))", "[(0,''),(1,'a'),(1,NULL),(2,'a'),(3,'')]"},
    {"Array(Int64)", "[[],[-9223372036854775808],[1,2],[2,1],[9223372036854775807,0]]"},
    {"Tuple(Int8, Float64)", "[(-128,0),(0,1),(0,nan),(1,2),(127,1e300)]"},
    {"Map(String, Int8)", "[{},{'':0},{'a':1,'a':2},{'b':-128},{'c':1,'a':127}]"},
    {"Map(UInt8, Float32)", "[{},{0:0},{1:1,1:2},{2:nan},{255:1,0:2}]"},
    {"Decimal(38, 3)", "[-99999999999999999999999999999999999.999,-0.5,0,7,1e30]"},
    {"Int256", "[-1000000000000000000000000000000000000000000,-1,0,3,18446744073709551616]"},
    {"Tuple()", "[(),(),(),(),()]"},
};

static struct error err;

static uint64_t setting_from(const char *variable, uint64_t otherwise) {
    const char *text = getenv(variable); // NOLINT(concurrency-mt-unsafe): each test is a process
    uint64_t value = 0;
    return text && slice_to_u64(slice_of(text), &value) ? value : otherwise;
}

// Constants and dictionaries.
static struct block *random_arguments(struct random *random, bool as_constant_often) {
    size_t count = random_below(random, random_below(random, 3) ? 3 : MOST_ARGUMENTS) +
                   !!random_below(random, 20);
    struct block *block = block_create(count, ROWS);
    for (size_t i = 0; i < count; i++) {
        const char *const *sample = samples[random_below(random, COUNT_OF(samples))];
        AUTO(column) *values = column_of(sample[0], sample[1]);
        bool is_constant = random_below(random, 4) < 1U + (as_constant_often && i);
        block->columns[i] = is_constant
                                ? column_constant(values, random_below(random, VALUES), ROWS)
                                : dictionary_of(values, "01122334");
    }
    return block;
}

static const char *describe(const char *name, const struct block *arguments, struct arena *arena) {
    AUTO(buffer) text = {0};
    buffer_printf(&text, "%s(", name);
    for (size_t i = 0; i < arguments->count; i++) {
        if (i) buffer_puts(&text, ", ");
        if (arguments->columns[i]->shape == COLUMN_CONST)
            value_print_literal(arguments->columns[i], 0, &text);
        buffer_printf(&text, "::%s", arguments->columns[i]->type->name);
    }
    return arena_printf(arena, "%s)", buffer_text(&text));
}

static int execute(const struct call *call, const struct block *block, struct column **out) {
    return call_execute(call, (const struct column *const *)block->columns, block->rows, out, &err);
}

static void check_order(const struct call *call, const struct block *arguments,
                        const struct column *result, const char *what) {
    if (!call_is_monotonic(call) || !arguments->count) return;
    for (size_t i = 1; i < arguments->count; i++)
        if (arguments->columns[i]->shape != COLUMN_CONST) return;
    for (size_t row = 1; row < ROWS; row++)
        if (column_compare(arguments->columns[0], row - 1, arguments->columns[0], row) <= 0 &&
            column_compare(result, row - 1, result, row) > 0)
            cr_expect_fail("%s claims to keep the order, and does not in row %zu", what, row);
}

static void check_call(const struct call *call, const struct block *arguments, const char *what) {
    AUTO(block) *flat = block_share(arguments);
    SUCCEEDS(block_flatten(flat, &err));
    AUTO(column) *shaped = NULL, *plain = NULL;
    int code = execute(call, arguments, &shaped);
    if (code == ERR_MEMORY_LIMIT_EXCEEDED) return;
    int flat_code = execute(call, flat, &plain);
    if (flat_code != ERR_MEMORY_LIMIT_EXCEEDED && !code != !flat_code)
        cr_assert_fail("%s fails in one shape only: %s", what, err.message);
    if (code || flat_code) return;
    if (shaped->type != call->type || plain->type != call->type)
        cr_assert_fail("%s has the wrong type", what);
    for (size_t row = 0; row < ROWS && !(function_flags(call->function) & FUNCTION_VOLATILE); row++)
        if (column_compare(shaped, row, plain, row))
            cr_assert_fail("%s differs by shape in row %zu", what, row);
    AUTO(buffer) text = {0};
    value_print_literal(shaped, ROWS - 1, &text);
    check_order(call, arguments, shaped, what);
}

// RAMET_SEED and RAMET_ROUNDS make a longer run.
Test(every_function, answers_alike_for_every_shape_or_refuses) {
    struct random random = {setting_from("RAMET_SEED", 1)};
    AUTO(tracker) *tracker = tracker_create("test", MEMORY_LIMIT);
    TRACK(tracker);
    size_t count = 0, bound = 0;
    const struct function_name *names = function_names(&count);
    for (uint64_t round = setting_from("RAMET_ROUNDS", 150); round--;) {
        AUTO(block) *block = random_arguments(&random, true);
        struct argument arguments[MOST_ARGUMENTS];
        for (size_t i = 0; i < block->count; i++) {
            const struct column *column = block->columns[i];
            arguments[i] = (struct argument){column->type,
                                             column->shape == COLUMN_CONST ? column->values : NULL};
        }
        for (size_t i = 0; i < count; i++) {
            AUTO(arena) arena = {0};
            const struct call *call = NULL;
            if (*names[i].alias_to || text_starts_with(names[i].name, "sleep") ||
                function_bind(function_find(names[i].name), arguments, block->count, &no_query,
                              &arena, &call, &err) != 0)
                continue;
            check_call(call, block, describe(names[i].name, block, &arena));
            bound++;
        }
    }
    cr_assert_gt(bound, 2000);
}

// NULL if the rows are refused.
static struct column *aggregate_rows(const struct aggregate *aggregate, const struct block *block) {
    AUTO(arena) arena = {0};
    struct states first = {arena_alloc(&arena, 3 * aggregate->state_size), aggregate->state_size};
    struct states second = {arena_alloc(&arena, 3 * aggregate->state_size), aggregate->state_size};
    AUTO(column) *bytes = NULL, *result = NULL;
    if (aggregate_add(aggregate, first, (uint32_t[ROWS]){0, 1, 1, 0, 1},
                      (const struct column *const *)block->columns, ROWS, &arena, &err) == 0) {
        SUCCEEDS(aggregate_serialize(aggregate, first, 3, &bytes, &err));
        SUCCEEDS(aggregate_merge_serialized(aggregate, second, (uint32_t[]){0, 1, 2}, bytes, &arena,
                                            &err));
        if (aggregate_finish(aggregate, second, 3, &result, &err) != 0) cr_assert_null(result);
    }
    aggregate_destroy(aggregate, first, 3);
    aggregate_destroy(aggregate, second, 3);
    return MOVE(result);
}

Test(every_function, aggregates_alike_for_every_shape_or_refuses) {
    static const char *const suffixes[] = {"",         "",      "",       "If",
                                           "Distinct", "Array", "OrNull", "OrDefault"};
    struct random random = {setting_from("RAMET_SEED", 1)};
    size_t count = 0, bound = 0;
    const char *const *names = aggregate_names(&count);
    for (uint64_t round = setting_from("RAMET_ROUNDS", 600); round--;) {
        AUTO(block) *block = random_arguments(&random, false), *flat = block_share(block);
        SUCCEEDS(block_flatten(flat, &err));
        const struct type *types[MOST_ARGUMENTS];
        for (size_t i = 0; i < block->count; i++) types[i] = block->columns[i]->type;
        for (size_t i = 0; i < count; i++) {
            AUTO(arena) arena = {0};
            const char *inner = suffixes[random_below(&random, COUNT_OF(suffixes))];
            const char *name = arena_printf(&arena, "%s%s%s", names[i], inner,
                                            suffixes[random_below(&random, COUNT_OF(suffixes))]);
            const struct aggregate *aggregate = NULL;
            if (aggregate_bind(name, NULL, 0, types, block->count, &arena, &aggregate, &err))
                continue;
            AUTO(column) *shaped = aggregate_rows(aggregate, block),
                         *plain = aggregate_rows(aggregate, flat);
            for (size_t group = 0; group < 3 && (shaped || plain); group++, bound++)
                if (!shaped || !plain || shaped->rows != 3 ||
                    column_compare(shaped, group, plain, group))
                    cr_assert_fail("%s differs by shape", describe(name, block, &arena));
        }
    }
    cr_assert_gt(bound, 2000);
}
