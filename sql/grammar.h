// What the files of the recursive-descent parser share.
//
// The first error sticks: from then on the current token is TOKEN_END, nothing matches, and every
// rule returns some valid node. So rules do not check each step, and every loop ends.
#pragma once
#include "base/buffer.h"
#include "sql/lexer.h"
#include "sql/operators.h"
#include "sql/parser.h"

struct named_lambda {
    const char *name, *text;
};

struct parser {
    struct slice text;
    struct token token;   // the next one to take
    const char *consumed; // the end of the last one taken
    struct arena *arena;
    struct error *err;
    const struct assignment_list *parameters; // the values for {name:Type}; may be NULL
    struct assignment_list substituted;
    bool expands_functions,
        keeps_call_names; // those of CREATE FUNCTION; the latter for a result's columns
    size_t expansions;
    VECTOR(struct named_lambda) lambdas; // that WITH has named so far
    const struct ast *call;              // whose function's body this text is, or NULL
    const struct ast_list *call_parameters;
    bool failed;
    size_t depth;
    uint32_t tallest; // the greatest height among the nodes of the current SELECT
};

// grammar.c. A `phrase` is keywords or symbols with single spaces between: "IF NOT EXISTS".
struct parser parser_start(struct slice text, struct arena *arena, struct error *err);
void parser_advance(struct parser *p);
// Goes on from a position in the text.
void parser_resume(struct parser *p, const char *at);
bool parser_sees(const struct parser *p, const char *phrase);
bool parser_take(struct parser *p, const char *phrase);
void parser_expect(struct parser *p, const char *phrase);
// A syntax error at the current token. `expected` completes "Expected ...".
void parser_fail(struct parser *p, const char *expected);
PRINTF(3, 4) void parser_reject(struct parser *p, int code, const char *format, ...);
// Refuses by name the first of the '|'-separated phrases that comes next, if any does.
void parser_refuse(struct parser *p, const char *context, const char *phrases);
// Counts one level of nesting until the scope ends.
struct parser *parser_descend(struct parser *p);
void parser_ascend(struct parser **p);
#define NESTED(p)                                                                                  \
    __attribute__((cleanup(parser_ascend), unused)) struct parser *nested_ = parser_descend(p)

// If {name:Type} comes next and has a value, takes it, and returns the value and the two words.
struct ast *take_parameter(struct parser *p, const char **name, const char **type);
bool parser_sees_name(const struct parser *p);
const char *read_name(struct parser *p, const char *what);
const char *read_string(struct parser *p, const char *what);
const char *read_name_or_string(struct parser *p, const char *what);
struct table_name read_table_name(struct parser *p);
const char *read_type(struct parser *p);
// The alias that follows, or NULL.
const char *read_alias(struct parser *p, bool without_as);

// parse_literal.c. NULL unless a literal comes next.
struct ast *read_literal(struct parser *p);
struct ast *read_setting_value(struct parser *p);
void read_assignments(struct parser *p, struct assignment_list *out);

// parse_expr.c
struct ast *make_call(struct parser *p, const char *name, struct ast *const *arguments,
                      size_t count);
#define CALL(p, name, ...)                                                                         \
    make_call(p, name, (struct ast *[]){__VA_ARGS__},                                              \
              sizeof((struct ast *[]){__VA_ARGS__}) / sizeof(struct ast *))
struct ast *read_expr(struct parser *p);
struct ast *read_expr_from(struct parser *p, enum precedence loosest);
struct ast *read_aliased_expr(struct parser *p, bool without_as);
struct ast_list read_expr_list(struct parser *p);
// A list that may be empty, and the symbol that closes it.
struct ast_list read_list_until(struct parser *p, const char *closing);

// parse_call.c
struct ast *read_call(struct parser *p, const char *name); // after the opening parenthesis
// CASE, INTERVAL and typed literals; NULL unless one comes next.
struct ast *read_keyword_form(struct parser *p);

// parse_clauses.c
void read_joins(struct parser *p, struct select *select);
void read_group_by(struct parser *p, struct select *select);
void read_order_by(struct parser *p, struct select *select);
void read_windows(struct parser *p, struct select *select); // each after its keywords
struct window_clause *read_over(struct parser *p);

// parse_select.c
bool parser_sees_select(const struct parser *p); // behind any opening parentheses
struct select *read_select(struct parser *p);
// Goes on after `start`, a first operand that has been read with its parentheses; or NULL.
struct select *read_select_from(struct parser *p, struct select *start);
// Whether the clause FROM comes next, and not a column of that name.
bool parser_sees_from(const struct parser *p);
struct ast_list read_column_names(struct parser *p); // identifiers, and the closing parenthesis
struct table_source read_table_source(struct parser *p);

// parse_view.c
struct refresh_clause *read_refresh(struct parser *p); // these three after their keywords
struct index_declaration read_index(struct parser *p);
struct index_declaration read_index_named(struct parser *p, const char *name);
struct projection_declaration read_projection(struct parser *p);
// What stands before a materialized view's columns, and what stands before its AS.
void read_view_head(struct parser *p, struct materialized *view);
void read_view_tail(struct parser *p, struct create_table *create);

// parse_insert.c: after INSERT INTO. Stops before the data, if any follows.
void read_insert(struct parser *p, struct statement *out);

// parse_table.c and parse_admin.c: each reads the statement if it is of its kinds.
bool read_table_statement(struct parser *p, struct statement *out);
bool read_admin_statement(struct parser *p, struct statement *out);
void read_on_cluster(struct parser *p, struct statement *out);
const char *read_column_name(struct parser *p);
// What follows a column's name and type. A PRIMARY KEY there is added to `key`, if that is given.
void read_column_details(struct parser *p, struct column_declaration *column, struct ast_list *key);
struct column_declaration read_column(struct parser *p, struct ast_list *key);
struct ast_list read_codecs(struct parser *p); // after the opening parenthesis
void read_partition(struct parser *p, struct partition_clause *out);

// parse_alter.c; each after its first keywords.
void read_alter(struct parser *p, struct statement *out);
// CREATE INDEX and DROP INDEX, as the ALTERs that they stand for. False if neither comes next.
bool read_index_statement(struct parser *p, struct statement *out);
void read_delete_from(struct parser *p, struct statement *out);
void read_update(struct parser *p, struct statement *out);
struct ttl_list read_ttl(struct parser *p);

// parse_grant.c and parse_entity.c
bool read_access_statement(struct parser *p, struct statement *out);
bool read_entity_statement(struct parser *p, struct statement *out);
struct role_set read_role_set(struct parser *p);
struct table_name read_grant_scope(struct parser *p); // its names may be "*"

struct constraint_declaration read_constraint(struct parser *p); // parse_table.c; from its name on
void read_dictionary(struct parser *p, struct create_table *create); // dictionary.c; after its name

// user_functions.c
bool read_function_statement(struct parser *p, struct statement *out);
// WITH (x -> ...) AS name
void declare_lambda(struct parser *p, struct ast *lambda);
// The node itself, unless it is the bare name of such a function: then its lambda.
struct ast *expand_function_name(struct parser *p, struct ast *node);
// The call itself, unless a user has defined its function.
struct ast *expand_user_function(struct parser *p, struct ast *call);
// Within a function's body, the argument that a parameter stands for; otherwise NULL.
struct ast *take_argument(struct parser *p, const char *name);

// show.c: behind SHOW.
void read_show(struct parser *p, struct statement *out);
// parser.c: behind INTO OUTFILE or FROM INFILE.
void read_client_file(struct parser *p, struct client_file *out);
