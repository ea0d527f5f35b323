// A plain table's ALTERs and mutations. In the catalog:
//     plain/UUID/mutation/NUMBER   uint8 version; uint64 its time; its partition, its commands and
//                                  those as they were written, as strings
// A mutation is done when no part needs it. Nothing records that: the parts' names tell.
#include "base/clock.h"
#include "base/log.h"
#include "storage/table/internal.h"
#include "storage/table/plain.h"

enum { RECORD_VERSION = 1, FIRST_BACKOFF_MS = 1000, MAX_BACKOFF_MS = 300000 };

static char *key_of(const struct table *table, uint64_t number) {
    return mem_printf("plain/%s/mutation/%020lu", uuid_format(table->uuid).text, number);
}

void plain_mutation_cleanup(struct plain_mutation *mutation) {
    mem_free(mutation->commands);
    mem_free(mutation->shown);
    mem_free(mutation->failure.error);
}

static int load_record(void *context, const char *key, struct slice value, struct error *err) {
    struct table *table = context;
    struct cursor in = cursor_of(value);
    struct plain_mutation mutation = {0};
    bool is_known = cursor_u8(&in) == RECORD_VERSION &&
                    slice_to_u64(slice_of(strrchr(key, '/') + 1), &mutation.number);
    mutation.created_s = cursor_u64(&in);
    struct slice partition = cursor_string(&in);
    struct slice commands = cursor_string(&in);
    struct slice shown = cursor_string(&in);
    if (!is_known || in.failed || partition.size >= sizeof mutation.partition)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    memcpy(mutation.partition, partition.data, partition.size);
    mutation.commands = mem_strndup(commands.data, commands.size);
    mutation.shown = mem_strndup(shown.data, shown.size);
    LOCK(&table->mutex);
    VECTOR_PUSH(&table->plain.mutations, mutation);
    return 0;
}

int plain_load_mutations(struct table *table, struct error *err) {
    AUTO_FREE char *prefix = key_of(table, 0);
    strrchr(prefix, '/')[1] = '\0';
    return catalog_scan(storage_catalog(table->storage), prefix, load_record, table, err);
}

static void record(const struct table *table, const struct plain_mutation *mutation,
                   struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(table, mutation->number);
    AUTO(buffer) bytes = {0};
    buffer_put(&bytes, RECORD_VERSION);
    buffer_put_u64(&bytes, mutation->created_s);
    buffer_put_string(&bytes, slice_of(mutation->partition));
    buffer_put_string(&bytes, slice_of(mutation->commands));
    buffer_put_string(&bytes, slice_of(mutation->shown));
    catalog_put(batch, key, buffer_slice(&bytes));
}

static bool concerns(const struct plain_mutation *mutation, const struct part_name *name) {
    return part_name_version(name) < mutation->number &&
           (!mutation->partition[0] || text_equal(mutation->partition, name->partition));
}

struct plain_mutation *plain_next_mutation(const struct table *table,
                                           const struct part_name *name) {
    const struct plain_state *plain = &table->plain;
    for (size_t i = VECTOR_SEEK(&plain->mutations, each, each->number <= part_name_version(name));
         i < plain->mutations.count; i++)
        if (concerns(&plain->mutations.items[i], name)) return &plain->mutations.items[i];
    return NULL;
}

static bool is_done(const struct table *table, const struct plain_mutation *mutation) {
    EACH (part, &table->active.parts) {
        if (concerns(mutation, &(*part)->name)) return false;
    }
    return true;
}

static void forget_finished(struct table *table) {
    struct plain_state *plain = &table->plain;
    AUTO(catalog_batch) batch = {0};
    while (plain->mutations.count > FINISHED_MUTATIONS_KEPT &&
           is_done(table, plain->mutations.items)) {
        AUTO_FREE char *key = key_of(table, plain->mutations.items[0].number);
        catalog_delete(&batch, key);
        plain_mutation_cleanup(plain->mutations.items);
        VECTOR_REMOVE(&plain->mutations, 0);
    }
    if (batch.operations.size) catalog_commit_lazy(storage_catalog(table->storage), &batch);
}

// A part gets all the mutations that it needs in one pass, unless one of them is in trouble.
static void gather(const struct table *table, const struct plain_mutation *first,
                   struct plain_plan *plan) {
    VECTOR(struct mutation_text) texts = {0};
    for (const struct plain_mutation *next = first; next && texts.count < MUTATIONS_PER_PASS;
         next = plain_next_mutation(table, &plan->name)) {
        if (next != first && (first->runs_alone || next->runs_alone)) break;
        ARENA_PUSH(&plan->arena, &texts,
                   {arena_strdup(&plan->arena, next->commands), next->created_s});
        plan->name.mutation = next->number;
    }
    plan->recipe =
        (struct recipe){NOT_A_MERGE, .mutations = texts.items, .mutation_count = texts.count};
}

void plain_plan_mutation(struct table *table, struct plain_plan *plan) {
    for (size_t i = 0; table->plain.mutations.count && i < table->active.parts.count; i++) {
        const struct part *part = table->active.parts.items[i];
        const struct plain_mutation *first = plain_next_mutation(table, &part->name);
        if (!first || part->damaged || plain_is_reserved(table, &part->name)) continue;
        if (first->retry_ms > clock_ms()) {
            plain_wake_at(table, first->retry_ms);
            continue;
        }
        part_list_add(&plan->sources, part);
        plan->name = part->name;
        gather(table, first, plan);
        VECTOR_PUSH(&table->plain.reserved, plan->name);
        return;
    }
}

static void note_failure(const struct table *table, struct plain_mutation *mutation,
                         const struct part_name *part, const struct error *err) {
    log_error("Cannot mutate part %s of table %s.%s: %s", part_name_format(part).text,
              table->label.database, table->label.table, err->message);
    mem_free(mutation->failure.error);
    mutation->failure = (struct mutation_failure){mem_strdup(error_describe(err).text),
                                                  (uint64_t)err->code, wall_clock_s(), *part};
    mutation->backoff_ms =
        MIN(MAX(mutation->backoff_ms * 2, (uint64_t)FIRST_BACKOFF_MS), (uint64_t)MAX_BACKOFF_MS);
    mutation->retry_ms = clock_ms() + mutation->backoff_ms;
}

void plain_end_mutation(struct table *table, const struct plain_plan *plan,
                        const struct error *failure) {
    const struct part_name *source = &plan->sources.items[0]->name;
    EACH (mutation, &table->plain.mutations) {
        if (!concerns(mutation, source) || mutation->number > plan->name.mutation) continue;
        mutation->runs_alone |= failure != NULL;
        if (failure && plan->recipe.mutation_count == 1)
            note_failure(table, mutation, source, failure);
        if (!failure && part_name_overlaps(&mutation->failure.part, source))
            mem_free(MOVE(mutation->failure.error));
    }
    forget_finished(table);
}

static bool is_stale(const struct table *table, const struct alteration *alteration) {
    const struct plain_state *plain = &table->plain;
    size_t count = plain->mutations.count;
    uint64_t position = alteration->seen.position;
    return alteration->seen.version != table->schema->version ||
           (alteration->guard == GUARD_ROWS && plain->next_block > position) ||
           (alteration->guard && count && plain->mutations.items[count - 1].number >= position);
}

// The table is paused, so nothing else takes a block number meanwhile.
static int alter(struct table *table, const struct alteration *alteration,
                 const struct schema *schema, struct catalog_batch *with,
                 struct alteration_result *out, struct error *err) {
    const struct mutation_order *order = &alteration->mutation;
    struct plain_state *plain = &table->plain;
    AUTO(plain_mutation) mutation = {0, wall_clock_s(), mem_strdup(order->commands),
                                     mem_strdup(order->shown)};
    {
        LOCK(&table->mutex);
        if ((out->is_stale = is_stale(table, alteration))) return 0;
        if (order->commands) mutation.number = out->mutation = plain->next_block++;
    }
    if (order->commands) {
        memcpy(mutation.partition, order->partition, strlen(order->partition));
        record(table, &mutation, with);
    }
    TRY(catalog_commit(storage_catalog(table->storage), with, err));
    if (schema) table_change_schema(table, schema);
    LOCK(&table->mutex);
    if (alteration->guard == GUARD_ROWS) plain->narrowed = table->schema->version;
    if (order->commands) VECTOR_PUSH(&plain->mutations, mutation);
    mutation = (struct plain_mutation){0};
    forget_finished(table);
    return 0;
}

int plain_alter(struct table *table, const struct alteration *alteration,
                const struct schema *schema, struct catalog_batch *with,
                struct alteration_result *out, struct error *err) {
    *out = (struct alteration_result){0};
    TRY(plain_pause(table, NULL, err));
    int code = alter(table, alteration, schema, with, out, err);
    plain_resume(table);
    return code;
}

struct mutation_list plain_mutations(struct table *table, struct arena *arena) {
    struct mutation_list list = {0};
    LOCK(&table->mutex);
    EACH (mutation, &table->plain.mutations) {
        struct mutation_status status = {mutation->number, mutation->created_s,
                                         arena_printf(arena, "mutation_%lu.txt", mutation->number),
                                         arena_strdup(arena, mutation->shown)};
        ARENA_PUSH(arena, &status.blocks, part_name_of_block("", mutation->number));
        EACH (part, &table->active.parts) {
            if (concerns(mutation, &(*part)->name)) ARENA_PUSH(arena, &status.to_do, (*part)->name);
        }
        if (status.to_do.count && mutation->failure.error) status.failure = mutation->failure;
        status.failure.error = arena_strdup(arena, status.failure.error);
        if (table->merges_stopped) status.obstacle = "Merges are stopped: run SYSTEM START MERGES";
        if (table->closed) status.obstacle = "The table has been dropped or detached";
        ARENA_PUSH(arena, &list, status);
    }
    return list;
}

// Ends the work that includes the mutation, and waits for that.
static void cancel_work(struct table *table, uint64_t number) {
    for (bool is_at_work = true; is_at_work;) {
        is_at_work = false;
        EACH (name, &table->plain.reserved) {
            struct part_span span = part_set_overlapping(&table->active, name);
            if (name->mutation < number || span.first == span.end ||
                part_name_version(&table->active.parts.items[span.first]->name) >= number)
                continue;
            table_cancel_merges(table, name);
            is_at_work = true;
        }
        if (is_at_work)
            condition_wait_until(&table->changed, &table->mutex, clock_ms() + CANCEL_AGAIN_MS);
    }
}

int plain_kill_mutation(struct table *table, uint64_t number, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    AUTO_FREE char *key = key_of(table, number);
    catalog_delete(&batch, key);
    TRY(plain_pause(table, NULL, err));
    plain_record_next_block(table, &batch);
    int code = catalog_commit(storage_catalog(table->storage), &batch, err);
    if (!code) {
        struct plain_state *plain = &table->plain;
        LOCK(&table->mutex);
        cancel_work(table, number);
        size_t at = VECTOR_SEEK(&plain->mutations, each, each->number < number);
        if (at < plain->mutations.count && plain->mutations.items[at].number == number) {
            plain_mutation_cleanup(&plain->mutations.items[at]);
            VECTOR_REMOVE(&plain->mutations, at);
        }
    }
    plain_resume(table);
    return code;
}
