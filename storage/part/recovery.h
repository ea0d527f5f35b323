// Clears away what a crash left on the disks and in the catalog. For store.c, whose keys it reads.
#pragma once

#include "storage/part/store.h"

MUST_CHECK int part_store_recover(struct part_store *store, const struct disk *disks, size_t count,
                                  struct error *err);
// In store.c: deletes the file from every disk, and then its mark as garbage.
MUST_CHECK int part_store_delete_file(struct part_store *store, struct uuid id, struct error *err);
