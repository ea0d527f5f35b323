#include "server/wire/http_request.h"

#include <http_parser.h>

struct reader {
    struct http_request request;
    struct socket *socket;
    http_parser parser;
    struct buffer url, name, value;
    bool in_value, head_done, body_done, broken;
    uint64_t body_left; // unless chunked
    char *body_to;      // where the parser puts the next bytes of a chunked body
};

static int on_url(http_parser *parser, const char *text, size_t size) {
    buffer_append(&((struct reader *)parser->data)->url, text, size);
    return 0;
}

static void add_field(struct arena *arena, struct http_fields *fields, struct slice name,
                      struct slice value) {
    ARENA_PUSH(arena, fields,
               {arena_text(arena, name), SLICE(arena_text(arena, value), value.size)});
}

static void end_header(struct reader *reader) {
    if (!reader->in_value) return;
    add_field(&reader->request.arena, &reader->request.headers, buffer_slice(&reader->name),
              slice_trim(buffer_slice(&reader->value)));
    reader->name.size = reader->value.size = 0;
    reader->in_value = false;
}

static int on_name(http_parser *parser, const char *text, size_t size) {
    struct reader *reader = parser->data;
    end_header(reader);
    buffer_append(&reader->name, text, size);
    return 0;
}

static int on_value(http_parser *parser, const char *text, size_t size) {
    struct reader *reader = parser->data;
    reader->in_value = true;
    buffer_append(&reader->value, text, size);
    return 0;
}

static int on_head_done(http_parser *parser) {
    struct reader *reader = parser->data;
    end_header(reader);
    reader->head_done = true;
    http_parser_pause(parser, 1);
    return 0;
}

static int on_body(http_parser *parser, const char *bytes, size_t size) {
    struct reader *reader = parser->data;
    reader->body_to = mempcpy(reader->body_to, bytes, size);
    return 0;
}

static int on_body_done(http_parser *parser) {
    ((struct reader *)parser->data)->body_done = true;
    http_parser_pause(parser, 1);
    return 0;
}

static int feed(struct reader *reader, size_t max_size, struct error *err) {
    static const http_parser_settings callbacks = {
        .on_url = on_url,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_headers_complete = on_head_done,
        .on_body = on_body,
        .on_message_complete = on_body_done,
    };
    struct input *input = &reader->socket->input;
    TRY(input_want(input, 1, err));
    if (!input_available(input))
        return FAIL(err, ERR_CANNOT_READ_ALL_DATA, "The client left in the middle of its request");
    input->at += http_parser_execute(&reader->parser, &callbacks, input->at,
                                     MIN(input_available(input), max_size));
    enum http_errno status = HTTP_PARSER_ERRNO(&reader->parser);
    if (status == HPE_PAUSED) http_parser_pause(&reader->parser, 0);
    if (status == HPE_OK || status == HPE_PAUSED) return 0;
    if (status == HPE_HEADER_OVERFLOW)
        return FAIL_HINT(err, ERR_QUERY_IS_TOO_LARGE, "Send the statement in the body.",
                         "The URL and headers are over %d bytes", HTTP_MAX_HEAD_SIZE);
    return FAIL(err, ERR_BAD_ARGUMENTS, "Bad HTTP request: %s", http_errno_description(status));
}

static int read_chunked(struct reader *reader, char *out, size_t capacity, size_t *size,
                        struct error *err) {
    reader->body_to = out;
    while (reader->body_to == out && !reader->body_done) TRY(feed(reader, capacity, err));
    *size = reader->body_to - out;
    return 0;
}

// Past what is already buffered, the bytes go from the kernel straight to the caller.
static int read_sized(struct reader *reader, char *out, size_t capacity, size_t *size,
                      struct error *err) {
    struct input *input = &reader->socket->input;
    capacity = MIN(capacity, reader->body_left);
    *size = MIN(capacity, input_available(input));
    if (capacity)
        TRY(*size ? input_read(input, out, *size, err)
                  : input->read(input, out, capacity, size, err));
    if (capacity && !*size)
        return FAIL(err, ERR_CANNOT_READ_ALL_DATA,
                    "The client left %zu bytes before the end of its request",
                    (size_t)reader->body_left);
    reader->body_left -= *size;
    return 0;
}

static int read_body(struct input *body, char *out, size_t capacity, size_t *size,
                     struct error *err) {
    struct reader *reader = CONTAINER_OF(body, struct reader, request.body);
    if (reader->broken)
        return FAIL(err, ERR_CANNOT_READ_ALL_DATA, "The request's body is cut short");
    int code = (reader->parser.flags & F_CHUNKED ? read_chunked : read_sized)(reader, out, capacity,
                                                                              size, err);
    reader->broken = code != 0;
    return code;
}

static struct slice url_decode(struct arena *arena, struct slice text) {
    char *decoded = arena_bytes(arena, text.size), *out = decoded;
    for (size_t i = 0; i < text.size; i++) {
        int high =
            text.data[i] == '%' && i + 2 < text.size ? hex_digit_value(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(text.data[i + 2]);
        *out++ = (char)(low >= 0 ? high * 16 + low : text.data[i] == '+' ? ' ' : text.data[i]);
        if (low >= 0) i += 2;
    }
    return SLICE(decoded, out - decoded);
}

// The library's own URL parser keeps 16-bit lengths.
static void split_url(struct http_request *request, struct slice url) {
    struct arena *arena = &request->arena;
    request->path = arena_text(arena, slice_split(&url, '?'));
    while (url.size) {
        struct slice value = slice_split(&url, '&'), name = slice_split(&value, '=');
        if (name.size)
            add_field(arena, &request->parameters, url_decode(arena, name),
                      url_decode(arena, value));
    }
}

__attribute__((constructor)) static void raise_head_limit(void) {
    http_parser_set_max_header_size(HTTP_MAX_HEAD_SIZE);
}

int http_request_read(struct socket *socket, struct http_request **out, struct error *err) {
    *out = NULL;
    TRY(input_want(&socket->input, 1, err));
    if (!input_available(&socket->input)) return 0;
    struct reader *reader = NEW(reader);
    AUTO(http_request) *request = &reader->request;
    http_parser *parser = &reader->parser;
    http_parser_init(parser, HTTP_REQUEST);
    parser->data = reader;
    reader->socket = socket;
    while (!reader->head_done) TRY(feed(reader, SIZE_MAX, err));
    // The parser paused on the head's last byte, and sees no more of a body that has a length.
    if (!(parser->flags & F_CHUNKED)) socket->input.at++;
    reader->body_left = parser->flags & F_CONTENTLENGTH ? parser->content_length : 0;
    request->method = http_method_str(parser->method);
    request->keep_alive = http_should_keep_alive(parser);
    request->accepts_chunks = parser->http_major > 1 || parser->http_minor > 0;
    request->has_length = parser->flags & (F_CHUNKED | F_CONTENTLENGTH);
    request->body.read = read_body;
    split_url(request, buffer_slice(&reader->url));
    *out = MOVE(request);
    return 0;
}

void http_request_destroy(struct http_request *request) {
    struct reader *reader = CONTAINER_OF(request, struct reader, request);
    input_cleanup(&request->body);
    arena_cleanup(&request->arena);
    buffer_cleanup(&reader->url);
    buffer_cleanup(&reader->name);
    buffer_cleanup(&reader->value);
    mem_free(reader);
}

bool http_request_finish(struct http_request *request) {
    char discarded[16384];
    struct error ignored;
    for (size_t size = 1; size;)
        if (read_body(&request->body, discarded, sizeof discarded, &size, &ignored)) return false;
    return request->keep_alive;
}

const char *http_header(const struct http_request *request, const char *name) {
    for (size_t i = request->headers.count; i-- > 0;)
        if (slice_is_nocase(slice_of(request->headers.items[i].name), name))
            return request->headers.items[i].value.data;
    return NULL;
}

const char *http_parameter(const struct http_request *request, const char *name) {
    for (size_t i = request->parameters.count; i-- > 0;)
        if (text_equal(request->parameters.items[i].name, name))
            return request->parameters.items[i].value.data;
    return NULL;
}
