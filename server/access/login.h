// Recognising a user: by a password, and by where the connection comes from.
#pragma once
#include "server/access/entity.h"

// Replaces a password in the clear by its salted SHA-256, in `arena`, and checks a given hash.
MUST_CHECK int password_hash(struct password *password, struct arena *arena, struct error *err);
// Takes the same time wherever the passwords differ, and for a NULL `user`.
bool user_has_password(const struct entity *user, const char *password);

MUST_CHECK int host_rule_check(const struct host_rule *rule, struct error *err);
// Whether the user may connect from the numeric `address`. It may ask DNS.
bool user_admits_host(const struct entity *user, const char *address);
// Whether the user may connect from anywhere but this machine.
bool user_admits_strangers(const struct entity *user);

// The Unix time that VALID UNTIL names; INT64_MAX for 'infinity' or NULL.
MUST_CHECK int expiry_parse(const char *text, int64_t *out, struct error *err);
bool user_has_expired(const struct entity *user);
