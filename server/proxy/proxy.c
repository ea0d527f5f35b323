#include "server/proxy/proxy.h"

#include "server/context/trace.h"
#include "server/listeners/http_options.h"
#include "server/listeners/http_response.h"
#include "server/proxy/relay.h"
#include "sql/parser.h"

enum {
    DEFAULT_KEEP_ALIVE_S = 30,
    RECEIVE_TIMEOUT_MS = 30000,
    MAX_HELD_BODY_BYTES = 64 << 10,
};

static const struct proxy_options *own;

// As a server would.
static void put_ids(const struct relay *relay, struct buffer *out) {
    const char *parent = http_header(relay->request, "traceparent");
    struct uuid trace;
    http_put_header(out, "X-ClickHouse-Query-Id", relay->query_id);
    if ((parent && traceparent_parse(slice_of(parent), &trace, &(uint64_t){0})) ||
        uuid_parse(slice_of(relay->query_id), &trace))
        http_put_header(out, "X-Trace-Id", uuid_format(trace).text);
}

static bool reply(const struct relay *relay, const char *status, int code, const char *text) {
    struct output *output = &relay->client->socket->output;
    bool keeps_alive = relay->request && http_request_finish(relay->request);
    struct error ignored; // only the client could be told
    buffer_printf(&output->buffer,
                  "HTTP/1.1 %s\r\nX-Ramet-Proxy: %s\r\nConnection: %s\r\n"
                  "Content-Type: text/plain; charset=UTF-8\r\nX-Content-Type-Options: nosniff\r\n"
                  "Content-Length: %zu\r\n",
                  status, own->name, keeps_alive ? "Keep-Alive" : "Close", strlen(text) + 1);
    if (code) buffer_printf(&output->buffer, "X-ClickHouse-Exception-Code: %d\r\n", code);
    if (relay->request && relay->query_id) put_ids(relay, &output->buffer);
    buffer_puts(&output->buffer, "\r\n");
    if (!relay->request || !text_equal(relay->request->method, "HEAD"))
        buffer_printf(&output->buffer, "%s\n", text);
    return !output_flush(output, &ignored) && keeps_alive;
}

static bool refuse(const struct relay *relay, const struct error *failure) {
    int code = failure->code;
    const char *status = code == ERR_ALL_CONNECTION_TRIES_FAILED ? "503 Service Unavailable"
                         : code == ERR_CLUSTER_DOESNT_EXIST      ? "404 Not Found"
                         : code == ERR_UNKNOWN_STATUS_OF_INSERT  ? "502 Bad Gateway"
                                                                 : "400 Bad Request";
    return reply(relay, status, code, error_describe(failure).text);
}

// From "*cluster" or "*cluster.database".
static int choose_cluster(struct relay *relay, const struct cluster **out, struct error *err) {
    const struct config *config = relay->client->server->config;
    const char *named = http_option(relay->request, "database", "X-ClickHouse-Database");
    if (!named || *named != '*') {
        relay->database = named;
        if (own->cluster) return config_cluster(config, own->cluster, out, err);
        if (config->clusters.count == 1) return *out = config->clusters.items, 0;
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                         "Add database=*NAME, or start the proxy with --cluster=NAME.",
                         "The request names no cluster");
    }
    const char *name = named + 1, *dot = strchr(name, '.');
    int code = config_cluster(config, name, out, err);
    if (!code || !dot) return code;
    relay->database = dot + 1;
    return config_cluster(config, arena_text(&relay->request->arena, SLICE(name, dot - name)), out,
                          err);
}

// Reads a short body ahead, so that it can be looked at and sent again.
static int hold_short_body(struct http_request *request, struct error *err) {
    const char *length = http_header(request, "Content-Length");
    uint64_t size = 0;
    if (request->has_length && !(length && slice_to_u64(slice_of(length), &size))) return 0;
    return size <= MAX_HELD_BODY_BYTES ? input_want(&request->body, size + 1, err) : 0;
}

// Whether the request is at hand, and certain to change nothing.
static bool may_resend(struct http_request *request) {
    if (!request->body.ended) return false;
    if (!text_equal(request->method, "POST")) return true; // the servers run those read-only
    AUTO(buffer) text = {0};
    EACH (field, &request->parameters)
        if (text_equal(field->name, "query"))
            buffer_append(&text, field->value.data, field->value.size);
    buffer_put(&text, '\n');
    buffer_append(&text, request->body.at, input_available(&request->body));
    struct statement *statement = NULL;
    struct error unreadable;
    return !parse_statement(buffer_slice(&text), &request->arena, &statement, &unreadable) &&
           statement->kind == STATEMENT_SELECT;
}

// `*is_sent` says whether the server may have got the request.
static int try_backend(struct relay *relay, struct backend *backend, const char *session,
                       bool *is_sent, struct error *err) {
    AUTO(socket) *server = NULL;
    TRY(backend_connect(backend, &server, err));
    if (session) backend_pin(backend, session);
    *is_sent = true;
    TRY(relay_run(relay, backend, server, err));
    if (relay->keeps_alive) backend_return(backend, MOVE(server));
    return 0;
}

// A server that dies cannot say which id it has chosen, so the proxy chooses it.
static void name_query(struct relay *relay) {
    relay->query_id = http_option(relay->request, "query_id", "X-ClickHouse-Query-Id");
    if (!relay->query_id || !*relay->query_id)
        relay->query_id = arena_strdup(&relay->request->arena, uuid_format(uuid_random()).text);
}

static int forward(struct relay *relay, struct error *err) {
    const struct cluster *cluster = NULL;
    const char *session = http_parameter(relay->request, "session_id");
    if (session && !*session) session = NULL;
    name_query(relay);
    TRY(choose_cluster(relay, &cluster, err));
    TRY(hold_short_body(relay->request, err));
    struct backend_list order = backends_in_order(cluster, session, &relay->request->arena);
    AUTO(buffer) failures = {0};
    size_t sendings = 0;
    EACH (backend, &order) {
        bool is_sent = false;
        struct error cause;
        if (!try_backend(relay, *backend, session, &is_sent, &cause)) return 0;
        // A read is repeated only once, in case it is what brings the servers down.
        if (is_sent &&
            (relay->has_answered || session || sendings++ || !may_resend(relay->request)))
            return FAIL_HINT(err, ERR_UNKNOWN_STATUS_OF_INSERT,
                             "It was not sent again: check whether it took effect.",
                             "The statement may have run on %s, as query %s: %s",
                             backend_name(*backend), relay->query_id, cause.message);
        buffer_printf(&failures, "; %s: %s", backend_name(*backend), cause.message);
    }
    return FAIL(err, ERR_ALL_CONNECTION_TRIES_FAILED, "No server of %s can answer%s", cluster->name,
                buffer_text(&failures));
}

static bool is_ping(const struct http_request *request) {
    return text_equal(request->path, "/ping") ||
           (text_equal(request->path, "/") && !request->parameters.count &&
            (text_equal(request->method, "GET") || text_equal(request->method, "HEAD")));
}

static bool serve(struct connection *connection) {
    AUTO(http_request) *request = NULL;
    struct relay relay = {connection, .own_name = own->name};
    struct error error;
    connection->socket->receive_timeout_ms = RECEIVE_TIMEOUT_MS;
    connection->idle_timeout_s = DEFAULT_KEEP_ALIVE_S;
    if (xml_uint(connection->server->config->root, "keep_alive_timeout",
                 &connection->idle_timeout_s, &error) ||
        http_request_read(connection->socket, &request, &error))
        return refuse(&relay, &error);
    if (!(relay.request = request)) return false;
    const char *expectation = http_header(request, "Expect");
    if (expectation && slice_is_nocase(slice_of(expectation), "100-continue") &&
        socket_send(connection->socket, slice_of("HTTP/1.1 100 Continue\r\n\r\n"), &error))
        return false;
    if (is_ping(request)) return reply(&relay, "200 OK", 0, "Ok.");
    if (!forward(&relay, &error)) return relay.keeps_alive;
    // A response that is cut short tells the client as much.
    return !relay.has_answered && refuse(&relay, &error);
}

const struct protocol *proxy_protocol(const struct proxy_options *options) {
    static const struct protocol protocol = {"HTTP", serve};
    own = options;
    return &protocol;
}
