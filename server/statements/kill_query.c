// KILL QUERY WHERE ..., with a condition on system.processes.
#include "base/clock.h"
#include "server/context/system_table.h"
#include "server/statements/kill.h"

enum { SYNC_CHECK_MS = 10 };

struct victim {
    const char *id, *user, *text;
    bool cancels; // it, when it is next found
    bool found;
};

struct hunt {
    struct query *query;
    VECTOR(struct victim) victims;
};

static const char CANDIDATES[] =
    "SELECT query_id, user, query FROM system.processes WHERE query_kind != 'KillQuery' AND";

static int prepare_kill(struct query *query, struct statement *statement, struct error *err) {
    return kill_authorize_cluster(query, statement, CANDIDATES, PRIVILEGE_KILL_QUERY, err);
}

static int add_victims(void *context, struct block **block, struct error *err) {
    struct hunt *hunt = context;
    struct query *query = hunt->query;
    for (size_t row = 0; row < (*block)->rows; row++) {
        const char *cells[3];
        for (size_t i = 0; i < COUNT_OF(cells); i++) {
            size_t at = row;
            const struct column *values = column_resolve((*block)->columns[i], &at);
            cells[i] = arena_text(&query->arena, column_bytes_at(values, at));
        }
        if (!text_equal(cells[1], query->user))
            TRY(query_authorize(query, PRIVILEGE_KILL_QUERY, EVERYTHING, err));
        ARENA_PUSH(&query->arena, &hunt->victims,
                   (struct victim){cells[0], cells[1], cells[2], true, false});
    }
    return 0;
}

static void visit(void *context, struct query *running) {
    struct victim *victim = context;
    if (!text_equal(running->id, victim->id) || !text_equal(running->user, victim->user)) return;
    if (victim->cancels) running->cancelled = true;
    victim->found = running->cancelled; // a later query under the same id is not
    victim->cancels = false;
}

static bool is_running(struct victim *victim) {
    victim->found = false;
    running_queries_visit(visit, victim);
    victim->cancels = false;
    return victim->found;
}

static int run_kill(struct query *query, const struct statement *statement, struct error *err) {
    struct hunt hunt = {.query = query};
    struct stream *matches = NULL;
    TRY(kill_open_matches(query, statement, CANDIDATES, &matches, err));
    TRY(stream_drain(query, matches, add_victims, &hunt, err));
    if (!statement->kill.test)
        EACH (victim, &hunt.victims) is_running(victim);

    const struct header *header = header_named(
        &query->arena, "kill_status String, query_id String, user String, query String");
    AUTO(rows) rows = rows_of(header);
    EACH (victim, &hunt.victims) {
        for (; statement->sync && is_running(victim); sleep_ms(SYNC_CHECK_MS))
            TRY(query_check(query, err));
        rows_text(&rows, statement->kill.test ? "unknown_status"
                         : victim->found      ? "waiting"
                                              : "finished");
        rows_text(&rows, victim->id);
        rows_text(&rows, victim->user);
        rows_text(&rows, victim->text);
    }
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}

REGISTER(statement_handler,
         kill_query) = {.kind = STATEMENT_KILL_QUERY, .prepare = prepare_kill, .run = run_kill};
