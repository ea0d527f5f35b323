// New parts that have the rows of an existing one. Each belongs to no table yet.
#pragma once
#include "storage/part/reader.h"

// With the same bytes. A file is linked, not copied.
MUST_CHECK int part_clone(struct part *part, struct part **out, struct error *err);
// For a table of `schema`, whose columns and keys equal those of the reader's but for their ids
// and order.
MUST_CHECK int part_translate(struct part_reader *reader, const struct schema *schema,
                              struct part **out, struct error *err);
// From `size` bytes, which must have `digest` unless that is NULL.
MUST_CHECK int part_copy_in(struct part_store *store, const struct part_bytes *bytes, uint64_t size,
                            const struct hash128 *digest, struct part **out, struct error *err);
