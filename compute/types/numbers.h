// The ten plain numbers, for kernels made by each_number.inc, and conversion between them.
#pragma once
#include "compute/types/type.h"

enum { NUMBER_KINDS = TYPE_FLOAT64 + 1 };

// Initialisers for a table of kernels by kind.
#define EACH_INTEGER(name)                                                                         \
    name##_uint8, name##_uint16, name##_uint32, name##_uint64, name##_int8, name##_int16,          \
        name##_int32, name##_int64
#define EACH_NUMBER(name) EACH_INTEGER(name), name##_float32, name##_float64

static inline size_t number_width(enum type_kind kind) {
    return kind >= TYPE_FLOAT32 ? (size_t)4 << (kind - TYPE_FLOAT32) : (size_t)1 << (kind % 4);
}

// As C converts, but defined for all values: an integer wraps what it cannot hold, and NaN and
// floats beyond 64 bits give the bits of INT64_MIN.
static inline uint64_t float_to_bits(double value) {
    if (value >= 0x1p63 && value < 0x1p64) return (uint64_t)value;
    return value > -0x1p63 && value < 0x1p63 ? (uint64_t)(int64_t)value : (uint64_t)INT64_MIN;
}
