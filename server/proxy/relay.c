#include "server/proxy/relay.h"

#include <http_parser.h>
#include <poll.h>
#include <sys/socket.h>

#include "server/context/server.h"
#include "server/listeners/http_guard.h"

enum {
    PIECE_BYTES = 256 << 10,
    TRANSFER_TIMEOUT_MS = 300000,
    CHECK_INTERVAL_MS = 5000, // of silence, after which the server must answer a ping
};

static void put_encoded(struct buffer *out, struct slice text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = text.data[i];
        if (byte <= ' ' || byte >= 0x7f || strchr("%&=+#?", byte))
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_put(out, (char)byte);
    }
}

static void put_parameter(struct buffer *out, char *separator, const char *name,
                          struct slice value) {
    buffer_put(out, *separator);
    put_encoded(out, slice_of(name));
    buffer_put(out, '=');
    put_encoded(out, value);
    *separator = '&';
}

static bool is_chunked(const struct http_request *request) {
    return request->has_length && !http_header(request, "Content-Length");
}

// The others concern only the way to the proxy, or are written anew.
static bool travels(const char *header) {
    static const char *const own[] = {
        "Connection", "Keep-Alive", "Transfer-Encoding",     "Expect",           "TE",
        "Upgrade",    "Trailer",    "X-ClickHouse-Database", PROXY_CLIENT_HEADER};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (!strcasecmp(header, own[i])) return false;
    return true;
}

static void put_head(const struct relay *relay, struct buffer *out) {
    const struct http_request *request = relay->request;
    char separator = '?';
    buffer_printf(out, "%s %s", request->method, request->path);
    EACH (field, &request->parameters)
        if (!text_equal(field->name, "database") && !text_equal(field->name, "query_id"))
            put_parameter(out, &separator, field->name, field->value);
    if (relay->database) put_parameter(out, &separator, "database", slice_of(relay->database));
    put_parameter(out, &separator, "query_id", slice_of(relay->query_id));
    buffer_printf(out, " HTTP/1.%d\r\n", request->accepts_chunks);
    EACH (field, &request->headers)
        if (travels(field->name)) buffer_printf(out, "%s: %s\r\n", field->name, field->value.data);
    if (is_chunked(request)) buffer_puts(out, "Transfer-Encoding: chunked\r\n");
    buffer_printf(out, "Connection: %s\r\n" PROXY_CLIENT_HEADER ": %s\r\n\r\n",
                  request->keep_alive ? "Keep-Alive" : "Close", relay->client->address);
}

static void put_piece(const struct http_request *request, struct slice bytes, struct buffer *out) {
    if (is_chunked(request)) buffer_printf(out, "%zx\r\n", bytes.size);
    buffer_append(out, bytes.data, bytes.size);
    if (is_chunked(request)) buffer_puts(out, "\r\n");
}

// If the client breaks off, so does this, and the server sees that the body is cut short.
static int send_request(const struct relay *relay, struct socket *server, struct error *err) {
    struct input *body = &relay->request->body;
    put_head(relay, &server->output.buffer);
    if (input_available(body))
        put_piece(relay->request, SLICE(body->at, input_available(body)), &server->output.buffer);
    AUTO_DATA char *piece = NULL;
    if (!body->ended) TRY(data_resize(&piece, PIECE_BYTES, err));
    for (size_t size = !body->ended; size;) {
        TRY(output_flush(&server->output, err));
        TRY(body->read(body, piece, PIECE_BYTES, &size, err));
        put_piece(relay->request, SLICE(piece, size), &server->output.buffer);
    }
    return output_flush(&server->output, err);
}

// A query may be silent for as long as its server lives. A client's hang-up is passed on, as it may
// mean that the query is to be cancelled.
static int await_server(const struct relay *relay, struct backend *backend, struct socket *server,
                        struct error *err) {
    struct pollfd both[] = {{server->fd, POLLIN}, {relay->client->socket->fd, POLLRDHUP}};
    while (!socket_readable(server, 0)) {
        if (relay->client->server->stopping && both[1].fd < 0)
            return FAIL(err, ERR_ABORTED, "The proxy is stopping");
        if (!poll(both, COUNT_OF(both), CHECK_INTERVAL_MS)) {
            struct socket *probe = NULL;
            TRY(backend_connect(backend, &probe, err));
            backend_return(backend, probe);
        }
        if (!both[1].revents) continue;
        shutdown(server->fd, SHUT_WR);
        both[1].fd = -1;
    }
    return 0;
}

struct response {
    bool has_no_body, is_complete;
};

static int on_head_done(http_parser *parser) {
    return ((struct response *)parser->data)->has_no_body;
}

static int on_complete(http_parser *parser) {
    ((struct response *)parser->data)->is_complete = true;
    return 0;
}

// Leaves the status line in the client's buffer, with the proxy's header behind it.
static int begin_answer(struct relay *relay, struct slice *bytes, struct error *err) {
    const char *end = memchr(bytes->data, '\n', bytes->size);
    if (!end) return FAIL(err, ERR_NETWORK_ERROR, "Its response has no status line");
    struct buffer *out = &relay->client->socket->output.buffer;
    buffer_append(out, bytes->data, end + 1 - bytes->data);
    buffer_printf(out, "X-Ramet-Proxy: %s\r\n", relay->own_name);
    *bytes = SLICE(end + 1, bytes->data + bytes->size - (end + 1));
    relay->has_answered = true;
    return 0;
}

// The bytes go on as they are; the parser only finds their end.
static int pass_response(struct relay *relay, struct backend *backend, struct socket *server,
                         struct error *err) {
    enum { STATUS_LINE_BYTES = 64 }; // no status line is longer, and no response shorter
    static const http_parser_settings callbacks = {.on_headers_complete = on_head_done,
                                                   .on_message_complete = on_complete};
    struct response response = {text_equal(relay->request->method, "HEAD")};
    struct input *in = &server->input;
    struct socket *client = relay->client->socket;
    http_parser parser;
    http_parser_init(&parser, HTTP_RESPONSE);
    parser.data = &response;
    while (!response.is_complete) {
        TRY(await_server(relay, backend, server, err));
        TRY(input_want(in, relay->has_answered ? 1 : STATUS_LINE_BYTES, err));
        struct slice bytes = SLICE(in->at, input_available(in));
        in->at = in->end;
        http_parser_execute(&parser, &callbacks, bytes.data, bytes.size);
        if (HTTP_PARSER_ERRNO(&parser) != HPE_OK || (!bytes.size && !response.is_complete))
            return FAIL(err, ERR_NETWORK_ERROR, "It broke off before the end of its response");
        if (!relay->has_answered) TRY(begin_answer(relay, &bytes, err));
        buffer_append(&client->output.buffer, bytes.data, bytes.size);
        TRY(output_flush(&client->output, err));
    }
    relay->keeps_alive = http_should_keep_alive(&parser);
    return 0;
}

int relay_run(struct relay *relay, struct backend *backend, struct socket *server,
              struct error *err) {
    server->receive_timeout_ms = server->send_timeout_ms = TRANSFER_TIMEOUT_MS;
    TRY(send_request(relay, server, err));
    return pass_response(relay, backend, server, err);
}
