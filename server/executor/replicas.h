// Parallel replicas: which plans have their first table's replicas run them, as shards would.
#pragma once
#include "server/planner/plan.h"

// Replaces `*plan` with such a copy if the settings ask for it, and if the result stays the same.
MUST_CHECK int plan_share_scan(const struct select_plan **plan, struct error *err);

// Sets `*out` to a relation with `read_shards` over a snapshot of the MergeTree table, unless too
// little passes `filter`, or too few replicas are there, for that to be of use.
typedef int table_sharer_fn(struct query *query, struct table_name name, struct relation *table,
                            const struct expr *filter, struct relation **out, struct error *err);
// A later layer hands in its implementation at start.
void set_table_sharer(table_sharer_fn *share);
