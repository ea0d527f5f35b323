// Window functions: the rows are sorted, cut between partitions, and computed a piece at a time.
#include "server/executor/streams.h"
#include "server/planner/windows.h"

struct window_stream {
    struct stream stream;
    struct query *query;
    const struct window_plan *window;
    size_t first_other; // of the input's columns
    struct run_reader *partitions;
    uint64_t sequence;
};

static int check_query(void *query, struct error *err) { return query_check(query, err); }

static int compute(const struct window_stream *self, const struct block *block, struct block **out,
                   struct error *err) {
    const struct window_plan *window = self->window;
    const struct sort_key *keys = window->order.items;
    AUTO(window_rows) rows = {0};
    TRY(window_rows_init(&rows, block, (struct sort_order){keys, window->partition_count},
                         (struct sort_order){keys + window->partition_count,
                                             window->order.count - window->partition_count},
                         err));
    rows.interrupted = check_query;
    rows.context = self->query;
    size_t others = block->count - self->first_other;
    *out = block_create(others + window->outputs.count, block->rows);
    for (size_t i = 0; i < others; i++)
        (*out)->columns[i] = column_ref(block->columns[self->first_other + i]);
    const struct column *const *arguments =
        (const struct column *const *)block->columns + window->keys.count;
    for (size_t i = 0; i < window->outputs.count; i++) {
        TRY(window_compute(window->outputs.items[i].function, &rows, arguments,
                           &(*out)->columns[others + i], err));
        arguments += window->outputs.items[i].arguments.count;
    }
    return 0;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct window_stream *self = CONTAINER_OF(stream, struct window_stream, stream);
    AUTO(block) *block = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    TRY(run_reader_next(self->partitions, &block, err));
    return block ? compute(self, block, &out->block, err) : 0;
}

struct stream *stream_window(struct query *query, struct stream *input,
                             const struct window_plan *window) {
    struct arena *arena = &query->arena;
    struct header *header = ARENA_NEW(arena, header);
    size_t first_other = window->keys.count;
    for (size_t i = 0; i < window->outputs.count; i++)
        first_other += window->outputs.items[i].arguments.count;
    for (size_t i = first_other; i < input->header->count; i++)
        ARENA_PUSH(arena, header, input->header->items[i]);
    for (size_t i = 0; i < window->outputs.count; i++)
        ARENA_PUSH(arena, header, {"", window_type(window->outputs.items[i].function)});
    if (window->order.count)
        input = stream_order(query, input,
                             (struct sort_order){window->order.items, window->order.count},
                             (struct order_limit){0});
    struct window_stream *self = ARENA_NEW(arena, window_stream);
    *self = (struct window_stream){
        {header, 1, next},
        query,
        window,
        first_other,
        run_reader_create(query, input,
                          (struct sort_order){window->order.items, window->partition_count})};
    return stream_label(query, &self->stream, "Window", input);
}
