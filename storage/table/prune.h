// Rules out the blocks of a part in which no row can pass a filter, from what its footer says: the
// partition's value, the keys at the ends of each block, and each column's bounds.
#pragma once
#include "storage/part/reader.h"

struct pruner;

// `filter` reads the schema's stored columns and, after those, `constant_count` columns that have
// one value in each part. The pruner lives in the builder's arena.
const struct pruner *pruner_create(const struct expr_builder *builder, const struct schema *schema,
                                   const struct expr *filter, size_t constant_count);
// Sets a byte for each block to whether it may have such a row. `constants` has one row, and NULL
// for a column that the filter does not read.
MUST_CHECK int pruner_apply(const struct pruner *pruner, struct part_reader *reader,
                            const struct block *constants, uint8_t *wanted, struct error *err);
