// The operators of a SELECT, each a stream over another. They live in the query's arena, and so
// does all that is passed to them.
#pragma once
#include "server/planner/plan.h"

// project.c: the values of `exprs` for the rows that pass `filter`, which may be NULL. Either may
// contain arrayJoin.
struct stream *stream_project(struct query *query, struct stream *input, const struct expr *filter,
                              const struct expr_list *exprs);
// A header of nameless columns.
const struct header *header_of_exprs(struct arena *arena, const struct expr_list *exprs);

// group.c: the keys and the aggregates. The input has the keys, then the aggregates' arguments or
// their serialised states.
struct group_options {
    bool takes_states, gives_states;
};
struct stream *stream_group(const struct select_plan *plan, struct stream *input,
                            struct group_options options);

// order.c: with a `limit` above 0, only so many rows. `rows_seen`, if given, counts the input's.
struct stream *stream_order(struct query *query, struct stream *input, struct sort_order order,
                            uint64_t limit, _Atomic uint64_t *rows_seen);

// limit.c. These keep the order of the rows.
struct stream *stream_limit(struct query *query, struct stream *input, struct row_window window,
                            _Atomic uint64_t *rows_seen);
// The rows in `window` among those with the same values in the columns `keys`.
struct stream *stream_limit_by(struct query *query, struct stream *input, const size_t *keys,
                               size_t key_count, struct row_window window);
// One input after another, under `header`.
struct stream *stream_concat(struct query *query, const struct header *header,
                             struct stream *const *inputs, size_t count);
