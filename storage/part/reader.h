// Reads the columns of a part, checking every byte against its checksum. Thread-safe.
// Columns are named by their position in the schema's `stored`.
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
};

void part_reader_cleanup(struct part_reader *reader); // leaves it zeroed
// `reader` is zeroed, and needs cleaning up even after a failure.
MUST_CHECK int part_reader_open(struct part_reader *reader, struct part *part,
                                const struct schema *schema, struct error *err);

// NULL if the part does not have it.
struct footer_column *part_reader_find(const struct part_reader *reader, size_t position);
// These two last as long as the part.
MUST_CHECK int part_reader_index(struct part_reader *reader, size_t position,
                                 const struct column_index **out, struct error *err);
// The sorting key of each block's first and last row.
MUST_CHECK int part_reader_keys(struct part_reader *reader, const struct block **out,
                                struct error *err);

// The uncompressed size of a block, over all its columns.
MUST_CHECK int part_reader_block_bytes(struct part_reader *reader, size_t block, size_t *bytes,
                                       struct error *err);
// Appends a block of a column as it is stored.
MUST_CHECK int part_reader_stored(struct part_reader *reader, size_t position, size_t block,
                                  struct buffer *out, struct error *err);
MUST_CHECK int part_reader_column(struct part_reader *reader, size_t position, size_t block,
                                  struct column **out, struct error *err);
