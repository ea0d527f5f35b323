// The end of a part, which says what the part holds and where.
#pragma once
#include "storage/encoding/encoding.h"
#include "storage/part/writer.h"

enum { PART_HEADER_BYTES = 8 };
extern const char part_header[PART_HEADER_BYTES];

// A checksummed stretch of a part.
struct extent {
    uint64_t offset, size, checksum;
};

// One block of one column.
struct block_entry {
    struct extent extent;
    uint64_t uncompressed_bytes;
    bool bounded;
};

// A column's share of the footer.
struct column_index {
    const struct type *type; // in which the part has it
    struct column *bounds; // rows 2b and 2b + 1 are the least and most of block b, if it is bounded
    struct block_entry blocks[];
};

struct footer_column {
    uint32_t id;
    struct slice type_name;
    uint64_t codec; // as `codec_signature` gives it
    uint64_t stored_bytes, uncompressed_bytes;
    struct extent index_extent;
    struct column_index *_Atomic index; // once loaded
};

// A skip index or a projection.
struct footer_annex {
    uint64_t hash; // of its definition
    uint64_t stored_bytes;
    struct extent extent; // of an index's list of pages, or of a projection's directory
    struct part_footer *_Atomic footer; // of a projection, once loaded
};

struct part_footer {
    struct partition partition;
    uint64_t expired_s; // the table's TTL was applied to its rows as of this time; or 0
    uint32_t *block_rows;
    size_t block_count;
    struct footer_column *columns;
    size_t column_count;
    struct footer_annex *annexes;
    size_t annex_count;
    struct extent key_extent;
    struct block *_Atomic keys; // once loaded; rows 2b and 2b + 1 are the ends of block b
    struct buffer storage;      // what the slices of a parsed footer point into
};

void part_footer_destroy(struct part_footer *footer);
DEFINE_CLEANUP(part_footer, part_footer_destroy)
void column_index_destroy(struct column_index *index);
DEFINE_CLEANUP(column_index, column_index_destroy)

// NULL if the part does not have it.
struct footer_annex *footer_find_annex(const struct part_footer *footer, uint64_t hash);

void extent_print(struct extent extent, struct buffer *out);
struct extent extent_parse(struct cursor *in);
// Appends one block's entry to a column's index.
void column_index_print(const struct block_entry *entry, struct slice least, struct slice most,
                        struct buffer *out);
void footer_print_directory(const struct part_footer *footer, struct buffer *out);
// Appends the directory and the trailer, which end a part.
void footer_print(const struct part_footer *footer, struct buffer *out);

// Appends the bytes of `extent`, or fails with ERR_CHECKSUM_DOESNT_MATCH.
MUST_CHECK int extent_read(const struct part_bytes *bytes, uint64_t part_size, struct extent extent,
                           struct buffer *out, struct error *err);
// Reads the directory alone.
MUST_CHECK int footer_read(const struct part_bytes *bytes, uint64_t part_size,
                           struct part_footer **out, struct error *err);
MUST_CHECK int footer_read_at(const struct part_bytes *bytes, uint64_t part_size,
                              struct extent directory, struct part_footer **out, struct error *err);
MUST_CHECK int column_index_parse(struct slice bytes, const struct type *type, size_t block_count,
                                  struct column_index **out, struct error *err);
