#include "compute/column/convert.h"

#define TEMPLATE "compute/column/convert.inc"
#include "compute/types/each_number.inc"

static bool same_bits(enum type_kind a, enum type_kind b) {
    return a == b || (a <= TYPE_INT64 && b <= TYPE_INT64 && number_width(a) == number_width(b));
}

void numbers_convert(enum type_kind from, const void *in, enum type_kind to, void *out,
                     size_t count) {
    static void (*const kernels[])(const void *, enum type_kind, void *,
                                   size_t) = {EACH_NUMBER(convert)};
    ASSERT(from < (int)NUMBER_KINDS && to < (int)NUMBER_KINDS);
    if (same_bits(from, to))
        memcpy(out, in, count * number_width(to));
    else
        kernels[from](in, to, out, count);
}

// Nothing is stored as a zero byte.
static enum type_kind stored_kind(const struct column *column) {
    return column->type->kind == TYPE_NOTHING ? TYPE_UINT8 : column->type->physical;
}

void number_reader_init(struct number_reader *reader, const struct column *column,
                        enum type_kind kind) {
    reader->column = column;
    reader->kind = kind;
    if (column->shape != COLUMN_CONST) return;
    char *batch = (char *)reader->batch;
    numbers_convert(stored_kind(column), column_data(column->values), kind, batch, 1);
    size_t size = MIN(column->rows, (size_t)NUMBER_BATCH) * number_width(kind);
    for (size_t filled = number_width(kind); filled < size; filled *= 2)
        memcpy(batch + filled, batch, filled);
}

ALWAYS_INLINE void look_up(char *out, const struct column *dictionary, size_t width, size_t first,
                           size_t count) {
    const uint32_t *codes = column_codes(dictionary) + first;
    const char *values = column_data(dictionary->values);
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, values + codes[i] * width, width);
}

static const void *decode(struct number_reader *reader, size_t first, size_t count) {
    const struct column *column = reader->column;
    uint64_t stored[NUMBER_BATCH];
    bool direct = same_bits(stored_kind(column), reader->kind);
    char *out = (char *)(direct ? reader->batch : stored);
    switch (column->type->width) {
    case 1: look_up(out, column, 1, first, count); break;
    case 2: look_up(out, column, 2, first, count); break;
    case 4: look_up(out, column, 4, first, count); break;
    default: look_up(out, column, 8, first, count);
    }
    if (!direct) numbers_convert(stored_kind(column), out, reader->kind, reader->batch, count);
    return reader->batch;
}

const void *number_reader_get(struct number_reader *reader, size_t first, size_t count) {
    const struct column *column = reader->column;
    DEBUG_ASSERT(count <= NUMBER_BATCH && first + count <= column->rows);
    if (column->shape == COLUMN_CONST) return reader->batch;
    if (column->shape == COLUMN_DICTIONARY) return decode(reader, first, count);
    const char *values = column->data.data + first * column->type->width;
    if (same_bits(stored_kind(column), reader->kind)) return values;
    numbers_convert(stored_kind(column), values, reader->kind, reader->batch, count);
    return reader->batch;
}

void column_truth(const struct column *column, size_t first, size_t count, uint8_t *out) {
    static void (*const kernels[])(const void *, uint8_t *, size_t) = {EACH_NUMBER(nonzero)};
    if (stored_kind(column) < (int)NUMBER_KINDS) {
        struct number_reader reader;
        number_reader_init(&reader, column, stored_kind(column));
        kernels[reader.kind](number_reader_get(&reader, first, count), out, count);
    } else { // of 128 or 256 bits
        static const char zeros[32];
        for (size_t i = 0; i < count; i++)
            out[i] = memcmp(column_get_string(column, first + i).data, zeros,
                            MIN((size_t)column->type->width, sizeof zeros)) != 0;
    }
    if (!column->type->nullable) return;
    if (column->shape == COLUMN_FLAT) {
        const uint8_t *nulls = column_nulls(column) + first;
        for (size_t i = 0; i < count; i++) out[i] &= !nulls[i];
    } else {
        for (size_t i = 0; i < count; i++) out[i] &= !column_is_null(column, first + i);
    }
}

// For each byte, the positions of its set bits.
static uint32_t bit_positions[256][8];

__attribute__((constructor)) static void fill_bit_positions(void) {
    for (unsigned byte = 0; byte < 256; byte++)
        for (unsigned bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1) bit_positions[byte][count++] = bit;
}

// Takes eight flags at a time, and may write eight rows past those that it counts.
CPU_CLONES static size_t flagged_rows(const uint8_t *flags, size_t count, uint32_t first,
                                      uint32_t *restrict rows) {
    typedef uint32_t eight_rows __attribute__((vector_size(32), aligned(4)));
    size_t found = 0;
    for (size_t i = 0; i < count; i += 8) {
        uint64_t word;
        memcpy(&word, flags + i, sizeof word);
        unsigned mask = word * UINT64_C(0x0102040810204080) >> 56;
        *(eight_rows *)(rows + found) = *(eight_rows *)bit_positions[mask] + (uint32_t)(first + i);
        found += word * UINT64_C(0x0101010101010101) >> 56;
    }
    return found;
}

size_t column_true_rows(const struct column *condition, uint32_t *rows) {
    uint8_t flags[NUMBER_BATCH + 8];
    size_t found = 0;
    for (size_t first = 0; first < condition->rows; first += NUMBER_BATCH) {
        size_t count = MIN(condition->rows - first, (size_t)NUMBER_BATCH);
        column_truth(condition, first, count, flags);
        memset(flags + count, 0, 8);
        found += flagged_rows(flags, count, first, rows + found);
    }
    return found;
}
