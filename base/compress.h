// Block compression. Thread-safe: each thread keeps its own contexts.
#pragma once
#include "base/buffer.h"

enum compression { COMPRESSION_NONE, COMPRESSION_LZ4, COMPRESSION_ZSTD };

// Appends the compressed form of `input`. `level` 0 is the method's default; above 0, LZ4 is LZ4HC.
MUST_CHECK int compress_block(enum compression method, int level, struct slice input,
                              struct buffer *out, struct error *err);
// Fills exactly `size` bytes, or fails with ERR_CANNOT_DECOMPRESS.
MUST_CHECK int decompress_block(enum compression method, struct slice input, void *out, size_t size,
                                struct error *err);
