// A stored CREATE TABLE, with what ALTERs have left that its SQL cannot say. That stands on a line
// before it, unless the table has never been altered:
//     -- history VERSION LAST_ID ID@ADDED ID@ADDED ...
// VERSION counts the ALTERs. Each column has its permanent id, by which parts know it, and the
// time when it was added, or 0. A dropped column's id is never given again.
#pragma once
#include "base/buffer.h"
#include "sql/statement.h"

void history_print(const struct create_table *create, struct buffer *out);
// Parses such a statement, which may follow other lines of comment.
MUST_CHECK int history_parse(struct slice text, struct arena *arena, struct statement **out,
                             struct error *err);
// Makes `create`, whose columns are the caller's to change, its next version. Each column that was
// there from the start gets the id that its place implied.
void history_advance(struct create_table *create);
// Gives `create` the columns, keys and all else that replicas share, if `shared` is a later
// version.
void history_adopt(struct create_table *create, const struct create_table *shared);
