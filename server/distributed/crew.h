// Parallel replicas: the servers that share one scan, and which of them a range belongs to.
// Ranges are placed by rendezvous hashing: each goes to the member that scores highest for it. So
// a range stays with its server, and in its cache, whichever others come and go.
#pragma once
#include "server/context/query.h"

enum member_state { MEMBER_WORKING, MEMBER_SPARE, MEMBER_LOST };

struct member {
    const struct cluster_host *host;
    uint64_t hash;
    enum member_state state;
};

// It lives in the query's arena.
struct crew {
    const struct cluster *cluster;
    VECTOR(struct member) members;
    size_t working;
};

// At most `most` of the replicas of this server's shard in `cluster_for_parallel_replicas`: this
// server, and those that score highest for `table`.
MUST_CHECK int crew_choose(struct query *query, struct table_name table, uint64_t most,
                           struct crew *out, struct error *err);
// NULL if none is left.
struct member *crew_place(const struct crew *crew, uint64_t range_hash);
// Leaves it out from now on, in favour of a spare. If it `was_silent`, so do the next queries.
void crew_lose(struct crew *crew, struct member *member, bool was_silent);
