#include "server/access/authority.h"

#include "sql/print.h"

static bool set_has(const struct role_set *set, const char *name) {
    return word_list_has(&set->names, name) != set->all;
}

static void enable(struct authority *authority, const struct role_grant *grant, bool is_current,
                   bool is_default, struct arena *arena) {
    const struct entity *role = entities_find(authority->entities, ENTITY_ROLE, grant->name);
    EACH (enabled, &authority->roles) {
        if (enabled->role != role) continue;
        enabled->with_admin_option |= grant->with_admin_option;
        return;
    }
    if (role)
        ARENA_PUSH(arena, &authority->roles,
                   {role, is_current, is_default, grant->with_admin_option});
}

struct authority *authority_create(const struct entities *entities, const struct entity *user,
                                   struct role_set roles, struct arena *arena) {
    struct authority *authority = ARENA_NEW(arena, authority);
    *authority = (struct authority){entities, user};
    if (!user) return authority;
    EACH (grant, &user->roles) {
        const struct role_set *defaults = &user->clauses.default_roles;
        bool is_default = !defaults->is_given || set_has(defaults, grant->name);
        if (roles.is_given ? set_has(&roles, grant->name) : is_default)
            enable(authority, grant, true, is_default, arena);
    }
    if (!authority->roles.count) return authority->rights = user->rights, authority;
    rights_add(&authority->rights, &user->rights, arena);
    for (size_t i = 0; i < authority->roles.count; i++) {
        const struct entity *role = authority->roles.items[i].role;
        rights_add(&authority->rights, &role->rights, arena);
        EACH (grant, &role->roles) enable(authority, grant, false, false, arena);
    }
    return authority;
}

privilege_set authority_on_all(const struct authority *authority, struct grant_scope scope,
                               bool to_grant) {
    static const enum privilege implications[][2] = {
        {PRIVILEGE_CREATE_TABLE, PRIVILEGE_CREATE_VIEW},
        {PRIVILEGE_DROP_TABLE, PRIVILEGE_DROP_VIEW},
        {PRIVILEGE_ALTER_TABLE, PRIVILEGE_ALTER_VIEW},
    };
    privilege_set held = rights_on_all(&authority->rights, scope, to_grant);
    for (size_t i = 0; i < COUNT_OF(implications); i++)
        if (!(privilege_members(implications[i][0]) & ~held))
            held |= privilege_members(implications[i][1]);
    if (to_grant) return held;
    if (held & privileges_at(LEVEL_COLUMN)) held |= privilege_members(PRIVILEGE_SHOW_COLUMNS);
    privilege_set any = rights_on_any(&authority->rights, scope);
    if (any && scope.level == LEVEL_TABLE) held |= privilege_members(PRIVILEGE_SHOW_TABLES);
    if (any && scope.level == LEVEL_DATABASE) held |= privilege_members(PRIVILEGE_SHOW_DATABASES);
    if (any & privilege_members(PRIVILEGE_CREATE_TABLE) && scope.level == LEVEL_GLOBAL)
        held |= privilege_members(PRIVILEGE_CREATE_TEMPORARY_TABLE);
    return held;
}

bool authority_is_among(const struct authority *authority, const struct role_set *set) {
    bool is_named = authority->user && word_list_has(&set->names, authority->user->key);
    EACH (enabled, &authority->roles) is_named |= word_list_has(&set->names, enabled->role->key);
    return is_named != set->all;
}

bool authority_administers(const struct authority *authority, const char *role) {
    const struct role_grant *own = authority->user ? entity_find_role(authority->user, role) : NULL;
    EACH (enabled, &authority->roles)
        if (enabled->with_admin_option && text_equal(enabled->role->key, role)) return true;
    return own && own->with_admin_option;
}

static bool covers(const struct entity *policy, struct table_name table) {
    struct table_name on = policy->name.on;
    return policy->clauses.condition && text_equal(on.database, table.database) &&
           (text_equal(on.table, "*") || text_equal(on.table, table.table));
}

// A row must satisfy one of the permissive policies, and all the restrictive ones.
const char *authority_row_filter(const struct authority *authority, struct table_name table,
                                 bool hides_by_default, struct arena *arena) {
    AUTO(buffer) permitted = {0}, required = {0};
    bool has_policies = false;
    EACH (each, &authority->entities->of[ENTITY_POLICY]) {
        const struct entity_clauses *policy = &(*each)->clauses;
        if (!covers(*each, table)) continue;
        has_policies = true;
        if (!authority_is_among(authority, &policy->to)) continue;
        struct buffer *out = policy->policy_kind == POLICY_RESTRICTIVE ? &required : &permitted;
        buffer_puts(out, out == &required ? " AND (" : out->size ? " OR (" : "(");
        print_expr(out, policy->condition);
        buffer_put(out, ')');
    }
    if (!permitted.size && has_policies && hides_by_default) return "0";
    if (!permitted.size && !required.size) return NULL;
    return arena_printf(arena, "(%s)%s", permitted.size ? buffer_text(&permitted) : "1",
                        buffer_text(&required));
}
