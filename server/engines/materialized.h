// The engine MaterializedView: a view with TO, which stores nothing and stands for its target.
#pragma once

#include "server/context/engine.h"

// Whether the relation is such a view; if so, sets `*name` to its target, for as long as it lives.
bool view_forwards(const struct relation *relation, struct table_name *name);
// Opens the table that takes the rows written to `*name`, and changes `*name` to it.
MUST_CHECK int view_open_target(struct query *query, struct table_name *name, struct relation **out,
                                struct error *err);
// Makes a part of a query run with the rights of the view's definer, in the view's database.
void view_lend_rights(const struct create_table *view, struct query *part);
