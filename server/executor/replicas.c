#include "server/executor/replicas.h"

#include "server/context/engine.h"
#include "server/executor/open.h"

static table_sharer_fn *share_table;

void set_table_sharer(table_sharer_fn *share) { share_table = share; }

// Whether the join does the same to a left row, whatever the other left rows are.
static bool joins_row_by_row(const struct join_clause *join) {
    if (join->kind >= JOIN_ARRAY || join->kind == JOIN_LEFT) return true;
    return join->kind != JOIN_RIGHT && join->kind != JOIN_FULL &&
           (join->strictness == JOIN_ALL || join->strictness == JOIN_ASOF);
}

// These would give other values on another server.
static bool is_bound_here(const struct select_plan *plan, const struct expr *expr) {
    if (!expr) return false;
    if (expr->kind == EXPR_INPUT)
        return text_equal(plan->inputs.items[expr->input].name, "_part_index");
    if (expr->kind == EXPR_CALL && text_starts_with(function_name(expr->call->function), "joinGet"))
        return true;
    for (size_t i = 0; i < expr->argument_count; i++)
        if (is_bound_here(plan, expr->arguments[i])) return true;
    return false;
}

static bool any_is_bound_here(const struct select_plan *plan, const struct expr_list *exprs) {
    EACH (expr, exprs)
        if (is_bound_here(plan, *expr)) return true;
    return false;
}

// What keeps the plan on this server, or NULL.
static const char *find_obstacle(const struct select_plan *plan) {
    if (plan->steps.items[0].table.is_final) return "FINAL";
    if (plan->guards_rows || plan->query->filtered_source) return "a row policy";
    if (plan->query->settings.distributed_group_by_no_merge) return "distributed_group_by_no_merge";
    bool is_bound = is_bound_here(plan, plan->filter) || any_is_bound_here(plan, &plan->keys) ||
                    any_is_bound_here(plan, plan->groups ? &plan->aggregates : &plan->outputs);
    for (size_t i = 1; i < plan->steps.count; i++) {
        const struct step *step = &plan->steps.items[i];
        if (!joins_row_by_row(step->clause)) return "this kind of join";
        is_bound |= is_bound_here(plan, step->on) || any_is_bound_here(plan, &step->arrays);
    }
    return is_bound ? "joinGet or _part_index" : NULL;
}

// A count and a projection read less here than the replicas would together.
static bool is_candidate(const struct select_plan *plan) {
    const struct query_settings *settings = &plan->query->settings;
    const struct table_plan *table = &plan->steps.items[0].table;
    const struct relation *relation = table->relation;
    return settings->enable_parallel_replicas && settings->max_parallel_replicas > 1 &&
           !plan->query->defines_view && relation && relation->methods->split &&
           relation->owner->engine->changer && table->source && table->source->name.table &&
           !only_counts_rows(plan) && !may_use_projections(plan, table) &&
           (table_is_replicated(relation->owner->parts) ||
            settings->parallel_replicas_for_non_replicated_merge_tree);
}

// The other tables are read here and sent along, as a replica's own may lag.
static const struct select_plan *copy_over(const struct select_plan *plan,
                                           struct relation *shared) {
    struct arena *arena = &plan->query->arena;
    struct select_plan *copy = arena_copy(arena, plan, sizeof *plan);
    copy->steps.items =
        arena_copy(arena, plan->steps.items, plan->steps.count * sizeof(struct step));
    copy->steps.items[0].table.relation = shared;
    EACH (step, &copy->steps) step->is_global = step->kind == STEP_JOIN;
    return copy;
}

int plan_share_scan(const struct select_plan **plan, struct error *err) {
    if (!is_candidate(*plan)) return 0;
    struct query *query = (*plan)->query;
    const struct table_plan *table = &(*plan)->steps.items[0].table;
    if (!*query->settings.cluster_for_parallel_replicas)
        return query->distributed_depth
                   ? 0
                   : FAIL_HINT(
                         err, ERR_CLUSTER_DOESNT_EXIST, "Set cluster_for_parallel_replicas.",
                         "enable_parallel_replicas is set, but no cluster lists the replicas");
    const char *obstacle = find_obstacle(*plan);
    if (obstacle && query->settings.enable_parallel_replicas == 2)
        return FAIL_HINT(err, ERR_SUPPORT_IS_DISABLED,
                         "With enable_parallel_replicas = 1, this server reads the table alone.",
                         "Replicas cannot share a scan with %s", obstacle);
    if (obstacle) return 0;
    struct relation *relation = table->relation, *shared = NULL;
    if (relation->methods->begin_read) TRY(relation->methods->begin_read(relation, query, err));
    const struct expr *filter = (*plan)->steps.count == 1 ? (*plan)->filter : NULL;
    if (filter && filter->flags & EXPR_HAS_UNNEST) filter = NULL;
    TRY(share_table(query, table->source->name, relation, filter, &shared, err));
    if (shared) *plan = copy_over(*plan, shared);
    return 0;
}
