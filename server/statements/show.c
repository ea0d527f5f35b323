// The SHOW statements that list something. Each is a SELECT from a system table in disguise.
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/temporary.h"
#include "server/executor/select.h"
#include "sql/parser.h"
#include "sql/print.h"

#define OF_TABLE "database = {database:String} AND table = {table:String}"

static const struct listing {
    const char *what;
    const char *columns, *full_columns; // the latter are added by FULL
    const char *source, *name_column, *order;
} listings[] = {
    {"TABLES", "name", ", engine", "system.tables WHERE database = {database:String}", "name",
     "name"},
    {"TEMPORARY TABLES", "name", ", engine", "system.tables WHERE is_temporary", "name", "name"},
    {"DICTIONARIES", "name", "", "system.dictionaries WHERE database = {database:String}", "name",
     "name"},
    {"DATABASES", "name", "", "system.databases WHERE 1", "name", "name"},
    {"COLUMNS",
     "name AS field, type, if(type LIKE '%Nullable(%' AND type NOT LIKE 'Array%', 'YES', 'NO') AS "
     "`null`, trim(concat(if(is_in_primary_key, 'PRI', ''), if(is_in_sorting_key, ' SOR', ''))) AS "
     "key, if(default_kind != '', default_expression, NULL) AS default, '' AS extra",
     ", CAST(NULL, 'Nullable(String)') AS collation, comment, '' AS privileges",
     "system.columns WHERE " OF_TABLE, "field", "field"},
    {"INDEX",
     "table, 1 AS non_unique, key_name, seq_in_index, pk_col, collation, 0 AS cardinality, NULL AS "
     "sub_part, NULL AS packed, NULL AS `null`, index_type, '' AS comment, '' AS index_comment, "
     "'YES' AS visible, expression",
     "",
     "(SELECT database, table, 'PRIMARY' AS key_name, seq_in_index, pk_col, 'A' AS collation, "
     "'PRIMARY' AS index_type, '' AS expression FROM system.tables ARRAY JOIN "
     "splitByString(', ', primary_key) AS pk_col, arrayEnumerate(splitByString(', ', primary_key)) "
     "AS seq_in_index WHERE pk_col != '' UNION ALL SELECT database, table, name, 1, '', NULL, "
     "upper(type), expr FROM system.data_skipping_indices) WHERE " OF_TABLE,
     "key_name", "index_type, expression, seq_in_index"},
    {"PROCESSLIST", "*", "", "system.processes WHERE 1", "query", "elapsed DESC"},
    {"CLUSTERS", "DISTINCT cluster", "", "system.clusters WHERE 1", "cluster", "cluster"},
    {"CLUSTER", "cluster, shard_num, replica_num, host_name, host_address, port", "",
     "system.clusters WHERE cluster = {name:String}", "cluster", "shard_num, replica_num"},
    {"SETTINGS", "name, type, value", "", "system.settings WHERE 1", "name", "name"},
    {"CHANGED SETTINGS", "name, type, value", "", "system.settings WHERE changed", "name", "name"},
    {"SETTING", "value", "", "system.settings WHERE name = {name:String}", "name", "name"},
    {"ENGINES", "*", "", "system.table_engines WHERE 1", "name", "name"},
    {"FUNCTIONS", "*", "", "system.functions WHERE 1", "name", "name"},
    {"MERGES", "table, database, elapsed, progress", "", "system.merges WHERE 1", "table",
     "elapsed DESC"},
    {"USERS", "name", "", "system.users WHERE 1", "name", "name"},
    {"ROLES", "name", "", "system.roles WHERE 1", "name", "name"},
    {"CURRENT ROLES", "*", "", "system.current_roles WHERE 1", "role_name", "role_name"},
    {"ENABLED ROLES", "*", "", "system.enabled_roles WHERE 1", "role_name", "role_name"},
    {"PROFILES", "name", "", "system.settings_profiles WHERE 1", "name", "name"},
    {"POLICIES", "if({table:String} = '*', policies.name, short_name) AS name", "",
     "system.row_policies AS policies WHERE ({database:String} = '*' OR database = "
     "{database:String}) AND ({table:String} = '*' OR table = {table:String})",
     "name", "name"},
    {"PRIVILEGES", "*", "", "system.privileges WHERE 1", "privilege", "privilege"},
};

// Works out which database and table it is about, and checks that they exist.
static int find_subject(struct query *query, const struct show *show, struct table_name *out,
                        struct error *err) {
    *out = show->of;
    if (text_equal(show->what, "POLICIES") && !out->table) return *out = EVERYTHING, 0;
    if (!out->database) out->database = query->database;
    if (text_equal(show->what, "TABLES")) TRY(database_require(out->database, err));
    if (!out->table) return out->table = "", 0;
    if (text_equal(show->what, "POLICIES")) return 0;
    *out = query_qualify(query, show->of);
    TRY(query_authorize(query, PRIVILEGE_SHOW_TABLES, *out, err));
    TRY(relation_open(query, *out, &(struct relation *){NULL}, err));
    if (is_temporary(*out)) out->database = "";
    return 0;
}

static int run_show(struct query *query, const struct statement *statement, struct error *err) {
    const struct show *show = &statement->show;
    const struct listing *listing = listings;
    while (!text_equal(listing->what, show->what)) listing++;
    struct table_name subject;
    TRY(find_subject(query, show, &subject, err));
    const char *name = show->name ? show->name : "";
    if (text_equal(show->what, "SETTING")) {
        const struct setting *setting = NULL;
        TRY(query_setting_get(slice_of(name), &setting, err));
        name = setting->name;
    }
    AUTO(buffer) sql = {0};
    buffer_printf(&sql, "SELECT %s%s FROM %s", listing->columns,
                  show->is_full ? listing->full_columns : "", listing->source);
    if (show->like) {
        buffer_printf(&sql, " AND %s %s %s ", listing->name_column, show->not_like ? "NOT" : "",
                      show->like_ignores_case ? "ILIKE" : "LIKE");
        print_expr(&sql, show->like);
    }
    if (show->where)
        buffer_puts(&sql, " AND ("), print_expr(&sql, show->where), buffer_put(&sql, ')');
    buffer_printf(&sql, " ORDER BY %s", listing->order);
    struct arena *arena = &query->arena;
    struct assignment values[] = {{"database", ast_string(arena, slice_of(subject.database))},
                                  {"table", ast_string(arena, slice_of(subject.table))},
                                  {"name", ast_string(arena, slice_of(name))}};
    struct statement *select = NULL;
    struct stream *stream = NULL;
    TRY(parse_with_parameters(buffer_slice(&sql),
                              &(struct assignment_list){values, COUNT_OF(values)}, arena, &select,
                              &(size_t){0}, err));
    select->select->limit = show->limit;
    TRY(select_open(query, select->select, &stream, err));
    return stream_to_client(query, stream, err);
}

REGISTER(statement_handler, show) = {.kind = STATEMENT_SHOW, .run = run_show};
