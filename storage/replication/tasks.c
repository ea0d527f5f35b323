// The queue is not stored anywhere. It is what the state has or plans and the shelf lacks; a task
// only adds what this replica has tried.
#include "storage/replication/machine.h"

enum {
    LARGE_JOB_BYTES = 32 << 20,
    FIRST_BACKOFF_MS = 100,
    MAX_BACKOFF_MS = 30000,
    // A PART_READY waits for an insert to ride with. The named merger goes first, so that the
    // others need not write theirs at all.
    MERGER_LINGER_MS = 10,
    BYSTANDER_LINGER_MS = 100,
};

static size_t seek_task(const struct shelf *shelf, const struct part_name *name) {
    return VECTOR_SEEK(&shelf->tasks, task, part_name_compare(&(*task)->name, name) < 0);
}

struct task *task_find(const struct shelf *shelf, const struct part_name *name) {
    if (!shelf) return NULL;
    size_t at = seek_task(shelf, name);
    if (at == shelf->tasks.count) return NULL;
    return part_name_equal(&shelf->tasks.items[at]->name, name) ? shelf->tasks.items[at] : NULL;
}

static void task_destroy(struct task *task) {
    mem_free(task->error);
    mem_free(task);
}

static void discard_result(struct replica *replica, struct task *task) {
    if (task->has_result && task->result.handle)
        replica->host->discard(replica->host, &task->result);
    task->has_result = false;
}

void tasks_clear(struct replica *replica, struct shelf *shelf) {
    EACH (each, &shelf->tasks) {
        struct task *task = *each;
        if (task->job) {
            replica->host->cancel_job(replica->host, task->job);
            replica->running[task->job_kind][task->is_large]--;
        }
        if (task->has_result && task->result.handle)
            replica->host->release(replica->host, &task->result);
        task_destroy(task);
    }
    VECTOR_FREE(&shelf->tasks);
}

static void note_error(struct replica *replica, struct task *task, char *text) {
    mem_free(task->error);
    task->error = text;
    task->last_error_s = replica->time.wall_s;
}

// A result is installed only if it is the one that the log has fixed.
static void judge_result(struct replica *replica, struct task *task) {
    if (!task->has_result || !task->has_digest) return;
    if (hash128_equal(task->result.facts.digest, task->digest)) {
        if (task->result.handle)
            copies_add(replica, (struct copy){task->result, COPY_NAMED, .name = task->name});
        task->has_result = false;
        return;
    }
    discard_result(replica, task);
    task->must_fetch = true;
    note_error(replica, task,
               mem_printf("Merging %s here gave other bytes than on the replica that finished "
                          "first, so it is downloaded instead",
                          part_name_format(&task->name).text));
    machine_warn(replica, "%s", task->error);
}

static struct task *want(struct replica *replica, struct shelf *shelf, const struct part_name *name,
                         struct provenance from, uint64_t bytes) {
    struct task *task = task_find(shelf, name);
    if (!task) {
        task = NEW(task);
        *task = (struct task){.name = *name,
                              .from = from,
                              .seen_ms = replica->time.now_ms,
                              .is_large = bytes >= LARGE_JOB_BYTES};
        VECTOR_INSERT(&shelf->tasks, seek_task(shelf, name), task);
    }
    task->wanted = true;
    return task;
}

static void want_part(struct replica *replica, struct shelf *shelf, const struct state_part *part) {
    struct task *task = want(replica, shelf, &part->name, part->from, part->facts.bytes);
    task->has_digest = true;
    task->digest = part->facts.digest;
    if (task->part_entry != part->from.entry || (part->holders & ~task->holders))
        task->lacking = task->unreachable = task->retry_ms = 0;
    task->part_entry = part->from.entry;
    task->holders = part->holders;
    if (task->has_result) { // its PART_READY was skipped by a snapshot
        judge_result(replica, task);
        replica->wake_ms = replica->time.now_ms;
    }
}

static void announce(struct replica *replica, const struct state_partition *partition,
                     const struct planned_merge *merge, const struct task *task) {
    if (writer_has(replica, ENTRY_PART_READY, &merge->name)) return;
    struct entry ready = {ENTRY_PART_READY, .name = merge->name, .cites = merge->from.entry};
    VECTOR_PUSH(&ready.parts,
                (struct named_part){.name = merge->name, .facts = task->result.facts});
    uint64_t linger_ms = merge->merger == replica->slot ? MERGER_LINGER_MS : BYSTANDER_LINGER_MS;
    writer_add(replica, ready, partition->optimize_below ? 0 : linger_ms);
}

static void want_merge(struct replica *replica, const struct state_partition *partition,
                       struct shelf *shelf, const struct planned_merge *merge) {
    struct task *task = want(replica, shelf, &merge->name, merge->from,
                             partition_bytes_within(partition, &merge->name));
    // The same name was planned before, and its sources may have been others.
    if (task->from.entry != merge->from.entry) {
        discard_result(replica, task);
        task->from = merge->from;
        task->job_is_obsolete = task->job != 0;
        task->retry_ms = 0;
        task->must_fetch = false;
    }
    task->has_digest = false;
    if (task->has_result) announce(replica, partition, merge, task);
}

// A job whose part has since been merged further runs on: otherwise a slow replica would never
// finish one.
static void end_unwanted(struct replica *replica, const struct state_partition *partition,
                         struct shelf *shelf) {
    size_t kept = 0;
    EACH (each, &shelf->tasks) {
        struct task *task = *each;
        if (!task->wanted && !task->job) {
            discard_result(replica, task);
            task_destroy(task);
            continue;
        }
        shelf->tasks.items[kept++] = task;
        bool is_useful = task->wanted || (partition_covering(partition, &task->name) &&
                                          !shelf_covering(shelf, &task->name));
        if (!task->job || task->job_is_cancelled || (is_useful && !task->job_is_obsolete)) continue;
        task->job_is_cancelled = true;
        replica->host->cancel_job(replica->host, task->job);
    }
    shelf->tasks.count = kept;
}

void tasks_derive(struct replica *replica, const struct state_partition *partition) {
    struct shelf *shelf = shelf_add(replica, partition->id);
    EACH (task, &shelf->tasks) (*task)->wanted = false;
    const struct named_part *held = shelf->parts.items, *end = held + shelf->parts.count;
    EACH (part, &partition->parts) {
        while (held < end && held->name.max_block < part->name.min_block) held++;
        if (held == end || !part_name_covers(&held->name, &part->name))
            want_part(replica, shelf, part);
    }
    EACH (merge, &partition->merges) want_merge(replica, partition, shelf, merge);
    end_unwanted(replica, partition, shelf);
}

void tasks_on_ready(struct replica *replica, const struct entry *entry) {
    writer_recall_ready(replica, entry->cites);
    struct task *task = task_find(shelf_find(replica, entry->name.partition), &entry->name);
    if (!task) return;
    task->has_digest = true;
    task->digest = entry->parts.items[0].facts.digest;
    judge_result(replica, task);
}

static void back_off(struct replica *replica, struct task *task) {
    task->backoff_ms = task->backoff_ms ? MIN(task->backoff_ms * 2, (uint64_t)MAX_BACKOFF_MS)
                                        : (uint64_t)FIRST_BACKOFF_MS;
    task->retry_ms = replica->time.now_ms + task->backoff_ms;
}

static void on_fetch_failed(struct replica *replica, struct task *task, const struct error *error) {
    *(error->code == ERR_NO_SUCH_DATA_PART ? &task->lacking : &task->unreachable) |=
        slot_bit(task->job_peer);
    if (!(machine_others(replica) & ~task->lacking & ~task->unreachable)) back_off(replica, task);
}

static void on_merge_failed(struct replica *replica, struct task *task, const struct error *error) {
    const struct planned_merge *merge = partition_merge_over(
        state_find_partition(&replica->state, task->name.partition), &task->name);
    back_off(replica, task);
    task->must_fetch = task->has_digest;
    if (!merge || merge->from.entry != task->from.entry ||
        (merge->failed & slot_bit(replica->slot)) ||
        writer_has(replica, ENTRY_FAILED, &merge->name))
        return;
    writer_add(replica,
               (struct entry){ENTRY_FAILED, .name = merge->name, .cites = merge->from.entry,
                              .text = mem_strdup(task->error), .code = (uint64_t)error->code},
               0);
}

static void on_failure(struct replica *replica, struct task *task, const struct error *error) {
    if (task->job_is_cancelled) return;
    if (task->job_kind == JOB_MERGE && error->code == ERR_ABORTED) { // merges were stopped
        task->retry_ms = replica->time.now_ms + FIRST_BACKOFF_MS;
        return;
    }
    note_error(replica, task, mem_strdup(error_describe(error).text));
    if (task->job_kind == JOB_FETCH)
        on_fetch_failed(replica, task, error);
    else
        on_merge_failed(replica, task, error);
}

static void on_success(struct replica *replica, struct task *task,
                       const struct job_result *result) {
    if (task->job_kind == JOB_FETCH) {
        copies_add(replica, (struct copy){result->copy, COPY_NAMED, .name = result->name,
                                          .known_from = result->entries});
        // Only matters if the copy is not activated at once.
        task->unreachable |= slot_bit(task->job_peer);
        back_off(replica, task);
    } else if (task->job_is_obsolete) {
        if (result->copy.handle) replica->host->discard(replica->host, &result->copy);
    } else {
        task->has_result = true;
        task->result = result->copy;
        judge_result(replica, task);
    }
}

static struct task *find_by_job(const struct replica *replica, uint64_t job) {
    EACH (shelf, &replica->shelves) {
        EACH (task, &(*shelf)->tasks) {
            if ((*task)->job == job) return *task;
        }
    }
    return NULL;
}

void tasks_on_job(struct replica *replica, const struct job_result *result) {
    struct task *task = find_by_job(replica, result->id);
    if (!task) {
        if (result->copy.handle) replica->host->discard(replica->host, &result->copy);
        return;
    }
    replica->running[task->job_kind][task->is_large]--;
    if (result->error)
        on_failure(replica, task, result->error);
    else
        on_success(replica, task, result);
    task->job = 0;
    task->job_is_cancelled = task->job_is_obsolete = false;
    struct state_partition *partition = state_find_partition(&replica->state, task->name.partition);
    if (partition) state_touch(&replica->state, partition);
}

void tasks_retry_fetches(struct replica *replica) {
    EACH (shelf, &replica->shelves) {
        EACH (each, &(*shelf)->tasks) {
            struct task *task = *each;
            if (task->lacking || task->unreachable) task->retry_ms = task->backoff_ms = 0;
            task->lacking = task->unreachable = 0;
        }
    }
}
