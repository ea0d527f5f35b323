// Skip indexes: for each block of a part, a summary of the values of some expressions, by which a
// filter can rule the block out. storage/table/skip.h does that.
#pragma once

#include "compute/column/block.h"
#include "compute/expression/expr.h"
#include "sql/statement.h"

struct schema;

enum skip_kind { SKIP_MINMAX, SKIP_SET, SKIP_BLOOM, SKIP_TOKENS, SKIP_GRAMS };

struct skip_index {
    const char *name, *definition; // the second as SQL, from the name on
    enum skip_kind kind;
    struct expr_list elements;         // over `stored`
    uint64_t hash;                     // of all that its summaries depend on
    uint64_t max_rows;                 // SET; 0 for any number
    uint64_t hash_count, bits_per_key; // the second for BLOOM
    uint64_t filter_bytes, gram_size;  // TOKENS and GRAMS; the second is 0 for TOKENS
};

// For `schema_create`, which has made the columns.
MUST_CHECK int skip_indexes_declare(struct schema *schema, const struct create_table *create,
                                    struct error *err);

// Appends the summary of a block that has the stored columns which the index reads. By kind:
//     MINMAX   for each element a string: its least and its most value, as in RowBinary
//     SET      the number of distinct rows, then their values row by row, as in RowBinary
//     others   for each element a string: the bits of a Bloom filter
// An empty summary or string says nothing.
MUST_CHECK int skip_summarise(const struct skip_index *index, const struct block *columns,
                              struct buffer *out, struct error *err);
// What a Bloom filter of values of this type holds: an array's elements, or else the values.
const struct type *skip_member_type(const struct type *type);
