// SELECT as SQL, on one line.
#include "sql/print.h"

void print_settings(struct buffer *out, const struct assignment_list *settings) {
    for (size_t i = 0; i < settings->count; i++) {
        buffer_puts(out, i ? ", " : " SETTINGS ");
        print_identifier(out, settings->items[i].name);
        buffer_puts(out, settings->items[i].value ? " = " : " = DEFAULT");
        if (settings->items[i].value) print_expr(out, settings->items[i].value);
    }
}

static void print_subquery(struct buffer *out, const struct select *select) {
    buffer_put(out, '(');
    print_select(out, select);
    buffer_put(out, ')');
}

void print_table_source(struct buffer *out, const struct table_source *source) {
    if (source->select)
        print_subquery(out, source->select);
    else if (source->function)
        print_expr(out, source->function);
    else
        print_table_name(out, source->name);
    if (source->alias) {
        buffer_puts(out, " AS ");
        print_identifier(out, source->alias);
    }
    if (source->final) buffer_puts(out, " FINAL");
}

static void print_clause(struct buffer *out, const char *keyword, const struct ast *node) {
    if (!node) return;
    buffer_puts(out, keyword);
    print_expr(out, node);
}

static void print_list_clause(struct buffer *out, const char *keyword,
                              const struct ast_list *list) {
    if (list->count) buffer_puts(out, keyword);
    print_expr_list(out, list);
}

static void print_with(struct buffer *out, const struct select *select) {
    for (size_t i = 0; i < select->common_tables.count; i++) {
        buffer_puts(out, i ? ", " : "WITH ");
        print_identifier(out, select->common_tables.items[i].name);
        buffer_puts(out, " AS ");
        print_subquery(out, select->common_tables.items[i].select);
    }
    print_list_clause(out, select->common_tables.count ? ", " : "WITH ", &select->with);
    if (select->common_tables.count || select->with.count) buffer_put(out, ' ');
}

static void print_order_by(struct buffer *out, const struct select *select) {
    for (size_t i = 0; i < select->order_by.count; i++) {
        const struct order_item *item = &select->order_by.items[i];
        if (select->order_by_all) buffer_puts(out, " ORDER BY ALL");
        print_clause(out, i ? ", " : " ORDER BY ", item->expr);
        buffer_puts(out, item->descending ? " DESC" : " ASC");
        if (item->nulls_first) buffer_puts(out, " NULLS FIRST");
    }
}

static void print_single_select(struct buffer *out, const struct select *select) {
    print_with(out, select);
    print_list_clause(out, select->distinct ? "SELECT DISTINCT " : "SELECT ", &select->columns);
    if (select->from) {
        buffer_puts(out, " FROM ");
        print_table_source(out, select->from);
    }
    print_clause(out, " PREWHERE ", select->prewhere);
    print_clause(out, " WHERE ", select->where);
    if (select->group_by_all) buffer_puts(out, " GROUP BY ALL");
    print_list_clause(out, " GROUP BY ", &select->group_by);
    print_clause(out, " HAVING ", select->having);
    print_order_by(out, select);
    print_clause(out, " LIMIT ", select->limit_by_count);
    print_clause(out, " OFFSET ", select->limit_by_offset);
    print_list_clause(out, " BY ", &select->limit_by);
    print_clause(out, " LIMIT ", select->limit);
    print_clause(out, " OFFSET ", select->offset);
    print_settings(out, &select->settings);
}

void print_select(struct buffer *out, const struct select *select) {
    for (; select; select = select->union_all) {
        print_single_select(out, select);
        if (select->union_all) buffer_puts(out, " UNION ALL ");
    }
}
