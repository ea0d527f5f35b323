#include "server/planner/format_row.h"

#include "compute/formats/format.h"
#include "compute/functions/definition.h"
#include "server/context/query.h"
#include "sql/print.h"

enum { FIRST_VALUE = 2 }; // after the format and the values' names

struct row_format {
    const struct format *format;
    struct header header;
    struct write_options options;
};

// Each row is a whole document. The variant says whether its last newline is dropped.
static int format_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    const struct row_format *own = in->state;
    AUTO(block) *values = block_create(own->header.count, 1);
    for (size_t i = 0; i < values->count; i++)
        TRY(column_slice(in->arguments[FIRST_VALUE + i], row, 1, &values->columns[i], err));
    AUTO(output) output = {0};
    AUTO(format_writer) *writer = format_writer_create(own->format, &output, &own->options);
    TRY(format_write(writer, values, err));
    TRY(format_finish(writer, &(struct result_summary){0}, err));
    struct slice text = buffer_slice(&output.buffer);
    text.size -= in->variant && text.size && text.data[text.size - 1] == '\n';
    column_push_string(out, text);
    return 0;
}

static int bind_named(struct binding *binding, struct error *err) {
    const struct query *query = binding->call.context->query;
    const struct column *names = binding->constants[1]->children[0];
    size_t count = binding->count - FIRST_VALUE;
    if (!query || names->type != type_of(TYPE_STRING) || names->rows != count)
        return bind_misplaced(binding, err);
    struct row_format *own = binding->call.state = ARENA_NEW(binding->arena, row_format);
    own->header = (struct header){ARENA_ARRAY(binding->arena, struct field, count), count, count};
    for (size_t i = 0; i < count; i++)
        own->header.items[i] = (struct field){arena_text(binding->arena, column_string(names, i)),
                                              binding->types[FIRST_VALUE + i]};
    own->options = (struct write_options){&own->header, &query->settings.format};
    return format_find_output(
        arena_text(binding->arena, column_get_string(binding->constants[0], 0)), &own->format, err);
}

#define FORMAT_ROW(id, drops_newline)                                                              \
    FUNCTION(id, "Sx*", .returns = "String", .bind = bind_misplaced);                              \
    FUNCTION(id##Named, "SAx*", .returns = "String",                                               \
             .flags = FUNCTION_COSTLY | FUNCTION_NEEDS_QUERY,                                      \
             .traits = TRAIT_INTERNAL | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,                       \
             .variant = drops_newline, .bind = bind_named, .each_row = format_row)
FORMAT_ROW(formatRow, false);
FORMAT_ROW(formatRowNoNewline, true);

bool is_format_row(const char *name) {
    return text_equal(name, "formatRow") || text_equal(name, "formatRowNoNewline");
}

// The names become a constant argument, and so reach the shards.
int bind_format_row(const struct expr_builder *builder, const char *name,
                    const struct ast_list *nodes, const struct expr_list *arguments,
                    const struct expr **out, struct error *err) {
    size_t count = arguments->count;
    if (count < 2)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "%s takes a format and values",
                    name);
    AUTO(column) *names = column_empty(type_array(type_of(TYPE_STRING)));
    const struct expr **all = ARENA_ARRAY(builder->arena, const struct expr *, count + 1);
    for (size_t i = 1; i < count; i++) {
        print_column_name(&names->children[0]->data, nodes->items[i]);
        column_end_row(names->children[0]);
        all[i + 1] = arguments->items[i];
    }
    column_push_nested(names);
    all[0] = arguments->items[0];
    all[1] = expr_constant(builder->arena, names, 0);
    return expr_call(builder, arena_printf(builder->arena, "%sNamed", name), all, count + 1, out,
                     err);
}
