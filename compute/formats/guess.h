// Works out a column's type from a sample of its values. The type holds every one of them without
// loss, and is String if no other does. Guesses live in an arena.
#pragma once
#include "base/map.h"
#include "compute/formats/format.h"

enum guess_kind {
    GUESS_NULL = 1 << 0,
    GUESS_BOOL = 1 << 1,
    GUESS_INTEGER = 1 << 2,
    GUESS_NEGATIVE = 1 << 3, // these three come with GUESS_INTEGER
    GUESS_WIDE = 1 << 4,     // a Float64 would round it
    GUESS_UNSIGNED = 1 << 5, // it is too large for Int64
    GUESS_FLOAT = 1 << 6,
    GUESS_DATE = 1 << 7,
    GUESS_TIME = 1 << 8,
    GUESS_FRACTION = 1 << 9, // these two come with a date or a time
    GUESS_DISTANT = 1 << 10, // it is before 1970, or after 2105
    GUESS_STRING = 1 << 11,
    GUESS_ARRAY = 1 << 12,
    GUESS_TUPLE = 1 << 13,
    GUESS_OBJECT = 1 << 14,
    GUESS_MAP = 1 << 15,
};

// A zeroed guess has seen nothing. A whole row is a tuple or an object.
struct guess {
    unsigned kinds;
    const char *name;               // or NULL
    const struct type *type;        // if the input declares it
    VECTOR(struct guess *) members; // an array has one, and a map two
    struct map *by_name;
    size_t times, width; // how often it has had a value; the members of its first tuple
};

struct guesser {
    const struct format_settings *settings;
    struct arena *arena;
    size_t rows; // sampled so far
};

struct guess *guess_member_at(struct guesser *guesser, struct guess *parent, size_t index);
struct guess *guess_member_named(struct guesser *guesser, struct guess *parent, struct slice name);
// Notes that a tuple of so many members has ended.
void guess_tuple(struct guess *guess, size_t width);
// What stood in quotes: a date, a time or a string.
void guess_quoted(const struct guesser *guesser, struct guess *guess, struct slice text);
// What stood bare: also a number or a Bool.
void guess_bare(const struct guesser *guesser, struct guess *guess, struct slice text);
// Takes the SQL literal that comes next; false if there is none.
bool guess_literal(struct guesser *guesser, struct guess *guess, struct cursor *in, unsigned depth);
const struct type *guess_type(const struct guesser *guesser, const struct guess *guess);

static inline bool guesser_wants_more(const struct guesser *guesser) {
    return guesser->rows <
           MAX(guesser->settings->input_format_max_rows_to_read_for_schema_inference, (uint64_t)1);
}
