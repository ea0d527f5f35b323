// The settings of a query that ramet implements: see base/setting.h.

// Execution
X(UINT, max_threads, "0", "The most threads that one query uses; 0 for one per processor.")
X(UINT, max_block_size, "65409", "The most rows in a block that a query generates.")
X(UINT, max_memory_usage, "0", "The most bytes of memory for one query; 0 for no limit.")
X(FLOAT, max_execution_time, "0", "The most seconds that a query may run; 0 for no limit.")
X(UINT, max_query_size, "262144", "The most bytes in a statement, without an INSERT's data.")
X(UINT, max_rows_to_read, "0", "The most rows that a query may read; 0 for no limit.")
X(UINT, max_result_rows, "0", "The most rows in a result; 0 for no limit.")
X(UINT, readonly, "0", "1 allows only reading; 2 allows changing settings too.", .choices = "0|1|2")
X(BOOL, allow_ddl, "1", "Whether statements may create, change and drop things.")
X(BOOL, enable_positional_arguments, "1", "Whether GROUP BY 1 and ORDER BY 1 name a column.")
X(BOOL, prefer_column_name_to_alias, "0", "Whether a column hides an alias of the same name.")
X(BOOL, empty_result_for_aggregation_by_empty_set, "0", "Whether aggregating no rows gives no row.")
X(BOOL, check_query_single_value_result, "0", "Whether CHECK TABLE gives one verdict, or one for each part.")
X(BOOL, group_by_use_nulls, "0", "Whether ROLLUP, CUBE and GROUPING SETS give NULL for the keys that they leave out.")
X(BOOL, join_use_nulls, "0", "Whether an outer join gives NULL, not defaults, where a side has no row.")
X(TEXT, join_algorithm, "direct,parallel_hash,hash", "With full_sorting_merge first, joins merge sorted sides; otherwise they hash the right one, and merge only if it outgrows the memory.")
X(UINT, max_bytes_before_external_group_by, "0", "GROUP BY spills to disk beyond this; 0 for a quarter of the memory that is left.")
X(UINT, max_bytes_before_external_sort, "0", "ORDER BY spills to disk beyond this; 0 for a quarter of the memory that is left.")
X(BOOL, log_queries, "1", "Whether the query is written to system.query_log.")
X(TEXT, log_comment, "", "A comment for system.query_log.")

// Inserts
X(UINT, max_insert_block_size, "1048449", "The most rows in an inserted block.")
X(UINT, min_insert_block_size_rows, "1048449", "Smaller blocks are joined up to this many rows.")
X(UINT, min_insert_block_size_bytes, "268402944", "Smaller blocks are joined up to this many bytes.")
X(UINT, max_partitions_per_insert_block, "100", "The most partitions in a block; 0 for no limit.")
X(BOOL, insert_allow_materialized_columns, "0", "Whether an INSERT may name MATERIALIZED columns.")
X(BOOL, optimize_throw_if_noop, "0", "Whether an OPTIMIZE that finds nothing to merge fails.")
X(BOOL, insert_deduplicate, "1", "Whether a replicated table drops a block that it has seen.")
X(TEXT, insert_deduplication_token, "", "Identifies an insert, in place of its content.")

// Replication and ON CLUSTER
X(TEXT, insert_quorum, "0", "How many replicas must hold a block first; auto for a majority.")
X(BOOL, select_sequential_consistency, "0", "Whether a read sees every acknowledged insert.")
X(UINT, insert_quorum_timeout, "600000", "How many milliseconds an insert waits for its quorum.")
X(UINT, alter_sync, "1", "Whom OPTIMIZE and TRUNCATE wait for: 0 nobody, 1 this replica, 2 all.", .choices = "0|1|2")
X(INT, distributed_ddl_task_timeout, "180", "Seconds to wait for ON CLUSTER; negative for ever.")
X(TEXT, distributed_ddl_output_mode, "throw", "What ON CLUSTER answers.", .choices = "throw|none|null_status_on_timeout|never_throw|none_only_active|throw_only_active|null_status_on_timeout_only_active")

// Distributed tables
X(TEXT, load_balancing, "random", "How a shard's replica is chosen.", .choices = "random|in_order|first_or_random|round_robin|nearest_hostname")
X(BOOL, prefer_localhost_replica, "1", "Whether a shard that this server holds is used in process.")
X(BOOL, skip_unavailable_shards, "0", "Whether a query leaves out shards that it cannot reach.")
X(BOOL, optimize_skip_unused_shards, "0", "Whether shards that the sharding key rules out are skipped.")
X(BOOL, optimize_distributed_group_by_sharding_key, "1", "With optimize_skip_unused_shards: whether shards finish the groups that the sharding key keeps on one shard.")
X(UINT, distributed_group_by_no_merge, "0", "1: each shard's answer is passed on as it is. 2: only ORDER BY and LIMIT are applied to them.", .choices = "0|1|2")
X(TEXT, distributed_product_mode, "deny", "What a Distributed table means inside IN or JOIN of a query on another.", .choices = "deny|local|global|allow")
X(BOOL, prefer_global_in_and_join, "0", "Whether IN and JOIN mean GLOBAL IN and GLOBAL JOIN.")
X(UINT, parallel_distributed_insert_select, "0", "2: INSERT ... SELECT between Distributed tables of one cluster runs on each shard, and its rows stay there.", .choices = "0|1|2")
X(UINT, force_optimize_skip_unused_shards, "0", "Refuses a query that skips no shard: 1 if the table has a sharding key, 2 always.", .choices = "0|1|2")
X(BOOL, distributed_foreground_insert, "0", "Whether an insert waits for the shards, or is queued durably.")
X(UINT, max_distributed_depth, "5", "How many Distributed tables a query may pass through.")
X(UINT, connect_timeout_with_failover_ms, "1000", "Milliseconds to wait for a connection to a replica.")
X(FLOAT, receive_timeout, "300", "Seconds to wait for data from the network, and for SYSTEM SYNC REPLICA.")
X(FLOAT, send_timeout, "300", "Seconds to wait while sending to the network.")

// HTTP
X(BOOL, enable_http_compression, "1", "Whether a result is compressed for a client that accepts that.")
X(BOOL, http_wait_end_of_query, "0", "Whether a result is held back until the query has ended.")
X(BOOL, cancel_http_readonly_queries_on_client_close, "0", "Whether a hang-up ends a read-only query.")

#include "server/context/accepted_settings.inc"
