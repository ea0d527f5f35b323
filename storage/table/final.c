// An engine that only selects rows folds just the key and the columns that decide; the rows that
// stay are then read from their own blocks like any others, filter first. The other engines, and
// small tables, fold whole rows, which come out in the order of their keys.
#include "storage/table/final.h"

#include "storage/merge/fold.h"

enum { SMALL_TABLE_ROWS = 1 << 16 };

// One stored block of a slice.
struct member {
    struct block_place place;
    struct block *columns; // by position; NULL unless the fold reads it
    size_t first, end;     // its rows within the slice
    size_t offset;         // of the first among all the slice's
};

// The slice that a lane is giving out.
struct folded_slice {
    struct part_reader *readers; // one for each of its parts
    size_t reader_count;
    VECTOR(struct member) members;
    size_t next_member;
    uint8_t *stays; // by row; NULL if `whole` has the result, or all stay
    struct block *whole;
    uint64_t rows_read, bytes_read; // not yet reported
};

struct final_scan {
    const struct block_reader *reader;
    const struct schema *schema;
    const struct part_list *parts;
    struct slicing slicing;
    VECTOR(struct block *) keys;
    bool *folded_columns; // by position
    bool folds_whole_rows;
    uint64_t rows;
    atomic_size_t next_slice, next_sequence;
    struct folded_slice *lanes;
};

static bool is_fixed_by(const struct expr *expr, const struct expr_list *key,
                        const struct expr_list *also) {
    if (expr_list_find(key, expr) >= 0 || (also && expr_list_find(also, expr) >= 0)) return true;
    for (size_t i = 0; i < expr->argument_count; i++)
        if (!is_fixed_by(expr->arguments[i], key, also)) return false;
    return expr->kind != EXPR_INPUT && !(expr->flags & FUNCTION_VOLATILE);
}

// Where the key decides the partition, rows of two partitions can never be folded together.
static bool keeps_partitions_apart(const struct scan_request *request) {
    const struct schema *schema = request->schema;
    if (folding_mirrors(&schema->folding)) return true;
    EACH (element, &schema->partition_key.exprs) {
        if (!is_fixed_by(*element, &schema->sorting_key.exprs, NULL))
            return request->final == FINAL_BY_PARTITION;
    }
    return true;
}

int final_key_filter(const struct scan_request *request, const struct expr *filter,
                     const struct expr **out, struct error *err) {
    const struct schema *schema = request->schema;
    struct arena *arena = request->builder->arena;
    struct expr_list all = {0}, fixed = {0};
    bool by_partition = keeps_partitions_apart(request);
    if (filter) expr_conjuncts(arena, filter, &all);
    if (request->before_final) ARENA_PUSH(arena, &fixed, request->before_final);
    EACH (condition, &all) {
        if (is_fixed_by(*condition, &schema->sorting_key.exprs,
                        by_partition ? &schema->partition_key.exprs : NULL))
            ARENA_PUSH(arena, &fixed, *condition);
    }
    *out = fixed.count ? fixed.items[0] : NULL;
    return fixed.count > 1 ? expr_call(request->builder, "and", fixed.items, fixed.count, out, err)
                           : 0;
}

struct final_scan *final_create(const struct block_reader *reader, const struct part_list *parts) {
    struct final_scan *final = NEW(final_scan);
    *final = (struct final_scan){reader, reader->request->schema, parts};
    final->lanes = mem_alloc(reader->request->lanes * sizeof *final->lanes);
    final->folded_columns = mem_alloc(final->schema->stored.count + VIRTUAL_COUNT);
    return final;
}

static void folded_slice_cleanup(struct folded_slice *slice) {
    for (size_t i = 0; i < slice->reader_count; i++) part_reader_cleanup(&slice->readers[i]);
    mem_free(slice->readers);
    EACH (member, &slice->members) block_destroy(member->columns);
    VECTOR_FREE(&slice->members);
    data_free(slice->stays);
    block_destroy(slice->whole);
    *slice = (struct folded_slice){0};
}

void final_destroy(struct final_scan *final) {
    for (size_t i = 0; i < final->reader->request->lanes; i++)
        folded_slice_cleanup(&final->lanes[i]);
    EACH (keys, &final->keys) block_destroy(*keys);
    VECTOR_FREE(&final->keys);
    slicing_cleanup(&final->slicing);
    mem_free(final->folded_columns);
    mem_free(final->lanes);
    mem_free(final);
}

int final_add_part(struct final_scan *final, struct part_reader *reader, size_t index,
                   const uint8_t *wanted, struct error *err) {
    const struct block *keys = NULL;
    TRY(part_reader_keys(reader, &keys, err));
    VECTOR_PUSH(&final->keys, block_share(keys));
    struct piece piece = {.part = index, .keys = final->keys.items[final->keys.count - 1]};
    if (final->slicing.pieces.count && keeps_partitions_apart(final->reader->request)) {
        const struct piece *last = &final->slicing.pieces.items[final->slicing.pieces.count - 1];
        piece.group = last->group + !text_equal(final->parts->items[last->part]->partition,
                                                reader->part->partition);
    }
    for (; piece.block < reader->footer->block_count;
         piece.block++, piece.first_row += piece.rows) {
        piece.rows = reader->footer->block_rows[piece.block];
        if (!wanted[piece.block]) continue;
        VECTOR_PUSH(&final->slicing.pieces, piece);
        final->rows += piece.rows;
    }
    return 0;
}

void final_begin(struct final_scan *final) {
    const struct block_reader *reader = final->reader;
    slicing_cut(&final->slicing);
    const struct expr *condition = reader->request->before_final;
    final->folds_whole_rows =
        !folding_selects(&final->schema->folding) || final->rows <= SMALL_TABLE_ROWS || condition;
    if (condition) expr_mark_inputs(condition, final->folded_columns);
    fold_mark_inputs(final->schema, final->folded_columns);
    for (size_t i = 0; final->folds_whole_rows && i < reader->request->columns->count; i++)
        final->folded_columns[reader->positions[i]] = true;
}

static int open_members(const struct final_scan *final, const struct key_slice *range,
                        struct folded_slice *slice, struct error *err) {
    slice->readers = mem_alloc((range->end - range->first) * sizeof *slice->readers);
    struct part_reader *reader = NULL;
    for (size_t i = range->first; i < range->end; i++) {
        const struct piece *piece = final->slicing.members.items[i];
        struct part *part = final->parts->items[piece->part];
        if (!reader || reader->part != part) {
            reader = &slice->readers[slice->reader_count++];
            TRY(part_reader_open(reader, part, final->schema, err));
        }
        VECTOR_PUSH(&slice->members,
                    {{reader, piece->part, piece->block, piece->first_row},
                     block_create(final->schema->stored.count + VIRTUAL_COUNT, piece->rows),
                     .end = piece->rows});
    }
    return 0;
}

// Appends the rows of `source` from `first` to `end`, in the columns that it has and are wanted.
static int append_rows(struct block *all, const struct block *source, const bool *wanted,
                       size_t first, size_t end, struct error *err) {
    for (size_t i = 0; i < all->count; i++) {
        if (!source->columns[i] || (wanted && !wanted[i])) continue;
        if (!all->columns[i]) all->columns[i] = column_empty(source->columns[i]->type);
        TRY(column_append(all->columns[i], source->columns[i], first, end - first, err));
    }
    all->rows += end - first;
    return 0;
}

static int load_member(const struct final_scan *final, const struct key_slice *range,
                       struct member *member, struct block *keys, struct error *err) {
    for (size_t i = 0; i < member->columns->count; i++)
        if (final->folded_columns[i])
            TRY(block_place_read(member->place, i, &member->columns->columns[i], err));
    AUTO(block) *own = NULL;
    TRY(expr_evaluate_all(&final->schema->sorting_key.exprs, member->columns, &own, err));
    if (range->from) member->first = piece_seek(range->from, own);
    if (range->until) member->end = piece_seek(range->until, own);
    member->offset = keys->rows;
    return append_rows(keys, own, NULL, member->first, member->end, err);
}

static int mark_survivors(const struct final_scan *final, const struct block *rows,
                          const struct runs *runs, struct folded_slice *slice, struct error *err) {
    AUTO_DATA uint32_t *kept = NULL;
    size_t count = 0;
    TRY(data_resize(&kept, rows->rows * sizeof *kept, err));
    TRY(data_zeroed(&slice->stays, rows->rows + 1, err));
    TRY(fold_select(final->schema, FOLD_TO_SHOW, rows, runs, kept, &count, err));
    for (size_t i = 0; i < count; i++) slice->stays[kept[i]] = true;
    return 0;
}

static int keep_passing(const struct expr *condition, struct block **rows, struct block **keys,
                        struct error *err) {
    AUTO(block) *all_rows = MOVE(*rows);
    AUTO(block) *all_keys = MOVE(*keys);
    AUTO(column) *verdicts = NULL;
    AUTO_DATA uint32_t *kept = NULL;
    TRY(expr_evaluate(condition, all_rows, &verdicts, err));
    TRY(data_resize(&kept, all_rows->rows * sizeof *kept, err));
    size_t count = column_true_rows(verdicts, kept);
    TRY(block_gather(all_rows, kept, count, rows, err));
    return block_gather(all_keys, kept, count, keys, err);
}

static int fold_slice(const struct final_scan *final, const struct key_slice *range,
                      struct folded_slice *slice, struct error *err) {
    const struct schema *schema = final->schema;
    AUTO(block) *keys = block_create(schema->sorting_key.exprs.count, 0);
    AUTO(block) *rows = block_create(schema->stored.count + VIRTUAL_COUNT, 0);
    AUTO_FREE bool *deciding = mem_alloc(rows->count);
    ptrdiff_t special[] = {schema->folding.version, schema->folding.deleted, schema->folding.sign};
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (special[i] >= 0) deciding[special[i]] = true;
    EACH (member, &slice->members) {
        TRY(load_member(final, range, member, keys, err));
        TRY(append_rows(rows, member->columns, final->folds_whole_rows ? NULL : deciding,
                        member->first, member->end, err));
        if (final->folds_whole_rows) block_destroy(MOVE(member->columns));
    }
    slice->rows_read = rows->rows;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->columns[i]) slice->bytes_read += column_bytes(rows->columns[i]);
    const struct expr *condition = final->reader->request->before_final;
    if (condition) TRY(keep_passing(condition, &rows, &keys, err));
    AUTO(runs) runs = {0};
    TRY(slice->reader_count > 1 ? runs_sort(keys, &runs, err)
                                : runs_find(keys, keys->count, &runs, err));
    if (!final->folds_whole_rows) return mark_survivors(final, rows, &runs, slice, err);
    slice->next_member = slice->members.count;
    return fold_rows(schema, FOLD_TO_SHOW, rows, &runs, &slice->whole, err);
}

// A merge has folded it, nothing overlaps it, and it has no rows that are only kept to cancel
// others.
static bool is_final_already(const struct final_scan *final, const struct key_slice *range,
                             const struct folded_slice *slice) {
    const struct folding *folding = &final->schema->folding;
    return slice->members.count == 1 && !range->from && !range->until &&
           slice->readers[0].part->name.level && folding->deleted < 0 && folding->sign < 0 &&
           !final->reader->request->before_final;
}

static int begin_slice(struct final_scan *final, const struct key_slice *range,
                       struct folded_slice *slice, struct error *err) {
    TRY(open_members(final, range, slice, err));
    if (!is_final_already(final, range, slice)) return fold_slice(final, range, slice, err);
    slice->rows_read = slice->members.items[0].end;
    return 0;
}

static int read_member(const struct final_scan *final, struct folded_slice *slice,
                       struct scan_result *out, struct error *err) {
    struct member *member = &slice->members.items[slice->next_member++];
    AUTO(block) *decoded = MOVE(member->columns);
    AUTO_DATA uint32_t *selected = NULL;
    struct block_place place = member->place;
    place.decoded = decoded;
    if (slice->stays) {
        const uint8_t *stays = slice->stays + member->offset;
        TRY(data_resize(&selected, (member->end - member->first + 1) * sizeof *selected, err));
        for (size_t row = member->first; row < member->end; row++) {
            selected[place.selected_count] = row;
            place.selected_count += stays[row - member->first];
        }
        place.selected = selected;
    }
    return block_reader_read(final->reader, place, NULL, out, err);
}

static int give_next(struct final_scan *final, struct folded_slice *slice, struct scan_result *out,
                     struct error *err) {
    if (slice->next_member == slice->members.count) {
        folded_slice_cleanup(slice);
        size_t next = final->next_slice++;
        if (next >= final->slicing.slices.count) return 0;
        TRY(begin_slice(final, &final->slicing.slices.items[next], slice, err));
    }
    TRY(slice->whole ? block_reader_filter(final->reader, slice->whole, out, err)
                     : read_member(final, slice, out, err));
    out->rows_read = slice->rows_read;
    out->bytes_read += slice->bytes_read;
    slice->rows_read = slice->bytes_read = 0;
    return 0;
}

int final_next(struct final_scan *final, size_t lane, struct scan_result *out,
               struct part **damaged, struct error *err) {
    struct folded_slice *slice = &final->lanes[lane];
    *out = (struct scan_result){.sequence = final->next_sequence++};
    int code = give_next(final, slice, out, err);
    for (size_t i = 0; code && i < slice->reader_count; i++)
        if (slice->readers[i].damaged) *damaged = slice->readers[i].part;
    return code;
}
