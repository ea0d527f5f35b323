// Fits the result of a view's SELECT to a table, whose columns it matches by name.
#pragma once

#include "server/context/query.h"
#include "server/context/relation.h"

struct fitting;

// Fails if a type cannot be converted. Columns that the table does not store are left out, or with
// `strict` refused. The result lives in the query's arena.
MUST_CHECK int fitting_create(struct query *query, const struct header *selected,
                              const struct schema *table, bool strict, const struct fitting **out,
                              struct error *err);
// A block of all the table's stored columns.
MUST_CHECK int fitting_apply(const struct fitting *fitting, const struct block *selected,
                             struct block **out, struct error *err);
