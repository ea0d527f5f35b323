// What queries have in common when they differ only in literals, spacing and comments.
#pragma once

#include "base/buffer.h"

// A literal becomes `?`, a list of them `?..`, and a name with three digits or more `` `?` ``.
void normalize_query(struct slice text, struct buffer *out);
// Equal for queries that differ only so, the lengths of their lists included.
uint64_t normalized_query_hash(struct slice text);
