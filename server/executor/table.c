// Reading one table or subquery of a plan, with as much as possible of the filter pushed into it.
#include "compute/aggregates/aggregate.h"
#include "server/executor/open.h"

struct layout layout_create(const struct select_plan *plan) {
    struct arena *arena = &plan->query->arena;
    return (struct layout){arena, ARENA_ARRAY(arena, bool, plan->inputs.count),
                           ARENA_ARRAY(arena, size_t, plan->inputs.count)};
}

void layout_mark(struct layout *layout, const struct expr_list *exprs, const struct expr *filter) {
    for (size_t i = 0; exprs && i < exprs->count; i++)
        expr_mark_inputs(exprs->items[i], layout->used);
    if (filter) expr_mark_inputs(filter, layout->used);
}

const struct expr *layout_move(const struct layout *layout, const struct expr *expr) {
    return expr ? expr_move_inputs(layout->arena, expr, layout->positions) : NULL;
}

struct expr_list layout_move_all(const struct layout *layout, const struct expr_list *exprs) {
    struct expr_list moved = {0};
    for (size_t i = 0; i < exprs->count; i++)
        ARENA_PUSH(layout->arena, &moved, layout_move(layout, exprs->items[i]));
    return moved;
}

static const struct expr *move_key(void *layout, const struct expr *key) {
    return layout_move(layout, key);
}

// The plan's `top` over the table's columns, or NULL if it is another table's.
static const struct top *top_of(const struct select_plan *plan, struct layout *layout) {
    struct layout read = layout_create(plan);
    if (plan->top) layout_mark(&read, &plan->top->keys, NULL);
    for (size_t i = 0; i < plan->inputs.count; i++)
        if (read.used[i] && !layout->used[i]) return NULL;
    return top_rewrite(layout->arena, plan->top, move_key, layout);
}

// After how many rows a source may stop; 0 for never.
static uint64_t rows_wanted(const struct select_plan *plan, const struct expr_list *exprs) {
    bool needs_all = plan->steps.count > 1 || plan->groups || plan->distinct || plan->order.count ||
                     flags_of_exprs(exprs) & EXPR_HAS_UNNEST;
    return needs_all ? 0 : plan_rows_needed(plan);
}

bool only_counts_rows(const struct select_plan *plan) {
    for (size_t i = 0; i < plan->aggregates.count; i++) {
        const struct expr *call = plan->aggregates.items[i];
        if (call->argument_count || !text_equal(call->aggregate->name, "count")) return false;
    }
    return plan->groups && !plan->keys.count && !plan->filter && plan->steps.count == 1;
}

// Asks the relation for the columns that are read: first those of `exprs`, then the filter's.
int read_relation(const struct select_plan *plan, struct relation *relation,
                  const struct expr_list *exprs, const struct expr *filter, struct stream **out,
                  struct error *err) {
    struct query *query = plan->query;
    bool pushes_filter = filter && !(filter->flags & EXPR_HAS_UNNEST);
    bool keeps_filter = filter && !(pushes_filter && relation->methods->applies_filter);
    struct layout layout = layout_create(plan), tested = layout_create(plan);
    layout_mark(&layout, exprs, keeps_filter ? filter : NULL);
    layout_mark(&tested, NULL, filter);
    struct header *columns = ARENA_NEW(&query->arena, header);
    struct read_request *request = ARENA_NEW(&query->arena, read_request);
    for (int for_filter = 0; for_filter <= 1; for_filter++) {
        request->output_count = columns->count;
        for (size_t i = 0; i < plan->inputs.count; i++) {
            if (for_filter ? layout.used[i] || !tested.used[i] : !layout.used[i]) continue;
            layout.positions[i] = columns->count;
            ARENA_PUSH(&query->arena, columns, plan->inputs.items[i]);
        }
    }
    struct expr_list moved = layout_move_all(&layout, exprs);
    filter = layout_move(&layout, filter);
    request->columns = columns;
    request->filter = pushes_filter ? filter : NULL;
    if (pushes_filter || !filter) request->limit = rows_wanted(plan, &moved);
    request->top = top_of(plan, &layout);
    TRY(relation->methods->read(relation, query, request, out, err));
    if (!(*out)->step) (*out)->step = "ReadFromStorage";
    if (filter && !keeps_filter) (*out)->details = "with the filter";
    *out = stream_project(query, *out, keeps_filter ? filter : NULL, &moved);
    return 0;
}

// A Distributed table that is joined to a local one is read like a subquery of its own.
static int read_sharded(const struct select_plan *plan, const struct table_plan *table,
                        const struct expr_list *exprs, const struct expr *filter,
                        struct stream **out, struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct select_plan *alone = ARENA_NEW(arena, select_plan);
    struct layout layout = layout_create(plan), kept = layout_create(plan);
    *alone = (struct select_plan){plan->query, .window.count = UINT64_MAX};
    ARENA_PUSH(arena, &alone->steps,
               {STEP_TABLE,
                {table->relation, .count = table->count, .source = table->source,
                 .prewhere = table->prewhere}});
    layout_mark(&kept, exprs, NULL);
    for (size_t i = 0; i < table->count; i++) {
        size_t input = table->first + i;
        layout.positions[input] = i;
        ARENA_PUSH(arena, &alone->inputs, plan->inputs.items[input]);
        ARENA_PUSH(arena, &alone->origins, {0});
        if (!kept.used[input] && (alone->outputs.count || i + 1 < table->count)) continue;
        kept.positions[input] = alone->outputs.count;
        ARENA_PUSH(arena, &alone->outputs, expr_input(arena, i, plan->inputs.items[input].type));
    }
    alone->filter = layout_move(&layout, filter);
    alone->header = *header_of_exprs(arena, &alone->outputs);
    TRY(open_shards(alone, SHARE_OUTPUTS, NULL, out, err));
    struct expr_list moved = layout_move_all(&kept, exprs);
    *out = stream_project(plan->query, *out, NULL, &moved);
    return 0;
}

static int read_subquery(const struct select_plan *plan, const struct table_plan *table,
                         const struct expr_list *exprs, const struct expr *filter,
                         struct stream **out, struct error *err) {
    struct layout layout = layout_create(plan);
    const struct select_plan *subquery = table->subquery;
    for (size_t i = 0; i < table->count; i++) layout.positions[table->first + i] = i;
    const struct expr *moved_filter = layout_move(&layout, filter);
    if (!table->set_operator) TRY(push_filter(&subquery, &moved_filter, err));
    layout_mark(&layout, exprs, moved_filter ? filter : NULL);
    struct demand demand = {layout.used + table->first, .top = top_of(plan, &layout)};
    TRY(open_union(subquery, table->set_operator ? (struct demand){0} : demand, out, err));
    if (table->set_operator) {
        struct stream *other = NULL;
        TRY(open_union(table->set_operand, (struct demand){0}, &other, err));
        *out = stream_set_operation(plan->query, *out, table->set_operator, plan->distinct, other);
    }
    struct expr_list moved = layout_move_all(&layout, exprs);
    *out = stream_project(plan->query, *out, moved_filter, &moved);
    return 0;
}

int open_table(const struct select_plan *plan, const struct table_plan *table,
               const struct expr_list *exprs, const struct expr *filter, struct stream **out,
               struct error *err) {
    struct relation *relation = table->relation;
    uint64_t rows = 0;
    if (!relation) return read_subquery(plan, table, exprs, filter, out, err);
    if (relation->methods->read_shards) return read_sharded(plan, table, exprs, filter, out, err);
    if (relation->methods->begin_read)
        TRY(relation->methods->begin_read(relation, plan->query, err));
    if (!only_counts_rows(plan) || !relation->methods->count_rows ||
        !relation->methods->count_rows(relation, &rows))
        return may_use_projections(plan, table)
                   ? open_projected_rows(plan, table, exprs, filter, out, err)
                   : read_relation(plan, relation, exprs, filter, out, err);
    *out = stream_of_blocks(plan->query, header_of_exprs(&plan->query->arena, exprs),
                            &(struct block *){block_create(0, rows)}, 1);
    (*out)->step = "ReadFromPreparedSource";
    return 0;
}
