// Reading HTTP requests. Only this file's code knows the parser library.
#pragma once
#include "base/arena.h"
#include "base/net.h"

enum { HTTP_MAX_HEAD_SIZE = 1 << 20 }; // the request line and the headers together

struct http_field {
    const char *name;
    struct slice value; // also NUL-terminated
};

struct http_fields {
    struct http_field *items;
    size_t count, capacity;
};

struct http_request {
    const char *method, *path;
    struct http_fields headers, parameters; // the latter decoded from the URL
    bool keep_alive, accepts_chunks;
    bool has_length;   // or is chunked
    struct input body; // read from the socket on demand
    struct arena arena;
};

// Reads the head of a request. `*out` is NULL if the client closed the connection instead.
MUST_CHECK int http_request_read(struct socket *socket, struct http_request **out,
                                 struct error *err);
void http_request_destroy(struct http_request *request);
DEFINE_CLEANUP(http_request, http_request_destroy)
// Reads what is left of the body, and says whether the connection can take another request.
bool http_request_finish(struct http_request *request);

// Both give the last of that name, or NULL.
const char *http_header(const struct http_request *request, const char *name);
const char *http_parameter(const struct http_request *request, const char *name);
