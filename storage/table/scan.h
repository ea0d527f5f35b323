// Reads a snapshot of a table. The filter first rules out partitions and blocks by their keys and
// bounds; then its columns are read, and the others only for blocks in which a row passes.
#pragma once
#include "storage/table/table.h"

struct index_use;
struct scan;
struct top;

// The columns that every such table has without declaring them: _part, _partition_id...
const struct header *scan_virtual_columns(void);

enum scan_final {
    FINAL_NONE,
    FINAL_ACROSS_PARTITIONS, // rows are folded as if all parts were one
    FINAL_BY_PARTITION,
};

// Everything named here outlives the scan.
struct scan_request {
    const struct header *columns; // stored or virtual, by name
    size_t output_count;          // blocks have the first this many; the rest serve the filter
    const struct expr *filter;    // over `columns`, or NULL; the scan applies it exactly
    const struct top *top;        // or NULL; over the output; the most promising blocks come first
    const struct expr_builder *builder; // used only within `scan_create`
    size_t lanes;                       // the most threads that will call `scan_next`
    const struct schema *schema;        // the version that `columns` are of; NULL for the latest
    const struct part_list *parts;      // NULL for the active ones
    struct index_use *indexes;          // or NULL
    enum scan_final final;              // the filter then applies to the folded rows
    const struct expr *before_final;    // or NULL; over the stored columns, then the virtual ones
    const uint8_t *const *blocks;       // or NULL; for each of `parts`, which blocks may be read
    bool uses_cache;                    // of decoded blocks
};

struct scan_totals {
    uint64_t parts, blocks, rows; // left after pruning
};

MUST_CHECK int scan_create(struct table *table, const struct scan_request *request,
                           struct scan **out, struct error *err);
void scan_destroy(struct scan *scan);
DEFINE_CLEANUP(scan, scan_destroy)
struct scan_totals scan_totals(const struct scan *scan);

struct scan_result {
    struct block *block;            // NULL at the end; it may have no rows; columns have any shape
    uint64_t sequence;              // 0, 1, 2...: by part, then by key, unless there is a `top`
    uint64_t rows_read, bytes_read; // before filtering
};

// Reads one stored block, or under FINAL about as much. Different lanes may call it at once.
MUST_CHECK int scan_next(struct scan *scan, size_t lane, struct scan_result *out,
                         struct error *err);
