// What only a plain table does; a replicated one does these through its log. Thread-safe.
#pragma once
#include "storage/merge/merge.h"
#include "storage/table/changes.h"
#include "storage/table/table.h"

struct optimize_request {
    const char *partition; // its id, or NULL for all
    bool final;            // leave one part in each partition, whatever their sizes
    struct merge_runner runner;
    bool cleanup, skips_merged; // the latter leaves a partition alone that is one merged part
    const char *deduplicate;    // as in `struct recipe`
};

// Merges now, and waits. `*merged` says whether there was anything to merge.
MUST_CHECK int table_optimize(struct table *table, const struct optimize_request *request,
                              bool *merged, struct error *err);
// Removes every row together with `with`, which may be NULL, durably.
MUST_CHECK int table_truncate(struct table *table, struct catalog_batch *with, struct error *err);

struct table_moment plain_moment(struct table *table);
// Commits the alteration with `with`, durably. `schema` is the new one, or NULL to keep it.
MUST_CHECK int plain_alter(struct table *table, const struct alteration *alteration,
                           const struct schema *schema, struct catalog_batch *with,
                           struct alteration_result *out, struct error *err);
// In order, in `arena`.
struct mutation_list plain_mutations(struct table *table, struct arena *arena);
MUST_CHECK int plain_kill_mutation(struct table *table, uint64_t number, struct error *err);

// Parts that go and parts that come, at once.
struct part_exchange {
    const struct part_name *leaving; // a range, or NULL
    bool is_one_part;                // so it must be the name of an active part
    bool detaches;                   // they are kept in detached/
    const struct part_list *coming;  // of no table yet, or staged; or NULL
    uint64_t version;                // of the schema that they were made for
};

// Both commit durably, with `with`.
MUST_CHECK int plain_exchange(struct table *table, const struct part_exchange *exchange,
                              struct catalog_batch *with, struct error *err);
// The two tables have equal structures.
MUST_CHECK int plain_move_partition(struct table *from, struct table *to, const char *partition,
                                    struct catalog_batch *with, struct error *err);
