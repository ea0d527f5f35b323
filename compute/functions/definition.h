// How a scalar function is defined. Adding one takes a line in any file below this folder:
//     FUNCTION(ascii, "s", .returns = "Int32", .each_row = ascii_row);
// Unless its traits say otherwise, a function never sees Nullable or LowCardinality, and runs once
// for constants and once per value of a dictionary.
#pragma once
#include "base/registry.h"
#include "compute/functions/function.h"
#include "compute/types/time_zone.h"

struct binding;

// One execution of a call.
struct invocation {
    const struct binding *binding;
    const struct column *const *arguments; // of the binding's types, in any shape
    size_t count, rows;
    int variant;
    const void *state;
    struct buffer scratch; // for the function's own use
};

typedef int bind_fn(struct binding *binding, struct error *err);
// Makes a column of `binding->result`, in any shape.
typedef int execute_fn(struct invocation *in, struct column **out, struct error *err);
// Appends one row's result.
typedef int each_row_fn(struct invocation *in, size_t row, struct column *out, struct error *err);

enum function_trait {
    TRAIT_ANY_CASE = 1 << 0,   // the main name matches in any letter case, as aliases do
    TRAIT_SEES_NULLS = 1 << 1, // a NULL argument does not simply make the result NULL
    TRAIT_PLAIN_TYPE = 1 << 2, // the result's type is as bound, whatever is LowCardinality
    TRAIT_MONOTONIC = 1 << 3,  // see `call_is_monotonic`
    TRAIT_INTERNAL = 1 << 4,   // a step of another function, which no list shows
};

struct function {
    const char *name;
    const char *aliases; // separated by commas; NULL for none
    // A letter per argument, in upper case if it must be constant:
    //   s string (an Enum gives its name)   i integer, as Int64    n number   f number, as Float64
    //   t date or time                      a array or map         m map      x anything
    //   d number or Decimal, which the others take as a Float64
    //   l lambda, which expression/lambda.c binds
    // Those after `|` are optional, and a final `*` repeats the letter before it.
    const char *signature;
    const char *returns; // the result's type, unless `bind` sets it
    unsigned flags, traits;
    int variant; // these two tell apart the functions that share their code
    const void *data;
    bind_fn *bind;
    execute_fn *execute; // one of these two, unless `bind` sets it
    each_row_fn *each_row;
    const char *file; // which defines it, and so names its family
};

#define FUNCTION(id, signature_, ...)                                                              \
    REGISTER(function, id) = {.name = #id, .signature = signature_, .file = __FILE__, __VA_ARGS__}

// A function that is an SQL expression of others, in which `a` is the first argument, `b` the
// second, and `*` all of them. After each `;` comes the expression for one more optional argument.
// It has no lambdas, and evaluates every branch of a condition.
#define FORMULA(id, signature_, formula, ...)                                                      \
    FUNCTION(id, signature_, .data = formula, .bind = bind_formula, __VA_ARGS__)

// A call and what its function has settled about it. `bind` may change the second group.
struct binding {
    struct call call;
    struct arena *arena;
    size_t count;
    const struct type **types;       // of the arguments as the function gets them: see `bind_as`
    const struct column **constants; // of those types; NULL where an argument varies

    const struct type *result;
    const struct column *value; // one row, if the result is known already
    execute_fn *execute;
    each_row_fn *each_row;
    int variant;
    bool monotonic;
    bool may_fail; // on the values behind NULLs, which are then left out
};

// Has the argument cast to `type` before the function sees it.
MUST_CHECK int bind_as(struct binding *binding, size_t index, const struct type *type,
                       struct error *err);
// Casts the arguments from `first` on to their common type, and returns it.
MUST_CHECK int bind_common(struct binding *binding, size_t first, const struct type **out,
                           struct error *err);
// Binds another function to two of the arguments.
MUST_CHECK int bind_helper(struct binding *binding, const char *name, size_t left, size_t right,
                           const struct call **out, struct error *err);
// Refuses an argument's type. `expected` is such as "a number".
MUST_CHECK int bind_refuse(const struct binding *binding, size_t index, const char *expected,
                           struct error *err);
// The zone that a constant argument names, if the call has it; otherwise the first argument's,
// which is NULL for the server's.
MUST_CHECK int bind_zone(const struct binding *binding, size_t index, const struct time_zone **out,
                         struct error *err);
// Sets the result's type, and returns an empty column for the function to push the value to.
struct column *bind_value(struct binding *binding, const struct type *type);
// Hands a column's reference to the call's arena.
const struct column *bind_keep(struct binding *binding, struct column *column);
bind_fn bind_like_first; // the result has the first argument's type
bind_fn bind_formula;
bind_fn bind_misplaced; // for a name that the planner binds itself, wherever it is allowed
// Makes the call compute `formula`, as FORMULA does.
MUST_CHECK int bind_to_formula(struct binding *binding, const char *formula, struct error *err);

execute_fn execute_identity; // the first argument

// For a function with its own loop over rows: fails if the memory is used up or the query must
// stop.
MUST_CHECK int invocation_check(const struct invocation *in, struct error *err);
// Whether to do so after this row. The first rows tell whether rows are slow or large.
static inline bool check_is_due(size_t row) { return row % 256 == 0 || !(row & (row - 1)); }

static inline const char *invoked_name(const struct invocation *in) {
    return in->binding->call.function->name;
}
static inline struct slice arg_string(const struct invocation *in, size_t index, size_t row) {
    const struct column *flat = column_resolve(in->arguments[index], &row);
    return column_bytes_at(flat, row);
}
// Of an argument bound as Int64, or `absent` if the call does not have it.
static inline int64_t arg_int(const struct invocation *in, size_t index, size_t row,
                              int64_t absent) {
    if (index >= in->count) return absent;
    const struct column *flat = column_resolve(in->arguments[index], &row);
    return ((const int64_t *)column_data(flat))[row];
}
// The same, of one bound as Float64.
static inline double arg_float(const struct invocation *in, size_t index, size_t row,
                               double absent) {
    if (index >= in->count) return absent;
    const struct column *flat = column_resolve(in->arguments[index], &row);
    return ((const double *)column_data(flat))[row];
}

// One row of an Array argument.
struct elements {
    const struct column *column; // flat
    size_t first, count;
};

static inline struct elements arg_array(const struct invocation *in, size_t index, size_t row) {
    const struct column *flat = column_resolve(in->arguments[index], &row);
    const uint64_t *range = column_offsets(flat) + row;
    return (struct elements){flat->children[0], range[0], range[1] - range[0]};
}
