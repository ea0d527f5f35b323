// Changes to a table's structure and rows, in the terms that plain and replicated tables share.
#pragma once
#include "base/arena.h"
#include "storage/part/name.h"

// Where a table stood when a statement looked at it.
struct table_moment {
    uint64_t version;  // of its schema
    uint64_t position; // grows with every insert and mutation
};

// What must not have happened since that moment, beside another ALTER.
enum change_guard {
    GUARD_NOTHING,
    GUARD_MUTATIONS, // it renames or removes a column that a mutation may name
    GUARD_ROWS,      // nor an insert: it narrows a type, and has checked the values that were there
};

struct mutation_order {
    const char *commands;  // as in `struct mutation_text`; NULL for no mutation
    const char *shown;     // as they were written
    const char *partition; // the only one that they concern, or ""
};

// A new structure, a mutation, or both at once.
struct alteration {
    struct table_moment seen;
    enum change_guard guard;
    struct mutation_order mutation;
};

struct alteration_result {
    bool is_stale;     // nothing was done: the statement must look again
    uint64_t mutation; // its number, from 1; or 0
};

struct mutation_failure {
    char *error; // NULL unless its last try failed
    uint64_t code, time_s;
    struct part_name part;
};

// A row of system.mutations.
struct mutation_status {
    uint64_t number, created_s;
    const char *id, *shown;
    VECTOR(struct part_name) blocks; // by partition, the first block that it leaves alone
    VECTOR(struct part_name) to_do;  // on this replica
    const char *obstacle;            // why it cannot go on without an operator, or NULL
    struct mutation_failure failure;
};

struct mutation_list {
    struct mutation_status *items;
    size_t count, capacity;
};

enum { FINISHED_MUTATIONS_KEPT = 100, MUTATIONS_PER_PASS = 100 };

// A mutation takes a block number, and concerns the parts whose version is below that.
static inline uint64_t part_name_version(const struct part_name *name) {
    return name->mutation ? name->mutation : name->min_block;
}
