#include "sql/view.h"

#include "sql/print.h"

static void put_period(struct buffer *out, const char *before, struct period period) {
    if (period.months || period.seconds) buffer_puts(out, before);
    for (const struct period_unit *unit = period_units; unit->name; unit++) {
        uint64_t *left = unit->length.months ? &period.months : &period.seconds;
        uint64_t length = unit->length.months + unit->length.seconds;
        ASSERT(length);
        if (*left >= length) buffer_printf(out, " %lu %s", *left / length, unit->name);
        *left %= length;
    }
}

void print_refresh(struct buffer *out, const struct refresh_clause *refresh) {
    put_period(out, refresh->after ? "AFTER" : "EVERY", refresh->period);
    put_period(out, " OFFSET", refresh->offset);
    put_period(out, " RANDOMIZE FOR", refresh->spread);
    for (size_t i = 0; i < refresh->depends_on.count; i++) {
        buffer_puts(out, i ? ", " : " DEPENDS ON ");
        print_table_name(out, refresh->depends_on.items[i]);
    }
    print_settings(out, &refresh->settings);
}

void print_view_head(struct buffer *out, const struct materialized *view, char separator) {
    if (view->refresh) {
        buffer_printf(out, "%cREFRESH ", separator);
        print_refresh(out, view->refresh);
        if (view->refresh->append) buffer_puts(out, " APPEND");
    }
    if (!view->to.table) return;
    buffer_puts(out, " TO ");
    print_table_name(out, view->to);
}

void print_view_tail(struct buffer *out, const struct materialized *view, char separator) {
    if (view->populate || view->empty)
        buffer_printf(out, "%c%s", separator, view->empty ? "EMPTY" : "POPULATE");
    if (!view->definer) return;
    buffer_printf(out, "%cDEFINER = ", separator);
    if (slice_is_nocase(slice_of(view->definer), "CURRENT_USER"))
        print_string_literal(out, slice_of(view->definer));
    else
        print_identifier(out, view->definer);
    buffer_puts(out, " SQL SECURITY DEFINER");
}

void print_index_type(struct buffer *out, const struct index_declaration *index) {
    if (index->type->arguments.count)
        print_expr(out, index->type);
    else
        print_identifier(out, index->type->name);
}

void print_index(struct buffer *out, const struct index_declaration *index) {
    print_identifier(out, index->name);
    buffer_put(out, ' ');
    print_expr(out, index->expr);
    buffer_puts(out, " TYPE ");
    print_index_type(out, index);
    buffer_printf(out, " GRANULARITY %lu", index->granularity);
}

void print_projection(struct buffer *out, const struct projection_declaration *projection) {
    print_identifier(out, projection->name);
    buffer_puts(out, " (");
    print_select(out, projection->select);
    buffer_put(out, ')');
}
