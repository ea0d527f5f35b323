// The rights that the statements about users and their rights need.
#include "server/access/authority.h"
#include "server/context/authorize.h"
#include "sql/print.h"

static void name_user(const struct query *query, const char **name) {
    if (text_equal(*name, CURRENT_USER)) *name = query->user;
}

static void name_users(const struct query *query, struct role_set *set) {
    EACH (name, &set->names) name_user(query, name);
}

static void qualify_scope(const struct query *query, struct table_name *on) {
    if (on->table && !on->database) on->database = query->database;
}

static int authorize_roles(struct query *query, const struct role_set *roles, struct error *err) {
    if (query_holds(query, PRIVILEGE_ROLE_ADMIN, EVERYTHING, NULL)) return 0;
    if (roles->all) return query_authorize(query, PRIVILEGE_ROLE_ADMIN, EVERYTHING, err);
    EACH (name, &roles->names)
        if (!authority_administers(query->authority, *name))
            return FAIL(err, ERR_ACCESS_DENIED,
                        "%s: Not enough privileges. To execute this query, it's necessary to have "
                        "the role %s WITH ADMIN OPTION, or the grant ROLE ADMIN ON *.*",
                        query->user, *name);
    return 0;
}

// Anyone may see their own definition, and those of their roles.
static bool is_own(const struct query *query, enum entity_kind kind, const char *name) {
    EACH (enabled, &query->authority->roles)
        if (kind == ENTITY_ROLE && text_equal(enabled->role->key, name)) return true;
    return kind == ENTITY_USER && text_equal(query->user, name);
}

int authorize_entity(struct query *query, struct statement *statement, struct error *err) {
    enum { CREATE, ALTER, DROP, SHOW };
    static const enum privilege privileges[][4] = {
        {PRIVILEGE_CREATE_USER, PRIVILEGE_ALTER_USER, PRIVILEGE_DROP_USER, PRIVILEGE_SHOW_USERS},
        {PRIVILEGE_CREATE_ROLE, PRIVILEGE_ALTER_ROLE, PRIVILEGE_DROP_ROLE, PRIVILEGE_SHOW_ROLES},
        {PRIVILEGE_CREATE_SETTINGS_PROFILE, PRIVILEGE_ALTER_SETTINGS_PROFILE,
         PRIVILEGE_DROP_SETTINGS_PROFILE, PRIVILEGE_SHOW_SETTINGS_PROFILES},
        {PRIVILEGE_CREATE_ROW_POLICY, PRIVILEGE_ALTER_ROW_POLICY, PRIVILEGE_DROP_ROW_POLICY,
         PRIVILEGE_SHOW_ROW_POLICIES},
    };
    struct entity_statement *entity = &statement->entity;
    int verb = statement->kind == STATEMENT_SHOW_CREATE_ENTITY
                   ? SHOW
                   : (int)statement->kind - STATEMENT_CREATE_ENTITY;
    name_users(query, &entity->clauses.to);
    name_users(query, &entity->clauses.grantees);
    EACH (name, &entity->names) {
        name_user(query, &name->name);
        qualify_scope(query, &name->on);
        struct table_name on = name->on.table ? name->on : EVERYTHING;
        if (verb == SHOW && is_own(query, entity->kind, name->name)) continue;
        TRY(query_authorize(query, privileges[entity->kind][verb], on, err));
        if (entity->or_replace)
            TRY(query_authorize(query, privileges[entity->kind][DROP], on, err));
    }
    // A new user is granted the roles that are to be their default.
    const struct role_set *defaults = &entity->clauses.default_roles;
    return verb == CREATE && !defaults->all ? authorize_roles(query, defaults, err) : 0;
}

static int check_grant_option(const struct query *query, const struct rule *rule,
                              struct error *err) {
    privilege_set missing =
        rule->privileges & ~authority_on_all(query->authority, rule->scope, true);
    if (!missing) return 0;
    const struct grant_scope *scope = &rule->scope;
    AUTO(buffer) on = {0};
    print_grant_scope(&on, (struct table_name){scope->names[0], scope->names[1]});
    return FAIL(err, ERR_ACCESS_DENIED,
                "%s: Not enough privileges. To execute this query, it's necessary to have the "
                "grant %s ON %s WITH GRANT OPTION",
                query->user, privilege_info(privileges_take(&missing, scope->level))->name,
                buffer_text(&on));
}

static int check_grantees(const struct query *query, const struct role_set *to, struct error *err) {
    const struct role_set *allowed = &query->authority->user->clauses.grantees;
    bool is_allowed = !to->all;
    EACH (name, &to->names) is_allowed &= word_list_has(&allowed->names, *name) != allowed->all;
    if (is_allowed || !allowed->is_given) return 0;
    return FAIL(err, ERR_ACCESS_DENIED, "%s: The user's GRANTEES do not have all who are named",
                query->user);
}

int authorize_grant(struct query *query, struct statement *statement, struct error *err) {
    struct grant *grant = &statement->grant;
    struct rule_list rules = {0};
    name_users(query, &grant->to);
    EACH (privilege, &grant->privileges) qualify_scope(query, &privilege->on);
    TRY(rules_of_grant(grant, false, &query->arena, &rules, err));
    if (query->trusted || statement->kind == STATEMENT_CHECK_GRANT) return 0;
    // Replacing takes away whatever they had.
    if (grant->replaces && !grant->roles.is_given)
        ARENA_PUSH(&query->arena, &rules,
                   {grant_scope_of(EVERYTHING, NULL), privilege_members(PRIVILEGE_ALL)});
    if (grant->replaces && grant->roles.is_given)
        TRY(query_authorize(query, PRIVILEGE_ROLE_ADMIN, EVERYTHING, err));
    EACH (rule, &rules) TRY(check_grant_option(query, rule, err));
    TRY(authorize_roles(query, &grant->roles, err));
    return check_grantees(query, &grant->to, err);
}

int authorize_show_grants(struct query *query, struct show_grants *show, struct error *err) {
    name_users(query, &show->whose);
    if (show->whose.all) return query_authorize(query, PRIVILEGE_SHOW_ACCESS, EVERYTHING, err);
    EACH (name, &show->whose.names) {
        bool is_role = entities_find(query->authority->entities, ENTITY_ROLE, *name);
        if (!is_own(query, is_role ? ENTITY_ROLE : ENTITY_USER, *name))
            TRY(query_authorize(query, is_role ? PRIVILEGE_SHOW_ROLES : PRIVILEGE_SHOW_USERS,
                                EVERYTHING, err));
    }
    return 0;
}
