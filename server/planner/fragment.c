// Prints the first half of a plan as SQL for the shards. It is printed from the typed expressions,
// so aliases are gone, and now() and scalar subqueries have one value on all shards.
#include <inttypes.h>

#include "compute/column/text.h"
#include "compute/expression/set.h"
#include "server/context/shard_plan.h"
#include "server/planner/plan.h"
#include "sql/print.h"

struct printer {
    struct buffer text;
    const struct header *inputs;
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

static void print_set(struct printer *printer, const struct value_set *set) {
    struct buffer *out = &printer->text;
    if (value_set_deferred(set)) return buffer_printf(out, "(%s)", value_set_deferred(set));
    const struct column *members = value_set_members(set);
    printer->out_of_memory |= !members;
    buffer_put(out, '[');
    for (size_t row = 0; members && row < members->rows; row++) {
        if (row) buffer_puts(out, ", ");
        print_value(out, members, row, false);
    }
    buffer_put(out, ']');
}

static void print_typed(struct printer *printer, const struct expr *expr);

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
    case EXPR_CONSTANT: return print_value(out, expr->constant, 0, true);
    case EXPR_INPUT: {
        const char *name = printer->inputs->items[expr->input].name;
        return text_equal(name, "_shard_num") ? buffer_puts(out, "shardNum()")
                                              : print_identifier(out, name);
    }
    case EXPR_PARAMETER: return buffer_printf(out, "__parameter%zu", expr->input);
    case EXPR_MAP:
    case EXPR_FOLD: return print_lambda(printer, expr);
    case EXPR_CALL: buffer_puts(out, function_name(expr->call->function)); break;
    case EXPR_IN: buffer_puts(out, expr->negated ? "notIn" : "in"); break;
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

// Each shard's best rows include the best of all.
static void print_top(struct buffer *out, const struct select_plan *plan) {
    uint64_t rows = plan_rows_needed(plan);
    if (!rows || (plan->distinct && plan->outputs.count > plan->header.count)) return;
    for (size_t i = 0; i < plan->order.count; i++) {
        const struct sort_key *key = &plan->order.items[i];
        buffer_printf(out, "%s%zu%s%s", i ? ", " : " ORDER BY ", key->column + 1,
                      key->descending ? " DESC" : "", key->nulls_first ? " NULLS FIRST" : "");
    }
    buffer_printf(out, " LIMIT %" PRIu64, rows);
}

int plan_for_shards(const struct select_plan *plan, struct shard_plan *out, struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct header *header = ARENA_NEW(arena, header);
    AUTO(printer) printer = {.inputs = &plan->inputs};
    struct buffer *text = &printer.text;
    buffer_puts(text, plan->distinct && !plan->groups ? "SELECT DISTINCT " : "SELECT ");
    print_outputs(&printer, plan->groups ? &plan->keys : &plan->outputs, false, arena, header);
    print_outputs(&printer, &plan->aggregates, true, arena, header);
    *out =
        (struct shard_plan){arena_text(arena, buffer_slice(text)), NULL,
                            plan->groups ? STAGE_MERGEABLE : STAGE_COMPLETE, header, plan->filter};
    text->size = 0;
    if (plan->filter) {
        buffer_puts(text, " WHERE ");
        print_typed(&printer, plan->filter);
    }
    for (size_t i = 0; i < plan->keys.count; i++)
        buffer_printf(text, i ? ", %zu" : " GROUP BY %zu", i + 1);
    if (!plan->groups) print_top(text, plan);
    out->tail = arena_text(arena, buffer_slice(text));
    if (!printer.out_of_memory) return 0;
    return FAIL(err, ERR_MEMORY_LIMIT_EXCEEDED, "No memory is left to send a set to the shards");
}
