// What CREATE and ALTER check of a materialized view.
#pragma once

#include "server/context/query.h"
#include "server/context/stream.h"

// Gives the view's names their databases and the view its definer, and checks the user's rights.
MUST_CHECK int view_prepare(struct query *query, struct create_table *create, struct error *err);
// Checks that the planned SELECT, whose result has `selected`, can feed the view and its target.
MUST_CHECK int view_check(struct query *query, const struct create_table *create,
                          const struct header *selected, struct error *err);
// Runs an ALTER whose first command `alters_view`.
MUST_CHECK int view_alter(struct query *query, const struct alter *alter, struct error *err);
