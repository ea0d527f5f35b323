// What the files of storage/table share with each other, and with nobody else.
#pragma once
#include "base/map.h"
#include "storage/merge/merge.h"
#include "storage/table/insert.h"
#include "storage/table/part_set.h"
#include "storage/table/repeats.h"

struct outdated_part {
    struct part *part;
    uint64_t since_ms;
};

// Lives on the stack of the thread that merges.
struct running_merge {
    const struct part_list *sources;
    const struct part_name *name;
    struct merge_progress progress;
    struct tracker *tracker;
    uint64_t started_ms;
};

// A plain table's own numbering of blocks and planning of merges.
struct plain_state {
    uint64_t next_block;
    VECTOR(struct part_name) committing; // numbered but not yet active: no merge may span one
    VECTOR(struct part_name) reserved;   // the results of the merges that are planned
    struct repeat_filter tokens;
    bool worker_queued; // a background task has yet to look for a merge
    size_t optimizers;  // OPTIMIZE FINALs, for which background merges make way
    bool truncating;    // inserts and merges wait meanwhile
    uint64_t retry_ms;  // after a failed merge, when to try again; otherwise 0
    uint64_t backoff_ms;
};

struct table {
    struct storage *storage;
    struct uuid uuid;
    struct schema *schema;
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
    struct plain_state plain;
};

// storage.c: one timer serves all tables. A table has at most one alarm.
void storage_set_alarm(struct storage *storage, struct table *table, uint64_t due_ms);
// Also waits for the table's alarm if it is ringing.
void storage_cancel_alarm(struct storage *storage, struct table *table);
void storage_report(struct storage *storage, struct table *table, const struct part_event *event);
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

// damage.c; called without the mutex. Adds to the hint of `cause` what was done.
void table_note_damage(struct table *table, struct part *part, struct error *cause);

// merging.c; called with the mutex held.
void table_cancel_merges(struct table *table);
// `table_merge` for a statement that waits; called without the mutex.
MUST_CHECK int table_merge_on(struct table *table, const struct part_list *sources,
                              const struct part_name *name, struct merge_runner runner,
                              struct part **out, struct error *err);

// plain.c
MUST_CHECK int plain_open(struct table *table, struct error *err);
MUST_CHECK int plain_commit(struct table *table, const struct commit_request *request,
                            struct error *err);

// plain_merges.c; called with the mutex held. Has the merge pool look for work in a plain table.
void plain_wake(struct table *table);
