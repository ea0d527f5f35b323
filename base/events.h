// Counts of what the server has done, under ClickHouse's names. Each is kept for the whole server,
// and for the statement that the calling thread works for. Thread-safe. A count costs two atomic
// additions, so count blocks and requests, never rows.
#pragma once
#include <stdatomic.h>

#include "base/macros.h"

enum event_counter {
#define X(id, name, description) EVENT_##id,
#include "base/events.inc"
#undef X
    EVENT_COUNTER_COUNT
};

void count_event(enum event_counter event, uint64_t amount);
// Since the server started.
uint64_t event_total(enum event_counter event);
const char *event_name(enum event_counter event); // "SelectedRows"
const char *event_description(enum event_counter event);

// What threads do for one statement. Lanes on the compute pool inherit their caller's.
struct activity {
    const char *query_id; // which their log lines carry
    _Atomic uint64_t counts[EVENT_COUNTER_COUNT];
};

// The calling thread's, or NULL. Switching returns the previous one.
struct activity *activity_current(void);
struct activity *activity_switch(struct activity *activity);
void activity_restore(struct activity **previous);
// This thread works for `a` until the scope ends.
#define WORK_FOR(a)                                                                                \
    __attribute__((cleanup(activity_restore), unused)) struct activity *CONCAT(                    \
        former_, __LINE__) = activity_switch(a)
