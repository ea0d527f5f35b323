// Running a table's merges. Thread-safe.
#pragma once
#include "storage/table/table.h"

// Merges `sources`, in name order, or mutates the one, on the calling thread. The result belongs to
// no table yet and is meant to be `name`; it is left NULL if no row remains. The work shows in
// system.merges and is reported to the observer. Fails with ERR_ABORTED if it is cancelled, merges
// are stopped or the table is closed.
MUST_CHECK int table_merge(struct table *table, const struct part_list *sources,
                           const struct part_name *name, const struct recipe *recipe,
                           struct part **out, struct error *err);
// Cancels the running merge into `name`, if there is one.
void table_cancel_merge(struct table *table, const struct part_name *name);
// SYSTEM STOP MERGES and START MERGES. Stopping cancels those that run.
void table_stop_merges(struct table *table, bool stop);
bool table_merges_stopped(struct table *table);

// SYSTEM STOP TTL MERGES and START TTL MERGES.
void table_stop_expiry(struct table *table, bool stop);
// Has the committer told again of each part that the TTL wants merged.
void table_review_expiry(struct table *table);

struct merge_status {
    struct part_name name;
    enum merge_reason reason;
    const char *partition_text;
    const struct part_name *sources;
    size_t source_count;
    uint64_t elapsed_ms, total_rows, total_bytes, total_uncompressed_bytes;
    uint64_t rows, bytes_written, memory;
};

// The running merges, in `arena`.
const struct merge_status *table_running_merges(struct table *table, struct arena *arena,
                                                size_t *count);
