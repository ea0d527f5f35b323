// Text to syntax trees, which live in the arena and keep no pointer into the text.
// Bad syntax is ERR_SYNTAX_ERROR, with its position. ClickHouse syntax that ramet lacks is
// ERR_NOT_IMPLEMENTED, by name. Nesting deeper than PARSER_MAX_DEPTH is ERR_TOO_DEEP_RECURSION.
#pragma once
#include "base/error.h"
#include "sql/statement.h"

enum { PARSER_MAX_DEPTH = 1000, PARSER_MAX_JOINS = 100 };

// Parses the statement at the start of `text`, and sets `*used` to where the rest begins: past any
// semicolon and the blanks and comments behind it, or at the data of an INSERT.
MUST_CHECK int parse_leading_statement(struct slice text, struct arena *arena,
                                       struct statement **out, size_t *used, struct error *err);
// The same for a user's text, with string or NULL literals for {name:Type}; the last of a name
// counts. With `parameters`, the calls of users' functions are replaced by their bodies.
MUST_CHECK int parse_with_parameters(struct slice text, const struct assignment_list *parameters,
                                     struct arena *arena, struct statement **out, size_t *used,
                                     struct error *err);
// These take the whole text.
MUST_CHECK int parse_statement(struct slice text, struct arena *arena, struct statement **out,
                               struct error *err);
MUST_CHECK int parse_expression(struct slice text, struct arena *arena, struct ast **out,
                                struct error *err);
// Parses the expression at the start of `text`, and sets `*used` to the start of the next token.
// `parameters` may be NULL.
MUST_CHECK int parse_leading_expression(struct slice text, const struct assignment_list *parameters,
                                        struct arena *arena, struct ast **out, size_t *used,
                                        struct error *err);

// The lambda that CREATE FUNCTION gave this name, as text in `arena`; or NULL. Any thread.
typedef const char *function_source_fn(const char *name, struct arena *arena);
// The server hands in its store at start, and tells which functions begin with a lambda.
void parser_set_function_source(function_source_fn *find, bool (*takes_lambda)(const char *name));
