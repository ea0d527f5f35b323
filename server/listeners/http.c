// The HTTP interface: one statement for each request.
#include <poll.h>

#include "base/clock.h"
#include "server/context/statement.h"
#include "server/listeners/http_form.h"
#include "server/listeners/http_guard.h"
#include "server/listeners/http_options.h"
#include "server/listeners/http_pages.h"

enum { DEFAULT_KEEP_ALIVE_S = 30, RECEIVE_TIMEOUT_MS = 30000 };

struct exchange {
    struct client client;
    struct http_request *request;
    struct http_response response;
    struct session login;
    struct http_session *named;
    struct query *query;
    struct decoder *decoder;
    struct input *text; // the statement, then any data
    const struct format *format;
    struct format_writer *writer;
    struct format_reader *reader;
};

static struct exchange *exchange_of(struct client *client) {
    return CONTAINER_OF(client, struct exchange, client);
}

static void exchange_cleanup(struct exchange *self) {
    if (self->writer) format_writer_destroy(self->writer);
    if (self->reader) format_reader_destroy(self->reader);
    if (self->query) query_destroy(self->query);
    session_cleanup(&self->login);
    decoder_destroy(self->decoder);
    http_response_cleanup(&self->response);
    if (self->request) http_request_destroy(self->request);
}

static int begin_result(struct client *client, const struct header *header, struct error *err) {
    struct exchange *self = exchange_of(client);
    struct write_options *options = ARENA_NEW(&self->query->arena, write_options);
    *options = (struct write_options){header, &self->query->settings.format};
    const char *revision = http_parameter(self->request, "client_protocol_version");
    if (revision && !slice_to_u64(slice_of(revision), &options->native_revision))
        return FAIL(err, ERR_BAD_ARGUMENTS, "client_protocol_version must be a number");
    self->response.format = format_name(self->format);
    self->response.content_type = format_content_type(self->format);
    self->response.coding = http_result_coding(self->request, self->query);
    self->response.hold_all = self->query->settings.http_wait_end_of_query;
    self->writer = format_writer_create(self->format, &self->response.body, options);
    return 0;
}

static int write_result(struct client *client, const struct block *block, struct error *err) {
    return format_write(exchange_of(client)->writer, block, err);
}

static int write_totals(struct client *client, const struct block *block, struct error *err) {
    return format_write_totals(exchange_of(client)->writer, block, err);
}

static int open_data(struct client *client, const struct header *header, const char *format_name,
                     struct error *err) {
    struct exchange *self = exchange_of(client);
    return query_open_reader(self->query, self->text, header, format_name, &self->reader, err);
}

static int read_data(struct client *client, struct parsed_block *out, struct error *err) {
    return format_read(exchange_of(client)->reader, out, err);
}

// A client may close its sending half and still wait for the answer, so this is opt-in.
static bool has_left(struct client *client) {
    struct exchange *self = exchange_of(client);
    const struct query *query = self->query;
    struct pollfd entry = {self->response.connection->socket->fd, POLLRDHUP};
    return query->settings.cancel_http_readonly_queries_on_client_close &&
           query->settings.readonly && poll(&entry, 1, 0) > 0;
}

// The text is the `query` parameter, a line break, and the decoded body.
static int open_text(struct exchange *self, struct error *err) {
    struct http_request *request = self->request;
    enum coding coding = CODING_NONE;
    TRY(http_body_coding(request, &coding, err));
    if (coding) self->decoder = decoder_create(coding, &request->body);
    self->text = coding ? decoder_input(self->decoder) : &request->body;
    if (http_form_is_sent(request)) {
        TRY(http_form_read(request, self->text, self->query, err));
        self->text->at = self->text->end; // the statement is all in `query`
        self->text->storage.size = 0;
    }
    struct buffer *start = &self->text->storage;
    for (size_t i = 0; i < request->parameters.count; i++) {
        const struct http_field *field = &request->parameters.items[i];
        if (text_equal(field->name, "query"))
            buffer_append(start, field->value.data, field->value.size);
    }
    if (start->size && start->data[start->size - 1] != '\n') buffer_put(start, '\n');
    self->text->at = start->data;
    self->text->end = start->data + start->size;
    return 0;
}

static int admit(struct exchange *self, struct error *err) {
    struct http_request *request = self->request;
    struct connection *connection = self->response.connection;
    TRY(http_check_origin(connection, request, err));
    if (text_equal(request->method, "POST") && !request->has_length)
        return FAIL(err, ERR_HTTP_LENGTH_REQUIRED, "A POST needs Content-Length or a chunked body");
    return http_login(connection, request, &self->login, &self->named, err);
}

static int run_request(struct exchange *self, struct error *err) {
    struct http_request *request = self->request;
    struct connection *connection = self->response.connection;
    int refusal = admit(self, err); // whose reply names a query too
    struct query *query = self->query =
        query_create(connection->server,
                     self->named ? http_session_state(self->named) : &self->login, &self->client);
    self->response.query = query;
    http_name_query(request, query);
    TRY(refusal);
    query->interface = INTERFACE_HTTP;
    query->address = connection->address;
    query->port = connection->port;
    TRY(http_apply_options(request, query, err));
    TRY(open_text(self, err));

    struct statement *statement = NULL;
    struct slice text;
    TRY(read_statement(query, self->text, &statement, &text, err));
    if (statement->file.path)
        return FAIL_HINT(err,
                         statement->kind == STATEMENT_INSERT ? ERR_UNKNOWN_TYPE_OF_QUERY
                                                             : ERR_INTO_OUTFILE_NOT_ALLOWED,
                         "Use ramet client, or file() for the server's files.",
                         "INTO OUTFILE and FROM INFILE are not available over HTTP");
    const char *format =
        statement->format ? statement->format : http_header(request, "X-ClickHouse-Format");
    if (!format) format = http_option(request, "default_format", "X-ClickHouse-Format");
    if (statement->kind != STATEMENT_INSERT)
        TRY(format_find_output(format ? format : "TabSeparated", &self->format, err));
    TRY(run_statement(query, statement, text, err));
    if (!self->writer) return 0;
    struct result_summary summary = {clock_ns() - query->started_ns, query->progress.read_rows,
                                     query->progress.read_bytes, query->has_limit,
                                     query->rows_before_limit};
    return format_finish(self->writer, &summary, err);
}

static bool serve_page(struct http_request *request, struct http_response *response) {
    http_page_fn *page = metrics_page(response->connection->server->config, request->path);
    if (!page) page = replicas_status_page(request->path);
    if (!page) page = console_page(request->path);
    if (!page)
        return http_response_plain(response, 404,
                                   "Send queries to / and health checks to /ping or "
                                   "/replicas_status. A browser can open /console.\n");
    if (text_equal(request->method, "POST"))
        return http_response_plain(response, 405, "Use GET.\n");
    return page(request, response);
}

static bool route(struct exchange *self) {
    struct http_request *request = self->request;
    struct http_response *response = &self->response;
    struct error error;
    bool is_post = text_equal(request->method, "POST"), is_root = text_equal(request->path, "/");
    bool is_known = is_post || response->is_head || text_equal(request->method, "GET");
    bool is_ping =
        text_equal(request->path, "/ping") || (is_root && !is_post && !request->parameters.count);
    const char *expectation = http_header(request, "Expect");
    if (expectation && slice_is_nocase(slice_of(expectation), "100-continue") &&
        socket_send(response->connection->socket, slice_of("HTTP/1.1 100 Continue\r\n\r\n"),
                    &error))
        return false;
    int code = is_known && is_root && !is_ping ? run_request(self, &error) : 0;
    http_session_release(MOVE(self->named)); // before the client can send its next query
    // A client that is still sending would miss the answer.
    response->keep_alive = http_request_finish(request);
    if (text_equal(request->method, "OPTIONS") && response->allowed_origin)
        return http_response_plain(response, 200, "");
    if (!is_known) return http_response_plain(response, 405, "Use GET or POST.\n");
    if (is_ping) return http_response_plain(response, 200, "Ok.\n");
    if (!is_root) return serve_page(request, response);
    return http_response_finish(response, code ? &error : NULL);
}

static bool serve(struct connection *connection) {
    AUTO(exchange) exchange = {
        {begin_result, write_result, open_data, read_data, has_left, write_totals}};
    struct error error;
    http_response_init(&exchange.response, connection);
    connection->socket->receive_timeout_ms = RECEIVE_TIMEOUT_MS;
    connection->idle_timeout_s = DEFAULT_KEEP_ALIVE_S;
    if (xml_uint(connection->server->config->root, "keep_alive_timeout",
                 &connection->idle_timeout_s, &error) ||
        http_request_read(connection->socket, &exchange.request, &error))
        return http_response_finish(&exchange.response, &error);
    if (!exchange.request) return false;
    exchange.response.allowed_origin = http_allowed_origin(connection, exchange.request);
    exchange.response.is_head = text_equal(exchange.request->method, "HEAD");
    exchange.response.accepts_chunks = exchange.request->accepts_chunks;
    exchange.response.keep_alive = exchange.request->keep_alive;
    return route(&exchange);
}

const struct protocol http_protocol = {"HTTP", serve, NULL};
const struct protocol https_protocol = {"HTTPS", serve, NULL, true};
