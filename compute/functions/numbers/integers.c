// Functions of whole numbers that no kernel serves, and values as their bytes.
#include <endian.h>

#include "base/uuid.h"
#include "compute/functions/definition.h"
#include "compute/functions/encodings/hash_algorithms.h"

static int power_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    int64_t exponent = arg_int(in, 0, row, 0);
    uint64_t power = exponent >= 0;
    for (int64_t i = 0; i < exponent && power != UINT64_MAX; i++)
        if (__builtin_mul_overflow(power, in->variant, &power)) power = UINT64_MAX;
    column_push_uint(out, power);
    return 0;
}

FUNCTION(intExp2, "i", .returns = "UInt64", .variant = 2, .each_row = power_row);
FUNCTION(intExp10, "i", .returns = "UInt64", .variant = 10, .each_row = power_row);

static uint64_t magnitude_of(const struct column *column, size_t row) {
    uint64_t bits = column_get_uint(column, row);
    return type_is_signed(column->type) && (int64_t)bits < 0 ? -bits : bits;
}

static int divisor_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    uint64_t a = magnitude_of(in->arguments[0], row), b = magnitude_of(in->arguments[1], row),
             divisor = a;
    if (!a || !b)
        return FAIL(err, ERR_ILLEGAL_DIVISION, "Division by zero in function %s", invoked_name(in));
    for (uint64_t rest = b; rest;) {
        divisor %= rest;
        SWAP(divisor, rest);
    }
    column_push_uint(out, in->variant ? a / divisor * b : divisor);
    return 0;
}

static int bind_divisor(struct binding *binding, struct error *err) {
    const struct type *const *types = binding->types;
    for (size_t i = 0; i < 2; i++)
        if (!type_is_integer(types[i])) return bind_refuse(binding, i, "an integer", err);
    binding->result = type_integer(2 * MAX(types[0]->width, types[1]->width),
                                   type_is_signed(types[0]) || type_is_signed(types[1]));
    return 0;
}

#define DIVISOR(id, is_multiple)                                                                   \
    FUNCTION(id, "nn", .flags = FUNCTION_MAY_FAIL, .variant = is_multiple, .bind = bind_divisor,   \
             .each_row = divisor_row)
DIVISOR(gcd, false);
DIVISOR(lcm, true);

// The greatest of the steps that is not above the value, or else the least.
static int round_down_row(struct invocation *in, size_t row, struct column *out,
                          struct error *err) {
    struct elements steps = arg_array(in, 1, row);
    if (!steps.count) return FAIL(err, ERR_ILLEGAL_COLUMN, "The array of roundDown is empty");
    size_t best = steps.first;
    for (size_t i = best + 1; i < steps.first + steps.count; i++) {
        bool fits = column_compare(steps.column, i, in->arguments[0], row) <= 0;
        bool best_fits = column_compare(steps.column, best, in->arguments[0], row) <= 0;
        if (column_compare(steps.column, i, steps.column, best) > 0 ? fits : !best_fits) best = i;
    }
    column_push_row(out, steps.column, best);
    return 0;
}

static int bind_round_down(struct binding *binding, struct error *err) {
    TRY(type_common((const struct type *[]){binding->types[0], binding->types[1]->children[0]}, 2,
                    &binding->result, err));
    TRY(bind_as(binding, 0, binding->result, err));
    return bind_as(binding, 1, type_array(binding->result), err);
}

FUNCTION(roundDown, "da", .bind = bind_round_down, .each_row = round_down_row);

// John Lamping and Eric Veach, "A Fast, Minimal Memory, Consistent Hash Algorithm".
static int jump_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    uint64_t key = arg_int(in, 0, row, 0);
    int64_t count = arg_int(in, 1, row, 0), bucket = 0;
    if (count < 1 || count > INT32_MAX)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The number of buckets is from 1 to 2^31 - 1");
    for (int64_t next = 0; next < count;) {
        bucket = next;
        key = key * 2862933555777941757 + 1;
        next = (int64_t)((double)(bucket + 1) * (0x1p31 / (double)((key >> 33) + 1)));
    }
    column_push_int(out, bucket);
    return 0;
}

FUNCTION(jumpConsistentHash, "iI", .returns = "Int32", .each_row = jump_row);

static int sip_hash128_row(struct invocation *in, size_t row, struct column *out,
                           UNUSED struct error *err) {
    struct slice bytes = arg_string(in, 0, row);
    uint64_t halves[2];
    sip_hash128(bytes.data, bytes.size, halves);
    column_push_string(out, SLICE(halves, sizeof halves));
    return 0;
}

static int bind_bytes(struct binding *binding, struct error *err) {
    return type_is_nested(binding->types[0]) ? bind_refuse(binding, 0, "a string or a number", err)
                                             : 0;
}

FUNCTION(sipHash128, "x", .returns = "FixedString(16)", .bind = bind_bytes,
         .each_row = sip_hash128_row);

static int reinterpret_row(struct invocation *in, size_t row, struct column *out,
                           UNUSED struct error *err) {
    struct slice bytes = arg_string(in, 0, row);
    if (out->type->width)
        bytes.size = MIN(bytes.size, out->type->width);
    else
        while (in->arguments[0]->type->width && bytes.size && !bytes.data[bytes.size - 1])
            bytes.size--;
    column_push_string(out, bytes);
    return 0;
}

#define REINTERPRET(type)                                                                          \
    FUNCTION(reinterpretAs##type, "x", .returns = #type, .bind = bind_bytes,                       \
             .each_row = reinterpret_row)
REINTERPRET(UInt8);
REINTERPRET(UInt16);
REINTERPRET(UInt32);
REINTERPRET(UInt64);
REINTERPRET(Int8);
REINTERPRET(Int16);
REINTERPRET(Int32);
REINTERPRET(Int64);
REINTERPRET(Float32);
REINTERPRET(Float64);
REINTERPRET(Date);
REINTERPRET(DateTime);
REINTERPRET(UUID);
REINTERPRET(String);

// Between a UUID's halves and its 16 bytes as they are written.
static int swap_uuid_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    uint64_t halves[2];
    memcpy(halves, arg_string(in, 0, row).data, sizeof halves);
    if (in->variant) {
        struct uuid uuid = {.high = be64toh(halves[0]), .low = be64toh(halves[1])};
        column_push_string(out, slice_of(uuid_format(uuid).text));
    } else {
        column_push_string(
            out, SLICE(((uint64_t[]){htobe64(halves[0]), htobe64(halves[1])}), sizeof halves));
    }
    return 0;
}

static int bind_swap_uuid(struct binding *binding, struct error *err) {
    return bind_as(binding, 0, binding->variant ? type_fixed_string(16) : type_of(TYPE_UUID), err);
}

#define SWAP_UUID(id, type, to_text)                                                               \
    FUNCTION(id, "s", .returns = type, .flags = FUNCTION_MAY_FAIL, .variant = to_text,             \
             .bind = bind_swap_uuid, .each_row = swap_uuid_row)
SWAP_UUID(UUIDStringToNum, "FixedString(16)", false);
SWAP_UUID(UUIDNumToString, "String", true);
