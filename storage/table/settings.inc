// The settings of MergeTree and ReplicatedMergeTree tables: see base/setting.h.
X(UINT, index_granularity, "8192", "The most rows in a block, which is the unit of the index.")
X(UINT, index_granularity_bytes, "10485760", "Roughly the most bytes in a block; 0 for no limit.")
X(BOOL, allow_nullable_key, "0", "Whether the sorting and partition keys may be Nullable.")
X(UINT, parts_to_delay_insert, "1000", "Inserts slow down from this many parts in a partition.")
X(UINT, parts_to_throw_insert, "3000", "Inserts are refused from this many parts in a partition.")
X(UINT, max_delay_to_insert, "1", "The longest that an insert is slowed down, in seconds.")
X(UINT, max_parts_in_total, "100000", "Inserts are refused from this many parts in the table.")
X(UINT, max_bytes_to_merge_at_max_space_in_pool, "161061273600",
  "The most bytes that a background merge takes. OPTIMIZE FINAL ignores it.")
X(UINT, max_parts_to_merge_at_once, "100", "The most parts in one merge; 0 for no limit.")
X(UINT, min_age_to_force_merge_seconds, "0",
  "Above 0, neighbouring parts this old are merged, whether or not that pays.")
X(BOOL, min_age_to_force_merge_on_partition_only, "0",
  "Whether that waits until all the parts of a partition are so old.")
X(UINT, merge_with_ttl_timeout, "14400",
  "The least seconds between a partition's merges that only delete expired rows.")
X(UINT, merge_with_recompression_ttl_timeout, "14400", "Has no effect: a part is recompressed once.")
X(BOOL, ttl_only_drop_parts, "0", "Whether a part waits for all its rows to expire.")
X(BOOL, allow_experimental_replacing_merge_with_cleanup, "0", "Allows OPTIMIZE ... CLEANUP.")
X(BOOL, allow_dimensions_outside_sorting_key, "1", "Has no effect: they are always allowed.")
X(BOOL, remove_empty_parts, "1", "Has no effect: a part without rows is never kept.")
X(UINT, old_parts_lifetime, "480", "The longest that a replaced part is kept, in seconds.")
X(UINT, cleanup_delay_period, "30", "The least time between removals of old parts, in seconds.")
X(UINT, non_replicated_deduplication_window, "0",
  "How many inserted blocks a plain table remembers, to store a repeated one once.")
X(BOOL, fsync_after_insert, "1", "Has no effect: an insert is always synced before its answer.")
X(BOOL, fsync_part_directory, "1", "Has no effect: a part's folder is always synced.")
X(UINT, min_bytes_for_wide_part, "10485760", "Has no effect: all parts have one format.")
X(UINT, min_rows_for_wide_part, "0", "Has no effect: all parts have one format.")
X(TEXT, storage_policy, "default", "On which disks parts are kept: see system.storage_policies.")
X(TEXT, deduplicate_merge_projection_mode, "throw", "With throw, a table that folds rows can have no projection; otherwise merges compute it anew.", .choices = "throw|drop|rebuild|ignore")
X(TEXT, lightweight_mutation_projection_mode, "throw", "Has no effect: DELETE FROM computes projections anew.", .choices = "throw|drop|rebuild")
X(BOOL, always_fetch_merged_part, "0", "This replica never merges: it downloads merged parts.")
X(UINT, execute_merges_on_single_replica_time_threshold, "0",
  "Above 0, this replica downloads what another is named to merge, waiting this many seconds.")
X(BOOL, replicated_can_become_leader, "1", "Whether this replica may plan the table's merges.")
X(UINT, max_replicated_merges_in_queue, "1000", "The most merges that are planned and unfinished.")
X(UINT, replicated_deduplication_window, "10000",
  "How many inserted blocks a replicated table remembers, to store a repeated one once.")
X(UINT, max_replicated_fetches_network_bandwidth, "0",
  "The most bytes per second that this replica downloads; 0 for no limit.")
X(UINT, max_replicated_sends_network_bandwidth, "0",
  "The most bytes per second that others download from this replica; 0 for no limit.")
X(UINT, min_relative_delay_to_close, "300",
  "/replicas_status fails when this replica lags by this many seconds; 0 for never.")
X(UINT, min_absolute_delay_to_close, "0", "The same; the lower of the two that is set counts.")
