// Finds the rows of a join's right side that have a given key. NULL keys equal nothing.
#pragma once
#include "compute/column/key_table.h"

// The key's columns in the blocks of both sides. With none, all rows have the same key.
struct join_key {
    size_t first, count;
    bool has_asof; // the column after them, which orders each key's rows
};

// Keys have numbers. The rows of key k are `rows[starts[k]]` to `rows[starts[k + 1] - 1]`, unless
// no key repeats: then `starts` and `rows` are NULL, and key k is row k.
struct join_index {
    struct join_key key;
    struct key_table *numbers; // NULL without columns
    uint32_t *ids;             // by row: its key, or KEY_ABSENT
    uint32_t *starts, *rows;
};

// About what an index takes for each row, beside a copy of a fixed-width key.
enum { JOIN_INDEX_ROW_BYTES = 40 };

// `right` is flat, and is not changed while the index lives.
MUST_CHECK int join_index_init(struct join_index *index, struct join_key key,
                               const struct block *right, size_t threads, struct error *err);
void join_index_cleanup(struct join_index *index);
// Writes the number of each left row's key, or KEY_ABSENT. Thread-safe.
MUST_CHECK int join_index_find(const struct join_index *index, const struct block *left,
                               uint32_t *ids, struct error *err);

// Places to pass to `join_index_row`.
struct join_span {
    size_t begin, end;
};

static inline struct join_span join_index_span(const struct join_index *index, uint32_t id) {
    if (id == KEY_ABSENT) return (struct join_span){0};
    return index->starts ? (struct join_span){index->starts[id], index->starts[id + 1]}
                         : (struct join_span){id, id + 1};
}

static inline uint32_t join_index_row(const struct join_index *index, size_t place) {
    return index->rows ? index->rows[place] : place;
}
