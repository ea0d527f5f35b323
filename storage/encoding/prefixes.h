// The bytes of a list of strings, without what each begins with as the one before it does.
#pragma once
#include "compute/column/column.h"
#include "storage/encoding/codec.h"

// Writes the bytes of `column[rows[i]]`, or of all its rows for NULL, but not their lengths.
MUST_CHECK int prefixes_write(const struct column *column, const uint32_t *rows, size_t count,
                              const struct codec *codec, struct buffer *out, struct error *err);
// Fills the bytes of a String column that has its offsets.
MUST_CHECK int prefixes_read(struct cursor *in, size_t count, struct column *column,
                             struct error *err);
