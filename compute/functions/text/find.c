#include "compute/functions/text/find.h"

typedef char bytes __attribute__((vector_size(32), aligned(1)));
typedef uint64_t words __attribute__((vector_size(32)));

enum { FREE_MISSES = 64, POSITIONS_PER_MISS = 8 };

// Only positions at which the first, a middle and the last byte agree are compared in full.
CPU_CLONES const char *find_text(struct slice haystack, struct slice needle) {
    if (needle.size > haystack.size) return NULL;
    if (needle.size == 0) return haystack.data;
    size_t last = needle.size - 1, middle = last / 2, positions = haystack.size - last, misses = 0;
    for (size_t i = 0; i < positions; i += sizeof(bytes)) {
        const char *at = haystack.data + i;
        words hits = (words)((*(const bytes *)at == needle.data[0]) &
                             (*(const bytes *)(at + middle) == needle.data[middle]) &
                             (*(const bytes *)(at + last) == needle.data[last]));
        if (LIKELY(!(hits[0] | hits[1] | hits[2] | hits[3]))) continue;
        for (size_t word = 0; word < 4; word++) {
            for (uint64_t left = hits[word] & UINT64_C(0x0101010101010101); left;
                 left &= left - 1) {
                size_t offset = word * 8 + __builtin_ctzl(left) / 8;
                if (i + offset >= positions) return NULL;
                if (memcmp(at + offset, needle.data, last) == 0) return at + offset;
                misses++;
            }
        }
        // On repetitive text the filter lets everything through; the library's search is linear.
        if (misses > FREE_MISSES + i / POSITIONS_PER_MISS)
            return memmem(at, haystack.size - i, needle.data, needle.size);
    }
    return NULL;
}
