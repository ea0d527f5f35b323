// The engines that make one row of each run: AggregatingMergeTree and SummingMergeTree.
#include "compute/aggregates/aggregate.h"
#include "compute/column/cast.h"
#include "storage/merge/fold.h"

int fold_aggregate(const struct aggregate *aggregate, struct column *const *arguments,
                   const uint32_t *groups, size_t rows, size_t count, struct column **out,
                   struct error *err) {
    AUTO(arena) arena = {0};
    AUTO_DATA char *memory = NULL;
    TRY(data_zeroed(&memory, count * aggregate->state_size, err));
    struct states states = {memory, aggregate->state_size};
    int code = aggregate_add(aggregate, states, groups, (const struct column *const *)arguments,
                             rows, &arena, err);
    if (!code) code = aggregate_finish(aggregate, states, count, out, err);
    aggregate_destroy(aggregate, states, count);
    return code;
}

// Sums wrap in the column's own type, so that a merge never fails on them.
static int sum_groups(const struct column *values, const uint32_t *groups, size_t count,
                      struct column **out, struct error *err) {
    const struct type *type = values->type;
    const struct type *held = type_holds_number(type) ? type_of(type->physical) : type->bare;
    if (type->nullable) held = type_nullable(held);
    AUTO(arena) arena = {0};
    AUTO(column) *numbers = column_view(values, held);
    AUTO(column) *wide = NULL;
    AUTO(column) *narrow = NULL;
    const struct aggregate *sum = NULL;
    TRY(aggregate_bind("sum", NULL, 0, &held, 1, &arena, &sum, err));
    TRY(fold_aggregate(sum, &numbers, groups, values->rows, count, &wide, err));
    TRY(column_cast(wide, held, CAST_PLAIN, &narrow, err));
    *out = column_view(narrow, type);
    return 0;
}

static void mark_nonzero(const struct column *flat, uint8_t *nonzero) {
    static const char zeros[32];
    const uint8_t *nulls = column_nulls(flat);
    size_t width = flat->type->width;
    for (size_t row = 0; row < flat->rows; row++)
        nonzero[row] |=
            !(nulls && nulls[row]) && memcmp(flat->data.data + row * width, zeros, width) != 0;
}

struct combination {
    const struct schema *schema;
    const struct block *block;
    uint32_t *groups; // of each row
    struct block *result;
    uint8_t *nonzero; // by run
};

static void combination_cleanup(struct combination *c) {
    data_free(c->groups);
    block_destroy(c->result);
    data_free(c->nonzero);
}

static bool is_of_map(const struct combination *c, size_t position, size_t map) {
    const struct folded_column *column = &c->schema->folding.columns[position];
    return column->role >= ROLE_MAP_KEY && column->map == map;
}

// A row for each entry of a map: its elements, at their columns' places, and its run behind them.
static int unnest_map(const struct combination *c, size_t map, struct block **out,
                      struct error *err) {
    size_t count = c->schema->stored.count;
    AUTO(column) *model = NULL;
    TRY(column_flatten(c->block->columns[map], &model, err));
    AUTO(block) *entries = block_create(count + 1, model->children[0]->rows);
    for (size_t i = 0; i < count; i++) {
        AUTO(column) *arrays = NULL;
        if (!is_of_map(c, i, map)) continue;
        TRY(column_flatten(c->block->columns[i], &arrays, err));
        if (!slice_equal(buffer_slice(&arrays->offsets), buffer_slice(&model->offsets)))
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH, "%s and %s have different sizes",
                        c->schema->stored.items[map].name, c->schema->stored.items[i].name);
        entries->columns[i] = column_ref(arrays->children[0]);
    }
    TRY(column_create(type_of(TYPE_UINT32), entries->rows, &entries->columns[count], err));
    uint32_t *owners = column_data_mut(entries->columns[count]);
    const uint64_t *offsets = column_offsets(model);
    for (size_t row = 0; row < model->rows; row++)
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++) owners[i] = c->groups[row];
    *out = MOVE(entries);
    return 0;
}

static int keep_nonzero(const struct block *block, const uint8_t *nonzero, struct block **out,
                        struct error *err) {
    AUTO_DATA uint32_t *kept = NULL;
    size_t count = 0;
    TRY(data_resize(&kept, block->rows * sizeof *kept, err));
    for (size_t row = 0; row < block->rows; row++)
        if (nonzero[row]) kept[count++] = row;
    return block_gather(block, kept, count, out, err);
}

// One entry for each run and key, in that order, unless all its sums are zero.
static int sum_entries(const struct combination *c, const struct block *entries, struct block **out,
                       struct error *err) {
    const struct folded_column *columns = c->schema->folding.columns;
    size_t count = c->schema->stored.count;
    AUTO(block) *keys = block_create(count + 1, entries->rows);
    keys->count = 0;
    keys->columns[keys->count++] = column_ref(entries->columns[count]);
    for (size_t i = 0; i < count; i++)
        if (entries->columns[i] && columns[i].role == ROLE_MAP_KEY)
            keys->columns[keys->count++] = column_ref(entries->columns[i]);
    AUTO(runs) runs = {0};
    AUTO(combination) sums = {0};
    AUTO_DATA uint32_t *firsts = NULL;
    TRY(runs_sort(keys, &runs, err));
    TRY(runs_number_rows(&runs, &sums.groups, err));
    TRY(runs_first_rows(&runs, &firsts, err));
    TRY(block_gather(entries, firsts, runs.count, &sums.result, err));
    TRY(data_zeroed(&sums.nonzero, runs.count, err));
    for (size_t i = 0; i < count; i++) {
        if (!entries->columns[i] || columns[i].role != ROLE_MAP_VALUE) continue;
        column_unref(MOVE(sums.result->columns[i]));
        TRY(sum_groups(entries->columns[i], sums.groups, runs.count, &sums.result->columns[i],
                       err));
        mark_nonzero(sums.result->columns[i], sums.nonzero);
    }
    return keep_nonzero(sums.result, sums.nonzero, out, err);
}

static int sum_map(struct combination *c, size_t map, struct error *err) {
    size_t count = c->schema->stored.count;
    AUTO(block) *entries = NULL;
    AUTO(block) *sums = NULL;
    TRY(unnest_map(c, map, &entries, err));
    TRY(sum_entries(c, entries, &sums, err));
    const uint32_t *owners = column_data(sums->columns[count]);
    AUTO(column) *model = column_empty(c->schema->stored.items[map].type);
    for (size_t run = 0, entry = 0; run < c->result->rows; run++, model->rows++) {
        for (; entry < sums->rows && owners[entry] == run; entry++) c->nonzero[run] = true;
        buffer_put_u64(&model->offsets, entry);
    }
    for (size_t i = 0; i < count; i++)
        if (sums->columns[i])
            c->result->columns[i] =
                column_nest(c->schema->stored.items[i].type, sums->columns[i], model);
    return 0;
}

static int combine_column(struct combination *c, size_t position, const uint32_t *firsts,
                          struct error *err) {
    struct column *values = c->block->columns[position], **out = &c->result->columns[position];
    size_t count = c->result->rows;
    struct folded_column column = {ROLE_FIRST};
    if (position < c->schema->stored.count) column = c->schema->folding.columns[position];
    switch (column.role) {
    case ROLE_FIRST: return column_gather(values, firsts, count, out, err);
    case ROLE_AGGREGATE:
        return fold_aggregate(column.aggregate, &values, c->groups, values->rows, count, out, err);
    case ROLE_SUM:
        TRY(sum_groups(values, c->groups, count, out, err));
        mark_nonzero(*out, c->nonzero);
        return 0;
    case ROLE_MAP_KEY:
    case ROLE_MAP_VALUE: return column.map == position ? sum_map(c, position, err) : 0;
    }
    UNREACHABLE();
}

// A row goes when all its sums are zero, unless it also has an aggregate, or has no sum at all.
static bool drops_zero_rows(const struct schema *schema) {
    bool sums = false;
    for (size_t i = 0; i < schema->stored.count; i++) {
        if (schema->folding.columns[i].role == ROLE_AGGREGATE) return false;
        sums |= schema->folding.columns[i].role >= ROLE_SUM;
    }
    return sums;
}

int fold_combine(const struct schema *schema, const struct block *block, const struct runs *runs,
                 struct block **out, struct error *err) {
    AUTO(combination) c = {schema, block, .result = block_create(block->count, runs->count)};
    AUTO_DATA uint32_t *firsts = NULL;
    TRY(runs_number_rows(runs, &c.groups, err));
    TRY(runs_first_rows(runs, &firsts, err));
    TRY(data_zeroed(&c.nonzero, runs->count, err));
    for (size_t i = 0; i < block->count; i++)
        if (block->columns[i]) TRY(combine_column(&c, i, firsts, err));
    if (drops_zero_rows(schema) && memchr(c.nonzero, 0, runs->count))
        return keep_nonzero(c.result, c.nonzero, out, err);
    *out = MOVE(c.result);
    return 0;
}
