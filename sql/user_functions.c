// CREATE FUNCTION, lambdas that WITH names, and the calls of both. A call is replaced by the
// function's body as it is parsed, so views, defaults and other servers never depend on the
// function.
#include "sql/grammar.h"
#include "sql/print.h"

enum { MAX_EXPANSIONS = 10000 };

static function_source_fn *source;
static bool (*is_higher_order)(const char *name);

void parser_set_function_source(function_source_fn *find, bool (*takes_lambda)(const char *name)) {
    source = find;
    is_higher_order = takes_lambda;
}

static void check_lambda(struct parser *p, const struct ast *lambda) {
    if (!ast_is_function(lambda, "lambda") || !lambda->is_operator)
        return parser_fail(p, "a lambda, such as (x, y) -> x + y");
    const struct ast_list *names = &lambda->arguments.items[0]->arguments;
    EACH (name, names) {
        if ((*name)->kind != AST_IDENTIFIER || (*name)->table)
            return parser_fail(p, "only names before ->");
        for (struct ast **earlier = names->items; earlier < name; earlier++)
            if (ast_equal(*earlier, *name))
                return parser_reject(p, ERR_BAD_ARGUMENTS, "The parameter %s is named twice",
                                     (*name)->name);
    }
}

bool read_function_statement(struct parser *p, struct statement *out) {
    bool or_replace = parser_take(p, "CREATE OR REPLACE FUNCTION");
    bool creates = or_replace || parser_take(p, "CREATE FUNCTION");
    if (!creates && !parser_take(p, "DROP FUNCTION")) return false;
    out->kind = creates ? STATEMENT_CREATE_FUNCTION : STATEMENT_DROP_FUNCTION;
    out->if_exists = parser_take(p, creates ? "IF NOT EXISTS" : "IF EXISTS");
    out->function =
        (struct user_function){read_name(p, "a function's name"), .or_replace = or_replace};
    read_on_cluster(p, out);
    if (!creates) return true;
    parser_refuse(p, "A function with", "LANGUAGE");
    parser_expect(p, "AS");
    p->expands_functions = false;
    out->function.lambda = read_expr(p);
    check_lambda(p, out->function.lambda);
    return true;
}

void print_function_statement(struct buffer *out, const struct statement *statement) {
    const struct user_function *function = &statement->function;
    buffer_puts(out, !function->lambda      ? "DROP"
                     : function->or_replace ? "CREATE OR REPLACE"
                                            : "CREATE");
    buffer_printf(out, " FUNCTION %s",
                  !statement->if_exists ? ""
                  : function->lambda    ? "IF NOT EXISTS "
                                        : "IF EXISTS ");
    print_identifier(out, function->name);
    if (statement->cluster)
        buffer_puts(out, " ON CLUSTER "), print_identifier(out, statement->cluster);
    if (function->lambda) buffer_puts(out, " AS "), print_expr(out, function->lambda);
}

static void rename_identifier(struct ast *node, const char *from, const char *to) {
    if (node->kind == AST_IDENTIFIER && !node->database) {
        const char **first = node->table ? &node->table : &node->name;
        if (text_equal(*first, from)) *first = to;
    }
    EACH (argument, &node->arguments) rename_identifier(*argument, from, to);
}

// Gives the parameters of the lambdas in a body names that no argument of a call has.
static void hide_parameters(struct arena *arena, const char *function, struct ast *node) {
    EACH (argument, &node->arguments) hide_parameters(arena, function, *argument);
    if (!ast_is_function(node, "lambda") || !node->arguments.items) return;
    EACH (name, &node->arguments.items[0]->arguments)
        if ((*name)->kind == AST_IDENTIFIER)
            rename_identifier(node, (*name)->name,
                              arena_printf(arena, "_%s_%s", function, (*name)->name));
}

// Each call gives the aliases within its body other names, as their values differ.
static void hide_aliases(struct parser *p, struct ast *body, struct ast *node) {
    EACH (argument, &node->arguments) hide_aliases(p, body, *argument);
    if (!node->alias || node == body) return;
    const char *written = MOVE(node->alias),
               *own = arena_printf(p->arena, "_%s_%zu", written, p->expansions);
    // Within its own expression, the name is a parameter's or a column's.
    struct ast kept = *node;
    *node = (struct ast){AST_LITERAL};
    rename_identifier(body, written, own);
    *node = kept;
    node->alias = own;
}

struct ast *take_argument(struct parser *p, const char *name) {
    for (size_t i = 0; p->call && i < p->call->arguments.count; i++)
        if (text_equal(p->call_parameters->items[i]->name, name))
            return arena_copy(p->arena, p->call->arguments.items[i], sizeof(struct ast));
    return NULL;
}

// Reads the body once more, so that the arguments also reach its subqueries.
static struct ast *read_body(struct parser *p, const struct ast *call, const struct ast *lambda) {
    AUTO(buffer) text = {0};
    hide_parameters(p->arena, call->name, lambda->arguments.items[1]);
    hide_aliases(p, lambda->arguments.items[1], lambda->arguments.items[1]);
    print_expr(&text, lambda->arguments.items[1]);
    struct parser inner = parser_start(buffer_slice(&text), p->arena, p->err);
    inner.expands_functions = p->expands_functions;
    inner.call = call;
    inner.lambdas = p->lambdas;
    inner.lambdas.capacity = 0;
    inner.call_parameters = &lambda->arguments.items[0]->arguments;
    inner.depth = p->depth + PARSER_MAX_DEPTH / 50;
    inner.expansions = p->expansions;
    struct ast *body = read_expr(&inner);
    p->expansions = inner.expansions;
    p->tallest = MAX(p->tallest, inner.tallest);
    if (inner.failed) parser_reject(p, p->err->code, "%s", p->err->message);
    return body;
}

void declare_lambda(struct parser *p, struct ast *lambda) {
    const char *name = MOVE(lambda->alias);
    AUTO(buffer) text = {0};
    check_lambda(p, lambda);
    print_expr(&text, lambda);
    ARENA_PUSH(p->arena, &p->lambdas, {name, arena_text(p->arena, buffer_slice(&text))});
}

// A new tree each time; NULL if there is no such function.
static struct ast *find_lambda(struct parser *p, const char *name) {
    const char *text = NULL;
    struct ast *lambda = NULL;
    EACH (named, &p->lambdas)
        if (text_equal(named->name, name)) text = named->text;
    if (!text && source && p->expands_functions) text = source(name, p->arena);
    if (!text || p->failed) return NULL;
    if (!parse_expression(slice_of(text), p->arena, &lambda, p->err)) return lambda;
    return parser_reject(p, p->err->code, "%s", p->err->message), NULL;
}

struct ast *expand_function_name(struct parser *p, struct ast *node) {
    struct ast *lambda =
        node->kind == AST_IDENTIFIER && !node->table ? find_lambda(p, node->name) : NULL;
    if (!lambda) return node;
    const struct ast_list *names = &lambda->arguments.items[0]->arguments;
    lambda->arguments.items[1] =
        expand_user_function(p, make_call(p, node->name, names->items, names->count));
    if (p->keeps_call_names) lambda->written = node;
    return lambda;
}

struct ast *expand_user_function(struct parser *p, struct ast *call) {
    if (call->kind != AST_FUNCTION || call->window || call->parameters.count) return call;
    if (call->arguments.count > 1 && is_higher_order && is_higher_order(call->name))
        call->arguments.items[0] = expand_function_name(p, call->arguments.items[0]);
    struct ast *lambda = find_lambda(p, call->name);
    if (!lambda) return call;
    size_t count = lambda->arguments.items[0]->arguments.count;
    if (count != call->arguments.count)
        parser_reject(p, ERR_BAD_ARGUMENTS, "Function %s takes %zu arguments, not %zu", call->name,
                      count, call->arguments.count);
    if (++p->expansions > MAX_EXPANSIONS)
        parser_reject(p, ERR_TOO_BIG_AST, "The statement calls users' functions over %d times",
                      MAX_EXPANSIONS);
    if (p->failed) return call;
    struct ast *body = read_body(p, call, lambda);
    if (p->keeps_call_names) body->written = call;
    return body;
}
