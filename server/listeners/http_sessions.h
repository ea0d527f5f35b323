// The sessions that HTTP clients name with `session_id`. Thread-safe.
#pragma once
#include "server/context/query.h"

struct http_session;

// Takes the session of `login`'s user with this id for one query. Unless `must_exist`, a new one
// starts as a copy of `login`.
MUST_CHECK int http_session_take(const struct session *login, const char *id, bool must_exist,
                                 uint64_t timeout_s, struct http_session **out, struct error *err);
struct session *http_session_state(struct http_session *session);
// Its timeout starts now. Accepts NULL.
void http_session_release(struct http_session *session);
