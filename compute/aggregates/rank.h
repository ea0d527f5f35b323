// Numbers of any type as unsigned 64-bit ranks in the same order, so that one loop serves all.
#pragma once
#include <math.h>

#include "compute/column/convert.h"

#define RANK_SIGN (UINT64_C(1) << 63)

// The kind in which values are read before they are ranked.
static inline enum type_kind rank_kind(const struct type *type) {
    return type_is_float(type) ? TYPE_FLOAT64 : type_is_signed(type) ? TYPE_INT64 : TYPE_UINT64;
}

static inline uint64_t rank_of_bits(enum type_kind kind, uint64_t bits) {
    if (kind == TYPE_FLOAT64) return bits ^ (RANK_SIGN | (uint64_t)((int64_t)bits >> 63));
    return kind == TYPE_INT64 ? bits ^ RANK_SIGN : bits;
}

static inline bool bits_are_nan(enum type_kind kind, uint64_t bits) {
    return kind == TYPE_FLOAT64 && (bits & ~RANK_SIGN) > UINT64_C(0x7ff0000000000000);
}

// The value of a rank. A long double holds every one exactly.
static inline long double rank_value(enum type_kind kind, uint64_t rank) {
    if (kind != TYPE_FLOAT64)
        return kind == TYPE_INT64 ? (long double)(int64_t)(rank ^ RANK_SIGN) : (long double)rank;
    uint64_t bits = rank & RANK_SIGN ? rank ^ RANK_SIGN : ~rank;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Appends the value of a rank to a column of the ranked type.
static inline void rank_push(struct column *out, uint64_t rank) {
    enum type_kind kind = rank_kind(out->type);
    if (kind == TYPE_FLOAT64)
        column_push_float(out, (double)rank_value(kind, rank));
    else
        column_push_uint(out, rank_of_bits(kind, rank));
}
