// Applies the tree of a filter to the blocks of a part.
#include "storage/table/prune.h"

#include "storage/encoding/frame.h"
#include "storage/table/prune_tree.h"

struct judge {
    struct part_reader *reader;
    struct block *constants;
    size_t blocks;
    const struct index_use *use;
    size_t stage; // the last whose index is applied
};

// NULL if it fails: the rows, if there are any such, will say why.
static struct column *try_evaluate(const struct expr *expr, const struct block *block) {
    struct column *result = NULL;
    struct error ignored;
    return expr_evaluate(expr, block, &result, &ignored) ? NULL : result;
}

static bool may_hold(const struct column *results, size_t row, bool negated) {
    return column_is_null(results, row) || (column_get_float(results, row) != 0) != negated;
}

static bool reaches_member(const struct column *values, size_t row, const struct column *members) {
    size_t low = 0, high = members->rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (column_compare(members, middle, values, row) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < members->rows && column_compare(members, low, values, row + 1) <= 0;
}

static bool reaches_prefix(const struct column *values, size_t row, struct slice prefix) {
    struct slice least = column_get_string(values, row);
    least.size = MIN(least.size, prefix.size);
    return slice_compare(least, prefix) <= 0 &&
           slice_compare(column_get_string(values, row + 1), prefix) >= 0;
}

// `ends` has the subject at the two ends of a block, from `row` on, and `values` the node's
// expression of it.
static bool may_match(const struct node *node, const struct column *ends,
                      const struct column *values, size_t row) {
    if (node->kind == NODE_POINT && column_compare(ends, row, ends, row + 1)) return true;
    if (column_is_null(values, row) || column_is_null(values, row + 1)) return true;
    if (node->kind == NODE_SET) return reaches_member(values, row, node->members);
    if (node->kind == NODE_PREFIX) return reaches_prefix(values, row, node->prefix);
    return may_hold(values, row, node->negated) || may_hold(values, row + 1, node->negated);
}

// A key element is in order within a block as long as those before it do not change.
static bool key_is_bounded(const struct block *keys, size_t element, size_t block) {
    for (size_t i = 0; i < element; i++)
        if (column_compare(keys->columns[i], block * 2, keys->columns[i], block * 2 + 1))
            return false;
    const struct column *key = keys->columns[element];
    if (!type_is_float(key->type)) return true;
    double last = column_get_float(key, block * 2 + 1);
    return last == last;
}

static struct column *at_ends(const struct node *node, const struct column *ends) {
    AUTO(block) *input = block_create(1, ends->rows);
    input->columns[0] = column_ref(ends);
    return try_evaluate(node->expr, input);
}

static int narrow_by_minmax(const struct judge *judge, const struct node *node, uint8_t *wanted,
                            struct error *err) {
    if (!node->subject.stage || node->subject.stage > judge->stage) return 0;
    AUTO_DATA uint8_t *known = NULL;
    AUTO(column) *ends = NULL;
    TRY(data_zeroed(&known, judge->blocks, err));
    TRY(skip_read_ranges(judge->use->stages.items[node->subject.stage].index, node->subject.element,
                         judge->reader, wanted, known, &ends, err));
    AUTO(column) *values = ends ? at_ends(node, ends) : NULL;
    for (size_t b = 0; values && b < judge->blocks; b++)
        if (known[b]) wanted[b] = may_match(node, ends, values, b * 2);
    return 0;
}

static int narrow_by_ranges(const struct judge *judge, const struct node *node, uint8_t *wanted,
                            struct error *err) {
    const struct column_index *index = NULL;
    bool unbounded = node->subject.column < 0;
    if (!unbounded) {
        TRY(part_reader_index(judge->reader, node->subject.column, &index, err));
        AUTO(column) *values = at_ends(node, index->bounds);
        for (size_t b = 0; values && b < judge->blocks; b++)
            if (!index->blocks[b].bounded)
                unbounded = true;
            else if (wanted[b])
                wanted[b] = may_match(node, index->bounds, values, b * 2);
        unbounded |= index->bounds->type->kind == TYPE_STRING; // their bounds are only prefixes
    }
    if (node->subject.key < 0 || !unbounded) return 0;
    const struct block *keys = NULL;
    TRY(part_reader_keys(judge->reader, &keys, err));
    AUTO(column) *values = at_ends(node, keys->columns[node->subject.key]);
    for (size_t b = 0; values && b < judge->blocks; b++)
        if (wanted[b] && key_is_bounded(keys, node->subject.key, b))
            wanted[b] = may_match(node, keys->columns[node->subject.key], values, b * 2);
    return 0;
}

static int narrow(const struct judge *judge, const struct node *node, uint8_t *wanted,
                  struct error *err);

static int narrow_by_any(const struct judge *judge, const struct node *node, uint8_t *wanted,
                         struct error *err) {
    AUTO_DATA uint8_t *found = NULL;
    TRY(data_zeroed(&found, judge->blocks * 2, err));
    uint8_t *trial = found + judge->blocks;
    for (size_t i = 0; i < node->children.count; i++) {
        for (size_t b = 0; b < judge->blocks; b++) trial[b] = wanted[b] && !found[b];
        TRY(narrow(judge, &node->children.items[i], trial, err));
        for (size_t b = 0; b < judge->blocks; b++) found[b] |= trial[b];
    }
    memcpy(wanted, found, judge->blocks);
    return 0;
}

// Clears the bytes of the blocks in which `node` cannot hold.
static int narrow(const struct judge *judge, const struct node *node, uint8_t *wanted,
                  struct error *err) {
    if (!memchr(wanted, 1, judge->blocks)) return 0;
    switch (node->kind) {
    case NODE_UNKNOWN: break;
    case NODE_ALL:
        for (size_t i = 0; i < node->children.count; i++)
            TRY(narrow(judge, &node->children.items[i], wanted, err));
        break;
    case NODE_ANY: return narrow_by_any(judge, node, wanted, err);
    case NODE_CONSTANT: {
        AUTO(column) *result = try_evaluate(node->expr, judge->constants);
        if (result && !may_hold(result, 0, node->negated)) memset(wanted, 0, judge->blocks);
        break;
    }
    case NODE_TEST:
    case NODE_SET:
    case NODE_PREFIX:
    case NODE_POINT:
        TRY(narrow_by_ranges(judge, node, wanted, err));
        return narrow_by_minmax(judge, node, wanted, err);
    case NODE_SKIP:
        return node->subject.stage > judge->stage
                   ? 0
                   : skip_test_apply(node->test, judge->reader, wanted, err);
    }
    return 0;
}

// The keys and bounds go first, so that no index is read for the blocks that they rule out.
static int narrow_in_stages(const struct pruner *pruner, struct judge *judge, uint8_t *wanted,
                            struct error *err) {
    const struct index_use *use = pruner->use;
    for (judge->stage = 0; judge->stage < use->stages.count; judge->stage++) {
        if (judge->stage && !use->counts) judge->stage = use->stages.count - 1;
        TRY(narrow(judge, &pruner->root, wanted, err));
        size_t left = 0;
        for (size_t b = 0; use->counts && b < judge->blocks; b++) left += wanted[b];
        use->stages.items[judge->stage].parts += left > 0;
        use->stages.items[judge->stage].blocks += left;
    }
    return 0;
}

int pruner_apply(const struct pruner *pruner, struct part_reader *reader,
                 const struct block *constants, uint8_t *wanted, struct error *err) {
    const struct expr_list *key = &pruner->schema->partition_key.exprs;
    AUTO(block) *all = block_create(constants->count + key->count, 1);
    for (size_t i = 0; i < constants->count; i++)
        if (constants->columns[i]) all->columns[i] = column_ref(constants->columns[i]);
    struct cursor in = cursor_of(reader->footer->partition.value);
    for (size_t i = 0; i < key->count; i++) {
        struct column *value = all->columns[constants->count + i] =
            column_empty(key->items[i]->type);
        column_deserialize(value, &in);
    }
    if (in.failed) return FAIL_MALFORMED(err);
    struct judge judge = {reader, all, reader->footer->block_count, pruner->use};
    memset(wanted, 1, judge.blocks);
    return narrow_in_stages(pruner, &judge, wanted, err);
}
