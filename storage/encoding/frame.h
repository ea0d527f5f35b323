// A run of bytes within a block, compressed if the codec says so or if that pays.
#pragma once
#include "storage/encoding/codec.h"

// A frame's first byte is an `enum compression`, or this. No frame begins with FRAME_NOT_A_FRAME.
enum { FRAME_SYMBOLS = COMPRESSION_ZSTD + 1, FRAME_NOT_A_FRAME = 0x80 };

// Unasked, a compression must save enough to be worth its time on every read.
static inline bool frame_pays(size_t stored, size_t size) { return stored < size - size / 5; }
// Appends a frame of `size` bytes that are compressed already.
void frame_put(uint8_t method, size_t size, struct slice stored, struct buffer *out);
MUST_CHECK int frame_write(struct slice bytes, const struct codec *codec, struct buffer *out,
                           struct error *err);
// Appends the bytes to `out`.
MUST_CHECK int frame_read(struct cursor *in, struct buffer *out, struct error *err);
// The bytes where they lie if they are not compressed, or else in `scratch`, which is empty.
MUST_CHECK int frame_view(struct cursor *in, struct buffer *scratch, struct slice *out,
                          struct error *err);

#define FAIL_MALFORMED(err) FAIL(err, ERR_CORRUPTED_DATA, "A block is not validly encoded")
