// Parallel replicas: one snapshot of a table, cut into ranges of blocks that any server with the
// same parts can read. A part is the same if it has the same name and the same bytes, so a replica
// that lags or has merged ahead can only decline a range, and never read other rows for it.
#pragma once
#include "server/context/relation.h"
#include "server/wire/query_packet.h"
#include "storage/part/part.h"

struct range {
    uint32_t part, first_block, block_count; // `part` is its place in the snapshot
    uint64_t hash;                           // equal on all replicas, and in later queries
};

struct range_list {
    struct range *items;
    size_t count, capacity;
};

// It lives in the query's arena.
struct snapshot {
    struct table_name name;
    const struct relation *table;
    struct part_list parts;
    struct range_list ranges; // those that the filter does not rule out
    uint64_t rows;            // in those
};

// `filter` is over the table's stored and virtual columns, or NULL.
MUST_CHECK int snapshot_take(struct query *query, struct table_name name,
                             const struct relation *table, const struct expr *filter,
                             struct snapshot **out, struct error *err);
// Makes the table's name mean just these ranges in `part`, a part of the snapshot's query.
void snapshot_confine(const struct snapshot *snapshot, const struct range_list *ranges,
                      struct query *part);
// The settings that do the same on another server. One that does not know them refuses the query.
struct wire_settings snapshot_describe(const struct snapshot *snapshot,
                                       const struct range_list *ranges, struct arena *arena);

#define RANGES_SETTING "ramet_ranges"
// The name of the block, before an answer, with the places of the parts that the server lacks.
#define DECLINED_BLOCK "_declined_parts"
const struct header *declined_header(struct arena *arena);
// The other server's side: confines the query to the ranges in `settings`, if there are any. If it
// lacks some of their parts, it sets `*declined`.
MUST_CHECK int ranges_accept(struct query *query, const struct wire_settings *settings,
                             struct block **declined, struct error *err);
