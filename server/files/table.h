// What file() and format() open.
#pragma once
#include "server/context/relation.h"
#include "server/wire/coded_file.h"

struct file_table {
    struct relation relation;
    const char *pattern;              // NULL for format()
    const char *format, *compression; // NULL to tell them by each file's name
    struct name_list paths;           // of the files to read
    struct slice text;                // of format()
};

// The format and the compression of one of its files.
MUST_CHECK int file_table_describe(const struct file_table *table, const char *path,
                                   struct arena *arena, const char **format, enum coding *coding,
                                   struct error *err);

// read.c
const struct header *file_virtual_columns(struct arena *arena);
// From the first file that has any rows.
MUST_CHECK int file_table_infer(const struct file_table *table, struct query *query,
                                struct header *out, struct error *err);
MUST_CHECK int file_table_read(struct relation *relation, struct query *query,
                               const struct read_request *request, struct stream **out,
                               struct error *err);
// write.c
MUST_CHECK int file_table_write(struct relation *relation, struct query *query, struct sink **out,
                                struct error *err);
