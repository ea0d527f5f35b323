// The operators of a SELECT, each a stream over others. They live in the query's arena, and so does
// all that is passed to them.
#pragma once
#include "compute/operators/group.h"
#include "server/planner/plan.h"

// project.c: the values of `exprs` for the rows that pass `filter`, which may be NULL. Either may
// contain arrayJoin.
struct stream *stream_project(struct query *query, struct stream *input, const struct expr *filter,
                              const struct expr_list *exprs);
// A header of nameless columns.
const struct header *header_of_exprs(struct arena *arena, const struct expr_list *exprs);
// array_join.c: the first `count` columns are arrays of equal lengths, and become their elements.
// With `keeps_empty`, empty ones give a row of defaults.
struct stream *stream_array_join(struct query *query, struct stream *input, size_t count,
                                 bool keeps_empty);

// group.c: the keys and the aggregates. The input has the keys, then the aggregates' arguments or
// their serialised states.
struct group_options {
    bool takes_states, gives_states;
    bool has_set_number; // as a last key
};
struct stream *stream_group(const struct select_plan *plan, struct stream *input,
                            struct group_options options);
struct group_spec group_spec_of(const struct select_plan *plan, bool has_set_number);
// subtotals.c. Both take keys and states.
// Each row once for each grouping set, with the keys that it leaves out blank, and the set's
// number.
struct stream *stream_grouping_sets(const struct select_plan *plan, struct stream *input);
// The rows that pass HAVING. After the last, it sets the plan's `totals`.
struct stream *stream_totals(const struct select_plan *plan, struct stream *input);

// order.c
struct order_limit {
    uint64_t rows;               // if above 0, only that many are sure to be right
    _Atomic uint64_t *rows_seen; // or NULL; counts the input's
    const struct top *top;       // or NULL; is told which rows are no longer wanted
};
struct stream *stream_order(struct query *query, struct stream *input, struct sort_order order,
                            struct order_limit limit);
// fill.c
struct stream *stream_fill(const struct select_plan *plan, struct stream *input);
// window.c: the input has the window's keys, then each function's arguments, then other columns.
// The output has those others, then each function's value.
struct stream *stream_window(struct query *query, struct stream *input,
                             const struct window_plan *window);

// join.c and merge_join.c: see compute/operators/join.h for the columns.
struct stream *stream_join(struct query *query, const struct join_spec *spec, struct stream *left,
                           struct stream *right);
// A side that `is_sorted` is in ascending order of the keys already.
struct join_side {
    struct stream *stream;
    bool is_sorted;
};
// Whether there is one list of keys to sort by.
static inline bool join_can_merge(const struct join_spec *spec) {
    return spec->key_count && !spec->alternatives.count;
}
struct stream *stream_merge_join(struct query *query, const struct join_spec *spec,
                                 struct join_side left, struct join_side right);
// piece_join.c: for any join but ASOF, in bounded memory.
struct stream *stream_piece_join(struct query *query, const struct join_spec *spec,
                                 struct stream *left, struct stream *right);
const struct header *join_header(struct arena *arena, const struct join_spec *spec);

// limit.c. These keep the order of the rows.
// With `ties`, it goes on while rows equal the last by those keys.
struct stream *stream_limit(struct query *query, struct stream *input, struct row_window window,
                            struct sort_order ties, _Atomic uint64_t *rows_seen);
// One input after another, under `header`.
struct stream *stream_concat(struct query *query, const struct header *header,
                             struct stream *const *inputs, size_t count);
// ranks.c: the rows in `window` among those with the same values in the columns `keys`, or for NULL
// in the first `key_count`.
struct stream *stream_limit_by(struct query *query, struct stream *input, const size_t *keys,
                               size_t key_count, struct row_window window);
// late_ranks.c: likewise, on disk. The input has two more columns, which the output lacks: the
// row's number, a UInt64, and a UInt8 that is 1 if the row is to be kept in any case.
struct stream *stream_late_ranks(struct query *query, struct stream *input, const size_t *keys,
                                 size_t key_count, struct row_window window);
// INTERSECT and EXCEPT: each row of `other` matches one equal row of `input`, or with `matches_all`
// every such row.
struct stream *stream_set_operation(struct query *query, struct stream *input,
                                    enum set_operator kind, bool matches_all, struct stream *other);

// runs.c: reads a stream that is sorted by `order` in flat blocks that never divide equal keys.
struct run_reader *run_reader_create(struct query *query, struct stream *sorted,
                                     struct sort_order order);
// NULL at the end.
MUST_CHECK int run_reader_next(struct run_reader *reader, struct block **out, struct error *err);
// Likewise, but also NULL, with rows still ahead, once one key's rows take more than `most_bytes`.
MUST_CHECK int run_reader_next_within(struct run_reader *reader, uint64_t most_bytes,
                                      struct block **out, struct error *err);
// The next rows that do not sort after the one row of `last`, dividing keys; NULL if there are
// none.
MUST_CHECK int run_reader_next_up_to(struct run_reader *reader, const struct block *last,
                                     struct block **out, struct error *err);
// The rows that come next, as far as they have been read; none only at the end.
const struct block *run_reader_ahead(const struct run_reader *reader);
// What has been read of a sorted run, from `row` on; NULL once it has ended.
struct run_head {
    struct block *block;
    size_t row;
};
// The next rows of several runs, in order; NULL if all have ended. It frees the blocks that it uses
// up, which the caller replaces with their runs' next.
MUST_CHECK int merge_heads(struct sort_order order, const struct header *header,
                           struct run_head *heads, size_t count, struct block **out,
                           struct error *err);
// How many rows of a sorted block, from `first` on sort before row `row` of `other`, or with
// `or_equal` not after it.
size_t sorted_prefix(struct sort_order order, const struct block *block, size_t first,
                     const struct block *other, size_t row, bool or_equal);
