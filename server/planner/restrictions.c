// Grants on columns, and row policies.
#include "server/planner/scope.h"
#include "sql/parser.h"

static void add_column(struct arena *arena, struct select *select, const char *name) {
    ARENA_PUSH(arena, &select->columns, ast_identifier(arena, name));
}

// Returns how many of them * leaves out.
static size_t list_columns(struct query *query, const struct relation *relation,
                           struct select *select) {
    struct arena *arena = &query->arena;
    const struct schema *schema = relation->schema;
    size_t shown = 0;
    select->columns.count = 0;
    for (int is_hidden = 0; is_hidden <= 1; is_hidden++) {
        shown = select->columns.count;
        for (size_t i = 0; i < schema->column_count; i++)
            if (schema->columns[i].default_kind != DEFAULT_EPHEMERAL &&
                is_in_asterisk(query, schema->columns[i].default_kind) != is_hidden)
                add_column(arena, select, schema->columns[i].name);
    }
    for (size_t i = 0; relation->virtual_columns && i < relation->virtual_columns->count; i++)
        if (!schema_find(schema, relation->virtual_columns->items[i].name))
            add_column(arena, select, relation->virtual_columns->items[i].name);
    return select->columns.count - shown;
}

struct select *select_whole_table(struct query *part, const struct table_source *source,
                                  const struct relation *relation, size_t *hidden) {
    struct select *select = select_all_from(&part->arena, *source);
    select->from->alias = NULL;
    part->filtered_source = select->from;
    *hidden = list_columns(part, relation, select);
    return select;
}

// A reader's settings must not change what a policy means, here or on the shards.
static void keep_meaning(struct query *part, struct assignment_list *for_shards) {
    const struct {
        const char *name;
        bool *value;
    } settings[] = {
        {"transform_null_in", &part->settings.transform_null_in},
        {"cast_keep_nullable", &part->settings.cast_keep_nullable},
        {"aggregate_functions_null_for_empty", &part->settings.aggregate_functions_null_for_empty}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (*settings[i].value)
            ARENA_PUSH(&part->arena, for_shards, {settings[i].name, ast_uint(&part->arena, 0)});
        *settings[i].value = false;
    }
}

int plan_filtered(struct scope *scope, struct table_source *source, const struct relation *relation,
                  const struct restriction *restriction, struct select_plan **out, size_t *hidden,
                  struct error *err) {
    struct query *part = query_create_part(scope->plan->query);
    struct select *select = select_whole_table(part, source, relation, hidden);
    part->database = restriction->filter_database;
    part->parameters = (struct assignment_list){0};
    query_root(part)->row_filters_met++;
    struct assignment_list settings = {0};
    keep_meaning(part, &settings);
    TRY(parse_expression(slice_of(restriction->filter), &part->arena, &select->where, err));
    int code = plan_apart(scope, part, select, out, err);
    if (code) return error_prefix(err, "In a row policy: "), code;
    (*out)->guards_rows = true;
    if (!scope->shipping || !scope->shipping->under_lent_login) return 0;
    // The shards get the policy as a part of the query.
    source->select = select_all_from(&part->arena, *select->from);
    source->select->where = select->where;
    source->select->settings = settings;
    source->final = false;
    source->sample = NULL;
    if (!source->alias) source->alias = source->name.table;
    return 0;
}

void scope_withhold_columns(struct scope *scope, const struct restriction *restriction) {
    ptrdiff_t step = (ptrdiff_t)scope->plan->steps.count - 1;
    EACH (named, &scope->names) {
        for (size_t i = 0; named->step == step && i < restriction->table_count; i++) {
            if (query_holds(scope->plan->query, PRIVILEGE_SELECT, restriction->tables[i],
                            named->name))
                continue;
            AUTO(column) *nothing = column_defaults(named->expr->type, 1);
            named->expr = expr_constant(scope_arena(scope), nothing, 0);
            named->withheld_by = &restriction->tables[i];
        }
    }
}

int scope_check_readable(const struct scope *scope, const struct named *column, struct error *err) {
    if (!column->withheld_by) return 0;
    return query_authorize_column(scope->plan->query, PRIVILEGE_SELECT, *column->withheld_by,
                                  column->name, err);
}

// Comparing a text with another type parses it, which may fail.
static bool parses_text(const struct expr *call) {
    bool has_text = false, has_other = false;
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct expr *argument = call->arguments[i];
        has_text |= type_is_string(argument->type) && !argument->constant;
        has_other |= !type_is_string(argument->type);
    }
    return has_text && has_other;
}

static bool is_harmless(const struct expr *expr) {
    static const char *const names[] = {
        "and",       "or",         "not",          "equals",          "notEquals",
        "less",      "greater",    "lessOrEquals", "greaterOrEquals", "isNull",
        "isNotNull", "startsWith", "endsWith",
    };
    if (expr->kind == EXPR_INPUT || expr->kind == EXPR_CONSTANT) return true;
    bool is_known =
        expr->kind == EXPR_IN || (expr_is_call(expr, "like") && expr->arguments[1]->constant);
    for (size_t i = 0; i < COUNT_OF(names); i++) is_known |= expr_is_call(expr, names[i]);
    for (size_t i = 0; is_known && i < expr->argument_count; i++)
        is_known = is_harmless(expr->arguments[i]) && !type_is_nested(expr->arguments[i]->type);
    return is_known && !parses_text(expr);
}

static void sort_conditions(struct arena *arena, const struct expr *filter,
                            struct expr_list lists[2]) {
    if (!expr_is_call(filter, "and")) {
        struct expr_list *list = &lists[is_harmless(filter)];
        ARENA_PUSH(arena, list, filter);
        return;
    }
    for (size_t i = 0; i < filter->argument_count; i++)
        sort_conditions(arena, filter->arguments[i], lists);
}

int plan_split_harmless(const struct select_plan *plan, const struct expr *filter,
                        const struct expr **harmless, const struct expr **others,
                        struct error *err) {
    struct expr_list lists[2] = {0};
    sort_conditions(&plan->query->arena, filter, lists);
    TRY(plan_conjoin(plan, &lists[true], harmless, err));
    return plan_conjoin(plan, &lists[false], others, err);
}
