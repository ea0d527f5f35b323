// Completes a CREATE TABLE into the definition that is stored, which depends on nothing else: it
// has its engine, its keys, and each column's type in full.
#pragma once
#include "server/context/engine.h"

// `selected` is the header of its AS SELECT, or NULL. `create` lives in the query's arena.
MUST_CHECK int definition_complete(struct query *query, struct create_table *create,
                                   const struct header *selected, struct error *err);
// The part of that which concerns the columns, for a definition that has been altered.
MUST_CHECK int definition_complete_columns(struct query *query, struct create_table *create,
                                           struct error *err);
// Gives a setting its value in a SETTINGS clause, or without a value takes it out.
void definition_assign(struct arena *arena, struct assignment_list *clause,
                       struct assignment assignment);
