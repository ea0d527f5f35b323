// Text compressed by a table of its frequent pieces: each byte of the result stands for up to
// eight. On text made of short recurring words it is smaller than LZ4, and faster both ways. The
// idea is FSST's (Boncz, Neumann and Leis, 2020). Equal input gives equal bytes. DATA_PADDING spare
// bytes follow every input and output.
#pragma once
#include "base/buffer.h"

enum { SYMBOL_COUNT = 255, SYMBOL_BYTES = 8, SYMBOL_MIN_TEXT_BYTES = 4096 };

struct symbol {
    uint64_t word; // zero beyond its size
    uint32_t size, gain;
};

struct symbols {
    struct symbol items[SYMBOL_COUNT];
    size_t count;
};

// Chooses the symbols for a text of at least SYMBOL_MIN_TEXT_BYTES, from a sample of it.
MUST_CHECK int symbols_learn(struct slice text, struct symbols *out, struct error *err);
// Appends the symbols and the codes. They may have been learned from any text.
MUST_CHECK int symbols_compress(const struct symbols *symbols, struct slice text,
                                struct buffer *out, struct error *err);
// Whether `stored` gives exactly `size` bytes.
bool symbols_decompress(struct slice stored, char *out, size_t size);
