// Random syntax trees, built without the parser, must come back from their printed form.
#include <criterion/criterion.h>
#include <math.h>

#include "base/random.h"
#include "sql/parser.h"
#include "sql/print.h"

#define PICK(random, choices) ((choices)[random_below(random, COUNT_OF(choices))])

static const char *random_name(struct random *random) {
    static const char *const names[] = {
        "a", "from", "select", "null", "NOT",      "true", "inf", "a b", "1x", "`",    "\\",
        "é", "a.b",  "case",   "in",   "interval", "all",  "as",  "\n",  "*",  "date", "distinct"};
    return PICK(random, names);
}

static struct ast *random_literal(struct random *random, struct arena *arena) {
    static const double reals[] = {0.0, -0.0, 1.0, -1.5, 1e100, 5e-324, 0.1, INFINITY, -INFINITY};
    struct ast *node = ast_string(arena, slice_of(random_name(random)));
    uint64_t number = random_next(random) >> random_below(random, 64);
    switch (random_below(random, 6)) {
    case 0: node->literal = (struct literal){LITERAL_NULL}; break;
    case 1: node->literal = (struct literal){LITERAL_BOOL, .uint = number & 1}; break;
    case 2: node->literal = (struct literal){LITERAL_UINT, .uint = number}; break;
    case 3: node->literal = (struct literal){LITERAL_INT, .sint = ~(int64_t)(number >> 1)}; break;
    case 4: node->literal = (struct literal){LITERAL_FLOAT, .real = PICK(random, reals)}; break;
    default: break;
    }
    return node;
}

static struct ast *random_tree(struct random *random, struct arena *arena, size_t depth) {
    // clang-format off
    static const struct {
        const char *name;
        size_t operands; // as an operator; 0 if it is none
    } functions[] = {
        {"plus", 2}, {"minus", 2}, {"multiply", 2}, {"divide", 2}, {"modulo", 2}, {"negate", 1},
        {"and", 3}, {"or", 2}, {"not", 1}, {"equals", 2}, {"less", 2}, {"like", 2}, {"notILike", 2},
        {"in", 2}, {"globalNotIn", 2}, {"isNull", 1}, {"isNotNull", 1}, {"array", 1}, {"tuple", 2},
        {"arrayElement", 2}, {"concat", 2}, {"tupleElement"}, {"if"}, {"a b"}};
    // clang-format on
    if (!depth || !random_below(random, 4))
        return random_below(random, 2) ? random_literal(random, arena)
                                       : ast_identifier(arena, random_name(random));
    struct ast *node = ARENA_NEW(arena, ast);
    size_t choice = random_below(random, COUNT_OF(functions)), left = functions[choice].operands;
    *node = (struct ast){AST_FUNCTION, .name = functions[choice].name,
                         .is_operator = left && random_below(random, 4)};
    if (!node->is_operator) left = random_below(random, 4);
    for (; left; left--) {
        struct ast *argument = random_tree(random, arena, depth - 1);
        if (!random_below(random, 10)) argument->alias = random_name(random);
        ARENA_PUSH(arena, &node->arguments, argument);
    }
    return node;
}

Test(print_parse, a_printed_expression_parses_to_the_same_tree) {
    for (uint64_t seed = 1; seed <= 50000; seed++) {
        struct random random = {seed};
        AUTO(arena) arena = {0};
        AUTO(buffer) text = {0};
        struct ast *tree = random_tree(&random, &arena, 1 + seed % 4), *parsed = NULL;
        struct error err = {0};
        print_expr(&text, tree);
        if (parse_expression(buffer_slice(&text), &arena, &parsed, &err) ||
            !ast_equal(tree, parsed))
            cr_assert_fail("seed %lu: %s %s", seed, buffer_text(&text), err.message);
    }
}
