// FROM with its joins: the steps of a plan, and the names that they provide.
#include "server/planner/joins.h"
#include "server/planner/scope.h"
#include "sql/print.h"

// A column of the step's table; or, for a negative step, one that needs no table's name.
static const char *name_for_shards(struct arena *arena, ptrdiff_t step, const char *name) {
    AUTO(buffer) sql = {0};
    if (step >= 0) buffer_printf(&sql, "__t%td.", step);
    print_identifier(&sql, name);
    return arena_text(arena, buffer_slice(&sql));
}

const struct expr *plan_add_input(struct select_plan *plan, struct field field,
                                  struct origin origin) {
    struct arena *arena = &plan->query->arena;
    if (!origin.sql && plan->steps.count > 1)
        origin.sql = name_for_shards(arena, (ptrdiff_t)origin.step, field.name);
    ARENA_PUSH(arena, &plan->inputs, field);
    ARENA_PUSH(arena, &plan->origins, origin);
    return expr_input(arena, plan->inputs.count - 1, field.type);
}

static struct step *add_step(struct scope *scope, enum step_kind kind,
                             const struct join_clause *clause) {
    struct select_plan *plan = scope->plan;
    ARENA_PUSH(scope_arena(scope), &plan->steps,
               {kind, .clause = clause, .first = plan->inputs.count});
    return &plan->steps.items[plan->steps.count - 1];
}

// An input that the last step computes on one side.
static int derive(struct scope *scope, const struct expr *value, bool on_left, bool nullable,
                  const char *sql, const struct expr **out, struct error *err) {
    struct select_plan *plan = scope->plan;
    if (nullable)
        TRY(expr_cast(&scope->binder.builder, value, type_nullable(value->type), &value, err));
    *out = value->kind == EXPR_INPUT
               ? value
               : plan_add_input(plan, (struct field){sql, value->type},
                                (struct origin){plan->steps.count - 1, value, on_left, sql});
    return 0;
}

// Where a join adds rows of defaults to a side, each name of that side must be a column of its own,
// so that it gets the default, or NULL.
static int pad_names(struct scope *scope, enum join_kind kind, struct error *err) {
    ptrdiff_t last = (ptrdiff_t)scope->plan->steps.count - 1;
    for (size_t i = 0; i < scope->names.count; i++) {
        struct named *named = &scope->names.items[i];
        bool on_left = named->step != last;
        if (named->withheld_by) continue;
        if (kind != JOIN_FULL && kind != (on_left ? JOIN_RIGHT : JOIN_LEFT)) continue;
        const char *sql = named->expr->kind == EXPR_INPUT
                              ? scope->plan->origins.items[named->expr->input].sql
                              : name_for_shards(scope_arena(scope), named->step, named->name);
        TRY(derive(scope, named->expr, on_left, scope->plan->query->settings.join_use_nulls, sql,
                   &named->expr, err));
    }
    return 0;
}

static int bind_using(struct scope *scope, struct step *step, struct error *err) {
    ptrdiff_t last = (ptrdiff_t)scope->plan->steps.count - 1;
    for (size_t i = 0; i < step->clause->list.count; i++) {
        const char *name = step->clause->list.items[i]->name;
        struct named *left = scope_find_name(scope, name), *right = NULL;
        for (size_t j = scope->names.count; j-- > 0 && scope->names.items[j].step == last;)
            if (text_equal(scope->names.items[j].name, name)) right = &scope->names.items[j];
        if (!left || !right || left->step == last)
            return FAIL(err, ERR_UNKNOWN_IDENTIFIER,
                        "The column `%s` of USING is not on both sides of the join", name);
        TRY(scope_check_readable(scope, left, err));
        TRY(scope_check_readable(scope, right, err));
        left->is_merged = right->is_merged = true;
        TRY(join_add_keys(scope->plan, step, left->expr, right->expr, err));
    }
    if (step->clause->strictness == JOIN_ASOF) step->asof = ASOF_GREATER_OR_EQUAL;
    return 0;
}

// A column of USING has the value of whichever side has the row.
static int merge_key(struct scope *scope, const struct step *step, size_t key,
                     const struct expr **out, struct error *err) {
    const struct expr *sides[] = {step->left_keys.items[key], step->right_keys.items[key]};
    const struct type *type = sides[0]->type;
    if (step->clause->kind != JOIN_FULL) return *out = sides[step->clause->kind == JOIN_RIGHT], 0;
    struct arena *arena = scope_arena(scope);
    const char *name = name_for_shards(arena, -1, step->clause->list.items[key]->name);
    const struct expr *has_left = NULL;
    // It is 0 in the rows of defaults. A shard's own USING has merged the sides already.
    TRY(bind_expr(&scope->binder, ast_uint(arena, 1), &has_left, err));
    TRY(derive(scope, has_left, true, false, "1", &has_left, err));
    for (size_t side = 0; side < 2; side++)
        sides[side] = plan_add_input(
            scope->plan, (struct field){name, type},
            (struct origin){scope->plan->steps.count - 1, sides[side], side == 0, name});
    TRY(expr_call(&scope->binder.builder, "if",
                  (const struct expr *[]){has_left, sides[0], sides[1]}, 3, out, err));
    return expr_cast(&scope->binder.builder, *out,
                     scope->plan->query->settings.join_use_nulls ? type_nullable(type) : type, out,
                     err);
}

static int bind_joined_table(struct scope *scope, struct step *step, struct error *err) {
    struct table_source *source = (struct table_source *)&step->clause->table;
    if (!plan_is_sharded(scope->plan)) return bind_table(scope, source, err);
    struct shipping shipping, *outer = scope->shipping;
    TRY(shipping_start(scope, &shipping, err));
    step->is_global = step->clause->global || shipping.must_be_global;
    scope->shipping = step->is_global ? NULL : &shipping;
    int code = bind_table(scope, source, err);
    scope->shipping = outer;
    step->is_global |= shipping.must_be_global;
    return code;
}

// NATURAL becomes USING of the names that both sides have.
static int list_shared_names(struct scope *scope, struct join_clause *clause, struct error *err) {
    ptrdiff_t last = (ptrdiff_t)scope->plan->steps.count - 1;
    struct arena *arena = &query_root(scope->plan->query)->arena; // the tree outlives a brief query
    clause->natural = false;
    EACH (left, &scope->names)
        EACH (right, &scope->names)
            if (left->step != last && right->step == last && left->in_asterisk &&
                right->in_asterisk && !left->is_merged && text_equal(left->name, right->name))
                ARENA_PUSH(arena, &clause->list, ast_identifier(arena, left->name));
    if (clause->list.count) return 0;
    if (clause->kind != JOIN_INNER || clause->strictness != JOIN_ALL)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The sides of the NATURAL JOIN have no name in common");
    clause->kind = JOIN_CROSS;
    return 0;
}

static int bind_join(struct scope *scope, const struct join_clause *clause, struct error *err) {
    bool is_outer = clause->kind == JOIN_RIGHT || clause->kind == JOIN_FULL;
    if ((clause->strictness == JOIN_ASOF && is_outer) ||
        (clause->strictness == JOIN_ANY && clause->kind == JOIN_FULL) ||
        (clause->strictness != JOIN_ALL && clause->kind == JOIN_CROSS))
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "RIGHT and FULL ASOF JOIN, and ANY FULL or CROSS JOIN, are not implemented");
    struct step *step = add_step(scope, STEP_JOIN, clause);
    TRY(bind_joined_table(scope, step, err));
    if (clause->natural) TRY(list_shared_names(scope, (struct join_clause *)clause, err));
    if (clause->on) {
        TRY(bind_condition(scope, clause->on, "ON", &step->on, err));
        if (step->on->flags & EXPR_HAS_UNNEST)
            return FAIL(err, ERR_INVALID_JOIN_ON_EXPRESSION, "arrayJoin is found in ON");
        TRY(join_analyse_on(scope->plan, scope->plan->steps.count - 1, step, err));
    } else {
        TRY(bind_using(scope, step, err));
    }
    TRY(pad_names(scope, clause->kind, err));
    for (size_t i = 0; i < clause->list.count; i++) {
        const struct expr *merged = NULL;
        TRY(merge_key(scope, step, i, &merged, err));
        ARENA_PUSH(scope_arena(scope), &scope->names,
                   {clause->list.items[i]->name, -1, merged, true});
    }
    return 0;
}

// The name that each array's elements take: a new one, or that of the column at `replaces`.
struct element_name {
    const char *name;
    ptrdiff_t replaces;
};

struct element_names {
    struct element_name *items;
    size_t count, capacity;
};

// `nested` stands for all the columns named `nested.something`.
static void add_nested(struct scope *scope, const struct ast *item, struct step *step,
                       struct element_names *out) {
    struct arena *arena = scope_arena(scope);
    const char *prefix = arena_printf(arena, "%s.", item->name);
    for (size_t i = 0; i < scope->names.count; i++) {
        const struct named *named = &scope->names.items[i];
        if (!text_starts_with(named->name, prefix) || named->expr->type->kind != TYPE_ARRAY ||
            named->withheld_by)
            continue;
        ARENA_PUSH(arena, &step->arrays, named->expr);
        ARENA_PUSH(arena, out,
                   {item->alias
                        ? arena_printf(arena, "%s.%s", item->alias, named->name + strlen(prefix))
                        : NULL,
                    (ptrdiff_t)i});
    }
}

static int add_array(struct scope *scope, const struct ast *item, struct step *step,
                     struct element_names *out, struct error *err) {
    struct named *column = item->kind == AST_IDENTIFIER ? scope_find_column(scope, item) : NULL;
    size_t count = out->count;
    if (column) TRY(scope_check_readable(scope, column, err));
    if (item->kind == AST_IDENTIFIER && !column) add_nested(scope, item, step, out);
    if (out->count > count) return 0;
    if (!item->alias && item->kind != AST_IDENTIFIER)
        return FAIL(err, ERR_ALIAS_REQUIRED, "An expression in ARRAY JOIN needs an alias");
    struct ast bare = *item;
    const struct expr *array = column ? column->expr : NULL;
    bare.alias = NULL;
    if (!array) TRY(bind_expr(&scope->binder, &bare, &array, err));
    if (array->type->kind != TYPE_ARRAY || array->flags & EXPR_HAS_AGGREGATE)
        return FAIL(err, ERR_TYPE_MISMATCH, "ARRAY JOIN takes arrays of the table's rows, not %s",
                    array->type->name);
    ARENA_PUSH(scope_arena(scope), &step->arrays, array);
    ARENA_PUSH(scope_arena(scope), out,
               {item->alias || !column ? (item->alias ? item->alias : item->name) : NULL,
                column ? column - scope->names.items : -1});
    return 0;
}

static int bind_array_join(struct scope *scope, const struct join_clause *clause,
                           struct error *err) {
    struct arena *arena = scope_arena(scope);
    struct step *step = add_step(scope, STEP_ARRAY_JOIN, clause);
    struct element_names names = {0};
    for (size_t i = 0; i < clause->list.count; i++)
        TRY(add_array(scope, clause->list.items[i], step, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *sql = arena_printf(arena, "__e%zu", step->first + i);
        const struct expr *element = plan_add_input(
            scope->plan, (struct field){sql, step->arrays.items[i]->type->children[0]},
            (struct origin){scope->plan->steps.count - 1, .sql = sql});
        if (names.items[i].name)
            ARENA_PUSH(arena, &scope->names, {names.items[i].name, -1, element});
        else
            scope->names.items[names.items[i].replaces].expr = element;
    }
    return 0;
}

int bind_from(struct scope *scope, struct error *err) {
    const struct select *select = scope->select;
    struct select_plan *plan = scope->plan;
    struct table_source *from = select->from;
    if (!from)
        from = arena_copy(scope_arena(scope), &(struct table_source){.name = {"system", "one"}},
                          sizeof *from);
    add_step(scope, STEP_TABLE, NULL);
    TRY(bind_table(scope, from, err));
    for (size_t i = 0; select->joins.count && i < plan->inputs.count; i++)
        plan->origins.items[i].sql =
            name_for_shards(scope_arena(scope), 0, plan->inputs.items[i].name);
    for (const struct join_clause *join = select->joins.items;
         join < select->joins.items + select->joins.count; join++) {
        TRY(join->kind >= JOIN_ARRAY ? bind_array_join(scope, join, err)
                                     : bind_join(scope, join, err));
        scope_forget_aliases(scope);
    }
    return 0;
}
