// A borrowed run of bytes, not NUL-terminated.
#pragma once
#include <string.h>

#include "base/macros.h"

struct slice {
    const char *data;
    size_t size;
};

#define SLICE(data, size) ((struct slice){(const char *)(data), (size)})
// For "%.*s".
#define SLICE_ARGS(s) (int)(s).size, (s).data

static inline struct slice slice_of(const char *text) { return SLICE(text, strlen(text)); }

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline int slice_compare(struct slice a, struct slice b) {
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

static inline bool slice_is(struct slice a, const char *text) {
    return slice_equal(a, slice_of(text));
}
static inline bool text_equal(const char *a, const char *b) { return strcmp(a, b) == 0; }
static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool slice_is_nocase(struct slice a, const char *text);
// Without ASCII white space at either end.
struct slice slice_trim(struct slice text);
// Returns the part of `*rest` before `separator`, or all of it, and leaves what follows in `*rest`.
struct slice slice_split(struct slice *rest, char separator);
// The whole slice as a decimal number; false if it is anything else or overflows.
bool slice_to_u64(struct slice text, uint64_t *value);
bool slice_to_i64(struct slice text, int64_t *value);
// 0 to 15, or -1.
int hex_digit_value(char digit);
// The number of single-character edits between two names, ignoring case: for "did you mean".
size_t text_distance(const char *a, const char *b);
