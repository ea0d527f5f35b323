#include "storage/table/partition.h"

#include <stdio.h>
#include <time.h>

#include "compute/column/cast.h"
#include "compute/expression/bind.h"

// False if the value is not one that shows in an id.
static bool print_id_element(const struct column *column, size_t row, struct buffer *out) {
    const struct type *type = column->type;
    if (type->nullable || type->physical > TYPE_INT64 || type->kind == TYPE_DATETIME64 ||
        type_is_decimal(type))
        return false;
    if (type->kind == TYPE_DATE) {
        struct tm date;
        gmtime_r(&(time_t){(time_t)column_get_uint(column, row) * 86400}, &date);
        buffer_printf(out, "%04d%02d%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    } else if (type_is_signed(type)) {
        buffer_printf(out, "%ld", column_get_int(column, row));
    } else {
        buffer_printf(out, "%lu", column_get_uint(column, row));
    }
    return true;
}

static void set_id(const struct block *keys, size_t row, struct partition *partition) {
    AUTO(buffer) id = {0};
    bool readable = true;
    for (size_t i = 0; i < keys->count && readable; i++) {
        if (i) buffer_put(&id, '-');
        readable = print_id_element(keys->columns[i], row, &id);
    }
    if (!readable || id.size >= sizeof partition->id) {
        struct hash128 hash = hash128_bytes(partition->value.data, partition->value.size);
        id.size = 0;
        buffer_put_hex(&id, SLICE(&hash, sizeof hash));
    }
    snprintf(partition->id, sizeof partition->id, "%s", buffer_text(&id));
}

// The key's value at `row`: its only element, or else a tuple.
static struct column *key_value(const struct block *keys, size_t row) {
    if (keys->count == 1) return column_constant(keys->columns[0], row, 1);
    AUTO_VECTOR(const struct type *) types = {0};
    for (size_t i = 0; i < keys->count; i++) VECTOR_PUSH(&types, keys->columns[i]->type);
    struct column *tuple = column_empty(type_tuple(types.items, types.count));
    for (size_t i = 0; i < keys->count; i++)
        column_push_row(tuple->children[i], keys->columns[i], row);
    column_push_nested(tuple);
    return tuple;
}

static struct slice keep(struct arena *arena, struct slice bytes) {
    return SLICE(arena_text(arena, bytes), bytes.size);
}

int partition_of_row(const struct block *keys, size_t row, struct arena *arena,
                     struct partition *out, struct error *err) {
    *out = (struct partition){"all", slice_of("tuple()"), slice_of("")};
    if (!keys->count) return 0;
    AUTO(buffer) bytes = {0};
    for (size_t i = 0; i < keys->count; i++) column_serialize(keys->columns[i], row, &bytes);
    out->value = keep(arena, buffer_slice(&bytes));
    set_id(keys, row, out);
    AUTO(column) *value = key_value(keys, row);
    AUTO(column) *text = NULL;
    TRY(column_cast(value, type_nullable(type_of(TYPE_STRING)), CAST_PLAIN, &text, err));
    out->text =
        column_is_null(text, 0) ? slice_of("NULL") : keep(arena, column_get_string(text, 0));
    return 0;
}

static int bind_element(const struct expr_builder *builder, const struct ast *node,
                        const struct type *type, struct column **out, struct error *err) {
    const struct column *value = NULL;
    TRY(bind_constant(builder, node, &value, err));
    AUTO(column) *exact = NULL;
    TRY(column_cast(value, type_nullable(type->bare), CAST_EXACT, &exact, err));
    if (column_is_null(exact, 0) && !(type->nullable && column_is_null(value, 0)))
        return FAIL(err, ERR_INVALID_PARTITION_VALUE, "The partition is not a value of %s",
                    type->name);
    return column_cast(exact, type, CAST_PLAIN, out, err);
}

int partition_id_of_clause(const struct schema *schema, const struct partition_clause *clause,
                           const struct expr_builder *builder, const char **out,
                           struct error *err) {
    const char *id = *out = clause->id;
    if (id && (!*id || strlen(id) >= PARTITION_ID_SIZE || strchr(id, '_')))
        return FAIL(err, ERR_INVALID_PARTITION_VALUE, "'%.100s' is not a partition id", id);
    if (!clause->value) return 0;
    const struct expr_list *key = &schema->partition_key.exprs;
    struct ast_list elements = ast_key_parts(builder->arena, clause->value);
    if (elements.count != key->count)
        return FAIL_HINT(err, ERR_INVALID_PARTITION_VALUE, "system.parts shows the partitions.",
                         "The partition has %zu values, but the table's partition key has %zu",
                         elements.count, key->count);
    AUTO(block) *keys = block_create(key->count, 1);
    for (size_t i = 0; i < key->count; i++)
        TRY(bind_element(builder, elements.items[i], key->items[i]->type, &keys->columns[i], err));
    struct partition partition;
    TRY(partition_of_row(keys, 0, builder->arena, &partition, err));
    *out = arena_strdup(builder->arena, partition.id);
    return 0;
}
