// Expressions, by precedence climbing.
#include "sql/grammar.h"

// BETWEEN shares its operand between two calls, so a short text can stand for a huge tree.
enum { MAX_WEIGHT = 5000000 };

static struct ast *limit_size(struct parser *p, struct ast *node, uint64_t weight) {
    node->weight = MIN(weight, (uint64_t)MAX_WEIGHT);
    p->tallest = MAX(p->tallest, node->height);
    if (node->height > PARSER_MAX_DEPTH)
        parser_reject(p, ERR_TOO_DEEP_AST, "An expression nests deeper than %d levels",
                      PARSER_MAX_DEPTH);
    if (weight > MAX_WEIGHT)
        parser_reject(p, ERR_TOO_BIG_AST, "An expression has more than %d elements", MAX_WEIGHT);
    return node;
}

struct ast *make_call(struct parser *p, const char *name, struct ast *const *arguments,
                      size_t count) {
    struct ast *node = ast_function(p->arena, name, arguments, count);
    uint64_t weight = 0;
    for (size_t i = 0; i < count; i++) {
        node->height = MAX(node->height, arguments[i]->height + 1);
        weight += arguments[i]->weight + 1;
    }
    return limit_size(p, node, weight);
}

static struct ast *as_operator(struct ast *node) {
    node->is_operator = true;
    return node;
}

struct ast_list read_expr_list(struct parser *p) {
    struct ast_list list = {0};
    do ARENA_PUSH(p->arena, &list, read_aliased_expr(p, false));
    while (parser_take(p, ","));
    return list;
}

struct ast_list read_list_until(struct parser *p, const char *closing) {
    struct ast_list list = {0};
    while (!parser_sees(p, closing)) {
        ARENA_PUSH(p->arena, &list, read_aliased_expr(p, false));
        parser_refuse(p, "A key with", "DESC");
        if (!parser_take(p, ",")) break;
    }
    parser_expect(p, closing);
    return list;
}

// `start` is NULL, or a subquery that has turned out to be the first operand of a union or the
// like.
static struct ast *read_subquery(struct parser *p, const struct ast *start) {
    struct ast *node = ARENA_NEW(p->arena, ast);
    uint32_t outer_tallest = p->tallest;
    p->tallest = start ? start->height : 0;
    node->kind = AST_SUBQUERY;
    node->select = read_select_from(p, start ? start->select : NULL);
    node->height = p->tallest + 1;
    p->tallest = outer_tallest;
    return limit_size(p, node, 1);
}

static struct ast *read_parenthesised(struct parser *p) {
    if (parser_take(p, ")")) return as_operator(make_call(p, "tuple", NULL, 0));
    struct ast *first = read_aliased_expr(p, false);
    parser_refuse(p, "A key with", "DESC");
    if (!parser_take(p, ",")) {
        parser_expect(p, ")");
        return first;
    }
    struct ast_list rest = read_list_until(p, ")"), all = {0};
    for (size_t i = 0; i <= rest.count; i++)
        ARENA_PUSH(p->arena, &all, i ? rest.items[i - 1] : first);
    return as_operator(make_call(p, "tuple", all.items, all.count));
}

static void read_excepted(struct parser *p, struct ast *node) {
    bool enclosed = parser_take(p, "(");
    do
        ARENA_PUSH(p->arena, &node->arguments,
                   p->token.kind == TOKEN_STRING
                       ? read_literal(p)
                       : ast_identifier(p->arena, read_name(p, "a column")));
    while (enclosed && parser_take(p, ","));
    if (enclosed) parser_expect(p, ")");
}

static struct ast *read_asterisk(struct parser *p, const char *database, const char *table,
                                 const char *pattern) {
    struct ast *node = ARENA_NEW(p->arena, ast);
    *node =
        (struct ast){.kind = AST_ASTERISK, .name = pattern, .database = database, .table = table};
    for (;;) {
        parser_refuse(p, "*", "EXCEPT STRICT|REPLACE STRICT|LIKE|ILIKE");
        struct parser after = *p;
        const char *change = parser_take(p, "APPLY")     ? "APPLY"
                             : parser_take(p, "REPLACE") ? "REPLACE"
                                                         : NULL;
        if (change) {
            struct ast_list items = {0};
            if (parser_take(p, "("))
                items = read_list_until(p, ")");
            else
                ARENA_PUSH(p->arena, &items,
                           *change == 'A' ? read_expr(p) : read_aliased_expr(p, false));
            if (*change == 'A' && items.count) *items.items = expand_function_name(p, *items.items);
            ARENA_PUSH(p->arena, &node->parameters, make_call(p, change, items.items, items.count));
            if (node->parameters.count > PARSER_MAX_DEPTH) parser_fail(p, "fewer changes to *");
        } else if (parser_take(&after, "EXCEPT") && !parser_sees_select(&after) &&
                   !parser_sees(&after, "DISTINCT") && !parser_sees(&after, "ALL")) {
            *p = after;
            read_excepted(p, node);
        } else {
            return node;
        }
    }
}

static struct ast *read_columns_matcher(struct parser *p) {
    if (parser_sees_name(p))
        parser_reject(p, ERR_NOT_IMPLEMENTED, "COLUMNS with a list of names is not implemented");
    const char *pattern = read_string(p, "a quoted pattern");
    parser_expect(p, ")");
    return read_asterisk(p, NULL, NULL, pattern);
}

// One without a value stays in the tree, for a view to fill in.
static struct ast *read_parameter(struct parser *p) {
    const char *given_name = NULL, *given_type = NULL;
    struct ast *value = take_parameter(p, &given_name, &given_type);
    if (value) {
        value = CALL(p, "CAST", value, ast_string(p->arena, slice_of(given_type)));
        ARENA_PUSH(p->arena, &p->substituted, {given_name, value});
        return value;
    }
    parser_expect(p, "{");
    struct ast *name = ast_string(p->arena, slice_of(read_name(p, "a parameter's name")));
    parser_expect(p, ":");
    struct ast *type = ast_string(p->arena, slice_of(read_type(p)));
    parser_expect(p, "}");
    return as_operator(CALL(p, QUERY_PARAMETER, name, type));
}

static struct ast *read_named(struct parser *p) {
    const char *database = NULL, *table = NULL, *name = read_name(p, "an expression");
    if (parser_take(p, "(")) return expand_user_function(p, read_call(p, name));
    struct ast *argument = take_argument(p, name);
    if (argument) return argument;
    while (!database && parser_take(p, ".")) {
        database = table;
        table = name;
        if (parser_take(p, "*")) return read_asterisk(p, database, table, NULL);
        name = read_name(p, "a column's name");
    }
    struct ast *node = ast_identifier(p->arena, name);
    node->database = database;
    node->table = table;
    return node;
}

static struct ast *read_primary(struct parser *p) {
    struct ast *node = read_literal(p);
    if (node) return node;
    bool follows_parenthesis = p->consumed > p->text.data && p->consumed[-1] == '(';
    if (parser_sees(p, "SELECT") || parser_sees(p, "WITH") ||
        (follows_parenthesis && parser_sees_from(p))) {
        if (follows_parenthesis) return read_subquery(p, NULL);
        parser_fail(p, "an expression; a subquery stands in parentheses");
    }
    if (parser_take(p, "(")) {
        node = read_parenthesised(p);
        bool goes_on =
            follows_parenthesis && node->kind == AST_SUBQUERY && !node->alias &&
            (parser_sees(p, "UNION") || parser_sees(p, "EXCEPT") || parser_sees(p, "INTERSECT"));
        return goes_on ? read_subquery(p, node) : node;
    }
    if (parser_take(p, "*")) return read_asterisk(p, NULL, NULL, NULL);
    if (parser_take(p, "COLUMNS (")) return read_columns_matcher(p);
    if (parser_sees(p, "{") && !parser_sees_name(p)) return read_parameter(p);
    if (parser_take(p, "[")) {
        struct ast_list items = read_list_until(p, "]");
        return as_operator(make_call(p, "array", items.items, items.count));
    }
    if (parser_sees_from(p)) parser_fail(p, "an expression");
    node = read_keyword_form(p);
    return node ? node : read_named(p);
}

// The lexer reads the `.1.2` of `t.1.2` as numbers.
static bool take_tuple_index(struct parser *p, uint64_t *index) {
    struct slice text = p->token.text;
    if (p->token.kind != TOKEN_NUMBER || text.data[0] != '.' || text.data != p->consumed)
        return false;
    if (!slice_to_u64(SLICE(text.data + 1, text.size - 1), index)) return false;
    parser_advance(p);
    return true;
}

static bool keeps_digits(const char *type, struct slice number) {
    bool is_whole = true;
    for (size_t i = 1; i < number.size; i++)
        is_whole &= number.data[i] >= '0' && number.data[i] <= '9';
    return strcasestr(type, "Decimal") ||
           (is_whole && (strstr(type, "Int128") || strstr(type, "Int256")));
}

static struct ast *read_postfix(struct parser *p) {
    const char *start = p->token.text.data;
    struct ast *node = read_primary(p);
    struct slice written = SLICE(start, p->failed ? 0 : p->consumed - start);
    for (uint64_t index = 0;;) {
        if (parser_take(p, "[")) {
            struct ast *subscript = read_expr(p);
            parser_expect(p, "]");
            node = as_operator(CALL(p, "arrayElement", node, subscript));
        } else if (parser_take(p, "::")) {
            struct ast *type = ast_string(p->arena, slice_of(read_type(p)));
            // 0.29::Decimal(9, 2) and a wide integer are read from their digits, which no float
            // holds.
            if (node->kind == AST_LITERAL && node->literal.kind == LITERAL_FLOAT && *start != '(' &&
                keeps_digits(type->literal.string.data, written))
                node = ast_string(p->arena, written);
            node = CALL(p, "CAST", node, type);
        } else if (parser_take(p, "AT TIME ZONE")) {
            node = CALL(p, "toTimeZone", node, read_primary(p));
        } else if (parser_take(p, ".")) {
            struct ast *name = ast_string(p->arena, slice_of(read_name(p, "an element's name")));
            node = CALL(p, "tupleElement", node, name);
        } else if (take_tuple_index(p, &index)) {
            node = CALL(p, "tupleElement", node, ast_uint(p->arena, index));
        } else {
            return node;
        }
    }
}

static struct ast *read_prefix(struct parser *p) {
    if (parser_take(p, "NOT"))
        return as_operator(CALL(p, "not", read_expr_from(p, PRECEDENCE_NOT)));
    if (!parser_sees(p, "-") && !parser_sees(p, "+")) return read_postfix(p);
    struct parser ahead = *p;
    if (read_literal(&ahead)) return read_postfix(p);
    bool negative = parser_sees(p, "-");
    parser_advance(p);
    struct ast *operand = read_expr_from(p, PRECEDENCE_NEGATE);
    return negative ? as_operator(CALL(p, "negate", operand)) : operand;
}

static struct ast *read_between(struct parser *p, struct ast *value, bool negated) {
    struct ast *low = read_expr_from(p, PRECEDENCE_COMPARISON);
    parser_expect(p, "AND");
    struct ast *high = read_expr_from(p, PRECEDENCE_COMPARISON);
    low = as_operator(CALL(p, negated ? "less" : "greaterOrEquals", value, low));
    high = as_operator(CALL(p, negated ? "greater" : "lessOrEquals", value, high));
    return as_operator(CALL(p, negated ? "or" : "and", low, high));
}

static struct ast *read_ternary(struct parser *p, struct ast *condition) {
    struct ast *then = read_expr(p);
    parser_expect(p, ":");
    return CALL(p, "if", condition, then, read_expr(p));
}

static struct ast *read_lambda(struct parser *p, struct ast *names) {
    struct ast_list list = ast_key_parts(p->arena, names);
    names = make_call(p, "tuple", list.items, list.count);
    return as_operator(CALL(p, "lambda", names, read_expr(p)));
}

static bool sees_quantifier(const struct parser *p, const char *function) {
    struct parser ahead = *p;
    return (text_equal(function, "equals") || text_equal(function, "notEquals") ||
            text_starts_with(function, "less") || text_starts_with(function, "greater")) &&
           (parser_take(&ahead, "ANY (") || parser_take(&ahead, "ALL (")) &&
           (parser_sees(&ahead, "SELECT") || parser_sees(&ahead, "WITH"));
}

// `x = ANY (SELECT ...)` and the like become what they are in ClickHouse: IN, or a comparison with
// the subquery's least or greatest value.
static struct ast *read_quantified(struct parser *p, struct ast *left, const char *function) {
    bool is_all = parser_sees(p, "ALL"), is_equals = text_equal(function, "equals");
    bool is_order = !is_equals && !text_equal(function, "notEquals");
    parser_advance(p);
    parser_expect(p, "(");
    struct ast *subquery = read_subquery(p, NULL);
    parser_expect(p, ")");
    if (is_order || is_all == is_equals) {
        struct ast *least = CALL(p, "min", ast_asterisk(p->arena));
        struct ast *greatest = CALL(p, "max", ast_asterisk(p->arena));
        struct select *outer = subquery->select =
            select_all_from(p->arena, (struct table_source){.select = subquery->select});
        outer->columns.items[0] =
            is_all == text_starts_with(function, "greater") ? greatest : least;
        if (!is_order)
            outer->having =
                CALL(p, "and", CALL(p, "equals", least, greatest), make_call(p, "count", NULL, 0));
    }
    return as_operator(CALL(p, is_order ? function : is_equals ? "in" : "notIn", left, subquery));
}

// The same pattern with the usual backslash.
static struct ast *read_escape(struct parser *p, const struct ast *pattern) {
    const char *escape = read_string(p, "a quoted character");
    if (strlen(escape) != 1 || pattern->kind != AST_LITERAL ||
        pattern->literal.kind != LITERAL_STRING)
        return parser_fail(p, "a quoted pattern before ESCAPE, and one character after it"),
               ast_uint(p->arena, 0);
    struct slice given = pattern->literal.string;
    AUTO(buffer) text = {0};
    for (size_t i = 0; i < given.size; i++) {
        bool is_escaped = given.data[i] == *escape && i + 1 < given.size;
        char next = given.data[i += is_escaped];
        if (next == '\\' || (is_escaped && (next == '%' || next == '_'))) buffer_put(&text, '\\');
        buffer_put(&text, next);
    }
    return ast_string(p->arena, buffer_slice(&text));
}

// NULL unless a test that begins with IS comes next.
static struct ast *read_test(struct parser *p, struct ast *value) {
    if (parser_take(p, "IS NULL") || parser_take(p, "IS UNKNOWN"))
        return as_operator(CALL(p, "isNull", value));
    if (parser_take(p, "IS NOT NULL") || parser_take(p, "IS NOT UNKNOWN"))
        return as_operator(CALL(p, "isNotNull", value));
    struct parser after = *p;
    bool is_negated = parser_take(&after, "IS NOT");
    if ((!is_negated && !parser_take(&after, "IS")) ||
        (!parser_sees(&after, "TRUE") && !parser_sees(&after, "FALSE")))
        return NULL;
    *p = after;
    return CALL(p, is_negated ? "isDistinctFrom" : "isNotDistinctFrom", value, read_literal(p));
}

// NULL unless an operator that binds at least as tightly as `loosest` comes next.
static struct ast *read_infix(struct parser *p, struct ast *left, enum precedence loosest) {
    if (parser_sees(p, "IN PARTITION")) return NULL; // of a mutation
    for (const struct infix *op = infix_operators; op->spelling; op++) {
        if (op->precedence < loosest || !parser_take(p, op->spelling)) continue;
        if (sees_quantifier(p, op->function)) return read_quantified(p, left, op->function);
        struct ast_list operands = {0};
        ARENA_PUSH(p->arena, &operands, left);
        do ARENA_PUSH(p->arena, &operands, read_expr_from(p, op->precedence + 1));
        while (op->chains && parser_take(p, op->spelling));
        if (strstr(op->spelling, "LIKE") && parser_take(p, "ESCAPE"))
            operands.items[1] = read_escape(p, operands.items[1]);
        return as_operator(make_call(p, op->function, operands.items, operands.count));
    }
    if (loosest > PRECEDENCE_BETWEEN) return NULL;
    if (parser_take(p, "BETWEEN")) return read_between(p, left, false);
    if (parser_take(p, "NOT BETWEEN")) return read_between(p, left, true);
    if (loosest > PRECEDENCE_IS_NULL) return NULL;
    struct ast *test = read_test(p, left);
    if (test) return test;
    if (loosest > PRECEDENCE_TERNARY) return NULL;
    if (parser_take(p, "->")) return read_lambda(p, left);
    return parser_take(p, "?") ? read_ternary(p, left) : NULL;
}

struct ast *read_expr_from(struct parser *p, enum precedence loosest) {
    NESTED(p);
    struct ast *node = read_prefix(p);
    for (struct ast *wider; (wider = read_infix(p, node, loosest));) node = wider;
    return node;
}

struct ast *read_expr(struct parser *p) {
    return read_expr_from(p, PRECEDENCE_TERNARY);
}

struct ast *read_aliased_expr(struct parser *p, bool without_as) {
    struct ast *node = read_expr(p);
    const char *alias = node->kind == AST_ASTERISK ? NULL : read_alias(p, without_as);
    if (alias) node->alias = alias;
    return node;
}
