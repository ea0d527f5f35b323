// Calls of dictGet and its kin in what is stored. A table opens, and a mutation runs, on every
// replica and without a query, so neither may need the dictionary.
#pragma once
#include "server/context/query.h"

// Gives each call in the defaults and constraints its database, and puts it under a CAST to its
// type.
MUST_CHECK int dictionary_pin_calls(struct query *query, struct create_table *create,
                                    struct error *err);

// How a mutation takes a call along: as transform(key, the keys, their values, the fallback).
struct frozen_lookup {
    struct select *pairs; // of each key and the call's value
    struct ast *key, *fallback;
};

// Whether the node is dictGet, one of its typed forms, or dictHas.
bool dictionary_call_can_freeze(const struct ast *node);
MUST_CHECK int dictionary_freeze_call(struct query *query, const struct ast *call,
                                      struct frozen_lookup *out, struct error *err);
