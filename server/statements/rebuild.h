// Replaces all the rows of a table at once.
#pragma once

#include "server/context/engine.h"
#include "server/context/stream.h"

// Fills an unseen table of the same definition from `rows`, matching columns by name. One commit
// then puts it in the place of `table`, under the new `uuid`.
// Fails if `table` has been dropped, renamed or altered meanwhile.
MUST_CHECK int table_rebuild(struct query *query, struct engine_table *table, struct uuid uuid,
                             struct stream *rows, struct error *err);
// Whether a table of this engine holds its rows by itself, so that it can be replaced so.
bool engine_can_rebuild(const char *name);
