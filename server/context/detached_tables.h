// The tables that DETACH TABLE has closed. They keep their names and all that they store.
// Thread-safe.
#pragma once
#include "base/error.h"
#include "base/uuid.h"
#include "sql/statement.h"

struct detached_table {
    struct uuid uuid;
    struct table_name name;
    const char *definition; // as it is stored
    bool permanently;       // otherwise the next start opens it
};

struct detached_table_list {
    struct detached_table *items;
    size_t count, capacity;
};

void detached_tables_add(struct uuid uuid, const struct create_table *create, bool permanently);
void detached_tables_remove(struct uuid uuid);
void detached_tables_clear(void);
// Copies, in `arena`, of those that match; a NULL database or table matches all.
struct detached_table_list detached_tables_find(struct table_name name, struct arena *arena);
// Fails if a detached table has this name.
MUST_CHECK int detached_tables_check_name(struct table_name name, struct error *err);
