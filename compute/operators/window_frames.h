// The rows that each row's frame holds, and aggregates over them.
#pragma once

#include "compute/aggregates/aggregate.h"
#include "compute/operators/window.h"

// Row i's frame is [starts[i], ends[i]), which may be empty. Neither ever decreases.
struct frames {
    uint32_t *starts, *ends;
};

MUST_CHECK int frames_init(struct frames *out, const struct window_rows *rows,
                           const struct window_frame *frame, struct error *err);
void frames_cleanup(struct frames *frames);

MUST_CHECK int window_aggregate(const struct aggregate *aggregate, const struct window_frame *frame,
                                const struct window_rows *rows,
                                const struct column *const *arguments, struct column **out,
                                struct error *err);
