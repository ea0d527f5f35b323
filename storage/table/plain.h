// What only a plain table does; a replicated one does these through its log. Thread-safe.
#pragma once
#include "storage/merge/merge.h"
#include "storage/table/table.h"

struct optimize_request {
    const char *partition; // its id, or NULL for all
    bool final;            // leave one part in each partition, whatever their sizes
    struct merge_runner runner;
};

// Merges now, and waits. `*merged` says whether there was anything to merge.
MUST_CHECK int table_optimize(struct table *table, const struct optimize_request *request,
                              bool *merged, struct error *err);
// Removes every row together with `with`, which may be NULL, durably.
MUST_CHECK int table_truncate(struct table *table, struct catalog_batch *with, struct error *err);
