// Table engines. Each registers where it is defined:
//     REGISTER(engine, memory) = {.name = "Memory", .open = memory_open, ...};
// Statements that create, drop, rename or alter one table never run at the same time.
#pragma once
#include "server/context/relation.h"
#include "storage/table/plain.h"

struct engine;

// A table in a database. An engine embeds this, zeroed, and sets the first two fields.
struct engine_table {
    struct relation relation; // but for its `schema`, which the registry sets and keeps alive
    struct table *parts;      // a reference, in the MergeTree family; otherwise NULL

    const struct engine *engine;
    struct uuid uuid;
    const char *replica_path; // of a replicated table, in ZooKeeper
                              // The rest belongs to the registry.
    atomic_size_t refs;
    atomic_bool closed;
    struct table_label label;
    char *definition; // its CREATE TABLE statement
    char *structure;  // a later one from its replicas, whose columns and keys count; or NULL
    uint32_t changed_s;
};

// What a table is opened from. Only `server` and `schema` outlive the call.
struct table_spec {
    struct server *server;
    const struct create_table *create; // with its database, and every column's type
    const struct schema *schema;
    struct uuid uuid;
    // The rest is NULL when the server starts.
    struct query *creator;
    struct catalog_batch *batch;   // is committed together with the table's definition
    struct engine_table *replaces; // CREATE OR REPLACE drops it once this one has opened
};

// How the MergeTree engines change a table. Those that change it deal with `query->commit_with`.
struct table_changer {
    // Catches up with the other replicas: with their ALTERs, and with `needs_rows` their rows.
    // `*is_repeat` says that another replica has carried out this ON CLUSTER statement.
    int (*observe)(struct engine_table *table, struct query *query, bool needs_rows,
                   struct table_moment *out, bool *is_repeat, struct error *err);
    // `create` is the table's new definition, or NULL to keep it. A replicated table takes only
    // its structure.
    int (*alter)(struct engine_table *table, struct query *query,
                 const struct alteration *alteration, const struct create_table *create,
                 struct alteration_result *out, struct error *err);
    int (*list_mutations)(struct engine_table *table, struct arena *arena,
                          struct mutation_list *out, struct error *err);
    int (*kill_mutation)(struct engine_table *table, struct query *query, uint64_t number,
                         struct error *err);
    int (*exchange)(struct engine_table *table, struct query *query,
                    const struct part_exchange *exchange, struct error *err);
    // `to` has the same changer.
    int (*move)(struct engine_table *from, struct engine_table *to, struct query *query,
                const char *partition, struct error *err);
    // May be NULL. Waits until every other replica has done what is in the log.
    int (*await_replicas)(struct engine_table *table, struct query *query, struct error *err);
};

// All but `name`, `open` and `destroy` may be NULL.
struct engine {
    const char *name;
    bool is_merge_tree;      // it takes keys and the table settings
    bool holds_no_rows;      // so an ALTER of its columns may close it and open it anew
    bool is_altered_by_copy; // likewise, with its rows read after the close and written anew
    const struct table_changer *changer; // in the MergeTree family
    // Checks and completes a new table's statement before it is stored, as by expanding macros.
    // The statement lives in the query's arena, and has its `uuid`.
    int (*prepare)(struct query *query, struct create_table *create, struct error *err);
    int (*open)(const struct table_spec *spec, struct engine_table **out, struct error *err);
    // Brings a new table its first rows, from elsewhere, before any query can see it. The table is
    // recorded by then, so that `drop` follows a failure or a crash.
    int (*populate)(struct engine_table *table, struct query *query, struct error *err);
    // Stops its background work, when the server stops or after `drop`. Queries may still hold it.
    // The registry then closes `parts`.
    void (*close)(struct engine_table *table);
    // Frees it, with the last reference. The registry releases `parts` afterwards.
    void (*destroy)(struct engine_table *table);
    // Removes what it keeps elsewhere, and adds its catalog keys' removal to `batch`, which the
    // registry commits with that of the definition and of `parts`. A failure leaves the table in
    // place. It also undoes a CREATE that failed after `open`; `query` is NULL if a crash was the
    // cause.
    int (*drop)(struct engine_table *table, struct query *query, struct catalog_batch *batch,
                struct error *err);
    // These two tell it of a change that is durable, and already applied to `parts`.
    void (*renamed)(struct engine_table *table, const char *database, const char *name);
    void (*settings_changed)(struct engine_table *table);
    // These two deal with `query->commit_with` themselves.
    int (*truncate)(struct engine_table *table, struct query *query, struct error *err);
    int (*optimize)(struct engine_table *table, struct query *query,
                    const struct optimize *statement, struct error *err);
    // Sizes for system.tables, if it knows them and has no `parts`.
    void (*measure)(struct engine_table *table, uint64_t *rows, uint64_t *bytes);
};
DECLARE_REGISTRY(engine);

// Fails with ERR_UNKNOWN_STORAGE.
MUST_CHECK int engine_find(const char *name, const struct engine **out, struct error *err);
// For a `prepare`: fails unless the ENGINE clause has neither arguments nor settings.
MUST_CHECK int engine_take_no_arguments(struct query *query, struct create_table *create,
                                        struct error *err);

// Opens the table that `spec->create` defines, with one reference. It sets the spec's schema.
MUST_CHECK int engine_table_open(struct table_spec *spec, struct engine_table **out,
                                 struct error *err);
// The latest, where the relation's is the one that it was opened with. NULL if it could not be.
const struct schema *engine_table_schema(const struct engine_table *table);
// What a query reads and writes: it keeps its schema, whatever ALTERs follow.
struct relation *engine_table_relation(struct engine_table *table, struct query *query);
void engine_table_close(struct engine_table *table);

struct table_removal {
    struct server *server;
    struct query *query;        // or NULL
    struct catalog_batch *with; // or NULL; committed with the removal
    bool ends_statement;        // so is the query's `commit_with`
};

// Drops and closes it. It leaves the registry as it is.
MUST_CHECK int engine_table_drop(struct engine_table *table, const struct table_removal *removal,
                                 struct error *err);
// Keeps it until the query ends, and returns it. Accepts NULL.
struct engine_table *engine_table_hold(struct engine_table *table, struct query *query);
struct engine_table *engine_table_ref(struct engine_table *table);
void engine_table_unref(struct engine_table *table); // accepts NULL
DEFINE_CLEANUP(engine_table, engine_table_unref)
