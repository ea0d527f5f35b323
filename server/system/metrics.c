#include "server/system/metrics.h"

#include <stdlib.h>

#include "server/context/system_table.h"

DECLARE_REGISTRY(metric_source);

void metric_current(struct metrics *metrics, const char *name, uint64_t value,
                    const char *description) {
    ARENA_PUSH(&metrics->query->arena, &metrics->all,
               {METRIC_CURRENT, name, (double)value, description});
}

void metric_asynchronous(struct metrics *metrics, const char *name, double value,
                         const char *description) {
    ARENA_PUSH(&metrics->query->arena, &metrics->all,
               {METRIC_ASYNCHRONOUS, name, value, description});
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct metric *)a)->name, ((const struct metric *)b)->name);
}

struct metrics metrics_measure(struct query *query) {
    struct metrics metrics = {query};
    for (size_t i = 0; i < REGISTRY_COUNT(metric_source); i++)
        REGISTRY_AT(metric_source, i)->measure(&metrics);
    if (metrics.all.count)
        qsort(metrics.all.items, metrics.all.count, sizeof *metrics.all.items, compare_names);
    return metrics;
}

static void add_family(struct query *query, enum metric_family family, struct rows *rows) {
    struct metrics metrics = metrics_measure(query);
    EACH (metric, &metrics.all) {
        if (metric->family != family) continue;
        rows_text(rows, metric->name);
        if (family == METRIC_CURRENT)
            rows_int(rows, (int64_t)metric->value);
        else
            rows_float(rows, metric->value);
        rows_text(rows, metric->description);
        rows_text(rows, metric->name);
    }
}

static int fill_current(struct query *query, UNUSED const struct read_request *request,
                        struct rows *rows, UNUSED struct error *err) {
    return add_family(query, METRIC_CURRENT, rows), 0;
}

static int fill_asynchronous(struct query *query, UNUSED const struct read_request *request,
                             struct rows *rows, UNUSED struct error *err) {
    return add_family(query, METRIC_ASYNCHRONOUS, rows), 0;
}

REGISTER(system_table, metrics) = {
    "metrics", "metric String, value Int64, description String, name String", fill_current};
REGISTER(system_table, asynchronous_metrics) = {
    "asynchronous_metrics", "metric String, value Float64, description String, name String",
    fill_asynchronous};
