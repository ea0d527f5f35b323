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
// The size of the valid character that `text` begins with, or 0.
size_t utf8_decode(struct slice text, int32_t *point);
void utf8_encode(int32_t point, struct buffer *out);
// Appends an int32_t for each character, or for each byte. A byte that is not UTF-8 is negative.
MUST_CHECK int text_units(struct slice text, bool as_characters, struct buffer *out,
                          struct error *err);
// The columns that it takes on a terminal.
size_t utf8_width(struct slice text);

// How a function reads text: bits of its variant.
enum { CHARACTERS = 1, ANY_CASE = 2, FIRST_OWN_BIT = 4 };
// With ANY_CASE, replaces both by their lower case in `scratch`, which it overwrites.
void fold_both(int variant, struct slice *a, struct slice *b, struct buffer *scratch);

// Defines a function, and its kin that ignore case, count characters, and do both.
#define IN_FOUR_WAYS(id, signature, variant_, ...)                                                 \
    FUNCTION(id, signature, .variant = variant_, __VA_ARGS__);                                     \
    FUNCTION(id##UTF8, signature, .variant = (variant_) | CHARACTERS, __VA_ARGS__);                \
    FUNCTION(id##CaseInsensitive, signature, .variant = (variant_) | ANY_CASE, __VA_ARGS__);       \
    FUNCTION(id##CaseInsensitiveUTF8, signature, .variant = (variant_) | ANY_CASE | CHARACTERS,    \
             __VA_ARGS__)
