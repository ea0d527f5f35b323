#include "storage/table/slices.h"

#include <stdlib.h>

// A block that reaches over a cut is decoded on both sides, so a slice has several for each such.
enum { MIN_SLICE_ROWS = 1 << 16, MAX_SLICE_ROWS = 1 << 20, ROWS_PER_CARRIED_ROW = 3 };

void slicing_cleanup(struct slicing *slicing) {
    VECTOR_FREE(&slicing->pieces);
    VECTOR_FREE(&slicing->slices);
    VECTOR_FREE(&slicing->members);
}

static int compare_with_start(const struct block *keys, size_t row, const struct piece *piece) {
    int order = 0;
    for (size_t i = 0; i < keys->count && !order; i++)
        order = column_compare(keys->columns[i], row, piece->keys->columns[i], piece->block * 2);
    return order;
}

size_t piece_seek(const struct piece *limit, const struct block *keys) {
    size_t low = 0, high = keys->rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_with_start(keys, middle, limit) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int compare_starts(const void *a, const void *b) {
    const struct piece *left = a, *right = b;
    if (left->group != right->group) return COMPARE(left->group, right->group);
    return compare_with_start(left->keys, left->block * 2, right);
}

static int compare_places(const void *a, const void *b) {
    const struct piece *left = *(const struct piece *const *)a;
    const struct piece *right = *(const struct piece *const *)b;
    return left->part != right->part ? COMPARE(left->part, right->part)
                                     : COMPARE(left->block, right->block);
}

// Whether a piece that starts no later has a key from the start of `next` on.
static bool reaches(const struct piece *piece, const struct piece *next) {
    return piece->group == next->group &&
           compare_with_start(piece->keys, piece->block * 2 + 1, next) >= 0;
}

static bool ends_later(const struct piece *a, const struct piece *b) {
    int order = 0;
    for (size_t i = 0; i < a->keys->count && !order; i++)
        order = column_compare(a->keys->columns[i], a->block * 2 + 1, b->keys->columns[i],
                               b->block * 2 + 1);
    return order > 0;
}

// Ends the open slice before `next`, and returns how many rows reach into the following one.
static size_t cut_before(struct slicing *slicing, struct key_slice *open,
                         const struct piece *next) {
    size_t carried = 0;
    open->end = slicing->members.count;
    open->until = next;
    qsort(slicing->members.items + open->first, open->end - open->first, sizeof next,
          compare_places);
    VECTOR_PUSH(&slicing->slices, *open);
    for (size_t i = open->first; next && i < open->end; i++) {
        const struct piece *member = slicing->members.items[i];
        if (!reaches(member, next)) continue;
        VECTOR_PUSH(&slicing->members, member);
        carried += member->rows;
    }
    *open = (struct key_slice){open->end, .from = next};
    return carried;
}

void slicing_cut(struct slicing *slicing) {
    if (!slicing->pieces.count) return;
    qsort(slicing->pieces.items, slicing->pieces.count, sizeof(struct piece), compare_starts);
    struct key_slice open = {0};
    const struct piece *furthest = NULL;
    size_t rows = 0, carried = 0;
    EACH (piece, &slicing->pieces) {
        bool is_apart = furthest && !reaches(furthest, piece);
        size_t wanted = MIN(MAX(carried * ROWS_PER_CARRIED_ROW, (size_t)MIN_SLICE_ROWS),
                            (size_t)MAX_SLICE_ROWS);
        if (is_apart || (rows >= wanted && compare_starts(piece - 1, piece) < 0)) {
            carried = cut_before(slicing, &open, is_apart ? NULL : piece);
            rows = 0;
        }
        VECTOR_PUSH(&slicing->members, piece);
        rows += piece->rows;
        if (!furthest || is_apart || ends_later(piece, furthest)) furthest = piece;
    }
    cut_before(slicing, &open, NULL);
}
