// The users of a server: those of users.xml, and those made in SQL, which the catalog keeps.
// Thread-safe.
#pragma once
#include "base/file.h"
#include "server/access/user.h"

struct access;
struct catalog;
struct catalog_batch;

// `users` is the root of users.xml.
MUST_CHECK int access_open(const struct xml *users, struct catalog *catalog, struct access **out,
                           struct error *err);
void access_close(struct access *access);

// `address` is numeric. With a NULL `password`, the cluster's secret has vouched for the user.
// `*xml` is the user's element in users.xml, or NULL.
MUST_CHECK int access_login(struct access *access, const char *name, const char *password,
                            const char *address, const struct xml **xml, struct error *err);
// Fails with ERR_ACCESS_DENIED, naming the grant that is missing.
MUST_CHECK int access_check(struct access *access, const char *name, uint32_t privileges,
                            struct table_name on, bool with_grant_option, struct error *err);
bool access_touches(struct access *access, const char *name, struct table_name on);
// Appends the names of the users from users.xml, or of the others.
void access_list(struct access *access, bool from_xml, struct arena *arena, struct name_list *out);

// The settings profile of a user made in SQL, or NULL.
const char *access_user_profile(struct access *access, const char *user, struct arena *arena);
// A profile made in SQL, as a SET statement, or "" if it has no settings; NULL if there is none.
const char *access_profile(struct access *access, const char *name, struct arena *arena);
// Runs CREATE or DROP for a user or profile, GRANT or REVOKE, and commits it durably together with
// `with`, which may be NULL.
MUST_CHECK int access_change(struct access *access, const struct statement *statement,
                             struct catalog_batch *with, struct error *err);
