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

static unsigned flags_of(const struct expr_list *exprs) {
    unsigned flags = 0;
    for (size_t i = 0; i < exprs->count; i++) flags |= exprs->items[i]->flags;
    return flags;
}

// What a source may use of ORDER BY and LIMIT to read less. `exprs` are the plan's outputs, over
// the request's columns.
static void add_limit_hints(const struct select_plan *plan, const struct expr_list *exprs,
                            struct read_request *request) {
    uint64_t rows = plan_rows_needed(plan);
    if (!rows || plan->steps.count > 1 || plan->groups || plan->distinct ||
        flags_of(exprs) & EXPR_HAS_UNNEST)
        return;
    if (!plan->order.count) {
        request->limit = rows;
        return;
    }
    const struct sort_key *key = plan->order.items;
    const struct expr *first = exprs->items[key->column];
    if (first->kind != EXPR_INPUT || first->type->nullable || key->nulls_first) return;
    request->top =
        arena_copy(&plan->query->arena, &(struct read_top){first->input, key->descending},
                   sizeof *request->top);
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
    if (pushes_filter || !filter) add_limit_hints(plan, &moved, request);
    TRY(relation->methods->read(relation, query, request, out, err));
    if (!request->top) (*out)->tighten = NULL;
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

// Whether removing rows from its result is the same as removing them before its outputs.
static bool takes_filters(const struct select_plan *plan) {
    for (size_t i = 0; i < plan->header.count; i++)
        if (plan->outputs.items[i]->type != plan->header.items[i].type) return false;
    return !plan->groups && !plan->limit_by.count && !plan->fill && !plan->window.offset &&
           plan->window.count == UINT64_MAX &&
           !(flags_of(&plan->outputs) & (FUNCTION_VOLATILE | EXPR_HAS_UNNEST));
}

static const struct expr *output_for(void *context, const struct expr *expr) {
    return expr->kind == EXPR_INPUT
               ? ((const struct select_plan *)context)->outputs.items[expr->input]
               : NULL;
}

// Makes `*plans` a copy whose members all have `*filter`, and clears that; unless one cannot take
// it.
static int push_filter(const struct select_plan **plans, const struct expr **filter,
                       struct error *err) {
    if (!*plans || !*filter || (*filter)->flags & (FUNCTION_VOLATILE | EXPR_HAS_UNNEST)) return 0;
    const struct expr *pushed = *filter, *kept = NULL;
    for (const struct select_plan *plan = *plans; plan; plan = plan->union_all)
        if (!takes_filters(plan)) return 0;
    if ((*plans)->guards_rows) TRY(plan_split_harmless(*plans, *filter, &pushed, &kept, err));
    if (!pushed) return 0;
    for (struct select_plan **link = (struct select_plan **)plans; *link;
         link = &(*link)->union_all) {
        struct arena *arena = &(*link)->query->arena;
        struct select_plan *copy = *link = arena_copy(arena, *link, sizeof **link);
        struct expr_list both = {0};
        if (copy->filter) ARENA_PUSH(arena, &both, copy->filter);
        ARENA_PUSH(arena, &both, expr_replace(arena, pushed, output_for, copy));
        TRY(plan_conjoin(copy, &both, &copy->filter, err));
    }
    *filter = kept;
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
    TRY(open_union(subquery,
                   (struct demand){table->set_operator ? NULL : layout.used + table->first}, out,
                   err));
    if (table->set_operator) {
        struct stream *other = NULL;
        TRY(open_union(table->set_operand, (struct demand){0}, &other, err));
        *out = stream_set_operation(plan->query, *out, table->set_operator, plan->distinct, other);
    }
    (*out)->tighten = NULL;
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
