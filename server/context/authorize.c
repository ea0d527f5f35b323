// Which rights each statement needs.
#include "server/access/access.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/temporary.h"

static const struct table_name EVERYTHING = {"*", "*"};

int query_authorize(const struct query *query, uint32_t privileges, struct table_name on,
                    struct error *err) {
    if (query->trusted || is_temporary(on)) return 0;
    return access_check(query->server->access, query->user, privileges, on, false, err);
}

static bool is_open_to_all(struct table_name name) {
    if (!text_equal(name.database, "system")) return false;
    const struct system_table *table = system_table_find(name.table);
    return table && table->open_to_all;
}

bool query_may_see(const struct query *query, const char *database, const char *table) {
    struct table_name name = {database, table ? table : "*"};
    return query->trusted || is_temporary(name) || is_open_to_all(name) ||
           access_touches(query->server->access, query->user, name);
}

int query_open_source(struct query *query, const struct table_source *source, struct relation **out,
                      struct error *err) {
    if (source->function) return relation_open_function(query, source->function, out, err);
    struct table_name name = query_qualify(query, source->name);
    if (!is_open_to_all(name)) TRY(query_authorize(query, PRIVILEGE_SELECT, name, err));
    return relation_open(query, name, out, err);
}

static int on_table(struct query *query, uint32_t privileges, struct table_name *name,
                    struct error *err) {
    *name = query_qualify(query, *name);
    return query_authorize(query, privileges, *name, err);
}

static int on_database(struct query *query, uint32_t privileges, const char *name,
                       struct error *err) {
    return query_authorize(query, privileges, (struct table_name){name, "*"}, err);
}

static int to_see(struct query *query, struct table_name *name, struct error *err) {
    *name = query_qualify(query, *name);
    if (query_may_see(query, name->database, name->table)) return 0;
    return query_authorize(query, PRIVILEGE_SHOW, *name, err);
}

static int authorize_create(struct query *query, struct create_table *create, struct error *err) {
    if (create->like.table) TRY(to_see(query, &create->like, err));
    // A Distributed table reads other tables with the cluster's login.
    if (create->engine.name && text_equal(create->engine.name, "Distributed"))
        TRY(query_authorize(query, PRIVILEGE_REMOTE, EVERYTHING, err));
    return on_table(query,
                    PRIVILEGE_CREATE_TABLE | (create->or_replace ? PRIVILEGE_DROP_TABLE : 0) |
                        (fills_table(create) ? PRIVILEGE_INSERT : 0),
                    &create->name, err);
}

static int authorize_renames(struct query *query, struct statement *statement, struct error *err) {
    uint32_t leaves = PRIVILEGE_SELECT | PRIVILEGE_DROP_TABLE;
    uint32_t arrives = PRIVILEGE_CREATE_TABLE | PRIVILEGE_INSERT;
    if (statement->kind == STATEMENT_EXCHANGE) leaves = arrives = leaves | arrives;
    for (size_t i = 0; i < statement->renames.count; i++) {
        TRY(on_table(query, leaves, &statement->renames.items[i].from, err));
        TRY(on_table(query, arrives, &statement->renames.items[i].to, err));
    }
    return 0;
}

static int authorize_grant(struct query *query, struct statement *statement, struct error *err) {
    struct rule rule;
    statement->grant.on = query_qualify(query, statement->grant.on);
    TRY(rule_of_statement(statement, &rule, err));
    if (query->trusted) return 0;
    return access_check(query->server->access, query->user, rule.privileges, statement->grant.on,
                        true, err);
}

static int authorize_kind(struct query *query, struct statement *s, struct error *err) {
    switch (s->kind) {
    case STATEMENT_INSERT:
        return s->insert.function ? 0 : on_table(query, PRIVILEGE_INSERT, &s->insert.table, err);
    case STATEMENT_CREATE_DATABASE:
        return on_database(query, PRIVILEGE_CREATE_DATABASE, s->name, err);
    case STATEMENT_CREATE_TABLE: return authorize_create(query, &s->create_table, err);
    case STATEMENT_DROP_DATABASE: return on_database(query, PRIVILEGE_DROP_DATABASE, s->name, err);
    case STATEMENT_ATTACH_TABLE: return on_table(query, PRIVILEGE_CREATE_TABLE, &s->table, err);
    case STATEMENT_DETACH_TABLE:
    case STATEMENT_DROP_TABLE: return on_table(query, PRIVILEGE_DROP_TABLE, &s->table, err);
    case STATEMENT_TRUNCATE: return on_table(query, PRIVILEGE_TRUNCATE, &s->table, err);
    case STATEMENT_RENAME:
    case STATEMENT_EXCHANGE: return authorize_renames(query, s, err);
    case STATEMENT_ALTER: return on_table(query, PRIVILEGE_ALTER, &s->alter.table, err);
    case STATEMENT_OPTIMIZE: return on_table(query, PRIVILEGE_OPTIMIZE, &s->optimize.table, err);
    case STATEMENT_CHECK: return on_table(query, PRIVILEGE_SELECT, &s->check.table, err);
    case STATEMENT_SYSTEM:
        return s->system.table.table ? on_table(query, PRIVILEGE_SYSTEM, &s->system.table, err)
                                     : query_authorize(query, PRIVILEGE_SYSTEM, EVERYTHING, err);
    case STATEMENT_CREATE_USER:
        return query_authorize(
            query, PRIVILEGE_CREATE_USER | (s->create_user.or_replace ? PRIVILEGE_DROP_USER : 0),
            EVERYTHING, err);
    case STATEMENT_CREATE_PROFILE:
    case STATEMENT_DROP_PROFILE:
        return query_authorize(query, PRIVILEGE_CREATE_USER | PRIVILEGE_DROP_USER, EVERYTHING, err);
    case STATEMENT_DROP_USER: return query_authorize(query, PRIVILEGE_DROP_USER, EVERYTHING, err);
    case STATEMENT_GRANT:
    case STATEMENT_REVOKE: return authorize_grant(query, s, err);
    case STATEMENT_SHOW_CREATE_TABLE:
    case STATEMENT_EXISTS_TABLE: return to_see(query, &s->table, err);
    case STATEMENT_DESCRIBE:
        return s->describe.name.table ? to_see(query, &s->describe.name, err) : 0;
    case STATEMENT_SHOW_CREATE_DATABASE:
    case STATEMENT_EXISTS_DATABASE: return to_see(query, &(struct table_name){s->name, "*"}, err);
    case STATEMENT_SELECT:        // checked as each table is opened
    case STATEMENT_KILL_MUTATION: // checked for each table that it touches
    case STATEMENT_KILL_QUERY:    // checked for each query that it finds
    case STATEMENT_EXPLAIN:
    case STATEMENT_SHOW:
    case STATEMENT_SET:
    case STATEMENT_USE:
    case STATEMENT_KIND_COUNT: break;
    }
    return 0;
}

// The one table that a statement about a table's existence or all its rows names; or NULL.
static struct table_name *subject_of(struct statement *statement) {
    enum statement_kind kind = statement->kind;
    if (kind == STATEMENT_CREATE_TABLE) return &statement->create_table.name;
    bool names_one = kind == STATEMENT_DROP_TABLE || kind == STATEMENT_TRUNCATE ||
                     kind == STATEMENT_EXISTS_TABLE;
    return names_one ? &statement->table : NULL;
}

int statement_authorize(struct query *query, struct statement *statement, struct error *err) {
    enum statement_kind kind = statement->kind;
    bool writes = kind >= STATEMENT_INSERT && kind <= STATEMENT_REVOKE;
    struct table_name *subject = subject_of(statement);
    if (subject && (statement->temporary || kind == STATEMENT_CREATE_TABLE) && !subject->database)
        subject->database = statement->temporary ? TEMPORARY_DATABASE : query->database;
    if (subject && statement->temporary && !is_temporary(*subject))
        return FAIL(err, ERR_BAD_ARGUMENTS, "A temporary table is in no database");
    statement->temporary = subject && is_temporary(query_qualify(query, *subject));
    if (statement->temporary && statement->cluster)
        return FAIL(err, ERR_INCORRECT_QUERY, "A temporary table cannot be ON CLUSTER");
    if (writes && query->settings.readonly &&
        !(statement->temporary && query->settings.readonly == 2))
        return FAIL_HINT(
            err, ERR_READONLY,
            query->interface == INTERFACE_HTTP ? "Over HTTP, GET is read-only: use POST." : "",
            "%s: Cannot execute query in readonly mode", query->user);
    if (writes && kind != STATEMENT_INSERT && kind != STATEMENT_SYSTEM &&
        !query->settings.allow_ddl)
        return FAIL(err, ERR_QUERY_IS_PROHIBITED, "%s: allow_ddl = 0 prohibits this statement",
                    query->user);
    if (statement->cluster) TRY(query_authorize(query, PRIVILEGE_CLUSTER, EVERYTHING, err));
    return authorize_kind(query, statement, err);
}
