// The columns and keys of a mirror, and the rules under which it can equal its source.
#pragma once
#include "server/postgres/source.h"
#include "storage/schema/schema.h"

// Whether it is `_sign` or `_version`, which every mirror stores beside the source's columns.
bool is_mirror_column(const char *name);
struct column_declaration mirror_declare(const struct source_column *column, struct arena *arena);

// Takes from the source what a new mirror's statement leaves out: the columns, and the sorting key.
MUST_CHECK int mirror_complete(struct create_table *create, const struct source_table *source,
                               struct arena *arena, struct error *err);

// Fails, with the cure, unless a table of this schema can follow the source exactly: with
// ERR_BAD_ARGUMENTS, ERR_INCOMPATIBLE_COLUMNS or ERR_TYPE_MISMATCH.
MUST_CHECK int mirror_check(const struct schema *schema, const struct source_table *source,
                            struct error *err);
