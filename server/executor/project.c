// The operators that turn each block into another, on any lane: filter, arrayJoin and projection.
#include "server/executor/streams.h"

struct project_stream {
    struct stream stream, *input;
    struct expr_list arrays; // each is unnested in turn, and its elements become another column
    const struct expr *filter;
    struct expr_list exprs;
    bool *used; // by column: whether `exprs` read it
};

const struct header *header_of_exprs(struct arena *arena, const struct expr_list *exprs) {
    struct header *header = ARENA_NEW(arena, header);
    for (size_t i = 0; i < exprs->count; i++)
        ARENA_PUSH(arena, header, {"", exprs->items[i]->type});
    return header;
}

static int unnest(const struct expr *array, struct block **block, struct error *err) {
    AUTO(column) *values = NULL;
    AUTO(column) *flat = NULL;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(expr_evaluate(array, *block, &values, err));
    TRY(column_flatten(values, &flat, err));
    size_t count = flat->children[0]->rows;
    TRY(data_resize(&rows, count * sizeof *rows, err));
    const uint64_t *offsets = column_offsets(flat);
    for (size_t row = 0; row < flat->rows; row++)
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++) rows[i] = row;
    AUTO(block) *result = block_create((*block)->count + 1, count);
    for (size_t i = 0; i < (*block)->count; i++)
        TRY(column_gather((*block)->columns[i], rows, count, &result->columns[i], err));
    result->columns[(*block)->count] = column_ref(flat->children[0]);
    SWAP(*block, result);
    return 0;
}

// Leaves the columns that nothing reads any more as NULL.
static int apply_filter(const struct project_stream *self, struct block *block, struct error *err) {
    AUTO(column) *condition = NULL;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(expr_evaluate(self->filter, block, &condition, err));
    TRY(data_resize(&rows, block->rows * sizeof *rows, err));
    size_t count = column_true_rows(condition, rows);
    if (count == block->rows) return 0;
    for (size_t i = 0; i < block->count; i++) {
        AUTO(column) *all = MOVE(block->columns[i]);
        if (self->used[i]) TRY(column_gather(all, rows, count, &block->columns[i], err));
    }
    block->rows = count;
    return 0;
}

static int next(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct project_stream *self = CONTAINER_OF(stream, struct project_stream, stream);
    AUTO(chunk) chunk = {0};
    TRY(self->input->next(self->input, lane, &chunk, err));
    *out = (struct chunk){NULL, chunk.sequence};
    if (!chunk.block) return 0;
    if (!chunk.block->rows) return out->block = block_empty(stream->header), 0;
    for (size_t i = 0; i < self->arrays.count; i++)
        TRY(unnest(self->arrays.items[i], &chunk.block, err));
    if (self->filter) TRY(apply_filter(self, chunk.block, err));
    return expr_evaluate_all(&self->exprs, chunk.block, &out->block, err);
}

struct extraction {
    struct arena *arena;
    struct project_stream *projection;
};

// Equal calls of arrayJoin are one, as in ClickHouse.
static const struct expr *extract_array(void *context, const struct expr *expr) {
    const struct extraction *self = context;
    if (!(expr->flags & EXPR_HAS_UNNEST)) return expr;
    if (expr->kind != EXPR_UNNEST) return NULL;
    const struct expr *array =
        expr_replace(self->arena, expr->arguments[0], extract_array, context);
    size_t position = expr_list_intern(self->arena, &self->projection->arrays, array);
    return expr_input(self->arena, self->projection->input->header->count + position, expr->type);
}

struct stream *stream_project(struct query *query, struct stream *input, const struct expr *filter,
                              const struct expr_list *exprs) {
    struct arena *arena = &query->arena;
    struct project_stream *self = ARENA_NEW(arena, project_stream);
    self->stream =
        (struct stream){header_of_exprs(arena, exprs), input->lanes, next, stream_start_input};
    self->input = input;
    struct extraction extraction = {arena, self};
    if (filter) self->filter = expr_replace(arena, filter, extract_array, &extraction);
    for (size_t i = 0; i < exprs->count; i++)
        ARENA_PUSH(arena, &self->exprs,
                   expr_replace(arena, exprs->items[i], extract_array, &extraction));
    self->used = ARENA_ARRAY(arena, bool, input->header->count + self->arrays.count);
    for (size_t i = 0; i < exprs->count; i++) expr_mark_inputs(self->exprs.items[i], self->used);
    bool computes = self->arrays.count;
    for (size_t i = 0; i < exprs->count; i++) computes |= exprs->items[i]->argument_count > 0;
    return stream_label(query, &self->stream,
                        filter     ? "Filter"
                        : computes ? "Expression"
                                   : NULL,
                        input);
}
