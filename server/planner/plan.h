// A SELECT with its names resolved and its types checked. It lives in the query's arena.
//
//   source -> filter -> [group by keys -> having] -> outputs -> distinct -> order -> limit by ->
//   limit
#pragma once
#include "compute/operators/sort.h"
#include "server/context/relation.h"

struct row_window {
    uint64_t offset, count; // `count` is UINT64_MAX for all
};

struct select_plan {
    struct query *query; // a part, if the SELECT has settings of its own

    struct relation *relation;    // the source is this,
    struct select_plan *subquery; // or else this
    struct header inputs;         // a relation's stored columns, then its virtual ones
    const struct expr *filter;    // over `inputs`, or NULL

    bool groups;
    struct expr_list keys, aggregates; // over `inputs`
    // If it groups, the rest is over the keys followed by the aggregates; otherwise over `inputs`.
    const struct expr *having; // or NULL

    struct header header;     // of the result
    struct expr_list outputs; // the result's columns, then others that only order or limit it
    bool distinct;
    VECTOR(struct sort_key) order; // these two hold positions in `outputs`
    VECTOR(size_t) limit_by;
    struct row_window limit_by_window, window;

    // The next SELECT of a UNION ALL. All have the same types.
    struct select_plan *union_all;
};

// Runs a plan. The planner needs it for the subqueries whose results are constants or sets.
typedef int plan_opener_fn(const struct select_plan *plan, struct stream **out, struct error *err);

MUST_CHECK int plan_select(struct query *query, const struct select *select, plan_opener_fn *open,
                           struct select_plan **out, struct error *err);

// The rows that ORDER BY must find for LIMIT; 0 for all.
uint64_t plan_rows_needed(const struct select_plan *plan);
// What the shards of a sharded source run: everything up to the aggregates' states, or else the
// outputs.
MUST_CHECK int plan_for_shards(const struct select_plan *plan, struct shard_plan *out,
                               struct error *err);
