// A mutation's commands, bound to a schema as steps over a block's columns.
#pragma once
#include "storage/merge/recipe.h"
#include "storage/schema/schema.h"

// The inputs of a step that follow the stored columns.
enum { MUTATOR_PART, MUTATOR_PARTITION_ID, MUTATOR_MATCHES, MUTATOR_EXTRA_INPUTS };

struct mutator_assignment {
    size_t position;
    const struct expr *value; // for all rows, those that do not match included
};

// Every assignment of a step reads the rows as they were before it.
struct mutator_step {
    const struct expr *condition; // becomes MUTATOR_MATCHES; NULL keeps the last step's
    bool deletes;                 // the rows that match
    VECTOR(struct mutator_assignment) assignments;
};

// A zeroed one does nothing.
struct mutator {
    VECTOR(struct mutator_step) steps;
    bool rewrites;      // even a part in which no value changes
    uint64_t expires_s; // the time as of which the TTL is applied, or 0
    unsigned flags;     // the function flags of all its expressions
    struct arena arena;
};

void mutator_cleanup(struct mutator *mutator);
// Adds the commands that concern `partition`, or all of them for NULL.
MUST_CHECK int mutator_add(struct mutator *mutator, const struct schema *schema,
                           struct mutation_text mutation, const char *partition, struct error *err);
// Whether two columns are arrays of one Nested, which must have equal sizes.
bool mutator_are_siblings(const struct header *stored, size_t a, size_t b);
