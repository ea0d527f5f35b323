// Partition ids and values.
#pragma once
#include "storage/part/writer.h"

// The partition of one row of `keys`, which has a column for each element of the partition key.
// Its id is "all" without a key, the numbers joined by dashes for integers and dates, and otherwise
// a hash. The text and value live in `arena`.
MUST_CHECK int partition_of_row(const struct block *keys, size_t row, struct arena *arena,
                                struct partition *out, struct error *err);
// The id that a PARTITION clause names, in the builder's arena; NULL if the clause is absent.
MUST_CHECK int partition_id_of_clause(const struct schema *schema,
                                      const struct partition_clause *clause,
                                      const struct expr_builder *builder, const char **out,
                                      struct error *err);
