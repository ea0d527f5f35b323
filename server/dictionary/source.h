// Where a dictionary's rows come from: SOURCE(CLICKHOUSE(...)), a table or a query on this server
// or another. Whoever creates it must be able to read all of that; a lookup needs no right to it.
#pragma once
#include "server/context/stream.h"

// For CREATE DICTIONARY, under its user's rights. It gives the statement its definer.
MUST_CHECK int dictionary_check_source(struct query *query, const struct create_table *create,
                                       struct error *err);
// The query to load under, as the source's USER or else as the definer. `session` outlives it.
MUST_CHECK int dictionary_source_loader(struct query *caller, const struct create_table *create,
                                        struct session *session, struct query **out,
                                        struct error *err);
// The rows, with the dictionary's columns and types. `create` lives in the query's arena.
MUST_CHECK int dictionary_source_open(struct query *query, const struct create_table *create,
                                      struct stream **out, struct error *err);
// "database.table", or "a query".
const char *dictionary_source_name(const struct create_table *create, struct arena *arena);
