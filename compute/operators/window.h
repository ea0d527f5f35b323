// Window functions, over one block of whole partitions that is sorted already. A bound function is
// immutable, so threads may compute different blocks at once.
#pragma once

#include "base/arena.h"
#include "compute/column/sort.h"

enum frame_edge {
    FRAME_UNBOUNDED_PRECEDING,
    FRAME_PRECEDING,
    FRAME_CURRENT_ROW,
    FRAME_FOLLOWING,
    FRAME_UNBOUNDED_FOLLOWING,
};

struct frame_bound {
    enum frame_edge edge;
    double offset; // PRECEDING and FOLLOWING: rows, or a difference of the one order key
};

struct window_frame {
    bool is_range; // otherwise ROWS
    struct frame_bound start, end;
};

// The frame of a window that names none.
#define DEFAULT_FRAME                                                                              \
    ((struct window_frame){true, {FRAME_UNBOUNDED_PRECEDING}, {FRAME_CURRENT_ROW}})

// A call as the query wrote it.
struct window_call {
    const char *name;                       // of a window function, or of any aggregate
    const struct column *const *parameters; // one-row columns
    size_t parameter_count;
    const struct type *const *argument_types;
    size_t argument_count;
    struct window_frame frame;
    const struct type *const *order_types; // of the window's ORDER BY
    size_t order_count;
};

struct window_function;

// Whether `name` is a function that exists only with OVER, such as `rank`.
bool window_function_exists(const char *name);
// Checks the arguments and the frame. The result lives in `arena`.
MUST_CHECK int window_bind(const struct window_call *call, struct arena *arena,
                           const struct window_function **out, struct error *err);
const struct type *window_type(const struct window_function *function);

// The partitions and peers of a block, which all functions over one window share.
struct window_rows {
    const struct block *block;
    struct sort_order order;
    uint32_t *partitions, *peers; // the first row of each run, and then the number of rows
    size_t partition_count, peer_count;
    // Optional, for the caller to set: asked now and then during long work, which its error ends.
    int (*interrupted)(void *context, struct error *err);
    void *context;
};

// In `block`, rows with equal `partition` keys are adjacent, and sorted by `order` among
// themselves. Its columns have any shape. It and the keys outlive `out`, which starts zeroed.
MUST_CHECK int window_rows_init(struct window_rows *out, const struct block *block,
                                struct sort_order partition, struct sort_order order,
                                struct error *err);
void window_rows_cleanup(struct window_rows *rows);

// The function's value for each row. `arguments` are as long as the block; they and the result have
// any shape.
MUST_CHECK int window_compute(const struct window_function *function,
                              const struct window_rows *rows, const struct column *const *arguments,
                              struct column **out, struct error *err);
