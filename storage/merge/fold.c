// The engines that keep some rows of a run and drop the others.
#include "storage/merge/fold.h"

struct selection {
    const struct column *version; // or NULL
    const int8_t *marks;          // the signs, or is_deleted; or NULL
    bool only_live;
    uint32_t *kept;
    size_t count;
    int8_t deleted; // the mark of a row that replaces others only to delete them
};

static void keep_newest(struct selection *s, const uint32_t *rows, size_t count) {
    uint32_t newest = rows[count - 1];
    for (size_t i = count - 1; s->version && i-- > 0;)
        if (column_compare(s->version, rows[i], s->version, newest) > 0) newest = rows[i];
    if (!s->only_live || !s->marks || s->marks[newest] != s->deleted) s->kept[s->count++] = newest;
}

// Of a history of states and cancellations, its first cancellation and its last state may stay.
static void keep_uncancelled(struct selection *s, const uint32_t *rows, size_t count) {
    ptrdiff_t balance = 0, first_cancel = -1, last_state = -1;
    for (size_t i = 0; i < count; i++) {
        balance += s->marks[rows[i]] > 0 ? 1 : -1;
        if (s->marks[rows[i]] > 0)
            last_state = rows[i];
        else if (first_cancel < 0)
            first_cancel = rows[i];
    }
    if (!balance && s->marks[rows[count - 1]] <= 0) return;
    if (balance <= 0 && !s->only_live) s->kept[s->count++] = first_cancel;
    if (balance >= 0) s->kept[s->count++] = last_state;
}

static void keep_unpaired(struct selection *s, const uint32_t *rows, size_t count) {
    size_t bottom = s->count;
    for (size_t i = 0; i < count; i++)
        if (s->count > bottom && s->marks[s->kept[s->count - 1]] != s->marks[rows[i]])
            s->count--;
        else
            s->kept[s->count++] = rows[i];
}

static ptrdiff_t mark_column(const struct folding *folding) {
    return MAX(folding->sign, folding->deleted);
}

int fold_select(const struct schema *schema, enum fold_goal goal, const struct block *block,
                const struct runs *runs, uint32_t *kept, size_t *count, struct error *err) {
    const struct folding *folding = &schema->folding;
    AUTO(column) *marks = NULL;
    if (mark_column(folding) >= 0)
        TRY(column_flatten(block->columns[mark_column(folding)], &marks, err));
    struct selection selection = {folding->version < 0 ? NULL : block->columns[folding->version],
                                  marks ? column_data(marks) : NULL, goal == FOLD_TO_SHOW, kept, 0};
    selection.deleted = folding->sign >= 0 ? -1 : 1;
    ASSERT(marks || folding->kind == FOLD_REPLACING);
    for (size_t run = 0; run < runs->count; run++) {
        const uint32_t *rows = runs->order + runs->starts[run];
        size_t size = runs->starts[run + 1] - runs->starts[run];
        if (folding->kind == FOLD_REPLACING)
            keep_newest(&selection, rows, size);
        else if (folding->kind == FOLD_COLLAPSING)
            keep_uncancelled(&selection, rows, size);
        else
            keep_unpaired(&selection, rows, size);
    }
    *count = selection.count;
    return 0;
}

int fold_rows(const struct schema *schema, enum fold_goal goal, const struct block *block,
              const struct runs *runs, struct block **out, struct error *err) {
    if (!folding_selects(&schema->folding)) return fold_combine(schema, block, runs, out, err);
    AUTO_DATA uint32_t *kept = NULL;
    size_t count = 0;
    TRY(data_resize(&kept, block->rows * sizeof *kept, err));
    TRY(fold_select(schema, goal, block, runs, kept, &count, err));
    return block_gather(block, kept, count, out, err);
}

void fold_mark_inputs(const struct schema *schema, bool *wanted) {
    const struct folding *folding = &schema->folding;
    EACH (key, &schema->sorting_key.exprs) expr_mark_inputs(*key, wanted);
    if (folding->version >= 0) wanted[folding->version] = true;
    if (mark_column(folding) >= 0) wanted[mark_column(folding)] = true;
    for (size_t i = 0; folding->columns && i < schema->stored.count; i++)
        wanted[i] |= folding->columns[i].role >= ROLE_SUM;
}

int fold_check(const struct schema *schema, const struct block *block, struct error *err) {
    const struct folding *folding = &schema->folding;
    ptrdiff_t position = mark_column(folding);
    if (position < 0 || !block->columns[position]) return 0;
    AUTO(column) *flat = NULL;
    TRY(column_flatten(block->columns[position], &flat, err));
    const int8_t *marks = column_data(flat), other = folding->sign >= 0 ? -1 : 0;
    for (size_t row = 0; row < flat->rows; row++)
        if (marks[row] != 1 && marks[row] != other)
            return FAIL(err, ERR_INCORRECT_DATA, "Column %s must be 1 or %d, not %ld",
                        schema->stored.items[position].name, other, column_get_int(flat, row));
    return 0;
}
