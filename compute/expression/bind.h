// Turns syntax into typed expressions.
#pragma once
#include "compute/expression/expr.h"
#include "sql/ast.h"

struct binder;
struct parameter;

// Gets the first look at every node but lambdas and their parameters.
// It sets `*out`, or leaves it NULL for the usual treatment.
typedef int bind_hook_fn(struct binder *binder, const struct ast *node, const struct expr **out,
                         struct error *err);

struct binder {
    struct expr_builder builder;
    const struct header *inputs;        // an identifier is the input of that name; NULL for none
    bind_hook_fn *hook;                 // or NULL
    const struct parameter *parameters; // of the lambdas around the current node
    bool matches_nulls;                 // every IN is a nullIn
};

MUST_CHECK int bind_expr(struct binder *binder, const struct ast *node, const struct expr **out,
                         struct error *err);
MUST_CHECK int bind_list(struct binder *binder, const struct ast_list *nodes, struct expr_list *out,
                         struct error *err);
// As `expr_call`, but it also knows the parts of subcolumn.h.
MUST_CHECK int bind_named_call(struct binder *binder, const char *name,
                               const struct expr_list *arguments, const struct expr **out,
                               struct error *err);
// Whether the node is IN, NOT IN, their GLOBAL forms, or nullIn and its kin.
bool ast_is_in(const struct ast *node, bool *negated);
// Whether NULL is a value like any other to it.
bool in_matches_nulls(const struct binder *binder, const struct ast *in);
// Fails with ERR_UNKNOWN_IDENTIFIER, suggesting the nearest of `known`, which may be NULL.
MUST_CHECK int bind_fail_unknown(const struct ast *identifier, const struct header *known,
                                 struct error *err);
// The value of a constant expression, as one flat row that lives in the builder's arena.
MUST_CHECK int bind_constant(const struct expr_builder *builder, const struct ast *node,
                             const struct column **out, struct error *err);
// Likewise for one that is bound already. `what` names it in the error if it is not constant.
MUST_CHECK int expr_to_constant(struct arena *arena, const struct expr *expr, const char *what,
                                const struct column **out, struct error *err);
// False unless the constant is a whole number that is not negative, such as 5 or 1e6.
bool constant_to_count(const struct column *constant, uint64_t *out);
