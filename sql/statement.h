// The syntax tree of statements. It lives in an arena. An absent clause is NULL, empty or false.
#pragma once
#include "sql/ast.h"

enum default_kind { DEFAULT_NONE, DEFAULT_VALUE, DEFAULT_MATERIALIZED, DEFAULT_ALIAS };

struct column_declaration {
    const char *name;
    const char *type; // as text, with NULL or NOT NULL applied; absent if the default implies it
    enum default_kind default_kind;
    struct ast *default_expr;
    struct ast_list codecs; // each a function, such as ZSTD(3) or Delta()
    const char *comment;
};

struct engine_clause {
    const char *name; // absent without ENGINE
    struct ast_list arguments;
    struct ast *partition_by, *primary_key, *order_by;
    struct assignment_list settings;
};

struct create_table {
    struct table_name name;
    const char *uuid; // UUID '...'
    bool or_replace;
    VECTOR(struct column_declaration) columns;
    struct table_name like;    // AS other_table
    struct ast *like_function; // AS remote(...)
    struct engine_clause engine;
    const char *comment;
    struct select *select; // AS SELECT; with the engine "View", it is a CREATE VIEW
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
    bool final;
};

struct check {
    struct table_name table;
    struct partition_clause partition;
    const char *part; // or NULL
};

// ALTER TABLE ... MODIFY SETTING and RESET SETTING; the latter's assignments have no value.
struct alter {
    struct table_name table;
    struct assignment_list settings;
};

enum system_action {
    SYSTEM_SYNC_REPLICA,
    SYSTEM_RESTART_REPLICA,
    SYSTEM_RESTORE_REPLICA,
    SYSTEM_DROP_REPLICA,
    SYSTEM_FLUSH_LOGS,
    SYSTEM_FLUSH_DISTRIBUTED,
    SYSTEM_RELOAD_CONFIG,
    SYSTEM_MERGES, // this and the following are stopped and started
    SYSTEM_FETCHES,
    SYSTEM_REPLICATION_QUEUES,
    SYSTEM_DISTRIBUTED_SENDS,
};

struct system_command {
    enum system_action action;
    bool stop;
    struct table_name table; // absent for all tables
    const char *mode;        // SYNC REPLICA: "STRICT", "LIGHTWEIGHT" or "PULL"
    const char *replica;     // DROP REPLICA 'name' [FROM TABLE t | FROM ZKPATH 'path']
    const char *keeper_path;
};

enum password_kind {
    PASSWORD_NONE,
    PASSWORD_PLAIN,  // BY 'text', with plaintext_password, sha256_password or no method
    PASSWORD_SHA256, // WITH sha256_hash BY 'hex' [SALT 'text']
};

struct create_user {
    const char *name;
    bool or_replace;
    enum password_kind password_kind;
    const char *password, *salt;
    const char *profile; // SETTINGS PROFILE
};

struct create_profile {
    const char *name;
    bool or_replace;
    struct assignment_list settings;
};

enum explain_kind { EXPLAIN_PLAN, EXPLAIN_AST, EXPLAIN_SYNTAX, EXPLAIN_PIPELINE, EXPLAIN_ESTIMATE };

struct explain {
    enum explain_kind kind;
    struct assignment_list options;
    struct select *select;
};

struct grant {
    VECTOR(const char *) privileges; // upper case: "SELECT", "CREATE TABLE", "ALL"
    struct table_name on;            // "*" stands for any
    VECTOR(const char *) users;
    bool with_grant_option;
};

struct kill_query {
    struct ast *where; // over system.processes
    bool test;         // only list the queries
};

// SHOW TABLES, SHOW DATABASES and the others that list names.
struct show {
    const char *what;     // upper case: "TABLES", "DATABASES", "PROCESSLIST", "CLUSTERS"...
    const char *database; // FROM
    struct ast *like;     // a string literal
    bool not_like, like_ignores_case;
    struct ast *limit;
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
    STATEMENT_SYSTEM,
    STATEMENT_CREATE_USER,
    STATEMENT_DROP_USER,
    STATEMENT_CREATE_PROFILE,
    STATEMENT_DROP_PROFILE,
    STATEMENT_GRANT,
    STATEMENT_REVOKE,
    STATEMENT_KILL_QUERY,
    STATEMENT_SET,
    STATEMENT_USE,
    STATEMENT_SHOW,
    STATEMENT_SHOW_CREATE_TABLE,
    STATEMENT_SHOW_CREATE_DATABASE,
    STATEMENT_DESCRIBE,
    STATEMENT_CHECK,
    STATEMENT_EXPLAIN,
    STATEMENT_EXISTS_TABLE,
    STATEMENT_EXISTS_DATABASE,
    STATEMENT_KIND_COUNT,
};

struct statement {
    enum statement_kind kind;
    const char *cluster; // ON CLUSTER
    bool if_exists;      // IF EXISTS, or IF NOT EXISTS in a CREATE
    bool sync;           // DROP ... SYNC, KILL QUERY ... SYNC
    bool temporary;      // it creates or names a temporary table
    const char *format;  // of the result
    // SET's; or those for this statement, which for a SELECT include its own.
    struct assignment_list settings;
    union {
        struct select *select;
        struct insert insert;
        struct create_table create_table;
        const char *name;              // of a database; or of the user or profile to drop
        struct table_name table;       // DROP TABLE, TRUNCATE, SHOW CREATE TABLE, EXISTS TABLE
        VECTOR(struct rename) renames; // RENAME; EXCHANGE has one
        struct alter alter;
        struct optimize optimize;
        struct check check;
        struct system_command system;
        struct create_user create_user;
        struct create_profile create_profile;
        struct explain explain;
        struct grant grant; // GRANT, REVOKE
        struct kill_query kill;
        struct show show;
        struct table_source describe;
    };
};

bool is_view(const struct create_table *create);
