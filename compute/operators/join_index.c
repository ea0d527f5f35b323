#include "compute/operators/join_index.h"

#include "base/pool.h"
#include "compute/column/sort.h"

// Every thread reads all the rows' keys and handles a range of them, so more would not pay.
enum { MAX_RANGES = 8, MIN_ROWS_PER_RANGE = 65536 };

// A counting sort of the rows by key.
struct listing {
    struct join_index *index;
    const uint32_t *order; // in which to take the rows; NULL for their own
    size_t rows, range_size;
};

static int exclude_nulls(struct join_key key, const struct block *block, uint32_t *ids,
                         struct error *err) {
    for (size_t i = key.first; i < key.first + key.count + key.has_asof; i++) {
        AUTO(column) *flat = NULL;
        if (!block->columns[i]->type->nullable) continue;
        TRY(column_flatten(block->columns[i], &flat, err));
        for (size_t row = 0; row < block->rows; row++)
            ids[row] |= -(uint32_t)column_nulls(flat)[row];
    }
    return 0;
}

static bool has_repeats(const uint32_t *ids, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        if (ids[row] != row && ids[row] != KEY_ABSENT) return true;
    return false;
}

static int count_range(void *context, size_t range, UNUSED struct error *err) {
    const struct listing listing = *(const struct listing *)context;
    const uint32_t *ids = listing.index->ids;
    uint32_t *counts = listing.index->starts + 2;
    for (size_t row = 0; row < listing.rows; row++)
        if (ids[row] - range * listing.range_size < listing.range_size) counts[ids[row]]++;
    return 0;
}

static int place_range(void *context, size_t range, UNUSED struct error *err) {
    const struct listing listing = *(const struct listing *)context;
    const uint32_t *ids = listing.index->ids;
    uint32_t *next = listing.index->starts + 1, *rows = listing.index->rows;
    for (size_t i = 0; i < listing.rows; i++) {
        size_t row = listing.order ? listing.order[i] : i;
        if (ids[row] - range * listing.range_size < listing.range_size)
            rows[next[ids[row]]++] = row;
    }
    return 0;
}

static int list_rows(struct join_index *index, const struct block *right, size_t threads,
                     struct error *err) {
    size_t rows = right->rows;
    AUTO_DATA uint32_t *order = NULL;
    if (index->key.has_asof && rows) {
        struct sort_key asof = {index->key.first + index->key.count};
        TRY(data_resize(&order, rows * sizeof *order, err));
        TRY(sort_permutation((struct sort_order){&asof, 1}, right, 0, order, err));
    }
    size_t ranges = MIN(MIN(threads, (size_t)MAX_RANGES), rows / MIN_ROWS_PER_RANGE + 1);
    ASSERT(ranges > 0);
    struct listing listing = {index, order, rows, rows / ranges + 1};
    TRY(data_zeroed(&index->starts, (rows + 2) * sizeof *index->starts, err));
    TRY(data_resize(&index->rows, rows * sizeof *index->rows, err));
    TRY(parallel_for(ranges, ranges, count_range, &listing, err));
    for (size_t key = 2; key <= rows; key++) index->starts[key] += index->starts[key - 1];
    return parallel_for(ranges, ranges, place_range, &listing, err);
}

int join_index_init(struct join_index *index, struct join_key key, const struct block *right,
                    size_t threads, struct error *err) {
    *index = (struct join_index){key};
    TRY(data_zeroed(&index->ids, right->rows * sizeof *index->ids, err));
    if (key.count) {
        AUTO_FREE const struct type **types = mem_alloc(key.count * sizeof *types);
        for (size_t i = 0; i < key.count; i++) types[i] = right->columns[key.first + i]->type;
        index->numbers = key_table_create(types, key.count);
        TRY(key_table_fill(index->numbers, right->columns + key.first, right->rows, threads,
                           index->ids, err));
    }
    TRY(exclude_nulls(key, right, index->ids, err));
    // A row whose ASOF column is NULL may have given its number to a key that others have too.
    bool is_unique = key.count && !key.has_asof && !has_repeats(index->ids, right->rows);
    return is_unique ? 0 : list_rows(index, right, threads, err);
}

void join_index_cleanup(struct join_index *index) {
    key_table_destroy(index->numbers);
    data_free(index->ids);
    data_free(index->starts);
    data_free(index->rows);
}

int join_index_find(const struct join_index *index, const struct block *left, uint32_t *ids,
                    struct error *err) {
    if (index->numbers)
        TRY(key_table_find(index->numbers, left->columns + index->key.first, left->rows, ids, err));
    else
        memset(ids, 0, left->rows * sizeof *ids);
    return exclude_nulls(index->key, left, ids, err);
}
