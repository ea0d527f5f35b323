// system.errors: how often statements have failed with each code since the server started.
#include "base/clock.h"
#include "base/mutex.h"
#include "server/context/system_table.h"
#include "server/system/metrics.h"

struct tally {
    struct error_count total;
    uint32_t last_s;
    char *last_message, *last_query_id;
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static VECTOR(struct tally) tallies; // by code

// Another server may answer with any number.
static int known_code(int code) {
    return text_equal(error_name(code), error_name(ERR_UNKNOWN_EXCEPTION)) ? ERR_UNKNOWN_EXCEPTION
                                                                           : code;
}

static void observe(const struct query *query, enum query_event event,
                    const struct error *failure) {
    if (event != QUERY_FAILED) return;
    int code = known_code(failure->code);
    LOCK(&mutex);
    size_t at = VECTOR_SEEK(&tallies, tally, tally->total.code < code);
    if (at == tallies.count || tallies.items[at].total.code != code)
        VECTOR_INSERT(&tallies, at, {{code}});
    struct tally *tally = &tallies.items[at];
    mem_free(tally->last_message);
    mem_free(tally->last_query_id);
    *tally = (struct tally){{code, tally->total.count + 1},
                            wall_clock_s(),
                            mem_strdup(failure->message),
                            mem_strdup(query->id)};
}

static void forget(UNUSED struct server *server) {
    LOCK(&mutex);
    EACH (tally, &tallies) {
        mem_free(tally->last_message);
        mem_free(tally->last_query_id);
    }
    VECTOR_FREE(&tallies);
}

REGISTER(service, errors) = {SERVICE_ENGINES, .stop = forget, .observe = observe};

void error_counts_visit(void (*visit)(void *context, struct error_count count), void *context) {
    LOCK(&mutex);
    EACH (tally, &tallies) visit(context, tally->total);
}

static int fill(UNUSED struct query *query, UNUSED const struct read_request *request,
                struct rows *rows, UNUSED struct error *err) {
    LOCK(&mutex);
    EACH (tally, &tallies) {
        rows_text(rows, error_name(tally->total.code));
        rows_int(rows, tally->total.code);
        rows_uint(rows, tally->total.count);
        rows_uint(rows, tally->last_s);
        rows_text(rows, tally->last_message);
        rows_default(rows);
        rows_default(rows);
        rows_text(rows, tally->last_query_id);
    }
    return 0;
}

REGISTER(system_table, errors) = {
    "errors",
    "name String, code Int32, value UInt64, last_error_time DateTime, last_error_message String, "
    "last_error_trace Array(UInt64), remote UInt8, query_id String",
    fill};
