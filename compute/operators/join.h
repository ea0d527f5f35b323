// Joins blocks of the left side with a table of the right side's rows.
//
// A block of either side has the equality keys, then the ASOF key if any, then its other columns.
// The result has the left side's other columns, then the right's. NULL keys equal nothing.
#pragma once
#include "compute/expression/expr.h"

// How the left key must compare with the right one, of which the nearest is taken.
enum asof_order { ASOF_NONE, ASOF_LESS, ASOF_LESS_OR_EQUAL, ASOF_GREATER_OR_EQUAL, ASOF_GREATER };

enum join_matches {
    MATCHES_ALL,
    MATCHES_FIRST, // for each left row
    MATCHES_ONE_PER_KEY,
    MATCHES_NONE, // a match only keeps the left row from being unmatched
};

// For ON a OR b: the keys are those of each alternative in turn, and a pair is a candidate if it
// agrees in all the keys of any one. The whole OR is in the condition.
struct join_alternatives {
    size_t *items; // how many keys each has
    size_t count, capacity;
};

// It outlives the tables made from it.
struct join_spec {
    const struct header *left, *right;
    size_t key_count;                      // of equality; with none, every pair is a candidate
    struct join_alternatives alternatives; // or none
    enum asof_order asof;
    const struct expr *condition; // over the result's columns; or NULL
    enum join_matches matches;
    bool keeps_left, keeps_right; // their unmatched rows, beside defaults
};

struct join_table;

// Takes over `*right`, which is flat and has no other owner.
MUST_CHECK int join_table_create(const struct join_spec *spec, struct block **right, size_t threads,
                                 struct join_table **out, struct error *err);
void join_table_destroy(struct join_table *table); // accepts NULL
// Once every left block is done: the next of the right side's unmatched rows; NULL at the end.
MUST_CHECK int join_table_next_unmatched(struct join_table *table, struct block **out,
                                         struct error *err);

// One left block's way through a table. Threads may probe one table at once. Zeroed, it is done.
struct join_probe {
    struct block *left;
    uint32_t *ids; // of each row's key, for each alternative in turn
    uint8_t *matched, *own_matched;
    size_t row, alternative, taken; // of that row's candidates there
};

void join_probe_cleanup(struct join_probe *probe);
// Takes over `*left`. For a join with a condition, `matched` may lend a byte for each row, which is
// 1 if the row has matched in another table, and is set if it does in this one.
MUST_CHECK int join_probe_start(struct join_probe *probe, const struct join_table *table,
                                struct block **left, uint8_t *matched, struct error *err);
// A block of bounded size, which may have no rows. `probe->left` is NULL after the last.
MUST_CHECK int join_probe_next(struct join_probe *probe, struct join_table *table,
                               struct block **out, struct error *err);
