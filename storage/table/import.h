// Parts for a table that are not written from inserted rows: another table's, or detached ones.
// The results belong to no table yet.
#pragma once
#include "storage/part/detached.h"
#include "storage/table/table.h"

// Fails with the first difference that keeps parts of one schema from serving the other.
MUST_CHECK int import_check_schemas(const struct schema *from, const struct schema *to,
                                    struct error *err);
// Appends a copy of each active part within `range`.
MUST_CHECK int import_range(struct table *from, const struct part_name *range,
                            const struct schema *to, struct part_list *out, struct error *err);
// Checks its bytes, and that the table's types can hold its values.
MUST_CHECK int import_detached(struct table *table, const struct detached_part *file,
                               struct part **out, struct error *err);
// Fails if reading the part under `schema` would change or lose a value.
MUST_CHECK int import_check_values(struct part *part, const struct schema *schema,
                                   struct error *err);
// Whether every value of one type has an equal in the other.
bool import_is_widening(const struct type *from, const struct type *to);
