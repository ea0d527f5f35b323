#include "sql/put.h"

void put_name(struct buffer *out, const char *before, const char *name) {
    if (!name) return;
    buffer_puts(out, before);
    print_identifier(out, name);
}

void put_string(struct buffer *out, const char *before, const char *text) {
    if (!text) return;
    buffer_puts(out, before);
    print_string_literal(out, slice_of(text));
}

void put_table(struct buffer *out, const char *before, struct table_name name) {
    if (!name.table) return;
    buffer_puts(out, before);
    print_table_name(out, name);
}

void put_expr(struct buffer *out, const char *before, const struct ast *node) {
    if (!node) return;
    buffer_puts(out, before);
    print_expr(out, node);
}

void put_cluster(struct buffer *out, const struct statement *statement) {
    put_name(out, " ON CLUSTER ", statement->cluster);
}

void put_codecs(struct buffer *out, const char *before, const struct ast_list *codecs) {
    if (!codecs->count) return;
    buffer_printf(out, "%sCODEC(", before);
    EACH (codec, codecs) {
        if (codec != codecs->items) buffer_puts(out, ", ");
        if ((*codec)->arguments.count)
            print_expr(out, *codec);
        else
            print_identifier(out, (*codec)->name);
    }
    buffer_put(out, ')');
}

void put_column(struct buffer *out, const char *before, const struct column_declaration *column) {
    static const char *const kinds[] = {"", " DEFAULT ", " MATERIALIZED ", " ALIAS ",
                                        " EPHEMERAL "};
    if (!column->name) return;
    AUTO(buffer) name = {0};
    print_identifier(&name, column->name);
    buffer_printf(out, name.data[0] == '`' ? "%s%s" : "%s`%s`", before, buffer_text(&name));
    if (column->type) buffer_printf(out, " %s", column->type);
    put_expr(out, kinds[column->default_kind], column->default_expr);
    if (column->default_kind == DEFAULT_EPHEMERAL && !column->default_expr)
        buffer_puts(out, " EPHEMERAL");
    put_string(out, " COMMENT ", column->comment);
    put_codecs(out, " ", &column->codecs);
    put_expr(out, " TTL ", column->ttl);
}

void put_constraint(struct buffer *out, const char *before,
                    const struct constraint_declaration *constraint) {
    put_name(out, before, constraint->name);
    put_expr(out, constraint->is_assumed ? " ASSUME " : " CHECK ", constraint->expr);
}

void put_partition(struct buffer *out, const char *before,
                   const struct partition_clause *partition) {
    if (partition->id || partition->value) buffer_puts(out, before);
    put_string(out, "PARTITION ID ", partition->id);
    put_expr(out, "PARTITION ", partition->value);
}
