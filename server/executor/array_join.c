// ARRAY JOIN
#include "server/executor/streams.h"

struct array_join {
    struct stream stream, *input;
    size_t count;
    bool keeps_empty;
};

// `picks` holds 0 for a row of defaults, and otherwise an element's position plus one.
static int gather_elements(const struct column *array, const uint32_t *picks, size_t count,
                           struct column **out, struct error *err) {
    const struct column *elements = array->children[0];
    if (count == elements->rows) return *out = column_ref(elements), 0;
    AUTO(column) *padded = column_empty(elements->type);
    column_push_default(padded);
    TRY(column_append(padded, elements, 0, elements->rows, err));
    return column_gather(padded, picks, count, out, err);
}

static int unfold(const struct array_join *self, const struct block *block, struct block **out,
                  struct error *err) {
    AUTO(block) *arrays = block_create(self->count, block->rows);
    for (size_t i = 0; i < self->count; i++) {
        TRY(column_flatten(block->columns[i], &arrays->columns[i], err));
        if (!slice_equal(buffer_slice(&arrays->columns[i]->offsets),
                         buffer_slice(&arrays->columns[0]->offsets)))
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                        "The arrays of ARRAY JOIN differ in length");
    }
    const uint64_t *offsets = column_offsets(arrays->columns[0]);
    size_t most = offsets[block->rows] + block->rows, count = 0;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, 2 * most * sizeof *rows, err));
    uint32_t *picks = rows + most;
    for (size_t row = 0; row < block->rows; row++) {
        if (self->keeps_empty && offsets[row] == offsets[row + 1])
            rows[count] = row, picks[count++] = 0;
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++)
            rows[count] = row, picks[count++] = i + 1;
    }
    *out = block_create(block->count, count);
    for (size_t i = 0; i < block->count; i++)
        TRY(i < self->count
                ? gather_elements(arrays->columns[i], picks, count, &(*out)->columns[i], err)
                : column_gather(block->columns[i], rows, count, &(*out)->columns[i], err));
    return 0;
}

static int next(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct array_join *self = CONTAINER_OF(stream, struct array_join, stream);
    AUTO(chunk) chunk = {0};
    TRY(self->input->next(self->input, lane, &chunk, err));
    *out = (struct chunk){NULL, chunk.sequence};
    return chunk.block ? unfold(self, chunk.block, &out->block, err) : 0;
}

struct stream *stream_array_join(struct query *query, struct stream *input, size_t count,
                                 bool keeps_empty) {
    struct header *header = ARENA_NEW(&query->arena, header);
    for (size_t i = 0; i < input->header->count; i++) {
        const struct type *type = input->header->items[i].type;
        ARENA_PUSH(&query->arena, header, {"", i < count ? type->children[0] : type});
    }
    struct array_join *self = ARENA_NEW(&query->arena, array_join);
    *self = (struct array_join){
        {header, input->lanes, next, .start = stream_start_input}, input, count, keeps_empty};
    return stream_label(query, &self->stream, "ArrayJoin", input);
}
