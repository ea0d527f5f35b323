// Feeds the blocks of a table to its materialized views, their results to their targets, and so on
// down every chain. Whatever one block sends to one table, by however many views, is gathered and
// written together. One thread at a time.
//
// An INSERT does this by itself. An engine that produces rows, as a queue's consumer does, opens a
// fanout on itself for each batch and pushes.
#pragma once

#include "server/context/query.h"
#include "server/context/relation.h"

struct fanout;

// What the targets do when a block is pushed a second time.
enum repeat_policy {
    REPEAT_STORED,   // they cannot tell: the block has no token
    REPEAT_OPTIONAL, // those that deduplicate their inserts leave it out
    REPEAT_DROPPED,  // every MergeTree table leaves it out, behind a Distributed table too
};

struct block_origin {
    enum repeat_policy policy;
    struct hash128 token; // the same whenever this block is pushed, and for no other of its table
};

// Finds the views and opens their targets; `*out` is NULL if there are none. Fails if they form a
// cycle. It lives in the query's arena. If `source` has no `owner`, the targets' tokens are the
// same on every server.
MUST_CHECK int fanout_open(struct query *query, struct table_name name, struct relation *source,
                           struct fanout **out, struct error *err);
// `block` has the source's stored columns and, if the views are to see them, its virtual ones.
// After a failure some targets may have their rows; pushing again completes the others.
MUST_CHECK int fanout_push(struct fanout *fanout, const struct block *block,
                           struct block_origin origin, struct error *err);
// Computes all that `fanout_push` would, and writes nothing.
MUST_CHECK int fanout_rehearse(struct fanout *fanout, const struct block *block, struct error *err);

// Fails if a view that works on the table's schema `before` would not on the one `after`.
MUST_CHECK int fanout_check_source(struct query *query, struct table_name name,
                                   const struct schema *before, const struct schema *after,
                                   struct error *err);
