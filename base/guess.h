// What to say about a name that is unknown.
#pragma once
#include "base/error.h"

// Finds the known name nearest to `given`, if one is near enough to be a slip of the hand.
struct guess {
    const char *given;
    size_t distance;
    char hint[sizeof((struct error *)NULL)->hint]; // "Maybe you meant ...", or the fallback
};

struct guess guess_start(const char *given, const char *fallback);
void guess_consider(struct guess *guess, const char *known);

// Fails with ERR_NOT_IMPLEMENTED if `name` is among `missing`, which are ClickHouse's names with
// spaces between. `kind` is such as "table engine".
MUST_CHECK int refuse_if_missing(const char *kind, const char *name, const char *missing,
                                 struct error *err);
