// Hashes of values. They decide which shard a row goes to, so every bit matches ClickHouse's.
#include <endian.h>
#include <openssl/evp.h>
#include <xxhash.h>

#include "base/city_hash.h"
#include "compute/functions/encodings/hash_algorithms.h"
#include "compute/functions/kernel.h"

static uint64_t int_hash64(uint64_t value) { return murmur3_mix(value ^ 0x4cf2d2baae6da887); }

static uint64_t int_hash32(uint64_t value) {
    value ^= 0x75d9543de018bf45;
    value = ~value + (value << 18);
    value = (value ^ rotate_left(value, 33)) * 21;
    value = (value ^ rotate_left(value, 53)) * 65;
    return (uint32_t)(value ^ rotate_left(value, 42));
}

static bool hash_integers(const struct batch *batch) {
    BATCH_AS(uint64_t, uint64_t, uint64_t);
    bool is_wide = ((const struct type *)batch->state)->width == 8;
    for (size_t i = 0; i < count; i++) out[i] = is_wide ? int_hash64(a[i]) : int_hash32(a[i]);
    return true;
}

static int bind_integer_hash(struct binding *binding, struct error *err) {
    if (!type_holds_number(binding->types[0]) || type_is_float(binding->types[0]))
        return bind_refuse(binding, 0, "an integer", err);
    struct kernel kernel = unary_kernel(hash_integers, TYPE_UINT64, TYPE_UINT64);
    kernel.state = binding->result;
    bind_kernel(binding, kernel);
    return 0;
}

FUNCTION(intHash32, "x", .returns = "UInt32", .bind = bind_integer_hash);
FUNCTION(intHash64, "x", .returns = "UInt64", .bind = bind_integer_hash);

static const uint64_t NULL_HASH = 0xc58ad2da03d9a871; // inside an array or a tuple

static const uint64_t HASH_OF_NOTHING = 0xe28dbde7fe22e41c;

// How the hashes of several values become one.
enum combination { BY_CITY_PAIR, BY_FARM_PAIR, BY_HASHING_BOTH, BY_INTEGER_HASH };

struct algorithm {
    uint64_t (*bytes)(const void *data, size_t size);
    enum combination combination;
    bool is_narrow;     // 32 bits
    bool hashes_number; // a number goes through the integer hash, not as bytes
};

static uint64_t hash_integer(const struct algorithm *algorithm, uint64_t value) {
    return algorithm->is_narrow ? int_hash32(value) : int_hash64(value);
}

static inline void absorb(const struct algorithm *algorithm, bool is_first, uint64_t *hash,
                          uint64_t next) {
    if (is_first)
        *hash = next;
    else if (algorithm->combination == BY_CITY_PAIR)
        *hash = city_hash_pair(*hash, next);
    else if (algorithm->combination == BY_FARM_PAIR)
        *hash = farm_fingerprint_pair(*hash, next);
    else if (algorithm->combination == BY_HASHING_BOTH)
        *hash = algorithm->bytes((uint64_t[]){*hash, next}, 2 * sizeof next);
    else
        *hash = hash_integer(algorithm, *hash) ^ next;
}

static int hash_column(const struct algorithm *algorithm, const struct column *column,
                       bool is_first, uint64_t *hashes, struct error *err);

static int hash_arrays(const struct algorithm *algorithm, const struct column *arrays,
                       bool is_first, uint64_t *hashes, struct error *err) {
    AUTO_DATA uint64_t *elements = NULL;
    TRY(data_zeroed(&elements, (arrays->children[0]->rows + 1) * sizeof *elements, err));
    TRY(hash_column(algorithm, arrays->children[0], true, elements, err));
    const uint64_t *offsets = column_offsets(arrays);
    for (size_t row = 0; row < arrays->rows; row++) {
        absorb(algorithm, is_first, &hashes[row],
               hash_integer(algorithm, offsets[row + 1] - offsets[row]));
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++)
            absorb(algorithm, false, &hashes[row], elements[i]);
    }
    return 0;
}

static int hash_column(const struct algorithm *algorithm, const struct column *column,
                       bool is_first, uint64_t *hashes, struct error *err) {
    const struct type *type = column->type;
    AUTO(column) *flat = NULL;
    if (type->kind != TYPE_STRING) {
        TRY(column_flatten(column, &flat, err));
        if (type->kind == TYPE_ARRAY) return hash_arrays(algorithm, flat, is_first, hashes, err);
        for (size_t i = 0; i < type->child_count; i++)
            TRY(hash_column(algorithm, flat->children[i], is_first && i == 0, hashes, err));
        if (type->kind == TYPE_TUPLE) return 0;
    }
    bool as_number = algorithm->hashes_number && type_holds_number(type) &&
                     type->kind != TYPE_DATETIME64 && !type_is_decimal(type);
    uint64_t mask = as_number ? UINT64_MAX >> (64 - 8 * type->width) : 0;
    for (size_t row = 0; row < column->rows; row++) {
        size_t place = row;
        const struct column *source = flat ? flat : column_resolve(column, &place);
        struct slice bytes = column_bytes_at(source, place);
        if (type->nullable && column_nulls(source)[place]) {
            absorb(algorithm, is_first, &hashes[row],
                   algorithm->is_narrow ? (uint32_t)NULL_HASH : NULL_HASH);
            continue;
        }
        uint64_t word = 0;
        if (as_number) memcpy(&word, bytes.data, sizeof word);
        absorb(algorithm, is_first, &hashes[row],
               as_number ? int_hash64(word & mask) : algorithm->bytes(bytes.data, bytes.size));
    }
    return 0;
}

static int execute_hash(struct invocation *in, struct column **out, struct error *err) {
    const struct algorithm *algorithm = in->binding->call.function->data;
    AUTO(column) *wide = NULL;
    TRY(column_create(type_of(TYPE_UINT64), in->rows, &wide, err));
    uint64_t *hashes = column_data_mut(wide);
    for (size_t row = 0; row < in->rows; row++) hashes[row] = HASH_OF_NOTHING;
    for (size_t i = 0; i < in->count; i++)
        TRY(hash_column(algorithm, in->arguments[i], i == 0, hashes, err));
    if (!algorithm->is_narrow) {
        *out = MOVE(wide);
        return 0;
    }
    TRY(column_create(type_of(TYPE_UINT32), in->rows, out, err));
    numbers_convert(TYPE_UINT64, hashes, TYPE_UINT32, column_data_mut(*out), in->rows);
    return 0;
}

static uint64_t xx_hash32(const void *data, size_t size) { return XXH32(data, size, 0); }
static uint64_t xx_hash64(const void *data, size_t size) { return XXH64(data, size, 0); }

static uint64_t murmur_32(const void *data, size_t size) { return murmur2_32(data, size, 0); }
static uint64_t murmur_64(const void *data, size_t size) { return murmur2_64(data, size, 0); }
static uint64_t gcc_murmur(const void *data, size_t size) {
    return murmur2_64(data, size, 0xc70f6907);
}
static uint64_t kafka_murmur(const void *data, size_t size) {
    return murmur2_32(data, size, 0x9747b28c) & INT32_MAX;
}

static uint64_t half_md5(const void *data, size_t size) {
    uint64_t digest[2] = {0};
    ASSERT(EVP_Digest(data, size, (uint8_t *)digest, NULL, EVP_md5(), NULL));
    return be64toh(digest[0]);
}

#define HASH(id, bits, ...)                                                                        \
    FUNCTION(id, "|x*", .returns = "UInt" #bits,                                                   \
             .data = &(const struct algorithm){__VA_ARGS__, .is_narrow = (bits) == 32},            \
             .execute = execute_hash)
HASH(cityHash64, 64, city_hash64, BY_CITY_PAIR, .hashes_number = true);
HASH(farmFingerprint64, 64, farm_fingerprint64, BY_FARM_PAIR, .hashes_number = true);
HASH(sipHash64, 64, sip_hash64, BY_HASHING_BOTH);
HASH(halfMD5, 64, half_md5, BY_HASHING_BOTH);
HASH(xxHash32, 32, xx_hash32, BY_INTEGER_HASH);
HASH(xxHash64, 64, xx_hash64, BY_CITY_PAIR);
HASH(xxh3, 64, hash_bytes, BY_CITY_PAIR);
HASH(murmurHash3_32, 32, murmur3_32, BY_INTEGER_HASH);
HASH(murmurHash3_64, 64, murmur3_64, BY_INTEGER_HASH);
HASH(murmurHash2_32, 32, murmur_32, BY_INTEGER_HASH);
HASH(murmurHash2_64, 64, murmur_64, BY_INTEGER_HASH);
HASH(gccMurmurHash, 64, gcc_murmur, BY_INTEGER_HASH);
HASH(kafkaMurmurHash, 32, kafka_murmur, BY_INTEGER_HASH);

// The hashes of 128 bits always combine by hashing both.
struct wide_hash {
    void (*bytes)(const void *data, size_t size, uint64_t out[2]);
    uint64_t words[2];
    bool is_started;
};

static void absorb_wide(struct wide_hash *hash, const uint64_t next[2]) {
    if (hash->is_started)
        hash->bytes((uint64_t[]){hash->words[0], hash->words[1], next[0], next[1]},
                    2 * sizeof hash->words, hash->words);
    else
        memcpy(hash->words, next, sizeof hash->words);
    hash->is_started = true;
}

static void hash_wide(struct wide_hash *hash, const struct column *column, size_t row) {
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    if (type->kind == TYPE_TUPLE) {
        for (size_t i = 0; i < type->child_count; i++) hash_wide(hash, column->children[i], row);
    } else if (type->kind == TYPE_ARRAY) {
        const uint64_t *range = column_offsets(column) + row;
        absorb_wide(hash, (uint64_t[]){int_hash32(range[1] - range[0]), 0});
        for (size_t i = range[0]; i < range[1]; i++) {
            struct wide_hash element = {hash->bytes};
            hash_wide(&element, column->children[0], i);
            absorb_wide(hash, element.words);
        }
    } else {
        uint64_t words[2] = {NULL_HASH, 0x5715f196cbea7a40};
        struct slice bytes = column_bytes_at(column, row);
        if (!column_is_null(column, row)) hash->bytes(bytes.data, bytes.size, words);
        absorb_wide(hash, words);
    }
}

static int wide_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct wide_hash hash = {in->variant ? murmur3_128 : sip_hash128, {HASH_OF_NOTHING}};
    for (size_t i = 0; i < in->count; i++) hash_wide(&hash, in->arguments[i], row);
    column_push_string(out, SLICE(hash.words, sizeof hash.words));
    return 0;
}

FUNCTION(sipHash128, "|x*", .returns = "FixedString(16)", .each_row = wide_row);
FUNCTION(murmurHash3_128, "|x*", .returns = "FixedString(16)", .variant = true,
         .each_row = wide_row);

// Java's hashCode. The variant is the bits that stay.
static int java_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct slice bytes = arg_string(in, 0, row);
    uint64_t hash = 0;
    if (type_is_integer(in->arguments[0]->type)) {
        hash = column_get_uint(in->arguments[0], row);
        if (bytes.size == 8) hash ^= hash >> 32;
    } else {
        for (size_t i = 0; i < bytes.size; i++) hash = 31 * hash + (int8_t)bytes.data[i];
    }
    column_push_uint(out, hash & (uint32_t)in->variant);
    return 0;
}

static int bind_java(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (type_is_string(type) || (type_is_integer(type) && type_is_signed(type))) return 0;
    return bind_refuse(binding, 0, "a string or a signed integer", err);
}

FUNCTION(javaHash, "x", .returns = "Int32", .variant = -1, .bind = bind_java, .each_row = java_row);
FUNCTION(hiveHash, "s", .returns = "Int32", .variant = INT32_MAX, .each_row = java_row);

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
