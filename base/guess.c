#include "base/guess.h"

#include <stdio.h>

#include "base/slice.h"

struct guess guess_start(const char *given, const char *fallback) {
    struct guess guess = {given, MIN(strlen(given) / 3, (size_t)4) + 1};
    snprintf(guess.hint, sizeof guess.hint, "%s", fallback);
    return guess;
}

void guess_consider(struct guess *guess, const char *known) {
    size_t distance = strcasecmp(guess->given, known) ? text_distance(guess->given, known) : 0;
    if (distance >= guess->distance) return;
    guess->distance = distance;
    snprintf(guess->hint, sizeof guess->hint, "Maybe you meant %s.", known);
}

int refuse_if_missing(const char *kind, const char *name, const char *missing, struct error *err) {
    for (struct slice rest = slice_of(missing); rest.size;)
        if (slice_is(slice_split(&rest, ' '), name))
            return FAIL(err, ERR_NOT_IMPLEMENTED, "The %s %s is not implemented", kind, name);
    return 0;
}
