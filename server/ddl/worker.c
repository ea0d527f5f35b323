// The host of the follower: a loop of its own, on which it may briefly wait, and a pool for the
// statements. In the catalog:
//     ddl/position   a POSITION record
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/net.h"
#include "server/ddl/execute.h"
#include "server/ddl/follower.h"
#include "server/ddl/housekeeping.h"
#include "storage/replication/record.h"
#include "storage/replicator/loop.h"
#include "storage/table/storage.h"

#define POSITION_KEY "ddl/position"
#define MISSED_TEXT                                                                                \
    "%" PRIu64 " ON CLUSTER entries were trimmed before this host saw them, or could not be read"

enum {
    STATEMENT_THREADS = 16,
    TRIM_INTERVAL_MS = 60000,
    DEFAULT_LIFETIME_S = 7 * 24 * 3600,
    DEFAULT_MAX_ENTRIES = 1000,
};

RECORD_TYPE(position_type, "POSITION", FIELD(NUMBER, ddl_position, queue),
            FIELD(NUMBER, ddl_position, next), FIELD(NUMBER, ddl_position, born_ms),
            FIELD(NUMBER, ddl_position, skip_below));

static struct {
    // Constant while it runs.
    struct server *server;
    struct arena arena;
    const char *queue;
    struct ddl_limits limits;
    struct pool *pool;
    bool has_old_records; // only an earlier run can have run an entry that is read now

    // The loop's.
    struct follower *follower;
    struct event *timer; // NULL once it is stopping
    uint64_t connection, trim_ms;
    const struct config *announced; // a reload may give this host new names

    _Atomic uint64_t missed;
} worker;

// Replies may still come when the worker has stopped.
STATIC_MUTEX(loop_mutex, LOCK_KEEPER);
static struct loop *loop;

static void settle(void) {
    if (!worker.timer) return;
    uint64_t now_ms = clock_ms(), wake_ms = follower_settle(worker.follower, now_ms);
    if (wake_ms != UINT64_MAX) loop_set_timer(worker.timer, wake_ms - now_ms);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *nothing) {
    settle();
}

struct question {
    struct ddl_ticket ticket;
    struct keeper_reply *reply;
};

static void deliver_reply(void *argument) {
    AUTO_FREE struct question *question = argument;
    AUTO(keeper_reply) *reply = question->reply;
    if (worker.timer) follower_on_reply(worker.follower, question->ticket, reply);
    settle();
}

static void post_reply(void *argument, const struct keeper_reply *reply) {
    struct question *question = argument;
    LOCK(&loop_mutex);
    if (!loop) {
        mem_free(question);
        return;
    }
    question->reply = keeper_reply_copy(reply);
    loop_post(loop, deliver_reply, question);
}

static void ask_keeper(UNUSED struct follower_host *host, struct ddl_ticket ticket,
                       const struct keeper_op *op) {
    struct question *question = NEW(question);
    question->ticket = ticket;
    keeper_send(worker.server->keeper, worker.connection, op, 1, post_reply, question);
}

static void create_queue(UNUSED struct follower_host *host) {
    struct error err;
    if (keeper_create_path(worker.server->keeper, worker.queue, &err))
        log_warning("Cannot create the ON CLUSTER queue: %s", err.message);
}

static void announce(UNUSED void *nothing) { ddl_announce(worker.server, worker.queue); }
static void trim(UNUSED void *nothing) { ddl_trim(worker.server, worker.queue, worker.limits); }

static void deliver_event(void *argument) {
    AUTO_FREE struct keeper_event *event = argument;
    if (event->kind != KEEPER_CHANGED) worker.connection = event->connection;
    if (event->kind == KEEPER_CONNECTED) create_queue(NULL);
    if (event->kind == KEEPER_CONNECTED ||
        (event->kind == KEEPER_CHANGED && worker.announced != worker.server->config)) {
        worker.announced = worker.server->config;
        pool_submit(worker.pool, announce, NULL);
    }
    if (event->kind == KEEPER_CHANGED && clock_ms() >= worker.trim_ms) {
        worker.trim_ms = clock_ms() + TRIM_INTERVAL_MS;
        pool_submit(worker.pool, trim, NULL);
    }
    follower_on_event(worker.follower, event);
    settle();
}

static void post_event(UNUSED void *context, const struct keeper_event *event) {
    if (event->kind == KEEPER_CHANGED && !text_equal(event->path, worker.queue)) return;
    struct keeper_event *copy = NEW(keeper_event);
    *copy = *event;
    copy->path = worker.queue;
    loop_post(loop, deliver_event, copy);
}

// The configuration answers without a name lookup, which could fail for a moment.
static bool is_own_name(UNUSED struct follower_host *host, struct ddl_host name) {
    const struct config *config = worker.server->config;
    if (name.port != config->tcp_port && name.port != config->tcp_secure_port) return false;
    EACH (cluster, &config->clusters) {
        EACH (shard, &cluster->shards) {
            EACH (replica, &shard->replicas) {
                if (replica->is_local && text_equal(replica->host, name.name)) return true;
            }
        }
    }
    return net_is_local(name.name);
}

static int find_record(UNUSED struct follower_host *host, const char *id, bool *found,
                       struct ddl_status *status, struct error *err) {
    *found = false;
    if (!worker.has_old_records) return 0; // a read would first sync the lazy changes
    int code = ddl_record_find(storage_catalog(worker.server->storage), id, found, status, err);
    if (code) log_warning("The ON CLUSTER queue waits: %s", err->message);
    return code;
}

struct run {
    struct ddl_task *task;
    bool has_status;
    struct ddl_status status;
};

static void deliver_run(void *argument) {
    AUTO_FREE struct run *run = argument;
    follower_on_ran(run->task, run->has_status ? &run->status : NULL);
    if (!worker.server->stopping) settle();
}

static void run_on_pool(void *argument) {
    struct run *run = argument;
    run->has_status = ddl_execute(worker.server, &run->task->entry, &run->status);
    loop_post(loop, deliver_run, run);
}

static void run_task(UNUSED struct follower_host *host, struct ddl_task *task) {
    struct run *run = NEW(run);
    run->task = task;
    pool_submit(worker.pool, run_on_pool, run);
}

static void advance(UNUSED struct follower_host *host, const struct ddl_position *position,
                    const char *id) {
    AUTO(buffer) bytes = {0};
    AUTO(catalog_batch) batch = {0};
    record_encode(&position_type, position, &bytes);
    catalog_put(&batch, POSITION_KEY, buffer_slice(&bytes));
    if (id) ddl_record_erase(id, &batch);
    catalog_commit_lazy(storage_catalog(worker.server->storage), &batch);
}

static void missed(UNUSED struct follower_host *host, uint64_t count) {
    log_warning(MISSED_TEXT, count);
    worker.missed += count;
}

static struct follower_host the_host = {ask_keeper, create_queue, is_own_name, find_record,
                                        run_task,   advance,      missed};

static int load_position(struct ddl_position *out, struct error *err) {
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(storage_catalog(worker.server->storage), POSITION_KEY, &record, &found, err));
    if (found) return record_decode(&position_type, buffer_slice(&record), out, err);
    out->born_ms = wall_clock_us() / 1000;
    advance(&the_host, out, NULL);
    return 0;
}

static int start(struct server *server, struct error *err) {
    const struct xml *section = xml_find(server->config->root, "distributed_ddl");
    if (!section || !server->keeper) return 0;
    struct ddl_position position = {0};
    worker.server = server;
    worker.limits = (struct ddl_limits){DEFAULT_LIFETIME_S, DEFAULT_MAX_ENTRIES};
    TRY(xml_uint(section, "task_max_lifetime", &worker.limits.lifetime_s, err));
    TRY(xml_uint(section, "max_tasks_in_queue", &worker.limits.entries, err));
    TRY(ddl_records_exist(storage_catalog(server->storage), &worker.has_old_records, err));
    TRY(load_position(&position, err));
    TRY(ddl_queue_path(server->config, &worker.arena, &worker.queue, err));
    worker.follower = follower_create(&the_host, worker.queue, position);
    worker.pool = pool_create("ddl", STATEMENT_THREADS);
    loop = loop_start("ddl-queue");
    worker.timer = evtimer_new(loop_events(loop), on_timer, NULL);
    keeper_subscribe(server->keeper, post_event, &worker);
    return 0;
}

static void stop_settling(UNUSED void *nothing) { event_free(MOVE(worker.timer)); }

static void stop(struct server *server) {
    if (!worker.follower) return;
    keeper_unsubscribe(server->keeper, &worker);
    loop_call(loop, stop_settling, NULL);
    pool_destroy(worker.pool);
    struct loop *stopped = NULL;
    {
        LOCK(&loop_mutex);
        SWAP(stopped, loop);
    }
    loop_stop(stopped);
    follower_destroy(MOVE(worker.follower));
    arena_cleanup(&worker.arena);
}

static void warn(UNUSED struct server *server, struct arena *arena, struct name_list *out) {
    uint64_t count = worker.missed;
    if (count)
        ARENA_PUSH(arena, out,
                   arena_printf(arena,
                                MISSED_TEXT ". Compare its tables and users with the other hosts'",
                                count));
}

REGISTER(service, ddl_queue) = {SERVICE_WORKERS, start, stop, .warn = warn};
