// An HTTP response. Its body is held back at first, so that most errors still get a status.
#pragma once
#include "server/context/query.h"
#include "server/listeners/connection.h"
#include "server/wire/coding.h"

struct http_response {
    struct output body;
    // Set before the body is written.
    struct connection *connection;
    const struct query *query; // or NULL
    const char *content_type, *format;
    const char *allowed_origin; // of the page that asks, or NULL
    const char *more_headers;   // whole lines, or NULL
    enum coding coding;
    bool hold_all, is_head, accepts_chunks, keep_alive;

    struct buffer held;
    int spill_fd; // the earlier part of what is held, or 0
    uint64_t spilled;
    struct encoder *encoder; // once the head is sent
    char tag[17];            // marks an error that comes after that
};

void http_response_init(struct http_response *response, struct connection *connection);
void http_response_cleanup(struct http_response *response);
// Ends the response, with `failure` if it is not NULL. Returns whether the connection stays open.
bool http_response_finish(struct http_response *response, const struct error *failure);
// A whole response of plain text.
bool http_response_plain(struct http_response *response, int status, const char *text);

// Appends a header line. Nothing in `value` can end it.
void http_put_header(struct buffer *out, const char *name, const char *value);
