// Each host follows the ON CLUSTER queue on one thread, which sleeps until a watch fires or a
// statement ends. Statements run on a pool, each once the earlier ones in its scope have.
// In the catalog:
//     ddl/position   a POSITION record
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mutex.h"
#include "server/ddl/housekeeping.h"
#include "server/ddl/task.h"
#include "storage/replication/record.h"
#include "storage/table/storage.h"

#define POSITION_KEY "ddl/position"

enum {
    STATEMENT_THREADS = 16,
    SHOW_ACTIVE_AFTER_MS = 300,
    RETRY_MS = 1000,
    TRIM_INTERVAL_MS = 60000,
    DEFAULT_LIFETIME_S = 7 * 24 * 3600,
    DEFAULT_MAX_ENTRIES = 1000,
};

struct position {
    uint64_t queue; // when its node was made, which tells it from one that was lost; 0 at first
    uint64_t next;  // every entry before it is done with
    // A new disk skips the entries that were there before it: they would replay old DROPs.
    uint64_t born_ms, skip_below;
};

RECORD_TYPE(position_type, "POSITION", FIELD(NUMBER, position, queue), FIELD(NUMBER, position, next),
            FIELD(NUMBER, position, born_ms), FIELD(NUMBER, position, skip_below));

struct outcome {
    struct ddl_task *task;
    enum ddl_task_stage stage;
};

struct worker {
    // Immutable.
    struct server *server;
    const char *queue;
    struct ddl_limits limits;
    struct pool *pool;
    pthread_t thread;
    struct arena arena;

    // Its thread's.
    struct position position;
    uint64_t next_unread, trimmed_ms, wake_ms;
    bool needs_listing, needs_announcing;
    VECTOR(struct ddl_task *) tasks; // from `position.next` on

    struct mutex mutex; // LOCK_LEAF; guards the rest
    struct condition woken;
    bool connected, reconnected, queue_changed, stopping;
    VECTOR(struct outcome) outcomes;
    uint64_t missed; // entries that were trimmed before this host saw them
};

static struct worker *the_worker;

static void on_event(void *context, const struct keeper_event *event) {
    struct worker *worker = context;
    if (event->kind == KEEPER_CHANGED && !text_equal(event->path, worker->queue)) return;
    LOCK(&worker->mutex);
    if (event->kind == KEEPER_CHANGED)
        worker->queue_changed = true;
    else
        worker->reconnected = worker->connected = event->kind == KEEPER_CONNECTED;
    condition_signal(&worker->woken);
}

static void save_position(const struct worker *worker, struct catalog_batch *batch) {
    AUTO(buffer) bytes = {0};
    record_encode(&position_type, &worker->position, &bytes);
    catalog_put(batch, POSITION_KEY, buffer_slice(&bytes));
    catalog_commit_lazy(storage_catalog(worker->server->storage), batch);
}

static void recognize_queue(struct worker *worker, const struct keeper_reply *listing) {
    struct position *position = &worker->position;
    if (position->queue == (uint64_t)listing->stat.ctime_ms) return;
    position->next = position->skip_below = worker->next_unread = 0;
    for (size_t i = 0; !position->queue && i < listing->child_count; i++) {
        uint64_t number = 0;
        if (ddl_entry_number(listing->children[i], &number)) position->skip_below = number + 1;
    }
    position->queue = (uint64_t)listing->stat.ctime_ms;
    AUTO(catalog_batch) batch = {0};
    save_position(worker, &batch);
}

static void note_gap(struct worker *worker, uint64_t number) {
    uint64_t expected = MAX(worker->next_unread, worker->position.skip_below);
    if (number <= expected) return;
    log_warning("%" PRIu64 " ON CLUSTER entries were trimmed before this host saw them", number - expected);
    LOCK(&worker->mutex);
    worker->missed += number - expected;
}

static void skip(struct ddl_task *task) {
    struct error cause;
    error_set(&cause, ERR_UNFINISHED, "Run the statement there if it needs it.",
              "The host skipped it: it has a new data folder, which is younger than the entry");
    task->status = (struct ddl_status){ERR_UNFINISHED, mem_strdup(error_describe(&cause).text), 0};
    task->stage = DDL_RAN;
}

static int read_entry(struct worker *worker, const char *name, uint64_t number, struct error *err) {
    AUTO_FREE char *node = mem_printf("%s/%s", worker->queue, name);
    AUTO(keeper_reply) *reply = NULL;
    struct keeper_op get = {KEEPER_GET, .path = node};
    enum keeper_code code = keeper_call(worker->server->keeper, &get, 1, &reply);
    if (code != KEEPER_OK) return code == KEEPER_NO_NODE ? 0 : keeper_fail(code, node, err);
    struct ddl_task *task = NULL;
    TRY(ddl_task_create(worker->server, node, number, reply->data, &task, err));
    if (task->stage == DDL_WAITING && number < worker->position.skip_below &&
        (uint64_t)reply->stat.ctime_ms < worker->position.born_ms)
        skip(task);
    note_gap(worker, number);
    worker->next_unread = number + 1;
    VECTOR_PUSH(&worker->tasks, task);
    return 0;
}

static int read_queue(struct worker *worker, struct keeper_reply **listing, struct error *err) {
    struct keeper *keeper = worker->server->keeper;
    if (worker->needs_announcing) {
        TRY(keeper_create_path(keeper, worker->queue, err));
        ddl_announce(worker->server, worker->queue);
        worker->needs_announcing = false;
    }
    struct keeper_op list = {KEEPER_LIST, worker->queue, .watch = true};
    enum keeper_code code = keeper_call(keeper, &list, 1, listing);
    worker->needs_announcing = code == KEEPER_NO_NODE;
    if (code != KEEPER_OK) return keeper_fail(code, worker->queue, err);
    recognize_queue(worker, *listing);
    for (size_t i = 0; i < (*listing)->child_count && !worker->server->stopping; i++) {
        uint64_t number = 0;
        if (ddl_entry_number((*listing)->children[i], &number) && number >= worker->next_unread)
            TRY(read_entry(worker, (*listing)->children[i], number, err));
    }
    return 0;
}

static void run_task(void *task) {
    struct outcome outcome = {task, ddl_task_run(task)};
    LOCK(&the_worker->mutex);
    VECTOR_PUSH(&the_worker->outcomes, outcome);
    condition_signal(&the_worker->woken);
}

static bool is_blocked(const struct worker *worker, const struct ddl_task *task) {
    for (struct ddl_task *const *earlier = worker->tasks.items; *earlier != task; earlier++)
        if ((*earlier)->stage < DDL_RAN && ddl_scopes_meet(&(*earlier)->scope, &task->scope))
            return true;
    return false;
}

static void advance_task(struct worker *worker, struct ddl_task *task) {
    if (task->stage == DDL_WAITING && !is_blocked(worker, task)) {
        task->stage = DDL_RUNNING;
        task->started_ms = clock_ms();
        pool_submit(worker->pool, run_task, task);
    }
    uint64_t active_ms = task->started_ms + SHOW_ACTIVE_AFTER_MS;
    bool is_active = task->stage == DDL_RUNNING && clock_ms() >= active_ms;
    if (task->stage == DDL_RUNNING && !is_active) worker->wake_ms = MIN(worker->wake_ms, active_ms);
    if (is_active != task->shown_active) ddl_task_show_active(task, is_active);
    task->shown_active = is_active;
    if (task->stage == DDL_RAN && ddl_task_report(task)) task->stage = DDL_REPORTED;
}

static void pass_reported(struct worker *worker) {
    AUTO(catalog_batch) batch = {0};
    if (!worker->tasks.count || worker->tasks.items[0]->stage != DDL_REPORTED) return;
    while (worker->tasks.count && worker->tasks.items[0]->stage == DDL_REPORTED) {
        AUTO(ddl_task) *task = worker->tasks.items[0];
        VECTOR_REMOVE(&worker->tasks, 0);
        ddl_task_forget(task, &batch);
        worker->position.next = MIN(task->number + 1, worker->next_unread);
    }
    save_position(worker, &batch);
}

static void take_turn(struct worker *worker) {
    AUTO(keeper_reply) *listing = NULL;
    struct error err;
    if (worker->needs_listing && read_queue(worker, &listing, &err)) {
        log_debug("Cannot read the ON CLUSTER queue: %s", err.message);
        worker->wake_ms = clock_ms() + RETRY_MS;
        return;
    }
    worker->needs_listing = false;
    EACH (task, &worker->tasks) advance_task(worker, *task);
    pass_reported(worker);
    if (listing && clock_ms() - worker->trimmed_ms >= TRIM_INTERVAL_MS) {
        worker->trimmed_ms = clock_ms();
        ddl_trim(worker->server, worker->queue, listing, worker->limits);
    }
}

static bool has_news(const struct worker *worker) {
    return worker->reconnected || worker->queue_changed || worker->outcomes.count ||
           clock_ms() >= worker->wake_ms;
}

// False when it is time to stop.
static bool await_turn(struct worker *worker) {
    LOCK(&worker->mutex);
    while (!worker->stopping && !(worker->connected && has_news(worker))) {
        if (worker->connected && worker->wake_ms != UINT64_MAX)
            condition_wait_until(&worker->woken, &worker->mutex, worker->wake_ms);
        else
            condition_wait(&worker->woken, &worker->mutex);
    }
    EACH (outcome, &worker->outcomes) outcome->task->stage = outcome->stage;
    worker->needs_announcing |= worker->reconnected;
    worker->needs_listing |= worker->reconnected || worker->queue_changed;
    worker->reconnected = worker->queue_changed = false;
    worker->outcomes.count = 0;
    worker->wake_ms = UINT64_MAX;
    return !worker->stopping;
}

static void follow_queue(void *worker) {
    while (await_turn(worker)) take_turn(worker);
}

static void worker_destroy(struct worker *worker) {
    EACH (task, &worker->tasks) ddl_task_destroy(*task);
    VECTOR_FREE(&worker->tasks);
    VECTOR_FREE(&worker->outcomes);
    arena_cleanup(&worker->arena);
    mem_free(worker);
}
DEFINE_CLEANUP(worker, worker_destroy)

static int load_position(struct worker *worker, struct error *err) {
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(storage_catalog(worker->server->storage), POSITION_KEY, &record, &found, err));
    if (found) return record_decode(&position_type, buffer_slice(&record), &worker->position, err);
    AUTO(catalog_batch) batch = {0};
    worker->position.born_ms = wall_clock_us() / 1000;
    save_position(worker, &batch);
    return 0;
}

static int start(struct server *server, struct error *err) {
    const struct xml *section = xml_find(server->config->root, "distributed_ddl");
    if (!section || !server->keeper) return 0;
    AUTO(worker) *worker = NEW(worker);
    *worker = (struct worker){.server = server,
                              .limits = {DEFAULT_LIFETIME_S, DEFAULT_MAX_ENTRIES},
                              .wake_ms = UINT64_MAX,
                              .mutex = MUTEX_INIT(LOCK_LEAF)};
    TRY(ddl_queue_path(server->config, &worker->arena, &worker->queue, err));
    TRY(xml_uint(section, "task_max_lifetime", &worker->limits.lifetime_s, err));
    TRY(xml_uint(section, "max_tasks_in_queue", &worker->limits.entries, err));
    TRY(load_position(worker, err));
    worker->next_unread = worker->position.next;
    worker->pool = pool_create("ddl", STATEMENT_THREADS);
    the_worker = MOVE(worker);
    keeper_subscribe(server->keeper, on_event, the_worker);
    the_worker->thread = thread_start("ddl-queue", follow_queue, the_worker);
    return 0;
}

static void stop(struct server *server) {
    if (!the_worker) return;
    keeper_unsubscribe(server->keeper, the_worker);
    {
        LOCK(&the_worker->mutex);
        the_worker->stopping = true;
        condition_signal(&the_worker->woken);
    }
    pthread_join(the_worker->thread, NULL);
    pool_destroy(the_worker->pool);
    worker_destroy(MOVE(the_worker));
}

static void warn(UNUSED struct server *server, struct arena *arena, struct name_list *out) {
    if (!the_worker) return;
    LOCK(&the_worker->mutex);
    if (the_worker->missed)
        ARENA_PUSH(arena, out,
                   arena_printf(arena,
                                "%" PRIu64 " ON CLUSTER entries were trimmed before this host saw "
                                "them. Compare its tables and users with the other hosts'",
                                the_worker->missed));
}

REGISTER(service, ddl_queue) = {SERVICE_WORKERS, start, stop, .warn = warn};
