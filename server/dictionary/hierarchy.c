// The functions that follow a dictionary's HIERARCHICAL attribute, which is the key of a row's
// parent.
#include "server/dictionary/lookup.h"

enum { KEY = 1, OTHER = 2, MAX_ANCESTORS = 1000 };

static const struct column *keys_of(const struct dictionary_call *call) {
    return call->contents->rows->columns[call->shape->key.items[0]];
}

// A row that is its own parent is a root. A longer cycle ends at the limit.
static uint32_t parent_of(const struct contents *contents, uint32_t row, size_t *depth) {
    uint32_t parent = contents->parents[row];
    return parent == row || ++*depth == MAX_ANCESTORS ? KEY_ABSENT : parent;
}

static int execute_ancestors(struct invocation *in, struct column **out, struct error *err) {
    const struct dictionary_call *call = in->state;
    AUTO_DATA uint32_t *rows = NULL;
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(lookup_find(in, KEY, call->contents->keys, &rows, err));
    for (size_t i = 0; i < in->rows; i++) {
        size_t depth = 0;
        for (uint32_t row = rows[i]; row != KEY_ABSENT;
             row = parent_of(call->contents, row, &depth))
            column_push_row(result->children[0], keys_of(call), row);
        column_push_nested(result);
        TRY(tracker_check(err));
    }
    *out = MOVE(result);
    return 0;
}

static int execute_is_in(struct invocation *in, struct column **out, struct error *err) {
    const struct contents *contents = ((const struct dictionary_call *)in->state)->contents;
    AUTO_DATA uint32_t *rows = NULL;
    AUTO_DATA uint32_t *ancestors = NULL;
    TRY(lookup_find(in, KEY, contents->keys, &rows, err));
    TRY(lookup_find(in, OTHER, contents->keys, &ancestors, err));
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *found = column_data_mut(*out);
    for (size_t i = 0; i < in->rows; i++) {
        uint32_t row = rows[i];
        for (size_t depth = 0; row != KEY_ABSENT && row != ancestors[i];)
            row = parent_of(contents, row, &depth);
        found[i] = row != KEY_ABSENT;
    }
    return 0;
}

// Appends the rows under `first` and its siblings, down to `levels`, each before its children. Only
// `top` can be met again, as every row has one parent.
static int add_descendants(const struct dictionary_call *call, uint32_t first, uint32_t top,
                           int64_t levels, struct column *out, struct error *err) {
    const struct contents *contents = call->contents;
    for (uint32_t row = first; row != KEY_ABSENT; row = contents->next_sibling[row]) {
        if (row == top) continue;
        column_push_row(out, keys_of(call), row);
        if (levels > 1)
            TRY(add_descendants(call, contents->children[row], top, levels - 1, out, err));
    }
    return tracker_check(err);
}

static int execute_descendants(struct invocation *in, struct column **out, struct error *err) {
    const struct dictionary_call *call = in->state;
    AUTO_DATA uint32_t *parents = NULL;
    AUTO_DATA uint32_t *rows = NULL;
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(lookup_find(in, KEY, call->contents->parent_keys, &parents, err));
    TRY(lookup_find(in, KEY, call->contents->keys, &rows, err));
    for (size_t i = 0; i < in->rows; i++) {
        int64_t levels = arg_int(in, OTHER, i, in->variant);
        if (levels < 0)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The levels of %s cannot be negative",
                        invoked_name(in));
        if (parents[i] != KEY_ABSENT)
            TRY(add_descendants(call, call->contents->first_child[parents[i]], rows[i],
                                levels ? MIN(levels, (int64_t)MAX_ANCESTORS) : MAX_ANCESTORS,
                                result->children[0], err));
        column_push_nested(result);
    }
    *out = MOVE(result);
    return 0;
}

static int bind_hierarchy(struct binding *binding, struct error *err) {
    struct dictionary_call *call = NULL;
    TRY(lookup_bind(binding, KEY, &call, err));
    if (call && call->shape->parent < 0)
        return FAIL(err, ERR_UNSUPPORTED_METHOD, "The dictionary has no HIERARCHICAL attribute");
    if (call && !binding->result) binding->result = type_array(type_plain(keys_of(call)->type));
    return 0;
}

#define HIERARCHY(id, signature, ...)                                                              \
    DICTIONARY_FUNCTION(id, signature, .traits = TRAIT_PLAIN_TYPE, .bind = bind_hierarchy,         \
                        __VA_ARGS__)
HIERARCHY(dictGetHierarchy, "Sn", .execute = execute_ancestors);
HIERARCHY(dictIsIn, "Snn", .returns = "UInt8", .execute = execute_is_in);
HIERARCHY(dictGetChildren, "Sn", .variant = 1, .execute = execute_descendants);
HIERARCHY(dictGetDescendants, "Sn|I", .execute = execute_descendants);
