// What the reader and the writer of Native blocks agree on.
//
// A block:  [info] column count, row count, and for each column: name, type, [0], data
// Data:     one uint64 1 for each LowCardinality at any depth, then the values:
//   Nullable         a byte per row, then the values
//   Array            a uint64 running end per row, then the elements
//   Tuple            one element after the other
//   LowCardinality   uint64 flags, uint64 count and the keys, uint64 count and the indexes;
//                    key 0 stands for NULL
// No rows take no data at all.
#pragma once

enum {
    REVISION_WITH_LOW_CARDINALITY = 54405,
    REVISION_WITH_SERIALIZATION_BYTE = 54454,
    LOW_CARDINALITY_VERSION = 1,
    LOW_CARDINALITY_WIDTH_MASK = 0xff, // log2 of an index's bytes
    LOW_CARDINALITY_SHARED_KEYS = 0x100,
    LOW_CARDINALITY_OWN_KEYS = 0x200,
    LOW_CARDINALITY_NEW_KEYS = 0x400,
};
