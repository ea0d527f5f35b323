#include "server/distributed/connections.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/events.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/random.h"
#include "server/context/trace.h"
#include "server/distributed/incoming.h"

enum {
    MAX_IDLE_PER_HOST = 32,
    MAX_POOLS = 1024,
    FAILURE_MEMORY_MS = 60000,
    CHECK_INTERVAL_MS = 100,
    DOUBT_AFTER_MS = 1000,
    SHORT_TIMEOUT_MS = 5000, // it ends a wait about as soon as a greeting that is not answered
    MAX_DEPTH = 100
};

struct idle_list {
    struct remote *items[MAX_IDLE_PER_HOST];
    size_t count;
};

struct health {
    uint32_t failures;
    uint64_t failed_ms;
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map pools;   // of struct idle_list, by address and login
static struct map healths; // by address; only hosts that have failed

static void put_address(struct buffer *key, const struct cluster_host *host) {
    buffer_put_string(key, slice_of(host->host));
    buffer_put_u32(key, host->port);
}

static void put_login(struct buffer *key, const struct cluster *cluster,
                      const struct cluster_host *host) {
    const char *parts[] = {host->user,
                           host->password,
                           host->default_database,
                           cluster->secret,
                           *cluster->secret ? cluster->name : "",
                           host->secure ? "TLS" : ""};
    put_address(key, host);
    for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_put_string(key, slice_of(parts[i]));
}

static struct remote *take_idle(struct slice key) {
    LOCK(&mutex);
    struct idle_list *idle = map_get(&pools, key);
    if (!idle) return NULL;
    struct remote *remote = idle->items[--idle->count];
    if (!idle->count) mem_free(map_remove(&pools, key));
    return remote;
}

static int dial(const struct cluster *cluster, const struct cluster_host *host,
                const struct query_settings *settings, struct remote **out, struct error *err) {
    struct remote_options options = remote_options_of(cluster, host);
    options.connect_timeout_ms = settings->connect_timeout_with_failover_ms;
    TRACK(tracker_root()); // it outlives the query
    return remote_connect(&options, out, err);
}

struct remote_options remote_options_of(const struct cluster *cluster,
                                        const struct cluster_host *host) {
    return (struct remote_options){host->host,
                                   host->port,
                                   host->user,
                                   host->password,
                                   host->default_database,
                                   cluster->name,
                                   cluster->secret,
                                   .secure = host->secure};
}

int connection_take(const struct cluster *cluster, const struct cluster_host *host,
                    const struct query_settings *settings, struct remote **out, struct error *err) {
    AUTO(buffer) key = {0};
    put_login(&key, cluster, host);
    count_event(EVENT_DISTRIBUTED_CONNECTION_TRIES, 1);
    // An idle connection that has something to read has been closed.
    while ((*out = take_idle(buffer_slice(&key))) && socket_readable((*out)->channel.socket, 0))
        remote_destroy(*out);
    if (*out)
        (*out)->is_in_doubt = true;
    else
        TRY(dial(cluster, host, settings, out, err));
    (*out)->channel.socket->receive_timeout_ms = seconds_to_timeout_ms(settings->receive_timeout);
    (*out)->channel.socket->send_timeout_ms = seconds_to_timeout_ms(settings->send_timeout);
    return 0;
}

static bool keep_idle(struct slice key, struct remote *remote) {
    LOCK(&mutex);
    struct idle_list *idle = map_get(&pools, key);
    if (!idle && pools.count < MAX_POOLS) map_put(&pools, key, idle = NEW(idle_list));
    if (!idle || idle->count == MAX_IDLE_PER_HOST) return false;
    idle->items[idle->count++] = remote;
    return true;
}

void connection_return(const struct cluster *cluster, const struct cluster_host *host,
                       struct remote *remote) {
    if (!remote) return;
    AUTO(buffer) key = {0};
    put_login(&key, cluster, host);
    output_cleanup(&remote->channel.socket->output); // it may have grown to a whole block
    if (!remote->is_idle || !keep_idle(buffer_slice(&key), remote)) remote_destroy(remote);
}

int connection_check(const struct cluster *cluster, const struct cluster_host *host,
                     const struct query_settings *settings, struct remote *remote,
                     uint64_t silent_ms, struct error *err) {
    uint64_t limit_ms = seconds_to_timeout_ms(settings->receive_timeout);
    if (silent_ms >= limit_ms)
        return FAIL(err, ERR_SOCKET_TIMEOUT, "It has been silent for %zu ms", (size_t)limit_ms);
    if (!remote->is_in_doubt || silent_ms < DOUBT_AFTER_MS || limit_ms < SHORT_TIMEOUT_MS) return 0;
    remote->is_in_doubt = false;
    AUTO(remote) *probe = NULL;
    // Even a refusal is a sign of life.
    return dial(cluster, host, settings, &probe, err) == ERR_SOCKET_TIMEOUT ? ERR_SOCKET_TIMEOUT
                                                                            : 0;
}

int connection_await(const struct cluster *cluster, const struct cluster_host *host,
                     const struct query_settings *settings, struct remote *remote,
                     const struct server *server, struct query *query, struct error *err) {
    for (uint64_t since_ms = clock_ms();
         !socket_readable(remote->channel.socket, CHECK_INTERVAL_MS);) {
        if (query) TRY(query_check(query, err));
        if (server->stopping) return FAIL(err, ERR_ABORTED, "The server is stopping");
        TRY(connection_check(cluster, host, settings, remote, clock_ms() - since_ms, err));
    }
    return 0;
}

void host_note(const struct cluster_host *host, bool failed) {
    AUTO(buffer) key = {0};
    put_address(&key, host);
    LOCK(&mutex);
    struct health *health = map_get(&healths, buffer_slice(&key));
    if (!failed) return mem_free(map_remove(&healths, buffer_slice(&key)));
    count_event(EVENT_DISTRIBUTED_CONNECTION_FAIL_TRY, 1);
    if (!health && healths.count < MAX_POOLS)
        map_put(&healths, buffer_slice(&key), health = NEW(health));
    if (health) *health = (struct health){health->failures + 1, clock_ms()};
}

uint32_t host_failures(const struct cluster_host *host) {
    AUTO(buffer) key = {0};
    put_address(&key, host);
    LOCK(&mutex);
    const struct health *health = map_get(&healths, buffer_slice(&key));
    return health && clock_ms() < health->failed_ms + FAILURE_MEMORY_MS ? health->failures : 0;
}

bool is_replica_failure(int code) {
    switch (code) {
    case ERR_NETWORK_ERROR:
    case ERR_SOCKET_TIMEOUT:
    case ERR_DNS_ERROR:
    case ERR_UNKNOWN_TABLE:
    case ERR_UNKNOWN_DATABASE:
    case ERR_TABLE_IS_DROPPED:
    case ERR_TABLE_IS_READ_ONLY:
    case ERR_NO_ZOOKEEPER:
    case ERR_QUERY_WAS_CANCELLED: // it is stopping
    case ERR_TOO_MANY_SIMULTANEOUS_QUERIES: return true;
    default: return false;
    }
}

struct candidate {
    const struct cluster_host *host;
    uint64_t ranks[4]; // the lowest first
};

static int compare_candidates(const void *a, const void *b) {
    const uint64_t *left = ((const struct candidate *)a)->ranks,
                   *right = ((const struct candidate *)b)->ranks;
    for (size_t i = 0; i < 4; i++)
        if (left[i] != right[i]) return COMPARE(left[i], right[i]);
    return 0;
}

static uint64_t balancing_rank(const char *mode, size_t index, size_t count, uint64_t turn,
                               const char *own_name, const char *name) {
    if (text_equal(mode, "in_order")) return index;
    if (text_equal(mode, "round_robin")) return (index + turn) % count;
    if (text_equal(mode, "nearest_hostname")) return text_distance(own_name, name);
    return text_equal(mode, "first_or_random") && index == 0 ? 0 : random_u64() | 1;
}

struct replica_order replicas_in_order(const struct server *server,
                                       const struct cluster_shard *shard,
                                       const struct query_settings *settings, struct arena *arena) {
    static _Atomic uint64_t turns[64]; // by shard
    size_t count = shard->replicas.count;
    uint64_t turn = turns[shard->number % COUNT_OF(turns)]++;
    struct candidate *candidates = ARENA_ARRAY(arena, struct candidate, count);
    for (size_t i = 0; i < count; i++) {
        const struct cluster_host *host = &shard->replicas.items[i];
        candidates[i] = (struct candidate){host,
                                           {!(host->is_local && settings->prefer_localhost_replica),
                                            host_failures(host), host->priority,
                                            balancing_rank(settings->load_balancing, i, count, turn,
                                                           server->config->host_name, host->host)}};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    struct replica_order order = {0};
    for (size_t i = 0; i < count; i++) ARENA_PUSH(arena, &order, candidates[i].host);
    return order;
}

static struct wire_settings settings_to_forward(const struct query_settings *settings,
                                                struct arena *arena) {
    // These concern the statement as its user wrote it.
    static const char *const own[] = {"readonly", "allow_ddl", "enable_positional_arguments",
                                      "max_query_size", "insert_deduplication_token"};
    struct setting_list list = query_setting_list();
    struct wire_settings out = {0};
    for (size_t i = 0; i < list.count; i++) {
        bool travels = query_setting_is_changed(settings, i);
        for (size_t j = 0; travels && j < COUNT_OF(own); j++)
            travels = !text_equal(list.items[i].name, own[j]);
        if (!travels) continue;
        AUTO(buffer) value = {0};
        setting_print(&list.items[i], settings, &value);
        ARENA_PUSH(arena, &out,
                   {list.items[i].name, slice_of(arena_text(arena, buffer_slice(&value)))});
    }
    return out;
}

int packet_for_shards(const struct query *query, struct arena *arena, struct query_packet *out,
                      struct error *err) {
    uint64_t max_depth = query->settings.max_distributed_depth;
    if (query->distributed_depth >= (max_depth ? max_depth : MAX_DEPTH))
        return FAIL_HINT(
            err, ERR_TOO_LARGE_DISTRIBUTED_DEPTH,
            "Check that no Distributed table leads back to itself, or raise max_distributed_depth.",
            "The query has passed through %u Distributed tables", query->distributed_depth);
    *out = (struct query_packet){.from_server = true,
                                 .initial_user = query->user,
                                 .initial_id = query->initial_id,
                                 .client_name = "ramet server",
                                 .depth = query->distributed_depth + 1,
                                 .settings = settings_to_forward(&query->settings, arena),
                                 .stage = STAGE_COMPLETE,
                                 .trace_id = query->trace->id,
                                 .parent_span_id = query->trace->span_id};
    if (*query->roles) ARENA_PUSH(arena, &out->settings, {ROLES_SETTING, slice_of(query->roles)});
    return 0;
}

static void close_pools(UNUSED struct server *server) {
    MAP_EACH (entry, &pools) {
        struct idle_list *idle = entry->value;
        while (idle->count) remote_destroy(idle->items[--idle->count]);
        mem_free(idle);
    }
    map_cleanup(&pools);
}

REGISTER(service, connections) = {SERVICE_ENGINES, .stop = close_pools};
