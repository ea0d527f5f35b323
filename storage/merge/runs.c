#include "storage/merge/runs.h"

#include "compute/column/sort.h"

void runs_cleanup(struct runs *runs) {
    data_free(runs->order);
    data_free(runs->starts);
}

ALWAYS_INLINE void mark_fixed(const char *data, size_t width, const uint32_t *order, size_t rows,
                              uint8_t *differs) {
    for (size_t i = 1; i < rows; i++)
        differs[i] |= memcmp(data + order[i] * width, data + order[i - 1] * width, width) != 0;
}

static void mark_changes(const struct column *flat, const uint32_t *order, uint8_t *differs) {
    const struct type *type = flat->type;
    size_t rows = flat->rows;
    if (type->nullable || type->child_count || type_is_float(type)) {
        for (size_t i = 1; i < rows; i++)
            differs[i] = differs[i] || column_compare(flat, order[i], flat, order[i - 1]);
        return;
    }
    switch (type->width) {
    case 1: return mark_fixed(column_data(flat), 1, order, rows, differs);
    case 2: return mark_fixed(column_data(flat), 2, order, rows, differs);
    case 4: return mark_fixed(column_data(flat), 4, order, rows, differs);
    case 8: return mark_fixed(column_data(flat), 8, order, rows, differs);
    default:
        for (size_t i = 1; i < rows; i++)
            differs[i] = differs[i] || !slice_equal(column_bytes_at(flat, order[i]),
                                                    column_bytes_at(flat, order[i - 1]));
    }
}

int runs_find(const struct block *keys, size_t key_count, struct runs *out, struct error *err) {
    size_t rows = keys->rows, count = 0;
    if (!out->order) {
        TRY(data_resize(&out->order, rows * sizeof *out->order, err));
        for (size_t i = 0; i < rows; i++) out->order[i] = i;
    }
    AUTO_DATA uint8_t *differs = NULL;
    TRY(data_zeroed(&differs, rows + 1, err));
    TRY(data_resize(&out->starts, (rows + 1) * sizeof *out->starts, err));
    for (size_t i = 0; i < key_count; i++) {
        AUTO(column) *flat = NULL;
        TRY(column_flatten(keys->columns[i], &flat, err));
        mark_changes(flat, out->order, differs);
    }
    differs[0] = true;
    for (size_t i = 0; i < rows; i++) {
        out->starts[count] = i;
        count += differs[i];
    }
    out->starts[out->count = count] = rows;
    return 0;
}

int runs_sort(const struct block *keys, struct runs *out, struct error *err) {
    AUTO_FREE struct sort_key *ascending = mem_alloc(keys->count * sizeof *ascending);
    for (size_t i = 0; i < keys->count; i++) ascending[i].column = i;
    TRY(data_resize(&out->order, keys->rows * sizeof *out->order, err));
    TRY(sort_permutation((struct sort_order){ascending, keys->count}, keys, 0, out->order, err));
    return runs_find(keys, keys->count, out, err);
}

int runs_number_rows(const struct runs *runs, uint32_t **out, struct error *err) {
    TRY(data_resize(out, runs->starts[runs->count] * sizeof **out, err));
    for (size_t run = 0; run < runs->count; run++)
        for (size_t i = runs->starts[run]; i < runs->starts[run + 1]; i++)
            (*out)[runs->order[i]] = run;
    return 0;
}

int runs_first_rows(const struct runs *runs, uint32_t **out, struct error *err) {
    TRY(data_resize(out, runs->count * sizeof **out, err));
    for (size_t run = 0; run < runs->count; run++) (*out)[run] = runs->order[runs->starts[run]];
    return 0;
}
