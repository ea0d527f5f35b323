// What the engines of the MergeTree family share.
#pragma once
#include "server/context/engine.h"

// Checks the keys and settings of `spec`, opens the table's parts, and sets `table->parts` and
// `table->relation`. The sink gives the committer its `struct query` as `insert_options.context`.
MUST_CHECK int merge_tree_open(const struct table_spec *spec, struct committer *committer,
                               struct engine_table *table, struct error *err);
// The server's defaults from <merge_tree>, with `clause`, which may be NULL, applied.
MUST_CHECK int merge_tree_settings(const struct server *server,
                                   const struct assignment_list *clause, struct table_settings *out,
                                   struct error *err);
// A stream of the rows that pass the request's filter.
MUST_CHECK int merge_tree_read(struct table *table, struct query *query,
                               const struct read_request *request, struct stream **out,
                               struct error *err);
// Checks an OPTIMIZE, and fills in all of `out` but its runner. It lives in the query's arena.
MUST_CHECK int merge_tree_read_optimize(struct engine_table *table, struct query *query,
                                        const struct optimize *statement,
                                        struct optimize_request *out, struct error *err);

// X(id, name) for each engine of the family; each has a replicated form too.
// clang-format off
#define EACH_MERGE_TREE(X)                                                                         \
    X(merge_tree, "MergeTree")                                                                     \
    X(replacing, "ReplacingMergeTree")                                                             \
    X(summing, "SummingMergeTree")                                                                 \
    X(aggregating, "AggregatingMergeTree")                                                         \
    X(collapsing, "CollapsingMergeTree")                                                           \
    X(versioned_collapsing, "VersionedCollapsingMergeTree")
// clang-format on
