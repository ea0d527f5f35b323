// The filter becomes a tree of ANDs and ORs, with its NOTs pushed down to the leaves. A leaf tests
// a subject, through monotonic functions, against a constant. The subject's least and most values
// in every block are one column, so the filter's own functions run over all of them at once, and
// compare mixed types exactly as they do for rows. Whatever is not understood rules out nothing.
#pragma once

#include "storage/table/prune.h"
#include "storage/table/skip.h"

enum node_kind {
    NODE_UNKNOWN,
    NODE_ALL,      // of its children
    NODE_ANY,      // likewise
    NODE_CONSTANT, // `expr` has one value in a part
    NODE_TEST,     // `expr` is monotonic, so it must hold at the least or at the most value
    NODE_SET,      // `expr` must reach one of `members`
    NODE_PREFIX,   // `expr` must reach a string that starts with `prefix`
    NODE_POINT,    // `expr` is any condition, so it tells only where the least value is the most
    NODE_SKIP,     // `test` must pass
};

// What has a range in each block: a stored column, or an element of the primary key or of an index.
struct subject {
    ptrdiff_t column, key; // or -1
    size_t stage, element; // the minmax index that has it, unless that stage is 0
};

struct node {
    enum node_kind kind;
    VECTOR(struct node) children;
    const struct expr *expr; // over the subject as input 0; CONSTANT: over the part's constants
    bool negated;
    struct subject subject;
    const struct column *members;
    struct slice prefix;
    const struct skip_test *test;
};

struct pruner {
    const struct expr_builder *builder; // only while it is being made
    const struct schema *schema;
    size_t constant_count;
    struct index_use *use;
    struct node root;
};
