// What the HTTP port serves beside queries.
#pragma once
#include "server/listeners/http_response.h"
#include "server/wire/http_request.h"

// Sends the whole answer to a GET or HEAD, and returns whether the connection stays open.
typedef bool http_page_fn(struct http_request *request, struct http_response *response);

// Each gives its page for that path, or NULL.
http_page_fn *console_page(const char *path);
http_page_fn *metrics_page(const struct config *config, const char *path);
http_page_fn *replicas_status_page(const char *path);
