// Numbers the distinct keys of rows: 0, 1, 2... in order of first appearance. A key is one value
// from each of several columns, of any types and shapes. NULL is a value like any other.
// One thread changes a table at a time; any number may search one that no longer changes.
#pragma once
#include "compute/column/block.h"

struct key_table;

static const uint32_t KEY_ABSENT = UINT32_MAX;
enum { KEY_PARTITION_BITS = 8, KEY_PARTITIONS = 1 << KEY_PARTITION_BITS };

// At least one type.
struct key_table *key_table_create(const struct type *const *types, size_t count);
void key_table_destroy(struct key_table *table); // accepts NULL
DEFINE_CLEANUP(key_table, key_table_destroy)
size_t key_table_count(const struct key_table *table);
// Spares an empty table the growing, up to about `count` keys.
MUST_CHECK int key_table_expect(struct key_table *table, size_t count, struct error *err);

// Writes each row's number to `ids`, adding the keys that are new.
MUST_CHECK int key_table_insert(struct key_table *table, struct column *const *keys, size_t rows,
                                uint32_t *ids, struct error *err);
// Likewise, but writes KEY_ABSENT for them.
MUST_CHECK int key_table_find(const struct key_table *table, struct column *const *keys,
                              size_t rows, uint32_t *ids, struct error *err);
// Fills an empty table from flat columns on several threads. The numbers are then below `rows`, but
// have gaps, and the table can only be searched. If no key repeats, each has its row's number.
MUST_CHECK int key_table_fill(struct key_table *table, struct column *const *keys, size_t rows,
                              size_t threads, uint32_t *ids, struct error *err);
// The keys by number. The table may be destroyed, but not changed, while the block lives.
MUST_CHECK int key_table_keys(const struct key_table *table, struct block **out, struct error *err);

// Writes a byte for each row that is the same for equal keys of the same types, and spreads evenly.
MUST_CHECK int keys_spread(struct column *const *keys, size_t count, size_t rows, uint8_t *out,
                           struct error *err);
// The same for the table's keys, if it knows them without hashing again.
bool key_table_spread(const struct key_table *table, uint8_t *out);
// Lists the rows by the low `bits` of their byte: partition p is `order[starts[p]]` up to
// `order[starts[p + 1]]`.
void keys_order_by_spread(const uint8_t *spread, size_t rows, unsigned bits, uint32_t *order,
                          uint32_t *starts);
