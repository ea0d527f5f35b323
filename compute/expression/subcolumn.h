// The parts of a value that have names: `t.name`, `a.size0`, `s.size`, `n.null`, `m.keys` and
// `m.values`. Through an Array, each is taken of every element.
#pragma once
#include "compute/expression/bind.h"

// Leaves `*out` NULL if the type has no such part.
MUST_CHECK int bind_subcolumn(struct binder *binder, const struct expr *whole, const char *name,
                              const struct expr **out, struct error *err);
