// The database engine MaterializedPostgreSQL.
#pragma once
#include "sql/statement.h"

// The arguments of the engine of a mirror of `table`, in a database that has this clause.
struct ast_list database_table_arguments(const struct engine_clause *database, const char *table,
                                         struct arena *arena);
