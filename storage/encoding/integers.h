// A sequence of integers, in whichever light encoding suits its content.
#pragma once
#include "storage/encoding/frame.h"

// Copies integers of 1, 2, 4 or 8 bytes to 8 each.
void integers_widen(const void *values, size_t count, size_t width, bool is_signed, int64_t *out);
MUST_CHECK int integers_encode(const int64_t *values, size_t count, const struct codec *codec,
                               struct buffer *out, struct error *err);
// Likewise for positions in a dictionary of `size` values, which are in the order of their first
// rows. They decode to 4 bytes only.
MUST_CHECK int codes_encode(const int64_t *codes, size_t count, size_t size,
                            const struct codec *codec, struct buffer *out, struct error *err);
// Fills `out` with the low `width` bytes of each. DATA_PADDING spare bytes follow input and output.
MUST_CHECK int integers_decode(struct cursor *in, size_t count, size_t width, void *out,
                               struct error *err);

// The ends of `count` strings or arrays, as `count + 1` offsets from 0, stored as their lengths.
MUST_CHECK int offsets_encode(const uint64_t *offsets, size_t count, const struct codec *codec,
                              struct buffer *out, struct error *err);
// Replaces the contents of `offsets`.
MUST_CHECK int offsets_decode(struct cursor *in, size_t count, struct buffer *offsets,
                              struct error *err);
// Whether each is a position in a dictionary of `size` values.
bool codes_are_below(const uint32_t *codes, size_t count, size_t size);
