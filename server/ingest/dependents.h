// Which materialized views the inserts into a table feed. Views know their source and their target
// by name, so both may be replaced under them. Thread-safe.
#pragma once

#include "server/context/databases.h"

// The leftmost table of a SELECT that has been planned; it has no `table` if that is none.
struct table_source view_source(const struct select *select);
// In order of their names. They stay valid until the query ends.
struct table_list dependents_of(struct query *query, struct table_name source);
