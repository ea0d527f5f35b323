// Positions in UTF-8 text, which need not be valid, and changing the case of its letters.
#pragma once
#include "base/buffer.h"

static inline bool utf8_continues(char byte) { return (byte & 0xc0) == 0x80; }

static inline size_t utf8_length(struct slice text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) length += !utf8_continues(text.data[i]);
    return length;
}

// The bytes that the first `count` characters take, or all.
static inline size_t utf8_offset(struct slice text, size_t count) {
    size_t offset = 0;
    for (; offset < text.size; offset++)
        if (!utf8_continues(text.data[offset]) && count-- == 0) break;
    return offset;
}

static inline char ascii_case(char c, bool upper) {
    return (char)(c ^ ((uint8_t)(c - (upper ? 'a' : 'A')) < 26) << 5);
}

// Appends `text` in one case. Bytes that are not UTF-8 stay as they are.
void utf8_case(struct slice text, bool upper, struct buffer *out);
