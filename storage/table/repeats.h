// The tokens of the last blocks that a plain table stored, by which it knows a repeat.
// Not thread-safe. A zeroed filter is empty.
#pragma once
#include "base/hash.h"
#include "base/map.h"
#include "base/uuid.h"
#include "base/vector.h"
#include "storage/catalog/catalog.h"
#include "storage/part/name.h"

struct remembered;

struct repeat_filter {
    struct map by_token;
    VECTOR(struct remembered *) entries; // oldest first
    uint64_t next_number;
};

enum token_state { TOKEN_UNKNOWN, TOKEN_COMMITTING, TOKEN_STORED };

void repeat_filter_cleanup(struct repeat_filter *filter);
MUST_CHECK int repeats_load(struct repeat_filter *filter, struct catalog *catalog,
                            struct uuid owner, struct error *err);
enum token_state repeats_state(const struct repeat_filter *filter, struct hash128 token);
// Whether the rows that a known token's block had in the partition have been dropped since.
bool repeats_was_dropped(const struct repeat_filter *filter, struct hash128 token,
                         const char *partition);
// Adds a token, as committing with the parts `names`, and forgets the oldest beyond `limit`.
void repeats_add(struct repeat_filter *filter, struct uuid owner, struct hash128 token,
                 const struct part_name *names, size_t count, size_t limit,
                 struct catalog_batch *batch);
// Follows the commit of that batch.
void repeats_settle(struct repeat_filter *filter, struct hash128 token, bool stored);
// Adds to `batch` that the blocks within `range` are dropped. No token may be committing.
void repeats_record_drop(const struct repeat_filter *filter, struct uuid owner,
                         const struct part_name *range, struct catalog_batch *batch);
// Follows the commit of that batch.
void repeats_drop(struct repeat_filter *filter, const struct part_name *range);
// Adds to `batch` the removal of all the tokens of a table.
void repeats_erase(struct uuid owner, struct catalog_batch *batch);
