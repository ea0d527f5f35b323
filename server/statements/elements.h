// The commands of ALTER TABLE that concern skip indexes and projections.
#pragma once

#include "base/error.h"
#include "sql/statement.h"

// Applies an ADD or a DROP to `create`, whose lists it copies. For a MATERIALIZE, checks the name.
// `*is_void` says that IF EXISTS or IF NOT EXISTS has left nothing to do.
MUST_CHECK int elements_alter(struct arena *arena, struct create_table *create,
                              const struct alter_command *command, bool *is_void,
                              struct error *err);
