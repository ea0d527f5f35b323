// The tokens of the last blocks that a plain table stored, by which it knows a repeat.
// Not thread-safe. A zeroed window is empty.
#pragma once
#include "base/hash.h"
#include "base/map.h"
#include "base/uuid.h"
#include "base/vector.h"
#include "storage/catalog/catalog.h"

struct token_entry;

struct token_window {
    struct map by_token;
    VECTOR(struct token_entry *) entries; // oldest first
    uint64_t next_number;
};

enum token_state { TOKEN_UNKNOWN, TOKEN_COMMITTING, TOKEN_STORED };

void token_window_cleanup(struct token_window *window);
MUST_CHECK int tokens_load(struct token_window *window, struct catalog *catalog, struct uuid owner,
                           struct error *err);
enum token_state tokens_state(const struct token_window *window, struct hash128 token);
// Adds an unknown token, as committing, and forgets the oldest beyond `limit`.
void tokens_add(struct token_window *window, struct uuid owner, struct hash128 token, size_t limit,
                struct catalog_batch *batch);
// Follows the commit of that batch.
void tokens_settle(struct token_window *window, struct hash128 token, bool stored);
// Adds to `batch` the removal of all the tokens of a table.
void tokens_erase(struct uuid owner, struct catalog_batch *batch);
