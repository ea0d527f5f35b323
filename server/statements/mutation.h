// Mutations, as statements see them.
#pragma once
#include "server/context/engine.h"

// Copies the commands that are mutations. Whatever in them depends on the query is computed now,
// once and with the user's rights, and becomes a constant: subqueries, parameters, `now()`.
MUST_CHECK int mutation_freeze(struct query *query, const struct alter *alter,
                               const struct schema *schema, struct alter_commands *out,
                               struct error *err);
// Checks frozen commands against the schema that they are to run under, and prints them, with
// `written` for the eye. `out->commands` stays NULL if there are none.
MUST_CHECK int mutation_order_of(struct query *query, const struct engine_table *table,
                                 const struct schema *schema, const struct alter_commands *frozen,
                                 const struct alter_commands *written, struct mutation_order *out,
                                 struct error *err);

// The commands of a row of system.mutations.
MUST_CHECK int mutation_commands(const struct mutation_status *mutation, struct arena *arena,
                                 struct alter_commands *out, struct error *err);

enum mutation_wait {
    AWAIT_ALL,
    AWAIT_UNLESS_STOPPED,
    AWAIT_THOSE_WITH_COLUMNS, // the others only adapt parts to the schema, as a read does
};

// Waits until this replica has done the table's mutations up to `number`; all for UINT64_MAX.
// Fails with the reason if one of them fails, is killed or cannot go on.
MUST_CHECK int mutation_await(struct query *query, struct engine_table *table, uint64_t number,
                              enum mutation_wait wait, struct error *err);
