// What the functions that make times from fields share.
#pragma once
#include "compute/functions/definition.h"

struct fields {
    int64_t year, month, day, hour, minute, second, nanosecond;
};

// Pushes the default, and returns false, if the column's type cannot hold them.
bool push_fields(struct column *out, struct fields at, const struct time_zone *zone);
// Gives the result, a DateTime or a DateTime64, the zone that the argument at `index` names, if the
// call has it. With `has_scale`, the argument before that is the scale.
MUST_CHECK int bind_time_result(struct binding *binding, size_t index, bool has_scale,
                                struct error *err);
