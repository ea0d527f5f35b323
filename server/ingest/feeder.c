#include "server/ingest/feeder.h"

#include "base/clock.h"

struct lease {
    struct feeder *feeder;
    struct query *query;
    struct session session;
};

void feeder_init(struct feeder *feeder, struct server *server) {
    *feeder = (struct feeder){server, .mutex = MUTEX_INIT(LOCK_LEAF)};
}

void feeder_cleanup(struct feeder *feeder) { VECTOR_FREE(&feeder->queries); }

static void end_lease(void *argument) {
    AUTO_FREE struct lease *lease = argument;
    struct feeder *feeder = lease->feeder;
    session_cleanup(&lease->session);
    LOCK(&feeder->mutex);
    for (size_t i = feeder->queries.count; i-- > 0;)
        if (feeder->queries.items[i] == lease->query) VECTOR_REMOVE(&feeder->queries, i);
}

struct query *feeder_query(struct feeder *feeder) {
    struct lease *lease = NEW(lease);
    session_init_trusted(&lease->session, feeder->server);
    lease->session.settings.max_execution_time = 0;
    lease->feeder = feeder;
    struct query *query = lease->query = query_create(feeder->server, &lease->session, NULL);
    arena_defer(&query->arena, end_lease, lease);
    LOCK(&feeder->mutex);
    query->cancelled = feeder->stopping;
    VECTOR_PUSH(&feeder->queries, query);
    return query;
}

void feeder_stop(struct feeder *feeder) {
    LOCK(&feeder->mutex);
    feeder->stopping = true;
    EACH (query, &feeder->queries) (*query)->cancelled = true;
    condition_broadcast(&feeder->woken);
}

void feeder_wake(struct feeder *feeder) {
    LOCK(&feeder->mutex);
    feeder->is_woken = true;
    condition_broadcast(&feeder->woken);
}

void feeder_sleep(struct feeder *feeder, uint64_t duration_ms) {
    uint64_t deadline_ms = clock_ms() + duration_ms;
    LOCK(&feeder->mutex);
    while (!feeder->stopping && !feeder->is_woken) {
        if (!duration_ms)
            condition_wait(&feeder->woken, &feeder->mutex);
        else if (!condition_wait_until(&feeder->woken, &feeder->mutex, deadline_ms))
            break;
    }
    feeder->is_woken = false;
}
