// CREATE, ALTER, DROP and SHOW CREATE of users, roles, settings profiles and row policies.
#include "sql/grammar.h"

static const char *read_entity_name(struct parser *p) {
    if (p->token.kind == TOKEN_STRING && p->token.text.size == 2) parser_fail(p, "a name");
    const char *name = read_name_or_string(p, "a name");
    if (parser_sees(p, "@"))
        parser_reject(p, ERR_NOT_IMPLEMENTED, "user@host is not implemented; use HOST");
    return name;
}

static const char *read_grantee(struct parser *p) {
    bool is_current = parser_take(p, "CURRENT_USER ( )") || parser_take(p, "CURRENT_USER") ||
                      parser_take(p, "currentUser ( )");
    return is_current ? CURRENT_USER : read_entity_name(p);
}

struct role_set read_role_set(struct parser *p) {
    struct role_set set = {.is_given = true};
    if (parser_take(p, "NONE")) return set;
    set.all = parser_take(p, "ALL") || parser_take(p, "ANY");
    if (set.all && !parser_take(p, "EXCEPT")) return set;
    do ARENA_PUSH(p->arena, &set.names, read_grantee(p));
    while (parser_take(p, ","));
    return set;
}

static struct password read_password(struct parser *p, bool names_method) {
    static const struct {
        const char *method;
        enum password_kind kind;
    } methods[] = {
        {"no_password", PASSWORD_NONE},      {"plaintext_password", PASSWORD_PLAIN},
        {"sha256_password", PASSWORD_PLAIN}, {"double_sha1_password", PASSWORD_PLAIN},
        {"sha256_hash", PASSWORD_SHA256},    {"double_sha1_hash", PASSWORD_DOUBLE_SHA1},
    };
    struct password password = {PASSWORD_PLAIN};
    parser_refuse(p, "IDENTIFIED WITH",
                  "bcrypt_password|bcrypt_hash|scram_sha256_password|scram_sha256_hash|ldap|"
                  "kerberos|ssl_certificate|ssh_key|http|jwt");
    for (size_t i = 0; names_method && i < COUNT_OF(methods); i++)
        if (parser_take(p, methods[i].method)) password.kind = methods[i].kind;
    if (password.kind == PASSWORD_NONE) return password;
    parser_expect(p, "BY");
    password.text = read_string(p, "a quoted password");
    if (password.kind == PASSWORD_SHA256 && parser_take(p, "SALT"))
        password.salt = read_string(p, "a quoted salt");
    return password;
}

static void read_passwords(struct parser *p, struct entity_clauses *out) {
    bool names_methods = parser_take(p, "WITH");
    do ARENA_PUSH(p->arena, &out->passwords, read_password(p, names_methods));
    while (parser_take(p, ","));
}

// A quoted text by itself is of the kind before it: IP 'a', 'b'.
static void read_hosts(struct parser *p, struct host_list *out) {
    enum host_kind kind = HOST_KIND_COUNT;
    if (parser_take(p, "NONE")) return;
    do {
        if (p->token.kind != TOKEN_STRING || kind <= HOST_LOCAL) kind = 0;
        while (p->token.kind != TOKEN_STRING && kind < HOST_KIND_COUNT &&
               !parser_take(p, host_kind_name(kind)))
            kind++;
        if (kind == HOST_KIND_COUNT) return parser_fail(p, "ANY, LOCAL, IP, NAME, REGEXP or LIKE");
        ARENA_PUSH(p->arena, out, {kind, kind > HOST_LOCAL ? read_string(p, "a quoted host") : ""});
    } while (parser_take(p, ","));
}

static enum writability take_writability(struct parser *p) {
    if (parser_take(p, "READONLY")) return CONSTANT;
    for (enum writability each = WRITABLE; each <= CHANGEABLE_IN_READONLY; each++)
        if (parser_take(p, writability_name(each))) return each;
    return WRITABILITY_UNSET;
}

static struct profile_element read_element(struct parser *p, bool is_profile) {
    struct profile_element element = {0};
    if (is_profile || parser_take(p, "PROFILE") || parser_take(p, "INHERIT PROFILE") ||
        parser_take(p, "INHERIT")) {
        parser_take(p, "=");
        return (struct profile_element){.profile = read_entity_name(p)};
    }
    element.setting = read_name(p, "a setting's name");
    if (parser_take(p, "=")) element.value = read_setting_value(p);
    for (enum writability writability;;) {
        struct ast **bound = parser_take(p, "MIN")   ? &element.min
                             : parser_take(p, "MAX") ? &element.max
                                                     : NULL;
        if (bound) {
            parser_take(p, "=");
            *bound = read_setting_value(p);
        } else if ((writability = take_writability(p))) {
            element.writability = writability;
        } else {
            return element;
        }
    }
}

static void read_elements(struct parser *p, bool are_profiles, struct profile_elements *out) {
    if (parser_take(p, "NONE")) return;
    do ARENA_PUSH(p->arena, out, read_element(p, are_profiles));
    while (!parser_sees(p, ", ADD") && !parser_sees(p, ", MODIFY") && !parser_sees(p, ", DROP") &&
           parser_take(p, ","));
}

// SETTINGS, SETTING, PROFILES or PROFILE, and the list behind it.
static bool take_elements(struct parser *p, struct profile_elements *out) {
    bool are_profiles = parser_take(p, "PROFILES") || parser_take(p, "PROFILE");
    if (!are_profiles && !parser_take(p, "SETTINGS") && !parser_take(p, "SETTING")) return false;
    return read_elements(p, are_profiles, out), true;
}

static bool take_user_clause(struct parser *p, struct entity_clauses *out) {
    if (parser_take(p, "IDENTIFIED")) {
        read_passwords(p, out);
    } else if (parser_take(p, "NOT IDENTIFIED")) {
        ARENA_PUSH(p->arena, &out->passwords, {PASSWORD_NONE});
    } else if (parser_take(p, "VALID UNTIL")) {
        out->valid_until = read_string(p, "a quoted time");
    } else if (parser_take(p, "HOST")) {
        out->has_hosts = true;
        read_hosts(p, &out->hosts);
    } else if (parser_take(p, "DEFAULT ROLE")) {
        out->default_roles = read_role_set(p);
    } else if (parser_take(p, "DEFAULT DATABASE")) {
        out->default_database = parser_take(p, "NONE") ? "" : read_name_or_string(p, "a database");
    } else if (parser_take(p, "GRANTEES")) {
        out->grantees = read_role_set(p);
    } else {
        return false;
    }
    return true;
}

static bool take_policy_clause(struct parser *p, struct entity_clauses *out) {
    if (parser_take(p, "AS PERMISSIVE"))
        out->policy_kind = POLICY_PERMISSIVE;
    else if (parser_take(p, "AS RESTRICTIVE"))
        out->policy_kind = POLICY_RESTRICTIVE;
    else if (parser_take(p, "USING"))
        out->condition = read_expr(p);
    else
        return parser_take(p, "FOR SELECT") || parser_take(p, "FOR ALL");
    return true;
}

static bool take_clause(struct parser *p, enum entity_kind kind, struct entity_clauses *out) {
    if (kind >= ENTITY_PROFILE && parser_take(p, "TO")) return out->to = read_role_set(p), true;
    if (kind == ENTITY_POLICY) return take_policy_clause(p, out);
    if (kind == ENTITY_USER && take_user_clause(p, out)) return true;
    if (parser_sees(p, "INHERIT"))
        read_elements(p, false, &out->settings);
    else if (!take_elements(p, &out->settings))
        return false;
    return out->has_settings = true;
}

static bool take_change(struct parser *p, struct entity_statement *out) {
    bool is_user = out->kind == ENTITY_USER;
    parser_refuse(p, "ALTER ...", "DROP ALL|RESET AUTHENTICATION");
    if (parser_take(p, "RENAME TO")) {
        out->new_name = read_entity_name(p);
    } else if (is_user && parser_take(p, "ADD IDENTIFIED")) {
        out->adds_passwords = true;
        read_passwords(p, &out->clauses);
    } else if (is_user && parser_take(p, "ADD HOST")) {
        read_hosts(p, &out->added_hosts);
    } else if (is_user && parser_take(p, "DROP HOST")) {
        read_hosts(p, &out->dropped_hosts);
    } else if (out->kind != ENTITY_POLICY && (parser_take(p, "ADD") || parser_take(p, "MODIFY"))) {
        if (!take_elements(p, &out->added_settings)) parser_fail(p, "SETTINGS or PROFILES");
    } else if (out->kind != ENTITY_POLICY && parser_take(p, "DROP")) {
        if (!take_elements(p, &out->dropped_settings)) parser_fail(p, "SETTINGS or PROFILES");
    } else {
        return false;
    }
    parser_take(p, ",");
    return true;
}

// For row policies: `a ON t`, `a, b ON t`, `a ON t, u` or `a ON t, b ON u`.
static void read_names(struct parser *p, struct statement *out) {
    struct entity_statement *entity = &out->entity;
    size_t placed = 0; // how many have their table
    do {
        struct parser ahead = *p;
        parser_advance(&ahead);
        bool is_another_table = placed && placed == entity->names.count &&
                                (!parser_sees(&ahead, "ON") || parser_sees(&ahead, "ON CLUSTER"));
        const char *name = is_another_table              ? entity->names.items[placed - 1].name
                           : entity->kind == ENTITY_USER ? read_grantee(p)
                                                         : read_entity_name(p);
        ARENA_PUSH(p->arena, &entity->names, {name});
        if (!is_another_table) read_on_cluster(p, out);
        if (entity->kind != ENTITY_POLICY || (!is_another_table && !parser_take(p, "ON"))) continue;
        for (struct table_name on = read_grant_scope(p); placed < entity->names.count; placed++)
            entity->names.items[placed].on = on;
    } while (parser_take(p, ","));
    if (entity->kind == ENTITY_POLICY && placed < entity->names.count &&
        out->kind != STATEMENT_SHOW_CREATE_ENTITY)
        parser_fail(p, "ON and a table");
}

static bool take_entity_kind(struct parser *p, enum entity_kind *out) {
    parser_refuse(p, "", "QUOTA");
    for (*out = 0; *out < ENTITY_KIND_COUNT; (*out)++)
        if (parser_take(p, entity_kind_name(*out))) return true;
    *out = parser_sees(p, "PROFILE") ? ENTITY_PROFILE : ENTITY_POLICY;
    return parser_take(p, "PROFILE") || parser_take(p, "POLICY");
}

static void read_after_kind(struct parser *p, struct statement *out) {
    struct entity_statement *entity = &out->entity;
    bool creates = out->kind == STATEMENT_CREATE_ENTITY,
         alters = out->kind == STATEMENT_ALTER_ENTITY;
    out->if_exists = parser_take(p, creates ? "IF NOT EXISTS" : "IF EXISTS");
    entity->or_replace |= creates && parser_take(p, "OR REPLACE");
    if (out->kind == STATEMENT_SHOW_CREATE_ENTITY && entity->kind == ENTITY_USER &&
        (p->token.kind == TOKEN_END || parser_sees(p, ";") || parser_sees(p, "FORMAT")))
        ARENA_PUSH(p->arena, &entity->names, {CURRENT_USER});
    else
        read_names(p, out);
    do read_on_cluster(p, out);
    while ((creates || alters) &&
           (take_clause(p, entity->kind, &entity->clauses) || (alters && take_change(p, entity))));
    if (entity->new_name && entity->names.count > 1)
        parser_reject(p, ERR_BAD_ARGUMENTS, "RENAME TO takes one name at a time");
}

bool read_entity_statement(struct parser *p, struct statement *out) {
    static const struct {
        const char *verb;
        enum statement_kind kind;
    } verbs[] = {{"CREATE OR REPLACE", STATEMENT_CREATE_ENTITY},
                 {"CREATE", STATEMENT_CREATE_ENTITY},
                 {"ALTER", STATEMENT_ALTER_ENTITY},
                 {"DROP", STATEMENT_DROP_ENTITY},
                 {"SHOW CREATE", STATEMENT_SHOW_CREATE_ENTITY}};
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        struct parser ahead = *p;
        enum entity_kind kind = 0;
        if (!parser_take(&ahead, verbs[i].verb)) continue;
        if (!take_entity_kind(&ahead, &kind) && !ahead.failed) return false;
        *p = ahead;
        out->kind = verbs[i].kind;
        out->entity = (struct entity_statement){kind, .or_replace = i == 0};
        read_after_kind(p, out);
        return true;
    }
    return false;
}
