// Names, literals and expressions as SQL.
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "sql/lexer.h"
#include "sql/operators.h"
#include "sql/print.h"

static void print_quoted(struct buffer *out, struct slice text, char quote) {
    static const char special[] = "\b\f\n\r\t\0\\", letters[] = "bfnrt0\\";
    buffer_put(out, quote);
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(special, text.data[i], sizeof special - 1);
        if (found || text.data[i] == quote) buffer_put(out, '\\');
        buffer_put(out, found ? letters[found - special] : text.data[i]);
    }
    buffer_put(out, quote);
}

void print_string_literal(struct buffer *out, struct slice text) { print_quoted(out, text, '\''); }

static bool is_word(const char *name) {
    for (const char *at = name; *at; at++)
        if (!is_word_character(*at) || *at == '$') return false;
    return *name && !isdigit((unsigned char)*name);
}

void print_identifier(struct buffer *out, const char *name) {
    static const char *const misread[] = {"null",
                                          "true",
                                          "false",
                                          "inf",
                                          "infinity",
                                          "nan",
                                          "case",
                                          "distinct",
                                          "interval",
                                          "top",
                                          "function",
                                          "current_date",
                                          "current_timestamp"};
    bool bare = is_word(name) && !is_reserved_word(slice_of(name));
    for (size_t i = 0; bare && i < COUNT_OF(misread); i++)
        bare = !slice_is_nocase(slice_of(name), misread[i]);
    if (bare)
        buffer_puts(out, name);
    else
        print_quoted(out, slice_of(name), '`');
}

void print_table_name(struct buffer *out, struct table_name name) {
    if (name.database) {
        print_identifier(out, name.database);
        buffer_put(out, '.');
    }
    print_identifier(out, name.table);
}

static void print_float(struct buffer *out, double value) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    buffer_puts(out, text);
    if (isfinite(value) && !strpbrk(text, ".e")) buffer_put(out, '.');
}

static void print_literal(struct buffer *out, const struct literal *literal) {
    switch (literal->kind) {
    case LITERAL_NULL: buffer_puts(out, "NULL"); break;
    case LITERAL_BOOL: buffer_puts(out, literal->uint ? "true" : "false"); break;
    case LITERAL_UINT: buffer_printf(out, "%" PRIu64, literal->uint); break;
    case LITERAL_INT: buffer_printf(out, "%" PRId64, literal->sint); break;
    case LITERAL_FLOAT: print_float(out, literal->real); break;
    case LITERAL_STRING: print_string_literal(out, literal->string); break;
    }
}

static void print_qualifier(struct buffer *out, const struct ast *node) {
    if (!node->table) return;
    print_table_name(out, (struct table_name){node->database, node->table});
    buffer_put(out, '.');
}

typedef void print_fn(struct buffer *out, const struct ast *node);

static void print_enclosed(struct buffer *out, const struct ast_list *list, const char *brackets,
                           print_fn *print) {
    if (*brackets) buffer_put(out, brackets[0]);
    for (size_t i = 0; i < list->count; i++) {
        if (i) buffer_puts(out, ", ");
        print(out, list->items[i]);
    }
    if (*brackets) buffer_put(out, brackets[1]);
}

static bool is_bracketed(const struct ast *node) {
    return node->is_operator && (ast_is_function(node, "array") ||
                                 (ast_is_function(node, "tuple") && node->arguments.count > 1));
}

static void print_call(struct buffer *out, const struct ast *node, print_fn *print) {
    if (ast_is_function(node, QUERY_PARAMETER) && node->arguments.count == 2 && node->is_operator) {
        buffer_put(out, '{');
        print_identifier(out, node->arguments.items[0]->literal.string.data);
        return buffer_printf(out, ":%s}", node->arguments.items[1]->literal.string.data);
    }
    if (is_bracketed(node))
        return print_enclosed(out, &node->arguments, node->name[0] == 'a' ? "[]" : "()", print);
    if (is_word(node->name) && (print != print_expr || !text_equal(node->name, "not")))
        buffer_puts(out, node->name);
    else
        print_identifier(out, node->name);
    if (node->parameters.count) print_enclosed(out, &node->parameters, "()", print);
    print_enclosed(out, &node->arguments, "()", print);
    if (!node->window) return;
    buffer_puts(out, " OVER (");
    print_window(out, node->window);
    buffer_put(out, ')');
}

static void print_asterisk(struct buffer *out, const struct ast *node) {
    print_qualifier(out, node);
    buffer_puts(out, node->name ? "COLUMNS(" : "*");
    if (node->name) print_string_literal(out, slice_of(node->name));
    buffer_printf(out, "%s%s", node->name ? ")" : "", node->arguments.count ? " EXCEPT " : "");
    if (node->arguments.count) print_enclosed(out, &node->arguments, "()", print_expr);
    for (size_t i = 0; i < node->parameters.count; i++) {
        buffer_put(out, ' ');
        print_expr(out, node->parameters.items[i]);
    }
}

static void print_operand(struct buffer *out, const struct ast *node, bool enclose_literal) {
    bool enclose = node->alias ||
                   (node->is_operator && !is_bracketed(node) && !ast_is_function(node, "tuple")) ||
                   (enclose_literal && node->kind == AST_LITERAL);
    if (enclose) buffer_put(out, '(');
    print_expr(out, node);
    if (enclose) buffer_put(out, ')');
}

static bool print_operator(struct buffer *out, const struct ast *node) {
    struct ast *const *operands = node->arguments.items;
    for (const struct infix *op = infix_operators; op->spelling; op++) {
        if (!text_equal(node->name, op->function)) continue;
        for (size_t i = 0; i < node->arguments.count; i++) {
            if (i) buffer_printf(out, " %s ", op->spelling);
            print_operand(out, operands[i], i && strstr(op->spelling, "IN"));
        }
        return true;
    }
    if (text_equal(node->name, "not") || text_equal(node->name, "negate")) {
        buffer_puts(out, text_equal(node->name, "not") ? "NOT " : "-");
        print_operand(out, operands[0], true);
    } else if (text_equal(node->name, "isNull") || text_equal(node->name, "isNotNull")) {
        print_operand(out, operands[0], false);
        buffer_puts(out, text_equal(node->name, "isNull") ? " IS NULL" : " IS NOT NULL");
    } else if (text_equal(node->name, "lambda")) {
        const struct ast_list *names = &operands[0]->arguments;
        print_enclosed(out, names, names->count == 1 ? "" : "()", print_expr);
        buffer_puts(out, " -> ");
        print_operand(out, operands[1], false);
    } else if (text_equal(node->name, "arrayElement")) {
        print_operand(out, operands[0], false);
        buffer_put(out, '[');
        print_operand(out, operands[1], false);
        buffer_put(out, ']');
    } else {
        return false;
    }
    return true;
}

void print_expr(struct buffer *out, const struct ast *node) {
    switch (node->kind) {
    case AST_LITERAL: print_literal(out, &node->literal); break;
    case AST_IDENTIFIER:
        print_qualifier(out, node);
        print_identifier(out, node->name);
        break;
    case AST_FUNCTION:
        if (!node->is_operator || !print_operator(out, node)) print_call(out, node, print_expr);
        break;
    case AST_ASTERISK: print_asterisk(out, node); break;
    case AST_SUBQUERY:
        buffer_put(out, '(');
        print_select(out, node->select);
        buffer_put(out, ')');
        break;
    }
    if (!node->alias) return;
    buffer_puts(out, " AS ");
    print_identifier(out, node->alias);
}

void print_expr_list(struct buffer *out, const struct ast_list *list) {
    print_enclosed(out, list, "", print_expr);
}

void print_column_name(struct buffer *out, const struct ast *node) {
    if (node->alias)
        buffer_puts(out, node->alias);
    else if (node->written)
        print_column_name(out, node->written);
    else if (node->kind == AST_IDENTIFIER)
        buffer_puts(out, node->name);
    else if (node->kind == AST_FUNCTION)
        print_call(out, node, print_column_name);
    else
        print_expr(out, node);
}
