#include "server/context/merge_tree_parts.h"

#include "server/context/server.h"
#include "storage/table/moves.h"

static void release_parts(void *parts) { part_list_cleanup(parts); }

static struct relation *over_no_parts(const struct relation *relation, struct arena *arena) {
    struct relation *copy = arena_copy(arena, relation, sizeof *relation);
    copy->parts = ARENA_NEW(arena, part_list);
    arena_defer(arena, release_parts, copy->parts);
    return copy;
}

int merge_tree_split(struct relation *relation, struct query *query,
                     const struct projection *projection, struct relation **with,
                     struct relation **without, UNUSED struct error *err) {
    struct relation *projected = over_no_parts(relation, &query->arena);
    struct relation *rest = over_no_parts(relation, &query->arena);
    projected->schema = projection->schema;
    projected->projection = projection->name;
    AUTO(part_list) parts = {0};
    table_active_parts(relation->owner->parts, &parts);
    EACH (part, &parts) {
        AUTO(part_reader) reader = {0};
        AUTO(part) *nested = NULL;
        struct error ignored; // the part is then read without it
        if (!part_reader_open(&reader, *part, relation->schema, &ignored) &&
            !projection_open(projection, &reader, &nested, &ignored) && nested)
            part_list_add(projected->parts, nested);
        else
            part_list_add(rest->parts, *part);
    }
    if (projected->parts->count || !parts.count) *with = projected;
    if (rest->parts->count) *without = rest;
    return 0;
}

int merge_tree_check_forced(const struct query *query, const struct index_use *use,
                            struct error *err) {
    for (struct slice rest = slice_of(query->settings.force_data_skipping_indices); rest.size;) {
        struct slice name = slice_trim(slice_split(&rest, ','));
        bool is_used = false;
        EACH (stage, &use->stages) is_used |= stage->index && slice_is(name, stage->index->name);
        if (!is_used)
            return FAIL(err, ERR_INDEX_NOT_USED,
                        "force_data_skipping_indices names %.*s, which the filter cannot use",
                        SLICE_ARGS(name));
    }
    return 0;
}

int merge_tree_check_projections(const struct schema *schema, const struct table_settings *settings,
                                 struct error *err) {
    if (!schema->projections.count || schema->folding.kind == FOLD_NONE ||
        !text_equal(settings->deduplicate_merge_projection_mode, "throw"))
        return 0;
    return FAIL_HINT(
        err, ERR_SUPPORT_IS_DISABLED,
        "To accept that, set the table's deduplicate_merge_projection_mode to 'rebuild'.",
        "A projection of a %s shows rows that FINAL would fold",
        fold_engine_name(schema->folding.kind));
}

int merge_tree_check_moves(const struct server *server, const struct schema *schema,
                           const struct table_settings *settings, struct error *err) {
    const struct storage_policy *policy =
        storage_policy_named(server->storage, settings->storage_policy);
    EACH (rule, &schema->ttl.rules) {
        struct place place = {rule->destination, rule->action == TTL_TO_VOLUME};
        if (!place.name || !policy_check_place(policy, place, err)) continue;
        error_prefix(err, "In the table's TTL: ");
        return err->code = ERR_BAD_TTL_EXPRESSION;
    }
    return 0;
}

int merge_tree_check_policy(const struct server *server, struct table *table,
                            const struct table_settings *settings, struct error *err) {
    const struct storage_policy *policy =
        storage_policy_named(server->storage, settings->storage_policy);
    if (!policy)
        return FAIL_HINT(err, ERR_UNKNOWN_POLICY, "system.storage_policies lists them.",
                         "Unknown storage policy %s", settings->storage_policy);
    if (!table) return 0;
    const struct storage_policy *present = table_policy(table);
    EACH (volume, &present->volumes) {
        EACH (disk, &volume->disks) {
            if (!policy_check_place(policy, (struct place){*disk}, err)) continue;
            error_prefix(err, "A table's new policy must have all its present disks. ");
            return err->code = ERR_BAD_ARGUMENTS;
        }
    }
    return 0;
}
