#include "storage/table/block_reader.h"

#include <pthread.h>

#include "compute/operators/top.h"
#include "storage/part/block_cache.h"

static struct field virtual_fields[VIRTUAL_COUNT];

static void describe_virtual_columns(void) {
    const struct type *name = type_low_cardinality(type_of(TYPE_STRING));
    virtual_fields[VIRTUAL_PART] = (struct field){"_part", name};
    virtual_fields[VIRTUAL_PARTITION_ID] = (struct field){"_partition_id", name};
    virtual_fields[VIRTUAL_PART_INDEX] = (struct field){"_part_index", type_of(TYPE_UINT64)};
    virtual_fields[VIRTUAL_PART_OFFSET] = (struct field){"_part_offset", type_of(TYPE_UINT64)};
}

const struct header *scan_virtual_columns(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct header header = {virtual_fields, VIRTUAL_COUNT, VIRTUAL_COUNT};
    pthread_once(&once, describe_virtual_columns);
    return &header;
}

struct column *virtual_constant(enum virtual_column which, const struct part *part,
                                size_t part_index) {
    struct column *value = column_empty(scan_virtual_columns()->items[which].type);
    if (which == VIRTUAL_PART_INDEX)
        column_push_uint(value, part_index);
    else if (which == VIRTUAL_PART)
        column_push_string(value, slice_of(part_label(part).text));
    else
        column_push_string(value, slice_of(part->partition));
    return value;
}

static int find_position(const struct schema *schema, const char *name, size_t *position,
                         struct error *err) {
    const struct schema_column *column = schema_find(schema, name);
    ptrdiff_t virtual = header_find(scan_virtual_columns(), name);
    if (column && is_stored_kind(column->default_kind))
        *position = column->position;
    else if (virtual >= 0)
        *position = schema->stored.count + virtual;
    else
        return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE, "The table stores no column %s", name);
    return 0;
}

static bool *inputs_of(const struct scan_request *request, const struct expr *expr) {
    bool *reads = ARENA_ARRAY(request->builder->arena, bool, request->columns->count);
    expr_mark_inputs(expr, reads);
    return reads;
}

static bool reads_only_numbers(const struct scan_request *request, const bool *reads) {
    for (size_t i = 0; i < request->columns->count; i++)
        if (reads[i] && !request->columns->items[i].type->width) return false;
    return true;
}

// Conditions that are cheap and cannot fail run first: those on numbers as one step, and then the
// rest. The others keep their order, as an earlier one may be what keeps a later one from failing.
static int plan_steps(struct block_reader *reader, struct error *err) {
    const struct scan_request *request = reader->request;
    struct arena *arena = request->builder->arena;
    struct expr_list conditions = {0}, cheap = {0}, middling = {0}, others = {0};
    expr_conjuncts(arena, request->filter, &conditions);
    for (size_t i = 0; i < conditions.count; i++) {
        const struct expr *condition = conditions.items[i];
        struct expr_list *list = &others;
        if (!(condition->flags & (FUNCTION_MAY_FAIL | FUNCTION_COSTLY)))
            list = reads_only_numbers(request, inputs_of(request, condition)) ? &cheap : &middling;
        ARENA_PUSH(arena, list, condition);
    }
    if (cheap.count) {
        const struct expr *all = cheap.items[0];
        if (cheap.count > 1)
            TRY(expr_call(request->builder, "and", cheap.items, cheap.count, &all, err));
        ARENA_PUSH(arena, &reader->steps, (struct filter_step){.condition = all});
    }
    EACH (condition, &middling) ARENA_PUSH(arena, &reader->steps, {*condition});
    EACH (condition, &others) ARENA_PUSH(arena, &reader->steps, {*condition});
    return 0;
}

static void mark_step_columns(struct block_reader *reader) {
    const struct scan_request *request = reader->request;
    size_t count = request->columns->count;
    AUTO_FREE bool *needed = mem_alloc(count);
    memset(needed, true, request->output_count);
    for (size_t i = reader->steps.count; i-- > 0;) {
        struct filter_step *step = &reader->steps.items[i];
        step->reads = inputs_of(request, step->condition);
        step->needed = arena_copy(request->builder->arena, needed, count);
        expr_mark_inputs(step->condition, needed);
    }
}

// Written as a negation, so that a NaN, which may sort first, is always kept.
static int plan_bound(struct block_reader *reader, struct error *err) {
    const struct expr_builder *builder = reader->request->builder;
    const struct top *top = reader->request->top;
    const struct type *type = top->keys.items[0]->type;
    if (top->keys.items[0]->kind != EXPR_INPUT || top->order->nulls_first) return 0;
    if (type->nullable || (type->physical > TYPE_FLOAT64 && type->kind != TYPE_STRING)) return 0;
    const struct expr *inputs[] = {expr_input(builder->arena, 0, type),
                                   expr_input(builder->arena, 1, type)};
    const struct expr *past = NULL;
    TRY(expr_call(builder, top->order->descending ? "less" : "greater", inputs, 2, &past, err));
    return expr_call(builder, "not", &past, 1, &reader->within_bound, err);
}

int block_reader_init(struct block_reader *reader, const struct schema *schema,
                      const struct scan_request *request, struct error *err) {
    size_t count = request->columns->count;
    *reader = (struct block_reader){.request = request};
    reader->positions = ARENA_ARRAY(request->builder->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        TRY(find_position(schema, request->columns->items[i].name, &reader->positions[i], err));
    if (request->filter) TRY(plan_steps(reader, err));
    mark_step_columns(reader);
    return request->top ? plan_bound(reader, err) : 0;
}

struct reading {
    const struct block_reader *reader;
    struct block_place place;
    struct block *block; // the rows that are left, in the columns read so far
    uint32_t *selected;  // those rows' places in the stored block; NULL while none has gone
    uint64_t bytes_read;
};

static void reading_cleanup(struct reading *reading) {
    block_destroy(reading->block);
    data_free(reading->selected);
}

int block_place_read(struct block_place place, size_t position, struct column **out,
                     struct error *err) {
    size_t stored = place.reader->schema->stored.count;
    size_t rows = place.reader->footer->block_rows[place.block];
    if (position < stored) return part_reader_column(place.reader, position, place.block, out, err);
    if (position - stored < VIRTUAL_CONSTANTS) {
        AUTO(column) *value =
            virtual_constant(position - stored, place.reader->part, place.part_index);
        *out = column_constant(value, 0, rows);
        return 0;
    }
    TRY(column_create(type_of(TYPE_UINT64), rows, out, err));
    uint64_t *offsets = column_data_mut(*out);
    for (size_t i = 0; i < rows; i++) offsets[i] = place.first_row + i;
    return 0;
}

static int read_whole(struct reading *reading, size_t position, struct column **out,
                      struct error *err) {
    struct block_place place = reading->place;
    if (place.decoded && place.decoded->columns[position])
        return *out = column_ref(place.decoded->columns[position]), 0;
    ASSERT(place.reader); // folded rows come with all their columns
    if (position < place.reader->schema->stored.count) {
        const struct column_index *index = NULL;
        TRY(part_reader_index(place.reader, position, &index, err));
        reading->bytes_read += index->blocks[place.block].uncompressed_bytes;
        if (reading->reader->request->uses_cache)
            return block_cache_read(place.reader, position, place.block, out, err);
    }
    return block_place_read(place, position, out, err);
}

// A dictionary that outnumbers its rows would make each function do needless work.
static int keep_rows(struct column **column, const uint32_t *rows, size_t count,
                     struct error *err) {
    AUTO(column) *whole = MOVE(*column);
    AUTO(column) *kept = NULL;
    TRY(column_gather(whole, rows, count, &kept, err));
    if (kept->shape == COLUMN_DICTIONARY && kept->values->rows > count)
        return column_flatten(kept, column, err);
    *column = MOVE(kept);
    return 0;
}

static int load(struct reading *reading, size_t column, struct error *err) {
    struct column **slot = &reading->block->columns[column];
    if (*slot) return 0;
    TRY(read_whole(reading, reading->reader->positions[column], slot, err));
    return reading->selected ? keep_rows(slot, reading->selected, reading->block->rows, err) : 0;
}

// Keeps the rows for which `condition` holds, in the columns that are `needed`, or all for NULL.
static int filter(struct reading *reading, const struct column *condition, const bool *needed,
                  struct error *err) {
    struct block *block = reading->block;
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, block->rows * sizeof *rows, err));
    size_t count = column_true_rows(condition, rows);
    if (count == block->rows) return 0;
    block->rows = count;
    for (size_t i = 0; i < block->count && count; i++) {
        if (needed && !needed[i]) column_unref(MOVE(block->columns[i]));
        if (block->columns[i]) TRY(keep_rows(&block->columns[i], rows, count, err));
    }
    for (size_t i = 0; reading->selected && i < count; i++) rows[i] = reading->selected[rows[i]];
    SWAP(rows, reading->selected);
    return 0;
}

static int apply_step(struct reading *reading, const struct filter_step *step, struct error *err) {
    for (size_t i = 0; i < reading->block->count; i++)
        if (step->reads[i]) TRY(load(reading, i, err));
    AUTO(column) *condition = NULL;
    TRY(expr_evaluate(step->condition, reading->block, &condition, err));
    return filter(reading, condition, step->needed, err);
}

static int bound_first_key(struct reading *reading, const struct column *bound, struct error *err) {
    size_t column = reading->reader->request->top->keys.items[0]->input;
    TRY(load(reading, column, err));
    AUTO(block) *inputs = block_create(2, reading->block->rows);
    inputs->columns[0] = column_ref(reading->block->columns[column]);
    inputs->columns[1] = column_constant(bound, 0, inputs->rows);
    AUTO(column) *condition = NULL;
    TRY(expr_evaluate(reading->reader->within_bound, inputs, &condition, err));
    return filter(reading, condition, NULL, err);
}

static int bound_all_keys(struct reading *reading, const struct block *bound, struct error *err) {
    const struct top *top = reading->reader->request->top;
    if (top->keys.count == 1 && reading->reader->within_bound) return 0;
    AUTO_FREE bool *reads = mem_alloc(reading->block->count);
    EACH (key, &top->keys) expr_mark_inputs(*key, reads);
    for (size_t i = 0; i < reading->block->count; i++)
        if (reads[i]) TRY(load(reading, i, err));
    AUTO(block) *keys = NULL;
    AUTO(column) *condition = NULL;
    TRY(expr_evaluate_all(&top->keys, reading->block, &keys, err));
    TRY(sort_mark_up_to((struct sort_order){top->order, keys->count}, keys, bound, &condition,
                        err));
    return filter(reading, condition, NULL, err);
}

struct block *block_reader_nothing(const struct block_reader *reader) {
    const struct scan_request *request = reader->request;
    return block_empty(&(struct header){.items = request->columns->items, request->output_count});
}

static int read_rows(const struct block_reader *reader, struct block_place place, size_t rows,
                     const struct block *bound, struct scan_result *out, struct error *err) {
    const struct scan_request *request = reader->request;
    AUTO(reading) reading = {reader, place, .block = block_create(request->columns->count, rows)};
    struct block *block = reading.block;
    if (place.selected && place.selected_count < rows) {
        block->rows = place.selected_count;
        TRY(data_resize(&reading.selected, block->rows * sizeof *place.selected, err));
        memcpy(reading.selected, place.selected, block->rows * sizeof *place.selected);
    }
    if (bound && reader->within_bound) TRY(bound_first_key(&reading, bound->columns[0], err));
    for (size_t i = 0; i < reader->steps.count && block->rows; i++)
        TRY(apply_step(&reading, &reader->steps.items[i], err));
    if (bound && block->rows) TRY(bound_all_keys(&reading, bound, err));
    for (size_t i = 0; i < request->output_count && block->rows; i++) TRY(load(&reading, i, err));
    for (; block->count > request->output_count; block->count--)
        column_unref(block->columns[block->count - 1]);
    out->block = block->rows ? MOVE(reading.block) : block_reader_nothing(reader);
    out->rows_read = rows;
    out->bytes_read = reading.bytes_read;
    return 0;
}

int block_reader_read(const struct block_reader *reader, struct block_place place,
                      const struct block *bound, struct scan_result *out, struct error *err) {
    return read_rows(reader, place, place.reader->footer->block_rows[place.block], bound, out, err);
}

int block_reader_filter(const struct block_reader *reader, const struct block *rows,
                        struct scan_result *out, struct error *err) {
    return read_rows(reader, (struct block_place){.decoded = rows}, rows->rows, NULL, out, err);
}
