// ALTERs, mutations and partition commands, as clients send them.
#include <stdio.h>
#include <stdlib.h>

#include "tests/simulation/sim.h"

static uint64_t pick(struct sim *sim, uint64_t bound) { return random_below(&sim->random, bound); }

static void send(struct node *node, struct entry entry,
                 void (*on_answer)(struct sim *, struct call *)) {
    struct replica_request request = {
        REQUEST_CHANGE, 5000, .change = arena_copy(&node->sim->arena, &entry, sizeof entry)};
    call_send(node, request, on_answer, NULL);
}

const struct sim_mutation *changes_mutation(const struct sim *sim, const char *commands) {
    return &sim->mutations.items[strtoul(commands, NULL, 10)];
}

struct fate changes_fate(const struct sim *sim, uint32_t row) {
    const struct row *known = &sim->rows.items[row];
    struct fate fate = {0};
    EACH (mutation, &sim->mutations) {
        if (!mutation->number || mutation->number < known->first_mutation || mutation->fails ||
            (*mutation->partition && !text_equal(mutation->partition, known->partition)))
            continue;
        bool deletes = mutation->modulus && row % mutation->modulus == 0;
        fate.may_be_deleted |= deletes;
        fate.is_deleted |= deletes && !mutation->is_killed;
        fate.least_updates += !mutation->is_killed;
        fate.most_updates++;
    }
    return fate;
}

static void add_mutation(struct sim *sim, struct entry *entry) {
    struct sim_mutation mutation = {.modulus = sim_chance(sim, 50) ? 1 + pick(sim, 4) : 0,
                                    .fails = sim_chance(sim, 15)};
    if (sim_chance(sim, 70)) entry->partition[0] = '\0';
    memcpy(mutation.partition, entry->partition, PARTITION_ID_SIZE);
    entry->commands = arena_printf(&sim->arena, "%zu", sim->mutations.count);
    VECTOR_PUSH(&sim->mutations, mutation);
}

// The other table has the rows now. A client that dies here leaves the move to whoever repeats it.
static void finish_move(struct sim *sim, struct call *call) {
    const struct replica_request *answer = &call->request;
    if (answer->error.code || !answer->departure.below || sim_chance(sim, 20)) return;
    struct entry entry = {sim_chance(sim, 85) ? ENTRY_DROP_RANGE : ENTRY_MOVE_RANGE,
                          .cites = answer->departure.below, .token = answer->departure.token};
    memcpy(entry.partition, answer->change->partition, PARTITION_ID_SIZE);
    send(call->node, entry, NULL);
}

static void begin_move(struct node *node, const char *partition) {
    struct entry entry = {ENTRY_MOVE_RANGE, .text = "/other",
                          .token = {random_next(&node->sim->random), 1}};
    memcpy(entry.partition, partition, PARTITION_ID_SIZE);
    send(node, entry, finish_move);
}

static void drop_something(struct node *node, struct entry entry, const struct state_part *part) {
    struct sim *sim = node->sim;
    uint64_t choice = pick(sim, 10);
    entry.detaches = choice < 5 && sim_chance(sim, 40);
    entry.kind = choice < 1 ? ENTRY_DROP_RANGE : choice < 5 ? ENTRY_DROP_PART : ENTRY_REPLACE_RANGE;
    if (entry.kind == ENTRY_DROP_PART && part) entry.name = part->name;
    if (choice < 5) return send(node, entry, NULL);
    if (choice < 8) return call_attach(node, &entry, 1 + pick(sim, 3));
    begin_move(node, entry.partition);
}

void changes_send_one(struct node *node, bool drops) {
    if (!node->replica) return;
    struct sim *sim = node->sim;
    const struct table_state *seen = replica_state(node->replica);
    struct entry entry = {ENTRY_MUTATION, .version = seen->schema_version, .seen = seen->entries};
    snprintf(entry.partition, sizeof entry.partition, "p%d", sim_chance(sim, 25));
    const struct state_partition *partition = state_find_partition(seen, entry.partition);
    const struct state_part *part = partition && partition->parts.count
                                        ? &partition->parts.items[pick(sim, partition->parts.count)]
                                        : NULL;
    uint64_t choice = pick(sim, drops ? 16 : 10);
    if (choice >= 10) return drop_something(node, entry, part);
    if (choice == 9)
        return entry.kind = ENTRY_ATTACH_PART, call_attach(node, &entry, 1 + pick(sim, 2));
    if (choice == 8 && part)
        return node_deliver(
            node, (struct replica_event){REPLICA_PART_DUE, .due = {part->name, TTL_DELETE_MERGE}});
    if (choice == 7)
        return send(node, (struct entry){ENTRY_KILL_MUTATION, .cites = seen->mutations_made}, NULL);
    if (choice < 3) {
        entry.kind = ENTRY_ALTER_METADATA;
        entry.guard = pick(sim, GUARD_ROWS + 1);
        entry.text = arena_printf(&sim->arena, "%.*s\n%lu", (int)strcspn(sim->truth.schema, "\n"),
                                  sim->truth.schema, entry.version + 1);
    }
    if (choice >= 2) add_mutation(sim, &entry);
    send(node, entry, NULL);
}

bool changes_tidy(struct node *node) {
    const struct table_state *truth = &node->sim->truth;
    bool found = false;
    EACH (mutation, &truth->mutations) {
        if (!changes_mutation(node->sim, mutation->commands)->fails) continue;
        send(node, (struct entry){ENTRY_KILL_MUTATION, .cites = mutation->number}, NULL);
        found = true;
    }
    EACH (partition, &truth->partitions) {
        if (!(*partition)->departure.below) continue;
        begin_move(node, (*partition)->id);
        found = true;
    }
    return found;
}
