#include "storage/replicator/replicator.h"

#include "storage/replicator/internal.h"

enum { FETCH_THREADS = 8, SMALL_MERGE_THREADS = 4, SEND_THREADS = 16, SERVING_THREADS = 64 };

static struct slice incarnation_key(const uint64_t *incarnation) {
    return SLICE(incarnation, sizeof *incarnation);
}

void replicator_add(struct replicator *replicator, struct runner *runner) {
    runner->next_with_path = map_put(&replicator->by_path, slice_of(runner->path), runner);
    map_put(&replicator->by_incarnation, incarnation_key(&runner->incarnation), runner);
    if (replicator->connected.connection)
        runner_step(runner,
                    (struct replica_event){REPLICA_KEEPER_EVENT, .keeper = replicator->connected});
}

void replicator_remove(struct replicator *replicator, struct runner *runner) {
    map_remove(&replicator->by_incarnation, incarnation_key(&runner->incarnation));
    struct runner *first = map_remove(&replicator->by_path, slice_of(runner->path));
    struct runner **link = &first;
    while (*link != runner) link = &(*link)->next_with_path;
    *link = runner->next_with_path;
    if (first) map_put(&replicator->by_path, slice_of(runner->path), first);
}

struct runner *replicator_find(const struct replicator *replicator, uint64_t incarnation) {
    return map_get(&replicator->by_incarnation, incarnation_key(&incarnation));
}

void replicator_work_began(struct replicator *replicator) {
    LOCK(&replicator->mutex);
    replicator->busy++;
}

void replicator_work_ended(struct replicator *replicator) {
    LOCK(&replicator->mutex);
    if (--replicator->busy == 0) condition_signal(&replicator->became_idle);
}

struct posted_event {
    struct replicator *replicator;
    struct keeper_event event;
    char path[];
};

// A changed node concerns the tables whose path is one of its ancestors.
static void route_change(struct replicator *replicator, struct replica_event event) {
    const char *path = event.keeper.path;
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        struct runner *runner = map_get(&replicator->by_path, SLICE(path, end - path));
        for (; runner; runner = runner->next_with_path) runner_step(runner, event);
    }
}

static void route_event(void *argument) {
    AUTO_FREE struct posted_event *posted = argument;
    struct replicator *replicator = posted->replicator;
    struct replica_event event = {REPLICA_KEEPER_EVENT, .keeper = posted->event};
    if (posted->event.kind == KEEPER_CHANGED) {
        route_change(replicator, event);
        return;
    }
    replicator->connected = posted->event;
    MAP_EACH (entry, &replicator->by_incarnation) runner_step(entry->value, event);
}

static void post_event(void *replicator, const struct keeper_event *event) {
    if (event->kind == KEEPER_CHANGED && !event->path[0]) return;
    size_t size = event->path ? strlen(event->path) : 0;
    struct posted_event *posted = mem_alloc(sizeof *posted + size + 1);
    posted->replicator = replicator;
    posted->event = *event;
    if (event->path) posted->event.path = memcpy(posted->path, event->path, size);
    loop_post(posted->replicator->loop, route_event, posted);
}

struct start {
    struct replicator *replicator;
    const struct replicator_options *options;
};

static void start_on_loop(void *argument) {
    const struct start *start = argument;
    pusher_start(start->replicator);
    for (size_t i = 0; i < start->options->listener_count; i++)
        listener_start(start->replicator, start->options->listeners[i]);
}

struct replicator *replicator_start(const struct replicator_options *options) {
    struct replicator *replicator = NEW(replicator);
    *replicator = (struct replicator){
        .storage = options->storage,
        .keeper = options->keeper,
        .address = mem_strdup(options->address),
        .credentials = message_credentials(options->user, options->password),
        .secure = options->secure,
        .loop = loop_start("replication"),
        .small_fetches = pool_create("fetch", FETCH_THREADS),
        .large_fetches = pool_create("large-fetch", FETCH_THREADS),
        .small_merges = pool_create("small-merge", SMALL_MERGE_THREADS),
        .sends = pool_create("supply", SEND_THREADS),
        .serving = pool_create("interserver", SERVING_THREADS),
        .mutex = MUTEX_INIT(LOCK_LEAF),
    };
    loop_call(replicator->loop, start_on_loop, &(struct start){replicator, options});
    keeper_subscribe(replicator->keeper, post_event, replicator);
    return replicator;
}

static void stop_on_loop(void *argument) {
    struct replicator *replicator = argument;
    ASSERT(!replicator->by_incarnation.count);
    replicator->stopping = true;
    listener_stop(replicator);
    pusher_stop(replicator);
}

void replicator_stop(struct replicator *replicator) {
    keeper_unsubscribe(replicator->keeper, replicator);
    loop_call(replicator->loop, stop_on_loop, replicator);
    {
        LOCK(&replicator->mutex);
        while (replicator->busy) condition_wait(&replicator->became_idle, &replicator->mutex);
    }
    pool_destroy(replicator->small_fetches);
    pool_destroy(replicator->large_fetches);
    pool_destroy(replicator->small_merges);
    pool_destroy(replicator->sends);
    pool_destroy(replicator->serving);
    loop_stop(replicator->loop);
    dialer_close_all(replicator);
    map_cleanup(&replicator->by_path);
    map_cleanup(&replicator->by_incarnation);
    VECTOR_FREE(&replicator->callers);
    mem_free(replicator->address);
    mem_free(replicator);
}
