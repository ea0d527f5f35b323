// What a mirror sends to its materialized views. Each block goes under a token that depends only on
// the `_version`s in it, so targets drop what they are sent twice.
#pragma once
#include "server/postgres/mirror.h"

bool views_exist(struct mirror *mirror);
// A block of changes, with the schema's stored columns.
MUST_CHECK int views_push(struct mirror *mirror, const struct schema *schema,
                          const struct block *block, struct error *err);
// All the current rows of `parts`, or of the table for NULL, under this `_sign` and `_version`.
MUST_CHECK int views_push_all(struct mirror *mirror, const struct part_list *parts, int sign,
                              uint64_t version, struct error *err);
