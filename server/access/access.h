// The entities of the server: those of users.xml, and those made in SQL, which the catalog keeps.
// Thread-safe.
#pragma once
#include "server/access/entities.h"
#include "server/config/xml.h"

struct catalog;
struct catalog_batch;

// Has the last word on entities before they take effect.
typedef int entities_check_fn(const struct entities *entities, const struct entity **culprit,
                              struct error *err);

// At the start, and again whenever users.xml has changed. After a failure nothing has.
MUST_CHECK int access_load(const struct xml *users, struct catalog *catalog,
                           entities_check_fn *check, struct error *err);
void access_close(void);
// A reference to them as they are now; NULL outside a server.
struct entities *access_entities(void);
// Runs CREATE, ALTER or DROP of entities, GRANT or REVOKE, and commits it durably together with
// `with`, which may be NULL. The statement has hashes for passwords, and no CURRENT_USER.
MUST_CHECK int access_change(const struct statement *statement, struct catalog_batch *with,
                             struct error *err);
