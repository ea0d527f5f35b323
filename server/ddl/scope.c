#include "server/ddl/scope.h"

static void add(struct ddl_scope *scope, struct arena *arena, struct table_name name) {
    if (name.database)
        ARENA_PUSH(arena, &scope->objects, name);
    else if (name.table)
        scope->everything = true;
}

struct ddl_scope ddl_scope_of(const struct statement *statement, struct arena *arena) {
    struct ddl_scope scope = {0};
    switch (statement->kind) {
    case STATEMENT_CREATE_DATABASE:
    case STATEMENT_DROP_DATABASE:
        add(&scope, arena, (struct table_name){statement->name, NULL});
        break;
    case STATEMENT_CREATE_TABLE:
        add(&scope, arena, statement->create_table.name);
        add(&scope, arena, statement->create_table.like);
        scope.everything |= statement->create_table.select || statement->create_table.dictionary;
        break;
    case STATEMENT_DROP_TABLE:
    case STATEMENT_DETACH_TABLE:
    case STATEMENT_ATTACH_TABLE:
    case STATEMENT_TRUNCATE: add(&scope, arena, statement->table); break;
    case STATEMENT_RENAME:
    case STATEMENT_EXCHANGE:
        EACH (rename, &statement->renames) {
            add(&scope, arena, rename->from);
            add(&scope, arena, rename->to);
        }
        break;
    case STATEMENT_ALTER:
        add(&scope, arena, statement->alter.table);
        EACH (command, &statement->alter.commands) add(&scope, arena, command->table);
        break;
    case STATEMENT_OPTIMIZE: add(&scope, arena, statement->optimize.table); break;
    case STATEMENT_SYSTEM:
        add(&scope, arena, statement->system.table);
        scope.server = !statement->system.table.table;
        break;
    case STATEMENT_CREATE_ENTITY:
    case STATEMENT_ALTER_ENTITY:
    case STATEMENT_DROP_ENTITY:
    case STATEMENT_GRANT:
    case STATEMENT_REVOKE: scope.users = true; break;
    case STATEMENT_KILL_MUTATION:
    case STATEMENT_KILL_QUERY: scope.is_urgent = true; break;
    default: scope.everything = true; // safe for any kind that is added later
    }
    return scope;
}

static bool names_meet(struct table_name a, struct table_name b) {
    return text_equal(a.database, b.database) &&
           (!a.table || !b.table || text_equal(a.table, b.table));
}

bool ddl_scopes_meet(const struct ddl_scope *a, const struct ddl_scope *b) {
    if (a->is_urgent || b->is_urgent) return false;
    if (a->everything || b->everything || (a->users && b->users) || (a->server && b->server))
        return true;
    EACH (left, &a->objects) {
        EACH (right, &b->objects) {
            if (names_meet(*left, *right)) return true;
        }
    }
    return false;
}
