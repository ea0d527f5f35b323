// What a machine asks of ZooKeeper and of its table. In the catalog, as text from its own codecs:
//     replica/UUID/state   the table's state at some position of the log
//     replica/UUID/mark    the last node on which the active parts depend
#include <stdio.h>

#include "base/log.h"
#include "storage/replicator/internal.h"

struct part_copy host_hold(struct part *part, const char *source, uint64_t duration_ms) {
    struct held_part *held = NEW(held_part);
    *held = (struct held_part){part, mem_strdup(source), duration_ms};
    struct part_copy copy = {.handle = held, .id = part->origin, .facts = host_facts(part)};
    memcpy(copy.partition, part->partition, PARTITION_ID_SIZE);
    return copy;
}

void host_release(const struct part_copy *copy) {
    struct held_part *held = copy->handle;
    part_unref(held->part);
    mem_free(held->source);
    mem_free(held);
}

static void release(UNUSED struct replica_host *host, const struct part_copy *copy) {
    host_release(copy);
}

static void discard(struct replica_host *host, const struct part_copy *copy) {
    table_discard(runner_of(host)->table, host_part(copy), NULL);
    host_release(copy);
}

static void warn(struct replica_host *host, const char *message) {
    struct table_label label = table_label(runner_of(host)->table);
    log_warning("Table %s.%s: %s", label.database, label.table, message);
}

// Something about one part that has to wait for another thread, or for the loop's next turn.
struct errand {
    struct runner *runner;
    struct part_name name;
    struct part *part;
    const char *reason; // for detaching it
};

static struct errand *errand_create(struct runner *runner, const struct part_name *name) {
    struct errand *errand = NEW(errand);
    *errand = (struct errand){.runner = runner_ref(runner), .name = *name};
    return errand;
}

static void errand_destroy(struct errand *errand) {
    part_unref(errand->part);
    runner_unref(errand->runner);
    mem_free(errand);
}

static void correct_machine(void *argument) {
    struct errand *errand = argument;
    if (errand->runner->replica)
        runner_step(errand->runner,
                    (struct replica_event){REPLICA_PART_DAMAGED, .damage.name = errand->name});
    errand_destroy(errand);
}

// Ends the life of a copy that the table was asked to activate.
static void follow_activation(struct replica_host *host, const struct part_copy *copy,
                              const struct part_name *name, const struct error *refusal) {
    struct runner *runner = runner_of(host);
    const struct held_part *held = copy->handle;
    if (refusal) {
        // A part that is on its way to detached/ can be in the way. This one is fetched again.
        warn(host, refusal->message);
        table_discard(runner->table, held->part, NULL);
        loop_post(runner->replicator->loop, correct_machine, errand_create(runner, name));
    } else if (held->source) {
        table_report(runner->table, &(struct part_event){PART_EVENT_DOWNLOAD, name, held->part,
                                                         .source_replica = held->source,
                                                         .duration_ms = held->duration_ms});
    }
    host_release(copy);
}

static void activate(struct replica_host *host, const struct part_copy *copy,
                     const struct part_name *name) {
    struct error err;
    int code = table_activate(runner_of(host)->table, host_part(copy), name, NULL, &err);
    follow_activation(host, copy, name, code ? &err : NULL);
}

static void drop_range(struct replica_host *host, const struct part_name *range) {
    table_drop_range(runner_of(host)->table, range, NULL);
}

static void replace(struct replica_host *host, const struct part_name *range,
                    const struct part_copy *copies, const struct part_name *names, size_t count) {
    AUTO(part_list) parts = {0};
    struct error err;
    for (size_t i = 0; i < count; i++) part_list_add(&parts, host_part(&copies[i]));
    int code = table_replace_range(runner_of(host)->table, range, &parts, names, &err);
    for (size_t i = 0; i < count; i++)
        follow_activation(host, &copies[i], &names[i],
                          code && !host_part(&copies[i])->named ? &err : NULL);
}

static int alter(struct replica_host *host, const char *schema, struct error *err) {
    struct schema_follower *follower = runner_of(host)->follower;
    return follower->follow(follower, schema, err);
}

static void run_detach(void *argument) {
    struct errand *errand = argument;
    struct runner *runner = errand->runner;
    struct error err;
    if (errand->part && table_detach(runner->table, errand->part, errand->reason, &err)) {
        warn(&runner->host, err.message);
        runner->failed_detachments++;
    }
    runner->detaching--;
    errand_destroy(errand);
}

static void start_detach(struct runner *runner, struct part *part, const char *reason) {
    struct errand *errand = errand_create(runner, &(struct part_name){0});
    errand->part = part;
    errand->reason = reason;
    runner->detaching++;
    pool_submit(runner->replicator->sends, run_detach, errand);
}

static void detach(struct replica_host *host, const struct part_name *name, bool on_request) {
    struct runner *runner = runner_of(host);
    start_detach(runner, table_covering_part(runner->table, name), on_request ? "" : "unexpected");
}

static void detach_copy(struct replica_host *host, const struct part_copy *copy,
                        const struct part_name *name) {
    if (name) host_part(copy)->name = *name;
    start_detach(runner_of(host), part_ref(host_part(copy)), name ? "" : "unlogged");
    host_release(copy);
}

static void tell_of_due(void *argument) {
    struct errand *errand = argument;
    struct replicator *replicator = errand->runner->replicator;
    struct due_part due = {errand->name, (enum merge_reason)errand->part->due};
    if (errand->runner->replica)
        runner_step(errand->runner, (struct replica_event){REPLICA_PART_DUE, .due = due});
    errand_destroy(errand);
    replicator_work_ended(replicator);
}

void runner_note_due(struct runner *runner, const struct part *part) {
    struct errand *errand = errand_create(runner, &part->name);
    errand->part = part_ref(part);
    replicator_work_began(runner->replicator);
    loop_post(runner->replicator->loop, tell_of_due, errand);
}

struct saved_key {
    char text[64];
};

static struct saved_key key_of(struct uuid table, enum saved_kind kind) {
    struct saved_key key;
    snprintf(key.text, sizeof key.text, "replica/%s/%s", uuid_format(table).text,
             kind == SAVED_STATE ? "state" : "mark");
    return key;
}

static void save(struct replica_host *host, enum saved_kind kind, struct slice bytes) {
    struct runner *runner = runner_of(host);
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, key_of(table_uuid(runner->table), kind).text, bytes);
    catalog_commit_lazy(storage_catalog(runner->replicator->storage), &batch);
}

int host_load_saved(const struct replicator *replicator, const struct table *table,
                    enum saved_kind kind, struct buffer *out, struct error *err) {
    bool found = false;
    return catalog_get(storage_catalog(replicator->storage), key_of(table_uuid(table), kind).text,
                       out, &found, err);
}

void runner_erase_saved(struct uuid table, struct catalog_batch *batch) {
    catalog_delete(batch, key_of(table, SAVED_STATE).text);
    catalog_delete(batch, key_of(table, SAVED_MARK).text);
}

struct question {
    struct replicator *replicator;
    uint64_t incarnation;
    struct keeper_ticket ticket;
    struct keeper_reply *reply;
};

static void deliver_reply(void *argument) {
    AUTO_FREE struct question *question = argument;
    AUTO(keeper_reply) *reply = question->reply;
    struct runner *runner = replicator_find(question->replicator, question->incarnation);
    if (runner)
        runner_step(runner, (struct replica_event){REPLICA_KEEPER_REPLY, .ticket = question->ticket,
                                                   .reply = reply});
}

static void post_reply(void *argument, const struct keeper_reply *reply) {
    struct question *question = argument;
    struct replicator *replicator = question->replicator;
    question->reply = keeper_reply_copy(reply);
    loop_post(replicator->loop, deliver_reply, question);
    replicator_work_ended(replicator);
}

static void ignore_reply(UNUSED void *context, UNUSED const struct keeper_reply *reply) {}

static void ask_keeper(struct replica_host *host, struct keeper_ticket ticket,
                       const struct keeper_op *ops, size_t count) {
    struct runner *runner = runner_of(host);
    struct replicator *replicator = runner->replicator;
    uint64_t connection = replicator->connected.connection;
    if (!runner->replica) { // its last words, which must not hold up a shutdown
        keeper_send(replicator->keeper, connection, ops, count, ignore_reply, NULL);
        return;
    }
    struct question *question = NEW(question);
    *question = (struct question){replicator, runner->incarnation, ticket, NULL};
    replicator_work_began(replicator);
    keeper_send(replicator->keeper, connection, ops, count, post_reply, question);
}

void host_init(struct replica_host *host) {
    *host = (struct replica_host){
        .ask_keeper = ask_keeper,
        .activate = activate,
        .discard = discard,
        .drop_range = drop_range,
        .save = save,
        .replace = replace,
        .alter = alter,
        .detach = detach,
        .detach_copy = detach_copy,
        .release = release,
        .start_job = jobs_start,
        .cancel_job = jobs_cancel,
        .push = pusher_push,
        .notify = pusher_notify,
        .answer = runner_on_answer,
        .warn = warn,
    };
}
