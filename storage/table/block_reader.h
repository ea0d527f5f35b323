// Reads the wanted columns of one stored block, filtering in steps so that each column is decoded
// as late as it can be. Immutable once made; any number of threads may read with it.
#pragma once
#include "storage/part/reader.h"
#include "storage/table/scan.h"

// Those before VIRTUAL_CONSTANTS have one value in each part.
enum virtual_column {
    VIRTUAL_PART,
    VIRTUAL_PARTITION_ID,
    VIRTUAL_PART_INDEX,
    VIRTUAL_CONSTANTS,
    VIRTUAL_PART_OFFSET = VIRTUAL_CONSTANTS,
    VIRTUAL_COUNT,
};

struct filter_step {
    const struct expr *condition;
    bool *reads;  // by requested column
    bool *needed; // after this step
};

struct block_reader {
    const struct scan_request *request;
    // For each requested column, its position in `stored` or, from there on, among the virtual
    // ones.
    size_t *positions;
    VECTOR(struct filter_step) steps;
    // If the first key of `top` is a column that block bounds describe: false where its value,
    // input 0, is past the bound's, input 1. Otherwise NULL.
    const struct expr *within_bound;
};

// A stored block.
struct block_place {
    struct part_reader *reader;
    size_t part_index, block;
    uint64_t first_row;
    // These may be left out.
    const struct block *decoded; // its columns by position, where they are at hand
    const uint32_t *selected;    // the only rows that are wanted, in order
    size_t selected_count;
};

// It lives in the request's arena.
MUST_CHECK int block_reader_init(struct block_reader *reader, const struct schema *schema,
                                 const struct scan_request *request, struct error *err);
// `bound` is that of `top`, or NULL. It sets all of the result but its sequence.
MUST_CHECK int block_reader_read(const struct block_reader *reader, struct block_place place,
                                 const struct block *bound, struct scan_result *out,
                                 struct error *err);
// Likewise for rows that are in memory, with each column that it reads at its position.
MUST_CHECK int block_reader_filter(const struct block_reader *reader, const struct block *rows,
                                   struct scan_result *out, struct error *err);
// A whole stored or virtual column.
MUST_CHECK int block_place_read(struct block_place place, size_t position, struct column **out,
                                struct error *err);
// A block of its output with no rows.
struct block *block_reader_nothing(const struct block_reader *reader);
// One row of a virtual column before VIRTUAL_CONSTANTS.
struct column *virtual_constant(enum virtual_column which, const struct part *part,
                                size_t part_index);
