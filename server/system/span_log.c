// system.opentelemetry_span_log: a span for each statement, and for some of its steps.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "compute/types/time_zone.h"
#include "server/context/system_log.h"
#include "server/context/trace.h"

static const char COLUMNS[] =
    "hostname LowCardinality(String), trace_id UUID, span_id UInt64, parent_span_id UInt64, "
    "operation_name LowCardinality(String), "
    "kind Enum8('INTERNAL' = 0, 'SERVER' = 1, 'CLIENT' = 2, 'PRODUCER' = 3, 'CONSUMER' = 4), "
    "start_time_us UInt64, finish_time_us UInt64, finish_date Date, "
    "status_code Enum8('UNSET' = 0, 'OK' = 1, 'ERROR' = 2), status_message String, "
    "attribute Map(LowCardinality(String), String)";

enum { STATUS_OK = 1, STATUS_ERROR, MAX_STATEMENT_SIZE = 2000 };

REGISTER(system_log, span_log) = {"opentelemetry_span_log", COLUMNS};

struct entry {
    const struct query *query;
    const struct span *span;
    const struct span_attribute *attributes;
    const struct error *failure;
};

static void add_attribute(struct column *pairs, const char *name, const char *value) {
    column_push_string(pairs->children[0], slice_of(name));
    column_push_string(pairs->children[1], SLICE(value, strnlen(value, MAX_STATEMENT_SIZE)));
    column_push_nested(pairs);
}

static void add_entry(const void *context, struct rows *rows) {
    const struct entry *entry = context;
    const struct query *query = entry->query;
    const struct trace *trace = query->trace;
    uint64_t finished_us = query->started_us + (clock_ns() - query->started_ns) / 1000;
    rows_text(rows, query->functions.host_name);
    rows_uuid(rows, trace->id);
    rows_uint(rows, entry->span->id);
    rows_uint(rows, entry->span->id == trace->span_id ? trace->parent_span_id : trace->span_id);
    rows_text(rows, entry->span->operation);
    rows_uint(rows, entry->span->kind);
    rows_uint(rows, query->started_us + (entry->span->started_ns - query->started_ns) / 1000);
    rows_uint(rows, finished_us);
    rows_int(rows, time_zone_to_local(time_zone_server(), finished_us / 1000000) / 86400);
    rows_uint(rows, entry->failure ? STATUS_ERROR : STATUS_OK);
    rows_text(rows, entry->failure ? entry->failure->message : "");
    struct column *map = rows_cell(rows);
    add_attribute(map->children[0], "clickhouse.query_id", query->id);
    for (const struct span_attribute *each = entry->attributes; each && each->name; each++)
        add_attribute(map->children[0], each->name, each->value);
    column_push_nested(map);
}

// A client that sends a trace gets its spans, whatever `log_queries` says.
static bool is_traced(const struct query *query) {
    return query->settings.log_queries || (query->is_initial && query->trace->is_given);
}

void span_end(const struct query *query, const struct span *span,
              const struct span_attribute *attributes, const struct error *failure) {
    if (is_traced(query))
        system_log_add(&system_log_span_log, add_entry,
                       &(struct entry){query, span, attributes, failure});
}

static void observe(const struct query *query, enum query_event event,
                    const struct error *failure) {
    if (event == QUERY_STARTED || !is_traced(query)) return;
    char read[24], written[24];
    snprintf(read, sizeof read, "%" PRIu64, query->progress.read_rows);
    snprintf(written, sizeof written, "%" PRIu64, query->progress.written_rows);
    const struct span_attribute attributes[] = {{"db.statement", query->text},
                                                {"clickhouse.user", query->user},
                                                {"clickhouse.read_rows", read},
                                                {"clickhouse.written_rows", written},
                                                {0}};
    struct span span = {"query",
                        query->interface == INTERFACE_INTERNAL ? SPAN_INTERNAL : SPAN_SERVER,
                        query->trace->span_id, query->started_ns};
    span_end(query, &span, attributes, failure);
}

REGISTER(service, span_log) = {SERVICE_LOGS, .observe = observe};

static int read_log(UNUSED struct relation *relation, struct query *query,
                    const struct read_request *request, struct stream **out, struct error *err) {
    return system_log_read(&system_log_span_log, query, request, out, err);
}

static const struct relation_methods methods = {read_log, .applies_filter = true};
REGISTER(system_table, span_log) = {"opentelemetry_span_log", COLUMNS, .methods = &methods};
