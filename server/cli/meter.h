// The line of progress on standard error, and the figures after a statement.
#pragma once
#include "base/buffer.h"

struct meter {
    bool is_enabled, is_drawn;
    uint64_t started_ns, drawn_ns;
    uint64_t rows, bytes; // processed so far
    uint64_t done, total; // in any unit, for the bar; there is none while `total` is 0
};

// Both are cheap enough to call for each packet.
void meter_draw(struct meter *meter);
void meter_erase(struct meter *meter);
// "1.50 million rows, 12.00 MB (75.00 million rows/s., 600.00 MB/s.)"
void meter_describe(const struct meter *meter, struct buffer *out);
