// The system tables that describe the server itself.
#include <math.h>

#include "base/clock.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"

static int fill_macros(struct query *query, UNUSED const struct read_request *request,
                       struct rows *rows, UNUSED struct error *err) {
    const struct config *config = query->server->config;
    for (size_t i = 0; i < config->macros.count; i++) {
        rows_text(rows, config->macros.items[i].name);
        rows_text(rows, config->macros.items[i].value);
    }
    return 0;
}

REGISTER(system_table, macros) = {"macros", "macro String, substitution String", fill_macros};

static void add_bound(struct rows *rows, double bound) {
    AUTO_FREE char *text = isfinite(bound) ? mem_printf("%.17g", bound) : NULL;
    rows_text(rows, text);
}

static int fill_settings(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, UNUSED struct error *err) {
    struct setting_list list = query_setting_list(), inert = query_inert_settings();
    for (size_t i = 0; i < list.count + inert.count; i++) {
        const struct setting *setting =
            i < list.count ? &list.items[i] : &inert.items[i - list.count];
        AUTO(buffer) value = {0};
        setting_print(setting, &query->settings, &value);
        rows_text(rows, setting->name);
        rows_slice(rows, buffer_slice(&value));
        rows_uint(rows, i < list.count && query_setting_is_changed(&query->settings, i));
        rows_text(rows, setting->description);
        add_bound(rows, query_setting_constraint(&query->settings, setting).min);
        add_bound(rows, query_setting_constraint(&query->settings, setting).max);
        rows_uint(rows, query_setting_is_locked(&query->settings, setting));
        rows_text(rows, setting_type_name(setting));
        rows_text(rows, setting->default_value);
        rows_default(rows);
        rows_default(rows);
    }
    return 0;
}

REGISTER(system_table, settings) = {
    "settings",
    "name String, value String, changed UInt8, description String, min Nullable(String), "
    "max Nullable(String), readonly UInt8, type String, default String, alias_for String, "
    "is_obsolete UInt8",
    fill_settings, .open_to_all = true};

static int fill_warnings(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, UNUSED struct error *err) {
    struct name_list warnings = {0};
    for (size_t i = 0; i < REGISTRY_COUNT(service); i++)
        if (REGISTRY_AT(service, i)->warn)
            REGISTRY_AT(service, i)->warn(query->server, &query->arena, &warnings);
    for (size_t i = 0; i < warnings.count; i++) rows_text(rows, warnings.items[i]);
    return 0;
}

REGISTER(system_table, warnings) = {"warnings", "message String", fill_warnings};

struct process_list {
    struct rows *rows;
    const char *only_user; // or NULL
};

static void add_process(void *context, struct query *query) {
    const struct process_list *list = context;
    struct rows *rows = list->rows;
    if (list->only_user && !text_equal(list->only_user, query->user)) return;
    const struct progress *progress = &query->progress;
    rows_uint(rows, query->is_initial);
    rows_text(rows, query->user);
    rows_text(rows, query->id);
    rows_text(rows, query->address);
    rows_uint(rows, query->port);
    rows_text(rows, query->initial_user);
    rows_text(rows, query->initial_id);
    rows_uint(rows, query->interface);
    rows_text(rows, query->interface == INTERFACE_HTTP ? "" : query->client_name);
    rows_text(rows, query->interface == INTERFACE_HTTP ? query->client_name : "");
    rows_uint(rows, query->distributed_depth);
    rows_float(rows, (double)(clock_ns() - query->started_ns) / 1e9);
    rows_uint(rows, query->cancelled);
    rows_uint(rows, progress->read_rows);
    rows_uint(rows, progress->read_bytes);
    rows_uint(rows, progress->total_rows);
    rows_uint(rows, progress->written_rows);
    rows_uint(rows, progress->written_bytes);
    rows_uint(rows, tracker_used(query->tracker));
    rows_uint(rows, tracker_peak(query->tracker));
    rows_text(rows, query->text);
    rows_text(rows, statement_kind_name(query->statement));
    rows_text(rows, query->database);
}

static int fill_processes(struct query *query, UNUSED const struct read_request *request,
                          struct rows *rows, UNUSED struct error *err) {
    bool sees_all =
        query_holds(query, PRIVILEGE_KILL_QUERY, EVERYTHING, NULL) ||
        query_holds(query, PRIVILEGE_SELECT, (struct table_name){"system", "processes"}, NULL);
    running_queries_visit(add_process, &(struct process_list){rows, sees_all ? NULL : query->user});
    return 0;
}

REGISTER(system_table, processes) = {
    "processes",
    "is_initial_query UInt8, user String, query_id String, address String, port UInt16, "
    "initial_user String, "
    "initial_query_id String, interface UInt8, client_name String, http_user_agent String, "
    "distributed_depth UInt64, elapsed Float64, is_cancelled UInt8, read_rows UInt64, "
    "read_bytes UInt64, total_rows_approx UInt64, written_rows UInt64, written_bytes UInt64, "
    "memory_usage Int64, peak_memory_usage Int64, query String, query_kind String, "
    "current_database String",
    fill_processes, .open_to_all = true};
