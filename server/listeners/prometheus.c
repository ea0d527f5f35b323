// /metrics, in Prometheus's text format. It needs a login that may read the same system tables,
// unless <prometheus> has opened it: on a <port> of its own, or without one on the HTTP ports.
#include <ctype.h>

#include "base/events.h"
#include "server/context/permissions.h"
#include "server/listeners/http_guard.h"
#include "server/listeners/http_options.h"
#include "server/listeners/http_pages.h"
#include "server/system/metrics.h"

enum { RECEIVE_TIMEOUT_MS = 30000, KEEP_ALIVE_S = 120 };

struct family {
    const char *prefix, *plain_prefix;
    bool is_counter;
};

static const struct family EVENTS = {"ClickHouseProfileEvents_", "ramet_events_", true},
                           ERRORS = {"ClickHouseErrorMetric_", "ramet_errors_", true},
                           GAUGES[] = {
                               [METRIC_CURRENT] = {"ClickHouseMetrics_", "ramet_current_"},
                               [METRIC_ASYNCHRONOUS] = {"ClickHouseAsyncMetrics_", "ramet_"},
};

struct exposition {
    struct buffer text;
    bool is_plain; // names=prometheus: by Prometheus's conventions, which ClickHouse's names break
};

static void exposition_cleanup(struct exposition *self) { buffer_cleanup(&self->text); }

// Replaces a final unit by seconds, and returns how many of it make one.
static double to_seconds(struct buffer *name) {
    static const struct {
        const char *ending;
        double per_second;
    } units[] = {{"milliseconds", 1e3}, {"microseconds", 1e6}, {"nanoseconds", 1e9}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t size = strlen(units[i].ending);
        if (name->size < size ||
            !text_equal(buffer_text(name) + name->size - size, units[i].ending))
            continue;
        name->size -= size;
        buffer_puts(name, "seconds");
        return units[i].per_second;
    }
    return 1;
}

static void put_name(struct buffer *out, const char *name, bool in_snake_case) {
    for (const unsigned char *start = (const void *)name, *at = start; *at; at++) {
        bool begins_word =
            at > start && isupper(*at) && (islower(at[-1]) || (isupper(at[-1]) && islower(at[1])));
        if (in_snake_case && begins_word) buffer_put(out, '_');
        buffer_put(out, !isalnum(*at) ? '_' : (char)(in_snake_case ? tolower(*at) : *at));
    }
}

static void put_sample(struct exposition *self, struct family family, const char *name,
                       double value, const char *help) {
    AUTO(buffer) full = {0};
    buffer_puts(&full, self->is_plain ? family.plain_prefix : family.prefix);
    put_name(&full, name, self->is_plain);
    if (self->is_plain) {
        value /= to_seconds(&full);
        if (family.is_counter) buffer_puts(&full, "_total");
        if (!family.is_counter &&
            text_equal(buffer_text(&full) + full.size - strlen("_total"), "_total"))
            buffer_puts(&full, "_bytes");
    }
    name = buffer_text(&full);
    buffer_printf(&self->text, "# HELP %s %s\n# TYPE %s %s\n%s %.16g\n", name, help, name,
                  family.is_counter ? "counter" : "gauge", name, value);
}

static void put_error(void *self, struct error_count error) {
    put_sample(self, ERRORS, error_name(error.code), (double)error.count,
               "Statements that have failed with this error.");
}

// Whether <prometheus> leaves the table of this name in, and the user may read it.
static bool is_wanted(const struct query *query, const char *table) {
    bool wanted = true;
    const struct xml *section = xml_find(query->server->config->root, "prometheus");
    return !xml_bool(section, table, &wanted, &(struct error){0}) && wanted &&
           query_holds(query, PRIVILEGE_SELECT, (struct table_name){"system", table}, NULL);
}

static bool send_metrics(struct http_request *request, struct http_response *response,
                         struct query *query) {
    const char *names = http_parameter(request, "names");
    AUTO(exposition) out = {.is_plain = names && text_equal(names, "prometheus")};
    if (names && !out.is_plain && !text_equal(names, "clickhouse"))
        return http_response_plain(response, 400, "names must be clickhouse or prometheus.\n");
    bool has_events = is_wanted(query, "events");
    for (enum event_counter event = 0; has_events && event < EVENT_COUNTER_COUNT; event++)
        put_sample(&out, EVENTS, event_name(event), (double)event_total(event),
                   event_description(event));
    const bool wanted[] = {[METRIC_CURRENT] = is_wanted(query, "metrics"),
                           [METRIC_ASYNCHRONOUS] = is_wanted(query, "asynchronous_metrics")};
    struct metrics metrics = metrics_measure(query);
    EACH (metric, &metrics.all)
        if (wanted[metric->family])
            put_sample(&out, GAUGES[metric->family], metric->name, metric->value,
                       metric->description);
    if (is_wanted(query, "errors")) error_counts_visit(put_error, &out);
    response->content_type = "text/plain; version=0.0.4; charset=UTF-8";
    return http_response_plain(response, 200, buffer_text(&out.text));
}

static bool serve_anyone(struct http_request *request, struct http_response *response) {
    AUTO(session) session = {0};
    session_init_trusted(&session, response->connection->server);
    AUTO(query) *query = query_create(response->connection->server, &session, NULL);
    return send_metrics(request, response, query);
}

static bool serve_user(struct http_request *request, struct http_response *response) {
    struct connection *connection = response->connection;
    AUTO(session) session = {0};
    struct http_session *named = NULL;
    struct error error;
    if (http_check_origin(connection, request, &error) ||
        http_login(connection, request, &session, &named, &error))
        return http_response_finish(response, &error);
    http_session_release(named);
    AUTO(query) *query = query_create(connection->server, &session, NULL);
    if (query_authorize(query, PRIVILEGE_SELECT, (struct table_name){"system", "metrics"}, &error))
        return http_response_finish(response, &error);
    return send_metrics(request, response, query);
}

static bool is_endpoint(const struct config *config, const char *path) {
    return text_equal(path, xml_text(config->root, "prometheus.endpoint", "/metrics"));
}

http_page_fn *metrics_page(const struct config *config, const char *path) {
    if (!is_endpoint(config, path)) return NULL;
    bool is_open = xml_find(config->root, "prometheus") &&
                   text_equal(xml_text(config->root, "prometheus.port", "0"), "0");
    return is_open ? serve_anyone : serve_user;
}

static bool serve_own_port(struct connection *connection) {
    AUTO(http_request) *request = NULL;
    AUTO(http_response) response;
    struct error error;
    http_response_init(&response, connection);
    connection->socket->receive_timeout_ms = RECEIVE_TIMEOUT_MS;
    connection->idle_timeout_s = KEEP_ALIVE_S;
    if (http_request_read(connection->socket, &request, &error))
        return http_response_finish(&response, &error);
    if (!request) return false;
    response.is_head = text_equal(request->method, "HEAD");
    response.keep_alive = http_request_finish(request);
    if (!response.is_head && !text_equal(request->method, "GET"))
        return http_response_plain(&response, 405, "Use GET.\n");
    if (!is_endpoint(connection->server->config, request->path))
        return http_response_plain(&response, 404, "This port serves only the metrics.\n");
    return serve_anyone(request, &response);
}

const struct protocol prometheus_protocol = {"Prometheus", serve_own_port};
