// Keeps the pages of other sites from using a browser to reach this server.
#pragma once
#include "server/listeners/connection.h"
#include "server/wire/http_request.h"

// The request's Origin, if <http_allowed_origins> lists it; otherwise NULL.
const char *http_allowed_origin(const struct connection *connection,
                                const struct http_request *request);
// Fails with ERR_ACCESS_DENIED if such a page may have made the request.
MUST_CHECK int http_check_origin(const struct connection *connection,
                                 const struct http_request *request, struct error *err);
// For a login without a password. A site can point its own name at this machine, and its pages are
// then of the same origin; only the name in Host gives them away.
MUST_CHECK int http_check_host(const struct connection *connection,
                               const struct http_request *request, struct error *err);

// The address of a proxy's client. It only ever narrows who may log in, so it need not be trusted.
#define PROXY_CLIENT_HEADER "X-Ramet-Proxy-Client"
