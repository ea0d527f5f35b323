// Columns of decimals. An integer counts as a decimal of the scale 0. Only `cast_decimal` takes the
// types of wide.h.
#pragma once

#include "compute/column/cast.h"
#include "compute/column/convert.h"
#include "compute/types/decimal.h"

// The units of up to NUMBER_BATCH rows, from any shape. NULLs are not looked at.
void decimals_read(const struct column *column, size_t first, size_t count, int128 *out);
int128 column_get_decimal(const struct column *column, size_t row);
// Keeps as many bytes as the type has.
void column_push_decimal(struct column *column, int128 units);

// As `cast_number`, where either type is a Decimal.
MUST_CHECK int cast_decimal(const struct column *column, const struct type *to, enum cast_mode mode,
                            uint8_t *rejected, struct column **out, struct error *err);
