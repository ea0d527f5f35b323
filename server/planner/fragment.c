// Prints the first half of a plan as SQL for the shards. It is printed from the typed expressions,
// so aliases are gone, and now() and scalar subqueries have one value on all shards.
#include <inttypes.h>

#include "compute/column/text.h"
#include "compute/expression/set.h"
#include "server/planner/sharding.h"
#include "sql/print.h"

enum { MAX_LISTED_MEMBERS = 1000 }; // a larger set is sent as a table

struct printer {
    struct buffer text;
    const struct select_plan *plan;
    bool *sent;
    struct shard_plan *fragment;
    bool is_after_grouping; // inputs are keys and aggregates
    bool out_of_memory;
};

static void printer_cleanup(struct printer *printer) { buffer_cleanup(&printer->text); }

static void close_cast(struct buffer *out, const struct type *type) {
    buffer_puts(out, ", ");
    print_string_literal(out, slice_of(type->name));
    buffer_put(out, ')');
}

// Whether the value, written as a literal, is read back with its type.
static bool is_plain_literal(const struct column *column, size_t row) {
    const struct type *type = column->type;
    if (strstr(type->name, "Nothing")) return !strstr(type->name, "Map(");
    if (type != type->bare) return false;
    if (type == type_of(TYPE_STRING) || type->kind == TYPE_BOOL || type->kind == TYPE_UINT8)
        return true;
    return type->kind <= TYPE_UINT64 && column_get_uint(column, row) >> 4 * type->width;
}

// With `exact`, the type is kept too.
static void print_value(struct buffer *out, const struct column *column, size_t row, bool exact) {
    const struct type *type = column->type;
    if (type->kind == TYPE_TUPLE) {
        buffer_puts(out, type->child_names ? "CAST(tuple(" : "tuple(");
        for (size_t i = 0; i < type->child_count; i++) {
            if (i) buffer_puts(out, ", ");
            print_value(out, column->children[i], row, exact);
        }
        buffer_put(out, ')');
        if (type->child_names) close_cast(out, type);
        return;
    }
    if (type->kind == TYPE_INTERVAL)
        return buffer_printf(out, "to%s(%" PRId64 ")", type->bare->name,
                             column_get_int(column, row));
    if (is_plain_literal(column, row) || (!exact && type_is_integer(type)))
        return value_print_literal(column, row, out);
    buffer_puts(out, "CAST(");
    if (column_is_null(column, row) || type_is_integer(type)) {
        value_print_literal(column, row, out);
    } else if (type->kind == TYPE_DATETIME) { // its text may name two moments
        buffer_printf(out, "%" PRIu64, column_get_uint(column, row));
    } else {
        AUTO(buffer) text = {0};
        value_print_text(column, row, &text);
        print_string_literal(out, buffer_slice(&text));
    }
    close_cast(out, type);
}

static void ship_set(struct printer *printer, const struct column *members) {
    struct query *query = printer->plan->query;
    const char *name = arena_printf(&query->arena, "_set%u_%zu", query->distributed_depth,
                                    printer->fragment->tables.count);
    struct header *header = ARENA_NEW(&query->arena, header);
    struct block *block = block_create(1, members->rows);
    block->columns[0] = column_ref(members);
    ARENA_PUSH(&query->arena, header, {"member", members->type});
    ARENA_PUSH(&query->arena, &printer->fragment->tables,
               {name, stream_of_blocks(query, header, &block, 1)});
    buffer_puts(&printer->text, name);
}

static void print_set(struct printer *printer, const struct value_set *set) {
    struct buffer *out = &printer->text;
    if (value_set_deferred(set)) return buffer_printf(out, "(%s)", value_set_deferred(set));
    const struct column *members = value_set_members(set);
    printer->out_of_memory |= !members;
    if (members && members->rows > MAX_LISTED_MEMBERS) return ship_set(printer, members);
    buffer_put(out, '[');
    for (size_t row = 0; members && row < members->rows; row++) {
        if (row) buffer_puts(out, ", ");
        print_value(out, members, row, false);
    }
    buffer_put(out, ']');
}

static void print_typed(struct printer *printer, const struct expr *expr);

static void print_input(struct printer *printer, size_t input) {
    const struct select_plan *plan = printer->plan;
    if (printer->is_after_grouping) {
        printer->is_after_grouping = false;
        print_typed(printer, input < plan->keys.count
                                 ? plan->keys.items[input]
                                 : plan->aggregates.items[input - plan->keys.count]);
        printer->is_after_grouping = true;
        return;
    }
    const struct origin *origin = &plan->origins.items[input];
    const char *name = plan->inputs.items[input].name;
    printer->sent[input] = true;
    if (origin->derived) expr_mark_inputs(origin->derived, printer->sent);
    if (origin->step == 0 && text_equal(name, "_shard_num"))
        buffer_puts(&printer->text, "shardNum()");
    else if (origin->sql)
        buffer_puts(&printer->text, origin->sql);
    else
        print_identifier(&printer->text, name);
}

static void print_lambda(struct printer *printer, const struct expr *expr) {
    struct buffer *out = &printer->text;
    size_t count = expr->argument_count - 1, folds = expr->kind == EXPR_FOLD;
    buffer_puts(out, folds ? "arrayFold(" : "arrayMap(");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s__parameter%zu", i ? ", " : "(", expr->input + i);
    buffer_puts(out, ") -> ");
    print_typed(printer, expr->arguments[0]);
    for (size_t i = 0; i < count; i++) { // the accumulator is written last
        buffer_puts(out, ", ");
        print_typed(printer, expr->arguments[1 + (i + folds) % count]);
    }
    buffer_put(out, ')');
}

static void print_typed(struct printer *printer, const struct expr *expr) {
    struct buffer *out = &printer->text;
    switch (expr->kind) {
    case EXPR_CONSTANT: return ASSERT(expr->constant), print_value(out, expr->constant, 0, true);
    case EXPR_INPUT: return print_input(printer, expr->input);
    case EXPR_PARAMETER: return buffer_printf(out, "__parameter%zu", expr->input);
    case EXPR_MAP:
    case EXPR_FOLD: return print_lambda(printer, expr);
    case EXPR_CALL: buffer_puts(out, function_name(expr->call->function)); break;
    case EXPR_IN:
        buffer_puts(out, value_set_matches_nulls(expr->set)
                             ? (expr->negated ? "notNullIn" : "nullIn")
                             : (expr->negated ? "notIn" : "in"));
        break;
    case EXPR_AGGREGATE: buffer_puts(out, expr->spelling); break;
    case EXPR_UNNEST: buffer_puts(out, "arrayJoin"); break;
    }
    buffer_put(out, '(');
    for (size_t i = 0; i < expr->argument_count; i++) {
        // A shard's table may have other types than this one, and states of other types do not
        // merge.
        bool pins_type = expr->kind == EXPR_AGGREGATE && !expr->arguments[i]->constant;
        buffer_printf(out, "%s%s", i ? ", " : "", pins_type ? "CAST(" : "");
        print_typed(printer, expr->arguments[i]);
        if (pins_type) close_cast(out, expr->arguments[i]->type);
    }
    if (expr->kind == EXPR_IN) {
        buffer_puts(out, ", ");
        print_set(printer, expr->set);
    }
    buffer_put(out, ')');
}

static void print_outputs(struct printer *printer, const struct expr_list *exprs, bool as_states,
                          struct arena *arena, struct header *header) {
    for (size_t i = 0; i < exprs->count; i++) {
        if (header->count) buffer_puts(&printer->text, ", ");
        print_typed(printer, exprs->items[i]);
        ARENA_PUSH(arena, header, {"", as_states ? type_of(TYPE_STRING) : exprs->items[i]->type});
    }
}

static void print_clause(struct printer *printer, const char *keyword, const struct expr *expr) {
    if (!expr) return;
    buffer_puts(&printer->text, keyword);
    print_typed(printer, expr);
}

// In these clauses a number would be a position, and one constant is as good as another.
static void print_item(struct printer *printer, const char *before, const struct expr *expr) {
    buffer_printf(&printer->text, "%s%s", before, expr->constant ? "''" : "");
    if (!expr->constant) print_typed(printer, expr);
}

static void print_join(struct printer *printer, size_t index) {
    const struct select_plan *plan = printer->plan;
    const struct step *step = &plan->steps.items[index];
    struct buffer *out = &printer->text;
    struct join_clause clause = {step->clause->kind, step->clause->strictness};
    buffer_put(out, ' ');
    print_join_keywords(out, &clause);
    for (size_t i = 0; i < step->arrays.count; i++) {
        print_clause(printer, i ? ", " : " ", step->arrays.items[i]);
        buffer_printf(out, " AS %s", plan->origins.items[step->first + i].sql);
    }
    if (step->kind != STEP_JOIN) return;
    struct table_source table = *step->table.source;
    if (step->is_global)
        table = (struct table_source){.name.table =
                                          global_table_name(&plan->query->arena, plan, index)};
    table.alias = arena_printf(&plan->query->arena, "__t%zu", index);
    buffer_put(out, ' ');
    print_table_source(out, &table);
    print_clause(printer, " ON ", step->on);
    if (!step->clause->list.count) return;
    for (size_t i = 0; i < step->right_keys.count; i++)
        expr_mark_inputs(step->right_keys.items[i], printer->sent);
    buffer_puts(out, " USING (");
    print_expr_list(out, &step->clause->list);
    buffer_put(out, ')');
}

// Each shard's best rows include the best of all.
static void print_ending(struct printer *printer, enum shard_share share) {
    const struct select_plan *plan = printer->plan;
    struct row_window window =
        share == SHARE_ALL ? plan->window : (struct row_window){0, plan_rows_needed(plan)};
    if (share != SHARE_ALL &&
        (!window.count || (plan->distinct && plan->outputs.count > plan->header.count)))
        window.count = UINT64_MAX;
    size_t limit_by_count = share == SHARE_ALL ? plan->limit_by.count : 0;
    for (size_t i = 0; i < plan->order.count; i++) {
        const struct sort_key *key = &plan->order.items[i];
        print_item(printer, i ? ", " : " ORDER BY ", plan->outputs.items[key->column]);
        buffer_printf(&printer->text, "%s%s", key->descending ? " DESC" : "",
                      key->nulls_first ? " NULLS FIRST" : "");
    }
    if (limit_by_count)
        buffer_printf(&printer->text, " LIMIT %" PRIu64 ", %" PRIu64, plan->limit_by_window.offset,
                      plan->limit_by_window.count);
    for (size_t i = 0; i < limit_by_count; i++)
        print_item(printer, i ? ", " : " BY ", plan->outputs.items[plan->limit_by.items[i]]);
    if (window.count != UINT64_MAX) buffer_printf(&printer->text, " LIMIT %" PRIu64, window.count);
    if (window.offset) buffer_printf(&printer->text, " OFFSET %" PRIu64, window.offset);
}

static const char *take_text(struct printer *printer) {
    const char *text = arena_text(&printer->plan->query->arena, buffer_slice(&printer->text));
    printer->text.size = 0;
    return text;
}

int plan_for_shards(const struct select_plan *plan, enum shard_share share, bool *sent,
                    struct shard_plan *out, struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct header *header = ARENA_NEW(arena, header);
    bool states = share == SHARE_STATES;
    *out = (struct shard_plan){.stage = states ? STAGE_MERGEABLE : STAGE_COMPLETE,
                               .header = header,
                               .filter = plan_pads_first_table(plan) ? NULL : plan->filter};
    AUTO(printer) printer = {
        .plan = plan, .sent = sent, .fragment = out, .is_after_grouping = plan->groups && !states};
    buffer_puts(&printer.text, plan->distinct && !states ? "SELECT DISTINCT " : "SELECT ");
    struct expr_list outputs = {plan->outputs.items,
                                share == SHARE_ALL ? plan->header.count : plan->outputs.count};
    print_outputs(&printer, states ? &plan->keys : &outputs, false, arena, header);
    if (states) print_outputs(&printer, &plan->aggregates, true, arena, header);
    out->head = take_text(&printer);
    printer.is_after_grouping = false;
    if (plan->steps.count > 1) buffer_puts(&printer.text, " AS __t0");
    const struct table_plan *first = &plan->steps.items[0].table;
    if (first->source && first->source->final) buffer_puts(&printer.text, " FINAL");
    if (first->source) print_sample(&printer.text, first->source->sample);
    for (size_t i = 1; i < plan->steps.count; i++) print_join(&printer, i);
    print_clause(&printer, " PREWHERE ", first->prewhere);
    print_clause(&printer, " WHERE ", plan->filter);
    for (size_t i = 0; i < plan->keys.count; i++)
        print_item(&printer, i ? ", " : " GROUP BY ", plan->keys.items[i]);
    printer.is_after_grouping = plan->groups;
    if (!states) print_clause(&printer, " HAVING ", plan->having);
    if (!states) print_ending(&printer, share);
    if (share == SHARE_OUTPUTS)
        out->order = (struct sort_order){plan->order.items, plan->order.count};
    out->tail = take_text(&printer);
    if (!printer.out_of_memory) return 0;
    return FAIL(err, ERR_MEMORY_LIMIT_EXCEEDED, "No memory is left to send a set to the shards");
}
