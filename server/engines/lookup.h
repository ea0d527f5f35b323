// What joinGet needs of a table of the engine Join.
#pragma once
#include "server/context/relation.h"

// Appends the key's columns. Fails unless the table is a Join(ANY, LEFT, ...).
MUST_CHECK int lookup_join_keys(const struct relation *relation, struct table_name name,
                                struct arena *arena, struct header *keys, struct error *err);
