// The filter becomes a tree of ANDs and ORs, with its NOTs pushed down to the leaves. A leaf tests
// a subject, through monotonic functions, against a constant. The subject's least and most values
// in every block are one column, so the filter's own functions run over all of them at once, and
// compare mixed types exactly as they do for rows. Whatever is not understood rules out nothing.
#include "storage/table/prune.h"

#include "storage/part/frame.h"
#include "storage/table/skip.h"

enum node_kind {
    NODE_UNKNOWN,
    NODE_ALL,      // of its children
    NODE_ANY,      // likewise
    NODE_CONSTANT, // `expr` has one value in a part
    NODE_TEST,     // `expr` is monotonic, so it must hold at the least or at the most value
    NODE_SET,      // `expr` must reach one of `members`
    NODE_PREFIX,   // `expr` must reach a string that starts with `prefix`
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

static const struct expr *with_arguments(struct arena *arena, const struct expr *expr,
                                         const struct expr *const *arguments) {
    struct expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->arguments = arguments;
    return copy;
}

static ptrdiff_t find_expr(const struct expr_list *list, const struct expr *expr) {
    for (size_t i = 0; i < list->count; i++)
        if (expr_equal(list->items[i], expr)) return (ptrdiff_t)i;
    return -1;
}

// `expr` over the part's constants followed by its partition's value, or NULL if it varies.
static const struct expr *over_constants(const struct pruner *pruner, const struct expr *expr) {
    struct arena *arena = pruner->builder->arena;
    size_t stored = pruner->schema->stored.count;
    if (expr->kind == EXPR_CONSTANT) return expr;
    ptrdiff_t element = find_expr(&pruner->schema->partition_key.exprs, expr);
    if (element >= 0) return expr_input(arena, pruner->constant_count + element, expr->type);
    if (expr->kind == EXPR_INPUT)
        return expr->input - stored < pruner->constant_count
                   ? expr_input(arena, expr->input - stored, expr->type)
                   : NULL;
    if (expr->flags & FUNCTION_VOLATILE) return NULL;
    const struct expr **arguments = ARENA_ARRAY(arena, const struct expr *, expr->argument_count);
    for (size_t i = 0; i < expr->argument_count; i++) {
        arguments[i] = over_constants(pruner, expr->arguments[i]);
        if (!arguments[i]) return NULL;
    }
    return with_arguments(arena, expr, arguments);
}

bool names_include(const char *list, const char *name) {
    for (struct slice rest = slice_of(list ? list : ""); rest.size;)
        if (slice_is(slice_trim(slice_split(&rest, ',')), name)) return true;
    return false;
}

static bool may_use(const struct pruner *pruner, const struct skip_index *index) {
    return !pruner->use->is_off && !names_include(pruner->use->ignored, index->name);
}

static size_t stage_of(const struct pruner *pruner, const struct skip_index *index) {
    size_t stage = 0;
    while (stage < pruner->use->stages.count && pruner->use->stages.items[stage].index != index)
        stage++;
    if (stage == pruner->use->stages.count)
        ARENA_PUSH(pruner->builder->arena, &pruner->use->stages, {index});
    return stage;
}

static void find_minmax(const struct pruner *pruner, const struct expr *expr,
                        struct subject *subject) {
    EACH (index, &pruner->schema->indexes) {
        ptrdiff_t element = index->kind == SKIP_MINMAX ? find_expr(&index->elements, expr) : -1;
        if (element < 0 || subject->stage || !may_use(pruner, index)) continue;
        subject->stage = stage_of(pruner, index);
        subject->element = element;
    }
}

// `expr` as a function of a subject that never decreases, or NULL if it is not one.
static const struct expr *over_subject(const struct pruner *pruner, const struct expr *expr,
                                       struct subject *subject) {
    struct arena *arena = pruner->builder->arena;
    bool is_stored = expr->kind == EXPR_INPUT && expr->input < pruner->schema->stored.count;
    *subject = (struct subject){is_stored ? (ptrdiff_t)expr->input : -1,
                                find_expr(&pruner->schema->primary_key.exprs, expr)};
    if (expr->type->child_count) return NULL;
    find_minmax(pruner, expr, subject);
    if (is_stored || subject->key >= 0 || subject->stage) return expr_input(arena, 0, expr->type);
    if (expr->kind != EXPR_CALL || !expr->argument_count || !call_is_monotonic(expr->call))
        return NULL;
    for (size_t i = 1; i < expr->argument_count; i++)
        if (expr->arguments[i]->kind != EXPR_CONSTANT) return NULL;
    const struct expr **arguments =
        arena_copy(arena, expr->arguments, expr->argument_count * sizeof *arguments);
    arguments[0] = over_subject(pruner, expr->arguments[0], subject);
    return arguments[0] ? with_arguments(arena, expr, arguments) : NULL;
}

static struct node join(const struct pruner *pruner, enum node_kind kind, struct node first,
                        struct node second) {
    struct node node = {.kind = kind};
    ARENA_PUSH(pruner->builder->arena, &node.children, first);
    ARENA_PUSH(pruner->builder->arena, &node.children, second);
    return node;
}

// Whether values of these types compare in the order in which `value`'s bounds were found.
static bool keeps_order(const struct type *value, const struct type *constant) {
    if (value->bare == constant->bare) return true;
    if (value->kind == TYPE_ENUM8 || value->kind == TYPE_ENUM16) return type_is_number(constant);
    if (value->kind == TYPE_STRING || value->kind == TYPE_FIXED_STRING)
        return constant->kind == TYPE_STRING;
    return value->physical <= TYPE_FLOAT64;
}

static struct node order_test(const struct pruner *pruner, const char *function,
                              const struct expr *const *operands, bool negated) {
    size_t side = operands[0]->kind == EXPR_CONSTANT;
    const struct expr *arguments[] = {operands[0], operands[1]};
    struct node node = {.kind = NODE_TEST, .negated = negated};
    struct error ignored;
    if (operands[!side]->kind != EXPR_CONSTANT ||
        !keeps_order(operands[side]->type, operands[!side]->type))
        return (struct node){0};
    arguments[side] = over_subject(pruner, operands[side], &node.subject);
    if (!arguments[side] ||
        expr_call(pruner->builder, function, arguments, 2, &node.expr, &ignored))
        return (struct node){0};
    return node;
}

static struct node equality_test(const struct pruner *pruner, const struct expr *const *operands,
                                 bool negated) {
    return join(pruner, negated ? NODE_ANY : NODE_ALL,
                order_test(pruner, "lessOrEquals", operands, negated),
                order_test(pruner, "greaterOrEquals", operands, negated));
}

static bool is_like_syntax(char byte) { return byte == '%' || byte == '_' || byte == '\\'; }

static struct node prefix_test(const struct pruner *pruner, const struct expr *call, bool is_like) {
    const struct expr *text = call->arguments[0], *pattern = call->arguments[1];
    struct node node = {.kind = NODE_PREFIX};
    if (text->type->kind != TYPE_STRING || pattern->kind != EXPR_CONSTANT ||
        pattern->type->kind != TYPE_STRING || column_is_null(pattern->constant, 0))
        return (struct node){0};
    node.prefix = column_get_string(pattern->constant, 0);
    for (size_t i = 0; is_like && i < node.prefix.size; i++)
        if (is_like_syntax(node.prefix.data[i])) node.prefix.size = i;
    node.expr = node.prefix.size ? over_subject(pruner, text, &node.subject) : NULL;
    return node.expr ? node : (struct node){0};
}

static struct node set_test(const struct pruner *pruner, const struct expr *in) {
    struct node node = {.kind = NODE_SET, .members = value_set_members(in->set)};
    node.expr = over_subject(pruner, in->arguments[0], &node.subject);
    return node.expr ? node : (struct node){0};
}

static struct node analyse(const struct pruner *pruner, const struct expr *expr, bool negated);

static struct node by_ranges(const struct pruner *pruner, const struct expr *expr, bool negated) {
    static const char *const orderings[] = {"less", "lessOrEquals", "greater", "greaterOrEquals"};
    const struct expr *constant = over_constants(pruner, expr);
    if (constant) return (struct node){NODE_CONSTANT, .expr = constant, .negated = negated};
    if (expr->kind == EXPR_IN && expr->negated == negated) return set_test(pruner, expr);
    if (expr_is_call(expr, "not")) return analyse(pruner, expr->arguments[0], !negated);
    if (expr_is_call(expr, "and") || expr_is_call(expr, "or")) {
        struct node node = {.kind = expr_is_call(expr, "and") != negated ? NODE_ALL : NODE_ANY};
        for (size_t i = 0; i < expr->argument_count; i++)
            ARENA_PUSH(pruner->builder->arena, &node.children,
                       analyse(pruner, expr->arguments[i], negated));
        return node;
    }
    if (expr_is_call(expr, "equals")) return equality_test(pruner, expr->arguments, negated);
    if (expr_is_call(expr, "notEquals")) return equality_test(pruner, expr->arguments, !negated);
    for (size_t i = 0; i < COUNT_OF(orderings); i++)
        if (expr_is_call(expr, orderings[i]))
            return order_test(pruner, orderings[i], expr->arguments, negated);
    if (expr_is_call(expr, "like") && !negated) return prefix_test(pruner, expr, true);
    if (expr_is_call(expr, "startsWith") && !negated) return prefix_test(pruner, expr, false);
    return (struct node){0};
}

static struct node analyse(const struct pruner *pruner, const struct expr *expr, bool negated) {
    struct node node = by_ranges(pruner, expr, negated);
    if (node.kind == NODE_CONSTANT || expr_is_call(expr, "not") ||
        expr_is_call(expr, negated ? "and" : "or"))
        return node;
    EACH (index, &pruner->schema->indexes) {
        const struct skip_test *test =
            may_use(pruner, index) ? skip_test_create(pruner->builder->arena, index, expr, negated)
                                   : NULL;
        if (test)
            node = join(
                pruner, NODE_ALL, node,
                (struct node){NODE_SKIP, .subject.stage = stage_of(pruner, index), .test = test});
    }
    return node;
}

const struct pruner *pruner_create(const struct expr_builder *builder, const struct schema *schema,
                                   const struct expr *filter, size_t constant_count,
                                   struct index_use *use) {
    struct pruner *pruner = ARENA_NEW(builder->arena, pruner);
    *pruner = (struct pruner){builder, schema, constant_count,
                              use ? use : ARENA_NEW(builder->arena, index_use)};
    stage_of(pruner, NULL);
    pruner->root = analyse(pruner, filter, false);
    return pruner;
}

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

// `values` is the node's expression at the two ends of a block, from `row` on.
static bool may_match(const struct node *node, const struct column *values, size_t row) {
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
        if (known[b]) wanted[b] = may_match(node, values, b * 2);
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
                wanted[b] = may_match(node, values, b * 2);
        unbounded |= index->bounds->type->kind == TYPE_STRING; // their bounds are only prefixes
    }
    if (node->subject.key < 0 || !unbounded) return 0;
    const struct block *keys = NULL;
    TRY(part_reader_keys(judge->reader, &keys, err));
    AUTO(column) *values = at_ends(node, keys->columns[node->subject.key]);
    for (size_t b = 0; values && b < judge->blocks; b++)
        if (wanted[b] && key_is_bounded(keys, node->subject.key, b))
            wanted[b] = may_match(node, values, b * 2);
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
