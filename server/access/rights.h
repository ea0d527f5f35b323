// What a user may do: GRANTs and REVOKEs in order, of which the last that applies decides.
#pragma once
#include "base/buffer.h"
#include "base/vector.h"
#include "sql/statement.h"

// Stored in the catalog: a bit never changes its meaning.
enum privilege {
    PRIVILEGE_SELECT = 1 << 0,
    PRIVILEGE_INSERT = 1 << 1,
    PRIVILEGE_ALTER = 1 << 2,
    PRIVILEGE_CREATE_DATABASE = 1 << 3,
    PRIVILEGE_CREATE_TABLE = 1 << 4,
    PRIVILEGE_DROP_DATABASE = 1 << 5,
    PRIVILEGE_DROP_TABLE = 1 << 6,
    PRIVILEGE_TRUNCATE = 1 << 7,
    PRIVILEGE_OPTIMIZE = 1 << 8,
    PRIVILEGE_SHOW = 1 << 9,
    PRIVILEGE_SYSTEM = 1 << 10,
    PRIVILEGE_CREATE_USER = 1 << 11,
    PRIVILEGE_DROP_USER = 1 << 12,
    PRIVILEGE_REMOTE = 1 << 13,
    PRIVILEGE_CLUSTER = 1 << 14,
    PRIVILEGE_ALL = INT32_MAX, // with those that are yet to come
};

struct rule {
    char *database, *table; // "*" for any
    uint32_t privileges;
    bool allows;
    bool with_grant_option;
};

// A zeroed list allows nothing.
struct rights {
    struct rule *items;
    size_t count, capacity;
};

void rights_cleanup(struct rights *rights);
// Copies the rule's names.
void rights_add(struct rights *rights, struct rule rule);
// The rule that a GRANT or REVOKE with a database makes. It borrows the statement's names.
MUST_CHECK int rule_of_statement(const struct statement *statement, struct rule *out,
                                 struct error *err);
// The privileges held on all of `on`, whose names may be "*".
uint32_t rights_held(const struct rights *rights, struct table_name on, bool with_grant_option);
// Whether any is held on any of `on`.
bool rights_touch(const struct rights *rights, struct table_name on);
const char *privilege_name(uint32_t privileges); // of the first of them

void rights_encode(const struct rights *rights, struct buffer *out);
void rights_decode(struct cursor *in, struct rights *out);
