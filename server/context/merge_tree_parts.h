// What the engines of the MergeTree family share about projections, skip indexes and disks.
#pragma once

#include "server/context/engine.h"
#include "storage/table/prune.h"

// The `split` of their relations.
MUST_CHECK int merge_tree_split(struct relation *relation, struct query *query,
                                const struct projection *projection, struct relation **with,
                                struct relation **without, struct error *err);
// Fails unless a planned scan uses each index that force_data_skipping_indices names.
MUST_CHECK int merge_tree_check_forced(const struct query *query, const struct index_use *use,
                                       struct error *err);

// These check what a statement is about to make of a table.
MUST_CHECK int merge_tree_check_projections(const struct schema *schema,
                                            const struct table_settings *settings,
                                            struct error *err);
MUST_CHECK int merge_tree_check_moves(const struct server *server, const struct schema *schema,
                                      const struct table_settings *settings, struct error *err);
// `table` is NULL for a new one.
MUST_CHECK int merge_tree_check_policy(const struct server *server, struct table *table,
                                       const struct table_settings *settings, struct error *err);
