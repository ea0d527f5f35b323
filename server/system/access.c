// The system tables of users, roles, profiles, row policies and grants. None has a password or a
// hash.
#include "server/access/authority.h"
#include "server/access/login.h"
#include "server/context/system_table.h"
#include "sql/print.h"
#include "sql/secrets.h"

#define FILL(name)                                                                                 \
    static int name(struct query *query, UNUSED const struct read_request *request,                \
                    struct rows *rows, UNUSED struct error *err)
#define EACH_ENTITY(entity, kind) EACH (entity, &query->authority->entities->of[kind])
#define IDENTITY "id UUID, storage String"
#define APPLY_TO "apply_to_all UInt8, apply_to_list Array(String), apply_to_except Array(String)"

static void add_identity(struct rows *rows, const struct entity *entity) {
    rows_uuid(rows, entity->id);
    rows_text(rows, entity->from_xml ? "users_xml" : "local_directory");
}

static void add_set(struct rows *rows, const struct role_set *set, bool all_unless_given) {
    bool all = set->is_given ? set->all : all_unless_given;
    rows_uint(rows, all);
    rows_texts(rows, set->names.items, all ? 0 : set->names.count);
    rows_texts(rows, set->names.items, all ? set->names.count : 0);
}

static void add_passwords(struct rows *rows, const struct entity *user, struct arena *arena) {
    struct word_list methods = {0}, parameters = {0};
    EACH (password, &user->clauses.passwords) {
        ARENA_PUSH(arena, &methods,
                   password->kind == PASSWORD_NONE          ? "no_password"
                   : password->kind == PASSWORD_DOUBLE_SHA1 ? "double_sha1_password"
                                                            : "sha256_password");
        ARENA_PUSH(arena, &parameters, "{}");
    }
    rows_texts(rows, methods.items, methods.count);
    rows_texts(rows, parameters.items, parameters.count);
    int64_t expiry = 0;
    struct error checked_when_set;
    (void)!expiry_parse(user->clauses.valid_until, &expiry, &checked_when_set);
    struct column *times = rows_cell(rows);
    for (size_t i = 0; i < methods.count; i++)
        column_push_uint(times->children[0], expiry > UINT32_MAX ? 0 : MAX(expiry, (int64_t)1));
    column_push_nested(times);
}

static void add_hosts(struct rows *rows, const struct entity *user, struct arena *arena) {
    struct word_list lists[HOST_KIND_COUNT] = {0};
    if (!user->clauses.has_hosts) ARENA_PUSH(arena, &lists[HOST_IP], "::/0");
    EACH (host, &user->clauses.hosts) {
        struct word_list *list = &lists[host->kind == HOST_LOCAL ? HOST_NAME : host->kind];
        ARENA_PUSH(arena, list, host->kind == HOST_LOCAL ? "localhost" : host->text);
    }
    for (size_t kind = HOST_IP; kind < HOST_KIND_COUNT; kind++)
        rows_texts(rows, lists[kind].items, lists[kind].count);
}

FILL(fill_users) {
    EACH_ENTITY(user, ENTITY_USER) {
        rows_text(rows, (*user)->key);
        add_identity(rows, *user);
        add_passwords(rows, *user, &query->arena);
        add_hosts(rows, *user, &query->arena);
        add_set(rows, &(*user)->clauses.default_roles, true);
        add_set(rows, &(*user)->clauses.grantees, true);
        rows_text(rows, (*user)->clauses.default_database);
    }
    return 0;
}

REGISTER(system_table, users) = {
    "users",
    "name String, " IDENTITY ", auth_type Array(String), auth_params Array(String), "
    "valid_until Array(DateTime), host_ip Array(String), host_names Array(String), "
    "host_names_regexp Array(String), host_names_like Array(String), default_roles_all UInt8, "
    "default_roles_list Array(String), default_roles_except Array(String), grantees_any UInt8, "
    "grantees_list Array(String), grantees_except Array(String), default_database String",
    fill_users, .shown_by = PRIVILEGE_SHOW_USERS};

FILL(fill_roles) {
    EACH_ENTITY(role, ENTITY_ROLE) {
        rows_text(rows, (*role)->key);
        add_identity(rows, *role);
    }
    return 0;
}

REGISTER(system_table, roles) = {"roles", "name String, " IDENTITY, fill_roles,
                                 .shown_by = PRIVILEGE_SHOW_ROLES};

static void add_owner(struct rows *rows, const struct entity *entity) {
    rows_text(rows, entity->kind == ENTITY_USER ? entity->key : NULL);
    rows_text(rows, entity->kind == ENTITY_ROLE ? entity->key : NULL);
}

static void add_rule(struct rows *rows, const struct entity *entity, const struct rule *rule) {
    for (privilege_set rest = rule->privileges; rest;) {
        add_owner(rows, entity);
        rows_text(rows, privilege_info(privileges_take(&rest, rule->scope.level))->name);
        rows_default(rows);
        for (size_t i = 0; i < LEVEL_COLUMN; i++)
            rows_text(rows, i < rule->scope.level ? rule->scope.names[i] : NULL);
        rows_uint(rows, rule->revokes);
        rows_uint(rows, rule->with_option);
    }
}

FILL(fill_grants) {
    for (size_t kind = ENTITY_USER; kind <= ENTITY_ROLE; kind++) {
        EACH_ENTITY(entity, kind) {
            struct rule_list rules = rights_rules(&(*entity)->rights, &query->arena);
            EACH (rule, &rules) add_rule(rows, *entity, rule);
        }
    }
    return 0;
}

REGISTER(system_table,
         grants) = {"grants",
                    "user_name Nullable(String), role_name Nullable(String), access_type String, "
                    "access_object String, database Nullable(String), table Nullable(String), "
                    "column Nullable(String), is_partial_revoke UInt8, grant_option UInt8",
                    fill_grants, .hides_rows = true, .shown_by = PRIVILEGE_SHOW_ACCESS};

static void add_role_grants(struct rows *rows, const struct entities *entities,
                            const struct entity *entity) {
    const struct role_set *defaults = &entity->clauses.default_roles;
    EACH (grant, &entity->roles) {
        const struct entity *role = entities_find(entities, ENTITY_ROLE, grant->name);
        add_owner(rows, entity);
        rows_text(rows, grant->name);
        rows_uuid(rows, role ? role->id : (struct uuid){0});
        rows_uint(rows, !defaults->is_given ||
                            word_list_has(&defaults->names, grant->name) != defaults->all);
        rows_uint(rows, grant->with_admin_option);
    }
}

FILL(fill_role_grants) {
    for (size_t kind = ENTITY_USER; kind <= ENTITY_ROLE; kind++)
        EACH_ENTITY(entity, kind) add_role_grants(rows, query->authority->entities, *entity);
    return 0;
}

REGISTER(system_table, role_grants) = {
    "role_grants",
    "user_name Nullable(String), role_name Nullable(String), granted_role_name String, "
    "granted_role_id UUID, granted_role_is_default UInt8, with_admin_option UInt8",
    fill_role_grants, .shown_by = PRIVILEGE_SHOW_ACCESS};

static void add_enabled(const struct query *query, bool only_current, struct rows *rows) {
    EACH (enabled, &query->authority->roles) {
        if (only_current && !enabled->is_current) continue;
        rows_text(rows, enabled->role->key);
        rows_uint(rows, enabled->with_admin_option);
        if (!only_current) rows_uint(rows, enabled->is_current);
        rows_uint(rows, enabled->is_default);
    }
}

FILL(fill_current_roles) { return add_enabled(query, true, rows), 0; }
FILL(fill_enabled_roles) { return add_enabled(query, false, rows), 0; }

REGISTER(system_table, current_roles) = {
    "current_roles", "role_name String, with_admin_option UInt8, is_default UInt8",
    fill_current_roles, .open_to_all = true};
REGISTER(system_table, enabled_roles) = {
    "enabled_roles",
    "role_name String, with_admin_option UInt8, is_current UInt8, is_default UInt8",
    fill_enabled_roles, .open_to_all = true};

FILL(fill_policies) {
    EACH_ENTITY(each, ENTITY_POLICY) {
        const struct entity *policy = *each;
        AUTO(buffer) condition = {0}, shown = {0};
        if (policy->clauses.condition) print_expr(&condition, policy->clauses.condition);
        hide_secrets(buffer_slice(&condition), &shown);
        rows_text(rows, policy->key);
        rows_text(rows, policy->name.name);
        rows_text(rows, policy->name.on.database);
        rows_text(rows, text_equal(policy->name.on.table, "*") ? "" : policy->name.on.table);
        add_identity(rows, policy);
        rows_text(rows, shown.size ? buffer_text(&shown) : NULL);
        rows_uint(rows, policy->clauses.policy_kind == POLICY_RESTRICTIVE);
        add_set(rows, &policy->clauses.to, false);
    }
    return 0;
}

REGISTER(system_table, row_policies) = {
    "row_policies",
    "name String, short_name String, database String, table String, " IDENTITY
    ", select_filter Nullable(String), is_restrictive UInt8, " APPLY_TO,
    fill_policies, .hides_rows = true, .shown_by = PRIVILEGE_SHOW_ROW_POLICIES};

FILL(fill_profiles) {
    EACH_ENTITY(profile, ENTITY_PROFILE) {
        rows_text(rows, (*profile)->key);
        add_identity(rows, *profile);
        rows_uint(rows, (*profile)->clauses.settings.count);
        add_set(rows, &(*profile)->clauses.to, false);
    }
    return 0;
}

REGISTER(system_table, settings_profiles) = {
    "settings_profiles", "name String, " IDENTITY ", num_elements UInt64, " APPLY_TO, fill_profiles,
    .shown_by = PRIVILEGE_SHOW_SETTINGS_PROFILES};

static void add_elements(struct rows *rows, const struct entity *entity, struct arena *arena) {
    EACH (element, &entity->clauses.settings) {
        rows_text(rows, entity->kind == ENTITY_PROFILE ? entity->key : NULL);
        add_owner(rows, entity);
        rows_uint(rows, element - entity->clauses.settings.items);
        rows_text(rows, element->setting);
        const struct ast *values[] = {element->value, element->min, element->max};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            rows_text(rows,
                      values[i] ? arena_text(arena, ast_setting_text(arena, values[i])) : NULL);
        rows_text(rows, element->writability ? writability_name(element->writability) : NULL);
        rows_text(rows, element->profile);
    }
}

FILL(fill_elements) {
    for (size_t kind = 0; kind <= ENTITY_PROFILE; kind++)
        EACH_ENTITY(entity, kind) add_elements(rows, *entity, &query->arena);
    return 0;
}

REGISTER(system_table, settings_profile_elements) = {
    "settings_profile_elements",
    "profile_name Nullable(String), user_name Nullable(String), role_name Nullable(String), "
    "index UInt64, setting_name Nullable(String), value Nullable(String), min Nullable(String), "
    "max Nullable(String), writability Nullable(String), inherit_profile Nullable(String)",
    fill_elements, .shown_by = PRIVILEGE_SHOW_SETTINGS_PROFILES};
