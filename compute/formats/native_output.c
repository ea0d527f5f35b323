#include "compute/column/convert.h"
#include "compute/column/copy.h"
#include "compute/formats/definition.h"
#include "compute/formats/native.h"
#include "compute/formats/native_layout.h"

static void write_prefix(const struct type *type, struct buffer *out) {
    if (type->low_cardinality) buffer_put_u64(out, LOW_CARDINALITY_VERSION);
    for (size_t i = 0; i < type->child_count; i++) write_prefix(type->children[i], out);
}

// The values of a flat column that is not nested, without its NULLs.
static int write_plain(const struct column *column, struct buffer *out, struct error *err) {
    TRY(buffer_reserve(out, column->data.size + 2 * column->rows, err));
    if (column->type->width) {
        buffer_append(out, column->data.data, column->data.size);
        return 0;
    }
    for (size_t row = 0; row < column->rows; row++) {
        struct slice text = column_string(column, row);
        if (text.size < 0x80)
            buffer_put(out, (char)text.size);
        else
            buffer_put_varint(out, text.size);
        copy_padded(buffer_extend(out, text.size), text.data, text.size);
    }
    return 0;
}

// Keys may repeat, so a flat column is its own dictionary.
static int write_dictionary(const struct column *column, struct buffer *out, struct error *err) {
    const struct column *keys = column->shape == COLUMN_FLAT ? column : column->values;
    unsigned log_width = keys->rows < UINT8_MAX ? 0 : keys->rows < UINT16_MAX ? 1 : 2;
    size_t width = (size_t)1 << log_width, zeros = MAX(keys->type->width, (size_t)1);
    buffer_put_u64(out, LOW_CARDINALITY_OWN_KEYS | LOW_CARDINALITY_NEW_KEYS | log_width);
    buffer_put_u64(out, keys->rows + 1);
    memset(buffer_extend(out, zeros), 0, zeros);
    TRY(write_plain(keys, out, err));
    buffer_put_u64(out, column->rows);
    TRY(buffer_reserve(out, column->rows * width, err));
    for (size_t row = 0; row < column->rows; row++) {
        size_t key = row;
        column_resolve(column, &key);
        uint32_t index = keys->type->nullable && column_nulls(keys)[key] ? 0 : key + 1;
        memcpy(buffer_extend(out, width), &index, sizeof index);
    }
    return 0;
}

static int write_values(const struct type *type, const struct column *column, struct buffer *out,
                        struct error *err) {
    size_t rows = column->rows;
    if (rows == 0) return 0;
    if (type->low_cardinality && column->values && column->values->rows <= rows)
        return write_dictionary(column, out, err);
    AUTO(column) *flat = NULL;
    TRY(column_flatten(column, &flat, err));
    if (type->low_cardinality) return write_dictionary(flat, out, err);
    if (type->nullable && flat->type->nullable)
        buffer_append(out, flat->nulls.data, rows);
    else if (type->nullable || (type->kind == TYPE_TUPLE && !type->child_count))
        memset(buffer_extend(out, rows), 0, rows);
    if (!type_is_nested(type)) return write_plain(flat, out, err);
    if (type->kind == TYPE_ARRAY)
        buffer_append(out, column_offsets(flat) + 1, rows * sizeof(uint64_t));
    for (size_t i = 0; i < type->child_count; i++)
        TRY(write_values(type->children[i], flat->children[i], out, err));
    return 0;
}

static const struct type *type_for(const struct type *type, uint64_t revision) {
    if (revision == 0)
        return type == type->bare && type->kind == TYPE_DATETIME ? type_of(TYPE_DATETIME) : type;
    return revision < REVISION_WITH_LOW_CARDINALITY ? type_plain(type) : type;
}

int native_write_block(const struct header *header, const struct block *block, uint64_t revision,
                       struct buffer *out, struct error *err) {
    // Not an overflow row, and in no bucket.
    if (revision) buffer_append(out, "\x01\x00\x02\xff\xff\xff\xff\x00", 8);
    buffer_put_varint(out, header->count);
    buffer_put_varint(out, block ? block->rows : 0);
    for (size_t i = 0; i < header->count; i++) {
        const struct type *type = type_for(header->items[i].type, revision);
        buffer_put_string(out, slice_of(header->items[i].name));
        buffer_put_string(out, slice_of(type->name));
        if (revision >= REVISION_WITH_SERIALIZATION_BYTE) buffer_put(out, 0);
        if (!block || !block->rows) continue;
        write_prefix(type, out);
        TRY(write_values(type, block->columns[i], out, err));
    }
    return 0;
}

static int write_block(struct format_writer *writer, const struct block *block, struct error *err) {
    return native_write_block(writer->options.header, block, writer->options.native_revision,
                              writer->out, err);
}

static const struct writing writing = {.block = write_block};
REGISTER(format,
         native_output) = {.name = "Native", .content_type = BINARY_DATA, .writing = &writing};
