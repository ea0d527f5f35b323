// Conversion between types, as CAST does it.
#pragma once
#include "compute/column/column.h"

enum cast_mode {
    CAST_PLAIN,   // integers wrap; unparsable text, and NULL into a type without it, are errors
    CAST_OR_NULL, // unparsable text gives NULL; `to` is Nullable
    CAST_OR_ZERO, // unparsable text gives the default
    CAST_EXACT,   // a value that `to` cannot hold exactly gives NULL; `to` is Nullable if it can be
    CAST_INSERT,  // as CAST_PLAIN, but NULL into a type without it gives the default
};

// Whether such a cast exists.
MUST_CHECK int cast_check(const struct type *from, const struct type *to, struct error *err);
// Takes any shape.
MUST_CHECK int column_cast(const struct column *column, const struct type *to, enum cast_mode mode,
                           struct column **out, struct error *err);
