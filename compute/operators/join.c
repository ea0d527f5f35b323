#include "compute/operators/join.h"

#include "compute/column/key_table.h"
#include "compute/operators/sort.h"

enum { MAX_PAIRS = 65536 };

// The right rows of key k are `rows[starts[k]]` to `rows[starts[k + 1] - 1]`.
struct join_table {
    const struct join_spec *spec;
    struct block *right; // with a last row of defaults, at `count`
    size_t count;
    struct key_table *keys; // NULL without equality keys
    uint32_t *starts, *rows;
    atomic_uchar *matched; // by right row
    size_t next_unmatched;
};

struct pairs {
    uint32_t *left, *right;
    size_t count;
};

DEFINE_CLEANUP(join_table, join_table_destroy)

static size_t first_value(const struct join_spec *spec) {
    return spec->key_count + (spec->asof != ASOF_NONE);
}

// Gives KEY_ABSENT to the rows with a NULL among their keys.
static int exclude_nulls(const struct join_spec *spec, const struct block *block, uint32_t *ids,
                         struct error *err) {
    for (size_t i = 0; i < first_value(spec); i++) {
        AUTO(column) *flat = NULL;
        if (!block->columns[i]->type->nullable) continue;
        TRY(column_flatten(block->columns[i], &flat, err));
        for (size_t row = 0; row < block->rows; row++)
            ids[row] |= -(uint32_t)column_nulls(flat)[row];
    }
    return 0;
}

static int index_rows(struct join_table *table, const uint32_t *ids, size_t key_count,
                      struct error *err) {
    const struct join_spec *spec = table->spec;
    AUTO_DATA uint32_t *order = NULL;
    if (spec->asof && table->count) {
        TRY(data_resize(&order, table->count * sizeof *order, err));
        TRY(sort_permutation((struct sort_order){&(struct sort_key){spec->key_count}, 1},
                             table->right, 0, order, err));
    }
    TRY(data_zeroed(&table->starts, (key_count + 2) * sizeof *table->starts, err));
    TRY(data_resize(&table->rows, table->count * sizeof *table->rows, err));
    for (size_t row = 0; row < table->count; row++)
        if (ids[row] != KEY_ABSENT) table->starts[ids[row] + 2]++;
    for (size_t key = 2; key <= key_count; key++) table->starts[key] += table->starts[key - 1];
    for (size_t i = 0; i < table->count; i++) {
        size_t row = order ? order[i] : i;
        if (ids[row] != KEY_ABSENT) table->rows[table->starts[ids[row] + 1]++] = row;
    }
    return 0;
}

int join_table_create(const struct join_spec *spec, struct block **right, struct join_table **out,
                      struct error *err) {
    AUTO(join_table) *table = NEW(join_table);
    table->spec = spec;
    table->right = MOVE(*right);
    table->count = table->right->rows;
    if (table->count >= INT32_MAX)
        return FAIL(err, ERR_TOO_MANY_ROWS, "The right side of a join has over 2^31 rows");
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_zeroed(&ids, table->count * sizeof *ids, err));
    if (spec->key_count) {
        AUTO_FREE const struct type **types = mem_alloc(spec->key_count * sizeof *types);
        for (size_t i = 0; i < spec->key_count; i++) types[i] = spec->right->items[i].type;
        table->keys = key_table_create(types, spec->key_count);
        TRY(key_table_insert(table->keys, table->right->columns, table->count, ids, err));
    }
    TRY(exclude_nulls(spec, table->right, ids, err));
    TRY(index_rows(table, ids, table->keys ? key_table_count(table->keys) : 1, err));
    if (spec->keeps_right || spec->matches == MATCHES_ONE_PER_KEY)
        TRY(data_zeroed(&table->matched, table->count, err));
    for (size_t i = 0; i < table->right->count; i++) column_push_default(table->right->columns[i]);
    table->right->rows++;
    *out = MOVE(table);
    return 0;
}

void join_table_destroy(struct join_table *table) {
    if (!table) return;
    block_destroy(table->right);
    key_table_destroy(table->keys);
    data_free(table->starts);
    data_free(table->rows);
    data_free(table->matched);
    mem_free(table);
}

// A small table's strings are not copied: it becomes their dictionary.
static int gather_right(const struct column *column, const uint32_t *rows, size_t count,
                        struct column **out, struct error *err) {
    if (column->type->kind != TYPE_STRING || column->rows > count)
        return column_gather(column, rows, count, out, err);
    TRY(column_create_dictionary(column, count, out, err));
    memcpy(column_data_mut(*out), rows, count * sizeof *rows);
    return 0;
}

static bool is_identity(const uint32_t *rows, size_t count) {
    uint32_t difference = 0;
    for (size_t i = 0; i < count; i++) difference |= rows[i] ^ (uint32_t)i;
    return difference == 0;
}

// Without a `left` block, that side gets defaults. `used` may be NULL for all columns.
static int assemble(const struct join_table *table, const struct block *left, struct pairs pairs,
                    const bool *used, struct block **out, struct error *err) {
    const struct join_spec *spec = table->spec;
    size_t first = first_value(spec), left_count = spec->left->count - first;
    AUTO(block) *block = block_create(left_count + spec->right->count - first, pairs.count);
    bool is_whole = left && pairs.count == left->rows && is_identity(pairs.left, pairs.count);
    for (size_t i = 0; i < block->count; i++) {
        struct column **column = &block->columns[i];
        if (used && !used[i]) continue;
        if (i >= left_count)
            TRY(gather_right(table->right->columns[first + i - left_count], pairs.right,
                             pairs.count, column, err));
        else if (left && !is_whole)
            TRY(column_gather(left->columns[first + i], pairs.left, pairs.count, column, err));
        else
            *column = left ? column_ref(left->columns[first + i])
                           : column_defaults(spec->left->items[first + i].type, pairs.count);
    }
    *out = MOVE(block);
    return 0;
}

int join_table_next_unmatched(struct join_table *table, struct block **out, struct error *err) {
    *out = NULL;
    if (!table->spec->keeps_right || table->next_unmatched == table->count) return 0;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, MAX_PAIRS * sizeof *rows, err));
    size_t count = 0;
    for (; table->next_unmatched < table->count && count < MAX_PAIRS; table->next_unmatched++)
        if (!table->matched[table->next_unmatched]) rows[count++] = table->next_unmatched;
    return assemble(table, NULL, (struct pairs){NULL, rows, count}, NULL, out, err);
}

void join_probe_cleanup(struct join_probe *probe) {
    block_destroy(probe->left);
    data_free(probe->ids);
    data_free(probe->matched);
    *probe = (struct join_probe){0};
}

int join_probe_start(struct join_probe *probe, const struct join_table *table, struct block **left,
                     struct error *err) {
    const struct block *block = probe->left = MOVE(*left);
    TRY(data_zeroed(&probe->ids, block->rows * sizeof *probe->ids, err));
    if (table->spec->condition) TRY(data_zeroed(&probe->matched, block->rows, err));
    if (table->keys) TRY(key_table_find(table->keys, block->columns, block->rows, probe->ids, err));
    return exclude_nulls(table->spec, block, probe->ids, err);
}

// Narrows a key's candidates, which are in ASOF order, to the nearest that qualifies, if any.
static void narrow_to_nearest(const struct join_table *table, const struct join_probe *probe,
                              size_t *begin, size_t *end) {
    enum asof_order asof = table->spec->asof;
    const struct column *left = probe->left->columns[table->spec->key_count];
    const struct column *right = table->right->columns[table->spec->key_count];
    int passed =
        asof == ASOF_LESS || asof == ASOF_GREATER_OR_EQUAL ? 0 : 1; // equal ones too, or not
    size_t low = *begin, high = *end;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (column_compare(left, probe->row, right, table->rows[middle]) >= passed)
            low = middle + 1;
        else
            high = middle;
    }
    bool looks_back = asof >= ASOF_GREATER_OR_EQUAL, exists = low != (looks_back ? *begin : *end);
    *begin = low - (looks_back && exists);
    *end = *begin + exists;
}

// Whether a match is wanted in the result.
static bool accept(struct join_table *table, uint32_t id, uint32_t right_row) {
    if (table->spec->keeps_right)
        atomic_store_explicit(&table->matched[right_row], 1, memory_order_relaxed);
    if (table->spec->matches != MATCHES_ONE_PER_KEY) return table->spec->matches != MATCHES_NONE;
    return !atomic_exchange(&table->matched[table->rows[table->starts[id]]], 1);
}

// Without a condition the pairs are final, and an unmatched row keeps its place among them.
static void find_pairs(struct join_probe *probe, struct join_table *table, struct pairs *pairs) {
    const struct join_spec *spec = table->spec;
    bool is_final = !spec->condition, wants_all = spec->matches == MATCHES_ALL;
    for (; probe->row < probe->left->rows && pairs->count < MAX_PAIRS;
         probe->row++, probe->taken = 0) {
        uint32_t id = probe->ids[probe->row];
        size_t begin = id == KEY_ABSENT ? 0 : table->starts[id],
               end = id == KEY_ABSENT ? 0 : table->starts[id + 1];
        if (spec->asof) narrow_to_nearest(table, probe, &begin, &end);
        if (begin == end && is_final && spec->keeps_left) {
            pairs->left[pairs->count] = probe->row;
            pairs->right[pairs->count++] = table->count;
        }
        if (!wants_all)
            end = is_final ? MIN(end, begin + 1) : probe->matched[probe->row] ? begin : end;
        for (; begin + probe->taken < end; probe->taken++) {
            if (pairs->count == MAX_PAIRS) return;
            uint32_t right_row = pairs->right[pairs->count] = table->rows[begin + probe->taken];
            pairs->left[pairs->count] = probe->row;
            pairs->count += !is_final || accept(table, id, right_row);
        }
    }
}

static int test_pairs(struct join_probe *probe, struct join_table *table, struct pairs *pairs,
                      struct error *err) {
    const struct join_spec *spec = table->spec;
    AUTO_FREE bool *used = mem_alloc(spec->left->count + spec->right->count);
    AUTO(block) *candidates = NULL;
    AUTO(column) *verdicts = NULL;
    AUTO_DATA uint32_t *passed = NULL;
    expr_mark_inputs(spec->condition, used);
    TRY(assemble(table, probe->left, *pairs, used, &candidates, err));
    TRY(expr_evaluate(spec->condition, candidates, &verdicts, err));
    TRY(data_resize(&passed, pairs->count * sizeof *passed, err));
    size_t count = column_true_rows(verdicts, passed);
    pairs->count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t left = pairs->left[passed[i]], right = pairs->right[passed[i]];
        if (probe->matched[left] && spec->matches != MATCHES_ALL) continue;
        probe->matched[left] = 1;
        pairs->left[pairs->count] = left;
        pairs->right[pairs->count] = right;
        pairs->count += accept(table, probe->ids[left], right);
    }
    return 0;
}

int join_probe_next(struct join_probe *probe, struct join_table *table, struct block **out,
                    struct error *err) {
    const struct join_spec *spec = table->spec;
    size_t rows = probe->left->rows;
    AUTO_DATA uint32_t *storage = NULL;
    TRY(data_resize(&storage, 2 * (MAX_PAIRS + rows) * sizeof *storage, err));
    struct pairs pairs = {storage, storage + MAX_PAIRS + rows};
    find_pairs(probe, table, &pairs);
    if (spec->condition) TRY(test_pairs(probe, table, &pairs, err));
    bool is_done = probe->row == rows;
    for (size_t row = 0; is_done && spec->condition && spec->keeps_left && row < rows; row++) {
        pairs.left[pairs.count] = row;
        pairs.right[pairs.count] = table->count;
        pairs.count += !probe->matched[row];
    }
    TRY(assemble(table, probe->left, pairs, NULL, out, err));
    if (is_done) join_probe_cleanup(probe);
    return 0;
}
