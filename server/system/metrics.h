// The gauges of system.metrics and system.asynchronous_metrics, under ClickHouse's names. They are
// measured when they are asked for, so an idle server does nothing for them.
//     REGISTER(metric_source, name) = {measure};
#pragma once
#include "server/context/query.h"

enum metric_family { METRIC_CURRENT, METRIC_ASYNCHRONOUS };

struct metric {
    enum metric_family family;
    const char *name;
    double value;
    const char *description;
};

struct metrics {
    struct query *query; // whose arena they live in
    VECTOR(struct metric) all;
};

struct metric_source {
    void (*measure)(struct metrics *metrics);
};

void metric_current(struct metrics *metrics, const char *name, uint64_t value,
                    const char *description);
void metric_asynchronous(struct metrics *metrics, const char *name, double value,
                         const char *description);
// By name.
struct metrics metrics_measure(struct query *query);

// errors.c
struct error_count {
    int code;
    uint64_t count;
};
// Calls `visit` for each code with which a statement has failed, under a lock of rank LOCK_LEAF.
void error_counts_visit(void (*visit)(void *context, struct error_count count), void *context);
