// UUIDs and Snowflake IDs: making them, and reading the times in them.
#include <endian.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/uuid.h"
#include "compute/functions/definition.h"

enum {
    RANDOM = FUNCTION_VOLATILE | FUNCTION_RANDOM,
    IGNORES_ARGUMENT = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE
};

// Takes `count` rising numbers, each a time in milliseconds above a 12-bit counter. A counter that
// runs out borrows from the future.
static uint64_t take_stamps(atomic_uint_fast64_t *next, size_t count) {
    uint64_t now = wall_clock_us() / 1000 << 12, seen = *next;
    while (!atomic_compare_exchange_weak(next, &seen, MAX(seen, now) + count)) {
    }
    return MAX(seen, now);
}

enum { VERSION_4, VERSION_7, GIVEN_TIME };

static int execute_uuid(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    struct uuid *uuids = column_data_mut(*out);
    random_bytes(uuids, in->rows * sizeof *uuids);
    // Each millisecond's counter goes on for 12 bits in the low half, so none runs out.
    static atomic_uint_fast64_t next;
    uint64_t first = in->variant == VERSION_7 ? take_stamps(&next, (in->rows >> 12) + 1) : 0;
    for (size_t row = 0; row < in->rows; row++) {
        struct uuid *uuid = &uuids[row];
        uint64_t stamp = first + (row >> 12);
        if (in->variant == VERSION_7)
            *uuid = (struct uuid){stamp >> 12 << 16 | (stamp & 0xfff), row << 52 | uuid->low >> 12};
        else if (in->variant == GIVEN_TIME)
            uuid->high = arg_int(in, 0, row, 0) << 16 | (uuid->high & 0xfff);
        uuid->high =
            (uuid->high & ~UINT64_C(0xf000)) | (in->variant == VERSION_4 ? 0x4000 : 0x7000);
        uuid->low = uuid->low >> 2 | UINT64_C(1) << 63;
    }
    return 0;
}

static int bind_milliseconds(struct binding *binding, struct error *err) {
    return bind_as(binding, 0, type_datetime64(3, binding->types[0]->zone), err);
}

FUNCTION(generateUUIDv4, "|x", .returns = "UUID", .flags = RANDOM, .traits = IGNORES_ARGUMENT,
         .variant = VERSION_4, .execute = execute_uuid);
FUNCTION(generateUUIDv7, "|x", .returns = "UUID", .flags = RANDOM, .traits = IGNORES_ARGUMENT,
         .variant = VERSION_7, .execute = execute_uuid);
FUNCTION(dateTimeToUUIDv7, "t", .returns = "UUID", .flags = RANDOM, .variant = GIVEN_TIME,
         .bind = bind_milliseconds, .execute = execute_uuid);

static int uuid_time_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    uint64_t high = ((const struct uuid *)arg_string(in, 0, row).data)->high;
    column_push_uint(out, (high & 0xf000) == 0x7000 ? high >> 16 : 0);
    return 0;
}

static int bind_uuid_time(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 1, &zone, err));
    binding->result = type_datetime64(3, zone);
    return binding->types[0]->kind == TYPE_UUID ? 0 : bind_refuse(binding, 0, "a UUID", err);
}

FUNCTION(UUIDv7ToDateTime, "x|S", .bind = bind_uuid_time, .each_row = uuid_time_row);

// Between a UUID's halves and its 16 bytes as they are written. Microsoft's variant, 2, has the
// first three fields little-endian.
static int swap_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    int64_t variant = arg_int(in, 1, row, 1);
    if (variant != 1 && variant != 2)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "The variant of a UUID is 1 or 2");
    struct uuid uuid;
    memcpy(&uuid, arg_string(in, 0, row).data, sizeof uuid);
    uint64_t high = uuid.high;
    uuid.high = variant == 1  ? be64toh(high)
                : in->variant ? high << 32 | (high >> 16 & 0xffff0000) | high >> 48
                              : high >> 32 | (high & 0xffff0000) << 16 | high << 48;
    uuid.low = be64toh(uuid.low);
    column_push_string(out,
                       in->variant ? slice_of(uuid_format(uuid).text) : SLICE(&uuid, sizeof uuid));
    return 0;
}

static int bind_swap(struct binding *binding, struct error *err) {
    return bind_as(binding, 0, binding->variant ? type_fixed_string(16) : type_of(TYPE_UUID), err);
}

#define SWAP_UUID(id, signature, type, to_text)                                                    \
    FUNCTION(id, signature, .returns = type, .flags = FUNCTION_MAY_FAIL, .variant = to_text,       \
             .bind = bind_swap, .each_row = swap_row)
SWAP_UUID(UUIDToNum, "x|I", "FixedString(16)", false);
SWAP_UUID(UUIDStringToNum, "s|I", "FixedString(16)", false);
SWAP_UUID(UUIDNumToString, "s|I", "String", true);

// 41 bits of milliseconds, 10 of the machine, and 12 of a counter.
static int execute_snowflake(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    const char *host = in->binding->call.context->host_name;
    static atomic_uint_fast64_t next;
    uint64_t *ids = column_data_mut(*out), stamp = take_stamps(&next, in->rows);
    uint64_t machine =
        arg_int(in, 1, 0, host ? (int64_t)hash_bytes(host, strlen(host)) : 0) & 0x3ff;
    for (size_t row = 0; row < in->rows; row++, stamp++)
        ids[row] = stamp >> 12 << 22 | machine << 12 | (stamp & 0xfff);
    return 0;
}

FUNCTION(generateSnowflakeID, "|xI", .returns = "UInt64", .flags = RANDOM,
         .traits = IGNORES_ARGUMENT, .execute = execute_snowflake);

#define ELAPSED "bitShiftRight(toUInt64(a), 22)"
FORMULA(snowflakeIDToDateTime64, "n|IS",
        "fromUnixTimestamp64Milli(" ELAPSED "); fromUnixTimestamp64Milli(" ELAPSED
        " + b); fromUnixTimestamp64Milli(" ELAPSED " + b, c)");
FORMULA(snowflakeIDToDateTime, "n|IS",
        "toDateTime(snowflakeIDToDateTime64(a)); toDateTime(snowflakeIDToDateTime64(a, b)); "
        "toDateTime(snowflakeIDToDateTime64(a, b, c))");
FORMULA(dateTime64ToSnowflakeID, "t|I",
        "dateTime64ToSnowflakeID(a, 0); bitShiftLeft(toUInt64(toUnixTimestamp64Milli(a) - b), 22)",
        .aliases = "dateTimeToSnowflakeID");
