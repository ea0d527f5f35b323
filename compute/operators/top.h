// What ORDER BY ... LIMIT tells the source of its rows: the keys, and how far into their order the
// result can still reach. Rows that sort after that bound need not be read.
#pragma once
#include "compute/column/sort.h"
#include "compute/expression/expr.h"

struct top_bound;

// It lives in an arena. Any thread may tighten or read the bound.
struct top {
    struct expr_list keys;        // the first of ORDER BY, at least one
    const struct sort_key *order; // key i is column i
    struct top_bound *bound;
};

// `order` holds positions in `exprs`.
const struct top *top_create(struct arena *arena, struct sort_order order,
                             const struct expr_list *exprs);
// The same bound for other expressions of the same values. It has the keys before the first for
// which `rewrite` returns NULL. NULL if that leaves none, or `top` is NULL.
const struct top *top_rewrite(struct arena *arena, const struct top *top, expr_replace_fn *rewrite,
                              void *context);

// Says that no row after this one is wanted. `order` is what `top_create` was given.
void top_tighten(const struct top *top, struct sort_order order, const struct block *block,
                 size_t row);
// The keys of the tightest such row, or NULL if there is none yet.
struct block *top_current_bound(const struct top *top);
