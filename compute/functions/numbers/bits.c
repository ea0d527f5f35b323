// Rotating, testing, listing and interleaving the bits of integers.
#include "compute/functions/kernel.h"
#include "compute/types/number_text.h"

static int bind_integers(struct binding *binding, struct error *err) {
    for (size_t i = 0; i < binding->count; i++)
        if (!type_is_integer(binding->types[i])) return bind_refuse(binding, i, "an integer", err);
    return 0;
}

static uint64_t own_bits(const struct type *type) { return UINT64_MAX >> (64 - 8 * type->width); }

enum { ROTATE_LEFT, ROTATE_RIGHT, SWAP_BYTES };

static bool rearrange(const struct batch *batch) {
    BATCH_AS(uint64_t, uint64_t, uint64_t);
    const struct binding *binding = batch->state;
    uint64_t size = 8 * binding->result->width, mask = own_bits(binding->result);
    for (size_t i = 0; i < count; i++) {
        uint64_t left = !b ? 0 : (binding->variant == ROTATE_LEFT ? b[i] : -b[i]) & (size - 1);
        out[i] = b ? a[i] << left | (a[i] & mask) >> (-left & (size - 1))
                   : __builtin_bswap64(a[i]) >> (64 - size);
    }
    return true;
}

static int bind_rearrangement(struct binding *binding, struct error *err) {
    const struct type *first = binding->types[0], *last = binding->types[binding->count - 1];
    binding->result =
        type_integer(MAX(first->width, last->width), type_is_signed(first) || type_is_signed(last));
    struct kernel kernel = binary_kernel(rearrange, TYPE_UINT64, TYPE_UINT64);
    kernel.argument_count = binding->count;
    kernel.state = binding;
    bind_kernel(binding, kernel);
    return bind_integers(binding, err);
}

FUNCTION(bitRotateLeft, "nn", .variant = ROTATE_LEFT, .bind = bind_rearrangement);
FUNCTION(bitRotateRight, "nn", .variant = ROTATE_RIGHT, .bind = bind_rearrangement);
FUNCTION(byteSwap, "n", .variant = SWAP_BYTES, .traits = TRAIT_ANY_CASE,
         .bind = bind_rearrangement);
FORMULA(bitHammingDistance, "nn", "bitCount(bitXor(toUInt64(a), toUInt64(b)))");

static int test_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    uint64_t wanted = 0;
    for (size_t i = 1; i < in->count; i++) {
        uint64_t position = arg_int(in, i, row, 0);
        if (position >= 8 * in->arguments[0]->type->width)
            return FAIL(err, ERR_PARAMETER_OUT_OF_BOUND,
                        "The position of a bit is out of range in function %s", invoked_name(in));
        wanted |= UINT64_C(1) << position;
    }
    uint64_t found = column_get_uint(in->arguments[0], row) & wanted;
    column_push_uint(out, in->variant ? found == wanted : found != 0);
    return 0;
}

#define TEST(id, needs_all)                                                                        \
    FUNCTION(id, "ni*", .returns = "UInt8", .flags = FUNCTION_MAY_FAIL, .variant = needs_all,      \
             .bind = bind_integers, .each_row = test_row)
TEST(bitTestAll, true);
TEST(bitTestAny, false);

enum { POSITIONS, POWERS, POWERS_AS_TEXT };

static int list_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    const struct type *type = in->arguments[0]->type;
    for (uint64_t bits = column_get_uint(in->arguments[0], row) & own_bits(type); bits;
         bits &= bits - 1) {
        uint64_t power = bits & -bits;
        if (in->variant != POWERS_AS_TEXT) {
            column_push_uint(out->children[0],
                             in->variant == POWERS ? power : (uint64_t)__builtin_ctzl(bits));
            continue;
        }
        if (type_is_signed(type) && power > own_bits(type) / 2) buffer_put(&out->data, '-');
        print_uint(power, &out->data);
        if (bits != power) buffer_put(&out->data, ',');
    }
    (in->variant == POWERS_AS_TEXT ? column_end_row : column_push_nested)(out);
    return 0;
}

static int bind_powers(struct binding *binding, struct error *err) {
    binding->result = type_array(binding->types[0]);
    return bind_integers(binding, err);
}

FUNCTION(bitPositionsToArray, "n", .returns = "Array(UInt64)", .variant = POSITIONS,
         .bind = bind_integers, .each_row = list_row);
FUNCTION(bitmaskToArray, "n", .variant = POWERS, .bind = bind_powers, .each_row = list_row);
FUNCTION(bitmaskToList, "n", .returns = "String", .variant = POWERS_AS_TEXT, .bind = bind_integers,
         .each_row = list_row);

enum { MOST_DIMENSIONS = 8 };

static int interleave_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    uint64_t code = 0;
    for (size_t i = 0; i < in->count; i++) {
        uint64_t value = arg_int(in, i, row, 0);
        for (size_t bit = 0; bit < 64 / in->count; bit++)
            code |= (value >> bit & 1) << (bit * in->count + i);
    }
    column_push_uint(out, code);
    return 0;
}

static int separate_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    uint64_t code = arg_int(in, 1, row, 0), count = out->type->child_count;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        for (size_t bit = 0; bit < 64 / count; bit++)
            value |= (code >> (bit * count + i) & 1) << bit;
        column_push_uint(out->children[i], value);
    }
    column_push_nested(out);
    return 0;
}

static int bind_separate(struct binding *binding, struct error *err) {
    uint64_t count = column_get_uint(binding->constants[0], 0);
    if (count - 1 >= MOST_DIMENSIONS)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A Morton code has 1 to %d dimensions",
                    MOST_DIMENSIONS);
    const struct type *types[MOST_DIMENSIONS];
    for (size_t i = 0; i < count; i++) types[i] = type_of(TYPE_UINT64);
    binding->result = type_tuple(types, count);
    return 0;
}

FUNCTION(mortonEncode, "i|iiiiiii", .returns = "UInt64", .each_row = interleave_row);
FUNCTION(mortonDecode, "Ii", .bind = bind_separate, .each_row = separate_row);
