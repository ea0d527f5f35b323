// Where a table's parts are put, and their moves between the disks of its policy. Thread-safe.
#pragma once

#include "storage/part/writer.h"
#include "storage/table/placement.h"
#include "storage/table/table.h"

const struct storage_policy *table_policy(struct table *table);
// The store for a new part of about `bytes`, which is made from `sources` unless they are NULL.
struct part_store *table_place(struct table *table, const struct part_list *sources,
                               uint64_t bytes);
// Moves a part that has just been written, if its TTL has come or its sources have moved on.
void table_settle(struct table *table, struct part *part, const struct part_list *sources);

// A disk or a volume of the policy.
struct place {
    const char *name;
    bool is_volume;
};
// Fails with ERR_UNKNOWN_DISK or ERR_UNKNOWN_VOLUME.
MUST_CHECK int policy_check_place(const struct storage_policy *policy, struct place place,
                                  struct error *err);
// Moves the active part of that name or, for NULL, those of the partition, or for NULL all.
MUST_CHECK int table_move(struct table *table, const char *part, const char *partition,
                          struct place to, struct write_watch watch, struct error *err);
// SYSTEM STOP MOVES and START MOVES, which concern those that nobody asked for.
void table_stop_moves(struct table *table, bool stop);
