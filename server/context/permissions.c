#include "server/context/permissions.h"

#include "server/access/authority.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/temporary.h"
#include "sql/print.h"

enum { MAX_LENT_DEPTH = 10 };

static privilege_set lacking(const struct query *query, enum privilege privilege,
                             struct table_name on, const char *column) {
    if (query->trusted || is_temporary(on)) return 0;
    struct grant_scope scope = grant_scope_of(on, column);
    return privilege_members(privilege) & privileges_at(scope.level) &
           ~authority_on_all(query->authority, scope, false);
}

// A system table that needs no grant of its own.
static bool is_open(const struct query *query, struct table_name name) {
    const struct system_table *table = system_table_find(name);
    return table && (table->open_to_all ||
                     (table->shown_by && !lacking(query, table->shown_by, EVERYTHING, NULL)));
}

bool query_holds(const struct query *query, enum privilege privilege, struct table_name on,
                 const char *column) {
    ASSERT(privilege_members(privilege) & privileges_at(grant_scope_of(on, column).level));
    bool only_looks = privilege == PRIVILEGE_SHOW_COLUMNS || privilege == PRIVILEGE_SHOW_TABLES;
    return !lacking(query, privilege, on, column) || (only_looks && is_open(query, on));
}

int query_authorize_column(const struct query *query, enum privilege privilege,
                           struct table_name on, const char *column, struct error *err) {
    if (query_holds(query, privilege, on, column)) return 0;
    AUTO(buffer) grant = {0};
    buffer_puts(&grant, privilege_info(privilege)->name);
    if (column) buffer_put(&grant, '('), print_identifier(&grant, column), buffer_put(&grant, ')');
    buffer_puts(&grant, " ON ");
    print_grant_scope(&grant, on);
    return FAIL(err, ERR_ACCESS_DENIED,
                "%s: Not enough privileges. To execute this query, it's necessary to have the "
                "grant %s",
                query->user, buffer_text(&grant));
}

int query_authorize(const struct query *query, enum privilege privilege, struct table_name on,
                    struct error *err) {
    return query_authorize_column(query, privilege, on, NULL, err);
}

int query_authorize_some(const struct query *query, enum privilege privilege, struct table_name on,
                         struct error *err) {
    privilege_set enough = privilege == PRIVILEGE_SHOW_COLUMNS ? privileges_at(LEVEL_COLUMN)
                                                               : privilege_members(privilege);
    if (rights_on_any(&query->authority->rights, grant_scope_of(on, NULL)) & enough) return 0;
    return query_authorize(query, privilege, on, err);
}

int query_authorize_source(const struct query *query, enum privilege source, struct error *err) {
    return query->may_use_sources ? 0 : query_authorize(query, source, EVERYTHING, err);
}

bool query_may_see(const struct query *query, const char *database, const char *table) {
    if (!table && is_system_database(database)) return true;
    struct table_name name = {database, table ? table : "*"};
    bool is_database = grant_scope_of(name, NULL).level < LEVEL_TABLE;
    return query_holds(query, is_database ? PRIVILEGE_SHOW_DATABASES : PRIVILEGE_SHOW_TABLES, name,
                       NULL);
}

const char *query_row_filter(const struct query *query, struct table_name table,
                             struct arena *arena) {
    if (query->trusted || is_temporary(table) ||
        !query->authority->entities->of[ENTITY_POLICY].count)
        return NULL;
    bool others_read = true;
    struct error malformed;
    if (xml_bool(query->server->config->root,
                 "access_control_improvements.users_without_row_policies_can_read_rows",
                 &others_read, &malformed))
        others_read = false;
    return authority_row_filter(query->authority, table, !others_read, arena);
}

bool query_may_read_whole(const struct query *query, struct table_name table) {
    AUTO(arena) arena = {0};
    return query_holds(query, PRIVILEGE_SELECT, table, NULL) &&
           !query_row_filter(query, table, &arena);
}

int query_refuse_row_filter(const struct query *query, struct table_name table, const char *what,
                            struct error *err) {
    AUTO(arena) arena = {0};
    if (!query_row_filter(query, table, &arena)) return 0;
    return FAIL(err, ERR_ACCESS_DENIED, "%s: A row policy hides rows of %s.%s, and %s would not",
                query->user, table.database, table.table, what);
}

int query_refuse_row_filters_met(struct query *query, const char *what, struct error *err) {
    if (!query_root(query)->row_filters_met) return 0;
    return FAIL(
        err, ERR_ACCESS_DENIED,
        "%s: A row policy or a Merge table hides rows that the statement reads, and %s would not",
        query->user, what);
}

// The shards' table, if they read it under the cluster's login; otherwise `out->table` stays NULL.
static int find_lent_table(struct query *query, struct relation *relation, struct table_name *out,
                           struct error *err) {
    struct shard_layout layout = {0};
    if (query->trusted || !relation->methods->describe_shards) return 0;
    TRY(relation->methods->describe_shards(relation, query, &layout, err));
    if (!cluster_lends_login(layout.cluster)) return 0;
    *out = layout.table;
    if (!out->database)
        out->database = layout.cluster->shards.items->replicas.items->default_database;
    if (!*out->database) out->database = query->server->config->default_database;
    return 0;
}

int query_authorize_shards(struct query *query, struct relation *relation, enum privilege privilege,
                           struct error *err) {
    struct table_name name = {0};
    TRY(find_lent_table(query, relation, &name, err));
    return name.table ? query_authorize_some(query, privilege, name, err) : 0;
}

static bool is_unrestricted(const struct query *query) {
    EACH (policy, &query->authority->entities->of[ENTITY_POLICY])
        if (!query_may_read_whole(query, (*policy)->name.on)) return false;
    return query_holds(query, PRIVILEGE_SELECT, EVERYTHING, NULL) &&
           query_holds(query, PRIVILEGE_FILE, EVERYTHING, NULL);
}

int query_check_lent_source(struct query *query, const struct table_source *source,
                            struct error *err) {
    if (is_unrestricted(query)) return 0;
    struct query *part = query_create_part(query);
    struct stream *rows = NULL;
    size_t filters_met = query_root(query)->row_filters_met;
    if (++part->distributed_depth > MAX_LENT_DEPTH)
        return FAIL(err, ERR_TOO_LARGE_DISTRIBUTED_DEPTH,
                    "A Distributed table leads back to itself");
    TRY(run_subquery(part, select_all_from(&part->arena, *source), &rows, err));
    if (query_root(query)->row_filters_met == filters_met) return 0;
    return FAIL_HINT(err, ERR_ACCESS_DENIED, "Give the cluster a <secret>.",
                     "%s: The shards would read a view or a Merge table without the user's limits",
                     query->user);
}

static int restrict_by(struct query *query, struct table_name name, struct restriction *out,
                       struct error *err) {
    if (!is_open(query, name) && !query_holds(query, PRIVILEGE_SELECT, name, NULL)) {
        TRY(query_authorize_some(query, PRIVILEGE_SELECT, name, err));
        out->tables[out->table_count++] = name;
    }
    const char *filter = query_row_filter(query, name, &query->arena);
    if (!filter) return 0;
    out->filter =
        out->filter ? arena_printf(&query->arena, "%s AND %s", out->filter, filter) : filter;
    out->filter_database = name.database;
    return 0;
}

static int restrict_by_shards(struct query *query, struct relation *relation,
                              struct restriction *out, struct error *err) {
    struct table_name name = {0};
    TRY(find_lent_table(query, relation, &name, err));
    if (!name.table) return 0;
    TRY(restrict_by(query, name, out, err));
    // Such a table shows each user other rows, and the shards would show those of their login.
    const struct system_table *system = system_table_find(name);
    if (system && (system->hides_rows || strstr(system->columns, "database String")))
        TRY(query_authorize(query, PRIVILEGE_SELECT, system->hides_rows ? EVERYTHING : name, err));
    const struct engine_table *here = databases_find(query, name);
    if (!here || (!here->relation.methods->expand && !here->relation.methods->read_shards))
        return 0;
    return query_check_lent_source(query, &(struct table_source){name}, err);
}

int query_open_restricted(struct query *query, const struct table_source *source,
                          struct relation **out, struct restriction *restriction,
                          struct error *err) {
    struct restriction unused = {0}; // the caller has applied it, or reads no rows
    if (!restriction || source == query->filtered_source) restriction = &unused;
    if (source->function) {
        TRY(relation_open_function(query, source->function, out, err));
    } else {
        struct table_name name = query_qualify(query, source->name);
        TRY(restrict_by(query, name, restriction, err));
        TRY(relation_open(query, name, out, err));
    }
    return restriction == &unused ? 0 : restrict_by_shards(query, *out, restriction, err);
}

int query_settle_definer(const struct query *query, const char **definer, struct error *err) {
    if (query->trusted) return 0;
    if (*definer && !text_equal(*definer, query->user))
        TRY(query_authorize(query, PRIVILEGE_SET_DEFINER, EVERYTHING, err));
    if (!*definer) *definer = query->user;
    if (text_equal(*definer, "default")) *definer = NULL;
    return 0;
}

void query_become_definer(struct query *query, const char *definer) {
    struct error names_no_role;
    (void)!query_become(query, definer ? definer : "default", "", &names_no_role);
    query->initial_user = query->user;
}
