// Requests in multipart/form-data. A file named t is an external table for the query, described by
// the parameters t_structure or t_types, and t_format. Other fields carry `query` and param_*.
#pragma once
#include "server/context/query.h"
#include "server/wire/http_request.h"

bool http_form_is_sent(const struct http_request *request);
// Whether a URL parameter is one that describes a file of the form.
bool http_form_describes_table(const struct http_request *request, const char *parameter);
// Reads all of `body`, within the query's memory limit. Fields join the request's parameters.
MUST_CHECK int http_form_read(struct http_request *request, struct input *body, struct query *query,
                              struct error *err);
