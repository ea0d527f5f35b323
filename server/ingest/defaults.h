// Turns the columns that an INSERT gives into all the columns that its table stores.
#pragma once
#include "server/context/relation.h"

struct completion;

// `given` names insertable columns of `schema`, each once. It lives in the query's arena.
MUST_CHECK int completion_create(struct query *query, const struct schema *schema,
                                 const struct header *given, const struct completion **out,
                                 struct error *err);
// Casts the given columns to their stored types, and fills in what was not given: whole columns,
// omitted cells, and NULLs where the column cannot hold one. Then checks the table's constraints.
// Any thread.
MUST_CHECK int completion_apply(const struct completion *completion,
                                const struct parsed_block *given, struct block **out,
                                struct error *err);
