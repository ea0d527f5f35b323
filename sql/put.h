// What the printers of statements share. Each of these prints `before` and then its value, or
// nothing if the value is absent.
#pragma once
#include "sql/print.h"

void put_name(struct buffer *out, const char *before, const char *name);
void put_string(struct buffer *out, const char *before, const char *text);
void put_table(struct buffer *out, const char *before, struct table_name name);
void put_expr(struct buffer *out, const char *before, const struct ast *node);
void put_codecs(struct buffer *out, const char *before, const struct ast_list *codecs);
void put_column(struct buffer *out, const char *before, const struct column_declaration *column);
void put_constraint(struct buffer *out, const char *before,
                    const struct constraint_declaration *constraint);
// `before` is followed by PARTITION.
void put_partition(struct buffer *out, const char *before,
                   const struct partition_clause *partition);
void put_cluster(struct buffer *out, const struct statement *statement);

// print_alter.c
void put_ttl(struct buffer *out, const char *before, const struct ttl_list *ttl);
void print_alter(struct buffer *out, const struct statement *statement);
