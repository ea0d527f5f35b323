// system.query_log
#include "base/clock.h"
#include "compute/types/time_zone.h"
#include "server/context/statement.h"
#include "server/context/system_log.h"
#include "server/context/trace.h"
#include "sql/normalize.h"

static const char COLUMNS[] =
    "hostname String, type Enum8('QueryStart' = 1, 'QueryFinish' = 2, 'ExceptionBeforeStart' = 3, "
    "'ExceptionWhileProcessing' = 4), event_date Date, event_time DateTime, "
    "event_time_microseconds DateTime64(6), query_start_time DateTime, "
    "query_start_time_microseconds DateTime64(6), query_duration_ms UInt64, read_rows UInt64, "
    "read_bytes UInt64, written_rows UInt64, written_bytes UInt64, result_rows UInt64, "
    "result_bytes UInt64, memory_usage UInt64, current_database String, query String, "
    "normalized_query_hash UInt64, query_kind String, databases Array(String), tables "
    "Array(String), "
    "exception_code Int32, exception String, is_initial_query UInt8, user String, query_id String, "
    "initial_user String, initial_query_id String, interface UInt8, client_name String, "
    "http_user_agent String, log_comment String, Settings Map(LowCardinality(String), "
    "LowCardinality(String)), trace_id UUID, ProfileEvents Map(LowCardinality(String), UInt64)";

enum entry_type {
    QUERY_START = 1,
    QUERY_FINISH,
    EXCEPTION_BEFORE_START,
    EXCEPTION_WHILE_PROCESSING
};

struct entry {
    const struct query *query;
    enum entry_type type;
    const struct error *failure;
    uint64_t normalized_hash;
};

REGISTER(system_log, query_log) = {"query_log", COLUMNS};

// The distinct databases, or whole names, of the tables that the query used.
static void add_names(struct rows *rows, const struct name_list *tables, bool databases_only) {
    struct column *array = rows_cell(rows), *names = array->children[0];
    size_t first = names->rows;
    for (size_t i = 0; i < tables->count; i++) {
        struct slice name =
            SLICE(tables->items[i], strcspn(tables->items[i], databases_only ? "." : ""));
        size_t at = first;
        while (at < names->rows && !slice_equal(column_string(names, at), name)) at++;
        if (at == names->rows) column_push_string(names, name);
    }
    column_push_nested(array);
}

static void add_settings(struct rows *rows, const struct query_settings *settings) {
    struct column *map = rows_cell(rows), *entries = map->children[0];
    struct setting_list list = query_setting_list();
    for (size_t i = 0; i < list.count; i++) {
        if (!query_setting_is_changed(settings, i)) continue;
        column_push_string(entries->children[0], slice_of(list.items[i].name));
        setting_print(&list.items[i], settings, &entries->children[1]->data);
        column_end_row(entries->children[1]);
        column_push_nested(entries);
    }
    column_push_nested(map);
}

static void add_events(struct rows *rows, const struct activity *activity) {
    struct column *map = rows_cell(rows), *entries = map->children[0];
    for (enum event_counter event = 0; activity && event < EVENT_COUNTER_COUNT; event++) {
        if (!activity->counts[event]) continue;
        column_push_string(entries->children[0], slice_of(event_name(event)));
        column_push_uint(entries->children[1], activity->counts[event]);
        column_push_nested(entries);
    }
    column_push_nested(map);
}

static void add_entry(const void *context, struct rows *rows) {
    const struct entry *entry = context;
    const struct query *query = entry->query;
    const struct progress *progress = &query->progress;
    uint64_t elapsed_us = entry->type == QUERY_START ? 0 : (clock_ns() - query->started_ns) / 1000;
    uint64_t now_us = query->started_us + elapsed_us;
    rows_text(rows, query->functions.host_name);
    const uint64_t numbers[] = {entry->type,
                                time_zone_to_local(time_zone_server(), now_us / 1000000) / 86400,
                                now_us / 1000000,
                                now_us,
                                query->started_us / 1000000,
                                query->started_us,
                                elapsed_us / 1000,
                                progress->read_rows,
                                progress->read_bytes,
                                progress->written_rows,
                                progress->written_bytes,
                                progress->result_rows,
                                progress->result_bytes,
                                tracker_peak(query->tracker)};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
    rows_text(rows, query->database);
    rows_text(rows, query->text);
    rows_uint(rows, entry->normalized_hash);
    rows_text(rows, statement_kind_name(query->statement));
    add_names(rows, &query->tables, true);
    add_names(rows, &query->tables, false);
    rows_int(rows, entry->failure ? entry->failure->code : 0);
    rows_text(rows, entry->failure ? error_describe(entry->failure).text : "");
    rows_uint(rows, query->is_initial);
    rows_text(rows, query->user);
    rows_text(rows, query->id);
    rows_text(rows, query->initial_user);
    rows_text(rows, query->initial_id);
    rows_uint(rows, query->interface);
    rows_text(rows, query->interface == INTERFACE_HTTP ? "" : query->client_name);
    rows_text(rows, query->interface == INTERFACE_HTTP ? query->client_name : "");
    rows_text(rows, query->settings.log_comment);
    add_settings(rows, &query->settings);
    rows_uuid(rows, query->trace->id);
    add_events(rows, entry->type == QUERY_START ? NULL : &query->trace->activity);
}

static void observe(const struct query *query, enum query_event event,
                    const struct error *failure) {
    if (event == QUERY_STARTED) log_debug("Running for %s: %s", query->user, query->text);
    if (failure) log_debug("The query failed: %s", error_describe(failure).text);
    if (!query->settings.log_queries) return;
    enum entry_type type = event == QUERY_STARTED    ? QUERY_START
                           : event == QUERY_FINISHED ? QUERY_FINISH
                           : query->statement        ? EXCEPTION_WHILE_PROCESSING
                                                     : EXCEPTION_BEFORE_START;
    system_log_add(
        &system_log_query_log, add_entry,
        &(struct entry){query, type, failure, normalized_query_hash(slice_of(query->text))});
}

REGISTER(service, query_log) = {SERVICE_LOGS, .observe = observe};

static int read_log(UNUSED struct relation *relation, struct query *query,
                    const struct read_request *request, struct stream **out, struct error *err) {
    return system_log_read(&system_log_query_log, query, request, out, err);
}

static const struct relation_methods methods = {read_log, .applies_filter = true};
REGISTER(system_table, query_log) = {"query_log", COLUMNS, .methods = &methods};
