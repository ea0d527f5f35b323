// Functions of the server and the query, and those that serve testing and inspection.
#include "base/clock.h"
#include "base/random.h"
#include "base/uuid.h"
#include "base/version.h"
#include "compute/column/convert.h"
#include "compute/functions/definition.h"

enum fact { VERSION, HOST_NAME, USER, DATABASE, QUERY_ID, TIME_ZONE, ZONE_OF };

static const char *text_fact(const struct binding *binding) {
    const struct function_context *context = binding->call.context;
    switch ((enum fact)binding->variant) {
    case VERSION: return CLICKHOUSE_VERSION;
    case HOST_NAME: return context->host_name;
    case USER: return context->user;
    case DATABASE: return context->database;
    case QUERY_ID: return context->query_id;
    case TIME_ZONE: return time_zone_server()->name;
    case ZONE_OF: return time_zone_or_server(binding->types[0]->zone)->name;
    }
    UNREACHABLE();
}

static int bind_text_fact(struct binding *binding, UNUSED struct error *err) {
    const char *text = text_fact(binding);
    column_push_string(bind_value(binding, type_of(TYPE_STRING)), slice_of(text ? text : ""));
    return 0;
}

enum { REVISION, UPTIME, SHARD_NUMBER, SHARD_COUNT };

static int bind_number_fact(struct binding *binding, UNUSED struct error *err) {
    const struct function_context *context = binding->call.context;
    const uint64_t facts[] = {CLICKHOUSE_REVISION, context->uptime_s, context->shard_number,
                              context->shard_count};
    column_push_uint(bind_value(binding, type_of(TYPE_UINT32)), facts[binding->variant]);
    return 0;
}

enum { PER_QUERY = FUNCTION_PER_QUERY, PER_SERVER = FUNCTION_PER_QUERY | FUNCTION_PER_SERVER };

#define FACT(id, aliases_, signature_, flags_, bind_, variant_)                                    \
    FUNCTION(id, signature_, .aliases = aliases_, .flags = flags_,                                 \
             .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = variant_,  \
             .bind = bind_)
FACT(version, NULL, "", PER_SERVER, bind_text_fact, VERSION);
FACT(hostName, "FQDN,fullHostName", "", PER_SERVER, bind_text_fact, HOST_NAME);
FACT(currentUser, "user,current_user", "", PER_QUERY, bind_text_fact, USER);
FACT(currentDatabase, "DATABASE,SCHEMA,current_database", "", PER_QUERY, bind_text_fact, DATABASE);
FACT(queryID, "query_id,currentQueryID", "", PER_SERVER, bind_text_fact, QUERY_ID);
FACT(timezone, "serverTimezone", "", PER_SERVER, bind_text_fact, TIME_ZONE);
FACT(timezoneOf, NULL, "t", 0, bind_text_fact, ZONE_OF);
FACT(revision, NULL, "", PER_SERVER, bind_number_fact, REVISION);
FACT(uptime, NULL, "", PER_SERVER, bind_number_fact, UPTIME);
FACT(shardNum, NULL, "", PER_SERVER, bind_number_fact, SHARD_NUMBER);
FACT(shardCount, NULL, "", PER_SERVER, bind_number_fact, SHARD_COUNT);

static int bind_type_name(struct binding *binding, UNUSED struct error *err) {
    struct column *name = bind_value(binding, type_of(TYPE_STRING));
    type_print_pretty(binding->call.arguments[0].type, 0, &name->data);
    column_end_row(name);
    return 0;
}

FACT(toTypeName, NULL, "x", 0, bind_type_name, 0);

static int bind_now(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 0, &zone, err));
    column_push_uint(bind_value(binding, type_datetime(zone)),
                     binding->call.context->now_us / 1000000);
    return 0;
}

static int bind_now64(struct binding *binding, struct error *err) {
    uint64_t scale = binding->count ? column_get_uint(binding->constants[0], 0) : 3;
    if (scale > TYPE_MAX_SCALE) return bind_refuse(binding, 0, "0 to 9 digits", err);
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 1, &zone, err));
    column_push_uint(bind_value(binding, type_datetime64(scale, zone)),
                     binding->call.context->now_us * 1000 / power_of_ten(9 - scale));
    return 0;
}

static int bind_today(struct binding *binding, UNUSED struct error *err) {
    int64_t now = (int64_t)(binding->call.context->now_us / 1000000);
    column_push_int(bind_value(binding, type_of(TYPE_DATE)),
                    time_zone_to_local(time_zone_server(), now) / SECONDS_PER_DAY +
                        binding->variant);
    return 0;
}

FACT(now, "current_timestamp", "|S", PER_QUERY, bind_now, 0);
FACT(now64, NULL, "|IS", PER_QUERY, bind_now64, 0);
FACT(today, "curdate,current_date", "", PER_QUERY, bind_today, 0);
FACT(yesterday, NULL, "", PER_QUERY, bind_today, -1);

static int bind_ignore(struct binding *binding, UNUSED struct error *err) {
    column_push_uint(bind_value(binding, type_of(TYPE_UINT8)), 0);
    return 0;
}

static int bind_is_constant(struct binding *binding, UNUSED struct error *err) {
    column_push_uint(bind_value(binding, type_of(TYPE_UINT8)), binding->constants[0] != NULL);
    return 0;
}

static int bind_default_value(struct binding *binding, UNUSED struct error *err) {
    column_push_default(bind_value(binding, binding->call.arguments[0].type));
    return 0;
}

FACT(ignore, NULL, "|x*", 0, bind_ignore, 0);
FACT(isConstant, NULL, "x", 0, bind_is_constant, 0);
FACT(defaultValueOfArgumentType, NULL, "x", 0, bind_default_value, 0);

static int execute_materialize(struct invocation *in, struct column **out, struct error *err) {
    return column_flatten(in->arguments[0], out, err);
}

FUNCTION(materialize, "x", .flags = FUNCTION_VOLATILE, .traits = TRAIT_SEES_NULLS,
         .bind = bind_like_first, .execute = execute_materialize);
FUNCTION(identity, "x", .traits = TRAIT_SEES_NULLS, .bind = bind_like_first,
         .execute = execute_identity);

static int execute_is_null(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *results = column_data_mut(*out), negated = in->variant;
    const struct column *column = in->arguments[0];
    if (column->shape == COLUMN_FLAT && column->type->nullable)
        for (size_t i = 0, rows = in->rows; i < rows; i++)
            results[i] = column_nulls(column)[i] ^ negated;
    else
        for (size_t i = 0; i < in->rows; i++) results[i] = column_is_null(column, i) ^ negated;
    return 0;
}

#define NULL_TEST(id, negated)                                                                     \
    FUNCTION(id, "x", .returns = "UInt8",                                                          \
             .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = negated,   \
             .execute = execute_is_null)
NULL_TEST(isNull, false);
NULL_TEST(isNotNull, true);

enum { LONGEST_SLEEP_S = 3 };

static int execute_sleep(struct invocation *in, struct column **out, struct error *err) {
    double seconds = column_get_float(in->arguments[0], 0) * (double)(in->variant ? in->rows : 1);
    if (!(seconds >= 0))
        return FAIL(err, ERR_BAD_ARGUMENTS, "Function %s cannot sleep for %g seconds",
                    invoked_name(in), seconds);
    if (seconds > LONGEST_SLEEP_S)
        return FAIL_HINT(err, ERR_TOO_SLOW, "Lower max_block_size to sleep longer in all.",
                         "Function %s would sleep for %g seconds in one block; the limit is %d",
                         invoked_name(in), seconds, LONGEST_SLEEP_S);
    sleep_ms((uint64_t)(seconds * 1000));
    *out = column_defaults(in->binding->result, in->rows);
    return 0;
}

#define SLEEP(id, each_row)                                                                        \
    FUNCTION(id, "F", .returns = "UInt8", .flags = FUNCTION_VOLATILE | FUNCTION_COSTLY,            \
             .variant = each_row, .execute = execute_sleep)
SLEEP(sleep, false);
SLEEP(sleepEachRow, true);

static int execute_throw_if(struct invocation *in, struct column **out, struct error *err) {
    struct slice message = in->count > 1
                               ? arg_string(in, 1, 0)
                               : slice_of("Value passed to 'throwIf' function is non-zero");
    for (size_t row = 0; row < in->rows; row++)
        if (column_get_float(in->arguments[0], row) != 0)
            return FAIL(err, ERR_FUNCTION_THROW_IF_VALUE_IS_NON_ZERO, "%.*s", SLICE_ARGS(message));
    *out = column_defaults(in->binding->result, in->rows);
    return 0;
}

FUNCTION(throwIf, "n|S", .returns = "UInt8", .flags = FUNCTION_MAY_FAIL | FUNCTION_VOLATILE,
         .execute = execute_throw_if);

static int execute_random(struct invocation *in, struct column **out, struct error *err) {
    const struct type *type = in->binding->result;
    TRY(column_create(type, in->rows, out, err));
    struct random random = {random_u64()};
    void *data = column_data_mut(*out);
    for (size_t i = 0; i * 8 < in->rows * type->width; i++)
        ((uint64_t *)data)[i] = random_next(&random);
    for (size_t i = 0; type->kind == TYPE_FLOAT64 && i < in->rows; i++)
        ((double *)data)[i] = (double)(((uint64_t *)data)[i] >> 11) * 0x1p-53;
    if (type->kind != TYPE_UUID) return 0;
    // Identifiers need more than the 64 bits of a seed.
    random_bytes(data, in->rows * type->width);
    for (struct uuid *uuid = data; uuid < (struct uuid *)data + in->rows; uuid++) {
        uuid->high = (uuid->high & ~UINT64_C(0xf000)) | 0x4000;
        uuid->low = uuid->low >> 2 | UINT64_C(1) << 63;
    }
    return 0;
}

#define RANDOM(id, aliases_, type)                                                                 \
    FUNCTION(id, "|x", .aliases = aliases_, .returns = type,                                       \
             .flags = FUNCTION_VOLATILE | FUNCTION_RANDOM,                                         \
             .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,                       \
             .execute = execute_random)
RANDOM(rand, "rand32", "UInt32");
RANDOM(rand64, NULL, "UInt64");
RANDOM(randCanonical, NULL, "Float64");
RANDOM(generateUUIDv4, NULL, "UUID");
