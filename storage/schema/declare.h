// What the steps of `schema_create` share.
#pragma once
#include "storage/schema/schema.h"

// Keys may not depend on a query, and defaults are bound with this only to be checked.
extern const struct function_context schema_no_query;

// These build and copy into the schema's arena.
struct expr_builder schema_builder(struct schema *schema);
MUST_CHECK int schema_copy_expr(struct schema *schema, const struct ast *node, struct ast **out,
                                struct error *err);
MUST_CHECK int schema_copy_list(struct schema *schema, const struct ast_list *list,
                                struct ast_list *out, struct error *err);

// Checks the defaults, and gives each column that has no type its default's.
MUST_CHECK int defaults_resolve(struct schema *schema, struct error *err);
MUST_CHECK int keys_declare(struct schema *schema, const struct engine_clause *engine,
                            struct error *err);
// After the keys.
MUST_CHECK int defaults_declare_fillers(struct schema *schema, const struct create_table *create,
                                        struct error *err);
