// formatRow and formatRowNoNewline, which need to know what their arguments are called.
#pragma once
#include "compute/expression/expr.h"
#include "sql/ast.h"

bool is_format_row(const char *name);
// `arguments` are the bound `nodes`.
MUST_CHECK int bind_format_row(const struct expr_builder *builder, const char *name,
                               const struct ast_list *nodes, const struct expr_list *arguments,
                               const struct expr **out, struct error *err);
