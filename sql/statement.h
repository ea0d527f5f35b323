// The syntax tree of statements. It lives in an arena. An absent clause is NULL, empty or false.
#pragma once
#include "sql/access.h"
#include "sql/ast.h"
#include "sql/dictionary.h"
#include "sql/view.h"

enum default_kind {
    DEFAULT_NONE,
    DEFAULT_VALUE,
    DEFAULT_MATERIALIZED,
    DEFAULT_ALIAS,
    DEFAULT_EPHEMERAL
};

static inline bool is_stored_kind(enum default_kind kind) { return kind < DEFAULT_ALIAS; }

struct column_declaration {
    const char *name;
    const char *type; // as text, with NULL or NOT NULL applied; absent if the default implies it
    enum default_kind default_kind;
    struct ast *default_expr;
    struct ast_list codecs; // each a function, such as ZSTD(3) or Delta()
    const char *comment;
    struct ast *ttl;
    bool is_not_null; // it says so
    // Not SQL: see storage/schema/history.h. Both are 0 in a table that has never been altered.
    uint32_t id, added_s;
};

enum ttl_action { TTL_DELETE, TTL_GROUP_BY, TTL_RECOMPRESS, TTL_TO_DISK, TTL_TO_VOLUME };

struct ttl_clause {
    struct ast *when;
    enum ttl_action action;
    struct ast *where;          // DELETE, GROUP BY
    struct ast_list list;       // GROUP BY's keys, or RECOMPRESS's codecs
    struct assignment_list set; // GROUP BY; each value is an aggregate
    const char *destination;    // the disk or volume
};

struct ttl_list {
    struct ttl_clause *items;
    size_t count, capacity;
};

struct engine_clause {
    const char *name; // absent without ENGINE
    struct ast_list arguments;
    struct ast *partition_by, *primary_key, *order_by, *sample_by;
    struct ttl_list ttl;
    struct assignment_list settings;
};

struct constraint_declaration {
    const char *name;
    struct ast *expr;
    bool is_assumed; // ASSUME is never checked
};

struct create_table {
    struct table_name name;
    const char *uuid;            // UUID '...'
    bool or_replace, must_exist; // both for REPLACE TABLE
    bool is_empty;               // EMPTY AS SELECT
    VECTOR(struct column_declaration) columns;
    struct table_name like;    // AS other_table
    struct ast *like_function; // AS remote(...)
    struct engine_clause engine;
    uint32_t version, last_column_id; // not SQL: see storage/schema/history.h
    const char *comment;
    struct select *select;             // AS SELECT; with the engine "View", it is a CREATE VIEW
    struct materialized *materialized; // it is a CREATE MATERIALIZED VIEW
    VECTOR(struct index_declaration) indexes;
    VECTOR(struct projection_declaration) projections;
    VECTOR(struct constraint_declaration) constraints;
    struct dictionary_clause *dictionary; // it is a CREATE DICTIONARY
};

struct insert {
    struct table_name table;
    struct ast *function;    // INSERT INTO FUNCTION
    struct ast_list columns; // identifiers
    struct select *select;
    const char *format; // of the data that follows the statement; "Values" after VALUES
};

struct rename {
    struct table_name from, to;
};

// PARTITION 202401, PARTITION ('a', 1) or PARTITION ID '202401'.
struct partition_clause {
    struct ast *value;
    const char *id;
};

struct optimize {
    struct table_name table;
    struct partition_clause partition;
    bool final, cleanup, deduplicate;
    struct ast_list deduplicate_by;
};

struct check {
    struct table_name table;
    struct partition_clause partition;
    const char *part; // or NULL
};

// Each comment lists the fields of `struct alter_command` that the kind uses.
enum alter_kind {
    // These change the structure, which replicas share.
    ALTER_ADD_COLUMN,       // column; first or other, after which it goes
    ALTER_DROP_COLUMN,      // name
    ALTER_RENAME_COLUMN,    // name; other, the new one
    ALTER_MODIFY_COLUMN,    // as ADD, but only what is given changes; or column's name and removes
    ALTER_COMMENT_COLUMN,   // name; other, the comment
    ALTER_ADD_CONSTRAINT,   // constraint
    ALTER_DROP_CONSTRAINT,  // name
    ALTER_MODIFY_ORDER_BY,  // expr
    ALTER_MODIFY_SAMPLE_BY, // expr
    ALTER_REMOVE_SAMPLE_BY,
    ALTER_MODIFY_TTL, // ttl
    ALTER_REMOVE_TTL,
    ALTER_ADD_INDEX,       // index; first or other
    ALTER_DROP_INDEX,      // name
    ALTER_ADD_PROJECTION,  // projection; first or other
    ALTER_DROP_PROJECTION, // name
    // These change only this server's table.
    ALTER_MODIFY_SETTING, // assignments
    ALTER_RESET_SETTING,  // assignments, without values
    ALTER_MODIFY_COMMENT, // other
    ALTER_MODIFY_QUERY,   // select
    ALTER_MODIFY_REFRESH, // refresh
    // These are mutations. Each may have a partition.
    ALTER_UPDATE,                 // assignments; expr, the condition
    ALTER_DELETE,                 // expr
    ALTER_CLEAR_COLUMN,           // name
    ALTER_MATERIALIZE_COLUMN,     // name
    ALTER_MATERIALIZE_INDEX,      // name
    ALTER_MATERIALIZE_PROJECTION, // name
    ALTER_MATERIALIZE_TTL,
    ALTER_REWRITE_PARTS,
    // These have a partition, or else the name of a part. ALL has neither.
    ALTER_DROP_PARTITION,
    ALTER_DETACH_PARTITION,
    ALTER_ATTACH_PARTITION,  // table, if it is attached FROM one
    ALTER_REPLACE_PARTITION, // table
    ALTER_MOVE_PARTITION,    // table; or other, a disk or with to_volume a volume
    ALTER_DROP_DETACHED,
    ALTER_KIND_COUNT,
};

struct alter_command {
    enum alter_kind kind;
    bool if_exists; // or IF NOT EXISTS
    bool first, to_volume;
    const char *name, *other;
    const char *removes; // "DEFAULT", "MATERIALIZED", "ALIAS", "CODEC", "COMMENT" or "TTL"
    struct column_declaration column;
    struct index_declaration index;
    struct projection_declaration projection;
    struct constraint_declaration constraint;
    struct select *select;
    struct refresh_clause *refresh;
    struct ast *expr;
    struct ttl_list ttl;
    struct assignment_list assignments;
    struct partition_clause partition;
    struct table_name table;
};

struct alter_commands {
    struct alter_command *items;
    size_t count, capacity;
};

struct alter {
    struct table_name table;
    struct alter_commands commands;
    bool is_delete_from; // its one command was written as DELETE FROM
};

static inline bool alters_structure(enum alter_kind kind) { return kind < ALTER_MODIFY_SETTING; }
static inline bool alters_partition(enum alter_kind kind) { return kind >= ALTER_DROP_PARTITION; }
static inline bool alters_view(enum alter_kind kind) {
    return kind == ALTER_MODIFY_QUERY || kind == ALTER_MODIFY_REFRESH;
}
// Of a skip index or a projection.
static inline bool alters_element(enum alter_kind kind) {
    return (kind >= ALTER_ADD_INDEX && kind <= ALTER_DROP_PROJECTION) ||
           kind == ALTER_MATERIALIZE_INDEX || kind == ALTER_MATERIALIZE_PROJECTION;
}
static inline bool alters_rows(enum alter_kind kind) {
    return kind >= ALTER_UPDATE && !alters_partition(kind);
}

enum system_action {
    SYSTEM_SYNC_REPLICA,
    SYSTEM_RESTART_REPLICA,
    SYSTEM_RESTORE_REPLICA,
    SYSTEM_DROP_REPLICA,
    SYSTEM_RESYNC_TABLE,
    SYSTEM_FLUSH_LOGS,
    SYSTEM_FLUSH_DISTRIBUTED,
    SYSTEM_REFRESH_VIEW,
    SYSTEM_WAIT_VIEW,
    SYSTEM_CANCEL_VIEW,
    SYSTEM_FLUSH_ASYNC_INSERTS,
    SYSTEM_DROP_UNCOMPRESSED_CACHE,
    SYSTEM_DROP_OTHER_CACHE, // any that ClickHouse has and ramet has not
    SYSTEM_RELOAD_DICTIONARY,
    SYSTEM_RELOAD_DICTIONARIES,
    SYSTEM_RELOAD_USERS,
    SYSTEM_RELOAD_CONFIG,
    SYSTEM_MERGES, // this and the following are stopped and started
    SYSTEM_TTL_MERGES,
    SYSTEM_FETCHES,
    SYSTEM_REPLICATION_QUEUES,
    SYSTEM_VIEW,
    SYSTEM_VIEWS,
    SYSTEM_MOVES,
    SYSTEM_DISTRIBUTED_SENDS,
};

struct system_command {
    enum system_action action;
    bool stop;
    struct table_name table; // absent for all tables
    const char *mode;        // SYNC REPLICA: "STRICT", "LIGHTWEIGHT" or "PULL"
    const char *replica;     // DROP REPLICA 'name' [FROM TABLE t | DATABASE d | ZKPATH 'path']
    const char *keeper_path;
};

enum explain_kind { EXPLAIN_PLAN, EXPLAIN_AST, EXPLAIN_SYNTAX, EXPLAIN_PIPELINE, EXPLAIN_ESTIMATE };

struct explain {
    enum explain_kind kind;
    struct assignment_list options;
    struct select *select;
};

struct kill_query {
    struct ast *where; // over system.processes, or for KILL MUTATION system.mutations
    bool test;         // only list the queries
};

// SHOW TABLES, SHOW DATABASES and the others that list names.
struct show {
    const char *what;     // upper case: "TABLES", "DATABASES", "PROCESSLIST", "CLUSTERS"...
    struct table_name of; // FROM or ON; either part may be absent
    const char *name;     // of SHOW CLUSTER and SHOW SETTING
    struct ast *like;     // a string literal
    bool is_full, not_like, like_ignores_case;
    struct ast *where, *limit;
};

// INTO OUTFILE or FROM INFILE. The client deals with it, so it is never printed.
struct client_file {
    const char *path, *compression;
    bool appends, truncates, also_prints;
};

// CREATE FUNCTION name AS lambda, and DROP FUNCTION name.
struct user_function {
    const char *name;
    struct ast *lambda;
    bool or_replace;
};

enum statement_kind {
    STATEMENT_SELECT,
    STATEMENT_INSERT,
    STATEMENT_CREATE_DATABASE,
    STATEMENT_CREATE_TABLE,
    STATEMENT_DROP_DATABASE,
    STATEMENT_DROP_TABLE,
    STATEMENT_TRUNCATE,
    STATEMENT_RENAME,
    STATEMENT_EXCHANGE,
    STATEMENT_ALTER,
    STATEMENT_OPTIMIZE,
    STATEMENT_DETACH_TABLE,
    STATEMENT_ATTACH_TABLE,
    STATEMENT_KILL_MUTATION,
    STATEMENT_SYSTEM,
    STATEMENT_CREATE_ENTITY,
    STATEMENT_ALTER_ENTITY,
    STATEMENT_DROP_ENTITY,
    STATEMENT_GRANT,
    STATEMENT_REVOKE,
    STATEMENT_KILL_QUERY,
    STATEMENT_SET,
    STATEMENT_SET_ROLE,
    STATEMENT_USE,
    STATEMENT_CHECK_GRANT,
    STATEMENT_SHOW,
    STATEMENT_SHOW_GRANTS,
    STATEMENT_SHOW_CREATE_ENTITY,
    STATEMENT_SHOW_CREATE_TABLE,
    STATEMENT_SHOW_CREATE_DATABASE,
    STATEMENT_DESCRIBE,
    STATEMENT_CHECK,
    STATEMENT_EXPLAIN,
    STATEMENT_EXISTS_TABLE,
    STATEMENT_EXISTS_DATABASE,
    STATEMENT_BACKUP,
    STATEMENT_RESTORE,
    STATEMENT_CREATE_FUNCTION,
    STATEMENT_DROP_FUNCTION,
    STATEMENT_KIND_COUNT,
};

struct statement {
    enum statement_kind kind;
    const char *cluster;   // ON CLUSTER
    bool if_exists;        // IF EXISTS, or IF NOT EXISTS in a CREATE
    bool sync;             // DROP ... SYNC, KILL QUERY ... SYNC
    bool permanently;      // DETACH
    bool names_view;       // DROP VIEW
    bool names_dictionary; // DROP DICTIONARY and the like
    bool temporary;        // it creates or names a temporary table
    const char *format;    // of the result
    // SET's; or those for this statement, which for a SELECT include its own.
    struct assignment_list settings;
    struct assignment_list parameters; // each {name:Type} that got a value, as the cast it became
    struct client_file file;
    struct statement *then; // for the next table of DROP TABLE a, b
    const char *database_comment;
    struct engine_clause *database_engine; // of a CREATE DATABASE; NULL for Atomic
    union {
        struct select *select;
        struct insert insert;
        struct create_table create_table;
        const char *name;              // of a database
        struct table_name table;       // of a statement that names nothing else
        VECTOR(struct rename) renames; // RENAME; EXCHANGE has one
        struct alter alter;
        struct optimize optimize;
        struct check check;
        struct system_command system;
        struct entity_statement entity;
        struct role_set roles; // SET ROLE; not given for DEFAULT
        struct show_grants show_grants;
        struct explain explain;
        struct grant grant; // GRANT, REVOKE, CHECK GRANT
        struct kill_query kill;
        struct show show;
        struct user_function function;
        struct table_source describe;
        struct backup_statement *backup; // BACKUP, RESTORE: see sql/backup.h
    };
};

bool is_view(const struct create_table *create);
// Whether its SELECT is a part of its definition, as in both kinds of view.
bool keeps_select(const struct create_table *create);
// Whether the statement fills the new table from its SELECT.
bool fills_table(const struct create_table *create);
