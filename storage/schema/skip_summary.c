// Computes a skip index's summary of a block.
#include "storage/schema/skip_index.h"

#include "compute/column/key_table.h"
#include "storage/schema/bloom.h"

enum { MIN_FILTER_BYTES = 8, FILTER_BYTES_PER_TEXT_BYTE = 2 };

// A NaN passes the negation of any comparison, so a block that has one has no range.
static void put_range(const struct column *values, struct buffer *out) {
    ptrdiff_t least = -1, most = -1;
    for (size_t row = 0; row < values->rows; row++) {
        if (column_is_null(values, row)) continue;
        if (least < 0 || column_compare(values, row, values, least) < 0) least = (ptrdiff_t)row;
        if (most < 0 || column_compare(values, row, values, most) > 0) most = (ptrdiff_t)row;
    }
    if (most < 0 ||
        (type_is_float(values->type) && __builtin_isnan(column_get_float(values, most))))
        return;
    column_serialize(values, least, out);
    column_serialize(values, most, out);
}

static int distinct_rows(struct column *const *columns, size_t count, size_t rows,
                         struct key_table **table, struct block **out, struct error *err) {
    AUTO_VECTOR(const struct type *) types = {0};
    for (size_t i = 0; i < count; i++) VECTOR_PUSH(&types, columns[i]->type);
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, rows * sizeof *ids, err));
    *table = key_table_create(types.items, count);
    TRY(key_table_insert(*table, columns, rows, ids, err));
    return key_table_keys(*table, out, err);
}

static int put_set(const struct skip_index *index, const struct block *values, struct buffer *out,
                   struct error *err) {
    AUTO(key_table) *table = NULL;
    AUTO(block) *members = NULL;
    TRY(distinct_rows(values->columns, values->count, values->rows, &table, &members, err));
    if (index->max_rows && members->rows > index->max_rows) return 0;
    buffer_put_varint(out, members->rows);
    for (size_t row = 0; row < members->rows; row++)
        for (size_t i = 0; i < members->count; i++) column_serialize(members->columns[i], row, out);
    return 0;
}

static int start_filter(size_t size, unsigned hash_count, struct buffer *out, struct bloom *filter,
                        struct error *err) {
    TRY(buffer_reserve(out, size, err));
    *filter = (struct bloom){memset(buffer_extend(out, size), 0, size), size, hash_count};
    return 0;
}

static int put_values(const struct skip_index *index, const struct column *values,
                      struct buffer *out, struct error *err) {
    AUTO(column) *hashes = column_empty(type_of(TYPE_UINT64));
    TRY(column_reserve(hashes, values->rows + 1, err));
    for (size_t row = 0; row < values->rows; row++)
        if (!column_is_null(values, row)) column_push_uint(hashes, bloom_hash_value(values, row));
    AUTO(key_table) *table = NULL;
    AUTO(block) *distinct = NULL;
    if (hashes->rows) TRY(distinct_rows(&hashes, 1, hashes->rows, &table, &distinct, err));
    size_t count = distinct ? distinct->rows : 0;
    struct bloom filter;
    TRY(start_filter(count * index->bits_per_key / 8 + MIN_FILTER_BYTES, index->hash_count, out,
                     &filter, err));
    for (size_t i = 0; i < count; i++) bloom_add(filter, column_get_uint(distinct->columns[0], i));
    return 0;
}

static void add_piece(void *filter, uint64_t hash) { bloom_add(*(struct bloom *)filter, hash); }

// The filter of a little text is smaller than declared, and still all but empty.
static int put_texts(const struct skip_index *index, const struct column *texts, struct buffer *out,
                     struct error *err) {
    size_t enough = texts->data.size * FILTER_BYTES_PER_TEXT_BYTE + MIN_FILTER_BYTES;
    struct bloom filter;
    TRY(start_filter(MIN(index->filter_bytes, enough), index->hash_count, out, &filter, err));
    for (size_t row = 0; row < texts->rows; row++)
        if (!column_is_null(texts, row))
            bloom_visit_pieces((struct fragment){column_bytes_at(texts, row), true, true},
                               index->gram_size, add_piece, &filter);
    return 0;
}

static int put_element(const struct skip_index *index, const struct expr *element,
                       const struct column *values, struct buffer *out, struct error *err) {
    if (index->kind == SKIP_MINMAX) {
        // Every block has the bounds of its columns of numbers anyway.
        bool is_known = element->kind == EXPR_INPUT && type_holds_number(element->type);
        if (!is_known && !values->type->child_count) put_range(values, out);
        return 0;
    }
    if (values->type->kind == TYPE_ARRAY) values = values->children[0];
    return (index->kind == SKIP_BLOOM ? put_values : put_texts)(index, values, out, err);
}

int skip_summarise(const struct skip_index *index, const struct block *columns, struct buffer *out,
                   struct error *err) {
    AUTO(block) *values = NULL;
    TRY(expr_evaluate_all(&index->elements, columns, &values, err));
    TRY(block_flatten(values, err));
    if (index->kind == SKIP_SET) return put_set(index, values, out, err);
    for (size_t i = 0; i < values->count; i++) {
        AUTO(buffer) element = {0};
        TRY(put_element(index, index->elements.items[i], values->columns[i], &element, err));
        buffer_put_string(out, buffer_slice(&element));
    }
    return 0;
}
