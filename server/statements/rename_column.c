// Finds a column's name in the expressions of a definition.
#include "server/statements/restructure.h"

struct search {
    const char *name, *new_name; // the latter is NULL only to look
    bool found;
};

static bool is_named(const struct ast *node, const char *name) {
    if (node->kind != AST_IDENTIFIER) return false;
    if (!node->table) return text_equal(node->name, name);
    return slice_is(nested_name(name), node->table) &&
           text_equal(name + strlen(node->table) + 1, node->name);
}

static bool is_hidden_by_lambda(const struct ast *node, const char *name) {
    if (!ast_is_function(node, "lambda") || !node->arguments.count) return false;
    EACH (parameter, &node->arguments.items[0]->arguments) {
        if (is_named(*parameter, name)) return true;
    }
    return false;
}

static void visit_list(struct search *search, const struct ast_list *list);

static void visit(struct search *search, struct ast *node) {
    if (!node || is_hidden_by_lambda(node, search->name)) return;
    visit_list(search, &node->arguments);
    bool is_whole = is_named(node, search->name);
    bool is_tuple =
        node->kind == AST_IDENTIFIER && node->table && text_equal(node->table, search->name);
    search->found |= is_whole || is_tuple;
    if (is_whole && search->new_name) node->name = search->new_name;
    if ((is_whole || is_tuple) && search->new_name)
        node->table = is_whole ? NULL : search->new_name;
}

static void visit_list(struct search *search, const struct ast_list *list) {
    EACH (node, list) visit(search, *node);
}

bool names_column(struct ast *node, const char *name) {
    struct search search = {.name = name};
    visit(&search, node);
    return search.found;
}

static void visit_ttl(struct search *search, struct ttl_clause *clause) {
    visit(search, clause->when);
    visit(search, clause->where);
    EACH (assignment, &clause->set) {
        if (text_equal(assignment->name, search->name)) assignment->name = search->new_name;
        visit(search, assignment->value);
    }
}

void rename_column_in(struct create_table *create, const char *from, const char *to) {
    struct search search = {from, to, false};
    EACH (column, &create->columns) {
        visit(&search, column->default_expr);
        visit(&search, column->ttl);
    }
    EACH (clause, &create->engine.ttl) visit_ttl(&search, clause);
    EACH (constraint, &create->constraints) visit(&search, constraint->expr);
    EACH (index, &create->indexes) visit(&search, index->expr);
    EACH (projection, &create->projections) {
        visit_list(&search, &projection->select->columns);
        visit_list(&search, &projection->select->group_by);
        visit(&search, projection->select->where);
        EACH (item, &projection->select->order_by) visit(&search, item->expr);
    }
}
