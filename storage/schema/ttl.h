// A table's TTL clauses and those of its columns, bound to its stored columns.
#pragma once
#include "compute/expression/expr.h"
#include "sql/statement.h"
#include "storage/encoding/codec.h"

struct schema;

struct ttl_assignment {
    size_t position;
    const struct expr *value; // over the rule's aggregates
};

struct ttl_rule {
    enum ttl_action action;
    const struct expr *deadline; // Int64 seconds; 0 for a row that never expires
    ptrdiff_t column;            // DELETE: only this column goes back to its default; or -1
    size_t key_count;            // GROUP BY: the first this many of the sorting key
    struct expr_list aggregates; // GROUP BY
    VECTOR(struct ttl_assignment) set;
    struct codec codec;      // RECOMPRESS
    const char *destination; // TO DISK, TO VOLUME
};

struct ttl {
    VECTOR(struct ttl_rule) rules;
    uint64_t hash; // of all that the rules' deadlines depend on; 0 without rules
};

// Whether a rule acts on a whole part, once its last row is due, and not on each row.
static inline bool ttl_waits_for_all(const struct ttl_rule *rule) {
    return rule->action >= TTL_RECOMPRESS;
}

// For `schema_create`, which has made the columns and keys.
MUST_CHECK int ttl_declare(struct schema *schema, const struct create_table *create,
                           struct error *err);
