#include "server/listeners/http_response.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "compute/types/time_zone.h"
#include "server/context/trace.h"

enum { HOLD_SIZE = 1 << 20 };

static const char PLAIN_TEXT[] = "text/plain; charset=UTF-8";
static const char SPILL_NAME[] = "the file of a held-back result";

static int status_of(int code) {
    switch (code) {
    case ERR_SYNTAX_ERROR:
    case ERR_BAD_ARGUMENTS:
    case ERR_CANNOT_PARSE_TEXT:
    case ERR_CANNOT_PARSE_QUOTED_STRING:
    case ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED:
    case ERR_CANNOT_PARSE_DATE:
    case ERR_CANNOT_PARSE_DATETIME:
    case ERR_CANNOT_PARSE_NUMBER:
    case ERR_CANNOT_PARSE_UUID:
    case ERR_INCORRECT_DATA:
    case ERR_TYPE_MISMATCH:
    case ERR_TOO_DEEP_AST:
    case ERR_TOO_BIG_AST:
    case ERR_VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE: return 400;
    case ERR_REQUIRED_PASSWORD: return 401;
    case ERR_ACCESS_DENIED:
    case ERR_SET_NON_GRANTED_ROLE:
    case ERR_AUTHENTICATION_FAILED: return 403;
    case ERR_UNKNOWN_ROLE:
    case ERR_UNKNOWN_FUNCTION:
    case ERR_UNKNOWN_IDENTIFIER:
    case ERR_UNKNOWN_TYPE:
    case ERR_UNKNOWN_STORAGE:
    case ERR_UNKNOWN_TABLE:
    case ERR_UNKNOWN_FORMAT:
    case ERR_UNKNOWN_DATABASE:
    case ERR_UNKNOWN_SETTING: return 404;
    case ERR_TIMEOUT_EXCEEDED: return 408;
    case ERR_HTTP_LENGTH_REQUIRED: return 411;
    case ERR_QUERY_IS_TOO_LARGE: return 413;
    case ERR_NOT_IMPLEMENTED: return 501;
    case ERR_SOCKET_TIMEOUT: return 503;
    default: return 500;
    }
}

static const char *status_text(int status) {
    switch (status) {
    case 200: return "OK";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 408: return "Request Timeout";
    case 411: return "Length Required";
    case 413: return "Payload Too Large";
    case 501: return "Not Implemented";
    case 503: return "Service Unavailable";
    default: return "Internal Server Error";
    }
}

void http_put_header(struct buffer *out, const char *name, const char *value) {
    if (!value) return;
    buffer_printf(out, "%s: ", name);
    for (; *value; value++) buffer_put(out, (unsigned char)*value < ' ' ? ' ' : *value);
    buffer_puts(out, "\r\n");
}

static void put_query_headers(const struct http_response *response, struct buffer *out) {
    const struct query *query = response->query;
    const struct progress *progress = &query->progress;
    http_put_header(out, "X-ClickHouse-Server-Display-Name", query->server->config->display_name);
    http_put_header(out, "X-ClickHouse-Query-Id", query->id);
    http_put_header(out, "X-Trace-Id", uuid_format(query->trace->id).text);
    http_put_header(out, "X-ClickHouse-Format", response->format);
    http_put_header(out, "X-ClickHouse-Timezone", time_zone_server()->name);
    http_put_header(out, "X-ClickHouse-Exception-Tag", response->tag);
    buffer_printf(out,
                  "X-ClickHouse-Summary: {\"read_rows\":\"%" PRIu64 "\",\"read_bytes\":\"%" PRIu64
                  "\",\"written_rows\":\"%" PRIu64 "\",\"written_bytes\":\"%" PRIu64
                  "\",\"total_rows_to_read\":\"%" PRIu64 "\",\"result_rows\":\"%" PRIu64
                  "\",\"result_bytes\":\"%" PRIu64 "\",\"elapsed_ns\":\"%" PRIu64 "\"}\r\n",
                  progress->read_rows, progress->read_bytes, progress->written_rows,
                  progress->written_bytes, progress->total_rows, progress->result_rows,
                  progress->result_bytes, clock_ns() - query->started_ns);
}

// All but the headers of the body's length, and the empty line.
static struct buffer *put_head(const struct http_response *response, int status) {
    struct buffer *out = &response->connection->socket->output.buffer;
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", status, status_text(status));
    http_put_header(out, "Connection", response->keep_alive ? "Keep-Alive" : "Close");
    if (response->keep_alive)
        buffer_printf(out, "Keep-Alive: timeout=%" PRIu64 "\r\n",
                      response->connection->idle_timeout_s);
    http_put_header(out, "Content-Type", response->content_type);
    http_put_header(out, "X-Content-Type-Options", "nosniff");
    if (response->more_headers) buffer_puts(out, response->more_headers);
    if (status == 401) http_put_header(out, "WWW-Authenticate", "Basic realm=\"ramet\"");
    http_put_header(out, "Access-Control-Allow-Origin", response->allowed_origin);
    if (response->allowed_origin)
        buffer_puts(out, "Access-Control-Allow-Headers: Authorization, *\r\n"
                         "Access-Control-Expose-Headers: *\r\nVary: Origin\r\n");
    if (response->coding) http_put_header(out, "Content-Encoding", coding_name(response->coding));
    if (response->query) put_query_headers(response, out);
    return out;
}

static bool send_whole(struct http_response *response, struct buffer *head, struct slice body) {
    struct error ignored; // only the client could be told
    buffer_printf(head, "Content-Length: %zu\r\n\r\n", body.size);
    if (!response->is_head) buffer_append(head, body.data, body.size);
    return !output_flush(&response->connection->socket->output, &ignored) && response->keep_alive;
}

static int send_piece(struct http_response *response, struct slice bytes, bool last,
                      struct error *err) {
    struct output *output = &response->connection->socket->output;
    if (!response->encoder) {
        response->keep_alive &= response->accepts_chunks;
        buffer_puts(put_head(response, 200),
                    response->accepts_chunks ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
        response->encoder = encoder_create(response->coding);
    }
    AUTO(buffer) encoded = {0};
    if (response->coding) {
        TRY(encoder_push(response->encoder, bytes, last, &encoded, err));
        bytes = buffer_slice(&encoded);
    }
    if (bytes.size && !response->is_head) {
        if (response->accepts_chunks) buffer_printf(&output->buffer, "%zx\r\n", bytes.size);
        buffer_append(&output->buffer, bytes.data, bytes.size);
        if (response->accepts_chunks) buffer_puts(&output->buffer, "\r\n");
    }
    return output_flush(output, err);
}

static int spill(struct http_response *response, struct slice bytes, struct error *err) {
    if (response->spill_fd <= 0)
        TRY(file_open(response->connection->server->config->data_folder, O_TMPFILE | O_RDWR,
                      &response->spill_fd, err));
    response->spilled += bytes.size;
    return file_write(response->spill_fd, SPILL_NAME, bytes, err);
}

static int write_body(struct output *output, struct slice bytes, struct error *err) {
    struct http_response *response = CONTAINER_OF(output, struct http_response, body);
    if (response->encoder) return send_piece(response, bytes, false, err);
    buffer_append(&response->held, bytes.data, bytes.size);
    if (response->held.size < HOLD_SIZE) return 0;
    bytes = buffer_slice(&response->held);
    response->held.size = 0;
    return response->hold_all ? spill(response, bytes, err)
                              : send_piece(response, bytes, false, err);
}

void http_response_init(struct http_response *response, struct connection *connection) {
    *response =
        (struct http_response){{.write = write_body}, connection, .content_type = PLAIN_TEXT};
    random_bytes(response->tag, sizeof response->tag - 1);
    for (size_t i = 0; i + 1 < sizeof response->tag; i++)
        response->tag[i] = (char)('a' + (uint8_t)response->tag[i] % 26);
}

void http_response_cleanup(struct http_response *response) {
    output_cleanup(&response->body);
    buffer_cleanup(&response->held);
    encoder_destroy(response->encoder);
    if (response->spill_fd > 0) close(response->spill_fd);
}

bool http_response_plain(struct http_response *response, int status, const char *text) {
    return send_whole(response, put_head(response, status), slice_of(text));
}

static bool send_failure(struct http_response *response, const struct error *failure) {
    AUTO_FREE char *text = mem_printf("%s\n", error_describe(failure).text);
    if (response->encoder) {
        // Leaving out the last chunk tells even a client that knows no trailer that it is cut
        // short.
        AUTO_FREE char *trailer =
            mem_printf("\r\n__exception__\r\n%s\r\n%s%zu %s\r\n__exception__\r\n", response->tag,
                       text, strlen(text), response->tag);
        struct error ignored;
        (void)!send_piece(response, slice_of(trailer), false, &ignored);
        return false;
    }
    response->coding = CODING_NONE;
    response->content_type = PLAIN_TEXT;
    struct buffer *head = put_head(response, status_of(failure->code));
    buffer_printf(head, "X-ClickHouse-Exception-Code: %d\r\n", failure->code);
    return send_whole(response, head, slice_of(text));
}

static int finish_streamed(struct http_response *response, struct error *err) {
    AUTO(buffer) piece = {0};
    for (uint64_t offset = 0; offset < response->spilled; offset += piece.size) {
        size_t size = MIN(response->spilled - offset, (uint64_t)HOLD_SIZE);
        piece.size = 0;
        TRY(file_read_at(response->spill_fd, SPILL_NAME, offset, buffer_extend(&piece, size), size,
                         err));
        TRY(send_piece(response, buffer_slice(&piece), false, err));
    }
    TRY(send_piece(response, buffer_slice(&response->held), true, err));
    if (!response->accepts_chunks || response->is_head) return 0;
    return socket_send(response->connection->socket, slice_of("0\r\n\r\n"), err);
}

bool http_response_finish(struct http_response *response, const struct error *failure) {
    struct error error;
    if (!failure && output_flush(&response->body, &error)) failure = &error;
    if (failure) return send_failure(response, failure);
    if (!response->held.size && !response->encoder && !response->spilled)
        response->coding = CODING_NONE;
    if (!response->encoder && !response->spilled && !response->coding)
        return send_whole(response, put_head(response, 200), buffer_slice(&response->held));
    return finish_streamed(response, &error) ? send_failure(response, &error)
                                             : response->keep_alive;
}
