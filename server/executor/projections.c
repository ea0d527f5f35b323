// Reading a projection in place of its table. Each one that has all that the query needs is
// planned, together with the parts that lack it, and whatever leaves the fewest rows wins.
#include "server/executor/open.h"

#include "server/executor/streams.h"
#include "storage/schema/derived.h"

// The same rows from two places: a projection, and the parts that lack it. Either may be NULL.
struct reading {
    struct stream *projected, *rest;
    uint64_t rows;
};

struct demand_of_table {
    const struct select_plan *plan;
    const struct table_plan *table;
    const struct expr *filter;
    const struct expr_list *exprs;  // what the table's rows must give
    const struct expr_list *groups; // or NULL; the keys and aggregates that those are for
};

static uint64_t rows_of(const struct stream *stream) {
    while (stream && !stream->estimate)
        stream = stream->inputs.count ? stream->inputs.items[0] : NULL;
    return stream ? stream->estimate->rows : 0;
}

static bool is_forced(const struct query_settings *settings) {
    return settings->force_optimize_projection || settings->force_optimize_projection_name[0];
}

// Over the projection's columns; NULL if it lacks something. An aggregate becomes its state.
static const struct expr *rewrite(const struct demand_of_table *demand,
                                  const struct projection *projection, const struct expr *expr) {
    struct layout layout = layout_create(demand->plan);
    for (size_t i = 0; i < demand->table->count; i++)
        layout.positions[demand->table->first + i] = i;
    const struct expr *kept =
        derived_rewrite(layout.arena, layout_move(&layout, expr), &projection->columns);
    if (!kept || expr->kind != EXPR_AGGREGATE) return kept;
    return expr_input(layout.arena, kept->input,
                      projection->schema->stored.items[kept->input].type);
}

// Grouping has made one row of many, so whatever runs on it must give what it would for each.
static bool fits(const struct demand_of_table *demand, const struct projection *projection,
                 struct expr_list *exprs, const struct expr **filter) {
    const char *only = demand->plan->query->settings.force_optimize_projection_name;
    if (projection->aggregates != (demand->groups != NULL) ||
        (*only && !text_equal(only, projection->name)))
        return false;
    unsigned flags = demand->filter ? demand->filter->flags : 0;
    if (demand->filter && !(*filter = rewrite(demand, projection, demand->filter))) return false;
    EACH (expr, demand->groups ? demand->groups : demand->exprs) {
        const struct expr *kept = rewrite(demand, projection, *expr);
        if (!kept) return false;
        flags |= kept->flags;
        ARENA_PUSH(&demand->plan->query->arena, exprs, kept);
    }
    return !projection->aggregates || !(flags & (FUNCTION_VOLATILE | EXPR_HAS_UNNEST));
}

// Whether ORDER BY ... LIMIT can stop after the projection's first blocks.
static bool has_wanted_order(const struct demand_of_table *demand,
                             const struct projection *projection) {
    const struct select_plan *plan = demand->plan;
    if (plan->groups || plan->distinct || plan->steps.count > 1 || !plan->order.count ||
        !plan_rows_needed(plan))
        return false;
    const struct expr *first =
        rewrite(demand, projection, demand->exprs->items[plan->order.items->column]);
    return first && first->kind == EXPR_INPUT && first->input == 0;
}

struct rewriting {
    const struct demand_of_table *demand;
    const struct projection *projection;
};

static const struct expr *rewrite_key(void *context, const struct expr *key) {
    const struct rewriting *self = context;
    return rewrite(self->demand, self->projection, key);
}

// Leaves `out->projected` NULL if the projection is of no use.
static int try_projection(const struct demand_of_table *demand, const struct projection *projection,
                          struct reading *out, struct error *err) {
    const struct select_plan *plan = demand->plan;
    struct relation *table = demand->table->relation, *with = NULL, *without = NULL;
    struct expr_list exprs = {0};
    const struct expr *filter = NULL;
    if (!fits(demand, projection, &exprs, &filter)) return 0;
    TRY(table->methods->split(table, plan->query, projection, &with, &without, err));
    if (!with) return 0;
    struct select_plan *own = arena_copy(&plan->query->arena, plan, sizeof *plan);
    own->inputs = projection->schema->stored;
    own->top = top_rewrite(&plan->query->arena,
                           demand->table == &plan->steps.items->table ? plan->top : NULL,
                           rewrite_key, &(struct rewriting){demand, projection});
    TRY(read_relation(own, with, &exprs, filter, &out->projected, err));
    if (without) TRY(read_relation(plan, without, demand->exprs, demand->filter, &out->rest, err));
    out->rows = rows_of(out->projected) + rows_of(out->rest);
    return 0;
}

// `best` has the rival. Only the winner's rows count towards the query's progress.
static int choose(const struct demand_of_table *demand, struct reading *best, struct error *err) {
    struct query *query = demand->plan->query;
    struct progress *progress = &query_root(query)->progress;
    EACH (projection, &demand->table->relation->schema->projections) {
        struct reading reading = {0};
        // States save the work of grouping, and the right order that of sorting. Without either, a
        // projection helps only by a filter.
        bool wins_ties = demand->groups || has_wanted_order(demand, projection);
        if (wins_ties || demand->filter || is_forced(&query->settings))
            TRY(try_projection(demand, projection, &reading, err));
        if (!reading.projected) continue;

        bool wins = reading.rows < best->rows ||
                    (!best->projected &&
                     ((wins_ties && reading.rows == best->rows) || is_forced(&query->settings)));
        if (wins) SWAP(reading, *best);
        progress->total_rows -= reading.rows;
    }
    return 0;
}

bool may_use_projections(const struct select_plan *plan, const struct table_plan *table) {
    const struct query_settings *settings = &plan->query->settings;
    return table->relation && table->relation->methods->split && !table->relation->is_final &&
           settings->optimize_use_projections &&
           (table->relation->schema->projections.count || is_forced(settings));
}

static struct stream *both(struct query *query, struct reading reading) {
    if (!reading.projected || !reading.rest)
        return reading.projected ? reading.projected : reading.rest;
    struct stream *streams[] = {reading.projected, reading.rest};
    return stream_concat(query, reading.rest->header, streams, COUNT_OF(streams));
}

static int refuse_unless_used(const struct query_settings *settings, struct reading best,
                              struct error *err) {
    if (best.projected || !is_forced(settings)) return 0;
    if (!settings->force_optimize_projection_name[0])
        return FAIL(err, ERR_PROJECTION_NOT_USED,
                    "force_optimize_projection is set, but no projection can answer the query");
    return FAIL(err, ERR_INCORRECT_DATA, "Projection %s is forced, but cannot answer the query",
                settings->force_optimize_projection_name);
}

static int read_cheapest_rows(const struct demand_of_table *demand, struct reading *best,
                              struct error *err) {
    TRY(read_relation(demand->plan, demand->table->relation, demand->exprs, demand->filter,
                      &best->rest, err));
    best->rows = rows_of(best->rest);
    return choose(demand, best, err);
}

int open_projected_rows(const struct select_plan *plan, const struct table_plan *table,
                        const struct expr_list *exprs, const struct expr *filter,
                        struct stream **out, struct error *err) {
    struct reading best = {0};
    TRY(read_cheapest_rows(&(struct demand_of_table){plan, table, filter, exprs}, &best, err));
    *out = both(plan->query, best);
    return table == &plan->steps.items[0].table
               ? refuse_unless_used(&plan->query->settings, best, err)
               : 0;
}

int open_projected_groups(const struct select_plan *plan, const struct expr_list *exprs,
                          struct stream **out, bool *has_states, struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct demand_of_table demand = {plan, &plan->steps.items[0].table, plan->filter, exprs};
    struct relation *relation = demand.table->relation;
    struct reading rows = {0};
    if (relation->methods->begin_read)
        TRY(relation->methods->begin_read(relation, plan->query, err));
    TRY(read_cheapest_rows(&demand, &rows, err));
    struct expr_list groups = {0};
    EACH (key, &plan->keys) ARENA_PUSH(arena, &groups, *key);
    EACH (aggregate, &plan->aggregates) ARENA_PUSH(arena, &groups, *aggregate);
    demand.groups = &groups;
    struct reading states = {.rows = rows.rows};
    TRY(choose(&demand, &states, err));
    *has_states = states.projected != NULL;
    if (states.rest)
        states.rest = stream_group(plan, states.rest, (struct group_options){.gives_states = true});
    *out = both(plan->query, *has_states ? states : rows);
    return refuse_unless_used(&plan->query->settings, *has_states ? states : rows, err);
}
