// Builds the streams of a plan.
#include "server/executor/select.h"

#include "compute/aggregates/aggregate.h"
#include "server/context/shard_plan.h"
#include "server/context/statement.h"
#include "server/executor/streams.h"

struct demand {
    const bool *columns; // which of the result's are read; NULL for all
    bool states;         // stop at the aggregates' states
    bool is_result;      // it goes to the client, who is told the rows before LIMIT
};

static int open_union(const struct select_plan *plan, struct demand demand, struct stream **out,
                      struct error *err);

static bool unnests(const struct expr_list *exprs) {
    for (size_t i = 0; i < exprs->count; i++)
        if (exprs->items[i]->flags & EXPR_HAS_UNNEST) return true;
    return false;
}

// What a source may use of ORDER BY and LIMIT to read less. `exprs` are over the request's columns.
static void add_limit_hints(const struct select_plan *plan, const struct expr_list *exprs,
                            struct read_request *request) {
    uint64_t rows = plan_rows_needed(plan);
    if (!rows || plan->groups || plan->distinct || unnests(exprs)) return;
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

static bool only_counts_rows(const struct select_plan *plan) {
    for (size_t i = 0; i < plan->aggregates.count; i++) {
        const struct expr *call = plan->aggregates.items[i];
        if (call->argument_count || !text_equal(call->aggregate->name, "count")) return false;
    }
    return plan->groups && !plan->keys.count && !plan->filter;
}

// Asks the relation for the columns that are read, first those of `exprs`, then the filter's.
static int read_relation(const struct select_plan *plan, const struct expr_list *exprs,
                         struct stream **out, struct error *err) {
    struct query *query = plan->query;
    struct arena *arena = &query->arena;
    const struct relation_methods *methods = plan->relation->methods;
    bool pushes_filter = plan->filter && !(plan->filter->flags & EXPR_HAS_UNNEST);
    bool keeps_filter = plan->filter && !(pushes_filter && methods->applies_filter);
    bool *wanted = ARENA_ARRAY(arena, bool, plan->inputs.count);
    bool *tested = ARENA_ARRAY(arena, bool, plan->inputs.count);
    size_t *positions = ARENA_ARRAY(arena, size_t, plan->inputs.count);
    for (size_t i = 0; i < exprs->count; i++) expr_mark_inputs(exprs->items[i], wanted);
    if (plan->filter) expr_mark_inputs(plan->filter, keeps_filter ? wanted : tested);

    struct header *columns = ARENA_NEW(arena, header);
    struct read_request *request = ARENA_NEW(arena, read_request);
    for (int for_filter = 0; for_filter <= 1; for_filter++) {
        request->output_count = columns->count;
        for (size_t i = 0; i < plan->inputs.count; i++) {
            if (for_filter ? wanted[i] || !tested[i] : !wanted[i]) continue;
            positions[i] = columns->count;
            ARENA_PUSH(arena, columns, plan->inputs.items[i]);
        }
    }
    struct expr_list moved = {0};
    for (size_t i = 0; i < exprs->count; i++)
        ARENA_PUSH(arena, &moved, expr_move_inputs(arena, exprs->items[i], positions));
    const struct expr *filter =
        plan->filter ? expr_move_inputs(arena, plan->filter, positions) : NULL;
    request->columns = columns;
    request->filter = pushes_filter ? filter : NULL;
    if (pushes_filter || !filter) add_limit_hints(plan, &moved, request);
    TRY(methods->read(plan->relation, query, request, out, err));
    if (!request->top) (*out)->tighten = NULL;
    *out = stream_project(query, *out, keeps_filter ? filter : NULL, &moved);
    return 0;
}

// The values of `exprs` for the source's rows that pass the filter.
static int open_source(const struct select_plan *plan, const struct expr_list *exprs,
                       struct stream **out, struct error *err) {
    struct query *query = plan->query;
    struct relation *relation = plan->relation;
    uint64_t rows = 0;
    if (relation && relation->methods->begin_read)
        TRY(relation->methods->begin_read(relation, query, err));
    if (relation && only_counts_rows(plan) && relation->methods->count_rows &&
        relation->methods->count_rows(relation, &rows)) {
        *out = stream_of_blocks(query, header_of_exprs(&query->arena, exprs),
                                &(struct block *){block_create(0, rows)}, 1);
        return 0;
    }
    if (relation) return read_relation(plan, exprs, out, err);
    bool *used = ARENA_ARRAY(&query->arena, bool, plan->inputs.count);
    for (size_t i = 0; i < exprs->count; i++) expr_mark_inputs(exprs->items[i], used);
    if (plan->filter) expr_mark_inputs(plan->filter, used);
    TRY(open_union(plan->subquery, (struct demand){used}, out, err));
    (*out)->tighten = NULL;
    *out = stream_project(query, *out, plan->filter, exprs);
    return 0;
}

static bool is_sharded(const struct select_plan *plan) {
    return plan->relation && plan->relation->methods->read_shards;
}

static int open_shards(const struct select_plan *plan, struct stream **out, struct error *err) {
    struct shard_plan *fragment = ARENA_NEW(&plan->query->arena, shard_plan);
    TRY(plan_for_shards(plan, fragment, err));
    return plan->relation->methods->read_shards(plan->relation, plan->query, fragment, out, err);
}

static int open_groups(const struct select_plan *plan, bool gives_states, struct stream **out,
                       struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct expr_list exprs = {0};
    for (size_t i = 0; i < plan->keys.count; i++) ARENA_PUSH(arena, &exprs, plan->keys.items[i]);
    for (size_t i = 0; i < plan->aggregates.count; i++)
        for (size_t j = 0; j < plan->aggregates.items[i]->argument_count; j++)
            ARENA_PUSH(arena, &exprs, plan->aggregates.items[i]->arguments[j]);
    TRY(is_sharded(plan) ? open_shards(plan, out, err) : open_source(plan, &exprs, out, err));
    *out = stream_group(plan, *out, (struct group_options){is_sharded(plan), gives_states});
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

static bool shapes_result(const struct select_plan *plan, size_t column) {
    for (size_t i = 0; i < plan->order.count; i++)
        if (plan->order.items[i].column == column) return true;
    for (size_t i = 0; i < plan->limit_by.count; i++)
        if (plan->limit_by.items[i] == column) return true;
    return plan->distinct || plan->outputs.items[column]->flags & EXPR_HAS_UNNEST;
}

// A copy in which the columns that nobody reads are constants.
static const struct select_plan *without_unread(const struct select_plan *plan, const bool *read) {
    struct arena *arena = &plan->query->arena;
    struct select_plan *copy = arena_copy(arena, plan, sizeof *plan);
    copy->outputs = (struct expr_list){0};
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const struct expr *output = plan->outputs.items[i];
        if (i < plan->header.count && !read[i] && !shapes_result(plan, i)) {
            AUTO(column) *nothing = column_defaults(output->type, 1);
            output = expr_constant(arena, nothing, 0);
        }
        ARENA_PUSH(arena, &copy->outputs, output);
    }
    return copy;
}

static struct stream *order_and_limit(const struct select_plan *plan, bool is_result,
                                      struct stream *stream) {
    struct query *query = plan->query;
    size_t *columns = ARENA_ARRAY(&query->arena, size_t, plan->header.count);
    struct expr_list result = {0};
    for (size_t i = 0; i < plan->header.count; i++) {
        columns[i] = i;
        ARENA_PUSH(&query->arena, &result,
                   expr_input(&query->arena, i, plan->header.items[i].type));
    }
    bool has_limit = plan->window.offset || plan->window.count != UINT64_MAX;
    _Atomic uint64_t *rows_seen = is_result && has_limit ? &query->rows_before_limit : NULL;
    query->has_limit |= rows_seen != NULL;
    if (plan->distinct)
        stream =
            stream_limit_by(query, stream, columns, plan->header.count, (struct row_window){0, 1});
    if (plan->order.count)
        stream =
            stream_order(query, stream, (struct sort_order){plan->order.items, plan->order.count},
                         plan_rows_needed(plan), plan_rows_needed(plan) ? MOVE(rows_seen) : NULL);
    if (plan->limit_by.count)
        stream = stream_limit_by(query, stream, plan->limit_by.items, plan->limit_by.count,
                                 plan->limit_by_window);
    if (has_limit) stream = stream_limit(query, stream, plan->window, rows_seen);
    stream = stream_project(query, stream, NULL, &result);
    stream->header = &plan->header;
    return stream;
}

static int open_single(const struct select_plan *plan, struct demand demand, struct stream **out,
                       struct error *err) {
    if (demand.columns) plan = without_unread(plan, demand.columns);
    if (plan->groups) {
        TRY(open_groups(plan, demand.states, out, err));
        if (demand.states) return select_states(plan, out, err);
        *out = stream_project(plan->query, *out, plan->having, &plan->outputs);
    } else {
        TRY(is_sharded(plan) ? open_shards(plan, out, err)
                             : open_source(plan, &plan->outputs, out, err));
    }
    *out = order_and_limit(plan, demand.is_result, *out);
    return 0;
}

static int open_union(const struct select_plan *plan, struct demand demand, struct stream **out,
                      struct error *err) {
    if (!plan->union_all) return open_single(plan, demand, out, err);
    AUTO_VECTOR(struct stream *) streams = {0};
    for (const struct select_plan *member = plan; member; member = member->union_all) {
        TRY(open_single(member, (struct demand){demand.columns}, out, err));
        VECTOR_PUSH(&streams, *out);
    }
    *out = stream_concat(plan->query, &plan->header, streams.items, streams.count);
    return 0;
}

static int open_plan(const struct select_plan *plan, struct stream **out, struct error *err) {
    return open_union(plan, (struct demand){0}, out, err);
}

int select_open(struct query *query, const struct select *select, struct stream **out,
                struct error *err) {
    struct select_plan *plan = NULL;
    TRY(plan_select(query, select, open_plan, &plan, err));
    if (query->stage == STAGE_COLUMNS)
        return *out = stream_of_blocks(query, &plan->header, NULL, 0), 0;
    return open_union(plan, (struct demand){NULL, query->stage == STAGE_MERGEABLE, true}, out, err);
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
