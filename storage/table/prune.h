// Rules out the blocks of a part in which no row can pass a filter, from what its footer says: the
// partition's value, the keys at the ends of each block, each column's bounds and the
// skip indexes.
#pragma once
#include "storage/part/reader.h"

struct pruner;

// What is left once the keys and bounds, or after them one more index, have been applied.
struct prune_stage {
    const struct skip_index *index; // NULL in the first
    uint64_t parts, blocks;
};

// Which skip indexes a pruner may use, and what it does with them. A zeroed one allows all.
struct index_use {
    bool is_off;
    const char *ignored;               // names with commas between; or NULL
    bool counts;                       // whether to count for each stage, which takes longer
    VECTOR(struct prune_stage) stages; // those indexes that the filter can use
};
// Whether `name` is in such a list.
bool names_include(const char *list, const char *name);

// `filter` reads the schema's stored columns and, after those, `constant_count` columns that have
// one value in each part. The pruner lives in the builder's arena. `use` may be NULL.
const struct pruner *pruner_create(const struct expr_builder *builder, const struct schema *schema,
                                   const struct expr *filter, size_t constant_count,
                                   struct index_use *use);
// Sets a byte for each block to whether it may have such a row. `constants` has one row, and NULL
// for a column that the filter does not read.
MUST_CHECK int pruner_apply(const struct pruner *pruner, struct part_reader *reader,
                            const struct block *constants, uint8_t *wanted, struct error *err);
