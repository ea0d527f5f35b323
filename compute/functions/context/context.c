// Functions of the server, the query and the clock.
#include "base/clock.h"
#include "base/version.h"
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
FACT(hostName, "FQDN,fullHostName,hostname", "", PER_SERVER, bind_text_fact, HOST_NAME);
FACT(currentUser, "user,current_user,session_user", "", PER_QUERY, bind_text_fact, USER);
FACT(currentDatabase, "DATABASE,SCHEMA,current_database", "", PER_QUERY, bind_text_fact, DATABASE);
FACT(queryID, "query_id,currentQueryID,current_query_id", "", PER_SERVER, bind_text_fact, QUERY_ID);
FACT(timezone, "timeZone,serverTimezone,serverTimeZone", "", PER_SERVER, bind_text_fact, TIME_ZONE);
FACT(timezoneOf, "timeZoneOf", "t", 0, bind_text_fact, ZONE_OF);
FACT(revision, NULL, "", PER_SERVER, bind_number_fact, REVISION);
FACT(uptime, NULL, "", PER_SERVER, bind_number_fact, UPTIME);
FACT(shardNum, NULL, "", PER_SERVER, bind_number_fact, SHARD_NUMBER);
FACT(shardCount, NULL, "", PER_SERVER, bind_number_fact, SHARD_COUNT);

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

FACT(now, "current_timestamp,localtimestamp", "|S", PER_QUERY, bind_now, 0);
FACT(now64, NULL, "|IS", PER_QUERY, bind_now64, 0);
FACT(today, "curdate,current_date", "", PER_QUERY, bind_today, 0);
FACT(yesterday, NULL, "", PER_QUERY, bind_today, -1);

FORMULA(UTCTimestamp, "", "now('UTC')", .aliases = "UTC_timestamp", .flags = PER_QUERY);

static int execute_clock(struct invocation *in, struct column **out, UNUSED struct error *err) {
    AUTO(column) *now = column_empty(in->binding->result);
    column_push_uint(now, wall_clock_us() * 1000 / power_of_ten(9 - now->type->scale));
    *out = column_constant(now, 0, in->rows);
    return 0;
}

static int bind_clock(struct binding *binding, struct error *err) {
    TRY((binding->variant ? bind_now64 : bind_now)(binding, err));
    binding->value = NULL;
    return 0;
}

#define CLOCK(id, signature, is_64)                                                                \
    FUNCTION(id, signature, .flags = FUNCTION_VOLATILE | FUNCTION_RANDOM, .variant = is_64,        \
             .bind = bind_clock, .execute = execute_clock)
CLOCK(nowInBlock, "|S", false);
CLOCK(nowInBlock64, "|IS", true);
