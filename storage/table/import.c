#include "storage/table/import.h"

#include <fcntl.h>

#include "base/file.h"
#include "compute/column/cast.h"
#include "storage/part/clone.h"
#include "storage/table/internal.h"
#include "storage/table/moves.h"

static bool keys_are_equal(const struct schema_key *a, const struct schema_key *b) {
    for (size_t i = 0; i < MIN(a->syntax.count, b->syntax.count); i++)
        if (!ast_equal(a->syntax.items[i], b->syntax.items[i])) return false;
    return a->syntax.count == b->syntax.count && a->exprs.count == b->exprs.count;
}

static int check_has_columns(const struct header *header, const struct header *wanted,
                             struct error *err) {
    EACH (field, wanted) {
        ptrdiff_t position = header_find(header, field->name);
        if (position < 0 || header->items[position].type != field->type)
            return FAIL_HINT(err, ERR_INCOMPATIBLE_COLUMNS, "Copy the rows with INSERT ... SELECT.",
                             "Only one of the two tables has the column %s %s", field->name,
                             field->type->name);
    }
    return 0;
}

int import_check_schemas(const struct schema *from, const struct schema *to, struct error *err) {
    TRY(check_has_columns(&to->stored, &from->stored, err));
    TRY(check_has_columns(&from->stored, &to->stored, err));
    const char *clause = !keys_are_equal(&from->partition_key, &to->partition_key) ? "PARTITION BY"
                         : !keys_are_equal(&from->sorting_key, &to->sorting_key)   ? "ORDER BY"
                                                                                   : NULL;
    return clause ? FAIL(err, ERR_BAD_ARGUMENTS, "The two tables differ in their %s", clause) : 0;
}

int import_range(struct table *from, const struct part_name *range, const struct schema *to,
                 struct part_list *out, struct error *err) {
    const struct schema *schema = from->schema;
    AUTO(part_list) parts = {0};
    TRY(import_check_schemas(schema, to, err));
    table_active_parts(from, &parts);
    EACH (part, &parts) {
        if (!part_name_is_within(&(*part)->name, range)) continue;
        AUTO(part_reader) reader = {0};
        struct part *copy = NULL;
        TRY(part_reader_open(&reader, *part, schema, err));
        TRY(part_translate(&reader, to, &copy, err));
        VECTOR_PUSH(out, copy);
    }
    return 0;
}

int import_detached(struct table *table, const struct detached_part *file, struct part **out,
                    struct error *err) {
    AUTO(part_bytes) bytes = {0};
    AUTO(part) *part = NULL;
    TRY(file_open(file->path, O_RDONLY, &bytes.fd, err));
    bytes.path = mem_strdup(file->path);
    const struct hash128 *digest = file->has_digest ? &file->digest : NULL;
    bool may_stay = policy_volume_of(table_policy(table), file->store) >= 0;
    if (part_copy_in(may_stay ? file->store : table_place(table, NULL, file->size), &bytes,
                     file->size, digest, &part, err) ||
        import_check_values(part, table->schema, err)) {
        error_prefix(err, "Cannot attach %s: ", file->path);
        return error_nonzero(err->code);
    }
    *out = MOVE(part);
    return 0;
}

static bool keeps_elements(const struct type *from, const struct type *to) {
    for (size_t i = 0; i < from->value_count; i++) {
        const struct enum_value *kept = enum_by_name(to, from->values[i].name);
        if (!kept || kept->value != from->values[i].value) return false;
    }
    return true;
}

bool import_is_widening(const struct type *from, const struct type *to) {
    if (from->nullable && !to->nullable) return false;
    if (from->bare == to->bare) return true;
    if (from->kind == to->kind && from->child_count && from->child_count == to->child_count) {
        for (size_t i = 0; i < from->child_count; i++)
            if (!import_is_widening(from->children[i], to->children[i])) return false;
        return true;
    }
    if (type_is_enum(from) && type_is_enum(to)) return keeps_elements(from, to);
    if (type_is_integer(from) && type_is_number(to) && to->kind != TYPE_BOOL)
        return to->width > from->width && (type_is_signed(to) || !type_is_signed(from));
    if (to->kind == TYPE_STRING) return !to->state;
    return (from->kind == TYPE_FLOAT32 && to->kind == TYPE_FLOAT64) ||
           (from->kind == TYPE_DATE && to->kind == TYPE_DATE32) ||
           (from->kind == TYPE_DATETIME && to->kind == TYPE_DATETIME);
}

static int refuse_value(const struct schema_column *column, const struct column *values, size_t row,
                        struct error *err) {
    AUTO(column) *value = column_constant(values, row, 1);
    AUTO(column) *text = NULL;
    TRY(column_cast(value, type_nullable(type_of(TYPE_STRING)), CAST_PLAIN, &text, err));
    struct slice shown = column_is_null(text, 0) ? slice_of("NULL") : column_get_string(text, 0);
    shown.size = MIN(shown.size, (size_t)100);
    return FAIL_HINT(err, column_is_null(text, 0) ? ERR_BAD_ARGUMENTS : ERR_CANNOT_CONVERT_TYPE,
                     column_is_null(text, 0) ? "Give the column a DEFAULT to take its place."
                                             : "Change such values first, with ALTER ... UPDATE.",
                     "Column %s has the value %.*s, which %s cannot hold", column->name,
                     SLICE_ARGS(shown), column->type->name);
}

// A value must survive the way there and back. Text that spells a value in another way need not.
static int check_block(const struct schema_column *column, const struct column *values,
                       struct error *err) {
    const struct type *from = values->type, *to = column->type;
    AUTO(column) *there = NULL;
    AUTO(column) *back = NULL;
    bool is_text = type_is_string(from);
    TRY(column_cast(values, to, CAST_INSERT, &there, err));
    if (is_text)
        TRY(column_cast(values, type_nullable(to->bare), CAST_EXACT, &back, err));
    else
        TRY(column_cast(there, from, CAST_INSERT, &back, err));
    for (size_t row = 0; row < values->rows; row++) {
        bool survives = column_is_null(values, row) ? to->nullable || column->filler
                        : is_text                   ? !column_is_null(back, row)
                                                    : !column_compare(values, row, back, row);
        if (!survives) return refuse_value(column, values, row, err);
    }
    return 0;
}

int import_check_values(struct part *part, const struct schema *schema, struct error *err) {
    AUTO(part_reader) reader = {0};
    TRY(part_reader_open(&reader, part, schema, err));
    for (size_t i = 0; i < schema->stored.count; i++) {
        if (!part_reader_find(&reader, i) || part_reader_find_fitting(&reader, i)) continue;
        for (size_t block = 0; block < part->block_count; block++) {
            AUTO(column) *values = NULL;
            TRY(part_reader_unadapted(&reader, i, block, &values, err));
            if (import_is_widening(values->type, schema->stored.items[i].type)) break;
            TRY(check_block(schema->stored_columns[i], values, err));
        }
    }
    return 0;
}
