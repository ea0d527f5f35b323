// Aggregate functions as their callers see them.
//
// A state is `state_size` bytes, 8-byte aligned. All zeros is the empty state, and a state may be
// moved with memcpy. Whatever else it needs comes from the arena passed with it, which belongs to
// the calling thread and outlives the state, or is freed by `aggregate_destroy`.
#pragma once
#include "compute/column/block.h"

struct aggregate_methods;

// Immutable once bound.
struct aggregate {
    const char *name;
    const struct type *type; // of the result
    const struct type *const *argument_types;
    size_t argument_count;
    size_t state_size; // a multiple of 8
    const struct aggregate_methods *methods;
};

// The state of group g is at `base + g * stride`.
struct states {
    char *base;
    size_t stride;
};

// Whether `name` is an aggregate function, with any combinators such as -If and -Distinct.
bool aggregate_exists(const char *name);
// Whether it has an answer of its own for no rows, as `count` has.
bool aggregate_is_never_null(const char *name);
// One spelling for all its aliases and letter cases; an unknown name as it is.
const char *aggregate_main_name(const char *name, struct arena *arena);
// `parameters` are one-row columns: the 0.9 of quantile(0.9)(x). The result lives in `arena`.
MUST_CHECK int aggregate_bind(const char *name, const struct column *const *parameters,
                              size_t parameter_count, const struct type *const *argument_types,
                              size_t argument_count, struct arena *arena,
                              const struct aggregate **out, struct error *err);

// The aggregate whose states an AggregateFunction holds.
MUST_CHECK int aggregate_of_state(const struct type *type, struct arena *arena,
                                  const struct aggregate **out, struct error *err);

// Adds row i of the arguments, of any shape, to group `groups[i]`; all to group 0 if it is NULL.
MUST_CHECK int aggregate_add(const struct aggregate *aggregate, struct states states,
                             const uint32_t *groups, const struct column *const *arguments,
                             size_t rows, struct arena *arena, struct error *err);
// Merges group `from_groups[i]` into group `groups[i]`, for each i. A source may be plundered: it
// can only be destroyed afterwards, and its arena must outlive the target.
MUST_CHECK int aggregate_merge(const struct aggregate *aggregate, struct states states,
                               const uint32_t *groups, struct states from,
                               const uint32_t *from_groups, size_t count, struct arena *arena,
                               struct error *err);
// The results of groups 0 to `count` - 1. The states can only be destroyed afterwards.
MUST_CHECK int aggregate_finish(const struct aggregate *aggregate, struct states states,
                                size_t count, struct column **out, struct error *err);
// The states of groups 0 to `count` - 1 as a String column, for another server to merge.
MUST_CHECK int aggregate_serialize(const struct aggregate *aggregate, struct states states,
                                   size_t count, struct column **out, struct error *err);
// As `aggregate_add`, from such a column, flat. Bad bytes are ERR_INCORRECT_DATA.
MUST_CHECK int aggregate_merge_serialized(const struct aggregate *aggregate, struct states states,
                                          const uint32_t *groups, const struct column *serialized,
                                          struct arena *arena, struct error *err);
// Whether its states need destroying. If not, merging never plunders them.
bool aggregate_owns_memory(const struct aggregate *aggregate);
void aggregate_destroy(const struct aggregate *aggregate, struct states states, size_t count);

// The names without combinators, sorted.
const char *const *aggregate_names(size_t *count);
// How many arguments and parameters one of those takes, in words.
const char *aggregate_describe(const char *name, struct arena *arena);
