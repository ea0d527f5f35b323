// The clauses of CREATE MATERIALIZED VIEW, and the INDEX and PROJECTION elements of a table.
#pragma once

#include "sql/ast.h"

// As in "1 DAY 2 HOUR". At most one of the two is not 0.
struct period {
    uint64_t months, seconds;
};

struct refresh_clause {
    bool after; // the period runs from the end of the last refresh; otherwise it is EVERY
    struct period period, offset, spread;
    VECTOR(struct table_name) depends_on;
    struct assignment_list settings;
    bool append;
};

// Without TO, the view is itself a table of its ENGINE. With it, its engine is "MaterializedView".
struct materialized {
    struct refresh_clause *refresh; // or NULL for one that follows inserts
    struct table_name to;
    const char *definer; // whose rights it runs with; NULL for the user `default`
    bool populate, empty;
};

struct index_declaration {
    const char *name;
    struct ast *expr;
    struct ast *type; // a function, such as set(100) or minmax()
    uint64_t granularity;
};

struct projection_declaration {
    const char *name;
    struct select *select;
};

struct period_unit {
    const char *name;
    struct period length;
};
// The longest first. Ends with a NULL name.
extern const struct period_unit period_units[];

struct buffer;
// From EVERY or AFTER on, without APPEND.
void print_refresh(struct buffer *out, const struct refresh_clause *refresh);
// What stands before the view's columns, and what stands before its AS.
void print_view_head(struct buffer *out, const struct materialized *view, char separator);
void print_view_tail(struct buffer *out, const struct materialized *view, char separator);
// "set(100)" or "minmax".
void print_index_type(struct buffer *out, const struct index_declaration *index);
// Each from its name on.
void print_index(struct buffer *out, const struct index_declaration *index);
void print_projection(struct buffer *out, const struct projection_declaration *projection);
