// Writes a part, block by block. Equal input gives equal bytes.
#pragma once
#include "storage/part/part.h"
#include "storage/schema/schema.h"

struct extent;
struct part_reader;
struct part_writer;

// A block ends at whichever comes first. Neither is 0.
struct block_limits {
    size_t rows, bytes;
};

// The value of the partition key that all of a part's rows have.
struct partition {
    char id[PARTITION_ID_SIZE];
    struct slice text;  // as SQL prints it
    struct slice value; // each element as `column_serialize` gives it
};

// Is asked now and then during a long step, and ends it by failing.
struct write_watch {
    int (*check)(void *context, struct error *err); // or NULL
    void *context;
};

// `schema` and `partition` outlive the writer. It adds the schema's skip indexes and projections.
struct part_writer *part_writer_create(struct part_store *store, const struct schema *schema,
                                       const struct partition *partition);
void part_writer_destroy(struct part_writer *writer);
DEFINE_CLEANUP(part_writer, part_writer_destroy)

// Gives the next block's values of the stored column at `position`, in any shape.
typedef int column_producer_fn(void *context, size_t position, struct column **out,
                               struct error *err);
// Adds a block of `rows` rows, producing and encoding its columns on up to `max_threads` threads.
// `key_ends` has the sorting key of its first and of its last row.
MUST_CHECK int part_writer_add(struct part_writer *writer, size_t rows,
                               const struct block *key_ends, column_producer_fn *produce,
                               void *context, size_t max_threads, struct error *err);
// Adds a block of another part, whose reader has a schema with the same columns and keys. A column
// is copied as it is stored, with its checksum checked, unless its type or codec is another.
MUST_CHECK int part_writer_copy(struct part_writer *writer, struct part_reader *source,
                                size_t block, struct error *err);
// Likewise, but with each column of `changed` that is not NULL, and in no key, in place of its own.
MUST_CHECK int part_writer_amend(struct part_writer *writer, struct part_reader *source,
                                 size_t block, const struct block *changed, struct error *err);
// Before the first block: the part's rows have had the TTL applied as of `time_s`, and `codec`, if
// it is not NULL, is for the columns that declare none.
void part_writer_set_expiry(struct part_writer *writer, uint64_t time_s, const struct codec *codec);
void part_writer_watch(struct part_writer *writer, struct write_watch watch);
// 0 until it has a block.
uint64_t part_writer_size(const struct part_writer *writer);
// The part has at least one row, and belongs to no table yet.
MUST_CHECK int part_writer_finish(struct part_writer *writer, struct part **out, struct error *err);

// For annexes. Appends bytes that belong to no column.
MUST_CHECK int part_writer_append(struct part_writer *writer, const struct buffer *bytes,
                                  struct extent *out, struct error *err);
// A writer of a projection, whose bytes go among those of `outer`.
struct part_writer *part_writer_nest(struct part_writer *outer, const struct schema *schema);
MUST_CHECK int part_writer_finish_nested(struct part_writer *writer, struct extent *directory,
                                         struct error *err);
