// PostgreSQL does not send a TOASTed value that an UPDATE has left alone. It is taken from the row
// that the UPDATE replaced: an earlier one of the block, or else the mirror's, all of which one
// scan finds.
#include "compute/column/key_table.h"
#include "compute/expression/set.h"
#include "server/postgres/batch.h"

static const uint32_t NO_ROW = UINT32_MAX;

struct filling {
    struct change_batch *batch;
    struct query *query;
    struct header columns;    // of the keys, and then those that have gaps
    VECTOR(size_t) positions; // of those in the block
    size_t key_count;
    struct key_table *keys;
    uint32_t *ids;     // by row, the number of its key
    uint32_t *sources; // by gap, the row of the block that has its value
    uint32_t *sought;  // rows with the keys for which the block has none
    size_t sought_count;
    struct block *stored;  // the mirror's rows with those keys
    uint32_t *stored_rows; // by the number of the key
};

static void filling_cleanup(struct filling *f) {
    key_table_destroy(f->keys);
    block_destroy(f->stored);
    query_destroy(f->query);
}

static uint32_t *no_rows(struct filling *f, size_t count) {
    return memset(ARENA_ARRAY(&f->query->arena, uint32_t, count + DATA_PADDING), 0xff,
                  count * sizeof(uint32_t));
}

static void add_columns(struct filling *f, const bool *wanted) {
    const struct header *stored = &f->batch->schema->stored;
    for (size_t i = 0; i < stored->count; i++) {
        if (!wanted[i]) continue;
        ARENA_PUSH(&f->query->arena, &f->columns, stored->items[i]);
        ARENA_PUSH(&f->query->arena, &f->positions, i);
    }
}

static int number_keys(struct filling *f, struct error *err) {
    const struct block *block = f->batch->rows;
    struct arena *arena = &f->query->arena;
    AUTO_FREE bool *in_key = schema_key_columns(f->batch->schema);
    AUTO_FREE bool *has_gap = mem_alloc(block->count);
    EACH (gap, &f->batch->gaps) has_gap[gap->position] = true;
    add_columns(f, in_key);
    f->key_count = f->columns.count;
    add_columns(f, has_gap);
    const struct type **types = ARENA_ARRAY(arena, const struct type *, f->key_count);
    struct column **keys = ARENA_ARRAY(arena, struct column *, f->key_count);
    for (size_t i = 0; i < f->key_count; i++)
        types[i] = (keys[i] = block->columns[f->positions.items[i]])->type;
    f->keys = key_table_create(types, f->key_count);
    return key_table_insert(f->keys, keys, block->rows, f->ids = no_rows(f, block->rows), err);
}

static void find_in_block(struct filling *f) {
    const struct change_batch *batch = f->batch;
    const int8_t *signs = column_data(batch->rows->columns[batch->schema->folding.sign]);
    uint32_t *latest = no_rows(f, key_table_count(f->keys));
    f->sources = no_rows(f, batch->gaps.count);
    f->sought = no_rows(f, batch->gaps.count);
    for (size_t row = 0, next = 0; next < batch->gaps.count; row++) {
        for (; next < batch->gaps.count && batch->gaps.items[next].row == row; next++) {
            uint32_t keyed_by = batch->gaps.items[next].keyed_by;
            f->sources[next] = latest[f->ids[keyed_by]];
            if (f->sources[next] == NO_ROW) f->sought[f->sought_count++] = keyed_by;
        }
        if (signs[row] > 0) latest[f->ids[row]] = row;
    }
}

// Each key column is among the sought values. IN would miss NULL and NaN.
static int build_filter(struct filling *f, const struct expr **out, struct error *err) {
    struct arena *arena = &f->query->arena;
    struct expr_list tests = {0};
    for (size_t i = 0; i < f->key_count; i++) {
        const struct type *type = f->columns.items[i].type;
        if (type->nullable || type_is_float(type) || type_is_nested(type)) continue;
        AUTO(column) *values = NULL;
        struct value_set *set = value_set_create(arena, type, false);
        TRY(column_gather(f->batch->rows->columns[f->positions.items[i]], f->sought,
                          f->sought_count, &values, err));
        TRY(value_set_add(set, &values, 1, f->sought_count, err));
        ARENA_PUSH(arena, &tests, expr_in(arena, expr_input(arena, i, type), set, false));
    }
    *out = tests.count ? tests.items[0] : NULL;
    return tests.count > 1
               ? expr_call(&f->query->builder, "and", tests.items, tests.count, out, err)
               : 0;
}

static int keep_matches(void *context, struct block **found, struct error *err) {
    struct filling *f = context;
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, (*found)->rows * sizeof *ids, err));
    TRY(key_table_find(f->keys, (*found)->columns, (*found)->rows, ids, err));
    for (size_t row = 0; row < (*found)->rows; row++) {
        if (ids[row] == KEY_ABSENT) continue;
        f->stored_rows[ids[row]] = f->stored->rows;
        TRY(block_append(f->stored, *found, row, 1, err));
    }
    return 0;
}

static int find_in_mirror(struct filling *f, struct error *err) {
    f->stored = block_empty(&f->columns);
    f->stored_rows = no_rows(f, key_table_count(f->keys));
    if (!f->sought_count) return 0;
    AUTO(part_list) parts = {0};
    batch_list_parts(f->batch, &parts);
    struct mirror_scan wanted = {f->batch->schema, &parts, &f->columns};
    TRY(build_filter(f, &wanted.filter, err));
    return mirror_scan(f->batch->mirror, f->query, &wanted, keep_matches, f, err);
}

// The stored values are put behind the block's own, and each row picks one of them all.
static int fill_column(struct filling *f, size_t index, struct error *err) {
    struct block *block = f->batch->rows;
    size_t position = f->positions.items[index];
    AUTO_DATA uint32_t *picks = NULL;
    TRY(data_resize(&picks, block->rows * sizeof *picks, err));
    for (size_t row = 0; row < block->rows; row++) picks[row] = row;
    for (size_t i = 0; i < f->batch->gaps.count; i++) {
        const struct gap *gap = &f->batch->gaps.items[i];
        uint32_t stored = f->stored_rows[f->ids[gap->keyed_by]];
        if (gap->position != position) continue;
        if (f->sources[i] == NO_ROW && stored == NO_ROW)
            return FAIL(err, ERR_INCOMPATIBLE_COLUMNS,
                        "An UPDATE keeps the value of column %s from a row that the mirror lacks",
                        f->columns.items[index].name);
        picks[gap->row] = f->sources[i] == NO_ROW ? block->rows + stored : picks[f->sources[i]];
    }
    AUTO(column) *all = MOVE(block->columns[position]);
    TRY(column_append(all, f->stored->columns[index], 0, f->stored->rows, err));
    return column_gather(all, picks, block->rows, &block->columns[position], err);
}

int batch_fill_gaps(struct change_batch *batch, struct error *err) {
    AUTO(filling) f = {batch, feeder_query(&batch->mirror->feed->feeder)};
    TRY(number_keys(&f, err));
    find_in_block(&f);
    TRY(find_in_mirror(&f, err));
    for (size_t i = f.key_count; i < f.columns.count; i++) TRY(fill_column(&f, i, err));
    return 0;
}
