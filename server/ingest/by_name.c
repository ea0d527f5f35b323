#include "server/ingest/by_name.h"

#include "compute/column/cast.h"
#include "server/ingest/defaults.h"

struct fitting {
    struct header given;
    VECTOR(size_t) positions; // of those among the selected columns
    const struct completion *completion;
};

int fitting_create(struct query *query, const struct header *selected, const struct schema *table,
                   bool strict, const struct fitting **out, struct error *err) {
    struct fitting *fitting = ARENA_NEW(&query->arena, fitting);
    EACH (field, selected) {
        const struct schema_column *column = schema_find(table, field->name);
        bool is_taken = column && column->default_kind != DEFAULT_ALIAS;
        if (!is_taken && strict)
            return FAIL_HINT(err, ERR_THERE_IS_NO_COLUMN, "Name it after one of them with AS.",
                             "The SELECT gives %s, which is not among the target's columns",
                             field->name);
        if (!is_taken || header_find(&fitting->given, field->name) >= 0) continue;
        int code = cast_check(field->type, column->type, err);
        if (code) return error_prefix(err, "In column %s: ", field->name), code;
        ARENA_PUSH(&query->arena, &fitting->given, *field);
        ARENA_PUSH(&query->arena, &fitting->positions, field - selected->items);
    }
    *out = fitting;
    return completion_create(query, table, &fitting->given, &fitting->completion, err);
}

int fitting_apply(const struct fitting *fitting, const struct block *selected, struct block **out,
                  struct error *err) {
    AUTO(block) *given = block_create(fitting->positions.count, selected->rows);
    for (size_t i = 0; i < given->count; i++)
        given->columns[i] = column_ref(selected->columns[fitting->positions.items[i]]);
    return completion_apply(fitting->completion, &(struct parsed_block){.block = given}, out, err);
}
