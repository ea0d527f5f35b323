// EXPLAIN
#include <inttypes.h>

#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/executor/select.h"
#include "sql/print.h"
#include "storage/table/prune.h"

struct explanation {
    struct rows rows;
    struct arena *arena;
    bool shows_indexes, shows_details;
};

static void explanation_cleanup(struct explanation *self) { rows_cleanup(&self->rows); }

static void add_line(struct explanation *self, size_t indent, const char *text) {
    rows_text(&self->rows, arena_printf(self->arena, "%*s%s", (int)indent, "", text));
}

static void explain_select(struct explanation *self, const struct select *select, size_t depth);

static void explain_node(struct explanation *self, const struct ast *node, size_t depth) {
    static const char *const kinds[] = {"Literal", "Identifier", "Function", "Asterisk",
                                        "Subquery"};
    AUTO(buffer) line = {0};
    struct ast bare = *node;
    bare.alias = NULL;
    buffer_printf(&line, "%s%s%s", kinds[node->kind], node->kind <= AST_FUNCTION ? " " : "",
                  node->kind == AST_FUNCTION ? node->name : "");
    if (node->kind < AST_FUNCTION) print_expr(&line, &bare);
    if (node->alias) buffer_printf(&line, " (alias %s)", node->alias);
    add_line(self, depth, buffer_text(&line));
    for (size_t i = 0; i < node->parameters.count; i++)
        explain_node(self, node->parameters.items[i], depth + 1);
    for (size_t i = 0; i < node->arguments.count; i++)
        explain_node(self, node->arguments.items[i], depth + 1);
    if (node->select) explain_select(self, node->select, depth + 1);
}

static void explain_list(struct explanation *self, const char *title, struct ast_list list,
                         size_t depth) {
    if (!list.count || !list.items[0]) return;
    add_line(self, depth, title);
    for (size_t i = 0; i < list.count; i++) explain_node(self, list.items[i], depth + 1);
}

static void explain_one(struct explanation *self, const char *title, struct ast *node,
                        size_t depth) {
    explain_list(self, title, (struct ast_list){&node, 1}, depth);
}

static void explain_table(struct explanation *self, const struct table_source *table,
                          size_t depth) {
    AUTO(buffer) line = {0};
    if (table->select) return explain_select(self, table->select, depth);
    if (table->function) return explain_node(self, table->function, depth);
    buffer_puts(&line, "TableIdentifier ");
    print_table_source(&line, table);
    add_line(self, depth, buffer_text(&line));
}

static void explain_select(struct explanation *self, const struct select *select, size_t depth) {
    add_line(self, depth, "SelectWithUnionQuery");
    for (depth += 2; select; select = select->union_all) {
        add_line(self, depth - 1,
                 select->set_operator ? "SelectIntersectExceptQuery" : "SelectQuery");
        explain_list(self, "With", select->with, depth);
        for (size_t i = 0; i < select->common_tables.count; i++) {
            add_line(
                self, depth,
                arena_printf(self->arena, "WithElement %s", select->common_tables.items[i].name));
            explain_select(self, select->common_tables.items[i].select, depth + 1);
        }
        explain_list(self, "ExpressionList", select->columns, depth);
        if (select->from) add_line(self, depth, "TablesInSelectQuery");
        if (select->from) explain_table(self, select->from, depth + 1);
        if (select->set_operand) explain_select(self, select->set_operand, depth + 1);
        for (const struct join_clause *join = select->joins.items;
             join < select->joins.items + select->joins.count; join++) {
            add_line(self, depth + 1, join->kind >= JOIN_ARRAY ? "ArrayJoin" : "TableJoin");
            if (join->kind < JOIN_ARRAY) explain_table(self, &join->table, depth + 2);
            explain_one(self, "On", join->on, depth + 2);
            explain_list(self, "ExpressionList", join->list, depth + 2);
        }
        explain_one(self, "Prewhere", select->prewhere, depth);
        explain_one(self, "Where", select->where, depth);
        explain_list(self, "GroupBy", select->group_by, depth);
        explain_one(self, "Having", select->having, depth);
        explain_one(self, "Qualify", select->qualify, depth);
        for (size_t i = 0; i < select->order_by.count; i++)
            explain_one(self, "OrderByElement", select->order_by.items[i].expr, depth);
        explain_list(self, "LimitBy", select->limit_by, depth);
        explain_one(self, "Limit", select->limit, depth);
        explain_one(self, "Offset", select->offset, depth);
    }
}

// What an index leaves of what the stage before it has left.
static void explain_skip(struct explanation *self, const struct prune_stage *stage, size_t indent) {
    struct arena *arena = self->arena;
    add_line(self, indent, "Skip");
    add_line(self, indent + 2, arena_printf(arena, "Name: %s", stage->index->name));
    add_line(self, indent + 2, arena_printf(arena, "Description: %s", stage->index->definition));
    add_line(self, indent + 2,
             arena_printf(arena, "Parts: %lu/%lu", stage->parts, stage[-1].parts));
    add_line(self, indent + 2,
             arena_printf(arena, "Granules: %lu/%lu", stage->blocks, stage[-1].blocks));
}

static void explain_step(struct explanation *self, const struct stream *stream, size_t indent) {
    const struct scan_estimate *scan = stream->estimate;
    const char *projection = scan && scan->projection
                                 ? arena_printf(self->arena, ", projection %s", scan->projection)
                                 : "";
    const char *details =
        scan ? arena_printf(self->arena, "%s.%s%s%s%s", scan->database, scan->table, projection,
                            stream->details ? ", " : "", stream->details ? stream->details : "")
             : stream->details;
    add_line(self, indent,
             details && self->shows_details
                 ? arena_printf(self->arena, "%s (%s)", stream->step, details)
                 : stream->step);
    if (!scan || !self->shows_indexes) return;
    add_line(self, indent, "Indexes:");
    add_line(
        self, indent + 2,
        arena_printf(self->arena, "Parts: %" PRIu64 "/%" PRIu64, scan->parts, scan->all_parts));
    add_line(self, indent + 2, arena_printf(self->arena, "Granules: %" PRIu64, scan->blocks));
    add_line(self, indent + 2,
             arena_printf(self->arena, "Rows: %" PRIu64 "/%" PRIu64, scan->rows, scan->all_rows));
    for (size_t i = 1; i < scan->indexes->stages.count; i++)
        explain_skip(self, &scan->indexes->stages.items[i], indent + 2);
}

static void explain_stream(struct explanation *self, enum explain_kind kind,
                           const struct stream *stream, size_t indent) {
    const struct scan_estimate *scan = stream->estimate;
    if (kind == EXPLAIN_PLAN && stream->step) explain_step(self, stream, indent);
    if (kind == EXPLAIN_PIPELINE && stream->step) {
        add_line(self, indent, arena_printf(self->arena, "(%s)", stream->step));
        add_line(self, indent,
                 arena_printf(self->arena, "%s%s × %zu", stream->step,
                              stream->inputs.count ? "Transform" : "", stream->lanes));
    }
    if (kind == EXPLAIN_ESTIMATE && scan) {
        rows_text(&self->rows, scan->database);
        rows_text(&self->rows, scan->table);
        rows_uint(&self->rows, scan->parts);
        rows_uint(&self->rows, scan->rows);
        rows_uint(&self->rows, scan->blocks);
    }
    for (size_t i = 0; i < stream->inputs.count; i++)
        explain_stream(self, kind, stream->inputs.items[i], indent + (stream->step ? 2 : 0));
}

static int read_options(const struct assignment_list *options, struct explanation *self,
                        struct error *err) {
    for (const struct assignment *option = options->items; option < options->items + options->count;
         option++) {
        bool is_on = option->value && option->value->literal.uint;
        if (text_equal(option->name, "indexes"))
            self->shows_indexes = is_on;
        else if (text_equal(option->name, "description"))
            self->shows_details = is_on;
        else if (is_on)
            return FAIL(err, ERR_NOT_IMPLEMENTED, "The option %s of EXPLAIN is not implemented",
                        option->name);
    }
    return 0;
}

static int run_explain(struct query *query, const struct statement *statement, struct error *err) {
    const struct explain *explain = &statement->explain;
    const struct header *header =
        header_named(&query->arena,
                     explain->kind == EXPLAIN_ESTIMATE
                         ? "database String, table String, parts UInt64, rows UInt64, marks UInt64"
                         : "explain String");
    AUTO(explanation) self = {rows_of(header), &query->arena, .shows_details = true};
    TRY(read_options(&explain->options, &self, err));
    if (explain->kind == EXPLAIN_AST) {
        explain_select(&self, explain->select, 0);
    } else if (explain->kind == EXPLAIN_SYNTAX) {
        AUTO(buffer) text = {0};
        print_select(&text, explain->select);
        add_line(&self, 0, buffer_text(&text));
    } else {
        struct stream *stream = NULL;
        query->only_explains = true;
        TRY(select_open(query, explain->select, &stream, err));
        explain_stream(&self, explain->kind, stream, 0);
    }
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, self.rows.block, err);
}

REGISTER(statement_handler, explain) = {.kind = STATEMENT_EXPLAIN, .run = run_explain};
