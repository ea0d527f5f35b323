// The syntax of BACKUP and RESTORE.
#pragma once
#include "base/buffer.h"
#include "sql/statement.h"

struct parser;

// TABLE, DATABASE or ALL.
struct backup_element {
    struct table_name name; // without a table for DATABASE, and with neither part for ALL
    struct table_name as;   // the name on the other side, in the same form; or absent
    VECTOR(struct partition_clause) partitions;
    VECTOR(struct table_name) excepted; // without a table for EXCEPT DATABASES
};

struct backup_statement {
    VECTOR(struct backup_element) elements;
    struct ast *place;              // a call, such as File('name')
    struct ast *base;               // the setting base_backup, likewise; or NULL
    struct assignment_list options; // the other settings
    bool async;
};

// Reads the statement if it is a BACKUP or a RESTORE.
bool read_backup_statement(struct parser *p, struct statement *out);
void print_backup(struct buffer *out, const struct statement *statement);
