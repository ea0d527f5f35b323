// Building the streams of a plan: what the files that do so share.
#pragma once
#include "compute/operators/top.h"
#include "server/executor/streams.h"
#include "server/planner/sharding.h"

struct demand {
    const bool *columns;   // which of the result's are read; NULL for all
    bool states;           // stop at the aggregates' states
    bool is_result;        // it goes to the client, who is told the rows before LIMIT
    const struct top *top; // or NULL; over the result's columns
};

// select.c
MUST_CHECK int open_union(const struct select_plan *plan, struct demand demand, struct stream **out,
                          struct error *err);

// These give the values of `exprs` for the rows that pass `filter`, which may be NULL. Both are
// over the plan's inputs. steps.c: the rows of the steps up to `index`.
MUST_CHECK int open_steps(const struct select_plan *plan, size_t index,
                          const struct expr_list *exprs, const struct expr *filter,
                          struct stream **out, struct error *err);
// table.c
MUST_CHECK int open_table(const struct select_plan *plan, const struct table_plan *table,
                          const struct expr_list *exprs, const struct expr *filter,
                          struct stream **out, struct error *err);

// pushdown.c. Makes `*plans` a copy whose members all have `*filter`, which is over their result,
// and clears that; unless one cannot take it.
MUST_CHECK int push_filter(const struct select_plan **plans, const struct expr **filter,
                           struct error *err);
// Moves the conditions that read only keys from HAVING to WHERE.
MUST_CHECK int push_having(const struct select_plan **plan, struct error *err);
// Sets the plan's `top`, from its own ORDER BY ... LIMIT or else from `outer`, where the first
// table can use it. Returns what the plan's own sort has to tighten, or NULL.
const struct top *push_top(const struct select_plan **plan, const struct top *outer);
// A copy in which the columns that nobody reads are constants.
const struct select_plan *without_unread(const struct select_plan *plan, const bool *read);
unsigned flags_of_exprs(const struct expr_list *exprs);

// totals.c: marks the SELECTs whose totals can reach the result, and says whether there are any.
bool totals_request(struct select_plan *plan);
// The same rows. After the last, it sets the query's `totals`.
struct stream *totals_deliver(const struct select_plan *plan, struct stream *result);

MUST_CHECK int read_relation(const struct select_plan *plan, struct relation *relation,
                             const struct expr_list *exprs, const struct expr *filter,
                             struct stream **out, struct error *err);
// Whether the table can answer the plan by its number of rows.
bool only_counts_rows(const struct select_plan *plan);
// projections.c
bool may_use_projections(const struct select_plan *plan, const struct table_plan *table);
MUST_CHECK int open_projected_rows(const struct select_plan *plan, const struct table_plan *table,
                                   const struct expr_list *exprs, const struct expr *filter,
                                   struct stream **out, struct error *err);
// For a plan that groups one table: `exprs` for its rows or, with `*has_states`, keys and states.
MUST_CHECK int open_projected_groups(const struct select_plan *plan, const struct expr_list *exprs,
                                     struct stream **out, bool *has_states, struct error *err);
// shards.c: with `insert`, which is "INSERT INTO t ", the shards store their answers.
MUST_CHECK int open_shards(const struct select_plan *plan, enum shard_share share,
                           const char *insert, struct stream **out, struct error *err);

// What expressions over a plan's inputs become once a stream has input i at `positions[i]`.
struct layout {
    struct arena *arena;
    bool *used; // by input
    size_t *positions;
};
struct layout layout_create(const struct select_plan *plan);
void layout_mark(struct layout *layout, const struct expr_list *exprs, const struct expr *filter);
struct expr_list layout_move_all(const struct layout *layout, const struct expr_list *exprs);
const struct expr *layout_move(const struct layout *layout,
                               const struct expr *expr); // NULL for NULL
