// The INSERT statement: rows from a client or a SELECT, completed, joined into blocks and written.
#pragma once
#include "server/context/relation.h"

// Writes all of `stream` to the columns that an INSERT without a list of them would, in order.
MUST_CHECK int insert_stream(struct query *query, struct relation *target, struct stream *stream,
                             struct error *err);
// Likewise, but matches columns by name, as a view does. With a `name`, it feeds that table's
// views.
MUST_CHECK int insert_by_name(struct query *query, struct table_name name, struct relation *target,
                              struct stream *stream, struct error *err);
