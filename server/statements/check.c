// CHECK TABLE: reads every byte of this server's parts.
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/statements/placement.h"
#include "storage/table/partition.h"

static int choose_parts(struct query *query, const struct check *check, struct engine_table *table,
                        struct part_list *out, struct error *err) {
    const char *partition = NULL;
    TRY(partition_id_of_clause(engine_table_schema(table), &check->partition, &query->builder,
                               &partition, err));
    AUTO(part_list) active = {0};
    table_active_parts(table->parts, &active);
    for (size_t i = 0; i < active.count; i++) {
        const struct part *part = active.items[i];
        if ((!partition || text_equal(partition, part->partition)) &&
            (!check->part || text_equal(check->part, part_label(part).text)))
            part_list_add(out, part);
    }
    if (out->count || !check->part) return 0;
    return FAIL_HINT(err, ERR_NO_SUCH_DATA_PART, "system.parts lists the active ones.",
                     "The table has no active part %s", check->part);
}

static int run_check(struct query *query, const struct statement *statement, struct error *err) {
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, statement->check.table, &table, err));
    if (table->relation.methods->describe_shards)
        return check_placement(query, &statement->check, &table->relation, err);
    if (!table->parts)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Engine %s has no parts to check",
                    table->engine->name);
    AUTO(part_list) parts = {0};
    TRY(choose_parts(query, &statement->check, table, &parts, err));
    bool one_value = query->settings.check_query_single_value_result, all_passed = true;
    const struct header *header = header_named(
        &query->arena,
        one_value ? "result UInt8" : "part_path String, is_passed UInt8, message String");
    AUTO(rows) rows = rows_of(header);
    for (size_t i = 0; i < parts.count; i++) {
        TRY(query_check(query, err));
        int code = table_check_part(table->parts, parts.items[i], err);
        if (code == ERR_MEMORY_LIMIT_EXCEEDED) return code;
        all_passed &= !code;
        if (one_value) continue;
        rows_text(&rows, part_label(parts.items[i]).text);
        rows_uint(&rows, !code);
        rows_text(&rows, code ? error_describe(err).text : "");
    }
    if (one_value) rows_uint(&rows, all_passed);
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}

REGISTER(statement_handler, check) = {.kind = STATEMENT_CHECK, .run = run_check};
