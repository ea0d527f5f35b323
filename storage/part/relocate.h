// Moves a part to another disk. It stays the same part, and queries go on reading it meanwhile.
#pragma once

#include "storage/part/writer.h"

// Durably. Only one thread at a time moves a part. A damaged one fails, and stays where it is.
// The bytes of an inline part remain in the catalog, which only notes the disk.
MUST_CHECK int part_relocate(struct part *part, struct part_store *to, struct write_watch watch,
                             struct error *err);
