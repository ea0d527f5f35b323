// What an operator does when it outgrows its memory: blocks go to a file without a name in the data
// folder, so that nothing is left of it however the server ends.
#pragma once
#include "server/context/query.h"

// When an operator that starts to gather now should spill.
struct memory_budget {
    const struct tracker *tracker;
    uint64_t base, size;
};

// `setting` is the user's threshold, or 0. Otherwise it is a quarter of the memory that is left, as
// buffers double when they grow and spilling needs room of its own.
struct memory_budget memory_budget_start(const struct query *query, uint64_t setting);
static inline bool memory_budget_is_spent(const struct memory_budget *budget) {
    return tracker_used(budget->tracker) > budget->base + budget->size;
}

// Blocks in numbered lists, each read in the order in which it was written. Thread-safe, but one
// thread at a time reads a list. It lives in the query's arena.
struct spill *spill_create(struct query *query, const struct header *header);
// Reserves `count` lists, and returns the first one's number.
size_t spill_add_lists(struct spill *spill, size_t count);
size_t spill_list_count(struct spill *spill);
MUST_CHECK int spill_write(struct spill *spill, size_t list, const struct block *block,
                           struct error *err);
// NULL at the list's end.
MUST_CHECK int spill_read(struct spill *spill, size_t list, struct block **out, struct error *err);
// Has the list read from its start again.
void spill_rewind(struct spill *spill, size_t list);
