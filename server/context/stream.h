// Blocks on their way out of a table or an operator, and on their way into a table. Both kinds live
// in the query's arena, and free what they hold through `arena_defer`.
#pragma once
#include "base/hash.h"
#include "server/context/query.h"

struct chunk {
    struct block *block; // NULL at the end; it may have no rows; columns have any shape
    uint64_t sequence;   // a chunk asked for later has a greater one; sorting by it gives the order
};
void chunk_cleanup(struct chunk *chunk);

struct index_use;

struct scan_estimate {
    const char *database, *table;
    uint64_t parts, blocks, rows; // left after pruning
    uint64_t all_parts, all_rows;
    const char *projection; // or NULL
    const struct index_use *indexes;
};

// An implementation embeds this.
struct stream {
    const struct header *header;
    size_t lanes; // how many threads may pull at once, each under its own number; at least 1
    // Does a small piece of work. A lane that has seen the end is not pulled again.
    int (*next)(struct stream *stream, size_t lane, struct chunk *out, struct error *err);
    // May be NULL. Does what must precede the first row, such as a whole sort, and may lower
    // `lanes`.
    int (*start)(struct stream *stream, struct error *err);

    // For EXPLAIN.
    const char *step;    // ClickHouse's name for it; NULL to show only its inputs
    const char *details; // or NULL
    VECTOR(struct stream *) inputs;
    const struct scan_estimate *estimate; // of a MergeTree table
};

// Names the stream, notes `input` if it is not NULL, and returns the stream.
struct stream *stream_label(struct query *query, struct stream *stream, const char *step,
                            struct stream *input);

// Whoever pulls a stream calls this first, once, from one thread.
MUST_CHECK static inline int stream_start(struct stream *stream, struct error *err) {
    return stream->start ? stream->start(stream, err) : 0;
}

// The `start` of a stream that passes its lanes through to its one labelled input.
MUST_CHECK int stream_start_input(struct stream *stream, struct error *err);

// A setting that fails a query once one of its steps has more rows; 0 for no limit.
struct row_guard {
    const char *setting;
    uint64_t most;
    int code;
};
MUST_CHECK int row_guard_check(struct row_guard guard, uint64_t rows, struct error *err);
// The same rows, counted against the guard.
struct stream *stream_guard(struct query *query, struct stream *input, struct row_guard guard);

// A stream of these blocks, which it takes over, each once.
struct stream *stream_of_blocks(struct query *query, const struct header *header,
                                struct block *const *blocks, size_t count);

// Starts a stream, pulls all its lanes in parallel, and gives its blocks in order. One thread at a
// time.
struct ordered_reader *ordered_reader_create(struct query *query, struct stream *stream);
// The next block that has rows; NULL at the end.
MUST_CHECK int ordered_read(struct ordered_reader *reader, struct block **out, struct error *err);

// May take `*block`, which has rows.
typedef int block_fn(void *context, struct block **block, struct error *err);
// Hands the blocks to `consume` in order, on the calling thread.
MUST_CHECK int stream_drain(struct query *query, struct stream *stream, block_fn *consume,
                            void *context, struct error *err);
// Sends the whole stream as the query's result.
MUST_CHECK int stream_to_client(struct query *query, struct stream *stream, struct error *err);

// An implementation embeds this. One thread at a time calls it.
struct sink {
    // Stores a block of the schema's stored columns, in any shape: all its rows or none.
    int (*write)(struct sink *sink, const struct block *block, struct error *err);
    // May be NULL. Called after the last block, unless the statement failed.
    int (*finish)(struct sink *sink, struct error *err);
    // A `write` may set these: the token by which the table knows that block, and whether it would
    // leave out a repeat of it.
    struct hash128 token;
    bool drops_repeats;
};
