// Functions of IP addresses.
#include "compute/column/cast.h"
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/address.h"

static int execute_conversion(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *address = NULL;
    TRY(column_cast(in->arguments[0],
                    type_of(in->binding->call.function->data ? TYPE_IPV6 : TYPE_IPV4), in->variant,
                    &address, err));
    return column_cast(address, in->binding->result, CAST_PLAIN, out, err);
}

static int bind_conversion(struct binding *binding, UNUSED struct error *err) {
    if (binding->variant == CAST_OR_NULL) binding->result = type_nullable(binding->result);
    return 0;
}

// Each converts through the type of addresses.
#define CONVERSION(id, aliases_, signature_, type, mode, is_v6)                                    \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = type, .flags = FUNCTION_MAY_FAIL,     \
             .variant = mode, .data = (is_v6) ? "IPv6" : NULL, .bind = bind_conversion,            \
             .execute = execute_conversion)
CONVERSION(IPv4NumToString, "INET_NTOA", "x", "String", CAST_PLAIN, false);
CONVERSION(IPv4StringToNum, "INET_ATON", "s", "UInt32", CAST_PLAIN, false);
CONVERSION(IPv4StringToNumOrNull, NULL, "s", "UInt32", CAST_OR_NULL, false);
CONVERSION(IPv4StringToNumOrDefault, NULL, "s", "UInt32", CAST_OR_ZERO, false);
CONVERSION(IPv6NumToString, "INET6_NTOA", "x", "String", CAST_PLAIN, true);
CONVERSION(IPv6StringToNum, "INET6_ATON", "s", "FixedString(16)", CAST_PLAIN, true);
CONVERSION(IPv4ToIPv6, NULL, "x", "IPv6", CAST_PLAIN, false);

static bool is_v6_text(struct slice text) { return text.size && memchr(text.data, ':', text.size); }

static int is_address_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    uint8_t bytes[IPV6_BYTES];
    column_push_uint(out, is_v6_text(text) == in->variant && parse_ipv6(text, bytes));
    return 0;
}

FUNCTION(isIPv4String, "s", .returns = "UInt8", .each_row = is_address_row);
FUNCTION(isIPv6String, "s", .returns = "UInt8", .variant = true, .each_row = is_address_row);

// The bits of an address's byte, in network order, that lie within a prefix.
static uint8_t prefix_mask(size_t byte, int64_t bits) {
    return 0xff00 >> MIN(MAX(bits - 8 * (int64_t)byte, 0), 8);
}

static int in_range_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = value_text(in->arguments[0], row, &in->scratch),
                 range = arg_string(in, 1, row);
    struct slice length = range, network = slice_split(&length, '/');
    uint8_t address[IPV6_BYTES], first[IPV6_BYTES],
        different = is_v6_text(text) != is_v6_text(network);
    uint64_t bits = 0, skipped = is_v6_text(network) ? 0 : 96;
    if (!parse_ipv6(text, address) || !parse_ipv6(network, first) || !slice_to_u64(length, &bits) ||
        bits > 128 - skipped)
        return FAIL(err, ERR_CANNOT_PARSE_TEXT,
                    "Expected an address and a range such as 10.0.0.0/8, found %s and %s",
                    excerpt_of(text).text, excerpt_of(range).text);
    for (size_t i = 0; i < IPV6_BYTES; i++)
        different |= (address[i] ^ first[i]) & prefix_mask(i, (int64_t)(skipped + bits));
    column_push_uint(out, !different);
    return 0;
}

FUNCTION(isIPAddressInRange, "xs", .returns = "UInt8", .flags = FUNCTION_MAY_FAIL,
         .each_row = in_range_row);

static int range_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice address = arg_string(in, 0, row);
    char first[IPV6_BYTES], last[IPV6_BYTES];
    for (size_t i = 0; i < address.size; i++) {
        uint8_t mask = prefix_mask(address.size == IPV6_BYTES ? i : address.size - 1 - i,
                                   arg_int(in, 1, row, 0));
        first[i] = (char)(address.data[i] & mask);
        last[i] = (char)(address.data[i] | ~mask);
    }
    column_push_string(out->children[0], SLICE(first, address.size));
    column_push_string(out->children[1], SLICE(last, address.size));
    column_push_nested(out);
    return 0;
}

static int bind_range(struct binding *binding, struct error *err) {
    return bind_as(binding, 0, binding->result->children[0], err);
}

#define CIDR_RANGE(type)                                                                           \
    FUNCTION(type##CIDRToRange, "xi", .returns = "Tuple(" #type ", " #type ")",                    \
             .bind = bind_range, .each_row = range_row)
CIDR_RANGE(IPv4);
CIDR_RANGE(IPv6);
