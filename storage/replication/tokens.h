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
struct token_window {
    struct token *oldest, *newest;
    struct map by_value;
};

void token_window_cleanup(struct token_window *window);
// NULL if there is none.
const struct token *token_find(const struct token_window *window, struct hash128 value);
// Adds a token that is not there, with no parts yet.
struct token *token_add(struct token_window *window, struct hash128 value);
// Forgets the oldest tokens until at most `size` remain.
void token_window_limit(struct token_window *window, uint64_t size);

typedef bool part_is_gone_fn(const void *context, const struct part_name *name);
// Forgets each token that made a part which is gone, so that its rows can be inserted again.
void token_window_erase(struct token_window *window, part_is_gone_fn *is_gone, const void *context);
