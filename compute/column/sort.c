// Sorts by one key at a time. Each value becomes a 64-bit rank whose order is the wanted one, the
// ranks are radix-sorted from the top, and only rows that tie go on to the next key, or to the next
// bytes of a string or a wide number. Every step is stable, and skips what lies wholly past the
// limit.
#include "compute/column/sort.h"

#include <math.h>
#include <stdlib.h>

enum {
    INSERTION_ROWS = 24,
    MAX_RADIX_BITS = 11,
    SHORTLIST_SHARE = 16,
    ROWS_PER_CHECK = 1 << 18,
    CHUNK_BYTES = 7, // of a string per rank; the eighth byte says how many there were
    MAX_DEPTH = 48,  // of ties within ties, beyond which rows are compared one by one
};

// The key columns of a block, with the elements of a tuple in its place.
struct keys {
    VECTOR(struct sort_key) order;
    VECTOR(struct column *) columns; // until they are in `block`
    struct block *block;
};

static void keys_cleanup(struct keys *keys) {
    EACH (column, &keys->columns) column_unref(*column);
    VECTOR_FREE(&keys->columns);
    VECTOR_FREE(&keys->order);
    block_destroy(keys->block);
}

static int add_key(struct keys *keys, struct sort_key key, const struct column *column,
                   struct error *err) {
    if (column->type->kind != TYPE_TUPLE || column->type->nullable) {
        key.column = keys->columns.count;
        VECTOR_PUSH(&keys->order, key);
        VECTOR_PUSH(&keys->columns, column_ref(column));
        return 0;
    }
    AUTO(column) *flat = NULL;
    TRY(column_flatten(column, &flat, err));
    for (size_t i = 0; i < flat->type->child_count; i++)
        TRY(add_key(keys, key, flat->children[i], err));
    return 0;
}

static int keys_init(struct keys *keys, struct sort_order *order, const struct block *block,
                     struct error *err) {
    for (size_t i = 0; i < order->count; i++)
        TRY(add_key(keys, order->keys[i], block->columns[order->keys[i].column], err));
    keys->block = block_create(keys->columns.count, block->rows);
    for (size_t i = 0; i < keys->columns.count; i++)
        keys->block->columns[i] = MOVE(keys->columns.items[i]);
    *order = (struct sort_order){keys->order.items, keys->order.count};
    return 0;
}

// Positions [first, first + count) of the arrays below.
struct span {
    size_t first, count;
};

struct sorter {
    struct sort_order order;
    const struct block *block;
    size_t limit;
    uint32_t *rows, *spare_rows;
    uint64_t *ranks, *spare_ranks;
    sort_check_fn *check; // or NULL
    void *context;
    size_t unchecked_rows;
    int code; // once it is set, every step returns at once
    struct error *err;
};

static bool gives_up(struct sorter *sorter, size_t rows) {
    if (UNLIKELY((sorter->unchecked_rows += rows) >= ROWS_PER_CHECK)) {
        sorter->unchecked_rows = 0;
        if (sorter->check && !sorter->code)
            sorter->code = sorter->check(sorter->context, sorter->err);
    }
    return sorter->code;
}

static void sorter_cleanup(struct sorter *sorter) {
    data_free(sorter->spare_rows);
    data_free(sorter->ranks);
    data_free(sorter->spare_ranks);
}

static void insertion_sort(uint64_t *ranks, uint32_t *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t rank = ranks[i];
        uint32_t row = rows[i];
        size_t at = i;
        for (; at > 0 && ranks[at - 1] > rank; at--) {
            ranks[at] = ranks[at - 1];
            rows[at] = rows[at - 1];
        }
        ranks[at] = rank;
        rows[at] = row;
    }
}

// False if the ranks are in order already.
CPU_CLONES static bool survey(const uint64_t *ranks, size_t count, uint64_t *least,
                              uint64_t *most) {
    uint64_t low = ranks[0], high = ranks[0], descents = 0;
    for (size_t i = 1; i < count; i++) {
        low = ranks[i] < low ? ranks[i] : low;
        high = ranks[i] > high ? ranks[i] : high;
        descents += ranks[i] < ranks[i - 1];
    }
    *least = low;
    *most = high;
    return descents > 0;
}

static void radix_sort(struct sorter *sorter, struct span span) {
    uint64_t *ranks = sorter->ranks + span.first, least, most;
    uint32_t *rows = sorter->rows + span.first;
    if (span.count <= INSERTION_ROWS) return insertion_sort(ranks, rows, span.count);
    if (gives_up(sorter, span.count) || !survey(ranks, span.count, &least, &most)) return;
    int bits = MIN(64 - __builtin_clzll(span.count), (int)MAX_RADIX_BITS);
    int shift = MAX(64 - __builtin_clzll(most - least) - bits, 0);
    size_t buckets = ((most - least) >> shift) + 1;
    uint32_t ends[(1 << MAX_RADIX_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t i = 0; i < span.count; i++) ends[((ranks[i] - least) >> shift) + 1]++;
    for (size_t i = 1; i < buckets; i++) ends[i] += ends[i - 1];
    for (size_t i = 0; i < span.count; i++) {
        uint32_t to = ends[(ranks[i] - least) >> shift]++;
        sorter->spare_ranks[to] = ranks[i];
        sorter->spare_rows[to] = rows[i];
    }
    memcpy(ranks, sorter->spare_ranks, span.count * sizeof *ranks);
    memcpy(rows, sorter->spare_rows, span.count * sizeof *rows);
    if (!shift) return;
    for (size_t i = 0, start = 0; i < buckets && span.first + start < sorter->limit;
         start = ends[i++])
        if (ends[i] - start > 1)
            radix_sort(sorter, (struct span){span.first + start, ends[i] - start});
}

static void replace_top(uint64_t *heap, size_t count, uint64_t rank) {
    size_t at = 0;
    for (size_t child; (child = at * 2 + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= rank) break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
}

// Where only a few of many rows are wanted, moves those that can be among them to the front.
static struct span shortlist(struct sorter *sorter, struct span span) {
    size_t wanted = sorter->limit - span.first, kept = 0;
    if (wanted > span.count / SHORTLIST_SHARE) return span;
    uint64_t *ranks = sorter->ranks + span.first, *best = sorter->spare_ranks;
    uint32_t *rows = sorter->rows + span.first;
    memset(best, 0xff, wanted * sizeof *best);
    for (size_t i = 0; i < span.count; i++) {
        if (LIKELY(ranks[i] > best[0])) continue;
        if (ranks[i] < best[0]) replace_top(best, wanted, ranks[i]);
        ranks[kept] = ranks[i];
        rows[kept++] = rows[i];
    }
    return (struct span){span.first, kept};
}

// What to rank rows by next.
struct stage {
    size_t key;
    bool past_nulls; // the rows are known not to be NULL in this key
    size_t offset;   // into a string, or a wide number from its top
    size_t depth;
};

// A key column's values, whatever its shape.
struct values {
    const struct column *flat;
    const uint32_t *codes; // or NULL
};

static inline size_t value_row(struct values values, uint32_t row) {
    return values.codes ? values.codes[row] : row;
}

static inline uint64_t rank_of_float(double value, const struct sort_key *key) {
    if (isnan(value)) return key->nulls_first == key->descending ? UINT64_MAX : 0;
    uint64_t bits;
    value += 0.0; // -0 equals 0
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1UL << 63;
}

ALWAYS_INLINE uint64_t rank_of_number(const void *data, size_t row, const struct sort_key *key,
                                      enum type_kind kind) {
    const uint64_t sign = 1UL << 63;
    switch (kind) {
    case TYPE_UINT8: return ((const uint8_t *)data)[row];
    case TYPE_UINT16: return ((const uint16_t *)data)[row];
    case TYPE_UINT32: return ((const uint32_t *)data)[row];
    case TYPE_INT8: return ((const int8_t *)data)[row] ^ sign;
    case TYPE_INT16: return ((const int16_t *)data)[row] ^ sign;
    case TYPE_INT32: return ((const int32_t *)data)[row] ^ sign;
    case TYPE_INT64: return ((const int64_t *)data)[row] ^ sign;
    case TYPE_FLOAT32: return rank_of_float(((const float *)data)[row], key);
    case TYPE_FLOAT64: return rank_of_float(((const double *)data)[row], key);
    default: return ((const uint64_t *)data)[row];
    }
}

ALWAYS_INLINE void rank_kind(struct values values, const struct sort_key *key, const uint32_t *rows,
                             size_t count, uint64_t *restrict ranks, enum type_kind kind) {
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    const void *data = column_data(values.flat);
    for (size_t i = 0; i < count; i++)
        ranks[i] = rank_of_number(data, value_row(values, rows[i]), key, kind) ^ flip;
}

static void rank_numbers(struct values values, const struct sort_key *key, const uint32_t *rows,
                         size_t count, uint64_t *restrict ranks) {
    enum type_kind kind = values.flat->type->physical;
    switch ((int)kind) {
    case TYPE_UINT16: return rank_kind(values, key, rows, count, ranks, TYPE_UINT16);
    case TYPE_UINT32: return rank_kind(values, key, rows, count, ranks, TYPE_UINT32);
    case TYPE_UINT64: return rank_kind(values, key, rows, count, ranks, TYPE_UINT64);
    case TYPE_INT64: return rank_kind(values, key, rows, count, ranks, TYPE_INT64);
    default: return rank_kind(values, key, rows, count, ranks, kind);
    }
}

static void rank_strings(struct values values, const struct sort_key *key, size_t offset,
                         const uint32_t *rows, size_t count, uint64_t *restrict ranks) {
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    size_t width = values.flat->type->width;
    for (size_t i = 0; i < count; i++) {
        size_t row = value_row(values, rows[i]);
        struct slice text = width ? SLICE(values.flat->data.data + row * width, width)
                                  : column_string(values.flat, row);
        size_t left = text.size - offset, taken = MIN(left, (size_t)CHUNK_BYTES);
        uint64_t word = 0;
        if (left) memcpy(&word, text.data + offset, sizeof word);
        word = __builtin_bswap64(word & ((1UL << taken * 8) - 1));
        ranks[i] = (word | MIN(left, (size_t)CHUNK_BYTES + 1)) ^ flip;
    }
}

// A UUID is ordered as an unsigned number, by its second half first.
static void rank_wide(struct values values, const struct sort_key *key, size_t offset,
                      const uint32_t *rows, size_t count, uint64_t *restrict ranks) {
    const struct type *type = values.flat->type;
    bool has_sign = !offset && type->kind != TYPE_UUID && !type->is_unsigned;
    uint64_t flip = (key->descending ? UINT64_MAX : 0) ^ (uint64_t)has_sign << 63;
    const char *words = values.flat->data.data + type->width - offset - sizeof *ranks;
    for (size_t i = 0; i < count; i++) {
        memcpy(&ranks[i], words + value_row(values, rows[i]) * type->width, sizeof *ranks);
        ranks[i] ^= flip;
    }
}

static void rank_nulls(struct values values, const struct sort_key *key, const uint32_t *rows,
                       size_t count, uint64_t *restrict ranks) {
    const uint8_t *nulls = column_nulls(values.flat);
    for (size_t i = 0; i < count; i++)
        ranks[i] = nulls[value_row(values, rows[i])] != key->nulls_first;
}

static int compare_rows(const void *a, const void *b, void *context) {
    struct sorter *sorter = context;
    if (gives_up(sorter, 1)) return 0;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int result = sort_compare(sorter->order, sorter->block, left, sorter->block, right);
    return result ? result : COMPARE(left, right);
}

// Holds only twice the rows that are wanted, and drops at once what sorts after the last of those.
static void sort_by_comparing(struct sorter *sorter, struct span span) {
    uint32_t *rows = sorter->rows + span.first;
    size_t wanted = sorter->limit - span.first, kept = 0;
    bool has_last = false;
    for (size_t i = 0; i < span.count; i++) {
        if (has_last && compare_rows(&rows[i], &rows[wanted - 1], sorter) > 0) continue;
        rows[kept++] = rows[i];
        if (kept < 2 * wanted) continue;
        qsort_r(rows, kept, sizeof *rows, compare_rows, sorter);
        kept = wanted;
        has_last = true;
    }
    qsort_r(rows, kept, sizeof *rows, compare_rows, sorter);
}

static bool is_text(const struct type *type) {
    return type_is_string(type) || type->kind == TYPE_IPV6;
}

static bool is_wide(const struct type *type) {
    return type->physical == TYPE_DECIMAL || type->kind == TYPE_UUID;
}

// What separates rows that have the same `rank` at `stage`.
static struct stage stage_after(struct stage stage, const struct sort_key *key,
                                const struct type *type, uint64_t rank) {
    if (type->nullable && !stage.past_nulls) {
        if (rank == key->nulls_first) return (struct stage){stage.key, true, 0, stage.depth + 1};
    } else if (is_text(type) && (uint8_t)(key->descending ? ~rank : rank) > CHUNK_BYTES) {
        return (struct stage){stage.key, true, stage.offset + CHUNK_BYTES, stage.depth + 1};
    } else if (is_wide(type) && stage.offset + sizeof rank < type->width) {
        return (struct stage){stage.key, true, stage.offset + sizeof rank, stage.depth + 1};
    }
    return (struct stage){.key = stage.key + 1, .depth = stage.depth + 1};
}

// False if the rows have to be compared instead.
static bool rank_rows(const struct column *column, const struct sort_key *key, struct stage stage,
                      const uint32_t *rows, size_t count, uint64_t *ranks) {
    if (stage.depth > MAX_DEPTH) return false;
    if (column->shape == COLUMN_CONST) {
        if (!rank_rows(column->values, key, stage, &(uint32_t){0}, 1, ranks)) return false;
        for (size_t i = 1; i < count; i++) ranks[i] = ranks[0];
        return true;
    }
    struct values values = {column, NULL};
    if (column->shape == COLUMN_DICTIONARY)
        values = (struct values){column->values, column_codes(column)};
    if (column->type->nullable && !stage.past_nulls)
        rank_nulls(values, key, rows, count, ranks);
    else if (is_text(column->type))
        rank_strings(values, key, stage.offset, rows, count, ranks);
    else if (column->type->physical <= TYPE_FLOAT64)
        rank_numbers(values, key, rows, count, ranks);
    else if (is_wide(column->type))
        rank_wide(values, key, stage.offset, rows, count, ranks);
    else
        return false;
    return true;
}

static void sort_span(struct sorter *sorter, struct span span, struct stage stage) {
    const struct sort_key *keys = sorter->order.keys;
    struct column *const *columns = sorter->block->columns;
    while (stage.key < sorter->order.count &&
           columns[keys[stage.key].column]->shape == COLUMN_CONST)
        stage.key++;
    if (stage.key == sorter->order.count || gives_up(sorter, span.count)) return;
    const struct column *column = columns[keys[stage.key].column];
    if (!rank_rows(column, &keys[stage.key], stage, sorter->rows + span.first, span.count,
                   sorter->ranks + span.first))
        return sort_by_comparing(sorter, span);
    span = shortlist(sorter, span);
    radix_sort(sorter, span);
    const struct type *type = column->type;
    if (stage.key + 1 == sorter->order.count && !type->nullable && type->physical <= TYPE_FLOAT64)
        return;
    size_t end = span.first + span.count;
    for (size_t first = span.first, next; first < end && first < sorter->limit; first = next) {
        uint64_t rank = sorter->ranks[first];
        for (next = first + 1; next < end && sorter->ranks[next] == rank;) next++;
        if (next - first > 1)
            sort_span(sorter, (struct span){first, next - first},
                      stage_after(stage, &keys[stage.key], type, rank));
    }
}

int sort_permutation(struct sort_order order, const struct block *block, size_t limit,
                     uint32_t *rows, struct error *err) {
    return sort_permutation_checked(order, block, limit, NULL, NULL, rows, err);
}

int sort_permutation_checked(struct sort_order order, const struct block *block, size_t limit,
                             sort_check_fn *check, void *context, uint32_t *rows,
                             struct error *err) {
    size_t count = block->rows;
    if (count > UINT32_MAX)
        return FAIL(err, ERR_TOO_MANY_ROWS, "Cannot sort %zu rows in one block", count);
    for (size_t i = 0; i < count; i++) rows[i] = i;
    if (count < 2 || !order.count) return 0;
    AUTO(keys) keys = {0};
    TRY(keys_init(&keys, &order, block, err));
    AUTO(sorter) sorter = {order,        keys.block,     limit ? limit : count,
                           .rows = rows, .check = check, .context = context,
                           .err = err};
    TRY(data_resize(&sorter.spare_rows, count * sizeof *rows, err));
    TRY(data_resize(&sorter.ranks, count * sizeof *sorter.ranks, err));
    TRY(data_resize(&sorter.spare_ranks, count * sizeof *sorter.ranks, err));
    sort_span(&sorter, (struct span){0, count}, (struct stage){0});
    return sorter.code;
}

int sort_mark_up_to(struct sort_order order, const struct block *block, const struct block *bound,
                    struct column **out, struct error *err) {
    AUTO(keys) keys = {0};
    AUTO(keys) last = {0};
    AUTO_DATA uint32_t *tied = NULL;
    AUTO_DATA uint64_t *ranks = NULL;
    size_t count = block->rows;
    TRY(keys_init(&last, &(struct sort_order){order.keys, order.count}, bound, err));
    TRY(keys_init(&keys, &order, block, err));
    TRY(data_resize(&tied, count * sizeof *tied, err));
    TRY(data_resize(&ranks, count * sizeof *ranks, err));
    TRY(column_create(type_of(TYPE_UINT8), count, out, err));
    uint8_t *marks = column_data_mut(*out);
    for (size_t i = 0; i < count; i++) tied[i] = i, marks[i] = 1;

    for (struct stage stage = {0}; count && stage.key < order.count;) {
        const struct sort_key *key = &order.keys[stage.key];
        const struct column *column = keys.block->columns[stage.key];
        uint64_t most = 0;
        if (!rank_rows(last.block->columns[stage.key], key, stage, &(uint32_t){0}, 1, &most) ||
            !rank_rows(column, key, stage, tied, count, ranks)) {
            for (size_t i = 0; i < count; i++)
                marks[tied[i]] = sort_compare(order, keys.block, tied[i], last.block, 0) <= 0;
            break;
        }
        size_t still = 0;
        for (size_t i = 0; i < count; i++) {
            marks[tied[i]] = ranks[i] <= most;
            tied[still] = tied[i];
            still += ranks[i] == most;
        }
        count = still;
        stage = stage_after(stage, key, column->type, most);
    }
    return 0;
}
