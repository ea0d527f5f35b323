// GRANT, REVOKE, SET ROLE, and the statements that ask about them.
#include <ctype.h>

#include "sql/grammar.h"

static const char *read_name_or_any(struct parser *p) {
    const char *name = parser_take(p, "*") ? "*" : read_name(p, "a name or *");
    if (parser_sees(p, "*"))
        parser_reject(p, ERR_NOT_IMPLEMENTED, "A grant on a prefix, %s*, is not implemented", name);
    return name;
}

struct table_name read_grant_scope(struct parser *p) {
    const char *first = read_name_or_any(p);
    if (!parser_take(p, ".")) return (struct table_name){NULL, first};
    if (text_equal(first, "*") && !parser_sees(p, "*")) parser_fail(p, "*");
    return (struct table_name){first, read_name_or_any(p)};
}

static struct granted_privilege read_privilege(struct parser *p) {
    AUTO(buffer) name = {0};
    for (; p->token.kind == TOKEN_WORD && !parser_sees(p, "ON"); parser_advance(p)) {
        if (name.size) buffer_put(&name, ' ');
        for (size_t i = 0; i < p->token.text.size; i++)
            buffer_put(&name, (char)toupper((unsigned char)p->token.text.data[i]));
    }
    if (!name.size) parser_fail(p, "a privilege");
    struct granted_privilege privilege = {arena_text(p->arena, buffer_slice(&name))};
    if (!parser_take(p, "(")) return privilege;
    do {
        const char *column = read_name(p, "a column's name");
        if (parser_take(p, "."))
            column = arena_printf(p->arena, "%s.%s", column, read_name(p, "a column's name"));
        ARENA_PUSH(p->arena, &privilege.columns, column);
    } while (parser_take(p, ","));
    parser_expect(p, ")");
    return privilege;
}

// SELECT(a), INSERT ON d.t, SELECT ON d.u
static void read_privileges(struct parser *p, struct grant *out) {
    size_t placed = 0; // how many have their scope
    do {
        ARENA_PUSH(p->arena, &out->privileges, read_privilege(p));
        if (!parser_take(p, "ON")) continue;
        for (struct table_name on = read_grant_scope(p); placed < out->privileges.count; placed++)
            out->privileges.items[placed].on = on;
    } while (parser_take(p, ","));
    if (placed < out->privileges.count) parser_fail(p, "ON");
}

static bool sees_privileges(struct parser ahead, const char *preposition) {
    while (ahead.token.kind != TOKEN_END && !parser_sees(&ahead, preposition) &&
           !parser_sees(&ahead, "ON") && !parser_sees(&ahead, "("))
        parser_advance(&ahead);
    return !parser_sees(&ahead, preposition);
}

static void read_grant(struct parser *p, struct statement *out, enum statement_kind kind) {
    struct grant *grant = &out->grant;
    bool grants = kind == STATEMENT_GRANT;
    const char *preposition = grants ? "TO" : "FROM";
    out->kind = kind;
    read_on_cluster(p, out);
    parser_refuse(p, "GRANT", "CURRENT GRANTS");
    grant->with_option =
        !grants && (parser_take(p, "GRANT OPTION FOR") || parser_take(p, "ADMIN OPTION FOR"));
    if (sees_privileges(*p, preposition))
        read_privileges(p, grant);
    else
        grant->roles = read_role_set(p);
    parser_expect(p, preposition);
    grant->to = read_role_set(p);
    if (grants && (grant->to.all || grant->roles.all))
        parser_reject(p, ERR_SYNTAX_ERROR, "GRANT needs its users and roles by name, not as ALL");
    read_on_cluster(p, out);
    for (int turn = 0; grants && turn < 2; turn++) {
        grant->with_option |=
            parser_take(p, grant->roles.is_given ? "WITH ADMIN OPTION" : "WITH GRANT OPTION");
        grant->replaces |= parser_take(p, "WITH REPLACE OPTION");
    }
    read_on_cluster(p, out);
}

// It is held as the ALTER USER that it means.
static void read_set_default_role(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_ALTER_ENTITY;
    out->entity.clauses.default_roles = read_role_set(p);
    parser_expect(p, "TO");
    struct role_set users = read_role_set(p);
    if (users.all || !users.names.count) parser_fail(p, "the users by name");
    EACH (name, &users.names) ARENA_PUSH(p->arena, &out->entity.names, {*name});
    read_on_cluster(p, out);
}

static void read_show_grants(struct parser *p, struct statement *out) {
    struct show_grants *show = &out->show_grants;
    out->kind = STATEMENT_SHOW_GRANTS;
    if (parser_take(p, "FOR"))
        show->whose = read_role_set(p);
    else
        ARENA_PUSH(p->arena, &show->whose.names, CURRENT_USER);
    parser_refuse(p, "SHOW GRANTS", "WITH IMPLICIT");
    show->is_final = parser_take(p, "FINAL");
}

bool read_access_statement(struct parser *p, struct statement *out) {
    if (parser_take(p, "GRANT")) {
        read_grant(p, out, STATEMENT_GRANT);
    } else if (parser_take(p, "REVOKE")) {
        read_grant(p, out, STATEMENT_REVOKE);
    } else if (parser_take(p, "CHECK GRANT")) {
        out->kind = STATEMENT_CHECK_GRANT;
        read_privileges(p, &out->grant);
    } else if (parser_take(p, "SET DEFAULT ROLE")) {
        read_set_default_role(p, out);
    } else if (!parser_sees(p, "SET ROLE =") && parser_take(p, "SET ROLE")) {
        out->kind = STATEMENT_SET_ROLE;
        if (!parser_take(p, "DEFAULT")) out->roles = read_role_set(p);
    } else if (parser_take(p, "SHOW GRANTS")) {
        read_show_grants(p, out);
    } else if (parser_take(p, "SHOW ACCESS")) {
        out->kind = STATEMENT_SHOW_GRANTS;
        out->show_grants = (struct show_grants){{.all = true}, .with_definitions = true};
    } else {
        return read_entity_statement(p, out);
    }
    return true;
}
