// The server's databases and the tables in them, loaded from the catalog at start. Thread-safe.
// `system` exists, but its tables are not here.
#pragma once
#include "server/context/engine.h"

struct table_list {
    struct engine_table **items;
    size_t count, capacity;
};

bool database_exists(const char *database);
const char *database_comment(const char *database, struct arena *arena); // or NULL
// Fails with ERR_UNKNOWN_DATABASE.
MUST_CHECK int database_require(const char *database, struct error *err);
// In order, in `arena`.
struct name_list databases_names(struct arena *arena);

// Tables that these return stay valid until the query ends. `name` has its database.
// Both fail with ERR_UNKNOWN_DATABASE or ERR_UNKNOWN_TABLE.
MUST_CHECK int databases_get(struct query *query, struct table_name name, struct engine_table **out,
                             struct error *err);
// Likewise, but also fails for a table that could not be opened, which has no schema.
MUST_CHECK int databases_get_opened(struct query *query, struct table_name name,
                                    struct engine_table **out, struct error *err);
// A reference, or NULL.
struct engine_table *databases_find_uuid(struct uuid uuid);
MUST_CHECK int databases_open_table(struct query *query, struct table_name name,
                                    struct relation **out, struct error *err);
// NULL if there is none.
struct engine_table *databases_find(struct query *query, struct table_name name);
// The tables of one database, or of all for NULL, by name, whether or not the user may see them.
struct table_list databases_tables(struct query *query, const char *database);
// For a system table: those that the user may see, less some that the request's filter rules out
// by its columns `database` and `name_column`.
struct table_list databases_visible_tables(struct query *query, const struct read_request *request,
                                           const char *name_column);
bool databases_have_uuid(struct uuid uuid);

// Its name and its CREATE statement as they are now.
struct table_label engine_table_label(struct engine_table *table);
MUST_CHECK int engine_table_definition(struct engine_table *table, struct arena *arena,
                                       struct statement **out, struct error *err);

// Gives a MergeTree table the schema of `structure`, a CREATE TABLE that its replicas share, if
// that is a later version than it has. It records nothing, and waits for no disk.
MUST_CHECK int engine_table_restructure(struct engine_table *table, const char *structure,
                                        struct error *err);

// The rest is for the statements that change the registry, which hold a claim on the names.
// Each change comes in two steps: add it to a batch, and once that is committed, publish it.

void databases_record(const char *database, const char *comment, struct catalog_batch *batch);
void databases_erase(const char *database, struct catalog_batch *batch);
void databases_publish(const char *database, const char *comment);
void databases_withdraw(const char *database); // it has no tables

// What the server does with a table when it starts.
enum table_standing {
    TABLE_UNFINISHED, // drops it
    TABLE_FINISHED,
    TABLE_DETACHED, // leaves it closed
};

// As it is stored; `history_parse` reads it.
void databases_print_definition(const struct create_table *create, struct buffer *out);
void databases_record_table(struct uuid uuid, const struct create_table *create,
                            enum table_standing standing, struct catalog_batch *batch);
void databases_erase_table(struct uuid uuid, struct catalog_batch *batch);

struct table_change {
    struct engine_table *table;
    const struct create_table *create; // its new name and definition; NULL to take it out
};

// Queries see all the changes at once.
void databases_publish_tables(const struct table_change *changes, size_t count);
