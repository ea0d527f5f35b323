// Checks the rows of an insert against the table's CHECK constraints.
#pragma once
#include "server/context/relation.h"

struct checker;

// It lives in the query's arena.
MUST_CHECK int checker_create(struct query *query, const struct schema *schema,
                              const struct checker **out, struct error *err);
// `block` has the insertable columns. NULL violates a constraint. Any thread.
MUST_CHECK int checker_apply(const struct checker *checker, const struct block *block,
                             struct error *err);
