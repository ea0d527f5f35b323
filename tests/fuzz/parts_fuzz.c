// A part's decoders, behind the checksums that would stop random bytes. The first byte picks one
// and the second a type.
#include "storage/part/footer.h"
#include "tests/fuzz/harness.h"

static void read_directory(struct slice directory) {
    AUTO(buffer) file = {0};
    buffer_append(&file, part_header, sizeof part_header);
    buffer_append(&file, directory.data, directory.size);
    buffer_put_u64(&file, directory.size);
    buffer_put_u64(&file, hash_bytes(directory.data, directory.size));
    AUTO(part_footer) *footer = NULL;
    struct error err;
    (void)!footer_read(&(struct part_bytes){buffer_slice(&file)}, file.size, &footer, &err);
}

static void read_index(const struct type *type, struct slice bytes) {
    AUTO(column_index) *index = NULL;
    struct error err;
    if (!column_index_parse(bytes, type, 2, &index, &err)) fuzz_touch(index->bounds);
}

// NULL if it is refused.
static struct column *read_block(const struct type *type, size_t rows, struct slice bytes) {
    AUTO(buffer) padded = {0};
    AUTO(column) *column = NULL;
    struct error err;
    buffer_append(&padded, bytes.data, bytes.size);
    if (!padded.size || encoding_read(buffer_slice(&padded), type, rows, &column, &err))
        return NULL;
    ASSERT(column->rows == rows);
    fuzz_touch(column);
    return MOVE(column);
}

// Encodes the input's values, which must come back; then changes bytes of the encoding.
static void damage_block(const struct type *type, struct cursor in) {
    struct slice changes = cursor_bytes(&in, 6);
    AUTO(column) *column = column_empty(type);
    while (cursor_left(&in)) column_deserialize(column, &in);
    if (in.failed || !column->rows) return;
    AUTO(buffer) bytes = {0};
    AUTO(bounds) bounds = {0};
    struct error err;
    if (encoding_write(column, &(struct codec){0}, &bytes, &bounds, &err)) return;
    AUTO(column) *same = read_block(type, column->rows, buffer_slice(&bytes));
    ASSERT(same);
    for (size_t row = 0; row < column->rows; row++) ASSERT(!column_compare(column, row, same, row));
    for (size_t i = 0; i < changes.size; i += 2)
        bytes.data[(uint8_t)changes.data[i] % bytes.size] ^= changes.data[i + 1];
    column_unref(read_block(type, column->rows, buffer_slice(&bytes)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    tracker_set_limit(tracker_root(), 20 << 20);
    const struct type *type = fuzz_type(data[1]);
    struct slice rest = SLICE(data + 3, size - 3);
    switch (data[0] % 4) {
    case 0: read_directory(rest); break;
    case 1: read_index(type, rest); break;
    case 2: column_unref(read_block(type, 1 + data[2] * 3, rest)); break;
    default: damage_block(type, cursor_of(rest));
    }
    return 0;
}
