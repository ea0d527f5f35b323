// Aggregates that keep their rows, and work out the result from all of them at the end.
#pragma once
#include "compute/aggregates/definition.h"

// Appends the result for the arguments' values, which are flat and in the order that they came in.
typedef int rows_fn(const struct aggregate *self, const struct block *rows, struct column *out,
                    struct error *err);

enum keeping_choice { KEEP_FIRST, KEEP_LAST, KEEP_SAMPLE };

struct keeping {
    rows_fn *finish; // NULL for an array of the one argument
    uint64_t limit;  // of the rows that are kept
    enum keeping_choice choice;
    const void *own; // the function's
};

void bind_keeping(struct bound_aggregate *bound, const struct type *type, struct keeping keeping,
                  struct arena *arena);

static inline const struct keeping *keeping_of(const struct aggregate *self) {
    return bound_of(self)->own;
}
