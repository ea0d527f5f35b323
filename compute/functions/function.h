// Scalar functions as their callers see them. A call is bound once to its arguments' types, and
// then executed on blocks by any number of threads at once.
#pragma once
#include "compute/column/block.h"

struct function;

// What a function may know of the query that calls it. It outlives the calls bound with it.
struct function_context {
    const char *database, *user, *host_name, *query_id;
    uint64_t now_us; // `now()` is constant within a query
    uint64_t uptime_s;
    uint32_t shard_number, shard_count; // 0 outside a distributed query
    void *query; // for the functions that the server defines; NULL in a table's definition
    int (*check)(void *query, struct error *err); // fails once the query must stop; any thread
};

struct argument {
    const struct type *type;
    const struct column *constant; // one flat row that outlives the call; NULL if it varies
};

struct call {
    const struct function *function;
    const struct type *type; // of the result
    const struct argument *arguments;
    size_t argument_count;
    const struct function_context *context;
    void *state; // the function's own, such as a compiled pattern
};

enum function_flag {
    FUNCTION_VOLATILE = 1 << 0,     // runs for every row, as `sleep`: never folded or shared
    FUNCTION_PER_QUERY = 1 << 1,    // depends on the context, as `now`: never part of a key
    FUNCTION_PER_SERVER = 1 << 2,   // differs between the servers of one query, as `hostName`
    FUNCTION_MAY_FAIL = 1 << 3,     // on some values, as `intDiv`: runs only on rows that need it
    FUNCTION_COSTLY = 1 << 4,       // worth skipping for rows that do not need it, as `match`
    FUNCTION_INJECTIVE = 1 << 5,    // in its only varying argument
    FUNCTION_RANDOM = 1 << 6,       // volatile, and its values differ each time, as `rand`
    FUNCTION_NEEDS_QUERY = 1 << 12, // cannot run in a merge or a mutation, as `dictGet`
};

// By name or alias, in any letter case where ClickHouse allows that. NULL if there is none.
const struct function *function_find(const char *name);
const char *function_name(const struct function *function);
unsigned function_flags(const struct function *function);

// Checks the arguments and works out the result's type. The call lives in `arena`.
// CAST takes the type's name as a constant second argument.
MUST_CHECK int function_bind(const struct function *function, const struct argument *arguments,
                             size_t count, const struct function_context *context,
                             struct arena *arena, const struct call **out, struct error *err);
// Arguments and result may have any shape. NULLs, constants and dictionaries are dealt with here,
// once for all functions.
MUST_CHECK int call_execute(const struct call *call, const struct column *const *arguments,
                            size_t rows, struct column **out, struct error *err);
// Whether it may fail on some values, as a sum of Decimals may although `plus` has no such flag.
bool call_may_fail(const struct call *call);

// Whether the call never decreases as its first argument grows (`dateTrunc`: its second), the
// others being constant, so that it maps a range's ends to the ends of a range, as `toDate` does.
bool call_is_monotonic(const struct call *call);

struct function_name {
    const char *name, *alias_to; // `alias_to` is "" for a main name
    bool case_insensitive;
    const char *family;    // "text: search"
    const char *arguments; // "string, const string[, integer]"
    const char *returns;   // "" if it depends on the arguments
};
// Every name and alias, sorted.
const struct function_name *function_names(size_t *count);
// Fails with ERR_NOT_IMPLEMENTED for a name of ClickHouse's, and otherwise with
// ERR_UNKNOWN_FUNCTION and the nearest known name.
MUST_CHECK int function_unknown(const char *name, struct error *err);
