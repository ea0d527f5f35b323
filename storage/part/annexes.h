// The half of a part writer that keeps the schema's skip indexes and projections up with its
// blocks.
#pragma once

#include "storage/part/reader.h"

struct annexes;

// NULL if the schema has neither. All that it is given outlives it.
struct annexes *annexes_create(struct part_writer *writer, struct part_store *store,
                               const struct schema *schema, const struct partition *partition,
                               const struct write_watch *watch);
void annexes_destroy(struct annexes *annexes);
// Takes note of a column of the block in hand. Threads may give different columns at once.
void annexes_offer(struct annexes *annexes, size_t position, const struct column *flat);

// Where the columns of the block in hand that were not offered are.
struct block_source {
    struct part_reader *reader;
    size_t block;
};
// Ends the block in hand. `source` is NULL if every column was offered.
MUST_CHECK int annexes_add(struct annexes *annexes, size_t rows, const struct block_source *source,
                           size_t max_threads, struct error *err);
// Writes what is left, and lists it all in `footer`.
MUST_CHECK int annexes_finish(struct annexes *annexes, struct part_footer *footer,
                              struct error *err);
