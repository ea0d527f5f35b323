#include "server/access/rights.h"

struct grant_scope grant_scope_of(struct table_name on, const char *column) {
    return (struct grant_scope){{on.database, on.table, column},
                                text_equal(on.database, "*") ? LEVEL_GLOBAL
                                : text_equal(on.table, "*")  ? LEVEL_DATABASE
                                : column                     ? LEVEL_COLUMN
                                                             : LEVEL_TABLE};
}

static int add_rule(const char *name, struct rule rule, struct arena *arena, struct rule_list *out,
                    struct error *err) {
    static const char *const scopes[] = {"*.*", "a database", "a table", "a column"};
    enum privilege privilege = 0;
    if (text_equal(name, "NONE") || text_equal(name, "USAGE")) return 0;
    if (!privilege_find(name, &privilege))
        return FAIL_HINT(err, ERR_UNKNOWN_ACCESS_TYPE, "SHOW PRIVILEGES lists them.",
                         "The privilege %s is unknown or not implemented", name);
    rule.privileges = privilege_members(privilege) & privileges_at(rule.scope.level);
    if (!rule.privileges)
        return FAIL_HINT(err, ERR_INVALID_GRANT, "Name a wider scope, such as *.*.",
                         "%s cannot be granted on %s", name, scopes[rule.scope.level]);
    ARENA_PUSH(arena, out, rule);
    return 0;
}

int rules_of_grant(const struct grant *grant, bool revokes, struct arena *arena,
                   struct rule_list *out, struct error *err) {
    EACH (each, &grant->privileges) {
        if (!each->on.database)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The grant on %s needs a database", each->on.table);
        for (size_t i = 0; i < MAX(each->columns.count, (size_t)1); i++) {
            const char *column = each->columns.count ? each->columns.items[i] : NULL;
            struct rule rule = {grant_scope_of(each->on, column), 0, revokes, grant->with_option};
            if (column && rule.scope.level != LEVEL_COLUMN)
                return FAIL(err, ERR_INVALID_GRANT, "A grant on columns needs one table, not *");
            TRY(add_rule(each->name, rule, arena, out, err));
        }
    }
    return 0;
}

static size_t seek(const struct rights *node, const char *name) {
    return VECTOR_SEEK(&node->children, child, strcmp(child->name, name) < 0);
}

static struct rights *find_child(const struct rights *node, const char *name) {
    size_t at = seek(node, name);
    bool found = at < node->children.count && text_equal(node->children.items[at].name, name);
    return found ? &node->children.items[at] : NULL;
}

static struct rights *make_child(struct rights *node, const char *name, struct arena *arena) {
    struct rights *found = find_child(node, name), child = {name, node->held, node->grantable};
    if (found) return found;
    size_t at = seek(node, name);
    ARENA_PUSH(arena, &node->children, child);
    found = &node->children.items[at];
    memmove(found + 1, found, (node->children.count - 1 - at) * sizeof child);
    return *found = child, found;
}

static void apply_below(struct rights *node, const struct rule *rule) {
    if (!rule->revokes) node->held |= rule->privileges;
    if (!rule->revokes && rule->with_option) node->grantable |= rule->privileges;
    if (rule->revokes) node->grantable &= ~rule->privileges;
    if (rule->revokes && !rule->with_option) node->held &= ~rule->privileges;
    EACH (child, &node->children) apply_below(child, rule);
}

void rights_apply(struct rights *rights, const struct rule *rule, struct arena *arena) {
    for (size_t i = 0; i < rule->scope.level; i++)
        rights = make_child(rights, rule->scope.names[i], arena);
    apply_below(rights, rule);
}

void rights_add(struct rights *rights, const struct rights *other, struct arena *arena) {
    EACH (child, &other->children) make_child(rights, child->name, arena);
    EACH (child, &rights->children) {
        const struct rights *own = find_child(other, child->name);
        rights_add(child, own ? own : &(struct rights){NULL, other->held, other->grantable}, arena);
    }
    rights->held |= other->held;
    rights->grantable |= other->grantable;
}

// A node's rules say how it differs from its parent, and come before those of its children.
static void collect_rules(const struct rights *node, const struct rights *parent,
                          struct grant_scope scope, struct arena *arena, struct rule_list *out) {
    const struct rule rules[] = {
        {scope, parent->held & ~node->held, true, false},
        {scope, parent->grantable & ~node->grantable & node->held, true, true},
        {scope, node->held & ~parent->held & ~node->grantable, false, false},
        {scope, node->grantable & ~parent->grantable, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct rule rule = rules[i];
        rule.privileges &= privileges_at(scope.level);
        if (rule.privileges) ARENA_PUSH(arena, out, rule);
    }
    EACH (child, &node->children) {
        struct grant_scope inner = scope;
        inner.names[inner.level++] = child->name;
        collect_rules(child, node, inner, arena, out);
    }
}

struct rule_list rights_rules(const struct rights *rights, struct arena *arena) {
    struct rule_list rules = {0};
    collect_rules(rights, &(struct rights){0}, (struct grant_scope){0}, arena, &rules);
    return rules;
}

// The scope's node; without children if the scope has none of its own.
static struct rights node_of(const struct rights *rights, struct grant_scope scope) {
    for (size_t i = 0; i < scope.level; i++) {
        const struct rights *child = find_child(rights, scope.names[i]);
        if (!child) return (struct rights){NULL, rights->held, rights->grantable};
        rights = child;
    }
    return *rights;
}

privilege_set rights_on_all(const struct rights *rights, struct grant_scope scope, bool to_grant) {
    struct rights node = node_of(rights, scope);
    privilege_set set = to_grant ? node.grantable : node.held;
    EACH (child, &node.children) set &= rights_on_all(child, (struct grant_scope){0}, to_grant);
    return set;
}

privilege_set rights_on_any(const struct rights *rights, struct grant_scope scope) {
    struct rights node = node_of(rights, scope);
    privilege_set set = node.held;
    EACH (child, &node.children) set |= rights_on_any(child, (struct grant_scope){0});
    return set & privileges_at(scope.level);
}
