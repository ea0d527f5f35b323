// The deduplication window: the tokens of the latest inserted blocks, and the parts each made.
#pragma once
#include "base/map.h"
#include "storage/replication/entry.h"

struct token {
    struct hash128 value;
    uint64_t copies;          // how many disks held the block when it was logged
    struct named_parts parts; // their names and digests
    struct token *newer;
};

// A zeroed window is empty.
struct dedup_window {
    struct token *oldest, *newest;
    struct map by_value;
};

void dedup_window_cleanup(struct dedup_window *window);
// NULL if there is none.
struct token *dedup_find(const struct dedup_window *window, struct hash128 value);
// Adds a token that is not there, with no parts yet.
struct token *dedup_add(struct dedup_window *window, struct hash128 value);
// Forgets the oldest tokens until at most `size` remain.
void dedup_window_limit(struct dedup_window *window, uint64_t size);

typedef bool part_is_gone_fn(const void *context, const struct part_name *name);
// Forgets each part that is gone, so that its rows can be inserted again, and each token that then
// has none.
void dedup_window_erase(struct dedup_window *window, part_is_gone_fn *is_gone, const void *context);
