// SYSTEM SYNC REPLICA, RESTART REPLICA, RESTORE REPLICA and DROP REPLICA, and STOP and START for
// FETCHES and REPLICATION QUEUES.
#include "server/context/statement.h"
#include "server/replicated/replicated.h"

struct replicated_list {
    struct replicated_table **items;
    size_t count, capacity;
};

static int find_table(struct query *query, struct table_name name, struct replicated_table **out,
                      struct error *err) {
    struct engine_table *table = NULL;
    if (!name.table) return FAIL(err, ERR_BAD_ARGUMENTS, "The command needs the name of a table");
    TRY(databases_get_opened(query, name, &table, err));
    if ((*out = replicated_of(table))) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "Table %s.%s is not replicated", name.database, name.table);
}

// The table that the command names if it is replicated, or all that are, in its database if any.
static int select_tables(struct query *query, const struct system_command *command,
                         struct replicated_list *out, struct error *err) {
    struct engine_table *named = NULL;
    if (command->table.table) TRY(databases_get_opened(query, command->table, &named, err));
    struct table_list tables = named ? (struct table_list){&named, 1, 1}
                                     : databases_tables(query, command->table.database);
    EACH (table, &tables) {
        if (replicated_of(*table)) ARENA_PUSH(&query->arena, out, replicated_of(*table));
    }
    return 0;
}

static int run_sync(struct query *query, const struct statement *statement, struct error *err) {
    const struct system_command *command = &statement->system;

    struct replicated_table *table = NULL;
    TRY(find_table(query, command->table, &table, err));
    const char *mode = command->mode ? command->mode : "";
    struct replica_request sync = {REQUEST_SYNC, replicated_timeout_ms(query),
                                   .sync_depth = SYNC_MERGES};
    if (text_equal(mode, "PULL")) sync.sync_depth = SYNC_LOG;
    if (text_equal(mode, "LIGHTWEIGHT")) sync.sync_depth = SYNC_ROWS;
    if (text_equal(mode, "STRICT")) sync.sync_depth = SYNC_EMPTY_QUEUE;
    return replicated_call(table, query, &sync, err);
}

static int run_switch(struct query *query, const struct statement *statement, struct error *err) {
    const struct system_command *command = &statement->system;
    struct replicated_list tables = {0};
    TRY(select_tables(query, command, &tables, err));
    EACH (table, &tables) {
        {
            LOCK(&(*table)->mutex);
            struct runner_switches *switches = &(*table)->switches;
            *(command->action == SYSTEM_FETCHES ? &switches->fetches_stopped
                                                : &switches->queue_stopped) = command->stop;
        }
        replicated_reconfigure(*table);
    }
    return 0;
}

static int run_restart(struct query *query, const struct statement *statement, struct error *err) {
    struct replicated_list tables = {0};
    struct replicated_table *named = NULL;
    if (statement->system.table.table) TRY(find_table(query, statement->system.table, &named, err));
    TRY(select_tables(query, &statement->system, &tables, err));
    EACH (table, &tables) {
        membership_pause(*table, "is restarting");
        membership_resume(*table);
    }
    EACH (table, &tables)
        TRY(replicated_call(*table, query, &(struct replica_request){.kind = REQUEST_START}, err));
    return 0;
}

static int run_restore(struct query *query, const struct statement *statement, struct error *err) {
    struct replicated_table *table = NULL;
    TRY(find_table(query, statement->system.table, &table, err));
    return membership_restore(table, query, err);
}

static bool has_member(const struct runner_status *status, const char *name) {
    EACH (member, &status->replica.members) {
        if (text_equal(member->name, name)) return true;
    }
    return false;
}

static int drop_from(struct query *query, struct replicated_table *table, const char *name,
                     bool *dropped, struct error *err) {
    if (text_equal(table->name, name))
        return FAIL_HINT(err, ERR_TABLE_WAS_NOT_DROPPED, "Use DROP TABLE.",
                         "Replica %s of the table at %s is this server's own", name, table->path);
    struct runner_status status;
    replicated_status(table, &query->arena, &status);
    if (!has_member(&status, name)) return 0;
    *dropped = true;
    return replicated_call(table, query, &(struct replica_request){REQUEST_LEAVE, .replica = name},
                           err);
}

static bool is_at_path(const struct replicated_table *table, const char *path) {
    size_t size = strlen(table->path);
    return !path ||
           (text_starts_with(path, table->path) && (!path[size] || text_equal(path + size, "/")));
}

// Only a replica of a table writes to its log, so the command runs on a server that has one.
int replicated_drop_replica(struct query *query, const struct system_command *command,
                            struct error *err) {
    struct replicated_list tables = {0};
    TRY(select_tables(query, command, &tables, err));
    bool dropped = false;
    EACH (table, &tables) {
        if (is_at_path(*table, command->keeper_path))
            TRY(drop_from(query, *table, command->replica, &dropped, err));
    }
    if (dropped) return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                     "Run it on a server that has another replica of the same table.",
                     "No such table on this server has a replica named %s", command->replica);
}

REGISTER(statement_handler, sync_replica) = {STATEMENT_SYSTEM, SYSTEM_SYNC_REPLICA,
                                             .run = run_sync};
REGISTER(statement_handler, restart_replica) = {STATEMENT_SYSTEM, SYSTEM_RESTART_REPLICA,
                                                .run = run_restart};
REGISTER(statement_handler, restore_replica) = {STATEMENT_SYSTEM, SYSTEM_RESTORE_REPLICA,
                                                .run = run_restore};
REGISTER(statement_handler, fetches) = {STATEMENT_SYSTEM, SYSTEM_FETCHES, .run = run_switch};
REGISTER(statement_handler, queues) = {STATEMENT_SYSTEM, SYSTEM_REPLICATION_QUEUES,
                                       .run = run_switch};
