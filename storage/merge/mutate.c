// Runs mutations over a part, block by block. A column is decoded only if a step reads it, and is
// copied as it is stored unless a step changes it or deletes a row of the block. A part in which
// nothing changes is not written again.
#include "storage/merge/expiry.h"
#include "storage/merge/fold.h"
#include "storage/merge/mutator.h"
#include "storage/merge/refiner.h"
#include "storage/part/clone.h"

struct mutating {
    const struct merge_request *request;
    struct mutator mutator;
    struct part_reader reader;
    uint8_t *may_match; // by block
    struct expiry_plan expiry;
    uint64_t expired_s;
    struct part_writer *writer; // NULL until something changes
    struct refiner *refiner;
};

static void mutating_cleanup(struct mutating *m) {
    if (m->refiner) refiner_destroy(m->refiner);
    if (m->writer) part_writer_destroy(m->writer);
    data_free(m->may_match);
    part_reader_cleanup(&m->reader);
    mutator_cleanup(&m->mutator);
}

// One block on its way through the steps.
struct passage {
    struct part_reader *reader;
    size_t index;
    struct block *columns; // the steps' inputs; NULL until needed
    struct block *changed; // the stored columns that have been assigned
    size_t matches;
    bool is_changed, lost_rows;
};

static void passage_cleanup(struct passage *p) {
    block_destroy(p->columns);
    block_destroy(p->changed);
}

static struct column *repeated(const char *text, size_t rows) {
    AUTO(column) *value = column_empty(type_of(TYPE_STRING));
    column_push_string(value, slice_of(text));
    return column_constant(value, 0, rows);
}

static void replace(struct column **slot, struct column *column) {
    column_unref(*slot);
    *slot = column;
}

static int find_matches(struct passage *p, const struct mutator_step *step, struct error *err) {
    AUTO(column) *condition = NULL;
    AUTO_DATA uint32_t *rows = NULL;
    struct column *marks = NULL;
    TRY(part_reader_evaluate(p->reader, p->index, step->condition, p->columns, &condition, err));
    TRY(data_resize(&rows, p->columns->rows * sizeof *rows, err));
    p->matches = column_true_rows(condition, rows);
    TRY(column_create(type_of(TYPE_UINT8), p->columns->rows, &marks, err));
    uint8_t *flags = memset(column_data_mut(marks), 0, marks->rows);
    for (size_t i = 0; i < p->matches; i++) flags[rows[i]] = 1;
    replace(&p->columns->columns[p->changed->count + MUTATOR_MATCHES], marks);
    return 0;
}

static int delete_matches(struct passage *p, struct error *err) {
    const uint8_t *flags = column_data(p->columns->columns[p->changed->count + MUTATOR_MATCHES]);
    AUTO_DATA uint32_t *kept = NULL;
    size_t count = 0;
    TRY(data_resize(&kept, p->columns->rows * sizeof *kept, err));
    for (size_t row = 0; row < p->columns->rows; row++)
        if (!flags[row]) kept[count++] = row;
    if (count) TRY(part_reader_fill(p->reader, p->index, NULL, p->columns, err));
    AUTO(block) *all = MOVE(p->columns);
    p->lost_rows = true;
    return block_gather(all, kept, count, &p->columns, err);
}

static int check_nested(struct passage *p, size_t position, struct error *err) {
    const struct header *stored = &p->reader->schema->stored;
    for (size_t i = 0; i < stored->count; i++) {
        if (!mutator_are_siblings(stored, position, i)) continue;
        AUTO(column) *own = NULL;
        AUTO(column) *other = NULL;
        if (!p->columns->columns[i])
            TRY(part_reader_column(p->reader, i, p->index, &p->columns->columns[i], err));
        TRY(column_flatten(p->columns->columns[position], &own, err));
        TRY(column_flatten(p->columns->columns[i], &other, err));
        if (!slice_equal(buffer_slice(&own->offsets), buffer_slice(&other->offsets)))
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                        "The arrays %s and %s of a Nested would differ in size",
                        stored->items[position].name, stored->items[i].name);
    }
    return 0;
}

static int take_step(struct passage *p, const struct mutator_step *step, struct error *err) {
    if (step->condition) TRY(find_matches(p, step, err));
    if (!p->matches) return 0;
    p->is_changed = true;
    if (step->deletes) return delete_matches(p, err);
    AUTO(block) *values = block_create(step->assignments.count, p->columns->rows);
    for (size_t i = 0; i < values->count; i++)
        TRY(part_reader_evaluate(p->reader, p->index, step->assignments.items[i].value, p->columns,
                                 &values->columns[i], err));
    for (size_t i = 0; i < values->count; i++) {
        size_t position = step->assignments.items[i].position;
        replace(&p->columns->columns[position], column_ref(values->columns[i]));
        replace(&p->changed->columns[position], column_ref(values->columns[i]));
    }
    EACH (assignment, &step->assignments) TRY(check_nested(p, assignment->position, err));
    return fold_check(p->reader->schema, p->changed, err);
}

// The blocks before `first_changed` are copied.
static int begin_writing(struct mutating *m, size_t first_changed, struct error *err) {
    struct part_store *store = m->request->store ? m->request->store : m->reader.part->store;
    m->writer = part_writer_create(store, m->request->schema, &m->reader.footer->partition);
    part_writer_watch(m->writer, merge_watch(m->request));
    part_writer_set_expiry(m->writer, m->expired_s, m->expiry.codec);
    struct refiner_options options = {.expires = m->expiry.touches_rows, .time_s = m->expired_s};
    TRY(refiner_create(m->request, m->writer, options, &m->refiner, err));
    for (size_t block = 0; block < first_changed; block++) {
        TRY(merge_check(m->request, err));
        TRY(part_writer_copy(m->writer, &m->reader, block, err));
    }
    return 0;
}

static int write_block(struct mutating *m, struct passage *p, struct error *err) {
    if (!p->lost_rows && !m->expiry.touches_rows) {
        TRY(refiner_flush(m->refiner, err));
        return part_writer_amend(m->writer, &m->reader, p->index, p->changed, err);
    }
    if (!p->columns->rows) return 0;
    TRY(part_reader_fill(&m->reader, p->index, NULL, p->columns, err));
    while (p->columns->count > p->changed->count)
        column_unref(p->columns->columns[--p->columns->count]);
    return refiner_add(m->refiner, p->columns, err);
}

static int mutate_block(struct mutating *m, size_t index, struct error *err) {
    const struct part *part = m->reader.part;
    size_t count = m->request->schema->stored.count, rows = m->reader.footer->block_rows[index];
    AUTO(passage) p = {&m->reader, index, block_create(count + MUTATOR_EXTRA_INPUTS, rows),
                       block_create(count, rows)};
    p.columns->columns[count + MUTATOR_PART] = repeated(part_label(part).text, rows);
    p.columns->columns[count + MUTATOR_PARTITION_ID] = repeated(part->partition, rows);
    EACH (step, &m->mutator.steps) {
        if (p.columns->rows && m->may_match[index]) TRY(take_step(&p, step, err));
    }
    m->request->progress->rows += rows;
    if (!m->writer && !p.is_changed) return 0;
    if (!m->writer) TRY(begin_writing(m, index, err));
    TRY(write_block(m, &p, err));
    m->request->progress->bytes_written = part_writer_size(m->writer);
    return 0;
}

static bool reads_only_stored(const struct schema *schema, const struct expr *expr) {
    AUTO_FREE bool *read = mem_alloc(schema->stored.count + MUTATOR_EXTRA_INPUTS);
    expr_mark_inputs(expr, read);
    return !memchr(read + schema->stored.count, true, MUTATOR_EXTRA_INPUTS);
}

// A block whose stored rows meet no step's condition comes unchanged to each step in turn.
static int plan_blocks(struct mutating *m, struct error *err) {
    size_t count = m->reader.footer->block_count;
    AUTO_DATA uint8_t *wanted = NULL;
    TRY(data_zeroed(&m->may_match, count, err));
    TRY(data_zeroed(&wanted, count, err));
    EACH (step, &m->mutator.steps) {
        if (!step->condition) continue;
        memset(wanted, true, count);
        if (m->request->find_blocks && reads_only_stored(m->reader.schema, step->condition))
            TRY(m->request->find_blocks(&m->reader, step->condition, wanted, err));
        for (size_t block = 0; block < count; block++) m->may_match[block] |= wanted[block];
    }
    return 0;
}

// Only MATERIALIZE TTL lets rows expire. Any other mutation keeps what the TTL has done so far.
static int plan_expiry(struct mutating *m, struct error *err) {
    struct part_reader *reader = &m->reader;
    if (!reader->schema->ttl.rules.count) return 0;
    m->expired_s = MAX(m->mutator.expires_s, reader->footer->expired_s);
    if (m->expired_s) TRY(expiry_plan(&reader, 1, m->expired_s, &m->expiry, err));
    m->expiry.touches_rows &= m->mutator.expires_s != 0;
    return 0;
}

static int run(struct mutating *m, struct part **out, struct error *err) {
    const struct merge_request *request = m->request;
    struct part *source = request->sources->items[0];
    for (size_t i = 0; i < request->recipe.mutation_count; i++)
        TRY(mutator_add(&m->mutator, request->schema, request->recipe.mutations[i],
                        source->partition, err));
    TRY(part_reader_open(&m->reader, source, request->schema, err));
    TRY(plan_blocks(m, err));
    TRY(plan_expiry(m, err));
    if (m->mutator.rewrites || !part_reader_fits(&m->reader) || m->expiry.touches_rows ||
        (m->mutator.expires_s && m->expiry.codec))
        TRY(begin_writing(m, 0, err));
    for (size_t block = 0; block < source->block_count; block++) {
        TRY(merge_check(request, err));
        TRY(mutate_block(m, block, err));
    }
    if (!m->writer) return part_clone(source, out, err);
    TRY(refiner_flush(m->refiner, err));
    return part_writer_size(m->writer) ? part_writer_finish(m->writer, out, err) : 0;
}

int mutate_part(const struct merge_request *request, struct part **out, struct part **damaged,
                struct error *err) {
    ASSERT(request->sources->count == 1);
    AUTO(mutating) mutating = {.request = request};
    int code = run(&mutating, out, err);
    if (mutating.reader.damaged) *damaged = mutating.reader.part;
    return code;
}
