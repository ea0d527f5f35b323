// The settings of BACKUP and RESTORE, besides base_backup: see base/setting.h.
X(TEXT, id, "", "Its name in system.backups; a random UUID if empty.")
X(BOOL, async, "0", "Whether the statement returns at once.")
X(BOOL, structure_only, "0", "Whether the rows are left out.")
X(BOOL, allow_non_empty_tables, "0", "Whether RESTORE adds to the rows that a table has.")
X(BOOL, allow_different_table_def, "0", "Whether RESTORE fills a table with the same columns and keys but another engine.")
X(BOOL, sync_replica, "1", "Whether BACKUP first waits for the rows of the other replicas, and for mutations.")
X(BOOL, deduplicate_files, "1", "Equal parts are stored once.", .choices = "1")
