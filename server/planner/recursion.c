// WITH RECURSIVE t AS (first UNION ALL step). The step is planned and run again and again, with t
// standing for the rows that it gave last, until it gives none. The table is all of those rows.
#include <inttypes.h>

#include "compute/column/cast.h"
#include "server/planner/scope.h"

enum { MAX_TYPE_ROUNDS = 10 };

// Rows in memory, as a table.
struct held_rows {
    struct relation relation;
    struct block *block;
};

struct recursion {
    struct held_rows all, last;
    struct scope *home;
    struct working_table working;
    struct select_plan *first;
};

struct recursion_stream {
    struct stream stream;
    struct recursion *recursion;
    struct query *query;
    struct read_request request;
    size_t sent;
};

static void release(void *argument) {
    struct recursion *self = argument;
    block_destroy(self->all.block);
    block_destroy(self->last.block);
}

// The step is planned when the scopes around it have ended, and needs only their WITH.
static struct scope *keep_scopes(struct arena *arena, const struct scope *scope) {
    if (!scope) return NULL;
    struct scope kept = {.outer = keep_scopes(arena, scope->outer),
                         .select = scope->select,
                         .common_table_count = scope->common_table_count,
                         .open = scope->open,
                         .depth = scope->depth};
    if (scope->working) kept.working = arena_copy(arena, scope->working, sizeof *scope->working);
    return arena_copy(arena, &kept, sizeof kept);
}

static int plan_step(struct recursion *self, struct query *query, struct select_plan **out,
                     struct error *err) {
    struct scope home = *self->home;
    home.plan = &(struct select_plan){.query = query};
    home.working = &self->working;
    return plan_nested(&home, self->working.table->select->union_all, out, err);
}

static struct block *choose_columns(const struct held_rows *rows, const struct header *columns) {
    struct block *chosen = block_create(columns->count, rows->block->rows);
    for (size_t i = 0; i < chosen->count; i++)
        chosen->columns[i] = column_ref(
            rows->block
                ->columns[header_find(&rows->relation.schema->stored, columns->items[i].name)]);
    return chosen;
}

static int read_last(struct relation *relation, struct query *query,
                     const struct read_request *request, struct stream **out,
                     UNUSED struct error *err) {
    *out = stream_of_columns(query, &relation->schema->stored,
                             CONTAINER_OF(relation, struct held_rows, relation)->block, request);
    return 0;
}

static int append_as(void *context, struct block **block, struct error *err) {
    struct block *rows = context;
    for (size_t i = 0; i < rows->count; i++) {
        AUTO(column) *cast = NULL;
        TRY(column_cast((*block)->columns[i], rows->columns[i]->type, CAST_PLAIN, &cast, err));
        TRY(column_append(rows->columns[i], cast, 0, cast->rows, err));
    }
    rows->rows += (*block)->rows;
    return 0;
}

// Runs one SELECT, whose rows become the last ones.
static int advance(struct recursion *self, const struct select_plan *plan, struct error *err) {
    AUTO(block) *rows = block_empty(&self->all.relation.schema->stored);
    struct stream *stream = NULL;
    TRY(self->home->open(plan, &stream, err));
    TRY(stream_drain(plan->query, stream, append_as, rows, err));
    SWAP(self->last.block, rows);
    return block_append(self->all.block, self->last.block, 0, self->last.block->rows, err);
}

// The statement has counted these SELECTs and noted their tables once already.
static int run_step(struct recursion *self, struct query *query, struct error *err) {
    struct query *root = query_root(query);
    size_t selects = root->planned_selects, tables = root->tables.count;
    AUTO(query) *brief = query_create_brief(query);
    struct select_plan *plan = NULL;
    TRY(plan_step(self, brief, &plan, err));
    root->planned_selects = selects;
    root->tables.count = tables;
    return advance(self, plan, err);
}

static int count_wanted(const struct recursion_stream *self, uint64_t *count, struct error *err) {
    AUTO(block) *rows = choose_columns(&self->recursion->last, self->request.columns),
                *passing = NULL;
    AUTO(column) *verdicts = NULL;
    if (self->request.filter) TRY(expr_evaluate(self->request.filter, rows, &verdicts, err));
    if (verdicts) TRY(block_filter(rows, verdicts, &passing, err));
    *count += (passing ? passing : rows)->rows;
    return 0;
}

// A LIMIT ends a recursion that would not end by itself.
static int start(struct stream *stream, struct error *err) {
    struct recursion_stream *self = CONTAINER_OF(stream, struct recursion_stream, stream);
    struct recursion *recursion = self->recursion;
    uint64_t wanted = 0, most = self->query->settings.max_recursive_cte_evaluation_depth;
    block_destroy(recursion->all.block);
    recursion->all.block = block_empty(&recursion->all.relation.schema->stored);
    TRY(advance(recursion, recursion->first, err));
    for (uint64_t depth = 1; recursion->last.block->rows; depth++) {
        if (self->request.limit) TRY(count_wanted(self, &wanted, err));
        if (self->request.limit && wanted >= self->request.limit) break;
        if (depth > most)
            return FAIL_HINT(err, ERR_TOO_DEEP_RECURSION,
                             "End it with a WHERE, or raise max_recursive_cte_evaluation_depth.",
                             "The recursive table %s still grows after %" PRIu64 " steps",
                             recursion->working.table->name, most);
        TRY(run_step(recursion, self->query, err));
    }
    return 0;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct recursion_stream *self = CONTAINER_OF(stream, struct recursion_stream, stream);
    AUTO(block) *rows = choose_columns(&self->recursion->all, stream->header);
    size_t count = MIN(rows->rows - self->sent, query_block_size(self->query));
    *out = (struct chunk){NULL, self->sent};
    self->sent += count;
    return count ? block_slice(rows, out->sequence, count, &out->block, err) : 0;
}

static int read_all(struct relation *relation, struct query *query,
                    const struct read_request *request, struct stream **out,
                    UNUSED struct error *err) {
    struct recursion_stream *self = ARENA_NEW(&query->arena, recursion_stream);
    *self = (struct recursion_stream){{request->columns, 1, next, .start = start},
                                      CONTAINER_OF(relation, struct recursion, all.relation),
                                      query,
                                      *request};
    *out = &self->stream;
    return 0;
}

// Unlike a table's, its columns may be of any type.
static const struct schema *schema_of_result(struct arena *arena, const struct header *header) {
    static const struct schema_column plain = {0};
    const struct schema_column **columns =
        ARENA_ARRAY(arena, const struct schema_column *, header->count);
    for (size_t i = 0; i < header->count; i++) columns[i] = &plain;
    struct schema *schema = ARENA_NEW(arena, schema);
    schema->stored = (struct header){
        arena_copy(arena, header->items, header->count * sizeof *header->items), header->count};
    schema->stored_columns = columns;
    return schema;
}

// The columns widen until they hold what the step makes of them: from 1, n + 1 becomes a UInt64.
static int settle_types(struct recursion *self, struct query *query, struct error *err) {
    const struct header *header = &self->first->header;
    for (size_t round = 0; round < MAX_TYPE_ROUNDS; round++) {
        struct select_plan *step = NULL;
        self->last.relation.schema = schema_of_result(&query->arena, header);
        block_destroy(self->last.block);
        self->last.block = block_empty(header);
        TRY(plan_step(self, query, &step, err));
        TRY(unify_types(self->first, step, err));
        bool is_settled = true;
        for (size_t i = 0; i < header->count; i++)
            is_settled &= header->items[i].type == self->last.block->columns[i]->type;
        if (is_settled || !self->working.was_read) return 0;
    }
    return FAIL_HINT(err, ERR_NO_COMMON_TYPE, "Give them their types with CAST.",
                     "The types of the recursive table %s widen with every step",
                     self->working.table->name);
}

int plan_recursion(const struct scope *home, const struct common_table *table,
                   struct relation **out, struct error *err) {
    static const struct relation_methods all = {read_all}, last = {read_last};
    if (!table->select->union_all) return 0;
    struct query *query = home->plan->query;
    struct recursion *self = ARENA_NEW(&query->arena, recursion);
    *self = (struct recursion){{{&all}}, {{&last}}, keep_scopes(&query->arena, home), {table}};
    arena_defer(&query->arena, release, self);
    struct select *first = arena_copy(&query->arena, table->select, sizeof *first);
    struct scope around = *home;
    first->union_all = NULL;
    around.working = &self->working;
    TRY(plan_nested(&around, first, &self->first, err));
    TRY(rename_columns(&table->columns, self->first, err));
    self->working.rows = &self->last.relation;
    TRY(settle_types(self, query, err));
    self->all.relation.schema = self->last.relation.schema;
    if (self->working.was_read) *out = &self->all.relation;
    return 0;
}
