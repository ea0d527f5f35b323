// Functions that are written as an expression of other functions: see FORMULA.
#include "compute/functions/definition.h"
#include "sql/parser.h"

// A call, a constant, or else the argument at `position`.
struct term {
    struct argument value;
    const struct call *call;
    struct term *operands;
    size_t position;
};

static int evaluate(const struct term *term, const struct column *const *arguments, size_t rows,
                    struct column **out, struct error *err) {
    if (term->value.constant) return *out = column_constant(term->value.constant, 0, rows), 0;
    if (!term->call) return *out = column_view(arguments[term->position], term->value.type), 0;
    AUTO(block) *operands = block_create(term->call->argument_count, rows);
    for (size_t i = 0; i < operands->count; i++)
        TRY(evaluate(&term->operands[i], arguments, rows, &operands->columns[i], err));
    return call_execute(term->call, (const struct column *const *)operands->columns, rows, out,
                        err);
}

static int execute_formula(struct invocation *in, struct column **out, struct error *err) {
    return evaluate(in->state, in->arguments, in->rows, out, err);
}

static struct column *column_of_literal(const struct literal *literal) {
    if (literal->kind == LITERAL_NULL) {
        struct column *null = column_empty(type_nullable(type_of(TYPE_NOTHING)));
        return column_push_default(null), null;
    }
    bool is_string = literal->kind == LITERAL_STRING;
    ASSERT(is_string || literal->kind == LITERAL_UINT);
    size_t width = 1;
    while (!is_string && width < 8 && literal->uint >> 8 * width) width *= 2;
    struct column *column =
        column_empty(is_string ? type_of(TYPE_STRING) : type_integer(width, false));
    if (is_string)
        column_push_string(column, literal->string);
    else
        column_push_uint(column, literal->uint);
    return column;
}

// A call of constants is a constant, which some functions insist on.
static int fold(struct binding *binding, struct term *term, struct error *err) {
    if (function_flags(term->call->function) & FUNCTION_VOLATILE) return 0;
    for (size_t i = 0; i < term->call->argument_count; i++)
        if (!term->operands[i].value.constant) return 0;
    AUTO(column) *value = NULL, *flat = NULL;
    if (evaluate(term, NULL, 1, &value, err)) return 0; // it fails again for a row that needs it
    TRY(column_flatten(value, &flat, err));
    term->value.constant = bind_keep(binding, MOVE(flat));
    return 0;
}

static struct term argument_term(const struct binding *binding, size_t position) {
    ASSERT(position < binding->count);
    return (struct term){{binding->types[position], binding->constants[position]},
                         .position = position};
}

static int bind_term(struct binding *binding, const struct ast *node, struct term *term,
                     struct error *err) {
    if (node->kind == AST_LITERAL) {
        const struct column *constant = bind_keep(binding, column_of_literal(&node->literal));
        term->value = (struct argument){constant->type, constant};
        return 0;
    }
    if (node->kind == AST_IDENTIFIER) return *term = argument_term(binding, *node->name - 'a'), 0;
    bool takes_all = node->arguments.count && node->arguments.items[0]->kind == AST_ASTERISK;
    size_t count = takes_all ? binding->count : node->arguments.count;
    struct argument *values = ARENA_ARRAY(binding->arena, struct argument, count);
    term->operands = ARENA_ARRAY(binding->arena, struct term, count);
    for (size_t i = 0; i < count; i++) {
        if (takes_all)
            term->operands[i] = argument_term(binding, i);
        else
            TRY(bind_term(binding, node->arguments.items[i], &term->operands[i], err));
        values[i] = term->operands[i].value;
    }
    TRY(function_bind(function_find(node->name), values, count, binding->call.context,
                      binding->arena, &term->call, err));
    term->value.type = term->call->type;
    binding->may_fail |= call_may_fail(term->call);
    return fold(binding, term, err);
}

int bind_to_formula(struct binding *binding, const char *formula, struct error *err) {
    struct ast *tree = NULL;
    TRY(parse_expression(slice_of(formula), binding->arena, &tree, err));
    struct term *term = binding->call.state = ARENA_NEW(binding->arena, term);
    int code = bind_term(binding, tree, term, err);
    if (code) error_prefix(err, "In function %s: ", binding->call.function->name);
    binding->result = term->value.type;
    binding->execute = execute_formula;
    return code;
}

int bind_formula(struct binding *binding, struct error *err) {
    const struct function *function = binding->call.function;
    struct slice rest = slice_of(function->data), formula = slice_split(&rest, ';');
    for (size_t i = strcspn(function->signature, "|"); i < binding->count; i++)
        formula = slice_split(&rest, ';');
    return bind_to_formula(binding, arena_text(binding->arena, formula), err);
}
