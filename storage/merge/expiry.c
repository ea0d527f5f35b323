#include "storage/merge/expiry.h"

#include "storage/merge/fold.h"

static size_t survey_size(const struct schema *schema) {
    return schema->ttl.rules.count * sizeof(struct deadlines);
}

// A part remembers them as the hash of the rules, followed by the array.
bool expiry_recall(const struct schema *schema, struct part *part, struct deadlines *out) {
    LOCK(&part->mutex);
    struct cursor in = cursor_of(buffer_slice(&part->deadlines));
    if (cursor_u64(&in) != schema->ttl.hash || cursor_left(&in) != survey_size(schema))
        return false;
    if (out && cursor_left(&in)) memcpy(out, in.at, cursor_left(&in));
    return true;
}

static void remember(const struct schema *schema, struct part *part,
                     const struct deadlines *deadlines) {
    TRACK(tracker_root());
    LOCK(&part->mutex);
    buffer_cleanup(&part->deadlines);
    buffer_put_u64(&part->deadlines, schema->ttl.hash);
    buffer_append(&part->deadlines, deadlines, survey_size(schema));
}

static int survey_block(struct part_reader *reader, size_t block, struct deadlines *found,
                        struct error *err) {
    const struct schema *schema = reader->schema;
    AUTO(block) *columns = block_create(schema->stored.count, reader->footer->block_rows[block]);
    EACH (rule, &schema->ttl.rules) {
        AUTO(column) *values = NULL;
        AUTO(column) *flat = NULL;
        TRY(part_reader_evaluate(reader, block, rule->deadline, columns, &values, err));
        TRY(column_flatten(values, &flat, err));
        // Rows that were rolled up or reset are still there, and still past their time.
        bool leaves_rows = rule->action != TTL_DELETE || rule->column >= 0;
        int64_t done_s = leaves_rows ? (int64_t)reader->footer->expired_s : INT64_MIN;
        const int64_t *times = column_data(flat);
        for (size_t row = 0; row < flat->rows; row++) {
            int64_t time = times[row] ? times[row] : NO_DEADLINE;
            found->earliest = MIN(found->earliest, time);
            found->latest = MAX(found->latest, time);
            if (time > done_s || !done_s) found->next = MIN(found->next, time);
        }
        found++;
    }
    return 0;
}

int expiry_survey(struct part_reader *reader, struct deadlines *out, struct error *err) {
    const struct schema *schema = reader->schema;
    size_t count = schema->ttl.rules.count;
    if (!count || expiry_recall(schema, reader->part, out)) return 0;
    for (size_t i = 0; i < count; i++)
        out[i] = (struct deadlines){NO_DEADLINE, INT64_MIN, NO_DEADLINE};
    for (size_t block = 0; block < reader->footer->block_count; block++)
        TRY(survey_block(reader, block, out, err));
    for (size_t i = 0; i < count; i++)
        if (ttl_waits_for_all(&schema->ttl.rules.items[i]) && out[i].next != NO_DEADLINE)
            out[i].next = out[i].latest;
    remember(schema, reader->part, out);
    return 0;
}

int expiry_plan(struct part_reader *const *sources, size_t count, uint64_t time_s,
                struct expiry_plan *out, struct error *err) {
    const struct ttl *ttl = &sources[0]->schema->ttl;
    size_t rules = ttl->rules.count;
    AUTO_FREE struct deadlines *all = mem_alloc(count * rules * sizeof *all);
    for (size_t i = 0; i < count; i++) TRY(expiry_survey(sources[i], all + i * rules, err));
    *out = (struct expiry_plan){.keeps_rows = true};
    int64_t now = (int64_t)time_s, recompressed_from = INT64_MIN;
    for (size_t r = 0; r < rules; r++) {
        const struct ttl_rule *rule = &ttl->rules.items[r];
        int64_t earliest = NO_DEADLINE, latest = INT64_MIN;
        for (size_t i = 0; i < count; i++) {
            earliest = MIN(earliest, all[i * rules + r].earliest);
            latest = MAX(latest, all[i * rules + r].latest);
        }
        out->touches_rows |= !ttl_waits_for_all(rule) && earliest <= now;
        if (latest > now) continue;
        if (rule->action == TTL_DELETE && rule->column < 0) out->keeps_rows = false;
        if (rule->action != TTL_RECOMPRESS || latest < recompressed_from) continue;
        recompressed_from = latest;
        out->codec = &rule->codec;
    }
    return 0;
}

// A block's rows, split by whether a rule is due for them.
struct split {
    uint32_t *due, *others;
    size_t due_count, other_count;
};

static void split_cleanup(struct split *split) {
    data_free(split->due);
    data_free(split->others);
}

static int split_rows(const struct ttl_rule *rule, uint64_t time_s, const struct block *block,
                      struct split *out, struct error *err) {
    AUTO(column) *values = NULL;
    AUTO(column) *flat = NULL;
    TRY(expr_evaluate(rule->deadline, block, &values, err));
    TRY(column_flatten(values, &flat, err));
    TRY(data_resize(&out->due, block->rows * sizeof *out->due, err));
    TRY(data_resize(&out->others, block->rows * sizeof *out->others, err));
    const int64_t *times = column_data(flat);
    for (size_t row = 0; row < block->rows; row++)
        if (times[row] && times[row] <= (int64_t)time_s)
            out->due[out->due_count++] = row;
        else
            out->others[out->other_count++] = row;
    return 0;
}

static int keep_rows(struct block **block, const uint32_t *rows, size_t count, struct error *err) {
    AUTO(block) *whole = MOVE(*block);
    return block_gather(whole, rows, count, block, err);
}

// Gives some rows of a column the values that `other` has in those rows.
static int overwrite(struct column **values, const struct column *other, const uint32_t *rows,
                     size_t count, struct error *err) {
    size_t all = (*values)->rows;
    AUTO(column) *both = column_empty((*values)->type);
    AUTO_DATA uint32_t *picks = NULL;
    TRY(column_append(both, *values, 0, all, err));
    TRY(column_append(both, other, 0, all, err));
    TRY(data_resize(&picks, all * sizeof *picks, err));
    for (size_t row = 0; row < all; row++) picks[row] = row;
    for (size_t i = 0; i < count; i++) picks[rows[i]] += all;
    column_unref(MOVE(*values));
    return column_gather(both, picks, all, values, err);
}

static int reset_values(const struct schema_column *column, struct split *split,
                        struct block *block, struct error *err) {
    AUTO(column) *defaults = column->filler ? NULL : column_defaults(column->type, block->rows);
    if (column->filler) TRY(expr_evaluate(column->filler, block, &defaults, err));
    return overwrite(&block->columns[column->position], defaults, split->due, split->due_count,
                     err);
}

int expiry_delete(const struct schema *schema, uint64_t time_s, struct block **block,
                  struct error *err) {
    EACH (rule, &schema->ttl.rules) {
        AUTO(split) split = {0};
        if (rule->action == TTL_DELETE && (*block)->rows)
            TRY(split_rows(rule, time_s, *block, &split, err));
        if (!split.due_count) continue;
        TRY(rule->column < 0
                ? keep_rows(block, split.others, split.other_count, err)
                : reset_values(schema->stored_columns[rule->column], &split, *block, err));
    }
    return 0;
}

// A group keeps its first row's keys if what the rule sets would take it out of its partition, or
// out of its place among the groups.
static int keep_in_place(const struct schema *schema, const struct ttl_rule *rule,
                         const struct block *firsts, struct block *rolled, struct error *err) {
    AUTO_VECTOR(const struct expr *) fixed = {0};
    EACH (key, &schema->partition_key.exprs) VECTOR_PUSH(&fixed, *key);
    for (size_t i = 0; i < rule->key_count; i++)
        VECTOR_PUSH(&fixed, schema->sorting_key.exprs.items[i]);
    struct expr_list place = {fixed.items, fixed.count, 0};
    AUTO(block) *before = NULL;
    AUTO(block) *after = NULL;
    AUTO_DATA uint32_t *strays = NULL;
    size_t count = 0;
    TRY(expr_evaluate_all(&place, firsts, &before, err));
    TRY(expr_evaluate_all(&place, rolled, &after, err));
    TRY(data_resize(&strays, rolled->rows * sizeof *strays, err));
    for (size_t row = 0; row < rolled->rows; row++) {
        bool differs = false;
        for (size_t i = 0; i < place.count && !differs; i++)
            differs = column_compare(before->columns[i], row, after->columns[i], row);
        if (differs) strays[count++] = row;
    }
    AUTO_FREE bool *decides = mem_alloc(schema->stored.count);
    EACH (key, &place) expr_mark_inputs(*key, decides);
    for (size_t i = 0; count && i < schema->stored.count; i++)
        if (decides[i]) TRY(overwrite(&rolled->columns[i], firsts->columns[i], strays, count, err));
    return 0;
}

// One row for each group of `rows`: its first, but for the columns that the rule sets.
static int aggregate_groups(const struct schema *schema, const struct ttl_rule *rule,
                            const struct block *rows, struct block **out, struct error *err) {
    AUTO(block) *keys = NULL;
    AUTO(runs) runs = {0};
    AUTO_DATA uint32_t *groups = NULL;
    TRY(expr_evaluate_all(&schema->sorting_key.exprs, rows, &keys, err));
    TRY(runs_find(keys, rule->key_count, &runs, err));
    TRY(runs_number_rows(&runs, &groups, err));
    AUTO(block) *results = block_create(rule->aggregates.count, runs.count);
    for (size_t i = 0; i < results->count; i++) {
        const struct expr *call = rule->aggregates.items[i];
        struct expr_list list = {(const struct expr **)call->arguments, call->argument_count, 0};
        AUTO(block) *arguments = NULL;
        TRY(expr_evaluate_all(&list, rows, &arguments, err));
        TRY(fold_aggregate(call->aggregate, arguments->columns, groups, rows->rows, runs.count,
                           &results->columns[i], err));
    }
    AUTO(block) *firsts = NULL;
    TRY(block_gather(rows, runs.starts, runs.count, &firsts, err));
    *out = block_share(firsts);
    EACH (assignment, &rule->set) {
        struct column **column = &(*out)->columns[assignment->position];
        column_unref(MOVE(*column));
        TRY(expr_evaluate(assignment->value, results, column, err));
    }
    return keep_in_place(schema, rule, firsts, *out, err);
}

int expiry_roll_up(const struct schema *schema, const struct ttl_rule *rule, uint64_t time_s,
                   struct block **block, struct error *err) {
    AUTO(split) split = {0};
    TRY(split_rows(rule, time_s, *block, &split, err));
    if (!split.due_count) return 0;
    AUTO(block) *due = NULL;
    AUTO(block) *rolled = NULL;
    TRY(block_gather(*block, split.due, split.due_count, &due, err));
    TRY(aggregate_groups(schema, rule, due, &rolled, err));
    TRY(keep_rows(block, split.others, split.other_count, err));
    AUTO(block) *all = block_empty(&schema->stored);
    AUTO(block) *keys = NULL;
    AUTO(runs) sorted = {0};
    TRY(block_append(all, rolled, 0, rolled->rows, err));
    TRY(block_append(all, *block, 0, (*block)->rows, err));
    TRY(expr_evaluate_all(&schema->sorting_key.exprs, all, &keys, err));
    TRY(runs_sort(keys, &sorted, err));
    block_destroy(MOVE(*block));
    return block_gather(all, sorted.order, all->rows, block, err);
}
