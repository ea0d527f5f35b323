// The names that one SELECT can use, and binding its clauses with them.
#pragma once
#include "base/map.h"
#include "compute/expression/bind.h"
#include "server/context/permissions.h"
#include "server/planner/plan.h"

struct window_use;

// A name that FROM provides.
struct named {
    const char *name;
    ptrdiff_t step; // whose table has it; -1 for a column of USING or ARRAY JOIN, which comes first
    const struct expr *expr;
    bool in_asterisk;
    bool is_merged;                       // a USING column stands for it in a bare *
    const struct table_name *withheld_by; // the table in which the user may not read it, or NULL
};

// A subquery or table that each shard is to read for itself.
struct shipping {
    size_t shard_count;
    bool under_lent_login; // so the shards do not know the user's row policies
    bool must_be_global;   // it turned out to need something that only this server has
};

// An IN set that the shards fill; this server fills it only if it has a use for it too.
struct deferred_set {
    struct value_set *set;
    const struct select_plan *plan;
};

// What a recursive table's own name means inside its definition.
struct working_table {
    const struct common_table *table;
    struct relation *rows; // those of the step before; NULL in the first SELECT
    bool was_read;
};

struct scope {
    struct binder binder;
    const struct scope *outer; // of the SELECT whose WITH it also sees; or NULL
    const struct select *select;
    size_t common_table_count;     // how many of the SELECT's own are visible
    struct working_table *working; // or NULL
    struct select_plan *plan;
    plan_opener_fn *open;
    struct shipping *shipping; // or NULL
    size_t depth; // of the expression being bound, with aliases expanded, and of subqueries

    struct map aliases; // of struct alias
    VECTOR(struct named) names;
    VECTOR(struct deferred_set) deferred_sets;
    VECTOR(struct window_use *) window_uses;
    bool is_in_subquery; // one within an expression is being planned
    bool asks_grouping;  // grouping() has been met
    // With group_by_use_nulls, outside aggregate functions and WHERE: the keys that become
    // Nullable.
    const struct expr_list *nullable_keys;
};

static inline struct arena *scope_arena(const struct scope *scope) {
    return &scope->plan->query->arena;
}

// scope.c
// Finds the aliases in all clauses.
MUST_CHECK int scope_init(struct scope *scope, struct error *err);
void scope_cleanup(struct scope *scope);
// Makes aliases be bound anew, as the names in them have changed their meaning.
void scope_forget_aliases(struct scope *scope);
// The table of WITH that has this name, or NULL. `*home` is the scope in which to plan it; it has
// a working table if that is what the name means.
const struct common_table *scope_common_table(const struct scope *scope, struct table_name name,
                                              struct scope *home);

// The function that a call of this name means, under aggregate_functions_null_for_empty.
const char *scope_aggregate_name(const struct scope *scope, const char *name);

// names.c
// The column that a bare name stands for, or NULL.
struct named *scope_find_name(const struct scope *scope, const char *name);
// Likewise for any identifier.
struct named *scope_find_column(const struct scope *scope, const struct ast *identifier);
// The step whose table the `database.table` before a name or * is, or -1.
ptrdiff_t scope_find_table(const struct scope *scope, const struct ast *node);
// Appends `nodes` to `out`, with each * and COLUMNS replaced by the columns that it stands for.
MUST_CHECK int scope_expand(struct scope *scope, const struct ast_list *nodes, struct ast_list *out,
                            struct error *err);
const char *scope_result_name(const struct scope *scope, const struct ast *node);

// from.c
MUST_CHECK int bind_from(struct scope *scope, struct error *err);
// Returns the new input.
const struct expr *plan_add_input(struct select_plan *plan, struct field field,
                                  struct origin origin);

// tables.c: opens the table of the last step, and adds its columns' inputs and names.
MUST_CHECK int bind_table(struct scope *scope, struct table_source *source, struct error *err);

// Whether * takes in such a column.
bool is_in_asterisk(const struct query *query, enum default_kind kind);

// recursion.c. Leaves `*out` NULL if the table does not name itself after all.
MUST_CHECK int plan_recursion(const struct scope *home, const struct common_table *table,
                              struct relation **out, struct error *err);

// sampling.c
// Checks the source's SAMPLE, if it has one. `*condition` chooses its rows, and is NULL for all, or
// if the shards choose them. `*factor` is the value of `_sample_factor`, or 0 if there is none.
MUST_CHECK int plan_sample(struct query *query, const struct table_source *source,
                           struct relation *relation, struct ast **condition, double *factor,
                           struct error *err);

// restrictions.c
// A SELECT of all that the table has, under `part`, which checks no rights to it again. Its last
// `*hidden` columns are those that * leaves out.
struct select *select_whole_table(struct query *part, const struct table_source *source,
                                  const struct relation *relation, size_t *hidden);
// The SELECT that gives the rows of `source` that the restriction lets through, under a new part.
// Its last `*hidden` columns are those that * leaves out.
MUST_CHECK int plan_filtered(struct scope *scope, struct table_source *source,
                             const struct relation *relation, const struct restriction *restriction,
                             struct select_plan **out, size_t *hidden, struct error *err);
// Takes the values from the last step's names that the user may not read.
void scope_withhold_columns(struct scope *scope, const struct restriction *restriction);
MUST_CHECK int scope_check_readable(const struct scope *scope, const struct named *column,
                                    struct error *err);

// select.c
MUST_CHECK int plan_nested(const struct scope *outer, const struct select *select,
                           struct select_plan **out, struct error *err);
// Likewise under `part`, for a SELECT that sees no WITH of the query that uses it.
MUST_CHECK int plan_apart(const struct scope *outer, struct query *part,
                          const struct select *select, struct select_plan **out, struct error *err);
// Gives the plan's columns these names, unless there are none.
MUST_CHECK int rename_columns(const struct ast_list *names, struct select_plan *plan,
                              struct error *err);
// Gives the SELECTs of one or two unions the same types. `second` may be NULL.
MUST_CHECK int unify_types(struct select_plan *first, struct select_plan *second,
                           struct error *err);
// An item of GROUP BY, ORDER BY or LIMIT BY, where a bare number is a column's position.
MUST_CHECK int bind_item(struct scope *scope, const struct ast *node, const struct expr **out,
                         struct error *err);
// A number or a Bool.
MUST_CHECK int bind_condition(struct scope *scope, const struct ast *node, const char *clause,
                              const struct expr **out, struct error *err);

// grouping.c
MUST_CHECK int bind_group_by(struct scope *scope, struct error *err);
MUST_CHECK int bind_grouping_call(struct scope *scope, const struct expr_list *keys,
                                  const struct expr **out, struct error *err);
// If the plan has keys or aggregate functions, collects the latter and restates HAVING and the
// outputs over them. Otherwise HAVING joins the filter.
MUST_CHECK int plan_grouping(struct select_plan *plan, struct error *err);

// ordering.c: ORDER BY, and all kinds of LIMIT.
MUST_CHECK int bind_ordering(struct scope *scope, struct error *err);

// windows.c
MUST_CHECK int bind_window_call(struct scope *scope, const struct ast *call,
                                const struct expr **out, struct error *err);
// Moves what follows the windows, and `qualify`, into a new plan over the scope's.
MUST_CHECK int plan_windows(struct scope *scope, const struct expr *qualify,
                            struct select_plan **out, struct error *err);

// subquery.c: each runs its subquery now, unless the shards are to.
MUST_CHECK int bind_scalar_subquery(struct scope *scope, const struct select *select,
                                    const struct expr **out, struct error *err);
MUST_CHECK int bind_exists(struct scope *scope, const struct select *select,
                           const struct expr **out, struct error *err);
MUST_CHECK int bind_in_subquery(struct scope *scope, const struct ast *in,
                                const struct select *select, const struct expr **out,
                                struct error *err);
// Fills the deferred sets that `expr`, which may be NULL, uses.
MUST_CHECK int fill_deferred_sets(struct scope *scope, const struct expr *expr, struct error *err);
// For what the shards of the scope's first table would read.
MUST_CHECK int shipping_start(const struct scope *scope, struct shipping *out, struct error *err);
