#include "server/postgres/stream.h"

#include "base/clock.h"
#include "server/postgres/batch.h"
#include "server/postgres/slot.h"
#include "server/postgres/structure.h"
#include "storage/table/storage.h"

enum {
    COMMIT_INTERVAL_MS = 250,   // the least between two parts of a table
    INSPECT_DELAY_MS = 1000,    // from a change in the WAL to a look at the slot and the catalog
    CONFIRM_INTERVAL_MS = 5000, // while it is too busy to see the server's requests
    RELEASE_TRIES = 100,
    RELEASE_PAUSE_MS = 20,
};

// A published table.
struct channel {
    struct wire_table table;
    VECTOR(struct change_batch *) batches;
};

struct follower {
    struct feed *feed;
    struct pg *control, *replication;
    struct heartbeat heartbeat;
    VECTOR(struct change_batch) batches; // one for each mirror
    struct map channels;                 // by oid
    struct row_change change;
    // The Relation message since the last change, or oid 0. That of a partition follows its
    // table's.
    struct wire_table announced;

    struct commit_mark commit; // of the transaction that is coming in; its LSN is 0 between two
    uint32_t xid;
    uint64_t reached, reached_us;  // all that committed before has come in
    uint64_t committed, confirmed; // what `reached` was at the last commit; what the server knows
    uint64_t committed_ms, confirmed_ms;
    uint64_t inspect_ms;    // when it is due, or 0
    uint64_t inspected_lsn; // the end of the WAL at the last one
    uint64_t reviewed_mark;
};

static void follower_cleanup(struct follower *f) {
    f->feed->heartbeat = NULL;
    EACH (batch, &f->batches) change_batch_cleanup(batch);
    VECTOR_FREE(&f->batches);
    MAP_EACH (entry, &f->channels) {
        AUTO_FREE struct channel *channel = entry->value;
        VECTOR_FREE(&channel->table.columns);
        VECTOR_FREE(&channel->batches);
    }
    map_cleanup(&f->channels);
    row_change_cleanup(&f->change);
    VECTOR_FREE(&f->announced.columns);
}

static struct channel *channel_of(const struct follower *f, uint32_t oid) {
    return map_get(&f->channels, SLICE(&oid, sizeof oid));
}

static void open_channels(struct follower *f) {
    EACH (mirror, &f->feed->mirrors) VECTOR_PUSH(&f->batches, batch_of(*mirror));
    EACH (batch, &f->batches) {
        uint32_t oid = batch->mirror->state.oid;
        if (!channel_of(f, oid)) map_put(&f->channels, SLICE(&oid, sizeof oid), NEW(channel));
        VECTOR_PUSH(&channel_of(f, oid)->batches, batch);
    }
}

// An error that lasts pauses that mirror alone, as it was before the current transaction.
static int settle(struct change_batch *batch, int code, struct error *err) {
    struct mirror *mirror = batch->mirror;
    if (!mirror_error_lasts(code))
        return code || mirror->state.position ? code : feed_reconnect(err);
    struct error ignored;
    batch_roll_back(batch);
    if (!batch_is_empty(batch)) (void)!batch_commit(batch, batch->commit.lsn, &ignored);
    return mirror_pause(mirror, err);
}

static int confirm(struct follower *f, struct error *err) {
    f->confirmed_ms = clock_ms();
    return pg_confirm(f->replication, f->confirmed, err);
}

static int beat(struct heartbeat *heartbeat, struct error *err) {
    struct follower *f = CONTAINER_OF(heartbeat, struct follower, heartbeat);
    return clock_ms() >= f->confirmed_ms + CONFIRM_INTERVAL_MS ? confirm(f, err) : 0;
}

// Whether it may stop here: a batch that views have had must end where it did then.
static bool may_commit(const struct follower *f, const struct mirror *mirror) {
    return !mirror_is_paused(mirror) && f->reached > mirror->state.position &&
           f->reached > mirror->state.intent;
}

static int leave_other_history(struct mirror *mirror, struct error *err) {
    TRY(mirror_outdate(mirror, "PostgreSQL has gone back, and taken another course since", err));
    return feed_reconnect(err);
}

// Invariant 4, once all that committed before `lsn` has come in.
static int check_history(struct follower *f, uint64_t lsn, struct error *err) {
    EACH (batch, &f->batches)
        if (batch->awaits_last_change && batch->commit.lsn < lsn &&
            !mirror_is_paused(batch->mirror))
            return leave_other_history(batch->mirror, err);
    return 0;
}

static int commit_all(struct follower *f, struct error *err) {
    TRY(check_history(f, f->reached, err));
    uint64_t safe = f->reached;
    EACH (batch, &f->batches) {
        struct mirror *mirror = batch->mirror;
        if (may_commit(f, mirror)) TRY(settle(batch, batch_commit(batch, f->reached, err), err));
        if (mirror_is_paused(mirror)) continue;
        safe = MIN(safe, mirror->state.position);
        if (mirror->state.intent) continue;
        LOCK(&mirror->mutex);
        mirror->status.current_us = MAX(mirror->status.current_us, f->reached_us);
        mirror->status.is_failing = false;
    }
    TRY(catalog_commit(storage_catalog(f->feed->feeder.server->storage), NULL, err));
    f->committed = f->reached;
    f->confirmed = safe; // invariant 2
    f->committed_ms = clock_ms();
    if (!f->inspect_ms) f->inspect_ms = f->committed_ms + INSPECT_DELAY_MS;
    return confirm(f, err);
}

static int inspect(struct follower *f, struct slot_report *slot, struct error *err) {
    TRY(slot_inspect(f->control, f->feed->slot, slot, err));
    EACH (batch, &f->batches) {
        LOCK(&batch->mirror->mutex);
        batch->mirror->status.source_lsn = slot->source_lsn;
        batch->mirror->status.held_bytes = slot->held_bytes;
    }
    return slot->is_usable ? 0 : feed_reconnect(err);
}

// Finds the DDL that no change has followed. While the stream is far behind, that can wait: the
// mirrors are to get what came before it.
static int review(struct follower *f, struct error *err) {
    struct slot_report slot;
    if (f->reached > f->committed) TRY(commit_all(f, err));
    TRY(inspect(f, &slot, err));
    bool is_current = f->reached >= f->inspected_lsn;
    f->inspected_lsn = slot.source_lsn;
    f->inspect_ms = 0;
    if (!is_current || slot.catalog_mark == f->reviewed_mark) return 0;
    EACH (batch, &f->batches)
        if (!mirror_is_paused(batch->mirror))
            TRY(settle(batch, structure_review(batch->mirror, f->control, err), err));
    f->reviewed_mark = slot.catalog_mark;
    return 0;
}

static int on_begin(struct follower *f, struct cursor *in, struct error *err) {
    f->commit.lsn = pg_read_number(in, 8);
    f->commit.time_us = pg_read_time(in);
    f->xid = pg_read_number(in, 4);
    EACH (batch, &f->batches)
        if (batch->commit.lsn == f->commit.lsn && batch->commit.time_us == f->commit.time_us)
            batch->awaits_last_change = false;
    return in->failed ? 0 : check_history(f, f->commit.lsn, err);
}

typedef int change_fn(struct follower *f, struct change_batch *batch, struct error *err);

// Has each mirror of the table apply a change, unless it has it already.
static int offer(struct follower *f, uint32_t oid, change_fn *apply, struct error *err) {
    const struct channel *channel = channel_of(f, oid);
    for (size_t i = 0; channel && i < channel->batches.count; i++) {
        struct change_batch *batch = channel->batches.items[i];
        struct mirror *mirror = batch->mirror;
        if (mirror_is_paused(mirror)) continue;
        if (f->commit.lsn >= mirror->state.position) {
            batch_enter(batch, f->commit);
            TRY(settle(batch, apply(f, batch, err), err));
        } else if (f->commit.lsn > mirror->state.last_change.lsn) {
            return leave_other_history(mirror, err);
        }
    }
    return 0;
}

static int apply_change(struct follower *f, struct change_batch *batch, struct error *err) {
    struct mirror *mirror = batch->mirror;
    struct arrival arrival = {f->xid, &f->change.new,
                              .partition = f->announced.oid ? &f->announced : NULL};
    if (!batch->is_bound) arrival.table = &channel_of(f, mirror->state.oid)->table;
    TRY(structure_admit(mirror, f->control, &arrival, err));
    if (!mirror->state.position) return 0;
    if (arrival.table) TRY(batch_bind(batch, arrival.table, err));
    return batch_add(batch, &f->change, err);
}

static int miss_change(UNUSED struct follower *f, UNUSED struct change_batch *batch,
                       struct error *err) {
    return FAIL(
        err, ERR_BAD_ARGUMENTS,
        "The source has become a partition of a table that gets its changes from the same slot");
}

static int on_change(struct follower *f, struct cursor *in, struct error *err) {
    uint32_t oid = pg_read_number(in, 4);
    pg_read_change(in, &f->change);
    if (in->failed) return 0;
    if (f->announced.oid == oid) f->announced.oid = 0;
    if (f->announced.oid) TRY(offer(f, f->announced.oid, miss_change, err));
    TRY(offer(f, oid, apply_change, err));
    f->announced.oid = 0;
    return 0;
}

static void on_relation(struct follower *f, struct cursor *in) {
    struct cursor again = *in;
    pg_read_relation(in, &f->announced);
    struct channel *channel = channel_of(f, f->announced.oid);
    if (!channel) return;
    pg_read_relation(&again, &channel->table);
    EACH (batch, &channel->batches) (*batch)->is_bound = false;
}

static int apply_truncate(UNUSED struct follower *f, struct change_batch *batch,
                          struct error *err) {
    return batch_truncate(batch, err);
}

static int on_truncate(struct follower *f, struct cursor *in, struct error *err) {
    size_t count = pg_read_number(in, 4);
    f->announced.oid = 0;
    for (cursor_u8(in); count && !in->failed; count--)
        TRY(offer(f, pg_read_number(in, 4), apply_truncate, err));
    return 0;
}

static int on_commit(struct follower *f, struct cursor *in, struct error *err) {
    cursor_bytes(in, 1 + 8); // flags, and the LSN that Begin had
    uint64_t end = pg_read_number(in, 8), time_us = pg_read_time(in);
    if (in->failed) return 0;
    f->commit.lsn = 0;
    if (end > f->reached) f->reached = end, f->reached_us = time_us;
    EACH (batch, &f->batches)
        if ((batch->is_sealed || batch->mirror->state.intent) && may_commit(f, batch->mirror))
            return commit_all(f, err);
    return 0;
}

static int on_wal(struct follower *f, struct cursor *in, struct error *err) {
    cursor_bytes(in, 3 * 8); // two LSNs and a time
    switch (cursor_u8(in)) {
    case 'B': return on_begin(f, in, err);
    case 'C': return on_commit(f, in, err);
    case 'R': return on_relation(f, in), 0;
    case 'T': return on_truncate(f, in, err);
    case 'I':
    case 'U':
    case 'D': return on_change(f, in, err);
    default: return 0; // the names of types and origins
    }
}

// It says how far the server has read the WAL, whether or not that had anything for us.
static int on_keepalive(struct follower *f, struct cursor *in, struct error *err) {
    uint64_t end = pg_read_number(in, 8), time_us = pg_read_time(in);
    bool wants_reply = cursor_u8(in);
    if (in->failed) return 0;
    if (!f->commit.lsn && end > f->reached) f->reached = end, f->reached_us = time_us;
    if (!wants_reply) return 0;
    return !f->commit.lsn && f->reached > f->committed ? commit_all(f, err) : confirm(f, err);
}

static int on_message(struct follower *f, struct slice message, struct error *err) {
    struct cursor in = cursor_of(message);
    TRY(cursor_u8(&in) == 'k' ? on_keepalive(f, &in, err) : on_wal(f, &in, err));
    if (!in.failed) return 0;
    return FAIL(err, ERR_INCORRECT_DATA, "PostgreSQL has sent a malformed replication message");
}

// `*wait_ms` is the time until more is due, or -1.
static int do_what_is_due(struct follower *f, int *wait_ms, struct error *err) {
    uint64_t now_ms = clock_ms();
    *wait_ms = -1;
    TRY(beat(&f->heartbeat, err));
    if (f->commit.lsn) return 0;
    if (f->inspect_ms && now_ms >= f->inspect_ms) TRY(review(f, err));
    if (f->reached > f->committed && now_ms >= f->committed_ms + COMMIT_INTERVAL_MS)
        TRY(commit_all(f, err));
    uint64_t due_ms = f->inspect_ms ? f->inspect_ms : UINT64_MAX;
    if (f->reached > f->committed) due_ms = MIN(due_ms, f->committed_ms + COMMIT_INTERVAL_MS);
    if (due_ms != UINT64_MAX) *wait_ms = (int)(due_ms - MIN(due_ms, now_ms));
    return 0;
}

static int start(struct follower *f, struct error *err) {
    struct slot_report slot;
    TRY(inspect(f, &slot, err));
    // The process that served the last connection takes a moment to let go.
    for (size_t tries = 0; slot.is_active && tries < RELEASE_TRIES; tries++) {
        feeder_sleep(&f->feed->feeder, RELEASE_PAUSE_MS);
        TRY(inspect(f, &slot, err));
    }
    f->reached = f->confirmed = slot.confirmed;
    f->inspected_lsn = slot.source_lsn;
    EACH (batch, &f->batches)
        batch->awaits_last_change = batch->commit.time_us && batch->commit.lsn >= slot.confirmed;
    TRY(pg_run(f->replication, NULL, err,
               "START_REPLICATION SLOT %s LOGICAL 0/0 (proto_version '1', publication_names '%s')",
               f->feed->slot, f->feed->slot));
    EACH (batch, &f->batches) mirror_note_phase(batch->mirror, PHASE_STREAMING);
    return 0;
}

int stream_follow(struct feed *feed, struct pg *control, struct pg *replication,
                  struct error *err) {
    AUTO(follower) f = {feed, control, replication, {beat}};
    feed->heartbeat = &f.heartbeat;
    open_channels(&f);
    TRY(start(&f, err));
    for (;;) {
        struct buffer *message = NULL;
        bool ended = false;
        int wait_ms = -1;
        TRY(pg_copy_read(replication, &message, &ended, err));
        if (ended)
            return FAIL(err, ERR_POSTGRESQL_CONNECTION_FAILURE, "PostgreSQL has ended the stream");
        if (message) TRY(on_message(&f, buffer_slice(message), err));
        // What one read has brought is soon dealt with, but a read seldom ends with a transaction.
        if (!message || !f.commit.lsn) TRY(do_what_is_due(&f, &wait_ms, err));
        if (!message) TRY(pg_idle(replication, feed->wake_fd, wait_ms, err));
    }
}
