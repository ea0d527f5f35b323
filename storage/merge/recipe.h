// What a merge or a mutation is to do, beside what the schema says. Equal recipes over equal
// sources give equal bytes, on any replica and at any time.
#pragma once
#include "base/macros.h"

enum merge_reason { // numbered as in system.part_log
    NOT_A_MERGE = 1,
    REGULAR_MERGE,
    TTL_DELETE_MERGE,
    TTL_RECOMPRESS_MERGE,
};

struct mutation_text {
    const char *commands; // as they follow ALTER TABLE t; no subquery, and partitions by their ids
    uint64_t time_s;      // what `now()` gives in them
};

struct recipe {
    enum merge_reason reason; // NOT_A_MERGE for a mutation
    uint64_t time_s;          // the rows that are due by then expire
    bool cleanup;             // ReplacingMergeTree's deleted rows go
    const char *deduplicate;  // a tuple of the columns by which repeated rows go; or NULL
    const struct mutation_text *mutations; // in order, for the one source
    size_t mutation_count;
};
