#include "base/uuid.h"

#include "base/random.h"

static bool is_dash_position(size_t i) { return i == 8 || i == 13 || i == 18 || i == 23; }

struct uuid uuid_random(void) {
    struct uuid uuid;
    random_bytes(&uuid, sizeof uuid);
    uuid.high = (uuid.high & ~(uint64_t)0xf000) | 0x4000;
    uuid.low = uuid.low >> 2 | (uint64_t)1 << 63;
    return uuid;
}

struct uuid_text uuid_format(struct uuid uuid) {
    struct uuid_text out = {0};
    __uint128_t bits = (__uint128_t)uuid.high << 64 | uuid.low;
    for (size_t i = 0; i < 36; i++) {
        out.text[i] = is_dash_position(i) ? '-' : "0123456789abcdef"[bits >> 124];
        if (!is_dash_position(i)) bits <<= 4;
    }
    return out;
}

bool uuid_parse(struct slice text, struct uuid *out) {
    if (text.size != 32 && text.size != 36) return false;
    __uint128_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.size == 36 && is_dash_position(i)) {
            if (text.data[i] != '-') return false;
            continue;
        }
        int digit = hex_digit_value(text.data[i]);
        if (digit < 0) return false;
        bits = bits << 4 | (unsigned)digit;
    }
    *out = (struct uuid){bits >> 64, (uint64_t)bits};
    return true;
}
