// Merges sorted parts into one, or mutates one. The result's bytes depend only on the sources, the
// schema, the recipe and the block limits; rows with equal keys keep the order of their sources. A
// merge holds one block of each source in memory. Unless its rows are folded or expire, it copies
// whole blocks where keys do not interleave.
#pragma once
#include "storage/merge/recipe.h"
#include "storage/part/reader.h"
#include "storage/part/writer.h"

// Shared with the threads that watch or cancel the merge.
struct merge_progress {
    _Atomic uint64_t rows, bytes_written;
    atomic_bool cancelled; // the merge then fails with ERR_ABORTED
};

// How a merge runs for whoever waits on it. A zeroed one is a background merge, on one thread.
struct merge_runner {
    size_t max_threads;                             // that encode columns at once
    int (*check)(void *context, struct error *err); // or NULL; asked often, and ends it by failing
    void *context;
};

// Sets a byte for each block of a part to whether it may have a row that meets the condition.
typedef int block_finder(struct part_reader *reader, const struct expr *condition, uint8_t *wanted,
                         struct error *err);

struct merge_request {
    const struct schema *schema;
    const struct part_list *sources; // of one partition, in name order
    struct block_limits limits;
    struct merge_runner runner;
    struct merge_progress *progress;
    struct recipe recipe;
    struct part_store *store;  // of the result; NULL for that of the first source
    block_finder *find_blocks; // spares a mutation the other blocks; or NULL
};

// The result belongs to no table yet; it is left NULL if no row remains. If a source is damaged,
// `*damaged` points to it.
MUST_CHECK int merge_parts(const struct merge_request *request, struct part **out,
                           struct part **damaged, struct error *err);
// Likewise for a recipe that has mutations.
MUST_CHECK int mutate_part(const struct merge_request *request, struct part **out,
                           struct part **damaged, struct error *err);
// Fails once the merge is to end early.
MUST_CHECK int merge_check(const struct merge_request *request, struct error *err);
// The same check, for a part writer.
struct write_watch merge_watch(const struct merge_request *request);
