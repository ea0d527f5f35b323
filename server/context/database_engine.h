// Databases whose engine is not Atomic. Such an engine fills a new database with tables, and they
// may ask for its arguments. Thread-safe.
#pragma once
#include "server/context/query.h"

// REGISTER(database_engine, name) = {...}
struct database_engine {
    const char *name;
    // Checks and completes the clause before the database is recorded.
    int (*prepare)(struct query *query, struct engine_clause *clause, struct error *err);
    // Creates its tables. After a failure the database is dropped.
    int (*populate)(struct query *query, const char *database, const struct engine_clause *clause,
                    struct error *err);
};

MUST_CHECK int database_engine_find(const char *name, const struct database_engine **out,
                                    struct error *err);

// The database's ENGINE clause, with its passwords, in `arena`; NULL for Atomic.
const struct engine_clause *database_engine_of(const char *database, struct arena *arena);

// Prints such a clause without its passwords.
void database_engine_show(const struct engine_clause *clause, struct buffer *out);

// These follow the pattern of databases.h. `statement` is a CREATE DATABASE with an engine.
void database_engine_record(const struct statement *statement, struct catalog_batch *batch);
void database_engine_publish(const struct statement *statement);
void database_engine_erase(const char *database, struct catalog_batch *batch);
void database_engine_withdraw(const char *database);
