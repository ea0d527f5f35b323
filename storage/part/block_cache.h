// The process's cache of decoded blocks, one entry for each column of a block. Thread-safe.
//
// While it has room, it takes whatever is read. Once it is full, a block gets in only if it has
// proved itself against the one that has gone unused for longest: it was wanted since that one was
// last used, and about as often. So a scan that reads each block once displaces nothing, and one
// that cycles through more than fits keeps hitting the same share.
#pragma once
#include "storage/part/reader.h"

// Evicts what no longer fits. With 0, which it starts with, nothing is kept.
void block_cache_resize(uint64_t capacity_bytes);
void block_cache_clear(void);
// Drops a part's entries. Never waits for a disk.
void block_cache_forget(struct uuid part_id);

// As `part_reader_column`. What is kept is charged to the server, not to the query.
MUST_CHECK int block_cache_read(struct part_reader *reader, size_t position, size_t block,
                                struct column **out, struct error *err);
