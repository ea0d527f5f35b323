// Evaluation on other rows than a block's own: on some of them, or on the elements of their arrays.
#pragma once

#include "compute/expression/expr.h"

// What the leaves of an expression read.
struct bindings {
    struct block *inputs, *parameters;
};

// Takes the given rows of what `expr` reads. `parameters` may be NULL.
MUST_CHECK int bindings_choose(struct bindings *out, const struct block *inputs,
                               const struct block *parameters, const struct expr *expr,
                               const uint32_t *rows, size_t count, struct error *err);
MUST_CHECK int bindings_evaluate(const struct bindings *bindings, const struct expr *expr,
                                 struct column **out, struct error *err);
void bindings_cleanup(struct bindings *bindings);

// EXPR_MAP or EXPR_FOLD. `arguments` has the values of all but the first, and is made flat.
MUST_CHECK int evaluate_lambda(const struct expr *expr, const struct block *inputs,
                               const struct block *parameters, struct block *arguments,
                               struct column **out, struct error *err);
