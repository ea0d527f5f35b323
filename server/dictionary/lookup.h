// What the functions on dictionaries share. Binding a call takes the dictionary's rows as they are,
// so the call sees one state of them.
#pragma once
#include "compute/functions/definition.h"
#include "server/dictionary/dictionary.h"

struct dictionary_call {
    const struct dictionary_shape *shape;
    const struct contents *contents;
    VECTOR(size_t) attributes; // positions of those that it gives
};

#define DICTIONARY_FUNCTION(id, signature_, ...)                                                   \
    FUNCTION(id, signature_,                                                                       \
             .flags = FUNCTION_PER_QUERY | FUNCTION_PER_SERVER | FUNCTION_NEEDS_QUERY |            \
                      FUNCTION_MAY_FAIL,                                                           \
             __VA_ARGS__)

// Opens the dictionary of the first argument, checks the key at `key_index`, and sets the call's
// state. In a table's definition, where there is no query, `*out` is left NULL and the call is
// bound as one that cannot run: see stored_calls.h.
MUST_CHECK int lookup_bind(struct binding *binding, size_t key_index, struct dictionary_call **out,
                           struct error *err);
// The number in `table` of each row's key, or KEY_ABSENT; also for NULL, and for a value that the
// key's type cannot hold. `*out` is a `data_*` allocation.
MUST_CHECK int lookup_find(const struct invocation *in, size_t key_index,
                           const struct key_table *table, uint32_t **out, struct error *err);
