// Where the finished blocks of an insert go: into a table, and then to its materialized views.
// One thread at a time.
#pragma once

#include "server/context/stream.h"
#include "server/ingest/fanout.h"

struct outlet {
    struct query *query;
    struct sink *sink;
    struct fanout *fanout;    // or NULL
    bool shards_drop_repeats; // of a Distributed table
    uint64_t blocks, rows;    // stored so far
};

// Without a `name`, as for a table function or a table that is being created, it feeds no view.
MUST_CHECK int outlet_open(struct outlet *outlet, struct query *query, struct table_name name,
                           struct relation *table, struct error *err);
// `block` has the table's stored columns.
MUST_CHECK int outlet_write(struct outlet *outlet, const struct block *block, struct error *err);
MUST_CHECK int outlet_finish(struct outlet *outlet, struct error *err);
