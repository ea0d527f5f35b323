// ALTER TABLE and DELETE FROM. A statement looks at the table, works out its change, and offers it
// on condition that nothing it relied on has happened meanwhile; if something has, it looks again.
#include "server/statements/alter.h"

#include "base/map.h"
#include "server/context/merge_tree.h"
#include "server/context/merge_tree_parts.h"
#include "server/context/statement.h"
#include "server/ingest/fanout.h"
#include "server/statements/attach.h"
#include "server/statements/claim.h"
#include "server/statements/definition.h"
#include "server/statements/elements.h"
#include "server/statements/materialized.h"
#include "server/statements/mutation.h"
#include "server/statements/restructure.h"
#include "sql/print.h"
#include "storage/table/import.h"

enum { MAX_ATTEMPTS = 100 };

struct altering {
    struct query *query;
    const struct alter *alter;
    struct engine_table *table;
    bool changes_structure, changes_locally;
    struct alter_commands written, frozen; // its own mutations
    struct map checked;                    // the parts whose values fit, by id
    enum change_guard guard;               // that the last attempt needed
    struct alteration_result result;
};

static void altering_cleanup(struct altering *a) { map_cleanup(&a->checked); }

int alter_refuse(const struct engine_table *table, enum alter_kind kind, struct error *err) {
    return FAIL(err, ERR_NOT_IMPLEMENTED, "Engine %s does not support ALTER TABLE ... %s%s",
                table->engine->name, alter_kind_name(kind),
                alters_partition(kind) ? " PARTITION" : "");
}

int alter_await_replicas(struct query *query, struct engine_table *table, uint64_t sync,
                         struct error *err) {
    const struct table_changer *changer = table->engine->changer;
    return sync == 2 && changer && changer->await_replicas
               ? changer->await_replicas(table, query, err)
               : 0;
}

static int change_settings(struct query *query, struct table *table,
                           const struct assignment_list *changes, struct assignment_list *clause,
                           struct error *err) {
    struct table_settings settings;
    TRY(merge_tree_settings(query->server, changes, &settings, err));
    EACH (change, changes) {
        if (table_setting_is_fixed(change->name))
            return FAIL(err, ERR_READONLY_SETTING, "Setting '%s' is fixed when a table is created",
                        change->name);
        definition_assign(&query->arena, clause, *change);
    }
    TRY(merge_tree_settings(query->server, clause, &settings, err));
    return merge_tree_check_policy(query->server, table, &settings, err);
}

// The table's definition, with the changes that concern only this server.
static int edit_locally(const struct altering *a, struct create_table **out, struct error *err) {
    struct statement *definition = NULL;
    TRY(engine_table_definition(a->table, &a->query->arena, &definition, err));
    struct create_table *create = *out = &definition->create_table;
    EACH (command, &a->alter->commands) {
        if (command->kind == ALTER_MODIFY_COMMENT)
            create->comment = *command->other ? command->other : NULL;
        if (command->kind == ALTER_MODIFY_SETTING || command->kind == ALTER_RESET_SETTING)
            TRY(change_settings(a->query, a->table->parts, &command->assignments,
                                &create->engine.settings, err));
    }
    return 0;
}

static int commit_locally(const struct altering *a, struct error *err) {
    struct engine_table *table = a->table;
    AUTO(catalog_batch) batch = {0};
    struct create_table *create = NULL;
    if (a->changes_locally) TRY(edit_locally(a, &create, err));
    if (create) databases_record_table(table->uuid, create, TABLE_FINISHED, &batch);
    TRY(commit_statement(a->query, &batch, err));
    if (!create) return 0;
    databases_publish_tables(&(struct table_change){table, create}, 1);
    if (!table->parts) return 0;
    struct table_settings settings;
    TRY(merge_tree_settings(a->query->server, &create->engine.settings, &settings, err));
    table_change_settings(table->parts, &settings);
    if (table->engine->settings_changed) table->engine->settings_changed(table);
    return 0;
}

static int check_values(struct altering *a, const struct schema *schema, struct error *err) {
    AUTO(part_list) parts = {0};
    table_active_parts(a->table->parts, &parts);
    EACH (part, &parts) {
        TRY(query_check(a->query, err));
        if (!map_put(&a->checked, SLICE(&(*part)->id, sizeof(struct uuid)), a))
            TRY(import_check_values(*part, schema, err));
    }
    return 0;
}

// A mutation that is still to run would no longer find its columns, or could undo the check.
static int clear_the_way(struct altering *a, const struct schema *schema, struct error *err) {
    if (!a->guard) return 0;
    if (mutation_await(a->query, a->table, UINT64_MAX, AWAIT_THOSE_WITH_COLUMNS, err)) {
        error_prefix(err, "The table was not altered, because an earlier mutation is unfinished. ");
        return error_nonzero(err->code);
    }
    return a->guard == GUARD_ROWS ? check_values(a, schema, err) : 0;
}

static struct alter_commands joined(struct arena *arena, struct alter_commands first,
                                    const struct alter_commands *second) {
    first.capacity = 0; // so that it is copied
    EACH (command, second) ARENA_PUSH(arena, &first, *command);
    return first;
}

static int check_materialized(const struct altering *a, struct create_table *create,
                              struct error *err) {
    EACH (command, &a->frozen) {
        if (!alters_element(command->kind)) continue;
        if (!create) TRY(edit_locally(a, &create, err));
        TRY(elements_alter(&a->query->arena, create, command, &(bool){false}, err));
    }
    return 0;
}

// A renamed column cannot be given to its views beforehand, so only a drop is checked.
static int check_views(const struct altering *a, const struct restructuring *r, struct error *err) {
    EACH (command, &a->alter->commands)
        if (command->kind == ALTER_DROP_COLUMN)
            return fanout_check_source(a->query, a->alter->table, r->before, r->after, err);
    return 0;
}

// What is new must suit this replica's own settings.
static int check_settings(const struct altering *a, const struct restructuring *r,
                          struct error *err) {
    struct table_settings settings;
    TRY(merge_tree_settings(a->query->server, &r->create->engine.settings, &settings, err));
    EACH (command, &a->alter->commands) {
        if (command->kind == ALTER_ADD_PROJECTION)
            TRY(merge_tree_check_projections(r->after, &settings, err));
        if (command->kind == ALTER_MODIFY_TTL)
            TRY(merge_tree_check_moves(a->query->server, r->after, &settings, err));
    }
    return 0;
}

static int attempt(struct altering *a, struct error *err) {
    struct query *query = a->query;
    const struct table_changer *changer = a->table->engine->changer;
    struct alteration alteration = {0};
    bool is_repeat = false, has_rows = a->guard == GUARD_ROWS;
    TRY(changer->observe(a->table, query, has_rows, &alteration.seen, &is_repeat, err));
    a->result = (struct alteration_result){!is_repeat, is_repeat ? UINT64_MAX : 0};
    if (is_repeat) return 0;
    struct restructuring r = {query, .before = table_schema(a->table->parts),
                              .is_merge_tree = true};
    r.after = r.before;
    if (a->changes_structure) TRY(edit_locally(a, &r.create, err));
    if (r.before->version != alteration.seen.version ||
        (r.create && r.create->version != r.before->version))
        return 0;
    if (r.create) TRY(restructure(&r, &a->alter->commands, err));
    if (r.create) TRY(check_settings(a, &r, err));
    TRY(check_views(a, &r, err));
    TRY(check_materialized(a, r.create, err));
    alteration.guard = a->guard = r.guard;
    if (r.guard == GUARD_ROWS && !has_rows) return 0;
    struct alter_commands frozen = joined(&query->arena, a->frozen, &r.rewrites);
    struct alter_commands written = joined(&query->arena, a->written, &r.rewrites);
    TRY(mutation_order_of(query, a->table, r.after, &frozen, &written, &alteration.mutation, err));
    TRY(clear_the_way(a, r.after, err));
    return changer->alter(a->table, query, &alteration, r.create, &a->result, err);
}

static int alter_parts(struct altering *a, struct error *err) {
    for (size_t tries = 0; tries < MAX_ATTEMPTS; tries++) {
        TRY(attempt(a, err));
        if (!a->result.is_stale) return 0;
        TRY(query_check(a->query, err));
    }
    return FAIL_HINT(err, ERR_CANNOT_ASSIGN_ALTER,
                     "Pause them for a moment, and repeat the statement.",
                     "The table was not altered: %s kept arriving",
                     a->guard == GUARD_ROWS ? "inserts" : "mutations or other ALTERs");
}

static int alter_by_reopening(struct altering *a, struct error *err) {
    struct restructuring r = {a->query, .before = engine_table_schema(a->table)};
    TRY(edit_locally(a, &r.create, err));
    TRY(restructure(&r, &a->alter->commands, err));
    TRY(check_views(a, &r, err));
    return table_reopen(a->query, a->table, r.create, err);
}

static int sort_commands(struct altering *a, struct error *err) {
    const struct engine *engine = a->table->engine;
    EACH (command, &a->alter->commands) {
        enum alter_kind kind = command->kind;
        if (alters_view(kind))
            return FAIL(err, ERR_NOT_IMPLEMENTED, "%s cannot follow other commands",
                        alter_kind_name(kind));
        if (!engine->changer && kind != ALTER_MODIFY_COMMENT &&
            !((engine->holds_no_rows || engine->is_altered_by_copy) && alters_structure(kind)))
            return alter_refuse(a->table, kind, err);
        a->changes_structure |= alters_structure(kind);
        a->changes_locally |= !alters_structure(kind) && !alters_rows(kind);
        if (alters_rows(kind)) ARENA_PUSH(&a->query->arena, &a->written, *command);
    }
    return 0;
}

static int change(struct altering *a, struct error *err) {
    struct query *query = a->query;
    AUTO(claim) claim = {0};
    TRY(check_changeable(a->alter->table, err));
    TRY(databases_get_opened(query, a->alter->table, &a->table, err));
    TRY(sort_commands(a, err));
    TRY(mutation_freeze(query, a->alter, engine_table_schema(a->table), &a->frozen, err));
    if (a->changes_structure || a->changes_locally)
        TRY(claim_take(&claim, query, &a->alter->table, 1, err));
    if (databases_find(query, a->alter->table) != a->table)
        return FAIL_HINT(err, ERR_TABLE_IS_DROPPED, "Repeat the statement.",
                         "The table was replaced meanwhile");
    if (!a->table->parts && a->changes_structure) return alter_by_reopening(a, err);
    if (a->changes_locally) TRY(edit_locally(a, &(struct create_table *){NULL}, err));
    if (a->changes_structure || a->frozen.count) TRY(alter_parts(a, err));
    return commit_locally(a, err);
}

static bool is_more_than_clearing(const struct alter_commands *commands) {
    EACH (command, commands) {
        if (command->kind != ALTER_CLEAR_COLUMN) return true;
    }
    return false;
}

static int run_alter(struct query *query, const struct statement *statement, struct error *err) {
    const struct alter *alter = &statement->alter;
    if (alters_view(alter->commands.items->kind)) return view_alter(query, alter, err);
    EACH (command, &alter->commands) {
        if (alters_partition(command->kind)) return alter_partitions(query, alter, err);
    }
    AUTO(altering) a = {.query = query, .alter = alter};
    TRY(change(&a, err));
    if (!a.changes_structure && !a.frozen.count) return 0;
    const struct query_settings *settings = &query->settings;
    bool is_mutation = is_more_than_clearing(&a.written);
    uint64_t sync = alter->is_delete_from ? settings->lightweight_deletes_sync
                    : is_mutation
                        ? settings->mutations_sync
                        : MAX(settings->alter_sync, a.frozen.count ? settings->mutations_sync : 0);
    if (sync && a.result.mutation)
        TRY(mutation_await(query, a.table, a.result.mutation,
                           a.frozen.count ? AWAIT_ALL : AWAIT_UNLESS_STOPPED, err));
    return alter_await_replicas(query, a.table, sync, err);
}

REGISTER(statement_handler, alter) = {.kind = STATEMENT_ALTER, .run = run_alter};
