// SYSTEM DROP REPLICA. With the path of the ON CLUSTER queue, the replica is a "host:port", and
// each statement that still waits for that host counts as failed there. Should the host return
// before those entries are removed, it runs them after all.
#include "server/context/statement.h"
#include "server/ddl/waiting.h"
#include "server/replicated/replicated.h"

static int give_up_host(struct query *query, const char *host, struct error *err) {
    struct ddl_waits waits = {0};
    AUTO(buffer) status = {0};
    ddl_status_encode(&(struct ddl_status){ERR_ABORTED, "SYSTEM DROP REPLICA gave up this host"},
                      &status);
    TRY(ddl_waits_read(query, &waits, err));
    bool found = false;
    EACH (wait, &waits) {
        if (!text_equal(wait->host, host)) continue;
        if (wait->is_connected)
            return FAIL_HINT(err, ERR_TABLE_WAS_NOT_DROPPED, "Use KILL QUERY ON CLUSTER.",
                             "Host %s is active", host);
        struct keeper_op create = {
            KEEPER_CREATE,
            arena_printf(&query->arena, "%s/" DDL_FAILED_PREFIX "%s", wait->node, host),
            .data = buffer_slice(&status)};
        enum keeper_code code = keeper_call(query->server->keeper, &create, 1, NULL);
        if (code != KEEPER_OK && code != KEEPER_NO_NODE && code != KEEPER_NODE_EXISTS)
            return keeper_fail(code, create.path, err);
        found = true;
    }
    return found ? 0 : FAIL(err, ERR_BAD_ARGUMENTS, "No ON CLUSTER statement waits for %s", host);
}

static int run(struct query *query, const struct statement *statement, struct error *err) {
    const struct system_command *command = &statement->system;
    const char *queue = NULL;
    struct error no_queue;
    if (command->keeper_path &&
        !ddl_queue_path(query->server->config, &query->arena, &queue, &no_queue) &&
        text_equal(command->keeper_path, queue))
        return give_up_host(query, command->replica, err);
    return replicated_drop_replica(query, command, err);
}

REGISTER(statement_handler, drop_replica) = {STATEMENT_SYSTEM, SYSTEM_DROP_REPLICA, .run = run};
