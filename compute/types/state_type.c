#include "compute/types/state_type.h"

#include <strings.h>

// A state without the combinators that only choose its rows.
struct essence {
    struct slice function;
    size_t argument_count, array_depth;
};

static bool strip(struct slice *name, const char *suffix) {
    size_t size = strlen(suffix);
    if (name->size <= size || memcmp(name->data + name->size - size, suffix, size) != 0)
        return false;
    name->size -= size;
    return true;
}

static bool takes_elements(struct slice name) {
    return !slice_is(name, "groupArray") && !slice_is(name, "groupUniqArray");
}

static struct essence essence_of(const struct state_type *state) {
    struct essence essence = {slice_of(state->function), state->argument_count, 0};
    for (;;) {
        if (essence.argument_count && strip(&essence.function, "If"))
            essence.argument_count--;
        else if (takes_elements(essence.function) && strip(&essence.function, "Array"))
            essence.array_depth++;
        else
            return essence;
    }
}

static const struct type *element_of(const struct type *type, size_t depth) {
    for (; depth && type->kind == TYPE_ARRAY; depth--) type = type->children[0];
    return type;
}

// Leaves "Exact" of both quantileExact and quantilesExact.
static bool strip_quantile(struct slice *name) {
    size_t size = text_starts_with(name->data, "quantiles")  ? strlen("quantiles")
                  : text_starts_with(name->data, "quantile") ? strlen("quantile")
                  : text_starts_with(name->data, "median")   ? strlen("median")
                                                             : 0;
    *name = SLICE(name->data + size, name->size - size);
    return size;
}

bool states_are_alike(const struct state_type *a, const struct state_type *b) {
    struct essence left = essence_of(a), right = essence_of(b);
    bool is_quantile = strip_quantile(&left.function);
    if (is_quantile != strip_quantile(&right.function) ||
        left.function.size != right.function.size ||
        strncasecmp(left.function.data, right.function.data, left.function.size) != 0)
        return false;
    if (slice_is_nocase(left.function, "count")) return true;
    if (left.argument_count != right.argument_count ||
        (!is_quantile && !text_equal(a->parameters, b->parameters)))
        return false;
    for (size_t i = 0; i < left.argument_count; i++)
        if (element_of(a->arguments[i], left.array_depth) !=
            element_of(b->arguments[i], right.array_depth))
            return false;
    return true;
}
