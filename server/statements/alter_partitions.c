// ALTER TABLE's DROP, DETACH, ATTACH, REPLACE and MOVE of partitions and parts.
#include <stdlib.h>

#include "server/context/statement.h"
#include "server/statements/alter.h"
#include "server/statements/claim.h"
#include "server/statements/mutation.h"
#include "storage/table/import.h"
#include "storage/table/moves.h"
#include "storage/table/partition.h"

struct order {
    struct query *query;
    struct engine_table *table, *other;
    const struct alter_command *command;
    struct part_name range; // for the name of a detached part, nothing
};

static const struct table_changer *changer_of(const struct order *o) {
    return o->table->engine->changer;
}

static int find_range(struct order *o, struct error *err) {
    const struct alter_command *command = o->command;
    bool is_in_table =
        command->kind == ALTER_DROP_PARTITION || command->kind == ALTER_DETACH_PARTITION;
    const char *id = NULL;
    if (command->name && command->table.table)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Only whole partitions go from one table to another");
    if (command->name && is_in_table && !part_name_parse(slice_of(command->name), &o->range))
        return FAIL(err, ERR_BAD_DATA_PART_NAME, "'%.200s' is not the name of a part",
                    command->name);
    if (command->name) return 0;
    TRY(partition_id_of_clause(table_schema(o->table->parts), &command->partition,
                               &o->query->builder, &id, err));
    if (!id && (command->kind == ALTER_MOVE_PARTITION || command->kind == ALTER_REPLACE_PARTITION))
        return FAIL(err, ERR_NOT_IMPLEMENTED, "MOVE and REPLACE take one partition, not ALL");
    o->range = part_name_of_partition(id ? id : "");
    return 0;
}

// A partition takes only the parts that a user detached. Any other must be named.
static int find_detached(const struct order *o, struct detached_list *out, struct error *err) {
    struct arena *arena = &o->query->arena;
    const char *name = o->command->name;
    struct detached_list all = {0};
    TRY(detached_list_table(storage_parts(o->query->server->storage), o->table->uuid, arena, &all,
                            err));
    EACH (file, &all) {
        bool is_in_range = file->named && part_name_is_within(&file->part_name, &o->range) &&
                           (!*file->reason || o->command->kind == ALTER_DROP_DETACHED);
        if (name ? text_equal(file->name, name) : is_in_range) ARENA_PUSH(arena, out, *file);
    }
    if (out->count || !name) return 0;
    return FAIL_HINT(err, ERR_BAD_DATA_PART_NAME, "See system.detached_parts.",
                     "The table has no detached part %.200s", name);
}

static bool is_covered(const struct detached_part *file, const struct detached_list *files) {
    EACH (other, files) {
        if (other != file && other->named &&
            part_name_covers(&other->part_name, &file->part_name) &&
            (other < file || part_name_compare(&other->part_name, &file->part_name)))
            return true;
    }
    return false;
}

static int by_name(const void *a, const void *b) {
    return part_name_compare(&((const struct detached_part *)a)->part_name,
                             &((const struct detached_part *)b)->part_name);
}

static int relabel_all(const struct order *o, struct detached_list *files, const char *reason,
                       struct error *err) {
    EACH (file, files) TRY(detached_relabel(file, reason, &o->query->arena, err));
    return 0;
}

// The files change their names first, so that after a crash they are not attached a second time.
static int attach_detached(const struct order *o, struct error *err) {
    struct detached_list files = {0};
    AUTO(part_list) parts = {0};
    struct part_exchange exchange = {.coming = &parts,
                                     .version = table_schema(o->table->parts)->version};
    TRY(find_detached(o, &files, err));
    if (files.count) qsort(files.items, files.count, sizeof *files.items, by_name);
    EACH (file, &files) {
        if (is_covered(file, &files)) continue;
        TRY(query_check(o->query, err));
        VECTOR_PUSH(&parts, NULL);
        TRY(import_detached(o->table->parts, file, &parts.items[parts.count - 1], err));
    }
    TRY(relabel_all(o, &files, "attaching", err));
    int code = changer_of(o)->exchange(o->table, o->query, &exchange, err);
    bool may_be_attached = !code || code == ERR_KEEPER_EXCEPTION || code == ERR_CANNOT_FSYNC;
    if (!may_be_attached) TRY(relabel_all(o, &files, "", err));
    TRY(code);
    EACH (file, &files) TRY(detached_remove(file, err));
    return 0;
}

static int drop_detached(const struct order *o, struct error *err) {
    if (!o->query->settings.allow_drop_detached)
        return FAIL_HINT(err, ERR_SUPPORT_IS_DISABLED, "Set allow_drop_detached = 1.",
                         "A detached part may be the only copy of its rows");
    struct detached_list files = {0};
    TRY(find_detached(o, &files, err));
    EACH (file, &files) TRY(detached_remove(file, err));
    return 0;
}

// The parts must have all the rows and mutations that came before the statement.
static int settle_source(const struct order *o, struct engine_table *source,
                         struct engine_table *target, struct error *err) {
    TRY(source->engine->changer->observe(source, o->query, true, &(struct table_moment){0},
                                         &(bool){false}, err));
    TRY(import_check_schemas(table_schema(source->parts), table_schema(target->parts), err));
    return mutation_await(o->query, source, UINT64_MAX, AWAIT_THOSE_WITH_COLUMNS, err);
}

static bool holds_rows(const struct order *o) {
    AUTO(part_list) parts = {0};
    table_active_parts(o->table->parts, &parts);
    EACH (part, &parts)
        if ((*part)->rows && part_name_is_within(&(*part)->name, &o->range)) return true;
    return false;
}

static int copy_partition(const struct order *o, struct error *err) {
    const struct schema *schema = table_schema(o->table->parts);
    AUTO(part_list) parts = {0};
    TRY(settle_source(o, o->other, o->table, err));
    TRY(import_range(o->other->parts, &o->range, schema, &parts, err));
    if (o->command->kind == ALTER_REPLACE_PARTITION && !parts.count && holds_rows(o) &&
        !o->query->settings.allow_replace_partition_from_empty_source)
        return FAIL_HINT(
            err, ERR_BAD_ARGUMENTS,
            "Use DROP PARTITION, or set allow_replace_partition_from_empty_source = 1.",
            "The source has no rows in partition %s, so it would be emptied", o->range.partition);
    struct part_exchange exchange = {o->command->kind == ALTER_REPLACE_PARTITION ? &o->range : NULL,
                                     .coming = &parts, .version = schema->version};
    return changer_of(o)->exchange(o->table, o->query, &exchange, err);
}

static int move_partition(const struct order *o, struct error *err) {
    if (o->other == o->table) return 0;
    if (o->other->engine->changer != changer_of(o))
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED,
                         "Use ATTACH PARTITION ... FROM, then DROP PARTITION.",
                         "A partition cannot be moved between a replicated and a plain table");
    TRY(settle_source(o, o->table, o->other, err));
    TRY(changer_of(o)->move(o->table, o->other, o->query, o->range.partition, err));
    return alter_await_replicas(o->query, o->other, o->query->settings.alter_sync, err);
}

static int check_query(void *query, struct error *err) { return query_check(query, err); }

static int move_to_disk(const struct order *o, struct error *err) {
    const struct alter_command *command = o->command;
    const char *partition = NULL;
    TRY(partition_id_of_clause(table_schema(o->table->parts), &command->partition,
                               &o->query->builder, &partition, err));
    return table_move(o->table->parts, command->name, partition,
                      (struct place){command->other, command->to_volume},
                      (struct write_watch){check_query, o->query}, err);
}

static int carry_out(struct order *o, struct error *err) {
    const struct alter_command *command = o->command;
    if (command->other) return move_to_disk(o, err);
    TRY(find_range(o, err));
    if (command->kind == ALTER_MOVE_PARTITION) return move_partition(o, err);
    if (o->other) return copy_partition(o, err);
    if (command->kind == ALTER_ATTACH_PARTITION) return attach_detached(o, err);
    if (command->kind == ALTER_DROP_DETACHED) return drop_detached(o, err);
    struct part_exchange exchange = {&o->range, command->name != NULL,
                                     command->kind == ALTER_DETACH_PARTITION};
    return changer_of(o)->exchange(o->table, o->query, &exchange, err);
}

static int open_table(struct query *query, struct table_name name, enum alter_kind kind,
                      struct engine_table **out, struct error *err) {
    TRY(databases_get_opened(query, name, out, err));
    return (*out)->engine->changer ? 0 : alter_refuse(*out, kind, err);
}

static int run_command(struct query *query, struct table_name name,
                       const struct alter_command *command, struct error *err) {
    struct order order = {query, .command = command};
    {
        AUTO(claim) claim = {0};
        struct table_name names[] = {name, command->table};
        TRY(claim_take(&claim, query, names, command->table.table ? 2 : 1, err));
        TRY(open_table(query, name, command->kind, &order.table, err));
        if (command->table.table)
            TRY(open_table(query, command->table, command->kind, &order.other, err));
        TRY(carry_out(&order, err));
    }
    return alter_await_replicas(query, order.table, query->settings.alter_sync, err);
}

// The DDL queue's progress is committed with the last command.
int alter_partitions(struct query *query, const struct alter *alter, struct error *err) {
    EACH (command, &alter->commands) {
        if (!alters_partition(command->kind))
            return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Use two statements.",
                             "Commands about partitions cannot be mixed with others");
    }
    struct catalog_batch *progress = query->commit_with;
    int code = 0;
    for (query->ddl_step = 0; query->ddl_step < alter->commands.count && !code; query->ddl_step++) {
        query->commit_with = query->ddl_step + 1 == alter->commands.count ? progress : NULL;
        code = run_command(query, alter->table, &alter->commands.items[query->ddl_step], err);
    }
    query->commit_with = progress;
    return code;
}
