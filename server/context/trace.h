// A statement's place in a trace: the tree of spans that one request of a client leaves on all the
// servers that work on it.
#pragma once
#include "base/events.h"
#include "server/context/query.h"

struct trace {
    struct activity activity;
    struct uuid id;
    uint64_t span_id;        // the statement's own
    uint64_t parent_span_id; // or 0
    bool is_given;           // by the caller; otherwise `id` follows the initial query's id
};

// For a query that has just been given a random id, which becomes the trace's too.
struct trace *trace_create(struct query *query, struct uuid id);
// Gives the query the id that its client has chosen. A UUID names the trace too, unless that is
// given.
void trace_rename_query(struct query *query, const char *id);
// Makes the statement a child of another's span. A nil `id` changes nothing.
void trace_join(struct trace *trace, struct uuid id, uint64_t parent_span_id);

// The W3C's `traceparent`: "00-TRACE-SPAN-01".
struct traceparent {
    char text[56];
};
struct traceparent traceparent_format(struct uuid id, uint64_t span_id);
// False for malformed text, which the standard says to ignore.
bool traceparent_parse(struct slice text, struct uuid *id, uint64_t *span_id);

enum span_kind { SPAN_INTERNAL, SPAN_SERVER, SPAN_CLIENT };

struct span_attribute {
    const char *name, *value;
};

struct span {
    const char *operation;
    enum span_kind kind;
    uint64_t id, started_ns;
};

// A step of the statement that begins now.
struct span span_begin(const char *operation, enum span_kind kind);
// Writes it to system.opentelemetry_span_log, under the statement's own span. `attributes` end with
// a zeroed one. They and `failure` may be NULL. Any thread.
void span_end(const struct query *query, const struct span *span,
              const struct span_attribute *attributes, const struct error *failure);
