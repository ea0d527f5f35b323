// Which partition a key belongs to.
#include "base/hash.h"
#include "compute/column/key_index.h"

ALWAYS_INLINE void spread_width(const char *values, size_t width, size_t count,
                                uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = 0;
        for (size_t done = 0; done < width; done += sizeof hash) {
            uint64_t word = 0;
            memcpy(&word, values + i * width + done, MIN(width - done, sizeof word));
            hash = hash_mix(hash ^ word);
        }
        out[i] = (uint8_t)hash;
    }
}

static void spread_fixed(const struct column *flat, uint8_t *out) {
    const char *values = column_data(flat);
    switch (flat->type->width) {
    case 1: spread_width(values, 1, flat->rows, out); break;
    case 2: spread_width(values, 2, flat->rows, out); break;
    case 4: spread_width(values, 4, flat->rows, out); break;
    case 8: spread_width(values, 8, flat->rows, out); break;
    default: spread_width(values, flat->type->width, flat->rows, out);
    }
    const uint8_t *nulls = column_nulls(flat);
    for (size_t i = 0; nulls && i < flat->rows; i++) out[i] = nulls[i] ? 0 : out[i];
}

static int spread_flat(const struct column *flat, uint8_t *out, struct error *err) {
    if (flat->type->width) return spread_fixed(flat, out), 0;
    AUTO(column) *strings = NULL;
    TRY(key_strings(flat, &strings, err));
    for (size_t i = 0; i < strings->rows; i++)
        out[i] = string_key_spread(string_key_hash(column_string(strings, i)));
    return 0;
}

static int mix_in(const struct column *key, size_t rows, uint8_t *restrict out, struct error *err) {
    AUTO(column) *flat = NULL;
    bool by_code = key->shape == COLUMN_DICTIONARY && key->values->rows <= rows;
    TRY(column_flatten(by_code ? key->values : key, &flat, err));
    AUTO_DATA uint8_t *bytes = NULL;
    TRY(data_resize(&bytes, flat->rows, err));
    TRY(spread_flat(flat, bytes, err));
    const uint32_t *codes = column_codes(key);
    if (by_code)
        for (size_t i = 0; i < rows; i++) out[i] = out[i] * 31 + bytes[codes[i]];
    else
        for (size_t i = 0; i < rows; i++) out[i] = out[i] * 31 + bytes[i];
    return 0;
}

int keys_spread(struct column *const *keys, size_t count, size_t rows, uint8_t *out,
                struct error *err) {
    memset(out, 0, rows);
    for (size_t i = 0; i < count; i++) TRY(mix_in(keys[i], rows, out, err));
    return 0;
}

void keys_order_by_spread(const uint8_t *spread, size_t rows, unsigned bits, uint32_t *order,
                          uint32_t *starts) {
    uint32_t mask = (1U << bits) - 1, next[KEY_PARTITIONS];
    memset(starts, 0, (mask + 2) * sizeof *starts);
    for (size_t i = 0; i < rows; i++) starts[(spread[i] & mask) + 1]++;
    for (size_t p = 0; p <= mask; p++) {
        next[p] = starts[p];
        starts[p + 1] += starts[p];
    }
    for (size_t i = 0; i < rows; i++) order[next[spread[i] & mask]++] = i;
}
