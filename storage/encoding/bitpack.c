// Each group of up to 256 values is:
//     varint  its least value minus the previous group's, zigzagged
//     uint8   bits per value: 0 to 56, or 64
//     ...     the values minus the least, low bit first
// A full group of at most 32 bits is interleaved, so that vector shifts unpack it: value i is in
// lane i % 8 of a sequence of 8 x uint32 words. Any other group is one stream of bits.
#include "storage/encoding/bitpack.h"

enum { GROUP = 256, LANES = 8, MAX_STREAM_BITS = 56 };

typedef uint32_t lanes __attribute__((vector_size(LANES * 4), aligned(1)));

struct group {
    int64_t base;
    unsigned bits;
};

ALWAYS_INLINE struct group measure(const int64_t *values, size_t count) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    unsigned bits = bits_needed(most - least);
    return (struct group){least, bits > MAX_STREAM_BITS ? 64 : bits};
}

static size_t packed_size(size_t count, unsigned bits) { return (count * bits + 7) / 8; }
static bool is_interleaved(size_t count, unsigned bits) { return count == GROUP && bits <= 32; }

CPU_CLONES size_t bitpack_estimate(const int64_t *values, size_t count) {
    size_t size = 0;
    for (size_t first = 0; first < count; first += GROUP) {
        size_t rows = MIN(count - first, (size_t)GROUP);
        size += 3 + packed_size(rows, measure(values + first, rows).bits);
    }
    return size;
}

// Both packers write up to one word past their output.
ALWAYS_INLINE void pack_interleaved(const int64_t *values, struct group group, char *out) {
    uint32_t offsets[GROUP];
    for (size_t i = 0; i < GROUP; i++) offsets[i] = values[i] - group.base;
    lanes word = {0}, *words = (lanes *)out;
    unsigned used = 0;
    for (size_t i = 0; i < GROUP; i += LANES) {
        lanes next = *(const lanes *)(offsets + i);
        word |= next << used;
        if (used + group.bits >= 32) {
            *words++ = word;
            word = next >> 1 >> (31 - used);
        }
        used = (used + group.bits) % 32;
    }
}

ALWAYS_INLINE void pack_stream(const int64_t *values, size_t count, struct group group, char *out) {
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; i < count; i++) {
        word |= (uint64_t)(values[i] - group.base) << used;
        memcpy(out, &word, sizeof word);
        used += group.bits;
        out += used / 8;
        word = used < 64 ? word >> (used & ~7U) : 0;
        used %= 8;
    }
}

CPU_CLONES void bitpack_encode(const int64_t *values, size_t count, struct buffer *out) {
    int64_t previous = 0;
    for (size_t first = 0; first < count; first += GROUP) {
        size_t rows = MIN(count - first, (size_t)GROUP);
        struct group group = measure(values + first, rows);
        int64_t step = group.base - previous;
        previous = group.base;
        buffer_put_varint(out, ((uint64_t)step << 1) ^ (uint64_t)(step >> 63));
        buffer_put(out, (char)group.bits);
        if (!group.bits) continue;
        char *packed = buffer_extend(out, packed_size(rows, group.bits));
        if (is_interleaved(rows, group.bits))
            pack_interleaved(values + first, group, packed);
        else
            pack_stream(values + first, rows, group, packed);
    }
}

ALWAYS_INLINE void unpack_interleaved(const char *packed, struct group group, void *restrict out,
                                      size_t width) {
    uint32_t offsets[GROUP], mask = (1UL << group.bits) - 1;
    for (unsigned i = 0, bit = 0; i < GROUP; i += LANES, bit += group.bits) {
        const lanes *words = (const lanes *)packed + bit / 32;
        *(lanes *)(offsets + i) = (words[0] >> bit % 32 | words[1] << 1 << (31 - bit % 32)) & mask;
    }
    for (size_t i = 0; i < GROUP; i++) store_integer(out, i, width, group.base + offsets[i]);
}

ALWAYS_INLINE void unpack(const char *packed, size_t count, struct group group, void *restrict out,
                          size_t width) {
    uint64_t word = 0;
    if (!group.bits) {
        for (size_t i = 0; i < count; i++) store_integer(out, i, width, group.base);
    } else if (is_interleaved(count, group.bits)) {
        unpack_interleaved(packed, group, out, width);
    } else if (group.bits == 64) {
        for (size_t i = 0; i < count; i++) {
            memcpy(&word, packed + i * 8, sizeof word);
            store_integer(out, i, width, group.base + word);
        }
    } else {
        uint64_t mask = (1UL << group.bits) - 1;
        for (size_t i = 0, bit = 0; i < count; i++, bit += group.bits) {
            memcpy(&word, packed + bit / 8, sizeof word);
            store_integer(out, i, width, group.base + (word >> bit % 8 & mask));
        }
    }
}

CPU_CLONES void bitpack_decode(struct cursor *in, size_t count, size_t width, void *out) {
    struct group group = {0};
    for (size_t first = 0; first < count; first += GROUP) {
        size_t rows = MIN(count - first, (size_t)GROUP);
        uint64_t step = cursor_varint(in);
        group.base += (int64_t)((step >> 1) ^ -(step & 1));
        group.bits = cursor_u8(in);
        if (group.bits > MAX_STREAM_BITS && group.bits != 64) in->failed = true;
        struct slice packed = cursor_bytes(in, packed_size(rows, group.bits));
        if (in->failed) return;
        BY_WIDTH(width, unpack, packed.data, rows, group, (char *)out + first * width);
    }
}
