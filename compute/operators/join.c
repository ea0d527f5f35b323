#include "compute/operators/join.h"

#include "compute/operators/join_index.h"

enum { MAX_PAIRS = 65536 };

struct join_table {
    const struct join_spec *spec;
    struct block *right; // its values, though not its keys, have a last row of defaults at `count`
    size_t count;
    atomic_uchar *matched; // by right row
    size_t next_unmatched;
    size_t index_count;
    struct join_index indexes[]; // by alternative
};

struct pairs {
    uint32_t *left, *right;
    size_t count;
};

DEFINE_CLEANUP(join_table, join_table_destroy)

static size_t first_value(const struct join_spec *spec) {
    return spec->key_count + (spec->asof != ASOF_NONE);
}

int join_table_create(const struct join_spec *spec, struct block **right, size_t threads,
                      struct join_table **out, struct error *err) {
    size_t index_count = MAX(spec->alternatives.count, (size_t)1);
    AUTO(join_table) *table = mem_alloc(sizeof *table + index_count * sizeof *table->indexes);
    table->spec = spec;
    table->right = MOVE(*right);
    table->count = table->right->rows;
    table->index_count = index_count;
    if (table->count >= INT32_MAX)
        return FAIL(err, ERR_TOO_MANY_ROWS, "The right side of a join has over 2^31 rows");
    struct join_key key = {.has_asof = spec->asof != ASOF_NONE};
    for (size_t i = 0; i < index_count; i++, key.first += key.count) {
        key.count = spec->alternatives.count ? spec->alternatives.items[i] : spec->key_count;
        TRY(join_index_init(&table->indexes[i], key, table->right, threads, err));
    }
    if (spec->keeps_right || spec->matches == MATCHES_ONE_PER_KEY)
        TRY(data_zeroed(&table->matched, table->count, err));
    for (size_t i = first_value(spec); i < table->right->count; i++)
        column_push_default(table->right->columns[i]);
    *out = MOVE(table);
    return 0;
}

void join_table_destroy(struct join_table *table) {
    if (!table) return;
    for (size_t i = 0; i < table->index_count; i++) join_index_cleanup(&table->indexes[i]);
    block_destroy(table->right);
    data_free(table->matched);
    mem_free(table);
}

static size_t count_runs(const uint32_t *rows, size_t count) {
    size_t runs = count > 0;
    for (size_t i = 1; i < count; i++) runs += rows[i] != rows[i - 1];
    return runs;
}

// A dictionary with a value for each run of equal `rows`.
static int gather_runs(const struct column *column, const uint32_t *rows, size_t count, size_t runs,
                       struct column **out, struct error *err) {
    AUTO_DATA uint32_t *heads = NULL;
    AUTO(column) *values = column_empty(column->type);
    TRY(data_resize(&heads, runs * sizeof *heads, err));
    TRY(column_create_dictionary(values, count, out, err));
    uint32_t *codes = column_data_mut(*out), run = codes[0] = 0;
    heads[0] = rows[0];
    for (size_t i = 1; i < count; i++) {
        codes[i] = run += rows[i] != rows[i - 1];
        heads[run] = rows[i];
    }
    return column_append_rows(values, column, heads, runs, err);
}

// A small table's strings are not copied: it becomes their dictionary.
static int gather_right(const struct column *column, const uint32_t *rows, size_t count,
                        struct column **out, struct error *err) {
    if (column->type->kind != TYPE_STRING) return column_gather(column, rows, count, out, err);
    if (column->rows > count) {
        size_t runs = count_runs(rows, count);
        return runs < count / 2 ? gather_runs(column, rows, count, runs, out, err)
                                : column_gather(column, rows, count, out, err);
    }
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
    data_free(probe->own_matched);
    *probe = (struct join_probe){0};
}

int join_probe_start(struct join_probe *probe, const struct join_table *table, struct block **left,
                     uint8_t *matched, struct error *err) {
    const struct block *block = probe->left = MOVE(*left);
    TRY(data_resize(&probe->ids, table->index_count * block->rows * sizeof *probe->ids, err));
    if (table->spec->condition && !matched) TRY(data_zeroed(&probe->own_matched, block->rows, err));
    probe->matched = matched ? matched : probe->own_matched;
    for (size_t i = 0; i < table->index_count; i++)
        TRY(join_index_find(&table->indexes[i], block, probe->ids + i * block->rows, err));
    return 0;
}

// Of a key's candidates, which are in ASOF order, the nearest that qualifies, if any.
static struct join_span nearest_of(const struct join_table *table, const struct join_probe *probe,
                                   struct join_span span) {
    enum asof_order asof = table->spec->asof;
    const struct column *left = probe->left->columns[table->spec->key_count];
    const struct column *right = table->right->columns[table->spec->key_count];
    int passed =
        asof == ASOF_LESS || asof == ASOF_GREATER_OR_EQUAL ? 0 : 1; // equal ones too, or not
    size_t low = span.begin, high = span.end;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (column_compare(left, probe->row, right, table->indexes->rows[middle]) >= passed)
            low = middle + 1;
        else
            high = middle;
    }
    bool looks_back = asof >= ASOF_GREATER_OR_EQUAL;
    bool exists = low != (looks_back ? span.begin : span.end);
    low -= looks_back && exists;
    return (struct join_span){low, low + exists};
}

// Whether a match is wanted in the result.
static bool accept(struct join_table *table, uint32_t right_row) {
    const struct join_spec *spec = table->spec;
    if (spec->keeps_right)
        atomic_store_explicit(&table->matched[right_row], 1, memory_order_relaxed);
    if (spec->matches != MATCHES_ONE_PER_KEY) return spec->matches != MATCHES_NONE;
    bool has_one_key = spec->key_count && !spec->alternatives.count;
    return !atomic_exchange(
        &table->matched[has_one_key ? table->indexes->ids[right_row] : right_row], 1);
}

// Whether an earlier alternative has made the pair a candidate.
static bool is_repeated(const struct join_probe *probe, const struct join_table *table,
                        uint32_t right_row) {
    for (size_t i = 0; i < probe->alternative; i++) {
        uint32_t id = probe->ids[i * probe->left->rows + probe->row];
        if (id != KEY_ABSENT && id == table->indexes[i].ids[right_row]) return true;
    }
    return false;
}

// Adds the row's candidates under one alternative. Without a condition the pairs are final, and an
// unmatched row keeps its place among them. False if they are full before the last.
ALWAYS_INLINE bool add_candidates(struct join_probe *probe, struct join_table *table,
                                  struct pairs *pairs) {
    const struct join_spec *spec = table->spec;
    const struct join_index *index = &table->indexes[probe->alternative];
    bool is_final = !spec->condition;
    struct join_span span =
        join_index_span(index, probe->ids[probe->alternative * probe->left->rows + probe->row]);
    if (spec->asof) span = nearest_of(table, probe, span);
    if (span.begin == span.end && is_final && spec->keeps_left) {
        pairs->left[pairs->count] = probe->row;
        pairs->right[pairs->count++] = table->count;
    }
    if (spec->matches != MATCHES_ALL)
        span.end = is_final                     ? MIN(span.end, span.begin + 1)
                   : probe->matched[probe->row] ? span.begin
                                                : span.end;
    for (; span.begin + probe->taken < span.end; probe->taken++) {
        if (pairs->count == MAX_PAIRS) return false;
        uint32_t right_row = join_index_row(index, span.begin + probe->taken);
        pairs->left[pairs->count] = probe->row;
        pairs->right[pairs->count] = right_row;
        pairs->count += is_final ? accept(table, right_row) : !is_repeated(probe, table, right_row);
    }
    probe->taken = 0;
    return true;
}

// The common case: no right key repeats, and nothing but the keys decides.
static bool is_lookup(const struct join_table *table) {
    const struct join_spec *spec = table->spec;
    return !table->indexes->starts && !spec->condition && !table->matched &&
           spec->matches != MATCHES_NONE;
}

static void look_up_pairs(struct join_probe *probe, const struct join_table *table,
                          struct pairs *pairs) {
    size_t count = 0, rows = probe->left->rows;
    uint32_t defaults = table->count;
    bool keeps_left = table->spec->keeps_left;
    for (size_t row = 0; row < rows; row++) {
        uint32_t id = probe->ids[row];
        pairs->left[count] = row;
        pairs->right[count] = MIN(id, defaults);
        count += keeps_left | (id != KEY_ABSENT);
    }
    pairs->count = count;
    probe->row = rows;
}

static void find_pairs(struct join_probe *probe, struct join_table *table, struct pairs *pairs) {
    if (is_lookup(table)) return look_up_pairs(probe, table, pairs);
    for (; probe->row < probe->left->rows && pairs->count < MAX_PAIRS;
         probe->row++, probe->alternative = 0)
        for (; probe->alternative < table->index_count; probe->alternative++)
            if (!add_candidates(probe, table, pairs)) return;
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
        pairs->count += accept(table, right);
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
