// What skip indexes and projections share: expressions whose values a part keeps beside its
// columns.
#pragma once

#include "compute/expression/expr.h"

struct schema;

// Fails unless the expression gives the same value every time, for each row by itself.
MUST_CHECK int derived_check(const struct expr *expr, struct error *err);
// Appends bytes that are equal only if the values are. Columns count by id and type, not by name.
void derived_describe(const struct schema *schema, const struct expr *expr, struct buffer *out);
// `expr` over a block of the values of `kept`, or NULL if it needs more than those.
const struct expr *derived_rewrite(struct arena *arena, const struct expr *expr,
                                   const struct expr_list *kept);
