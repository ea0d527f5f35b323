#include "server/listeners/http_sessions.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/mutex.h"

enum { MAX_SESSIONS = 100000, MAX_TIMEOUT_S = 3600, SWEEP_INTERVAL_MS = 1000 };

struct http_session {
    struct session state;
    bool taken;
    uint64_t timeout_ms, expires_ms;
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map sessions; // by user and id
static uint64_t swept_ms;

// Sessions to free, or NULLs. Their tables take locks, so that waits until the mutex is released.
struct ended {
    struct http_session **items;
    size_t count, capacity;
};

static void ended_cleanup(struct ended *ended) {
    for (size_t i = 0; i < ended->count; i++) {
        if (ended->items[i]) session_cleanup(&ended->items[i]->state);
        mem_free(ended->items[i]);
    }
    VECTOR_FREE(ended);
}

static bool has_expired(const struct http_session *session, uint64_t now_ms) {
    return !session->taken && session->expires_ms <= now_ms;
}

// Done by those who take a session, so that an idle server has no timer.
static void sweep(uint64_t now_ms, struct ended *ended) {
    AUTO_VECTOR(struct slice) expired = {0};
    MAP_EACH (entry, &sessions)
        if (has_expired(entry->value, now_ms)) VECTOR_PUSH(&expired, entry->key);
    for (size_t i = 0; i < expired.count; i++)
        VECTOR_PUSH(ended, map_remove(&sessions, expired.items[i]));
    swept_ms = now_ms;
}

int http_session_take(const struct session *login, const char *id, bool must_exist,
                      uint64_t timeout_s, struct http_session **out, struct error *err) {
    if (timeout_s > MAX_TIMEOUT_S || strlen(id) >= NAME_SIZE)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "session_timeout is at most %d seconds, and session_id %d bytes", MAX_TIMEOUT_S,
                    NAME_SIZE - 1);
    AUTO(buffer) key = {0};
    buffer_append(&key, &login->user_id, sizeof login->user_id);
    buffer_puts(&key, id);
    uint64_t now_ms = clock_ms();
    AUTO(ended) ended = {0};
    LOCK(&mutex);
    if (now_ms >= swept_ms + SWEEP_INTERVAL_MS) sweep(now_ms, &ended);
    struct http_session *session = map_get(&sessions, buffer_slice(&key));
    if (session && session->taken)
        return FAIL_HINT(err, ERR_SESSION_IS_LOCKED, "A session runs one query at a time.",
                         "Session %s is locked by a concurrent client", id);
    if (!session || has_expired(session, now_ms)) {
        if (must_exist) return FAIL(err, ERR_SESSION_NOT_FOUND, "Session %s not found", id);
        if (sessions.count >= MAX_SESSIONS)
            return FAIL(err, ERR_TOO_MANY_SIMULTANEOUS_QUERIES, "%d sessions are open",
                        MAX_SESSIONS);
        session = NEW(http_session);
        session->state = *login;
        VECTOR_PUSH(&ended, map_put(&sessions, buffer_slice(&key), session));
    }
    session->taken = true;
    session->timeout_ms = timeout_s * 1000;
    *out = session;
    return 0;
}

struct session *http_session_state(struct http_session *session) {
    return &session->state;
}

void http_session_release(struct http_session *session) {
    if (!session) return;
    LOCK(&mutex);
    session->taken = false;
    session->expires_ms = clock_ms() + session->timeout_ms;
}
