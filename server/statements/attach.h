// Closing a table and opening it again, for statements that hold a claim on its name.
#pragma once
#include "server/context/databases.h"
#include "server/context/detached_tables.h"

MUST_CHECK int table_attach(struct query *query, const struct detached_table *detached,
                            struct error *err);
// Gives a table that holds no rows another definition. After a failure it has its old one.
MUST_CHECK int table_reopen(struct query *query, struct engine_table *table,
                            const struct create_table *create, struct error *err);
