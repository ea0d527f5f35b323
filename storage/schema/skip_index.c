#include "storage/schema/skip_index.h"

#include <math.h>

#include "base/hash.h"
#include "sql/view.h"
#include "storage/schema/declare.h"
#include "storage/schema/derived.h"

enum { MAX_FILTER_BYTES = 1 << 24, MAX_HASHES = 64, MAX_GRAM_SIZE = 64, MAX_INDEXES = 256 };

static const struct {
    const char *name;
    size_t least_arguments, most_arguments;
} kinds[] = {[SKIP_MINMAX] = {"minmax", 0, 0},
             [SKIP_SET] = {"set", 1, 1},
             [SKIP_BLOOM] = {"bloom_filter", 0, 1},
             [SKIP_TOKENS] = {"tokenbf_v1", 3, 3},
             [SKIP_GRAMS] = {"ngrambf_v1", 4, 4}};

const struct type *skip_member_type(const struct type *type) {
    return type->kind == TYPE_ARRAY ? type->children[0] : type;
}

static int read_count(const struct ast *node, uint64_t least, uint64_t most, const char *what,
                      uint64_t *out, struct error *err) {
    *out = node->literal.uint;
    if (node->kind == AST_LITERAL && node->literal.kind == LITERAL_UINT && *out >= least &&
        *out <= most)
        return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "%s must be a whole number from %lu to %lu", what, least,
                most);
}

static int read_error_rate(const struct ast_list *arguments, struct skip_index *index,
                           struct error *err) {
    double rate = 0.025;
    EACH (node, arguments)
        rate = (*node)->kind == AST_LITERAL && (*node)->literal.kind == LITERAL_FLOAT
                   ? (*node)->literal.real
                   : 0;
    if (!(rate > 0 && rate < 1))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The rate of false positives must be between 0 and 1");
    index->hash_count = (uint64_t)MIN(ceil(-log2(rate)), (double)MAX_HASHES);
    index->bits_per_key = index->hash_count * 3 / 2 + 1;
    return 0;
}

// The seed, which comes last, would only choose other hashes.
static int read_text_arguments(struct ast *const *arguments, struct skip_index *index,
                               struct error *err) {
    if (index->kind == SKIP_GRAMS)
        TRY(read_count(*arguments++, 1, MAX_GRAM_SIZE, "The size of an n-gram", &index->gram_size,
                       err));
    TRY(read_count(arguments[0], 1, MAX_FILTER_BYTES, "The filter's size", &index->filter_bytes,
                   err));
    TRY(read_count(arguments[1], 1, MAX_HASHES, "The number of hashes", &index->hash_count, err));
    return read_count(arguments[2], 0, UINT64_MAX, "The seed", &(uint64_t){0}, err);
}

static int read_type(const struct ast *call, struct skip_index *index, struct error *err) {
    const struct ast_list *arguments = &call->arguments;
    while (!slice_is_nocase(slice_of(call->name), kinds[index->kind].name))
        if (index->kind++ == SKIP_GRAMS)
            return FAIL_HINT(err, ERR_INCORRECT_QUERY,
                             "Use minmax, set, bloom_filter, tokenbf_v1 or ngrambf_v1.",
                             "The index type %s is unknown or not implemented", call->name);
    if (arguments->count < kinds[index->kind].least_arguments ||
        arguments->count > kinds[index->kind].most_arguments)
        return FAIL(err, ERR_INCORRECT_QUERY, "%s takes %zu arguments, not %zu", call->name,
                    kinds[index->kind].most_arguments, arguments->count);
    if (index->kind == SKIP_SET)
        return read_count(arguments->items[0], 0, UINT64_MAX, "The set's size", &index->max_rows,
                          err);
    if (index->kind == SKIP_BLOOM) return read_error_rate(arguments, index, err);
    return index->kind == SKIP_MINMAX ? 0 : read_text_arguments(arguments->items, index, err);
}

static int check_element(enum skip_kind kind, const struct expr *element, struct error *err) {
    const struct type *member = skip_member_type(element->type);
    TRY(derived_check(element, err));
    if (element->kind == EXPR_CONSTANT)
        return FAIL(err, ERR_INCORRECT_QUERY, "It cannot be of a constant");
    if (kind == SKIP_BLOOM && member->child_count)
        return FAIL_HINT(err, ERR_ILLEGAL_COLUMN, "Of a Map, index mapKeys or mapValues.",
                         "A Bloom filter cannot hold values of %s", element->type->name);
    if (kind > SKIP_BLOOM && !type_is_string(member))
        return FAIL(err, ERR_BAD_ARGUMENTS, "It needs strings or arrays of them, not %s",
                    element->type->name);
    return 0;
}

static uint64_t hash_of(const struct schema *schema, const struct skip_index *index) {
    AUTO(buffer) text = {0};
    buffer_printf(&text, "%s %lu %lu %lu %lu %lu ", kinds[index->kind].name, index->max_rows,
                  index->hash_count, index->bits_per_key, index->filter_bytes, index->gram_size);
    EACH (element, &index->elements) derived_describe(schema, *element, &text);
    return hash_bytes(text.data, text.size);
}

static int declare(struct schema *schema, const struct index_declaration *given,
                   struct error *err) {
    struct expr_builder builder = schema_builder(schema);
    struct skip_index index = {arena_strdup(&schema->arena, given->name)};
    EACH (other, &schema->indexes)
        if (text_equal(other->name, index.name))
            return FAIL(err, ERR_ILLEGAL_INDEX, "Another has that name");
    if (!given->granularity) return FAIL(err, ERR_BAD_ARGUMENTS, "GRANULARITY must be above 0");
    TRY(read_type(given->type, &index, err));
    struct ast *copy = NULL;
    TRY(schema_copy_expr(schema, given->expr, &copy, err));
    struct ast_list parts = ast_key_parts(&schema->arena, copy);
    if (!parts.count) return FAIL(err, ERR_INCORRECT_QUERY, "It needs an expression");
    EACH (part, &parts) {
        const struct expr *element = NULL;
        TRY(schema_bind(schema, *part, &builder, &element, err));
        TRY(check_element(index.kind, element, err));
        ARENA_PUSH(&schema->arena, &index.elements, element);
    }
    AUTO(buffer) text = {0};
    print_index(&text, given);
    index.definition = arena_text(&schema->arena, buffer_slice(&text));
    index.hash = hash_of(schema, &index);
    ARENA_PUSH(&schema->arena, &schema->indexes, index);
    return 0;
}

int skip_indexes_declare(struct schema *schema, const struct create_table *create,
                         struct error *err) {
    if (create->indexes.count > MAX_INDEXES)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A table has at most %d indexes", MAX_INDEXES);
    EACH (given, &create->indexes) {
        if (!declare(schema, given, err)) continue;
        error_prefix(err, "In index %s: ", given->name);
        return error_nonzero(err->code);
    }
    return 0;
}
