// The syntax of the statements about users, roles, settings profiles and row policies, which are
// together called entities. It lives in an arena.
#pragma once
#include "sql/ast.h"

enum entity_kind { ENTITY_USER, ENTITY_ROLE, ENTITY_PROFILE, ENTITY_POLICY, ENTITY_KIND_COUNT };

// CURRENT_USER, where a user's name may stand.
#define CURRENT_USER ""

struct word_list {
    const char **items;
    size_t count, capacity;
};

// `a, b`, NONE, ALL or `ALL EXCEPT a, b`.
struct role_set {
    bool is_given, all;
    struct word_list names; // with `all`, the exceptions
};

struct entity_name {
    const char *name;
    struct table_name on; // of a row policy; its table may be "*"
};

enum password_kind {
    PASSWORD_NONE,
    PASSWORD_PLAIN,       // BY 'text', under any of the methods that end in _password
    PASSWORD_SHA256,      // WITH sha256_hash BY 'hex' [SALT 'text']
    PASSWORD_DOUBLE_SHA1, // WITH double_sha1_hash BY 'hex'
};

struct password {
    enum password_kind kind;
    const char *text, *salt;
};

enum host_kind {
    HOST_ANY,
    HOST_LOCAL,
    HOST_IP,
    HOST_NAME,
    HOST_REGEXP,
    HOST_LIKE,
    HOST_KIND_COUNT
};

struct host_rule {
    enum host_kind kind;
    const char *text; // "" for ANY and LOCAL
};

struct host_list {
    struct host_rule *items;
    size_t count, capacity;
};

enum writability { WRITABILITY_UNSET, WRITABLE, CONSTANT, CHANGEABLE_IN_READONLY };

// PROFILE 'name', or `setting [= value] [MIN value] [MAX value] [writability]`.
struct profile_element {
    const char *profile, *setting; // one of the two
    struct ast *value, *min, *max; // literals
    enum writability writability;
};

struct profile_elements {
    struct profile_element *items;
    size_t count, capacity;
};

enum policy_kind { POLICY_UNSET, POLICY_PERMISSIVE, POLICY_RESTRICTIVE };

// What CREATE says of an entity, or what ALTER changes.
struct entity_clauses {
    VECTOR(struct password) passwords; // any of them opens the door
    const char *valid_until;
    bool has_hosts;
    struct host_list hosts;
    struct role_set default_roles, grantees;
    const char *default_database; // "" for NONE
    bool has_settings;
    struct profile_elements settings;
    struct ast *condition; // of a row policy
    enum policy_kind policy_kind;
    struct role_set to; // whom a profile or a row policy applies to
};

// CREATE, ALTER, DROP and SHOW CREATE.
struct entity_statement {
    enum entity_kind kind;
    VECTOR(struct entity_name) names;
    bool or_replace;
    struct entity_clauses clauses;

    // Only in ALTER.
    const char *new_name;
    bool adds_passwords;
    struct host_list added_hosts, dropped_hosts;
    struct profile_elements added_settings, dropped_settings;
};

struct granted_privilege {
    const char *name; // upper case: "SELECT", "CREATE TABLE", "ALL"
    struct word_list columns;
    struct table_name on; // "*" stands for any
};

// GRANT, REVOKE and CHECK GRANT.
struct grant {
    VECTOR(struct granted_privilege) privileges;
    struct role_set roles; // in place of privileges
    struct role_set to;
    bool with_option; // WITH GRANT OPTION or ADMIN OPTION; in REVOKE, only that is taken away
    bool replaces;    // WITH REPLACE OPTION
};

// SHOW GRANTS [FOR ...] [FINAL]; or SHOW ACCESS, which has the definitions too.
struct show_grants {
    struct role_set whose;
    bool is_final, with_definitions;
};

const char *entity_kind_name(enum entity_kind kind); // "SETTINGS PROFILE"
const char *host_kind_name(enum host_kind kind);     // "IP"
const char *writability_name(enum writability writability);
bool word_list_has(const struct word_list *list, const char *word);
