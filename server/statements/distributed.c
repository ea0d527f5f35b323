// SYSTEM FLUSH DISTRIBUTED, and SYSTEM STOP and START DISTRIBUTED SENDS.
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/distributed/table.h"

static int find_queues(struct query *query, struct table_name name, struct send_queues **out,
                       struct error *err) {
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, name, &table, err));
    if ((*out = distributed_queues(table))) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "Table %s.%s is not Distributed", name.database,
                name.table);
}

static int run_flush(struct query *query, const struct statement *statement, struct error *err) {
    struct send_queues *queues = NULL;
    TRY(find_queues(query, statement->system.table, &queues, err));
    return send_queues_flush(queues, query, err);
}

static int run_switch(struct query *query, const struct statement *statement, struct error *err) {
    const struct system_command *command = &statement->system;
    struct send_queues *queues = NULL;
    if (command->table.table) {
        TRY(find_queues(query, command->table, &queues, err));
        send_queues_pause(queues, command->stop);
        return 0;
    }
    struct table_list tables = databases_tables(query, NULL);
    for (size_t i = 0; i < tables.count; i++)
        if ((queues = distributed_queues(tables.items[i])))
            send_queues_pause(queues, command->stop);
    return 0;
}

REGISTER(statement_handler, flush_distributed) = {STATEMENT_SYSTEM, SYSTEM_FLUSH_DISTRIBUTED,
                                                  .run = run_flush};
REGISTER(statement_handler, distributed_sends) = {STATEMENT_SYSTEM, SYSTEM_DISTRIBUTED_SENDS,
                                                  .run = run_switch};
