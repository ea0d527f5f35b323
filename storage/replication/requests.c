// A request waits for the replica to be online, gathers its quorum, logs one entry and waits for
// the verdict; outcome.c takes it from there. Whenever it ends early, its answer tells "nothing
// happened" from "unknown", which is the case only while its entry is in flight.
#include "storage/replication/machine.h"

enum {

    OFFLINE_PATIENCE_MS = 10000, // a statement waits through a gap this long
    VERDICT_PATIENCE_MS = 30000, // and for longer if its entry may be in the log
};

static void finish(struct replica *replica, struct pending *pending) {
    struct replica_request *request = pending->request;
    size_t at = VECTOR_SEEK(&replica->pending, each, (*each)->number < pending->number);
    VECTOR_REMOVE(&replica->pending, at);
    quorum_cancel_jobs(replica, pending);
    VECTOR_FREE(&pending->copies);
    VECTOR_FREE(&pending->awaited);
    mem_free(pending->refusal);
    mem_free(pending);
    request->table_closed = replica->state.closed || replica->table_is_gone;
    request->generation = replica->state.generation;
    request->entries_seen = replica->state.entries;
    replica->host->answer(replica->host, request);
}

static void describe_unknown(struct replica_request *request, const char *cause) {
    if (request->kind == REQUEST_INSERT &&
        (!request->change || request->change->kind == ENTRY_GET_PART))
        error_set(&request->error, ERR_UNKNOWN_STATUS_OF_INSERT,
                  "Repeat the same INSERT: unless deduplication is off, it is stored once.",
                  "It is unknown whether the rows were stored. %.900s", cause);
    else
        error_set(&request->error, ERR_KEEPER_EXCEPTION, "Check its effect before repeating it.",
                  "It is unknown whether the statement took effect. %.900s", cause);
}

static void give_up(struct replica *replica, struct pending *pending, struct error cause) {
    struct replica_request *request = pending->request;
    bool is_unlogged =
        pending->stage < PENDING_LOGGING ||
        (pending->stage == PENDING_LOGGING && writer_recall(replica, pending->number));
    request->error = cause;
    if (is_unlogged)
        copies_abandon(replica, pending->number);
    else if (request->kind == REQUEST_INSERT ||
             (pending->stage == PENDING_LOGGING && request->kind != REQUEST_SYNC))
        describe_unknown(request, cause.message);
    finish(replica, pending);
}

void requests_take(struct replica *replica, struct replica_request *request) {
    struct pending *pending = NEW(pending);
    *pending = (struct pending){
        .request = request, .number = ++replica->requests_taken, .began_ms = replica->time.now_ms};
    request->error.code = 0;
    VECTOR_PUSH(&replica->pending, pending);
    for (size_t i = 0; i < request->part_count; i++)
        copies_add(replica, (struct copy){request->parts[i], COPY_PROMISED,
                                          .incarnation = replica->incarnation,
                                          .request_number = pending->number});
}

void requests_cancel(struct replica *replica, const struct replica_request *request) {
    struct error cause;
    error_set(&cause, ERR_QUERY_WAS_CANCELLED, "", "The query was cancelled");
    EACH (pending, &replica->pending) {
        if ((*pending)->request != request) continue;
        give_up(replica, *pending, cause);
        return;
    }
}

void requests_fail_all(struct replica *replica, const struct error *cause) {
    while (replica->pending.count) give_up(replica, replica->pending.items[0], *cause);
}

uint64_t requests_first_open(const struct replica *replica) {
    EACH (pending, &replica->pending) {
        if ((*pending)->request->kind == REQUEST_INSERT && (*pending)->stage < PENDING_LOGGING)
            return (*pending)->number;
    }
    return replica->requests_taken + 1;
}

static struct pending *find_pending(const struct replica *replica, uint64_t number) {
    size_t at = VECTOR_SEEK(&replica->pending, each, (*each)->number < number);
    if (at == replica->pending.count) return NULL;
    return replica->pending.items[at]->number == number ? replica->pending.items[at] : NULL;
}

void requests_on_verdict(struct replica *replica, const struct entry *entry,
                         struct verdict verdict) {
    struct pending *pending = find_pending(replica, entry->request);
    if (pending && outcome_begin(replica, pending, entry, verdict)) finish(replica, pending);
}

void requests_on_unseen_verdict(struct replica *replica, const struct entry *entry) {
    struct pending *pending = find_pending(replica, entry->request);
    if (!pending) return;
    // Whichever insert left the token, the rows are stored.
    const struct token *token = dedup_find(&replica->state.tokens, entry->token);
    bool is_remembered = entry->kind != ENTRY_GET_PART && token_is_set(entry->token) &&
                         state_remembers_statement(&replica->state, entry->token);
    if (entry->kind == ENTRY_BARRIER || is_remembered ||
        (token && token->copies > entry->copies.count &&
         token->parts.count >= entry->parts.count)) {
        requests_on_verdict(replica, entry, (struct verdict){VERDICT_DUPLICATE, token});
        return;
    }
    describe_unknown(pending->request, "The log was trimmed before this replica could read it");
    finish(replica, pending);
}

static void log_insert(struct replica *replica, struct pending *pending) {
    const struct replica_request *request = pending->request;
    struct entry entry =
        request->change ? entry_copy(request->change) : (struct entry){.kind = ENTRY_GET_PART};
    entry.request = pending->number;
    entry.token = request->token;
    uint64_t largest = 0;
    for (size_t i = 0; i < request->part_count; i++) {
        const struct part_copy *part = &request->parts[i];
        VECTOR_PUSH(&entry.parts, (struct named_part){part_name_of_block(part->partition, 0),
                                                      part->id, part->facts});
        largest = MAX(largest, part->facts.bytes);
    }
    EACH (incarnation, &pending->copies) VECTOR_PUSH(&entry.copies, *incarnation);
    uint64_t peers = machine_others(replica) & ~pending->confirmed;
    entry.pushed = entry.kind == ENTRY_GET_PART && peers && largest <= replica->max_push_bytes;
    EACH_SLOT (peer, entry.pushed ? peers : 0) {
        for (size_t i = 0; i < request->part_count; i++)
            replica->host->push(replica->host, peers_contact(replica, peer), &request->parts[i]);
    }
    writer_add(replica, entry, 0);
}

static int advance_insert(struct replica *replica, struct pending *pending) {
    struct replica_request *request = pending->request;
    if (request->part_count > MAX_PARTS_PER_INSERT)
        return FAIL_HINT(&request->error, ERR_TOO_MANY_PARTS, "Insert fewer partitions at once.",
                         "A block of a replicated table has at most %d partitions, not %zu",
                         MAX_PARTS_PER_INSERT, request->part_count);
    bool reached = false;
    pending->stage = PENDING_GATHERING;
    TRY(quorum_gather(replica, pending, &reached));
    if (!reached) return 0;
    quorum_cancel_jobs(replica, pending);
    log_insert(replica, pending);
    pending->stage = PENDING_LOGGING;
    return 0;
}

static int prepare_leave(struct replica *replica, struct replica_request *request,
                         struct entry *entry) {
    size_t slot =
        request->replica ? state_slot_of(&replica->state, request->replica) : replica->slot;
    if (slot == NO_SLOT)
        return FAIL_HINT(&request->error, ERR_BAD_ARGUMENTS, "See system.replicas.",
                         "The table at %s has no replica %s", replica->path, request->replica);
    if (request->replica && (replica->active & slot_bit(slot)))
        return FAIL_HINT(&request->error, ERR_TABLE_WAS_NOT_DROPPED,
                         "Use DROP TABLE on that replica, or stop its server first.",
                         "Replica %s of the table at %s is active", request->replica,
                         replica->path);
    replica->leaving |= !request->replica;
    entry->kind = ENTRY_LEAVE;
    entry->replica = mem_strdup(replica->state.members[slot].name);
    entry->incarnation = replica->state.members[slot].incarnation;
    return 0;
}

static int log_statement(struct replica *replica, struct pending *pending) {
    struct replica_request *request = pending->request;
    // An OPTIMIZE, too, first catches up: what there is to merge depends on it.
    struct entry entry = {ENTRY_BARRIER, .request = pending->number};
    if (request->kind == REQUEST_LEAVE) TRY(prepare_leave(replica, request, &entry));
    if (request->kind == REQUEST_CHANGE) {
        entry = entry_copy(request->change);
        entry.request = pending->number;
    }
    writer_add(replica, entry, 0);
    pending->stage = PENDING_LOGGING;
    return 0;
}

static int advance(struct replica *replica, struct pending *pending, bool *done) {
    enum request_kind kind = pending->request->kind;
    if (pending->stage > PENDING_LOGGING) return outcome_check(replica, pending, done);
    if (kind == REQUEST_CATCH_UP) {
        *done = replica->joined && replica->stage != STAGE_HALTED &&
                replica->state.entries >= pending->request->entries;
        return 0;
    }
    if (pending->stage == PENDING_LOGGING || replica->stage != STAGE_ONLINE) return 0;
    *done = kind == REQUEST_START;
    if (*done) return 0;
    return kind == REQUEST_INSERT ? advance_insert(replica, pending)
                                  : log_statement(replica, pending);
}

static bool has_timed_out(struct replica *replica, const struct pending *pending,
                          struct error *cause) {
    const struct replica_request *request = pending->request;
    if (!request->timeout_ms || pending->stage == PENDING_LOGGING ||
        !machine_is_due(replica, pending->began_ms + request->timeout_ms))
        return false;
    double seconds = (double)request->timeout_ms / 1000;
    if (pending->stage == PENDING_GATHERING)
        error_set(cause, ERR_TIMEOUT_EXCEEDED, "Nothing was stored. See insert_quorum_timeout.",
                  "The quorum was not reached in %g seconds%s%.800s", seconds,
                  pending->refusal ? ". Replica " : "", pending->refusal ? pending->refusal : "");
    else if (replica->stage != STAGE_ONLINE)
        *cause = replica->trouble;
    else
        error_set(cause, ERR_TIMEOUT_EXCEEDED, "system.replication_queue says what it waits for.",
                  "After %g seconds, replica %s still lacks %s%s", seconds, replica->name,
                  pending->awaited.count ? "part " : "what the statement needs",
                  pending->awaited.count ? part_name_format(pending->awaited.items).text : "");
    return true;
}

// Catching up with the log is progress, however long it takes; only a lost connection is a gap.
static bool is_hopeless(struct replica *replica, const struct pending *pending,
                        struct error *cause) {
    if (replica->stage == STAGE_HALTED) {
        *cause = replica->trouble;
        return true;
    }
    if (replica->stage != STAGE_ONLINE && !machine_is_reading(replica)) {
        bool may_be_logged = pending->stage == PENDING_LOGGING;
        uint64_t patience_ms = may_be_logged ? VERDICT_PATIENCE_MS : OFFLINE_PATIENCE_MS;
        if (machine_is_due(replica, replica->offline_since_ms + patience_ms)) {
            *cause = replica->trouble;
            return true;
        }
    }
    return has_timed_out(replica, pending, cause);
}

void requests_settle(struct replica *replica) {
    for (size_t i = 0; i < replica->pending.count;) {
        struct pending *pending = replica->pending.items[i];
        struct error cause;
        bool done = false, was_logged = pending->stage > PENDING_LOGGING;
        int code = advance(replica, pending, &done);
        if (code && !was_logged)
            give_up(replica, pending, pending->request->error);
        else if (code || done)
            finish(replica, pending);
        else if (is_hopeless(replica, pending, &cause))
            give_up(replica, pending, cause);
        else
            i++;
    }
}
