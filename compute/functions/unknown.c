// What to say about a name that is no function.
#include <stdio.h>

#include "compute/aggregates/aggregate.h"
#include "compute/functions/function.h"

static const char *const missing[] = {
#include "compute/functions/missing.inc"
};

int function_unknown(const char *name, struct error *err) {
    if (aggregate_exists(name))
        return FAIL(err, ERR_ILLEGAL_AGGREGATION, "The aggregate function %s is not allowed here",
                    name);
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (text_equal(missing[i], name))
            return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "system.functions lists those that are.",
                             "The function %s is not implemented", name);
    size_t count = 0, aggregate_count = 0, best = strlen(name) / 3 + 1;
    const struct function_name *names = function_names(&count);
    const char *const *aggregates = aggregate_names(&aggregate_count);
    char hint[sizeof err->hint] = "system.functions lists those that are implemented.";
    for (size_t i = 0; i < count + aggregate_count; i++) {
        const char *known = i < count ? names[i].name : aggregates[i - count];
        size_t distance = text_distance(name, known);
        if (distance >= best) continue;
        best = distance;
        snprintf(hint, sizeof hint, "Maybe you meant %s.", known);
    }
    return FAIL_HINT(err, ERR_UNKNOWN_FUNCTION, hint, "Function with name `%s` does not exist",
                     name);
}
