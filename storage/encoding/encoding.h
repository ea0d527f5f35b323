// One block of one column as bytes, encoded by its content. Equal values, after equal blocks, give
// equal bytes.
#pragma once
#include "compute/column/column.h"
#include "storage/encoding/codec.h"

// Limits on a block's values that are not NULL. They are not always tight.
struct bounds {
    bool known;
    struct buffer least, most; // as `column_push_string` takes them
};

void bounds_cleanup(struct bounds *bounds);

// Appends the encoding of a flat column, and sets `bounds`, which is empty.
MUST_CHECK int encoding_write(const struct column *column, const struct codec *codec,
                              struct buffer *out, struct bounds *bounds, struct error *err);
// Strings that repeat come back as a dictionary column, anything else flat. DATA_PADDING readable
// bytes follow `bytes`, which are not trusted.
MUST_CHECK int encoding_read(struct slice bytes, const struct type *type, size_t rows,
                             struct column **out, struct error *err);
