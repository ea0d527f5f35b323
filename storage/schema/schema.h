// The columns and keys of a table of any engine. Reference-counted and immutable.
#pragma once
#include "base/map.h"
#include "compute/expression/expr.h"
#include "sql/statement.h"
#include "storage/schema/folding.h"
#include "storage/schema/projection.h"
#include "storage/schema/skip_index.h"
#include "storage/schema/ttl.h"

struct schema_column {
    uint32_t id; // permanent: parts know a column by it, never by name
    const char *name;
    const struct type *type;
    enum default_kind default_kind;
    const struct ast *default_expr; // or NULL; its value is cast to `type`
    const char *comment;            // or ""
    struct ast_list codec_clause;
    struct codec codec;
    const struct ast *ttl; // or NULL
    size_t position;       // in `insertable`, and so in `stored`; an ALIAS has none
    bool reads_ephemeral;  // so only an insert can compute its default
    // Its default, over `stored`, for the parts that are older than the column and for expired
    // values; `now()` in it is the time when the column was added. NULL for the type's default.
    const struct expr *filler;
};

struct schema_key {
    struct ast_list syntax; // the elements as written
    struct expr_list exprs; // the same, over `stored`
};

struct schema {
    const struct schema_column *columns; // as declared
    size_t column_count;
    struct header stored;                              // what a block of this table holds
    struct header insertable;                          // the same, and then the EPHEMERAL columns
    const struct schema_column *const *stored_columns; // by position in either
    struct schema_key partition_key, sorting_key, sampling_key;
    VECTOR(struct constraint_declaration) checks;
    struct schema_key primary_key; // a prefix of the sorting key
    struct folding folding;
    struct ttl ttl;
    VECTOR(struct skip_index) indexes;
    VECTOR(struct projection) projections;
    uint32_t version; // counts the table's ALTERs
    struct map by_name;
    struct arena arena;
    atomic_size_t refs;
};

// Checks and copies the columns and keys of `create`; a column without a type gets its default's.
MUST_CHECK int schema_create(const struct create_table *create, struct schema **out,
                             struct error *err);
struct schema *schema_ref(const struct schema *schema);
void schema_unref(struct schema *schema); // accepts NULL
DEFINE_CLEANUP(schema, schema_unref)

// NULL if there is none.
const struct schema_column *schema_find(const struct schema *schema, const char *name);
// A column of a name with a dot, such as `a.b`, may be written without its quotes.
const struct schema_column *schema_find_identifier(const struct schema *schema,
                                                   const struct ast *node);
// What stands before the dot in the name of a column of a Nested; empty for any other.
struct slice nested_name(const char *column);
// By stored column, whether the sorting or the partition key reads it. Free it with `mem_free`.
bool *schema_key_columns(const struct schema *schema);
// An expression over `stored`. ALIAS columns in it are expanded.
MUST_CHECK int schema_bind(const struct schema *schema, const struct ast *node,
                           const struct expr_builder *builder, const struct expr **out,
                           struct error *err);
// The default of `column`, of its type, over `stored`. ALIAS columns in it are expanded.
MUST_CHECK int schema_bind_default(const struct schema *schema, const struct schema_column *column,
                                   const struct expr_builder *builder, const struct expr **out,
                                   struct error *err);
// As `schema_bind`, but over `insertable`. Elsewhere an EPHEMERAL column is its default.
MUST_CHECK int schema_bind_inserted(const struct schema *schema, const struct ast *node,
                                    const struct expr_builder *builder, const struct expr **out,
                                    struct error *err);
// "DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL" or "".
const char *default_kind_name(enum default_kind kind);
// Appends the columns, keys and engine as lines of text, equal when two tables can be replicas.
void schema_describe(const struct schema *schema, struct buffer *out);
