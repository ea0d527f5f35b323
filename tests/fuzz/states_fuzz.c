// Aggregate states, which an INSERT may bring. The input picks a function, its arguments' types and
// a number of rows. Their state must be read back, and is then read again with bytes changed.
#include "compute/aggregates/aggregate.h"
#include "compute/column/cast.h"
#include "tests/fuzz/harness.h"

enum { MOST_ARGUMENTS = 3 };

static const struct aggregate *choose(struct cursor *in, struct arena *arena) {
    static const char *const suffixes[] = {"", "", "", "If", "Distinct", "OrNull", "ForEach"};
    size_t name_count = 0;
    const char *const *names = aggregate_names(&name_count);
    const char *name = names[cursor_u8(in) % name_count];
    name = arena_printf(arena, "%s%s", name, suffixes[cursor_u8(in) % COUNT_OF(suffixes)]);
    size_t count = cursor_u8(in) % (MOST_ARGUMENTS + 1);
    const struct type **types = ARENA_ARRAY(arena, const struct type *, MOST_ARGUMENTS);
    for (size_t i = 0; i < count; i++) types[i] = fuzz_type(cursor_u8(in));
    AUTO(column) *five = column_empty(type_of(TYPE_UINT8));
    column_push_uint(five, 5);
    const struct aggregate *aggregate = NULL;
    struct error err;
    return aggregate_bind(name, (const struct column *[]){five}, cursor_u8(in) % 4 == 3, types,
                          count, arena, &aggregate, &err)
               ? NULL
               : aggregate;
}

// Different numbers where the type can hold them, and otherwise defaults.
static struct column *values_of(const struct type *type, size_t rows) {
    AUTO(column) *numbers = column_empty(type_of(TYPE_UINT32));
    for (size_t row = 0; row < rows; row++) column_push_uint(numbers, row * 7);
    struct column *values = NULL;
    struct error err;
    return cast_check(numbers->type, type, &err) ||
                   column_cast(numbers, type, CAST_INSERT, &values, &err)
               ? column_defaults(type, rows)
               : values;
}

// Fills a state from `rows`, and from `bytes` twice if they are given. NULL if it is refused.
static struct column *state_of(const struct aggregate *aggregate, const struct block *rows,
                               const struct column *bytes) {
    AUTO(arena) arena = {0};
    AUTO(column) *written = NULL;
    AUTO(column) *result = NULL;
    struct states state = {arena_alloc(&arena, aggregate->state_size), aggregate->state_size};
    struct error err;
    int code = 0;
    for (int i = 0; bytes && !code && i < 2; i++)
        code = aggregate_merge_serialized(aggregate, state, NULL, bytes, &arena, &err);
    if (!code &&
        !aggregate_add(aggregate, state, NULL, (const struct column *const *)rows->columns,
                       rows->rows, &arena, &err) &&
        !aggregate_serialize(aggregate, state, 1, &written, &err) &&
        !aggregate_finish(aggregate, state, 1, &result, &err))
        fuzz_touch(result);
    aggregate_destroy(aggregate, state, 1);
    return MOVE(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tracker_set_limit(tracker_root(), 100 << 20);
    AUTO(arena) arena = {0};
    struct cursor in = cursor_of(SLICE(data, size));
    const struct aggregate *aggregate = choose(&in, &arena);
    if (!aggregate) return 0;
    uint8_t rows = cursor_u8(&in);
    AUTO(block) *block = block_create(aggregate->argument_count, rows == 255 ? 9000 : rows);
    for (size_t i = 0; i < block->count; i++)
        block->columns[i] = values_of(aggregate->argument_types[i], block->rows);
    AUTO(column) *bytes = state_of(aggregate, block, NULL);
    if (!bytes) return 0;
    AUTO(column) *merged = state_of(aggregate, block, bytes);
    ASSERT(merged);
    while (cursor_left(&in)) {
        size_t at = cursor_u8(&in) % bytes->data.size;
        bytes->data.data[at] = (char)cursor_u8(&in);
    }
    column_unref(state_of(aggregate, block, bytes));
    return 0;
}
