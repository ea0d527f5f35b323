// The views of information_schema. They show a user what the system tables behind them do.
#include "server/context/system_table.h"

#define VIEW(name, columns, select_)                                                               \
    REGISTER(system_table, information_##name) = {#name, columns, .open_to_all = true,             \
                                                  .hides_rows = true, .select = select_}
#define TABLE_COLUMNS "table_catalog String, table_schema String, table_name String"
#define TABLE_VALUES "database AS table_catalog, database AS table_schema, table AS table_name"

VIEW(schemata,
     "catalog_name String, schema_name String, schema_owner String, "
     "default_character_set_catalog Nullable(String), default_character_set_schema "
     "Nullable(String), "
     "default_character_set_name Nullable(String), sql_path Nullable(String)",
     "SELECT name AS catalog_name, name AS schema_name, 'default' AS schema_owner, "
     "NULL AS default_character_set_catalog, NULL AS default_character_set_schema, "
     "NULL AS default_character_set_name, NULL AS sql_path FROM system.databases");

VIEW(tables,
     TABLE_COLUMNS
     ", table_type String, table_rows Nullable(UInt64), data_length Nullable(UInt64), "
     "index_length Nullable(UInt64), table_collation Nullable(String), "
     "table_comment Nullable(String)",
     "SELECT " TABLE_VALUES ", multiIf(is_temporary, 'LOCAL TEMPORARY', endsWith(engine, 'View'), "
     "'VIEW', engine = 'System', 'SYSTEM VIEW', has_own_data, 'BASE TABLE', 'FOREIGN TABLE') AS "
     "table_type, total_rows AS table_rows, total_bytes AS data_length, NULL AS index_length, "
     "'utf8mb4_0900_ai_ci' AS table_collation, comment AS table_comment FROM system.tables");

VIEW(views,
     TABLE_COLUMNS ", view_definition String, check_option String, is_updatable String, "
                   "is_insertable_into String, is_trigger_updatable String, "
                   "is_trigger_deletable String, is_trigger_insertable_into String",
     "SELECT " TABLE_VALUES ", as_select AS view_definition, 'NONE' AS check_option, 'NO' AS "
     "is_updatable, if(engine = 'View', 'NO', 'YES') AS is_insertable_into, 'NO' AS "
     "is_trigger_updatable, 'NO' AS is_trigger_deletable, 'NO' AS is_trigger_insertable_into "
     "FROM system.tables WHERE endsWith(engine, 'View')");

VIEW(columns,
     TABLE_COLUMNS
     ", column_name String, ordinal_position UInt64, column_default String, is_nullable String, "
     "data_type String, character_maximum_length Nullable(UInt64), "
     "character_octet_length Nullable(UInt64), numeric_precision Nullable(UInt64), "
     "numeric_precision_radix Nullable(UInt64), numeric_scale Nullable(UInt64), "
     "datetime_precision Nullable(UInt64), character_set_catalog Nullable(String), "
     "character_set_schema Nullable(String), character_set_name Nullable(String), "
     "collation_catalog Nullable(String), collation_schema Nullable(String), "
     "collation_name Nullable(String), domain_catalog Nullable(String), "
     "domain_schema Nullable(String), domain_name Nullable(String), extra Nullable(String), "
     "column_comment String, column_type String",
     "SELECT " TABLE_VALUES ", name AS column_name, position AS ordinal_position, "
     "default_expression AS column_default, match(type, '^(LowCardinality.)?Nullable') AS "
     "is_nullable, "
     "type AS data_type, character_octet_length AS character_maximum_length, "
     "character_octet_length, "
     "numeric_precision, numeric_precision_radix, numeric_scale, datetime_precision, "
     "NULL AS character_set_catalog, NULL AS character_set_schema, NULL AS character_set_name, "
     "NULL AS collation_catalog, NULL AS collation_schema, NULL AS collation_name, "
     "NULL AS domain_catalog, NULL AS domain_schema, NULL AS domain_name, "
     "multiIf(default_kind = '', '', default_kind = 'DEFAULT', 'DEFAULT_GENERATED', "
     "default_kind = 'ALIAS', 'VIRTUAL GENERATED', 'STORED GENERATED') AS extra, "
     "comment AS column_comment, type AS column_type FROM system.columns");

VIEW(key_column_usage,
     "constraint_catalog String, constraint_schema String, constraint_name "
     "Nullable(String), " TABLE_COLUMNS ", column_name Nullable(String), ordinal_position UInt32, "
     "position_in_unique_constraint Nullable(UInt32), referenced_table_schema Nullable(String), "
     "referenced_table_name Nullable(String), referenced_column_name Nullable(String)",
     "SELECT 'def' AS constraint_catalog, database AS constraint_schema, 'PRIMARY' AS "
     "constraint_name, 'def' AS table_catalog, database AS table_schema, table AS table_name, "
     "name AS column_name, 1 AS ordinal_position, NULL AS position_in_unique_constraint, "
     "NULL AS referenced_table_schema, NULL AS referenced_table_name, "
     "NULL AS referenced_column_name FROM system.columns WHERE is_in_primary_key");

VIEW(engines, "engine String, support String",
     "SELECT name AS engine, if(name = 'MergeTree', 'DEFAULT', 'YES') AS support "
     "FROM system.table_engines");

// Tools read these two, which have no rows in ClickHouse either.
VIEW(referential_constraints,
     "constraint_catalog String, constraint_schema String, constraint_name Nullable(String), "
     "unique_constraint_catalog String, unique_constraint_schema String, "
     "unique_constraint_name Nullable(String), match_option String, update_rule String, "
     "delete_rule String, table_name String, referenced_table_name String",
     "");

VIEW(statistics,
     TABLE_COLUMNS
     ", non_unique Int32, index_schema String, index_name Nullable(String), "
     "seq_in_index UInt32, column_name Nullable(String), collation Nullable(String), "
     "cardinality Nullable(Int64), sub_part Nullable(Int64), packed Nullable(String), "
     "nullable String, index_type String, comment String, index_comment String, "
     "is_visible String, expression Nullable(String)",
     "");
