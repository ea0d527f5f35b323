// Tables of the database `system` that are made anew for each query.
//     REGISTER(system_table, macros) = {"macros", "macro String, substitution String", fill};
#pragma once
#include "server/access/privilege.h"
#include "server/context/relation.h"

// A block that is filled cell by cell, row by row. It suits small results of any statement too.
struct rows {
    struct block *block;
    size_t column; // of the next cell
};

struct rows rows_of(const struct header *header);
void rows_cleanup(struct rows *rows);
// Numbers go into any numeric, date, time or enum column.
void rows_uint(struct rows *rows, uint64_t value);
void rows_int(struct rows *rows, int64_t value);
void rows_float(struct rows *rows, double value);
void rows_text(struct rows *rows, const char *text); // NULL gives the default
void rows_slice(struct rows *rows, struct slice text);
void rows_uuid(struct rows *rows, struct uuid uuid);
void rows_texts(struct rows *rows, const char *const *texts, size_t count); // Array(String)
void rows_default(struct rows *rows);                                       // zero, empty or NULL
// The next cell's column, to which the caller pushes one value.
struct column *rows_cell(struct rows *rows);

// Reads "name Type, name Type" from our own source.
const struct header *header_named(struct arena *arena, const char *columns);

struct system_table {
    const char *name;
    const char *columns; // "name Type, name Type"
    // Adds whole rows, with every column. The request's filter is applied afterwards.
    int (*fill)(struct query *query, const struct read_request *request, struct rows *rows,
                struct error *err);
    // In place of `fill`, for a table that streams.
    const struct relation_methods *methods;
    // Whether any user may read it. If it has the columns `database` and `table`, one who was not
    // granted it gets only the rows of tables that they may read whole, unless it `hides_rows`
    // itself.
    bool open_to_all, hides_rows;
    // Who holds this may read it too. PRIVILEGE_ALL for none.
    enum privilege shown_by;
    // In place of `fill`, for a view of information_schema; "" for one without rows.
    const char *select;
};
DECLARE_REGISTRY(system_table);

// NULL if there is none.
const struct system_table *system_table_find(struct table_name name);
// "system" or "information_schema"
const char *system_table_database(const struct system_table *table);
// Whether it is one of those, in which nothing can be created.
bool is_system_database(const char *database);
const struct header *system_table_header(const struct system_table *table, struct arena *arena);
MUST_CHECK int system_table_open(struct query *query, const struct system_table *table,
                                 struct relation **out, struct error *err);
