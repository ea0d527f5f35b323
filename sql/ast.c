#include "sql/ast.h"

#include "sql/print.h"

static struct ast *ast_create(struct arena *arena, enum ast_kind kind) {
    struct ast *node = ARENA_NEW(arena, ast); // max_query_size bounds the total
    node->kind = kind;
    return node;
}

struct ast *ast_identifier(struct arena *arena, const char *name) {
    struct ast *node = ast_create(arena, AST_IDENTIFIER);
    node->name = arena_strdup(arena, name);
    return node;
}

struct ast *ast_asterisk(struct arena *arena) {
    return ast_create(arena, AST_ASTERISK);
}

struct select *select_all_from(struct arena *arena, struct table_source source) {
    struct select *select = ARENA_NEW(arena, select);
    select->from = arena_copy(arena, &source, sizeof source);
    ARENA_PUSH(arena, &select->columns, ast_asterisk(arena));
    return select;
}

struct ast *ast_uint(struct arena *arena, uint64_t value) {
    struct ast *node = ast_create(arena, AST_LITERAL);
    node->literal = (struct literal){LITERAL_UINT, .uint = value};
    return node;
}

struct ast *ast_string(struct arena *arena, struct slice value) {
    struct ast *node = ast_create(arena, AST_LITERAL);
    node->literal.kind = LITERAL_STRING;
    node->literal.string = SLICE(arena_text(arena, value), value.size);
    return node;
}

struct ast *ast_function(struct arena *arena, const char *name, struct ast *const *arguments,
                         size_t count) {
    struct ast *node = ast_create(arena, AST_FUNCTION);
    node->name = arena_strdup(arena, name);
    node->arguments =
        (struct ast_list){arena_copy(arena, arguments, count * sizeof *arguments), count, count};
    return node;
}

struct ast *ast_column_as(struct arena *arena, const char *name, const char *type) {
    struct ast *operands[] = {ast_identifier(arena, name), ast_string(arena, slice_of(type))};
    struct ast *cast = ast_function(arena, "_CAST", operands, 2);
    cast->alias = operands[0]->name;
    return cast;
}

bool ast_is_function(const struct ast *node, const char *name) {
    return node && node->kind == AST_FUNCTION && text_equal(node->name, name);
}

static bool names_equal(const char *a, const char *b) { return a && b ? text_equal(a, b) : a == b; }

static bool lists_equal(const struct ast_list *a, const struct ast_list *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++)
        if (!ast_equal(a->items[i], b->items[i])) return false;
    return true;
}

static bool literals_equal(const struct literal *a, const struct literal *b) {
    if (a->kind != b->kind) return false;
    return a->kind == LITERAL_STRING ? slice_equal(a->string, b->string) : a->uint == b->uint;
}

static bool print_alike(struct ast a, struct ast b) {
    AUTO(buffer) a_text = {0};
    AUTO(buffer) b_text = {0};
    a.alias = b.alias = NULL;
    print_expr(&a_text, &a);
    print_expr(&b_text, &b);
    return slice_equal(buffer_slice(&a_text), buffer_slice(&b_text));
}

bool ast_equal(const struct ast *a, const struct ast *b) {
    if (a == b) return true;
    if (!a || !b || a->kind != b->kind) return false;
    if (a->kind == AST_LITERAL) return literals_equal(&a->literal, &b->literal);
    if (a->kind == AST_SUBQUERY || a->window || b->window) return print_alike(*a, *b);
    return names_equal(a->name, b->name) && names_equal(a->table, b->table) &&
           names_equal(a->database, b->database) && lists_equal(&a->arguments, &b->arguments) &&
           lists_equal(&a->parameters, &b->parameters);
}

struct ast_list ast_key_parts(struct arena *arena, struct ast *node) {
    struct ast_list parts = {0};
    if (ast_is_function(node, "tuple"))
        for (size_t i = 0; i < node->arguments.count; i++)
            ARENA_PUSH(arena, &parts, node->arguments.items[i]);
    else if (node)
        ARENA_PUSH(arena, &parts, node);
    return parts;
}

struct slice ast_setting_text(struct arena *arena, const struct ast *literal) {
    if (literal->literal.kind == LITERAL_STRING) return literal->literal.string;
    if (literal->literal.kind == LITERAL_BOOL) return slice_of(literal->literal.uint ? "1" : "0");
    AUTO(buffer) text = {0};
    print_expr(&text, literal);
    return slice_of(arena_text(arena, buffer_slice(&text)));
}

bool is_view(const struct create_table *create) {
    return create->engine.name && text_equal(create->engine.name, "View");
}

bool keeps_select(const struct create_table *create) {
    return is_view(create) || create->materialized;
}

bool fills_table(const struct create_table *create) {
    return create->materialized ? create->materialized->populate
                                : create->select && !is_view(create) && !create->is_empty;
}
