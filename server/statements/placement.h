// CHECK TABLE for a Distributed table. Rows on the wrong shard, or shards that are replicas of one
// another, give answers that are nearly right, so nothing else would reveal them.
#pragma once
#include "server/context/relation.h"

MUST_CHECK int check_placement(struct query *query, const struct check *check,
                               struct relation *table, struct error *err);
