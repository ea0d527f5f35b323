#include "server/ddl/follower.h"

#include "sql/parser.h"

enum { SHOW_ACTIVE_AFTER_MS = 300, RETRY_MS = 1000 };

enum purpose { FOR_NOTHING, FOR_LISTING, FOR_ENTRY, FOR_REPORT };

struct follower {
    struct follower_host *host;
    const char *queue;
    struct ddl_position position;
    uint64_t next_unread;
    VECTOR(struct ddl_task *) tasks; // from `position.next` on

    bool connected, needs_listing;
    bool is_recognized; // the queue has been listed in this connection
    bool has_failed;    // it begins a new round after a pause
    uint64_t round, retry_ms;
    size_t reads; // that are unanswered
};

static void task_destroy(struct ddl_task *task) {
    ddl_entry_cleanup(&task->entry);
    ddl_status_cleanup(&task->status);
    arena_cleanup(&task->arena);
    mem_free(task);
}

struct follower *follower_create(struct follower_host *host, const char *queue,
                                 struct ddl_position position) {
    struct follower *follower = NEW(follower);
    *follower = (struct follower){
        .host = host, .queue = queue, .position = position, .next_unread = position.next};
    return follower;
}

void follower_destroy(struct follower *follower) {
    EACH (task, &follower->tasks) task_destroy(*task);
    VECTOR_FREE(&follower->tasks);
    mem_free(follower);
}

static void ask(struct follower *follower, enum purpose purpose, uint64_t number,
                struct keeper_op op) {
    follower->reads += purpose == FOR_LISTING || purpose == FOR_ENTRY;
    follower->host->ask_keeper(follower->host,
                               (struct ddl_ticket){follower->round, number, purpose}, &op);
}

// Forgets the requests that are out: all of them are safe to send again.
static void end_round(struct follower *follower) {
    follower->round++;
    follower->reads = 0;
    follower->needs_listing = true;
    EACH (task, &follower->tasks) {
        if ((*task)->stage == DDL_REPORTING) (*task)->stage = DDL_RAN;
    }
}

static void fail(struct follower *follower) {
    end_round(follower);
    follower->has_failed = true;
}

void follower_on_event(struct follower *follower, const struct keeper_event *event) {
    if (event->kind == KEEPER_CHANGED) {
        follower->needs_listing |= text_equal(event->path, follower->queue);
        return;
    }
    end_round(follower);
    follower->connected = event->kind == KEEPER_CONNECTED;
    follower->has_failed = follower->is_recognized = false;
    follower->retry_ms = 0;
}

static void recognize_queue(struct follower *follower, const struct keeper_reply *listing) {
    struct ddl_position *position = &follower->position;
    follower->is_recognized = true;
    if (position->queue == (uint64_t)listing->stat.ctime_ms) return;
    EACH (task, &follower->tasks) (*task)->is_orphan = true;
    position->next = position->skip_below = follower->next_unread = 0;
    for (size_t i = 0; !position->queue && i < listing->child_count; i++) {
        uint64_t number = 0;
        if (ddl_entry_number(listing->children[i], &number)) position->skip_below = number + 1;
    }
    position->queue = (uint64_t)listing->stat.ctime_ms;
    follower->host->advance(follower->host, position, NULL);
}

static char *node_of(const struct follower *follower, uint64_t number) {
    return mem_printf("%s/" DDL_ENTRY_PREFIX "%010llu", follower->queue,
                      (unsigned long long)number);
}

static void read_entry(struct follower *follower, uint64_t number) {
    AUTO_FREE char *node = node_of(follower, number);
    ask(follower, FOR_ENTRY, number, (struct keeper_op){KEEPER_GET, .path = node});
}

static void on_listing(struct follower *follower, const struct keeper_reply *listing) {
    recognize_queue(follower, listing);
    for (size_t i = 0; i < listing->child_count; i++) {
        uint64_t number = 0;
        if (!ddl_entry_number(listing->children[i], &number) || number < follower->next_unread)
            continue;
        read_entry(follower, number);
    }
}

static void skip(struct ddl_task *task) {
    struct error cause;
    error_set(&cause, ERR_UNFINISHED, "Run the statement there if it needs it.",
              "The host skipped it: it has a new data folder, which is younger than the entry");
    task->status = (struct ddl_status){ERR_UNFINISHED, mem_strdup(error_describe(&cause).text), 0};
    task->stage = DDL_RAN;
}

static int prepare(struct follower *follower, struct ddl_task *task, uint64_t created_ms,
                   struct error *err) {
    struct follower_host *host = follower->host;
    EACH (name, &task->entry.hosts) {
        if (host->is_own_name(host, *name)) ARENA_PUSH(&task->arena, &task->own_names, *name);
    }
    if (!task->own_names.count) return 0;
    // One that does not parse touches nothing: it fails when it is run.
    struct statement *statement = NULL;
    if (!parse_statement(slice_of(task->entry.query), &task->arena, &statement, err))
        task->scope = ddl_scope_of(statement, &task->arena);
    bool has_run = false;
    TRY(host->find_record(host, task->entry.id, &has_run, &task->status, err));
    task->stage = has_run ? DDL_RAN : DDL_WAITING;
    if (!has_run && task->number < follower->position.skip_below &&
        created_ms < follower->position.born_ms)
        skip(task);
    return 0;
}

static void on_entry(struct follower *follower, uint64_t number, const struct keeper_reply *reply) {
    struct ddl_task *task = NEW(ddl_task);
    AUTO_FREE char *node = node_of(follower, number);
    *task = (struct ddl_task){.number = number, .stage = DDL_REPORTED};
    task->node = arena_strdup(&task->arena, node);
    struct error err;
    bool is_readable = !ddl_entry_decode(reply->data, &task->entry, &err);
    if (is_readable && prepare(follower, task, (uint64_t)reply->stat.ctime_ms, &err)) {
        task_destroy(task);
        fail(follower);
        return;
    }
    uint64_t expected = MAX(follower->next_unread, follower->position.skip_below);
    if (number + !is_readable > expected)
        follower->host->missed(follower->host, number + !is_readable - expected);
    follower->next_unread = number + 1;
    VECTOR_PUSH(&follower->tasks, task);
}

static void on_reported(struct follower *follower, uint64_t number) {
    EACH (task, &follower->tasks) {
        if ((*task)->number == number && (*task)->stage == DDL_REPORTING)
            (*task)->stage = DDL_REPORTED;
    }
}

void follower_on_reply(struct follower *follower, struct ddl_ticket ticket,
                       const struct keeper_reply *reply) {
    if (ticket.round != follower->round) return;
    follower->reads -= ticket.purpose == FOR_LISTING || ticket.purpose == FOR_ENTRY;
    if (keeper_code_is_lost(reply->code) || reply->code == KEEPER_DENIED) {
        fail(follower);
    } else if (ticket.purpose == FOR_REPORT) {
        on_reported(follower, ticket.number);
    } else if (ticket.purpose == FOR_ENTRY && reply->code == KEEPER_OK) {
        on_entry(follower, ticket.number, reply);
    } else if (ticket.purpose == FOR_LISTING && reply->code == KEEPER_OK) {
        on_listing(follower, reply);
    } else if (ticket.purpose == FOR_LISTING) {
        follower->host->create_queue(follower->host);
        fail(follower);
    }
}

void follower_on_ran(struct ddl_task *task, const struct ddl_status *status) {
    ASSERT(task->stage == DDL_RUNNING);
    task->stage = status ? DDL_RAN : DDL_WAITING;
    if (status) task->status = *status;
}

// Sends `op` for the child of the entry that each of this host's names has.
static void write_nodes(struct follower *follower, struct ddl_task *task, const char *prefix,
                        enum purpose purpose, struct keeper_op op) {
    AUTO(arena) arena = {0};
    EACH (name, &task->own_names) {
        bool is_last = name + 1 == task->own_names.items + task->own_names.count;
        op.path = arena_printf(&arena, "%s/%s", task->node, ddl_host_node(&arena, prefix, *name));
        ask(follower, is_last ? purpose : FOR_NOTHING, task->number, op);
    }
}

static void report(struct follower *follower, struct ddl_task *task) {
    task->stage = task->is_orphan ? DDL_REPORTED : DDL_REPORTING;
    if (task->is_orphan) return;
    AUTO(buffer) bytes = {0};
    ddl_status_encode(&task->status, &bytes);
    write_nodes(follower, task, task->status.code ? DDL_FAILED_PREFIX : DDL_FINISHED_PREFIX,
                FOR_REPORT, (struct keeper_op){KEEPER_CREATE, .data = buffer_slice(&bytes)});
}

static bool is_blocked(const struct follower *follower, const struct ddl_task *task) {
    for (struct ddl_task *const *earlier = follower->tasks.items; *earlier != task; earlier++)
        if ((*earlier)->stage < DDL_RAN && ddl_scopes_meet(&(*earlier)->scope, &task->scope))
            return true;
    return false;
}

// Returns when to look at the task again.
static uint64_t advance_task(struct follower *follower, struct ddl_task *task, uint64_t now_ms) {
    if (task->stage == DDL_WAITING && !is_blocked(follower, task)) {
        task->stage = DDL_RUNNING;
        task->started_ms = now_ms;
        follower->host->run(follower->host, task);
    }
    if (task->stage == DDL_RAN) report(follower, task);
    uint64_t active_ms = task->started_ms + SHOW_ACTIVE_AFTER_MS;
    bool is_active = task->stage == DDL_RUNNING && now_ms >= active_ms;
    if (is_active != task->shown_active && !task->is_orphan)
        write_nodes(follower, task, DDL_ACTIVE_PREFIX, FOR_NOTHING,
                    (struct keeper_op){is_active ? KEEPER_CREATE : KEEPER_REMOVE,
                                       .version = KEEPER_ANY_VERSION, .ephemeral = is_active});
    task->shown_active = is_active;
    return task->stage == DDL_RUNNING && !is_active ? active_ms : UINT64_MAX;
}

static void pass_reported(struct follower *follower) {
    while (follower->tasks.count && follower->tasks.items[0]->stage == DDL_REPORTED) {
        struct ddl_task *task = follower->tasks.items[0];
        VECTOR_REMOVE(&follower->tasks, 0);
        if (!task->is_orphan) follower->position.next = task->number + 1;
        follower->host->advance(follower->host, &follower->position,
                                task->own_names.count ? task->entry.id : NULL);
        task_destroy(task);
    }
}

uint64_t follower_settle(struct follower *follower, uint64_t now_ms) {
    if (follower->has_failed) follower->retry_ms = now_ms + RETRY_MS;
    follower->has_failed = false;
    if (!follower->connected) return UINT64_MAX;
    if (now_ms < follower->retry_ms) return follower->retry_ms;
    if (follower->needs_listing && !follower->reads) {
        follower->needs_listing = false;
        // The change is most likely the next entry, and asking for it first saves a round trip.
        if (follower->is_recognized) read_entry(follower, follower->next_unread);
        ask(follower, FOR_LISTING, 0,
            (struct keeper_op){KEEPER_LIST, follower->queue, .watch = true});
    }
    uint64_t wake_ms = UINT64_MAX;
    if (!follower->is_recognized) return wake_ms;
    EACH (task, &follower->tasks) wake_ms = MIN(wake_ms, advance_task(follower, *task, now_ms));
    pass_reported(follower);
    return wake_ms;
}
