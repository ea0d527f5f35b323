// What a queued statement touches. Statements whose scopes meet run in the queue's order; a slow
// one holds up no other.
#pragma once
#include "sql/statement.h"

struct ddl_scope {
    bool is_urgent; // KILL QUERY, which must overtake what it is to cancel
    bool everything;
    bool users;                        // and their grants
    bool server;                       // a SYSTEM command that names no table
    VECTOR(struct table_name) objects; // a NULL table stands for a whole database
};

// The statement's names have their databases. The scope borrows them, and lives in `arena`.
struct ddl_scope ddl_scope_of(const struct statement *statement, struct arena *arena);
bool ddl_scopes_meet(const struct ddl_scope *a, const struct ddl_scope *b);
