// Keeps statements that change the same table or database from running at once, while those on
// others go ahead. Thread-safe.
#pragma once
#include "server/context/databases.h"

// A zeroed claim holds nothing.
struct claim {
    const struct table_name *names; // one without a table stands for its whole database
    size_t count;
};

// Waits until all the names are free, and takes them together. `names` outlives the claim.
MUST_CHECK int claim_take(struct claim *claim, struct query *query, const struct table_name *names,
                          size_t count, struct error *err);
void claim_cleanup(struct claim *claim);

// Fails for the database `system`, and for a name that is empty or too long.
MUST_CHECK int check_changeable(struct table_name name, struct error *err);
// Commits a statement's effect durably, with the progress of the DDL queue if that runs it.
MUST_CHECK int commit_statement(struct query *query, struct catalog_batch *batch,
                                struct error *err);
