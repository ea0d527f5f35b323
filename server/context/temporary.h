// Tables in memory that belong to a session, or came with one query. They hide the current
// database's tables of the same names, and need no rights.
#pragma once
#include "server/context/engine.h"

// The database that `query_qualify` gives them. No statement can create it.
#define TEMPORARY_DATABASE "_temporary_and_external_tables"

static inline bool is_temporary(struct table_name name) {
    return name.database && text_equal(name.database, TEMPORARY_DATABASE);
}

// NULL if there is none.
struct engine_table *temporary_find(const struct query *query, const char *name);
// The same, failing with ERR_UNKNOWN_TABLE.
MUST_CHECK int temporary_get(struct query *query, const char *name, struct engine_table **out,
                             struct error *err);
// Adds an empty table with the name and columns of `create` to the list.
MUST_CHECK int temporary_create(struct server *server, const struct create_table *create,
                                struct temporary_list *list, struct engine_table **out,
                                struct error *err);
void temporary_drop(struct temporary_list *list, const struct engine_table *table);
void temporary_list_cleanup(struct temporary_list *list);
// Adds rows to the query's external table of that name, which it creates the first time. `block`
// may be NULL.
MUST_CHECK int external_table_add(struct query *query, const char *name,
                                  const struct header *header, const struct block *block,
                                  struct error *err);
