// Statements as SQL.
#include "sql/backup.h"
#include "sql/put.h"
#include "sql/secrets.h"

const char *system_action_name(enum system_action action) {
    static const char *const names[] = {
        [SYSTEM_SYNC_REPLICA] = "SYNC REPLICA",
        [SYSTEM_RESTART_REPLICA] = "RESTART REPLICA",
        [SYSTEM_RESTORE_REPLICA] = "RESTORE REPLICA",
        [SYSTEM_DROP_REPLICA] = "DROP REPLICA",
        [SYSTEM_RESYNC_TABLE] = "RESYNC TABLE",
        [SYSTEM_FLUSH_LOGS] = "FLUSH LOGS",
        [SYSTEM_FLUSH_DISTRIBUTED] = "FLUSH DISTRIBUTED",
        [SYSTEM_DROP_UNCOMPRESSED_CACHE] = "DROP UNCOMPRESSED CACHE",
        [SYSTEM_DROP_OTHER_CACHE] = "DROP MARK CACHE",
        [SYSTEM_RELOAD_DICTIONARY] = "RELOAD DICTIONARY",
        [SYSTEM_RELOAD_DICTIONARIES] = "RELOAD DICTIONARIES",
        [SYSTEM_RELOAD_USERS] = "RELOAD USERS",
        [SYSTEM_RELOAD_CONFIG] = "RELOAD CONFIG",
        [SYSTEM_REFRESH_VIEW] = "REFRESH VIEW",
        [SYSTEM_WAIT_VIEW] = "WAIT VIEW",
        [SYSTEM_CANCEL_VIEW] = "CANCEL VIEW",
        [SYSTEM_FLUSH_ASYNC_INSERTS] = "FLUSH ASYNC INSERT QUEUE",
        [SYSTEM_VIEW] = "VIEW",
        [SYSTEM_VIEWS] = "VIEWS",
        [SYSTEM_MOVES] = "MOVES",
        [SYSTEM_MERGES] = "MERGES",
        [SYSTEM_TTL_MERGES] = "TTL MERGES",
        [SYSTEM_FETCHES] = "FETCHES",
        [SYSTEM_REPLICATION_QUEUES] = "REPLICATION QUEUES",
        [SYSTEM_DISTRIBUTED_SENDS] = "DISTRIBUTED SENDS",
    };
    return names[action];
}

static void print_keys(struct buffer *out, const struct engine_clause *engine, char separator) {
    const char *const keywords[] = {"PARTITION BY", "PRIMARY KEY", "ORDER BY", "SAMPLE BY"};
    const struct ast *keys[] = {engine->partition_by, engine->primary_key, engine->order_by,
                                engine->sample_by};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i]) buffer_printf(out, "%c%s", separator, keywords[i]);
        put_expr(out, " ", keys[i]);
    }
    put_ttl(out, separator == ' ' ? " TTL " : "\nTTL ", &engine->ttl);
    size_t start = out->size;
    print_settings(out, &engine->settings);
    if (out->size > start) out->data[start] = separator;
}

static void print_engine_call(struct buffer *out, const struct engine_clause *engine) {
    put_name(out, "", engine->name);
    if (!engine->arguments.count) return;
    buffer_put(out, '(');
    print_expr_list(out, &engine->arguments);
    buffer_put(out, ')');
}

void print_engine(struct buffer *out, const struct engine_clause *engine) {
    if (engine->name && text_equal(engine->name, "Null"))
        buffer_puts(out, engine->name); // a name here, though a keyword elsewhere
    else
        print_engine_call(out, engine);
    print_keys(out, engine, ' ');
}

static void print_elements(struct buffer *out, const struct create_table *table,
                           const char *before) {
    EACH (index, &table->indexes) {
        buffer_printf(out, "%sINDEX ", before);
        print_index(out, index);
    }
    EACH (constraint, &table->constraints) {
        buffer_puts(out, before);
        put_constraint(out, "CONSTRAINT ", constraint);
    }
    EACH (projection, &table->projections) {
        buffer_printf(out, "%sPROJECTION ", before);
        print_projection(out, projection);
    }
}

static void print_create_table(struct buffer *out, const struct statement *statement, bool lines) {
    const struct create_table *table = &statement->create_table;
    char separator = lines ? '\n' : ' ';
    buffer_printf(out, "%s%s%s",
                  table->must_exist   ? "REPLACE "
                  : table->or_replace ? "CREATE OR REPLACE "
                                      : "CREATE ",
                  statement->temporary ? "TEMPORARY " : "",
                  table->materialized ? "MATERIALIZED VIEW"
                  : table->dictionary ? "DICTIONARY"
                  : is_view(table)    ? "VIEW"
                                      : "TABLE");
    put_table(out, statement->if_exists ? " IF NOT EXISTS " : " ", table->name);
    put_string(out, " UUID ", table->uuid);
    put_cluster(out, statement);
    if (table->dictionary) {
        print_dictionary(out, table, lines);
        return put_string(out, lines ? "\nCOMMENT " : " COMMENT ", table->comment);
    }
    if (table->materialized) print_view_head(out, table->materialized, separator);
    for (size_t i = 0; i < table->columns.count; i++) {
        buffer_puts(out, i ? (lines ? ",\n    " : ", ") : (lines ? "\n(\n    " : " ("));
        put_column(out, "", &table->columns.items[i]);
    }
    print_elements(out, table, lines ? ",\n    " : ", ");
    if (table->columns.count) buffer_puts(out, lines ? "\n)" : ")");
    put_table(out, " AS ", table->like);
    put_expr(out, " AS ", table->like_function);
    if (table->engine.name && !is_view(table) && !table->like_function &&
        !(table->materialized && table->materialized->to.table)) {
        buffer_printf(out, "%cENGINE = ", separator);
        print_engine(out, &(struct engine_clause){.name = table->engine.name,
                                                  .arguments = table->engine.arguments});
    }
    print_keys(out, &table->engine, separator);
    if (table->materialized) print_view_tail(out, table->materialized, separator);
    if (!table->is_empty) put_string(out, lines ? "\nCOMMENT " : " COMMENT ", table->comment);
    if (!table->select) return;
    buffer_printf(out, "%c%sAS ", separator, table->is_empty ? "EMPTY " : "");
    print_select(out, table->select);
    if (table->is_empty) put_string(out, " COMMENT ", table->comment);
}

static void print_insert(struct buffer *out, const struct statement *statement) {
    const struct insert *insert = &statement->insert;
    put_table(out, "INSERT INTO ", insert->table);
    put_expr(out, "INSERT INTO FUNCTION ", insert->function);
    for (size_t i = 0; i < insert->columns.count; i++)
        put_expr(out, i ? ", " : " (", insert->columns.items[i]);
    if (insert->columns.count) buffer_put(out, ')');
    print_settings(out, &statement->settings);
    if (insert->select) buffer_put(out, ' '), print_select(out, insert->select);
    put_name(out, " FORMAT ", insert->format);
}

static void print_check(struct buffer *out, const struct check *check) {
    put_table(out, "CHECK TABLE ", check->table);
    put_partition(out, " ", &check->partition);
    put_string(out, " PART ", check->part);
}

static void print_optimize(struct buffer *out, const struct statement *statement) {
    put_table(out, "OPTIMIZE TABLE ", statement->optimize.table);
    put_cluster(out, statement);
    put_partition(out, " ", &statement->optimize.partition);
    if (statement->optimize.final) buffer_puts(out, " FINAL");
    if (statement->optimize.cleanup) buffer_puts(out, " CLEANUP");
    if (statement->optimize.deduplicate) buffer_puts(out, " DEDUPLICATE");
    if (statement->optimize.deduplicate_by.count) buffer_puts(out, " BY ");
    print_expr_list(out, &statement->optimize.deduplicate_by);
}

static void print_system(struct buffer *out, const struct statement *statement) {
    const struct system_command *command = &statement->system;
    const char *verb = command->action < SYSTEM_MERGES ? "" : command->stop ? "STOP " : "START ";
    buffer_printf(out, "SYSTEM %s%s", verb, system_action_name(command->action));
    if (command->action == SYSTEM_RESTART_REPLICA && !command->table.table) buffer_put(out, 'S');
    put_cluster(out, statement);
    put_string(out, " ", command->replica);
    if (!command->table.table) put_name(out, " FROM DATABASE ", command->table.database);
    put_table(out, command->replica ? " FROM TABLE " : " ", command->table);
    put_string(out, " FROM ZKPATH ", command->keeper_path);
    if (command->mode) buffer_printf(out, " %s", command->mode);
}

static void print_renames(struct buffer *out, const struct statement *statement) {
    bool renames = statement->kind == STATEMENT_RENAME;
    buffer_puts(out, renames ? "RENAME TABLE" : "EXCHANGE TABLES");
    for (size_t i = 0; i < statement->renames.count; i++) {
        put_table(out, i ? ", " : " ", statement->renames.items[i].from);
        put_table(out, renames ? " TO " : " AND ", statement->renames.items[i].to);
    }
    put_cluster(out, statement);
}

static void print_kill(struct buffer *out, const struct statement *statement) {
    buffer_puts(out, statement->kind == STATEMENT_KILL_QUERY ? "KILL QUERY" : "KILL MUTATION");
    put_cluster(out, statement);
    buffer_puts(out, " WHERE ");
    print_expr(out, statement->kill.where);
    buffer_puts(out, statement->kill.test ? " TEST" : statement->sync ? " SYNC" : " ASYNC");
}

// As after SETTINGS, but without that word.
static void put_assignments(struct buffer *out, const char *before,
                            const struct assignment_list *list) {
    AUTO(buffer) clause = {0};
    print_settings(&clause, list);
    buffer_printf(out, "%s%s", before,
                  buffer_text(&clause) + (list->count ? strlen(" SETTINGS") : 0));
}

const char *explain_kind_name(enum explain_kind kind) {
    static const char *const names[] = {"PLAN", "AST", "SYNTAX", "PIPELINE", "ESTIMATE"};
    return names[kind];
}

static void print_explain(struct buffer *out, const struct explain *explain) {
    buffer_puts(out, "EXPLAIN ");
    put_assignments(out, explain_kind_name(explain->kind), &explain->options);
    buffer_put(out, ' ');
    print_select(out, explain->select);
}

// A statement that is a verb and one database, user or table.
static void print_simple(struct buffer *out, const struct statement *statement, const char *verb,
                         bool names_table) {
    buffer_puts(out, verb);
    if (statement->if_exists)
        buffer_puts(out, text_starts_with(verb, "CREATE") || text_starts_with(verb, "ATTACH")
                             ? " IF NOT EXISTS"
                             : " IF EXISTS");
    if (names_table)
        put_table(out, " ", statement->table);
    else
        put_name(out, " ", statement->name);
    put_cluster(out, statement);
    if (statement->permanently) buffer_puts(out, " PERMANENTLY");
    if (statement->sync) buffer_puts(out, " SYNC");
}

static void print_body(struct buffer *out, const struct statement *s, unsigned flags) {
    switch (s->kind) {
    case STATEMENT_SELECT: return print_select(out, s->select);
    case STATEMENT_INSERT: return print_insert(out, s);
    case STATEMENT_CREATE_DATABASE:
        print_simple(out, s, "CREATE DATABASE", false);
        if (s->database_engine)
            buffer_puts(out, " ENGINE = "), print_engine(out, s->database_engine);
        return put_string(out, " COMMENT ", s->database_comment);
    case STATEMENT_CREATE_TABLE: return print_create_table(out, s, flags & PRINT_MULTILINE);
    case STATEMENT_DROP_DATABASE: return print_simple(out, s, "DROP DATABASE", false);
    case STATEMENT_DROP_TABLE:
        return print_simple(out, s,
                            s->names_view         ? "DROP VIEW"
                            : s->names_dictionary ? "DROP DICTIONARY"
                                                  : "DROP TABLE",
                            true);
    case STATEMENT_TRUNCATE: return print_simple(out, s, "TRUNCATE TABLE", true);
    case STATEMENT_RENAME:
    case STATEMENT_EXCHANGE: return print_renames(out, s);
    case STATEMENT_ALTER: return print_alter(out, s);
    case STATEMENT_CHECK: return print_check(out, &s->check);
    case STATEMENT_OPTIMIZE: return print_optimize(out, s);
    case STATEMENT_SYSTEM: return print_system(out, s);
    case STATEMENT_CREATE_ENTITY:
    case STATEMENT_ALTER_ENTITY:
    case STATEMENT_DROP_ENTITY:
    case STATEMENT_SHOW_CREATE_ENTITY:
    case STATEMENT_SHOW_GRANTS:
    case STATEMENT_CHECK_GRANT:
    case STATEMENT_SET_ROLE:
    case STATEMENT_GRANT:
    case STATEMENT_REVOKE: return print_access_statement(out, s, flags);
    case STATEMENT_DETACH_TABLE: return print_simple(out, s, "DETACH TABLE", true);
    case STATEMENT_ATTACH_TABLE: return print_simple(out, s, "ATTACH TABLE", true);
    case STATEMENT_KILL_MUTATION:
    case STATEMENT_KILL_QUERY: return print_kill(out, s);
    case STATEMENT_EXPLAIN: return print_explain(out, &s->explain);
    case STATEMENT_SET: return put_assignments(out, "SET", &s->settings);
    case STATEMENT_USE: return print_simple(out, s, "USE", false);
    case STATEMENT_SHOW: return print_show(out, &s->show);
    case STATEMENT_SHOW_CREATE_TABLE: return print_simple(out, s, "SHOW CREATE TABLE", true);
    case STATEMENT_SHOW_CREATE_DATABASE: return print_simple(out, s, "SHOW CREATE DATABASE", false);
    case STATEMENT_DESCRIBE:
        buffer_puts(out, "DESCRIBE TABLE ");
        return print_table_source(out, &s->describe);
    case STATEMENT_EXISTS_TABLE: return print_simple(out, s, "EXISTS TABLE", true);
    case STATEMENT_EXISTS_DATABASE: return print_simple(out, s, "EXISTS DATABASE", false);
    case STATEMENT_BACKUP:
    case STATEMENT_RESTORE: return print_backup(out, s);
    case STATEMENT_CREATE_FUNCTION:
    case STATEMENT_DROP_FUNCTION: return print_function_statement(out, s);
    case STATEMENT_KIND_COUNT: UNREACHABLE();
    }
}

void print_statement(struct buffer *out, const struct statement *statement, unsigned flags) {
    AUTO(buffer) body = {0};
    bool hides = flags & PRINT_HIDE_SECRETS && statement->kind != STATEMENT_CREATE_ENTITY;
    print_body(hides ? &body : out, statement, flags);
    if (hides) hide_secrets(buffer_slice(&body), out);
    if (statement->kind == STATEMENT_INSERT || statement->kind == STATEMENT_SET) return;
    // Without a FORMAT between, a table's engine would take the statement's settings for its own.
    bool needs_format =
        (statement->kind == STATEMENT_CREATE_TABLE || statement->kind == STATEMENT_CREATE_ENTITY ||
         statement->kind == STATEMENT_ALTER_ENTITY) &&
        statement->settings.count;
    const char *format = statement->format ? statement->format : needs_format ? "TSV" : NULL;
    put_name(out, " FORMAT ", format);
    print_settings(out, &statement->settings);
}
