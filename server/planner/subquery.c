// Subqueries within expressions.
#include "compute/expression/set.h"
#include "server/planner/scope.h"
#include "sql/print.h"

static int open_nested(struct scope *scope, const struct select *select, struct stream **out,
                       struct error *err) {
    struct select_plan *plan = NULL;
    struct scope home = *scope;
    home.is_in_subquery = true;
    TRY(plan_nested(&home, select, &plan, err));
    return scope->open(plan, out, err);
}

// What a subquery without rows gives: NULL, or else an empty array.
static int add_scalar(const struct expr_builder *builder, const struct type *type,
                      const struct column *found, struct expr_list *values, struct error *err) {
    AUTO(column) *absent = column_defaults(type_nullable(type), 1);
    const struct expr *value = expr_constant(builder->arena, found ? found : absent, 0);
    TRY(expr_cast(builder, value, absent->type, &value, err));
    ARENA_PUSH(builder->arena, values, value);
    return 0;
}

int bind_scalar_subquery(struct scope *scope, const struct select *select, const struct expr **out,
                         struct error *err) {
    struct stream *stream = NULL;
    TRY(open_nested(scope, select, &stream, err));
    struct ordered_reader *reader = ordered_reader_create(scope->plan->query, stream);
    AUTO(block) *first = NULL;
    AUTO(block) *second = NULL;
    TRY(ordered_read(reader, &first, err));
    if (first && first->rows == 1) TRY(ordered_read(reader, &second, err));
    if (first && (first->rows > 1 || second))
        return FAIL(err, ERR_INCORRECT_RESULT_OF_SCALAR_SUBQUERY,
                    "Scalar subquery returned more than one row");
    const struct expr_builder *builder = &scope->binder.builder;
    struct expr_list values = {0};
    for (size_t i = 0; i < stream->header->count; i++) {
        if (first && first->count > 1)
            ARENA_PUSH(builder->arena, &values,
                       expr_constant(builder->arena, first->columns[i], 0));
        else
            TRY(add_scalar(builder, stream->header->items[i].type, first ? first->columns[i] : NULL,
                           &values, err));
    }
    if (values.count == 1) return *out = values.items[0], 0;
    return expr_call(builder, "tuple", values.items, values.count, out, err);
}

int bind_exists(struct scope *scope, const struct select *select, const struct expr **out,
                struct error *err) {
    struct stream *stream = NULL;
    AUTO(block) *first = NULL;
    TRY(open_nested(scope, select, &stream, err));
    TRY(ordered_read(ordered_reader_create(scope->plan->query, stream), &first, err));
    return bind_expr(&scope->binder, ast_uint(scope->binder.builder.arena, first != NULL), out,
                     err);
}

struct filling {
    struct value_set *set;
    uint64_t most;
};

static int add_members(void *context, struct block **block, struct error *err) {
    const struct filling *self = context;
    TRY(value_set_add(self->set, (*block)->columns, (*block)->count, (*block)->rows, err));
    return row_guard_check(
        (struct row_guard){"max_rows_in_set", self->most, ERR_SET_SIZE_LIMIT_EXCEEDED},
        value_set_count(self->set), err);
}

static int fill_set(struct scope *scope, struct value_set *set, const struct select_plan *plan,
                    struct error *err) {
    struct stream *stream = NULL;
    TRY(scope->open(plan, &stream, err));
    struct query *query = scope->plan->query;
    return stream_drain(query, stream, add_members,
                        &(struct filling){set, query->settings.max_rows_in_set}, err);
}

int fill_deferred_sets(struct scope *scope, const struct expr *expr, struct error *err) {
    for (size_t i = 0; expr && expr->kind == EXPR_IN && i < scope->deferred_sets.count; i++) {
        struct deferred_set *deferred = &scope->deferred_sets.items[i];
        if (deferred->set == expr->set && deferred->plan)
            TRY(fill_set(scope, deferred->set, MOVE(deferred->plan), err));
    }
    for (size_t i = 0; expr && scope->deferred_sets.count && i < expr->argument_count; i++)
        TRY(fill_deferred_sets(scope, expr->arguments[i], err));
    return 0;
}

int shipping_start(const struct scope *scope, struct shipping *out, struct error *err) {
    struct query *query = scope->plan->query;
    struct relation *relation = scope->plan->steps.items[0].table.relation;
    struct shard_layout layout = {0};
    TRY(relation->methods->describe_shards(relation, query, &layout, err));
    *out = (struct shipping){layout.cluster->shards.count, cluster_lends_login(layout.cluster),
                             query->settings.prefer_global_in_and_join};
    return 0;
}

int bind_in_subquery(struct scope *scope, const struct ast *in, const struct select *select,
                     const struct expr **out, struct error *err) {
    struct arena *arena = scope_arena(scope);
    const struct expr *value = NULL;
    struct select_plan *plan = NULL;
    struct scope home = *scope;
    struct shipping shipping = {.must_be_global = true};
    TRY(bind_expr(&scope->binder, in->arguments.items[0], &value, err));
    if (plan_is_sharded(scope->plan) && !text_starts_with(in->name, "global"))
        TRY(shipping_start(scope, &shipping, err));
    if (plan_is_sharded(scope->plan)) home.shipping = shipping.must_be_global ? NULL : &shipping;
    home.is_in_subquery = true;
    TRY(plan_nested(&home, select, &plan, err));
    struct value_set *set =
        value_set_create(arena, value->type, in_matches_nulls(&scope->binder, in));
    if (plan->header.count != 1 && plan->header.count != value_set_width(set))
        return FAIL(err, ERR_NUMBER_OF_COLUMNS_DOESNT_MATCH,
                    "IN has %zu values on its left and %zu on its right", value_set_width(set),
                    plan->header.count);
    bool negated = false;
    ast_is_in(in, &negated);
    *out = expr_in(arena, value, set, negated);

    if (shipping.must_be_global)
        return scope->plan->query->defines_view ? 0 : fill_set(scope, set, plan, err);
    AUTO(buffer) sql = {0};
    if (select->from && select->from->is_behind_in && !select->from->select)
        print_table_name(&sql, select->from->name);
    else
        print_select(&sql, select);
    value_set_defer(set, arena_text(arena, buffer_slice(&sql)));
    ARENA_PUSH(arena, &scope->deferred_sets, {set, plan});
    return 0;
}
