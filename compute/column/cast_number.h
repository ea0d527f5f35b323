// The part of cast.h between types that hold numbers: numbers, dates, times and Enums.
#pragma once
#include "compute/column/cast.h"

// `column` is flat, and its NULLs are left to the caller. Under CAST_EXACT, and for a value that
// is no element of an Enum in the lenient modes, `rejected[row]` is set to 1.
MUST_CHECK int cast_number(const struct column *column, const struct type *to, enum cast_mode mode,
                           uint8_t *rejected, struct column **out, struct error *err);
