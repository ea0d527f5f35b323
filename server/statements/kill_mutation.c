// KILL MUTATION WHERE ..., with a condition on system.mutations.
#include "server/context/databases.h"
#include "server/context/system_table.h"
#include "server/statements/kill.h"

enum { DATABASE, TABLE, ID, COMMAND, CELLS };

struct hunt {
    struct query *query;
    VECTOR(const char **) victims; // each a row of cells
};

static const char CANDIDATES[] =
    "SELECT database, table, mutation_id, command FROM system.mutations WHERE";

static int prepare_kill(struct query *query, struct statement *statement, struct error *err) {
    return kill_authorize_cluster(query, statement, CANDIDATES, PRIVILEGE_ALTER_TABLE, err);
}

static int add_victims(void *context, struct block **block, struct error *err) {
    struct hunt *hunt = context;
    struct arena *arena = &hunt->query->arena;
    for (size_t row = 0; row < (*block)->rows; row++) {
        const char **cells = ARENA_ARRAY(arena, const char *, CELLS);
        for (size_t i = 0; i < CELLS; i++)
            cells[i] = arena_text(arena, column_get_string((*block)->columns[i], row));
        enum privilege privilege =
            text_starts_with(cells[COMMAND], "(UPDATE")   ? PRIVILEGE_ALTER_UPDATE
            : text_starts_with(cells[COMMAND], "(DELETE") ? PRIVILEGE_ALTER_DELETE
                                                          : PRIVILEGE_ALTER_TABLE;
        TRY(query_authorize(hunt->query, privilege,
                            (struct table_name){cells[DATABASE], cells[TABLE]}, err));
        ARENA_PUSH(arena, &hunt->victims, cells);
    }
    return 0;
}

static int kill_one(struct query *query, const char *const *cells, bool *found, struct error *err) {
    struct engine_table *table =
        databases_find(query, (struct table_name){cells[DATABASE], cells[TABLE]});
    AUTO(arena) arena = {0};
    struct mutation_list list = {0};
    if (table && table->engine->changer)
        TRY(table->engine->changer->list_mutations(table, &arena, &list, err));
    EACH (mutation, &list) {
        if ((*found = text_equal(mutation->id, cells[ID])))
            return table->engine->changer->kill_mutation(table, query, mutation->number, err);
    }
    return 0;
}

static int run_kill(struct query *query, const struct statement *statement, struct error *err) {
    struct hunt hunt = {.query = query};
    struct stream *matches = NULL;
    TRY(kill_open_matches(query, statement, CANDIDATES, &matches, err));
    TRY(stream_drain(query, matches, add_victims, &hunt, err));
    const struct header *header = header_named(
        &query->arena,
        "kill_status String, database String, table String, mutation_id String, command String");
    AUTO(rows) rows = rows_of(header);
    EACH (victim, &hunt.victims) {
        bool found = false;
        if (!statement->kill.test) TRY(kill_one(query, *victim, &found, err));
        rows_text(&rows, statement->kill.test ? "unknown_status" : found ? "waiting" : "finished");
        for (size_t i = 0; i < CELLS; i++) rows_text(&rows, (*victim)[i]);
    }
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}

REGISTER(statement_handler, kill_mutation) = {
    .kind = STATEMENT_KILL_MUTATION, .prepare = prepare_kill, .run = run_kill};
