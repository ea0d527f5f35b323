// Computes one projection of the part that is being written, in bounded memory: what outgrows it is
// sorted into runs, which are scratch parts, and those are merged. Equal blocks give equal bytes.
#pragma once

#include "storage/part/footer.h"
#include "storage/schema/projection.h"

struct projector;

// Merges parts of the schema into one, which is in the same store.
typedef int run_merger_fn(const struct schema *schema, const struct part_list *runs,
                          struct block_limits limits, struct write_watch watch, struct part **out,
                          struct error *err);
// storage/merge hands in its implementation at start.
void projector_set_merger(run_merger_fn *merge);

// All that it is given outlives it.
struct projector *projector_create(const struct projection *projection, struct part_store *store,
                                   const struct partition *partition,
                                   const struct write_watch *watch);
void projector_destroy(struct projector *projector);
// `columns` has those of the table's stored columns that the projection reads.
MUST_CHECK int projector_add(struct projector *projector, const struct block *columns,
                             struct error *err);
// Adds all the projection's blocks to a writer of its schema.
MUST_CHECK int projector_finish(struct projector *projector, struct part_writer *writer,
                                struct error *err);
