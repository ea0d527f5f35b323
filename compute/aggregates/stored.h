// Columns whose values are combined by an aggregate: AggregateFunction and SimpleAggregateFunction.
#pragma once

#include "compute/aggregates/aggregate.h"

// The aggregate that takes one column of the type and gives a column of the same type; NULL for an
// ordinary type. Fails if the type names no function that can do that.
MUST_CHECK int aggregate_of_column(const struct type *type, struct arena *arena,
                                   const struct aggregate **out, struct error *err);
// Checks every such type within `type`.
MUST_CHECK int aggregate_check_type(const struct type *type, struct error *err);
bool type_holds_states(const struct type *type);
// Fails with ERR_INCORRECT_DATA unless every state within the column, of any shape, can be read.
MUST_CHECK int aggregate_check_states(const struct column *column, struct error *err);
