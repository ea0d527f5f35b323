// Finds a sorted block's partitions, peers and frames.
#include "compute/operators/window_frames.h"

#include <math.h>

#include "compute/column/convert.h"

static void mark_numbers(const struct column *column, uint8_t *restrict changes) {
    struct number_reader reader;
    number_reader_init(&reader, column, TYPE_UINT64);
    for (size_t first = 0; first + 1 < column->rows; first += NUMBER_BATCH - 1) {
        size_t count = MIN(column->rows - first, (size_t)NUMBER_BATCH);
        const uint64_t *values = number_reader_get(&reader, first, count);
        for (size_t i = 1; i < count; i++) changes[first + i] |= values[i] != values[i - 1];
    }
}

// Marks each row whose value differs from that of the row before it.
static void mark_changes(const struct column *column, uint8_t *changes) {
    const struct type *type = column->type;
    if (column->shape == COLUMN_CONST) return;
    if (type_holds_number(type) && !type_is_float(type) && !type->nullable)
        return mark_numbers(column, changes);
    const uint32_t *codes = column->shape == COLUMN_DICTIONARY ? column_codes(column) : NULL;
    for (size_t row = 1; row < column->rows; row++)
        if (!changes[row] && !(codes && codes[row] == codes[row - 1]))
            changes[row] = column_compare(column, row - 1, column, row) != 0;
}

// Adds the changes of `keys` to `changes`, and lists the runs between all of them.
static int find_runs(const struct block *block, struct sort_order keys, struct column *changes,
                     uint32_t **starts, size_t *count, struct error *err) {
    for (size_t i = 0; i < keys.count; i++)
        mark_changes(block->columns[keys.keys[i].column], column_data_mut(changes));
    TRY(data_resize(starts, (block->rows + 1) * sizeof **starts, err));
    *count = column_true_rows(changes, *starts);
    (*starts)[*count] = block->rows;
    return 0;
}

int window_rows_init(struct window_rows *out, const struct block *block,
                     struct sort_order partition, struct sort_order order, struct error *err) {
    if (block->rows >= UINT32_MAX)
        return FAIL(err, ERR_TOO_MANY_ROWS, "A window cannot hold 2^32 rows");
    out->block = block;
    out->order = order;
    AUTO(column) *changes = NULL;
    TRY(column_create(type_of(TYPE_UINT8), block->rows, &changes, err));
    uint8_t *flags = memset(column_data_mut(changes), 0, block->rows);
    flags[0] = 1;
    TRY(find_runs(block, partition, changes, &out->partitions, &out->partition_count, err));
    return find_runs(block, order, changes, &out->peers, &out->peer_count, err);
}

void window_rows_cleanup(struct window_rows *rows) {
    data_free(rows->partitions);
    data_free(rows->peers);
}

// Gives each row the first row of its run, or with `is_end` that of the next.
static void fill_runs(const uint32_t *runs, size_t count, bool is_end, uint32_t *out) {
    for (size_t run = 0; run < count; run++)
        for (size_t row = runs[run]; row < runs[run + 1]; row++) out[row] = runs[run + is_end];
}

static void fill_by_rows(const struct window_rows *rows, int64_t shift, uint32_t *out) {
    for (size_t i = 0; i < rows->partition_count; i++) {
        int64_t first = rows->partitions[i], end = rows->partitions[i + 1];
        for (int64_t row = first; row < end; row++) out[row] = MIN(MAX(row + shift, first), end);
    }
}

// A row's place on a line along which the rows ascend. NULL and NaN lie at one of its ends.
static long double place_of(const struct window_rows *rows, size_t row) {
    const struct sort_key *key = rows->order.keys;
    const struct column *column = rows->block->columns[key->column];
    long double value = type_is_float(column->type)    ? column_get_float(column, row)
                        : type_is_signed(column->type) ? (long double)column_get_int(column, row)
                                                       : (long double)column_get_uint(column, row);
    if (column_is_null(column, row) || isnan(value)) return key->nulls_first ? -INFINITY : INFINITY;
    return key->descending ? -value : value;
}

static void fill_by_range(const struct window_rows *rows, double shift, bool is_end,
                          uint32_t *out) {
    for (size_t i = 0; i < rows->partition_count; i++) {
        size_t edge = rows->partitions[i], end = rows->partitions[i + 1];
        for (size_t row = edge; row < end; row++) {
            long double limit = place_of(rows, row) + shift;
            while (edge < end &&
                   (is_end ? place_of(rows, edge) <= limit : place_of(rows, edge) < limit))
                edge++;
            out[row] = edge;
        }
    }
}

static void fill_edge(const struct window_rows *rows, bool is_range, struct frame_bound bound,
                      bool is_end, uint32_t *out) {
    double shift = bound.edge == FRAME_PRECEDING   ? -bound.offset
                   : bound.edge == FRAME_FOLLOWING ? bound.offset
                                                   : 0;
    if (bound.edge == FRAME_UNBOUNDED_PRECEDING || bound.edge == FRAME_UNBOUNDED_FOLLOWING)
        fill_runs(rows->partitions, rows->partition_count, is_end, out);
    else if (!is_range)
        fill_by_rows(rows, (int64_t)shift + is_end, out);
    else if (bound.edge == FRAME_CURRENT_ROW)
        fill_runs(rows->peers, rows->peer_count, is_end, out);
    else
        fill_by_range(rows, shift, is_end, out);
}

int frames_init(struct frames *out, const struct window_rows *rows,
                const struct window_frame *frame, struct error *err) {
    TRY(data_resize(&out->starts, rows->block->rows * sizeof *out->starts, err));
    TRY(data_resize(&out->ends, rows->block->rows * sizeof *out->ends, err));
    fill_edge(rows, frame->is_range, frame->start, false, out->starts);
    fill_edge(rows, frame->is_range, frame->end, true, out->ends);
    return 0;
}

void frames_cleanup(struct frames *frames) {
    data_free(frames->starts);
    data_free(frames->ends);
}
