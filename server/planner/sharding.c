#include "server/planner/sharding.h"

#include "compute/expression/bind.h"

const char *global_table_name(struct arena *arena, const struct select_plan *plan, size_t step) {
    return arena_printf(arena, "_data%u_%zu", plan->query->distributed_depth, step);
}

bool plan_pads_first_table(const struct select_plan *plan) {
    for (size_t i = 1; i < plan->steps.count; i++) {
        enum join_kind kind = plan->steps.items[i].clause->kind;
        if (kind == JOIN_RIGHT || kind == JOIN_FULL) return true;
    }
    return false;
}

static bool is_determined_by(const struct expr_list *keys, const struct expr *expr) {
    if (expr->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY | FUNCTION_PER_SERVER)) return false;
    if (expr_list_find(keys, expr) >= 0) return true;
    for (size_t i = 0; i < expr->argument_count; i++)
        if (!is_determined_by(keys, expr->arguments[i])) return false;
    return expr->kind != EXPR_INPUT;
}

// If the keys decide the sharding key, no group is on two shards. The first table's stored columns
// are the plan's first inputs, so a joined column of the same name is not mistaken for one.
static int groups_stay_on_shards(const struct select_plan *plan, bool *out, struct error *err) {
    struct query *query = plan->query;
    struct relation *relation = plan->steps.items[0].table.relation;
    struct shard_layout layout = {0};
    const struct expr *key = NULL;
    if (!query->settings.optimize_skip_unused_shards ||
        !query->settings.optimize_distributed_group_by_sharding_key || !plan->keys.count ||
        plan_pads_first_table(plan))
        return 0;
    TRY(relation->methods->describe_shards(relation, query, &layout, err));
    if (!layout.key) return 0;
    struct binder binder = {query->builder, &relation->schema->stored};
    binder.builder.for_other_servers = true;
    TRY(bind_expr(&binder, layout.key, &key, err));
    *out = is_determined_by(&plan->keys, key);
    return 0;
}

int plan_shard_share(const struct select_plan *plan, bool wants_states, enum shard_share *out,
                     struct error *err) {
    uint64_t no_merge = wants_states ? 0 : plan->query->settings.distributed_group_by_no_merge;
    bool spans_groups = plan->sets.count || plan->with_totals, stay = false;
    if (no_merge && (spans_groups || (no_merge == 1 && (plan->fill || plan->with_ties))))
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "distributed_group_by_no_merge with TOTALS, ROLLUP, CUBE, GROUPING SETS, FILL "
                    "or TIES is not implemented");
    if (!no_merge && !wants_states && !spans_groups) TRY(groups_stay_on_shards(plan, &stay, err));
    *out = no_merge == 1                       ? SHARE_ALL
           : no_merge || stay || !plan->groups ? SHARE_OUTPUTS
                                               : SHARE_STATES;
    return 0;
}
