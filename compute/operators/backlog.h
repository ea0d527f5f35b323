// Rows that wait to be grouped, sorted into the partitions of their keys.
//
// Where most rows begin a new group, a hash table outgrows the cache and shrinks nothing. It is
// then cheaper to put the rows aside, and to group each partition on its own, in the cache.
// One thread adds rows; once it is sealed, any number may take partitions.
#pragma once
#include "compute/column/key_table.h"

struct backlog;

// For blocks like `model`, whose first `key_count` columns are the key.
struct backlog *backlog_create(const struct block *model, size_t key_count);
void backlog_destroy(struct backlog *backlog); // accepts NULL
DEFINE_CLEANUP(backlog, backlog_destroy)

MUST_CHECK int backlog_add(struct backlog *backlog, const struct block *block, struct error *err);
size_t backlog_bytes(const struct backlog *backlog);
// Judged by one partition.
size_t backlog_estimate_keys(const struct backlog *backlog);

MUST_CHECK int backlog_seal(struct backlog *backlog, struct error *err);
// Gives the next rows of one of the KEY_PARTITIONS, in the order in which they were added, or NULL
// at its end. `*position` begins at 0.
MUST_CHECK int backlog_take(const struct backlog *backlog, size_t partition, size_t *position,
                            struct block **out, struct error *err);
