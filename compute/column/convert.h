// Conversion between plain numbers, and reading a numeric column as any of them in batches that
// stay in the processor's cache. Kernels are thus written for one type, not for each pair.
#pragma once
#include "compute/column/column.h"
#include "compute/types/numbers.h"

enum { NUMBER_BATCH = 1024 };

// Integers wrap.
void numbers_convert(enum type_kind from, const void *in, enum type_kind to, void *out,
                     size_t count);

struct number_reader {
    const struct column *column;
    enum type_kind kind;
    _Alignas(32) uint64_t batch[NUMBER_BATCH];
};

// `column` has any shape and holds numbers. NULLs are not looked at.
void number_reader_init(struct number_reader *reader, const struct column *column,
                        enum type_kind kind);
// Up to NUMBER_BATCH values, valid until the next call.
const void *number_reader_get(struct number_reader *reader, size_t first, size_t count);

// Writes 1 for each of up to NUMBER_BATCH rows that is neither zero nor NULL, and 0 for the others.
void column_truth(const struct column *column, size_t first, size_t count, uint8_t *out);
