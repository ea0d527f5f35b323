// async_insert: small inserts into one table share a part. The first to come waits a moment for
// others and then writes for all, while they wait for the outcome. Thread-safe.
#pragma once

#include "server/context/query.h"
#include "server/context/relation.h"

// Whether the statement's rows may go this way, if they turn out to be few.
bool async_insert_applies(const struct query *query, const struct relation *table);
// Returns once `block`, of the table's stored columns, is durable and its views are fed.
MUST_CHECK int async_insert(struct query *query, struct table_name name, struct relation *table,
                            const struct block *block, struct error *err);
