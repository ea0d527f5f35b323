#include "base/hash.h"

#include <xxhash.h>
#if defined(__x86_64__)
#include <xxh_x86dispatch.h> // the same hashes, with the widest vectors that the processor has
#endif

uint64_t hash_bytes(const void *data, size_t size) { return XXH3_64bits(data, size); }

struct hash128 hash128_bytes(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (struct hash128){hash.low64, hash.high64};
}

struct hasher *hasher_create(void) {
    XXH3_state_t *state = XXH3_createState();
    ASSERT(state);
    XXH3_128bits_reset(state);
    return (struct hasher *)state;
}

void hasher_destroy(struct hasher *hasher) { XXH3_freeState((XXH3_state_t *)hasher); }

void hasher_add(struct hasher *hasher, const void *data, size_t size) {
    XXH3_128bits_update((XXH3_state_t *)hasher, data, size);
}

struct hash128 hasher_result(const struct hasher *hasher) {
    XXH128_hash_t hash = XXH3_128bits_digest((const XXH3_state_t *)hasher);
    return (struct hash128){hash.low64, hash.high64};
}
