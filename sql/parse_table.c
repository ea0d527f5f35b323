// The statements that define and change databases and tables.
#include "base/guess.h"
#include "sql/grammar.h"

static const char MISSING_DATABASE_ENGINES[] =
    "Backup DataLakeCatalog Dictionary Filesystem HDFS Lazy Memory MySQL Ordinary PostgreSQL "
    "Replicated S3 SQLite";

void read_on_cluster(struct parser *p, struct statement *out) {
    if (parser_take(p, "ON CLUSTER")) out->cluster = read_name_or_string(p, "a cluster's name");
}

static struct table_name read_target(struct parser *p, struct statement *out) {
    struct table_name name = read_table_name(p);
    read_on_cluster(p, out);
    return name;
}

struct ast_list read_codecs(struct parser *p) {
    struct ast_list codecs = read_list_until(p, ")");
    EACH (codec, &codecs) {
        if ((*codec)->kind == AST_IDENTIFIER) (*codec)->kind = AST_FUNCTION;
        if ((*codec)->kind != AST_FUNCTION) parser_fail(p, "only codecs in CODEC(...)");
    }
    return codecs;
}

static void read_nullability(struct parser *p, struct column_declaration *column) {
    if (!column->type) return;
    bool is_nullable = strstr(column->type, "Nullable(") == column->type;
    if (parser_take(p, "NULL") && !is_nullable)
        column->type = arena_printf(p->arena, "Nullable(%s)", column->type);
    else if (parser_take(p, "NOT NULL"))
        column->is_not_null = true;
    if (column->is_not_null && is_nullable)
        parser_reject(p, ERR_SYNTAX_ERROR, "The column %s is Nullable and NOT NULL", column->name);
}

static enum default_kind take_default_kind(struct parser *p) {
    return parser_take(p, "DEFAULT")        ? DEFAULT_VALUE
           : parser_take(p, "MATERIALIZED") ? DEFAULT_MATERIALIZED
           : parser_take(p, "ALIAS")        ? DEFAULT_ALIAS
           : parser_take(p, "EPHEMERAL")    ? DEFAULT_EPHEMERAL
                                            : DEFAULT_NONE;
}

// The columns of a Nested have a dot in their names.
const char *read_column_name(struct parser *p) {
    const char *name = read_name(p, "a column's name");
    return parser_take(p, ".")
               ? arena_printf(p->arena, "%s.%s", name, read_name(p, "a column's name"))
               : name;
}

static bool sees_no_value(const struct parser *p) {
    static const char *const followers[] = {",",     ")",     ";",        "COMMENT",
                                            "AFTER", "FIRST", "SETTINGS", "FORMAT"};
    for (size_t i = 0; i < COUNT_OF(followers); i++)
        if (parser_sees(p, followers[i])) return true;
    return p->token.kind == TOKEN_END;
}

void read_column_details(struct parser *p, struct column_declaration *column,
                         struct ast_list *key) {
    read_nullability(p, column);
    column->default_kind = take_default_kind(p);
    if (column->default_kind && !(column->default_kind == DEFAULT_EPHEMERAL && sees_no_value(p)))
        column->default_expr = read_expr(p);
    read_nullability(p, column);
    for (;;) {
        parser_refuse(p, "A column with",
                      key ? "STATISTICS|COLLATE|SETTINGS" : "STATISTICS|COLLATE");
        if (parser_take(p, "COMMENT"))
            column->comment = read_string(p, "a quoted comment");
        else if (parser_take(p, "CODEC ("))
            column->codecs = read_codecs(p);
        else if (parser_take(p, "TTL"))
            column->ttl = read_expr(p);
        else if (key && parser_take(p, "PRIMARY KEY"))
            ARENA_PUSH(p->arena, key, ast_identifier(p->arena, column->name));
        else
            break;
    }
}

struct column_declaration read_column(struct parser *p, struct ast_list *key) {
    struct column_declaration column = {.name = read_column_name(p)};
    struct parser ahead = *p;
    if (!take_default_kind(&ahead)) column.type = read_type(p);
    read_column_details(p, &column, key);
    return column;
}

struct constraint_declaration read_constraint(struct parser *p) {
    struct constraint_declaration constraint = {read_name(p, "a constraint's name")};
    constraint.is_assumed = parser_take(p, "ASSUME");
    if (!constraint.is_assumed) parser_expect(p, "CHECK");
    constraint.expr = read_expr(p);
    return constraint;
}

static void read_columns(struct parser *p, struct create_table *table) {
    struct ast_list key = {0};
    do {
        parser_refuse(p, "A table with", "FOREIGN KEY");
        if (parser_take(p, "PRIMARY KEY"))
            table->engine.primary_key = read_expr(p);
        else if (parser_take(p, "INDEX"))
            ARENA_PUSH(p->arena, &table->indexes, read_index(p));
        else if (parser_take(p, "CONSTRAINT"))
            ARENA_PUSH(p->arena, &table->constraints, read_constraint(p));
        else if (parser_take(p, "PROJECTION"))
            ARENA_PUSH(p->arena, &table->projections, read_projection(p));
        else
            ARENA_PUSH(p->arena, &table->columns, read_column(p, &key));
    } while (parser_take(p, ",") && !parser_sees(p, ")"));
    parser_expect(p, ")");
    if (key.count && table->engine.primary_key) parser_fail(p, "only one PRIMARY KEY");
    if (key.count) table->engine.primary_key = make_call(p, "tuple", key.items, key.count);
}

static bool take_key(struct parser *p, const char *phrase, struct ast **key) {
    if (*key || !parser_take(p, phrase)) return false;
    *key = read_expr(p);
    parser_refuse(p, "A key with", "DESC");
    parser_take(p, "ASC");
    return true;
}

static bool take_ttl(struct parser *p, struct ttl_list *ttl) {
    if (ttl->count || !parser_take(p, "TTL")) return false;
    *ttl = read_ttl(p);
    return true;
}

static void read_engine(struct parser *p, struct engine_clause *engine) {
    if (parser_take(p, "ENGINE")) {
        parser_take(p, "=");
        engine->name = read_name(p, "an engine's name");
        if (parser_take(p, "(")) engine->arguments = read_list_until(p, ")");
    }
    while (take_key(p, "PARTITION BY", &engine->partition_by) ||
           take_key(p, "PRIMARY KEY", &engine->primary_key) ||
           take_key(p, "ORDER BY", &engine->order_by) ||
           take_key(p, "SAMPLE BY", &engine->sample_by) || take_ttl(p, &engine->ttl))
        continue;
    if (parser_take(p, "SETTINGS")) read_assignments(p, &engine->settings);
}

static struct create_table *read_new_name(struct parser *p, struct statement *out,
                                          bool or_replace) {
    struct create_table *table = &out->create_table;
    out->kind = STATEMENT_CREATE_TABLE;
    out->if_exists = parser_take(p, "IF NOT EXISTS");
    table->or_replace = or_replace;
    table->name = read_table_name(p);
    if (parser_take(p, "UUID")) table->uuid = read_string(p, "a quoted UUID");
    read_on_cluster(p, out);
    return table;
}

static void read_create_table(struct parser *p, struct statement *out, bool or_replace) {
    struct create_table *table = read_new_name(p, out, or_replace);
    if (table->materialized) read_view_head(p, table->materialized);
    if (parser_take(p, "(")) read_columns(p, table);
    struct parser after = *p;
    if (parser_take(&after, "AS") && !parser_sees_select(&after)) {
        *p = after;
        table->like = read_table_name(p);
        if (!table->like.database && parser_take(p, "("))
            table->like_function = read_call(p, MOVE(table->like.table));
    }
    if (table->like_function)
        table->engine.name = "Proxy";
    else
        read_engine(p, &table->engine);
    if (table->materialized) read_view_tail(p, table);
    parser_refuse(p, "CREATE TABLE ...", "CLONE AS");
    table->is_empty = parser_sees(p, "EMPTY AS") && parser_take(p, "EMPTY");
    if (parser_take(p, "COMMENT")) table->comment = read_string(p, "a quoted comment");
    if (!table->like_function && parser_take(p, "AS")) table->select = read_select(p);
    if (parser_take(p, "COMMENT")) table->comment = read_string(p, "a quoted comment");
}

// Whether a list of names without types comes next.
static bool sees_bare_names(const struct parser *p) {
    struct parser ahead = *p;
    if (!parser_take(&ahead, "(")) return false;
    parser_advance(&ahead);
    return parser_sees(&ahead, ",") || parser_sees(&ahead, ")");
}

static void read_create_view(struct parser *p, struct statement *out, bool or_replace) {
    struct create_table *view = read_new_name(p, out, or_replace);
    struct table_source renamed = {.alias = "renamed"};
    view->engine.name = "View";
    if (sees_bare_names(p) && parser_take(p, "("))
        renamed.columns = read_column_names(p);
    else if (parser_take(p, "("))
        read_columns(p, view);
    parser_take(p, "SQL SECURITY INVOKER");
    parser_refuse(p, "A view with", "DEFINER|SQL SECURITY");
    if (parser_take(p, "COMMENT")) view->comment = read_string(p, "a quoted comment");
    if (!parser_take(p, "AS")) parser_fail(p, "AS SELECT, and no ENGINE");
    renamed.select = read_select(p);
    view->select = renamed.columns.count ? select_all_from(p->arena, renamed) : renamed.select;
    if (parser_take(p, "COMMENT")) view->comment = read_string(p, "a quoted comment");
}

static void read_materialized_view(struct parser *p, struct statement *out, bool or_replace) {
    out->create_table.materialized = ARENA_NEW(p->arena, materialized);
    read_create_table(p, out, or_replace);
    if (!out->create_table.select || out->create_table.like.table ||
        out->create_table.like_function)
        parser_fail(p, "AS SELECT");
}

static void read_create_database(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_CREATE_DATABASE;
    out->if_exists = parser_take(p, "IF NOT EXISTS");
    out->name = read_name(p, "a database's name");
    read_on_cluster(p, out);
    if (parser_take(p, "ENGINE")) {
        parser_take(p, "=");
        struct engine_clause engine = {.name = read_name(p, "an engine's name")};
        if (text_equal(engine.name, "Atomic")) {
            parser_take(p, "( )");
        } else if (text_equal(engine.name, "MaterializedPostgreSQL")) {
            if (parser_take(p, "(")) engine.arguments = read_list_until(p, ")");
            if (parser_take(p, "SETTINGS")) read_assignments(p, &engine.settings);
            out->database_engine = arena_copy(p->arena, &engine, sizeof engine);
        } else {
            bool is_known =
                refuse_if_missing("", engine.name, MISSING_DATABASE_ENGINES, &(struct error){0});
            parser_reject(p, is_known ? ERR_NOT_IMPLEMENTED : ERR_UNKNOWN_DATABASE_ENGINE,
                          "The database engine %s is not implemented; only Atomic and "
                          "MaterializedPostgreSQL are",
                          engine.name);
        }
    }
    parser_refuse(p, "A database with", "TABLE OVERRIDE");
    if (parser_take(p, "COMMENT")) out->database_comment = read_string(p, "a quoted comment");
}

static void read_drop(struct parser *p, struct statement *out, enum statement_kind kind) {
    out->kind = kind;
    out->if_exists = parser_take(p, "IF EXISTS");
    parser_refuse(p, "DROP ...", "IF EMPTY");
    if (kind == STATEMENT_DROP_DATABASE)
        out->name = read_name(p, "a database's name");
    else
        out->table = read_table_name(p);
    VECTOR(struct table_name) others = {0};
    while (kind == STATEMENT_DROP_TABLE && parser_take(p, ","))
        ARENA_PUSH(p->arena, &others, read_table_name(p));
    if (others.count) parser_refuse(p, "Dropping several tables", "ON CLUSTER");
    read_on_cluster(p, out);
    out->sync = parser_take(p, "SYNC") || parser_take(p, "NO DELAY");
    EACH (name, &others) {
        out = out->then = arena_copy(p->arena, out, sizeof *out);
        out->table = *name;
    }
}

static void read_renames(struct parser *p, struct statement *out, enum statement_kind kind) {
    out->kind = kind;
    do {
        struct rename rename = {.from = read_table_name(p)};
        parser_expect(p, kind == STATEMENT_RENAME ? "TO" : "AND");
        rename.to = read_table_name(p);
        ARENA_PUSH(p->arena, &out->renames, rename);
    } while (kind == STATEMENT_RENAME && parser_take(p, ","));
    read_on_cluster(p, out);
}

void read_partition(struct parser *p, struct partition_clause *out) {
    if (parser_take(p, "PARTITION ID"))
        out->id = read_string(p, "a quoted partition id");
    else if (parser_take(p, "PARTITION"))
        out->value = read_expr(p);
}

static void read_check(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_CHECK;
    out->check.table = read_table_name(p);
    if (parser_take(p, "PART"))
        out->check.part = read_string(p, "a quoted part name");
    else
        read_partition(p, &out->check.partition);
}

static void read_optimize(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_OPTIMIZE;
    out->optimize.table = read_target(p, out);
    read_partition(p, &out->optimize.partition);
    out->optimize.final = parser_take(p, "FINAL");
    out->optimize.cleanup = parser_take(p, "CLEANUP");
    out->optimize.deduplicate = parser_take(p, "DEDUPLICATE");
    if (out->optimize.deduplicate && parser_take(p, "BY"))
        out->optimize.deduplicate_by = read_expr_list(p);
    out->optimize.cleanup |= parser_take(p, "CLEANUP");
}

static void read_attachment(struct parser *p, struct statement *out, bool attaches) {
    out->kind = attaches ? STATEMENT_ATTACH_TABLE : STATEMENT_DETACH_TABLE;
    out->if_exists = parser_take(p, attaches ? "IF NOT EXISTS" : "IF EXISTS");
    out->table = read_target(p, out);
    if (attaches) return parser_refuse(p, "ATTACH TABLE with", "(|UUID|FROM|ENGINE|AS");
    out->permanently = parser_take(p, "PERMANENTLY");
    out->sync = parser_take(p, "SYNC") || parser_take(p, "NO DELAY");
}

bool read_table_statement(struct parser *p, struct statement *out) {
    if (parser_take(p, "INSERT INTO")) {
        read_insert(p, out);
    } else if (parser_take(p, "CREATE TABLE")) {
        read_create_table(p, out, false);
    } else if (parser_take(p, "CREATE OR REPLACE TABLE")) {
        read_create_table(p, out, true);
    } else if ((out->temporary = parser_take(p, "CREATE TEMPORARY TABLE"))) {
        read_create_table(p, out, false);
    } else if ((out->temporary = parser_take(p, "CREATE OR REPLACE TEMPORARY TABLE"))) {
        read_create_table(p, out, true);
    } else if (parser_take(p, "REPLACE TABLE")) {
        read_create_table(p, out, true);
        out->create_table.must_exist = true;
    } else if (parser_take(p, "UPDATE")) {
        read_update(p, out);
    } else if (parser_take(p, "CREATE VIEW")) {
        read_create_view(p, out, false);
    } else if (parser_take(p, "CREATE OR REPLACE VIEW")) {
        read_create_view(p, out, true);
    } else if (parser_take(p, "CREATE MATERIALIZED VIEW")) {
        read_materialized_view(p, out, false);
    } else if (parser_take(p, "CREATE OR REPLACE MATERIALIZED VIEW")) {
        read_materialized_view(p, out, true);
    } else if (parser_take(p, "CREATE DICTIONARY")) {
        read_dictionary(p, read_new_name(p, out, false));
    } else if (parser_take(p, "CREATE OR REPLACE DICTIONARY")) {
        read_dictionary(p, read_new_name(p, out, true));
    } else if (parser_take(p, "CREATE DATABASE")) {
        read_create_database(p, out);
    } else if (parser_take(p, "DROP TABLE") || (out->names_view = parser_take(p, "DROP VIEW")) ||
               (out->names_dictionary = parser_take(p, "DROP DICTIONARY")) ||
               (out->temporary = parser_take(p, "DROP TEMPORARY TABLE"))) {
        read_drop(p, out, STATEMENT_DROP_TABLE);
    } else if (parser_take(p, "DROP DATABASE")) {
        read_drop(p, out, STATEMENT_DROP_DATABASE);
    } else if (parser_take(p, "TRUNCATE")) {
        parser_refuse(p, "TRUNCATE", "DATABASE|ALL TABLES");
        out->temporary = parser_take(p, "TEMPORARY");
        parser_take(p, "TABLE");
        read_drop(p, out, STATEMENT_TRUNCATE);
    } else if (parser_take(p, "RENAME TABLE") || parser_take(p, "RENAME DICTIONARY")) {
        read_renames(p, out, STATEMENT_RENAME);
    } else if (parser_take(p, "EXCHANGE TABLES") || parser_take(p, "EXCHANGE DICTIONARIES")) {
        read_renames(p, out, STATEMENT_EXCHANGE);
    } else if (parser_take(p, "ALTER TABLE")) {
        read_alter(p, out);
    } else if (parser_take(p, "DELETE FROM")) {
        read_delete_from(p, out);
    } else if (parser_take(p, "DETACH TABLE") || parser_take(p, "DETACH VIEW") ||
               parser_take(p, "DETACH DICTIONARY")) {
        read_attachment(p, out, false);
    } else if (parser_take(p, "ATTACH TABLE") || parser_take(p, "ATTACH VIEW") ||
               parser_take(p, "ATTACH DICTIONARY")) {
        read_attachment(p, out, true);
    } else if (parser_take(p, "OPTIMIZE TABLE")) {
        read_optimize(p, out);
    } else if (parser_take(p, "CHECK TABLE")) {
        read_check(p, out);
    } else {
        return false;
    }
    return true;
}
