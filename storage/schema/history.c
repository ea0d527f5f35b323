#include "storage/schema/history.h"

#include "sql/parser.h"

#define PREFIX "-- history "

void history_print(const struct create_table *create, struct buffer *out) {
    if (!create->version) return;
    buffer_printf(out, PREFIX "%u %u", create->version, create->last_column_id);
    EACH (column, &create->columns) buffer_printf(out, " %u@%u", column->id, column->added_s);
    buffer_put(out, '\n');
}

static bool take_number(struct slice *text, char end, uint32_t *out) {
    uint64_t value = 0;
    if (!slice_to_u64(slice_split(text, end), &value) || value > UINT32_MAX) return false;
    *out = value;
    return true;
}

static bool read_line(struct slice line, struct create_table *create) {
    if (!take_number(&line, ' ', &create->version) ||
        !take_number(&line, ' ', &create->last_column_id))
        return false;
    EACH (column, &create->columns) {
        if (!take_number(&line, '@', &column->id) || !take_number(&line, ' ', &column->added_s))
            return false;
    }
    return !line.size;
}

int history_parse(struct slice text, struct arena *arena, struct statement **out,
                  struct error *err) {
    TRY(parse_statement(text, arena, out, err));
    bool is_sound = (*out)->kind == STATEMENT_CREATE_TABLE;
    for (size_t skip = strlen(PREFIX); is_sound && text.size && text.data[0] == '-';) {
        struct slice line = slice_split(&text, '\n');
        if (line.size > skip && slice_is(SLICE(line.data, skip), PREFIX))
            is_sound = read_line(SLICE(line.data + skip, line.size - skip), &(*out)->create_table);
    }
    if (is_sound) return 0;
    return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, "Run the newer ramet that wrote it.",
                     "A table's stored definition has an unknown format");
}

void history_advance(struct create_table *create) {
    if (create->version++) return;
    EACH (column, &create->columns) column->id = ++create->last_column_id;
}

void history_adopt(struct create_table *create, const struct create_table *shared) {
    if (shared->version <= create->version) return;
    create->version = shared->version;
    create->last_column_id = shared->last_column_id;
    create->columns = shared->columns;
    create->indexes = shared->indexes;
    create->projections = shared->projections;
    create->engine.order_by = shared->engine.order_by;
    create->engine.primary_key = shared->engine.primary_key;
    create->constraints = shared->constraints;
    create->engine.sample_by = shared->engine.sample_by;
    create->engine.ttl = shared->engine.ttl;
}
