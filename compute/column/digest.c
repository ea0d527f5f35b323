#include "compute/column/digest.h"

struct hash128 block_digest(const struct block *block) {
    AUTO(hasher) *hasher = hasher_create();
    AUTO(buffer) bytes = {0};
    for (size_t i = 0; i < block->count; i++) {
        const struct column *column = block->columns[i];
        bool is_plain =
            column->shape == COLUMN_FLAT && !column->type->child_count && !column->type->nullable;
        bytes.size = 0;
        for (size_t row = 0; !is_plain && row < block->rows; row++)
            column_serialize(column, row, &bytes);
        if (is_plain) hasher_add(hasher, column->offsets.data, column->offsets.size);
        hasher_add(hasher, is_plain ? column->data.data : bytes.data,
                   is_plain ? column->data.size : bytes.size);
    }
    return hasher_result(hasher);
}
