// What to say about a name that is no function.
#include "base/guess.h"
#include "compute/aggregates/aggregate.h"
#include "compute/functions/function.h"

static const char missing[] =
#include "compute/functions/missing.inc"
    ;

int function_unknown(const char *name, struct error *err) {
    if (aggregate_exists(name))
        return FAIL(err, ERR_ILLEGAL_AGGREGATION, "The aggregate function %s is not allowed here",
                    name);
    TRY(refuse_if_missing("function", name, missing, err));
    struct guess guess = guess_start(name, "system.functions lists those that are implemented.");
    size_t count = 0;
    const struct function_name *names = function_names(&count);
    for (size_t i = 0; i < count; i++) guess_consider(&guess, names[i].name);
    const char *const *aggregates = aggregate_names(&count);
    for (size_t i = 0; i < count; i++) guess_consider(&guess, aggregates[i]);
    return FAIL_HINT(err, ERR_UNKNOWN_FUNCTION, guess.hint,
                     "Function with name `%s` does not exist", name);
}
