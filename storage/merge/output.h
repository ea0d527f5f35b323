// The half of a merge that assembles blocks. It is told from which source block each next row
// comes, and decodes a column of that block only when it writes the same column of its own.
#pragma once
#include "storage/merge/refiner.h"
#include "storage/part/reader.h"

// A block of a source, whose rows go to the output in their order.
struct source_block {
    struct part_reader *reader;
    size_t index, rows, row_bytes;
    struct block *columns; // each NULL until decoded
    struct block *keys;    // the sorting key, flat
    size_t written;        // rows that have been
    size_t taken;          // rows in the block being assembled
    size_t position;       // where those go next, as a place among all that block's rows
};

MUST_CHECK int source_block_open(struct part_reader *reader, size_t index,
                                 struct source_block **out, struct error *err);
void source_block_destroy(struct source_block *block);
DEFINE_CLEANUP(source_block, source_block_destroy)

// Zeroed but for the first three fields.
struct merge_output {
    const struct merge_request *request;
    struct part_writer *writer;
    struct refiner *refiner;              // between it and the writer, if rows change
    VECTOR(struct source_block *) blocks; // owned; those with rows still to be written
    struct buffer queue;                  // a `struct source_block *` for each row that waits
    size_t queued_bytes;
};

void merge_output_cleanup(struct merge_output *output);
// Takes over `block`, and frees it once its last row is written.
void merge_output_adopt(struct merge_output *output, struct source_block *block);
// Room for the sources of the next `rows` rows, which have about `bytes` bytes.
struct source_block **merge_output_extend(struct merge_output *output, size_t rows, size_t bytes);
// Writes the full blocks that wait. With `all`, writes everything, in blocks of even size.
MUST_CHECK int merge_output_flush(struct merge_output *output, bool all, struct error *err);
size_t merge_output_queued_rows(const struct merge_output *output);
