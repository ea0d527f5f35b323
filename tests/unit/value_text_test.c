#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/city_hash.h"
#include "base/random.h"
#include "compute/types/time_zone.h"
#include "tests/unit/values.h"

// The digits from the first to the last that is not zero.
static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0') zeros += count > 0;
        if (*text < '1' || *text > '9') continue;
        count += zeros + 1;
        zeros = 0;
    }
    return count;
}

static double read_back(const char *text, bool single) {
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

static void check_float(double value, bool single) {
    if (!isfinite(value) || value == 0) return;
    AUTO(buffer) text = {0};
    AUTO(column) *parsed = column_empty(type_of(single ? TYPE_FLOAT32 : TYPE_FLOAT64));
    column_push_float(parsed, value);
    value_print_text(parsed, 0, &text);
    int digits = significant_digits(buffer_text(&text));
    char shorter[40];
    snprintf(shorter, sizeof shorter, "%.*e", MAX(digits - 2, 0), value);
    if (value_parser(parsed->type)(parsed, buffer_slice(&text), PARSE_STRICT) != PARSE_OK ||
        column_get_float(parsed, 1) != value || read_back(text.data, single) != value ||
        (digits > 1 && read_back(shorter, single) == value))
        cr_assert_fail("%a was printed as %s", value, text.data);
}

Test(value_text, a_float_prints_with_the_fewest_digits_that_read_back) {
    struct random random = {1};
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_float(ldexp(1, exponent), false);
        check_float((float)ldexp(1, exponent), true);
    }
    for (int i = 0; i < 30000; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } number = {random_next(&random)};
        double price = (double)random_below(&random, 100000000) / 1000;
        check_float(number.wide, false);
        check_float(number.narrow, true);
        check_float(price, false);
        check_float((float)price, true);
    }
}

Test(value_text, stored_input_must_fit_where_a_cast_wraps) {
    static const char *const cases[][3] = {{"UInt8", "256", "[0]"},
                                           {"Int8", "-129", "[127]"},
                                           {"UInt64", "18446744073709551617", "[1]"},
                                           {"Float32", "1e39", "[inf]"},
                                           {"Date", "2023-02-29", "['2023-03-01']"},
                                           {"Array(UInt8)", "[1,300]", "[[1,44]]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        AUTO(column) *column = column_empty(type_named(cases[i][0]));
        cr_assert_neq(value_parse_text(column, slice_of(cases[i][1]), PARSE_STRICT, &err), 0);
        cr_assert(strstr(err.message, "out of range"), "%s", err.message);
        SUCCEEDS(value_parse_text(column, slice_of(cases[i][1]), PARSE_CAST, &err));
        assert_values(column, cases[i][2]);
    }
}

Test(value_text, time_zones_agree_with_the_c_library) {
    static const char *const names[] = {"Europe/Berlin",  "Europe/Dublin",       "America/Nuuk",
                                        "Asia/Jerusalem", "Australia/Lord_Howe", "Asia/Kathmandu"};
    struct random random = {2};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct error err;
        const struct time_zone *zone = NULL;
        SUCCEEDS(time_zone_find(slice_of(names[i]), &zone, &err));
        setenv("TZ", names[i], true); // NOLINT(concurrency-mt-unsafe): each test is a process
        tzset();
        for (int n = 0; n < 5000; n++) {
            time_t utc =
                CALENDAR_FIRST_SECOND +
                (time_t)random_below(&random, CALENDAR_LAST_SECOND - CALENDAR_FIRST_SECOND);
            struct tm theirs;
            localtime_r(&utc, &theirs);
            int64_t local = time_zone_to_local(zone, utc);
            struct civil_date date = civil_from_days(floor_divide(local, SECONDS_PER_DAY));
            if (local - utc != theirs.tm_gmtoff || date.day != theirs.tm_mday ||
                time_zone_to_local(zone, time_zone_to_utc(zone, local)) != local)
                cr_assert_fail("%s differs at %ld", names[i], utc);
        }
    }
}

Test(value_text, the_name_of_a_zone_cannot_leave_the_database) {
    struct error err;
    const struct time_zone *zone = NULL;
    cr_assert_eq(time_zone_find(slice_of("../zoneinfo/UTC"), &zone, &err), ERR_BAD_ARGUMENTS);
    cr_assert_eq(time_zone_find(slice_of("Europe"), &zone, &err), ERR_BAD_ARGUMENTS);
}

Test(value_text, a_type_is_the_same_however_it_is_spelled) {
    cr_assert_eq(type_named("Array( Nullable(bigint) )"),
                 type_array(type_nullable(type_of(TYPE_INT64))));
    const struct type *type =
        type_named("Tuple(`a b` Enum('it''s' = 300, 'x' = -1), c INT UNSIGNED)");
    cr_assert_str_eq(type->name, "Tuple(`a b` Enum16('x' = -1, 'it\\'s' = 300), c UInt32)");
    cr_assert_eq(type_named(type->name), type);
}

Test(value_text, a_type_nested_too_deep_is_refused) {
    AUTO(buffer) name = {0};
    for (int i = 0; i < 100000; i++) buffer_puts(&name, "Array(");
    struct error err;
    const struct type *type = NULL;
    cr_assert_eq(type_parse(buffer_slice(&name), &type, &err), ERR_TOO_DEEP_RECURSION);
}

Test(value_text, city_hash_gives_the_checksums_of_clickhouse_frames) {
    static const struct {
        uint32_t size;
        const char *checksum;
    } frames[] = {{31, "84c2cdf0021996854663e85af8a6c70b"},
                  {135, "a31f98438f1030fb6cafbb490495405b"},
                  {1000, "49a34847d97f45a6a9f04e82136d09e4"}};
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        AUTO(buffer) frame = {0}, text = {0};
        buffer_put(&frame, 2);
        buffer_put_u32(&frame, frames[i].size + 9);
        buffer_put_u32(&frame, frames[i].size);
        for (uint32_t n = 0; n < frames[i].size; n++) buffer_put(&frame, (char)n);
        struct hash128 hash = city_hash128(frame.data, frame.size);
        buffer_put_hex(&text, SLICE(&hash, sizeof hash));
        cr_assert_str_eq(buffer_text(&text), frames[i].checksum);
    }
}
