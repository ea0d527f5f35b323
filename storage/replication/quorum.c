// A quorum is gathered before the insert is logged, so one that is not reached leaves no trace.
#include "storage/replication/machine.h"

enum {
    // A replica that has only just joined may not be known here yet.
    PEERS_PATIENCE_MS = 500,
    ASK_AGAIN_MS = 200,
};

uint64_t quorum_size(const struct replica *replica, const struct replica_request *request) {
    if (request->quorum != QUORUM_MAJORITY) return MAX(request->quorum, (uint64_t)1);
    return __builtin_popcountll(replica->state.registered) / 2 + 1;
}

void quorum_cancel_jobs(struct replica *replica, struct pending *pending) {
    EACH (supply, &pending->supplies) replica->host->cancel_job(replica->host, supply->job);
    VECTOR_FREE(&pending->supplies);
}

static void supply(struct replica *replica, struct pending *pending, size_t peer) {
    struct job job = {.id = ++replica->jobs_started,
                      .kind = JOB_SUPPLY,
                      .peer = peers_contact(replica, peer),
                      .request = pending->request,
                      .incarnation = replica->incarnation,
                      .request_number = pending->number};
    replica->last_supplied = MAX(replica->last_supplied, pending->number);
    VECTOR_PUSH(&pending->supplies, (struct supply){job.id, peer, job.peer.incarnation});
    replica->host->start_job(replica->host, &job);
}

// The peers that are being sent the parts. One that has gone away is given up.
static uint64_t supplied_peers(struct replica *replica, struct pending *pending) {
    uint64_t peers = 0;
    for (size_t i = pending->supplies.count; i-- > 0;) {
        struct supply running = pending->supplies.items[i];
        peers |= slot_bit(running.peer) & replica->active;
        if (replica->active & slot_bit(running.peer)) continue;
        replica->host->cancel_job(replica->host, running.job);
        VECTOR_REMOVE(&pending->supplies, i);
    }
    return peers;
}

// The peers that have confirmed. A confirmation counts while its incarnation lasts.
static uint64_t confirmed_peers(const struct replica *replica, struct pending *pending) {
    uint64_t peers = 0;
    for (size_t i = pending->copies.count; i-- > 0;) {
        uint64_t peer =
            slot_bit(state_slot_of_incarnation(&replica->state, pending->copies.items[i]));
        if (peer & ~peers & ~slot_bit(replica->slot))
            peers |= peer;
        else
            VECTOR_REMOVE(&pending->copies, i);
    }
    return peers;
}

int quorum_gather(struct replica *replica, struct pending *pending, bool *reached) {
    struct replica_request *request = pending->request;
    uint64_t quorum = quorum_size(replica, request);
    pending->confirmed = confirmed_peers(replica, pending);
    *reached = 1 + pending->copies.count >= quorum;
    if (*reached) return 0;

    uint64_t live = __builtin_popcountll(replica->active | pending->confirmed);
    if (live < quorum) {
        if (!machine_is_due(replica, pending->began_ms + PEERS_PATIENCE_MS)) return 0;
        return FAIL_HINT(&request->error, ERR_TOO_FEW_LIVE_REPLICAS,
                         "Nothing was stored. Start the other replicas, or lower insert_quorum.",
                         "The number of active replicas (%llu) is less than the quorum (%llu)",
                         (unsigned long long)live, (unsigned long long)quorum);
    }
    if (pending->refused && machine_is_due(replica, pending->ask_again_ms)) pending->refused = 0;
    uint64_t busy = supplied_peers(replica, pending);
    EACH_SLOT (peer, machine_others(replica) & ~pending->confirmed & ~pending->refused & ~busy) {
        if (1 + pending->copies.count + pending->supplies.count < quorum)
            supply(replica, pending, peer);
    }
    return 0;
}

static void on_supplied(struct replica *replica, struct pending *pending, struct supply done,
                        const struct error *error) {
    size_t peer = done.peer;
    if (!error) {
        VECTOR_PUSH(&pending->copies, done.incarnation);
        return;
    }
    pending->refused |= slot_bit(peer);
    pending->ask_again_ms = replica->time.now_ms + ASK_AGAIN_MS;
    mem_free(pending->refusal);
    pending->refusal =
        mem_printf("%s: %s", state_member_name(&replica->state, peer), error->message);
}

bool quorum_on_job(struct replica *replica, const struct job_result *result) {
    EACH (each, &replica->pending) {
        struct pending *pending = *each;
        for (size_t i = 0; i < pending->supplies.count; i++) {
            struct supply done = pending->supplies.items[i];
            if (done.job != result->id) continue;
            VECTOR_REMOVE(&pending->supplies, i);
            on_supplied(replica, pending, done, result->error);
            return true;
        }
    }
    return false;
}
