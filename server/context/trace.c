#include "server/context/trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/hash.h"

enum { TRACE_AT = 3, SPAN_AT = 36, FLAGS_AT = 53, TRACEPARENT_SIZE = 55 };

// Unique rather than secret, so it need not cost a system call.
static uint64_t new_span_id(uint64_t now_ns) {
    static _Atomic uint64_t count;
    return (hash_mix(now_ns) ^ hash_mix(++count + (uintptr_t)&count)) | 1;
}

struct trace *trace_create(struct query *query, struct uuid id) {
    struct trace *trace = ARENA_NEW(&query->arena, trace);
    trace->activity.query_id = query->id;
    trace->id = id;
    trace->span_id = new_span_id(id.low);
    return trace;
}

void trace_rename_query(struct query *query, const char *id) {
    struct uuid uuid;
    query->id = query->trace->activity.query_id = id;
    if (!query->trace->is_given && uuid_parse(slice_of(id), &uuid) && !uuid_is_nil(uuid))
        query->trace->id = uuid;
}

void trace_join(struct trace *trace, struct uuid id, uint64_t parent_span_id) {
    if (uuid_is_nil(id)) return;
    trace->id = id;
    trace->parent_span_id = parent_span_id;
    trace->is_given = true;
}

struct traceparent traceparent_format(struct uuid id, uint64_t span_id) {
    struct traceparent out;
    snprintf(out.text, sizeof out.text, "00-%016" PRIx64 "%016" PRIx64 "-%016" PRIx64 "-01",
             id.high, id.low, span_id);
    return out;
}

static bool parse_hex(const char *digits, size_t count, uint64_t *out) {
    *out = 0;
    for (size_t i = 0; i < count; i++) {
        int digit = hex_digit_value(digits[i]);
        if (digit < 0) return false;
        *out = *out << 4 | (unsigned)digit;
    }
    return true;
}

bool traceparent_parse(struct slice text, struct uuid *id, uint64_t *span_id) {
    const char *at = text.data;
    uint64_t version = 0, flags = 0;
    if (text.size < TRACEPARENT_SIZE || !parse_hex(at, 2, &version) || version == 0xff)
        return false;
    // A later version may add fields.
    if (text.size > TRACEPARENT_SIZE && (!version || at[TRACEPARENT_SIZE] != '-')) return false;
    return at[TRACE_AT - 1] == '-' && at[SPAN_AT - 1] == '-' && at[FLAGS_AT - 1] == '-' &&
           uuid_parse(SLICE(at + TRACE_AT, 32), id) && !uuid_is_nil(*id) &&
           parse_hex(at + SPAN_AT, 16, span_id) && parse_hex(at + FLAGS_AT, 2, &flags);
}

struct span span_begin(const char *operation, enum span_kind kind) {
    uint64_t now_ns = clock_ns();
    return (struct span){operation, kind, new_span_id(now_ns), now_ns};
}
