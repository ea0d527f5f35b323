// One user: how to recognise them, and what they may do.
#pragma once
#include "server/access/rights.h"
#include "server/config/xml.h"

enum digest_kind { DIGEST_SHA256, DIGEST_DOUBLE_SHA1 };

struct digest_text {
    char text[65]; // lower-case hexadecimal
};

struct user {
    char *name;
    enum digest_kind digest_kind;
    struct digest_text digest; // of the password followed by the salt
    char *salt;
    char *profile; // of a user made in SQL; or ""
    struct rights rights;
    const struct xml *xml; // its element in users.xml; NULL for a user made in SQL
};

struct digest_text password_digest(enum digest_kind kind, const char *password, const char *salt);

MUST_CHECK int user_from_xml(const struct xml *node, struct user **out, struct error *err);
MUST_CHECK int user_from_statement(const struct create_user *create, struct user **out,
                                   struct error *err);
void user_encode(const struct user *user, struct buffer *out);
MUST_CHECK int user_decode(const char *name, struct slice bytes, struct user **out,
                           struct error *err);
void user_destroy(struct user *user); // accepts NULL
DEFINE_CLEANUP(user, user_destroy)

bool user_has_password(const struct user *user, const char *password);
// Whether <networks>, which may be NULL for any, admits the numeric `address`. It may ask DNS.
bool networks_admit(const struct xml *networks, const char *address);
