// The statements about users and rights as SQL.
#include "sql/put.h"

const char *entity_kind_name(enum entity_kind kind) {
    static const char *const names[] = {"USER", "ROLE", "SETTINGS PROFILE", "ROW POLICY"};
    return names[kind];
}

const char *host_kind_name(enum host_kind kind) {
    static const char *const names[] = {"ANY", "LOCAL", "IP", "NAME", "REGEXP", "LIKE"};
    return names[kind];
}

const char *writability_name(enum writability writability) {
    static const char *const names[] = {"", "WRITABLE", "CONST", "CHANGEABLE_IN_READONLY"};
    return names[writability];
}

bool word_list_has(const struct word_list *list, const char *word) {
    EACH (item, list)
        if (text_equal(*item, word)) return true;
    return false;
}

// These statements have keywords of their own where a name may stand.
static void put_word(struct buffer *out, const char *before, const char *name) {
    static const char *const keywords[] = {"NONE",    "CURRENT_USER", "TO",     "IF",
                                           "CLUSTER", "PROFILE",      "INHERIT"};
    buffer_puts(out, before);
    if (!*name) return buffer_puts(out, "CURRENT_USER");
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (slice_is_nocase(slice_of(name), keywords[i])) return buffer_printf(out, "`%s`", name);
    print_identifier(out, name);
}

static void put_set(struct buffer *out, const char *before, const struct role_set *set) {
    buffer_printf(out, "%s%s", before, set->all ? "ALL" : set->names.count ? "" : "NONE");
    for (size_t i = 0; i < set->names.count; i++)
        put_word(out, i ? ", " : set->all ? " EXCEPT " : "", set->names.items[i]);
}

void print_grant_scope(struct buffer *out, struct table_name on) {
    const char *names[] = {on.database, on.table};
    for (size_t i = !on.database; i < COUNT_OF(names); i++) {
        if (text_equal(names[i], "*"))
            buffer_put(out, '*');
        else
            put_word(out, "", names[i]);
        if (!i) buffer_put(out, '.');
    }
}

void print_entity_name(struct buffer *out, struct entity_name name) {
    put_word(out, "", name.name);
    if (!name.on.table) return;
    buffer_puts(out, " ON ");
    print_grant_scope(out, name.on);
}

static void put_passwords(struct buffer *out, const struct entity_statement *entity, bool hide) {
    static const char *const methods[][2] = {{"no_password", "no_password"},
                                             {"sha256_password", "sha256_password"},
                                             {"sha256_hash", "sha256_password"},
                                             {"double_sha1_hash", "double_sha1_password"}};
    const char *before = entity->adds_passwords ? " ADD IDENTIFIED WITH " : " IDENTIFIED WITH ";
    EACH (password, &entity->clauses.passwords) {
        buffer_printf(out, "%s%s", before, methods[password->kind][hide]);
        before = ", ";
        if (hide) continue;
        put_string(out, " BY ", password->text);
        put_string(out, " SALT ", password->salt);
    }
}

static void put_hosts(struct buffer *out, const char *before, const struct host_list *hosts) {
    for (size_t i = 0; i < hosts->count; i++) {
        buffer_printf(out, "%s%s", i ? ", " : before, host_kind_name(hosts->items[i].kind));
        if (hosts->items[i].kind > HOST_LOCAL) put_string(out, " ", hosts->items[i].text);
    }
}

static void put_elements(struct buffer *out, const char *before, enum entity_kind kind,
                         const struct profile_elements *elements) {
    EACH (element, elements) {
        buffer_puts(out, element == elements->items ? before : ", ");
        if (element->profile)
            put_word(out, kind == ENTITY_PROFILE ? "INHERIT " : "PROFILE ", element->profile);
        else
            put_word(out, "", element->setting);
        put_expr(out, " = ", element->value);
        put_expr(out, " MIN ", element->min);
        put_expr(out, " MAX ", element->max);
        if (element->writability) buffer_printf(out, " %s", writability_name(element->writability));
    }
}

static void put_clauses(struct buffer *out, enum entity_kind kind,
                        const struct entity_clauses *clauses) {
    put_string(out, " VALID UNTIL ", clauses->valid_until);
    if (clauses->has_hosts && !clauses->hosts.count) buffer_puts(out, " HOST NONE");
    put_hosts(out, " HOST ", &clauses->hosts);
    if (clauses->default_roles.is_given) put_set(out, " DEFAULT ROLE ", &clauses->default_roles);
    if (clauses->default_database && *clauses->default_database)
        put_word(out, " DEFAULT DATABASE ", clauses->default_database);
    else if (clauses->default_database)
        buffer_puts(out, " DEFAULT DATABASE NONE");
    if (clauses->has_settings && !clauses->settings.count) buffer_puts(out, " SETTINGS NONE");
    put_elements(out, " SETTINGS ", kind, &clauses->settings);
    if (clauses->grantees.is_given) put_set(out, " GRANTEES ", &clauses->grantees);
    if (clauses->policy_kind)
        buffer_puts(out, clauses->policy_kind == POLICY_PERMISSIVE ? " AS PERMISSIVE"
                                                                   : " AS RESTRICTIVE");
    put_expr(out, " FOR SELECT USING ", clauses->condition);
    if (clauses->to.is_given) put_set(out, " TO ", &clauses->to);
}

static void print_entity(struct buffer *out, const struct statement *statement, const char *verb,
                         unsigned flags) {
    const struct entity_statement *entity = &statement->entity;
    buffer_printf(out, "%s %s", verb, entity_kind_name(entity->kind));
    if (statement->if_exists)
        buffer_puts(out,
                    statement->kind == STATEMENT_CREATE_ENTITY ? " IF NOT EXISTS" : " IF EXISTS");
    if (entity->or_replace) buffer_puts(out, " OR REPLACE");
    EACH (name, &entity->names) {
        buffer_puts(out, name == entity->names.items ? " " : ", ");
        print_entity_name(out, *name);
    }
    put_cluster(out, statement);
    if (entity->new_name) put_word(out, " RENAME TO ", entity->new_name);
    put_passwords(out, entity, flags & PRINT_HIDE_SECRETS);
    put_clauses(out, entity->kind, &entity->clauses);
    put_hosts(out, " ADD HOST ", &entity->added_hosts);
    put_hosts(out, " DROP HOST ", &entity->dropped_hosts);
    put_elements(out, " DROP SETTINGS ", entity->kind, &entity->dropped_settings);
    put_elements(out, " ADD SETTINGS ", entity->kind, &entity->added_settings);
}

static bool same_scope(struct table_name a, struct table_name b) {
    return text_equal(a.table, b.table) && !a.database == !b.database &&
           (!a.database || text_equal(a.database, b.database));
}

static void put_privileges(struct buffer *out, const struct grant *grant) {
    for (size_t i = 0; i < grant->privileges.count; i++) {
        const struct granted_privilege *privilege = &grant->privileges.items[i];
        buffer_printf(out, "%s%s", i ? ", " : " ", privilege->name);
        for (size_t j = 0; j < privilege->columns.count; j++)
            put_word(out, j ? ", " : "(", privilege->columns.items[j]);
        if (privilege->columns.count) buffer_put(out, ')');
        if (i + 1 < grant->privileges.count && same_scope(privilege->on, privilege[1].on)) continue;
        buffer_puts(out, " ON ");
        print_grant_scope(out, privilege->on);
    }
}

static void print_grant(struct buffer *out, const struct statement *statement) {
    const struct grant *grant = &statement->grant;
    bool grants = statement->kind == STATEMENT_GRANT;
    const char *option = grant->roles.is_given ? "ADMIN" : "GRANT";
    buffer_puts(out, grants ? "GRANT" : "REVOKE");
    put_cluster(out, statement);
    if (!grants && grant->with_option) buffer_printf(out, " %s OPTION FOR", option);
    if (grant->roles.is_given) put_set(out, " ", &grant->roles);
    put_privileges(out, grant);
    put_set(out, grants ? " TO " : " FROM ", &grant->to);
    if (grants && grant->with_option) buffer_printf(out, " WITH %s OPTION", option);
    if (grant->replaces) buffer_puts(out, " WITH REPLACE OPTION");
}

void print_access_statement(struct buffer *out, const struct statement *s, unsigned flags) {
    switch (s->kind) {
    case STATEMENT_CREATE_ENTITY: return print_entity(out, s, "CREATE", flags);
    case STATEMENT_ALTER_ENTITY: return print_entity(out, s, "ALTER", flags);
    case STATEMENT_DROP_ENTITY: return print_entity(out, s, "DROP", flags);
    case STATEMENT_SHOW_CREATE_ENTITY: return print_entity(out, s, "SHOW CREATE", flags);
    case STATEMENT_CHECK_GRANT:
        return buffer_puts(out, "CHECK GRANT"), put_privileges(out, &s->grant);
    case STATEMENT_SET_ROLE:
        return s->roles.is_given ? put_set(out, "SET ROLE ", &s->roles)
                                 : buffer_puts(out, "SET ROLE DEFAULT");
    case STATEMENT_SHOW_GRANTS:
        if (s->show_grants.with_definitions) return buffer_puts(out, "SHOW ACCESS");
        put_set(out, "SHOW GRANTS FOR ", &s->show_grants.whose);
        return buffer_puts(out, s->show_grants.is_final ? " FINAL" : "");
    default: return print_grant(out, s);
    }
}
