#include "storage/part/annexes.h"

#include "base/pool.h"
#include "storage/part/projector.h"
#include "storage/part/summaries.h"

struct index_state {
    bool *reads; // by stored column
    struct summary_writer written;
    struct summary_reader source;
    // Of the block in hand.
    bool is_copied;
    struct buffer summary;
};

struct annexes {
    struct part_writer *writer;
    const struct schema *schema;
    struct arena arena;
    bool *projected, *needed; // by stored column: whether a projection reads it, or anything does
    struct index_state *indexes;
    struct projector **projectors;
    struct block *columns; // of the block in hand
};

static void mark_inputs(const struct expr_list *exprs, bool *own, bool *shared) {
    EACH (expr, exprs) {
        expr_mark_inputs(*expr, own);
        expr_mark_inputs(*expr, shared);
    }
}

struct annexes *annexes_create(struct part_writer *writer, struct part_store *store,
                               const struct schema *schema, const struct partition *partition,
                               const struct write_watch *watch) {
    if (!schema->indexes.count && !schema->projections.count) return NULL;
    size_t stored = schema->stored.count;
    struct annexes *self = NEW(annexes);
    *self = (struct annexes){writer, schema, .columns = block_create(stored, 0)};
    self->projected = ARENA_ARRAY(&self->arena, bool, stored);
    self->needed = ARENA_ARRAY(&self->arena, bool, stored);
    self->indexes = ARENA_ARRAY(&self->arena, struct index_state, schema->indexes.count);
    self->projectors = ARENA_ARRAY(&self->arena, struct projector *, schema->projections.count);
    for (size_t i = 0; i < schema->indexes.count; i++) {
        self->indexes[i].reads = ARENA_ARRAY(&self->arena, bool, stored);
        mark_inputs(&schema->indexes.items[i].elements, self->indexes[i].reads, self->needed);
    }
    for (size_t i = 0; i < schema->projections.count; i++) {
        self->projectors[i] =
            projector_create(&schema->projections.items[i], store, partition, watch);
        mark_inputs(&schema->projections.items[i].columns, self->projected, self->needed);
    }
    return self;
}

void annexes_destroy(struct annexes *self) {
    for (size_t i = 0; i < self->schema->indexes.count; i++) {
        summary_writer_cleanup(&self->indexes[i].written);
        summary_reader_cleanup(&self->indexes[i].source);
        buffer_cleanup(&self->indexes[i].summary);
    }
    for (size_t i = 0; i < self->schema->projections.count; i++)
        projector_destroy(self->projectors[i]);
    block_destroy(self->columns);
    arena_cleanup(&self->arena);
    mem_free(self);
}

void annexes_offer(struct annexes *self, size_t position, const struct column *flat) {
    if (self->needed[position])
        self->columns->columns[position] =
            column_view(flat, self->schema->stored.items[position].type);
}

// A summary is copied with its block, unless a column that it reads has been written anew.
static int copy_summary(struct annexes *self, size_t number, const struct block_source *source,
                        struct error *err) {
    struct index_state *state = &self->indexes[number];
    const struct footer_annex *annex =
        footer_find_annex(source->reader->footer, self->schema->indexes.items[number].hash);
    if (!annex) return 0;
    for (size_t i = 0; i < self->schema->stored.count; i++)
        if (state->reads[i] &&
            (self->columns->columns[i] ||
             source->reader->schema->stored_columns[i]->id != self->schema->stored_columns[i]->id))
            return 0;
    struct slice summary = {0};
    TRY(summary_read(&state->source, source->reader, annex, source->block, &summary, err));
    buffer_append(&state->summary, summary.data, summary.size);
    state->is_copied = true;
    return 0;
}

static int read_source(struct annexes *self, const struct block_source *source, struct error *err) {
    struct index_state *end = self->indexes + self->schema->indexes.count;
    for (size_t i = 0; i < self->schema->indexes.count; i++)
        TRY(copy_summary(self, i, source, err));
    for (const struct index_state *state = self->indexes; state < end; state++)
        if (!state->is_copied)
            TRY(part_reader_fill(source->reader, source->block, state->reads, self->columns, err));
    return part_reader_fill(source->reader, source->block, self->projected, self->columns, err);
}

static int compute(void *context, size_t item, struct error *err) {
    struct annexes *self = context;
    const struct schema *schema = self->schema;
    if (item < schema->projections.count) {
        int code = projector_add(self->projectors[item], self->columns, err);
        if (code) error_prefix(err, "In projection %s: ", schema->projections.items[item].name);
        return code;
    }
    struct index_state *state = &self->indexes[item - schema->projections.count];
    const struct skip_index *index = &schema->indexes.items[item - schema->projections.count];
    int code = state->is_copied ? 0 : skip_summarise(index, self->columns, &state->summary, err);
    if (code) error_prefix(err, "In index %s: ", index->name);
    return code;
}

int annexes_add(struct annexes *self, size_t rows, const struct block_source *source,
                size_t max_threads, struct error *err) {
    const struct schema *schema = self->schema;
    self->columns->rows = rows;
    if (source) TRY(read_source(self, source, err));
    TRY(parallel_for(schema->projections.count + schema->indexes.count, max_threads, compute, self,
                     err));
    for (size_t i = 0; i < schema->indexes.count; i++) {
        struct index_state *state = &self->indexes[i];
        TRY(summary_writer_add(&state->written, self->writer, buffer_slice(&state->summary), err));
        state->summary.size = 0;
        state->is_copied = false;
    }
    for (size_t i = 0; i < self->columns->count; i++) column_unref(MOVE(self->columns->columns[i]));
    return 0;
}

static int write_projection(struct annexes *self, size_t number, struct footer_annex *out,
                            struct error *err) {
    const struct projection *projection = &self->schema->projections.items[number];
    uint64_t start = part_writer_size(self->writer);
    AUTO(part_writer) *nested = part_writer_nest(self->writer, projection->schema);
    TRY(projector_finish(self->projectors[number], nested, err));
    TRY(part_writer_finish_nested(nested, &out->extent, err));
    out->hash = projection->hash;
    out->stored_bytes = part_writer_size(self->writer) - start;
    return 0;
}

int annexes_finish(struct annexes *self, struct part_footer *footer, struct error *err) {
    const struct schema *schema = self->schema;
    size_t count = schema->indexes.count + schema->projections.count;
    TRY(data_zeroed(&footer->annexes, count * sizeof *footer->annexes, err));
    footer->annex_count = count;
    struct footer_annex *annex = footer->annexes;
    for (size_t i = 0; i < schema->indexes.count; i++, annex++) {
        annex->hash = schema->indexes.items[i].hash;
        TRY(summary_writer_finish(&self->indexes[i].written, self->writer, annex, err));
    }
    for (size_t i = 0; i < schema->projections.count; i++)
        TRY(write_projection(self, i, annex++, err));
    return 0;
}
