// One table of FROM: a stored table, a table function, a view or a subquery.
#include "server/context/statement.h"
#include "server/context/temporary.h"
#include "server/planner/scope.h"
#include "sql/print.h"

static struct step *last_step(const struct scope *scope) {
    return &scope->plan->steps.items[scope->plan->steps.count - 1];
}

static void add_column(struct scope *scope, struct field field, bool in_asterisk) {
    struct select_plan *plan = scope->plan;
    size_t step = plan->steps.count - 1;
    const struct expr *input = plan_add_input(plan, field, (struct origin){step});
    ARENA_PUSH(scope_arena(scope), &scope->names,
               {field.name, (ptrdiff_t)step, input, in_asterisk});
    last_step(scope)->table.count++;
}

static const struct expr *shift_input(void *context, const struct expr *expr) {
    const struct scope *scope = context;
    if (expr->kind != EXPR_INPUT) return NULL;
    return expr_input(scope_arena(scope), last_step(scope)->table.first + expr->input, expr->type);
}

bool is_in_asterisk(const struct query *query, enum default_kind kind) {
    return kind == DEFAULT_MATERIALIZED ? query->settings.asterisk_include_materialized_columns
           : kind == DEFAULT_ALIAS      ? query->settings.asterisk_include_alias_columns
                                        : kind != DEFAULT_EPHEMERAL;
}

static int add_relation_columns(struct scope *scope, const struct relation *relation,
                                struct error *err) {
    const struct schema *schema = relation->schema;
    const struct query *query = scope->plan->query;
    for (size_t i = 0; i < schema->stored.count; i++)
        add_column(scope, schema->stored.items[i],
                   is_in_asterisk(query, schema->stored_columns[i]->default_kind));
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct expr *value = NULL;
        if (schema->columns[i].default_kind != DEFAULT_ALIAS) continue;
        TRY(schema_bind_default(schema, &schema->columns[i], &scope->binder.builder, &value, err));
        ARENA_PUSH(scope_arena(scope), &scope->names,
                   {schema->columns[i].name, (ptrdiff_t)scope->plan->steps.count - 1,
                    expr_replace(scope_arena(scope), value, shift_input, scope),
                    is_in_asterisk(query, DEFAULT_ALIAS)});
    }
    for (size_t i = 0; relation->virtual_columns && i < relation->virtual_columns->count; i++)
        add_column(scope, relation->virtual_columns->items[i], false);
    return 0;
}

// Its last `hidden` columns are virtual.
static void add_subquery_columns(struct scope *scope, size_t hidden) {
    const struct header *header = &last_step(scope)->table.subquery->header;
    for (size_t i = 0; i < header->count; i++)
        add_column(scope, header->items[i], i + hidden < header->count);
}

static int bind_view(struct scope *scope, struct relation *view, const struct table_source *source,
                     struct error *err) {
    struct query *part = query_create_part(scope->plan->query);
    const struct select *select = NULL;
    part->replacement = NULL; // an ordinary view shows whole tables
    part->settings.final |= source->final && view->passes_final;
    TRY(view->methods->expand(view, part, source->function, &select, err));
    TRY(plan_apart(scope, part, select, &last_step(scope)->table.subquery, err));
    add_subquery_columns(scope, view->virtual_columns ? view->virtual_columns->count : 0);
    EACH (named, &scope->names) {
        bool is_own = view->schema && named->step == (ptrdiff_t)scope->plan->steps.count - 1;
        const struct schema_column *column = is_own ? schema_find(view->schema, named->name) : NULL;
        if (column) named->in_asterisk &= is_in_asterisk(part, column->default_kind);
    }
    return 0;
}

// A Distributed table inside what each shard runs would be read once for every shard.
static int check_product(struct scope *scope, struct table_source *source,
                         struct relation *relation, struct error *err) {
    const char *mode = scope->plan->query->settings.distributed_product_mode;
    struct shard_layout layout = {0};
    if (!source->name.table || !relation->methods->describe_shards || text_equal(mode, "allow"))
        return 0;
    TRY(relation->methods->describe_shards(relation, scope->plan->query, &layout, err));
    if (layout.cluster->shards.count < 2 || scope->shipping->shard_count < 2) return 0;
    if (text_equal(mode, "global")) return scope->shipping->must_be_global = true, 0;
    if (text_equal(mode, "deny"))
        return FAIL_HINT(err, ERR_DISTRIBUTED_IN_JOIN_SUBQUERY_DENIED,
                         "Write GLOBAL IN or GLOBAL JOIN, name the local table, or set "
                         "distributed_product_mode.",
                         "Every shard would read the whole Distributed table %s",
                         source->name.table);
    if (!source->alias) source->alias = source->name.table;
    source->name = layout.table;
    return 0;
}

static bool is_view_function(const struct ast *call) {
    return ast_is_function(call, "view") && call->arguments.count == 1 &&
           call->arguments.items[0]->kind == AST_SUBQUERY;
}

// The shards of a Distributed table see FINAL for themselves.
static int apply_final(struct query *query, const struct table_source *source,
                       struct relation **relation, struct error *err) {
    const struct relation_methods *methods = (*relation)->methods;
    struct relation *final = NULL;
    if ((source->final || query->settings.final) && methods->make_final)
        methods->make_final(*relation, query, &final);
    if (final) *relation = final;
    if (final || !source->final || methods->read_shards) return 0;
    return FAIL_HINT(err, ERR_ILLEGAL_FINAL, "It is for engines such as ReplacingMergeTree.",
                     "The table's engine folds no rows, so it does not support FINAL");
}

// A subquery, so that the sample is taken before any join.
static int bind_sampled(struct scope *scope, const struct table_source *source,
                        const struct relation *relation, struct ast *condition, struct error *err) {
    struct query *part = query_create_part(scope->plan->query);
    size_t hidden = 0;
    struct select *select = select_whole_table(part, source, relation, &hidden);
    select->from->sample = NULL;
    select->where = condition;
    TRY(plan_apart(scope, part, select, &last_step(scope)->table.subquery, err));
    return add_subquery_columns(scope, hidden), 0;
}

static void add_sample_factor(struct scope *scope, double factor) {
    AUTO(column) *value = column_empty(type_of(TYPE_FLOAT64));
    column_push_float(value, factor);
    ARENA_PUSH(scope_arena(scope), &scope->names,
               {"_sample_factor", (ptrdiff_t)scope->plan->steps.count - 1,
                expr_constant(scope_arena(scope), value, 0)});
}

static int bind_rows(struct scope *scope, struct table_source *source, struct relation *relation,
                     const struct restriction *restriction, struct ast *sampling,
                     struct error *err) {
    if (restriction->filter) {
        size_t hidden = 0;
        TRY(plan_filtered(scope, source, relation, restriction, &last_step(scope)->table.subquery,
                          &hidden, err));
        return add_subquery_columns(scope, hidden), 0;
    }
    if (sampling) return bind_sampled(scope, source, relation, sampling, err);
    if (relation->methods->expand) return bind_view(scope, relation, source, err);
    if (relation->only_for_in && !source->is_behind_in)
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Use it on the right of IN.",
                         "A Set table cannot be read");
    TRY(apply_final(scope->plan->query, source, &relation, err));
    last_step(scope)->table.relation = relation;
    last_step(scope)->table.is_final =
        relation->is_final ||
        (relation->methods->read_shards && (source->final || scope->plan->query->settings.final));
    if (scope->plan->steps.count == 1)
        scope->binder.builder.for_other_servers =
            relation->methods->read_shards ||
            (relation->methods->split && scope->plan->query->settings.enable_parallel_replicas);
    return add_relation_columns(scope, relation, err);
}

static int bind_relation(struct scope *scope, struct table_source *source, struct error *err) {
    struct query *query = scope->plan->query;
    struct relation *relation = NULL;
    struct restriction *restriction = ARENA_NEW(&query->arena, restriction);
    if (source->name.table) source->name = query_qualify(query, source->name);
    TRY(query_open_restricted(query, source, &relation, restriction, err));
    if (scope->shipping && source->name.table && is_temporary(source->name))
        scope->shipping->must_be_global = true;
    if (scope->shipping) TRY(check_product(scope, source, relation, err));
    size_t filters_met = query_root(query)->row_filters_met;
    struct ast *sampling = NULL;
    double factor = 0;
    TRY(plan_sample(query, source, relation, &sampling, &factor, err));
    TRY(bind_rows(scope, source, relation, restriction, sampling, err));
    // A view travels by its name, without the policies of the tables behind it.
    if (scope->shipping && scope->shipping->under_lent_login && relation->methods->expand)
        scope->shipping->must_be_global |= query_root(query)->row_filters_met > filters_met;
    scope_withhold_columns(scope, restriction);
    if (factor) add_sample_factor(scope, factor);
    return 0;
}

static int bind_common_table(struct scope *scope, struct table_source *source,
                             const struct common_table *common, struct scope home,
                             struct error *err) {
    struct table_plan *table = &last_step(scope)->table;
    // The shards know no WITH of this query, so the tree that is printed for them must not need it.
    if (scope->shipping && common->recursive) {
        scope->shipping->must_be_global = true;
    } else if (scope->shipping) {
        if (!source->alias) source->alias = source->name.table;
        source->select = common->select;
        source->columns = common->columns;
    }
    if (home.working) {
        if (!(table->relation = home.working->rows))
            return FAIL(err, ERR_UNSUPPORTED_METHOD,
                        "The recursive table %s must be a SELECT that does not read it, UNION ALL, "
                        "and those that do",
                        common->name);
        home.working->was_read = true;
    } else if (common->recursive) {
        TRY(plan_recursion(&home, common, &table->relation, err));
    }
    struct working_table no_rows = {common};
    home.working = common->recursive ? &no_rows : NULL;
    if (table->relation) return add_relation_columns(scope, table->relation, err);
    TRY(plan_nested(&home, common->select, &table->subquery, err));
    TRY(rename_columns(&common->columns, table->subquery, err));
    return add_subquery_columns(scope, 0), 0;
}

int bind_table(struct scope *scope, struct table_source *source, struct error *err) {
    struct table_plan *table = &last_step(scope)->table;
    *table = (struct table_plan){.first = scope->plan->inputs.count, .source = source};
    struct scope home;
    const struct common_table *common =
        source->name.table ? scope_common_table(scope, source->name, &home) : NULL;
    const struct select *nested = is_view_function(source->function)
                                      ? source->function->arguments.items[0]->select
                                      : source->select;
    if (!common && !nested) return bind_relation(scope, source, err);
    if (source->final)
        return FAIL(err, ERR_ILLEGAL_FINAL, "FINAL applies to a table, not to a subquery");
    if (source->sample)
        return FAIL(err, ERR_UNSUPPORTED_METHOD, "SAMPLE applies to a table, not to a subquery");
    if (common) return bind_common_table(scope, source, common, home, err);
    TRY(plan_nested(scope, nested, &table->subquery, err));
    TRY(rename_columns(&source->columns, table->subquery, err));
    if (scope->select->set_operator) {
        table->set_operator = scope->select->set_operator;
        TRY(plan_nested(scope, scope->select->set_operand, &table->set_operand, err));
        TRY(unify_types(table->subquery, table->set_operand, err));
    }
    add_subquery_columns(scope, 0);
    return 0;
}
