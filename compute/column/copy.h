// Copying between padded buffers.
#pragma once
#include <string.h>

#include "base/macros.h"

// As memcpy, but quick for short strings: it reads and writes up to 32 bytes past the end, which
// DATA_PADDING allows. The ranges must be that far apart.
static inline void copy_padded(char *to, const char *from, size_t size) {
    if (UNLIKELY(size > 256)) {
        memcpy(to, from, size);
        return;
    }
    size_t done = 0;
    do {
        memcpy(to + done, from + done, 32);
        // Keeps the compiler from turning the loop back into a call.
        __asm__("" : "+r"(done));
        done += 32;
    } while (done < size);
}
