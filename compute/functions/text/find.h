// Finds a string in another, 32 positions at a time.
#pragma once
#include "base/slice.h"

// The first occurrence, or NULL. `haystack` has DATA_PADDING readable bytes behind it.
const char *find_text(struct slice haystack, struct slice needle);

// What `text` has from `position` on.
static inline struct slice text_from(struct slice text, const char *position) {
    return SLICE(position, text.data + text.size - position);
}
