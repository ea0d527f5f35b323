// The bridge between a table's machine, which lives on the loop, and the threads that use it.
#include "base/clock.h"

#include "base/random.h"
#include "storage/part/detached.h"
#include "storage/replication/snapshot.h"
#include "storage/replicator/internal.h"
#include "storage/replicator/registry.h"
#include "storage/table/merging.h"

enum { PATIENCE_CHECK_MS = 100 };

static struct replica_time now(void) { return (struct replica_time){clock_ms(), wall_clock_s()}; }

static void settle(struct runner *runner) {
    struct replica_time time = now();
    runner->is_settled = true;
    uint64_t wake_ms = replica_settle(runner->replica, time);
    if (wake_ms >= runner->wake_ms) return; // waking early costs less than moving the timer
    uint64_t delay_ms = wake_ms > time.now_ms ? wake_ms - time.now_ms : 0;
    runner->wake_ms = wake_ms;
    loop_set_timer(runner->timer, delay_ms);
}

static void on_settle(UNUSED evutil_socket_t fd, UNUSED short what, void *runner) {
    settle(runner);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *argument) {
    struct runner *runner = argument;
    runner->wake_ms = NEVER;
    settle(runner);
}

void runner_step(struct runner *runner, struct replica_event event) {
    replica_step(runner->replica, &event, now());
    if (runner->is_settled) event_active(runner->settle, 0, 0);
    runner->is_settled = false;
}

void runner_deliver(struct runner *runner, struct delivery delivery) {
    if (runner->replica)
        runner_step(runner, (struct replica_event){REPLICA_DELIVERY, .delivery = delivery});
    else
        for (size_t i = 0; i < delivery.part_count; i++) host_release(&delivery.parts[i]);
}

struct runner *runner_ref(struct runner *runner) {
    runner->refs++;
    return runner;
}

void runner_unref(struct runner *runner) {
    if (!runner || --runner->refs) return;
    ASSERT(!runner->replica);
    table_unref(runner->table);
    VECTOR_FREE(&runner->jobs);
    mem_free(runner->path);
    mem_free(runner->name);
    mem_free(runner);
}

// Takes up the limits that are the runner's own, and returns the settings of its machine.
static struct replica_settings adopt_settings(struct runner *runner,
                                              struct runner_switches switches) {
    struct table *table = runner->table;
    struct table_settings settings = table_settings(table);
    runner->fetch_limit.bytes_per_s = settings.max_replicated_fetches_network_bandwidth;
    runner->send_limit.bytes_per_s = settings.max_replicated_sends_network_bandwidth;
    return (struct replica_settings){
        .policy = {.may_lead = settings.replicated_can_become_leader,
                   .fetch_only = settings.always_fetch_merged_part,
                   .merges_stopped = table_merges_stopped(table) || switches.queue_stopped,
                   .threshold_s = settings.execute_merges_on_single_replica_time_threshold},
        .fetches_stopped = switches.fetches_stopped,
        .queue_stopped = switches.queue_stopped,
        .merge_limits = {settings.max_bytes_to_merge_at_max_space_in_pool,
                         settings.max_parts_to_merge_at_once,
                         settings.min_age_to_force_merge_seconds,
                         settings.min_age_to_force_merge_on_partition_only,
                         settings.parts_to_throw_insert},
        .max_planned_merges = settings.max_replicated_merges_in_queue,
    };
}

// What a machine starts from.
struct inventory {
    struct buffer state, mark;
    struct named_parts active;
    VECTOR(struct part_copy) staged;
};

static void inventory_cleanup(struct inventory *inventory) {
    buffer_cleanup(&inventory->state);
    buffer_cleanup(&inventory->mark);
    EACH (copy, &inventory->staged) host_release(copy);
    VECTOR_FREE(&inventory->active);
    VECTOR_FREE(&inventory->staged);
}

static int take_inventory(struct runner *runner, struct inventory *out, struct error *err) {
    TRY(host_load_saved(runner->replicator, runner->table, SAVED_STATE, &out->state, err));
    TRY(host_load_saved(runner->replicator, runner->table, SAVED_MARK, &out->mark, err));
    AUTO(part_list) active = {0};
    AUTO(part_list) staged = {0};
    table_active_parts(runner->table, &active);
    table_staged_parts(runner->table, &staged);
    EACH (part, &active)
        VECTOR_PUSH(&out->active,
                    (struct named_part){(*part)->name, (*part)->origin, host_facts(*part)});
    EACH (part, &staged) VECTOR_PUSH(&out->staged, host_hold(part_ref(*part), NULL, 0));
    return 0;
}

static int create_machine(struct runner *runner, const struct runner_options *options,
                          struct error *err) {
    AUTO(inventory) inventory = {0};
    if (!options->is_new) TRY(take_inventory(runner, &inventory, err));
    struct replica_options machine = {
        .path = options->path,
        .name = options->name,
        .address = runner->replicator->address,
        .schema = options->schema,
        .schema_version = table_schema(runner->table)->version,
        .disk = options->disk,
        .incarnation = runner->incarnation,
        .settings = adopt_settings(runner, options->switches),
        .nodes_per_segment = DEFAULT_NODES_PER_SEGMENT,
        .max_push_bytes = PART_INLINE_MAX_BYTES,
        .saved_state = buffer_slice(&inventory.state),
        .saved_mark = buffer_slice(&inventory.mark),
        .is_restored = options->is_restored,
        .reset_token = options->reset_token,
        .deduplication_window = table_settings(runner->table).replicated_deduplication_window,
        .replaced_disk = options->replaced_disk,
        .active = &inventory.active,
        .staged = inventory.staged.items,
        .staged_count = inventory.staged.count,
    };
    TRY(replica_create(&machine, &runner->host, now(), &runner->replica, err));
    inventory.staged.count = 0;
    return 0;
}

static void open_on_loop(void *argument) {
    struct runner *runner = argument;
    struct event_base *events = loop_events(runner->replicator->loop);
    runner->settle = event_new(events, -1, 0, on_settle, runner);
    runner->timer = evtimer_new(events, on_timer, runner);
    replicator_add(runner->replicator, runner);
}

int runner_open(struct replicator *replicator, const struct runner_options *options,
                struct runner **out, struct error *err) {
    TRACK(tracker_root());
    AUTO(runner) *runner = NEW(runner);
    *runner = (struct runner){.replicator = replicator,
                              .table = table_ref(options->table),
                              .follower = options->follower,
                              .path = mem_strdup(options->path),
                              .name = mem_strdup(options->name),
                              .incarnation = random_u64() | 1,
                              .refs = 1,
                              .is_settled = true,
                              .wake_ms = NEVER};
    host_init(&runner->host);
    TRY(create_machine(runner, options, err));
    loop_post(replicator->loop, open_on_loop, runner);
    *out = MOVE(runner);
    return 0;
}

int runner_prepare_restore(struct replicator *replicator, struct table *table, const char *path,
                           struct error *err) {
    AUTO(buffer) saved = {0};
    AUTO(table_state) state = {0};
    AUTO(part_list) staged = {0};
    TRY(host_load_saved(replicator, table, SAVED_STATE, &saved, err));
    TRY(snapshot_decode(buffer_slice(&saved), &state, err));
    table_staged_parts(table, &staged);
    EACH (part, &staged) TRY(detached_keep(*part, table_uuid(table), "unlogged", err));
    return registry_restore(replicator->keeper, path, &state, err);
}

static void close_on_loop(void *argument) {
    struct runner *runner = argument;
    if (!runner->replica) return;
    replicator_remove(runner->replicator, runner);
    replica_destroy(MOVE(runner->replica), true);
    event_free(runner->settle);
    event_free(runner->timer);
}

void runner_close(struct runner *runner) {
    loop_call(runner->replicator->loop, close_on_loop, runner);
}

// A request, and the thread that waits for it.
struct waiter {
    struct replica_request request;
    struct runner *runner;
    struct mutex mutex; // LOCK_LEAF; guards `answered`
    struct condition changed;
    bool answered;
};

void runner_on_answer(UNUSED struct replica_host *host, struct replica_request *request) {
    struct waiter *waiter = CONTAINER_OF(request, struct waiter, request);
    LOCK(&waiter->mutex);
    waiter->answered = true;
    condition_signal(&waiter->changed);
}

static void submit_on_loop(void *argument) {
    struct waiter *waiter = argument;
    struct runner *runner = waiter->runner;
    struct replica_request *request = &waiter->request;
    if (runner->replica) {
        runner_step(runner, (struct replica_event){REPLICA_REQUEST, .request = request});
        return;
    }
    for (size_t i = 0; i < request->part_count; i++)
        runner->host.discard(&runner->host, &request->parts[i]);
    error_set(&request->error, ERR_TABLE_IS_READ_ONLY, "", "Replica %s of %s is shutting down",
              runner->name, runner->path);
    runner_on_answer(NULL, request);
}

static void cancel_on_loop(void *argument) {
    struct waiter *waiter = argument;
    if (waiter->runner->replica)
        runner_step(waiter->runner,
                    (struct replica_event){REPLICA_CANCEL, .request = &waiter->request});
}

static bool await_answer(struct waiter *waiter) {
    uint64_t deadline_ms = clock_ms() + PATIENCE_CHECK_MS;
    LOCK(&waiter->mutex);
    while (!waiter->answered &&
           condition_wait_until(&waiter->changed, &waiter->mutex, deadline_ms)) {
    }
    return waiter->answered;
}

int runner_call(struct runner *runner, struct replica_request *request, struct patience patience,
                struct error *err) {
    struct loop *loop = runner->replicator->loop;
    struct waiter waiter = {.request = *request, .runner = runner, .mutex = MUTEX_INIT(LOCK_LEAF)};
    int gave_up = 0;
    loop_post(loop, submit_on_loop, &waiter);
    while (!await_answer(&waiter)) {
        gave_up = patience.check ? patience.check(patience.context, err) : 0;
        if (gave_up) loop_call(loop, cancel_on_loop, &waiter);
    }
    *request = waiter.request;
    if (gave_up && request->error.code == ERR_QUERY_WAS_CANCELLED) return gave_up;
    if (request->error.code) *err = request->error;
    return request->error.code;
}

int runner_insert(struct runner *runner, const struct part_list *parts,
                  struct replica_request *request, struct patience patience, struct error *err) {
    TRY(table_stage(runner->table, parts, err));
    AUTO_VECTOR(struct part_copy) copies = {0};
    EACH (part, parts) VECTOR_PUSH(&copies, host_hold(part_ref(*part), NULL, 0));
    request->parts = copies.items;
    request->part_count = copies.count;
    int code = runner_call(runner, request, patience, err);
    request->parts = NULL;
    return code;
}

int runner_await_peer(struct runner *runner, struct contact peer, uint64_t timeout_ms,
                      struct patience patience, struct error *err) {
    AUTO(socket) *socket = NULL;
    TRY(dialer_take(runner->replicator, peer.address, &socket, err));
    struct message message = {MESSAGE_SYNC, peer.incarnation, .timeout_ms = timeout_ms};
    TRY(message_send(socket, &message, err));
    uint64_t deadline_ms = clock_ms() + timeout_ms;
    while (!socket_readable(socket, PATIENCE_CHECK_MS) && clock_ms() < deadline_ms)
        if (patience.check) TRY(patience.check(patience.context, err));
    TRY(message_expect(socket, MESSAGE_DONE, &message, NULL, err));
    dialer_return(runner->replicator, peer.address, MOVE(socket));
    return 0;
}

int runner_await_detached(struct runner *runner, struct patience patience, struct error *err) {
    for (; runner->detaching; sleep_ms(1))
        if (patience.check) TRY(patience.check(patience.context, err));
    if (!atomic_exchange(&runner->failed_detachments, 0)) return 0;
    return FAIL_HINT(err, ERR_UNFINISHED, "See the server's log, then run SYSTEM RESTART REPLICA.",
                     "Replica %s could not set a part aside, and still shows it", runner->name);
}

struct event_for {
    struct runner *runner;
    struct replica_event event;
};

static void step_on_loop(void *argument) {
    const struct event_for *posted = argument;
    if (posted->runner->replica) runner_step(posted->runner, posted->event);
}

void runner_configure(struct runner *runner, struct runner_switches switches) {
    struct replica_event event = {REPLICA_SETTINGS, .settings = adopt_settings(runner, switches)};
    loop_call(runner->replicator->loop, step_on_loop, &(struct event_for){runner, event});
}

struct status_call {
    struct runner *runner;
    struct arena *arena;
    struct runner_status *out;
};

static void status_on_loop(void *argument) {
    const struct status_call *call = argument;
    struct runner *runner = call->runner;
    *call->out =
        (struct runner_status){.replica = {.trouble = "It is shutting down", .warning = ""}};
    if (!runner->replica) return;
    if (!runner->is_settled) settle(runner);
    replica_report(runner->replica, call->arena, &call->out->replica);
    jobs_list_fetches(runner, call->arena, call->out);
}

void runner_status(struct runner *runner, struct arena *arena, struct runner_status *out) {
    loop_call(runner->replicator->loop, status_on_loop, &(struct status_call){runner, arena, out});
}

struct mutations_call {
    struct runner *runner;
    struct arena *arena;
    struct mutation_list *out;
    bool is_open;
};

static void list_mutations_on_loop(void *argument) {
    struct mutations_call *call = argument;
    if (!(call->is_open = call->runner->replica)) return;
    if (!call->runner->is_settled) settle(call->runner);
    *call->out = replica_mutations(call->runner->replica, call->arena);
}

int runner_mutations(struct runner *runner, struct arena *arena, struct mutation_list *out,
                     struct error *err) {
    struct mutations_call call = {runner, arena, out, false};
    loop_call(runner->replicator->loop, list_mutations_on_loop, &call);
    if (call.is_open) return 0;
    return FAIL(err, ERR_TABLE_IS_READ_ONLY, "Replica %s of %s is shutting down", runner->name,
                runner->path);
}
