// Turns a stream of bytes into a part: one written here, or one that a replica sends.
// One thread uses a spool at a time.
#pragma once
#include "storage/part/part.h"

struct part_spool;

struct part_spool *part_spool_create(struct part_store *store);
// Discards the bytes, unless it was finished.
void part_spool_destroy(struct part_spool *spool);
DEFINE_CLEANUP(part_spool, part_spool_destroy)
MUST_CHECK int part_spool_write(struct part_spool *spool, struct slice bytes, struct error *err);
uint64_t part_spool_size(const struct part_spool *spool);
// Checks the footer and, unless it is NULL, `digest` (ERR_CHECKSUM_DOESNT_MATCH), and syncs the
// file if there is one. The part belongs to no table yet; until it does, `origin` may be set.
MUST_CHECK int part_spool_finish(struct part_spool *spool, const struct hash128 *digest,
                                 struct part **out, struct error *err);
