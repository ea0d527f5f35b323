// A SELECT with its names resolved and its types checked. It lives in the query's arena.
//
//   steps -> filter -> [keys -> having] -> outputs -> distinct -> order -> fill -> limit by ->
//   limit
//
// A SELECT with window functions is two plans: the outer one's steps are the inner one and then
// the windows, and its filter is QUALIFY.
#pragma once
#include "compute/column/sort.h"
#include "compute/operators/join.h"
#include "server/context/relation.h"

struct select_plan;
struct top;
struct window_plan;

// A table, a table function or a subquery. Its columns are the plan's inputs from `first` on.
struct table_plan {
    struct relation *relation;    // stored columns, then virtual ones;
    struct select_plan *subquery; // or else this, as for a view
    size_t first, count;
    enum set_operator set_operator; // applied to the subquery's rows
    struct select_plan *set_operand;
    const struct table_source *source;
    bool is_final;               // it is folded here, or may be on its shards
    const struct expr *prewhere; // if so: it chooses the rows to fold
};

enum step_kind { STEP_TABLE, STEP_JOIN, STEP_ARRAY_JOIN, STEP_WINDOW };

// Each step after the first adds inputs to the rows of those before it, its left side.
struct step {
    enum step_kind kind;
    struct table_plan table; // TABLE, JOIN
    const struct join_clause *clause;

    bool is_global;                         // JOIN: the shards are sent its table's rows
    const struct expr *on;                  // JOIN: NULL for USING and CROSS
    struct expr_list left_keys, right_keys; // JOIN: of equal types; for ASOF, the last is ordered
    enum asof_order asof;
    struct expr_list conditions; // JOIN: the rest of ON

    struct expr_list arrays; // ARRAY JOIN: their elements are the inputs from `first` on
    struct window_plan *window;
    size_t first;
};

// Where an input comes from.
struct origin {
    size_t step;
    // For an input that a join computes on one of its sides before it adds rows of defaults.
    const struct expr *derived;
    bool on_left;
    const char *sql; // by which a shard knows it
};

struct row_window {
    uint64_t offset, count; // `count` is UINT64_MAX for all
};

static inline bool window_holds(struct row_window window, uint64_t row) {
    return row >= window.offset && row - window.offset < window.count;
}

// ORDER BY ... WITH FILL
struct fill_key {
    size_t position;                // in `order`
    const struct column *from, *to; // or NULL
    const struct expr *advance;     // from a value, input 0, to the next
};

struct fill_plan {
    VECTOR(struct fill_key) keys;    // the sorting keys before the first divide the rows into runs
    const struct expr **interpolate; // by output: its value from the row before, or NULL
};

struct select_plan {
    struct query *query; // a part, if the SELECT has settings of its own

    VECTOR(struct step) steps;
    struct header inputs;
    VECTOR(struct origin) origins; // by input
    const struct expr *filter;     // over `inputs`, or NULL
    bool guards_rows;              // its filter is a row policy: no error may tell of other rows

    bool groups, with_totals;
    struct block *
        *totals; // if they are wanted, where the executor leaves their keys and aggregates
    struct expr_list keys, aggregates; // over `inputs`
    VECTOR(const bool *) sets;         // ROLLUP, CUBE and GROUPING SETS: the keys that each has
    bool lists_sets; // as GROUPING SETS, where () has a row even if there is nothing to group
    // If it groups, the rest is over the keys, the set's number from 1 if there are sets, and the
    // aggregates. Otherwise it is over `inputs`.
    const struct expr *having; // or NULL

    struct header header;     // of the result, to whose types a union casts the outputs last
    struct expr_list outputs; // the result's columns, then others that only order or limit it
    bool distinct, with_ties;
    VECTOR(struct sort_key) order; // these two hold positions in `outputs`
    VECTOR(size_t) limit_by;
    struct fill_plan *fill; // or NULL
    struct row_window limit_by_window, window;
    const struct top *top; // or NULL; over the first table's inputs; only the executor sets it

    // The next SELECT of a UNION ALL. All have the same types.
    struct select_plan *union_all;
};

// Runs a plan. The planner needs it for the subqueries whose results are constants or sets.
typedef int plan_opener_fn(const struct select_plan *plan, struct stream **out, struct error *err);

MUST_CHECK int plan_select(struct query *query, const struct select *select, plan_opener_fn *open,
                           struct select_plan **out, struct error *err);

// The rows that ORDER BY must find for LIMIT; 0 for all.
uint64_t plan_rows_needed(const struct select_plan *plan);
// Whether its first table's rows are on shards, which then run its steps.
bool plan_is_sharded(const struct select_plan *plan);
// The conjunction of `conditions`; NULL for none.
MUST_CHECK int plan_conjoin(const struct select_plan *plan, const struct expr_list *conditions,
                            const struct expr **out, struct error *err);
// Parts a filter into the conditions that cannot fail on any value, and the others. Either may be
// NULL.
MUST_CHECK int plan_split_harmless(const struct select_plan *plan, const struct expr *filter,
                                   const struct expr **harmless, const struct expr **others,
                                   struct error *err);
