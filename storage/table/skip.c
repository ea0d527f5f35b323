#include "storage/table/skip.h"

#include "storage/encoding/frame.h"
#include "storage/part/summaries.h"
#include "storage/schema/derived.h"
#include "storage/table/probe.h"

struct skip_test {
    const struct skip_index *index;
    // A set has all the values that the condition reads, so the condition itself is run on them.
    const struct expr *over_members;
    bool negated;
    struct probe probe; // of any other kind
};

const struct skip_test *skip_test_create(struct arena *arena, const struct skip_index *index,
                                         const struct expr *condition, bool negated) {
    struct skip_test test = {index, .negated = negated};
    if (index->kind == SKIP_MINMAX || condition->flags & FUNCTION_VOLATILE) return NULL;
    if (index->kind == SKIP_SET)
        test.over_members = derived_rewrite(arena, condition, &index->elements);
    bool can_tell = index->kind == SKIP_SET
                        ? test.over_members != NULL
                        : probe_create(arena, index, condition, negated, &test.probe);
    return can_tell ? arena_copy(arena, &test, sizeof test) : NULL;
}

static struct slice element_of(struct slice summary, size_t element) {
    struct cursor in = cursor_of(summary);
    while (element--) cursor_string(&in);
    return cursor_string(&in);
}

static int test_members(const struct skip_test *test, struct slice summary, uint8_t *may_match,
                        struct error *err) {
    const struct expr_list *elements = &test->index->elements;
    struct cursor in = cursor_of(summary);
    AUTO(block) *members = block_create(elements->count, cursor_varint(&in));
    for (size_t i = 0; i < members->count; i++)
        members->columns[i] = column_empty(elements->items[i]->type);
    for (size_t row = 0; row < members->rows && !in.failed; row++)
        for (size_t i = 0; i < members->count; i++) column_deserialize(members->columns[i], &in);
    if (in.failed) return FAIL_MALFORMED(err);
    AUTO(column) *results = NULL;
    struct error ignored; // the rows will say it, if the filter lets any get that far
    if (expr_evaluate(test->over_members, members, &results, &ignored)) return 0;
    *may_match = false;
    for (size_t row = 0; row < results->rows && !*may_match; row++)
        *may_match =
            !column_is_null(results, row) && (column_get_float(results, row) != 0) != test->negated;
    return 0;
}

int skip_test_apply(const struct skip_test *test, struct part_reader *reader, uint8_t *wanted,
                    struct error *err) {
    const struct footer_annex *annex = footer_find_annex(reader->footer, test->index->hash);
    AUTO(summary_reader) summaries = {0};
    for (size_t block = 0; annex && block < reader->footer->block_count; block++) {
        struct slice summary = {0};
        if (wanted[block]) TRY(summary_read(&summaries, reader, annex, block, &summary, err));
        if (!summary.size) continue;
        if (test->over_members)
            TRY(test_members(test, summary, &wanted[block], err));
        else
            wanted[block] = probe_may_match(&test->probe, test->index,
                                            element_of(summary, test->probe.element));
    }
    return 0;
}

int skip_read_ranges(const struct skip_index *index, size_t element, struct part_reader *reader,
                     const uint8_t *wanted, uint8_t *known, struct column **out,
                     struct error *err) {
    const struct footer_annex *annex = footer_find_annex(reader->footer, index->hash);
    if (!annex) return 0;
    AUTO(summary_reader) summaries = {0};
    AUTO(column) *ends = column_empty(index->elements.items[element]->type);
    for (size_t block = 0; block < reader->footer->block_count; block++) {
        struct slice summary = slice_of("");
        if (wanted[block]) TRY(summary_read(&summaries, reader, annex, block, &summary, err));
        struct cursor in = cursor_of(element_of(summary, element));
        known[block] = cursor_left(&in) > 0;
        for (size_t end = 0; end < 2; end++)
            if (known[block])
                column_deserialize(ends, &in);
            else
                column_push_default(ends);
        if (in.failed) return FAIL_MALFORMED(err);
    }
    *out = MOVE(ends);
    return 0;
}
