// Keeps a mirror's columns in step with its source's. PostgreSQL replicates no DDL, so this
// compares its catalog with what the mirror knows. A change that cannot be followed is an error
// that lasts. The feed's thread only.
#pragma once
#include "server/postgres/mirror.h"
#include "server/postgres/pgoutput.h"

// Before a snapshot: makes the mirror fit the source, and publishes that.
MUST_CHECK int structure_prepare(struct mirror *mirror, struct pg *pg, struct error *err);
// Whether the source, as a snapshot sees it, is still what the mirror knows.
bool structure_is_known(const struct mirror *mirror, const struct source_table *source);

// While it streams: follows added columns. If DDL has changed the rows, it leaves the mirror in
// need of a snapshot.
MUST_CHECK int structure_review(struct mirror *mirror, struct pg *pg, struct error *err);

// What comes with a change.
struct arrival {
    uint32_t xid;
    const struct tuple *row; // the new one
    // These are NULL unless they have been announced since the last change.
    const struct wire_table *table, *partition;
};
// Reviews the source if the change has something new, and checks that it can be applied.
MUST_CHECK int structure_admit(struct mirror *mirror, struct pg *pg, const struct arrival *arrival,
                               struct error *err);
