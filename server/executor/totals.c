// The row of WITH TOTALS on its way out of subqueries. Once the result has ended, it goes through
// the expressions, joins and windows of each SELECT around it, but through no filter or limit. A
// SELECT that groups drops it, and of a union's the first counts. A side of a join without totals
// has defaults.
#include "server/executor/open.h"
#include "server/planner/joins.h"
#include "server/planner/windows.h"

static void release_row(void *slot) { block_destroy(*(struct block **)slot); }

bool totals_request(struct select_plan *plan) {
    bool has_any = false;
    for (; plan; plan = plan->union_all) {
        if (plan->with_totals) {
            plan->totals = ARENA_ARRAY(&plan->query->arena, struct block *, 1);
            arena_defer(&plan->query->arena, release_row, plan->totals);
            has_any = true;
        }
        for (size_t i = 0; !plan->groups && i < plan->steps.count; i++)
            has_any |= totals_request(plan->steps.items[i].table.subquery);
    }
    return has_any;
}

// Defaults if the stream has no rows.
static int first_row(struct query *query, struct stream *stream, struct block **out,
                     struct error *err) {
    AUTO(block) *block = NULL;
    TRY(ordered_read(ordered_reader_create(query, stream), &block, err));
    if (block) return block_slice(block, 0, 1, out, err);
    *out = block_create(stream->header->count, 1);
    for (size_t i = 0; i < (*out)->count; i++)
        (*out)->columns[i] = column_defaults(stream->header->items[i].type, 1);
    return 0;
}

// Expressions may hold arrayJoin, which only a stream can evaluate.
static struct stream *project_row(struct query *query, const struct block *row,
                                  const struct expr_list *exprs) {
    struct header *header = ARENA_NEW(&query->arena, header);
    for (size_t i = 0; i < row->count; i++)
        ARENA_PUSH(&query->arena, header, {"", row->columns[i]->type});
    return stream_project(query,
                          stream_of_blocks(query, header, &(struct block *){block_share(row)}, 1),
                          NULL, exprs);
}

static void set_inputs(struct block *row, size_t first, struct block *values) {
    for (size_t i = 0; i < values->count; i++) SWAP(row->columns[first + i], values->columns[i]);
}

static int derive_inputs(const struct select_plan *plan, size_t index, bool has_left,
                         bool has_right, struct block *row, struct error *err) {
    for (size_t i = 0; i < plan->inputs.count; i++) {
        const struct origin *origin = &plan->origins.items[i];
        if (origin->step != index || !origin->derived || !(origin->on_left ? has_left : has_right))
            continue;
        const struct expr *derived = expr_before_step(plan, index, origin->derived);
        AUTO(block) *value = NULL;
        TRY(first_row(plan->query, project_row(plan->query, row, &(struct expr_list){&derived, 1}),
                      &value, err));
        set_inputs(row, i, value);
    }
    return 0;
}

static struct stream *apply_step(struct query *query, const struct step *step,
                                 const struct block *row) {
    if (step->kind == STEP_ARRAY_JOIN)
        return stream_array_join(query, project_row(query, row, &step->arrays), step->arrays.count,
                                 true);
    struct expr_list inputs = window_inputs(&query->arena, step->window);
    return stream_window(query, project_row(query, row, &inputs), step->window);
}

// These give NULL if there are no totals.
static int totals_of_union(const struct select_plan *plan, struct block **out, struct error *err);

static int totals_of_inputs(const struct select_plan *plan, struct block **out, struct error *err) {
    AUTO(block) *row = block_create(plan->inputs.count, 1);
    for (size_t i = 0; i < row->count; i++)
        row->columns[i] = column_defaults(plan->inputs.items[i].type, 1);
    bool has_totals = false;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct step *step = &plan->steps.items[i];
        bool has_table = step->kind == STEP_TABLE || step->kind == STEP_JOIN;
        AUTO(block) *values = NULL;
        if (has_table)
            TRY(totals_of_union(step->table.subquery, &values, err));
        else if (has_totals)
            TRY(first_row(plan->query, apply_step(plan->query, step, row), &values, err));
        if (values) set_inputs(row, has_table ? step->table.first : step->first, values);
        TRY(derive_inputs(plan, i, has_totals, values != NULL, row, err));
        has_totals |= values != NULL;
    }
    *out = has_totals ? MOVE(row) : NULL;
    return 0;
}

static int totals_of_union(const struct select_plan *plan, struct block **out, struct error *err) {
    for (*out = NULL; plan; plan = plan->union_all) {
        struct query *query = plan->query;
        AUTO(block) *row = plan->totals ? MOVE(*plan->totals) : NULL;
        if (!plan->groups) TRY(totals_of_inputs(plan, &row, err));
        if (!row) continue;
        struct expr_list result = {0};
        for (size_t i = 0; i < plan->header.count; i++) {
            const struct expr *column = NULL;
            TRY(expr_cast(&query->builder, plan->outputs.items[i], plan->header.items[i].type,
                          &column, err));
            ARENA_PUSH(&query->arena, &result, column);
        }
        return first_row(query, project_row(query, row, &result), out, err);
    }
    return 0;
}

struct result_stream {
    struct stream stream;
    const struct select_plan *plan;
    struct ordered_reader *input;
    uint64_t sequence;
};

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct result_stream *self = CONTAINER_OF(stream, struct result_stream, stream);
    *out = (struct chunk){NULL, self->sequence++};
    TRY(ordered_read(self->input, &out->block, err));
    return out->block ? 0
                      : totals_of_union(self->plan, &query_root(self->plan->query)->totals, err);
}

struct stream *totals_deliver(const struct select_plan *plan, struct stream *result) {
    struct result_stream *self = ARENA_NEW(&plan->query->arena, result_stream);
    *self = (struct result_stream){
        {result->header, 1, next}, plan, ordered_reader_create(plan->query, result)};
    return stream_label(plan->query, &self->stream, NULL, result);
}
