// The encodings of numbers and of strings, without their NULLs. `bounds` may be NULL.
#pragma once
#include "storage/encoding/encoding.h"
#include "storage/encoding/integers.h"

MUST_CHECK int numbers_encode(const struct column *column, const struct codec *codec,
                              struct buffer *out, struct bounds *bounds, struct error *err);
// Fills a column made by `column_create`.
MUST_CHECK int numbers_decode(struct cursor *in, struct column *column, struct error *err);

MUST_CHECK int strings_encode(const struct column *column, const struct codec *codec,
                              struct buffer *out, struct bounds *bounds, struct error *err);
// Flat or a dictionary. If the type is Nullable, no row is NULL.
MUST_CHECK int strings_decode(struct cursor *in, const struct type *type, size_t rows,
                              struct column **out, struct error *err);
