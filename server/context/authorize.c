// Which rights each statement needs. One that is not listed here needs all of them, and counts as
// a write.
#include "server/context/authorize.h"

#include "server/access/authority.h"
#include "server/context/databases.h"
#include "server/context/temporary.h"

int authorize_on_table(struct query *query, enum privilege privilege, struct table_name *name,
                       struct error *err) {
    *name = query_qualify(query, *name);
    return query_authorize(query, privilege, *name, err);
}

static int on_database(struct query *query, enum privilege privilege, const char *name,
                       struct error *err) {
    if (privilege == PRIVILEGE_SHOW_DATABASES && query_may_see(query, name, NULL)) return 0;
    return query_authorize(query, privilege, (struct table_name){name, "*"}, err);
}

static int to_drop(struct query *query, struct table_name *name, struct error *err) {
    struct engine_table *table = databases_find(query, *name = query_qualify(query, *name));
    struct statement *definition = NULL;
    if (table ? text_equal(table->engine->name, "Dictionary")
              : query_holds(query, PRIVILEGE_DROP_DICTIONARY, *name, NULL))
        return query_authorize(query, PRIVILEGE_DROP_DICTIONARY, *name, err);
    if (query_holds(query, PRIVILEGE_DROP_TABLE, *name, NULL)) return 0;
    if (table) TRY(engine_table_definition(table, &query->arena, &definition, err));
    bool as_view = table ? keeps_select(&definition->create_table)
                         : query_holds(query, PRIVILEGE_DROP_VIEW, *name, NULL);
    return query_authorize(query, as_view ? PRIVILEGE_DROP_VIEW : PRIVILEGE_DROP_TABLE, *name, err);
}

static int authorize_insert(struct query *query, struct insert *insert, struct error *err) {
    if (insert->function) return 0; // checked as it is opened
    insert->table = query_qualify(query, insert->table);
    if (!insert->columns.count) TRY(query_authorize(query, PRIVILEGE_INSERT, insert->table, err));
    EACH (column, &insert->columns)
        TRY(query_authorize_column(query, PRIVILEGE_INSERT, insert->table, (*column)->name, err));
    struct engine_table *table = query->trusted ? NULL : databases_find(query, insert->table);
    if (!table || !table->relation.schema) return 0;
    return query_authorize_shards(query, &table->relation, PRIVILEGE_INSERT, err);
}

// An engine that reaches outside needs the right to its kind of source.
static int authorize_engine(struct query *query, const char *engine, struct error *err) {
    static const struct {
        const char *engine;
        enum privilege source;
    } sources[] = {{"Distributed", PRIVILEGE_REMOTE},
                   {"MaterializedPostgreSQL", PRIVILEGE_POSTGRES},
                   {"Kafka", PRIVILEGE_KAFKA}};
    for (size_t i = 0; engine && i < COUNT_OF(sources); i++)
        if (text_equal(engine, sources[i].engine))
            return query_authorize(query, sources[i].source, EVERYTHING, err);
    return 0;
}

static int authorize_create(struct query *query, struct statement *statement, struct error *err) {
    struct create_table *create = &statement->create_table;
    const char *engine = create->engine.name;
    if (create->like.table) {
        TRY(authorize_on_table(query, PRIVILEGE_SHOW_COLUMNS, &create->like, err));
        const struct engine_table *model = databases_find(query, create->like);
        if (model && !engine) engine = model->engine->name;
    }
    TRY(authorize_engine(query, engine, err));
    if (statement->temporary)
        return query_authorize(query, PRIVILEGE_CREATE_TEMPORARY_TABLE, EVERYTHING, err);
    bool as_view = keeps_select(create);
    TRY(authorize_on_table(query,
                           as_view              ? PRIVILEGE_CREATE_VIEW
                           : create->dictionary ? PRIVILEGE_CREATE_DICTIONARY
                                                : PRIVILEGE_CREATE_TABLE,
                           &create->name, err));
    if (create->or_replace) TRY(to_drop(query, &create->name, err));
    // A view's own storage is a table.
    if (create->materialized && !create->materialized->to.table)
        TRY(query_authorize(query, PRIVILEGE_CREATE_TABLE, create->name, err));
    return create->select && !as_view ? query_authorize(query, PRIVILEGE_INSERT, create->name, err)
                                      : 0;
}

// Row policies stay with the name.
static int authorize_move(struct query *query, struct table_name *from, struct table_name *to,
                          struct error *err) {
    TRY(authorize_on_table(query, PRIVILEGE_SELECT, from, err));
    TRY(authorize_on_table(query, PRIVILEGE_DROP_TABLE, from, err));
    TRY(authorize_on_table(query, PRIVILEGE_CREATE_TABLE, to, err));
    TRY(authorize_on_table(query, PRIVILEGE_INSERT, to, err));
    if (query_holds(query, PRIVILEGE_DROP_ROW_POLICY, *from, NULL)) return 0;
    return query_refuse_row_filter(query, *from, "another name", err);
}

static int authorize_renames(struct query *query, struct statement *statement, struct error *err) {
    EACH (rename, &statement->renames) {
        TRY(authorize_move(query, &rename->from, &rename->to, err));
        if (statement->kind == STATEMENT_EXCHANGE)
            TRY(authorize_move(query, &rename->to, &rename->from, err));
    }
    return 0;
}

static enum privilege privilege_for(enum system_action action) {
    switch (action) {
    case SYSTEM_SYNC_REPLICA: return PRIVILEGE_SYSTEM_SYNC_REPLICA;
    case SYSTEM_RESYNC_TABLE:
    case SYSTEM_RESTART_REPLICA: return PRIVILEGE_SYSTEM_RESTART_REPLICA;
    case SYSTEM_RESTORE_REPLICA: return PRIVILEGE_SYSTEM_RESTORE_REPLICA;
    case SYSTEM_DROP_REPLICA: return PRIVILEGE_SYSTEM_DROP_REPLICA;
    case SYSTEM_FLUSH_LOGS: return PRIVILEGE_SYSTEM_FLUSH_LOGS;
    case SYSTEM_FLUSH_DISTRIBUTED: return PRIVILEGE_SYSTEM_FLUSH_DISTRIBUTED;
    case SYSTEM_DROP_OTHER_CACHE:
    case SYSTEM_DROP_UNCOMPRESSED_CACHE: return PRIVILEGE_SYSTEM_DROP_CACHE;
    case SYSTEM_RELOAD_DICTIONARY:
    case SYSTEM_RELOAD_DICTIONARIES: return PRIVILEGE_SYSTEM_RELOAD_DICTIONARY;
    case SYSTEM_RELOAD_USERS: return PRIVILEGE_SYSTEM_RELOAD_USERS;
    case SYSTEM_RELOAD_CONFIG: return PRIVILEGE_SYSTEM_RELOAD_CONFIG;
    case SYSTEM_MERGES: return PRIVILEGE_SYSTEM_MERGES;
    case SYSTEM_TTL_MERGES: return PRIVILEGE_SYSTEM_TTL_MERGES;
    case SYSTEM_FETCHES: return PRIVILEGE_SYSTEM_FETCHES;
    case SYSTEM_REPLICATION_QUEUES: return PRIVILEGE_SYSTEM_REPLICATION_QUEUES;
    case SYSTEM_DISTRIBUTED_SENDS: return PRIVILEGE_SYSTEM_DISTRIBUTED_SENDS;
    case SYSTEM_FLUSH_ASYNC_INSERTS: return PRIVILEGE_SYSTEM_FLUSH_ASYNC_INSERT_QUEUE;
    case SYSTEM_MOVES: return PRIVILEGE_SYSTEM_MOVES;
    case SYSTEM_REFRESH_VIEW:
    case SYSTEM_WAIT_VIEW:
    case SYSTEM_CANCEL_VIEW:
    case SYSTEM_VIEW:
    case SYSTEM_VIEWS: return PRIVILEGE_SYSTEM_VIEWS;
    default: return PRIVILEGE_SYSTEM;
    }
}

static int authorize_system(struct query *query, struct system_command *command,
                            struct error *err) {
    enum privilege privilege = privilege_for(command->action);
    if (command->table.table) command->table = query_qualify(query, command->table);
    bool on_table = command->table.table && privilege_info(privilege)->level == LEVEL_TABLE;
    return query_authorize(query, privilege, on_table ? command->table : EVERYTHING, err);
}

static int authorize_describe(struct query *query, struct table_source *source, struct error *err) {
    if (!source->name.table) return 0; // checked as it is opened
    source->name = query_qualify(query, source->name);
    return query_authorize_some(query, PRIVILEGE_SHOW_COLUMNS, source->name, err);
}

static int authorize_kind(struct query *query, struct statement *s, struct error *err) {
    switch (s->kind) {
    case STATEMENT_INSERT: return authorize_insert(query, &s->insert, err);
    case STATEMENT_CREATE_DATABASE:
        if (s->database_engine) {
            TRY(authorize_engine(query, s->database_engine->name, err));
            TRY(on_database(query, PRIVILEGE_CREATE_TABLE, s->name, err));
        }
        return on_database(query, PRIVILEGE_CREATE_DATABASE, s->name, err);
    case STATEMENT_CREATE_TABLE: return authorize_create(query, s, err);
    case STATEMENT_DROP_DATABASE: return on_database(query, PRIVILEGE_DROP_DATABASE, s->name, err);
    case STATEMENT_ATTACH_TABLE:
        return authorize_on_table(query, PRIVILEGE_CREATE_TABLE, &s->table, err);
    case STATEMENT_DETACH_TABLE:
    case STATEMENT_DROP_TABLE: return to_drop(query, &s->table, err);
    case STATEMENT_TRUNCATE: return authorize_on_table(query, PRIVILEGE_TRUNCATE, &s->table, err);
    case STATEMENT_RENAME:
    case STATEMENT_EXCHANGE: return authorize_renames(query, s, err);
    case STATEMENT_ALTER: return authorize_alter(query, &s->alter, err);
    case STATEMENT_OPTIMIZE:
        return authorize_on_table(query, PRIVILEGE_OPTIMIZE, &s->optimize.table, err);
    case STATEMENT_CHECK: return authorize_on_table(query, PRIVILEGE_CHECK, &s->check.table, err);
    case STATEMENT_SYSTEM: return authorize_system(query, &s->system, err);
    case STATEMENT_CREATE_ENTITY:
    case STATEMENT_ALTER_ENTITY:
    case STATEMENT_DROP_ENTITY:
    case STATEMENT_SHOW_CREATE_ENTITY: return authorize_entity(query, s, err);
    case STATEMENT_GRANT:
    case STATEMENT_REVOKE:
    case STATEMENT_CHECK_GRANT: return authorize_grant(query, s, err);
    case STATEMENT_CREATE_FUNCTION:
        if (s->function.or_replace)
            TRY(query_authorize(query, PRIVILEGE_DROP_FUNCTION, EVERYTHING, err));
        return query_authorize(query, PRIVILEGE_CREATE_FUNCTION, EVERYTHING, err);
    case STATEMENT_DROP_FUNCTION:
        return query_authorize(query, PRIVILEGE_DROP_FUNCTION, EVERYTHING, err);
    case STATEMENT_SHOW_GRANTS: return authorize_show_grants(query, &s->show_grants, err);
    case STATEMENT_SHOW_CREATE_TABLE:
        return authorize_on_table(query, PRIVILEGE_SHOW_COLUMNS, &s->table, err);
    case STATEMENT_EXISTS_TABLE:
        return authorize_on_table(query, PRIVILEGE_SHOW_TABLES, &s->table, err);
    case STATEMENT_DESCRIBE: return authorize_describe(query, &s->describe, err);
    case STATEMENT_USE:
    case STATEMENT_SHOW_CREATE_DATABASE:
    case STATEMENT_EXISTS_DATABASE:
        return on_database(query, PRIVILEGE_SHOW_DATABASES, s->name, err);
    case STATEMENT_SELECT: // these three are checked as each table is opened
    case STATEMENT_EXPLAIN:
    case STATEMENT_SHOW:
    case STATEMENT_KILL_QUERY: // these two for each thing that they find
    case STATEMENT_KILL_MUTATION:
    case STATEMENT_BACKUP: // these two for each table
    case STATEMENT_RESTORE:
    case STATEMENT_SET:
    case STATEMENT_SET_ROLE: return 0;
    default: return query_authorize(query, PRIVILEGE_ALL, EVERYTHING, err);
    }
}

static bool only_reads(enum statement_kind kind) {
    static const enum statement_kind readers[] = {
        STATEMENT_SELECT,
        STATEMENT_EXPLAIN,
        STATEMENT_DESCRIBE,
        STATEMENT_SHOW,
        STATEMENT_SHOW_GRANTS,
        STATEMENT_SHOW_CREATE_ENTITY,
        STATEMENT_SHOW_CREATE_TABLE,
        STATEMENT_SHOW_CREATE_DATABASE,
        STATEMENT_EXISTS_TABLE,
        STATEMENT_EXISTS_DATABASE,
        STATEMENT_CHECK,
        STATEMENT_CHECK_GRANT,
        STATEMENT_SET,
        STATEMENT_SET_ROLE,
        STATEMENT_USE,
        STATEMENT_KILL_QUERY,
    };
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (kind == readers[i]) return true;
    return false;
}

static int check_may_write(const struct query *query, const struct statement *statement,
                           struct error *err) {
    enum statement_kind kind = statement->kind;
    bool is_temporary_write =
        statement->temporary || (kind == STATEMENT_INSERT && statement->insert.table.table &&
                                 is_temporary(query_qualify(query, statement->insert.table)));
    if (query->settings.readonly && !(is_temporary_write && query->settings.readonly == 2))
        return FAIL_HINT(
            err, ERR_READONLY,
            query->interface == INTERFACE_HTTP ? "Over HTTP, GET is read-only: use POST." : "",
            "%s: Cannot execute query in readonly mode", query->user);
    if (query->settings.allow_ddl || kind == STATEMENT_INSERT || kind == STATEMENT_SYSTEM) return 0;
    return FAIL(err, ERR_QUERY_IS_PROHIBITED, "%s: allow_ddl = 0 prohibits this statement",
                query->user);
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
    if (!query->trusted && !query->authority->user)
        return FAIL(err, ERR_UNKNOWN_USER, "The user `%s` has been dropped or renamed",
                    query->user);
    struct table_name *subject = subject_of(statement);
    if (subject && (statement->temporary || kind == STATEMENT_CREATE_TABLE) && !subject->database)
        subject->database = statement->temporary ? TEMPORARY_DATABASE : query->database;
    if (subject && statement->temporary && !is_temporary(*subject))
        return FAIL(err, ERR_BAD_ARGUMENTS, "A temporary table is in no database");
    statement->temporary = subject && is_temporary(query_qualify(query, *subject));
    if (statement->temporary && statement->cluster)
        return FAIL(err, ERR_INCORRECT_QUERY, "A temporary table cannot be ON CLUSTER");
    if (!only_reads(kind) || statement->cluster) TRY(check_may_write(query, statement, err));
    if (statement->cluster) TRY(query_authorize(query, PRIVILEGE_CLUSTER, EVERYTHING, err));
    return authorize_kind(query, statement, err);
}
