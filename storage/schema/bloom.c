#include "storage/schema/bloom.h"

#include "base/hash.h"

// The i-th probe is a step further than the last, as Kirsch and Mitzenmacher propose.
static size_t bit_of(struct bloom filter, uint64_t hash, unsigned i) {
    uint64_t step = hash << 32 | hash >> 32;
    return (__uint128_t)(hash + i * step) * (filter.size * 8) >> 64;
}

void bloom_add(struct bloom filter, uint64_t hash) {
    for (unsigned i = 0; i < filter.hash_count; i++) {
        size_t bit = bit_of(filter, hash, i);
        filter.bytes[bit / 8] |= 1 << bit % 8;
    }
}

bool bloom_may_have(struct bloom filter, uint64_t hash) {
    for (unsigned i = 0; i < filter.hash_count; i++) {
        size_t bit = bit_of(filter, hash, i);
        if (!(filter.bytes[bit / 8] >> bit % 8 & 1)) return false;
    }
    return true;
}

uint64_t bloom_hash_value(const struct column *column, size_t row) {
    struct slice bytes = column_bytes_at(column, row);
    if (type_is_float(column->type)) {
        double value = column_get_float(column, row);
        if (value == 0 || __builtin_isnan(value)) bytes.size = 0; // each has several forms
    }
    return hash_bytes(bytes.data, bytes.size);
}

static bool is_word_byte(uint8_t byte) {
    return byte >= 0x80 || (uint8_t)(byte - '0') < 10 || (uint8_t)((byte | 0x20) - 'a') < 26;
}

void bloom_visit_pieces(struct fragment fragment, size_t gram_size, piece_fn *visit,
                        void *context) {
    const char *text = fragment.text.data;
    size_t size = fragment.text.size;
    for (size_t at = 0; gram_size && at + gram_size <= size; at++)
        visit(context, hash_bytes(text + at, gram_size));
    for (size_t at = 0; !gram_size && at < size; at++) {
        size_t start = at;
        while (at < size && is_word_byte(text[at])) at++;
        if (at > start && (start || fragment.is_first) && (at < size || fragment.is_last))
            visit(context, hash_bytes(text + start, at - start));
    }
}
