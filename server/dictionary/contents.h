// One load of a dictionary: its rows in memory, found by key. Reference-counted and immutable.
#pragma once
#include "compute/column/key_table.h"
#include "server/context/stream.h"

// What a dictionary's definition says of its columns. Positions are in `columns`.
struct dictionary_shape {
    const struct header *columns;
    VECTOR(size_t) key;
    const struct column **absent; // by column: one row, for a key that is not there
    ptrdiff_t parent;             // the HIERARCHICAL attribute, or -1
    bool last_wins;               // among rows of one key
};

struct contents {
    struct key_table *keys;
    struct block *rows; // by the key's number, and then one row of `absent`
    // With a hierarchy:
    uint32_t *parents; // by row: its parent's row, or KEY_ABSENT
    struct key_table *parent_keys;
    uint32_t *first_child; // by number in `parent_keys`, which need not be a row's
    uint32_t *children,
        *next_sibling; // by row: its first child, and the next of its parent; or KEY_ABSENT
    atomic_size_t refs;
};

// Reads all of `stream`, which has the shape's columns. It gives up when `caller` is cancelled. The
// memory is the server's, and no query's.
MUST_CHECK int contents_load(const struct dictionary_shape *shape, struct query *loader,
                             struct stream *stream, struct query *caller, struct contents **out,
                             struct error *err);
struct contents *contents_ref(struct contents *contents); // these two accept NULL
void contents_unref(struct contents *contents);
DEFINE_CLEANUP(contents, contents_unref)

// The number of keys, which is also the row of the absent values.
static inline size_t contents_count(const struct contents *contents) {
    return contents->rows->rows - 1;
}
