// Where a dictionary's rows come from: SOURCE(CLICKHOUSE(...)), a table or a query on this server
// or another. Whoever creates it must be able to read all of that; later loads need no rights.
#pragma once
#include "server/context/stream.h"

// For CREATE DICTIONARY, under its user's rights.
MUST_CHECK int dictionary_check_source(struct query *query, const struct create_table *create,
                                       struct error *err);
// The session to load under: that of the source's USER, or else the server's own.
MUST_CHECK int dictionary_source_session(struct query *caller, const struct create_table *create,
                                         struct session *out, struct error *err);
// The rows, with the dictionary's columns and types. `create` lives in the query's arena.
MUST_CHECK int dictionary_source_open(struct query *query, const struct create_table *create,
                                      struct stream **out, struct error *err);
// "database.table", or "a query".
const char *dictionary_source_name(const struct create_table *create, struct arena *arena);
