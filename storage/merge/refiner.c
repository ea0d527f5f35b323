#include "storage/merge/refiner.h"

#include "compute/column/key_table.h"
#include "sql/parser.h"
#include "storage/merge/expiry.h"
#include "storage/merge/fold.h"

enum { LONG_RUN_ROWS = 1 << 16 };

enum stage_kind { STAGE_FOLD, STAGE_DEDUPLICATE, STAGE_EXPIRE, STAGE_ROLL_UP };

// A stage that works on runs holds back the last one, which the next block may continue.
struct stage {
    enum stage_kind kind;
    const struct ttl_rule *rule; // ROLL_UP
    struct block *held;          // FOLD, ROLL_UP
    size_t next_try_rows;        // so that a long run is looked at a logarithmic number of times
};

struct refiner {
    const struct merge_request *request;
    struct part_writer *writer;
    uint64_t time_s;
    VECTOR(struct stage) stages;
    struct expr_list distinct_by;
    struct key_table *seen; // DEDUPLICATE: at least the rows of the last run
    struct block *unwritten;
    struct arena arena;
};

static int bind_distinct(struct refiner *refiner, const char *columns, struct error *err) {
    struct ast *tuple = NULL;
    TRY(parse_expression(slice_of(columns), &refiner->arena, &tuple, err));
    struct ast_list names = ast_key_parts(&refiner->arena, tuple);
    EACH (name, &names) {
        const struct expr *column = NULL;
        TRY(schema_bind(refiner->request->schema, *name,
                        &(struct expr_builder){.arena = &refiner->arena}, &column, err));
        ARENA_PUSH(&refiner->arena, &refiner->distinct_by, column);
    }
    return 0;
}

int refiner_create(const struct merge_request *request, struct part_writer *writer,
                   struct refiner_options options, struct refiner **out, struct error *err) {
    const struct schema *schema = request->schema;
    AUTO(refiner) *refiner = NEW(refiner);
    *refiner = (struct refiner){request, writer, options.time_s,
                                .unwritten = block_empty(&schema->stored)};
    if (options.folds) VECTOR_PUSH(&refiner->stages, {STAGE_FOLD});
    if (request->recipe.deduplicate) {
        VECTOR_PUSH(&refiner->stages, {STAGE_DEDUPLICATE});
        TRY(bind_distinct(refiner, request->recipe.deduplicate, err));
    }
    if (options.expires) VECTOR_PUSH(&refiner->stages, {STAGE_EXPIRE});
    EACH (rule, &schema->ttl.rules) {
        if (options.expires && rule->action == TTL_GROUP_BY)
            VECTOR_PUSH(&refiner->stages, {STAGE_ROLL_UP, rule});
    }
    *out = MOVE(refiner);
    return 0;
}

void refiner_destroy(struct refiner *refiner) {
    EACH (stage, &refiner->stages) block_destroy(stage->held);
    VECTOR_FREE(&refiner->stages);
    key_table_destroy(refiner->seen);
    block_destroy(refiner->unwritten);
    arena_cleanup(&refiner->arena);
    mem_free(refiner);
}

static int find_runs(const struct schema *schema, const struct block *block, size_t key_count,
                     struct runs *out, struct error *err) {
    AUTO(block) *keys = NULL;
    TRY(expr_evaluate_all(&schema->sorting_key.exprs, block, &keys, err));
    return runs_find(keys, MIN(key_count, keys->count), out, err);
}

// Leaves the rows from `first` on, in columns that can be appended to.
static int keep_tail(const struct schema *schema, struct block **block, size_t first,
                     struct error *err) {
    AUTO(block) *whole = MOVE(*block);
    *block = block_empty(&schema->stored);
    return block_append(*block, whole, first, whole->rows - first, err);
}

static int give_column(void *block, size_t position, struct column **out,
                       UNUSED struct error *err) {
    *out = column_ref(((const struct block *)block)->columns[position]);
    return 0;
}

static int write_rows(struct refiner *refiner, size_t first, size_t count, struct error *err) {
    const struct merge_request *request = refiner->request;
    AUTO(block) *rows = NULL;
    AUTO(block) *ends = NULL;
    AUTO(block) *keys = NULL;
    TRY(block_slice(refiner->unwritten, first, count, &rows, err));
    TRY(block_gather(rows, (uint32_t[]){0, count - 1}, 2, &ends, err));
    TRY(expr_evaluate_all(&request->schema->sorting_key.exprs, ends, &keys, err));
    return part_writer_add(refiner->writer, count, keys, give_column, rows,
                           MAX(request->runner.max_threads, 1UL), err);
}

static int write_blocks(struct refiner *refiner, bool all, struct error *err) {
    struct block_limits limits = refiner->request->limits;
    size_t rows = refiner->unwritten->rows, done = 0;
    if (!rows) return 0;
    size_t row_bytes = block_bytes(refiner->unwritten) / rows + 1;
    size_t most = MIN(limits.rows, MAX(limits.bytes / row_bytes, 1UL));
    for (size_t count; (count = MIN(rows - done, most)) && (all || count == most); done += count)
        TRY(write_rows(refiner, done, count, err));
    return done ? keep_tail(refiner->request->schema, &refiner->unwritten, done, err) : 0;
}

static int note_rows(struct refiner *refiner, const struct block *block, uint32_t *ids,
                     struct error *err) {
    AUTO(block) *values = NULL;
    TRY(expr_evaluate_all(&refiner->distinct_by, block, &values, err));
    if (!refiner->seen) {
        AUTO_VECTOR(const struct type *) types = {0};
        EACH (expr, &refiner->distinct_by) VECTOR_PUSH(&types, (*expr)->type);
        refiner->seen = key_table_create(types.items, types.count);
    }
    return key_table_insert(refiner->seen, values->columns, values->rows, ids, err);
}

// Equal rows have equal keys, so only the last run need be remembered.
static int deduplicate(struct refiner *refiner, struct block **block, struct error *err) {
    AUTO(block) *all = MOVE(*block);
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, all->rows * sizeof *ids, err));
    size_t known = refiner->seen ? key_table_count(refiner->seen) : 0, kept = 0;
    TRY(note_rows(refiner, all, ids, err));
    for (size_t row = 0; row < all->rows; row++)
        if (ids[row] == known + kept) ids[kept++] = row;
    TRY(block_gather(all, ids, kept, block, err));
    AUTO(runs) runs = {0};
    AUTO(block) *last = NULL;
    TRY(find_runs(refiner->request->schema, all, SIZE_MAX, &runs, err));
    size_t first = runs.starts[runs.count - 1];
    if (!first) return 0;
    key_table_destroy(MOVE(refiner->seen));
    TRY(block_slice(all, first, all->rows - first, &last, err));
    return note_rows(refiner, last, ids, err);
}

static int reduce(struct refiner *refiner, const struct stage *stage, struct block **block,
                  struct error *err) {
    const struct schema *schema = refiner->request->schema;
    if (stage->rule) return expiry_roll_up(schema, stage->rule, refiner->time_s, block, err);
    AUTO(block) *rows = MOVE(*block);
    AUTO(runs) runs = {0};
    TRY(find_runs(schema, rows, SIZE_MAX, &runs, err));
    return fold_rows(schema, refiner->request->recipe.cleanup ? FOLD_TO_SHOW : FOLD_TO_STORE, rows,
                     &runs, block, err);
}

// Whether rolling up can move a row within its group, which must then be seen whole.
static bool moves_rows(const struct schema *schema, const struct ttl_rule *rule) {
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    for (size_t i = 0; rule && i < rule->set.count; i++)
        if (in_key[rule->set.items[i].position]) return true;
    return false;
}

// A run that is too long to hold is reduced in pieces, as several merges in turn would do it.
static int shorten_run(struct refiner *refiner, struct stage *stage, struct block **out,
                       struct error *err) {
    const struct schema *schema = refiner->request->schema;
    if (stage->rule) {
        TRY(reduce(refiner, stage, &stage->held, err));
    } else {
        AUTO(block) *rows = MOVE(stage->held);
        AUTO(runs) runs = {0};
        TRY(find_runs(schema, rows, SIZE_MAX, &runs, err));
        TRY(fold_rows(schema, FOLD_TO_STORE, rows, &runs, &stage->held, err));
    }
    if (stage->held->rows < LONG_RUN_ROWS / 2 || moves_rows(schema, stage->rule))
        return keep_tail(schema, &stage->held, 0, err);
    *out = MOVE(stage->held);
    return 0;
}

// Takes `*block`, and puts in its place the runs that are complete, reduced; or NULL.
static int reduce_complete(struct refiner *refiner, struct stage *stage, struct block **block,
                           struct error *err) {
    const struct schema *schema = refiner->request->schema;
    AUTO(block) *added = MOVE(*block);
    if (!stage->held) stage->held = block_empty(&schema->stored);
    TRY(block_append(stage->held, added, 0, added->rows, err));
    if (stage->held->rows < stage->next_try_rows) return 0;
    AUTO(runs) runs = {0};
    TRY(find_runs(schema, stage->held, stage->rule ? stage->rule->key_count : SIZE_MAX, &runs,
                  err));
    size_t complete = runs.starts[runs.count - 1];
    if (complete) {
        TRY(block_slice(stage->held, 0, complete, block, err));
        TRY(keep_tail(schema, &stage->held, complete, err));
        TRY(reduce(refiner, stage, block, err));
    } else if (stage->held->rows >= LONG_RUN_ROWS) {
        TRY(shorten_run(refiner, stage, block, err));
    }
    stage->next_try_rows = stage->held ? 2 * stage->held->rows : 0;
    return 0;
}

static int pass_on(struct refiner *refiner, size_t first_stage, struct block **block,
                   struct error *err) {
    for (size_t i = first_stage; i < refiner->stages.count && *block && (*block)->rows; i++) {
        struct stage *stage = &refiner->stages.items[i];
        if (stage->kind == STAGE_EXPIRE)
            TRY(expiry_delete(refiner->request->schema, refiner->time_s, block, err));
        else if (stage->kind == STAGE_DEDUPLICATE)
            TRY(deduplicate(refiner, block, err));
        else
            TRY(reduce_complete(refiner, stage, block, err));
    }
    if (!*block || !(*block)->rows) return 0;
    TRY(block_append(refiner->unwritten, *block, 0, (*block)->rows, err));
    return write_blocks(refiner, false, err);
}

int refiner_add(struct refiner *refiner, const struct block *block, struct error *err) {
    AUTO(block) *rows = block_share(block);
    return pass_on(refiner, 0, &rows, err);
}

int refiner_flush(struct refiner *refiner, struct error *err) {
    for (size_t i = 0; i < refiner->stages.count; i++) {
        struct stage *stage = &refiner->stages.items[i];
        AUTO(block) *rest = MOVE(stage->held);
        stage->next_try_rows = 0;
        if (rest && rest->rows) TRY(reduce(refiner, stage, &rest, err));
        TRY(pass_on(refiner, i + 1, &rest, err));
    }
    return write_blocks(refiner, true, err);
}
