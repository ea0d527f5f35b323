// What an HTTP request says beside its statement: who asks, and under which settings.
#pragma once
#include "server/listeners/http_response.h"
#include "server/listeners/http_sessions.h"
#include "server/wire/http_request.h"

// Logs in. `*named` is set if the request names a session, which it then holds.
MUST_CHECK int http_login(const struct connection *connection, struct http_request *request,
                          struct session *login, struct http_session **named, struct error *err);
// Applies the URL's parameters and the headers to a query.
MUST_CHECK int http_apply_options(const struct http_request *request, struct query *query,
                                  struct error *err);
// How the request's body is encoded, and how the response's should be.
MUST_CHECK int http_body_coding(const struct http_request *request, enum coding *out,
                                struct error *err);
enum coding http_result_coding(const struct http_request *request, const struct query *query);
// A parameter, or else a header; or NULL.
const char *http_option(const struct http_request *request, const char *parameter,
                        const char *header);
// Gives the query the id and the trace that the request names, if it does.
void http_name_query(const struct http_request *request, struct query *query);
