// Builds the streams of a plan.
#include "server/executor/select.h"

#include "server/context/statement.h"
#include "server/context/trace.h"
#include "server/executor/open.h"
#include "server/executor/replicas.h"

static int open_rows(const struct select_plan *plan, const struct expr_list *exprs,
                     struct stream **out, struct error *err) {
    return open_steps(plan, plan->steps.count - 1, exprs, plan->filter, out, err);
}

static int check_totals(const struct select_plan *plan, struct error *err) {
    if (!plan->having || !(plan->sets.count || plan->having->flags & EXPR_HAS_UNNEST)) return 0;
    return FAIL(err, ERR_NOT_IMPLEMENTED,
                "WITH TOTALS with both HAVING and subtotals, or with arrayJoin in HAVING, is not "
                "implemented");
}

static int open_groups(const struct select_plan *plan, struct demand demand, struct stream **out,
                       struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct expr_list exprs = {0};
    for (size_t i = 0; i < plan->keys.count; i++) ARENA_PUSH(arena, &exprs, plan->keys.items[i]);
    for (size_t i = 0; i < plan->aggregates.count; i++)
        for (size_t j = 0; j < plan->aggregates.items[i]->argument_count; j++)
            ARENA_PUSH(arena, &exprs, plan->aggregates.items[i]->arguments[j]);
    bool is_sharded = plan_is_sharded(plan), has_totals = plan->totals != NULL;
    bool has_states = is_sharded;
    if (plan->steps.count == 1 && may_use_projections(plan, &plan->steps.items[0].table) &&
        !only_counts_rows(plan))
        TRY(open_projected_groups(plan, &exprs, out, &has_states, err));
    else
        TRY(is_sharded ? open_shards(plan, SHARE_STATES, NULL, out, err)
                       : open_rows(plan, &exprs, out, err));
    bool regroups = has_totals || plan->sets.count;
    *out = stream_group(plan, *out, (struct group_options){has_states, demand.states || regroups});
    if (has_totals) TRY(check_totals(plan, err));
    if (has_totals) *out = stream_totals(plan, *out);
    if (plan->sets.count) *out = stream_grouping_sets(plan, *out);
    if (regroups)
        *out = stream_group(plan, *out,
                            (struct group_options){true, demand.states, plan->sets.count > 0});
    return 0;
}

// Puts keys and states in the order of the SELECT's list, where two columns may be one key.
static int select_states(const struct select_plan *plan, struct stream **stream,
                         struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct expr_list columns = {0};
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const struct expr *output = plan->outputs.items[i];
        if (plan->having || (output->kind != EXPR_INPUT && !output->constant))
            return FAIL(err, ERR_NOT_IMPLEMENTED,
                        "Only another ramet server can ask for partial aggregate states");
        if (!output->constant)
            output = expr_input(arena, output->input, (*stream)->header->items[output->input].type);
        ARENA_PUSH(arena, &columns, output);
    }
    *stream = stream_project(plan->query, *stream, NULL, &columns);
    return 0;
}

static struct stream *order_and_limit(const struct select_plan *plan, bool is_result,
                                      bool is_sorted, const struct top *top,
                                      struct stream *stream) {
    struct query *query = plan->query, *root = query_root(query);
    struct sort_order order = {plan->order.items, plan->order.count};
    bool has_limit = plan->window.offset || plan->window.count != UINT64_MAX;
    _Atomic uint64_t *rows_seen = is_result && has_limit ? &root->rows_before_limit : NULL;
    root->has_limit |= rows_seen != NULL;
    if (plan->distinct)
        stream =
            stream_limit_by(query, stream, NULL, plan->header.count, (struct row_window){0, 1});
    if (plan->distinct)
        stream = stream_guard(query, stream,
                              (struct row_guard){"max_rows_in_distinct",
                                                 query->settings.max_rows_in_distinct,
                                                 ERR_SET_SIZE_LIMIT_EXCEEDED});
    if (order.count)
        stream =
            stream_guard(query, stream,
                         (struct row_guard){"max_rows_to_sort", query->settings.max_rows_to_sort,
                                            ERR_TOO_MANY_ROWS_OR_BYTES});
    if (order.count && !is_sorted)
        stream = stream_order(query, stream, order,
                              (struct order_limit){plan_rows_needed(plan),
                                                   plan_rows_needed(plan) ? MOVE(rows_seen) : NULL,
                                                   top});
    if (plan->limit_by.count)
        stream = stream_limit_by(query, stream, plan->limit_by.items, plan->limit_by.count,
                                 plan->limit_by_window);
    if (plan->fill) stream = stream_fill(plan, stream);
    if (!plan->with_ties) order.count = 0;
    return has_limit ? stream_limit(query, stream, plan->window, order, rows_seen) : stream;
}

// Drops the columns that only served the order, and casts the others to their union's types.
static int keep_result(const struct select_plan *plan, struct stream **stream, struct error *err) {
    struct query *query = plan->query;
    struct expr_list result = {0};
    for (size_t i = 0; i < plan->header.count; i++) {
        const struct expr *column = expr_input(&query->arena, i, plan->outputs.items[i]->type);
        TRY(expr_cast(&query->builder, column, plan->header.items[i].type, &column, err));
        ARENA_PUSH(&query->arena, &result, column);
    }
    *stream = stream_project(query, *stream, NULL, &result);
    (*stream)->header = &plan->header;
    return 0;
}

static int open_single(const struct select_plan *plan, struct demand demand, struct stream **out,
                       struct error *err) {
    enum shard_share share = SHARE_STATES;
    TRY(plan_share_scan(&plan, err));
    if (plan_is_sharded(plan)) TRY(plan_shard_share(plan, demand.states, &share, err));
    // A shard that finishes groups finds out that it must by the aggregate functions in its list.
    if (demand.columns && !(plan->groups && share != SHARE_STATES))
        plan = without_unread(plan, demand.columns);
    TRY(push_having(&plan, err));
    const struct top *top = plan_is_sharded(plan) ? NULL : push_top(&plan, demand.top);
    if (share != SHARE_STATES) {
        TRY(open_shards(plan, share, NULL, out, err));
    } else if (plan->groups) {
        TRY(open_groups(plan, demand, out, err));
        if (demand.states) return select_states(plan, out, err);
        *out = stream_project(plan->query, *out, plan->having, &plan->outputs);
    } else {
        TRY(open_rows(plan, &plan->outputs, out, err));
    }
    if (share != SHARE_ALL)
        *out = order_and_limit(plan, demand.is_result, share == SHARE_OUTPUTS, top, *out);
    return keep_result(plan, out, err);
}

int open_union(const struct select_plan *plan, struct demand demand, struct stream **out,
               struct error *err) {
    if (!plan->union_all) return open_single(plan, demand, out, err);
    AUTO_VECTOR(struct stream *) streams = {0};
    for (const struct select_plan *member = plan; member; member = member->union_all) {
        TRY(open_single(member, (struct demand){demand.columns, .top = demand.top}, out, err));
        VECTOR_PUSH(&streams, *out);
    }
    *out = stream_concat(plan->query, &plan->header, streams.items, streams.count);
    return 0;
}

// Even under EXPLAIN a subquery behind IN or in place of a value is run, as the plan depends on it.
static int open_plan(const struct select_plan *plan, struct stream **out, struct error *err) {
    struct query *root = query_root(plan->query);
    bool only_explains = root->only_explains;
    root->only_explains = false;
    int code = open_union(plan, (struct demand){0}, out, err);
    root->only_explains = only_explains;
    return code;
}

int select_open(struct query *query, const struct select *select, struct stream **out,
                struct error *err) {
    struct select_plan *plan = NULL;
    struct span planning = span_begin("plan", SPAN_INTERNAL);
    TRY(plan_select(query, select, open_plan, &plan, err));
    if (query->stage == STAGE_COLUMNS)
        return *out = stream_of_blocks(query, &plan->header, NULL, 0), 0;
    struct demand demand = {NULL, query->stage == STAGE_MERGEABLE, !query->parent};
    bool has_totals =
        demand.is_result && !demand.states && !query->distributed_depth && totals_request(plan);
    TRY(open_union(plan, demand, out, err));
    if (has_totals) *out = totals_deliver(plan, *out);
    if (!query->parent) span_end(query, &planning, NULL, NULL);
    return 0;
}

// Only rows that are independent of each other can be left where they are.
static bool can_stay_on_shards(const struct select_plan *plan) {
    return plan_is_sharded(plan) && !plan->union_all && !plan->groups && !plan->distinct &&
           !plan->fill && !plan->limit_by.count && !plan->window.offset &&
           plan->window.count == UINT64_MAX;
}

int select_open_for_insert(struct query *query, const struct select *select,
                           const struct cluster *cluster, const char *insert, struct stream **out,
                           bool *is_stored, struct error *err) {
    struct select_plan *plan = NULL;
    struct shard_layout layout = {0};
    TRY(plan_select(query, select, open_plan, &plan, err));
    struct relation *source = plan->steps.items[0].table.relation;
    if (can_stay_on_shards(plan))
        TRY(source->methods->describe_shards(source, query, &layout, err));
    *is_stored = layout.cluster == cluster;
    return *is_stored ? open_shards(plan, SHARE_ALL, insert, out, err) : open_plan(plan, out, err);
}

static int open_subquery(struct query *query, const struct select *select, struct stream **out,
                         struct error *err) {
    struct select_plan *plan = NULL;
    TRY(plan_select(query, select, open_plan, &plan, err));
    return open_plan(plan, out, err);
}

__attribute__((constructor)) static void offer_planner(void) {
    set_subquery_planner(open_subquery);
}
