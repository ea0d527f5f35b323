// system.mutations and system.detached_tables.
#include "server/context/databases.h"
#include "server/context/detached_tables.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/statements/mutation.h"
#include "sql/print.h"
#include "storage/table/merging.h"

struct listing {
    struct table_label label;
    const struct merge_status *running;
    size_t running_count;
    struct rows *rows;
};

static bool is_in_progress(const struct listing *listing, const struct part_name *name) {
    for (size_t i = 0; i < listing->running_count; i++)
        if (listing->running[i].reason == NOT_A_MERGE &&
            part_name_overlaps(&listing->running[i].name, name))
            return true;
    return false;
}

static void add_blocks(const struct mutation_status *mutation, struct rows *rows) {
    struct column *ids = rows_cell(rows), *numbers = rows_cell(rows);
    EACH (block, &mutation->blocks) {
        column_push_string(ids->children[0], slice_of(block->partition));
        column_push_uint(numbers->children[0], block->min_block);
    }
    column_push_nested(ids);
    column_push_nested(numbers);
}

static void add_parts(const struct listing *listing, const struct mutation_status *mutation) {
    struct column *in_progress = rows_cell(listing->rows), *to_do = rows_cell(listing->rows);
    struct column *reasons = rows_cell(listing->rows), *pairs = reasons->children[0];
    EACH (name, &mutation->to_do) {
        struct part_name_text text = part_name_format(name);
        column_push_string(to_do->children[0], slice_of(text.text));
        if (is_in_progress(listing, name)) {
            column_push_string(in_progress->children[0], slice_of(text.text));
            continue;
        }
        column_push_string(pairs->children[0], slice_of(text.text));
        column_push_string(pairs->children[1],
                           slice_of(mutation->obstacle ? mutation->obstacle
                                    : mutation->failure.error
                                        ? "The last try failed; waiting to try again"
                                        : "Waiting for its turn, or for another replica"));
        column_push_nested(pairs);
    }
    column_push_nested(in_progress);
    column_push_nested(to_do);
    column_push_nested(reasons);
}

static void add_command(const struct listing *listing, const struct mutation_status *mutation,
                        const struct alter_command *command) {
    const struct mutation_failure *failure = &mutation->failure;
    struct rows *rows = listing->rows;
    AUTO(buffer) text = {0};
    buffer_put(&text, '(');
    print_alter_command(&text, command);
    buffer_put(&text, ')');
    rows_text(rows, listing->label.database);
    rows_text(rows, listing->label.table);
    rows_text(rows, mutation->id);
    rows_slice(rows, buffer_slice(&text));
    rows_uint(rows, mutation->created_s);
    add_blocks(mutation, rows);
    add_parts(listing, mutation);
    rows_uint(rows, mutation->to_do.count);
    rows_uint(rows, !mutation->to_do.count);
    rows_uint(rows, false);
    rows_text(rows, failure->error ? part_name_format(&failure->part).text : NULL);
    rows_uint(rows, failure->time_s);
    rows_text(rows, failure->error);
    rows_text(rows, failure->error ? error_name((int)failure->code) : NULL);
}

static int add_table(struct engine_table *table, struct rows *rows, struct error *err) {
    AUTO(arena) arena = {0};
    struct mutation_list list = {0};
    struct listing listing = {engine_table_label(table), .rows = rows};
    struct error read_only; // system.replicas tells of that
    if (table->engine->changer->list_mutations(table, &arena, &list, &read_only)) return 0;
    listing.running = table_running_merges(table->parts, &arena, &listing.running_count);
    EACH (mutation, &list) {
        struct alter_commands commands = {0};
        TRY(mutation_commands(mutation, &arena, &commands, err));
        EACH (command, &commands) add_command(&listing, mutation, command);
    }
    return 0;
}

static int fill_mutations(struct query *query, const struct read_request *request,
                          struct rows *rows, struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (table, &tables) {
        if ((*table)->engine->changer) TRY(add_table(*table, rows, err));
    }
    return 0;
}

// It needs a grant, because a command holds the values that its subqueries read from other tables.
REGISTER(system_table, mutations) = {
    "mutations",
    "database String, table String, mutation_id String, command String, create_time DateTime, "
    "block_numbers.partition_id Array(String), block_numbers.number Array(Int64), "
    "parts_in_progress_names Array(String), parts_to_do_names Array(String), "
    "parts_postpone_reasons Map(String, String), parts_to_do Int64, is_done UInt8, is_killed "
    "UInt8, "
    "latest_failed_part String, latest_fail_time DateTime, latest_fail_reason String, "
    "latest_fail_error_code_name String",
    fill_mutations};

static int fill_detached(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, UNUSED struct error *err) {
    struct detached_table_list tables = detached_tables_find((struct table_name){0}, &query->arena);
    EACH (table, &tables) {
        if (!query_may_see(query, table->name.database, table->name.table)) continue;
        rows_text(rows, table->name.database);
        rows_text(rows, table->name.table);
        rows_uuid(rows, table->uuid);
        rows_uint(rows, table->permanently);
    }
    return 0;
}

REGISTER(system_table, detached_tables) = {
    "detached_tables", "database String, table String, uuid UUID, is_permanently UInt8",
    fill_detached, .open_to_all = true};
