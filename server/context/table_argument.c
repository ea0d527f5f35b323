#include "server/context/table_argument.h"

#include "sql/parser.h"
#include "sql/print.h"

bool call_names_table(const struct ast *node) {
    return node->kind == AST_FUNCTION && node->arguments.count &&
           (text_starts_with(node->name, "joinGet") || text_starts_with(node->name, "dict"));
}

int query_read_table_argument(struct query *query, const struct ast *node, struct table_name *out,
                              struct error *err) {
    struct ast *name = (struct ast *)node;
    bool is_text = node->kind == AST_LITERAL && node->literal.kind == LITERAL_STRING;
    if ((is_text && parse_expression(node->literal.string, &query->arena, &name, err)) ||
        name->kind != AST_IDENTIFIER || name->database) {
        AUTO(buffer) text = {0};
        print_expr(&text, node);
        return FAIL(err, ERR_BAD_ARGUMENTS, "%s is not the name of a table or a dictionary",
                    buffer_text(&text));
    }
    *out = query_qualify(query, (struct table_name){name->table, name->name});
    return 0;
}

struct ast *query_qualify_argument(struct query *query, struct ast *node) {
    struct table_name name;
    struct error not_a_name;
    if (query_read_table_argument(query, node, &name, &not_a_name)) return node;
    AUTO(buffer) text = {0};
    print_table_name(&text, name);
    struct ast *qualified = ast_string(&query->arena, buffer_slice(&text));
    return ast_equal(qualified, node) ? node : qualified;
}
