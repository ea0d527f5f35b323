// Which part of a plan the shards of its first table run.
#pragma once
#include "server/context/shard_plan.h"
#include "server/planner/plan.h"

enum shard_share {
    SHARE_STATES,  // up to the aggregates' states
    SHARE_OUTPUTS, // up to the outputs in order; this server merges and limits them
    SHARE_ALL,     // the whole SELECT; this server only passes their results on
};

// With `wants_states`, another server asks this one for states.
MUST_CHECK int plan_shard_share(const struct select_plan *plan, bool wants_states,
                                enum shard_share *out, struct error *err);
// fragment.c: the SQL for that. It sets `sent[input]` for each input that the SQL names. The table
// of a global step is called `global_table_name`, and its rows are the caller's to add.
MUST_CHECK int plan_for_shards(const struct select_plan *plan, enum shard_share share, bool *sent,
                               struct shard_plan *out, struct error *err);
const char *global_table_name(struct arena *arena, const struct select_plan *plan, size_t step);
// Whether a join may add rows that no row of the first table gave rise to.
bool plan_pads_first_table(const struct select_plan *plan);
