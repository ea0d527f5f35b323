// ClickHouse's compression frames:
//    0  16 bytes  CityHash128 of all that follows
//   16  uint8     the method: 0x82 an LZ4 block, 0x90 a zstd frame, 0x02 stored
//   17  uint32    the size from the method on
//   21  uint32    the size of the decoded bytes
#pragma once
#include "base/io.h"

// Appends `bytes` as any number of LZ4 frames.
MUST_CHECK int frames_write(struct slice bytes, struct buffer *out, struct error *err);
// Reads one frame, and appends its decoded bytes.
MUST_CHECK int frames_read_one(struct input *input, struct buffer *out, struct error *err);
