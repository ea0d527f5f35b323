// The names that one SELECT can use, and binding its expressions with them.
#pragma once
#include "base/map.h"
#include "compute/expression/bind.h"
#include "server/planner/plan.h"

struct scope {
    struct binder binder;
    const struct scope *outer; // of the SELECT whose WITH it also sees; or NULL
    const struct select *select;
    size_t common_table_count; // how many of the SELECT's own are visible
    struct select_plan *plan;
    plan_opener_fn *open;
    struct map aliases; // of struct alias
    size_t depth;       // of the expression being bound, with aliases expanded, and of subqueries
    bool defers_sets;   // an IN (SELECT ...) is left for each shard to run
};

// Finds the aliases in all clauses.
MUST_CHECK int scope_init(struct scope *scope, struct error *err);
void scope_cleanup(struct scope *scope);
// Appends `nodes` to `out`, with each * replaced by the columns that it stands for.
MUST_CHECK int scope_expand(struct scope *scope, const struct ast_list *nodes, struct ast_list *out,
                            struct error *err);
// The SELECT that WITH gives this name, or NULL. `*home` is the scope in which to plan it.
const struct select *scope_common_table(const struct scope *scope, struct table_name name,
                                        struct scope *home);

// select.c
MUST_CHECK int plan_nested(const struct scope *outer, const struct select *select,
                           struct select_plan **out, struct error *err);

// subquery.c: each runs its subquery now.
MUST_CHECK int bind_scalar_subquery(struct scope *scope, const struct select *select,
                                    const struct expr **out, struct error *err);
MUST_CHECK int bind_exists(struct scope *scope, const struct select *select,
                           const struct expr **out, struct error *err);
MUST_CHECK int bind_in_subquery(struct scope *scope, const struct ast *in,
                                const struct select *select, const struct expr **out,
                                struct error *err);
