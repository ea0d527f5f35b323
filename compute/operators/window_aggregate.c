// An aggregate over each row's frame. Rows with the same frame share one result.
#include "compute/aggregates/definition.h"
#include "compute/operators/window_frames.h"

struct job {
    const struct aggregate *aggregate;
    const struct window_rows *rows;
    const struct column *const *arguments;
    struct frames frames;
    struct arena arena;
    char *states;
    size_t state_count;
    struct column *results;
    uint32_t *result_of; // for each row
};

static struct states states_of(const struct job *job) {
    return (struct states){job->states, job->aggregate->state_size};
}

static void job_cleanup(struct job *job) {
    if (job->states) aggregate_destroy(job->aggregate, states_of(job), job->state_count);
    data_free(job->states);
    data_free(job->result_of);
    column_unref(job->results);
    frames_cleanup(&job->frames);
    arena_cleanup(&job->arena);
}

static int create_states(struct job *job, size_t count, struct error *err) {
    job->state_count = count;
    return data_zeroed(&job->states, count * job->aggregate->state_size, err);
}

// Adds each row to the state that `result_of` names.
static int add_rows(struct job *job, struct error *err) {
    return aggregate_add(job->aggregate, states_of(job), job->result_of, job->arguments,
                         job->rows->block->rows, &job->arena, err);
}

static int push_result(struct job *job, void *state, struct error *err) {
    return job->aggregate->methods->finish(job->aggregate, state, job->results, err);
}

static int over_partitions(struct job *job, struct error *err) {
    const struct window_rows *rows = job->rows;
    for (size_t i = 0; i < rows->partition_count; i++)
        for (size_t row = rows->partitions[i]; row < rows->partitions[i + 1]; row++)
            job->result_of[row] = i;
    TRY(create_states(job, rows->partition_count, err));
    TRY(add_rows(job, err));
    for (size_t i = 0; i < rows->partition_count; i++)
        TRY(push_result(job, state_at(states_of(job), i), err));
    return 0;
}

static int merge(struct job *job, size_t into, size_t from, struct error *err) {
    struct states states = states_of(job);
    return job->aggregate->methods->merge(job->aggregate, state_at(states, into),
                                          state_at(states, from), &job->arena, err);
}

// A frame as a queue of two stacks, which takes a constant number of merges per row. The state of
// a row before `middle` covers the rows from it to `middle`; state `back` covers [middle, end).
struct queue {
    size_t middle, end, back, spare;
};

static int queue_advance(struct job *job, struct queue *queue, size_t start, size_t end,
                         struct error *err) {
    if (start > queue->middle) {
        for (size_t row = queue->end; row > start + 1; row--)
            TRY(merge(job, row - 2, row - 1, err));
        queue->middle = queue->end = MAX(start, queue->end);
        memset(state_at(states_of(job), queue->back), 0, job->aggregate->state_size);
    }
    for (; queue->end < end; queue->end++) TRY(merge(job, queue->back, queue->end, err));
    return 0;
}

static int push_queue(struct job *job, const struct queue *queue, size_t start, struct error *err) {
    struct states states = states_of(job);
    if (start == queue->middle) return push_result(job, state_at(states, queue->back), err);
    memcpy(state_at(states, queue->spare), state_at(states, start), states.stride);
    TRY(merge(job, queue->spare, queue->back, err));
    return push_result(job, state_at(states, queue->spare), err);
}

static bool same_frame(const struct frames *frames, size_t a, size_t b) {
    return frames->starts[a] == frames->starts[b] && frames->ends[a] == frames->ends[b];
}

// For states that a merge leaves intact: every row gets one of its own.
static int by_merging(struct job *job, struct error *err) {
    size_t count = job->rows->block->rows;
    struct queue queue = {.back = count, .spare = count + 1};
    for (size_t row = 0; row < count; row++) job->result_of[row] = row;
    TRY(create_states(job, count + 2, err));
    TRY(add_rows(job, err));
    TRY(column_reserve(job->results, count, err));
    for (size_t row = 0; row < count; row++) {
        if (!row || !same_frame(&job->frames, row, row - 1)) {
            TRY(queue_advance(job, &queue, job->frames.starts[row], job->frames.ends[row], err));
            TRY(push_queue(job, &queue, job->frames.starts[row], err));
        }
        job->result_of[row] = job->results->rows - 1;
    }
    return 0;
}

static int add_range(struct job *job, size_t first, size_t end, struct error *err) {
    if (first >= end) return 0;
    AUTO(block) *part = block_create(job->aggregate->argument_count, end - first);
    for (size_t i = 0; i < part->count; i++)
        TRY(column_slice(job->arguments[i], first, part->rows, &part->columns[i], err));
    return aggregate_add(job->aggregate, states_of(job), NULL,
                         (const struct column *const *)part->columns, part->rows, &job->arena, err);
}

// For the other states: one grows while the frame does, and starts anew when the frame loses a row.
static int by_growing(struct job *job, bool backwards, struct error *err) {
    size_t count = job->rows->block->rows, start = 0, end = 0;
    TRY(create_states(job, 1, err));
    for (size_t i = 0; i < count; i++) {
        size_t row = backwards ? count - 1 - i : i;
        size_t first = job->frames.starts[row], last = MAX(job->frames.ends[row], first);
        if (!i || first != start || last != end) {
            if (first > start || last < end || start == end) {
                state_destroy(job->aggregate, job->states);
                memset(job->states, 0, job->aggregate->state_size);
                arena_cleanup(&job->arena);
                start = end = first;
            }
            TRY(add_range(job, first, start, err));
            TRY(add_range(job, end, last, err));
            TRY(push_result(job, job->states, err));
            if (job->rows->interrupted) TRY(job->rows->interrupted(job->rows->context, err));
            start = first;
            end = last;
        }
        job->result_of[row] = job->results->rows - 1;
    }
    return 0;
}

static int fill_results(struct job *job, const struct window_frame *frame, struct error *err) {
    bool to_the_end = frame->end.edge == FRAME_UNBOUNDED_FOLLOWING ||
                      (frame->is_range && !job->rows->order.count);
    if (to_the_end && frame->start.edge == FRAME_UNBOUNDED_PRECEDING)
        return over_partitions(job, err);
    TRY(frames_init(&job->frames, job->rows, frame, err));
    if (!aggregate_owns_memory(job->aggregate)) return by_merging(job, err);
    // A list shows the order of its rows, so it cannot grow backwards.
    return by_growing(job, to_the_end && job->aggregate->type->width, err);
}

int window_aggregate(const struct aggregate *aggregate, const struct window_frame *frame,
                     const struct window_rows *rows, const struct column *const *arguments,
                     struct column **out, struct error *err) {
    size_t count = rows->block->rows;
    AUTO(job) job = {aggregate, rows, arguments, .results = column_empty(aggregate->type)};
    TRY(data_resize(&job.result_of, count * sizeof *job.result_of, err));
    TRY(fill_results(&job, frame, err));
    TRY(tracker_check(err));
    if (job.results->rows == count && job.result_of[0] == 0) return *out = MOVE(job.results), 0;
    if (aggregate->type->width) return column_gather(job.results, job.result_of, count, out, err);
    TRY(column_create_dictionary(job.results, count, out, err));
    memcpy(column_data_mut(*out), job.result_of, count * sizeof *job.result_of);
    return 0;
}
