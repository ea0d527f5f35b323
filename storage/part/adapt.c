// What a reader shows of a part that is older, or newer, than its schema.
#include "compute/column/cast.h"
#include "storage/part/reader.h"

// A column of a Nested has, in each row, as many elements as the others.
static int fill_nested(struct part_reader *reader, size_t position, size_t block,
                       struct column **out, struct error *err) {
    const struct header *stored = &reader->schema->stored;
    const struct field *field = &stored->items[position];
    struct slice name = nested_name(field->name);
    for (size_t i = 0; name.size && field->type->kind == TYPE_ARRAY && i < stored->count; i++) {
        if (!slice_equal(nested_name(stored->items[i].name), name) ||
            stored->items[i].type->kind != TYPE_ARRAY || !part_reader_find(reader, i))
            continue;
        AUTO(column) *model = NULL;
        AUTO(column) *elements = NULL;
        TRY(part_reader_column(reader, i, block, &model, err));
        AUTO(column) *defaults =
            column_defaults(field->type->children[0], model->children[0]->rows);
        TRY(column_flatten(defaults, &elements, err));
        *out = column_nest(field->type, elements, model);
        return 0;
    }
    *out = column_defaults(field->type, reader->footer->block_rows[block]);
    return 0;
}

int adapt_missing_column(struct part_reader *reader, size_t position, size_t block,
                         struct column **out, struct error *err) {
    const struct schema *schema = reader->schema;
    const struct expr *filler = schema->stored_columns[position]->filler;
    if (!filler) return fill_nested(reader, position, block, out, err);
    AUTO(block) *inputs = block_create(schema->stored.count, reader->footer->block_rows[block]);
    return part_reader_evaluate(reader, block, filler, inputs, out, err);
}

// Where the column is no longer Nullable, its default takes the place of NULL.
int adapt_type(struct part_reader *reader, size_t position, size_t block,
               const struct column *stored, struct column **out, struct error *err) {
    const struct schema_column *column = reader->schema->stored_columns[position];
    if (!stored->type->nullable || column->type->nullable || !column->filler)
        return column_cast(stored, column->type, CAST_INSERT, out, err);
    AUTO(column) *cast = NULL;
    AUTO(column) *defaults = NULL;
    AUTO(column) *flat = NULL;
    AUTO(column) *both = column_empty(column->type);
    AUTO_DATA uint32_t *picks = NULL;
    TRY(column_cast(stored, column->type, CAST_INSERT, &cast, err));
    TRY(adapt_missing_column(reader, position, block, &defaults, err));
    TRY(column_append(both, cast, 0, stored->rows, err));
    TRY(column_append(both, defaults, 0, stored->rows, err));
    TRY(column_flatten(stored, &flat, err));
    TRY(data_resize(&picks, flat->rows * sizeof *picks, err));
    for (size_t row = 0; row < flat->rows; row++)
        picks[row] = row + column_nulls(flat)[row] * flat->rows;
    return column_gather(both, picks, flat->rows, out, err);
}

int adapt_index(struct part_reader *reader, size_t position, const struct column_index *stored,
                const struct column_index **out, struct error *err) {
    const struct part_footer *footer = reader->footer;
    const struct type *type = reader->schema->stored.items[position].type;
    LOCK(&reader->mutex);
    if (!reader->blank_indexes)
        reader->blank_indexes = mem_alloc(reader->schema->stored.count * sizeof(void *));
    if ((*out = reader->blank_indexes[position])) return 0;
    AUTO(column_index) *index = NULL;
    AUTO(column) *defaults = column_defaults(type, footer->block_count * 2);
    TRY(data_zeroed(&index, sizeof *index + footer->block_count * sizeof *index->blocks, err));
    TRY(column_flatten(defaults, &index->bounds, err));
    index->type = type;
    for (size_t i = 0; i < footer->block_count; i++)
        index->blocks[i].uncompressed_bytes = stored
                                                  ? stored->blocks[i].uncompressed_bytes
                                                  : footer->block_rows[i] * MAX(type->width, 1UL);
    *out = reader->blank_indexes[position] = MOVE(index);
    return 0;
}

// A sorting key only ever grows, by elements over columns that no older part has.
static int added_element(const struct schema *schema, const struct expr *element, size_t rows,
                         struct column **out, struct error *err) {
    AUTO(block) *defaults = block_create(schema->stored.count, rows);
    for (size_t i = 0; i < defaults->count; i++)
        defaults->columns[i] = column_defaults(schema->stored.items[i].type, rows);
    return expr_evaluate(element, defaults, out, err);
}

int adapt_keys(struct part_reader *reader, const struct block **out, struct error *err) {
    const struct expr_list *key = &reader->schema->sorting_key.exprs;
    const struct block *stored = *out = reader->footer->keys;
    bool fits = stored->count == key->count;
    for (size_t i = 0; fits && i < key->count; i++)
        fits = stored->columns[i]->type == key->items[i]->type;
    if (fits) return 0;
    LOCK(&reader->mutex);
    if ((*out = reader->keys)) return 0;
    AUTO(block) *keys = block_create(key->count, stored->rows);
    for (size_t i = 0; i < key->count; i++) {
        const struct expr *element = key->items[i];
        TRY(i < stored->count
                ? column_cast(stored->columns[i], element->type, CAST_PLAIN, &keys->columns[i], err)
                : added_element(reader->schema, element, keys->rows, &keys->columns[i], err));
    }
    TRY(block_flatten(keys, err));
    *out = reader->keys = MOVE(keys);
    return 0;
}
