#include "base/events.h"

static const struct {
    const char *name, *description;
} events[] = {
#define X(id, name, description) {name, description},
#include "base/events.inc"
#undef X
};

static _Atomic uint64_t totals[EVENT_COUNTER_COUNT];
static _Thread_local struct activity *current;

void count_event(enum event_counter event, uint64_t amount) {
    atomic_fetch_add_explicit(&totals[event], amount, memory_order_relaxed);
    if (current) atomic_fetch_add_explicit(&current->counts[event], amount, memory_order_relaxed);
}

uint64_t event_total(enum event_counter event) { return totals[event]; }
const char *event_name(enum event_counter event) { return events[event].name; }
const char *event_description(enum event_counter event) { return events[event].description; }

struct activity *activity_current(void) {
    return current;
}

struct activity *activity_switch(struct activity *activity) {
    SWAP(activity, current);
    return activity;
}

void activity_restore(struct activity **previous) { current = *previous; }
