// Binds window functions, and computes those that are no aggregates.
#include "compute/operators/window.h"

#include <math.h>

#include "compute/column/cast.h"
#include "compute/functions/definition.h"
#include "compute/operators/window_frames.h"

enum method { ROW_NUMBER, RANK, DENSE_RANK, PERCENT_RANK, CUME_DIST, NTILE, LAG, LEAD, NTH_VALUE };

struct definition {
    const char *name;
    size_t least_arguments, most_arguments;
    enum method method;
    bool ignores_frame;
};

static const struct definition definitions[] = {
    {"row_number", 0, 0, ROW_NUMBER},
    {"rank", 0, 0, RANK},
    {"dense_rank", 0, 0, DENSE_RANK},
    {"denseRank", 0, 0, DENSE_RANK},
    {"percent_rank", 0, 0, PERCENT_RANK},
    {"percentRank", 0, 0, PERCENT_RANK},
    {"cume_dist", 0, 0, CUME_DIST},
    {"ntile", 1, 1, NTILE},
    {"lag", 1, 3, LAG, true},
    {"lead", 1, 3, LEAD, true},
    {"lagInFrame", 1, 3, LAG},
    {"leadInFrame", 1, 3, LEAD},
    {"nth_value", 2, 2, NTH_VALUE},
};

#define WINDOW(id, signature, ...) FUNCTION(id, signature, .bind = bind_misplaced, __VA_ARGS__)
WINDOW(row_number, "", .returns = "UInt64");
WINDOW(rank, "", .returns = "UInt64");
WINDOW(denseRank, "", .aliases = "dense_rank", .returns = "UInt64");
WINDOW(percentRank, "", .aliases = "percent_rank", .returns = "Float64");
WINDOW(cume_dist, "", .returns = "Float64");
WINDOW(ntile, "I", .returns = "UInt64");
WINDOW(lag, "x|ix");
WINDOW(lead, "x|ix");
WINDOW(lagInFrame, "x|ix");
WINDOW(leadInFrame, "x|ix");
WINDOW(nth_value, "xi");

struct window_function {
    const struct type *type;
    const struct definition *definition; // or else:
    const struct aggregate *aggregate;
    size_t argument_count;
    struct window_frame frame;
};

static const struct definition *find_definition(const char *name) {
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (slice_is_nocase(slice_of(name), definitions[i].name)) return &definitions[i];
    return NULL;
}

bool window_function_exists(const char *name) { return find_definition(name); }

const struct type *window_type(const struct window_function *function) { return function->type; }

static int check_offset(const struct window_call *call, struct frame_bound bound,
                        struct error *err) {
    if (bound.edge != FRAME_PRECEDING && bound.edge != FRAME_FOLLOWING) return 0;
    if (!call->frame.is_range) {
        if (bound.offset >= 0 && bound.offset <= INT32_MAX && bound.offset == floor(bound.offset))
            return 0;
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The offset of a ROWS frame must be a whole number from 0 to 2^31 - 1");
    }
    if (!(bound.offset >= 0 && isfinite(bound.offset)))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The offset of a RANGE frame must not be negative");
    if (call->order_count != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "A RANGE frame with an offset needs exactly one ORDER BY key, not %zu",
                    call->order_count);
    if (type_holds_number(call->order_types[0]) && !call->order_types[0]->scale) return 0;
    return FAIL(err, ERR_NOT_IMPLEMENTED,
                "A RANGE frame with an offset is not implemented for a key of the type %s",
                call->order_types[0]->name);
}

static int check_frame(const struct window_call *call, struct error *err) {
    struct frame_bound start = call->frame.start, end = call->frame.end;
    TRY(check_offset(call, start, err));
    TRY(check_offset(call, end, err));
    bool crossed = start.edge == FRAME_PRECEDING   ? start.offset < end.offset
                   : start.edge == FRAME_FOLLOWING ? start.offset > end.offset
                                                   : start.edge != FRAME_CURRENT_ROW;
    if (start.edge > end.edge || (start.edge == end.edge && crossed))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The start of a window's frame must precede its end");
    return 0;
}

static int bind_definition(const struct window_call *call, struct window_function *function,
                           struct error *err) {
    const struct definition *definition = function->definition;
    const struct type *const *types = call->argument_types;
    enum method method = definition->method;
    if (call->parameter_count)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The function %s takes no parameters", call->name);
    if (call->argument_count < definition->least_arguments ||
        call->argument_count > definition->most_arguments)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "The window function %s cannot take %zu arguments", call->name,
                    call->argument_count);
    size_t counter = method != NTILE;
    if (counter < call->argument_count && !type_is_integer(types[counter]))
        return FAIL(err, ERR_BAD_ARGUMENTS, "Argument %zu of %s must be an integer, not %s",
                    counter + 1, call->name, types[counter]->name);
    function->type = method >= LAG                                   ? type_plain(types[0])
                     : method == PERCENT_RANK || method == CUME_DIST ? type_of(TYPE_FLOAT64)
                                                                     : type_of(TYPE_UINT64);
    if (definition->ignores_frame)
        function->frame =
            (struct window_frame){false, {FRAME_UNBOUNDED_PRECEDING}, {FRAME_UNBOUNDED_FOLLOWING}};
    if (call->argument_count < 3) return 0;
    if (types[2]->nullable) function->type = type_nullable(function->type);
    return cast_check(types[2], function->type, err);
}

int window_bind(const struct window_call *call, struct arena *arena,
                const struct window_function **out, struct error *err) {
    TRY(check_frame(call, err));
    struct window_function *function = ARENA_NEW(arena, window_function);
    *function = (struct window_function){.definition = find_definition(call->name),
                                         .argument_count = call->argument_count,
                                         .frame = call->frame};
    *out = function;
    if (function->definition) return bind_definition(call, function, err);
    TRY(aggregate_bind(call->name, call->parameters, call->parameter_count, call->argument_types,
                       call->argument_count, arena, &function->aggregate, err));
    function->type = function->aggregate->type;
    return 0;
}

// Of one partition. `*peer` walks over the runs of peers.
static void rank_partition(enum method method, const struct window_rows *rows, size_t partition,
                           const uint32_t **peer, void *out) {
    size_t first = rows->partitions[partition], size = rows->partitions[partition + 1] - first;
    uint64_t *ranks = out;
    double *shares = out;
    for (uint64_t dense = 1; **peer < first + size; dense++, ++*peer) {
        size_t start = (*peer)[0], end = (*peer)[1], before = start - first;
        for (size_t row = start; row < end; row++)
            if (method == PERCENT_RANK)
                shares[row] = before ? (double)before / (double)(size - 1) : 0;
            else if (method == CUME_DIST)
                shares[row] = (double)(end - first) / (double)size;
            else
                ranks[row] = method == DENSE_RANK ? dense
                             : method == RANK     ? before + 1
                                                  : row - first + 1;
    }
}

// The first buckets take one row more than the others.
static int fill_tiles(const struct window_rows *rows, const struct column *buckets, uint64_t *out,
                      struct error *err) {
    for (size_t i = 0; i < rows->partition_count; i++) {
        size_t first = rows->partitions[i], size = rows->partitions[i + 1] - first;
        if (column_is_null(buckets, first) || column_get_float(buckets, first) < 1)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The argument of ntile must be above 0");
        uint64_t count = column_get_uint(buckets, first), small = size / count;
        uint64_t large_count = size % count, in_large = large_count * (small + 1);
        for (size_t row = 0; row < size; row++)
            out[first + row] =
                1 + (row < in_large || !small ? row / (small + 1)
                                              : large_count + (row - in_large) / small);
    }
    return 0;
}

// The values, and then the defaults: one for each row, or one for all.
static int list_candidates(const struct window_function *function,
                           const struct column *const *arguments, struct column *out,
                           struct error *err) {
    TRY(column_append(out, arguments[0], 0, arguments[0]->rows, err));
    if (function->argument_count < 3) return column_push_default(out), 0;
    AUTO(column) *defaults = NULL;
    TRY(column_cast(arguments[2], function->type, CAST_PLAIN, &defaults, err));
    return column_append(out, defaults, 0, defaults->shape == COLUMN_CONST ? 1 : defaults->rows,
                         err);
}

static int pick_values(const struct window_function *function, const struct window_rows *rows,
                       const struct column *const *arguments, struct column **out,
                       struct error *err) {
    enum method method = function->definition->method;
    int64_t count = (int64_t)rows->block->rows, offset = 1;
    AUTO(frames) frames = {0};
    AUTO(column) *candidates = column_empty(function->type);
    TRY(frames_init(&frames, rows, &function->frame, err));
    TRY(list_candidates(function, arguments, candidates, err));
    uint32_t *picks = frames.starts;
    for (int64_t row = 0; row < count; row++) {
        if (function->argument_count > 1 && (!row || arguments[1]->shape != COLUMN_CONST))
            offset = (int64_t)fmin(column_get_float(arguments[1], row), (double)count + 1);
        if (offset < (method == NTH_VALUE))
            return FAIL(err, ERR_BAD_ARGUMENTS, "The offset of %s cannot be %ld",
                        function->definition->name, offset);
        int64_t pick = method == LAG    ? row - offset
                       : method == LEAD ? row + offset
                                        : frames.starts[row] + offset - 1;
        bool in_frame = pick >= frames.starts[row] && pick < frames.ends[row];
        picks[row] = in_frame ? pick : MIN(count + row, (int64_t)candidates->rows - 1);
    }
    return column_gather(candidates, picks, count, out, err);
}

int window_compute(const struct window_function *function, const struct window_rows *rows,
                   const struct column *const *arguments, struct column **out, struct error *err) {
    if (!rows->block->rows) return *out = column_empty(function->type), 0;
    if (function->aggregate)
        return window_aggregate(function->aggregate, &function->frame, rows, arguments, out, err);
    enum method method = function->definition->method;
    if (method >= LAG) return pick_values(function, rows, arguments, out, err);
    AUTO(column) *result = NULL;
    TRY(column_create(function->type, rows->block->rows, &result, err));
    if (method == NTILE) TRY(fill_tiles(rows, arguments[0], column_data_mut(result), err));
    const uint32_t *peer = rows->peers;
    for (size_t i = 0; method != NTILE && i < rows->partition_count; i++)
        rank_partition(method, rows, i, &peer, column_data_mut(result));
    *out = MOVE(result);
    return 0;
}
