// SELECT as SQL, on one line.
#include <inttypes.h>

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

static void print_ratio(struct buffer *out, const char *keyword, struct ratio ratio) {
    buffer_printf(out, "%s%" PRIu64, keyword, ratio.numerator);
    if (ratio.denominator != 1) buffer_printf(out, " / %" PRIu64, ratio.denominator);
}

void print_sample(struct buffer *out, const struct sample_clause *sample) {
    if (sample) print_ratio(out, " SAMPLE ", sample->size);
    if (sample && sample->offset.numerator) print_ratio(out, " OFFSET ", sample->offset);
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
        if (source->columns.count) buffer_put(out, '(');
        print_expr_list(out, &source->columns);
        if (source->columns.count) buffer_put(out, ')');
    }
    if (source->final) buffer_puts(out, " FINAL");
    print_sample(out, source->sample);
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
    EACH (table, &select->common_tables) {
        buffer_puts(out, table != select->common_tables.items ? ", "
                         : table->recursive                   ? "WITH RECURSIVE "
                                                              : "WITH ");
        print_identifier(out, table->name);
        print_list_clause(out, "(", &table->columns);
        buffer_puts(out, table->columns.count ? ") AS " : " AS ");
        print_subquery(out, table->select);
    }
    print_list_clause(out, select->common_tables.count ? ", " : "WITH ", &select->with);
    if (select->common_tables.count || select->with.count) buffer_put(out, ' ');
}

static void print_order(struct buffer *out, const char *keyword, const struct order_list *order) {
    for (const struct order_item *item = order->items; item < order->items + order->count; item++) {
        buffer_puts(out, item == order->items ? keyword : ", ");
        if (item->expr) print_expr(out, item->expr);
        buffer_printf(out, "%s%s%s%s", item->expr ? "" : "ALL", item->descending ? " DESC" : " ASC",
                      item->nulls_first ? " NULLS FIRST" : "", item->with_fill ? " WITH FILL" : "");
        print_clause(out, " FROM ", item->fill_from);
        print_clause(out, " TO ", item->fill_to);
        print_clause(out, " STEP ", item->fill_step);
    }
}

static void print_edge(struct buffer *out, struct frame_limit edge) {
    if (!edge.direction) return buffer_puts(out, "CURRENT ROW");
    if (edge.offset) print_expr(out, edge.offset);
    buffer_printf(out, "%s %s", edge.offset ? "" : "UNBOUNDED",
                  edge.direction < 0 ? "PRECEDING" : "FOLLOWING");
}

void print_window(struct buffer *out, const struct window_clause *window) {
    size_t start = out->size;
    if (window->base) print_identifier(out, window->base);
    print_list_clause(out, out->size > start ? " PARTITION BY " : "PARTITION BY ",
                      &window->partition_by);
    print_order(out, out->size > start ? " ORDER BY " : "ORDER BY ", &window->order_by);
    if (!window->frame) return;
    buffer_printf(out, "%s%s BETWEEN ", out->size > start ? " " : "", window->frame);
    print_edge(out, window->start);
    buffer_puts(out, " AND ");
    print_edge(out, window->end);
}

void print_join_keywords(struct buffer *out, const struct join_clause *join) {
    static const char *const kinds[] = {"INNER", "LEFT",  "RIGHT",     "FULL",
                                        "CROSS", "ARRAY", "LEFT ARRAY"};
    static const char *const strictnesses[] = {"", "ANY ", "SEMI ", "ANTI ", "ASOF "};
    buffer_printf(out, "%s%s%s%s JOIN", join->global ? "GLOBAL " : "",
                  join->natural ? "NATURAL " : "", strictnesses[join->strictness],
                  kinds[join->kind]);
}

static void print_join(struct buffer *out, const struct join_clause *join) {
    buffer_put(out, ' ');
    print_join_keywords(out, join);
    buffer_put(out, ' ');
    if (join->kind >= JOIN_ARRAY) return print_expr_list(out, &join->list);
    print_table_source(out, &join->table);
    print_clause(out, " ON ", join->on);
    print_list_clause(out, " USING (", &join->list);
    if (join->list.count) buffer_put(out, ')');
}

static void print_group_by(struct buffer *out, const struct select *select) {
    static const char *const endings[] = {"", " WITH ROLLUP", " WITH CUBE", ")"};
    if (select->group_by_all) buffer_puts(out, " GROUP BY ALL");
    print_list_clause(
        out, select->grouping == GROUPING_SETS ? " GROUP BY GROUPING SETS (" : " GROUP BY ",
        &select->group_by);
    buffer_printf(out, "%s%s", endings[select->grouping],
                  select->with_totals ? " WITH TOTALS" : "");
}

static void print_windows(struct buffer *out, const struct select *select) {
    for (size_t i = 0; i < select->windows.count; i++) {
        buffer_puts(out, i ? ", " : " WINDOW ");
        print_identifier(out, select->windows.items[i].name);
        buffer_puts(out, " AS (");
        print_window(out, &select->windows.items[i]);
        buffer_put(out, ')');
    }
}

static void print_interpolate(struct buffer *out, const struct select *select) {
    if (select->interpolates_all) buffer_puts(out, " INTERPOLATE");
    for (size_t i = 0; i < select->interpolate.count; i++) {
        struct ast value = *select->interpolate.items[i];
        buffer_puts(out, i ? ", " : " INTERPOLATE (");
        print_identifier(out, MOVE(value.alias));
        print_clause(out, " AS ", &value);
    }
    if (select->interpolate.count) buffer_put(out, ')');
}

static void print_set_operation(struct buffer *out, const struct select *select) {
    print_subquery(out, select->from->select);
    buffer_printf(out, " %s %s", select->set_operator == SET_INTERSECT ? "INTERSECT" : "EXCEPT",
                  select->distinct ? "DISTINCT " : "");
    print_subquery(out, select->set_operand);
}

static void print_single_select(struct buffer *out, const struct select *select) {
    print_with(out, select);
    print_list_clause(out, select->distinct ? "SELECT DISTINCT " : "SELECT ", &select->columns);
    if (select->from) {
        buffer_puts(out, " FROM ");
        print_table_source(out, select->from);
    }
    for (size_t i = 0; i < select->joins.count; i++) print_join(out, &select->joins.items[i]);
    print_clause(out, " PREWHERE ", select->prewhere);
    print_clause(out, " WHERE ", select->where);
    print_group_by(out, select);
    print_clause(out, " HAVING ", select->having);
    print_windows(out, select);
    print_clause(out, " QUALIFY ", select->qualify);
    print_order(out, " ORDER BY ", &select->order_by);
    print_interpolate(out, select);
    print_clause(out, " LIMIT ", select->limit_by_count);
    print_clause(out, " OFFSET ", select->limit_by_offset);
    if (select->limit_by_all) buffer_puts(out, " BY ALL");
    print_list_clause(out, " BY ", &select->limit_by);
    print_clause(out, " LIMIT ", select->limit);
    print_clause(out, " OFFSET ", select->offset);
    if (select->with_ties) buffer_puts(out, " WITH TIES");
    print_settings(out, &select->settings);
}

void print_select(struct buffer *out, const struct select *select) {
    bool is_union = select->union_all != NULL;
    for (; select; select = select->union_all) {
        bool enclose = is_union && (select->settings.count || select->set_operator);
        if (enclose) buffer_put(out, '(');
        (select->set_operator ? print_set_operation : print_single_select)(out, select);
        if (enclose) buffer_put(out, ')');
        if (select->union_all) buffer_puts(out, " UNION ALL ");
    }
}
