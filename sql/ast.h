// The syntax tree of expressions and SELECT. It lives in an arena. Operators are calls under
// ClickHouse's names: `a + 1` is plus(a, 1), `(a, b)` tuple(a, b), `x::T` CAST(x, 'T').
#pragma once
#include "base/arena.h"

struct ast;
struct select;

struct ast_list {
    struct ast **items;
    size_t count, capacity;
};

enum ast_kind {
    AST_LITERAL,
    AST_IDENTIFIER,
    AST_FUNCTION,
    AST_ASTERISK,
    AST_SUBQUERY,
};

enum literal_kind {
    LITERAL_NULL,
    LITERAL_BOOL, // in `uint`
    LITERAL_UINT,
    LITERAL_INT, // negative
    LITERAL_FLOAT,
    LITERAL_STRING,
};

struct literal {
    enum literal_kind kind;
    union {
        uint64_t uint;
        int64_t sint;
        double real;
        struct slice string; // also NUL-terminated
    };
};

struct ast {
    enum ast_kind kind;
    const char *alias;      // or NULL
    struct literal literal; // LITERAL
    const char *name;       // IDENTIFIER, FUNCTION
    // IDENTIFIER and ASTERISK: what stands before the name, as in `database.table.name`, or NULL.
    const char *database, *table;
    struct ast_list arguments;  // FUNCTION; for ASTERISK, the identifiers after EXCEPT
    struct ast_list parameters; // FUNCTION: the 0.9 of quantile(0.9)(x)
    bool is_operator;           // FUNCTION: written as `a + b`, `[a]` or `(a, b)`
    struct select *select;      // SUBQUERY
    uint32_t height, weight;    // the levels and the nodes below it, which the parser limits
};

// `name = value` in SET and SETTINGS.
struct assignment {
    const char *name;
    struct ast *value; // a literal; NULL for DEFAULT
};

struct assignment_list {
    struct assignment *items;
    size_t count, capacity;
};

struct table_name {
    const char *database; // or NULL for the current one
    const char *table;
};

// What FROM or DESCRIBE names: exactly one of a table, a table function and a subquery.
struct table_source {
    struct table_name name;
    struct ast *function;
    struct select *select;
    const char *alias;
    bool final;
};

struct order_item {
    struct ast *expr;
    bool descending, nulls_first;
};

struct common_table {
    const char *name;
    struct select *select;
};

struct select {
    VECTOR(struct common_table) common_tables; // WITH name AS (SELECT ...)
    struct ast_list with;                      // WITH expression AS name
    bool distinct;
    struct ast_list columns;
    struct table_source *from; // or NULL
    struct ast *prewhere, *where, *having;
    struct ast_list group_by;
    VECTOR(struct order_item) order_by;
    bool group_by_all;
    bool order_by_all; // with the direction of the only item, whose `expr` is NULL
    struct ast_list limit_by;
    struct ast *limit_by_count, *limit_by_offset;
    struct ast *limit, *offset;
    struct assignment_list settings;
    struct select *union_all; // the next SELECT of a UNION ALL
};

struct ast *ast_identifier(struct arena *arena, const char *name);
struct ast *ast_uint(struct arena *arena, uint64_t value);
struct ast *ast_string(struct arena *arena, struct slice value);
struct ast *ast_function(struct arena *arena, const char *name, struct ast *const *arguments,
                         size_t count);
bool ast_is_function(const struct ast *node, const char *name);
// Ignores aliases and whether a call was written as an operator.
bool ast_equal(const struct ast *a, const struct ast *b);
// The elements of a tuple, or else the node alone; nothing for NULL. For keys: `ORDER BY (a, b)`.
struct ast_list ast_key_parts(struct arena *arena, struct ast *node);
// A literal as a setting's value: a string without its quotes, a Bool as 0 or 1.
struct slice ast_setting_text(struct arena *arena, const struct ast *literal);
