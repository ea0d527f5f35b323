// IP addresses to and from text. IPv4 is a number, and IPv6 is 16 bytes in network order.
#pragma once

#include "base/buffer.h"

enum { IPV6_BYTES = 16 };

void print_ipv4(uint32_t address, struct buffer *out);
void print_ipv6(const void *address, struct buffer *out);
// Each also reads the other family's form of a mapped address: ::ffff:192.0.2.1 is 192.0.2.1.
bool parse_ipv4(struct slice text, uint32_t *out);
bool parse_ipv6(struct slice text, uint8_t out[IPV6_BYTES]);
