// Syntax trees back to SQL that parses to the same tree.
#pragma once
#include "base/buffer.h"
#include "sql/statement.h"

// In back quotes if it needs them.
void print_identifier(struct buffer *out, const char *name);
void print_string_literal(struct buffer *out, struct slice text);
void print_table_name(struct buffer *out, struct table_name name);
// With operators, as SHOW CREATE does: `qty * 100`.
void print_expr(struct buffer *out, const struct ast *node);
void print_expr_list(struct buffer *out, const struct ast_list *list);
// As ClickHouse names a result column: `multiply(qty, 100)`, or the alias.
void print_column_name(struct buffer *out, const struct ast *node);
void print_select(struct buffer *out, const struct select *select);
// From the engine's name on, on one line, as `system.tables.engine_full`.
void print_engine(struct buffer *out, const struct engine_clause *engine);

enum print_flag {
    PRINT_MULTILINE = 1 << 0,    // CREATE TABLE as SHOW CREATE lays it out
    PRINT_HIDE_SECRETS = 1 << 1, // passwords become '[HIDDEN]'
};
// Prints any kind of statement, without an INSERT's data.
void print_statement(struct buffer *out, const struct statement *statement, unsigned flags);
// Pieces of that.
void print_access_statement(struct buffer *out, const struct statement *statement, unsigned flags);
void print_function_statement(struct buffer *out, const struct statement *statement);
void print_sample(struct buffer *out, const struct sample_clause *sample); // nothing for NULL
void print_show(struct buffer *out, const struct show *show);
void print_grant_scope(struct buffer *out, struct table_name on); // `db.*`
void print_entity_name(struct buffer *out, struct entity_name name);
// " SETTINGS a = 1, b = 'x'", or nothing for an empty list.
void print_settings(struct buffer *out, const struct assignment_list *settings);
void print_table_source(struct buffer *out, const struct table_source *source);
// "SYNC REPLICA"; without the STOP or START of those that have one.
const char *system_action_name(enum system_action action);
const char *explain_kind_name(enum explain_kind kind);
// "GLOBAL ANY LEFT JOIN"
void print_join_keywords(struct buffer *out, const struct join_clause *join);
// What stands in the parentheses after OVER.
void print_window(struct buffer *out, const struct window_clause *window);
// "ADD COLUMN"; for a command about a partition or a part, only the verb.
const char *alter_kind_name(enum alter_kind kind);
void print_alter_command(struct buffer *out, const struct alter_command *command);
