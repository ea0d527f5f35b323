// The parts of a value that have names: `t.name`, `a.size0`, `s.size`, `n.null`, `m.keys` and
// `m.values`. Through an Array, each is taken of every element.
#pragma once
#include "compute/expression/bind.h"

// Takes an identifier apart as `owner.part`, also where the dot is within its quotes. False if it
// has none.
bool split_subcolumn(struct arena *arena, const struct ast *node, struct ast *owner,
                     const char **part);
// Leaves `*out` NULL if the type has no such part.
MUST_CHECK int bind_subcolumn(struct binder *binder, const struct expr *whole, const char *name,
                              const struct expr **out, struct error *err);
