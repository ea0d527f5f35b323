// What is loaded from a footer stays with the part, so it is charged to the server and not to the
// query. Threads that race to load it each do, and the first to finish wins.
#include "storage/part/reader.h"

#include "storage/encoding/frame.h"

void part_reader_cleanup(struct part_reader *reader) {
    part_bytes_cleanup(&reader->bytes);
    for (size_t i = 0; reader->blank_indexes && i < reader->schema->stored.count; i++)
        if (reader->blank_indexes[i]) column_index_destroy(reader->blank_indexes[i]);
    mem_free(reader->blank_indexes);
    block_destroy(reader->keys);
    *reader = (struct part_reader){0};
}

// Says where a failure arose, and passes on its code.
static int blame(struct part_reader *reader, const char *column, int code, struct error *err) {
    if (!code || code == ERR_MEMORY_LIMIT_EXCEEDED) return code;
    if (part_error_is_damage(code)) reader->damaged = part_whole(reader->part)->damaged = true;
    struct part_name_text label = part_label(reader->part);
    if (column)
        error_prefix(err, "Cannot read column %s of part %s: ", column, label.text);
    else
        error_prefix(err, "Cannot read part %s: ", label.text);
    return code;
}

static struct part_footer *loaded_footer(struct part *part) {
    LOCK(&part->mutex);
    return part->footer;
}

static int open_bytes(struct part_reader *reader, struct error *err) {
    if (reader->opened) return 0;
    LOCK(&reader->mutex);
    if (!reader->opened) TRY(part_open(reader->part, &reader->bytes, err));
    reader->opened = true;
    return 0;
}

static int read_extent(struct part_reader *reader, struct extent extent, struct buffer *out,
                       struct error *err) {
    TRY(open_bytes(reader, err));
    return extent_read(&reader->bytes, reader->part->size, extent, out, err);
}

static int open_footer(struct part_reader *reader, struct error *err) {
    struct part *part = reader->part;
    reader->footer = loaded_footer(part);
    if (reader->footer) return 0;
    TRY(open_bytes(reader, err));
    TRACK(tracker_root());
    AUTO(part_footer) *footer = NULL;
    TRY(footer_read(&reader->bytes, part->size, &footer, err));
    if (footer->block_count != part->block_count)
        return FAIL(err, ERR_CORRUPTED_DATA, "It is not the part that the catalog describes");
    LOCK(&part->mutex);
    if (!part->footer) part->footer = MOVE(footer);
    reader->footer = part->footer;
    return 0;
}

int part_reader_open(struct part_reader *reader, struct part *part, const struct schema *schema,
                     struct error *err) {
    reader->part = part;
    reader->schema = schema;
    reader->mutex = MUTEX_INIT(LOCK_TABLE);
    return blame(reader, NULL, open_footer(reader, err), err);
}

int part_reader_extent(struct part_reader *reader, struct extent extent, struct buffer *out,
                       struct error *err) {
    return blame(reader, NULL, read_extent(reader, extent, out, err), err);
}

static int load_nested_footer(struct part_reader *reader, struct footer_annex *annex,
                              struct error *err) {
    if (annex->footer) return 0;
    TRY(blame(reader, NULL, open_bytes(reader, err), err));
    TRACK(tracker_root());
    struct part_footer *footer = NULL, *none = NULL;
    int code = footer_read_at(&reader->bytes, reader->part->size, annex->extent, &footer, err);
    if (!code && !atomic_compare_exchange_strong(&annex->footer, &none, footer))
        part_footer_destroy(footer);
    return blame(reader, NULL, code, err);
}

struct footer_column *part_reader_find(const struct part_reader *reader, size_t position) {
    struct part_footer *footer = reader->footer;
    uint32_t id = reader->schema->stored_columns[position]->id;
    if (position < footer->column_count && footer->columns[position].id == id)
        return &footer->columns[position];
    for (size_t i = 0; i < footer->column_count; i++)
        if (footer->columns[i].id == id) return &footer->columns[i];
    return NULL;
}

struct footer_column *part_reader_find_fitting(const struct part_reader *reader, size_t position) {
    struct footer_column *column = part_reader_find(reader, position);
    const struct type *type = reader->schema->stored.items[position].type;
    return column && slice_is(column->type_name, type->name) ? column : NULL;
}

bool part_reader_fits(const struct part_reader *reader) {
    for (size_t i = 0; i < reader->schema->stored.count; i++)
        if (!part_reader_find_fitting(reader, i)) return false;
    return reader->footer->column_count == reader->schema->stored.count;
}

static int parse_stored_type(struct slice name, const struct type **out, struct error *err) {
    return type_parse(name, out, err) ? FAIL_MALFORMED(err) : 0;
}

static int load_index(struct part_reader *reader, struct footer_column *column,
                      const struct type *type, struct error *err) {
    TRACK(tracker_root());
    AUTO(buffer) bytes = {0};
    struct column_index *index = NULL, *none = NULL;
    if (!slice_is(column->type_name, type->name))
        TRY(parse_stored_type(column->type_name, &type, err));
    TRY(read_extent(reader, column->index_extent, &bytes, err));
    TRY(column_index_parse(buffer_slice(&bytes), type, reader->footer->block_count, &index, err));
    if (!atomic_compare_exchange_strong(&column->index, &none, index)) column_index_destroy(index);
    return 0;
}

static const char *column_name(const struct part_reader *reader, size_t position) {
    return reader->schema->stored.items[position].name;
}

// The part's own index of a column, or NULL if it lacks the column.
static int stored_index(struct part_reader *reader, size_t position,
                        const struct column_index **out, struct error *err) {
    struct footer_column *column = part_reader_find(reader, position);
    const struct field *field = &reader->schema->stored.items[position];
    if (column && !column->index)
        TRY(blame(reader, field->name, load_index(reader, column, field->type, err), err));
    *out = column ? column->index : NULL;
    return 0;
}

int part_reader_index(struct part_reader *reader, size_t position, const struct column_index **out,
                      struct error *err) {
    TRY(stored_index(reader, position, out, err));
    if (*out && (*out)->type == reader->schema->stored.items[position].type) return 0;
    return adapt_index(reader, position, *out, out, err);
}

static int load_keys(struct part_reader *reader, struct error *err) {
    TRACK(tracker_root());
    struct part_footer *footer = reader->footer;
    AUTO(buffer) bytes = {0};
    TRY(read_extent(reader, footer->key_extent, &bytes, err));
    struct cursor in = cursor_of(buffer_slice(&bytes));
    uint64_t count = cursor_varint(&in);
    if (count > cursor_left(&in)) return FAIL_MALFORMED(err);
    AUTO(block) *keys = block_create(count, footer->block_count * 2);
    for (size_t i = 0; i < count; i++) {
        const struct type *type = NULL;
        TRY(parse_stored_type(cursor_string(&in), &type, err));
        keys->columns[i] = column_empty(type);
    }
    for (size_t row = 0; row < keys->rows && !in.failed; row++)
        for (size_t i = 0; i < count; i++) column_deserialize(keys->columns[i], &in);
    if (in.failed || cursor_left(&in)) return FAIL_MALFORMED(err);
    struct block *none = NULL;
    if (atomic_compare_exchange_strong(&footer->keys, &none, keys)) keys = NULL;
    return 0;
}

int part_reader_keys(struct part_reader *reader, const struct block **out, struct error *err) {
    if (!reader->footer->keys) TRY(blame(reader, NULL, load_keys(reader, err), err));
    return adapt_keys(reader, out, err);
}

int part_reader_block_bytes(struct part_reader *reader, size_t block, size_t *bytes,
                            struct error *err) {
    *bytes = 0;
    for (size_t i = 0; i < reader->schema->stored.count; i++) {
        const struct column_index *index = NULL;
        TRY(part_reader_index(reader, i, &index, err));
        *bytes += index->blocks[block].uncompressed_bytes;
    }
    return 0;
}

int part_reader_stored(struct part_reader *reader, size_t position, size_t block,
                       struct buffer *out, struct error *err) {
    const struct column_index *index = NULL;
    TRY(stored_index(reader, position, &index, err));
    ASSERT(index);
    int code = read_extent(reader, index->blocks[block].extent, out, err);
    return blame(reader, column_name(reader, position), code, err);
}

int part_reader_unadapted(struct part_reader *reader, size_t position, size_t block,
                          struct column **out, struct error *err) {
    AUTO(buffer) bytes = {0};
    TRY(part_reader_stored(reader, position, block, &bytes, err));
    int code = encoding_read(buffer_slice(&bytes), part_reader_find(reader, position)->index->type,
                             reader->footer->block_rows[block], out, err);
    return blame(reader, column_name(reader, position), code, err);
}

int part_reader_column(struct part_reader *reader, size_t position, size_t block,
                       struct column **out, struct error *err) {
    const struct field *field = &reader->schema->stored.items[position];
    const struct column_index *index = NULL;
    TRY(stored_index(reader, position, &index, err));
    if (!index) return adapt_missing_column(reader, position, block, out, err);
    if (index->type == field->type) return part_reader_unadapted(reader, position, block, out, err);
    AUTO(column) *stored = NULL;
    TRY(part_reader_unadapted(reader, position, block, &stored, err));
    return blame(reader, field->name, adapt_type(reader, position, block, stored, out, err), err);
}

int part_reader_fill(struct part_reader *reader, size_t block, const bool *wanted,
                     struct block *columns, struct error *err) {
    for (size_t i = 0; i < reader->schema->stored.count; i++)
        if ((!wanted || wanted[i]) && !columns->columns[i])
            TRY(part_reader_column(reader, i, block, &columns->columns[i], err));
    return 0;
}

int part_reader_evaluate(struct part_reader *reader, size_t block, const struct expr *expr,
                         struct block *columns, struct column **out, struct error *err) {
    AUTO_FREE bool *wanted = mem_alloc(columns->count);
    expr_mark_inputs(expr, wanted);
    TRY(part_reader_fill(reader, block, wanted, columns, err));
    return expr_evaluate(expr, columns, out, err);
}

int projection_open(const struct projection *projection, struct part_reader *reader,
                    struct part **out, struct error *err) {
    struct footer_annex *annex = footer_find_annex(reader->footer, projection->hash);
    *out = NULL;
    if (!annex) return 0;
    TRY(load_nested_footer(reader, annex, err));
    *out = part_create_nested(reader->part, annex->footer);
    (*out)->nested_bytes = annex->stored_bytes;
    return 0;
}
