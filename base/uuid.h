// UUIDs, laid out as ClickHouse's UUID column is.
#pragma once
#include "base/slice.h"

struct uuid {
    uint64_t high, low;
};

struct uuid_text {
    char text[37];
};

struct uuid uuid_random(void); // version 4
struct uuid_text uuid_format(struct uuid uuid);
// 32 hexadecimal digits, with all four dashes or none.
bool uuid_parse(struct slice text, struct uuid *out);
static inline bool uuid_equal(struct uuid a, struct uuid b) {
    return a.high == b.high && a.low == b.low;
}
static inline bool uuid_is_nil(struct uuid uuid) { return !uuid.high && !uuid.low; }
