// ALTERs, mutations and partition commands on a replicated table: each is an entry of its log.
#include <stdio.h>

#include "base/random.h"
#include "server/replicated/replicated.h"
#include "storage/table/import.h"

enum { MAX_ENTRY_BYTES = 480 << 10 };

// A statement may have several commands, and each is logged by itself.
struct hash128 replicated_statement_token(const struct query *query) {
    if (!query->ddl_id) return (struct hash128){0};
    struct hash128 token = hash128_bytes(query->ddl_id, strlen(query->ddl_id));
    token.low += query->ddl_step;
    return token;
}

static int log_change(struct engine_table *table, struct query *query, const struct entry *entry,
                      struct replica_request *answer, struct error *err) {
    if (entry_size(entry) > MAX_ENTRY_BYTES)
        return FAIL_HINT(
            err, ERR_QUERY_IS_TOO_LARGE, "Split it into several statements.",
            "With the rows of its subqueries, the change takes %zu bytes; a replicated "
            "table's log takes at most %d",
            entry_size(entry), MAX_ENTRY_BYTES);
    *answer = (struct replica_request){REQUEST_CHANGE, .change = entry};
    return replicated_call(replicated_of(table), query, answer, err);
}

// What the replica has done about the entry becomes durable, with the DDL queue's progress.
static int commit_effect(struct query *query, struct error *err) {
    return catalog_commit(storage_catalog(query->server->storage), query->commit_with, err);
}

static int observe(struct engine_table *table, struct query *query, bool needs_rows,
                   struct table_moment *out, bool *is_repeat, struct error *err) {
    struct replica_request sync = {REQUEST_SYNC, replicated_timeout_ms(query),
                                   .token = replicated_statement_token(query),
                                   .sync_depth = needs_rows ? SYNC_ROWS : SYNC_LOG};
    TRY(replicated_call(replicated_of(table), query, &sync, err));
    *out = sync.moment;
    *is_repeat = sync.is_repeat;
    return 0;
}

static void set_partition(struct entry *entry, const char *id) {
    memcpy(entry->partition, id, strlen(id) + 1);
}

static int alter(struct engine_table *table, struct query *query,
                 const struct alteration *alteration, const struct create_table *create,
                 struct alteration_result *out, struct error *err) {
    const struct mutation_order *mutation = &alteration->mutation;
    AUTO_FREE char *structure = NULL;
    if (create) TRY(structure_print(replicated_of(table), create, &structure, err));
    struct entry entry = {create ? ENTRY_ALTER_METADATA : ENTRY_MUTATION,
                          .text = structure,
                          .commands = (char *)mutation->commands,
                          .version = alteration->seen.version,
                          .seen = alteration->guard ? alteration->seen.position : 0,
                          .guard = alteration->guard,
                          .token = replicated_statement_token(query)};
    if (mutation->commands) set_partition(&entry, mutation->partition);
    if (mutation->commands && !text_equal(mutation->commands, mutation->shown))
        entry.shown = (char *)mutation->shown;
    struct replica_request answer;
    TRY(log_change(table, query, &entry, &answer, err));
    *out = (struct alteration_result){answer.is_stale, mutation->commands ? answer.mutation : 0};
    return 0;
}

static int list_mutations(struct engine_table *table, struct arena *arena,
                          struct mutation_list *out, struct error *err) {
    AUTO(runner) *runner = NULL;
    TRY(replicated_runner(replicated_of(table), &runner, err));
    return runner_mutations(runner, arena, out, err);
}

static int kill_mutation(struct engine_table *table, struct query *query, uint64_t number,
                         struct error *err) {
    return log_change(table, query, &(struct entry){ENTRY_KILL_MUTATION, .cites = number},
                      &(struct replica_request){0}, err);
}

static int bring(struct engine_table *table, struct query *query,
                 const struct part_exchange *exchange, struct hash128 token, struct error *err) {
    struct entry entry = {exchange->leaving ? ENTRY_REPLACE_RANGE : ENTRY_ATTACH_PART,
                          .version = exchange->version};
    if (exchange->leaving) set_partition(&entry, exchange->leaving->partition);
    struct replica_request insert = {REQUEST_INSERT, replicated_timeout_ms(query), .token = token,
                                     .change = &entry};
    AUTO(runner) *runner = NULL;
    TRY(replicated_runner(replicated_of(table), &runner, err));
    return runner_insert(runner, exchange->coming, &insert, replicated_patience(query), err);
}

// This replica first gets the rows, so that it has them all to attach again.
static int remove_parts(struct engine_table *table, struct query *query,
                        const struct part_exchange *exchange, struct error *err) {
    struct entry entry = {exchange->is_one_part ? ENTRY_DROP_PART : ENTRY_DROP_RANGE,
                          .detaches = exchange->detaches,
                          .token = replicated_statement_token(query)};
    if (exchange->is_one_part)
        entry.name = *exchange->leaving;
    else
        set_partition(&entry, exchange->leaving->partition);
    struct replica_request answer = {REQUEST_SYNC, replicated_timeout_ms(query),
                                     .sync_depth = SYNC_ROWS};
    memcpy(answer.partition, exchange->leaving->partition, sizeof answer.partition);
    if (exchange->detaches) TRY(replicated_call(replicated_of(table), query, &answer, err));
    TRY(log_change(table, query, &entry, &answer, err));
    if (answer.is_stale)
        return FAIL_HINT(err, ERR_NO_SUCH_DATA_PART, "It may have been merged: see system.parts.",
                         "The table has no active part %s", part_name_format(&entry.name).text);
    AUTO(runner) *runner = NULL;
    TRY(replicated_runner(replicated_of(table), &runner, err));
    return runner_await_detached(runner, replicated_patience(query), err);
}

static int exchange(struct engine_table *table, struct query *query,
                    const struct part_exchange *parts, struct error *err) {
    TRY(parts->coming && parts->coming->count
            ? bring(table, query, parts, replicated_statement_token(query), err)
        : parts->leaving ? remove_parts(table, query, parts, err)
                         : 0);
    return commit_effect(query, err);
}

// Copies the parts that the source's log has fenced off. The token makes a second copy a repeat.
static int copy_departing(struct engine_table *from, struct engine_table *to, struct query *query,
                          const char *partition, struct departure departure, bool *may_be_there,
                          struct error *err) {
    struct replica_request sync = {REQUEST_SYNC, replicated_timeout_ms(query),
                                   .sync_depth = SYNC_ROWS};
    struct part_name range = part_name_of_partition(partition);
    range.max_block = departure.below - 1;
    memcpy(sync.partition, range.partition, sizeof sync.partition);
    AUTO(part_list) copies = {0};
    const struct schema *schema = table_schema(to->parts);
    TRY(replicated_call(replicated_of(from), query, &sync, err));
    TRY(import_range(from->parts, &range, schema, &copies, err));
    if (!copies.count) return 0;
    *may_be_there = true;
    return bring(to, query, &(struct part_exchange){.coming = &copies, .version = schema->version},
                 departure.token, err);
}

// The rows are fenced off in one log, attached in the other, and then dropped from the first.
static int move(struct engine_table *from, struct engine_table *to, struct query *query,
                const char *partition, struct error *err) {
    struct entry entry = {ENTRY_MOVE_RANGE, .text = replicated_of(to)->path,
                          .token = replicated_statement_token(query)};
    if (!token_is_set(entry.token)) entry.token = (struct hash128){random_u64() | 1, random_u64()};
    if (text_equal(entry.text, replicated_of(from)->path))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The two tables are replicas of one another");
    set_partition(&entry, partition);
    struct replica_request answer;
    TRY(log_change(from, query, &entry, &answer, err));
    if (answer.is_stale)
        return FAIL_HINT(err, ERR_PART_IS_TEMPORARILY_LOCKED, "See system.warnings.",
                         "Partition %s is being moved to another table", partition);
    struct departure departure = answer.departure;
    if (answer.is_repeat || !departure.below) return commit_effect(query, err);
    bool may_be_there = !hash128_equal(departure.token, entry.token);
    entry.text = NULL;
    entry.token = departure.token;
    int code = copy_departing(from, to, query, partition, departure, &may_be_there, err);
    if (code && !may_be_there && !query->ddl_id)
        return log_change(from, NULL, &entry, &answer, &(struct error){0}), code;
    entry.kind = ENTRY_DROP_RANGE;
    entry.cites = departure.below;
    if (!code) code = log_change(from, query, &entry, &answer, err);
    if (!code) return commit_effect(query, err);
    snprintf(err->hint, sizeof err->hint,
             "The rows may be in both tables. Repeat the statement to finish the move.");
    return code;
}

int replicated_await_others(struct engine_table *base, struct query *query, struct error *err) {
    struct replicated_table *table = replicated_of(base);
    AUTO(runner) *runner = NULL;
    TRY(replicated_runner(table, &runner, err));
    struct runner_status status;
    runner_status(runner, &query->arena, &status);
    struct error first = {0};
    EACH (peer, &status.replica.members) {
        struct error cause;
        if (text_equal(peer->name, table->name)) continue;
        if (peer->address && !runner_await_peer(runner, *peer, replicated_timeout_ms(query),
                                                replicated_patience(query), &cause))
            continue;
        TRY(query_check(query, err));
        if (!first.code)
            error_set(&first, ERR_UNFINISHED, "It will do so when it can.",
                      "Replica %s has not carried out the statement: %.700s", peer->name,
                      peer->address ? cause.message : "it is not active");
    }
    if (first.code) *err = first;
    return first.code;
}

const struct table_changer replicated_changer = {
    observe, alter, list_mutations, kill_mutation, exchange, move, replicated_await_others};
