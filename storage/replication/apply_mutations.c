#include "storage/replication/application.h"

static struct mutation_block *find_block(const struct state_partition *partition, uint64_t number) {
    size_t at = VECTOR_SEEK(&partition->mutations, each, each->number < number);
    bool found = at < partition->mutations.count && partition->mutations.items[at].number == number;
    return found ? &partition->mutations.items[at] : NULL;
}

static bool is_done(const struct table_state *state, uint64_t number) {
    EACH (partition, &state->partitions) {
        const struct mutation_block *mutation = find_block(*partition, number);
        EACH (part, &(*partition)->parts) {
            if (mutation && part_name_version(&part->name) < mutation->block) return false;
        }
    }
    return true;
}

static void remove_mutation(struct table_state *state, struct state_mutation *mutation) {
    EACH (each, &state->partitions) {
        struct state_partition *partition = *each;
        const struct mutation_block *taken = find_block(partition, mutation->number);
        if (!taken) continue;
        uint64_t block = taken->block;
        for (size_t i = partition->merges.count; i-- > 0;) {
            struct planned_merge *plan = &partition->merges.items[i];
            if (plan->terms.reason == NOT_A_MERGE && plan->name.mutation >= block &&
                part_name_version(plan->sources.items) < block)
                apply_remove_merge(state, partition, plan);
        }
        partition->forgotten_block = MAX(partition->forgotten_block, block);
        VECTOR_REMOVE(&partition->mutations, taken - partition->mutations.items);
        state_touch(state, partition);
    }
    state_mutation_cleanup(mutation);
    VECTOR_REMOVE(&state->mutations, mutation - state->mutations.items);
}

void apply_forget_mutations(struct table_state *state) {
    while (state->mutations.count) remove_mutation(state, state->mutations.items);
}

static void record_mutation(const struct application *a, uint64_t number, uint64_t time_s) {
    struct table_state *state = a->state;
    state->mutations_made = number;
    state->last_mutation = a->from.entry;
    VECTOR_PUSH(&state->mutations,
                {number, time_s, mem_strdup(a->entry->commands),
                 mem_strdup(a->entry->shown ? a->entry->shown : a->entry->commands)});
}

static void add_mutation(const struct application *a) {
    struct table_state *state = a->state;
    record_mutation(a, state->mutations_made + 1, a->from.time_s);
    EACH (each, &state->partitions) {
        struct state_partition *partition = *each;
        if (!partition->parts.count || !partition_is_selected(a->entry->partition, partition->id))
            continue;
        VECTOR_PUSH(&partition->mutations, {state->mutations_made, partition->next_block++});
        state_touch(state, partition);
    }
    while (state->mutations.count > FINISHED_MUTATIONS_KEPT &&
           is_done(state, state->mutations.items[0].number))
        remove_mutation(state, state->mutations.items);
}

void apply_adopt_mutation(const struct application *a) {
    struct table_state *state = a->state;
    if (a->entry->cites <= state->mutations_made) return;
    record_mutation(a, a->entry->cites, a->entry->seen);
    EACH (taken, &a->entry->parts) {
        struct state_partition *partition = state_add_partition(state, taken->name.partition);
        size_t count = partition->mutations.count;
        if (!count || partition->mutations.items[count - 1].block < taken->name.min_block)
            VECTOR_PUSH(&partition->mutations, {state->mutations_made, taken->name.min_block});
        state_touch(state, partition);
    }
}

// Replicas that merge before and after it would get different bytes, so the plans are made anew.
static void change_schema(const struct application *a) {
    struct table_state *state = a->state;
    mem_free(state->schema);
    state->schema = mem_strdup(a->entry->text);
    state->schema_version++;
    state->last_upheaval = a->from.entry;
    if (a->entry->guard == GUARD_ROWS) state->narrowed = state->schema_version;
    EACH (each, &state->partitions) {
        struct state_partition *partition = *each;
        while (partition->merges.count)
            apply_remove_merge(state, partition, partition->merges.items);
        if (partition->optimize_deduplicate && a->entry->guard) apply_end_optimize(partition);
    }
    state_touch_all(state);
}

struct verdict apply_alteration(const struct application *a) {
    const struct entry *entry = a->entry;
    struct table_state *state = a->state;
    bool alters = entry->kind == ENTRY_ALTER_METADATA;
    if (!(alters ? entry->text : entry->commands) || state->restoring ||
        entry->version != state->schema_version ||
        (entry->guard >= GUARD_MUTATIONS && state->last_mutation > entry->seen) ||
        (entry->guard >= GUARD_ROWS && state->last_insert > entry->seen))
        return STALE;
    apply_remember_statement(state, entry->token);
    if (alters) change_schema(a);
    if (entry->commands) add_mutation(a);
    return APPLIED;
}

struct verdict apply_kill_mutation(const struct application *a) {
    struct state_mutation *mutation = state_find_mutation(a->state, a->entry->cites);
    if (!mutation) return STALE;
    remove_mutation(a->state, mutation);
    return APPLIED;
}

// Only a plan of one mutation tells which one is at fault.
void apply_mutation_outcome(const struct application *a, const struct planned_merge *plan) {
    const struct entry *entry = a->entry;
    const struct part_name *source = plan->sources.items;
    const struct mutation_block *first = partition_next_mutation(a->partition, source);
    EACH (taken, &a->partition->mutations) {
        struct state_mutation *mutation = state_find_mutation(a->state, taken->number);
        if (!first || taken < first || taken->block > plan->name.mutation || !mutation) continue;
        if (entry->kind != ENTRY_FAILED) {
            if (!part_name_overlaps(&mutation->failure.part, source)) continue;
            mem_free(mutation->failure.error);
            mutation->failure = (struct mutation_failure){0};
            mutation->failures = 0;
            continue;
        }
        mutation->runs_alone = true;
        if (first->block != plan->name.mutation) continue;
        mutation->failures += !mutation->failures || plan->from.time_s > mutation->failure.time_s;
        mem_free(mutation->failure.error);
        mutation->failure = (struct mutation_failure){mem_strdup(entry->text), entry->code,
                                                      a->from.time_s, *source};
    }
}
