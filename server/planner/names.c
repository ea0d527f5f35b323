// The columns that FROM provides, by name and through *.
#include "server/planner/scope.h"
#include "sql/print.h"

struct named *scope_find_name(const struct scope *scope, const char *name) {
    struct named *found = NULL;
    for (struct named *named = scope->names.items; named < scope->names.items + scope->names.count;
         named++)
        if ((!found || named->step < 0) && text_equal(named->name, name)) found = named;
    return found;
}

ptrdiff_t scope_find_table(const struct scope *scope, const struct ast *node) {
    const struct select_plan *plan = scope->plan;
    for (int by_alias = 1; by_alias >= 0; by_alias--) {
        for (size_t i = 0; i < plan->steps.count; i++) {
            const struct table_source *source = plan->steps.items[i].table.source;
            const char *name = !source ? NULL : by_alias ? source->alias : source->name.table;
            if (!name || !text_equal(name, node->table)) continue;
            if (!node->database || (!by_alias && source->name.database &&
                                    text_equal(source->name.database, node->database)))
                return (ptrdiff_t)i;
        }
    }
    return -1;
}

static struct named *find_in_table(const struct scope *scope, ptrdiff_t step, const char *name) {
    for (size_t i = 0; step >= 0 && i < scope->names.count; i++)
        if (scope->names.items[i].step == step && text_equal(scope->names.items[i].name, name))
            return &scope->names.items[i];
    return NULL;
}

// A column may have a dot in its name, as those of a Nested do.
struct named *scope_find_column(const struct scope *scope, const struct ast *node) {
    if (node->parameters.count) return &scope->names.items[node->parameters.items[0]->literal.uint];
    if (!node->table) return scope_find_name(scope, node->name);
    struct named *found = find_in_table(scope, scope_find_table(scope, node), node->name);
    if (found) return found;
    const char *dotted = arena_printf(scope_arena(scope), "%s.%s", node->table, node->name);
    if (!node->database) return scope_find_name(scope, dotted);
    return find_in_table(scope, scope_find_table(scope, &(struct ast){.table = node->database}),
                         dotted);
}

// A column is called by its bare name unless that means another.
const char *scope_result_name(const struct scope *scope, const struct ast *node) {
    const struct named *named = node->kind == AST_IDENTIFIER && !node->alias && !node->written
                                    ? scope_find_column(scope, node)
                                    : NULL;
    // A part of a column, as `t.a.size0`, is called without its table.
    if (!named && node->kind == AST_IDENTIFIER && node->table && !node->alias && !node->written) {
        bool has_owner =
            node->database && scope_find_table(scope, &(struct ast){.table = node->database}) < 0;
        return arena_printf(scope_arena(scope), "%s%s%s.%s", has_owner ? node->database : "",
                            has_owner ? "." : "", node->table, node->name);
    }
    if (!named || (!node->table && !node->parameters.count)) {
        AUTO(buffer) name = {0};
        print_column_name(&name, node);
        return arena_text(scope_arena(scope), buffer_slice(&name));
    }
    const struct named *first = scope->names.items;
    while (!text_equal(first->name, named->name)) first++;
    if (named->step < 0 || first->step == named->step) return named->name;
    const struct table_source *source = scope->plan->steps.items[named->step].table.source;
    const char *table = source->alias ? source->alias : source->name.table;
    return table ? arena_printf(scope_arena(scope), "%s.%s", table, named->name) : named->name;
}

static int fits_pattern(struct scope *scope, const char *name, struct slice pattern, bool *out,
                        struct error *err) {
    struct arena *arena = scope_arena(scope);
    struct ast *operands[] = {ast_string(arena, slice_of(name)), ast_string(arena, pattern)};
    const struct column *verdict = NULL;
    TRY(bind_constant(&scope->binder.builder, ast_function(arena, "match", operands, 2), &verdict,
                      err));
    *out = column_get_uint(verdict, 0);
    return 0;
}

static int matches(struct scope *scope, const struct ast *asterisk, const char *name, bool *out,
                   struct error *err) {
    EACH (item, &asterisk->arguments) {
        bool is_excepted = (*item)->kind == AST_IDENTIFIER && text_equal((*item)->name, name);
        if ((*item)->kind == AST_LITERAL)
            TRY(fits_pattern(scope, name, (*item)->literal.string, &is_excepted, err));
        if (is_excepted) return *out = false, 0;
    }
    *out = true;
    return asterisk->name ? fits_pattern(scope, name, slice_of(asterisk->name), out, err) : 0;
}

// A copy of `node` in which `name` is `value`, as a column's name is inside its own REPLACE.
static struct ast *substitute(struct arena *arena, struct ast *node, const char *name,
                              struct ast *value) {
    if (node->kind == AST_IDENTIFIER && !node->table && text_equal(node->name, name))
        return arena_copy(arena, value, sizeof *value);
    struct ast *copy = arena_copy(arena, node, sizeof *node);
    if (node->written) copy->written = substitute(arena, (struct ast *)node->written, name, value);
    copy->arguments = (struct ast_list){0};
    for (size_t i = 0; i < node->arguments.count; i++)
        ARENA_PUSH(arena, &copy->arguments,
                   substitute(arena, node->arguments.items[i], name, value));
    return copy;
}

static int apply(struct arena *arena, const struct ast *change, struct ast **column,
                 struct error *err) {
    struct ast *function = change->arguments.count == 1 ? change->arguments.items[0] : NULL;
    if (!function || (function->kind != AST_IDENTIFIER && function->kind != AST_FUNCTION))
        return FAIL(err, ERR_SYNTAX_ERROR, "APPLY takes one function");
    if (ast_is_function(function, "lambda")) {
        struct ast_list names = ast_key_parts(arena, function->arguments.items[0]);
        if (names.count != 1)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The lambda of APPLY takes one argument");
        *column = substitute(arena, function->arguments.items[1], names.items[0]->name, *column);
        return 0;
    }
    *column = ast_function(arena, function->name, column, 1);
    (*column)->parameters = function->arguments;
    return 0;
}

static int transform(struct arena *arena, const struct ast *asterisk, const char *name,
                     struct ast **column, struct error *err) {
    for (size_t i = 0; i < asterisk->parameters.count; i++) {
        const struct ast *change = asterisk->parameters.items[i];
        if (ast_is_function(change, "APPLY")) TRY(apply(arena, change, column, err));
        for (size_t j = 0; ast_is_function(change, "REPLACE") && j < change->arguments.count; j++) {
            struct ast *value = change->arguments.items[j];
            if (!value->alias)
                return FAIL(err, ERR_SYNTAX_ERROR, "REPLACE takes `expression AS column`");
            if (!text_equal(value->alias, name)) continue;
            *column = substitute(arena, value, name, *column);
            (*column)->alias = name;
        }
    }
    return 0;
}

// `t.*`, where t is no table.
static int expand_elements(struct scope *scope, const struct ast *asterisk, struct ast_list *out,
                           struct error *err) {
    struct arena *arena = scope_arena(scope);
    struct ast owner = {AST_IDENTIFIER, .table = asterisk->database, .name = asterisk->table};
    const struct expr *tuple = NULL;
    if (bind_expr(&scope->binder, &owner, &tuple, err) || !tuple->type->child_names)
        return FAIL(err, ERR_UNKNOWN_IDENTIFIER, "Unknown table or named tuple `%s` before *",
                    asterisk->table);
    for (size_t i = 0; i < tuple->type->child_count; i++) {
        const char *name = tuple->type->child_names[i];
        bool is_wanted = false;
        TRY(matches(scope, asterisk, name, &is_wanted, err));
        if (!is_wanted) continue;
        struct ast *element = ast_identifier(arena, name);
        element->database = asterisk->database;
        element->table = asterisk->table;
        TRY(transform(arena, asterisk, name, &element, err));
        ARENA_PUSH(arena, out, element);
    }
    return 0;
}

static int expand_one(struct scope *scope, const struct ast *asterisk, struct ast_list *out,
                      struct error *err) {
    struct arena *arena = scope_arena(scope);
    ptrdiff_t step = asterisk->table ? scope_find_table(scope, asterisk) : -1;
    if (asterisk->table && step < 0) return expand_elements(scope, asterisk, out, err);
    // The columns of USING come first.
    for (size_t i = 0, count = scope->names.count; i < 2 * count; i++) {
        size_t position = i < count ? i : i - count;
        const struct named *named = &scope->names.items[position];
        bool is_wanted = (named->step < 0) == (i < count) && named->in_asterisk &&
                         (asterisk->table ? named->step == step : !named->is_merged);
        if (is_wanted) TRY(matches(scope, asterisk, named->name, &is_wanted, err));
        if (!is_wanted) continue;
        // It carries its position as a parameter, so that no alias can hide it.
        struct ast *column = ast_identifier(arena, named->name);
        ARENA_PUSH(arena, &column->parameters, ast_uint(arena, position));
        TRY(transform(arena, asterisk, named->name, &column, err));
        ARENA_PUSH(arena, out, column);
    }
    return tracker_check(err);
}

static int expand_tuple(struct scope *scope, const struct ast *call, struct ast_list *out,
                        struct error *err) {
    struct arena *arena = scope_arena(scope);
    const struct expr *tuple = NULL;
    if (call->arguments.count == 1)
        TRY(bind_expr(&scope->binder, call->arguments.items[0], &tuple, err));
    if (!tuple || tuple->type->kind != TYPE_TUPLE)
        return FAIL(err, ERR_UNSUPPORTED_METHOD, "untuple takes one tuple");
    for (size_t i = 1; i <= tuple->type->child_count; i++) {
        struct ast *element =
            ast_function(arena, "tupleElement",
                         (struct ast *[]){call->arguments.items[0], ast_uint(arena, i)}, 2);
        if (call->alias) element->alias = arena_printf(arena, "%s.%zu", call->alias, i);
        ARENA_PUSH(arena, out, element);
    }
    return 0;
}

int scope_expand(struct scope *scope, const struct ast_list *nodes, struct ast_list *out,
                 struct error *err) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (nodes->items[i]->kind == AST_ASTERISK)
            TRY(expand_one(scope, nodes->items[i], out, err));
        else if (ast_is_function(nodes->items[i], "untuple"))
            TRY(expand_tuple(scope, nodes->items[i], out, err));
        else
            ARENA_PUSH(scope_arena(scope), out, nodes->items[i]);
    }
    return 0;
}
