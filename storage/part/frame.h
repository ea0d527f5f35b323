// A run of bytes within a block, compressed if the codec says so or if that pays.
#pragma once
#include "storage/part/codec.h"

MUST_CHECK int frame_write(struct slice bytes, const struct codec *codec, struct buffer *out,
                           struct error *err);
// Appends the bytes to `out`.
MUST_CHECK int frame_read(struct cursor *in, struct buffer *out, struct error *err);
// The bytes where they lie if they are not compressed, or else in `scratch`, which is empty.
MUST_CHECK int frame_view(struct cursor *in, struct buffer *scratch, struct slice *out,
                          struct error *err);

#define FAIL_MALFORMED(err) FAIL(err, ERR_CORRUPTED_DATA, "A block is not validly encoded")
