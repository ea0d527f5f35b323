// What the files of storage/table share with each other, and with nobody else.
#pragma once
#include "base/map.h"
#include "storage/merge/merge.h"
#include "storage/table/changes.h"
#include "storage/table/insert.h"
#include "storage/table/part_set.h"
#include "storage/table/repeats.h"

enum { CANCEL_AGAIN_MS = 10 }; // because a merge that is planned may not have begun yet

struct outdated_part {
    struct part *part;
    uint64_t since_ms;
};

// Lives on the stack of the thread that merges.
struct running_merge {
    const struct part_list *sources;
    const struct part_name *name;
    enum merge_reason reason;
    struct merge_progress progress;
    struct tracker *tracker;
    uint64_t started_ms;
};

struct plain_mutation {
    uint64_t number, created_s; // it is also the block number that it took
    char *commands, *shown;
    char partition[PARTITION_ID_SIZE]; // or ""
    struct mutation_failure failure;
    bool runs_alone; // it has failed together with others
    uint64_t retry_ms, backoff_ms;
};

struct cooling_partition {
    char id[PARTITION_ID_SIZE];
    uint64_t until_s;
};

// The background look at what the TTL wants.
struct expiry_state {
    bool stopped, is_running, is_wanted;
    uint64_t next_ms;                         // when to look again, or 0
    VECTOR(struct cooling_partition) cooling; // only the running look uses it
};

struct move_state {
    const struct storage_policy *policy;
    bool stopped, is_running, is_wanted; // these and `next_ms` are as above
    bool is_busy;                        // a part is being moved
    uint64_t next_ms;
};

// A plain table's own numbering of blocks and planning of merges.
struct plain_state {
    uint64_t next_block;
    VECTOR(struct part_name) committing; // numbered but not yet active: no merge may span one
    VECTOR(struct part_name) reserved;   // the results of the merges that are planned
    struct repeat_filter tokens;
    bool worker_queued; // a background task has yet to look for a merge
    size_t optimizers;  // OPTIMIZE FINALs, for which background merges make way
    bool paused;        // for a change that inserts and the planning of merges wait for
    bool mutates_next;  // merges and mutations take turns
    VECTOR(struct plain_mutation) mutations; // in order
    uint64_t narrowed;                       // the latest version of the schema to narrow a type
    uint64_t wake_ms;  // when to look for work although nothing has happened; or 0
    uint64_t retry_ms; // after a failed merge, when to try again; otherwise 0
    uint64_t backoff_ms;
};

struct table {
    struct storage *storage;
    struct uuid uuid;
    const struct schema *_Atomic schema;
    struct committer *committer; // NULL for a plain table
    atomic_size_t refs;

    struct mutex mutex;       // LOCK_TABLE; guards the rest
    struct condition changed; // a merge, a commit or a pause has ended, or the table has closed
    struct table_label label;
    struct table_settings settings;
    struct part_set active;
    struct part_list staged;
    VECTOR(struct outdated_part) outdated; // oldest first
    uint64_t cleaned_ms;
    uint64_t alarm_ms; // when the storage's timer will next call `table_on_alarm`, or 0
    VECTOR(struct running_merge *) merges;
    size_t users; // calls that `table_close` waits for
    bool merges_stopped, closed;
    VECTOR(struct schema *) schemas; // all its versions since it was opened
    struct expiry_state expiry;
    struct move_state moves;
    struct plain_state plain;
};

// storage.c: one timer serves all tables. A table has at most one alarm.
void storage_set_alarm(struct storage *storage, struct table *table, uint64_t due_ms);
// Also waits for the table's alarm if it is ringing.
void storage_cancel_alarm(struct storage *storage, struct table *table);
void storage_report(struct storage *storage, struct table *table, const struct part_event *event);
struct pool *storage_move_pool(const struct storage *storage);
size_t storage_merge_threads(const struct storage *storage);

// table.c
void table_on_alarm(struct table *table);
// Keeps the table from closing until `table_leave`, or fails with ERR_TABLE_IS_DROPPED.
MUST_CHECK int table_enter(struct table *table, struct error *err);
void table_leave(struct table *table);
struct block_limits table_block_limits(struct table *table);

// These two are called with the table's mutex held.
MUST_CHECK int table_check_open(const struct table *table, struct error *err);
void table_request_alarm(struct table *table, uint64_t due_ms);

// parts.c
MUST_CHECK int table_load_parts(struct table *table, struct error *err);
// Commits `batch` durably with the records of new parts, under `names` or, for NULL, as staged.
MUST_CHECK int table_commit_parts(struct table *table, const struct part_list *parts,
                                  const struct part_name *names, struct catalog_batch *batch,
                                  struct error *err);
// Removes a part, and makes active again whichever of its sources are still outdated.
void table_fall_back(struct table *table, struct part *part);
void table_remove_old_parts(struct table *table);
// Durably. Nothing adds a part meanwhile.
MUST_CHECK int table_remove_everything(struct table *table, struct catalog_batch *with,
                                       struct error *err);
// These three are called with the mutex held.
MUST_CHECK int table_activate_locked(struct table *table, struct part *part,
                                     const struct part_name *name, struct catalog_batch *with,
                                     struct error *err);
// Puts a part that has its name among the active ones, and outdates those that it covers.
void table_install(struct table *table, struct part *part);
void table_schedule_cleanup(struct table *table);
// So are these three. This one moves the table's reference to a staged part, if it is one, to
// `out`.
void table_take_staged(struct table *table, const struct part *part, struct part_list *out);
// Appends the active and outdated parts within `range`.
void table_parts_within(struct table *table, const struct part_name *range, struct part_list *out);
// Takes them out of the table, and lazily out of the catalog if they are still there.
void table_remove_range(struct table *table, const struct part_name *range, struct part_list *out);
// Without the mutex.
void table_report_removed(struct table *table, const struct part_list *parts);

// expiry.c; called with the mutex held, when a part has come or the rules may have changed.
void table_wake_expiry(struct table *table);

// moves.c; likewise. `table_wake_expiry` calls it.
void table_wake_moves(struct table *table);

// damage.c; called without the mutex. Adds to the hint of `cause` what was done.
void table_note_damage(struct table *table, struct part *part, struct error *cause);

// merging.c; called with the mutex held.
// Those that overlap `range`, or all for NULL.
void table_cancel_merges(struct table *table, const struct part_name *range);
// `table_merge` for a statement that waits; called without the mutex.
MUST_CHECK int table_merge_on(struct table *table, const struct part_list *sources,
                              const struct part_name *name, const struct recipe *recipe,
                              struct merge_runner runner, struct part **out, struct error *err);

// plain.c
MUST_CHECK int plain_open(struct table *table, struct error *err);
MUST_CHECK int plain_commit(struct table *table, const struct commit_request *request,
                            struct error *err);

// Holds off inserts and new merges, and ends the merges within `range`, which may be NULL.
MUST_CHECK int plain_pause(struct table *table, const struct part_name *range, struct error *err);
void plain_resume(struct table *table);
// So that no block number is given twice, although its parts are gone.
void plain_record_next_block(struct table *table, struct catalog_batch *batch);
void plain_erase_records(struct uuid table, struct catalog_batch *batch);

// plain_merges.c
// A merge or a mutation, whose result's name is reserved.
struct plain_plan {
    struct part_list sources; // empty if there is nothing to do
    struct part_name name;
    struct recipe recipe;
    struct arena arena; // of the recipe
    bool is_last;       // of an OPTIMIZE FINAL in its partition
};

void plain_plan_cleanup(struct plain_plan *plan);
MUST_CHECK int plain_carry_out(struct table *table, const struct plain_plan *plan,
                               struct merge_runner runner, struct error *err);
// The rest are called with the mutex held. This one has the merge pool look for work.
void plain_wake(struct table *table);
void plain_wake_at(struct table *table, uint64_t due_ms);
bool plain_is_reserved(const struct table *table, const struct part_name *name);
// Whether the active part at `position` may be merged with the one before it.
bool plain_follows(const struct table *table, size_t position);
void plain_reserve(struct table *table, struct part_span span, struct plain_plan *plan);
// For OPTIMIZE without FINAL.
struct part_span plain_choose_any(struct table *table, const char *partition);

// plain_mutations.c
MUST_CHECK int plain_load_mutations(struct table *table, struct error *err);
void plain_mutation_cleanup(struct plain_mutation *mutation);
// The rest are called with the mutex held. The first that a part still needs, or NULL.
struct plain_mutation *plain_next_mutation(const struct table *table, const struct part_name *name);
void plain_plan_mutation(struct table *table, struct plain_plan *plan);
// `failure` is NULL after a success.
void plain_end_mutation(struct table *table, const struct plain_plan *plan,
                        const struct error *failure);
