// The local parts of one MergeTree or ReplicatedMergeTree table. Reference-counted, thread-safe.
// A part is staged (durable, nameless, invisible), active (read by queries) or outdated (covered
// by an active one, and removed after a while).
// Invariant 1: within a partition, the block ranges of active parts never overlap.
#pragma once
#include "storage/schema/schema.h"
#include "storage/table/settings.h"
#include "storage/table/storage.h"

struct committer;

enum { TABLE_NAME_SIZE = 256 };

struct table_label {
    char database[TABLE_NAME_SIZE], table[TABLE_NAME_SIZE];
};

struct table_options {
    struct uuid uuid; // under which the catalog has its parts
    const char *database, *name;
    const struct schema *schema;
    const struct table_settings *settings;
    // Names new parts and plans merges; it outlives `table_close`. NULL for a plain table, which
    // does both by itself.
    struct committer *committer;
};

// Loads the parts that the catalog has under the uuid, if any. It writes nothing.
MUST_CHECK int table_open(struct storage *storage, const struct table_options *options,
                          struct table **out, struct error *err);
// Cancels its merges and waits for them; inserts then fail with ERR_TABLE_IS_DROPPED. Idempotent.
// Call it before dropping the last reference.
void table_close(struct table *table);
// Closes it, then removes all its parts together with `with`, which may be NULL, durably.
// Queries that hold the table can still read them.
MUST_CHECK int table_drop(struct table *table, struct catalog_batch *with, struct error *err);
struct table *table_ref(struct table *table);
void table_unref(struct table *table); // accepts NULL
DEFINE_CLEANUP(table, table_unref)

struct uuid table_uuid(const struct table *table);
// The latest. Every version lasts as long as the table.
const struct schema *table_schema(const struct table *table);
// Makes another version the latest, taking a reference. The caller has recorded it.
void table_change_schema(struct table *table, const struct schema *schema);
bool table_is_replicated(const struct table *table); // it has a committer
struct table_label table_label_of(const char *database, const char *name);
struct table_label table_label(struct table *table);
void table_relabel(struct table *table, const char *database, const char *name);
struct table_settings table_settings(struct table *table);
void table_change_settings(struct table *table, const struct table_settings *settings);
// Passes an event to the observer. Downloads are the caller's to report; the table does the rest.
void table_report(struct table *table, const struct part_event *event);

// Of the active parts.
struct table_totals {
    uint64_t parts, blocks, rows, bytes, uncompressed_bytes;
};

struct table_totals table_totals(struct table *table);
// These append references, active and outdated parts in name order. None touches a disk.
void table_active_parts(struct table *table, struct part_list *out);
void table_outdated_parts(struct table *table, struct part_list *out);
void table_staged_parts(struct table *table, struct part_list *out);
// The first two, as of one moment.
void table_named_parts(struct table *table, struct part_list *active, struct part_list *outdated);
// A reference to the active part that covers `name`, or NULL.
struct part *table_covering_part(struct table *table, const struct part_name *name);

// Makes new parts durable as staged parts, with one shared fsync. They stay staged, across
// restarts too, until they are activated or discarded.
MUST_CHECK int table_stage(struct table *table, const struct part_list *parts, struct error *err);

// The next four touch no disk. Each takes effect at once, and commits lazily in one batch with
// `with`, which may be NULL and is emptied even on failure.

// Makes a part active under `name`, and outdates those that it covers. The part is staged, or new
// (merged or fetched), in which case a crash may forget it and bring back what it covered. Fails
// with ERR_DUPLICATE_DATA_PART if an active part covers `name` or overlaps it in part.
MUST_CHECK int table_activate(struct table *table, struct part *part, const struct part_name *name,
                              struct catalog_batch *with, struct error *err);
// Removes a part in any state. Removing an active one brings back no outdated part.
void table_discard(struct table *table, struct part *part, struct catalog_batch *with);
// Removes the active and outdated parts within the blocks of `range`, or all of them for NULL.
void table_drop_range(struct table *table, const struct part_name *range,
                      struct catalog_batch *with);

// Drops a range and activates parts, each under its name, so that no query sees one without the
// other. A part that is refused is left as it was.
MUST_CHECK int table_replace_range(struct table *table, const struct part_name *range,
                                   const struct part_list *parts, const struct part_name *names,
                                   struct error *err);

// Keeps a copy of the part in detached/ and discards it. `reason` is a word, such as "broken", or
// empty if a user asked for it, and then even a staged part must have its `name` set.
MUST_CHECK int table_detach(struct table *table, struct part *part, const char *reason,
                            struct error *err);
// Reads all of a part. A damaged one fails, and is dealt with as if a query had met it: a
// replicated table fetches it again, and a plain one detaches it and goes on with the rest.
MUST_CHECK int table_check_part(struct table *table, struct part *part, struct error *err);
