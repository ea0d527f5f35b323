// What a user or a role may do: a tree whose root stands for *.*, with databases, tables and
// columns below it. Whatever has no node has its parent's privileges. It lives in an arena.
#pragma once
#include "base/error.h"
#include "server/access/privilege.h"
#include "sql/access.h"

// A zeroed root allows nothing.
struct rights {
    const char *name;
    privilege_set held, grantable;  // the latter are also held
    VECTOR(struct rights) children; // by name
};

// A database, one of its tables and one of its columns, or fewer of them.
struct grant_scope {
    const char *names[LEVEL_COLUMN];
    enum grant_level level; // how many there are
};

// "*" in `on`, which has its database, and a NULL `column` stand for all.
struct grant_scope grant_scope_of(struct table_name on, const char *column);

// One step of GRANT or REVOKE.
struct rule {
    struct grant_scope scope;
    privilege_set privileges;
    bool revokes;
    bool with_option; // a REVOKE then takes only the grant option
};

struct rule_list {
    struct rule *items;
    size_t count, capacity;
};

// The rules of a statement whose scopes have their databases. They borrow its names.
MUST_CHECK int rules_of_grant(const struct grant *grant, bool revokes, struct arena *arena,
                              struct rule_list *out, struct error *err);
// It borrows the rule's names.
void rights_apply(struct rights *rights, const struct rule *rule, struct arena *arena);
// Adds what `other` allows, and borrows its names.
void rights_add(struct rights *rights, const struct rights *other, struct arena *arena);
// The fewest rules that build it from nothing.
struct rule_list rights_rules(const struct rights *rights, struct arena *arena);

// The privileges that are held on all of the scope, and those that are on any of it.
privilege_set rights_on_all(const struct rights *rights, struct grant_scope scope, bool to_grant);
privilege_set rights_on_any(const struct rights *rights, struct grant_scope scope);
