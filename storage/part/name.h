// Part names, such as 202401_1_5_2: the partition, the range of blocks, and the merge level.
#pragma once
#include "base/slice.h"

enum { PARTITION_ID_SIZE = 64 };

struct part_name {
    char partition[PARTITION_ID_SIZE]; // "all" without a partition key; never has an underscore
    uint64_t min_block, max_block;
    uint32_t level;
    uint64_t mutation; // a fifth field, unless it is 0
};

struct part_name_text {
    char text[PARTITION_ID_SIZE + 80];
};

// The name of an inserted part.
struct part_name part_name_of_block(const char *partition, uint64_t block);
struct part_name_text part_name_format(const struct part_name *name);
bool part_name_parse(struct slice text, struct part_name *out);
// Orders by partition, first block, last block, level and mutation.
int part_name_compare(const struct part_name *a, const struct part_name *b);
// Whether `a` has every row of `b`, at least as merged. A name covers itself.
bool part_name_covers(const struct part_name *a, const struct part_name *b);
// Whether they have a block in common.
bool part_name_overlaps(const struct part_name *a, const struct part_name *b);
// Widens `result`, zeroed at first, to the name of a merge that also has `source`.
void part_name_add_source(struct part_name *result, const struct part_name *source);
// A range that covers every part of a partition. For "", it stands for those of all partitions.
struct part_name part_name_of_partition(const char *partition);
// Whether all the blocks of `name` are within those of `range`.
bool part_name_is_within(const struct part_name *name, const struct part_name *range);
