// Every key becomes a few machine words. A fixed-width value is packed as it is, behind a byte for
// NULL if it needs one. Any other value is first numbered by a string index of its own, which looks
// up each entry of a dictionary only once. A lone string needs no words, and a key of up to two
// bytes no hashing.
#include "compute/column/key_table.h"

#include "base/pool.h"
#include "compute/column/key_index.h"

struct key_part {
    const struct type *type;
    size_t offset, size;         // in the packed key
    struct string_index strings; // unused for a fixed-width type
};

struct key_table {
    struct word_index words;
    size_t key_size;
    uint32_t *direct; // for short keys: by key, its number plus one
    size_t part_count;
    struct key_part parts[];
};

static bool is_fixed(const struct key_part *part) { return part->type->width > 0; }

static bool is_plain_string(const struct type *type) {
    return type->kind == TYPE_STRING && !type->nullable;
}

static bool is_lone_string(const struct key_table *table) {
    return table->part_count == 1 && !is_fixed(table->parts);
}

struct key_table *key_table_create(const struct type *const *types, size_t count) {
    ASSERT(count > 0);
    struct key_table *table = mem_alloc(sizeof *table + count * sizeof *table->parts);
    table->part_count = count;
    for (size_t i = 0; i < count; i++) {
        struct key_part *part = &table->parts[i];
        *part = (struct key_part){.type = types[i], .offset = table->key_size};
        part->size = is_fixed(part) ? types[i]->width + types[i]->nullable : sizeof(uint32_t);
        if (!is_fixed(part)) part->strings.keys = column_empty(type_of(TYPE_STRING));
        table->key_size += part->size;
    }
    table->words.width = (table->key_size + 7) / 8;
    return table;
}

void key_table_destroy(struct key_table *table) {
    if (!table) return;
    for (size_t i = 0; i < table->part_count; i++) string_index_cleanup(&table->parts[i].strings);
    word_index_cleanup(&table->words);
    data_free(table->direct);
    mem_free(table);
}

size_t key_table_count(const struct key_table *table) {
    return is_lone_string(table) ? table->parts->strings.slots.count : table->words.slots.count;
}

int key_table_expect(struct key_table *table, size_t count, struct error *err) {
    if (is_lone_string(table))
        return slots_reserve(&table->parts->strings.slots, count + KEY_BATCH, err);
    if (table->key_size <= 2) return 0;
    TRY(slots_reserve(&table->words.slots, count + KEY_BATCH, err));
    return buffer_reserve(&table->words.keys,
                          (count + KEY_BATCH) * table->words.width * sizeof(uint64_t), err);
}

int key_strings(const struct column *flat, struct column **out, struct error *err) {
    if (is_plain_string(flat->type)) return *out = column_ref(flat), 0;
    AUTO(buffer) bytes = {0};
    *out = column_empty(type_of(TYPE_STRING));
    for (size_t row = 0; row < flat->rows; row++) {
        bytes.size = 0;
        column_serialize(flat, row, &bytes);
        column_push_string(*out, buffer_slice(&bytes));
    }
    return tracker_check(err);
}

static int lookup_strings(struct string_index *index, const struct column *strings,
                          const uint32_t *rows, size_t count, bool insert, uint32_t *ids,
                          struct error *err) {
    for (size_t first = 0; first < count; first += KEY_BATCH)
        TRY(string_index_lookup(index, strings, rows ? rows + first : NULL, first,
                                MIN(count - first, (size_t)KEY_BATCH), insert, ids + first, err));
    return 0;
}

static int lookup_dictionary(struct string_index *index, const struct column *strings,
                             const uint32_t *codes, size_t rows, bool insert, uint32_t *ids,
                             struct error *err) {
    size_t size = strings->rows, used_count = 0;
    AUTO_DATA uint32_t *by_code = NULL;
    TRY(data_zeroed(&by_code, 3 * size * sizeof *by_code, err));
    uint32_t *used = by_code + size, *used_ids = used + size;
    for (size_t row = 0; row < rows && used_count < size; row++) {
        used[used_count] = codes[row];
        used_count += !by_code[codes[row]];
        by_code[codes[row]] = 1;
    }
    TRY(lookup_strings(index, strings, used, used_count, insert, used_ids, err));
    for (size_t i = 0; i < used_count; i++) by_code[used[i]] = used_ids[i];
    for (size_t row = 0; row < rows; row++) ids[row] = by_code[codes[row]];
    return 0;
}

static int number_values(struct key_part *part, const struct column *column, size_t rows,
                         bool insert, uint32_t *ids, struct error *err) {
    AUTO(column) *flat = NULL;
    AUTO(column) *strings = NULL;
    // Serialising all of a dictionary that is larger than the block would cost more than it saves.
    if (column->shape == COLUMN_FLAT ||
        (column->values->rows > rows && !is_plain_string(column->type))) {
        TRY(column_flatten(column, &flat, err));
        TRY(key_strings(flat, &strings, err));
        return lookup_strings(&part->strings, strings, NULL, rows, insert, ids, err);
    }
    TRY(key_strings(column->values, &strings, err));
    if (column->shape == COLUMN_CONST) {
        TRY(lookup_strings(&part->strings, strings, NULL, 1, insert, ids, err));
        for (size_t row = 1; row < rows; row++) ids[row] = ids[0];
        return 0;
    }
    const uint32_t *codes = column_codes(column);
    return strings->rows > 2 * rows
               ? lookup_strings(&part->strings, strings, codes, rows, insert, ids, err)
               : lookup_dictionary(&part->strings, strings, codes, rows, insert, ids, err);
}

ALWAYS_INLINE void copy_each(char *restrict to, size_t to_stride, const char *restrict from,
                             size_t from_stride, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, size);
}

static void copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride,
                         size_t size, size_t count) {
    switch (size) {
    case 1: return copy_each(to, to_stride, from, from_stride, 1, count);
    case 2: return copy_each(to, to_stride, from, from_stride, 2, count);
    case 4: return copy_each(to, to_stride, from, from_stride, 4, count);
    case 8: return copy_each(to, to_stride, from, from_stride, 8, count);
    default: return copy_each(to, to_stride, from, from_stride, size, count);
    }
}

// `values` are flat and of a fixed width.
static void pack(const struct key_table *table, struct column *const *values, size_t first,
                 size_t count, uint64_t *words) {
    size_t stride = table->words.width * sizeof *words;
    memset(words, 0, count * stride);
    for (size_t i = 0; i < table->part_count; i++) {
        size_t width = values[i]->type->width;
        char *to = (char *)words + table->parts[i].offset;
        copy_strided(to, stride, values[i]->data.data + first * width, width, width, count);
        const uint8_t *nulls = column_nulls(values[i]);
        for (size_t row = 0; nulls && row < count; row++) {
            if (!nulls[first + row]) continue;
            memset(to + row * stride, 0, width);
            to[row * stride + width] = 1;
        }
    }
}

static int lookup_direct(struct key_table *table, const uint64_t *words, size_t count, bool insert,
                         uint32_t *ids, struct error *err) {
    if (!table->direct && !insert) return memset(ids, 0xff, count * sizeof *ids), 0;
    if (!table->direct) TRY(data_zeroed(&table->direct, sizeof *ids << 8 * table->key_size, err));
    uint32_t *direct = table->direct;
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(insert && !direct[words[i]])) {
            buffer_put_u64(&table->words.keys, words[i]);
            direct[words[i]] = ++table->words.slots.count;
        }
        ids[i] = direct[words[i]] - 1;
    }
    return 0;
}

static int lookup(struct key_table *table, struct column *const *keys, size_t rows, bool insert,
                  uint32_t *ids, struct error *err) {
    if (rows == 0) return 0;
    if (is_lone_string(table)) return number_values(table->parts, keys[0], rows, insert, ids, err);
    AUTO(block) *fixed = block_create(table->part_count, rows);
    for (size_t i = 0; i < table->part_count; i++) {
        struct column **values = &fixed->columns[i];
        DEBUG_ASSERT(keys[i]->type->nullable == table->parts[i].type->nullable);
        if (is_fixed(&table->parts[i])) {
            TRY(column_flatten(keys[i], values, err));
        } else {
            TRY(column_create(type_of(TYPE_UINT32), rows, values, err));
            TRY(number_values(&table->parts[i], keys[i], rows, insert, column_data_mut(*values),
                              err));
        }
    }
    AUTO_DATA uint64_t *words = NULL;
    TRY(data_resize(&words, MIN(rows, (size_t)KEY_BATCH) * table->words.width * sizeof *words,
                    err));
    for (size_t first = 0; first < rows; first += KEY_BATCH) {
        size_t count = MIN(rows - first, (size_t)KEY_BATCH);
        pack(table, fixed->columns, first, count, words);
        TRY(table->key_size <= 2
                ? lookup_direct(table, words, count, insert, ids + first, err)
                : word_index_lookup(&table->words, words, count, insert, ids + first, err));
    }
    return 0;
}

int key_table_insert(struct key_table *table, struct column *const *keys, size_t rows,
                     uint32_t *ids, struct error *err) {
    return lookup(table, keys, rows, true, ids, err);
}

int key_table_find(const struct key_table *table, struct column *const *keys, size_t rows,
                   uint32_t *ids, struct error *err) {
    return lookup((struct key_table *)table, keys, rows, false, ids, err);
}

static int fill_strings(struct key_part *part, const struct column *flat, size_t threads,
                        uint32_t *ids, struct error *err) {
    column_unref(MOVE(part->strings.keys));
    TRY(key_strings(flat, &part->strings.keys, err));
    return string_index_fill(&part->strings, flat->rows, threads, ids, err);
}

struct packing {
    struct key_table *table;
    const struct block *fixed;
};

static int pack_piece(void *context, size_t piece, UNUSED struct error *err) {
    const struct packing *packing = context;
    struct word_index *index = &packing->table->words;
    size_t first = piece * KEY_PIECE;
    pack(packing->table, packing->fixed->columns, first,
         MIN(packing->fixed->rows - first, (size_t)KEY_PIECE),
         (uint64_t *)(void *)index->keys.data + first * index->width);
    return 0;
}

int key_table_fill(struct key_table *table, struct column *const *keys, size_t rows, size_t threads,
                   uint32_t *ids, struct error *err) {
    if (rows == 0 || table->key_size <= 2) return key_table_insert(table, keys, rows, ids, err);
    if (is_lone_string(table)) return fill_strings(table->parts, keys[0], threads, ids, err);
    AUTO(block) *fixed = block_create(table->part_count, rows);
    for (size_t i = 0; i < table->part_count; i++) {
        struct column **values = &fixed->columns[i];
        if (is_fixed(&table->parts[i])) {
            *values = column_ref(keys[i]);
        } else {
            TRY(column_create(type_of(TYPE_UINT32), rows, values, err));
            TRY(fill_strings(&table->parts[i], keys[i], threads, column_data_mut(*values), err));
        }
    }
    TRY(buffer_reserve(&table->words.keys, rows * table->words.width * sizeof(uint64_t), err));
    TRY(parallel_for((rows + KEY_PIECE - 1) / KEY_PIECE, threads, pack_piece,
                     &(struct packing){table, fixed}, err));
    return word_index_fill(&table->words, rows, threads, ids, err);
}

// The values that a part's string index has numbered.
static struct column *numbered_values(const struct key_part *part) {
    const struct column *strings = part->strings.keys;
    if (part->type == strings->type) return column_ref(strings);
    struct column *values = column_empty(part->type);
    for (size_t row = 0; row < strings->rows; row++) {
        struct cursor bytes = cursor_of(column_string(strings, row));
        if (is_plain_string(part->type))
            column_push_string(values, column_string(strings, row));
        else
            column_deserialize(values, &bytes);
    }
    return values;
}

static int unpack(const struct key_table *table, const struct key_part *part, struct column **out,
                  struct error *err) {
    size_t count = key_table_count(table), stride = table->words.width * sizeof(uint64_t);
    size_t width = is_fixed(part) ? part->type->width : part->size;
    AUTO(column) *values = is_fixed(part) ? NULL : numbered_values(part);
    if (is_lone_string(table)) return *out = MOVE(values), 0;
    TRY(values ? column_create_dictionary(values, count, out, err)
               : column_create(part->type, count, out, err));
    if (count == 0) return 0;
    const char *from = table->words.keys.data + part->offset;
    copy_strided(column_data_mut(*out), width, from, stride, width, count);
    if (part->size > width) copy_strided((*out)->nulls.data, 1, from + width, stride, 1, count);
    return 0;
}

int key_table_keys(const struct key_table *table, struct block **out, struct error *err) {
    AUTO(block) *block = block_create(table->part_count, key_table_count(table));
    for (size_t i = 0; i < table->part_count; i++)
        TRY(unpack(table, &table->parts[i], &block->columns[i], err));
    *out = MOVE(block);
    return 0;
}

// The slots hold enough of each string's hash.
bool key_table_spread(const struct key_table *table, uint8_t *out) {
    const struct slots *slots = &table->parts->strings.slots;
    if (!is_lone_string(table)) return false;
    for (size_t i = 0; slots->items && i < (size_t)1 << slots->bits; i++)
        if (slots->items[i])
            out[(uint32_t)slots->items[i] - 1] = string_key_spread(slots->items[i]);
    return true;
}
