// When a refreshable view is due. Times are milliseconds of the wall clock, and periods are UTC's.
#pragma once

#include "base/error.h"
#include "sql/view.h"

struct schedule {
    bool after;
    struct period period, offset, spread;
    int64_t refresh_retries; // negative for no end
    uint64_t refresh_retry_initial_backoff_ms, refresh_retry_max_backoff_ms;
};

// Fails for an unknown setting.
MUST_CHECK int schedule_of(const struct refresh_clause *clause, struct schedule *out,
                           struct error *err);
// The first time for a refresh that lies after `done_ms`; for 0, which is never, it is 0.
uint64_t schedule_next_slot(const struct schedule *schedule, uint64_t done_ms);
// The slot, moved either way by up to half of RANDOMIZE FOR.
uint64_t schedule_scatter(const struct schedule *schedule, uint64_t slot_ms, uint64_t seed);
// The pause before a retry, which are numbered from 1.
uint64_t schedule_backoff_ms(const struct schedule *schedule, uint64_t retry);
