// Ordering a mutation, and waiting for it.
#include "server/statements/mutation.h"

#include "base/clock.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "sql/secrets.h"
#include "storage/merge/mutator.h"

enum { MAX_PAUSE_MS = 50 };

static const char *print_commands(struct arena *arena, const struct alter_commands *commands) {
    AUTO(buffer) text = {0};
    EACH (command, commands) {
        if (text.size) buffer_puts(&text, ", ");
        print_alter_command(&text, command);
    }
    return arena_text(arena, buffer_slice(&text));
}

static const char *only_partition(const struct alter_commands *commands) {
    const char *id = commands->items[0].partition.id;
    EACH (command, commands) {
        if (!id || !command->partition.id || !text_equal(id, command->partition.id)) return "";
    }
    return id ? id : "";
}

int mutation_order_of(struct query *query, const struct engine_table *table,
                      const struct schema *schema, const struct alter_commands *frozen,
                      const struct alter_commands *written, struct mutation_order *out,
                      struct error *err) {
    if (!frozen->count) return 0;
    EACH (command, frozen) {
        if (command->kind == ALTER_MATERIALIZE_TTL && !schema->ttl.rules.count)
            return FAIL(err, ERR_INCORRECT_QUERY, "The table has no TTL to materialize");
    }
    AUTO(buffer) shown = {0};
    hide_secrets(slice_of(print_commands(&query->arena, written)), &shown);
    *out = (struct mutation_order){print_commands(&query->arena, frozen),
                                   arena_text(&query->arena, buffer_slice(&shown)),
                                   only_partition(frozen)};
    AUTO(mutator) trial = {0};
    TRY(mutator_add(&trial, schema, (struct mutation_text){out->commands, wall_clock_s()}, NULL,
                    err));
    if (!(trial.flags & FUNCTION_RANDOM) || !table_is_replicated(table->parts) ||
        query->settings.allow_nondeterministic_mutations)
        return 0;
    return FAIL_HINT(
        err, ERR_BAD_ARGUMENTS,
        "With allow_nondeterministic_mutations = 1, the first replica to finish decides.",
        "The mutation would give other values on each replica");
}

int mutation_commands(const struct mutation_status *mutation, struct arena *arena,
                      struct alter_commands *out, struct error *err) {
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(arena_printf(arena, "ALTER TABLE t %s", mutation->shown)), arena,
                        &statement, err));
    *out = statement->alter.commands;
    return 0;
}

static int check_names_columns(const struct mutation_status *mutation, struct arena *arena,
                               bool *out, struct error *err) {
    struct alter_commands commands = {0};
    TRY(mutation_commands(mutation, arena, &commands, err));
    *out = false;
    EACH (command, &commands)
        *out |= alters_rows(command->kind) && (command->name || command->expr);
    return 0;
}

static int check_prospects(const struct mutation_status *mutation, struct error *err) {
    if (mutation->failure.error)
        return FAIL_HINT(err, ERR_UNFINISHED,
                         "It is tried again in the background; KILL MUTATION ends it.",
                         "Mutation %s has failed on part %s: %.700s", mutation->id,
                         part_name_format(&mutation->failure.part).text, mutation->failure.error);
    if (!mutation->obstacle) return 0;
    return FAIL_HINT(err, ERR_UNFINISHED, "It stays in system.mutations, and goes on when it can.",
                     "Mutation %s cannot go on. %.800s", mutation->id, mutation->obstacle);
}

static int check_done(struct engine_table *table, uint64_t number, enum mutation_wait wait,
                      bool *done, struct error *err) {
    AUTO(arena) arena = {0};
    struct mutation_list list = {0};
    TRY(table->engine->changer->list_mutations(table, &arena, &list, err));
    bool is_listed = number == UINT64_MAX ||
                     (list.count >= FINISHED_MUTATIONS_KEPT && number < list.items[0].number);
    *done = true;
    EACH (mutation, &list) {
        is_listed |= mutation->number == number;
        bool counts = mutation->number <= number && mutation->to_do.count;
        if (counts && wait == AWAIT_THOSE_WITH_COLUMNS)
            TRY(check_names_columns(mutation, &arena, &counts, err));
        if (counts && wait == AWAIT_UNLESS_STOPPED && mutation->obstacle) return *done = true, 0;
        if (counts) TRY(check_prospects(mutation, err));
        *done &= !counts;
    }
    return is_listed ? 0 : FAIL(err, ERR_UNFINISHED, "The mutation was killed");
}

int mutation_await(struct query *query, struct engine_table *table, uint64_t number,
                   enum mutation_wait wait, struct error *err) {
    for (uint64_t round = 0;; round++) {
        bool done = false;
        TRY(check_done(table, number, wait, &done, err));
        if (done) return catalog_commit(storage_catalog(query->server->storage), NULL, err);
        TRY(query_check(query, err));
        sleep_ms(MIN(1 + round / 4, (uint64_t)MAX_PAUSE_MS));
    }
}
