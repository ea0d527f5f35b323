// What joinGet needs of a table of the engine Join.
#pragma once
#include "server/context/relation.h"

// Appends the key's columns. Fails unless the table is a Join(ANY, LEFT, ...).
MUST_CHECK int lookup_join_keys(const struct relation *relation, struct table_name name,
                                struct arena *arena, struct header *keys, struct error *err);
// For a call of joinGet or joinGetOrNull, the SELECT of each key, as a tuple if it has several
// columns, and of what the call gives for it.
MUST_CHECK int join_get_contents(struct query *query, const struct ast *call, struct select **out,
                                 struct error *err);
