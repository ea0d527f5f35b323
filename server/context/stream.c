#include "server/context/stream.h"

#include <stdlib.h>

#include "base/pool.h"

// How many chunks each lane computes between two turns of the consumer. It starts at one, so that
// a LIMIT or a waiting client gets its first rows soon.
enum { MAX_CHUNKS_PER_LANE = 8 };

void chunk_cleanup(struct chunk *chunk) { block_destroy(MOVE(chunk->block)); }

struct stream *stream_label(struct query *query, struct stream *stream, const char *step,
                            struct stream *input) {
    stream->step = step;
    if (input) ARENA_PUSH(&query->arena, &stream->inputs, input);
    return stream;
}

int stream_start_input(struct stream *stream, struct error *err) {
    TRY(stream_start(stream->inputs.items[0], err));
    stream->lanes = stream->inputs.items[0]->lanes;
    return 0;
}

int row_guard_check(struct row_guard guard, uint64_t rows, struct error *err) {
    if (!guard.most || rows <= guard.most) return 0;
    return FAIL(err, guard.code, "Limit exceeded: %lu rows so far, and %s is %lu", rows,
                guard.setting, guard.most);
}

struct guarded_stream {
    struct stream stream;
    struct row_guard guard;
    _Atomic uint64_t rows;
};

static int next_guarded(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct guarded_stream *self = CONTAINER_OF(stream, struct guarded_stream, stream);
    struct stream *input = stream->inputs.items[0];
    AUTO(chunk) chunk = {0};
    TRY(input->next(input, lane, &chunk, err));
    uint64_t rows = chunk.block ? chunk.block->rows : 0;
    TRY(row_guard_check(self->guard, atomic_fetch_add(&self->rows, rows) + rows, err));
    *out = (struct chunk){MOVE(chunk.block), chunk.sequence};
    return 0;
}

struct stream *stream_guard(struct query *query, struct stream *input, struct row_guard guard) {
    if (!guard.most) return input;
    struct guarded_stream *self = ARENA_NEW(&query->arena, guarded_stream);
    self->stream =
        (struct stream){input->header, input->lanes, next_guarded, .start = stream_start_input};
    self->guard = guard;
    return stream_label(query, &self->stream, NULL, input);
}

struct block_stream {
    struct stream stream;
    struct block **blocks;
    size_t count, taken;
};

static int next_listed(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                       UNUSED struct error *err) {
    struct block_stream *self = CONTAINER_OF(stream, struct block_stream, stream);
    *out = (struct chunk){NULL, self->taken};
    if (self->taken < self->count) out->block = self->blocks[self->taken++];
    return 0;
}

static void release_listed(void *argument) {
    struct block_stream *self = argument;
    while (self->taken < self->count) block_destroy(self->blocks[self->taken++]);
}

struct stream *stream_of_blocks(struct query *query, const struct header *header,
                                struct block *const *blocks, size_t count) {
    struct block_stream *self = ARENA_NEW(&query->arena, block_stream);
    *self = (struct block_stream){
        {header, 1, next_listed}, arena_copy(&query->arena, blocks, count * sizeof *blocks), count};
    arena_defer(&query->arena, release_listed, self);
    return &self->stream;
}

static const uint64_t MAX_ROUND_BYTES = 256 << 20;

struct ordered_reader {
    struct query *query;
    struct stream *stream;
    bool started;
    bool *ended; // by lane
    size_t chunks_per_lane;
    struct chunk *ready; // a round's, of which `taken` are gone
    size_t count, taken;
    atomic_size_t claimed, filled, bytes; // during a round
};

static void release_reader(void *argument) {
    struct ordered_reader *reader = argument;
    for (size_t i = 0; i < reader->stream->lanes * MAX_CHUNKS_PER_LANE; i++)
        chunk_cleanup(&reader->ready[i]);
}

struct ordered_reader *ordered_reader_create(struct query *query, struct stream *stream) {
    struct ordered_reader *reader = ARENA_NEW(&query->arena, ordered_reader);
    reader->query = query;
    reader->stream = stream;
    reader->ended = ARENA_ARRAY(&query->arena, bool, stream->lanes);
    reader->ready = ARENA_ARRAY(&query->arena, struct chunk, stream->lanes * MAX_CHUNKS_PER_LANE);
    arena_defer(&query->arena, release_reader, reader);
    return reader;
}

// A round holds no more than a small share of the query's memory.
static bool round_is_full(struct ordered_reader *reader) {
    uint64_t limit = tracker_limit(reader->query->tracker);
    return reader->bytes > (limit ? MIN(limit / 16, MAX_ROUND_BYTES) : MAX_ROUND_BYTES) ||
           reader->claimed++ >= reader->stream->lanes * reader->chunks_per_lane;
}

static int pull_one(void *context, size_t lane, bool *done, struct error *err) {
    struct ordered_reader *reader = context;
    *done = reader->ended[lane] || round_is_full(reader);
    if (*done) return 0;
    AUTO(chunk) chunk = {0};
    TRY(query_check(reader->query, err));
    TRY(reader->stream->next(reader->stream, lane, &chunk, err));
    reader->ended[lane] = !chunk.block;
    if (!chunk.block || !chunk.block->rows) return 0;
    reader->bytes += block_bytes(chunk.block);
    reader->ready[reader->filled++] = (struct chunk){MOVE(chunk.block), chunk.sequence};
    return 0;
}

static int compare_sequences(const void *a, const void *b) {
    return COMPARE(((const struct chunk *)a)->sequence, ((const struct chunk *)b)->sequence);
}

static bool has_ended(const struct ordered_reader *reader) {
    return !memchr(reader->ended, false, reader->stream->lanes);
}

// Every chunk asked for in a round is finished in it, so sorting each round sorts the whole.
int ordered_read(struct ordered_reader *reader, struct block **out, struct error *err) {
    if (!reader->started) TRY(stream_start(reader->stream, err));
    reader->started = true;
    size_t lanes = reader->stream->lanes;
    while (reader->taken == reader->count && !has_ended(reader)) {
        reader->chunks_per_lane =
            MIN(reader->chunks_per_lane + 1, lanes > 1 ? (size_t)MAX_CHUNKS_PER_LANE : 1);
        reader->claimed = reader->filled = reader->bytes = reader->taken = reader->count = 0;
        TRY(parallel_lanes(lanes, pull_one, reader, err));
        reader->count = reader->filled;
        qsort(reader->ready, reader->count, sizeof *reader->ready, compare_sequences);
    }
    *out = NULL;
    if (reader->taken < reader->count) SWAP(*out, reader->ready[reader->taken].block);
    reader->taken += *out != NULL;
    return 0;
}

int stream_drain(struct query *query, struct stream *stream, block_fn *consume, void *context,
                 struct error *err) {
    struct ordered_reader *reader = ordered_reader_create(query, stream);
    for (;;) {
        AUTO(block) *block = NULL;
        TRY(ordered_read(reader, &block, err));
        if (!block) return 0;
        TRY(consume(context, &block, err));
    }
}

int stream_to_client(struct query *query, struct stream *stream, struct error *err) {
    TRY(query_begin_result(query, stream->header, err));
    for (struct ordered_reader *reader = ordered_reader_create(query, stream);
         !query_result_is_full(query);) {
        AUTO(block) *block = NULL;
        TRY(ordered_read(reader, &block, err));
        if (!block) break;
        TRY(query_write_result(query, block, err));
    }
    if (!query->totals || !query->client || !query->client->write_totals) return 0;
    return query->client->write_totals(query->client, query->totals, err);
}
