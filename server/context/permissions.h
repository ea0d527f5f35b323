// What the user of a query may do and see. Names have their databases; "*" stands for all.
#pragma once
#include "server/access/privilege.h"
#include "server/context/relation.h"

#define EVERYTHING ((struct table_name){"*", "*"})

// Whether the user holds one privilege, or a whole group, on all of `on`, or on that column of it.
bool query_holds(const struct query *query, enum privilege privilege, struct table_name on,
                 const char *column);
// These fail with ERR_ACCESS_DENIED, and name the grant that is missing.
MUST_CHECK int query_authorize(const struct query *query, enum privilege privilege,
                               struct table_name on, struct error *err);
MUST_CHECK int query_authorize_column(const struct query *query, enum privilege privilege,
                                      struct table_name on, const char *column, struct error *err);
// On at least one column.
MUST_CHECK int query_authorize_some(const struct query *query, enum privilege privilege,
                                    struct table_name on, struct error *err);
// For a table function that reaches outside: PRIVILEGE_FILE or PRIVILEGE_REMOTE.
MUST_CHECK int query_authorize_source(const struct query *query, enum privilege source,
                                      struct error *err);
// Whether the user has any right to the table, or for a NULL `table` to anything in the database.
bool query_may_see(const struct query *query, const char *database, const char *table);
// Every column and every row.
bool query_may_read_whole(const struct query *query, struct table_name table);

// The SQL condition of the user's row policies on the table, in `arena`; or NULL.
const char *query_row_filter(const struct query *query, struct table_name table,
                             struct arena *arena);
// For `what` would get around row policies: fail if the table has any for the user, or if any table
// has that the statement has planned to read so far.
MUST_CHECK int query_refuse_row_filter(const struct query *query, struct table_name table,
                                       const char *what, struct error *err);
MUST_CHECK int query_refuse_row_filters_met(struct query *query, const char *what,
                                            struct error *err);

// What the user may read of a relation.
struct restriction {
    struct table_name tables[2]; // a column needs SELECT in each: its own, and that of its shards
    size_t table_count;
    const char *filter, *filter_database; // SQL that a row must satisfy, or NULL
};

// Opens what FROM names, but for a subquery, if the user may read any of it. The caller enforces
// `*restriction`; with NULL, it wants only the columns' names and types.
MUST_CHECK int query_open_restricted(struct query *query, const struct table_source *source,
                                     struct relation **out, struct restriction *restriction,
                                     struct error *err);

// Shards that run a query under the cluster's login check nothing of the user's, so these check
// here what they would. The first does nothing for other relations.
MUST_CHECK int query_authorize_shards(struct query *query, struct relation *relation,
                                      enum privilege privilege, struct error *err);
MUST_CHECK int query_check_lent_source(struct query *query, const struct table_source *source,
                                       struct error *err);

// A definer is the user with whose rights a view or a dictionary does its work; NULL for `default`.
// A new one gets the query's user, unless it names another, which takes the right SET DEFINER.
MUST_CHECK int query_settle_definer(const struct query *query, const char **definer,
                                    struct error *err);
void query_become_definer(struct query *query, const char *definer);
