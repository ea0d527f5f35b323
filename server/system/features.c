// The system tables that list what the server knows: types, formats, engines and so on.
#include "server/context/engine.h"
#include "server/context/system_table.h"

DECLARE_REGISTRY(table_function);

#define FILL(name)                                                                                 \
    static int name(UNUSED struct query *query, UNUSED const struct read_request *request,         \
                    struct rows *rows, UNUSED struct error *err)

FILL(fill_types) {
    for (size_t i = 0; type_family(i); i++) {
        struct slice names = slice_of(type_family(i)), own = slice_split(&names, ',');
        AUTO_FREE char *folded = mem_strndup(own.data, own.size);
        rows_slice(rows, own);
        rows_uint(rows, text_starts_with(folded, "Date") || text_starts_with(folded, "Decimal") ||
                            text_equal(folded, "Bool") || text_equal(folded, "Enum"));
        rows_default(rows);
        while (names.size) {
            struct slice alias = slice_split(&names, ',');
            if (slice_is_nocase(alias, folded)) continue;
            rows_slice(rows, alias);
            rows_uint(rows, true);
            rows_slice(rows, own);
        }
    }
    return 0;
}

REGISTER(system_table, data_type_families) = {
    "data_type_families", "name String, case_insensitive UInt8, alias_to String", fill_types,
    .open_to_all = true};

FILL(fill_formats) {
    struct format_names names = format_names(&query->arena);
    EACH (name, &names) {
        const struct format *in = NULL, *out = NULL;
        struct error one_way;
        bool is_input = !format_find_input(*name, &in, &one_way);
        bool is_output = !format_find_output(*name, &out, &one_way);
        rows_text(rows, *name);
        rows_uint(rows, is_input);
        rows_uint(rows, is_output);
        rows_uint(rows, is_input && format_parses_in_parallel(in));
        rows_uint(rows, false);
        rows_text(rows, is_output ? format_content_type(out) : "");
    }
    return 0;
}

REGISTER(system_table, formats) = {
    "formats",
    "name String, is_input UInt8, is_output UInt8, supports_parallel_parsing UInt8, "
    "supports_parallel_formatting UInt8, content_type String",
    fill_formats, .open_to_all = true};

FILL(fill_engines) {
    for (size_t i = 0; i < REGISTRY_COUNT(engine); i++) {
        const struct engine *engine = REGISTRY_AT(engine, i);
        bool replicates = text_starts_with(engine->name, "Replicated");
        rows_text(rows, engine->name);
        for (int ability = 0; ability < 5; ability++) rows_uint(rows, engine->is_merge_tree);
        rows_uint(rows, replicates);
        rows_uint(rows, replicates);
        rows_uint(rows, engine->is_merge_tree);
    }
    return 0;
}

REGISTER(system_table, table_engines) = {
    "table_engines",
    "name String, supports_settings UInt8, supports_skipping_indices UInt8, "
    "supports_projections UInt8, supports_sort_order UInt8, supports_ttl UInt8, "
    "supports_replication UInt8, supports_deduplication UInt8, supports_parallel_insert UInt8",
    fill_engines, .open_to_all = true};

FILL(fill_table_functions) {
    for (size_t i = 0; i < REGISTRY_COUNT(table_function); i++)
        rows_text(rows, REGISTRY_AT(table_function, i)->name);
    return 0;
}

REGISTER(system_table, table_functions) = {"table_functions", "name String", fill_table_functions,
                                           .open_to_all = true};

FILL(fill_database_engines) { return rows_text(rows, "Atomic"), 0; }

REGISTER(system_table, database_engines) = {"database_engines", "name String",
                                            fill_database_engines, .open_to_all = true};

FILL(fill_combinators) {
    static const char *const names[] = {"If",      "Array",  "Distinct",  "State",
                                        "Merge",   "OrNull", "OrDefault", "SimpleState",
                                        "ForEach", "Map",    "Resample"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        rows_text(rows, names[i]);
        rows_uint(rows, false);
    }
    return 0;
}

REGISTER(system_table, aggregate_function_combinators) = {"aggregate_function_combinators",
                                                          "name String, is_internal UInt8",
                                                          fill_combinators, .open_to_all = true};

FILL(fill_keywords) {
    static const char keywords[] =
        "ADD,AFTER,ALIAS,ALL,ALTER,AND,ANTI,ANY,ARRAY,AS,ASC,ASOF,ATTACH,BETWEEN,BY,CASE,CAST,"
        "CHECK,"
        "CLEAR,CLUSTER,CLUSTERS,CODEC,COLUMN,COLUMNS,COMMENT,COMPRESSION,CREATE,CROSS,CUBE,"
        "DATABASE,"
        "DATABASES,DEDUPLICATE,DEFAULT,DELETE,DESC,DESCRIBE,DETACH,DISTINCT,DISTRIBUTED,DROP,ELSE,"
        "END,"
        "ENGINE,EXCEPT,EXCHANGE,EXISTS,EXPLAIN,FETCHES,FILL,FINAL,FIRST,FLUSH,FOLLOWING,FOR,FORMAT,"
        "FROM,"
        "FULL,FUNCTION,GLOBAL,GRANT,GRANTS,GROUP,GROUPING,HAVING,HOST,IDENTIFIED,IF,ILIKE,IN,INDEX,"
        "INFILE,INNER,INSERT,INTERPOLATE,INTERSECT,INTERVAL,INTO,IS,JOIN,KEY,KILL,LAST,LEFT,LIKE,"
        "LIMIT,"
        "LOGS,MATERIALIZE,MATERIALIZED,MERGES,MODIFY,MOVE,MUTATION,NOT,NULL,NULLS,OFFSET,ON,"
        "OPTIMIZE,"
        "OPTION,OR,ORDER,OUTER,OUTFILE,OVER,PARTITION,POLICY,POPULATE,PRECEDING,PREWHERE,PRIMARY,"
        "PROCESSLIST,PROFILE,PROJECTION,QUALIFY,QUERY,RANGE,REFRESH,RELOAD,RENAME,REPLACE,REPLICA,"
        "RESTART,RESTORE,REVOKE,RIGHT,ROLE,ROLLUP,ROW,ROWS,SELECT,SEMI,SET,SETS,SETTING,SETTINGS,"
        "SHOW,"
        "START,STOP,SYNC,SYSTEM,TABLE,TABLES,TEMPORARY,THEN,TIES,TO,TOTALS,TRUNCATE,TTL,UNBOUNDED,"
        "UNION,"
        "UPDATE,USE,USER,USING,VALUES,VIEW,WHEN,WHERE,WINDOW,WITH";
    for (struct slice rest = slice_of(keywords); rest.size;)
        rows_slice(rows, slice_split(&rest, ','));
    return 0;
}

REGISTER(system_table, keywords) = {"keywords", "keyword String", fill_keywords,
                                    .open_to_all = true};

FILL(fill_privileges) {
    static const char *const levels[] = {"GLOBAL", "DATABASE", "TABLE", "COLUMN", NULL};
    for (enum privilege each = 0; each < PRIVILEGE_COUNT; each++) {
        const struct privilege_info *info = privilege_info(each);
        rows_text(rows, info->name);
        struct column *aliases = rows_cell(rows);
        for (struct slice rest = slice_of(info->aliases); rest.size;)
            column_push_string(aliases->children[0], slice_split(&rest, ','));
        column_push_nested(aliases);
        rows_text(rows, levels[info->level]);
        rows_text(rows, each == PRIVILEGE_ALL ? NULL : privilege_info(info->group)->name);
    }
    return 0;
}

REGISTER(system_table, privileges) = {"privileges",
                                      "privilege String, aliases Array(String), level "
                                      "Nullable(String), parent_group Nullable(String)",
                                      fill_privileges, .open_to_all = true};
