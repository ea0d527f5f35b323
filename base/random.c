#include "base/random.h"

#include <stdlib.h>

void random_bytes(void *out, size_t size) { arc4random_buf(out, size); }

uint64_t random_u64(void) {
    uint64_t value;
    random_bytes(&value, sizeof value);
    return value;
}
