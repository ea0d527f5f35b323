// The syntax tree of expressions and SELECT. It lives in an arena. Operators are calls under
// ClickHouse's names: `a + 1` is plus(a, 1), `(a, b)` tuple(a, b), `x::T` CAST(x, 'T').
#pragma once
#include "base/arena.h"

struct ast;
struct select;
struct window_clause;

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
    struct ast_list
        arguments; // FUNCTION; for ASTERISK, the identifiers or the pattern after EXCEPT
    // FUNCTION: the 0.9 of quantile(0.9)(x). ASTERISK: the calls APPLY(f) and REPLACE(x AS name,
    // ...), in order; its `name`, if any, is the pattern of COLUMNS('...').
    struct ast_list parameters;
    bool is_operator;             // FUNCTION: written as `a + b`, `[a]` or `(a, b)`
    struct select *select;        // SUBQUERY
    struct window_clause *window; // FUNCTION: what follows OVER, or NULL
    const struct ast *written;    // the call of a user's function that it stands for, or NULL
    uint32_t height, weight;      // the levels and the nodes below it, which the parser limits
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

struct ratio {
    uint64_t numerator, denominator;
};

// SAMPLE size OFFSET offset. A size above 1 is a number of rows.
struct sample_clause {
    struct ratio size, offset;
};

// What FROM or DESCRIBE names: exactly one of a table, a table function and a subquery.
struct table_source {
    struct table_name name;
    struct ast *function;
    struct select *select;
    const char *alias;
    struct ast_list columns; // identifiers that rename the columns of a subquery; or none
    bool final;
    const struct sample_clause *sample; // or NULL
    bool is_behind_in;                  // it was written as `x IN table`
};

enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_CROSS,
    JOIN_ARRAY,
    JOIN_LEFT_ARRAY
};
enum join_strictness { JOIN_ALL, JOIN_ANY, JOIN_SEMI, JOIN_ANTI, JOIN_ASOF };

struct join_clause {
    enum join_kind kind;
    enum join_strictness strictness;
    bool global;
    bool natural;              // until the planner has filled `list`
    struct table_source table; // but for ARRAY JOIN
    struct ast *on;
    struct ast_list list; // of USING or ARRAY JOIN
};

struct order_item {
    struct ast *expr;
    bool descending, nulls_first;
    bool with_fill;
    struct ast *fill_from, *fill_to, *fill_step;
};

struct order_list {
    struct order_item *items;
    size_t count, capacity;
};

struct frame_limit {
    int direction;      // -1 for PRECEDING, 0 for CURRENT ROW, 1 for FOLLOWING
    struct ast *offset; // NULL for UNBOUNDED
};

struct window_clause {
    const char *name; // in WINDOW
    const char *base; // the named window that it is, or builds on
    struct ast_list partition_by;
    struct order_list order_by;
    const char *frame; // "ROWS" or "RANGE"; NULL for the default
    struct frame_limit start, end;
};

enum grouping_kind { GROUPING_PLAIN, GROUPING_ROLLUP, GROUPING_CUBE, GROUPING_SETS };
enum set_operator { SET_NONE, SET_INTERSECT, SET_EXCEPT };

struct common_table {
    const char *name;
    struct select *select;
    struct ast_list columns; // identifiers that rename its columns; or none
    bool recursive;          // it may name itself
};

struct select {
    VECTOR(struct common_table) common_tables; // WITH name AS (SELECT ...)
    struct ast_list with;                      // WITH expression AS name
    bool distinct;
    struct ast_list columns;
    struct table_source *from; // or NULL
    VECTOR(struct join_clause) joins;
    struct ast *prewhere, *where, *having, *qualify;
    struct ast_list group_by; // for GROUPING SETS, a tuple or a lone key for each set
    enum grouping_kind grouping;
    bool with_totals;
    VECTOR(struct window_clause) windows;
    struct order_list order_by;
    struct ast_list interpolate; // each under the alias of its column
    bool interpolates_all;
    bool group_by_all;
    bool order_by_all; // with the direction of the only item, whose `expr` is NULL
    struct ast_list limit_by;
    bool limit_by_all;
    struct ast *limit_by_count, *limit_by_offset;
    struct ast *limit, *offset;
    bool with_ties;
    struct assignment_list settings;
    bool is_bare_union; // DISTINCT over a UNION that says neither, until the planner has decided
    bool is_enclosed;   // in parentheses
    // `a INTERSECT b` is held as `SELECT * FROM (a)` with b as `set_operand`.
    enum set_operator set_operator;
    struct select *set_operand;
    struct select *union_all; // the next SELECT of a UNION ALL
};

// {name:Type} is a call of this name, with those two as strings.
#define QUERY_PARAMETER "{}"

struct ast *ast_identifier(struct arena *arena, const char *name);
struct ast *ast_asterisk(struct arena *arena);
// SELECT * FROM source
struct select *select_all_from(struct arena *arena, struct table_source source);
struct ast *ast_uint(struct arena *arena, uint64_t value);
struct ast *ast_string(struct arena *arena, struct slice value);
struct ast *ast_function(struct arena *arena, const char *name, struct ast *const *arguments,
                         size_t count);
// CAST(name, 'type') AS name
struct ast *ast_column_as(struct arena *arena, const char *name, const char *type);
bool ast_is_function(const struct ast *node, const char *name);
// Ignores aliases and whether a call was written as an operator.
bool ast_equal(const struct ast *a, const struct ast *b);
// The elements of a tuple, or else the node alone; nothing for NULL. For keys: `ORDER BY (a, b)`.
struct ast_list ast_key_parts(struct arena *arena, struct ast *node);
// A literal as a setting's value: a string without its quotes, a Bool as 0 or 1.
struct slice ast_setting_text(struct arena *arena, const struct ast *literal);
