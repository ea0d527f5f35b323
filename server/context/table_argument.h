// The first argument of joinGet, dictGet and their kin: a table's name, bare or in a string.
#pragma once
#include "server/context/query.h"

bool call_names_table(const struct ast *node);
// The name has its database, and lives in the query's arena.
MUST_CHECK int query_read_table_argument(struct query *query, const struct ast *node,
                                         struct table_name *out, struct error *err);
// A string with the database too; or `node` itself, if it is that already or is no name.
struct ast *query_qualify_argument(struct query *query, struct ast *node);
