// Binds calls whose first argument is a lambda, and the parameters inside it.
#pragma once

#include "compute/expression/bind.h"

bool ast_takes_lambda(const struct ast *node);
bool function_takes_lambda(const char *name);
MUST_CHECK int bind_lambda_call(struct binder *binder, const struct ast *node,
                                const struct expr **out, struct error *err);
// The parameter of an enclosing lambda that an identifier names, or NULL.
const struct expr *lambda_parameter(const struct binder *binder, const struct ast *node);
// The first number that no enclosing lambda gives to a parameter.
size_t lambda_next_number(const struct binder *binder);
