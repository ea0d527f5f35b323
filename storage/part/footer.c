// A part, in order. Fixed-width numbers are little-endian; the others are varints.
//     header     uint8 the format's version, then "rametpt"
//     blocks     for each block of rows, each column as encoding.c lays it out; among them, the
//                pages of skip indexes
//     annexes    each skip index's list of pages (summaries.h); then each projection, as a part
//                without its header and trailer, whose offsets count from the same start
//     indexes    for each column and each block: an extent, its uncompressed size, uint8 whether
//                it has bounds, and if so the least and the most value as strings
//     keys       the number of elements in the sorting key and their types as strings; then, for
//                each block, the key of its first and last row, as in RowBinary
//     directory  the partition's id, text and value, as strings; the time up to which rows have
//                expired; the number of blocks and the rows of each; the extent of the keys; the
//                number of columns and, for each, its id, its type as a string, its codec, its
//                stored and uncompressed sizes and the extent of its index; the number of annexes
//                and, for each, uint64 the hash of its definition, its size and its extent
//     trailer    uint64 the directory's size, uint64 its checksum
// Version 1 differs only in that it has no streams with exceptions, prefixes or symbols.
// An extent is an offset, a size and a uint64 checksum, which is XXH3.
#include "storage/part/footer.h"

#include "base/events.h"

enum { TRAILER_BYTES = 16 };

const char part_header[PART_HEADER_BYTES] = {2, 'r', 'a', 'm', 'e', 't', 'p', 't'};

void column_index_destroy(struct column_index *index) {
    column_unref(index->bounds);
    data_free(index);
}

void part_footer_destroy(struct part_footer *footer) {
    for (size_t i = 0; i < footer->column_count; i++)
        if (footer->columns[i].index) column_index_destroy(footer->columns[i].index);
    for (size_t i = 0; i < footer->annex_count; i++)
        if (footer->annexes[i].footer) part_footer_destroy(footer->annexes[i].footer);
    data_free(footer->annexes);
    block_destroy(footer->keys);
    data_free(footer->block_rows);
    data_free(footer->columns);
    buffer_cleanup(&footer->storage);
    mem_free(footer);
}

struct footer_annex *footer_find_annex(const struct part_footer *footer, uint64_t hash) {
    for (size_t i = 0; i < footer->annex_count; i++)
        if (footer->annexes[i].hash == hash) return &footer->annexes[i];
    return NULL;
}

void extent_print(struct extent extent, struct buffer *out) {
    buffer_put_varint(out, extent.offset);
    buffer_put_varint(out, extent.size);
    buffer_put_u64(out, extent.checksum);
}

struct extent extent_parse(struct cursor *in) {
    struct extent extent;
    extent.offset = cursor_varint(in);
    extent.size = cursor_varint(in);
    extent.checksum = cursor_u64(in);
    return extent;
}

void column_index_print(const struct block_entry *entry, struct slice least, struct slice most,
                        struct buffer *out) {
    extent_print(entry->extent, out);
    buffer_put_varint(out, entry->uncompressed_bytes);
    buffer_put(out, (char)entry->bounded);
    if (!entry->bounded) return;
    buffer_put_string(out, least);
    buffer_put_string(out, most);
}

void footer_print_directory(const struct part_footer *footer, struct buffer *out) {
    buffer_put_string(out, slice_of(footer->partition.id));
    buffer_put_string(out, footer->partition.text);
    buffer_put_string(out, footer->partition.value);
    buffer_put_varint(out, footer->expired_s);
    buffer_put_varint(out, footer->block_count);
    for (size_t i = 0; i < footer->block_count; i++) buffer_put_varint(out, footer->block_rows[i]);
    extent_print(footer->key_extent, out);
    buffer_put_varint(out, footer->column_count);
    for (size_t i = 0; i < footer->column_count; i++) {
        const struct footer_column *column = &footer->columns[i];
        buffer_put_varint(out, column->id);
        buffer_put_string(out, column->type_name);
        buffer_put_varint(out, column->codec);
        buffer_put_varint(out, column->stored_bytes);
        buffer_put_varint(out, column->uncompressed_bytes);
        extent_print(column->index_extent, out);
    }
    buffer_put_varint(out, footer->annex_count);
    for (size_t i = 0; i < footer->annex_count; i++) {
        buffer_put_u64(out, footer->annexes[i].hash);
        buffer_put_varint(out, footer->annexes[i].stored_bytes);
        extent_print(footer->annexes[i].extent, out);
    }
}

void footer_print(const struct part_footer *footer, struct buffer *out) {
    size_t start = out->size;
    footer_print_directory(footer, out);
    size_t size = out->size - start;
    uint64_t checksum = hash_bytes(out->data + start, size);
    buffer_put_u64(out, size);
    buffer_put_u64(out, checksum);
}

static int malformed(struct error *err) {
    return FAIL(err, ERR_CORRUPTED_DATA, "The footer is malformed or cut short");
}

int extent_read(const struct part_bytes *bytes, uint64_t part_size, struct extent extent,
                struct buffer *out, struct error *err) {
    if (extent.offset > part_size || extent.size > part_size - extent.offset) return malformed(err);
    TRY(buffer_reserve(out, extent.size, err));
    void *data = buffer_extend(out, extent.size);
    TRY(part_bytes_read(bytes, extent.offset, data, extent.size, err));
    count_event(EVENT_READ_COMPRESSED_BYTES, extent.size);
    count_event(EVENT_COMPRESSED_READ_BUFFER_BLOCKS, 1);
    if (hash_bytes(data, extent.size) != extent.checksum)
        return FAIL(err, ERR_CHECKSUM_DOESNT_MATCH,
                    "The %lu bytes at offset %lu do not match their checksum", extent.size,
                    extent.offset);
    return 0;
}

static int parse_blocks(struct cursor *in, struct part_footer *footer, struct error *err) {
    uint64_t count = cursor_varint(in);
    if (!count || count > cursor_left(in)) return malformed(err);
    TRY(data_resize(&footer->block_rows, count * sizeof *footer->block_rows, err));
    footer->block_count = count;
    for (size_t i = 0; i < count; i++) {
        footer->block_rows[i] = cursor_varint(in);
        if (!footer->block_rows[i]) return malformed(err);
    }
    return 0;
}

static int parse_columns(struct cursor *in, struct part_footer *footer, struct error *err) {
    uint64_t count = cursor_varint(in);
    if (count > cursor_left(in)) return malformed(err);
    TRY(data_zeroed(&footer->columns, count * sizeof *footer->columns, err));
    footer->column_count = count;
    for (size_t i = 0; i < count; i++) {
        struct footer_column *column = &footer->columns[i];
        column->id = cursor_varint(in);
        column->type_name = cursor_string(in);
        column->codec = cursor_varint(in);
        column->stored_bytes = cursor_varint(in);
        column->uncompressed_bytes = cursor_varint(in);
        column->index_extent = extent_parse(in);
    }
    return 0;
}

static int parse_annexes(struct cursor *in, struct part_footer *footer, struct error *err) {
    uint64_t count = cursor_varint(in);
    if (count > cursor_left(in)) return malformed(err);
    if (count) TRY(data_zeroed(&footer->annexes, count * sizeof *footer->annexes, err));
    footer->annex_count = count;
    for (size_t i = 0; i < count; i++) {
        footer->annexes[i].hash = cursor_u64(in);
        footer->annexes[i].stored_bytes = cursor_varint(in);
        footer->annexes[i].extent = extent_parse(in);
    }
    return 0;
}

static int parse_directory(struct part_footer *footer, struct error *err) {
    struct cursor in = cursor_of(buffer_slice(&footer->storage));
    struct slice id = cursor_string(&in);
    if (!id.size || id.size >= sizeof footer->partition.id) return malformed(err);
    memcpy(footer->partition.id, id.data, id.size);
    footer->partition.text = cursor_string(&in);
    footer->partition.value = cursor_string(&in);
    footer->expired_s = cursor_varint(&in);
    TRY(parse_blocks(&in, footer, err));
    footer->key_extent = extent_parse(&in);
    TRY(parse_columns(&in, footer, err));
    TRY(parse_annexes(&in, footer, err));
    return in.failed ? malformed(err) : 0;
}

static int check_header(const struct part_bytes *bytes, struct error *err) {
    char header[PART_HEADER_BYTES];
    TRY(part_bytes_read(bytes, 0, header, sizeof header, err));
    if (memcmp(header + 1, part_header + 1, sizeof header - 1) != 0)
        return FAIL(err, ERR_CORRUPTED_DATA, "The bytes do not start as a part does");
    if (header[0] < 1 || header[0] > part_header[0])
        return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, "Run the newer ramet that wrote it.",
                         "The part has format version %u", (uint8_t)header[0]);
    return 0;
}

int footer_read(const struct part_bytes *bytes, uint64_t part_size, struct part_footer **out,
                struct error *err) {
    if (part_size < PART_HEADER_BYTES + TRAILER_BYTES) return malformed(err);
    TRY(check_header(bytes, err));
    uint64_t trailer[2];
    TRY(part_bytes_read(bytes, part_size - TRAILER_BYTES, trailer, sizeof trailer, err));
    struct extent directory = {part_size - TRAILER_BYTES - trailer[0], trailer[0], trailer[1]};
    return footer_read_at(bytes, part_size, directory, out, err);
}

int footer_read_at(const struct part_bytes *bytes, uint64_t part_size, struct extent directory,
                   struct part_footer **out, struct error *err) {
    AUTO(part_footer) *footer = NEW(part_footer);
    TRY(extent_read(bytes, part_size, directory, &footer->storage, err));
    TRY(parse_directory(footer, err));
    *out = MOVE(footer);
    return 0;
}

static void parse_bound(struct cursor *in, struct column *bounds) {
    struct slice value = cursor_string(in);
    if (bounds->type->kind == TYPE_STRING || (value.size && value.size == bounds->type->width))
        column_push_string(bounds, value);
    else
        in->failed = true;
}

int column_index_parse(struct slice bytes, const struct type *type, size_t block_count,
                       struct column_index **out, struct error *err) {
    AUTO(column_index) *index = NULL;
    TRY(data_zeroed(&index, sizeof *index + block_count * sizeof *index->blocks, err));
    index->type = type;
    index->bounds = column_empty(type);
    struct cursor in = cursor_of(bytes);
    for (size_t i = 0; i < block_count && !in.failed; i++) {
        struct block_entry *entry = &index->blocks[i];
        entry->extent = extent_parse(&in);
        entry->uncompressed_bytes = cursor_varint(&in);
        entry->bounded = cursor_u8(&in);
        for (size_t end = 0; end < 2; end++)
            if (entry->bounded)
                parse_bound(&in, index->bounds);
            else
                column_push_default(index->bounds);
    }
    if (in.failed) return malformed(err);
    *out = MOVE(index);
    return 0;
}
