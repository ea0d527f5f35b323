#include "compute/types/address.h"

#include <arpa/inet.h>

#include "compute/types/number_text.h"

static const uint8_t MAPPED_PREFIX[12] = {[10] = 0xff, [11] = 0xff};

void print_ipv4(uint32_t address, struct buffer *out) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        print_uint(address >> shift & 0xff, out);
        if (shift) buffer_put(out, '.');
    }
}

void print_ipv6(const void *address, struct buffer *out) {
    char text[INET6_ADDRSTRLEN];
    buffer_puts(out, inet_ntop(AF_INET6, address, text, sizeof text));
}

// Unlike inet_pton, this takes zeros in front, as ClickHouse does.
static bool parse_dotted(struct slice rest, uint32_t *out) {
    uint64_t part = 0;
    for (int i = 0; i < 4; i++) {
        if (!slice_to_u64(i < 3 ? slice_split(&rest, '.') : rest, &part) || part > 0xff)
            return false;
        *out = (i ? *out << 8 : 0) | part;
    }
    return true;
}

bool parse_ipv4(struct slice text, uint32_t *out) {
    if (parse_dotted(text, out)) return true;
    uint8_t bytes[IPV6_BYTES];
    if (!parse_ipv6(text, bytes) || memcmp(bytes, MAPPED_PREFIX, sizeof MAPPED_PREFIX) != 0)
        return false;
    memcpy(out, bytes + sizeof MAPPED_PREFIX, sizeof *out);
    *out = ntohl(*out);
    return true;
}

bool parse_ipv6(struct slice text, uint8_t out[IPV6_BYTES]) {
    uint32_t address = 0;
    if (parse_dotted(text, &address)) {
        memcpy(out, MAPPED_PREFIX, sizeof MAPPED_PREFIX);
        memcpy(out + sizeof MAPPED_PREFIX, &(uint32_t){htonl(address)}, sizeof address);
        return true;
    }
    char copy[INET6_ADDRSTRLEN] = "";
    if (!text.size || text.size >= sizeof copy) return false;
    memcpy(copy, text.data, text.size);
    return strlen(copy) == text.size && inet_pton(AF_INET6, copy, out) == 1;
}
