// What one user may do, with some of their roles, as the entities stood at one moment. Immutable.
#pragma once
#include "server/access/entities.h"

struct enabled_role {
    const struct entity *role;
    bool is_current; // and not only a role's role
    bool is_default, with_admin_option;
};

struct authority {
    const struct entities *entities;
    const struct entity *user; // NULL for one who is gone, and may do nothing
    VECTOR(struct enabled_role) roles;
    struct rights rights; // of the user and the roles together
};

// It lives in `arena`, and borrows from `entities`. Unless `roles` is given, they are the user's
// default ones. `user` may also be a role.
struct authority *authority_create(const struct entities *entities, const struct entity *user,
                                   struct role_set roles, struct arena *arena);
// With what follows from other privileges: whoever may create a table may create a view.
privilege_set authority_on_all(const struct authority *authority, struct grant_scope scope,
                               bool to_grant);
// Whether the set has the user, or one of their roles.
bool authority_is_among(const struct authority *authority, const struct role_set *set);
bool authority_administers(const struct authority *authority, const char *role);

// What a row of the table must satisfy for the user to see it, as SQL in `arena`; NULL for nothing.
// With `hides_by_default`, a table that has policies shows no row to a user who has none of them.
const char *authority_row_filter(const struct authority *authority, struct table_name table,
                                 bool hides_by_default, struct arena *arena);
