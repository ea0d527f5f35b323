// A job is prepared on the loop, runs on a pool, and returns to the loop with its result.
#include "base/clock.h"
#include "storage/part/clone.h"
#include "storage/replicator/internal.h"
#include "storage/table/import.h"
#include "storage/table/merging.h"
#include "storage/table/moves.h"

struct running_job {
    // Immutable.
    struct runner *runner;
    struct job job;         // whose pointers are only those of `peer`, which it owns
    struct part_list parts; // to merge or to supply
    struct recipe recipe;
    struct arena arena; // of the recipe
    uint64_t started_ms;

    _Atomic uint64_t size;    // of a fetch
    struct transfer transfer; // whose `cancelled` serves every kind of job
    struct mutex mutex;       // LOCK_LEAF; guards `socket`
    struct socket *socket;

    // The pool's thread, and then the loop's.
    bool is_in_step; // its connection can serve another exchange, although this one failed
    struct job_result result;
    struct error error;
};

static int check_cancelled(struct running_job *running, struct socket *socket, struct error *err) {
    LOCK(&running->mutex);
    running->socket = socket;
    return running->transfer.cancelled ? FAIL(err, ERR_ABORTED, "The job is no longer needed") : 0;
}

static int merge(struct running_job *running, struct error *err) {
    struct table *table = running->runner->table;
    if (!running->parts.count) return FAIL(err, ERR_ABORTED, "A part to merge is gone");
    AUTO(part) *part = NULL;
    TRY(table_merge(table, &running->parts, &running->job.name, &running->recipe, &part, err));
    if (!part) return 0;
    if (running->job.durable) TRY(table_stage(table, &(struct part_list){&part, 1, 1}, err));
    running->result.copy = host_hold(MOVE(part), NULL, 0);
    return 0;
}

static int receive(struct running_job *running, struct socket *socket, const struct message *header,
                   struct error *err) {
    const struct job *job = &running->job;
    struct job_result *result = &running->result;
    if (!part_name_parse(header->text, &result->name) ||
        !part_name_covers(&result->name, &job->name))
        return FAIL(err, ERR_BAD_DATA_PART_NAME, "It sent a part that does not cover it");
    running->size = header->count;
    AUTO(part) *part = NULL;
    struct part_store *store = table_place(running->runner->table, NULL, header->count);
    if (message_receive_part(socket, header, store, &running->transfer, &part, err)) {
        struct part_name_text name = part_name_format(&result->name);
        struct message verify = {MESSAGE_VERIFY, job->peer.incarnation,
                                 .text = slice_of(name.text)};
        struct error ignored;
        if (err->code == ERR_CHECKSUM_DOESNT_MATCH)
            running->is_in_step = !message_send(socket, &verify, &ignored);
        return error_nonzero(err->code);
    }
    result->entries = header->entries;
    result->copy = host_hold(MOVE(part), job->peer.name, clock_ms() - running->started_ms);
    return 0;
}

static int fetch(struct running_job *running, struct socket *socket, struct error *err) {
    const struct job *job = &running->job;
    struct part_name_text name = part_name_format(&job->name);
    struct message message = {MESSAGE_FETCH, job->peer.incarnation, .entries = job->entries,
                              .text = slice_of(name.text)};
    TRY(message_send(socket, &message, err));
    TRY(message_expect(socket, MESSAGE_PART, &message, &running->is_in_step, err));
    return receive(running, socket, &message, err);
}

static int supply(struct running_job *running, struct socket *socket, struct error *err) {
    const struct job *job = &running->job;
    struct message message = {MESSAGE_SUPPLY, job->peer.incarnation, job->incarnation,
                              job->request_number, .count = running->parts.count};
    message_encode(&message, &socket->output.buffer);
    EACH (part, &running->parts) {
        AUTO(part_bytes) bytes = {0};
        TRY(part_open(*part, &bytes, err));
        TRY(message_send_part(socket, *part, &bytes, 0, &running->transfer, err));
    }
    return message_expect(socket, MESSAGE_DONE, &message, NULL, err);
}

// The table has the file's rows, durably on another replica. Left here, they could be attached
// twice.
static int reattach(struct running_job *running, struct part **out, struct error *err) {
    struct table *table = running->runner->table;
    struct detached_list files = {0};
    TRY(detached_list_table(storage_parts(running->runner->replicator->storage), table_uuid(table),
                            &running->arena, &files, err));
    EACH (file, &files) {
        if (!file->has_digest || !hash128_equal(file->digest, running->job.digest)) continue;
        TRY(import_detached(table, file, out, err));
        return detached_remove(file, err);
    }
    return 0;
}

// A mutation may have left a part as it was, and an attached part may be among the detached ones.
static bool find_here(struct running_job *running) {
    const struct job *job = &running->job;
    AUTO(part_list) active = {0};
    AUTO(part) *part = NULL;
    struct error err;
    int code = job->was_attached ? reattach(running, &part, &err) : 0;
    if (job->name.mutation) table_active_parts(running->runner->table, &active);
    EACH (each, &active) {
        if (!part && !(*each)->damaged && part_name_covers(&job->name, &(*each)->name) &&
            hash128_equal((*each)->digest, job->digest))
            code = part_clone(*each, &part, &err);
    }
    if (code || !part) return false;
    running->result.name = job->name;
    running->result.copy =
        host_hold(MOVE(part), running->runner->name, clock_ms() - running->started_ms);
    return true;
}

static int exchange(struct running_job *running, struct error *err) {
    struct replicator *replicator = running->runner->replicator;
    const char *address = running->job.peer.address;
    if (running->job.kind == JOB_FETCH && find_here(running)) return 0;
    AUTO(socket) *socket = NULL;
    TRY(dialer_take(replicator, address, &socket, err));
    int code = check_cancelled(running, socket, err);
    if (!code) code = (running->job.kind == JOB_FETCH ? fetch : supply)(running, socket, err);
    struct error ignored;
    if (!check_cancelled(running, NULL, &ignored) && (!code || running->is_in_step))
        dialer_return(replicator, address, MOVE(socket));
    return code;
}

static void finish_on_loop(void *argument) {
    AUTO_FREE struct running_job *running = argument;
    struct runner *runner = running->runner;
    struct replicator *replicator = runner->replicator;
    for (size_t i = 0; i < runner->jobs.count; i++)
        if (runner->jobs.items[i] == running) VECTOR_REMOVE(&runner->jobs, i);
    if (runner->replica)
        runner_step(runner, (struct replica_event){REPLICA_JOB_DONE, .job = running->result});
    else if (running->result.copy.handle)
        host_release(&running->result.copy);
    part_list_cleanup(&running->parts);
    arena_cleanup(&running->arena);
    mem_free((char *)running->job.peer.name);
    mem_free((char *)running->job.peer.address);
    runner_unref(runner);
    replicator_work_ended(replicator);
}

static void report_failed_fetch(struct running_job *running) {
    const struct job *job = &running->job;
    error_prefix(&running->error,
                 "Cannot download %s from replica %s: ", part_name_format(&job->name).text,
                 job->peer.name);
    struct error ignored;
    if (check_cancelled(running, NULL, &ignored)) return;
    table_report(running->runner->table,
                 &(struct part_event){
                     PART_EVENT_DOWNLOAD, &job->name, .source_replica = job->peer.name,
                     .duration_ms = clock_ms() - running->started_ms, .error = &running->error});
}

static void run(void *argument) {
    struct running_job *running = argument;
    struct error *err = &running->error;
    int code = check_cancelled(running, NULL, err);
    if (!code) code = running->job.kind == JOB_MERGE ? merge(running, err) : exchange(running, err);
    if (code && running->job.kind == JOB_FETCH) report_failed_fetch(running);
    running->result.error = code ? err : NULL;
    loop_post(running->runner->replicator->loop, finish_on_loop, running);
}

// Leaves the list empty if a source has just been found damaged.
static void gather_sources(struct table *table, const struct part_names *names,
                           struct part_list *out) {
    EACH (name, names) {
        AUTO(part) *part = table_covering_part(table, name);
        if (!part || !part_name_equal(&part->name, name)) {
            part_list_cleanup(out);
            return;
        }
        part_list_add(out, part);
    }
}

static struct recipe copy_recipe(const struct recipe *recipe, struct arena *arena) {
    struct recipe copy = *recipe;
    copy.deduplicate = arena_strdup(arena, recipe->deduplicate);
    if (!recipe->mutation_count) return copy;
    struct mutation_text *texts = ARENA_ARRAY(arena, struct mutation_text, recipe->mutation_count);
    for (size_t i = 0; i < recipe->mutation_count; i++)
        texts[i] = (struct mutation_text){arena_strdup(arena, recipe->mutations[i].commands),
                                          recipe->mutations[i].time_s};
    copy.mutations = texts;
    return copy;
}

void jobs_start(struct replica_host *host, const struct job *job) {
    struct runner *runner = runner_of(host);
    struct replicator *replicator = runner->replicator;
    struct running_job *running = NEW(running_job);
    *running = (struct running_job){.runner = runner_ref(runner),
                                    .job = *job,
                                    .started_ms = clock_ms(),
                                    .mutex = MUTEX_INIT(LOCK_LEAF),
                                    .transfer.throttle =
                                        job->kind == JOB_FETCH ? &runner->fetch_limit : NULL,
                                    .result.id = job->id};
    running->job.peer.name = mem_strdup(job->peer.name);
    running->job.peer.address = mem_strdup(job->peer.address);
    struct pool *pool = job->is_large ? replicator->large_fetches : replicator->small_fetches;
    if (job->kind == JOB_MERGE) {
        running->recipe = copy_recipe(job->recipe, &running->arena);
        gather_sources(runner->table, job->sources, &running->parts);
        pool = job->is_large ? storage_merge_pool(replicator->storage) : replicator->small_merges;
    } else if (job->kind == JOB_SUPPLY) {
        for (size_t i = 0; i < job->request->part_count; i++)
            part_list_add(&running->parts, host_part(&job->request->parts[i]));
        pool = replicator->sends;
    }
    VECTOR_PUSH(&runner->jobs, running);
    replicator_work_began(replicator);
    pool_submit(pool, run, running);
}

void jobs_cancel(struct replica_host *host, uint64_t id) {
    struct runner *runner = runner_of(host);
    EACH (each, &runner->jobs) {
        struct running_job *running = *each;
        if (running->job.id != id) continue;
        if (running->job.kind == JOB_MERGE) table_cancel_merge(runner->table, &running->job.name);
        LOCK(&running->mutex);
        running->transfer.cancelled = true;
        if (running->socket) socket_interrupt(running->socket);
    }
}

void jobs_list_fetches(const struct runner *runner, struct arena *arena,
                       struct runner_status *out) {
    EACH (each, &runner->jobs) {
        const struct running_job *running = *each;
        struct contact source = running->job.peer;
        if (running->job.kind != JOB_FETCH) continue;
        source.name = arena_strdup(arena, source.name);
        source.address = arena_strdup(arena, source.address);
        ARENA_PUSH(arena, &out->fetches,
                   (struct fetch_status){running->job.name, source,
                                         clock_ms() - running->started_ms, running->size,
                                         running->transfer.bytes});
    }
}
