// A table that follows one of PostgreSQL's, and the feed that brings it its changes: one slot, one
// thread, and one mirror or all those of a database.
//
// Invariant 1: a mirror's parts and its `position` change in one commit, between two transactions.
// Invariant 2: the slot is never confirmed past the durable position of a mirror that follows it.
//              One that finds it so has missed changes, and takes a new snapshot.
// Invariant 3: views get a batch before the mirror does, and only after `intent` has recorded where
//              it ends. A batch that is read again is thus the same, and its token drops it.
// Invariant 4: the source's history is the one that the mirror has followed. After a restore, the
//              source lacks the note of the last snapshot, or its slot sends other transactions
//              from `last_change` on than it did before.
#pragma once
#include "server/context/engine.h"
#include "server/ingest/feeder.h"
#include "server/postgres/state.h"
#include "storage/table/plain.h"

// Tells PostgreSQL during long work that the feed is alive. An implementation embeds this.
struct heartbeat {
    int (*beat)(struct heartbeat *heartbeat, struct error *err);
};

struct feed {
    const char *slot;
    struct feeder feeder;
    int wake_fd;                 // readable once it is to stop
    struct heartbeat *heartbeat; // its thread's; NULL unless it streams
    // These change only while its thread does not run.
    VECTOR(struct mirror *) mirrors;
    pthread_t thread;
    bool is_running;
};

enum mirror_phase { PHASE_CONNECTING, PHASE_COPYING, PHASE_STREAMING, PHASE_PAUSED };

struct mirror_status {
    enum mirror_phase phase;
    bool has_rows;
    uint64_t position, source_lsn, held_bytes;
    uint64_t current_us; // it is known to show the source as of this time; or 0
    uint64_t copied_rows, changes;
    struct error failure; // the last one; its code is 0 if there has been none
    uint32_t failed_s;
    bool is_failing; // it has not got past that one
};

struct mirror {
    struct engine_table base;
    struct server *server;
    struct arena arena;
    struct pg_target target;
    const char *slot;
    const struct relation_methods *stored; // of the MergeTree underneath
    struct feed *feed;
    struct mirror_state state; // the feed's thread only, while that runs
    atomic_uint reshaped;      // the last version of the schema that has emptied the table
    struct mutex mutex;        // LOCK_LEAF
    struct condition changed;
    struct mirror_status status; // guarded by `mutex`
};

static inline bool mirror_is_paused(const struct mirror *mirror) { return mirror->state.pause[0]; }

// Not a failure: it unwinds the feed's thread, which connects again at once.
enum { FEED_RECONNECT = -1 };
static inline int feed_reconnect(struct error *err) {
    return FAIL(err, FEED_RECONNECT, "The feed begins anew");
}

// Whether trying again cannot help, so that the mirror must pause.
bool mirror_error_lasts(int code);
// Commits a new state, whose `columns` it takes over, together with `parts` unless that is NULL.
MUST_CHECK int mirror_store(struct mirror *mirror, struct mirror_state next,
                            const struct part_exchange *parts, struct error *err);
// Takes up a state that the caller has submitted to the catalog.
void mirror_adopt(struct mirror *mirror, struct mirror_state next);
// Leaves it in need of a snapshot, and logs why.
MUST_CHECK int mirror_outdate(struct mirror *mirror, const char *cause, struct error *err);
// Durably, for the reason in `err`.
MUST_CHECK int mirror_pause(struct mirror *mirror, struct error *err);

// Any thread may call these.
struct mirror_status mirror_status(struct mirror *mirror);
void mirror_note_phase(struct mirror *mirror, enum mirror_phase phase); // unless it is paused
void mirror_note_failure(struct mirror *mirror, const struct error *failure);

// Writes a block of the schema's stored columns as parts that no query sees yet. Those that may
// wait long for their commit are staged, so that a crash leaves no unexplained files.
MUST_CHECK int mirror_write(struct mirror *mirror, const struct schema *schema,
                            const struct block *block, bool stages, struct part_list *parts,
                            struct error *err);
// Removes those of them that have not been committed, and empties the list.
void mirror_discard(struct mirror *mirror, struct part_list *parts);

struct mirror_scan {
    const struct schema *schema;
    const struct part_list *parts; // in order of their partitions
    const struct header *columns;
    const struct expr *filter; // or NULL
    bool is_ordered;           // the order then does not depend on how the parts were merged
};
// Hands the current rows to `consume`.
MUST_CHECK int mirror_scan(struct mirror *mirror, struct query *query,
                           const struct mirror_scan *wanted, block_fn *consume, void *context,
                           struct error *err);

// The mirror that a table is, or NULL.
struct mirror *mirror_of(struct engine_table *table);
