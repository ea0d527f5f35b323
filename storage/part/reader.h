// Reads the columns of a part, checking every byte against its checksum. Thread-safe.
// Columns are named by their position in the schema's `stored`. A part that was written under
// another version of the schema is read as this one would have it: a column that it lacks gets its
// default, and one of another type is cast.
#pragma once
#include "storage/part/footer.h"

struct part_reader {
    struct part *part; // borrowed, as is the schema
    const struct schema *schema;
    struct part_footer *footer;
    struct mutex mutex;      // LOCK_TABLE; held while `bytes` is opened
    struct part_bytes bytes; // opened at the first read, which pruning seldom needs
    atomic_bool opened;
    atomic_bool damaged; // a read has found wrong bytes
    // Guarded by `mutex`: what stands in for the footer's own, where the schema differs.
    struct column_index **blank_indexes;
    struct block *keys;
};

void part_reader_cleanup(struct part_reader *reader); // leaves it zeroed
// `reader` is zeroed, and needs cleaning up even after a failure.
MUST_CHECK int part_reader_open(struct part_reader *reader, struct part *part,
                                const struct schema *schema, struct error *err);

// NULL if the part does not have it.
struct footer_column *part_reader_find(const struct part_reader *reader, size_t position);
// Likewise, but also NULL if it has it in another type.
struct footer_column *part_reader_find_fitting(const struct part_reader *reader, size_t position);
// Whether it has the schema's columns, in their types, and no others.
bool part_reader_fits(const struct part_reader *reader);
// These two last as long as the reader; the index of a fitting column as long as the part. That of
// any other has no bounds.
MUST_CHECK int part_reader_index(struct part_reader *reader, size_t position,
                                 const struct column_index **out, struct error *err);
// The sorting key of each block's first and last row.
MUST_CHECK int part_reader_keys(struct part_reader *reader, const struct block **out,
                                struct error *err);

// The uncompressed size of a block, over all its columns.
MUST_CHECK int part_reader_block_bytes(struct part_reader *reader, size_t block, size_t *bytes,
                                       struct error *err);
// Appends a block of a fitting column as it is stored.
MUST_CHECK int part_reader_stored(struct part_reader *reader, size_t position, size_t block,
                                  struct buffer *out, struct error *err);
MUST_CHECK int part_reader_column(struct part_reader *reader, size_t position, size_t block,
                                  struct column **out, struct error *err);
// A column that the part has, in the type in which it has it.
MUST_CHECK int part_reader_unadapted(struct part_reader *reader, size_t position, size_t block,
                                     struct column **out, struct error *err);
// Reads into `columns`, which has a place for each stored column, those that are still NULL and
// are wanted; all are, for NULL.
MUST_CHECK int part_reader_fill(struct part_reader *reader, size_t block, const bool *wanted,
                                struct block *columns, struct error *err);
// Likewise those that `expr` reads, and evaluates it.
MUST_CHECK int part_reader_evaluate(struct part_reader *reader, size_t block,
                                    const struct expr *expr, struct block *columns,
                                    struct column **out, struct error *err);

// Appends bytes that belong to no column.
MUST_CHECK int part_reader_extent(struct part_reader *reader, struct extent extent,
                                  struct buffer *out, struct error *err);
// The projection within the reader's part, as a part that can be read with the projection's schema.
// `*out` is NULL if the part does not have it.
MUST_CHECK int projection_open(const struct projection *projection, struct part_reader *reader,
                               struct part **out, struct error *err);

// adapt.c; for reader.c.
MUST_CHECK int adapt_missing_column(struct part_reader *reader, size_t position, size_t block,
                                    struct column **out, struct error *err);
MUST_CHECK int adapt_index(struct part_reader *reader, size_t position,
                           const struct column_index *stored, const struct column_index **out,
                           struct error *err);
MUST_CHECK int adapt_keys(struct part_reader *reader, const struct block **out, struct error *err);
MUST_CHECK int adapt_type(struct part_reader *reader, size_t position, size_t block,
                          const struct column *stored, struct column **out, struct error *err);
