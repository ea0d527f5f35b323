#include "compute/formats/guess.h"

#include "compute/types/escape.h"
#include "compute/types/number_text.h"
#include "compute/types/time_text.h"

enum {
    INTEGERS = GUESS_INTEGER | GUESS_NEGATIVE | GUESS_WIDE | GUESS_UNSIGNED,
    TIMES = GUESS_DATE | GUESS_TIME | GUESS_FRACTION | GUESS_DISTANT,
    MAX_DEPTH = 20,
    MAX_NESTED_MEMBERS = 1000, // an object with more uses its keys as data
};

struct guess *guess_member_at(struct guesser *guesser, struct guess *parent, size_t index) {
    while (parent->members.count <= index)
        ARENA_PUSH(guesser->arena, &parent->members, ARENA_NEW(guesser->arena, guess));
    return parent->members.items[index];
}

static void release_map(void *map) { map_cleanup(map); }

struct guess *guess_member_named(struct guesser *guesser, struct guess *parent, struct slice name) {
    if (!parent->by_name)
        arena_defer(guesser->arena, release_map, parent->by_name = ARENA_NEW(guesser->arena, map));
    struct guess *member = map_get(parent->by_name, name);
    if (member) return member;
    member = guess_member_at(guesser, parent, parent->members.count);
    member->name = arena_text(guesser->arena, name);
    map_put(parent->by_name, name, member);
    return member;
}

void guess_tuple(struct guess *guess, size_t width) {
    if (guess->kinds & GUESS_TUPLE && guess->width != width) guess->kinds |= GUESS_STRING;
    guess->kinds |= GUESS_TUPLE;
    guess->width = width;
}

// Only with the year first, which means the same everywhere.
static unsigned kind_of_time(const struct format_settings *settings, struct slice text) {
    struct parsed_time time;
    if (text.size < 10 || !is_one_of(text.data[4], "-/") || text.data[7] != text.data[4] ||
        !is_digit(text.data[0]) || (text.size > 13 && text.data[13] != ':') ||
        !parse_time(text, &time) || !time.exists || time.seconds < CALENDAR_FIRST_SECOND ||
        time.seconds > INT64_MAX / 1000000000)
        return GUESS_STRING;
    bool is_date = text.size == 10;
    if (!(is_date ? settings->input_format_try_infer_dates
                  : settings->input_format_try_infer_datetimes))
        return GUESS_STRING;
    // The column's zone is yet to be applied.
    int64_t margin =
        time.is_utc || is_date || !time_zone_to_local(time_zone_server(), 0) ? 0 : SECONDS_PER_DAY;
    return (is_date ? GUESS_DATE : GUESS_TIME) |
           (memchr(text.data, '.', text.size) ? GUESS_FRACTION : 0) |
           (time.seconds < margin || time.seconds > UINT32_MAX - SECONDS_PER_DAY ? GUESS_DISTANT
                                                                                 : 0);
}

void guess_quoted(const struct guesser *guesser, struct guess *guess, struct slice text) {
    if (!(guess->kinds & GUESS_STRING)) guess->kinds |= kind_of_time(guesser->settings, text);
}

// 0 unless it is a number that prints back as it stands: 007, +49301234 and 1e5 are often codes.
static unsigned kind_of_number(const struct format_settings *settings, struct slice text) {
    bool is_negative = text.size > 1 && text.data[0] == '-';
    struct slice digits = SLICE(text.data + is_negative, text.size - is_negative);
    uint64_t value = 0;
    if (!digits.size || (digits.size > 1 && digits.data[0] == '0' && is_digit(digits.data[1])))
        return 0;
    enum parse_result as_integer = parse_digits(digits, &value);
    if (as_integer == PARSE_OK && !settings->input_format_try_infer_integers) return GUESS_FLOAT;
    if (as_integer == PARSE_OK && (!is_negative || value <= (uint64_t)INT64_MAX + 1))
        return GUESS_INTEGER |
               (is_negative         ? GUESS_NEGATIVE
                : value > INT64_MAX ? GUESS_UNSIGNED
                                    : 0) |
               (value > (uint64_t)1 << 53 ? GUESS_WIDE : 0);
    bool looks_real = memchr(digits.data, '.', digits.size) ||
                      memchr(digits.data, '-', digits.size) ||
                      memchr(digits.data + 1, '+', digits.size - 1) || slice_is(digits, "inf") ||
                      slice_is_nocase(digits, "nan");
    return looks_real && parse_float64(text, &(double){0}) == PARSE_OK ? GUESS_FLOAT : 0;
}

void guess_bare(const struct guesser *guesser, struct guess *guess, struct slice text) {
    if (guess->kinds & GUESS_STRING) return;
    unsigned kind = kind_of_number(guesser->settings, text);
    if (slice_is_nocase(text, "true") || slice_is_nocase(text, "false")) kind = GUESS_BOOL;
    guess->kinds |= kind ? kind : kind_of_time(guesser->settings, text);
}

static bool guess_elements(struct guesser *guesser, struct guess *guess, struct cursor *in,
                           char closing, unsigned depth) {
    size_t count = 0;
    for (; !scan_symbol(in, closing); count++) {
        if (count && !scan_symbol(in, ',')) return false;
        if (!guess_literal(guesser, guess_member_at(guesser, guess, closing == ')' ? count : 0), in,
                           depth))
            return false;
        if (closing == '}' &&
            !(scan_symbol(in, ':') &&
              guess_literal(guesser, guess_member_at(guesser, guess, 1), in, depth)))
            return false;
    }
    if (closing == ')') return guess_tuple(guess, count), count > 0;
    guess->kinds |= closing == ']' ? GUESS_ARRAY : GUESS_MAP;
    return true;
}

bool guess_literal(struct guesser *guesser, struct guess *guess, struct cursor *in,
                   unsigned depth) {
    scan_spaces(in);
    if (!cursor_left(in) || depth > MAX_DEPTH) return false;
    if (scan_char(in, '[')) return guess_elements(guesser, guess, in, ']', depth + 1);
    if (scan_char(in, '(')) return guess_elements(guesser, guess, in, ')', depth + 1);
    if (scan_char(in, '{')) return guess_elements(guesser, guess, in, '}', depth + 1);
    AUTO(buffer) scratch = {0};
    struct slice text = SLICE(in->at, 0);
    if (*in->at == '\'')
        return scan_quoted(in, &scratch, &text) && (guess_quoted(guesser, guess, text), true);
    for (; cursor_left(in) && (is_word_character(*in->at) || is_one_of(*in->at, "+-.")); in->at++)
        text.size++;
    struct guess word = {slice_is_nocase(text, "NULL") ? GUESS_NULL : 0};
    if (!word.kinds) guess_bare(guesser, &word, text);
    guess->kinds |= word.kinds;
    return !(word.kinds & (GUESS_STRING | TIMES));
}

static const struct type *scalar_type(unsigned kinds) {
    if (kinds == GUESS_BOOL) return type_of(TYPE_BOOL);
    if (kinds && !(kinds & ~INTEGERS) && !(kinds & GUESS_UNSIGNED && kinds & GUESS_NEGATIVE))
        return type_of(kinds & GUESS_UNSIGNED ? TYPE_UINT64 : TYPE_INT64);
    if (kinds && !(kinds & ~(GUESS_INTEGER | GUESS_NEGATIVE | GUESS_FLOAT)))
        return type_of(TYPE_FLOAT64);
    if (!kinds || kinds & ~TIMES) return type_of(TYPE_STRING);
    if (!(kinds & GUESS_TIME)) return type_of(kinds & GUESS_DISTANT ? TYPE_DATE32 : TYPE_DATE);
    return kinds & (GUESS_FRACTION | GUESS_DISTANT) ? type_datetime64(9, NULL)
                                                    : type_of(TYPE_DATETIME);
}

static const struct type *tuple_type(const struct guesser *guesser, const struct guess *guess) {
    size_t count = guess->members.count;
    const struct type **types = ARENA_ARRAY(guesser->arena, const struct type *, count);
    const char **names = ARENA_ARRAY(guesser->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        struct guess member = *guess->members.items[i];
        if (guess->by_name && member.times < guess->times) member.kinds |= GUESS_NULL;
        types[i] = guess_type(guesser, &member);
        names[i] = member.name;
        if (guess->by_name && !*member.name) return NULL;
    }
    return guess->by_name ? type_named_tuple(types, names, count) : type_tuple(types, count);
}

const struct type *guess_type(const struct guesser *guesser, const struct guess *guess) {
    static const struct guess unseen;
    unsigned kinds = guess->kinds & ~GUESS_NULL;
    size_t count = guess->members.count;
    const struct type *type = guess->type;
    if (kinds == GUESS_ARRAY)
        type = type_array(guess_type(guesser, count ? guess->members.items[0] : &unseen));
    if (kinds == GUESS_MAP && count == 2 && !(guess->members.items[0]->kinds & GUESS_NULL))
        type = type_map(scalar_type(guess->members.items[0]->kinds),
                        guess_type(guesser, guess->members.items[1]));
    if ((kinds == GUESS_TUPLE || kinds == GUESS_OBJECT) && count && count <= MAX_NESTED_MEMBERS)
        type = tuple_type(guesser, guess);
    if (type) return type;
    const char *mode = guesser->settings->schema_inference_make_columns_nullable;
    bool if_seen = text_equal(mode, "2") || text_equal(mode, "auto");
    bool nullable = if_seen ? guess->kinds & GUESS_NULL : !text_equal(mode, "0");
    return nullable ? type_nullable(scalar_type(kinds)) : scalar_type(kinds);
}
