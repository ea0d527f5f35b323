#include "server/postgres/feed.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/pool.h"
#include "server/postgres/snapshot.h"
#include "server/postgres/stream.h"

enum { CHECK_INTERVAL_MS = 100, STABLE_MS = 10000 };

STATIC_MUTEX(mutex, LOCK_DDL); // a feed's thread never takes it
static VECTOR(struct feed *) feeds;
static bool may_run;

static int connect_and_follow(struct feed *feed, struct error *err) {
    const struct pg_address *address = &feed->mirrors.items[0]->target.address;
    AUTO(query) *query = feeder_query(&feed->feeder);
    AUTO(pg) *control = NULL, *replication = NULL;
    TRY(pg_connect(query, address, PG_PLAIN, &control, err));
    TRY(pg_connect(query, address, PG_REPLICATION, &replication, err));
    TRY(snapshots_take(feed, control, replication, err));
    return stream_follow(feed, control, replication, err);
}

static void run(void *argument) {
    struct feed *feed = argument;
    struct error err, logged = {0};
    for (uint64_t pause_ms = 0; !feed->feeder.stopping;) {
        uint64_t started_ms = clock_ms();
        int code = connect_and_follow(feed, &err);
        EACH (mirror, &feed->mirrors) mirror_note_phase(*mirror, PHASE_CONNECTING);
        if (feed->feeder.stopping || feed->feeder.server->stopping) return;
        if (code == FEED_RECONNECT) continue;
        EACH (mirror, &feed->mirrors) mirror_note_failure(*mirror, &err);
        if (clock_ms() > started_ms + STABLE_MS) pause_ms = 0;
        if (!pause_ms || !text_equal(err.message, logged.message))
            log_warning("Cannot follow the replication slot %s: %s", feed->slot, err.message);
        logged = err;
        feeder_sleep(&feed->feeder, pause_ms = feeder_backoff_ms(pause_ms));
    }
}

static void start(struct feed *feed) {
    if (!may_run || feed->is_running) return;
    feed->feeder.stopping = false;
    feed->wake_fd = eventfd(0, EFD_CLOEXEC);
    ASSERT(feed->wake_fd >= 0);
    feed->thread = thread_start("postgres", run, feed);
    feed->is_running = true;
}

static void stop(struct feed *feed) {
    if (!feed->is_running) return;
    feeder_stop(&feed->feeder);
    eventfd_write(feed->wake_fd, 1);
    pthread_join(feed->thread, NULL);
    fd_cleanup(&feed->wake_fd);
    feed->is_running = false;
}

void feed_join(struct mirror *mirror) {
    LOCK(&mutex);
    EACH (feed, &feeds)
        if (text_equal((*feed)->slot, mirror->slot)) mirror->feed = *feed;
    if (!mirror->feed) {
        VECTOR_PUSH(&feeds, mirror->feed = NEW(feed));
        mirror->feed->slot = mem_strdup(mirror->slot);
        feeder_init(&mirror->feed->feeder, mirror->server);
    }
    stop(mirror->feed);
    VECTOR_PUSH(&mirror->feed->mirrors, mirror);
}

static void destroy(struct feed *feed) {
    for (size_t i = feeds.count; i-- > 0;)
        if (feeds.items[i] == feed) VECTOR_REMOVE(&feeds, i);
    if (!feeds.count) VECTOR_FREE(&feeds);
    feeder_cleanup(&feed->feeder);
    VECTOR_FREE(&feed->mirrors);
    mem_free((char *)feed->slot);
    mem_free(feed);
}

void feed_leave(struct mirror *mirror) {
    LOCK(&mutex);
    struct feed *feed = mirror->feed;
    if (!feed) return;
    stop(feed);
    mirror->feed = NULL;
    for (size_t i = feed->mirrors.count; i-- > 0;)
        if (feed->mirrors.items[i] == mirror) VECTOR_REMOVE(&feed->mirrors, i);
    (feed->mirrors.count ? start : destroy)(feed);
}

void feed_start(struct mirror *mirror) {
    LOCK(&mutex);
    if (mirror->feed) start(mirror->feed);
}

int feed_resync(struct mirror *mirror, struct error *err) {
    LOCK(&mutex);
    if (!mirror->feed) return FAIL(err, ERR_TABLE_IS_DROPPED, "The table has been closed");
    stop(mirror->feed);
    struct mirror_state next = mirror->state;
    next.position = 0;
    next.pause[0] = '\0';
    next.may_reshape = true;
    int code = mirror_store(mirror, next, NULL, err);
    start(mirror->feed);
    return code;
}

int feed_await(struct mirror *mirror, struct query *query, uint64_t deadline_ms,
               struct error *err) {
    do {
        TRY(query_check(query, err));
        LOCK(&mirror->mutex);
        const struct mirror_status *status = &mirror->status;
        if (status->has_rows) return 0;
        if (status->is_failing) {
            *err = status->failure;
            if (status->phase == PHASE_PAUSED) err->hint[0] = '\0'; // there is nothing to resync
            return error_nonzero(err->code);
        }
        condition_wait_until(&mirror->changed, &mirror->mutex, clock_ms() + CHECK_INTERVAL_MS);
    } while (clock_ms() < deadline_ms);
    return 0;
}

static int start_all(UNUSED struct server *server, UNUSED struct error *err) {
    LOCK(&mutex);
    may_run = true;
    EACH (feed, &feeds) start(*feed);
    return 0;
}

static void stop_all(UNUSED struct server *server) {
    LOCK(&mutex);
    may_run = false;
    EACH (feed, &feeds) stop(*feed);
}

REGISTER(service, feeds) = {SERVICE_WORKERS, start_all, stop_all};
