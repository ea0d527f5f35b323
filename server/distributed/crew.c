#include "server/distributed/crew.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/mutex.h"

// A refused connection costs nothing, so only a host that made a query wait is avoided afterwards.
enum { SILENCE_MEMORY_MS = 10000, SILENCE_SLOTS = 64 };

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct silence { uint64_t hash, until_ms; } silences[SILENCE_SLOTS];

static bool was_lately_silent(uint64_t hash) {
    LOCK(&mutex);
    struct silence silence = silences[hash % SILENCE_SLOTS];
    return silence.hash == hash && clock_ms() < silence.until_ms;
}

static uint64_t score(const struct member *member, uint64_t subject) {
    const uint64_t both[] = {member->hash, subject};
    return hash_bytes(both, sizeof both);
}

static int by_preference(const void *a, const void *b, void *table_hash) {
    const struct member *left = a, *right = b;
    if (left->host->is_local != right->host->is_local) return left->host->is_local ? -1 : 1;
    return COMPARE(score(right, *(uint64_t *)table_hash), score(left, *(uint64_t *)table_hash));
}

static int find_shard(const struct cluster *cluster, const struct cluster_shard **out,
                      struct error *err) {
    EACH (shard, &cluster->shards)
        EACH (host, &shard->replicas)
            if (host->is_local || cluster->shards.count == 1) return *out = shard, 0;
    return FAIL(err, ERR_INCONSISTENT_CLUSTER_DEFINITION,
                "cluster_for_parallel_replicas names %s, in none of whose shards this server is",
                cluster->name);
}

int crew_choose(struct query *query, struct table_name table, uint64_t most, struct crew *out,
                struct error *err) {
    const struct cluster_shard *shard = NULL;
    *out = (struct crew){0};
    TRY(config_cluster(query->server->config, query->settings.cluster_for_parallel_replicas,
                       &out->cluster, err));
    TRY(find_shard(out->cluster, &shard, err));
    EACH (host, &shard->replicas) {
        uint64_t hash = hash_bytes(host->host, strlen(host->host)) + host->port;
        if (!was_lately_silent(hash))
            ARENA_PUSH(&query->arena, &out->members, {host, hash, MEMBER_SPARE});
    }
    uint64_t table_hash = hash_bytes(table.table, strlen(table.table));
    if (out->members.count)
        qsort_r(out->members.items, out->members.count, sizeof(struct member), by_preference,
                &table_hash);
    while (out->working < MIN(most, out->members.count))
        out->members.items[out->working++].state = MEMBER_WORKING;
    return 0;
}

struct member *crew_place(const struct crew *crew, uint64_t range_hash) {
    struct member *best = NULL;
    EACH (member, &crew->members)
        if (member->state == MEMBER_WORKING &&
            (!best || score(member, range_hash) > score(best, range_hash)))
            best = member;
    return best;
}

void crew_lose(struct crew *crew, struct member *member, bool was_silent) {
    if (member->state == MEMBER_LOST) return;
    member->state = MEMBER_LOST;
    if (was_silent) {
        LOCK(&mutex);
        silences[member->hash % SILENCE_SLOTS] =
            (struct silence){member->hash, clock_ms() + SILENCE_MEMORY_MS};
    }
    EACH (other, &crew->members) {
        if (other->state != MEMBER_SPARE) continue;
        other->state = MEMBER_WORKING;
        return;
    }
    crew->working--;
}
