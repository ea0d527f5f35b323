// What a thread needs that brings rows from another system: queries of the server's own, and
// sleeps, all of which another thread can cut short. Thread-safe.
#pragma once
#include "base/mutex.h"
#include "server/context/query.h"

struct feeder {
    struct server *server;
    atomic_bool stopping;
    struct mutex mutex; // LOCK_LEAF; guards the rest
    struct condition woken;
    bool is_woken;
    VECTOR(struct query *) queries;
};

void feeder_init(struct feeder *feeder, struct server *server);
void feeder_cleanup(struct feeder *feeder);

// A trusted query without a time limit, for the caller to destroy. Its `now()` is fixed and its
// arena only grows, so each batch takes a new one.
struct query *feeder_query(struct feeder *feeder);

// Cancels its queries and ends its sleeps, now and from now on.
void feeder_stop(struct feeder *feeder);
// Ends the current sleep, or else the next.
void feeder_wake(struct feeder *feeder);
// For 0, until it is woken.
void feeder_sleep(struct feeder *feeder, uint64_t duration_ms);

// The pause before the next try, after a failure that followed a pause of `last_ms`.
static inline uint64_t feeder_backoff_ms(uint64_t last_ms) {
    return MIN(MAX(last_ms * 2, 100UL), 5000UL);
}
