// Functions of IP and MAC addresses.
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
CONVERSION(IPv6StringToNumOrNull, NULL, "s", "FixedString(16)", CAST_OR_NULL, true);
CONVERSION(IPv6StringToNumOrDefault, NULL, "s", "FixedString(16)", CAST_OR_ZERO, true);
FORMULA(IPv4NumToStringClassC, "x", "concat(substringIndex(IPv4NumToString(a), '.', 3), '.xxx')");
FORMULA(cutIPv6, "xII",
        "toString(IPv6CIDRToRange(a, 128 - 8 * if(isIPAddressInRange(toIPv6(a), '::ffff:0:0/96'), "
        "c, b)).1)");

// A plain number gives plain bytes.
static int bind_to_ipv6(struct binding *binding, struct error *err) {
    bool is_address = binding->types[0]->kind == TYPE_IPV4;
    return bind_to_formula(
        binding, is_address ? "toIPv6(a)" : "reinterpretAsFixedString(toIPv6(toIPv4(a)))", err);
}

FUNCTION(IPv4ToIPv6, "x", .bind = bind_to_ipv6);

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

static int mac_text_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    for (int shift = 40; shift >= 0; shift -= 8)
        buffer_printf(&out->data, "%02X%s", (uint8_t)(arg_int(in, 0, row, 0) >> shift),
                      shift ? ":" : "");
    column_end_row(out);
    return 0;
}

// The variant is the bytes to read. Bad text gives 0.
static int mac_number_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    size_t size = 3 * in->variant - 1;
    bool is_valid = text.size >= size && text.size <= 17;
    uint64_t number = 0;
    for (size_t i = 0; i < size && is_valid; i += 1 + i % 3) {
        is_valid = hex_digit_value(text.data[i]) >= 0;
        number = number * 16 + hex_digit_value(text.data[i]);
    }
    column_push_uint(out, is_valid ? number : 0);
    return 0;
}

FUNCTION(MACNumToString, "i", .returns = "String", .each_row = mac_text_row);
FUNCTION(MACStringToNum, "s", .returns = "UInt64", .variant = 6, .each_row = mac_number_row);
FUNCTION(MACStringToOUI, "s", .returns = "UInt64", .variant = 3, .each_row = mac_number_row);
